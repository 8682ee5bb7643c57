package catalog_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// merchant sells the same products everywhere but in 10001.
type merchant struct {
	*location.Directory
	*cart.Engine
	products []catalog.Product
}

func (m *merchant) at(_ context.Context, hint ucp.Hint, _ []string) ([]catalog.Product, error) {
	if hint.PostalCode == "10001" {
		return nil, ucp.ErrUndeliverable
	}
	return m.products, nil
}

func (m *merchant) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	products, err := m.at(ctx, req.Hint, nil)
	if err != nil {
		return nil, err
	}
	return catalog.Page(req, products)
}

// plainPlatform supports the catalog, and none of its extensions.
const plainPlatform = "https://plain.example/profile.json"

func serve(t *testing.T, wire string, m *merchant, edits ...func(*ucpkit.Options)) shoptest.Agent {
	t.Helper()
	st := store.NewMemory()
	m.Engine = shoptest.NewShop(t, st).Engine
	wiring := func(o *ucpkit.Options) {
		o.CatalogLookup, o.Limits = catalog.NewLookup(m.at), limits
		o.Capabilities = append(o.Capabilities, ucp.Extension(ucp.CapFulfillment, ucp.CapCatalogSearch, ucp.CapCatalogLookup))
		o.Platforms = append(o.Platforms, ucp.Platform{Profile: plainPlatform, Capabilities: []string{ucp.CapCatalogSearch, ucp.CapCatalogLookup}})
	}
	return shoptest.Agent{Server: shoptest.Start(t, m, st, append(edits, wiring)...), Wire: wire, Token: shoptest.Alice}
}

// everyField returns a product that uses each member of the published schemas.
func everyField() catalog.Product {
	rating := &catalog.Rating{Value: 4.5, ScaleMin: new(0.0), ScaleMax: 5, Count: 12}
	media := []catalog.Media{{Type: "image", URL: "https://shop.example/b.png", AltText: "Bananas", Width: 128, Height: 128}}
	categories := []catalog.Category{{Value: "Produce", Taxonomy: "merchant"}}
	return catalog.Product{
		ID: "bananas", Handle: "bananas", Title: "Bananas", URL: "https://shop.example/bananas", Categories: categories,
		Media: media, Rating: rating, Tags: []string{"fruit"}, Metadata: map[string]any{"aisle": 1}, Extra: ucp.Extra{"com.example.origin": "EC"},
		Variants: []catalog.Variant{{
			ID: "bananas-lb", SKU: "4011", Handle: "loose", Title: "Bananas, loose", URL: "https://shop.example/bananas#loose",
			Barcodes: []catalog.Barcode{{Type: "PLU", Value: "4011"}}, Categories: categories, Price: usd(69), ListPrice: usd(79),
			QuantityUnit: &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb"},
			UnitPrice:    catalog.UnitPrice(usd(69), ounces(16), ounces(1)), Availability: catalog.Stock(true),
			Options: []catalog.SelectedOption{{Name: "Ripeness", ID: "r", Label: "Ripe"}},
			Media:   media, Rating: rating, Tags: []string{"loose"}, Metadata: map[string]any{"bin": "A"},
			Seller: &catalog.Seller{Name: "Farm", Links: []ucp.Link{{Type: "faq", URL: "https://farm.example/faq"}}},
			Fulfillment: catalog.Fulfillment{Methods: []catalog.Method{{
				Type: ucp.MethodPickup, Description: ucp.Plain("Today"), Availability: catalog.Stock(true), Location: "clark",
				Options: []catalog.MethodOption{{ID: "soon", Title: "Within two hours", Description: ucp.Plain("At the counter")}},
			}}},
		}},
	}
}

func TestCAT12_ResponsesAreValidAndEqualOnBothWires(t *testing.T) {
	agents := map[string]shoptest.Agent{}
	for _, wire := range []string{shoptest.REST, shoptest.MCP} {
		agents[wire] = serve(t, wire, &merchant{Directory: places(t), products: append(shelf(), everyField())})
	}
	for _, call := range [][2]string{
		{"search_catalog", `{"query": "x", "context": {"location": "clark"}}`},
		{"search_catalog", `{"query": "x", "pagination": {"limit": 1}}`},
		{"search_catalog", `{"query": "x", "filters": {"methods": ["pickup"], "fulfills_to": {"location": "home"}}}`},
		{"search_catalog", `{"filters": {"price": {"max": 1}}, "context": {"currency": "EUR"}}`},
		{"lookup_catalog", `{"ids": ["4011", "bananas", "shirt", "butter-16", "no-such"]}`},
		{"get_product", `{"id": "bananas", "selected": [{"name": "Ripeness", "label": "Green"}], "preferences": ["Ripeness"]}`},
		{"get_product", `{"id": "butter-16"}`},
	} {
		for profile, extended := range map[string]bool{shoptest.Profile: true, plainPlatform: false} {
			var bodies []string
			for _, agent := range agents {
				agent.Profile = profile
				res := agent.Call(t, call[0], shoptest.Args{Body: call[1]})
				require.Empty(t, res.Code(), "%s", res.Body)
				oracle.RequireResponse(t, call[0], res.Body)
				assert.Equal(t, extended, strings.Contains(string(res.Body), `"fulfillment":{`), "%s", res.Body)
				bodies = append(bodies, string(res.Body))
			}
			assert.JSONEq(t, bodies[0], bodies[1])
		}
	}
}

