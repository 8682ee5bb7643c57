package location_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func chain() location.DirectoryConfig {
	at := func(id, name, street, city, region, country, code string, geo *ucp.Geo, amenities ...string) location.Location {
		l := location.Location{ID: id, Name: name, Geo: geo, Amenities: map[string]location.Amenity{},
			Address: ucp.PostalAddress{StreetAddress: street, AddressLocality: city, AddressRegion: region, AddressCountry: country, PostalCode: code}}
		for _, name := range amenities {
			l.Amenities[name] = location.Amenity{Description: map[string]string{location.AmenityParking: "Free parking", location.AmenityWiFi: "Wi-Fi"}[name]}
		}
		return l
	}
	stock := map[string][]string{"clark": {"butter", "garlic"}, "halsted": {"garlic"}, "depot": {"butter", "garlic"}}
	return location.DirectoryConfig{
		Stores: []location.Store{
			{Location: at("clark", "Lincoln Park", "2200 N Clark St", "Chicago", "IL", "US", "60614", &ucp.Geo{Latitude: 41.922, Longitude: -87.638},
				location.AmenityParking, location.AmenityWiFi), PostalCodes: []string{"60614", "60603"}, Radius: 3000},
			{Location: at("halsted", "Lakeview", "3200 N Halsted St", "Chicago", "Illinois", "USA", "60657", &ucp.Geo{Latitude: 41.940, Longitude: -87.649},
				location.AmenityParking), PostalCodes: []string{"606*", "60614"}, PickupOnly: true},
			{Location: at("depot", "Depot", "1 Dock Rd", "Chicago", "IL", "US", "60608", &ucp.Geo{Latitude: 41.85, Longitude: -87.66}),
				PostalCodes: []string{"60608", "60614"}, Regions: []string{"Indiana"}, Radius: 20000, Hidden: true},
			{Location: at("madison", "Joe's Corner", "5 State St", "Madison", "WI", "US", "53703", nil), Regions: []string{"wi", "US-MN"}},
			{Location: at("montreal", "Marché Côte-des-Neiges", "9 Rue Jean", "Montréal", "QC", "Canada", "H3T 1Y8", nil), PostalCodes: []string{"h3t 1y8"}},
		},
		Saved: func(_ context.Context, shopper string) (location.Saved, error) {
			if shopper != shoptest.Alice {
				return location.Saved{}, nil
			}
			return location.Saved{StoreIDs: []string{"madison", "closed", "depot", "halsted", "madison"}, Addresses: []location.BuyerAddressLocation{address("home")}}, nil
		},
		InStock: func(_ context.Context, _, items []string) (stores []string, _ error) {
			for id, has := range stock {
				if !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(has, item) }) {
					stores = append(stores, id)
				}
			}
			return stores, nil
		},
	}
}

func build(tb testing.TB, config location.DirectoryConfig) *location.Directory {
	tb.Helper()
	d, err := location.NewDirectory(config)
	require.NoError(tb, err)
	return d
}

func serving(address string) string { return `{"serves":{"address":{` + address + `}}}` }

func TestLOC01_LOC11_GRO02_Browse(t *testing.T) {
	c := serve(t, build(t, chain()))
	c.finds(`{}`, "clark", "halsted", "madison", "montreal")
	c.as(shoptest.Bob).finds(`{}`)
	alice := c.as(shoptest.Alice)
	alice.finds(`{}`, "madison", "halsted")
	alice.finds(byPostalCode, "halsted", "clark")
	assert.Len(t, alice.search(`{"query":"nothing"}`).BuyerAddresses, 1)
	assert.Empty(t, c.lookup(`{"ids":["depot"]}`).Locations)
	assert.NotContains(t, string(c.call(search, `{}`).Body), "60603", "coverage is not disclosed")
}

func TestLOC02_CriteriaAllHoldAndNoneIsInferred(t *testing.T) {
	c := serve(t, build(t, chain()))
	c.finds(`{"context":{"postal_code":"53703","address_country":"CA"},"signals":{"dev.ucp.buyer_ip":"192.0.2.1"}}`, "clark", "halsted", "madison", "montreal")
	c.finds(`{"query":"Madison","serves":{"address":{"postal_code":"60614"}}}`)
	c.finds(`{"query":"Chicago","serves":{"address":{"postal_code":"60614"}},"filters":{"items":["garlic"],"amenities":["dev.ucp.amenity.parking"]},
		"distance":{"center":{"latitude":41.94,"longitude":-87.65},"max":500}}`, "halsted")
}

