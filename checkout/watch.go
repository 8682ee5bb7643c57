package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/internal/lease"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// watchFor is how long the provider is asked about an attempt that it has never seen.
const watchFor = 24 * time.Hour

// watched is an attempt that its checkout has let go of, but which may yet take money: "never
// seen" does not rule out a request that is still on its way.
type watched struct {
	Attempt attempt   `json:"attempt"`
	Since   time.Time `json:"since"`
	Looks   int       `json:"looks,omitzero"`
	// Stray says that it has been paid too late to buy anything, and is to be refunded.
	Stray bool `json:"stray,omitzero"`

	rec store.Record
}

func loadWatch(ctx context.Context, t *txn.Txn, id string) (w *watched, err error) {
	w = new(watched)
	if w.rec, err = t.Get(ctx, store.Key{Kind: watchKind, ID: id}); err != nil || !w.rec.Exists() {
		return w, err
	}
	if err := ucp.Unmarshal(w.rec.Value, w); err != nil {
		return nil, fmt.Errorf("read a watched attempt: %w", err)
	}
	return w, nil
}

func (w *watched) stage(t *txn.Txn, in time.Duration) (err error) {
	w.rec.Due = time.Now().Add(in)
	if w.rec.Value, err = ucp.Marshal(w); err == nil {
		t.Stage(w.rec.Put())
	}
	return err
}

// watch stages the watching of s's attempt, which is known to be paid if there is an outcome.
func (e *Engine) watch(ctx context.Context, t *txn.Txn, s *stored, paid *Outcome) error {
	w, err := loadWatch(ctx, t, s.Attempt.ID)
	if err != nil || w.Attempt.Paid {
		return err
	}
	w.Attempt, w.Since, w.rec.Owner = *s.Attempt, time.Now().UTC(), s.rec.Owner
	if paid == nil {
		return w.stage(t, e.config.Lease/2)
	}
	w.Attempt.Paid, w.Attempt.Reference = true, paid.text
	return w.stage(t, 0)
}

// resend makes a the lapsed attempt again, if that was for the same terms and provider. Whichever
// request arrives first, the provider then charges once.
func resend(ctx context.Context, t *txn.Txn, lapsed string, a *attempt) error {
	if lapsed == "" {
		return nil
	}
	w, err := loadWatch(ctx, t, lapsed)
	if err == nil && w.rec.Exists() && !w.Stray && w.Attempt.Digest == a.Digest && (w.Attempt.Paid || w.Attempt.HandlerID == a.HandlerID) {
		a.Attempt, a.Paid, a.Reference, a.Resent = w.Attempt.Attempt, w.Attempt.Paid, w.Attempt.Reference, true
		t.Stage(w.rec.Delete())
	}
	return err
}

// check asks the provider about a watched attempt. One that was paid after all buys its checkout
// if that is still open on the same terms, and is otherwise refunded.
func (e *Engine) check(ctx context.Context, id string) error {
	// Each step reads the record afresh, since a new call may take the attempt up at any time.
	var w *watched
	step := func(fn func(context.Context, *txn.Txn) error) error {
		return e.commit(ctx, func(ctx context.Context, t *txn.Txn) (err error) {
			if w, err = loadWatch(ctx, t, id); err != nil || !w.rec.Exists() {
				return err
			}
			return fn(ctx, t)
		})
	}
	claimed := false
	err := step(func(_ context.Context, t *txn.Txn) error {
		if claimed = !w.rec.Due.After(time.Now()); !claimed {
			return nil
		}
		return w.stage(t, e.config.Timeout+e.config.Lease)
	})
	if err != nil || !claimed || !w.rec.Exists() {
		return err
	}

	outcome, refunded, failure := e.consult(ctx, w)
	return errors.Join(failure, step(func(ctx context.Context, t *txn.Txn) error {
		switch v := outcome.verdict; {
		case v == paid && !w.Stray:
			w.Attempt.Paid, w.Attempt.Reference = true, outcome.text
			return e.redeem(ctx, t, w)
		case refunded, !w.Attempt.Paid && (v == declined || v == needsBuyer || v == neverSeen && time.Since(w.Since) > watchFor):
			t.Stage(w.rec.Delete())
			return nil
		}
		w.Looks++
		return w.stage(t, lease.Backoff(w.Looks, e.config.Lease/2, time.Hour))
	}))
}

// consult makes the one call to the provider that w needs next.
func (e *Engine) consult(ctx context.Context, w *watched) (outcome Outcome, refunded bool, err error) {
	ctx, cancel := context.WithTimeout(ucp.AsShopper(ctx, w.rec.Owner), e.config.Timeout)
	defer cancel()
	a := w.Attempt
	switch {
	case w.Stray && e.config.Refund == nil:
		e.log().ErrorContext(ctx, "ucp: a charge arrived too late to buy anything; refund it by hand, or set checkout.Config.Refund",
			"attempt", a.ID, "reference", a.Reference, "amount", a.Amount, "currency", a.Currency)
		return outcome, true, nil
	case w.Stray:
		err = lease.Safely(func() error { return e.config.Refund(ctx, a.Attempt) })
		return outcome, err == nil, err
	case a.Paid:
		return Paid(a.Reference), false, nil
	}
	if err := lease.Safely(func() (err error) { outcome, err = e.config.FindCharge(ctx, a.Attempt); return err }); err != nil {
		return Outcome{}, false, err
	}
	return outcome, false, nil
}

// redeem stages what becomes of a watched attempt that was paid.
func (e *Engine) redeem(ctx context.Context, t *txn.Txn, w *watched) error {
	s, err := load(ctx, t, owner.Token(w.Attempt.CheckoutID))
	switch {
	case err != nil && !errors.Is(err, ucp.ErrNotFound):
		return err
	case s != nil && s.Attempt != nil && s.Attempt.ID == w.Attempt.ID && s.Attempt.Paid:
		t.Stage(w.rec.Delete()) // It was taken up just as it was reported, and has bought the checkout.
		return nil
	case s != nil && s.paying(): // That attempt may yet fail.
		return w.stage(t, e.config.Lease/2)
	case s == nil || s.Checkout.Status.Terminal() || s.terms() != w.Attempt.Digest:
		w.Stray, w.Looks = true, 0
		return w.stage(t, 0)
	}
	t.Stage(w.rec.Delete())
	c := &s.Checkout
	c.Status, c.Actions, c.Messages = StatusInProgress, nil, slices.DeleteFunc(c.Messages, isError)
	w.Attempt.Holder, w.Attempt.Tries = "", 0
	s.Attempt, s.Lapsed, s.rec.Due = &w.Attempt, "", time.Now()
	return s.stage(t)
}
