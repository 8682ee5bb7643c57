package location

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// SearchRequest asks for the stores that meet all of its criteria.
type SearchRequest struct {
	// Query is free text, such as a store's name, street or city.
	Query string `json:"query,omitzero"`
	// Distance keeps the stores within a radius of a point.
	Distance *Distance `json:"distance,omitzero"`
	// Serves keeps the stores that can serve one place, such as a postal code.
	Serves *Serves `json:"serves,omitzero"`
	// Filters keeps the stores that are open, have amenities, or have items in stock.
	Filters Filters `json:"filters,omitzero"`
	// Context is the shopper's situation. It never narrows the search: use serves for that.
	Context *ucp.Context `json:"context,omitzero"`
	// Signals is what the platform observed of the shopper.
	Signals *ucp.Signals `json:"signals,omitzero"`
	// Pagination asks for a page of the stores.
	Pagination ucp.PageRequest `json:"pagination,omitzero"`
	Extra      ucp.Extra       `json:",omitzero"`
}

// Browse reports that the request has no criteria. It then asks for the shopper's saved stores
// or, from a guest, for any that you choose to show.
func (r *SearchRequest) Browse() bool { return r.terms().criteria() == 0 }

// PostalCode returns the postal code that stores must serve, after [ucp.NormalizePostalCode],
// or "" if there is none.
func (r *SearchRequest) PostalCode() string { return r.Serves.postalCode() }

func (r *SearchRequest) terms() terms { return terms{r.Query, r.Distance, r.Serves, r.Filters} }

// LookupRequest asks for places by id. Its criteria narrow the stores, as in a search.
type LookupRequest struct {
	// IDs lists ids of stores and of saved addresses, in any mix.
	IDs []string `json:"ids" ucp:"min=1"`
	// Distance keeps the stores within a radius of a point.
	Distance *Distance `json:"distance,omitzero"`
	// Serves keeps the stores that can serve one place, such as a postal code.
	Serves *Serves `json:"serves,omitzero"`
	// Filters keeps the stores that are open, have amenities, or have items in stock.
	Filters Filters `json:"filters,omitzero"`
	// Context is the shopper's situation. It never narrows the lookup.
	Context *ucp.Context `json:"context,omitzero"`
	// Signals is what the platform observed of the shopper.
	Signals *ucp.Signals `json:"signals,omitzero"`
	Extra   ucp.Extra    `json:",omitzero"`
}

// PostalCode is as [SearchRequest.PostalCode].
func (r *LookupRequest) PostalCode() string { return r.Serves.postalCode() }

func (r *LookupRequest) terms() terms { return terms{"", r.Distance, r.Serves, r.Filters} }

// Distance is a circle on the WGS 84 ellipsoid.
type Distance struct {
	// Center is the point to measure from.
	Center ucp.Geo `json:"center"`
	// Max is the greatest distance in metres, as the crow flies.
	Max   float64   `json:"max" ucp:"min=0"`
	Extra ucp.Extra `json:",omitzero"`
}

// Serves is a place to be served, given in exactly one way.
type Serves struct {
	// Point is the place's coordinates. Give either point or address.
	Point *ucp.Geo `json:"point,omitzero"`
	// Address is the place's postal code, region or country. Give either address or point.
	Address *ucp.Locality `json:"address,omitzero"`
	Extra   ucp.Extra     `json:",omitzero" ucp:"keys=name"`
}

// Validate checks that there is one target, and that an address names something.
func (s *Serves) Validate() error {
	targets := len(members(s.Extra))
	if s.Point != nil {
		targets++
	}
	if a := s.Address; a != nil {
		if a.AddressCountry == "" && a.AddressRegion == "" && a.PostalCode == "" {
			return errors.New("its address needs a postal_code, an address_region or an address_country")
		}
		targets++
	}
	if targets != 1 {
		return errors.New("needs exactly one of point, address or an extension's target")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Serves) SchemaRule() string {
	return `{"minProperties": 1, "maxProperties": 1, "properties": {"address": {"anyOf": [
		{"required": ["postal_code"], "properties": {"postal_code": {"minLength": 1}}},
		{"required": ["address_region"], "properties": {"address_region": {"minLength": 1}}},
		{"required": ["address_country"], "properties": {"address_country": {"minLength": 1}}}]}}}`
}

func (s *Serves) postalCode() string {
	if s == nil || s.Address == nil {
		return ""
	}
	return ucp.NormalizePostalCode(s.Address.PostalCode)
}

// Filters are facts that a store must have, all of them.
type Filters struct {
	// Hours keeps the stores that are open at an instant.
	Hours *HoursFilter `json:"hours,omitzero"`
	// Amenities lists what a store must offer, such as dev.ucp.amenity.shopping.curbside_pickup.
	Amenities []string `json:"amenities,omitzero" ucp:"format=name"`
	// Items lists ids of catalog items that must all be in stock there now.
	Items []string  `json:"items,omitzero" ucp:"min=1,unique"`
	Extra ucp.Extra `json:",omitzero"`
}

// Validate checks that each item has an id.
func (f *Filters) Validate() error {
	if slices.Contains(f.Items, "") {
		return errors.New("items must not hold an empty id")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Filters) SchemaRule() string { return `{"properties": {"items": {"items": {"minLength": 1}}}}` }

// HoursFilter asks for stores that are open.
type HoursFilter struct {
	// OpenAt is the instant, with its offset: 2026-12-24T09:30:00-06:00.
	OpenAt time.Time `json:"open_at"`
	Extra  ucp.Extra `json:",omitzero"`
}

// members returns the names in extra, in order, but for those that are null and so absent.
func members(extra ucp.Extra) []string {
	if len(extra) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(extra)), func(name string) bool { return extra[name] == nil })
}
