package main

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/examples/grocery/internal/goods"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

const longestQuery = 500

// SearchCatalog ranks the products with the shop's own index, and leaves paging to the SDK.
func (m *merchant) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	if utf8.RuneCountInString(req.Query) > longestQuery {
		return nil, ucp.Invalid("$.query", fmt.Sprintf("must have at most %d characters; search for one product at a time", longestQuery))
	}
	from, err := m.StoreFor(req.Hint)
	if err != nil {
		return nil, err
	}

	// PageFunc would apply the filters by itself. Applying them in the index spares it from
	// building products only to drop them, and gives a total.
	methods := m.methods(from)
	offered, allowsSoldOut := req.AllowsMethods(catalog.Stock(true), methods), req.AllowsMethods(catalog.Stock(false), methods)
	matches, done := m.goods.Search(req.Query, shelves[from.ID],
		func(c goods.Category) bool { return offered && req.AllowsCategories(categories(c)...) },
		func(o goods.Offer) bool { return (o.Stock > 0 || allowsSoldOut) && req.AllowsPrice(dollars(o.Price)) })
	defer done()

	result, err := catalog.PageFunc(ctx, req, matches, func(i int32) (catalog.Product, error) {
		return m.product(m.goods.Products[i], from, req.Query), nil
	})
	if err != nil {
		return nil, err
	}
	result.Pagination.TotalCount = new(len(matches))
	for name, value := range req.Filters.Extra {
		if value != nil && name != "fulfills_to" && name != "methods" { // The SDK warns of those two.
			result.Messages = append(result.Messages, ucp.Warning(catalog.CodeFilterSkipped, "A filter is unknown here, and was not applied. Use categories or price."))
			break
		}
	}
	return result, nil
}

// productsByID is all that lookup_catalog and get_product need.
func (m *merchant) productsByID(_ context.Context, hint ucp.Hint, ids []string) ([]catalog.Product, error) {
	from, err := m.StoreFor(hint)
	if err != nil {
		return nil, err
	}
	var products []catalog.Product
	for _, id := range ids {
		if p := m.goods.Product(id); p != nil {
			products = append(products, m.product(p, from, ""))
		}
	}
	return products, nil
}

// Categories lists what a search can filter by.
func (m *merchant) Categories(context.Context) ([]catalog.Category, error) {
	var all []catalog.Category
	for _, c := range m.goods.Categories {
		all = append(all, categories(c)[0])
	}
	return all, nil
}

// product describes p as one store sells it, with the variant that suits the query first.
func (m *merchant) product(p *goods.Product, from location.Location, query string) catalog.Product {
	product := catalog.Product{
		ID:          p.ID,
		Title:       p.Title(),
		Description: ucp.Plain(p.Description),
		Categories:  categories(p.Category),
		Media:       []catalog.Media{catalog.Image(m.imageURL(&p.Variants[0]), p.Title())},
	}
	if p.Reviews > 0 {
		product.Rating = &catalog.Rating{Value: p.Rating, ScaleMax: 5, Count: p.Reviews}
	}
	for _, v := range p.Ranked(query) {
		product.Variants = append(product.Variants, m.variant(&v, from))
	}
	return product
}

func (m *merchant) variant(v *goods.Variant, from location.Location) catalog.Variant {
	offer := v.Offers[shelves[from.ID]]
	variant := catalog.Variant{
		ID:           v.ID,
		SKU:          v.SKU,
		Title:        v.Title,
		Price:        dollars(offer.Price),
		QuantityUnit: soldBy(v),
		Availability: catalog.Stock(offer.Stock > 0),
		Media:        []catalog.Media{catalog.Image(m.imageURL(v), v.Title)},
		Fulfillment:  catalog.Fulfillment{Methods: m.methods(from)},
	}
	for i, name := range v.Product.Options {
		variant.Options = append(variant.Options, catalog.SelectedOption{Name: name, Label: v.Choices[i]})
	}
	if unit := v.Content.Unit; unit != "" {
		content := ucp.Measure{Value: v.Content.Hundredths, Scale: 2, Unit: unitCodes[unit], DisplayText: unit}
		if content.Unit == ucp.UnitEach {
			content.Value, content.Scale = content.Value/100, 0
		}
		variant.UnitPrice = catalog.UnitPrice(variant.Price, content, ucp.Measure{Value: 1, Unit: content.Unit, DisplayText: unit})
		variant.Description = ucp.Plain(v.Title + " pack.")
	}
	return variant
}

var unitCodes = map[string]string{"oz": ucp.UnitOunce, "fl oz": "OZA", "ct": ucp.UnitEach}

// methods lists the ways in which a store's goods reach a shopper.
func (m *merchant) methods(from location.Location) []catalog.Method {
	if m.deliveryOnly {
		return []catalog.Method{{Type: ucp.MethodShipping}}
	}
	return []catalog.Method{{Type: ucp.MethodShipping}, {Type: ucp.MethodPickup, Location: from.ID}}
}

// categories gives the aisle by itself too, so that "Pasta" works as a filter beside "Pantry".
func categories(c goods.Category) []catalog.Category {
	return []catalog.Category{{Value: c.String(), Taxonomy: "merchant"}, {Value: c.Aisle, Taxonomy: "aisle"}}
}

func dollars(cents int64) ucp.Price { return ucp.Price{Amount: cents, Currency: currency} }
