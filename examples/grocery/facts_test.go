package main_test

import (
	"fmt"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestMain(m *testing.M) { example.Main(m) }

const (
	lincolnPark = "loc_valley_grocers_chicago_clark"
	lakeview    = "loc_valley_grocers_chicago_halsted"
	butter      = "var_butter_valley_dairy_8oz"
	bigButter   = "var_butter_valley_dairy_16oz"
	garlic      = "var_garlic_3pk"
	onion       = "var_onion_yellow_single"
	tomatoes    = "var_tomatoes_bella_vista_28oz"
	spaghetti   = "var_pasta_roma_spaghetti_16oz"
	bananas     = "var_bananas_by_weight"

	atLincolnPark = `"context":{"location":"` + lincolnPark + `"}`
	atLakeview    = `"context":{"location":"` + lakeview + `"}`
	toHome        = `"context":{"buyer_address_location":"addr_user_home_01"}`
)

// body returns the arguments whose payload is an object of those members.
func body(members ...string) shoptest.Args {
	return shoptest.Args{Body: "{" + strings.Join(members, ",") + "}"}
}

// call requires a success that the published schemas accept, and returns it.
func call[T any](t *testing.T, agent example.Agent, operation string, args shoptest.Args) *T {
	t.Helper()
	return shoptest.Result[T](t, agent.Call(t, operation, args))
}

// eachWire runs test as demo-saved on both wires of one process.
func eachWire(t *testing.T, test func(t *testing.T, agent example.Agent), flags ...string) {
	t.Helper()
	p := example.Start(t, flags...)
	shoptest.EachWire(t, func(t *testing.T, wire string) { test(t, p.Agent(wire, "demo-saved")) })
}

// get requires a 200 with no token and no redirect.
func get(t *testing.T, url string) string {
	t.Helper()
	res, err := http.Get(url)
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, res.StatusCode, "%s", text)
	require.Equal(t, url, res.Request.URL.String())
	return string(text)
}

func TestAccountsAndScopes(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		requests := map[string]shoptest.Args{
			"search_catalog": body(`"query":"milk"`), "lookup_catalog": body(`"ids":["` + garlic + `"]`), "get_product": body(`"id":"prod_garlic"`),
			"search_locations": body(), "lookup_locations": body(`"ids":["` + lakeview + `"]`),
			"create_cart": body(shoptest.Lines(garlic, 1)), "create_checkout": body(shoptest.Lines(garlic, 1)),
		}
		for operation, args := range requests {
			want := map[string]ucp.Code{"demo-saved": "", "demo-store": "", "demo-empty": "", "demo-readonly": "", "": "", "wrong": ucp.CodeIdentityRequired}
			if strings.HasPrefix(operation, "create") {
				want["demo-readonly"] = ucp.CodeInsufficientScope
			}
			if strings.HasPrefix(operation, "create") || strings.HasSuffix(operation, "locations") {
				want[""] = ucp.CodeIdentityRequired
			}
			for agent.Token = range want {
				assert.Equal(t, want[agent.Token], agent.Call(t, operation, args).Code(), "%s as %q", operation, agent.Token)
			}
		}
	})
}

func TestEveryLocationCriterion(t *testing.T) {
	const wrigley, loop = `{"latitude":41.9484,"longitude":-87.6553}`, `{"latitude":41.8807,"longitude":-87.6278}`
	both := []string{lincolnPark, lakeview}
	eachWire(t, func(t *testing.T, agent example.Agent) {
		agent.Token = "demo-empty"
		for criteria, want := range map[string][]string{
			`"serves":{"address":{"postal_code":"60614"}}`:                      both,
			`"serves":{"address":{"postal_code":"60603-1234"}}`:                 {lincolnPark},
			`"serves":{"address":{"postal_code":"10001"}}`:                      nil,
			`"serves":{"point":` + loop + `}`:                                   {lincolnPark},
			`"distance":{"center":` + wrigley + `,"max":1500}`:                  {lakeview},
			`"distance":{"center":` + wrigley + `,"max":5000}`:                  {lakeview, lincolnPark},
			`"query":"halsted"`:                                                 {lakeview},
			`"filters":{"hours":{"open_at":"2027-03-02T07:30:00-06:00"}}`:       {lincolnPark},
			`"filters":{"hours":{"open_at":"2027-03-02T03:00:00-06:00"}}`:       nil,
			`"filters":{"amenities":["` + location.AmenityWiFi + `"]}`:          {lakeview},
			`"filters":{"items":["` + garlic + `","` + bigButter + `"]}`:        {lincolnPark},
			`"filters":{"items":["` + garlic + `","prod_butter_valley_dairy"]}`: both,
			`"filters":{"items":["var_unknown"]}`:                               nil,
		} {
			var got []string
			for _, store := range call[location.SearchResult](t, agent, "search_locations", body(criteria)).Locations {
				got = append(got, store.ID)
				assert.NotNil(t, store.Geo)
				assert.Len(t, store.Hours, 7)
			}
			assert.Equal(t, want, got, criteria)
		}
	})
}

