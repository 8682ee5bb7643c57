package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Rules is what the pipeline enforces around a [Service]. The server fills it in from its options.
type Rules struct {
	Store   store.Store
	Backend ucp.Backend
	Hint    ucp.HintResolver
	Limits  ucp.Limits
	Logger  *slog.Logger
	// DeliveryOnly refuses pickup.
	DeliveryOnly bool
	// Cart, UpdateCart and CancelCart act on the caller's cart, whichever backend keeps it.
	Cart       ucp.Func[cart.GetRequest, cart.Cart]
	UpdateCart ucp.Func[cart.UpdateRequest, cart.Cart]
	CancelCart ucp.Func[cart.CancelRequest, cart.Cart]
	// PaymentHandlers are those of a service that embeds no engine.
	PaymentHandlers ucp.PaymentHandlers
}

// embedsEngine is met by any service that is or embeds an [*Engine].
type embedsEngine interface{ engine() *Engine }

// Handlers returns the ways to pay that svc offers.
func (r Rules) Handlers(svc Service) ucp.PaymentHandlers {
	if embedder, ok := svc.(embedsEngine); ok && embedder.engine() != nil {
		return embedder.engine().config.PaymentHandlers
	}
	if r.PaymentHandlers == nil {
		return ucp.PaymentHandlers{}
	}
	return r.PaymentHandlers
}

// Workers returns the background work that svc needs. Each runs until its context ends.
func (Rules) Workers(svc Service) []func(context.Context) {
	if embedder, ok := svc.(embedsEngine); ok {
		return []func(context.Context){embedder.engine().reconcile}
	}
	return nil
}

// ruler is the rules around one service.
type ruler struct {
	Rules
	svc      Service
	engine   *Engine // nil for a merchant's own backend
	handlers ucp.PaymentHandlers
	sights   sync.Map // by *ucp.Call, while it runs
}

// Capabilities returns the checkout capability served by svc, and the extensions that its
// engine, if it embeds one, is set up for.
func (r Rules) Capabilities(svc Service) ([]ucp.Capability, error) {
	p := &ruler{Rules: r, svc: svc, handlers: r.Handlers(svc)}
	if err := p.adopt(); err != nil {
		return nil, err
	}
	guard := owner.Guard[Checkout]{Kind: kind, OwnBackend: p.engine == nil, Identify: func(c *Checkout) (string, time.Time) { return c.ID, c.ExpiresAt }}
	if !r.Backend.ChecksOwner {
		guard.Store = r.Store
	}
	writes := owner.Writes
	if p.engine != nil {
		writes = owner.Reads // It records the owner itself.
	}
	endpoints := []ucp.Endpoint{
		OpCreate.Bind(svc.CreateCheckout, finish[CreateRequest](p), owner.Rule[CreateRequest](guard, owner.Creates, nil), p.create),
		OpGet.Bind(svc.GetCheckout, finish[GetRequest](p), owner.Rule(guard, owner.Reads, func(req *GetRequest) string { return req.ID })),
		OpUpdate.Bind(svc.UpdateCheckout, write(p, guard, writes, func(req *UpdateRequest) string { return req.ID }, p.update)...),
		OpComplete.Bind(svc.CompleteCheckout, write(p, guard, writes, func(req *CompleteRequest) string { return req.ID }, p.complete)...),
		OpCancel.Bind(svc.CancelCheckout, write(p, guard, writes, func(req *CancelRequest) string { return req.ID }, p.cancel)...),
	}
	for i := range endpoints {
		endpoints[i].Restartable = p.engine != nil || r.Backend.Deduplicates
	}
	capabilities := []ucp.Capability{{Name: ucp.CapCheckout, Endpoints: endpoints}}
	if p.engine != nil {
		for _, name := range append(p.engine.config.Carts.Extensions(), ucp.CapFulfillment) {
			capabilities = append(capabilities, ucp.Extension(name, ucp.CapCheckout))
		}
	}
	return capabilities, nil
}

// adopt checks the service's engine, if it has one, and lends it the server's parts.
func (p *ruler) adopt() error {
	embedder, ok := p.svc.(embedsEngine)
	if !ok {
		if err := checkHandlers(p.handlers); err != nil {
			return fmt.Errorf("Options.PaymentHandlers: %w", err)
		}
		return nil
	}
	switch p.engine = embedder.engine(); {
	case p.engine == nil:
		return errors.New("the *checkout.Engine in Options.Checkout is nil; set it from checkout.NewEngine")
	case p.engine.config.Store != p.Store:
		return errors.New("checkout.Config.Store is not Options.Store; give both the same one")
	case p.PaymentHandlers != nil:
		return errors.New("Options.PaymentHandlers: is for a checkout service of your own; the engine's are in checkout.Config")
	}
	p.engine.server.Store(&p.Rules)
	return nil
}