func TestLOC03_Distance(t *testing.T) {
	const around = `{"distance":{"center":{"latitude":%v,"longitude":%v},"max":%v}}`
	c := serve(t, build(t, chain()))
	c.finds(fmt.Sprintf(around, 41.95, -87.65, 1e9), "halsted", "clark")
	c.finds(fmt.Sprintf(around, 41.922, -87.638, 0), "clark")
	exact := geodesic.Distance(geodesic.At(41.95, -87.65), geodesic.At(41.922, -87.638))
	c.finds(fmt.Sprintf(around, 41.95, -87.65, exact), "halsted", "clark")
	c.finds(fmt.Sprintf(around, 41.95, -87.65, exact-1e-6), "halsted")
	c.refuses(search, `{"distance":{"max":5},"context":{"postal_code":"60614"}}`, "$.distance.center")
	c.refuses(search, fmt.Sprintf(around, 91, 0, -1), "$.distance.center.latitude", "$.distance.max")

	// A degree is 110,574 m to the north and 111,319 m to the east. On a sphere they would be equal.
	north, east := named("north"), named("east")
	north.Geo, east.Geo = &ucp.Geo{Latitude: 1, Longitude: 179.5}, &ucp.Geo{Longitude: -179.5}
	c = serve(t, directory(t, location.Store{Location: east}, location.Store{Location: north}))
	c.finds(fmt.Sprintf(around, 0, 179.5, 111319), "north")
	c.finds(fmt.Sprintf(around, 0, 179.5, 111320), "north", "east")
}

func TestLOC04_ServesAsPeopleType(t *testing.T) {
	c := serve(t, build(t, chain()))
	for _, code := range []string{"60614", " 60614 ", "60614-1234", "606141234", "６０６１４"} {
		c.finds(serving(`"postal_code":"`+code+`"`), "clark", "halsted")
	}
	for _, country := range []string{"US", "us", "U.S.A.", "United States", "united states of america", "États-Unis"} {
		c.finds(serving(`"address_country":"`+country+`"`), "clark", "halsted", "madison")
	}
	for _, region := range []string{"IL", "il", "US-IL", " illinois "} {
		c.finds(serving(`"address_region":"`+region+`"`), "clark", "halsted")
	}
	c.finds(serving(`"postal_code":"60608"`), "halsted")
	c.finds(serving(`"postal_code":"H3T-1Y8","address_country":"CAN"`), "montreal")
	c.finds(serving(`"address_region":"Quebec"`), "montreal")
	c.finds(serving(`"postal_code":"55401","address_region":"Minnesota"`), "madison")
	c.finds(serving(`"postal_code":"62701","address_region":"IL"`))
	c.finds(serving(`"postal_code":"60614","address_country":"Deutschland"`))
	c.finds(serving(`"address_region":"IN"`))
	c.finds(`{"serves":{"point":{"latitude":41.94,"longitude":-87.65}}}`, "clark")
	c.finds(`{"serves":{"point":{"latitude":41.85,"longitude":-87.66}}}`)

	c = serve(t, directory(t, location.Store{Location: named("uk"), Nationwide: true, Country: "UK"}, location.Store{Location: named("none")}))
	for _, country := range []string{"GB", "uk", "GBR", "Scotland", "United Kingdom"} {
		c.finds(serving(`"postal_code":"EH1 1AA","address_country":"`+country+`"`), "uk")
	}
	c.finds(serving(`"address_country":"IE"`))
}

func TestLOC05_WhatTheFactsCannotAnswerIsRefused(t *testing.T) {
	l := named("a")
	l.Geo = new(ucp.Geo)
	byRadius := serve(t, directory(t, location.Store{Location: l, Radius: 5}))
	assert.Contains(t, byRadius.refuses(search, byPostalCode, "$.serves.address"), "send serves.point")
	byRegion := serve(t, directory(t, location.Store{Location: l, Regions: []string{"IL"}}))
	assert.Contains(t, byRegion.refuses(search, byPostalCode, "$.serves.address"), "needs an address_region")
	byRegion.refuses(search, `{"serves":{"point":{"latitude":0,"longitude":0}}}`, "$.serves.point")
	byRegion.refuses(search, serving(`"address_country":"Narnia"`), "$.serves.address.address_country")
	byRegion.refuses(search, `{"filters":{"items":["butter"]}}`, "$.filters.items")
	byRegion.refuses(lookup, `{"ids":["a"],"filters":{"organic":true}}`, `$.filters["organic"]`)
}

