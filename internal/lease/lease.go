// Package lease holds what background work over the store shares. A record's Due time is its
// lease: a worker pushes it forward for as long as it lives, and anyone may take a record whose
// time has come.
package lease

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

// Keep calls renew four times a term, until ctx ends or stop is called. Stop waits for a renewal
// that is under way.
func Keep(ctx context.Context, term time.Duration, renew func(context.Context)) (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(term / 4)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ctx.Done():
				return
			case <-ticker.C:
				bounded, cancel := context.WithTimeout(ctx, max(term/2, time.Second))
				renew(bounded)
				cancel()
			}
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}

// Backoff returns the pause after so many failures: first, doubling each time up to longest,
// less a random fifth so that retries spread out.
func Backoff(failures int, first, longest time.Duration) time.Duration {
	pause := first
	for ; failures > 1 && pause < longest; failures-- {
		pause *= 2
	}
	pause = min(pause, longest)
	return pause - rand.N(pause/5+1)
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Safely returns fn's error, or its panic as one.
func Safely(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
	}()
	return fn()
}
