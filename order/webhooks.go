package order

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Defaults of [Retries].
const (
	DefaultFirstRetry = time.Second
	DefaultGiveUp     = 72 * time.Hour
)

// Retries is how long a webhook is tried for. A zero field takes its default.
type Retries struct {
	// First is the pause after the first failure. It doubles each time, up to an hour.
	First time.Duration
	// GiveUp is how long an event may go on failing before it is dead.
	GiveUp time.Duration
}

// Webhooks is the outbox of orders' events. Each goes to the platform that the order came
// through, if that negotiated orders and has a webhook URL: at least once, and in sequence with
// the order's other events. Any server on the same store delivers them.
//
// Get it from the server, or from [Engine.Webhooks].
type Webhooks struct{ box *outbox.Outbox }

func newWebhooks(st store.Store, retries Retries) *Webhooks {
	return &Webhooks{&outbox.Outbox{
		Store: st, Lease: 4 * time.Second,
		FirstRetry: cmp.Or(retries.First, DefaultFirstRetry), GiveUp: cmp.Or(retries.GiveUp, DefaultGiveUp),
	}}
}

// Publish queues the new state of an order that your own backend keeps. Call it when the order
// is placed and after each change, one call at a time per order; it commits by itself. An order
// that breaks the schema is an error. One whose checkout came through no platform is ignored.
// The [Engine] publishes its own orders.
func (w *Webhooks) Publish(ctx context.Context, o *Order) error {
	body, err := checked(withStatuses(o))
	if err != nil {
		return err
	}
	return outbox.Commit(ctx, w.box.Store, func(ctx context.Context, t *txn.Txn) error {
		rec, origin, err := outbox.LoadOrigin(ctx, t, o.CheckoutID)
		if err == nil {
			err = outbox.Keep(ctx, t, o.CheckoutID)
		}
		if err != nil {
			return err
		}
		return w.box.Add(ctx, t, origin, rec.Owner, o.ID, body)
	})
}

// checked returns the JSON of an order that keeps every rule, with an empty envelope.
func checked(o *Order) ([]byte, error) {
	body, err := wire.Marshal(o, wire.Options{Envelope: []byte("null")})
	if err != nil {
		return nil, fmt.Errorf("the order is invalid: %w", err)
	}
	return body, nil
}

// Delivery is one event on its way to a platform.
type Delivery struct {
	// ID and Time are the Webhook-Id and the Webhook-Timestamp, the same on every try.
	ID   string
	Time time.Time
	// Platform has the profile, the negotiated capabilities and the webhook URL, as at purchase.
	Platform ucp.Platform
	// Order is the order as it was at Time.
	Order *Order
	// Tries and Failure say, of a dead delivery, how often it was tried and why it last failed.
	Tries   int
	Failure string
}

func delivery(e *outbox.Event) (*Delivery, error) {
	d := &Delivery{
		ID: e.ID, Time: e.Time, Order: new(Order), Tries: e.Tries, Failure: e.Failure,
		Platform: ucp.Platform{Profile: e.To.Profile, Capabilities: e.To.Capabilities, WebhookURL: e.To.WebhookURL},
	}
	return d, ucp.Unmarshal(e.Order, d.Order)
}

// Dead returns up to limit deliveries that were given up on, the earliest first. The later events
// of each one's order wait behind it, so that no platform gets an older state after a newer. A
// further change to that order replays it.
func (w *Webhooks) Dead(ctx context.Context, limit int) ([]*Delivery, error) {
	events, err := w.box.Dead(ctx, limit)
	dead := make([]*Delivery, len(events))
	for i := 0; i < len(events) && err == nil; i++ {
		dead[i], err = delivery(&events[i])
	}
	if err != nil {
		return nil, err
	}
	return dead, nil
}

// Replay gives a dead delivery a new round of tries, with the same id, time and body. It returns
// [ucp.ErrNotFound] for one that is not dead.
func (w *Webhooks) Replay(ctx context.Context, id string) error { return w.box.Resume(ctx, id, true) }

// Discard drops a dead delivery, so that its order's later events go on without it. It returns
// [ucp.ErrNotFound] for one that is not dead.
func (w *Webhooks) Discard(ctx context.Context, id string) error { return w.box.Resume(ctx, id, false) }

// Run hands each due delivery to send, until ctx ends. The server runs it; you need not.
func (w *Webhooks) Run(ctx context.Context, send func(context.Context, *Delivery) error, log *slog.Logger) {
	w.box.Run(ctx, func(ctx context.Context, e *outbox.Event) error {
		d, err := delivery(e)
		if err != nil {
			return err
		}
		return send(ctx, d)
	}, log)
}
