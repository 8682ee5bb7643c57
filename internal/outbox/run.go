package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/ucpkit/ucpkit/internal/lease"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
)

const (
	laneWidth    = 8       // deliveries in flight to one platform, from one process
	maxLanes     = 1 << 20 // platforms that have ever had an event
	idlePerPoll  = 16      // quiet lanes looked into at each poll, in turn
	sendTimeout  = 10 * time.Second
	longestPause = time.Hour
)

// Send delivers one event. Its error is logged and stored, so it must hold no secret.
type Send func(context.Context, *Event) error

// runner is one call of [Outbox.Run].
type runner struct {
	*Outbox
	send   Send
	log    *slog.Logger
	signal chan struct{}
	sends  sync.WaitGroup

	// Outbox.mu guards these three, which are by lane.
	woken   map[string]bool
	sending map[string]map[string]bool
	warm    map[string]time.Time // until when a retry may be pending

	quiet   []store.Record // the lanes that poll has yet to look into this time round
	failing bool
}

// Run delivers events until ctx ends, and returns once its deliveries have.
func (o *Outbox) Run(ctx context.Context, send Send, log *slog.Logger) {
	r := &runner{
		Outbox: o, send: send, log: log, signal: make(chan struct{}, 1),
		woken: map[string]bool{}, sending: map[string]map[string]bool{}, warm: map[string]time.Time{},
	}
	o.locked(func() {
		if o.runners == nil {
			o.runners = map[*runner]struct{}{}
		}
		o.runners[r] = struct{}{}
	})
	defer o.locked(func() { delete(o.runners, r) })
	defer r.sends.Wait()

	ticker := time.NewTicker(min(o.FirstRetry, time.Second) / 2)
	defer ticker.Stop()
	for err := r.poll(ctx); ctx.Err() == nil; {
		err = errors.Join(err, r.dispatch(ctx))
		if err != nil && !r.failing && ctx.Err() == nil {
			log.ErrorContext(ctx, "cannot look for webhooks to send", "error", err)
		}
		r.failing, err = err != nil, nil
		select {
		case <-ctx.Done():
		case <-r.signal:
		case <-ticker.C:
			err = r.poll(ctx)
		}
	}
}

func (o *Outbox) locked(fn func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fn()
}

// wake has this process look into a lane now.
func (o *Outbox) wake(lane string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for r := range o.runners {
		r.woken[lane] = true
		select {
		case r.signal <- struct{}{}:
		default:
		}
	}
}

// poll wakes the lanes where a retry may be due, and some of the others, in which another
// process may have left work.
func (r *runner) poll(ctx context.Context) (err error) {
	now := time.Now()
	if len(r.quiet) == 0 {
		r.quiet, err = r.Store.Due(ctx, laneKind, now, maxLanes)
	}
	turn := r.quiet[:min(len(r.quiet), idlePerPoll)]
	r.quiet = r.quiet[len(turn):]
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, lane := range turn {
		r.woken[lane.ID] = true
	}
	for lane, until := range r.warm {
		if r.woken[lane] = true; until.Before(now) {
			delete(r.warm, lane)
		}
	}
	return err
}

// dispatch starts as many deliveries as each woken lane has room for.
func (r *runner) dispatch(ctx context.Context) (err error) {
	var woken map[string]bool
	r.locked(func() { woken, r.woken = r.woken, map[string]bool{} })
	for lane := range woken {
		due, failure := r.Store.Due(ctx, lane, time.Now(), laneWidth)
		if failure != nil {
			err = failure
		}
		for _, rec := range due {
			if r.admit(rec.Key) {
				r.sends.Go(func() { r.work(ctx, rec.Key) })
			}
		}
	}
	return err
}

func (r *runner) admit(key store.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := r.sending[key.Kind]
	if busy[key.ID] || len(busy) == laneWidth {
		return false
	}
	if busy == nil {
		busy = map[string]bool{}
		r.sending[key.Kind] = busy
	}
	busy[key.ID], r.warm[key.Kind] = true, time.Now().Add(longestPause+sendTimeout)
	return true
}

