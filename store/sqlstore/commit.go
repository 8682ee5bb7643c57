package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// versions holds the version of some records at one moment.
type versions map[store.Key]int64

// contradict reports whether one of the writes expects another version.
func (v versions) contradict(writes []store.Write) bool {
	for i := range writes {
		if current, ok := v[writes[i].Key]; ok && current != writes[i].Expect {
			return true
		}
	}
	return false
}

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, writes ...store.Write) error {
	if len(writes) == 0 {
		return failure("commit", ctx.Err())
	}
	// All that the database could refuse is refused here, where it fails no other caller.
	writes = slices.Clone(writes)
	sortByKey(writes)
	for i := range writes {
		if err := checkKey(writes[i].Key); err != nil {
			return failure("commit", err)
		}
		if i > 0 && writes[i].Key == writes[i-1].Key {
			return failure("commit", fmt.Errorf("two writes name the same record of kind %q", writes[i].Kind))
		}
	}
	return failure("commit", s.writes.do(ctx, &call{writes: writes}))
}

// commitGroup settles the Commit calls of one group. One transaction usually serves all. Calls
// that it proves stale get a conflict, and the rest, if any, go round again.
func (s *Store) commitGroup(ctx context.Context, calls []*call) {
	for len(calls) > 0 {
		var (
			round, rest []*call
			current     versions
			applied     bool
		)
		err := s.transact(ctx, s.timeout, func(ctx context.Context, conn *sql.Conn) (end string, err error) {
			var writes []store.Write
			round, rest, writes = nextRound(calls)
			current, err = s.overwrite(ctx, conn, writes)
			if applied = err == nil && !current.contradict(writes); !applied {
				return rollback, err
			}
			end = commit
			for i := range writes {
				current[writes[i].Key] = writes[i].Version
				if !writes[i].Exists() {
					end = s.sql.deleteAndCommit
				}
			}
			return end, nil
		})
		if err != nil {
			finishAll(calls, err)
			return
		}
		if applied {
			finishAll(round, nil)
		} else {
			rest = append(round, rest...)
		}
		calls = slices.DeleteFunc(rest, func(c *call) bool {
			stale := current.contradict(c.writes)
			if stale {
				c.finish(store.ErrConflict)
			}
			return stale
		})
	}
}

// nextRound picks calls that have no key in common, and drops those whose callers have left.
// Their writes come in order of key: as all replicas lock rows in that order, none deadlock.
func nextRound(calls []*call) (round, rest []*call, writes []store.Write) {
	taken := make(map[store.Key]bool, 2*len(calls))
	for _, c := range calls {
		switch {
		case c.left.Load():
		case slices.ContainsFunc(c.writes, func(w store.Write) bool { return taken[w.Key] }):
			rest = append(rest, c)
		default:
			round, writes = append(round, c), append(writes, c.writes...)
			for i := range c.writes {
				taken[c.writes[i].Key] = true
			}
		}
	}
	sortByKey(writes)
	return round, rest, writes
}

// overwrite stores the writes whatever they expect, and returns the versions that they replaced.
// Writing before comparing locks absent records too, and spares a round trip.
func (s *Store) overwrite(ctx context.Context, conn *sql.Conn, writes []store.Write) (versions, error) {
	replaced := make(versions, len(writes))
	err := query(ctx, conn, s.sql.overwrite, s.dialect.bindWrites(time.Now(), writes), func(rows *sql.Rows) error {
		var (
			kind    string
			id      []byte
			version int64
		)
		err := rows.Scan(&kind, &id, &version)
		replaced[store.Key{Kind: kind, ID: string(id)}] = version
		return err
	})
	if err == nil && len(replaced) != len(writes) {
		err = fmt.Errorf("the database wrote %d rows of %d; remove any trigger or rule from the table", len(replaced), len(writes))
	}
	return replaced, err
}

func finishAll(calls []*call, err error) {
	for _, c := range calls {
		c.finish(err)
	}
}

func sortByKey(writes []store.Write) {
	slices.SortFunc(writes, func(a, b store.Write) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.ID, b.ID))
	})
}