func TestERR05_RefusalsKeepTheirList(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		agent := serve(t, wire, &merchant{Directory: places(t), products: shelf()})
		for place, code := range map[string]ucp.Code{
			`"context": {"postal_code": "10001"}`:           ucp.CodeAddressUndeliverable,
			`"filters": {"fulfills_to": {"location": "x"}}`: ucp.CodeLocationNotFound,
		} {
			for op, input := range map[string]string{"search_catalog": `"query": "x"`, "lookup_catalog": `"ids": ["butter"]`, "get_product": `"id": "butter"`} {
				res := agent.Call(t, op, shoptest.Args{Body: `{` + input + `,` + place + `}`})
				assert.Equal(t, http.StatusOK, res.Status)
				assert.Equal(t, code, res.Code())
				assert.Equal(t, op != "get_product", strings.Contains(string(res.Body), `"products":[]`), "%s", res.Body)
				oracle.RequireResponse(t, op, res.Body)
			}
		}
	})
}

func TestCAT06_CAT08_StatusesOnBothWires(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		agent := serve(t, wire, &merchant{Directory: places(t), products: shelf()})
		res := agent.Call(t, "lookup_catalog", shoptest.Args{Body: `{"ids": ["` + strings.Join(strings.Split("abcdefghijklm", ""), `","`) + `"]}`})
		assert.Equal(t, http.StatusBadRequest, res.Status)
		assert.Equal(t, ucp.CodeRequestTooLarge, res.Code())
		assert.Equal(t, map[string]int{shoptest.MCP: -32602}[wire], res.RPCCode)

		res = agent.Call(t, "get_product", shoptest.Args{Body: `{"id": "no-such"}`})
		assert.Equal(t, http.StatusOK, res.Status)
		assert.Equal(t, ucp.CodeNotFound, res.Code())
		oracle.RequireResponse(t, "get_product", res.Body)
	})
}

func TestAWrongPriceRangeIsLoggedAndNeverSent(t *testing.T) {
	products := shelf()
	products[1].PriceRange = ucp.PriceRange{Min: usd(1), Max: usd(2)}
	log := new(shoptest.Log)
	agent := serve(t, shoptest.REST, &merchant{Directory: places(t), products: products},
		func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(log, nil)) })
	res := agent.Call(t, "search_catalog", shoptest.Args{Body: `{"query": "x"}`})
	assert.Equal(t, http.StatusInternalServerError, res.Status)
	assert.NotContains(t, string(res.Body), "garlic")
	assert.Contains(t, log.String(), "$.products[1]: price_range must hold")
}

func TestSharedProductsServeConcurrentCalls(t *testing.T) {
	m := &merchant{Directory: places(t), products: shelf()}
	agent := serve(t, shoptest.REST, m)
	var calls sync.WaitGroup
	for range 4 {
		for op, input := range map[string]string{"search_catalog": `"query": "x"`, "lookup_catalog": `"ids": ["butter", "shirt"]`, "get_product": `"id": "shirt"`} {
			calls.Go(func() {
				assert.Empty(t, agent.Call(t, op, shoptest.Args{Body: `{` + input + `, "filters": {"methods": ["shipping"]}}`}).Code())
			})
		}
	}
	calls.Wait()
	assert.Equal(t, shelf(), m.products)
}

func TestTheGuidesSearchesMatch(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "grocery-exchanges.json"))
	require.NoError(t, err)
	var guide struct {
		Exchanges []struct {
			Name string
			REST struct {
				Request struct {
					Path string
					Body json.RawMessage
				}
				Response struct{ Body any }
			}
		}
	}
	require.NoError(t, json.Unmarshal(data, &guide))

	pack := func(size int, price int64) catalog.Variant {
		title := fmt.Sprintf("Valley Dairy Salted Butter (%d oz)", size)
		return catalog.Variant{
			ID: fmt.Sprintf("var_butter_valley_dairy_%doz", size), Title: title, Description: ucp.Plain(title + " pack."),
			Price: usd(price), Availability: catalog.Stock(true),
		}
	}
	butter := catalog.Product{
		ID: "prod_butter_valley_dairy", Title: "Valley Dairy Salted Butter", Description: ucp.Plain("Premium salted butter sticks."),
		Variants: []catalog.Variant{pack(8, 299), pack(16, 499)},
	}
	directory := placesNamed(t, "loc_valley_grocers_chicago_clark", "addr_user_home_01")
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		agent, searches := serve(t, wire, &merchant{Directory: directory, products: []catalog.Product{butter}}), 0
		for _, exchange := range guide.Exchanges {
			if exchange.REST.Request.Path != "/catalog/search" {
				continue
			}
			searches++
			var got any
			require.NoError(t, json.Unmarshal(agent.Call(t, "search_catalog", shoptest.Args{Body: string(exchange.REST.Request.Body)}).Body, &got))
			want := exchange.REST.Response.Body
			assert.Equal(t, want, trimmedTo(want, got), exchange.Name)
		}
		assert.Equal(t, 3, searches)
	})
}

// trimmedTo returns got without the members that want does not show.
func trimmedTo(want, got any) any {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		shown := map[string]any{}
		for name := range want {
			shown[name] = trimmedTo(want[name], members[name])
		}
		return shown
	case []any:
		list, _ := got.([]any)
		for i := range min(len(want), len(list)) {
			list[i] = trimmedTo(want[i], list[i])
		}
	}
	return got
}
