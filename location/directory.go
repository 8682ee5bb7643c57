package location

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ucpkit/ucpkit/ucp"
)

// Store is a location together with the places that it serves, which are never disclosed. It
// serves a place if any of PostalCodes, Regions, Nationwide or Radius covers it.
type Store struct {
	Location
	// PostalCodes lists those that it serves. One ending in * is a prefix: "606*".
	PostalCodes []string
	// Regions lists the states or provinces that it serves in full. They cover a request that
	// names its region: none is inferred from a postal code.
	Regions []string
	// Nationwide serves the whole of Country.
	Nationwide bool
	// Country is where those three lie. The default is the country of the store's address.
	Country string
	// Radius serves the points within so many metres of Geo. It covers a request with
	// coordinates: none are inferred from an address.
	Radius float64
	// PickupOnly marks a store that the shoppers of those places come to, and that does not deliver.
	PickupOnly bool
	// Hidden marks a dark store or a warehouse. It delivers, and agents never see it.
	Hidden bool
}

// Saved is what a shopper has saved with you, preferred or most recently used first.
type Saved struct {
	// StoreIDs that are unknown or hidden are passed over.
	StoreIDs  []string
	Addresses []BuyerAddressLocation
}

// DirectoryConfig is the facts that a [Directory] works from. Its functions are called
// concurrently, and their results are only read.
type DirectoryConfig struct {
	// Stores is in order of preference.
	Stores []Store
	// Saved returns what a signed-in shopper has saved. It is not called for guests. Nil means
	// that nobody has saved anything.
	Saved func(ctx context.Context, shopper string) (Saved, error)
	// InStock returns those of storeIDs that have every one of itemIDs now. An unknown item is in
	// stock nowhere. A search calls it up to three times, about the best stores first, until a page
	// is full. If it is nil, a request with filters.items is refused.
	InStock func(ctx context.Context, storeIDs, itemIDs []string) ([]string, error)
}

// Directory is a [Service] over stores held in memory. Embed it in your merchant. It is safe for
// concurrent use. The locations that it returns share memory with it: do not modify them.
type Directory struct {
	config DirectoryConfig
	zones  zones
	index  atomic.Pointer[index]
}

// NewDirectory returns a directory, or an error that names each store at fault and why.
func NewDirectory(config DirectoryConfig) (*Directory, error) {
	d := &Directory{config: DirectoryConfig{Saved: config.Saved, InStock: config.InStock}}
	if err := d.SetStores(config.Stores); err != nil {
		return nil, err
	}
	return d, nil
}

// SetStores replaces all the stores at once; calls in progress finish with the old ones. On an
// error nothing changes. The stores are copied, but for the values in their Extra maps.
func (d *Directory) SetStores(stores []Store) error {
	x, err := newIndex(stores, &d.zones)
	if err == nil {
		d.index.Store(x)
	}
	return err
}

// LocationCriteria returns every standard criterion, less [ByItems] if there is no InStock.
func (d *Directory) LocationCriteria() Criteria {
	if d.config.InStock == nil {
		return standard &^ ByItems
	}
	return standard
}

// SearchLocations returns a page of the stores that meet the criteria: the shopper's saved ones
// first, then the nearest if there is a distance, and otherwise in the order given. With no
// criteria, a shopper gets only the saved stores, and a guest all of them.
func (d *Directory) SearchLocations(ctx context.Context, req *SearchRequest) (*SearchResult, error) {
	x, t := d.index.Load(), req.terms()
	m, err := d.matcher(ctx, x, t)
	if err != nil {
		return nil, err
	}
	saved, err := d.saved(ctx)
	if err != nil {
		return nil, err
	}
	favourites := x.visible(saved.StoreIDs)
	if ucp.Shopper(ctx) != "" && req.Browse() {
		m.among = favourites
	}
	stores, page, err := d.page(ctx, m, favourites, req.Pagination)
	if err != nil {
		return nil, err
	}
	return &SearchResult{Locations: locations(stores), BuyerAddresses: saved.Addresses, Pagination: page}, nil
}

