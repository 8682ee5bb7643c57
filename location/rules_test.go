package location_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

const byPostalCode = `{"serves":{"address":{"postal_code":"60614"}}}`

func TestLOC01_GRO01_NilListsGoOutEmpty(t *testing.T) {
	c := serve(t, canned{})
	body := string(c.call(search, `{}`).Body)
	assert.Contains(t, body, `"locations":[],"buyer_address_locations":[]`)
	assert.NotContains(t, body, "messages")
	body = string(c.call(lookup, `{"ids":["x"]}`).Body)
	assert.Contains(t, body, `"locations":[]`)
	assert.NotContains(t, body, "buyer_address_locations")
}

func TestGRO03_GRO04_GRO05_TheGuidesMessages(t *testing.T) {
	stores, addresses := numbered(1), []location.BuyerAddressLocation{address("home")}
	noPickup, noStores, noAddresses := ucp.PickupNotSupported(), ucp.NoPickupLocations(), ucp.NoDeliveryAddresses()
	own := ucp.Warning("closing_soon", "We close early today.")
	reworded := func(codes ...ucp.Code) (list []ucp.Message) {
		for _, code := range codes {
			list = append(list, ucp.Warning(code, "Our own words."), ucp.Info(code, "And again."))
		}
		return list
	}
	all := reworded(ucp.CodeNoDeliveryAddresses, ucp.CodeNoPickupLocations, ucp.CodePickupNotSupported, ucp.CodeSavedAddressRequired)
	for name, tc := range map[string]struct {
		svc                 canned
		deliveryOnly, guest bool
		body                string
		want                []ucp.Message
	}{
		"all saved":               {svc: canned{stores: stores, addresses: addresses}, body: `{}`},
		"no address":              {svc: canned{stores: stores}, body: `{}`, want: []ucp.Message{noAddresses}},
		"nothing saved":           {body: `{}`, want: []ucp.Message{noStores, noAddresses}},
		"empty criteria are none": {body: `{"query":" ","filters":{"amenities":[],"x":null},"context":{"postal_code":"1"}}`, want: []ucp.Message{noStores, noAddresses}},
		"no match":                {body: byPostalCode, want: []ucp.Message{noAddresses}},
		"guest":                   {guest: true, body: `{}`},
		"delivery only":           {svc: canned{stores: stores}, deliveryOnly: true, body: `{}`, want: []ucp.Message{noPickup, noAddresses}},
		"delivery only, a query":  {svc: canned{stores: stores}, deliveryOnly: true, guest: true, body: `{"query":"north"}`, want: []ucp.Message{noPickup}},
		"false copies":            {svc: canned{stores: stores, addresses: addresses, messages: append(all, own)}, body: `{}`, want: []ucp.Message{own}},
		"copies for a guest":      {svc: canned{stores: stores, messages: all}, guest: true, body: `{}`},
		"true copies":             {svc: canned{messages: reworded(ucp.CodeNoDeliveryAddresses, ucp.CodeNoPickupLocations)}, body: `{}`, want: []ucp.Message{noStores, noAddresses}},
		"its own word on pickup":  {svc: canned{addresses: addresses, messages: reworded(ucp.CodePickupNotSupported)}, body: `{}`, want: []ucp.Message{noPickup}},
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, tc.svc, func(o *ucpkit.Options) { o.DeliveryOnly = tc.deliveryOnly })
			if !tc.guest {
				c = c.as(shoptest.Alice)
			}
			res := c.search("%s", tc.body)
			assert.Equal(t, tc.want, res.Messages)
			assert.Equal(t, tc.deliveryOnly || tc.svc.stores == nil, len(res.Locations) == 0)
			assert.Len(t, res.BuyerAddresses, len(tc.svc.addresses))
		})
	}
	c := serve(t, canned{stores: stores, messages: all}).as(shoptest.Alice)
	assert.Empty(t, c.lookup(`{"ids":["s0"]}`).Messages)
	assert.Equal(t, noPickup, c.lookup(`{"ids":["x"]}`).Messages[0])
}

