package cart

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/setup"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// DefaultTTL is how long a cart lasts after its last change.
const DefaultTTL = 30 * 24 * time.Hour

// Config is the facts that an [Engine] needs. Its callbacks are called concurrently, with no
// transaction open. All but OnChange may run again for one request, so they must change nothing.
type Config struct {
	// Store holds the carts. It is required, and is the same as the server's.
	Store store.Store
	// Currency is the ISO 4217 code of all prices. It is required.
	Currency string
	// ContinueURL is the start of each cart's link, such as "https://shop.example/cart/". A
	// token is appended, which your page gives to [Engine.ByToken]. It is required.
	ContinueURL string
	// Price returns the offer for each of those distinct variant ids at a place, in one batch.
	// Leave out an id that you do not sell there. Return [ucp.ErrUndeliverable] for a place that
	// you do not serve, even when there are no ids. It is required.
	Price func(ctx context.Context, hint ucp.Hint, ids []string) (map[string]Offer, error)

	// TTL is how long a cart lasts after its last change. The default is DefaultTTL.
	TTL time.Duration
	// Discounts returns the discounts for some lines, in the order in which they apply. The
	// codes are the shopper's, distinct and in capitals; one that no discount names is refused
	// as invalid. Setting it turns the discount extension on.
	Discounts func(ctx context.Context, codes []string, lines []ucp.LineItem) ([]Discount, error)
	// Consent lists the purposes that you ask consent for, each with its default and its
	// description. Setting it turns the buyer-consent extension on.
	Consent ucp.Consent
	// Decorate may add to a priced cart before it is stored: estimated fees or tax, messages,
	// links, members of your extensions. Checkouts do not use it.
	Decorate func(ctx context.Context, hint ucp.Hint, c *Cart) error
	// OnChange is told of each change once it has committed, and before the caller is answered,
	// so that a site with one standing cart per shopper can mirror it. Calls for one cart may
	// overlap: keep the highest Revision. Its context has at least 5 s to run. A crash, or the loss
	// of the store, in the very moment of the commit loses the call.
	OnChange func(context.Context, Change)
}

// State is a cart with what the engine keeps beside it.
type State struct {
	Cart Cart `json:"cart"`
	// Owner is the shopper's id, or empty for a guest's cart.
	Owner string `json:"-"`
	// Hint is the place that the cart was priced for. A saved address is personal data: show it
	// only once the owner has signed in.
	Hint        ucp.Hint        `json:"hint,omitzero"`
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	// Revision counts the cart's changes, from 1.
	Revision int64 `json:"revision"`
}

// ChangeKind says what happened to a cart.
type ChangeKind string

// The kinds of change. After the last two, the cart is gone.
const (
	Created   ChangeKind = "created"
	Updated   ChangeKind = "updated"
	Cancelled ChangeKind = "cancelled"
	Purchased ChangeKind = "purchased"
)

// Change is a committed change, with the cart after it or, if it is gone, as it last stood.
type Change struct {
	Kind ChangeKind
	State
}

// Engine implements [Service] over a store: embed it in your merchant. It mints ids, keeps line
// ids stable, prices in exact arithmetic, words stock messages, expires carts and serializes
// concurrent writes.
//
// Under the server, a write commits together with its replay record, once the response has
// passed its check. A method of yours that wraps the engine's may therefore run twice, or be
// followed by no commit: put side effects in [Config.OnChange]. Called from your own pages, with
// [ucp.AsShopper] and the request's Hint filled in, each method commits by itself.
type Engine struct{ config Config }

// NewEngine returns an engine, or says which field of config is wrong.
func NewEngine(config Config) (*Engine, error) {
	check := setup.Check{Of: "cart.Config"}
	_, currencyErr := wire.Marshal(&ucp.Price{Currency: config.Currency}, wire.Options{})
	check.Store(config.Store)
	check.Need(currencyErr == nil, "Currency", `must be an ISO 4217 code in capitals, such as "USD"`)
	check.LinkStart("ContinueURL", config.ContinueURL, "https://shop.example/cart/")
	check.Need(config.Price != nil, "Price", "is required")
	check.Need(config.TTL >= 0, "TTL", "must not be negative")
	consent, err := offeredConsent(config.Consent)
	check.Sound("Consent", err)
	if err := check.Err(); err != nil {
		return nil, err
	}
	config.TTL, config.Consent = cmp.Or(config.TTL, DefaultTTL), consent
	return &Engine{config}, nil
}

func (e *Engine) engine() *Engine { return e }