// LookupLocations returns the stores with those ids that meet the criteria, and the shopper's
// addresses with those ids.
func (d *Directory) LookupLocations(ctx context.Context, req *LookupRequest) (*LookupResult, error) {
	x := d.index.Load()
	m, err := d.matcher(ctx, x, req.terms())
	if err != nil {
		return nil, err
	}
	res := new(LookupResult)
	stores := x.visible(req.IDs)
	if len(stores) < len(req.IDs) {
		saved, err := d.saved(ctx)
		if err != nil {
			return nil, err
		}
		for _, a := range saved.Addresses {
			if slices.Contains(req.IDs, a.ID) {
				res.BuyerAddresses = append(res.BuyerAddresses, a)
			}
		}
	}
	stores = slices.DeleteFunc(stores, func(s *entry) bool { return !m.admits(s) })
	if stores, err = d.stocked(ctx, stores, req.Filters.Items); err != nil {
		return nil, err
	}
	res.Locations = locations(stores)
	return res, nil
}

// StoreFor returns the store whose shelf and prices apply to a hint: the one named for pickup or,
// for delivery, the first that delivers there, hidden or not. With no hint it is the first store,
// or the first that delivers to some of the region or country that a catalog filter names.
// The error matches [ucp.ErrUndeliverable]; return it from your method as it is.
func (d *Directory) StoreFor(hint ucp.Hint) (Location, error) {
	x := d.index.Load()
	var s *entry
	switch at := &hint.Address; {
	case hint.Kind == ucp.HintStore:
		s = x.shown[hint.ID]
	case hint.Kind == ucp.HintNone && at.AddressCountry == "" && at.AddressRegion == "":
		if len(x.stores) > 0 {
			s = &x.stores[0]
		}
	default:
		in, known := parseArea(at.AddressCountry, at.AddressRegion)
		switch {
		case !known:
			return Location{}, ucp.Refuse(ucp.Recoverable(ucp.CodeAddressUndeliverable, "The address_country "+unknownCountry+"."))
		case hint.Kind == ucp.HintNone:
			s = x.delivererWithin(in)
		default:
			if s = x.deliverer(in, ucp.NormalizePostalCode(hint.PostalCode), hint.Geo); s == nil {
				return Location{}, x.undelivered(in, hint.Geo)
			}
		}
	}
	if s == nil {
		return Location{}, ucp.ErrUndeliverable
	}
	return *s.location, nil
}

func (d *Directory) saved(ctx context.Context) (Saved, error) {
	shopper := ucp.Shopper(ctx)
	if shopper == "" || d.config.Saved == nil {
		return Saved{}, nil
	}
	saved, err := d.config.Saved(ctx, shopper)
	if err != nil {
		return Saved{}, fmt.Errorf("DirectoryConfig.Saved: %w", err)
	}
	return saved, nil
}

// stocked drops from stores, in place, those that lack one of items.
func (d *Directory) stocked(ctx context.Context, stores []*entry, items []string) ([]*entry, error) {
	if len(items) == 0 || len(stores) == 0 {
		return stores, nil
	}
	ids := make([]string, len(stores))
	for i, s := range stores {
		ids[i] = s.location.ID
	}
	ids, err := d.config.InStock(ctx, ids, items)
	if err != nil {
		return nil, fmt.Errorf("DirectoryConfig.InStock: %w", err)
	}
	has := make(map[string]bool, len(ids))
	for _, id := range ids {
		has[id] = true
	}
	return slices.DeleteFunc(stores, func(s *entry) bool { return !has[s.location.ID] }), nil
}

func locations(stores []*entry) []Location {
	list := make([]Location, len(stores))
	for i, s := range stores {
		list[i] = *s.location
	}
	return list
}