func TestGRO06_SavedAddressRequired(t *testing.T) {
	c := serve(t, canned{stores: numbered(2)}, requireAddress)
	says := serve(t, canned{messages: []ucp.Message{ucp.Info(ucp.CodeSavedAddressRequired, "Add one.")}})
	for _, c := range []client{c, says} {
		var res location.SearchResult
		require.NoError(t, ucp.Unmarshal(c.as(shoptest.Bob).call(search, `{}`).Body, &res))
		assert.Equal(t, ucp.StatusError, res.UCP.Status)
		assert.Equal(t, []ucp.Message{ucp.SavedAddressRequired()}, res.Messages)
		assert.Equal(t, []location.Location{}, res.Locations)
	}
	c.as(shoptest.Bob).finds(byPostalCode, "s0", "s1")
	c.finds(`{}`, "s0", "s1")
	serve(t, canned{addresses: []location.BuyerAddressLocation{address("home")}}, requireAddress).as(shoptest.Bob).finds(`{}`)
}

func TestGRO02_SavedPlacesAreCutToTen(t *testing.T) {
	svc := canned{stores: numbered(25)}
	for i := range 15 {
		svc.addresses = append(svc.addresses, address(strconv.Itoa(i)), address("0"))
	}
	c := serve(t, svc).as(shoptest.Alice)
	res := c.search(`{"pagination":{"limit":50}}`)
	assert.Equal(t, ids(svc.stores[:10]), ids(res.Locations))
	assert.False(t, res.Pagination.HasNextPage)
	require.Len(t, res.BuyerAddresses, 10)
	assert.Equal(t, "9", res.BuyerAddresses[9].ID)
	assert.Equal(t, ids(svc.stores[:10]), c.walk("", func() int { return 3 }))
	assert.Len(t, c.search(`{"serves":{"address":{"postal_code":"1"}},"pagination":{"limit":50}}`).Locations, 25)
}

func TestID13_GuestsGetNoAddress(t *testing.T) {
	home := address("home")
	home.Name, home.Geo = "", &ucp.Geo{Latitude: 41.123456}
	c := serve(t, canned{addresses: []location.BuyerAddressLocation{home}})
	assert.Empty(t, c.search(`{}`).BuyerAddresses)
	assert.Empty(t, c.lookup(`{"ids":["home"]}`).BuyerAddresses)

	res := c.as(shoptest.Alice).call(search, `{}`)
	assert.Contains(t, string(res.Body), `"name":"3 Home Ave"`)
	assert.NotContains(t, string(res.Body), "41.123456")
	assert.Equal(t, "home", slog.AnyValue(home).Resolve().String())
}

func TestLOC05_UnhandledCriteriaAreRefused(t *testing.T) {
	const point = `{"latitude":1,"longitude":2}`
	for _, tc := range []struct {
		location.Criteria
		member, path string
	}{
		{location.ByQuery, `"query":"north"`, "$.query"},
		{location.ByDistance, `"distance":{"center":` + point + `,"max":5}`, "$.distance"},
		{location.ByPoint, `"serves":{"point":` + point + `}`, "$.serves.point"},
		{location.ByPostalCode, `"serves":{"address":{"postal_code":"1","address_region":"IL"}}`, "$.serves.address"},
		{location.ByRegion, `"serves":{"address":{"address_region":"IL"}}`, "$.serves.address"},
		{location.ByHours, `"filters":{"hours":{"open_at":"2026-01-01T00:00:00Z"}}`, "$.filters.hours"},
		{location.ByAmenities, `"filters":{"amenities":["a.b"]}`, "$.filters.amenities"},
		{location.ByItems, `"filters":{"items":["a"]}`, "$.filters.items"},
		{location.ByExtension, `"filters":{"organic":true}`, `$.filters["organic"]`},
	} {
		body, byID := "{"+tc.member+"}", `{"ids":["a"],`+tc.member+"}"
		plain, others, just := serve(t, canned{}), serve(t, claiming{canned{}, ^tc.Criteria}), serve(t, claiming{canned{}, tc.Criteria})
		just.finds(body)
		just.lookup("%s", byID)
		others.refuses(search, body, tc.path)
		if tc.Criteria == location.ByPostalCode {
			plain.finds(body)
		} else {
			assert.Contains(t, plain.refuses(search, body, tc.path), "these are: serves.address with a postal_code")
		}
		if tc.Criteria != location.ByQuery {
			others.refuses(lookup, byID, tc.path)
			plain.refuses(lookup, byID, tc.path)
		}
	}
	serve(t, canned{}).refuses(search, `{"query":"a","filters":{"items":["a"],"x":1}}`, "$.query", "$.filters.items", `$.filters["x"]`)
}

