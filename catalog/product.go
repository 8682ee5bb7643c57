package catalog

import (
	"errors"

	"github.com/ucpkit/ucpkit/ucp"
)

// Product is something for sale, in one or more variants. It needs an ID, a Title and a variant.
type Product struct {
	ID string `json:"id"`
	// Handle is the product's name in a URL.
	Handle string `json:"handle,omitzero"`
	Title  string `json:"title"`
	// Description defaults to Title.
	Description ucp.Description `json:"description"`
	// URL is the product's page.
	URL        string     `json:"url,omitzero" ucp:"format=uri"`
	Categories []Category `json:"categories,omitzero"`
	// PriceRange spans the prices of all its variants, listed or not. It defaults to that of Variants.
	PriceRange ucp.PriceRange `json:"price_range"`
	// ListPriceRange spans the prices before reductions. It is worked out when a variant has a ListPrice.
	ListPriceRange ucp.PriceRange `json:"list_price_range,omitzero"`
	// Media has the featured picture first.
	Media []Media `json:"media,omitzero"`
	// Options are the ways in which variants differ. In get_product they are completed from the variants.
	Options []Option `json:"options,omitzero"`
	// Selected holds, in get_product, the choices that every listed variant meets.
	Selected []SelectedOption `json:"selected,omitzero"`
	// Variants has the best first.
	Variants []Variant      `json:"variants" ucp:"min=1"`
	Rating   *Rating        `json:"rating,omitzero"`
	Tags     []string       `json:"tags,omitzero"`
	Metadata map[string]any `json:"metadata,omitzero"`
	Extra    ucp.Extra      `json:",omitzero"`
}

// Validate checks that the price range holds every variant's price, all in one currency.
func (p *Product) Validate() error {
	low, high := &p.PriceRange.Min, &p.PriceRange.Max
	for i := range p.Variants {
		switch price := &p.Variants[i].Price; {
		case price.Currency != low.Currency || price.Currency != high.Currency:
			return errors.New("price_range and every variant's price must be in one currency")
		case price.Amount < low.Amount || price.Amount > high.Amount:
			return errors.New("price_range must hold every variant's price; leave it zero to have it worked out")
		}
	}
	return nil
}

// Variant is one thing that can be bought. It needs an ID, a Title and a Price.
type Variant struct {
	// ID is what a cart's line gives as its item's id.
	ID       string    `json:"id"`
	SKU      string    `json:"sku,omitzero"`
	Barcodes []Barcode `json:"barcodes,omitzero"`
	// Handle is the variant's name in a URL.
	Handle string `json:"handle,omitzero"`
	Title  string `json:"title"`
	// Description defaults to the product's.
	Description ucp.Description `json:"description"`
	// URL is the variant's page.
	URL string `json:"url,omitzero" ucp:"format=uri"`
	// Categories are those that it is in besides the product's.
	Categories []Category `json:"categories,omitzero"`
	// Price is for one item, or one whole unit of QuantityUnit.
	Price ucp.Price `json:"price"`
	// QuantityUnit is set for goods sold by measure.
	QuantityUnit *ucp.QuantityUnit `json:"quantity_unit,omitzero"`
	// ListPrice is the price before a reduction.
	ListPrice ucp.Price `json:"list_price,omitzero"`
	// UnitPrice lets shoppers compare packs. Make it with [UnitPrice].
	UnitPrice *ucp.UnitPrice `json:"unit_price,omitzero"`
	// Availability says whether it can be had by any method. Make it with [Stock].
	Availability Availability `json:"availability,omitzero"`
	// Options holds its value of each of the product's options.
	Options []SelectedOption `json:"options,omitzero"`
	// Media has the featured picture first.
	Media    []Media        `json:"media,omitzero"`
	Rating   *Rating        `json:"rating,omitzero"`
	Tags     []string       `json:"tags,omitzero"`
	Metadata map[string]any `json:"metadata,omitzero"`
	// Seller is set in a marketplace.
	Seller *Seller `json:"seller,omitzero"`
	// Inputs holds, in lookup_catalog, the requested ids that led to it. The server finds ids,
	// SKUs, handles and barcodes itself; add an entry only for an identifier of another kind.
	Inputs []Input `json:"inputs,omitzero"`
	// Fulfillment goes only to platforms that support that extension.
	Fulfillment Fulfillment `json:"fulfillment,omitzero" ucp:"ext=dev.ucp.shopping.fulfillment"`
	Extra       ucp.Extra   `json:",omitzero"`
}

