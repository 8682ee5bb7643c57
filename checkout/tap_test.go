package checkout_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

var errDown = errors.New("the store is out of reach")

// tap is one process's connection to a store. It records what is written, and can be cut, which
// is all that the rest of the world sees of a process that dies.
type tap struct {
	store.Store
	down atomic.Bool
	// onCommit, if set, makes each commit, through next.
	onCommit atomic.Pointer[func(writes []store.Write, next func() error) error]

	mu  sync.Mutex
	log []store.Record
}

func newTap(st store.Store) *tap { return &tap{Store: st} }

func (s *tap) intercept(fn func([]store.Write, func() error) error) { s.onCommit.Store(&fn) }

func (s *tap) Get(ctx context.Context, key store.Key) (store.Record, error) {
	if s.down.Load() {
		return store.Record{}, errDown
	}
	return s.Store.Get(ctx, key)
}

func (s *tap) Due(ctx context.Context, kind string, now time.Time, limit int) ([]store.Record, error) {
	if s.down.Load() {
		return nil, errDown
	}
	return s.Store.Due(ctx, kind, now, limit)
}

func (s *tap) Commit(ctx context.Context, writes ...store.Write) error {
	if s.down.Load() {
		return errDown
	}
	next := func() error {
		err := s.Store.Commit(ctx, writes...)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, w := range writes {
			if err == nil && w.Exists() {
				s.log = append(s.log, w.Record)
			}
		}
		return err
	}
	if fn := s.onCommit.Load(); fn != nil {
		return (*fn)(writes, next)
	}
	return next()
}

// written returns every version that was stored of a kind, or of all kinds for "".
func (s *tap) written(kind string) []store.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []store.Record
	for _, rec := range s.log {
		if kind == "" || rec.Kind == kind {
			found = append(found, rec)
		}
	}
	return found
}

// distinct returns how many records of a kind were ever stored through the taps.
func distinct(kind string, taps ...*tap) int {
	ids := map[string]bool{}
	for _, s := range taps {
		for _, rec := range s.written(kind) {
			ids[rec.ID] = true
		}
	}
	return len(ids)
}
