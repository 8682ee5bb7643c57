package catalog_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestCAT01_ASearchNeedsAnInput(t *testing.T) {
	s := new(stub)
	r := over(t, s)
	for _, payload := range []string{
		`{}`, `{"query": " \t"}`, `{"filters": {}}`, `{"filters": {"categories": [], "price": {}, "fulfills_to": {}, "brand": null}}`,
		`{"context": {"postal_code": "60614"}, "pagination": {"limit": 5}}`, `{"ucp": {}, "com.example.photo": null}`,
		`{"q": "butter"}`, `{"Query": "butter"}`, `{"catalog": {"query": "butter"}}`,
	} {
		_, err := try(r, catalog.OpSearch, payload)
		requireFault(t, err, ucp.CodeInvalidRequest, "$.query")
	}
	assert.Zero(t, s.calls)
	for _, payload := range []string{
		`{"query": "x"}`, `{"filters": {"categories": ["a"]}}`, `{"filters": {"price": {"min": 0}}}`,
		`{"filters": {"methods": ["pickup"]}}`, `{"filters": {"brand": "Acme"}}`, `{"com.example.photo": "abc"}`,
	} {
		res := must(r, catalog.OpSearch, payload)
		assert.Equal(t, []catalog.Product{}, res.Products, payload)
		assert.Nil(t, res.Messages, payload)
	}
}

func TestCAT02_WhatFollowsFromTheRestIsFilledIn(t *testing.T) {
	products := shelf()
	products[1].Description = ucp.Description{HTML: "<b>Pungent</b>"}
	res := must(over(t, &stub{products: products}), catalog.OpSearch, `{"query": "x"}`)

	butter, garlic := res.Products[0], res.Products[1]
	assert.Equal(t, ucp.PriceRange{Min: usd(299), Max: usd(499)}, butter.PriceRange)
	assert.Equal(t, ucp.PriceRange{Min: usd(299), Max: usd(549)}, butter.ListPriceRange)
	assert.Equal(t, ucp.Plain("Salted Butter"), butter.Description)
	assert.Equal(t, ucp.Plain("Salted Butter"), butter.Variants[1].Description)
	assert.Equal(t, "<b>Pungent</b>", garlic.Variants[0].Description.HTML)
	assert.Zero(t, garlic.ListPriceRange)
}

func TestCAT03_AvailableAndStatusCompleteEachOther(t *testing.T) {
	type a = catalog.Availability
	for _, c := range []struct{ given, want a }{
		{a{}, a{}},
		{a{Available: new(true)}, catalog.Stock(true)},
		{a{Available: new(false)}, catalog.Stock(false)},
		{a{Status: catalog.InStock}, a{Available: new(true), Status: "in_stock"}},
		{a{Status: catalog.Backorder}, a{Available: new(true), Status: "backorder"}},
		{a{Status: catalog.Preorder}, a{Available: new(true), Status: "preorder"}},
		{a{Status: catalog.OutOfStock}, a{Available: new(false), Status: "out_of_stock"}},
		{a{Status: catalog.Discontinued}, a{Available: new(false), Status: "discontinued"}},
		{a{Status: "seasonal"}, a{Status: "seasonal"}},
		{a{Available: new(false), Status: catalog.Preorder}, a{Available: new(false), Status: "preorder"}},
	} {
		products := numbered(1)
		products[0].Variants[0].Availability = c.given
		products[0].Variants[0].Fulfillment.Methods = []catalog.Method{{Type: ucp.MethodPickup, Availability: c.given}}
		got := must(over(t, &stub{products: products}), catalog.OpSearch, `{"query": "x"}`).Products[0].Variants[0]
		assert.Equal(t, c.want, got.Availability)
		assert.Equal(t, c.want, got.Fulfillment.Methods[0].Availability)
	}
}