func checkHandlers(handlers ucp.PaymentHandlers) error {
	seen := map[string]bool{}
	for _, instances := range handlers {
		for _, h := range instances {
			if seen[h.ID] {
				return fmt.Errorf("two handlers have the id %q", h.ID)
			}
			seen[h.ID] = true
		}
	}
	_, err := wire.Marshal(&ucp.Envelope{Version: ucp.Version, PaymentHandlers: handlers}, wire.Options{})
	return err
}

// write returns the rules of a write to a checkout that exists. A refusal is answered with the
// checkout as it stands, and the refusal's messages.
func write[Req any](p *ruler, guard owner.Guard[Checkout], effect owner.Effect, id func(*Req) string, own ucp.Rule[Req, Checkout]) []ucp.Rule[Req, Checkout] {
	standing := func(ctx context.Context, req *Req, next ucp.Func[Req, Checkout]) (*Checkout, error) {
		c, err := next(ctx, req)
		refusal := ucp.AsRefusal(err)
		if refusal == nil || errors.Is(err, ucp.ErrNotFound) {
			return c, err
		}
		if c, err = p.current(ctx, id(req)); err != nil {
			return nil, err
		}
		answer := *c
		answer.Messages = slices.Concat(refusal.Messages, c.Messages)
		return &answer, nil
	}
	return []ucp.Rule[Req, Checkout]{finish[Req](p), standing, owner.Rule(guard, effect, id), own}
}

func (p *ruler) current(ctx context.Context, id string) (*Checkout, error) {
	c, err := p.svc.GetCheckout(ctx, &GetRequest{ID: id})
	if err == nil && (c == nil || c.ID != id) {
		return nil, errors.New("GetCheckout returned no checkout, or another than the one asked for")
	}
	return c, err
}

func (p *ruler) create(ctx context.Context, req *CreateRequest, next ucp.Func[CreateRequest, Checkout]) (*Checkout, error) {
	if !ucp.CallFrom(ctx).Supports(ucp.CapCart) {
		req.CartID = ""
	}
	if req.CartID != "" {
		switch from, err := p.Cart(ctx, &cart.GetRequest{ID: req.CartID}); {
		case err == nil:
			req.from = from
			req.fill(from.Contents())
		case p.engine == nil || !errors.Is(err, ucp.ErrNotFound):
			return nil, err
		default: // The engine knows if it was bought in a browser.
			req.Contents = Contents{}
		}
	}
	if err := p.prepare(ctx, &req.Contents, nil); err != nil {
		return nil, err
	}
	c, err := next(ctx, req)
	if err == nil {
		err = p.remember(ctx, c.ID, outbox.Remember)
	}
	return c, req.aboutPlace(err)
}

// fill puts a cart's contents in place of the request's own.
func (req *CreateRequest) fill(from cart.Contents) {
	codes := slices.Clone(from.Discounts.Codes)
	for _, code := range req.Discounts.Codes {
		if !slices.ContainsFunc(from.Discounts.Codes, sameCode(code)) {
			codes = append(codes, code)
		}
	}
	req.LineItems, req.Context, req.Buyer, req.Discounts.Codes = from.LineItems, from.Context, from.Buyer, codes
	if req.Attribution == nil {
		req.Attribution = from.Attribution
	}
	if req.Extra == nil {
		req.Extra = from.Extra
	}
}

func sameCode(code string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(strings.TrimSpace(code), strings.TrimSpace(other)) }
}

func (p *ruler) prepare(ctx context.Context, c *Contents, current func() (*Checkout, error)) error {
	if err := p.Limits.CheckLines(len(c.LineItems)); err != nil {
		return err
	}
	c.dropCredentials()
	if err := (placer{p.Hint, current}).resolve(ctx, c); err != nil {
		return err
	}
	for _, i := range c.Fulfillment.used() {
		if p.DeliveryOnly && c.Fulfillment.Methods[i].Type == ucp.MethodPickup {
			return ucp.Refuse(ucp.Recoverable(CodeFulfillmentUnavailable, "There is no pickup. Use shipping.").At(methodPath(i, "type")), ucp.PickupNotSupported())
		}
	}
	return nil
}

