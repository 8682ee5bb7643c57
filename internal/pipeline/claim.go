package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	replayKind = "replay"
	replayTTL  = 48 * time.Hour
	// A claim's holder counts as dead once its lease has run out. A live one renews it.
	leaseTime    = 3 * time.Second
	leaseRenewal = time.Second

	releaseEvery, releaseFor = 250 * time.Millisecond, 10 * time.Minute
)

var errClaimLost = errors.New("another call has taken the idempotency key over")

// replayHeader is the first line of a key's record. The answer's bytes follow it.
type replayHeader struct {
	Fingerprint string `json:"fingerprint"`
	// Holder, Lease and Restartable are set while a call holds the key.
	Holder      int64     `json:"holder,omitzero"`
	Lease       time.Time `json:"lease,omitzero"`
	Restartable bool      `json:"restartable,omitzero"`
	// Status and Code are set once it has its answer.
	Status int      `json:"status,omitzero"`
	Code   ucp.Code `json:"code,omitzero"`
}

func (h *replayHeader) abandoned() bool { return h.Status == 0 && time.Now().After(h.Lease) }

type replayRecord struct {
	replayHeader
	body []byte
}

func loadReplay(ctx context.Context, st store.Store, key string) (store.Record, *replayRecord, error) {
	rec, err := st.Get(ctx, store.Key{Kind: replayKind, ID: key})
	if err != nil {
		return rec, nil, ucp.Unavailable(err)
	}
	state := new(replayRecord)
	if rec.Exists() {
		var header []byte
		header, state.body, _ = bytes.Cut(rec.Value, []byte("\n"))
		if err := ucp.Unmarshal(header, &state.replayHeader); err != nil {
			return rec, nil, fmt.Errorf("read a replay record: %w", err)
		}
	}
	return rec, state, nil
}

// claim is a call's hold on an idempotency key. Every write of it names the version last seen,
// so a holder that was taken for dead can commit nothing.
type claim struct {
	p     *Pipeline
	store store.Store

	mu      sync.Mutex
	rec     store.Record
	header  replayHeader
	renewal *time.Timer // nil once stopped
}

// newClaim takes rec, which is absent or abandoned. It returns nil if another call was quicker.
func (p *Pipeline) newClaim(ctx context.Context, rec store.Record, header replayHeader) (*claim, error) {
	header.Holder = rand.Int64N(ucp.MaxAmount) + 1
	c := &claim{p: p, store: p.Store, rec: rec, header: header}
	w := c.leased()
	switch err := p.Store.Commit(ctx, w); {
	case errors.Is(err, store.ErrConflict):
		return nil, nil
	case err != nil:
		if c.rec = w.Record; !rec.Exists() {
			c.release(ctx) // The claim may have landed, and nothing will run under it.
		}
		return nil, ucp.Unavailable(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rec = w.Record
	c.renewal = time.AfterFunc(leaseRenewal, c.renew)
	return c, nil
}

func (c *claim) leased() store.Write {
	header := c.header
	header.Lease = time.Now().Add(leaseTime).UTC()
	return c.put(header, nil)
}

func (c *claim) put(header replayHeader, body []byte) store.Write {
	line, _ := ucp.Marshal(&header) // Its fields cannot fail.
	rec := c.rec
	rec.Value, rec.Expires = slices.Concat(line, []byte("\n"), body), time.Now().Add(replayTTL)
	return rec.Put()
}

// write commits through do, which uses c.rec. A renewal that reported failure may yet have
// landed, so a conflict is first checked against the stored record. The caller holds c.mu.
func (c *claim) write(ctx context.Context, do func() error) error {
	for {
		err := do()
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		rec, state, loadErr := loadReplay(ctx, c.store, c.rec.ID)
		switch {
		case loadErr != nil:
			return loadErr
		case state.Holder != c.header.Holder:
			return errClaimLost
		case rec.Version == c.rec.Version:
			return err // The conflict is on another record.
		}
		c.rec = rec
	}
}

func (c *claim) renew() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renewal == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaseTime)
	defer cancel()
	err := c.write(ctx, func() error {
		w := c.leased()
		err := c.store.Commit(ctx, w)
		if err == nil {
			c.rec = w.Record
		}
		return err
	})
	if !errors.Is(err, errClaimLost) {
		c.renewal.Reset(leaseRenewal)
	}
}

// stop ends the renewals, and waits for one that is under way.
func (c *claim) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renewal != nil {
		c.renewal.Stop()
		c.renewal = nil
	}
}

// settle commits t together with the key's answer.
func (c *claim) settle(ctx context.Context, t *txn.Txn, outcome ucp.Outcome, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := replayHeader{Fingerprint: c.header.Fingerprint, Status: outcome.Status, Code: outcome.Code}
	return c.write(ctx, func() error { return t.Commit(ctx, c.put(header, body)) })
}

// lapse lets a retry of the same request run at once. The key stays bound to that request, since
// the first run may have taken effect. If the store is down, the lease runs out instead.
func (c *claim) lapse(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.write(ctx, func() error { return c.store.Commit(ctx, c.put(c.header, nil)) })
}

// release frees a key under which nothing has happened. If the store is down, a restartable claim
// can be left to lapse, but another would count as a crash, so it keeps trying for some minutes.
func (c *claim) release(ctx context.Context) {
	c.releaseUntil(ctx, time.Now().Add(releaseFor))
}

func (c *claim) releaseUntil(ctx context.Context, deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.write(ctx, func() error { return c.store.Commit(ctx, c.rec.Delete()) })
	if err == nil || errors.Is(err, errClaimLost) || c.header.Restartable || time.Now().After(deadline) {
		return
	}
	time.AfterFunc(releaseEvery, func() {
		if c.p.enter() {
			defer c.p.leave()
			ctx, cancel := context.WithTimeout(context.Background(), leaseTime)
			defer cancel()
			c.releaseUntil(ctx, deadline)
		}
	})
}