// Validate checks that a unit price follows from the price, rounded either way.
func (v *Variant) Validate() error {
	if v.UnitPrice == nil {
		return nil
	}
	return checkUnitPrice(v.Price, v.UnitPrice)
}

// Category is a group of products.
type Category struct {
	// Value is its name, or a path such as "Dairy > Butter", which a filter for "Dairy" matches too.
	Value string `json:"value"`
	// Taxonomy names the scheme that Value is from, such as "merchant" or "google_product_category".
	Taxonomy string    `json:"taxonomy,omitzero"`
	Extra    ucp.Extra `json:",omitzero"`
}

// Media is a picture, video or model. Make a picture with [Image].
type Media struct {
	// Type is open. The usual ones are image, video and model_3d.
	Type    string `json:"type"`
	URL     string `json:"url" ucp:"format=uri"`
	AltText string `json:"alt_text,omitzero"`
	// Width and Height are in pixels.
	Width  int       `json:"width,omitzero" ucp:"min=1"`
	Height int       `json:"height,omitzero" ucp:"min=1"`
	Extra  ucp.Extra `json:",omitzero"`
}

// Image returns the picture at url, with a text for those who cannot see it.
func Image(url, altText string) Media { return Media{Type: "image", URL: url, AltText: altText} }

// Option is a way in which a product's variants differ, such as size.
type Option struct {
	Name   string        `json:"name"`
	Values []OptionValue `json:"values" ucp:"min=1"`
	Extra  ucp.Extra     `json:",omitzero"`
}

// OptionValue is one value of an [Option].
type OptionValue struct {
	ID    string `json:"id,omitzero"`
	Label string `json:"label"`
	// Available and Exists say, in get_product, whether a variant with this value and the other
	// selected ones can be had, and whether there is one at all.
	Available *bool     `json:"available,omitzero"`
	Exists    *bool     `json:"exists,omitzero"`
	Extra     ucp.Extra `json:",omitzero"`
}

// SelectedOption is an option with one of its values.
type SelectedOption struct {
	// Name is the option's, such as "Size".
	Name string `json:"name"`
	// ID is the value's id, if it has one. It outranks the label.
	ID string `json:"id,omitzero"`
	// Label is the value, such as "16 oz".
	Label string    `json:"label"`
	Extra ucp.Extra `json:",omitzero"`
}

// Barcode is a standard identifier of a variant.
type Barcode struct {
	// Type is open. The usual ones are UPC, EAN, GTIN, ISBN and JAN.
	Type  string    `json:"type"`
	Value string    `json:"value"`
	Extra ucp.Extra `json:",omitzero"`
}

// Rating is the average of reviews.
type Rating struct {
	Value float64 `json:"value" ucp:"min=0"`
	// ScaleMin is the lowest rating possible. Nil means 1.
	ScaleMin *float64 `json:"scale_min,omitzero" ucp:"min=0"`
	// ScaleMax is the highest rating possible.
	ScaleMax float64 `json:"scale_max" ucp:"min=1"`
	// Count is the number of reviews, or 0 if it is not known.
	Count int       `json:"count,omitzero" ucp:"min=0"`
	Extra ucp.Extra `json:",omitzero"`
}

// Seller is who sells a variant.
type Seller struct {
	Name  string     `json:"name,omitzero"`
	Links []ucp.Link `json:"links,omitzero"`
	Extra ucp.Extra  `json:",omitzero"`
}

// Match says how an id led to a variant. The set is open.
type Match string

// The standard kinds of match.
const (
	// MatchExact means that the id is the variant's own.
	MatchExact Match = "exact"
	// MatchFeatured means that the id is the product's, and the variant stands for it.
	MatchFeatured Match = "featured"
)

// Input is a requested id that led to a variant.
type Input struct {
	// ID is as the request wrote it.
	ID    string    `json:"id"`
	Match Match     `json:"match,omitzero"`
	Extra ucp.Extra `json:",omitzero"`
}
