package catalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

func ExamplePageFunc() {
	ranked := []string{"salted", "unsalted", "cultured", "whipped"} // from your search index
	prices := map[string]int64{"salted": 299, "unsalted": 319, "cultured": 649, "whipped": 279}

	req := &catalog.SearchRequest{Query: "butter", Pagination: ucp.PageRequest{Limit: 2}}
	req.Filters.Price.Max = new(int64(400))
	res, err := catalog.PageFunc(context.Background(), req, ranked, func(id string) (catalog.Product, error) {
		return catalog.Product{ID: id, Title: id + " butter", Variants: []catalog.Variant{{
			ID: id + "-8oz", Title: id + " butter, 8 oz",
			Price: ucp.Price{Amount: prices[id], Currency: "USD"}, Availability: catalog.Stock(true),
		}}}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range res.Products {
		fmt.Println(p.Title, p.PriceRange.Min.Amount)
	}
	fmt.Println("more:", res.Pagination.HasNextPage)
	// Output:
	// salted butter 299
	// unsalted butter 319
	// more: true
}

func ExampleNewLookup() {
	size := func(id, label string, cents int64) catalog.Variant {
		return catalog.Variant{
			ID: id, Title: "Butter, " + label, Price: ucp.Price{Amount: cents, Currency: "USD"},
			Options: []catalog.SelectedOption{{Name: "Size", Label: label}},
		}
	}
	lookup := catalog.NewLookup(func(context.Context, ucp.Hint, []string) ([]catalog.Product, error) {
		return []catalog.Product{{ID: "butter", Title: "Butter", Variants: []catalog.Variant{
			size("butter-8", "8 oz", 299), size("butter-16", "16 oz", 499),
		}}}, nil
	})

	res, err := lookup.GetProduct(context.Background(), &catalog.ProductRequest{
		ID: "butter", Selected: []catalog.SelectedOption{{Name: "size", Label: "16 OZ"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Product.Variants[0].ID, "of", len(res.Product.Options[0].Values), "sizes")
	// Output: butter-16 of 2 sizes
}

func ExampleUnitPrice() {
	bottle := ucp.Measure{Value: 75, Scale: 2, Unit: ucp.UnitLitre, DisplayText: "l"}
	litre := ucp.Measure{Value: 1, Unit: ucp.UnitLitre, DisplayText: "l"}
	fmt.Println(catalog.UnitPrice(ucp.Price{Amount: 899, Currency: "EUR"}, bottle, litre).Amount)
	// Output: 1199
}
