// Package catalog is UCP's catalog: searching products, looking them up by id, and choosing
// among a product's options.
//
// You supply facts: which products match a query, and their prices and stock at the place in the
// request's Hint. [Page] and [PageFunc] turn ranked matches into a page of results, and
// [NewLookup] makes both lookup operations from one callback. Whatever a service returns, the
// server applies the filters, fills in what follows from the rest, and stops what is wrong.
// Products are only read, so you may return the same values to every caller.
package catalog

import (
	"context"

	"github.com/ucpkit/ucpkit/ucp"
)

// Service searches a catalog. It is called concurrently.
type Service interface {
	// SearchCatalog returns the products that match, best first, as priced and stocked at
	// req.Hint. No match is an empty result; a place that you do not serve is
	// [ucp.ErrUndeliverable].
	SearchCatalog(ctx context.Context, req *SearchRequest) (*SearchResult, error)
}

// LookupService finds products by id. [NewLookup] makes one. It is called concurrently.
type LookupService interface {
	// LookupCatalog returns the products that req.IDs name, and leaves unknown ids out.
	LookupCatalog(ctx context.Context, req *LookupRequest) (*LookupResult, error)
	// GetProduct returns the product that req.ID names, or [ucp.ErrNotFound].
	GetProduct(ctx context.Context, req *ProductRequest) (*ProductResult, error)
}

// CategoryLister lists a catalog's categories, for assistants that browse them.
type CategoryLister interface {
	// Categories returns those that a search can filter by, in the order to show them.
	Categories(ctx context.Context) ([]Category, error)
}

// OpSearch is the operation search_catalog.
var OpSearch = ucp.Method[SearchRequest, SearchResult]{Operation: ucp.Operation{
	Name: "search_catalog",
	Description: "Search for products, best match first. Give a query, filters, or both, and search for one kind of " +
		"product at a time. Prices and stock depend on the place, so set context.location (a store, for pickup), " +
		"context.buyer_address_location (a saved address) or context.postal_code (delivery) once you know it. " +
		"Amounts are in minor units: 299 is 2.99 dollars. To buy, use a variant's id as a line's item.id. " +
		"For more results, repeat the request with pagination.cursor.",
	Route:    "POST /catalog/search",
	Argument: "catalog",
	Scopes:   []string{ucp.ScopeCatalogSearch},
	List:     "products",
}}

// OpLookup is the operation lookup_catalog.
var OpLookup = ucp.Method[LookupRequest, LookupResult]{Operation: ucp.Operation{
	Name: "lookup_catalog",
	Description: "Get the current price and stock of several products or variants whose ids you have, at the place " +
		"in context. Each variant returned has inputs, which name the ids that led to it; a product's id leads to " +
		"one featured variant. Unknown ids are left out. To choose among a product's options, use get_product.",
	Route:    "POST /catalog/lookup",
	Argument: "catalog",
	Scopes:   []string{ucp.ScopeCatalogLookup},
	List:     "products",
}}

// OpProduct is the operation get_product.
var OpProduct = ucp.Method[ProductRequest, ProductResult]{Operation: ucp.Operation{
	Name: "get_product",
	Description: "Get one product in full, by its id or a variant's, at the place in context. Pass the shopper's " +
		"choices so far, such as size or flavour, as selected. The reply's product.selected holds the choices that " +
		"could be met, its variants are those that meet them, and each option value says whether choosing it " +
		"leads to a variant that exists and is available.",
	Route:    "POST /catalog/product",
	Argument: "catalog",
	Scopes:   []string{ucp.ScopeCatalogLookup},
}}