func TestCAT02_WrongProductsAreStopped(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*catalog.Product)
		want  string
	}{
		"range too narrow": {func(p *catalog.Product) { p.PriceRange = ucp.PriceRange{Min: usd(300), Max: usd(499)} }, "price_range must hold"},
		"range reversed":   {func(p *catalog.Product) { p.PriceRange = ucp.PriceRange{Min: usd(499), Max: usd(299)} }, "price_range must hold"},
		"half a range":     {func(p *catalog.Product) { p.PriceRange.Min = usd(299) }, "price_range.max.currency"},
		"range in euros": {func(p *catalog.Product) {
			p.PriceRange = ucp.PriceRange{Min: ucp.Price{Currency: "EUR"}, Max: ucp.Price{Amount: 999, Currency: "EUR"}}
		}, "one currency"},
		"no price":         {func(p *catalog.Product) { p.Variants[0].Price = ucp.Price{} }, "price.currency"},
		"no title":         {func(p *catalog.Product) { p.Title = "" }, "title"},
		"stale unit price": {func(p *catalog.Product) { p.Variants[0].Price.Amount = 399 }, "unit_price.amount"},
		"method twice": {func(p *catalog.Product) {
			p.Variants[0].Fulfillment.Methods = []catalog.Method{{Type: "pickup"}, {Type: "pickup"}}
		}, "each type once"},
	} {
		t.Run(name, func(t *testing.T) {
			products := shelf()
			c.spoil(&products[0])
			for _, err := range over(t, &stub{products: products}).failures(`"context": {}`) {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
	_, err := try(over(t, &stub{products: []catalog.Product{{ID: "a", Title: "A"}}}), catalog.OpSearch, `{"query": "x"}`)
	require.ErrorContains(t, err, "$.products[0].variants")
}

func TestCAT04_FiltersApplyWhateverTheMerchantDoes(t *testing.T) {
	merchants := map[string]*stub{
		"unpaged": {products: shelf()},
		"paged":   {products: shelf(), page: &ucp.Page{TotalCount: new(3)}},
		"Page": {search: func(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
			return catalog.Page(req, shelf())
		}},
		"PageFunc": {search: func(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
			return catalog.PageFunc(ctx, req, shelf(), func(p catalog.Product) (catalog.Product, error) { return p, nil })
		}},
	}
	for filters, want := range map[string][]string{
		`"price": {"min": 299, "max": 499}`:                         {"butter-8", "butter-16"},
		`"price": {"max": 298}`:                                     {"garlic-1"},
		`"price": {"max": 0}`:                                       {},
		`"categories": ["Produce", "Dairy > Butter"]`:               {"butter-8", "butter-16", "garlic-1"},
		`"categories": [" dairy"]`:                                  {"butter-8", "butter-16"},
		`"categories": ["DAIRY>butter"]`:                            {"butter-8", "butter-16"},
		`"categories": ["Dai", "", "Produce > Herbs"]`:              {},
		`"categories": ["Organic"]`:                                 {"garlic-1"},
		`"categories": ["Dairy", "Produce"], "price": {"min": 300}`: {"butter-16"},
	} {
		for name, merchant := range merchants {
			res := must(over(t, merchant), catalog.OpSearch, `{"context": {"currency": "usd "}, "filters": {`+filters+`}}`)
			assert.Equal(t, want, variantIDs(res.Products...), "%s: %s", name, filters)
			assert.Nil(t, res.Messages)
			if count := res.Pagination.TotalCount; count != nil {
				assert.Len(t, res.Products, *count, "%s: %s", name, filters)
			}
			if len(want) > 0 && strings.HasPrefix(want[0], "butter") {
				assert.Equal(t, ucp.PriceRange{Min: usd(299), Max: usd(499)}, res.Products[0].PriceRange, "the range is the whole product's")
			}
		}
	}
}

func TestCAT04_APriceFilterInAnotherCurrencyIsSkippedAloud(t *testing.T) {
	const euros = `"context": {"currency": "EUR"}, "filters": {"price": {"max": 100}, "categories": ["Dairy"]}}`
	r := newRig(t, &stub{products: shelf()}, lookupOf(shelf()))
	search := must(r, catalog.OpSearch, `{`+euros)
	assert.Equal(t, []string{"butter-8", "butter-16"}, variantIDs(search.Products...))
	for _, messages := range [][]ucp.Message{
		search.Messages, must(r, catalog.OpLookup, `{"ids": ["butter"], `+euros).Messages, must(r, catalog.OpProduct, `{"id": "butter", `+euros).Messages,
	} {
		require.Len(t, messages, 1)
		assert.Equal(t, catalog.CodeFilterSkipped, messages[0].Code)
		assert.Contains(t, messages[0].Content, "filters.price")
	}

	converts := &stub{search: func(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
		req.Filters.Price.Max, req.Context.Currency = new(*req.Filters.Price.Max*3), "USD"
		return catalog.Page(req, shelf())
	}}
	search = must(over(t, converts), catalog.OpSearch, `{`+euros)
	assert.Equal(t, []string{"butter-8"}, variantIDs(search.Products...))
	assert.Nil(t, search.Messages)
}

func TestBadFiltersAreRefusedBeforeTheMerchantRuns(t *testing.T) {
	s := &stub{products: shelf()}
	for filters, want := range map[string]struct {
		code ucp.Code
		text string
	}{
		`"price": {"min": 2, "max": 1}`:                        {ucp.CodeInvalidRequest, "$.filters.price.min"},
		`"categories": ["` + strings.Repeat("a", 501) + `"]`:   {ucp.CodeInvalidRequest, "$.filters.categories[0]"},
		`"categories": [` + strings.Repeat(`"a",`, 12) + `""]`: {ucp.CodeRequestTooLarge, "filters.categories holds 13"},
		`"fulfills_to": {"postal_code": "--"}`:                 {ucp.CodeInvalidRequest, "$.filters.fulfills_to.postal_code"},
	} {
		for _, err := range over(t, s).failures(`"filters": {` + filters + `}`) {
			requireFault(t, err, want.code, want.text)
		}
	}
	assert.Zero(t, s.calls)
}

func TestMerchantsValuesAreNeverChanged(t *testing.T) {
	messages := func() []ucp.Message {
		return []ucp.Message{ucp.Warning("nuts", "Nuts").At("$.products[2].variants[1]")}
	}
	policies := func() []ucp.Policy {
		return []ucp.Policy{{Type: "com.example.returns", Description: ucp.Plain("Yes"), AppliesTo: []string{"$.products[2]"}}}
	}
	for _, page := range []*ucp.Page{nil, {TotalCount: new(3)}} {
		s := &stub{products: shelf(), page: page, messages: messages(), policies: policies()}
		for _, r := range []*rig{over(t, s), newRig(t, s, lookupOf(s.products))} {
			for _, filters := range []string{`{}`, `{"price": {"min": 300}}`, `{"methods": ["pickup"]}`, `{"categories": ["Dairy", "Clothes"]}`} {
				must(r, catalog.OpSearch, `{"query": "x", "filters": `+filters+`}`)
				must(r, catalog.OpLookup, `{"ids": ["shirt", "butter-16", "B8", "Blue-S"], "filters": `+filters+`}`)
				must(r, catalog.OpProduct, `{"id": "butter", "filters": `+filters+`}`)
			}
			must(r, catalog.OpProduct, `{"id": "butter-16"}`)
			must(r, catalog.OpProduct, `{"id": "shirt", "selected": [{"name": "Size", "label": "S"}]}`)
		}
		assert.Equal(t, shelf(), s.products)
		assert.Equal(t, messages(), s.messages)
		assert.Equal(t, policies(), s.policies)
		if page != nil {
			assert.Equal(t, &ucp.Page{TotalCount: new(3)}, page)
		}
	}
}

// sound returns the handler of a merchant whose page of ten needs nothing done to it.
func sound(tb testing.TB) (ucp.Handler, *catalog.SearchResult) {
	tb.Helper()
	res := must(over(tb, &stub{products: numbered(10)}), catalog.OpSearch, `{"query": "x"}`)
	s := &stub{search: func(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) { return res, nil }}
	return over(tb, s).handlers["search_catalog"], res
}

func TestASoundResultPassesWithNoAllocation(t *testing.T) {
	handler, want := sound(t)
	for _, req := range []*catalog.SearchRequest{
		{Query: "x"},
		{Query: "x", Filters: catalog.Filters{Price: catalog.PriceFilter{Max: new(int64(99))}}},
	} {
		var got any
		assert.Zero(t, testing.AllocsPerRun(20, func() { got, _ = handler(t.Context(), req) }))
		assert.Same(t, want, got)
	}
}

func BenchmarkRules(b *testing.B) {
	handler, _ := sound(b)
	for name, handler := range map[string]ucp.Handler{
		"sound":    handler,
		"defaults": over(b, &stub{products: numbered(10), page: new(ucp.Page)}).handlers["search_catalog"],
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			ctx, req := b.Context(), &catalog.SearchRequest{Query: "x"}
			for b.Loop() {
				if _, err := handler(ctx, req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
