package storetest

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

const rivals = 16

// raceToCreate is the claim of an idempotency key: one rival wins, also over an expired record.
func raceToCreate(p *probe) {
	for round := range 20 {
		r := p.record(strconv.Itoa(round))
		if round%2 == 1 {
			p.put(store.Record{Key: r.Key, Expires: time.Now().Add(-time.Second)})
		}
		var winners atomic.Int32
		p.together(rivals, func(int) {
			w := r.Put()
			if p.try(w) {
				winners.Add(1)
				p.expect("read by the winner of a race", w.Record)
			} else {
				p.require(p.get(r.Key).Exists(), "the loser of a race to create cannot read the winner's record")
			}
		})
		p.require(winners.Load() == 1, "%d of %d rivals created the same record", winners.Load(), rivals)
	}
}

// raceToTransfer moves units between accounts, named in either order: none may be lost.
func raceToTransfer(p *probe) {
	const accounts, transfers = 5, 8
	var want [accounts]atomic.Int64
	read := func(i int) (store.Record, int64) {
		r := p.get(p.record(strconv.Itoa(i)).Key)
		balance, _ := strconv.ParseInt(string(r.Value), 10, 64) // absent is 0
		return r, balance
	}
	change := func(i int, by int64) store.Write {
		r, balance := read(i)
		if balance+by == 0 {
			return r.Delete()
		}
		r.Value = strconv.AppendInt(nil, balance+by, 10)
		return r.Put()
	}
	p.together(rivals, func(rival int) {
		random := rand.New(rand.NewPCG(uint64(rival), 0))
		for range transfers {
			pair := random.Perm(accounts)
			for !p.try(change(pair[0], -1), change(pair[1], +1)) {
				p.require(p.ctx.Err() == nil, "a transfer never stopped conflicting")
			}
			want[pair[0]].Add(-1)
			want[pair[1]].Add(+1)
		}
	})
	for i := range accounts {
		_, balance := read(i)
		p.require(balance == want[i].Load(), "an update was lost: a balance is %d, and its commits add up to %d", balance, want[i].Load())
	}
}

// raceBesideConflicts holds that one caller's conflict or cancellation is no other's.
func raceBesideConflicts(p *probe) {
	taken := p.put(p.record("taken"))
	p.together(3*rivals, func(i int) {
		own := p.record(strconv.Itoa(i))
		for round := range 10 {
			switch i % 3 {
			case 0:
				own = p.put(own)
				p.expect("read by its only writer", own)
			case 1:
				p.conflict("a batch with a stale write", own.Put(), p.record("taken").Put())
				p.absent("a create in a refused batch", own.Key)
			default:
				ctx, cancel := context.WithTimeout(p.ctx, time.Duration(round)*200*time.Microsecond)
				_ = p.store.Commit(ctx, p.record(own.ID+"."+strconv.Itoa(round)).Put()) // either outcome is right
				cancel()
			}
		}
	})
	p.expect("after many refused writes", taken)
}

// raceWithSweep holds that a sweep spares a record created where an expired one lay.
func raceWithSweep(p *probe) {
	var writers atomic.Int32
	writers.Store(rivals)
	p.together(rivals+1, func(i int) {
		if i == rivals {
			for writers.Load() > 0 {
				p.sweep(5)
			}
			return
		}
		defer writers.Add(-1)
		r := p.record(strconv.Itoa(i))
		for range 10 {
			r.Expires = time.Now().Add(-time.Second)
			p.put(r)
			r = p.put(p.record(r.ID))
			p.expect("created during a sweep", r)
		}
	})
}