func TestLOC04_LOC05_ServesHasOneNegotiatedTarget(t *testing.T) {
	zones := func(o *ucpkit.Options) {
		o.Capabilities = []ucp.Capability{{Name: "com.example.zones", Schema: "https://example.com/zones.json", Extends: []string{ucp.CapLocationSearch}}}
	}
	c := serve(t, claiming{canned{}, ^location.Criteria(0)}, zones)
	for _, serves := range []string{`{}`, `{"address":{}}`, `{"address":{"postal_code":""}}`, `{"address":{"city":"Chicago"}}`,
		`{"address":{"postal_code":"1"},"point":{"latitude":0,"longitude":0}}`, `{"address":{"postal_code":"1"},"com.example.zones":1}`} {
		c.refuses(search, `{"serves":`+serves+`}`, "$.serves")
	}
	c.refuses(search, `{"serves":{"address":{"postal_code":" "}}}`, "$.serves.address")
	c.refuses(search, `{"serves":{"address":{"postal_code":"??","address_country":"US"}}}`, "$.serves.address")
	c.refuses(search, `{"serves":{"zone":1}}`, "$.serves.zone")
	c.refuses(search, `{"serves":{"com.example.other":1}}`, `$.serves["com.example.other"]`)
	c.finds(`{"serves":{"com.example.zones":1}}`)
	c.finds(`{"serves":{"com.example.zones.id":1,"point":null}}`)
	serve(t, canned{}, zones).refuses(search, `{"serves":{"com.example.zones":1}}`, `$.serves["com.example.zones"]`)
}

func TestLOC02_LOC03_LOC06_LOC09_ShownFactsAreCheckedAgain(t *testing.T) {
	near, far, bare, broken := named("near"), named("far"), named("bare"), named("broken")
	near.Geo, far.Geo = &ucp.Geo{Latitude: 0.001}, &ucp.Geo{Latitude: 1}
	near.Timezone, near.Hours = "UTC", location.Daily("08:00", "12:00")
	far.Timezone, far.Hours = "UTC", location.Daily("12:00", "20:00")
	far.Amenities = map[string]location.Amenity{location.AmenityParking: {Description: "Parking"}}
	broken.Geo, broken.Timezone, broken.Hours = far.Geo, "Mars/Olympus", near.Hours
	c := serve(t, claiming{canned{stores: []location.Location{near, far, bare, broken, near}}, ^location.Criteria(0)})
	for member, want := range map[string][]string{
		`"distance":{"center":{"latitude":0,"longitude":0},"max":200}`: {"near", "bare"},
		`"filters":{"hours":{"open_at":"2026-05-18T12:00:00Z"}}`:       {"far", "bare"},
		`"filters":{"amenities":["dev.ucp.amenity.parking"]}`:          {"far"},
	} {
		c.finds("{"+member+"}", want...)
		assert.Equal(t, want, ids(c.lookup(`{"ids":["near","far","bare","broken"],%s}`, member).Locations))
	}
}

