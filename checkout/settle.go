package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ucpkit/ucpkit/internal/lease"
	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// settling is how many attempts one process settles at a time in the background.
const settling = 32

// reconcile settles the attempts that nobody is working on, until ctx ends.
func (e *Engine) reconcile(ctx context.Context) {
	var work errgroup.Group
	work.SetLimit(settling)
	defer work.Wait() //nolint:errcheck // Each job logs its own.
	start := func(kind string, job func(context.Context, string) error) error {
		due, err := e.config.Store.Due(ctx, kind, time.Now(), settling)
		for _, rec := range due {
			work.TryGo(func() error {
				if err := lease.Safely(func() error { return job(ctx, rec.ID) }); err != nil && ctx.Err() == nil {
					e.log().ErrorContext(ctx, "ucp: settle a payment", "error", err)
				}
				return nil
			})
		}
		return err
	}
	for failing := false; lease.Sleep(ctx, e.config.Lease/8); {
		err := cmp.Or(start(kind, e.takeOver), start(watchKind, e.check))
		if err != nil && !failing && ctx.Err() == nil {
			e.log().WarnContext(ctx, "ucp: look for payments to settle", "error", err)
		}
		failing = err != nil
	}
}

// takeOver drives an attempt whose time has come, unless somebody else is quicker.
func (e *Engine) takeOver(ctx context.Context, token string) error {
	var held *stored
	err := e.change(ctx, token, func(_ context.Context, t *txn.Txn, s *stored) error {
		if held = nil; !s.lapsed() {
			return nil
		}
		held, s.Attempt.Holder, s.rec.Due = s, rand.Text(), time.Now().Add(e.config.Lease)
		return s.stage(t)
	})
	if err == nil && held != nil {
		e.drive(held.Origin.As(ctx, held.rec.Owner), held, nil)
	}
	return err
}

// drive takes the attempt that s holds as far as it will go now. Charge is nil except in the call
// that began it. What fails is logged, and left for the next holder.
func (e *Engine) drive(ctx context.Context, s *stored, charge *Charge) {
	var err error
	id := s.Attempt.ID
	if !s.Attempt.Paid {
		s, err = e.note(ctx, s, e.ask(ctx, s, charge))
	}
	if err == nil && s != nil {
		if err = lease.Safely(func() error { return e.place(ctx, s) }); err != nil {
			err = errors.Join(err, e.holding(ctx, s, e.postpone))
		}
	}
	if err != nil {
		e.log().ErrorContext(ctx, "ucp: a payment is not settled yet, and will be retried", "attempt", id, "error", err)
	}
}

// ask learns the outcome from the provider. Nothing that it returns or logs holds a credential.
func (e *Engine) ask(ctx context.Context, s *stored, charge *Charge) Outcome {
	var secrets redactor
	try := func(name string, ask func(context.Context) (Outcome, error)) (outcome Outcome) {
		err := e.call(ctx, s, func(ctx context.Context) (err error) {
			outcome, err = ask(ctx)
			return err
		})
		if err != nil {
			e.log().WarnContext(ctx, "ucp: "+name+" failed, so the outcome is unknown", "attempt", s.Attempt.ID, "error", secrets.text(err.Error()))
			return Outcome{}
		}
		return Outcome{outcome.verdict, secrets.text(outcome.text)}
	}
	if charge != nil {
		secrets = redactorOf(&Payment{Instruments: []Instrument{charge.Instrument}})
		outcome := try("Charge", func(ctx context.Context) (Outcome, error) { return e.config.Charge(ctx, charge) })
		if outcome.verdict != unknown && outcome.verdict != neverSeen {
			return outcome
		}
	}
	return try("FindCharge", func(ctx context.Context) (Outcome, error) { return e.config.FindCharge(ctx, s.Attempt.Attempt) })
}

// call runs a callback of the merchant's, and renews the lease meanwhile. One that outlives its
// timeout loses the lease.
func (e *Engine) call(ctx context.Context, s *stored, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.config.Timeout)
	defer cancel()
	defer lease.Keep(ctx, e.config.Lease, func(ctx context.Context) {
		// If renewals fail, another takes over, and each step allows for that.
		_ = e.holding(ctx, s, func(s *stored) { s.rec.Due = time.Now().Add(e.config.Lease) })
	})()
	return lease.Safely(func() error { return fn(ctx) })
}

// holding commits an edit to the checkout, if its attempt is still held as in held.
func (e *Engine) holding(ctx context.Context, held *stored, edit func(*stored)) error {
	return e.change(ctx, held.rec.ID, func(_ context.Context, t *txn.Txn, s *stored) error {
		if !s.paying() || s.Attempt.Holder != held.Attempt.Holder {
			return nil
		}
		edit(s)
		return s.stage(t)
	})
}

// postpone gives the lease up until the next try.
func (e *Engine) postpone(s *stored) {
	s.Attempt.Tries++
	s.Attempt.Holder, s.rec.Due = "", time.Now().Add(lease.Backoff(s.Attempt.Tries, e.config.Lease/4, 15*e.config.Lease))
}

