package sqlstore

import (
	"database/sql"
	"strconv"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// postgresDialect sends a whole group in one run of one statement, whatever its size. Drivers
// share no way to pass arrays of bytes, so $2 holds the bytes of all rows end to end, and arrays
// of numbers, written as text, say where each field starts.
func postgresDialect() *dialect {
	const key = `convert_from(substring(data FROM at_kind FOR at_id - at_kind), 'UTF8'),
		substring(data FROM at_id FOR at_rest - at_id)`
	return &dialect{
		name: PostgreSQL,
		words: []string{
			"{text}", `TEXT COLLATE "C"`,
			"{bytes}", "BYTEA",
			// The LIMIT keeps the planner to one index probe a key, whatever its statistics say.
			"{keyed}", `(SELECT $2::bytea) AS d (data), unnest($3::int[], $4::int[], $5::int[]) AS i (at_kind, at_id, at_rest),
				LATERAL (SELECT * FROM {p}records WHERE (kind, id) = (` + key + `) LIMIT 1) AS r WHERE true`,
			"{rows}", `SELECT ` + key + `, version, substring(data FROM at_rest FOR at_value - at_rest),
					expires, due, substring(data FROM at_value FOR at_end - at_value)
				FROM (SELECT $2::bytea) AS d (data),
					unnest($3::int[], $4::int[], $5::int[], $6::int[], $7::int[], $8::bigint[], $9::bigint[], $10::bigint[])
					AS i (at_kind, at_id, at_rest, at_value, at_end, version, expires, due)`,
			// The server would keep a plan made for a tiny table, which reads all of it, until it
			// next analyzes, however fast the table grows meanwhile. This condition is always
			// true, and looks costly only to a plan meant for reuse, so none is reused.
			"{replan}", "AND ($1::bigint IS NOT NULL OR (SELECT count(*) FROM generate_series(1, 2000000)) > 0)",
			"{row}", "ctid",
			"{among}", "= ANY (ARRAY",
			"{unlocked}", "FOR UPDATE SKIP LOCKED",
		},
		// The server frees the rows of a replica that freezes or is cut off in mid-transaction.
		begin:       "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'",
		lockSchema:  "SELECT pg_advisory_xact_lock(x'7563706b6974'::bigint)", // "ucpkit"
		countTables: "SELECT count(*) FROM pg_catalog.pg_class WHERE relname = $1 AND pg_table_is_visible(oid)",
		bindKeys:    packKeys,
		bindWrites:  packWrites,
		// After a failover the connection may be alive, but to a server that only reads.
		abandon: discard,
	}
}

func packKeys(now time.Time, keys []store.Key) [][]any {
	p := packer{data: make([]byte, 0, 64*len(keys)), arrays: make([][]byte, 3)}
	for _, key := range keys {
		p.key(key)
	}
	return p.args(now)
}

func packWrites(now time.Time, writes []store.Write) [][]any {
	size := 0
	for i := range writes {
		size += len(writes[i].Kind) + len(writes[i].ID) + len(writes[i].Owner) + len(writes[i].Value)
	}
	p := packer{data: make([]byte, 0, size), arrays: make([][]byte, 8)}
	for i := range writes {
		w := &writes[i]
		p.key(w.Key)
		p.data = append(p.data, w.Owner...)
		p.mark()
		p.data = append(p.data, w.Value...)
		p.mark()
		expires, due := times(w)
		p.number(sql.NullInt64{Int64: w.Version, Valid: true})
		p.number(expires)
		p.number(due)
	}
	return p.args(now)
}

// packer deals numbers to its arrays in turn, so that each row adds one to each.
type packer struct {
	data   []byte
	arrays [][]byte
	dealt  int
}

func (p *packer) key(key store.Key) {
	p.mark()
	p.data = append(p.data, key.Kind...)
	p.mark()
	p.data = append(p.data, key.ID...)
	p.mark()
}

// mark adds the position of the next byte, counted from 1.
func (p *packer) mark() { p.number(sql.NullInt64{Int64: int64(len(p.data)) + 1, Valid: true}) }

func (p *packer) number(n sql.NullInt64) {
	array := &p.arrays[p.dealt%len(p.arrays)]
	p.dealt++
	if len(*array) > 0 {
		*array = append(*array, ',')
	}
	if n.Valid {
		*array = strconv.AppendInt(*array, n.Int64, 10)
	} else {
		*array = append(*array, "NULL"...)
	}
}

func (p *packer) args(now time.Time) [][]any {
	args := []any{micros(now), p.data}
	for _, array := range p.arrays {
		args = append(args, "{"+string(array)+"}")
	}
	return [][]any{args}
}
