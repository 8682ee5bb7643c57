package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/outbox"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
)

// These tests run on a fake clock, so the times that they check are exact.

var errDown = errors.New("down")

func newOutbox(st store.Store) *outbox.Outbox {
	return &outbox.Outbox{Store: st, FirstRetry: order.DefaultFirstRetry, GiveUp: order.DefaultGiveUp, Lease: 4 * time.Second}
}

func run(t *testing.T, o *outbox.Outbox, send outbox.Send) {
	t.Helper()
	var running sync.WaitGroup
	running.Go(func() { o.Run(t.Context(), send, slog.New(slog.DiscardHandler)) })
	t.Cleanup(running.Wait)
}

func add(t *testing.T, o *outbox.Outbox, platform, orderID string, n int) {
	t.Helper()
	require.NoError(t, outbox.Commit(t.Context(), o.Store, func(ctx context.Context, tx *txn.Txn) error {
		return o.Add(ctx, tx, outbox.Origin{Profile: platform, WebhookURL: "https://" + platform}, "", orderID, []byte(strconv.Itoa(n)))
	}))
}

// journal notes what was sent, by order.
type journal struct {
	mu   sync.Mutex
	sent map[string]string
}

func (j *journal) send(_ context.Context, e *outbox.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.sent == nil {
		j.sent = map[string]string{}
	}
	j.sent[e.OrderID] += string(e.Order)
	return nil
}

func (j *journal) of(orderID string) string {
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.sent[orderID]
}

func TestWHK04_TheFirstRetryIsSoonAndTheRestBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, tries := newOutbox(store.NewMemory()), make(chan time.Time)
		run(t, o, func(context.Context, *outbox.Event) error { tries <- time.Now(); panic("oops") })
		add(t, o, "a", "1", 0)
		last := <-tries
		for pause := time.Second; pause < time.Minute; pause *= 2 {
			now := <-tries
			assert.WithinRange(t, now, last.Add(pause*4/5), last.Add(pause+time.Second/2))
			last = now
		}
	})
}

func TestOnePlatformsBacklogDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, j := newOutbox(store.NewMemory()), new(journal)
		for i := range 2000 {
			add(t, o, "hung", fmt.Sprint("hung", i), 0)
		}
		var hanging atomic.Int32
		run(t, o, func(ctx context.Context, e *outbox.Event) error {
			if e.To.Profile != "hung" {
				return j.send(ctx, e)
			}
			defer hanging.Add(-1)
			assert.LessOrEqual(t, hanging.Add(1), int32(8))
			<-ctx.Done()
			return ctx.Err()
		})
		time.Sleep(time.Minute)
		add(t, o, "sound", "1", 7)
		assert.Equal(t, "7", j.of("1"), "with no time passing")
		assert.EqualValues(t, 8, hanging.Load())
	})
}

func TestReplicasSendEachEventOnceAndInSequence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, j := store.NewMemory(), new(journal)
		for range 3 {
			run(t, newOutbox(st), func(ctx context.Context, e *outbox.Event) error {
				time.Sleep(9 * time.Second) // Longer than two leases.
				return j.send(ctx, e)
			})
		}
		worker := newOutbox(st) // It runs no deliveries, and so wakes nobody.
		for n := range 4 {
			for i := range 40 {
				add(t, worker, fmt.Sprint("platform", i%20), strconv.Itoa(i), n)
			}
			time.Sleep(5 * time.Second)
		}
		time.Sleep(time.Minute)
		for i := range 40 {
			assert.Equal(t, "0123", j.of(strconv.Itoa(i)))
		}
	})
}

// mortal is a store that one process loses for good.
type mortal struct {
	store.Store
	dead atomic.Bool
}

func (m *mortal) Commit(ctx context.Context, writes ...store.Write) error {
	if m.dead.Load() {
		return errDown
	}
	return m.Store.Commit(ctx, writes...)
}

func TestAnotherReplicaResendsWhatADeadOneHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, j := store.NewMemory(), new(journal)
		doomed := &mortal{Store: st}
		o := newOutbox(doomed)
		add(t, o, "a", "1", 0)
		add(t, o, "a", "1", 1)
		run(t, o, func(ctx context.Context, e *outbox.Event) error {
			doomed.dead.Store(true)
			return j.send(ctx, e)
		})
		assert.Equal(t, "0", j.of("1"))
		run(t, newOutbox(st), j.send)
		time.Sleep(5 * time.Second)
		assert.Equal(t, "001", j.of("1"))
	})
}

func TestAnEventCommitsWithItsTransactionOrNotAtAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, j := newOutbox(store.NewMemory()), new(journal)
		run(t, o, j.send)
		require.ErrorIs(t, outbox.Commit(t.Context(), o.Store, func(ctx context.Context, tx *txn.Txn) error {
			return errors.Join(o.Add(ctx, tx, outbox.Origin{Profile: "a", WebhookURL: "https://a"}, "", "1", []byte("0")), errDown)
		}), errDown)
		time.Sleep(time.Minute)
		assert.Empty(t, j.of("1"))
	})
}
