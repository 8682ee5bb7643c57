package sqlstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

func dialectOf(dsn string) sqlstore.Dialect {
	if dbtest.Driver(dsn) == "pgx" {
		return sqlstore.PostgreSQL
	}
	return sqlstore.SQLite
}

func TestBadOptionsNameTheField(t *testing.T) {
	db := dbtest.Open(t, dbtest.SQLite(t))
	for _, prefix := range []string{"Shop_", "1_", "a-b", "a b", "a;--", `a"`, "public.ucp_", "ucp_\n", "pg_", "sqlite_x", strings.Repeat("a", 41)} {
		_, err := sqlstore.New(t.Context(), db, sqlstore.Options{Prefix: prefix})
		require.ErrorContains(t, err, "Prefix")
		_, err = sqlstore.DDL(sqlstore.SQLite, prefix)
		require.ErrorContains(t, err, "Prefix")
	}
	_, err := sqlstore.New(t.Context(), db, sqlstore.Options{Timeout: -1})
	require.ErrorContains(t, err, "Timeout")
	_, err = sqlstore.New(t.Context(), nil, sqlstore.Options{})
	require.ErrorContains(t, err, "db is nil")
	_, err = sqlstore.DDL("mysql", "")
	require.ErrorContains(t, err, "mysql")
	_, err = sqlstore.New(t.Context(), dbtest.Open(t, filepath.Join(t.TempDir(), "missing", "shop.db")), sqlstore.Options{})
	require.ErrorContains(t, err, "unable to open")
}

func TestReplicasMigrateTogetherAndPrefixesKeepShopsApart(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		for _, prefix := range []string{"a_", "b_", "c", strings.Repeat("z", 40)} {
			require.NoError(t, share(8, 8, func() error {
				db := dbtest.Open(t, dsn)
				defer db.Close()
				_, err := sqlstore.New(t.Context(), db, sqlstore.Options{Prefix: prefix})
				return err
			}))
			st, err := sqlstore.New(t.Context(), dbtest.Open(t, dsn), sqlstore.Options{Prefix: prefix})
			require.NoError(t, err)
			require.NoError(t, st.Commit(t.Context(), cart("same").Put()))
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		db := dbtest.Open(t, dsn)
		require.NoError(t, open(t, db).Commit(t.Context(), cart("a").Put()))
		run(t, db, "INSERT INTO ucp_migrations VALUES (999)")
		for _, manual := range []bool{false, true} {
			_, err := sqlstore.New(t.Context(), db, sqlstore.Options{ManualMigrations: manual})
			require.ErrorIs(t, err, sqlstore.ErrNewerFormat)
			require.ErrorContains(t, err, "999")
		}
		require.Equal(t, 1, carts(t, db))
	})
}

func TestTheHostsTablesAreLeftAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		db := dbtest.Open(t, dsn)
		run(t, db, "CREATE TABLE a_migrations (name TEXT); CREATE TABLE b_records (name TEXT)")
		_, err := sqlstore.New(t.Context(), db, sqlstore.Options{Prefix: "a_"})
		require.ErrorContains(t, err, "Options.Prefix")
		_, err = sqlstore.New(t.Context(), db, sqlstore.Options{Prefix: "b_"})
		require.ErrorContains(t, err, "already exists")
		run(t, db, "CREATE TABLE b_migrations (name TEXT)") // the failed migration left nothing
	})
}

func TestManualMigrations(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		db, opts := dbtest.Open(t, dsn), sqlstore.Options{Prefix: "shop_", ManualMigrations: true}
		_, err := sqlstore.New(t.Context(), db, opts)
		require.ErrorContains(t, err, "sqlstore.DDL from index 0")

		scripts, err := sqlstore.DDL(dialectOf(dsn), opts.Prefix)
		require.NoError(t, err)
		for _, script := range scripts {
			run(t, db, script)
		}
		st, err := sqlstore.New(t.Context(), db, opts)
		require.NoError(t, err)
		require.NoError(t, keyedWrite(t.Context(), st))
	})
}

// The fixtures are frozen: every later release must open them.
func TestFormat1Opens(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		fixture, err := os.ReadFile("testdata/format1." + string(dialectOf(dsn)) + ".sql")
		require.NoError(t, err)
		scripts, err := sqlstore.DDL(dialectOf(dsn), "")
		require.NoError(t, err)
		require.True(t, strings.HasPrefix(string(fixture), scripts[0]), "a released migration has changed")

		db := dbtest.Open(t, dsn)
		run(t, db, string(fixture))
		st := open(t, db)
		want := store.Record{
			Key: store.Key{Kind: "cart", ID: "a\x00\xff"}, Version: 7, Owner: "al", Value: []byte("{}"),
			Expires: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).Local(), Due: time.Unix(1, 500_000_000),
		}
		due, err := st.Due(t.Context(), "cart", time.Now(), 10)
		require.NoError(t, err)
		assert.Equal(t, []store.Record{want}, due)
		assert.True(t, exists(t, st, "b"))
		assert.False(t, exists(t, st, "c"), "it has expired")
		assert.NoError(t, st.Commit(t.Context(), want.Put()))
	})
}

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)

	db, _ := sql.Open("sqlite", filepath.Join(dir, "shop.db")) // import _ "modernc.org/sqlite"
	defer db.Close()
	st, err := sqlstore.New(ctx, db, sqlstore.Options{})
	if err != nil {
		log.Print(err)
		return
	}

	note := store.Record{Key: store.Key{Kind: "note", ID: "1"}, Value: []byte("kept")}
	fmt.Println(st.Commit(ctx, note.Put()))
	note, _ = st.Get(ctx, note.Key)
	fmt.Println(string(note.Value))
	// Output:
	// <nil>
	// kept
}
