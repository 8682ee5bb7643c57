package catalog_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func usd(amount int64) ucp.Price { return ucp.Price{Amount: amount, Currency: "USD"} }

func ounces(n int64) ucp.Measure {
	return ucp.Measure{Value: n, Unit: ucp.UnitOunce, DisplayText: "oz"}
}

// shelf returns products that leave out all that the library can fill in.
func shelf() []catalog.Product {
	shirt := func(color, size string, price int64, inStock bool) catalog.Variant {
		return catalog.Variant{
			ID: color + "-" + size, Title: color + " " + size, Price: usd(price), Availability: catalog.Stock(inStock),
			Options: []catalog.SelectedOption{{Name: "Color", Label: color}, {Name: "Size", Label: size}},
		}
	}
	shipping := catalog.Method{Type: ucp.MethodShipping, Options: []catalog.MethodOption{{ID: "std", Title: "Standard"}}}
	pickup := func(status catalog.Status) catalog.Method {
		return catalog.Method{Type: ucp.MethodPickup, Location: "clark", Availability: catalog.Availability{Status: status}}
	}
	return []catalog.Product{{
		ID: "butter", Handle: "salted-butter", Title: "Salted Butter",
		Categories: []catalog.Category{{Value: "Dairy > Butter"}},
		Media:      []catalog.Media{catalog.Image("https://shop.example/butter.png", "A stick of butter")},
		Variants: []catalog.Variant{{
			ID: "butter-8", SKU: "B8", Title: "Butter, 8 oz", Price: usd(299),
			Barcodes:     []catalog.Barcode{{Type: "UPC", Value: "012345678905"}},
			UnitPrice:    catalog.UnitPrice(usd(299), ounces(8), ounces(1)),
			Availability: catalog.Availability{Status: catalog.InStock},
			Fulfillment:  catalog.Fulfillment{Methods: []catalog.Method{shipping, pickup(catalog.InStock)}},
		}, {
			ID: "butter-16", Handle: "big-butter", Title: "Butter, 16 oz", Price: usd(499), ListPrice: usd(549),
			Availability: catalog.Availability{Available: new(true)},
			Fulfillment:  catalog.Fulfillment{Methods: []catalog.Method{shipping, pickup(catalog.OutOfStock)}},
		}},
	}, {
		ID: "garlic", Title: "Garlic", Categories: []catalog.Category{{Value: "Produce"}},
		Variants: []catalog.Variant{{
			ID: "garlic-1", Title: "Garlic bulb", Price: usd(79), Categories: []catalog.Category{{Value: "Organic"}},
			Fulfillment: catalog.Fulfillment{Methods: []catalog.Method{shipping}},
		}},
	}, {
		ID: "shirt", Title: "Shirt", Categories: []catalog.Category{{Value: "Clothes"}},
		Options: []catalog.Option{{Name: "Size", Values: []catalog.OptionValue{{ID: "s1", Label: "S"}, {ID: "s2", Label: "L"}, {Label: "XL"}}}},
		Variants: []catalog.Variant{
			shirt("Red", "S", 1000, false), shirt("Red", "L", 1200, true), shirt("Blue", "S", 1100, true), shirt("Crème", "L", 1500, true),
		},
	}}
}

// numbered returns n products, whose one variant costs the product's index.
func numbered(n int) []catalog.Product {
	products := make([]catalog.Product, n)
	for i := range products {
		products[i] = numberedProduct(i)
	}
	return products
}

func numberedProduct(i int) catalog.Product {
	id := fmt.Sprint(i)
	return catalog.Product{ID: id, Title: "Product " + id, Variants: []catalog.Variant{{ID: "v" + id, Title: "Variant " + id, Price: usd(int64(i))}}}
}

// stub is a merchant whose every answer is the test's. With no functions set, it returns its
// whole shelf to any request, as the most careless merchant would.
type stub struct {
	products []catalog.Product
	messages []ucp.Message
	policies []ucp.Policy
	page     *ucp.Page
	err      error
	search   ucp.Func[catalog.SearchRequest, catalog.SearchResult]

	calls int
	hint  ucp.Hint
	limit int
	ids   []string
}

func (s *stub) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	s.calls, s.hint, s.limit = s.calls+1, req.Hint, req.Pagination.Limit
	if s.search != nil {
		return s.search(ctx, req)
	}
	return &catalog.SearchResult{Products: s.products, Pagination: s.page, Messages: s.messages, Policies: s.policies}, s.err
}