func TestTheWholeCatalog(t *testing.T) {
	agent := example.Start(t).Agent(shoptest.REST, "")
	products, skus, inStock := map[string]bool{}, map[string]bool{}, 0
	var variants []catalog.Variant
	for page := (&ucp.Page{HasNextPage: true}); page.HasNextPage; {
		res := call[catalog.SearchResult](t, agent, "search_catalog",
			body(`"filters":{"price":{"min":1}}`, fmt.Sprintf(`"pagination":{"limit":70,"cursor":%q}`, page.Cursor)))
		page = res.Pagination
		for _, p := range res.Products {
			require.False(t, products[p.ID], "%s came twice", p.ID)
			products[p.ID], variants = true, append(variants, p.Variants...)
		}
		require.Equal(t, page.HasNextPage, len(products) < *page.TotalCount)
	}
	assert.GreaterOrEqual(t, len(products), 150)
	for i, v := range variants {
		require.NotEmpty(t, v.SKU)
		require.NotEmpty(t, v.Media)
		skus[v.SKU] = true
		if v.Availability.Buyable() {
			inStock++
		}
		if i%20 == 0 {
			picture, err := png.DecodeConfig(strings.NewReader(get(t, v.Media[0].URL)))
			require.NoError(t, err)
			assert.GreaterOrEqual(t, min(picture.Width, picture.Height), 128)
		}
	}
	assert.Len(t, skus, len(variants))
	assert.Greater(t, inStock, len(variants)*95/100)
}

func TestSearchRanksTheGuidesVariantsFirst(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		for query, want := range map[string]string{
			"salted butter": butter, "Sälted BUTTERS": butter, "16 oz salted butter": bigButter, "garlic": garlic,
			"yellow onions": onion, "whole peeled tomatoes": tomatoes, "pasta": spaghetti,
		} {
			res := call[catalog.SearchResult](t, agent, "search_catalog", body(`"query":"`+query+`"`))
			assert.Equal(t, want, res.Products[0].Variants[0].ID, query)
		}
		all := call[catalog.SearchResult](t, agent, "search_catalog", body(`"filters":{"price":{"min":0}}`))
		assert.Equal(t, 2000, *all.Pagination.TotalCount)
		long := agent.Call(t, "search_catalog", body(`"query":"`+strings.Repeat("é", 501)+`"`))
		assert.Contains(t, string(long.Body), "at most 500 characters")
	}, "-products", "2000")
}

func TestCatalogFiltersAndFulfillment(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		search := func(members ...string) *catalog.SearchResult {
			return call[catalog.SearchResult](t, agent, "search_catalog", body(members...))
		}
		for _, category := range []string{"pasta", "Pantry > Pasta"} {
			cheap := search(`"filters":{"categories":["` + category + `"],"price":{"max":179}}`)
			assert.Len(t, cheap.Products, 4)
			assert.Equal(t, 4, *cheap.Pagination.TotalCount)
		}
		assert.Empty(t, search(`"query":"butter","filters":{"methods":["curbside"]}`).Products)

		variants := search(`"query":"salted butter","filters":{"methods":["pickup"],"fulfills_to":{"location":"` + lakeview + `"}}`).Products[0].Variants
		require.Len(t, variants, 1, "the 16 oz is out of stock there")
		assert.Equal(t, []catalog.Method{{Type: ucp.MethodPickup, Location: lakeview}}, variants[0].Fulfillment.Methods)
		assert.EqualValues(t, 37, variants[0].UnitPrice.Amount)

		assert.NotEmpty(t, search(`"query":"milk","filters":{"fulfills_to":{"address_region":"Illinois"}}`).Products)
		for _, far := range []string{`"context":{"postal_code":"10001"}`, `"filters":{"fulfills_to":{"postal_code":"10001"}}`,
			`"filters":{"fulfills_to":{"address_region":"NY"}}`, `"filters":{"fulfills_to":{"address_country":"FR"}}`} {
			assert.Equal(t, ucp.CodeAddressUndeliverable, agent.Call(t, "search_catalog", body(`"query":"milk"`, far)).Code(), far)
		}
	})
}

