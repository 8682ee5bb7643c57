package order

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Rules is what the pipeline enforces around a [Service]. The server fills it in from its options.
type Rules struct {
	Store   store.Store
	Backend ucp.Backend
	Logger  *slog.Logger
}

// embedsEngine is met by any service that is or embeds an [*Engine].
type embedsEngine interface{ engine() *Engine }

// Capabilities returns the order capability served by svc.
func (r Rules) Capabilities(svc Service) ([]ucp.Capability, error) {
	embedder, stored := svc.(embedsEngine)
	if stored {
		switch e := embedder.engine(); {
		case e == nil:
			return nil, errors.New("the *order.Engine in Options.Orders is nil; set it from order.NewEngine")
		case e.config.Store != r.Store:
			return nil, errors.New("order.Config.Store is not Options.Store; give both the same one")
		default:
			e.log.Store(r.Logger)
		}
	}
	rule := func(ctx context.Context, req *GetRequest, next ucp.Func[GetRequest, Order]) (*Order, error) {
		if call := ucp.CallFrom(ctx); call.Caller.Subject == "" && !call.PlatformVerified {
			return nil, ucp.Refuse(ucp.Unrecoverable(CodeUnauthorized,
				"Reading an order takes the shopper's token, or the credentials of the platform that placed it."))
		}
		o, err := next(ctx, req)
		switch {
		case errors.Is(err, ucp.ErrNotFound):
			return nil, ucp.ErrNotFound // In the same words as for another's order.
		case err != nil:
			return nil, err
		case o.ID != req.ID:
			return nil, errors.New("the result is another order than the one asked for; return the request's id")
		case !stored && !r.Backend.ChecksOwner:
			if err := r.checkOrigin(ctx, o); err != nil {
				return nil, err
			}
		}
		return withStatuses(o), nil
	}
	return []ucp.Capability{{Name: ucp.CapOrder, Endpoints: []ucp.Endpoint{OpGet.Bind(svc.GetOrder, rule)}}}, nil
}

// Webhooks returns the outbox that goes with svc: its engine's, if it embeds one.
func (r Rules) Webhooks(svc Service) *Webhooks {
	if embedder, ok := svc.(embedsEngine); ok && embedder.engine() != nil {
		return embedder.engine().webhooks
	}
	return newWebhooks(r.Store, Retries{})
}

func (r Rules) checkOrigin(ctx context.Context, o *Order) error {
	return outbox.Commit(ctx, r.Store, func(ctx context.Context, t *txn.Txn) error {
		rec, origin, err := outbox.LoadOrigin(ctx, t, o.CheckoutID)
		if err != nil {
			return err
		}
		if !mayRead(ctx, rec.Owner, origin.Profile) {
			return ucp.ErrNotFound
		}
		return outbox.Keep(ctx, t, o.CheckoutID)
	})
}

// mayRead reports whether the caller is an order's shopper, or its platform calling for itself.
func mayRead(ctx context.Context, shopper, platform string) bool {
	call := ucp.CallFrom(ctx)
	if call.Caller.Subject != "" {
		return call.Caller.Subject == shopper
	}
	return call.PlatformVerified && platform != "" && call.Platform.Profile == platform
}

// withStatuses returns o, or a copy of it, with each line's status derived.
func withStatuses(o *Order) *Order {
	if !slices.ContainsFunc(o.LineItems, func(l LineItem) bool { return l.Status != l.Quantity.Status() }) {
		return o
	}
	derived := *o
	derived.LineItems = slices.Clone(o.LineItems)
	for i := range derived.LineItems {
		derived.LineItems[i].Status = derived.LineItems[i].Quantity.Status()
	}
	return &derived
}
