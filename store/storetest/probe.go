package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// probe is a store under one rule, with a kind that no other run uses. It keeps the first finding.
type probe struct {
	ctx   context.Context
	store store.Store
	kind  string

	once    sync.Once
	finding error
}

// require ends the goroutine with a finding unless ok.
func (p *probe) require(ok bool, format string, args ...any) {
	if !ok {
		p.once.Do(func() { p.finding = fmt.Errorf(format, args...) })
		runtime.Goexit()
	}
}

// together runs fn in n goroutines that start at once, and waits for them.
func (p *probe) together(n int, fn func(i int)) {
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		wg.Go(func() {
			<-start
			fn(i)
		})
	}
	close(start)
	wg.Wait()
}

// record returns one that was never read, whose value is its id.
func (p *probe) record(id string) store.Record {
	return store.Record{Key: store.Key{Kind: p.kind, ID: id}, Value: []byte(id)}
}

func (p *probe) get(key store.Key) store.Record {
	r, err := p.store.Get(p.ctx, key)
	p.require(err == nil, "Get of id %.40q failed: %w", key.ID, err)
	return r
}

// try commits, and reports false for a conflict.
func (p *probe) try(writes ...store.Write) bool {
	err := p.store.Commit(p.ctx, writes...)
	p.require(err == nil || errors.Is(err, store.ErrConflict), "Commit failed with other than ErrConflict: %w", err)
	return err == nil
}

func (p *probe) commit(what string, writes ...store.Write) {
	p.require(p.try(writes...), "%s gave ErrConflict", what)
}

func (p *probe) conflict(what string, writes ...store.Write) {
	p.require(!p.try(writes...), "%s succeeded; want ErrConflict", what)
}

// put commits r and returns it at its new version.
func (p *probe) put(r store.Record) store.Record {
	w := r.Put()
	p.commit(fmt.Sprintf("a write to id %.40q at the current version", r.ID), w)
	return w.Record
}

// expect requires that Get return want.
func (p *probe) expect(when string, want store.Record) { p.same(when, p.get(want.Key), want) }

// absent requires that Get return only the key.
func (p *probe) absent(when string, key store.Key) { p.expect(when, store.Record{Key: key}) }

func (p *probe) same(when string, got, want store.Record) {
	equal := got.Key == want.Key && got.Version == want.Version && got.Owner == want.Owner &&
		bytes.Equal(got.Value, want.Value) && near(got.Expires, want.Expires) && near(got.Due, want.Due)
	if !equal {
		p.require(false, "%s: got %s, want %s", when, describe(got), describe(want))
	}
}

func near(a, b time.Time) bool { return a.IsZero() == b.IsZero() && a.Sub(b).Abs() < time.Millisecond }

func describe(r store.Record) string {
	return fmt.Sprintf("{kind %q, id %.40q, version %d, owner %q, %d bytes %.20q, expires %s, due %s}",
		r.Kind, r.ID, r.Version, r.Owner, len(r.Value), r.Value,
		r.Expires.UTC().Format(time.RFC3339Nano), r.Due.UTC().Format(time.RFC3339Nano))
}

func (p *probe) due(now time.Time, limit int) []store.Record {
	found, err := p.store.Due(p.ctx, p.kind, now, limit)
	p.require(err == nil, "Due failed: %w", err)
	return found
}

func (p *probe) sweep(limit int) int {
	n, err := p.store.Sweep(p.ctx, limit)
	p.require(err == nil, "Sweep failed: %w", err)
	p.require(n >= 0 && n <= limit, "Sweep with a limit of %d removed %d", limit, n)
	return n
}
