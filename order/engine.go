package order

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/setup"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// kind is that of orders' records in the store.
const kind = "order"

// Config is the facts that an [Engine] needs.
type Config struct {
	// Store holds the orders, which never expire. It is required, and is the same as the server's.
	Store store.Store
	// PermalinkURL is the start of each order's link, such as "https://shop.example/order/". A
	// token is appended, which your page gives to [Engine.ByToken]. It is required.
	PermalinkURL string
	// Retries is how long a webhook is tried for.
	Retries Retries
}

// State is an order with what the engine keeps beside it.
type State struct {
	Order Order
	// Owner is the shopper's id, or empty for a guest's order.
	Owner string
	// Platform is the profile URL of the platform that it came through, or empty.
	Platform string
}

// stored is the value of an order's record.
type stored struct {
	Order  Order         `json:"order"`
	Origin outbox.Origin `json:"origin,omitzero"`

	rec store.Record
}

// Engine implements [Service] over a store. Each change to an order commits by itself, together
// with its webhook.
type Engine struct {
	config   Config
	webhooks *Webhooks
	log      atomic.Pointer[slog.Logger] // the server's
}

// NewEngine returns an engine, or says which field of config is wrong.
func NewEngine(config Config) (*Engine, error) {
	check, r := setup.Check{Of: "order.Config"}, config.Retries
	check.Store(config.Store)
	check.LinkStart("PermalinkURL", config.PermalinkURL, "https://shop.example/order/")
	check.Need(r.GiveUp >= 0 && (r.First == 0 || r.First.Milliseconds() >= 1), "Retries", "each must be zero, or a millisecond at least")
	if err := check.Err(); err != nil {
		return nil, err
	}
	return &Engine{config: config, webhooks: newWebhooks(config.Store, config.Retries)}, nil
}

func (e *Engine) engine() *Engine { return e }

// Webhooks returns the outbox of the orders' events.
func (e *Engine) Webhooks() *Webhooks { return e.webhooks }

// NewID returns a new, unguessable id for an order.
func NewID() string { return "ord_" + rand.Text() }

// Permalink returns the link to the order with that id. The id cannot be told from it.
func (e *Engine) Permalink(id string) string { return e.config.PermalinkURL + owner.Token(id) }

// GetOrder implements [Service]. A shopper reads their own orders, and a verified platform that
// calls for itself reads those that came through it.
func (e *Engine) GetOrder(ctx context.Context, req *GetRequest) (*Order, error) {
	state, err := e.ByID(ctx, req.ID)
	switch {
	case err != nil:
		return nil, err
	case !mayRead(ctx, state.Owner, state.Platform):
		return nil, ucp.ErrNotFound
	}
	return &state.Order, nil
}

// ByID returns an order whoever asks, for your staff and systems, or [ucp.ErrNotFound].
func (e *Engine) ByID(ctx context.Context, id string) (*State, error) {
	return e.ByToken(ctx, owner.Token(id))
}

// ByToken returns the order whose permalink ends in token, whoever asks, or [ucp.ErrNotFound].
// Links get forwarded: keep an owned order's address off the page until its owner signs in.
func (e *Engine) ByToken(ctx context.Context, token string) (*State, error) {
	return txn.Do(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (*State, error) {
		s, err := load(ctx, t, token)
		if err != nil {
			return nil, err
		}
		return &State{Order: s.Order, Owner: s.rec.Owner, Platform: s.Origin.Profile}, nil
	})
}

// Place stores a new order for the shopper and the platform of ctx, and returns it as stored. The
// checkout engine calls it; call it yourself from a checkout service of your own. An empty ID or
// PermalinkURL is filled in. Placing the same ID and CheckoutID again changes nothing.
func (e *Engine) Place(ctx context.Context, o *Order) (*Order, error) {
	data, err := ucp.Marshal(o)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(o.ID, NewID())
	var s *stored
	err = outbox.Commit(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) (err error) {
		switch s, err = load(ctx, t, owner.Token(id)); {
		case err == nil && s.Order.CheckoutID != o.CheckoutID:
			return errors.New("another checkout's order has this id; mint a new one each time")
		case !errors.Is(err, ucp.ErrNotFound):
			return err
		}
		s = &stored{Origin: outbox.OriginOf(ctx), rec: store.Record{Key: owner.Key(kind, id), Owner: ucp.Shopper(ctx)}}
		if err := ucp.Unmarshal(data, &s.Order); err != nil {
			return err
		}
		s.Order.ID, s.Order.PermalinkURL = id, cmp.Or(o.PermalinkURL, e.Permalink(id))
		s.Order.derive()
		return e.save(ctx, t, s)
	})
	if err != nil {
		return nil, err
	}
	return &s.Order, nil
}

// Update lets edit change an order, whoever asks, and returns the result. Edit runs again if
// another update wins a race, so it must change nothing else; if it fails, nothing is stored.
//
// Lines, events and adjustments can be added but not taken away, and events and adjustments not
// altered, except that a pending adjustment's status may change. Each line's status and fulfilled
// quantity are derived. An edit that changes nothing sends no webhook.
func (e *Engine) Update(ctx context.Context, id string, edit func(*Order) error) (*Order, error) {
	var s *stored
	err := outbox.Commit(ctx, e.config.Store, func(ctx context.Context, t *txn.Txn) error {
		old, err := load(ctx, t, owner.Token(id))
		if err != nil {
			return err
		}
		if s, err = decode(old.rec); err != nil {
			return err
		}
		if err := edit(&s.Order); err != nil {
			return err
		}
		s.Order.derive()
		if err := s.Order.continues(&old.Order); err != nil {
			return err
		}
		if added := s.Order.Fulfillment.Events[len(old.Order.Fulfillment.Events):]; untracked(added) {
			t.After(func(ctx context.Context) {
				cmp.Or(e.log.Load(), slog.Default()).WarnContext(ctx, "a shipped event should have a tracking number and URL", "order", id)
			})
		}
		return e.save(ctx, t, s)
	})
	if err != nil {
		return nil, err
	}
	return &s.Order, nil
}

func load(ctx context.Context, t *txn.Txn, token string) (*stored, error) {
	rec, err := t.Get(ctx, store.Key{Kind: kind, ID: token})
	if err != nil {
		return nil, err
	}
	return decode(rec)
}

func decode(rec store.Record) (*stored, error) {
	if !rec.Exists() {
		return nil, ucp.ErrNotFound
	}
	s := &stored{rec: rec}
	if err := ucp.Unmarshal(rec.Value, s); err != nil {
		return nil, fmt.Errorf("read a stored order: %w", err)
	}
	return s, nil
}

// save stages s and its webhook, unless it is as it was.
func (e *Engine) save(ctx context.Context, t *txn.Txn, s *stored) error {
	body, err := checked(&s.Order)
	if err != nil {
		return err
	}
	value, err := ucp.Marshal(s)
	if err != nil || bytes.Equal(value, s.rec.Value) {
		return err
	}
	s.rec.Value = value
	t.Stage(s.rec.Put())
	return e.webhooks.box.Add(ctx, t, s.Origin, s.rec.Owner, s.Order.ID, body)
}
