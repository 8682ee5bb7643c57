// Package location is UCP's location capability: finding stores, and a shopper's saved addresses.
//
// Either give your stores to a [Directory], which answers every kind of search, or implement
// [Service] on your own backend. The server's [Rules] hold in both cases: they page, correlate
// and cap what you return, and add the messages that Google's grocery agent expects.
package location

import (
	"context"
	"errors"
	"log/slog"

	"github.com/ucpkit/ucpkit/ucp"
)

// Service finds places. Its methods are called concurrently, and their results are only read.
// [ucp.Shopper] tells who is asking: return no other shopper's addresses.
//
// A service is sent only the criteria that it handles. That is a search by postal code, unless
// it is also a [CriteriaHandler].
type Service interface {
	// SearchLocations returns the stores that meet the request, best first or, when
	// [SearchRequest.Browse] reports no criteria, the shopper's saved stores. It returns the
	// shopper's saved addresses whatever the criteria. Leave Pagination nil to have the list paged
	// for you.
	SearchLocations(ctx context.Context, req *SearchRequest) (*SearchResult, error)
	// LookupLocations returns the stores and saved addresses with those ids. It may return more:
	// the others are dropped. It also resolves the hints of catalog, cart and checkout calls.
	LookupLocations(ctx context.Context, req *LookupRequest) (*LookupResult, error)
}

// OpSearch is the search_locations operation.
var OpSearch = ucp.Method[SearchRequest, SearchResult]{Operation: ucp.Operation{
	Name: "search_locations",
	Description: "Find stores and the shopper's saved delivery addresses. Call it first, with no criteria, to get the " +
		"shopper's saved stores and addresses, preferred first. To find other stores, give serves.address.postal_code " +
		"or other criteria; all must hold. Then, in catalog and cart calls, pass a store's id as context.location for " +
		"pickup, or an address's id as context.buyer_address_location for delivery.",
	Route:    "POST /locations/search",
	Argument: "location",
	Scopes:   []string{ucp.ScopeLocationSearch},
	List:     "locations",
}}

// OpLookup is the lookup_locations operation.
var OpLookup = ucp.Method[LookupRequest, LookupResult]{Operation: ucp.Operation{
	Name: "lookup_locations",
	Description: "Get the details of stores and saved delivery addresses by id, for example to show where a cart will " +
		"be picked up or delivered. Stores come back in locations and addresses in buyer_address_locations, each " +
		"with the ids that matched it in inputs. Unknown ids are left out.",
	Route:    "POST /locations/lookup",
	Argument: "location",
	Scopes:   []string{ucp.ScopeLocationLookup},
	List:     "locations",
}}

// Location is a place that shoppers can visit, such as a store.
type Location struct {
	// ID is stable: agents keep it, and send it back as context.location.
	ID      string            `json:"id"`
	Name    string            `json:"name"`
	Address ucp.PostalAddress `json:"address,omitzero"`
	Geo     *ucp.Geo          `json:"geo,omitzero"`
	// Amenities is keyed by reverse-domain names, such as [AmenityParking].
	Amenities map[string]Amenity `json:"amenities,omitzero" ucp:"keys=name"`
	// Hours is the regular week. Without any, the schedule is unknown. [Daily] fills it in.
	Hours []DailyHours `json:"hours,omitzero"`
	// ExceptionHours replaces Hours on some dates.
	ExceptionHours []ExceptionHours `json:"exception_hours,omitzero"`
	// Timezone is an IANA name, such as America/Chicago. Hours of either kind require it.
	Timezone string `json:"timezone,omitzero"`
	// Inputs lists, in a lookup, the requested ids that led here. ID is added for you; set it
	// only to answer to an alias.
	Inputs []Input   `json:"inputs,omitzero" ucp:"min=1"`
	Extra  ucp.Extra `json:",omitzero"`
}

// Validate checks that hours come with their timezone.
func (l *Location) Validate() error {
	if l.Timezone == "" && (l.Hours != nil || l.ExceptionHours != nil) {
		return errors.New("needs a timezone, such as America/Chicago, beside hours or exception_hours")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Location) SchemaRule() string {
	return `{"dependentRequired": {"hours": ["timezone"], "exception_hours": ["timezone"]}}`
}

// The amenities that UCP names. Add your own under your domain.
const (
	AmenityWiFi           = "dev.ucp.amenity.wi_fi"
	AmenityParking        = "dev.ucp.amenity.parking"
	AmenityCurbsidePickup = "dev.ucp.amenity.shopping.curbside_pickup"
	AmenityInStorePickup  = "dev.ucp.amenity.shopping.in_store_pickup"
)

// Amenity is a lasting feature of a location.
type Amenity struct {
	// Description is shown to the shopper.
	Description string    `json:"description"`
	Extra       ucp.Extra `json:",omitzero"`
}

// BuyerAddressLocation is a delivery address that a shopper has saved. It logs as its id.
type BuyerAddressLocation struct {
	// ID is stable: agents keep it, and send it back as context.buyer_address_location.
	ID string `json:"id"`
	// Name is the shopper's label, such as "Home". The default is the street address.
	Name    string            `json:"name"`
	Address ucp.PostalAddress `json:"address"`
	// Geo is never sent. It reaches you again in the hint, for delivery within a radius.
	Geo *ucp.Geo `json:"-"`
	// Inputs is as in [Location].
	Inputs []Input   `json:"inputs,omitzero" ucp:"min=1"`
	Extra  ucp.Extra `json:",omitzero"`
}

// LogValue keeps the address out of logs.
func (a BuyerAddressLocation) LogValue() slog.Value { return slog.StringValue(a.ID) }

// Input is a requested id, exactly as it was sent.
type Input struct {
	ID    string    `json:"id" ucp:"blank"`
	Extra ucp.Extra `json:",omitzero"`
}

// SearchResult is one page of stores, and the shopper's saved addresses.
type SearchResult struct {
	UCP *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	// Locations is in order of preference: an agent takes the first unless told otherwise.
	Locations []Location `json:"locations"`
	// BuyerAddresses is in order of preference too. The first 10 are sent, and never to a guest.
	BuyerAddresses []BuyerAddressLocation `json:"buyer_address_locations,omitzero"`
	// Pagination is for a service that pages by itself. Its cursor comes back in the request.
	Pagination *ucp.Page     `json:"pagination,omitzero"`
	Messages   []ucp.Message `json:"messages,omitzero"`
	Extra      ucp.Extra     `json:",omitzero"`
}

// LookupResult is the places that a lookup's ids name.
type LookupResult struct {
	UCP       *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	Locations []Location    `json:"locations"`
	// BuyerAddresses is never sent to a guest.
	BuyerAddresses []BuyerAddressLocation `json:"buyer_address_locations,omitzero"`
	Messages       []ucp.Message          `json:"messages,omitzero"`
	Extra          ucp.Extra              `json:",omitzero"`
}

// Validate checks that each location says which id led to it.
func (r *LookupResult) Validate() error {
	for i := range r.Locations {
		if r.Locations[i].Inputs == nil {
			return errors.New("each of locations needs inputs")
		}
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*LookupResult) SchemaRule() string {
	return `{"properties": {"locations": {"items": {"required": ["inputs"]}}}}`
}
