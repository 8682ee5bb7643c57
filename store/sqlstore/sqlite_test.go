package sqlstore_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

// underLoad keeps 64 callers writing to st while fn runs, and requires that none fail.
func underLoad(t *testing.T, st store.Store, fn func()) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for range 64 {
		wg.Go(func() {
			for ctx.Err() == nil && assert.NoError(t, keyedWrite(t.Context(), st)) {
				continue
			}
		})
	}
	defer wg.Wait()
	defer stop()
	fn()
}

func TestSQLiteWithNoPragmasIsDurable(t *testing.T) {
	path := dbtest.SQLite(t)
	db := dbtest.Open(t, path)
	st := open(t, db)
	require.NoError(t, share(64, 500, func() error { return keyedWrite(t.Context(), st) }))

	const full = 2
	assert.Equal(t, full, number(t, db, "PRAGMA synchronous"))
	assert.FileExists(t, path+"-wal")
	assert.Zero(t, db.Stats().MaxIdleClosed, "connections were opened and closed")
	require.NoError(t, db.Close())
	assert.Equal(t, 500, carts(t, dbtest.Open(t, path)))
}

func TestSQLiteWaitsOutTheHostsWrites(t *testing.T) {
	db := dbtest.Open(t, dbtest.SQLite(t))
	run(t, db, "CREATE TABLE own (n INTEGER)")
	underLoad(t, open(t, db), func() {
		for written := 0; written < 20; time.Sleep(time.Millisecond) {
			tx, err := db.BeginTx(t.Context(), nil)
			require.NoError(t, err)
			if _, err := tx.ExecContext(t.Context(), "INSERT INTO own VALUES (1)"); err == nil { // it has no busy_timeout
				time.Sleep(10 * time.Millisecond)
				written++
			}
			require.NoError(t, tx.Commit())
		}
	})
	assert.Equal(t, 20, number(t, db, "SELECT count(*) FROM own"))
	assert.Positive(t, carts(t, db))
}

func TestSQLiteDoesNotStarveTheHostsWrites(t *testing.T) {
	for name, prepare := range map[string]struct {
		pragmas string
		conns   int
	}{"busy_timeout": {pragmas: "?_pragma=busy_timeout(10000)"}, "one connection": {conns: 1}} {
		t.Run(name, func(t *testing.T) {
			db := dbtest.Open(t, dbtest.SQLite(t)+prepare.pragmas)
			db.SetMaxOpenConns(prepare.conns)
			run(t, db, "CREATE TABLE own (n INTEGER)")
			underLoad(t, open(t, db), func() {
				for range 10 {
					time.Sleep(10 * time.Millisecond)
					run(t, db, "INSERT INTO own VALUES (1)")
				}
			})
		})
	}
}

func TestSQLiteLogStaysSmall(t *testing.T) {
	path := dbtest.SQLite(t)
	st := open(t, dbtest.Open(t, path))
	require.NoError(t, share(64, 3000, func() error { return keyedWrite(t.Context(), st) }))
	log, err := os.Stat(path + "-wal")
	require.NoError(t, err)
	assert.Less(t, log.Size(), int64(20<<20), "reads keep the log from being reused")
}

func TestSQLiteInMemoryNeedsOneConnection(t *testing.T) {
	for _, dsn := range []string{":memory:", "", "file::memory:", "file:shared?mode=memory&cache=shared"} {
		db := dbtest.Open(t, dsn)
		_, err := sqlstore.New(t.Context(), db, sqlstore.Options{})
		require.ErrorContains(t, err, "SetMaxOpenConns(1)", dsn)
	}
	db := dbtest.Open(t, ":memory:")
	db.SetMaxOpenConns(1)
	st := open(t, db)
	require.NoError(t, st.Commit(t.Context(), cart("kept").Put()))
	contract(t, st)
	for i := range 300 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
		_ = keyedWrite(ctx, st)
		cancel()
	}
	assert.True(t, exists(t, st, "kept"), "a cancelled call cost the connection, and so the database")
}

func TestAFullSQLiteFailsWritesAndRecovers(t *testing.T) {
	db := dbtest.Open(t, dbtest.SQLite(t)+"?_pragma=max_page_count(50)")
	st, large := open(t, db), cart("large")
	large.Value = make([]byte, 1<<20)
	require.ErrorContains(t, st.Commit(t.Context(), cart("a").Put(), large.Put()), "full")
	require.NoError(t, st.Commit(t.Context(), cart("a").Put()))
}
