package location

import (
	"context"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/ucp"
)

// matcher holds one request's criteria, prepared to be tried on each store.
type matcher struct {
	terms
	index *index
	// among is the stores that can match: all that are listed, or those that serve the address.
	among          []*entry
	center, target geodesic.Point
	query          query
	amenities      []int32
	moments        map[*time.Location]moment
}

func (d *Directory) matcher(ctx context.Context, x *index, t terms) (m *matcher, err error) {
	if err := t.check(ctx, d.LocationCriteria()); err != nil {
		return nil, err
	}
	m = &matcher{terms: t, index: x, among: x.listed, query: parseQuery(t.Query)}
	if t.Distance != nil {
		m.center = pointOf(&t.Distance.Center)
	}
	if t.Filters.Hours != nil {
		m.moments = map[*time.Location]moment{}
	}
	for _, name := range distinct(t.Filters.Amenities) {
		number, ok := x.amenities[name]
		if !ok {
			number = -1
		}
		m.amenities = append(m.amenities, number)
	}
	switch s := t.Serves; {
	case s == nil:
	case s.Address != nil:
		m.among, err = x.serving(s.Address)
	case s.Point == nil:
		err = ucp.Invalid("$.serves", "needs a point or an address")
	case len(x.byRadius) == 0 && len(x.anywhere) > 0:
		err = ucp.Invalid("$.serves.point", "cannot be evaluated, since these stores serve postal codes or regions; send serves.address")
	default:
		m.target = pointOf(s.Point)
	}
	return m, err
}

// admits reports whether any listed store meets the criteria, apart from stock.
func (m *matcher) admits(s *entry) bool {
	_, among := slices.BinarySearchFunc(m.among, s, byOrder)
	if !among || !m.matches(s) {
		return false
	}
	return m.Distance == nil || s.hasPoint && geodesic.Within(m.center, s.point, m.Distance.Max)
}

// matches reports whether a store of m.among meets the criteria, apart from distance and stock.
func (m *matcher) matches(s *entry) bool {
	for _, number := range m.amenities {
		if !slices.Contains(s.amenities, number) {
			return false
		}
	}
	if !m.query.matches(s) || m.Serves != nil && m.Serves.Point != nil && !s.reaches(m.target) {
		return false
	}
	return m.Filters.Hours == nil || m.open(&s.hours)
}

func (m *matcher) open(s *schedule) bool {
	if s.zone == nil {
		return false
	}
	local, ok := m.moments[s.zone]
	if !ok {
		local = momentOf(m.Filters.Hours.OpenAt.In(s.zone))
		m.moments[s.zone] = local
	}
	return s.open(local)
}