// note commits what was learnt. That money was taken counts whoever learnt it; anything else may
// be stale, and counts only from the holder. It returns the checkout if its order is now to be
// placed, and otherwise nil.
func (e *Engine) note(ctx context.Context, held *stored, outcome Outcome) (next *stored, err error) {
	a := held.Attempt
	err = e.commit(ctx, func(ctx context.Context, t *txn.Txn) error {
		next = nil
		s, err := load(ctx, t, held.rec.ID)
		if err != nil && !errors.Is(err, ucp.ErrNotFound) {
			return err
		}
		current := s != nil && s.Attempt != nil && s.Attempt.ID == a.ID
		switch {
		case outcome.verdict == paid && !current:
			return e.watch(ctx, t, held, &outcome)
		case !current || s.Attempt.Paid:
			return nil
		case outcome.verdict == paid:
			next, s.rec.Due = s, time.Now().Add(e.config.Lease)
			s.Attempt.Paid, s.Attempt.Reference, s.Attempt.Holder, s.Attempt.Tries = true, outcome.text, a.Holder, 0
		case s.Attempt.Holder != a.Holder:
			return nil
		case outcome.verdict == unknown:
			e.postpone(s)
		case outcome.verdict == neverSeen && !s.Attempt.Missed: // The request may be on its way.
			s.Attempt.Missed, s.Attempt.Holder, s.rec.Due = true, "", time.Now().Add(e.config.Lease/2)
		default:
			if err := e.release(ctx, t, s, outcome); err != nil {
				return err
			}
		}
		return s.stage(t)
	})
	return next, err
}

// release opens the checkout again after an attempt that has taken no money. If a request with its
// id may still reach the provider, it is watched.
func (e *Engine) release(ctx context.Context, t *txn.Txn, s *stored, outcome Outcome) error {
	a, c := s.Attempt, &s.Checkout
	if outcome.verdict == neverSeen || a.Resent {
		if err := e.watch(ctx, t, s, nil); err != nil {
			return err
		}
	}
	if outcome.verdict == neverSeen {
		s.Lapsed = a.ID
	} else if a.Key != "" {
		s.Declined = appendBounded(s.Declined, a.Key)
	}
	s.Attempt, c.Status, c.Messages = nil, StatusReady, slices.Insert(c.Messages, 0, failure(outcome))
	if outcome.verdict == needsBuyer {
		c.Status = StatusRequiresEscalation
	}
	return nil
}

func failure(outcome Outcome) ucp.Message {
	m := ucp.Recoverable(ucp.CodePaymentFailed, cmp.Or(outcome.text, "The payment was declined. Try another way to pay."))
	switch outcome.verdict {
	case neverSeen:
		m.Content = "The payment did not reach the provider. Try again."
	case needsBuyer:
		m = handOff(ucp.CodePaymentFailed, cmp.Or(outcome.text, "This payment must be confirmed on the shop's own page."))
	}
	return m.At("$.payment.instruments[0]")
}

// place hands a paid order to the merchant, and then commits together the completed checkout, the
// order, its webhook and the end of the cart.
func (e *Engine) place(ctx context.Context, held *stored) error {
	a := held.Attempt
	p := &Purchase{
		Order: held.order(), Checkout: e.view(held), Place: held.Choice.Place, SlotID: held.Choice.SlotID,
		CartID: held.Cart.ID, Attempt: a.Attempt, Reference: a.Reference,
	}
	if e.config.Orders != nil {
		p.Order.PermalinkURL = e.config.Orders.Permalink(a.OrderID)
	}
	if e.config.PlaceOrder != nil {
		if err := e.call(ctx, held, func(ctx context.Context) error { return e.config.PlaceOrder(ctx, p) }); err != nil {
			return err
		}
	}
	confirmation := &Confirmation{ID: p.Order.ID, Label: p.Order.Label, PermalinkURL: p.Order.PermalinkURL}
	if _, err := wire.Marshal(confirmation, wire.Options{}); err != nil {
		return fmt.Errorf("PlaceOrder must leave the order with an ID and a PermalinkURL: %w", err)
	}
	closed := e.closeForeignCart(ctx, held)
	return e.change(held.Origin.As(ctx, held.rec.Owner), held.rec.ID, func(ctx context.Context, t *txn.Txn, s *stored) (err error) {
		if !s.paying() {
			return nil // Another holder has finished.
		}
		if e.config.Orders != nil {
			_, err = e.config.Orders.Place(outbox.Join(ctx), p.Order)
		} else {
			err = outbox.Keep(ctx, t, a.CheckoutID)
		}
		s.end(StatusCompleted)
		s.Attempt.Holder, s.Checkout.Order, s.Cart.Unclosed = "", confirmation, !closed
		return cmp.Or(err, e.closeCart(ctx, s.Cart.ID), s.stage(t))
	})
}

// order returns the order that the checkout becomes.
func (s *stored) order() *order.Order {
	c, id := &s.Checkout, s.Attempt.OrderID
	o := &order.Order{
		ID: id, Label: id[len(id)-8:], CheckoutID: c.ID, Currency: c.Currency, Totals: c.Totals, Policies: c.Policies,
		Attribution: s.Attribution, LineItems: make([]order.LineItem, len(c.LineItems)),
	}
	promised := make([]order.LineQuantity, len(c.LineItems))
	for i, l := range c.LineItems {
		promised[i] = order.LineQuantity{ID: l.ID, Quantity: l.Quantity}
		o.LineItems[i] = order.LineItem{
			ID: l.ID, Item: l.Item, Quantity: order.Quantity{Original: l.Quantity, Total: l.Quantity},
			Totals: l.Totals, Status: order.LineProcessing, ParentID: l.ParentID, Extra: l.Extra,
		}
	}
	if _, slot := c.Fulfillment.Selected(); slot != nil {
		x := order.Expectation{ID: "exp_1", LineItems: promised, MethodType: s.Choice.Method, Destination: s.Choice.Place.Address, Description: slot.Title}
		if s.Choice.Place.Pickup() {
			x.Description = c.Fulfillment.summary()
		}
		if start := slot.EarliestFulfillmentTime; !start.IsZero() {
			x.FulfillableOn = start.Format(time.RFC3339)
		}
		o.Fulfillment.Expectations = []order.Expectation{x}
	}
	return o
}
