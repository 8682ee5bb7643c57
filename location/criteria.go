package location

import (
	"context"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/fold"
	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// Criteria is a set of ways to narrow a search or a lookup. Join them with |.
type Criteria uint

// The criteria.
const (
	// ByQuery is query.
	ByQuery Criteria = 1 << iota
	// ByDistance is distance.
	ByDistance
	// ByPoint is serves.point.
	ByPoint
	// ByPostalCode is serves.address, when it has a postal code.
	ByPostalCode
	// ByRegion is serves.address, when it has only a region or a country.
	ByRegion
	// ByHours is filters.hours.
	ByHours
	// ByAmenities is filters.amenities.
	ByAmenities
	// ByItems is filters.items.
	ByItems
	// ByExtension is any other member of filters, or a negotiated extension's target in serves.
	// Read them from Extra, and return [ucp.Invalid] for one that you do not know.
	ByExtension
)

// CriteriaHandler is a [Service] that says which criteria it applies. A request with any other is
// refused as invalid, since to ignore it would give a wrong answer. A service without the method
// handles [ByPostalCode] in searches, and nothing in lookups.
type CriteriaHandler interface {
	// LocationCriteria returns those that both of the service's methods apply. It is called once.
	LocationCriteria() Criteria
}

var criterionPaths = []struct {
	Criteria
	path, name string
}{
	{ByQuery, "$.query", "query"},
	{ByDistance, "$.distance", "distance"},
	{ByPoint, "$.serves.point", "serves.point"},
	{ByPostalCode, "$.serves.address", "serves.address with a postal_code"},
	{ByRegion, "$.serves.address", "serves.address without a postal_code"},
	{ByHours, "$.filters.hours", "filters.hours"},
	{ByAmenities, "$.filters.amenities", "filters.amenities"},
	{ByItems, "$.filters.items", "filters.items"},
}

// standard is every criterion that UCP itself defines.
const standard = ByExtension - 1

// terms are the criteria of a search or a lookup.
type terms struct {
	Query    string    `json:"query,omitzero"`
	Distance *Distance `json:"distance,omitzero"`
	Serves   *Serves   `json:"serves,omitzero"`
	Filters  Filters   `json:"filters,omitzero"`
}

func (t terms) criteria() (used Criteria) {
	add := func(c Criteria, present bool) {
		if present {
			used |= c
		}
	}
	add(ByQuery, strings.TrimSpace(t.Query) != "")
	add(ByDistance, t.Distance != nil)
	add(ByHours, t.Filters.Hours != nil)
	add(ByAmenities, len(t.Filters.Amenities) > 0)
	add(ByItems, len(t.Filters.Items) > 0)
	add(ByExtension, len(members(t.Filters.Extra)) > 0)
	if s := t.Serves; s != nil {
		add(ByPoint, s.Point != nil)
		add(ByPostalCode, s.postalCode() != "")
		add(ByRegion, s.Address != nil && used&ByPostalCode == 0)
		add(ByExtension, len(members(s.Extra)) > 0)
	}
	return used
}

// check refuses each criterion that is not among those handled, or that says nothing.
func (t terms) check(ctx context.Context, handled Criteria) error {
	var found []ucp.Violation
	used := t.criteria()
	if used&ByRegion != 0 {
		a := t.Serves.Address
		if strings.TrimSpace(a.PostalCode) != "" || fold.Text(a.AddressRegion+a.AddressCountry) == "" {
			return ucp.Invalid("$.serves.address", "needs a postal_code, an address_region or an address_country with letters or digits in it")
		}
	}
	for _, c := range criterionPaths {
		if used&^handled&c.Criteria != 0 {
			found = append(found, ucp.Violation{Path: c.path, Content: unsupported(c.name, handled)})
		}
	}
	if used&ByExtension != 0 {
		found = append(found, t.checkExtensions(ucp.CallFrom(ctx), handled)...)
	}
	if found != nil {
		return ucp.InvalidRequest(found...)
	}
	return nil
}

func (t terms) checkExtensions(call *ucp.Call, handled Criteria) (found []ucp.Violation) {
	const mostNamed = 10
	if handled&ByExtension == 0 {
		names := members(t.Filters.Extra)
		for _, name := range names[:min(len(names), mostNamed)] {
			found = append(found, ucp.Violation{Path: memberPath("$.filters", name), Content: unsupported("this filter", handled)})
		}
	}
	if t.Serves == nil {
		return found
	}
	for _, name := range members(t.Serves.Extra) {
		if handled&ByExtension == 0 || !negotiated(call, name) {
			found = append(found, ucp.Violation{Path: memberPath("$.serves", name), Content: unsupported("this target", handled)})
		}
	}
	return found
}

// negotiated reports whether name is, or lies under, the name of an extension in force.
func negotiated(call *ucp.Call, name string) bool {
	return call.Supports(name) || slices.ContainsFunc(call.Platform.Capabilities, func(capability string) bool {
		return strings.HasPrefix(name, capability+".")
	})
}

func memberPath(parent, name string) string {
	const longest = 80
	return parent + "[" + string(wire.AppendString(nil, name[:min(len(name), longest)])) + "]"
}

func unsupported(name string, handled Criteria) string {
	var others []string
	for _, c := range criterionPaths {
		if handled&c.Criteria != 0 {
			others = append(others, c.name)
		}
	}
	if others == nil {
		return name + " is not supported here; leave it out"
	}
	return name + " is not supported here; these are: " + strings.Join(others, ", ")
}

// digest identifies a search to its cursors.
func (t terms) digest() []byte {
	data, _ := ucp.Marshal(&t) // What was read from JSON can be written as JSON.
	return data
}

func pointOf(g *ucp.Geo) geodesic.Point { return geodesic.At(g.Latitude, g.Longitude) }

// distinct returns the values of list, sorted, each once.
func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