// Extensions names the standard extensions that the engine is set up for.
func (e *Engine) Extensions() []string {
	var names []string
	if e.config.Discounts != nil {
		names = append(names, ucp.CapDiscount)
	}
	if len(e.config.Consent) > 0 {
		names = append(names, ucp.CapBuyerConsent)
	}
	return names
}

// CreateCart implements [Service]. It refuses a request none of whose lines can be had.
func (e *Engine) CreateCart(ctx context.Context, req *CreateRequest) (*Cart, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*Cart, error) {
		c, err := e.Quote(ctx, req, nil)
		if err != nil {
			return nil, err
		}
		c.ID = "cart_" + rand.Text()
		return e.save(ctx, t, store.Record{Key: owner.Key(kind, c.ID)}, req, c, 0)
	})
}

// GetCart implements [Service]. Prices are those of the last change.
func (e *Engine) GetCart(ctx context.Context, req *GetRequest) (*Cart, error) {
	state, err := e.ByID(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	return &state.Cart, nil
}

// UpdateCart implements [Service]. A guest's cart becomes that of a shopper who updates it.
func (e *Engine) UpdateCart(ctx context.Context, req *UpdateRequest) (*Cart, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*Cart, error) {
		rec, err := owner.Load(ctx, t, kind, req.ID)
		if err != nil {
			return nil, err
		}
		old, err := decode[outline](rec)
		if err != nil {
			return nil, err
		}
		c, err := e.Quote(ctx, &req.Contents, old.cart())
		if err != nil {
			return nil, err
		}
		c.ID = req.ID
		return e.save(ctx, t, rec, &req.Contents, c, old.Revision)
	})
}

// CancelCart implements [Service].
func (e *Engine) CancelCart(ctx context.Context, req *CancelRequest) (*Cart, error) {
	return e.end(ctx, req.ID, Cancelled)
}

// ClosePurchased ends the caller's cart because it has been bought. The checkout engine calls
// it; call it yourself when the shopper pays on your own site.
func (e *Engine) ClosePurchased(ctx context.Context, id string) error {
	_, err := e.end(ctx, id, Purchased)
	return err
}

// ByID returns the caller's cart, or [ucp.ErrNotFound].
func (e *Engine) ByID(ctx context.Context, id string) (*State, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*State, error) {
		_, state, err := load(ctx, t, id)
		return state, err
	})
}

// ByToken returns the cart whose continue_url ends in token, whoever asks, or [ucp.ErrNotFound].
// Links get forwarded: keep the cart's id, buyer and saved address off the page.
func (e *Engine) ByToken(ctx context.Context, token string) (*State, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*State, error) {
		rec, err := t.Get(ctx, store.Key{Kind: kind, ID: token})
		if err != nil {
			return nil, err
		}
		return decodeState(rec)
	})
}

// save stages c, priced for req, as the revision that follows the given one.
func (e *Engine) save(ctx context.Context, t *txn.Txn, rec store.Record, req *Contents, c *Cart, revision int64) (*Cart, error) {
	rec.Owner, rec.Expires = ucp.Shopper(ctx), time.Now().Add(e.config.TTL)
	c.ContinueURL, c.ExpiresAt = e.config.ContinueURL+rec.ID, rec.Expires.UTC().Truncate(time.Second)
	if e.config.Decorate != nil {
		if err := e.config.Decorate(ctx, req.Hint, c); err != nil {
			return nil, err
		}
	}
	how := Updated
	if revision == 0 {
		how = Created
	}
	var err error
	if rec.Value, err = ucp.Marshal(&State{Cart: *c, Hint: req.Hint, Attribution: req.Attribution, Revision: revision + 1}); err != nil {
		return nil, err
	}
	t.Stage(rec.Put())
	return c, e.announce(t, how, rec, revision+1)
}

func (e *Engine) end(ctx context.Context, id string, how ChangeKind) (*Cart, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*Cart, error) {
		rec, state, err := load(ctx, t, id)
		if err != nil {
			return nil, err
		}
		t.Stage(rec.Delete())
		return &state.Cart, e.announce(t, how, rec, state.Revision+1)
	})
}

// announce has OnChange told of a cart once t commits. The hook gets the cart as stored, since
// middleware may yet edit the one in the response.
func (e *Engine) announce(t *txn.Txn, how ChangeKind, rec store.Record, revision int64) error {
	if e.config.OnChange == nil {
		return nil
	}
	state, err := decodeState(rec)
	if err == nil {
		state.Revision = revision
		t.After(func(ctx context.Context) { e.config.OnChange(ctx, Change{how, *state}) })
	}
	return err
}