func TestLOC09_LOC10_AmenitiesAndItems(t *testing.T) {
	c := serve(t, build(t, chain()))
	c.finds(`{"filters":{"amenities":["dev.ucp.amenity.parking"]}}`, "clark", "halsted")
	c.finds(`{"filters":{"amenities":["dev.ucp.amenity.parking","dev.ucp.amenity.wi_fi"]}}`, "clark")
	c.finds(`{"filters":{"amenities":["dev.ucp.amenity"]}}`)
	assert.Equal(t, "Wi-Fi", c.search(`{"filters":{"amenities":["dev.ucp.amenity.wi_fi"]}}`).Locations[0].Amenities[location.AmenityWiFi].Description)
	c.finds(`{"filters":{"items":["garlic"]}}`, "clark", "halsted")
	c.finds(`{"filters":{"items":["garlic","butter"]}}`, "clark")
	c.finds(`{"filters":{"items":["garlic","unknown"]}}`)
	c.refuses(search, `{"filters":{"items":["a","a"]}}`, "$.filters.items")
	c.refuses(search, `{"filters":{"items":[""]}}`, "$.filters")
}

func TestQuery(t *testing.T) {
	c := serve(t, build(t, chain()))
	for query, want := range map[string][]string{
		"LINCOLN park":                {"clark"},
		"lake":                        {"halsted"},
		"grocery stores in Illinois":  {"clark", "halsted"},
		"store on Clark Street":       {"clark"},
		"marche cote des neiges":      {"montreal"},
		"Joe’s":                       {"madison"},
		"60657-1234":                  {"halsted"},
		"h3t1y8":                      {"montreal"},
		"free parking":                {"clark", "halsted"},
		"grocery store near me":       {"clark", "halsted", "madison", "montreal"},
		"220 Clark":                   nil,
		"Clark St, Boston":            nil,
		"Montreal, Kanada":            {"montreal"},
		"Chicago, Georgia":            nil,
		"Chicago, IL":                 {"clark", "halsted"},
		"depot":                       nil,
		"2200 N. Clark, Chicago, USA": {"clark"},
	} {
		c.finds(`{"query":"`+query+`"}`, want...)
	}
}

func TestLOC12_ID13_DirectoryLookup(t *testing.T) {
	c := serve(t, build(t, chain()))
	const all = `{"ids":["halsted","home","madison","clark"]%s}`
	res := c.as(shoptest.Alice).lookup(all, "")
	assert.Equal(t, []string{"halsted", "madison", "clark"}, ids(res.Locations))
	assert.Len(t, res.BuyerAddresses, 1)
	assert.Empty(t, c.as(shoptest.Bob).lookup(all, "").BuyerAddresses)
	for _, member := range []string{
		`,"serves":{"address":{"postal_code":"60603"}},"filters":{"amenities":["dev.ucp.amenity.wi_fi"]}`,
		`,"distance":{"center":{"latitude":41.922,"longitude":-87.638},"max":100}`,
		`,"serves":{"point":{"latitude":41.922,"longitude":-87.638}}`,
		`,"filters":{"items":["butter"]}`,
	} {
		res := c.lookup(all, member)
		assert.Equal(t, []string{"clark"}, ids(res.Locations), member)
		assert.Empty(t, res.Messages)
	}
	assert.Equal(t, []string{"madison"}, ids(c.lookup(all, `,"serves":{"address":{"address_region":"WI"}}`).Locations))
}

func TestStoreFor(t *testing.T) {
	d := build(t, chain())
	for hint, want := range map[*ucp.Hint]string{
		{}:                                   "clark",
		{Kind: ucp.HintStore, ID: "halsted"}: "halsted",
		{Kind: ucp.HintStore, ID: "depot"}:   "",
		{Kind: ucp.HintPostalCode, PostalCode: "60614"}:                                                       "clark",
		{Kind: ucp.HintPostalCode, PostalCode: "60608"}:                                                       "depot",
		{Kind: ucp.HintPostalCode, PostalCode: "60657"}:                                                       "",
		{Kind: ucp.HintPostalCode, PostalCode: "60614", Address: ucp.PostalAddress{AddressCountry: "FR"}}:     "",
		{Kind: ucp.HintPostalCode, PostalCode: "60614", Address: ucp.PostalAddress{AddressCountry: "Narnia"}}: "",
		{Kind: ucp.HintAddress, PostalCode: "46204", Address: ucp.PostalAddress{AddressRegion: "IN"}}:         "depot",
		{Kind: ucp.HintAddress, Address: ucp.PostalAddress{AddressRegion: "IL"}}:                              "",
		{Kind: ucp.HintAddress, PostalCode: "60608", Geo: &ucp.Geo{Latitude: 41.93, Longitude: -87.64}}:       "clark",
		{Kind: ucp.HintAddress, Geo: &ucp.Geo{Latitude: 41.8, Longitude: -87.6}}:                              "depot",
	} {
		l, err := d.StoreFor(*hint)
		assert.Equal(t, want, l.ID, "%+v", *hint)
		assert.Equal(t, want == "", errors.Is(err, ucp.ErrUndeliverable))
	}
	_, err := directory(t).StoreFor(ucp.Hint{})
	assert.ErrorIs(t, err, ucp.ErrUndeliverable)
}

