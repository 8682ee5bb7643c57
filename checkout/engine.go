package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/setup"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Engine implements [Service] over a store. It owns ids, statuses, selections, totals and
// messages, and takes each checkout's money at most once, on any number of replicas.
//
// Give it to a server as Options.Checkout: the server lends it the means to resolve places, and
// settles its interrupted payments in the background. Your own pages use [Engine.FromCart],
// [Engine.ByToken], [Engine.Edit] and [Engine.Pay]. Outside the server, each method commits by
// itself.
type Engine struct {
	config Config
	server atomic.Pointer[Rules]
}

// NewEngine returns an engine, or says which field of config is wrong.
func NewEngine(config Config) (*Engine, error) {
	check := setup.Check{Of: "checkout.Config"}
	check.Store(config.Store)
	check.Need(config.Carts != nil, "Carts", "is required; give it your cart engine")
	check.Need(config.Carts == nil || sharesStore(config.Store, config.Carts.ByToken), "Carts", "must have the same Store")
	check.Need(config.Orders == nil || sharesStore(config.Store, config.Orders.ByToken), "Orders", "must have the same Store")
	check.Need(config.Orders != nil || config.PlaceOrder != nil, "Orders", "is required, unless PlaceOrder hands orders to a backend of your own")
	check.LinkStart("ContinueURL", config.ContinueURL, "https://shop.example/checkout/")
	check.Need(len(config.PaymentHandlers) > 0, "PaymentHandlers", "needs at least one way to pay")
	check.Need(config.Quote != nil, "Quote", "is required")
	check.Need(config.Charge != nil, "Charge", "is required")
	check.Need(config.FindCharge != nil, "FindCharge", "is required, to settle a charge that was cut short")
	check.Need(config.TTL >= 0, "TTL", "must not be negative")
	check.Need(config.Timeout >= 0, "Timeout", "must not be negative")
	check.Need(config.Lease == 0 || config.Lease >= 10*time.Millisecond, "Lease", "must be zero, or 10 ms at least")
	check.Sound("PaymentHandlers", checkHandlers(config.PaymentHandlers))
	_, err := wire.Marshal(&config.Links, wire.Options{})
	check.Sound("Links", err)
	if err := check.Err(); err != nil {
		return nil, err
	}
	config.TTL, config.Timeout, config.Lease = cmp.Or(config.TTL, DefaultTTL), cmp.Or(config.Timeout, DefaultTimeout), cmp.Or(config.Lease, DefaultLease)
	return &Engine{config: config}, nil
}

// sharesStore reports whether another engine can join a transaction on st. No record has so long
// a token, so nothing is read.
func sharesStore[T any](st store.Store, byToken func(context.Context, string) (T, error)) bool {
	ctx, t := txn.Begin(context.Background(), st)
	defer t.Discard()
	_, err := byToken(ctx, strings.Repeat("-", store.MaxIDLength+1))
	return errors.Is(err, ucp.ErrNotFound)
}

func (e *Engine) engine() *Engine { return e }

func (e *Engine) log() *slog.Logger {
	if server := e.server.Load(); server != nil && server.Logger != nil {
		return server.Logger
	}
	return slog.Default()
}

// resolve sets the places of a request that came by another road than the pipeline.
func (e *Engine) resolve(ctx context.Context, c *Contents, s *stored) error {
	c.dropCredentials()
	if c.resolved || c.Hint.Kind != ucp.HintNone {
		return nil
	}
	server := e.server.Load()
	if server == nil {
		return errors.New("the checkout engine cannot resolve a place; give it to a server as Options.Checkout, or set the request's Hint")
	}
	return placer{server.Hint, func() (*Checkout, error) { return &s.Checkout, nil }}.resolve(ctx, c)
}

// answer runs fn in a transaction, and returns its checkout as the caller is to see it.
func (e *Engine) answer(ctx context.Context, fn func(context.Context, *txn.Txn) (*stored, error)) (*Checkout, error) {
	s, err := txn.Do(ctx, e.config.Store, fn)
	if err != nil {
		return nil, err
	}
	c := e.view(s)
	if !ucp.CallFrom(ctx).Supports(ucp.CapFulfillment) {
		c.withoutFulfillment()
	}
	return c, nil
}

func (e *Engine) view(s *stored) *Checkout {
	c := s.Checkout
	c.UCP = &ucp.Envelope{Version: ucp.Version, PaymentHandlers: e.handlers(s)}
	c.Messages = slices.Concat(s.notes, c.Messages)
	return &c
}

func (e *Engine) handlers(s *stored) ucp.PaymentHandlers {
	if s.Handlers != nil {
		return s.Handlers
	}
	return e.config.PaymentHandlers
}

