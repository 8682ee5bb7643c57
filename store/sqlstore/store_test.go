package sqlstore_test

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
)

// blockWriters holds the lock that a commit needs, from another pool, until the result is called.
func blockWriters(t *testing.T, dsn string) (release func()) {
	t.Helper()
	conn, err := dbtest.Open(t, dsn).Conn(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	run(t, conn, map[string]string{"sqlite": "BEGIN EXCLUSIVE", "pgx": "BEGIN; LOCK TABLE ucp_records IN EXCLUSIVE MODE"}[dbtest.Driver(dsn)])
	return func() { run(t, conn, "ROLLBACK") }
}

func commitLater(ctx context.Context, st store.Store, writes ...store.Write) <-chan error {
	result := make(chan error, 1)
	go func() { result <- st.Commit(ctx, writes...) }()
	time.Sleep(30 * time.Millisecond) // so that calls arrive in order
	return result
}

func TestBlockedWritersHoldNeitherReadersNorCallersWhoLeave(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		ctx, st := t.Context(), open(t, dbtest.Open(t, dsn))
		require.NoError(t, st.Commit(ctx, cart("old").Put()))
		release := blockWriters(t, dsn)

		firstCtx, cancelFirst := context.WithCancel(ctx)
		secondCtx, cancelSecond := context.WithCancel(ctx)
		queuedCtx, cancelQueued := context.WithCancel(ctx)
		first := commitLater(firstCtx, st, cart("first").Put())
		second := commitLater(secondCtx, st, cart("second").Put())
		queued := commitLater(queuedCtx, st, cart("queued").Put())
		stale := commitLater(ctx, st, cart("half").Put(), cart("old").Put())
		patient := commitLater(ctx, st, cart("patient").Put())
		assert.True(t, exists(t, st, "old"))

		cancelQueued()
		require.ErrorIs(t, <-queued, context.Canceled)
		cancelFirst() // alone in its group, so the next one starts, led by second
		require.ErrorIs(t, <-first, context.Canceled)
		time.Sleep(100 * time.Millisecond)
		cancelSecond()
		require.ErrorIs(t, <-second, context.Canceled)

		release()
		require.ErrorIs(t, <-stale, store.ErrConflict)
		require.NoError(t, <-patient)
		assert.True(t, exists(t, st, "patient"))
		assert.False(t, exists(t, st, "half"))
		assert.False(t, exists(t, st, "queued"))
	})
}

func TestWhatNoDatabaseHoldsIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		ctx, st := t.Context(), open(t, dbtest.Open(t, dsn))
		long := strings.Repeat("x", store.MaxIDLength+1)
		for _, key := range []store.Key{{Kind: "cart", ID: long}, {Kind: long}, {Kind: "a\x00"}, {Kind: "\xff"}} {
			err := st.Commit(ctx, cart("good").Put(), store.Record{Key: key}.Put())
			require.ErrorContains(t, err, "bytes")
			r, err := st.Get(ctx, key)
			require.NoError(t, err)
			require.Equal(t, store.Record{Key: key}, r)
		}
		require.ErrorContains(t, st.Commit(ctx, cart("good").Put(), cart("b").Put(), cart("good").Put()), "same record")
		require.False(t, exists(t, st, "good"))

		far := cart("far")
		far.Expires = time.Unix(math.MaxInt64/2, 0)
		require.NoError(t, st.Commit(ctx, far.Put()))
		require.True(t, exists(t, st, "far"), "the time overflowed")
	})
}

func TestSweepAndDeleteRemoveRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		db := dbtest.Open(t, dsn)
		ctx, st, live := t.Context(), open(t, db), cart("live").Put()
		writes := []store.Write{live}
		for i := range 1200 {
			r := cart(strconv.Itoa(i))
			r.Expires = time.Now().Add(-time.Minute)
			writes = append(writes, r.Put())
		}
		require.NoError(t, st.Commit(ctx, writes...))
		for _, want := range []int{1100, 100, 0} {
			removed, err := st.Sweep(ctx, 1100)
			require.NoError(t, err)
			require.Equal(t, want, removed)
		}
		require.Equal(t, 1, carts(t, db))
		require.NoError(t, st.Commit(ctx, live.Delete(), cart("absent").Delete()))
		require.Equal(t, 0, carts(t, db))
	})
}

// A deadlock would be retried, so the test asks the server whether there were any.
func TestCrossedCommitsDoNotDeadlock(t *testing.T) {
	dsn := dbtest.Postgres(t)
	var (
		pools []*sql.DB
		all   replicas
		won   atomic.Int32
	)
	for i := range 4 {
		pools = append(pools, dbtest.Open(t, dsn))
		all = append(all, open(t, pools[i]))
	}
	require.NoError(t, share(16, 400, func() error {
		var writes []store.Write
		for _, i := range rand.Perm(40)[:4] {
			r, err := all.Get(t.Context(), cart(strconv.Itoa(i)).Key)
			if err != nil {
				return err
			}
			writes = append(writes, []store.Write{r.Put(), r.Delete()}[rand.N(2)])
		}
		err := all.Commit(t.Context(), writes...)
		if err == nil {
			won.Add(1)
		} else if errors.Is(err, store.ErrConflict) {
			err = nil
		}
		return err
	}))
	require.Positive(t, won.Load())
	for _, db := range pools {
		require.NoError(t, db.Close())
	}
	require.Zero(t, statistic(t, dsn, "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"))
}