func TestLOC07_LOC08_ABadScheduleIsNeverSent(t *testing.T) {
	for _, tc := range badSchedules() {
		var log shoptest.Log
		c := serve(t, canned{stores: []location.Location{tc.store}}, func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
		assert.Equal(t, http.StatusInternalServerError, c.call(search, `{}`).Status, tc.fault)
		assert.Equal(t, http.StatusInternalServerError, c.call(lookup, `{"ids":["bad"]}`).Status, tc.fault)
		assert.Contains(t, log.String(), tc.fault)
	}
}

func TestLOC12_GRO01_LookupCorrelates(t *testing.T) {
	svc := func() canned {
		aliased, again := named("b"), named("b")
		aliased.Inputs, again.Inputs = []location.Input{{ID: "Bee"}, {ID: "unasked"}, {ID: "Bee"}}, []location.Input{{ID: "b-2"}}
		return canned{
			stores:    []location.Location{named("a"), named("other"), aliased, named("a"), again},
			addresses: []location.BuyerAddressLocation{address("work"), address("home")},
		}
	}
	shared := svc()
	c := serve(t, shared).as(shoptest.Alice)
	res := c.lookup(`{"ids":["Bee","a","home","a","b","b-2","A"]}`)
	require.Equal(t, []string{"a", "b"}, ids(res.Locations))
	assert.Equal(t, []location.Input{{ID: "a"}}, res.Locations[0].Inputs)
	assert.Equal(t, []location.Input{{ID: "b"}, {ID: "Bee"}, {ID: "b-2"}}, res.Locations[1].Inputs)
	require.Len(t, res.BuyerAddresses, 1)
	assert.Equal(t, []location.Input{{ID: "home"}}, res.BuyerAddresses[0].Inputs)
	assert.Equal(t, []ucp.Message{ucp.Info(ucp.CodeNotFound, `No store or saved address has the id "A".`)}, res.Messages)

	assert.NotContains(t, string(c.call(search, `{}`).Body), "inputs")
	assert.Equal(t, svc(), shared, "the merchant's values are only read")
	c.refuses(lookup, `{"ids":[]}`, "$.ids")
	assert.Empty(t, serve(t, canned{err: ucp.ErrNotFound}).lookup(`{"ids":["a"]}`).Locations)
}

func TestLOC13_BatchLimit(t *testing.T) {
	var asked []string
	c := serve(t, canned{stores: numbered(5)}, func(o *ucpkit.Options) {
		o.Limits.LookupIDs = 2
		o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				asked = req.(*location.LookupRequest).IDs
				return next(ctx, req)
			}
		}}
	})
	assert.Empty(t, c.lookup(`{"ids":["s1","s1","s0","s1"]}`).Messages)
	res := c.lookup(`{"ids":["s3","s3","s1","s0","nope","s0","s1","s4"]}`)
	assert.Equal(t, []string{"s3", "s1"}, asked)
	assert.Equal(t, []string{"s1", "s3"}, ids(res.Locations))
	assert.Equal(t, []ucp.Message{ucp.Info(ucp.CodeBatchLimitApplied,
		"A lookup takes at most 2 distinct ids. The last 3 of 5 were not processed; send those in another request.")}, res.Messages)
}

// paged is a service with cursors of its own, and pages whose size it picks.
type paged struct {
	canned
	size func(asked int) int
}

func (p paged) SearchLocations(_ context.Context, req *location.SearchRequest) (*location.SearchResult, error) {
	from, _ := strconv.Atoi(req.Pagination.Cursor)
	to := min(from+p.size(req.Pagination.Limit), len(p.stores))
	return &location.SearchResult{
		Locations:  p.stores[from:to],
		Pagination: &ucp.Page{Cursor: strconv.Itoa(to), HasNextPage: to < len(p.stores), TotalCount: new(len(p.stores))},
	}, nil
}

func TestPAGE01_AnyServiceIsPagedRight(t *testing.T) {
	all := canned{stores: numbered(43)}
	random := rand.New(rand.NewPCG(1, 2))
	for name, svc := range map[string]location.Service{
		"returns everything": all,
		"obeys the limit":    paged{all, func(asked int) int { return asked }},
		"has a fixed size":   paged{all, func(int) int { return 17 }},
		"returns too many":   paged{all, func(asked int) int { return 2*asked + 1 }},
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, svc, func(o *ucpkit.Options) { o.Limits.Page = 20 })
			for range 10 {
				require.Equal(t, ids(all.stores), c.walk("", func() int { return 1 + random.IntN(12) }))
			}
			first := c.search(`{}`)
			assert.Len(t, first.Locations, 10)
			assert.Equal(t, 43, *first.Pagination.TotalCount)
			assert.LessOrEqual(t, len(c.search(`{"pagination":{"limit":9000}}`).Locations), 20)

			good := first.Pagination.Cursor
			for i := range good {
				bad := string(slices.Delete([]byte(good), i, i+1))
				c.refuses(search, fmt.Sprintf(`{"pagination":{"cursor":%q}}`, bad), "$.pagination.cursor")
			}
			c.refuses(search, fmt.Sprintf(`{"serves":{"address":{"postal_code":"1"}},"pagination":{"cursor":%q}}`, good), "$.pagination.cursor")
			assert.Equal(t, "s10", serve(t, svc).search(`{"pagination":{"cursor":%q}}`, good).Locations[0].ID, "on another replica")
		})
	}
}

func TestPAGE01_AServiceThatNeverAdvancesIsStopped(t *testing.T) {
	c := serve(t, paged{canned{stores: numbered(3)}, func(int) int { return 0 }})
	res := c.call(search, `{"pagination":{"cursor":%q}}`, c.search(`{}`).Pagination.Cursor)
	assert.Equal(t, http.StatusInternalServerError, res.Status)
}
