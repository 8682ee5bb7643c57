package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/internal/lease"
	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// payer is one call to pay, from an agent or a page.
type payer struct {
	*CompleteRequest
	ref ref
	key string
	// sight is what it has been shown. A page says so itself.
	sight *sight
}

// CompleteCheckout implements [Service]. It prices the checkout again, and charges only if the
// goods, total, place, slot and contact details are those that this platform was last sent.
// Otherwise it answers with the new checkout and [CodeChanged].
//
// A declined checkout stays ready. One whose outcome is still unknown after some seconds is
// returned in progress, and settled by a later call or in the background.
func (e *Engine) CompleteCheckout(ctx context.Context, req *CompleteRequest) (*Checkout, error) {
	p := payer{CompleteRequest: req, ref: byID(req.ID), key: ucp.CallFrom(ctx).IdempotencyKey, sight: new(sight)}
	if first, ok := ctx.Value(sightKey{}).(*sight); ok {
		p.sight = first
	}
	return e.answer(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) { return e.pay(ctx, t, &p) })
}

// pay takes the checkout as far as it can go. Only a new price is staged in t, so that it counts
// as shown only once the answer is certain; every step of a payment commits by itself.
func (e *Engine) pay(ctx context.Context, t *txn.Txn, p *payer) (*stored, error) {
	for conflicts := 0; ; conflicts++ {
		s, err := e.open(ctx, t, p.ref)
		if err == nil && s.paying() && p.began(s) {
			s, err = e.await(ctx, t, p.ref)
			// A page that waited for another's attempt has its answer, and does not add its own.
			if err == nil && p.ref.link {
				return s, nil
			}
		}
		switch {
		case err != nil:
			return nil, err
		case p.began(s):
			return s, nil
		case p.key != "" && slices.Contains(s.Declined, p.key):
			if !slices.ContainsFunc(s.Checkout.Messages, func(m ucp.Message) bool { return m.Code == ucp.CodePaymentFailed }) {
				s.notes = []ucp.Message{failure(Declined(""))}
			}
			return s, nil
		}
		if ok, err := e.agree(ctx, t, s, p); !ok {
			return s, err
		}
		switch err := e.begin(ctx, s, p); {
		case err == nil:
			return e.charge(ctx, t, s, p), nil
		case !errors.Is(err, store.ErrConflict):
			return nil, err // If it was stored after all, it lapses uncharged.
		}
		if err := txn.Pause(ctx, conflicts); err != nil {
			return nil, err
		}
	}
}

// began reports whether the checkout's attempt is this very call's, run again. A page's second
// click has no key to tell by, and takes any attempt for its own.
func (p *payer) began(s *stored) bool {
	return s.Attempt != nil && (p.ref.link || p.key != "" && s.Attempt.Key == p.key)
}

// agree prices s again, and reports whether it may be charged. If not, and there is no error, it
// has staged s as the answer.
func (e *Engine) agree(ctx context.Context, t *txn.Txn, s *stored, p *payer) (bool, error) {
	c := &s.Checkout
	if !p.sight.known {
		*p.sight = sight{true, s.shownTo(ctx)}
	}
	err := c.checkOpen()
	if !p.ref.link { // An escalation is met by coming to the page, so there the new price decides.
		err = c.checkReady()
	}
	if err != nil {
		return false, err
	}
	previous, listed := c.basket(), c.Payment
	want := previous.Contents()
	want.Buyer.Consent, c.Payment = p.Buyer.Consent, redactorOf(&p.Payment).payment(p.Payment)
	if err := e.price(ctx, s, want, previous); err != nil {
		return false, err
	}
	unreviewed := *c
	if p.ref.link {
		c.Messages = slices.DeleteFunc(slices.Clone(c.Messages), func(m ucp.Message) bool { return m.Severity == ucp.SeverityBuyerReview })
		c.deriveStatus()
	}
	switch {
	case s.terms() != p.sight.digest || !agreed(ctx, c):
		s.notes = []ucp.Message{c.changed()}
		if len(c.Actions) > 0 {
			s.notes = append(s.notes, c.notReady()...)
		}
	case c.Status != StatusReady:
		s.notes = c.notReady()
	default:
		err := cmp.Or(checkPayment(&p.Payment, e.handlers(s), c.Total() == 0), refuse(append(missingConsentData(c.Buyer), c.unverified()...)), e.checkSound(s))
		return err == nil, err
	}
	*c = unreviewed
	if c.Payment = listed; p.ref.link {
		return false, s.stage(t)
	}
	return false, s.stageShown(ctx, t)
}

