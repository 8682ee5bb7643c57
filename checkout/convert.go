package checkout

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// linked returns a cart's link record and its latest checkout, which may be nil.
func (e *Engine) linked(ctx context.Context, t *txn.Txn, cartToken string) (store.Record, *stored, error) {
	link, err := t.Get(ctx, store.Key{Kind: linkKind, ID: cartToken})
	if err != nil || !link.Exists() {
		return link, nil, err
	}
	s, err := e.open(ctx, t, ref{token: string(link.Value), anyone: true})
	if errors.Is(err, ucp.ErrNotFound) {
		return link, nil, nil
	}
	return link, s, err
}

func (e *Engine) convertByID(ctx context.Context, t *txn.Txn, req CreateRequest) (*stored, error) {
	from, err := e.config.Carts.ByID(ctx, req.CartID)
	foreign := errors.Is(err, ucp.ErrNotFound) && req.from != nil
	if foreign { // The merchant's own backend keeps the carts.
		from, err = &cart.State{Cart: *req.from}, nil
		if len(req.Fulfillment.Methods) == 0 {
			from.Hint = req.Hint // It is the cart's own, since the request selects no other.
		}
	}
	if err != nil && !errors.Is(err, ucp.ErrNotFound) {
		return nil, err
	}
	link, s, err := e.linked(ctx, t, owner.Token(req.CartID))
	completed := s != nil && s.Checkout.Status == StatusCompleted
	switch {
	case err != nil:
		return nil, err
	case s != nil && s.Checkout.Status == StatusCanceled, completed && foreign && !s.Cart.Unclosed:
		s = nil
	case s != nil && !(ref{}).allows(ctx, s.rec.Owner), completed && !s.Attempt.Page:
		return nil, ucp.ErrNotFound
	case completed, s != nil && s.paying():
		return s, nil // The cart's id may be all that the agent has to learn of a purchase in a browser.
	}
	if from == nil {
		return nil, ucp.ErrNotFound
	}
	if s, err = e.convert(ctx, t, link, s, from, req); err != nil {
		return nil, err
	}
	return s, s.stageShown(ctx, t)
}

// convert prices a cart's open checkout, or a new one if s is nil, and stages the link between
// them. The caller stages the checkout.
func (e *Engine) convert(ctx context.Context, t *txn.Txn, link store.Record, s *stored, from *cart.State, req CreateRequest) (*stored, error) {
	fresh, now, previous, want := s == nil, linkTo(from), &from.Cart, from.Cart.Contents()
	if fresh {
		s = newStored()
	} else {
		previous = s.Checkout.basket()
		want = s.merge(want, now)
		if req.Payment.Instruments == nil {
			req.Payment = s.Checkout.Payment
		}
	}
	if want.Attribution = from.Attribution; req.from != nil {
		req.Discounts.Codes = without(req.Discounts.Codes, from.Cart.Discounts.Codes)
	}
	req.fill(want)

	chosen := len(req.Fulfillment.Methods) > 0
	if !chosen {
		req.Hint, req.resolved = from.Hint, true
	}
	err := e.resolve(ctx, &req.Contents, s)
	if err == nil && (chosen || now.Place != s.Cart.Place) {
		s.Choice, err = e.choose(&req.Contents)
	}
	if err != nil {
		return nil, err
	}
	s.Cart, s.rec.Owner = now, cmp.Or(s.rec.Owner, from.Owner)
	if err := e.apply(ctx, s, &req.Contents, previous); err != nil {
		return nil, err
	}
	if fresh && len(req.LineItems) > 0 && len(s.Checkout.LineItems) == 0 {
		want.Hint = s.Choice.Place
		if _, refusal := e.config.Carts.Quote(s.asOwner(ctx), &want, nil); refusal != nil {
			return nil, refusal
		}
	}
	link.Value, link.Owner, link.Expires = []byte(s.rec.ID), s.rec.Owner, time.Now().Add(e.config.TTL+owner.Memory)
	t.Stage(link.Put())
	return s, nil
}

// without returns the codes that follow those of a cart, as fill left them.
func without(codes, carts []string) []string { return codes[min(len(carts), len(codes)):] }

// closeForeignCart ends a bought cart that the merchant's own backend keeps, and reports whether
// none is left open. A failure does not hold the order up.
func (e *Engine) closeForeignCart(ctx context.Context, held *stored) bool {
	server, id := e.server.Load(), held.Cart.ID
	if server == nil || id == "" {
		return true
	}
	call := *ucp.CallFrom(held.Origin.As(ctx, held.rec.Owner))
	call.IdempotencyKey = held.Attempt.ID
	err := e.call(ucp.WithCall(ctx, &call), held, func(ctx context.Context) error {
		_, err := e.config.Carts.ByToken(ctx, owner.Token(id))
		if errors.Is(err, ucp.ErrNotFound) {
			_, err = server.CancelCart(ctx, &cart.CancelRequest{ID: id})
		}
		return err
	})
	if err != nil && !errors.Is(err, ucp.ErrNotFound) {
		e.log().ErrorContext(ctx, "ucp: close a cart that was bought", "attempt", held.Attempt.ID, "error", err)
		return false
	}
	return true
}

// closeCart stages the end of the cart that was bought, whoever owns it by now.
func (e *Engine) closeCart(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	state, err := e.config.Carts.ByToken(ctx, owner.Token(id))
	if err == nil {
		err = e.config.Carts.ClosePurchased(ucp.AsShopper(ctx, state.Owner), id)
	}
	if errors.Is(err, ucp.ErrNotFound) {
		return nil
	}
	return err
}
