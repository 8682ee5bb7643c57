package catalog

import (
	"fmt"

	"github.com/ucpkit/ucpkit/ucp"
)

// SearchRequest asks for one page of products. It has a query, a filter or an extension's member.
type SearchRequest struct {
	// Query is what to look for, in plain words, such as "salted butter". Leave it out to browse by filters.
	Query string `json:"query,omitzero"`
	// Context says where and for whom to price the products.
	Context ucp.Context `json:"context,omitzero"`
	// Filters narrow the results, which pass them all.
	Filters Filters `json:"filters,omitzero"`
	// Pagination asks for a later page, or for another number of results.
	Pagination ucp.PageRequest `json:"pagination,omitzero"`
	// Signals is what the platform itself observed of the shopper.
	Signals *ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`

	// Hint is the place to give prices and stock for, resolved from Filters.FulfillsTo or Context.
	Hint ucp.Hint `json:"-"`
}

// LookupRequest asks for products by id.
type LookupRequest struct {
	// IDs are ids of products or variants. SKUs, handles and barcodes may work too.
	IDs []string `json:"ids" ucp:"min=1"`
	// Context says where and for whom to price the products.
	Context ucp.Context `json:"context,omitzero"`
	// Filters leave out the variants that do not pass them all.
	Filters Filters `json:"filters,omitzero"`
	// Signals is what the platform itself observed of the shopper.
	Signals *ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`

	// Hint is the place to give prices and stock for, resolved from Filters.FulfillsTo or Context.
	Hint ucp.Hint `json:"-"`
}

// ProductRequest asks for one product, narrowed to the shopper's choices.
type ProductRequest struct {
	// ID is that of a product or of a variant. A variant's id decides every option, whatever is selected.
	ID string `json:"id"`
	// Selected holds the shopper's choices so far, each option at most once. Leave it out to get
	// the featured variant's choices; an empty list gets every variant.
	Selected []SelectedOption `json:"selected,omitzero"`
	// Preferences names options, the most important first. When no variant meets every choice,
	// choices are given up from the end of this list.
	Preferences []string `json:"preferences,omitzero"`
	// Context says where and for whom to price the product.
	Context ucp.Context `json:"context,omitzero"`
	// Filters leave out the variants that do not pass them all.
	Filters Filters `json:"filters,omitzero"`
	// Signals is what the platform itself observed of the shopper.
	Signals *ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`

	// Hint is the place to give prices and stock for, resolved from Filters.FulfillsTo or Context.
	Hint ucp.Hint `json:"-"`
}

// Filters narrows results. The server applies those that it declares; filters of your own are in
// Extra, and are yours to apply.
type Filters struct {
	// Categories keeps products in any one of these, written as the values of a product's categories.
	Categories []string `json:"categories,omitzero"`
	// Price keeps variants within a range of prices.
	Price PriceFilter `json:"price,omitzero"`
	// FulfillsTo keeps variants that can be had at that destination, which outranks the place in context.
	FulfillsTo Destination `json:"fulfills_to,omitzero" ucp:"ext=dev.ucp.shopping.fulfillment"`
	// Methods keeps variants that can be had in any one of these ways: shipping (which includes
	// home delivery), pickup or curbside.
	Methods []ucp.MethodType `json:"methods,omitzero" ucp:"ext=dev.ucp.shopping.fulfillment"`
	Extra   ucp.Extra        `json:",omitzero"`
}

// PriceFilter is a range of prices, ends included. It is in the request's Context.Currency or,
// when that is empty, in the currency of the prices.
type PriceFilter struct {
	// Min is the lowest price wanted, in minor units of context.currency: 299 is 2.99 dollars.
	Min *int64 `json:"min,omitzero" ucp:"min=0"`
	// Max is the highest price wanted, in minor units of context.currency: 299 is 2.99 dollars.
	Max   *int64    `json:"max,omitzero" ucp:"min=0"`
	Extra ucp.Extra `json:",omitzero"`
}

// Destination is where goods would go: a place by its id, or else an area.
type Destination struct {
	// Location is the id of a store or of one of the shopper's saved addresses. It outranks the rest.
	Location string `json:"location,omitzero"`
	// PostalCode is the ZIP or postal code to deliver within.
	PostalCode string `json:"postal_code,omitzero"`
	// AddressRegion is the state or province.
	AddressRegion string `json:"address_region,omitzero"`
	// AddressCountry is the country, best as a two-letter code.
	AddressCountry string    `json:"address_country,omitzero"`
	Extra          ucp.Extra `json:",omitzero"`
}

// SearchResult is one page of products.
type SearchResult struct {
	UCP      *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	Products []Product     `json:"products"`
	// Pagination says where the page stands. If you page with cursors of your own, set it on
	// every page, the last one too. Nil means that Products holds every match, for the server to page.
	Pagination *ucp.Page     `json:"pagination,omitzero"`
	Messages   []ucp.Message `json:"messages,omitzero"`
	Policies   []ucp.Policy  `json:"policies,omitzero"`
	Actions    ucp.Actions   `json:"actions,omitzero" ucp:"keys=name"`
	Extra      ucp.Extra     `json:",omitzero"`
}

// LookupResult holds the products that some ids name.
type LookupResult struct {
	UCP *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	// Products may be whole: the server keeps the variants that the ids name, and sets their Inputs.
	Products []Product     `json:"products"`
	Messages []ucp.Message `json:"messages,omitzero"`
	Policies []ucp.Policy  `json:"policies,omitzero"`
	Actions  ucp.Actions   `json:"actions,omitzero" ucp:"keys=name"`
	Extra    ucp.Extra     `json:",omitzero"`
}

// Validate checks that every variant says which ids led to it.
func (r *LookupResult) Validate() error {
	for i := range r.Products {
		for j := range r.Products[i].Variants {
			if len(r.Products[i].Variants[j].Inputs) == 0 {
				return fmt.Errorf("products[%d].variants[%d] needs inputs", i, j)
			}
		}
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*LookupResult) SchemaRule() string {
	return `{"properties": {"products": {"items": {"properties": {"variants": {"items":
		{"required": ["inputs"], "properties": {"inputs": {"minItems": 1}}}}}}}}}`
}

// ProductResult holds one product.
type ProductResult struct {
	UCP *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	// Product is taken to have all its variants unless its Selected is set, and the server then
	// makes the selection.
	Product  Product       `json:"product"`
	Messages []ucp.Message `json:"messages,omitzero"`
	Policies []ucp.Policy  `json:"policies,omitzero"`
	Actions  ucp.Actions   `json:"actions,omitzero" ucp:"keys=name"`
	Extra    ucp.Extra     `json:",omitzero"`
}
