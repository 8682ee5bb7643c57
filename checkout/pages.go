package checkout

import (
	"context"
	"errors"
	"slices"

	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/ucp"
)

// State is a checkout as your own pages see it.
//
// Whoever holds a checkout's token may edit and pay it, unless [ucp.AsShopper] names another
// shopper than its owner. Links get forwarded: until the owner has signed in, keep the checkout's
// id, its buyer and a saved address off the page. Nothing that a page does changes which platform
// gets the order's webhooks.
type State struct {
	Checkout Checkout
	// Token ends the checkout's continue_url.
	Token string
	// Owner is the shopper's id, or empty for a guest's checkout.
	Owner string
	// Place is where the goods go. An address with an ID is a saved one.
	Place ucp.Hint
	// Terms is a digest of the goods, total, place, slot and contact details. Put it in the form
	// that shows them, and hand it to [Engine.Pay]. It gives none of them away.
	Terms string
}

// Edit is a change that the shopper makes on your page. A zero field keeps what there is.
type Edit struct {
	// StoreID, SavedAddressID or Address, the first that is set, is the new place. A saved address
	// must be that of the signed-in shopper.
	StoreID, SavedAddressID string
	Address                 *ucp.PostalAddress
	// Method is for a store, and is pickup by default.
	Method ucp.MethodType
	// SlotID selects an option. Without it, a new place starts at its first.
	SlotID string
	// Buyer replaces the buyer. Consent that it leaves out stays as it was.
	Buyer *ucp.Buyer
	// Lines and Codes replace the lines and the discount codes, here and in the cart.
	Lines []ucp.LineRequest
	Codes []string
}

func (e *Engine) page(ctx context.Context, fn func(context.Context, *txn.Txn) (*stored, error)) (*State, error) {
	s, err := txn.Do(ctx, e.config.Store, fn)
	if err != nil {
		return nil, err
	}
	return &State{Checkout: *e.view(s), Token: s.rec.ID, Owner: s.rec.Owner, Place: s.Choice.Place, Terms: s.terms()}, nil
}

// ByToken returns the checkout whose continue_url ends in token, whoever asks, or [ucp.ErrNotFound].
func (e *Engine) ByToken(ctx context.Context, token string) (*State, error) {
	return e.page(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		return e.open(ctx, t, ref{token: token, anyone: true})
	})
}

// FromCart returns the checkout of the cart whose continue_url ends in token: a new one, or the
// open one brought up to date, or the completed one if the cart has been bought. It is the one
// that the agent gets by converting the cart. The error is [ucp.ErrNotFound], a [*ucp.Refusal]
// if nothing can be had, or a failure.
func (e *Engine) FromCart(ctx context.Context, token string) (*State, error) {
	browser := ref{link: true}
	return e.page(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		from, err := e.config.Carts.ByToken(ctx, token)
		if err != nil && !errors.Is(err, ucp.ErrNotFound) {
			return nil, err
		}
		link, s, err := e.linked(ctx, t, token)
		switch {
		case err != nil:
			return nil, err
		case s != nil && s.Checkout.Status == StatusCanceled:
			s = nil
		case s != nil && !browser.allows(ctx, s.rec.Owner):
			return nil, ucp.ErrNotFound
		case s != nil && s.Checkout.checkOpen() != nil:
			return s, nil
		}
		if from == nil || !browser.allows(ctx, from.Owner) || s != nil && from.Owner != "" && s.rec.Owner != "" && from.Owner != s.rec.Owner {
			return nil, ucp.ErrNotFound
		}
		if s, err = e.convert(ctx, t, link, s, from, CreateRequest{}); err != nil {
			return nil, err
		}
		return s, s.stage(t)
	})
}

// Edit changes a checkout, and prices it again. After an error nothing has changed:
// [ucp.AsRefusal] has the messages for an unknown or unserved place, or a checkout that is closed.
func (e *Engine) Edit(ctx context.Context, token string, edit Edit) (*State, error) {
	return e.page(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		s, err := e.openToWrite(ctx, t, ref{token: token, link: true})
		if err == nil {
			err = e.move(ctx, s, &edit)
		}
		if err != nil {
			return nil, err
		}
		before, want := s.Checkout.basket(), s.wanted()
		if edit.Buyer != nil {
			want.Buyer = *edit.Buyer
		}
		if edit.Lines != nil {
			want.LineItems = edit.Lines
		}
		if edit.Codes != nil {
			want.Discounts.Codes = edit.Codes
		}
		if err := e.checkLines(edit.Lines); err != nil {
			return nil, err
		}
		if err := e.price(ctx, s, want, before); err != nil {
			return nil, err
		}
		if err := e.mirror(ctx, s, before, edit.Lines); err != nil {
			return nil, err
		}
		return s, errors.Join(e.checkSound(s), s.stage(t))
	})
}

// checkLines holds a form's lines to what the pipeline demands of an agent's.
func (e *Engine) checkLines(lines []ucp.LineRequest) error {
	if slices.ContainsFunc(lines, func(l ucp.LineRequest) bool { return l.Quantity < 1 || l.Quantity > ucp.MaxAmount }) {
		return ucp.Invalid("$.line_items", "each needs a quantity from 1 to 2^53-1; leave a line out to remove it")
	}
	if server := e.server.Load(); server != nil {
		return server.Limits.CheckLines(len(lines))
	}
	return nil
}

// move applies an edit's place and slot. The place is resolved as whoever is signed in, not as the
// owner, so that a link alone reaches no saved address.
func (e *Engine) move(ctx context.Context, s *stored, edit *Edit) error {
	var req Contents
	switch {
	case edit.StoreID != "" && edit.Method != "":
		req.Fulfillment = Select(edit.Method, edit.StoreID, "")
	case edit.StoreID != "":
		req.Fulfillment = Select(ucp.MethodPickup, edit.StoreID, "")
	case edit.SavedAddressID != "":
		req.Fulfillment = Select(ucp.MethodShipping, edit.SavedAddressID, "")
	case edit.Address != nil:
		req.Fulfillment = DeliverTo(*edit.Address, "")
	}
	if req.Fulfillment.Methods != nil {
		err := e.resolve(ctx, &req, new(stored))
		if err == nil {
			s.Choice, err = e.choose(&req)
		}
		if err != nil {
			return err
		}
	}
	if edit.SlotID != "" {
		s.Choice.SlotID, s.Choice.insist = edit.SlotID, true
	}
	return nil
}

// Pay charges a checkout, but only if its [State.Terms] are still the ones that your page showed.
// It goes on if the browser hangs up. A second click waits for the first, and charges nothing.
//
// With no error the checkout is completed, or else in progress: reload it in a few seconds. After
// a [*ucp.Refusal], such as [CodeChanged] or [ucp.CodePaymentFailed], nothing was charged: show
// its messages with the checkout as it now stands.
func (e *Engine) Pay(ctx context.Context, token, terms string, payment Payment) (*State, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*(e.config.Timeout+e.config.Lease))
	defer cancel()
	p := payer{CompleteRequest: &CompleteRequest{Payment: payment}, ref: ref{token: token, link: true}, sight: &sight{true, terms}}
	state, err := e.page(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) { return e.pay(ctx, t, &p) })
	switch {
	case err != nil:
		return nil, err
	case state.Checkout.Status == StatusCompleted || state.Checkout.Status == StatusInProgress:
		return state, nil
	}
	problems := slices.DeleteFunc(state.Checkout.Messages, func(m ucp.Message) bool { return !isError(m) })
	if len(problems) == 0 {
		problems = []ucp.Message{failure(Declined(""))}
	}
	return nil, refuse(problems)
}
