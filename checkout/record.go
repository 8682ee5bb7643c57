package checkout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// The kinds of record in the store.
const (
	kind      = "checkout"
	linkKind  = "cart_checkout"
	watchKind = "checkout_watch"
)

const (
	// afterlife is how long a canceled or expired checkout can still be read.
	afterlife = 7 * 24 * time.Hour
	// remembered bounds a checkout's lists of viewers and of declined calls.
	remembered = 16
)

// stored is the value of a checkout's record. While it is being paid for, the record never
// expires, and its Due is the end of the holder's lease or else the time of the next try.
type stored struct {
	Checkout Checkout `json:"checkout"`
	Choice   choice   `json:"choice"`
	// Asked holds the lines that were asked for, if some could not be had. Another place may have them.
	Asked []ucp.LineRequest `json:"asked,omitzero"`
	// Handlers is set if the quote narrowed them.
	Handlers    ucp.PaymentHandlers `json:"handlers,omitzero"`
	Attribution ucp.Attribution     `json:"attribution,omitzero"`
	Origin      outbox.Origin       `json:"origin,omitzero"`
	Cart        cartLink            `json:"cart,omitzero"`
	Shown       []shown             `json:"shown,omitzero"`
	// Attempt is the one under way, or the one that paid.
	Attempt *attempt `json:"attempt,omitzero"`
	// Lapsed is the id of an attempt that the provider has not seen yet, for the next to take up.
	Lapsed string `json:"lapsed,omitzero"`
	// Declined holds the idempotency keys of calls whose charge was declined.
	Declined []string `json:"declined,omitzero"`

	rec store.Record
	// notes are for this call's answer only.
	notes []ucp.Message
}

// shown is the digest of the terms that a platform was last sent.
type shown struct {
	Platform string `json:"platform"`
	Digest   string `json:"digest"`
}

// attempt is an [Attempt] and how far it has come.
type attempt struct {
	Attempt
	// Key is the idempotency key of the call that began it. A page has none.
	Key  string `json:"key,omitzero"`
	Page bool   `json:"page,omitzero"`
	// Digest is that of the terms that it pays for.
	Digest  string `json:"digest"`
	OrderID string `json:"order_id"`
	// Holder names whoever has the lease.
	Holder string `json:"holder,omitzero"`
	Tries  int    `json:"tries,omitzero"`
	// Missed says that the provider has once reported it as never seen.
	Missed bool `json:"missed,omitzero"`
	// Resent says that its id had lapsed before, so an earlier request may be on its way.
	Resent    bool   `json:"resent,omitzero"`
	Paid      bool   `json:"paid,omitzero"`
	Reference string `json:"reference,omitzero"`
}

// digest returns a hash of the wire form of v, a pointer.
func digest(v any) string {
	data, _ := ucp.Marshal(v) // What has no JSON form fails when it is stored.
	return owner.Token(string(data))
}

// terms returns the digest of all that a shopper agrees to by paying: what, for how much, to
// whom, where and when. The checkout's id salts it.
func (s *stored) terms() string {
	c := &s.Checkout
	place, _ := c.Fulfillment.Selected()
	terms := struct {
		Texts   []string
		Numbers []int64
		Place   *Destination `json:",omitzero"`
	}{
		Texts:   []string{c.ID, c.Currency, c.Buyer.Email, c.Buyer.PhoneNumber, string(s.Choice.Method), s.Choice.SlotID},
		Numbers: []int64{c.Total()},
		Place:   asStored(place),
	}
	for i := range c.LineItems {
		l := &c.LineItems[i]
		terms.Texts, terms.Numbers = append(terms.Texts, l.Item.ID), append(terms.Numbers, l.Quantity, l.Item.Price)
	}
	return digest(&terms)
}

// asStored returns d as it is read back from the store. A merchant's struct among its open members
// is then a map, and is written in another order.
func asStored(d *Destination) *Destination {
	if d == nil || len(d.Extra)+len(d.Address.Extra) == 0 {
		return d
	}
	read := new(Destination)
	if data, err := ucp.Marshal(d); err != nil || ucp.Unmarshal(data, read) != nil {
		return d // It fails when it is stored.
	}
	return read
}

// shownTo returns the digest of the terms that the caller of ctx was last sent.
func (s *stored) shownTo(ctx context.Context) string {
	platform := ucp.CallFrom(ctx).Platform.Profile
	if i := slices.IndexFunc(s.Shown, func(v shown) bool { return v.Platform == platform }); i >= 0 {
		return s.Shown[i].Digest
	}
	return ""
}

