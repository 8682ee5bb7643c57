// Package goods is Valley Grocers' own product data. It stands for the tables that a real
// merchant already has, and knows nothing of UCP.
package goods

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/search"
)

// Shelf names one store's prices and stock.
type Shelf int

// The shelves.
const (
	LincolnPark Shelf = iota
	Lakeview
	shelves
)

// Category is where a product is found, such as the aisle Fruit of the department Produce.
type Category struct{ Department, Aisle string }

// String returns the path, such as "Produce > Fruit".
func (c Category) String() string { return c.Department + " > " + c.Aisle }

// Product is one thing that the shop sells, in one or more variants.
type Product struct {
	ID, Brand, Name, Description string
	Category                     Category
	// Keywords are other words for what the product is.
	Keywords string
	// Shape and Color describe its picture.
	Shape string
	Color uint32
	// Rating is out of 5, and means nothing without Reviews.
	Rating  float64
	Reviews int
	// Options names what its variants differ in, such as Flavor and Size.
	Options  []string
	Variants []Variant
}

// Title returns the brand and the name.
func (p *Product) Title() string { return strings.TrimSpace(p.Brand + " " + p.Name) }

// Taxable reports whether sales tax applies. Food is exempt, apart from candy and soft drinks.
func (p *Product) Taxable() bool {
	return p.Category.Department == "Household" || p.Category.Aisle == "Candy" || p.Category.Aisle == "Soft Drinks"
}

// Variant is what a shopper puts in a cart.
type Variant struct {
	Product        *Product
	ID, SKU, Title string
	// Choices holds its value for each of the product's options.
	Choices []string
	// ByWeight means that prices are for a pound, and that stock counts hundredths of one.
	ByWeight bool
	// Content is what the pack holds, if its label says.
	Content Content
	Offers  [shelves]Offer
}

// Content is an amount in hundredths of "oz", "fl oz" or "ct". It is zero when unknown.
type Content struct {
	Hundredths int64
	Unit       string
}

// Offer is a variant's price in cents, and its stock, on one shelf.
type Offer struct{ Price, Stock int64 }

// Inventory is every product, indexed. It never changes, so it is safe for concurrent use.
type Inventory struct {
	Products []*Product
	// Categories lists those that have products.
	Categories []Category

	products map[string]*Product
	variants map[string]*Variant // by id and by SKU
	index    *search.Index

	// A search's filters read these columns, which fit in the processor's cache as Products do not.
	category []uint16         // of each product, in Categories
	first    []int32          // where each product's variants start in offers
	offers   [shelves][]Offer // of each variant
}

// Load returns the shop's products, padded with generated ones until there are at least n.
func Load(n int) (*Inventory, error) {
	products, err := parse(data)
	if err != nil {
		return nil, err
	}
	inv := &Inventory{Products: pad(products, n), products: map[string]*Product{}, variants: map[string]*Variant{}, first: []int32{0}}
	for _, p := range inv.Products {
		if err := inv.add(p); err != nil {
			return nil, err
		}
	}
	inv.index = search.New(len(inv.Products), func(i int) search.Document { return document(inv.Products[i]) })
	return inv, nil
}

func (inv *Inventory) add(p *Product) error {
	inv.products[p.ID] = p
	for i := range p.Variants {
		v := &p.Variants[i]
		if inv.variants[v.ID] != nil {
			return fmt.Errorf("two variants have the id %s", v.ID)
		}
		v.Product, v.SKU = p, fmt.Sprintf("VG-%d", 100001+len(inv.offers[0]))
		v.Title = p.Title() + " (" + strings.Join(v.Choices, ", ") + ")"
		inv.variants[v.ID], inv.variants[v.SKU] = v, v
		for shelf, offer := range v.Offers {
			inv.offers[shelf] = append(inv.offers[shelf], offer)
		}
	}
	if !slices.Contains(inv.Categories, p.Category) {
		inv.Categories = append(inv.Categories, p.Category)
	}
	inv.category = append(inv.category, uint16(slices.Index(inv.Categories, p.Category)))
	inv.first = append(inv.first, int32(len(inv.offers[0])))
	return nil
}

func document(p *Product) search.Document {
	doc := search.Document{Name: p.Name, Keywords: p.Keywords, Brand: p.Brand, Category: p.Category.String(), Description: p.Description}
	for i := range p.Variants {
		doc.Options = append(doc.Options, p.Variants[i].Choices...)
	}
	return doc
}

// Variant returns the variant with that id or SKU, or nil.
func (inv *Inventory) Variant(id string) *Variant { return inv.variants[id] }

// Product returns the product with that id, or that has a variant with that id or SKU, or nil.
func (inv *Inventory) Product(id string) *Product {
	if v := inv.variants[id]; v != nil {
		return v.Product
	}
	return inv.products[id]
}

// Search returns the positions in Products of those that match text, best first. A blank text
// matches all. Each is in a wanted category, and has a variant with a wanted offer on the shelf.
// Call done once, when you have finished with the list.
func (inv *Inventory) Search(text string, shelf Shelf, wantCategory func(Category) bool, wantOffer func(Offer) bool) (ranked []int32, done func()) {
	wanted := make([]bool, len(inv.Categories))
	for i, category := range inv.Categories {
		wanted[i] = wantCategory(category)
	}
	offers := inv.offers[shelf]
	return inv.index.Search(text, func(i int) bool {
		return wanted[inv.category[i]] && slices.ContainsFunc(offers[inv.first[i]:inv.first[i+1]], wantOffer)
	})
}

// Ranked returns p's variants, those first that text names best: "16 oz butter".
func (p *Product) Ranked(text string) []Variant {
	if len(p.Variants) == 1 || text == "" {
		return p.Variants
	}
	words := search.Words(text)
	named := func(v Variant) (n int) {
		own := search.Words(strings.Join(v.Choices, " "))
		for _, word := range own {
			if slices.Contains(words, word) {
				n += 100
			}
		}
		return max(n-len(own), 0) // "gallon" names Gallon better than it does Half Gallon.
	}
	return slices.SortedStableFunc(slices.Values(p.Variants), func(a, b Variant) int { return named(b) - named(a) })
}

// Has reports whether a shelf has the variant with that id or SKU, or any variant of the product
// with that id.
func (inv *Inventory) Has(shelf Shelf, id string) bool {
	stocked := func(v Variant) bool { return v.Offers[shelf].Stock > 0 }
	if v := inv.variants[id]; v != nil {
		return stocked(*v)
	}
	p := inv.products[id]
	return p != nil && slices.ContainsFunc(p.Variants, stocked)
}
