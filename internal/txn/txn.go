// Package txn gathers the writes of one call, so that they commit together or not at all.
// No database transaction is open meanwhile: reads are optimistic, and a conflict starts over.
package txn

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Txn is the reads and staged writes of one attempt. It is for one goroutine.
type Txn struct {
	store  store.Store
	reads  []store.Record
	writes []store.Write
	after  []func(context.Context)
	ended  bool
}

type contextKey struct{}

// Begin returns a context in which [Do] joins a new transaction on st. The caller ends it with
// Commit or Discard.
func Begin(ctx context.Context, st store.Store) (context.Context, *Txn) {
	t := &Txn{store: st}
	return context.WithValue(ctx, contextKey{}, t), t
}

// Detach returns a context in which [Do] commits by itself, for the few writes that must be
// durable before the call goes on. The enclosing transaction forgets what it has read.
func Detach(ctx context.Context) context.Context {
	if t, _ := ctx.Value(contextKey{}).(*Txn); t != nil {
		t.reads = nil
	}
	return context.WithValue(ctx, contextKey{}, (*Txn)(nil))
}

// Do runs fn in the transaction of ctx, whose owner commits it. Where there is none, as when a
// web page calls an engine, it runs fn in one of its own and commits, again after a conflict.
// What a failed fn staged is dropped either way.
func Do[T any](ctx context.Context, st store.Store, fn func(context.Context, *Txn) (T, error)) (T, error) {
	var zero T
	if t, _ := ctx.Value(contextKey{}).(*Txn); t != nil && !t.ended {
		if t.store != st {
			return zero, errors.New("an engine has another store than Options.Store; give both the same one")
		}
		writes, after := slices.Clone(t.writes), t.after
		res, err := fn(ctx, t)
		if err != nil {
			t.writes, t.after = writes, after
		}
		return res, err
	}
	for attempt := 0; ; attempt++ {
		inner, t := Begin(ctx, st)
		res, err := fn(inner, t)
		if err != nil {
			t.Discard()
			return zero, err
		}
		switch err := t.Commit(ctx); {
		case err == nil:
			t.RunAfter(ctx)
			return res, nil
		case !errors.Is(err, store.ErrConflict):
			return zero, err
		}
		if err := Pause(ctx, attempt); err != nil {
			return zero, err
		}
	}
}

// Grace returns a context for recording work that is done: it has some seconds to run, even if
// the call's deadline has passed or is about to.
func Grace(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && time.Until(deadline) > grace {
		return ctx, func() {}
	}
	return context.WithTimeout(context.WithoutCancel(ctx), grace)
}

// Pause waits a random time that grows with attempt, so that rivals for one record spread out.
func Pause(ctx context.Context, attempt int) error {
	timer := time.NewTimer(rand.N(200 * time.Microsecond << min(attempt, 9)))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ucp.Unavailable(ctx.Err())
	}
}

// Get returns a record as this transaction sees it: its own staged write, or else what its
// first read found. An outage is a [ucp.Unavailable] error.
func (t *Txn) Get(ctx context.Context, key store.Key) (store.Record, error) {
	if i := t.staged(key); i >= 0 {
		return t.writes[i].Record, nil
	}
	for _, r := range t.reads {
		if r.Key == key {
			return r, nil
		}
	}
	if len(key.ID) > store.MaxIDLength {
		return store.Record{Key: key}, nil
	}
	r, err := t.store.Get(ctx, key)
	if err != nil {
		return r, ucp.Unavailable(err)
	}
	t.reads = append(t.reads, r)
	return r, nil
}

// Stage adds writes. One for a key that is already staged replaces the earlier write.
func (t *Txn) Stage(writes ...store.Write) {
	for _, w := range writes {
		if i := t.staged(w.Key); i >= 0 {
			w.Expect = t.writes[i].Expect
			t.writes[i] = w
		} else {
			t.writes = append(t.writes, w)
		}
	}
}

// Staged reports whether a write to key is staged.
func (t *Txn) Staged(key store.Key) bool { return t.staged(key) >= 0 }

// Empty reports that no write is staged.
func (t *Txn) Empty() bool { return len(t.writes) == 0 }

func (t *Txn) staged(key store.Key) int {
	return slices.IndexFunc(t.writes, func(w store.Write) bool { return w.Key == key })
}

// After arranges for fn to run once the transaction has committed.
func (t *Txn) After(fn func(context.Context)) { t.after = append(t.after, fn) }

// Discard ends the transaction and drops what it staged.
func (t *Txn) Discard() { t.writes, t.after, t.ended = nil, nil, true }

// Commit ends the transaction and applies its writes together with also. It returns
// [store.ErrConflict], or a [ucp.Unavailable] error, after which the writes may yet have landed.
func (t *Txn) Commit(ctx context.Context, also ...store.Write) error {
	t.ended = true
	writes := append(slices.Clip(t.writes), also...)
	if len(writes) == 0 {
		return nil
	}
	err := t.store.Commit(ctx, writes...)
	if err == nil || errors.Is(err, store.ErrConflict) {
		return err
	}
	// Only the answer may have been lost. Versions are unique, so one read can tell.
	if i := slices.IndexFunc(writes, func(w store.Write) bool { return w.Exists() }); i >= 0 {
		if now, getErr := t.store.Get(ctx, writes[i].Key); getErr == nil && now.Version == writes[i].Version {
			return nil
		}
	}
	return ucp.Unavailable(err)
}

// RunAfter runs the functions given to After, with [Grace]. Call it once, after a successful Commit.
func (t *Txn) RunAfter(ctx context.Context) {
	if len(t.after) == 0 {
		return
	}
	ctx, cancel := Grace(ctx)
	defer cancel()
	for _, fn := range t.after {
		fn(ctx)
	}
}