func (s *stub) LookupCatalog(_ context.Context, req *catalog.LookupRequest) (*catalog.LookupResult, error) {
	s.calls, s.hint, s.ids = s.calls+1, req.Hint, req.IDs
	return &catalog.LookupResult{Products: s.products, Messages: s.messages, Policies: s.policies}, s.err
}

func (s *stub) GetProduct(_ context.Context, req *catalog.ProductRequest) (*catalog.ProductResult, error) {
	s.calls, s.hint = s.calls+1, req.Hint
	if s.err != nil {
		return nil, s.err
	}
	return &catalog.ProductResult{Product: s.products[0], Messages: s.messages, Policies: s.policies}, nil
}

func lookupOf(products []catalog.Product) catalog.LookupService {
	return catalog.NewLookup(func(context.Context, ucp.Hint, []string) ([]catalog.Product, error) { return products, nil })
}

var limits = ucp.Limits{LookupIDs: 12, Page: 20}

// places has the store "clark" and, for every shopper, the saved address "home".
func places(tb testing.TB) *location.Directory {
	tb.Helper()
	return placesNamed(tb, "clark", "home")
}

func placesNamed(tb testing.TB, store, address string) *location.Directory {
	tb.Helper()
	directory, err := location.NewDirectory(location.DirectoryConfig{
		Stores: []location.Store{{Location: location.Location{ID: store, Name: "Clark Street"}}},
		Saved: func(context.Context, string) (location.Saved, error) {
			return location.Saved{Addresses: []location.BuyerAddressLocation{
				{ID: address, Name: "Home", Address: ucp.PostalAddress{PostalCode: "60614"}},
			}}, nil
		},
	})
	require.NoError(tb, err)
	return directory
}

// rig calls services through the rules, and reads and writes JSON as the server does.
type rig struct {
	tb       testing.TB
	handlers map[string]ucp.Handler
	options  wire.Options
}

func newRig(tb testing.TB, search catalog.Service, lookup catalog.LookupService) *rig {
	tb.Helper()
	hint, _ := location.Rules{Limits: limits}.Hints(places(tb))
	r := &rig{tb, map[string]ucp.Handler{}, wire.Options{Envelope: []byte(`{"version":"2026-08-25"}`)}}
	for _, capability := range (catalog.Rules{Hint: hint, Limits: limits}).Capabilities(search, lookup) {
		for _, endpoint := range capability.Endpoints {
			r.handlers[endpoint.Name] = endpoint.Handler()
		}
	}
	return r
}

func over(tb testing.TB, s *stub) *rig {
	tb.Helper()
	return newRig(tb, s, s)
}

// try returns the result as an agent would read it.
func try[Req, Res any](r *rig, op ucp.Method[Req, Res], payload string) (*Res, error) {
	req, seen := new(Req), new(Res)
	require.NoError(r.tb, wire.Unmarshal([]byte(payload), req, r.options))
	res, err := r.handlers[op.Name](ucp.AsShopper(r.tb.Context(), "ann"), req)
	if err != nil {
		return nil, err
	}
	body, err := wire.Marshal(res, r.options)
	if err != nil {
		return nil, err
	}
	return seen, ucp.Unmarshal(body, seen)
}

func must[Req, Res any](r *rig, op ucp.Method[Req, Res], payload string) *Res {
	r.tb.Helper()
	res, err := try(r, op, payload)
	require.NoError(r.tb, err)
	return res
}

// failures returns the error of each of the three operations, given the same members.
func (r *rig) failures(members string) []error {
	_, search := try(r, catalog.OpSearch, `{"query": "x", `+members+`}`)
	_, lookup := try(r, catalog.OpLookup, `{"ids": ["butter"], `+members+`}`)
	_, product := try(r, catalog.OpProduct, `{"id": "butter", `+members+`}`)
	return []error{search, lookup, product}
}

func variantIDs(products ...catalog.Product) []string {
	ids := []string{}
	for _, p := range products {
		for _, v := range p.Variants {
			ids = append(ids, v.ID)
		}
	}
	return ids
}

func requireFault(tb testing.TB, err error, code ucp.Code, text string) {
	tb.Helper()
	var fault *ucp.Error
	require.ErrorAs(tb, err, &fault)
	require.Equal(tb, code, fault.Code)
	require.Contains(tb, fault.Content, text)
}

func requireRefusal(tb testing.TB, err error, code ucp.Code) ucp.Message {
	tb.Helper()
	refusal := ucp.AsRefusal(err)
	require.NotNil(tb, refusal, "got %v", err)
	require.Equal(tb, code, refusal.Code())
	return refusal.Messages[0]
}