func (r *runner) work(ctx context.Context, key store.Key) {
	err := r.deliver(ctx, key)
	r.locked(func() { delete(r.sending[key.Kind], key.ID) })
	switch {
	case err == nil:
		r.wake(key.Kind) // After a failure of the store, the next poll is soon enough.
	case ctx.Err() == nil:
		r.log.ErrorContext(ctx, "cannot record a webhook's delivery", "error", err)
	}
}

// deliver tries the first event of a queue, unless another process has taken it.
func (r *runner) deliver(ctx context.Context, key store.Key) error {
	holder := rand.Text()
	var e *Event
	err := Commit(ctx, r.Store, func(ctx context.Context, t *txn.Txn) (err error) {
		e, err = r.claim(ctx, t, key, holder)
		return err
	})
	if err != nil || e == nil {
		return err
	}
	held := func(ctx context.Context, fn func(context.Context, *txn.Txn, *queue) error) error {
		return Commit(ctx, r.Store, func(ctx context.Context, t *txn.Txn) error {
			q, err := loadQueue(ctx, t, key)
			if err != nil || q.Holder != holder {
				return err
			}
			return fn(ctx, t, q)
		})
	}

	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	stop := lease.Keep(sending, r.Lease, func(ctx context.Context) {
		// A renewal that fails may let the event be sent twice, which its id allows for.
		_ = held(ctx, func(_ context.Context, t *txn.Txn, q *queue) error {
			q.rec.Due = time.Now().Add(r.Lease)
			return write(t, q.rec, q)
		})
	})
	failure := lease.Safely(func() error { return r.send(sending, e) })
	stop()
	cancel()

	stopping := ctx.Err() != nil
	ctx, cancel = txn.Grace(ctx)
	defer cancel()
	return held(ctx, func(ctx context.Context, t *txn.Txn, q *queue) error {
		rec, err := t.Get(ctx, eventKey(e.ID))
		switch {
		case err != nil:
			return err
		case failure == nil:
			return r.advance(ctx, t, q, rec)
		case stopping: // Not the platform's fault.
			q.Holder, q.rec.Due = "", time.Now()
			return write(t, q.rec, q)
		default:
			return r.postpone(t, q, rec, *e, failure)
		}
	})
}

// claim stages a lease on a due queue, and returns its first event.
func (r *runner) claim(ctx context.Context, t *txn.Txn, key store.Key, holder string) (*Event, error) {
	q, err := loadQueue(ctx, t, key)
	if err != nil || q.rec.Due.IsZero() || q.rec.Due.After(time.Now()) {
		return nil, err
	}
	var e Event
	rec, err := read(ctx, t, eventKey(q.Events[0]), &e)
	switch {
	case err != nil:
		return nil, err
	case !rec.Exists(): // It was erased, or a rival has just sent it, and then this conflicts.
		return nil, r.advance(ctx, t, q, rec)
	}
	q.Holder, q.rec.Due = holder, time.Now().Add(r.Lease)
	return &e, write(t, q.rec, q)
}

// postpone stages the next try of an event that failed, or gives it up.
func (r *runner) postpone(t *txn.Txn, q *queue, rec store.Record, e Event, failure error) error {
	now := time.Now()
	if q.Tries++; q.Tries == 1 {
		q.Since = now
	}
	q.Holder, q.rec.Due = "", now.Add(lease.Backoff(q.Tries, r.FirstRetry, longestPause))
	level, text := slog.LevelWarn, "a webhook failed, and will be retried"
	if now.Sub(q.Since) >= r.GiveUp {
		level, text = slog.LevelError, "a webhook is dead, and its order's later events wait for it"
		q.rec.Due, rec.Due, e.Tries, e.Failure = time.Time{}, now, q.Tries, failure.Error()
		if err := write(t, rec, &e); err != nil {
			return err
		}
	}
	t.After(func(ctx context.Context) {
		r.log.Log(ctx, level, text, "webhook", e.ID, "platform", e.To.Profile, "tries", q.Tries, "error", failure)
	})
	return write(t, q.rec, q)
}