func TestBadStoresAreNamedAndChangeNothing(t *testing.T) {
	d := directory(t, location.Store{Location: named("kept")})
	for fault, edit := range map[string]func(*location.Store){
		"same ID":                func(s *location.Store) { s.ID = "a" },
		"$.name: is required":    func(s *location.Store) { s.Name = "" },
		"$.geo.latitude":         func(s *location.Store) { s.Geo = &ucp.Geo{Latitude: -122} },
		"reverse-domain":         func(s *location.Store) { s.Amenities = map[string]location.Amenity{"parking": {Description: "P"}} },
		"description":            func(s *location.Store) { s.Amenities = map[string]location.Amenity{location.AmenityWiFi: {}} },
		"needs a Geo":            func(s *location.Store) { s.Radius = 5 },
		"Radius must be":         func(s *location.Store) { s.Radius = -5 },
		"serves nobody":          func(s *location.Store) { s.Hidden, s.PickupOnly = true, true },
		"PostalCodes[0]":         func(s *location.Store) { s.PostalCodes = []string{"60614, 60603"} },
		"PostalCodes[1]":         func(s *location.Store) { s.PostalCodes = []string{"1", "*"} },
		"Regions[0]":             func(s *location.Store) { s.Regions = []string{"*"} },
		"needs a Country":        func(s *location.Store) { s.Nationwide = true },
		"its Country is not":     func(s *location.Store) { s.Country = "Narnia" },
		"AddressCountry is not ": func(s *location.Store) { s.Address.AddressCountry = "Narnia" },
	} {
		stores := []location.Store{{Location: named("a")}, {Location: named("b")}, {}}
		edit(&stores[1])
		err := d.SetStores(stores)
		require.ErrorContains(t, err, fault)
		require.ErrorContains(t, err, "Stores[1]")
		require.ErrorContains(t, err, "Stores[2]")
	}
	serve(t, d).finds(`{}`, "kept")
}

func TestStoresAreCopied(t *testing.T) {
	config := chain()
	c := serve(t, build(t, config))
	before := c.search(`{}`)
	config.Stores[0].Name, config.Stores[0].Geo.Latitude = "Changed", 0
	clear(config.Stores[0].Amenities)
	assert.Equal(t, before, c.search(`{}`))
}

func TestCallbackFailuresAreNotEmptyResults(t *testing.T) {
	config, outage := chain(), ucp.Unavailable(errors.New("down"))
	config.Saved = func(context.Context, string) (location.Saved, error) { return location.Saved{}, outage }
	config.InStock = func(context.Context, []string, []string) ([]string, error) { return nil, outage }
	c := serve(t, build(t, config))
	alice := c.as(shoptest.Alice)
	for _, res := range []shoptest.Response{
		alice.call(search, `{}`), alice.call(lookup, `{"ids":["home"]}`),
		c.call(search, `{"filters":{"items":["a"]}}`), c.call(lookup, `{"ids":["clark"],"filters":{"items":["a"]}}`),
	} {
		assert.Equal(t, http.StatusServiceUnavailable, res.Status)
	}
	assert.Len(t, alice.lookup(`{"ids":["clark"]}`).Locations, 1, "a store needs no call to Saved")
}

func FuzzLocality(f *testing.F) {
	f.Add("United States", "US-IL", "60614-1234", "clark st")
	f.Add("", "é-", "*", "\xff")
	d := build(f, chain())
	f.Fuzz(func(t *testing.T, country, region, code, query string) {
		res, err := d.SearchLocations(t.Context(), &location.SearchRequest{Query: query,
			Serves: &location.Serves{Address: &ucp.Locality{AddressCountry: country, AddressRegion: region, PostalCode: code}}})
		if err != nil {
			assert.ErrorAs(t, err, new(*ucp.Error))
			return
		}
		assert.NotContains(t, ids(res.Locations), "depot")
	})
}
