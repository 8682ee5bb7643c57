// Package store is the storage contract behind carts, checkouts, orders, webhooks and replay
// records: versioned records, written in atomic batches.
//
// [Memory] serves tests and demos, and package sqlstore serves SQLite and PostgreSQL. To bring
// another database, implement [Store] and run package storetest on it.
package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

var (
	// ErrConflict reports that a record was not at the version that a write expected. Nothing
	// was written.
	ErrConflict = errors.New("store: the record has changed")
	// ErrFull reports that a bounded store has no room. Nothing was written.
	ErrFull = errors.New("store: full")
)

// Store keeps records. Its methods are called concurrently, from any number of processes. A
// record past its Expires time is absent to every method, whether or not it has been swept.
// Times are kept to the millisecond or better. Any error but ErrConflict counts as an outage.
type Store interface {
	// Get returns the latest committed record. For an absent one it returns a Record that has
	// only its Key, and no error. The caller does not modify the Value.
	Get(ctx context.Context, key Key) (Record, error)
	// Commit applies all of the writes durably, or none. Each names another key. It returns
	// ErrConflict if any record is not at the version its write expects.
	Commit(ctx context.Context, writes ...Write) error
	// Due returns up to limit records of one kind whose Due time is set and not after now,
	// earliest first.
	Due(ctx context.Context, kind string, now time.Time, limit int) ([]Record, error)
	// Sweep removes up to limit expired records, and returns how many it removed.
	Sweep(ctx context.Context, limit int) (int, error)
}

// Key names a record. Both parts are compared byte for byte. An ID may come straight from a
// caller: it can hold any bytes, NUL included, up to [MaxIDLength] of them.
type Key struct {
	Kind string
	ID   string
}

// MaxIDLength is the longest [Key] ID that a store must hold, in bytes.
const MaxIDLength = 1024

// Record is one stored value.
type Record struct {
	Key
	// Version is new on each write and never comes back, so that a deleted and recreated record
	// is not mistaken for the old one. It has no order. Zero means absent.
	Version int64
	// Owner is the shopper whose data this is, or empty.
	Owner string
	// Value is opaque to the store.
	Value []byte
	// Expires is when the record ceases to exist. Zero means never.
	Expires time.Time
	// Due is when background work should next look at the record. Zero means never.
	Due time.Time
}

// Exists reports whether the record was found.
func (r Record) Exists() bool { return r.Version != 0 }

// Put returns the write that stores r as it now is, provided that nobody has written since r
// was read. A record that was never read must still be absent.
func (r Record) Put() Write {
	w := Write{Record: r, Expect: r.Version}
	w.Version = rand.Int64() | 1
	return w
}

// Delete returns the write that removes r, provided that nobody has written since r was read.
func (r Record) Delete() Write {
	return Write{Record: Record{Key: r.Key}, Expect: r.Version}
}

// Write is one conditional change, made by [Record.Put] or [Record.Delete].
type Write struct {
	// Record is the state after the write. A zero Version deletes. Nobody modifies the Value
	// afterwards, so a store may keep it.
	Record
	// Expect is the version that must be current. Zero demands that the record be absent.
	Expect int64
}