// show notes that the caller of ctx is being sent the terms. It must commit with that answer.
func (s *stored) show(ctx context.Context) {
	platform := ucp.CallFrom(ctx).Platform.Profile
	s.Shown = slices.DeleteFunc(s.Shown, func(v shown) bool { return v.Platform == platform })
	s.Shown = appendBounded(s.Shown, shown{platform, s.terms()})
}

func appendBounded[T any](list []T, entry T) []T {
	return append(list[max(len(list)-remembered+1, 0):], entry)
}

func (s *stored) paying() bool { return s.Checkout.Status == StatusInProgress }

// end makes the checkout terminal.
func (s *stored) end(status Status) {
	c := &s.Checkout
	c.Status, c.ContinueURL, c.Actions, c.Messages = status, "", nil, slices.DeleteFunc(c.Messages, isError)
	s.Shown, s.Lapsed, s.Asked = nil, "", nil
}

// put returns the write that stores s, and moves s to the version that it writes.
func (s *stored) put() (w store.Write, err error) {
	switch s.Checkout.Status {
	case StatusInProgress:
		s.rec.Expires = time.Time{}
	case StatusCompleted:
		s.rec.Expires, s.rec.Due = time.Now().Add(owner.Memory), time.Time{}
	default:
		s.rec.Expires, s.rec.Due = time.Now().Add(max(time.Until(s.Checkout.ExpiresAt), 0)+afterlife), time.Time{}
	}
	if s.rec.Value, err = ucp.Marshal(s); err != nil {
		return w, err
	}
	w = s.rec.Put()
	s.rec = w.Record
	return w, nil
}

func (s *stored) stage(t *txn.Txn) error {
	w, err := s.put()
	if err == nil {
		t.Stage(w)
	}
	return err
}

func load(ctx context.Context, t *txn.Txn, token string) (*stored, error) {
	rec, err := t.Get(ctx, store.Key{Kind: kind, ID: token})
	switch {
	case err != nil:
		return nil, err
	case len(rec.Value) == 0:
		return nil, ucp.ErrNotFound
	}
	s := &stored{rec: rec}
	if err := ucp.Unmarshal(rec.Value, s); err != nil {
		return nil, fmt.Errorf("read a stored checkout: %w", err)
	}
	return s, nil
}

// ref is how a caller names a checkout.
type ref struct {
	token string
	// link marks a browser, which needs only the token, unless it is signed in as somebody else.
	link bool
	// anyone waives that too.
	anyone bool
}

func byID(id string) ref { return ref{token: owner.Token(id)} }

func (r ref) allows(ctx context.Context, holder string) bool {
	shopper := ucp.Shopper(ctx)
	return r.anyone || holder == "" || holder == shopper || r.link && shopper == ""
}

// open returns the caller's checkout, having first settled an attempt that nobody is working on,
// or recorded its expiry.
func (e *Engine) open(ctx context.Context, t *txn.Txn, r ref) (*stored, error) {
	for settled := false; ; {
		s, err := load(ctx, t, r.token)
		switch {
		case err != nil:
			return nil, err
		case !r.allows(ctx, s.rec.Owner):
			return nil, ucp.ErrNotFound
		case s.lapsed() && !settled:
			settled, err = true, e.takeOver(txn.Detach(ctx), r.token)
		case s.expired():
			// Stored, so that no charge can begin once somebody has been told that it is over.
			err = e.change(ctx, r.token, func(_ context.Context, t *txn.Txn, s *stored) error {
				if !s.expired() {
					return nil
				}
				s.end(StatusCanceled)
				return s.stage(t)
			})
		default:
			return s, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *stored) lapsed() bool { return s.paying() && !s.rec.Due.After(time.Now()) }

func (s *stored) expired() bool {
	return !s.paying() && !s.Checkout.Status.Terminal() && time.Now().After(s.Checkout.ExpiresAt)
}

// commit runs fn in a transaction of its own, which has time to commit even if ctx has ended.
func (e *Engine) commit(ctx context.Context, fn func(context.Context, *txn.Txn) error) error {
	ctx, cancel := txn.Grace(txn.Detach(ctx))
	defer cancel()
	return outbox.Commit(ctx, e.config.Store, fn)
}

// change is commit for one checkout, freshly read.
func (e *Engine) change(ctx context.Context, token string, fn func(context.Context, *txn.Txn, *stored) error) error {
	return e.commit(ctx, func(ctx context.Context, t *txn.Txn) error {
		s, err := load(ctx, t, token)
		if err != nil {
			return err
		}
		return fn(ctx, t, s)
	})
}
