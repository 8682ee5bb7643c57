package cart

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/refusal"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// kind is that of carts' records in the store.
const kind = "cart"

// Rules is what the pipeline enforces around a [Service]. The server fills it in from its options.
type Rules struct {
	Store            store.Store
	Backend          ucp.Backend
	Hint             ucp.HintResolver
	Limits           ucp.Limits
	FallbackImageURL string
}

// embedsEngine is met by any merchant that embeds an [*Engine].
type embedsEngine interface{ engine() *Engine }

// Capabilities returns the cart capability served by svc, and the extensions that its engine,
// if it embeds one, is set up for.
func (r Rules) Capabilities(svc Service) ([]ucp.Capability, error) {
	embedder, staged := svc.(embedsEngine)
	guard := owner.Guard[Cart]{Kind: kind, OwnBackend: !staged, Identify: func(c *Cart) (string, time.Time) { return c.ID, c.ExpiresAt }}
	if !r.Backend.ChecksOwner {
		guard.Store = r.Store
	}
	endpoints := []ucp.Endpoint{
		OpCreate.Bind(svc.CreateCart, finish[CreateRequest](r),
			owner.Rule[CreateRequest](guard, owner.Creates, nil),
			prepare(r, func(req *CreateRequest) *Contents { return req })),
		OpGet.Bind(svc.GetCart, finish[GetRequest](r),
			owner.Rule(guard, owner.Reads, func(req *GetRequest) string { return req.ID })),
		OpUpdate.Bind(svc.UpdateCart, finish[UpdateRequest](r),
			owner.Rule(guard, owner.Writes, func(req *UpdateRequest) string { return req.ID }),
			prepare(r, func(req *UpdateRequest) *Contents { return &req.Contents })),
		OpCancel.Bind(svc.CancelCart, finish[CancelRequest](r),
			owner.Rule(guard, owner.Ends, func(req *CancelRequest) string { return req.ID })),
	}
	capabilities := []ucp.Capability{{Name: ucp.CapCart, Endpoints: endpoints}}
	for i := range endpoints {
		endpoints[i].Restartable, endpoints[i].Staged = staged || r.Backend.Deduplicates, staged
	}
	if !staged {
		return capabilities, nil
	}
	e := embedder.engine()
	switch {
	case e == nil:
		return nil, fmt.Errorf("the merchant's *cart.Engine is nil; set it from cart.NewEngine")
	case e.config.Store != r.Store:
		return nil, fmt.Errorf("cart.Config.Store is not Options.Store; give both the same one, so that a cart and its replay record commit together")
	}
	for _, name := range e.Extensions() {
		capabilities = append(capabilities, ucp.Extension(name, ucp.CapCart))
	}
	return capabilities, nil
}

// prepare applies the limit on lines, and resolves the hint.
func prepare[Req any](r Rules, contents func(*Req) *Contents) ucp.Rule[Req, Cart] {
	return func(ctx context.Context, req *Req, next ucp.Func[Req, Cart]) (*Cart, error) {
		c := contents(req)
		err := r.Limits.CheckLines(len(c.LineItems))
		if err == nil {
			c.Hint, err = r.Hint(ctx, &c.Context)
		}
		if err != nil {
			return nil, err
		}
		res, err := next(ctx, req)
		if err != nil {
			return nil, refusal.PlaceAt(err, refusal.HintPath(c.Hint.Kind))
		}
		return res, nil
	}
}

// finish supplies missing pictures and totals, in a copy of the merchant's cart.
func finish[Req any](r Rules) ucp.Rule[Req, Cart] {
	return func(ctx context.Context, req *Req, next ucp.Func[Req, Cart]) (*Cart, error) {
		c, err := next(ctx, req)
		if err != nil {
			return nil, err
		}
		if len(c.Totals) > 0 && !slices.ContainsFunc(c.LineItems, unfinished) {
			return c, nil
		}
		done := *c
		if done.LineItems, done.Totals, err = ucp.CompleteBill(c.LineItems, c.Totals); err != nil {
			return nil, err
		}
		for i := range done.LineItems {
			if item := &done.LineItems[i].Item; item.ImageURL == "" {
				if r.FallbackImageURL == "" {
					return nil, fmt.Errorf("$.line_items[%d].item.image_url: is required; set it, or Options.FallbackImageURL", i)
				}
				item.ImageURL = r.FallbackImageURL
			}
		}
		return &done, nil
	}
}

func unfinished(l ucp.LineItem) bool { return l.Item.ImageURL == "" || len(l.Totals) == 0 }
