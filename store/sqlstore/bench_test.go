package sqlstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
)

// keyedWrite does to a store what creating a cart under an idempotency key does.
func keyedWrite(ctx context.Context, st store.Store) error {
	replay, err := st.Get(ctx, store.Key{Kind: "replay", ID: rand.Text()})
	if err != nil {
		return err
	}
	replay.Expires = time.Now().Add(48 * time.Hour)
	claim := replay.Put()
	if err := st.Commit(ctx, claim); err != nil {
		return err
	}
	replay = claim.Record
	replay.Value = bytes.Repeat([]byte(rand.Text()), 58) // 1.5 KB
	cart := store.Record{Key: store.Key{Kind: "cart", ID: rand.Text()}, Owner: "shopper", Value: replay.Value, Expires: replay.Expires}
	return st.Commit(ctx, cart.Put(), replay.Put())
}

// share has callers run fn n times between them, and returns the first error.
func share(callers, n int, fn func() error) error {
	var (
		g    errgroup.Group
		done atomic.Int64
	)
	for range callers {
		g.Go(func() error {
			for done.Add(1) <= int64(n) {
				if err := fn(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

func benchmark(b *testing.B, prepare func(*testing.B, store.Store) func() error) {
	b.Helper()
	for _, database := range []struct {
		name  string
		fresh func(testing.TB) string
	}{{"sqlite", dbtest.SQLite}, {"postgres", dbtest.Postgres}} {
		for _, callers := range []int{1, 64, 1000} {
			b.Run(fmt.Sprintf("%s/callers=%d", database.name, callers), func(b *testing.B) {
				fn := prepare(b, open(b, dbtest.Open(b, database.fresh(b))))
				b.ResetTimer()
				require.NoError(b, share(callers, b.N, fn))
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
			})
		}
	}
}

func BenchmarkKeyedWrite(b *testing.B) {
	benchmark(b, func(b *testing.B, st store.Store) func() error {
		b.Helper()
		return func() error { return keyedWrite(b.Context(), st) }
	})
}

func BenchmarkGet(b *testing.B) {
	benchmark(b, func(b *testing.B, st store.Store) func() error {
		b.Helper()
		writes := make([]store.Write, 5000)
		for i := range writes {
			writes[i] = store.Record{Key: store.Key{Kind: "cart", ID: rand.Text()}, Value: make([]byte, 1500)}.Put()
		}
		require.NoError(b, st.Commit(b.Context(), writes...))
		var next atomic.Int64
		return func() error {
			_, err := st.Get(b.Context(), writes[int(next.Add(1))%len(writes)].Key)
			return err
		}
	})
}
