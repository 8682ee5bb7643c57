package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

// pagers returns a merchant for each way of paging products.
func pagers(products []catalog.Product) map[string]*stub {
	return map[string]*stub{
		"unpaged": {products: products},
		"Page": {search: func(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
			return catalog.Page(req, products)
		}},
		"PageFunc": {search: func(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
			return catalog.PageFunc(ctx, req, products, func(p catalog.Product) (catalog.Product, error) { return p, nil })
		}},
	}
}

func TestPAGE01_TheLimitIsDefaultedAndClamped(t *testing.T) {
	for name, s := range pagers(numbered(50)) {
		for pagination, want := range map[string]int{`{}`: 10, `{"limit": 3}`: 3, `{"limit": 9007199254740991}`: limits.Page} {
			res := must(over(t, s), catalog.OpSearch, `{"query": "x", "pagination": `+pagination+`}`)
			assert.Equal(t, want, s.limit, name)
			assert.Len(t, res.Products, want, name)
			assert.Equal(t, new(50), res.Pagination.TotalCount, name)
		}
	}
}

func TestPAGE01_PagingYieldsEachResultOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		products := numbered(random.IntN(60))
		random.Shuffle(len(products), func(i, j int) { products[i], products[j] = products[j], products[i] })
		low, high, filters := int64(0), int64(60), `{}`
		if random.IntN(3) > 0 {
			low = random.Int64N(40)
			high = low + random.Int64N(40)
			filters = fmt.Sprintf(`{"price": {"min": %d, "max": %d}}`, low, high)
		}
		want := []string{}
		for _, p := range products {
			if v := p.Variants[0]; v.Price.Amount >= low && v.Price.Amount <= high {
				want = append(want, v.ID)
			}
		}
		for name, s := range pagers(products) {
			r, got := over(t, s), []string{}
			for page := (&ucp.Page{HasNextPage: true}); page.HasNextPage; {
				limit, first := 1+random.IntN(15), page.Cursor == ""
				res := must(r, catalog.OpSearch, fmt.Sprintf(`{"query": "x", "filters": %s, "pagination": {"limit": %d, "cursor": %q}}`, filters, limit, page.Cursor))
				require.Len(t, res.Products, min(limit, len(want)-len(got)), name)
				require.True(t, first || len(res.Products) > 0, "%s promised a page that is empty", name)
				got, page = append(got, variantIDs(res.Products...)...), res.Pagination
				if page.TotalCount != nil || name != "PageFunc" {
					require.Equal(t, new(len(want)), page.TotalCount, name)
				}
			}
			require.Equal(t, want, got, name)
		}
	}
}

func TestPAGE01_ADamagedOrForeignCursorIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range pagers(numbered(30)) {
		r := over(t, s)
		cursor := must(r, catalog.OpSearch, `{"query": "x"}`).Pagination.Cursor
		refused := func(members, cursor string) {
			_, err := try(r, catalog.OpSearch, fmt.Sprintf(`{%s, "pagination": {"cursor": %q}}`, members, cursor))
			requireFault(t, err, ucp.CodeInvalidRequest, "$.pagination.cursor")
		}
		for range 100 {
			at := random.IntN(len(cursor))
			other := string(rune('!' + random.IntN(90)))
			for _, damaged := range []string{cursor[:at] + other + cursor[at+1:], cursor[:at] + cursor[at+1:], cursor + other} {
				if damaged != cursor {
					refused(`"query": "x"`, damaged)
				}
			}
		}
		for _, other := range []string{
			`"query": "y"`, `"query": "x", "filters": {"price": {"min": 1}}`, `"query": "x", "filters": {"brand": "Acme"}`,
			`"query": "x", "context": {"location": "clark"}`, `"query": "x", "com.example.photo": "abc"`,
		} {
			refused(other, cursor)
		}
	}
}

func TestPAGE01_AMerchantsOwnPages(t *testing.T) {
	own := &ucp.Page{Cursor: "after-9", HasNextPage: true, TotalCount: new(99)}
	r := over(t, &stub{products: numbered(10), page: own})
	assert.Equal(t, own, must(r, catalog.OpSearch, `{"query": "x", "pagination": {"cursor": "mine"}}`).Pagination)

	res := must(r, catalog.OpSearch, `{"filters": {"price": {"max": 3}}}`)
	assert.Len(t, res.Products, 4)
	assert.Equal(t, &ucp.Page{Cursor: "after-9", HasNextPage: true}, res.Pagination, "the count no longer holds")

	_, err := try(r, catalog.OpSearch, `{"query": "x", "pagination": {"limit": 9}}`)
	require.ErrorContains(t, err, "a page of 10 products for a Pagination.Limit of 9")
}

func TestPageFuncBuildsOnlyWhatAPageNeeds(t *testing.T) {
	matches := make([]int, 100_000)
	for i := range matches {
		matches[i] = i
	}
	built := 0
	build := func(i int) (catalog.Product, error) { built++; return numberedProduct(i), nil }

	res, err := catalog.PageFunc(t.Context(), new(catalog.SearchRequest), matches, build)
	require.NoError(t, err)
	assert.Equal(t, 10, built)
	assert.Equal(t, new(100_000), res.Pagination.TotalCount)

	req := &catalog.SearchRequest{Filters: catalog.Filters{Price: catalog.PriceFilter{Min: new(int64(100))}}}
	for _, want := range []int{111, 11} {
		built = 0
		res, err = catalog.PageFunc(t.Context(), req, matches, build)
		require.NoError(t, err)
		assert.Equal(t, want, built)
		req.Pagination.Cursor = res.Pagination.Cursor
	}
}

func TestPageFuncStops(t *testing.T) {
	down := errors.New("pricing is down")
	_, err := catalog.PageFunc(t.Context(), new(catalog.SearchRequest), []int{1}, func(int) (catalog.Product, error) { return catalog.Product{}, down })
	require.ErrorIs(t, err, down)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = catalog.PageFunc(ctx, new(catalog.SearchRequest), []int{1, 2}, func(i int) (catalog.Product, error) {
		cancel()
		return numberedProduct(i), nil
	})
	require.ErrorIs(t, err, context.Canceled)
}

func TestAllowsAgreesWithTheFilters(t *testing.T) {
	req := new(catalog.SearchRequest)
	assert.True(t, req.AllowsPrice(usd(5)) && req.AllowsCategories())

	req.Context.Currency = "USD"
	req.Filters = catalog.Filters{Categories: []string{"dairy"}, Price: catalog.PriceFilter{Max: new(int64(4))}}
	assert.True(t, req.AllowsPrice(usd(4)))
	assert.False(t, req.AllowsPrice(usd(5)))
	assert.True(t, req.AllowsPrice(ucp.Price{Amount: 5, Currency: "EUR"}))
	assert.True(t, req.AllowsCategories(catalog.Category{Value: "Dairy > Milk"}))
	assert.False(t, req.AllowsCategories(catalog.Category{Value: "Produce"}))
}
