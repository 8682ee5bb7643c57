// Package outbox queues orders' events in the store, and delivers them at least once each, in
// sequence per order.
//
// Each order with undelivered events has a queue record, whose kind is its platform's own. A lane
// record names that kind. Looking for due work lane by lane is what keeps one platform's backlog
// from hiding another's events.
package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	laneKind  = "webhook_lane"
	eventKind = "webhook_event" // Due is set on the dead only, which lists them
)

// Event is one state of an order, bound for a platform.
type Event struct {
	ID      string          `json:"id"`
	Time    time.Time       `json:"time"`
	OrderID string          `json:"order_id"`
	To      Origin          `json:"to"`
	Order   json.RawMessage `json:"order"`
	// Tries and Failure are set on a dead event.
	Tries   int    `json:"tries,omitzero"`
	Failure string `json:"failure,omitzero"`
}

// queue is the undelivered events of one order. Its record's Due is the next try, or the end of
// its holder's lease, or zero while its first event is dead.
type queue struct {
	Events []string  `json:"events"`
	Tries  int       `json:"tries,omitzero"`
	Since  time.Time `json:"since,omitzero"` // the first failure
	Holder string    `json:"holder,omitzero"`

	rec store.Record
}

// Outbox is one process's handle on the queues. Set its fields before use.
type Outbox struct {
	Store store.Store
	// FirstRetry is the pause after a first failure, GiveUp how long an event may go on failing,
	// and Lease how long after its sender dies it is sent again.
	FirstRetry, GiveUp, Lease time.Duration

	mu      sync.Mutex
	runners map[*runner]struct{}
}

func queueKey(profile, orderID string) store.Key {
	sum := sha256.Sum256([]byte(profile))
	return owner.Key("webhook_"+hex.EncodeToString(sum[:8]), orderID)
}

// read decodes a record into v, unless it is absent.
func read(ctx context.Context, t *txn.Txn, key store.Key, v any) (store.Record, error) {
	rec, err := t.Get(ctx, key)
	if err != nil || !rec.Exists() {
		return rec, err
	}
	if err := ucp.Unmarshal(rec.Value, v); err != nil {
		return rec, fmt.Errorf("read a stored %s: %w", key.Kind, err)
	}
	return rec, nil
}

func write(t *txn.Txn, rec store.Record, v any) (err error) {
	if rec.Value, err = ucp.Marshal(v); err == nil {
		t.Stage(rec.Put())
	}
	return err
}

func loadQueue(ctx context.Context, t *txn.Txn, key store.Key) (q *queue, err error) {
	q = new(queue)
	q.rec, err = read(ctx, t, key, q)
	return q, err
}

func eventKey(id string) store.Key { return store.Key{Kind: eventKind, ID: id} }

// Add stages an order's new state, if its platform takes webhooks. If an earlier event of the
// order is dead, that one gets another round first.
func (o *Outbox) Add(ctx context.Context, t *txn.Txn, to Origin, shopper, orderID string, order []byte) error {
	if to.WebhookURL == "" {
		return nil
	}
	q, err := loadQueue(ctx, t, queueKey(to.Profile, orderID))
	if err != nil {
		return err
	}
	lane, err := t.Get(ctx, store.Key{Kind: laneKind, ID: q.rec.Kind})
	if err != nil {
		return err
	}
	if !lane.Exists() {
		lane.Value, lane.Due = []byte(to.Profile), time.Unix(1, 0)
		t.Stage(lane.Put())
	}
	e := Event{ID: uuid.NewString(), Time: time.Now().UTC(), OrderID: orderID, To: to, Order: order}
	if err := write(t, store.Record{Key: eventKey(e.ID), Owner: shopper}, &e); err != nil {
		return err
	}
	q.Events, q.rec.Owner = append(q.Events, e.ID), shopper
	if q.rec.Due.IsZero() {
		return o.restart(ctx, t, q)
	}
	return write(t, q.rec, q)
}

// restart stages q as due now, with its first event alive and untried.
func (o *Outbox) restart(ctx context.Context, t *txn.Txn, q *queue) error {
	var first Event
	rec, err := read(ctx, t, eventKey(q.Events[0]), &first)
	if err == nil && !rec.Due.IsZero() {
		rec.Due, first.Tries, first.Failure = time.Time{}, 0, ""
		err = write(t, rec, &first)
	}
	if err != nil {
		return err
	}
	q.Tries, q.Since, q.Holder, q.rec.Due = 0, time.Time{}, "", time.Now().Truncate(time.Millisecond)
	t.After(func(context.Context) { o.wake(q.rec.Kind) })
	return write(t, q.rec, q)
}

// advance stages the removal of q's first event, whose record is given.
func (o *Outbox) advance(ctx context.Context, t *txn.Txn, q *queue, first store.Record) error {
	if first.Exists() {
		t.Stage(first.Delete())
	}
	if q.Events = q.Events[1:]; len(q.Events) > 0 {
		return o.restart(ctx, t, q)
	}
	t.Stage(q.rec.Delete())
	return nil
}

// Dead returns up to limit events that were given up on, those given up first coming first.
func (o *Outbox) Dead(ctx context.Context, limit int) ([]Event, error) {
	records, err := o.Store.Due(ctx, eventKind, time.Now().Add(time.Hour), limit) // Clocks differ.
	if err != nil {
		return nil, err
	}
	events := make([]Event, len(records))
	for i, rec := range records {
		if err := ucp.Unmarshal(rec.Value, &events[i]); err != nil {
			return nil, fmt.Errorf("read a dead webhook: %w", err)
		}
	}
	return events, nil
}

// Resume lets the queue behind a dead event go on, with that event or without it. It returns
// [ucp.ErrNotFound] for any other id.
func (o *Outbox) Resume(ctx context.Context, id string, with bool) error {
	return Commit(ctx, o.Store, func(ctx context.Context, t *txn.Txn) error {
		var e Event
		rec, err := read(ctx, t, eventKey(id), &e)
		if err != nil {
			return err
		}
		q, err := loadQueue(ctx, t, queueKey(e.To.Profile, e.OrderID))
		switch {
		case err != nil:
			return err
		case len(q.Events) == 0 || q.Events[0] != id || !q.rec.Due.IsZero():
			return ucp.ErrNotFound
		case with:
			return o.restart(ctx, t, q)
		default:
			return o.advance(ctx, t, q, rec)
		}
	})
}
