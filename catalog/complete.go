package catalog

import (
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// Throughout this package a merchant's slices are never written to. A function that changes a
// *Product is given a copy of the struct, and replaces any slice that it needs to change.

// completed returns products with the defaults filled in. It is the same slice if none is missing.
func completed(products []Product) []Product {
	for i := range products {
		if products[i].partial() {
			products = slices.Clone(products)
			for ; i < len(products); i++ {
				products[i].complete()
			}
			break
		}
	}
	return products
}

func (p *Product) partial() bool {
	return blank(&p.Description) || unset(&p.PriceRange) || p.lacksListRange() || p.hasPartialVariant()
}

func (p *Product) complete() {
	p.completeRanges()
	if blank(&p.Description) {
		p.Description = ucp.Plain(p.Title)
	}
	if !p.hasPartialVariant() {
		return
	}
	p.Variants = slices.Clone(p.Variants)
	for i := range p.Variants {
		v := &p.Variants[i]
		if blank(&v.Description) {
			v.Description = p.Description
		}
		v.Availability.complete()
		if v.hasPartialMethod() {
			v.Fulfillment.Methods = slices.Clone(v.Fulfillment.Methods)
			for j := range v.Fulfillment.Methods {
				v.Fulfillment.Methods[j].Availability.complete()
			}
		}
	}
}

// completeRanges must run before any variant is left out, since ranges span them all.
func (p *Product) completeRanges() {
	if unset(&p.PriceRange) {
		p.PriceRange = span(p.Variants, func(v *Variant) *ucp.Price { return &v.Price })
	}
	if p.lacksListRange() {
		p.ListPriceRange = span(p.Variants, func(v *Variant) *ucp.Price {
			if v.hasListPrice() {
				return &v.ListPrice
			}
			return &v.Price
		})
	}
}

func span(variants []Variant, priceOf func(*Variant) *ucp.Price) (r ucp.PriceRange) {
	for i := range variants {
		price := priceOf(&variants[i])
		if i == 0 || price.Amount < r.Min.Amount {
			r.Min = ucp.Price{Amount: price.Amount, Currency: price.Currency}
		}
		if i == 0 || price.Amount > r.Max.Amount {
			r.Max = ucp.Price{Amount: price.Amount, Currency: price.Currency}
		}
	}
	return r
}

func (p *Product) lacksListRange() bool {
	return unset(&p.ListPriceRange) && p.index((*Variant).hasListPrice) >= 0
}

func (p *Product) hasPartialVariant() bool {
	return p.index(func(v *Variant) bool {
		return blank(&v.Description) || v.Availability.partial() || v.hasPartialMethod()
	}) >= 0
}

func (v *Variant) hasListPrice() bool { return v.ListPrice.Currency != "" }

func (v *Variant) hasPartialMethod() bool {
	return index(v.Fulfillment.Methods, func(m *Method) bool { return m.Availability.partial() }) >= 0
}

func (p *Product) index(is func(*Variant) bool) int { return index(p.Variants, is) }

func blank(d *ucp.Description) bool {
	return d.Plain == "" && d.HTML == "" && d.Markdown == "" && len(d.Extra) == 0
}

func unset(r *ucp.PriceRange) bool {
	return r.Min.Currency == "" && r.Max.Currency == "" && r.Min.Amount == 0 && r.Max.Amount == 0
}

// index is slices.IndexFunc without the copy of each element, which here is hundreds of bytes.
func index[T any](list []T, is func(*T) bool) int {
	for i := range list {
		if is(&list[i]) {
			return i
		}
	}
	return -1
}

// only returns the elements of list that keep accepts. It is the same slice if that is all of them.
func only[T any](list []T, keep func(*T) bool) []T {
	first := index(list, func(x *T) bool { return !keep(x) })
	if first < 0 {
		return list
	}
	kept := list[:first:first]
	for i := first + 1; i < len(list); i++ {
		if keep(&list[i]) {
			kept = append(kept, list[i])
		}
	}
	return kept
}

// same reports whether a and b are one slice.
func same[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
