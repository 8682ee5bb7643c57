package location

import (
	"container/heap"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ucpkit/ucpkit/internal/cursor"
	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/ucp"
)

// page returns a page of the stores that match. Its cursor names the store that starts the next
// one, so paging neither repeats nor skips when other stores open, close or run out of stock.
func (d *Directory) page(ctx context.Context, m *matcher, favourites []*entry, req ucp.PageRequest) ([]*entry, *ucp.Page, error) {
	search := m.digest()
	_, startID, err := cursor.Read(req.Cursor, search)
	if err != nil {
		return nil, nil, err
	}
	start := m.index.shown[startID]
	if startID != "" && (start == nil || m.Distance != nil && !start.hasPoint) {
		return nil, nil, cursor.Invalid()
	}
	r := rankings.Get().(*ranking)
	defer r.release()
	total := r.fill(m, favourites, start)

	limit, page := cursor.Limit(req, len(m.among)), new(ucp.Page)
	var stores []*entry
	if items := m.Filters.Items; len(items) == 0 {
		stores, page.TotalCount = r.take(limit+1), &total
	} else if stores, err = d.takeStocked(ctx, r, limit+1, items); err != nil {
		return nil, nil, err
	}
	if len(stores) > limit {
		page.HasNextPage, page.Cursor = true, cursor.New(search, 0, stores[limit].location.ID)
		stores = stores[:limit]
	}
	return stores, page, nil
}

// takeStocked returns the first n stores of r that have items, or more. It asks about the best
// few, then a few more. If the items are that scarce it asks about all the rest at once, which
// spares ranking the stores that lack them.
func (d *Directory) takeStocked(ctx context.Context, r *ranking, n int, items []string) ([]*entry, error) {
	var stores []*entry
	first := max(n, 32)
	for _, size := range []int{first, 4 * first} {
		batch, err := d.stocked(ctx, r.take(size), items)
		if stores = append(stores, batch...); err != nil || len(stores) >= n {
			return stores, err
		}
	}
	rest := make([]*entry, r.Len())
	for i := range r.list {
		rest[i] = r.list[i].store
	}
	rest, err := d.stocked(ctx, rest, items)
	if err != nil {
		return nil, err
	}
	kept := 0
	for _, c := range r.list { // Both lists are in the same order.
		if kept < len(rest) && rest[kept] == c.store {
			r.list[kept] = c
			kept++
		}
	}
	r.list = slices.Delete(r.list, kept, r.Len())
	heap.Init(r)
	return append(stores, r.take(n-len(stores))...), nil
}

// candidate is a store with its place in the results.
type candidate struct {
	store *entry
	// distance is a lower bound until exact is set. Most stores are never measured exactly.
	distance  float64
	exact     bool
	favourite int32 // its rank among the shopper's saved stores
	order     int32
}

func (a *candidate) before(b *candidate) bool {
	switch {
	case a.favourite != b.favourite:
		return a.favourite < b.favourite
	case a.distance != b.distance:
		return a.distance < b.distance
	}
	return a.order < b.order
}

// ranking is a heap of candidates: a page needs only the first few in order.
type ranking struct {
	list   []candidate
	center geodesic.Point
}

var rankings = sync.Pool{New: func() any { return new(ranking) }}

func (r *ranking) release() {
	clear(r.list)
	*r = ranking{list: r.list[:0]}
	rankings.Put(r)
}

// fill gathers the stores that match, from start on, and counts all that match.
func (r *ranking) fill(m *matcher, favourites []*entry, start *entry) (total int) {
	r.center = m.center
	ranks := make(map[*entry]int32, len(favourites))
	for i, s := range favourites {
		ranks[s] = int32(i - len(favourites)) // Below the zero of all others.
	}
	first := candidate{favourite: math.MinInt32}
	if start != nil {
		first = candidate{store: start, favourite: ranks[start], order: start.order, exact: m.Distance == nil}
		r.measure(&first)
	}
	for _, s := range m.among {
		if !m.matches(s) {
			continue
		}
		c := candidate{store: s, favourite: ranks[s], order: s.order, exact: m.Distance == nil}
		if m.Distance != nil && !r.bound(&c, m.Distance.Max, first.distance) {
			continue
		}
		if total++; !c.before(&first) {
			r.list = append(r.list, c)
		}
	}
	heap.Init(r)
	return total
}

// bound reports whether c is within radius. It measures c exactly only if the bounds leave that
// in doubt, or on which side of the page's start it lies.
func (r *ranking) bound(c *candidate, radius, start float64) bool {
	if !c.store.hasPoint {
		return false
	}
	least, most := geodesic.Bounds(r.center, c.store.point)
	c.distance = least
	if least <= radius && radius < most || least <= start && start <= most {
		r.measure(c)
	}
	return c.distance <= radius
}

func (r *ranking) measure(c *candidate) {
	if !c.exact {
		c.distance, c.exact = geodesic.Distance(r.center, c.store.point), true
	}
}

// take removes the first n stores, or all that are left.
func (r *ranking) take(n int) []*entry {
	stores := make([]*entry, 0, min(n, r.Len()))
	for len(stores) < n && r.Len() > 0 {
		if top := &r.list[0]; top.exact {
			stores = append(stores, heap.Pop(r).(*entry))
		} else {
			r.measure(top)
			heap.Fix(r, 0)
		}
	}
	return stores
}

func (r *ranking) Len() int           { return len(r.list) }
func (r *ranking) Less(i, j int) bool { return r.list[i].before(&r.list[j]) }
func (r *ranking) Swap(i, j int)      { r.list[i], r.list[j] = r.list[j], r.list[i] }
func (r *ranking) Push(c any)         { r.list = append(r.list, c.(candidate)) }

func (r *ranking) Pop() any {
	last := len(r.list) - 1
	s := r.list[last].store
	r.list[last], r.list = candidate{}, r.list[:last]
	return s
}
