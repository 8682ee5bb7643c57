// Package storetest checks a [store.Store] against its contract: versions, atomic batches, odd
// ids, expiry, due records, sweeping and races. It cannot see whether a commit survives a crash.
//
// Give it a scratch store, which it sweeps and leaves records in.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// ruleTimeout stops a store that hangs, or that refuses a correct write for ever.
const ruleTimeout = time.Minute

type rule struct {
	name  string
	check func(*probe)
}

func rules() []rule {
	return []rule{
		{"RoundTrip", roundTrip},
		{"Keys", keys},
		{"Versions", versions},
		{"Delete", deletion},
		{"Atomic", atomicBatch},
		{"Expiry", expiry},
		{"Due", due},
		{"Sweep", sweep},
		{"Cancellation", cancellation},
		{"RaceToCreate", raceToCreate},
		{"RaceToTransfer", raceToTransfer},
		{"RaceBesideConflicts", raceBesideConflicts},
		{"RaceWithSweep", raceWithSweep},
	}
}

// Run checks each rule of the contract in a subtest, on the store that open returns for it.
// That may be the same store each time.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	t.Helper()
	for _, r := range rules() {
		t.Run(r.name, func(t *testing.T) {
			if err := r.run(t.Context(), open(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

// Check is [Run] outside a test. It returns one error that has a line for each finding, headed by
// the name of the rule, or nil.
func Check(ctx context.Context, st store.Store) error {
	var findings []error
	for _, r := range rules() {
		findings = append(findings, r.run(ctx, st))
	}
	return errors.Join(findings...)
}

func (r rule) run(ctx context.Context, st store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, ruleTimeout)
	defer cancel()
	p := &probe{ctx: ctx, store: st, kind: "storetest." + rand.Text()}
	p.together(1, func(int) { r.check(p) })
	if p.finding != nil {
		return fmt.Errorf("%s: %w", r.name, p.finding)
	}
	return nil
}