// checkSound keeps money from being taken for a checkout that could not be sent afterwards.
func (e *Engine) checkSound(s *stored) error {
	if _, err := wire.Marshal(e.view(s), wire.Options{}); err != nil {
		return fmt.Errorf("the checkout is invalid: %w", err)
	}
	return nil
}

// begin commits a new attempt, held by this call. It conflicts if s has changed since it was read.
func (e *Engine) begin(ctx context.Context, s *stored, p *payer) error {
	c := &s.Checkout
	a := &attempt{
		Attempt: Attempt{ID: "pay_" + rand.Text(), CheckoutID: c.ID, Amount: c.Total(), Currency: c.Currency},
		Key:     p.key, Page: p.ref.link, Digest: p.sight.digest, OrderID: order.NewID(), Holder: rand.Text(), Paid: c.Total() == 0,
	}
	if !a.Paid {
		a.HandlerID = p.Payment.Instruments[0].HandlerID
		c.Payment.Instruments[0].Selected = true
	}
	if p.Attribution != nil {
		s.Attribution = p.Attribution
	}
	if !p.ref.link {
		s.cameThrough(ctx)
	}
	ctx, t := txn.Begin(txn.Detach(ctx), e.config.Store)
	defer t.Discard()
	err := resend(ctx, t, s.Lapsed, a)
	if err == nil && e.config.Orders == nil {
		err = outbox.Remember(s.Origin.As(ctx, s.rec.Owner), t, c.ID)
	}
	if a.Resent {
		s.Lapsed = ""
	}
	c.Status, s.Attempt, s.rec.Due = StatusInProgress, a, time.Now().Add(e.config.Lease)
	if err = cmp.Or(err, s.stage(t)); err != nil {
		return err
	}
	return t.Commit(ctx)
}

// charge carries out the attempt that has just begun, and returns the checkout as it then stands.
// It cannot fail: whatever goes wrong, the attempt is stored, and "in progress" is true.
func (e *Engine) charge(ctx context.Context, t *txn.Txn, s *stored, p *payer) *stored {
	charge := &Charge{Attempt: s.Attempt.Attempt, Checkout: e.view(s), Signals: p.Signals}
	if !s.Attempt.Paid {
		charge.Instrument = p.Payment.Instruments[0]
		charge.Instrument.Credential = cmp.Or(charge.Instrument.Credential, new(Credential))
	}
	e.drive(s.asOwner(txn.Detach(context.WithoutCancel(ctx))), s, charge)
	ctx, cancel := txn.Grace(ctx)
	defer cancel()
	settled, err := e.await(ctx, t, ref{token: p.ref.token, anyone: true})
	if err != nil {
		return s
	}
	return settled
}

// await returns the checkout once no payment is under way, or after as long as it takes to
// settle one whose process has died.
func (e *Engine) await(ctx context.Context, t *txn.Txn, r ref) (*stored, error) {
	until := time.Now().Add(e.config.Lease * 5 / 2)
	if deadline, ok := ctx.Deadline(); ok && deadline.Add(-time.Second).Before(until) {
		until = deadline.Add(-time.Second)
	}
	for looks := 1; ; looks++ {
		txn.Detach(ctx) // Forget the last look.
		s, err := e.open(ctx, t, r)
		if err != nil || !s.paying() || time.Now().After(until) {
			return s, err
		}
		if !lease.Sleep(ctx, lease.Backoff(looks, 5*time.Millisecond, e.config.Lease/16)) {
			return s, nil
		}
	}
}
