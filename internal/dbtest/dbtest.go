// Package dbtest gives tests fresh databases. It is the only package of the library that imports
// the SQLite and PostgreSQL drivers.
package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // registers "sqlite"

	"github.com/ucpkit/ucpkit/internal/testenv"
)

// SQLite returns the path of a database file that does not exist yet, and is removed after the test.
func SQLite(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "shop.db")
}

// Postgres returns the URL of an empty database, which is dropped after the test. Without a
// server the test is skipped, as [testenv.Postgres] says.
func Postgres(tb testing.TB) string {
	tb.Helper()
	server := testenv.Postgres(tb)
	u, err := url.Parse(server)
	require.NoError(tb, err)
	admin := Open(tb, server)
	admin.SetMaxIdleConns(0)
	name := "ucpkit_test_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(tb.Context(), "CREATE DATABASE "+name+" TEMPLATE template0")
	require.NoError(tb, err)
	tb.Cleanup(func() {
		_, err := admin.ExecContext(context.WithoutCancel(tb.Context()), "DROP DATABASE "+name+" WITH (FORCE)")
		require.NoError(tb, err)
	})
	u.Path = "/" + name
	return u.String()
}

// Driver returns the name of the driver for a PostgreSQL URL or a SQLite path.
func Driver(dsn string) string {
	if strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://") {
		return "pgx"
	}
	return "sqlite"
}

// Open returns a pool with default settings, which is closed after the test. Open one database
// twice to have two replicas.
func Open(tb testing.TB, dsn string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(Driver(dsn), dsn)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Each runs fn in the subtests "sqlite" and "postgres", each with a fresh database for [Open].
func Each(t *testing.T, fn func(t *testing.T, dsn string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { fn(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { fn(t, Postgres(t)) })
}
