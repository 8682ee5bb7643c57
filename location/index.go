package location

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/fold"
	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// index is one set of stores, prepared for searching. It never changes once built.
type index struct {
	stores []entry
	listed []*entry          // those not hidden
	shown  map[string]*entry // the same, by id
	// amenities numbers the amenities that some store has.
	amenities map[string]int32
	coverage
}

// entry holds what a search reads of a store, close together.
type entry struct {
	location  *Location
	order     int32
	hasPoint  bool
	hidden    bool
	delivers  bool
	point     geodesic.Point
	radius    float64
	country   string // that it serves
	home      area   // where it is
	text      string // its folded words, with a space on both sides of each
	amenities []int32
	hours     schedule
}

func newIndex(stores []Store, z *zones) (*index, error) {
	const mostFaults = 20
	x := &index{
		stores: make([]entry, len(stores)), shown: make(map[string]*entry, len(stores)), amenities: map[string]int32{},
		coverage: coverage{byPostalCode: map[string][]*entry{}, byPrefix: map[string][]*entry{}, byRegion: map[string][]*entry{}, partly: map[string][]*entry{}},
	}
	var faults []error
	ids := make(map[string]bool, len(stores))
	for i := 0; i < len(stores) && len(faults) < mostFaults; i++ {
		s := &stores[i]
		err := x.add(i, s, z)
		if err == nil && ids[s.ID] {
			err = errors.New("an earlier store has the same ID")
		}
		if ids[s.ID] = true; err != nil {
			faults = append(faults, fmt.Errorf("location: Stores[%d] (%q): %w", i, s.ID, err))
		}
	}
	return x, errors.Join(faults...)
}

func (x *index) add(i int, s *Store, z *zones) (err error) {
	l := s.clone()
	if _, err := wire.Marshal(l, wire.Options{}); err != nil {
		return err
	}
	e := &x.stores[i]
	*e = entry{location: l, order: int32(i), hidden: s.Hidden, delivers: !s.PickupOnly, radius: s.Radius}
	if e.hours, err = z.schedule(l); err != nil {
		return err
	}
	switch {
	case s.Hidden && s.PickupOnly:
		return errors.New("a store that is Hidden and PickupOnly serves nobody; unset one")
	case s.Radius < 0 || math.IsNaN(s.Radius):
		return errors.New("its Radius must be a distance in metres, or zero")
	case l.Geo != nil:
		e.hasPoint, e.point = true, pointOf(l.Geo)
	case s.Radius > 0:
		return errors.New("its Radius needs a Geo to measure from")
	}
	home, known := parseArea(l.Address.AddressCountry, l.Address.AddressRegion)
	if !known {
		return errors.New("its Address.AddressCountry " + unknownCountry)
	}
	if err := x.cover(e, s, home); err != nil {
		return err
	}
	if !s.Hidden {
		x.list(e, home)
	}
	return nil
}

// list makes e searchable.
func (x *index) list(e *entry, home area) {
	l, a := e.location, &e.location.Address
	x.listed, x.shown[l.ID] = append(x.listed, e), e
	text := []string{
		l.Name, a.StreetAddress, a.ExtendedAddress, a.AddressLocality, a.AddressRegion, a.AddressCountry,
		a.PostalCode, ucp.NormalizePostalCode(a.PostalCode), home.country, home.region, namesByRegion()[home],
	}
	for name, amenity := range l.Amenities {
		if _, ok := x.amenities[name]; !ok {
			x.amenities[name] = int32(len(x.amenities))
		}
		e.amenities = append(e.amenities, x.amenities[name])
		text = append(text, amenity.Description)
	}
	words := strings.Join(text, " ")
	if spelt := umlauts.Replace(words); spelt != words {
		words += " " + spelt
	}
	e.home, e.text = home, " "+fold.Text(words)+" "
}

// umlauts spells them as people do whose keyboard has none: München is also Muenchen.
var umlauts = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "Ä", "ae", "Ö", "oe", "Ü", "ue")

func (s *Store) clone() *Location {
	l := s.Location
	l.Inputs, l.Extra, l.Amenities = nil, maps.Clone(l.Extra), maps.Clone(l.Amenities)
	l.Hours, l.ExceptionHours = slices.Clone(l.Hours), slices.Clone(l.ExceptionHours)
	if l.Geo != nil {
		l.Geo = new(*l.Geo)
	}
	return &l
}

// visible returns the stores with those ids that are not hidden, in that order, each once.
func (x *index) visible(ids []string) []*entry {
	stores := make([]*entry, 0, len(ids))
	seen := map[*entry]bool{}
	for _, id := range ids {
		if s := x.shown[id]; s != nil && !seen[s] {
			seen[s], stores = true, append(stores, s)
		}
	}
	return stores
}

func byOrder(a, b *entry) int { return cmp.Compare(a.order, b.order) }
