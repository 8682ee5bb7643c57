package storetest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// noise returns bytes that do not compress, the same on every run.
func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func roundTrip(p *probe) {
	r := p.record("a")
	p.absent("before any write", r.Key)
	p.commit("an empty batch")

	r.Owner, r.Value = "shopper\x00\xff'é", noise(1<<20)
	r.Expires = time.Date(9999, 12, 31, 23, 59, 59, 987e6, time.UTC)
	r.Due = time.Date(2001, 2, 3, 4, 5, 6, 789e6, time.FixedZone("", -5*3600))
	r = p.put(r)
	p.expect("after a write of every field", r)

	r = p.put(store.Record{Key: r.Key, Version: r.Version})
	p.expect("after a write that clears every field", r)

	r.Owner, r.Value, r.Due, r.Expires = "another", []byte{0}, time.Unix(0, 0), time.Now().Add(time.Hour)
	r = p.put(r)
	p.expect("after a write that sets every field again", r)

	for _, version := range []int64{1, math.MaxInt64, math.MaxInt64 - 2} {
		w := r.Put()
		w.Version = version
		p.commit("a write at an extreme version", w)
		r = w.Record
		p.expect("at an extreme version", r)
	}
}

func keys(p *probe) {
	long := string(noise(store.MaxIDLength - 1))
	var records []store.Record
	for _, id := range []string{
		"", "a", "A", "a ", " a", "a\x00", "a\x00b", "a\x00c", "\x00", "\xff", "\xfe", "\ufffd", "é", "e\u0301", "e", "🛒",
		"1", "01", "1.0", "%", "_", "'", `"`, `\`, `\x61`, "$1", "?", "{a,b}", "NULL", "a/b", "a:b", "../a", "\n",
		long + "a", long + "b",
	} {
		records = append(records, p.record(id))
	}
	// These collide with the above where kind and id are joined, or kinds are folded.
	for _, key := range []store.Key{
		{Kind: p.kind + "a"}, {Kind: p.kind + "/a", ID: "b"}, {Kind: p.kind + ":a", ID: "b"}, {Kind: strings.ToUpper(p.kind), ID: "a"},
	} {
		records = append(records, store.Record{Key: key, Value: []byte(key.Kind)})
	}
	for i, r := range records {
		p.absent("a key that only resembles another", r.Key)
		records[i] = p.put(r)
	}
	for _, r := range records {
		p.expect("an odd key", r)
		p.commit("deleting an odd key", r.Delete())
		p.absent("an odd key after its deletion", r.Key)
	}
}

func versions(p *probe) {
	first := p.put(p.record("a"))
	p.conflict("creating a record that exists", p.record("a").Put())
	p.expect("after a refused create", first)

	second := p.put(first)
	p.conflict("a write at an old version", first.Put())
	p.expect("after a refused write", second)

	ghost := p.record("b")
	ghost.Version = second.Version
	p.conflict("updating a record that never existed", ghost.Put())
	p.absent("after a refused update", ghost.Key)
}

func deletion(p *probe) {
	old := p.put(p.record("a"))
	r := p.put(old)
	p.conflict("deleting at an old version", old.Delete())
	p.conflict("deleting, as absent, a record that exists", p.record("a").Delete())
	p.expect("after a refused delete", r)

	p.commit("deleting at the current version", r.Delete())
	p.absent("after a delete", r.Key)
	p.conflict("deleting twice", r.Delete())
	p.conflict("updating a deleted record", r.Put())
	p.commit("deleting, as absent, a record that is", p.record("a").Delete())

	again := p.put(p.record("a"))
	p.conflict("a write at a version from before the delete", r.Put())
	p.expect("after it is created again", again)
}

func atomicBatch(p *probe) {
	kept, doomed := p.put(p.record("k")), p.put(p.record("d"))
	// The stale write takes each place, in the batch and in order of key.
	for _, id := range []string{"a", "f", "z"} {
		p.put(p.record(id))
		for place := range 4 {
			writes := []store.Write{p.record("new").Put(), kept.Put(), doomed.Delete(), p.record(id).Put()}
			writes[place], writes[3] = writes[3], writes[place]
			p.conflict("a batch with one stale write", writes...)
			p.absent("a create in a refused batch", p.record("new").Key)
			p.expect("an update in a refused batch", kept)
			p.expect("a delete in a refused batch", doomed)
		}
	}
	writes := []store.Write{kept.Put(), doomed.Delete()}
	for i := range 600 {
		writes = append(writes, p.record(strconv.Itoa(i)).Put())
	}
	p.commit("a large batch", writes...)
	for _, w := range writes {
		p.expect("after a large batch", w.Record)
	}
}

func expiry(p *probe) {
	soon := time.Now().Add(200 * time.Millisecond)
	r, renewed := p.record("a"), p.record("b")
	r.Expires, r.Due, renewed.Expires = soon, time.Now(), time.Now().Add(time.Hour)
	r, renewed = p.put(r), p.put(renewed)
	p.expect("before its expiry", renewed)
	time.Sleep(time.Until(soon) + 5*time.Millisecond)

	p.absent("after its expiry", r.Key)
	p.require(len(p.due(r.Due.Add(time.Millisecond), 10)) == 0, "Due returned an expired record")
	p.conflict("updating an expired record", r.Put())
	p.conflict("deleting an expired record at its last version", r.Delete())
	p.expect("created over an expired record", p.put(p.record("a")))

	for _, past := range []time.Time{time.Now().Add(-time.Second), time.Unix(0, 0)} {
		renewed.Expires = past
		p.put(renewed)
		p.absent("written with an expiry in the past", renewed.Key)
		renewed = p.put(p.record("b"))
	}
}

func due(p *probe) {
	base := time.Now().Add(time.Hour).Truncate(time.Second)
	at := func(i int) time.Time { return base.Add(time.Duration(i) * time.Millisecond) }
	want := make([]store.Record, 5)
	for n, i := range []int{3, 0, 4, 2, 1} {
		r := p.record(strconv.Itoa(n))
		r.Owner, r.Due, r.Expires = "shopper", at(i), base.Add(-time.Minute) // due after it expires, which is yet to come
		want[i] = p.put(r)
	}
	p.put(p.record("never due"))
	p.put(store.Record{Key: store.Key{Kind: p.kind + ".other", ID: "a"}, Due: at(-1)})

	expect := func(when string, now time.Time, limit int, want ...store.Record) {
		got := p.due(now, limit)
		p.require(len(got) == len(want), "%s: Due returned %d records, want %d", when, len(got), len(want))
		for i := range got {
			p.same(when+", earliest first", got[i], want[i])
		}
	}
	expect("all due", at(9), 100, want...)
	expect("none due", at(-1), 100)
	expect("due at this very time", at(2), 100, want[:3]...)
	expect("with a limit", at(9), 2, want[:2]...)
	expect("with a limit of zero", at(9), 0)

	want[0].Due, want[1].Due = at(8), time.Time{}
	postponed := p.put(want[0])
	p.put(want[1])
	p.commit("deleting a due record", want[2].Delete())
	expect("after changes", at(9), 100, want[3], want[4], postponed)
}

func sweep(p *probe) {
	const expired = 7
	for earlier := 0; p.sweep(1000) > 0; earlier++ {
		p.require(earlier < 100, "Sweep never runs out of records to remove")
	}
	lasting, forever := p.record("lasting"), p.put(p.record("forever"))
	lasting.Expires = time.Now().Add(time.Hour)
	lasting = p.put(lasting)
	for i := range expired + 1 {
		r := p.record(strconv.Itoa(i))
		r.Expires = time.Now().Add(-time.Minute)
		p.put(r)
	}
	reborn := p.put(p.record("0"))

	// A store whose database expires records by itself may report fewer.
	total := p.sweep(0) + p.sweep(3) + p.sweep(3) + p.sweep(3)
	p.require(total <= expired, "Sweep removed %d records, when %d had expired", total, expired)
	p.require(p.sweep(3) == 0, "Sweep stopped short of its limit while expired records remained")
	for _, r := range []store.Record{lasting, forever, reborn} {
		p.expect("a live record after a sweep", r)
	}
}

func cancellation(p *probe) {
	ctx, cancel := context.WithCancel(p.ctx)
	cancel()
	r := p.record("a")
	_, getErr := p.store.Get(ctx, r.Key)
	_, dueErr := p.store.Due(ctx, p.kind, time.Now(), 1)
	_, sweepErr := p.store.Sweep(ctx, 1)
	for method, err := range map[string]error{"Get": getErr, "Due": dueErr, "Sweep": sweepErr, "Commit": p.store.Commit(ctx, r.Put())} {
		p.require(errors.Is(err, context.Canceled), "%s with a cancelled context returned %v; want context.Canceled", method, err)
	}
	p.absent("after a Commit with a cancelled context", r.Key)
}
