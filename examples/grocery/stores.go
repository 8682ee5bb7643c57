package main

import (
	"context"
	"slices"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/goods"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	lincolnPark = "loc_valley_grocers_chicago_clark"
	lakeview    = "loc_valley_grocers_chicago_halsted"
	timezone    = "America/Chicago"
)

var shelves = map[string]goods.Shelf{lincolnPark: goods.LincolnPark, lakeview: goods.Lakeview}

// stores lists the shops in order of preference: the first that serves a place delivers there.
func stores() []location.Store {
	return []location.Store{{
		Location: location.Location{
			ID:       lincolnPark,
			Name:     "Valley Grocers - Lincoln Park",
			Address:  inChicago("2200 N Clark St", "60614"),
			Geo:      &ucp.Geo{Latitude: 41.9219, Longitude: -87.6379},
			Timezone: timezone,
			Hours:    location.Daily("07:00", "22:00"),
			Amenities: map[string]location.Amenity{
				location.AmenityInStorePickup: {Description: "Pickup counter by the main door"},
				location.AmenityParking:       {Description: "Free parking for an hour"},
			},
		},
		PostalCodes: []string{"60614", "60603", "60610"},
		Radius:      5000,
	}, {
		Location: location.Location{
			ID:       lakeview,
			Name:     "Valley Grocers - Lakeview",
			Address:  inChicago("3200 N Halsted St", "60657"),
			Geo:      &ucp.Geo{Latitude: 41.9401, Longitude: -87.6494},
			Timezone: timezone,
			Hours:    location.Daily("08:00", "21:00"),
			Amenities: map[string]location.Amenity{
				location.AmenityInStorePickup: {Description: "Pickup lockers in the lobby"},
				location.AmenityWiFi:          {Description: "Free Wi-Fi in the café"},
			},
		},
		PostalCodes: []string{"60614", "60657", "60613"},
		Radius:      3000,
	}}
}

func (m *merchant) pickupStores() []location.Store {
	if m.deliveryOnly {
		return nil
	}
	return stores()
}

func inChicago(street, zip string) ucp.PostalAddress {
	return ucp.PostalAddress{StreetAddress: street, AddressLocality: "Chicago", AddressRegion: "IL", AddressCountry: "US", PostalCode: zip}
}

// inStock returns the stores that have all of the items, which are variants or products.
func (m *merchant) inStock(_ context.Context, storeIDs, itemIDs []string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(storeIDs), func(store string) bool {
		return slices.ContainsFunc(itemIDs, func(item string) bool { return !m.goods.Has(shelves[store], item) })
	}), nil
}