// aboutPlace points a refusal to serve the request's place at its selection, if it made one.
func (c *Contents) aboutPlace(err error) error {
	if used := c.Fulfillment.used(); errors.Is(err, ucp.ErrUndeliverable) && len(used) == 1 {
		m := &c.Fulfillment.Methods[used[0]]
		switch j := slices.IndexFunc(m.Destinations, func(d DestinationRequest) bool { return d.ID == m.SelectedDestinationID }); {
		case j >= 0 && m.Hint.ID == "" && m.Hint.PostalCode == "":
			return ucp.Refuse(ucp.Recoverable(CodeMissing, "The delivery address needs its postal_code.").
				At(methodPath(used[0], fmt.Sprintf("destinations[%d].postal_code", j))))
		case m.SelectedDestinationID != "":
			return aboutSelection(err, used[0], m.Type)
		}
	}
	return err
}

func (p *ruler) update(ctx context.Context, req *UpdateRequest, next ucp.Func[UpdateRequest, Checkout]) (*Checkout, error) {
	current := sync.OnceValues(func() (*Checkout, error) { return p.current(ctx, req.ID) })
	if p.engine == nil {
		c, err := current()
		if err == nil {
			err = c.checkOpen()
		}
		if err == nil {
			err = p.remember(ctx, req.ID, outbox.Remember)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.prepare(ctx, &req.Contents, current); err != nil {
		return nil, err
	}
	c, err := next(ctx, req)
	return c, req.aboutPlace(err)
}

func (p *ruler) cancel(ctx context.Context, req *CancelRequest, next ucp.Func[CancelRequest, Checkout]) (*Checkout, error) {
	if p.engine == nil {
		c, err := p.current(ctx, req.ID)
		if err != nil {
			return nil, err
		}
		if c.Status.Terminal() {
			return nil, c.checkOpen()
		}
	}
	return next(ctx, req)
}

func (p *ruler) complete(ctx context.Context, req *CompleteRequest, next ucp.Func[CompleteRequest, Checkout]) (*Checkout, error) {
	secrets := redactorOf(&req.Payment)
	defer func() {
		if v := recover(); v != nil {
			panic(secrets.text(fmt.Sprint(v)))
		}
	}()
	// The engine checks the rest itself, and may be finishing what this very call began.
	if p.engine == nil || checkPayment(&req.Payment, p.handlers, false) != nil {
		if err := p.admit(ctx, req); err != nil {
			return nil, err
		}
	}
	c, err := next(p.withSight(ctx), req)
	if err != nil {
		return nil, secrets.err(err)
	}
	if c.Order != nil {
		// Failing now would hide a purchase, and reading or publishing the order does this too.
		_ = p.remember(ctx, c.ID, outbox.Keep)
	}
	clean := *c
	secrets.checkout(&clean)
	return &clean, nil
}

// admit checks a request to complete against the checkout as it stands.
func (p *ruler) admit(ctx context.Context, req *CompleteRequest) error {
	c, err := p.current(ctx, req.ID)
	switch {
	case err != nil:
		return err
	case p.engine != nil && c.checkOpen() != nil:
		return nil
	case c.Status == StatusReady && !agreed(ctx, c):
		return ucp.Refuse(c.changed())
	}
	buyer, handlers := c.Buyer, p.handlers
	buyer.Consent = buyer.Consent.With(req.Buyer.Consent)
	if c.UCP != nil && c.UCP.PaymentHandlers != nil {
		handlers = c.UCP.PaymentHandlers
	}
	_, totals, err := ucp.CompleteBill(c.LineItems, c.Totals)
	err = cmp.Or(err, c.checkReady(), checkPayment(&req.Payment, handlers, totals.Amount(ucp.TotalTotal) == 0), refuse(missingConsentData(buyer)))
	if err != nil {
		return err
	}
	return p.remember(ctx, req.ID, outbox.Remember)
}

// remember notes, for a merchant's own backend, whose a checkout is and which platform it came
// through. Its order's ownership and webhooks follow from that.
func (p *ruler) remember(ctx context.Context, id string, note func(context.Context, *txn.Txn, string) error) error {
	if p.engine != nil {
		return nil
	}
	ctx, cancel := txn.Grace(ctx)
	defer cancel()
	return outbox.Commit(ctx, p.Store, func(ctx context.Context, t *txn.Txn) error { return note(ctx, t, id) })
}

// sight is what a call to complete had been shown when it first ran. The pipeline runs it again
// after a conflict, and by then a rival call may have recorded a new total as shown.
type sight struct {
	known  bool
	digest string
}

type sightKey struct{}

func (p *ruler) withSight(ctx context.Context) context.Context {
	call := ucp.CallFrom(ctx)
	s, again := p.sights.LoadOrStore(call, new(sight))
	if !again {
		context.AfterFunc(ctx, func() { p.sights.Delete(call) })
	}
	return context.WithValue(ctx, sightKey{}, s)
}
