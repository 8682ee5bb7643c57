package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	commit   = "COMMIT"
	rollback = "ROLLBACK"

	// attempts gets past the two idle connections of a default pool, which a restart of the
	// server leaves dead.
	attempts = 3
)

// final marks a failure that another attempt would not mend, or might repeat the effect of.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// withConn runs fn on a connection. It tries again for as long as SQLite is locked, and a few
// times after any other failure that is not final. A zero timeout is none.
func (s *Store) withConn(ctx context.Context, timeout time.Duration, fn func(context.Context, *sql.Conn) error) error {
	for failures := 0; ; {
		err := s.attempt(ctx, timeout, fn)
		if err == nil {
			return nil
		}
		if locked(err) {
			// SQLite has no queue for its lock, and a busy rival leaves only short gaps.
			if err := sleep(ctx, rand.N(2*time.Millisecond)); err != nil {
				return fmt.Errorf("waiting for another writer of the SQLite file: %w", err)
			}
			continue
		}
		_, isFinal := errors.AsType[final](err)
		if failures++; isFinal || failures == attempts {
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, timeout time.Duration, fn func(context.Context, *sql.Conn) error) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return final{err}
	}
	defer conn.Close()
	if err = fn(ctx, conn); err == nil {
		return nil
	}
	s.dialect.abandon(conn)
	if ctx.Err() != nil {
		return final{err}
	}
	return err
}

// transact runs fn in a write transaction, which it ends with the statements that fn returns.
// It spells BEGIN itself because database/sql cannot ask SQLite for the write lock up front, nor
// send settings in the same round trip.
func (s *Store) transact(ctx context.Context, timeout time.Duration, fn func(context.Context, *sql.Conn) (end string, err error)) error {
	if s.dialect.name == SQLite {
		if err := sleep(ctx, s.courtesy.pause()); err != nil {
			return err
		}
	}
	return s.withConn(ctx, timeout, func(ctx context.Context, conn *sql.Conn) error {
		if _, err := conn.ExecContext(ctx, s.dialect.begin); err != nil {
			return err
		}
		defer s.courtesy.held(time.Now())
		end, err := fn(ctx, conn)
		if err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, end); err != nil {
			return final{err} // it may have committed
		}
		return nil
	})
}

// query runs a statement once for each list of arguments, and calls scan on every row.
func query(ctx context.Context, conn *sql.Conn, text string, argLists [][]any, scan func(*sql.Rows) error) error {
	run := func(ctx context.Context, args ...any) (*sql.Rows, error) {
		return conn.QueryContext(ctx, text, args...)
	}
	if len(argLists) > 1 {
		stmt, err := conn.PrepareContext(ctx, text)
		if err != nil {
			return err
		}
		defer stmt.Close()
		run = stmt.QueryContext
		// Only SQLite runs row by row, and watching a context would cost it two goroutines a row.
		ctx = context.WithoutCancel(ctx)
	}
	for _, args := range argLists {
		rows, err := run(ctx, args...)
		if err == nil {
			err = scanAll(rows, scan)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func scanAll(rows *sql.Rows, scan func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// discard closes a connection for good, which rolls back whatever it had begun.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
