package location

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/ucp"
)

// Rules is what the server enforces around any [Service]. The root package fills it in from its
// options; use it yourself only to wire a server by hand.
type Rules struct {
	// DeliveryOnly offers no pickup: searches list no store, and a store is refused as a hint.
	DeliveryOnly bool
	// RequireSavedAddress delivers only to shoppers who have saved an address with you.
	RequireSavedAddress bool
	// Limits must have Page and LookupIDs set.
	Limits ucp.Limits
}

// Capabilities returns location search and location lookup, carried out by svc within the rules.
func (r Rules) Capabilities(svc Service) []ucp.Capability {
	e := &enforcer{Rules: r, searches: ByPostalCode}
	if h, ok := svc.(CriteriaHandler); ok {
		e.searches = h.LocationCriteria()
		e.lookups = e.searches &^ ByQuery
	}
	if r.DeliveryOnly {
		e.searches |= standard // No store is listed, whatever they are.
	}
	return []ucp.Capability{
		{Name: ucp.CapLocationSearch, Endpoints: []ucp.Endpoint{OpSearch.Bind(svc.SearchLocations, e.search)}},
		{Name: ucp.CapLocationLookup, Endpoints: []ucp.Endpoint{OpLookup.Bind(svc.LookupLocations, e.lookup)}},
	}
}

// enforcer applies the rules to one service.
type enforcer struct {
	Rules
	searches, lookups Criteria
	zones             zones
}

// maxSaved is how many saved stores, and how many saved addresses, a search returns.
const maxSaved = 10

// refine returns a copy of stores without those whose own facts fail t. A service need not
// disclose coordinates or hours, so it is believed where it shows none; amenities must be shown.
func (e *enforcer) refine(stores []Location, t terms) []Location {
	amenities := distinct(t.Filters.Amenities)
	kept := make([]Location, 0, len(stores))
	for i := range stores {
		l := &stores[i]
		if d := t.Distance; d != nil && l.Geo != nil && !geodesic.Within(pointOf(&d.Center), pointOf(l.Geo), d.Max) {
			continue
		}
		if h := t.Filters.Hours; h != nil && l.hasHours() {
			if s, err := e.zones.schedule(l); err != nil || !s.open(momentOf(h.OpenAt.In(s.zone))) {
				continue
			}
		}
		if l.offers(amenities) {
			kept = append(kept, *l)
		}
	}
	return kept
}

func (l *Location) offers(amenities []string) bool {
	return !slices.ContainsFunc(amenities, func(name string) bool {
		_, offered := l.Amenities[name]
		return !offered
	})
}

// checkHours keeps a schedule that breaks the protocol's rules from being sent.
func (e *enforcer) checkHours(stores []Location) error {
	for i := range stores {
		if _, err := e.zones.schedule(&stores[i]); err != nil {
			return fmt.Errorf("location %q: %w", stores[i].ID, err)
		}
	}
	return nil
}

// savedAddresses returns a copy of list, named, or none for a guest.
func savedAddresses(ctx context.Context, list []BuyerAddressLocation) []BuyerAddressLocation {
	if ucp.Shopper(ctx) == "" {
		list = nil
	}
	named := make([]BuyerAddressLocation, len(list))
	for i, a := range list {
		a.Name = a.label()
		named[i] = a
	}
	return named
}

func (a *BuyerAddressLocation) label() string {
	return cmp.Or(a.Name, a.Address.StreetAddress, a.Address.PostalCode)
}

// place is a store or a saved address.
type place[T any] interface {
	*T
	identity() (id string, inputs *[]Input)
}

func (l *Location) identity() (string, *[]Input)             { return l.ID, &l.Inputs }
func (a *BuyerAddressLocation) identity() (string, *[]Input) { return a.ID, &a.Inputs }