func TestAFilterThatTheShopLacksIsWarnedOf(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		found := call[catalog.SearchResult](t, agent, "search_catalog", body(`"filters":{"category":"Dairy"}`))
		require.Len(t, found.Messages, 1)
		assert.Equal(t, catalog.CodeFilterSkipped, found.Messages[0].Code)
	})
}

func TestLookupAndGetProduct(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		found := call[catalog.LookupResult](t, agent, "lookup_catalog", body(`"ids":["`+garlic+`","`+bigButter+`","var_unknown"]`, atLakeview))
		require.Len(t, found.Products, 2)
		assert.EqualValues(t, 229, found.Products[0].Variants[0].Price.Amount)
		assert.Equal(t, catalog.OutOfStock, found.Products[1].Variants[0].Availability.Status)
		bySKU := call[catalog.ProductResult](t, agent, "get_product", body(`"id":"`+found.Products[0].Variants[0].SKU+`"`))
		assert.EqualValues(t, 249, bySKU.Product.Variants[0].Price.Amount, "with no hint, Lincoln Park's shelf applies")

		yogurt := call[catalog.ProductResult](t, agent, "get_product", body(`"id":"prod_yogurt_greek","preferences":["Flavor","Size"]`,
			`"selected":[{"name":"Flavor","label":"Strawberry"},{"name":"Size","label":"32 oz"}]`)).Product
		require.Len(t, yogurt.Variants, 1)
		assert.Equal(t, "Kalos Greek Yogurt (Strawberry, 5.3 oz)", yogurt.Variants[0].Title)
		assert.Len(t, yogurt.Options, 2)
		assert.NotNil(t, yogurt.Rating)
	})
}

func TestCartPrices(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		create := func(members ...string) *cart.Cart { return call[cart.Cart](t, agent, "create_cart", body(members...)) }
		plenty := create(shoptest.Lines(butter, 100, bigButter, 100, garlic, 100, onion, 100, tomatoes, 100, spaghetti, 100), atLincolnPark)
		assert.Empty(t, plenty.Messages)
		assert.Equal(t, ucp.NewTotals(160400), plenty.Totals, "no fee and no tax")

		there := create(shoptest.Lines(garlic, 1, bigButter, 1), atLakeview)
		assert.Equal(t, ucp.NewTotals(229), there.Totals)
		require.Len(t, there.Messages, 1)
		assert.Equal(t, ucp.CodeOutOfStock, there.Messages[0].Code)

		for hundredths, cents := range map[int]int64{100: 69, 150: 104, 50: 35, 1: 1, 137: 95} {
			weighed := create(shoptest.Lines(bananas, hundredths))
			assert.Equal(t, ucp.NewTotals(cents), weighed.Totals)
			assert.Equal(t, &ucp.QuantityUnit{Unit: "LBR", Scale: 2, DisplayText: "lb", Increment: 1}, weighed.LineItems[0].Item.QuantityUnit)
		}

		discounted := create(shoptest.Lines(garlic, 10), `"discounts":{"codes":["fresh10"]}`)
		assert.Equal(t, ucp.NewTotals(2490, ucp.ItemsDiscount(249)), discounted.Totals)
		assert.Equal(t, ucp.NewTotals(249), create(shoptest.Lines(garlic, 1), `"context":{"postal_code":"60603"}`).Totals)
		assert.Equal(t, ucp.CodeAddressUndeliverable, agent.Call(t, "create_cart", body(shoptest.Lines(garlic, 1), `"context":{"postal_code":"10001"}`)).Code())
	})
}
