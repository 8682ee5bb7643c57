// Package sqlstore is a [store.Store] on SQLite or PostgreSQL, over a [*sql.DB] that you open
// and close. It imports no driver.
//
// The pool needs no tuning. Concurrent reads share a query and concurrent writes share a
// transaction, so a store uses two connections at most, however many callers it has.
package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

const (
	defaultTimeout = 10 * time.Second
	// sweepRows is how many rows one transaction of a sweep removes while writers wait.
	sweepRows = 500
)

// Options configures a [Store]. The zero value suits most.
type Options struct {
	// Prefix starts the name of every table and index: up to 40 lower-case letters, digits and
	// underscores, a letter first. Empty means "ucp_". Shops that share a database need one each.
	Prefix string
	// ManualMigrations keeps [New] from creating or altering tables: it fails unless the
	// statements of [DDL] have been applied.
	ManualMigrations bool
	// Timeout is how long one query or transaction may take before its callers get an error and
	// its connection is given up. Zero means 10 seconds.
	Timeout time.Duration
}

// Store is a [store.Store] in a SQL database. It has nothing to close: it holds connections and
// goroutines only while calls are in progress. A call returns as soon as its context ends; a
// Commit cut short in that way may still be applied, whole.
type Store struct {
	db      *sql.DB
	dialect *dialect
	sql     statements
	timeout time.Duration

	reads, writes lane
	courtesy      courtesy // used by the write lane alone
}

var _ store.Store = (*Store)(nil)

// New returns a store in db, which is SQLite 3.35 or later or PostgreSQL. It creates or upgrades
// the tables, safely when replicas start together, and refuses those of a newer release with
// [ErrNewerFormat]. It puts a SQLite file in WAL mode, and changes no other setting of db.
func New(ctx context.Context, db *sql.DB, opts Options) (*Store, error) {
	if db == nil {
		return nil, errors.New("sqlstore: db is nil; pass what sql.Open returned")
	}
	if opts.Timeout < 0 {
		return nil, errors.New("sqlstore: Options.Timeout is negative; leave it zero for the default")
	}
	prefix, err := checkPrefix(opts.Prefix)
	if err != nil {
		return nil, err
	}
	d, err := detect(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, dialect: d, sql: d.statements(prefix), timeout: cmp.Or(opts.Timeout, defaultTimeout)}
	s.reads.serve, s.writes.serve = s.getGroup, s.commitGroup
	if d.name == SQLite {
		if err := s.useWAL(ctx); err != nil {
			return nil, failure("open", err)
		}
	}
	if err := s.migrate(ctx, prefix, opts.ManualMigrations); err != nil {
		return nil, failure("migrate", err)
	}
	return s, nil
}

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, key store.Key) (store.Record, error) {
	absent := store.Record{Key: key}
	if checkKey(key) != nil {
		return absent, failure("get", ctx.Err())
	}
	c := &call{record: absent}
	if err := s.reads.do(ctx, c); err != nil {
		return absent, failure("get", err)
	}
	return c.record, nil
}

// getGroup answers the Get calls of one group.
func (s *Store) getGroup(ctx context.Context, calls []*call) {
	keys := make([]store.Key, 0, len(calls))
	found := make(map[store.Key]store.Record, len(calls))
	for _, c := range calls {
		if _, ok := found[c.record.Key]; !ok {
			found[c.record.Key] = c.record
			keys = append(keys, c.record.Key)
		}
	}
	err := s.withConn(ctx, s.timeout, func(ctx context.Context, conn *sql.Conn) error {
		return query(ctx, conn, s.sql.get, s.dialect.bindKeys(time.Now(), keys), func(rows *sql.Rows) error {
			r, err := scanRecord(rows)
			found[r.Key] = r
			return err
		})
	})
	for _, c := range calls {
		c.record = found[c.record.Key]
		c.finish(err)
	}
}

// Due implements [store.Store].
func (s *Store) Due(ctx context.Context, kind string, now time.Time, limit int) ([]store.Record, error) {
	if limit <= 0 || checkKey(store.Key{Kind: kind}) != nil {
		return nil, failure("list due records", ctx.Err())
	}
	var found []store.Record
	err := s.reads.alone(ctx, func(ctx context.Context) error {
		return s.withConn(ctx, s.timeout, func(ctx context.Context, conn *sql.Conn) error {
			found = nil
			args := [][]any{{micros(time.Now()), kind, micros(now), limit}}
			return query(ctx, conn, s.sql.due, args, func(rows *sql.Rows) error {
				r, err := scanRecord(rows)
				found = append(found, r)
				return err
			})
		})
	})
	if err != nil {
		return nil, failure("list due records", err)
	}
	return found, nil
}

// Sweep implements [store.Store]. It works in short transactions, between which writers go on.
func (s *Store) Sweep(ctx context.Context, limit int) (int, error) {
	total := 0
	for total < limit {
		want := min(limit-total, sweepRows)
		var removed int64
		err := s.writes.alone(ctx, func(ctx context.Context) error {
			return s.transact(ctx, s.timeout, func(ctx context.Context, conn *sql.Conn) (string, error) {
				res, err := conn.ExecContext(ctx, s.sql.sweep, micros(time.Now()), want)
				if err == nil {
					removed, err = res.RowsAffected()
				}
				return commit, err
			})
		})
		if err != nil {
			return total, failure("sweep", err)
		}
		total += int(removed)
		if int(removed) < want {
			break
		}
	}
	return total, nil
}

// failure says what was being done when err, if any, happened.
func failure(doing string, err error) error {
	if err == nil || errors.Is(err, store.ErrConflict) {
		return err
	}
	return fmt.Errorf("sqlstore: %s: %w", doing, err)
}
