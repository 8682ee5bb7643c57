package location

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/ucp"
)

const unknownCountry = "is not a known country; use its two-letter ISO 3166-1 code, such as US"

// coverage finds the stores that serve a place. Each list is in the order of the stores.
type coverage struct {
	byPostalCode, byPrefix, byRegion map[string][]*entry
	longestPrefix                    int
	nationwide, byRadius             []*entry
	// partly holds, by region, the stores in it that serve some postal codes or a radius.
	partly map[string][]*entry
	// anywhere holds the stores that serve something.
	anywhere []*entry
}

func (c *coverage) cover(e *entry, s *Store, home area) error {
	served, known := parseArea(cmp.Or(s.Country, home.country), "")
	if !known {
		return errors.New("its Country " + unknownCountry)
	}
	e.country = served.country
	for i, text := range s.PostalCodes {
		text, prefix := strings.CutSuffix(strings.TrimSpace(text), "*")
		switch code := ucp.NormalizePostalCode(text); {
		case code == "" || strings.ContainsAny(text, "*,;"):
			return fmt.Errorf("its PostalCodes[%d] must be one postal code, or the start of one and then *", i)
		case prefix:
			c.byPrefix[code], c.longestPrefix = append(c.byPrefix[code], e), max(c.longestPrefix, len(code))
		default:
			c.byPostalCode[code] = append(c.byPostalCode[code], e)
		}
	}
	for i, text := range s.Regions {
		a, _ := parseArea(e.country, text)
		if a.region == "" {
			return fmt.Errorf("its Regions[%d] must be the name or code of a region; for all of them, set Nationwide", i)
		}
		c.byRegion[a.region] = append(c.byRegion[a.region], e)
	}
	if s.Nationwide {
		if e.country == "" {
			return errors.New("it is Nationwide, and needs a Country or an Address.AddressCountry")
		}
		c.nationwide = append(c.nationwide, e)
	}
	if s.Radius > 0 {
		c.byRadius = append(c.byRadius, e)
	}
	local := len(s.PostalCodes) > 0 || s.Radius > 0
	if local && home.country == e.country {
		c.partly[home.region] = append(c.partly[home.region], e)
	}
	if local || len(s.Regions) > 0 || s.Nationwide {
		c.anywhere = append(c.anywhere, e)
	}
	return nil
}

// covering yields the lists of stores that serve all of a postal code or region, in whatever country.
func (c *coverage) covering(region, postalCode string) iter.Seq[[]*entry] {
	return func(yield func([]*entry) bool) {
		more := yield(c.byPostalCode[postalCode]) && yield(c.byRegion[region]) && yield(c.nationwide)
		for n := min(len(postalCode), c.longestPrefix); more && n > 0; n-- {
			more = yield(c.byPrefix[postalCode[:n]])
		}
	}
}

func (e *entry) within(country string) bool {
	return country == "" || e.country == "" || e.country == country
}

func (e *entry) reaches(p geodesic.Point) bool {
	return e.radius > 0 && geodesic.Within(e.point, p, e.radius)
}

// deliverer returns the first store that delivers to a place, or nil.
func (c *coverage) deliverer(in area, postalCode string, geo *ucp.Geo) (first *entry) {
	consider := func(stores []*entry, serves func(*entry) bool) {
		for _, s := range stores {
			if first != nil && s.order >= first.order {
				return
			}
			if s.delivers && s.within(in.country) && serves(s) {
				first = s
			}
		}
	}
	for stores := range c.covering(in.region, postalCode) {
		consider(stores, func(*entry) bool { return true })
	}
	if geo != nil {
		p := pointOf(geo)
		consider(c.byRadius, func(s *entry) bool { return s.reaches(p) })
	}
	return first
}

// delivererWithin returns the first store that delivers to some of a region or country, or nil.
func (c *coverage) delivererWithin(in area) *entry {
	first, partly := c.deliverer(in, "", nil), c.anywhere
	if in.region != "" {
		partly = c.partly[in.region]
	}
	i := slices.IndexFunc(partly, func(s *entry) bool { return s.delivers && s.within(in.country) })
	if i >= 0 && (first == nil || partly[i].order < first.order) {
		return partly[i]
	}
	return first
}

// comparable reports whether a postal code, with that region or none, is enough to judge any
// store's coverage by.
func (c *coverage) comparable(region string) bool {
	return len(c.anywhere) == 0 || len(c.byPostalCode)+len(c.byPrefix)+len(c.nationwide) > 0 || region != "" && len(c.byRegion) > 0
}

// undelivered returns the error for a place that no store was found to deliver to. It says that
// the place is not served only if that is known.
func (c *coverage) undelivered(in area, geo *ucp.Geo) error {
	advice := "These stores deliver by region. Send the address_region too."
	switch {
	case c.comparable(in.region), geo != nil && len(c.byRadius) > 0:
		return ucp.ErrUndeliverable
	case len(c.byRegion) == 0:
		advice = "These stores deliver within a distance, and this place has no coordinates. Use a saved address that has them."
	}
	return ucp.Refuse(ucp.Recoverable(ucp.CodeAddressUndeliverable, advice))
}

// serving returns the visible stores that serve a locality, in order. One without a postal code
// is wide, and a store that serves a part of it counts. A postal code that no store's coverage
// can be compared with is refused: an empty list would say that nothing serves it.
func (c *coverage) serving(l *ucp.Locality) ([]*entry, error) {
	in, known := parseArea(l.AddressCountry, l.AddressRegion)
	if !known {
		return nil, ucp.Invalid("$.serves.address.address_country", unknownCountry)
	}
	var stores []*entry
	code := ucp.NormalizePostalCode(l.PostalCode)
	switch {
	case code == "" && in.region == "":
		stores = slices.Clone(c.anywhere)
	case code == "":
		stores = slices.Clone(c.partly[in.region])
	case c.comparable(in.region):
	case len(c.byRegion) == 0:
		return nil, ucp.Invalid("$.serves.address", "cannot be evaluated, since these stores serve a radius; send serves.point")
	default:
		return nil, ucp.Invalid("$.serves.address", "needs an address_region, since these stores serve whole regions")
	}
	for list := range c.covering(in.region, code) {
		stores = append(stores, list...)
	}
	stores = slices.DeleteFunc(stores, func(s *entry) bool { return s.hidden || !s.within(in.country) })
	slices.SortFunc(stores, byOrder)
	return slices.Compact(stores), nil
}
