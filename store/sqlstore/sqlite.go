package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// sqliteDialect runs a statement once for each row, since there are no round trips to save.
func sqliteDialect() *dialect {
	return &dialect{
		name: SQLite,
		words: []string{
			"$", "?",
			"{text}", "TEXT",
			"{bytes}", "BLOB",
			"{keyed}", "{p}records AS r WHERE kind = ?2 AND id = ?3",
			"{rows}", "VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8)",
			"{replan}", "",
			"{row}", "rowid",
			"{among}", "IN (SELECT * FROM",
			"{unlocked}", "",
		},
		begin:       "BEGIN IMMEDIATE",
		countTables: "SELECT count(*) FROM sqlite_master WHERE name = ?1",
		bindKeys: func(now time.Time, keys []store.Key) [][]any {
			lists := make([][]any, len(keys))
			for i, key := range keys {
				lists[i] = []any{micros(now), key.Kind, []byte(key.ID)}
			}
			return lists
		},
		bindWrites: func(now time.Time, writes []store.Write) [][]any {
			lists := make([][]any, len(writes))
			for i := range writes {
				w := &writes[i]
				expires, due := times(w)
				value := w.Value
				if value == nil {
					value = []byte{} // nil would be NULL
				}
				lists[i] = []any{micros(now), w.Kind, []byte(w.ID), w.Version, []byte(w.Owner), expires, due, value}
			}
			return lists
		},
		abandon: func(conn *sql.Conn) {
			// The connection is kept if it can be: in memory, it is the database.
			_, err := conn.ExecContext(context.Background(), rollback)
			if err != nil && !strings.Contains(err.Error(), "no transaction is active") {
				discard(conn)
			}
		},
	}
}

// locked reports SQLITE_BUSY or SQLITE_LOCKED by SQLite's own words, which every driver repeats.
func locked(err error) bool {
	text := err.Error()
	return strings.Contains(text, "database is locked") || strings.Contains(text, "database table is locked")
}

// useWAL lets readers work beside the writer. The mode stays with the file. A database that
// cannot have it is not a file that connections share, so it must have only one.
func (s *Store) useWAL(ctx context.Context) error {
	var mode string
	err := s.withConn(ctx, 0, func(ctx context.Context, conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode)
	})
	if err == nil && mode != "wal" && s.db.Stats().MaxOpenConnections != 1 {
		return fmt.Errorf("this SQLite database cannot use WAL (its journal mode is %q), so it is probably in memory or temporary, "+
			"and each connection may see a different one; open a file, or call db.SetMaxOpenConns(1)", mode)
	}
	return err
}

// courtesy keeps SQLite's write lock free for a fifth of the time. Other writers of the file
// only poll for it, ten times a second under busy_timeout, and would starve behind a busy store.
type courtesy struct {
	owed     time.Duration
	released time.Time
}

// held records that the lock was taken at since, and is released now.
func (c *courtesy) held(since time.Time) {
	const most = 100 * time.Millisecond // longer than any poll's interval helps nobody
	now := time.Now()
	c.owed = min(most, max(0, c.owed-since.Sub(c.released))+now.Sub(since)/4)
	c.released = now
}

// pause returns how long to wait before taking the lock. Debts too short to sleep for add up.
func (c *courtesy) pause() time.Duration {
	if owed := c.owed - time.Since(c.released); owed >= time.Millisecond {
		return owed
	}
	return 0
}
