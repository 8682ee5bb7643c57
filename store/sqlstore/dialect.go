package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// Dialect names a database, for [DDL].
type Dialect string

// The databases that a store can use.
const (
	SQLite     Dialect = "sqlite"
	PostgreSQL Dialect = "postgres"
)

// dialect is all that differs between the databases.
type dialect struct {
	name Dialect
	// words pairs each {word} of the shared statements with its spelling.
	words []string
	// begin starts a write transaction.
	begin string
	// lockSchema makes a transaction the only one to migrate, where begin does not.
	lockSchema string
	// countTables counts the tables named $1.
	countTables string
	// bindKeys and bindWrites return the arguments for each run of a statement that has {keyed}
	// or {rows}. The first is always the time.
	bindKeys   func(time.Time, []store.Key) [][]any
	bindWrites func(time.Time, []store.Write) [][]any
	// abandon leaves no transaction open on a connection that has failed.
	abandon func(*sql.Conn)
}

// statements is the SQL of one store.
type statements struct {
	get, due, overwrite, deleteAndCommit, sweep string
}

func (d *dialect) statements(prefix string) statements {
	const (
		columns = "kind, id, version, owner, expires, due, value"
		live    = "(r.expires IS NULL OR r.expires > $1)"
	)
	return statements{
		get: d.spell(prefix, `SELECT `+columns+` FROM {keyed} AND `+live+` {replan}`),
		due: d.spell(prefix, `SELECT `+columns+` FROM {p}records AS r
			WHERE `+live+` AND kind = $2 AND due <= $3 {replan} ORDER BY due LIMIT $4`),
		overwrite: d.spell(prefix, `INSERT INTO {p}records AS r (`+columns+`) {rows}
			ON CONFLICT (kind, id) DO UPDATE SET
				replaced = CASE WHEN `+live+` THEN r.version ELSE 0 END, version = excluded.version,
				owner = excluded.owner, expires = excluded.expires, due = excluded.due, value = excluded.value
			RETURNING kind, id, replaced`),
		deleteAndCommit: d.spell(prefix, `DELETE FROM {p}records WHERE expires = 0 AND version = 0; `+commit),
		sweep: d.spell(prefix, `DELETE FROM {p}records WHERE {row} {among}
			(SELECT {row} FROM {p}records WHERE expires <= $1 {replan} ORDER BY expires LIMIT $2 {unlocked}))`),
	}
}

// spell turns a shared statement into the dialect's.
func (d *dialect) spell(prefix, text string) string {
	return strings.ReplaceAll(strings.NewReplacer(d.words...).Replace(text), "{p}", prefix)
}

// detect asks db what it is, by a query that leaves no error in a server's log.
func detect(ctx context.Context, db *sql.DB) (*dialect, error) {
	var version string
	err := db.QueryRowContext(ctx, "SELECT version()").Scan(&version)
	switch {
	case err != nil && (strings.Contains(err.Error(), "no such function") || locked(err)):
		return sqliteDialect(), nil
	case err != nil:
		return nil, failure("reach the database", err)
	case strings.HasPrefix(version, "PostgreSQL"):
		return postgresDialect(), nil
	}
	return nil, fmt.Errorf("sqlstore: the database calls itself %q; use SQLite or PostgreSQL, or implement store.Store", version)
}
