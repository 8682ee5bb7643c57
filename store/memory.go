package store

import (
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"
)

// DefaultMemoryBytes is the capacity of a zero [Memory].
const DefaultMemoryBytes = 256 << 20

// recordOverhead approximates what a record costs beside its strings and value.
const recordOverhead = 240

// Memory is a [Store] in the process's memory, for tests and demos: it is empty after a
// restart, and replicas do not share it. When full it refuses writes with [ErrFull], and evicts
// nothing that is live. The zero value is ready to use.
type Memory struct {
	// MaxBytes is the capacity. Zero means DefaultMemoryBytes. Set it before first use.
	MaxBytes int64

	mu       sync.RWMutex
	records  map[Key]*entry
	due      map[Key]*entry // those with a Due time
	expiring expiryHeap     // those with an Expires time
	bytes    int64
}

// NewMemory returns an empty [Memory] of the default capacity.
func NewMemory() *Memory { return new(Memory) }

type entry struct {
	Record
	position int // in the expiry heap
}

func (r *Record) expired(now time.Time) bool { return !r.Expires.IsZero() && !r.Expires.After(now) }

func (r *Record) size() int64 {
	if !r.Exists() {
		return 0
	}
	return int64(recordOverhead + len(r.Kind) + len(r.ID) + len(r.Owner) + cap(r.Value))
}

// Get implements [Store].
func (m *Memory) Get(ctx context.Context, key Key) (Record, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if e, ok := m.records[key]; ok && !e.expired(time.Now()) {
		return e.Record, ctx.Err()
	}
	return Record{Key: key}, ctx.Err()
}

// Commit implements [Store].
func (m *Memory) Commit(ctx context.Context, writes ...Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	var growth int64
	for i := range writes {
		var current Record
		if e, ok := m.records[writes[i].Key]; ok && !e.expired(now) {
			current = e.Record
		}
		if current.Version != writes[i].Expect {
			return ErrConflict
		}
		growth += writes[i].size() - current.size()
	}
	capacity := m.MaxBytes
	if capacity == 0 {
		capacity = DefaultMemoryBytes
	}
	for m.bytes+growth > capacity {
		if !m.removeExpired(now) {
			return ErrFull
		}
	}
	for i := range writes {
		if writes[i].Exists() {
			m.put(&writes[i].Record)
		} else {
			m.remove(writes[i].Key)
		}
	}
	return nil
}

// Due implements [Store].
func (m *Memory) Due(ctx context.Context, kind string, now time.Time, limit int) ([]Record, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var found []Record
	clock := time.Now()
	for _, e := range m.due {
		if e.Kind == kind && !e.Due.After(now) && !e.expired(clock) {
			found = append(found, e.Record)
		}
	}
	slices.SortFunc(found, func(a, b Record) int { return a.Due.Compare(b.Due) })
	return found[:max(0, min(limit, len(found)))], ctx.Err()
}

// Sweep implements [Store].
func (m *Memory) Sweep(ctx context.Context, limit int) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	removed := 0
	for now := time.Now(); removed < limit && m.removeExpired(now); {
		removed++
	}
	return removed, ctx.Err()
}

func (m *Memory) removeExpired(now time.Time) bool {
	if len(m.expiring) == 0 || !m.expiring[0].expired(now) {
		return false
	}
	m.remove(m.expiring[0].Key)
	return true
}

func (m *Memory) remove(key Key) {
	if e, ok := m.records[key]; ok {
		delete(m.records, key)
		m.unlist(e)
	}
}

func (m *Memory) put(r *Record) {
	if m.records == nil {
		m.records, m.due = map[Key]*entry{}, map[Key]*entry{}
	}
	e := m.records[r.Key]
	if e == nil {
		e = new(entry)
		m.records[r.Key] = e
	}
	m.unlist(e)
	e.Record = *r
	if !r.Due.IsZero() {
		m.due[r.Key] = e
	}
	if !r.Expires.IsZero() {
		heap.Push(&m.expiring, e)
	}
	m.bytes += e.size()
}

// unlist takes e out of all but the records.
func (m *Memory) unlist(e *entry) {
	if !e.Due.IsZero() {
		delete(m.due, e.Key)
	}
	if !e.Expires.IsZero() {
		heap.Remove(&m.expiring, e.position)
	}
	m.bytes -= e.size()
}

// expiryHeap orders entries by Expires, soonest first.
type expiryHeap []*entry

func (h *expiryHeap) Len() int           { return len(*h) }
func (h *expiryHeap) Less(i, j int) bool { return (*h)[i].Expires.Before((*h)[j].Expires) }

func (h *expiryHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].position, s[j].position = i, j
}

func (h *expiryHeap) Push(x any) {
	e := x.(*entry)
	e.position = len(*h)
	*h = append(*h, e)
}

func (h *expiryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
