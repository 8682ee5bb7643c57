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

// Product is one thing that the shop sells, in one or more variants.
type Product struct {
	ID, Brand, Name, Description string
	// Category is a path, such as "Produce > Fruit".
	Category string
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
	return Within(p.Category, "Household") || Within(p.Category, "Candy") || Within(p.Category, "Soft Drinks")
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
	// Categories lists the path of every category that has products.
	Categories []string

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
	doc := search.Document{Name: p.Name, Keywords: p.Keywords, Brand: p.Brand, Category: p.Category, Description: p.Description}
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

// Query asks for a page of products.
type Query struct {
	// Text is what the shopper is after. Without it, all products match.
	Text string
	// Categories, if any, keeps the products that are [Within] one of them.
	Categories []string
	// A product needs a variant whose price on Shelf is from MinPrice to MaxPrice.
	Shelf              Shelf
	MinPrice, MaxPrice int64
	// InStock also needs that variant to be in stock.
	InStock       bool
	Offset, Limit int
}

// Search returns the page, best first, and the number of products on all pages.
func (inv *Inventory) Search(q Query) (page []*Product, total int) {
	wanted := make([]bool, len(inv.Categories))
	for i, path := range inv.Categories {
		wanted[i] = len(q.Categories) == 0 || slices.ContainsFunc(q.Categories, func(name string) bool { return Within(path, name) })
	}
	offers := inv.offers[q.Shelf]
	found, total := inv.index.Search(q.Text, q.Offset, q.Limit, func(i int) bool {
		if !wanted[inv.category[i]] {
			return false
		}
		for _, o := range offers[inv.first[i]:inv.first[i+1]] {
			if q.MinPrice <= o.Price && o.Price <= q.MaxPrice && (o.Stock > 0 || !q.InStock) {
				return true
			}
		}
		return false
	})
	for _, i := range found {
		page = append(page, inv.Products[i])
	}
	return page, total
}

// Within reports whether name, in any letter case, is the category's path or one level of it.
func Within(path, name string) bool {
	top, sub, _ := strings.Cut(path, " > ")
	name = strings.TrimSpace(name)
	return strings.EqualFold(name, path) || strings.EqualFold(name, top) || strings.EqualFold(name, sub)
}
