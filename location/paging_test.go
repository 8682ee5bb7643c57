package location_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/geodesic"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

// scattered returns stores across the United States. Some share a spot, and some have none.
func scattered(n int) []location.Store {
	random := rand.New(rand.NewPCG(5, 6))
	zones := []string{"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"}
	stores := make([]location.Store, n)
	for i, l := range numbered(n) {
		code := fmt.Sprint(10000 + i/3)
		l.Name = fmt.Sprintf("Valley Grocers %s %d", []string{"Market", "Express", "Fresh"}[i%3], i)
		l.Address = ucp.PostalAddress{StreetAddress: fmt.Sprint(i, " Main St"), AddressLocality: "Springfield",
			AddressRegion: []string{"IL", "TX", "NY", "CA", "OH"}[i%5], AddressCountry: "US", PostalCode: code}
		l.Timezone, l.Hours = zones[i%4], location.Daily("07:00", "22:00")
		l.ExceptionHours = []location.ExceptionHours{except("2026-12-25", "2026-12-25", "", "")}
		if i%2 == 0 {
			l.Amenities = map[string]location.Amenity{location.AmenityParking: {Description: "Free parking"}}
		}
		stores[i] = location.Store{Location: l, PostalCodes: []string{code, fmt.Sprint(10001 + i/3)}}
		switch {
		case i%10 == 9:
			stores[i].Geo = stores[i-1].Geo
		case i%10 != 3:
			stores[i].Geo, stores[i].Radius = &ucp.Geo{Latitude: 25 + 24*random.Float64(), Longitude: -124 + 57*random.Float64()}, 200_000
		}
	}
	return stores
}

// endingIn has an item in stock at the stores whose id ends in it.
func endingIn(_ context.Context, storeIDs, itemIDs []string) ([]string, error) {
	return slices.DeleteFunc(storeIDs, func(id string) bool { return !strings.HasSuffix(id, itemIDs[0]) }), nil
}

// Paging must give what filtering and sorting every store by its exact distance gives.
func TestPAGE01_PagingYieldsEachMatchOnceInOrder(t *testing.T) {
	stores, saved := scattered(300), []string{"s250", "s17", "s4"}
	c := serve(t, build(t, location.DirectoryConfig{Stores: stores, InStock: endingIn,
		Saved: func(context.Context, string) (location.Saved, error) { return location.Saved{StoreIDs: saved}, nil },
	})).as(shoptest.Alice)
	random := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		members, want := `"query":"valley",`, slices.Clone(stores)
		keep := func(member string, matches func(location.Store) bool) {
			members += member + ","
			want = slices.DeleteFunc(want, func(s location.Store) bool { return !matches(s) })
		}
		if random.IntN(3) > 0 {
			lat, lon, radius := 70-100*random.Float64(), -180*random.Float64(), 15e6*random.Float64()
			far := func(s location.Store) float64 {
				return geodesic.Distance(geodesic.At(lat, lon), geodesic.At(s.Geo.Latitude, s.Geo.Longitude))
			}
			keep(fmt.Sprintf(`"distance":{"center":{"latitude":%v,"longitude":%v},"max":%v}`, lat, lon, radius),
				func(s location.Store) bool { return s.Geo != nil && far(s) <= radius })
			slices.SortStableFunc(want, func(a, b location.Store) int { return cmp.Compare(far(a), far(b)) })
		}
		if random.IntN(3) == 0 {
			keep(`"serves":{"address":{"address_region":"New York"}}`, func(s location.Store) bool { return s.Address.AddressRegion == "NY" })
		}
		if random.IntN(3) == 0 {
			item := []string{"7", "17", "50"}[random.IntN(3)]
			keep(`"filters":{"items":["`+item+`"]}`, func(s location.Store) bool { return strings.HasSuffix(s.ID, item) })
		}
		rank := func(s location.Store) uint { return uint(slices.Index(saved, s.ID)) } // -1 becomes the last.
		slices.SortStableFunc(want, func(a, b location.Store) int { return cmp.Compare(rank(a), rank(b)) })
		var wantIDs []string
		for _, s := range want {
			wantIDs = append(wantIDs, s.ID)
		}
		require.Equal(t, wantIDs, c.walk(members, func() int { return 1 + random.IntN(1+random.IntN(60)) }), members)
		if total := c.search(`{%s"pagination":{"limit":1}}`, members).Pagination.TotalCount; total != nil {
			require.Len(t, want, *total)
		} else {
			require.Contains(t, members, "items")
		}
	}
}

func TestPAGE01_PagingSurvivesNewStores(t *testing.T) {
	stores := scattered(30)
	d := directory(t, stores[5:]...)
	c := serve(t, d)
	next := fmt.Sprintf(`{"pagination":{"limit":2,"cursor":%q}}`, c.search(`{}`).Pagination.Cursor)
	for _, now := range [][]location.Store{stores, stores[12:]} {
		require.NoError(t, d.SetStores(now))
		c.finds(next, "s15", "s16")
	}
	require.NoError(t, d.SetStores(stores[16:]))
	c.refuses(search, next, "$.pagination.cursor")
}

func TestStockIsAskedOnlyUntilThePageIsFull(t *testing.T) {
	var batches []int
	d := build(t, location.DirectoryConfig{Stores: scattered(1000), InStock: func(ctx context.Context, stores, items []string) ([]string, error) {
		batches = append(batches, len(stores))
		return endingIn(ctx, stores, items)
	}})
	res, err := d.SearchLocations(t.Context(), &location.SearchRequest{Filters: location.Filters{Items: []string{"7"}}})
	require.NoError(t, err)
	assert.Len(t, res.Locations, 10)
	assert.Equal(t, []int{32, 128}, batches)

	batches = nil
	res, err = d.SearchLocations(t.Context(), &location.SearchRequest{Filters: location.Filters{Items: []string{"07"}}})
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("s107 s207 s307 s407 s507 s607 s707 s807 s907"), ids(res.Locations))
	assert.Equal(t, []int{32, 128, 840}, batches)
}

func TestSearchesSeeOneSetOfStores(t *testing.T) {
	stores := scattered(20)
	d := directory(t, stores[:10]...)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 200 {
				if res, err := d.SearchLocations(t.Context(), new(location.SearchRequest)); assert.NoError(t, err) {
					assert.Contains(t, [][]string{ids(numbered(10)), ids(numbered(20)[10:])}, ids(res.Locations))
				}
			}
		})
	}
	for i := range 50 {
		require.NoError(t, d.SetStores(stores[i%2*10:][:10]))
	}
	wg.Wait()
}
