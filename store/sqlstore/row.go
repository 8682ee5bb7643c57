package sqlstore

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ucpkit/ucpkit/store"
)

// maxKindLength keeps a key within what PostgreSQL can index.
const maxKindLength = 255

// checkKey tells why no record can have a key.
func checkKey(key store.Key) error {
	if len(key.Kind) > maxKindLength || !utf8.ValidString(key.Kind) || strings.Contains(key.Kind, "\x00") {
		return errors.New("a kind must be UTF-8 text of up to 255 bytes, without NUL")
	}
	if len(key.ID) > store.MaxIDLength {
		return fmt.Errorf("an id of kind %q has %d bytes; the limit is %d", key.Kind, len(key.ID), store.MaxIDLength)
	}
	return nil
}

// micros returns t in microseconds since 1970, or the nearest time that can be so written.
func micros(t time.Time) int64 {
	const limit = math.MaxInt64/1_000_000 - 1
	if seconds := t.Unix(); seconds > limit || seconds < -limit {
		return max(-limit, min(seconds, limit)) * 1_000_000
	}
	return t.UnixMicro()
}

// times returns the expires and due columns of a write. A deletion passes through the table as a
// row of version 0 that expired at 0, by which its transaction finds and removes it.
func times(w *store.Write) (expires, due sql.NullInt64) {
	if !w.Exists() {
		return sql.NullInt64{Valid: true}, sql.NullInt64{}
	}
	return sql.NullInt64{Int64: micros(w.Expires), Valid: !w.Expires.IsZero()},
		sql.NullInt64{Int64: micros(w.Due), Valid: !w.Due.IsZero()}
}

// scanRecord reads the columns of a record.
func scanRecord(rows *sql.Rows) (store.Record, error) {
	var (
		r            store.Record
		id, owner    []byte
		expires, due sql.NullInt64
	)
	if err := rows.Scan(&r.Kind, &id, &r.Version, &owner, &expires, &due, &r.Value); err != nil {
		return store.Record{}, err
	}
	r.ID, r.Owner = string(id), string(owner)
	if expires.Valid {
		r.Expires = time.UnixMicro(expires.Int64)
	}
	if due.Valid {
		r.Due = time.UnixMicro(due.Int64)
	}
	return r, nil
}
