package sqlstore_test

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
	"github.com/ucpkit/ucpkit/store/storetest"
)

func open(tb testing.TB, db *sql.DB) *sqlstore.Store {
	tb.Helper()
	st, err := sqlstore.New(tb.Context(), db, sqlstore.Options{})
	require.NoError(tb, err)
	return st
}

func number(tb testing.TB, db *sql.DB, query string) (n int) {
	tb.Helper()
	require.NoError(tb, db.QueryRowContext(tb.Context(), query).Scan(&n))
	return n
}

func carts(tb testing.TB, db *sql.DB) int {
	tb.Helper()
	return number(tb, db, "SELECT count(*) FROM ucp_records WHERE kind = 'cart'")
}

type execer interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

func run(tb testing.TB, db execer, statement string) {
	tb.Helper()
	_, err := db.ExecContext(tb.Context(), statement)
	require.NoError(tb, err)
}

func cart(id string) store.Record { return store.Record{Key: store.Key{Kind: "cart", ID: id}} }

func exists(tb testing.TB, st store.Store, id string) bool {
	tb.Helper()
	r, err := st.Get(tb.Context(), cart(id).Key)
	require.NoError(tb, err)
	return r.Exists()
}

func contract(t *testing.T, st store.Store) {
	t.Helper()
	storetest.Run(t, func(*testing.T) store.Store { return st })
}

func TestContract(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		contract(t, open(t, dbtest.Open(t, dsn)))
	})
}

func TestContractOnOneConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		db := dbtest.Open(t, dsn)
		db.SetMaxOpenConns(1)
		contract(t, open(t, db))
	})
}

// replicas sends each call to any of several stores, as a load balancer does.
type replicas []store.Store

func (r replicas) any() store.Store { return r[rand.N(len(r))] }

func (r replicas) Get(ctx context.Context, key store.Key) (store.Record, error) {
	return r.any().Get(ctx, key)
}

func (r replicas) Commit(ctx context.Context, writes ...store.Write) error {
	return r.any().Commit(ctx, writes...)
}

func (r replicas) Due(ctx context.Context, kind string, now time.Time, limit int) ([]store.Record, error) {
	return r.any().Due(ctx, kind, now, limit)
}

func (r replicas) Sweep(ctx context.Context, limit int) (int, error) {
	return r.any().Sweep(ctx, limit)
}

func TestContractAcrossReplicas(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		var all replicas
		for range 4 {
			all = append(all, open(t, dbtest.Open(t, dsn)))
		}
		contract(t, all)
	})
}