func newStored() *stored {
	id := "chk_" + rand.Text()
	return &stored{Checkout: Checkout{ID: id}, rec: store.Record{Key: owner.Key(kind, id)}}
}

// CreateCheckout implements [Service]. It refuses a request none of whose lines can be had. A
// cart's open checkout is returned, brought up to date with the cart unless it is being paid for.
func (e *Engine) CreateCheckout(ctx context.Context, req *CreateRequest) (*Checkout, error) {
	return e.answer(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		if req.CartID != "" {
			return e.convertByID(ctx, t, *req)
		}
		s := newStored()
		if err := e.replace(ctx, s, req.Contents, nil); err != nil {
			return nil, err
		}
		return s, s.stageShown(ctx, t)
	})
}

// GetCheckout implements [Service]. Prices are those of the last change.
func (e *Engine) GetCheckout(ctx context.Context, req *GetRequest) (*Checkout, error) {
	return e.answer(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		s, err := e.open(ctx, t, byID(req.ID))
		// Within another operation, the caller may never see what is read here.
		operation := ucp.CallFrom(ctx).Operation
		sent := operation == nil || operation.Name == "" || operation.Name == OpGet.Name
		if err != nil || !sent || s.Checkout.checkOpen() != nil || s.shownTo(ctx) == s.terms() {
			return s, err
		}
		s.show(ctx)
		return s, s.stage(t)
	})
}

// UpdateCheckout implements [Service]. Changes to the lines, codes and consent are mirrored to the cart.
func (e *Engine) UpdateCheckout(ctx context.Context, req *UpdateRequest) (*Checkout, error) {
	return e.answer(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		s, err := e.openToWrite(ctx, t, byID(req.ID))
		if err != nil {
			return nil, err
		}
		before := s.Checkout.basket()
		if err := e.replace(ctx, s, req.Contents, before); err != nil {
			return nil, err
		}
		if err := e.mirror(ctx, s, before, req.LineItems); err != nil {
			return nil, err
		}
		return s, s.stageShown(ctx, t)
	})
}

// CancelCheckout implements [Service]. It waits some seconds for a payment that is under way, and
// refuses if that succeeds or goes on. The cart stays.
func (e *Engine) CancelCheckout(ctx context.Context, req *CancelRequest) (*Checkout, error) {
	return e.answer(ctx, func(ctx context.Context, t *txn.Txn) (*stored, error) {
		s, err := e.await(ctx, t, byID(req.ID))
		if err == nil {
			err = s.Checkout.checkOpen()
		}
		if err != nil {
			return nil, err
		}
		s.end(StatusCanceled)
		return s, s.stage(t)
	})
}

func (e *Engine) openToWrite(ctx context.Context, t *txn.Txn, r ref) (*stored, error) {
	s, err := e.open(ctx, t, r)
	if err != nil {
		return nil, err
	}
	return s, s.Checkout.checkOpen()
}

// replace prices the checkout anew from a whole request. What the platform has no extension to
// say stays as the shopper set it in a browser.
func (e *Engine) replace(ctx context.Context, s *stored, req Contents, previous *cart.Cart) error {
	err := e.resolve(ctx, &req, s)
	if err != nil {
		return err
	}
	call := ucp.CallFrom(ctx)
	if previous == nil || call.Supports(ucp.CapFulfillment) || !samePlace(&previous.Context, &req.Context) {
		if s.Choice, err = e.choose(&req); err != nil {
			return err
		}
	}
	if previous != nil && !call.Supports(ucp.CapDiscount) {
		req.Discounts.Codes = previous.Discounts.Codes
	}
	return e.apply(ctx, s, &req, previous)
}

// apply prices the checkout from a request, for the choice that has been made.
func (e *Engine) apply(ctx context.Context, s *stored, req *Contents, previous *cart.Cart) error {
	if s.Checkout.Payment = req.Payment; req.Attribution != nil {
		s.Attribution = req.Attribution
	}
	return e.price(ctx, s, cart.Contents{
		LineItems: req.LineItems, Context: req.Context, Buyer: req.Buyer, Discounts: req.Discounts, Extra: req.Extra,
	}, previous)
}

func samePlace(a, b *ucp.Context) bool {
	return a.Location == b.Location && a.BuyerAddressLocation == b.BuyerAddressLocation && a.PostalCode == b.PostalCode
}

// stageShown stages s as this call's answer. A platform's call makes that platform its origin.
func (s *stored) stageShown(ctx context.Context, t *txn.Txn) error {
	s.cameThrough(ctx)
	s.show(ctx)
	return s.stage(t)
}

func (s *stored) cameThrough(ctx context.Context) {
	if origin := outbox.OriginOf(ctx); origin.Profile != "" {
		s.Origin = origin
	}
}
