package catalog

import (
	"context"
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// NewLookup returns a [LookupService] that needs only facts. The callback returns, in any order,
// the products that any of ids names (by the id or handle of a product, or the id, SKU, handle or
// barcode of a variant), each with all its variants, as priced and stocked at hint. Unknown ids
// are no error, and products that no id names are ignored. It is called once for each request,
// concurrently, with ids that do not repeat. The service does the rest: correlation, filters,
// the choice of options and its relaxation, and price ranges.
func NewLookup(products func(ctx context.Context, hint ucp.Hint, ids []string) ([]Product, error)) LookupService {
	if products == nil {
		panic("catalog.NewLookup: the products callback is nil")
	}
	return lookupFunc(products)
}

type lookupFunc func(ctx context.Context, hint ucp.Hint, ids []string) ([]Product, error)

func (f lookupFunc) LookupCatalog(ctx context.Context, req *LookupRequest) (*LookupResult, error) {
	ids := distinct(req.IDs)
	products, err := f(ctx, req.Hint, slices.Clone(ids))
	if err != nil {
		return nil, err
	}
	c := newCorrelator(ids, req.sieve())
	res := &LookupResult{Products: c.correlate(products)}
	for _, id := range ids {
		if !c.found[id] {
			res.Messages = append(res.Messages, ucp.Info(ucp.CodeNotFound, id))
		}
	}
	return res, nil
}

func (f lookupFunc) GetProduct(ctx context.Context, req *ProductRequest) (*ProductResult, error) {
	products, err := f(ctx, req.Hint, []string{req.ID})
	if err != nil {
		return nil, err
	}
	products = merged(products)
	// An id outranks a SKU or a handle that happens to be spelt the same.
	i := index(products, func(p *Product) bool {
		return p.ID == req.ID || p.index(func(v *Variant) bool { return v.ID == req.ID }) >= 0
	})
	if i < 0 {
		i = index(products, func(p *Product) bool { return p.knownAs(req.ID) })
	}
	if i < 0 {
		return nil, errNoProduct()
	}
	res := &ProductResult{Product: products[i]}
	res.Product.Selected = nil
	if err := res.Product.choose(req); err != nil {
		return nil, err
	}
	return res, nil
}

func errNoProduct() error {
	return ucp.Refuse(ucp.Unrecoverable(ucp.CodeNotFound, "No product or variant has this id. Search the catalog for a current one."))
}

// distinct returns ids without repeats, in order.
func distinct(ids []string) []string {
	seen := make(map[string]bool, len(ids))
	out := make([]string, 0, len(ids))
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			out = append(out, id)
		}
	}
	return out
}

// merged returns copies of the products that have a variant, each once, with the variants and
// inputs of all its entries.
func merged(products []Product) []Product {
	out := make([]Product, 0, len(products))
	at := make(map[string]int, len(products))
	for i := range products {
		p := &products[i]
		if j, repeated := at[p.ID]; repeated {
			out[j].absorb(p)
		} else if len(p.Variants) > 0 {
			at[p.ID] = len(out)
			out = append(out, *p)
		}
	}
	return out
}

func (p *Product) absorb(other *Product) {
	if same(p.Variants, other.Variants) {
		return
	}
	p.Variants = slices.Clone(p.Variants)
	for _, v := range other.Variants {
		if i := p.index(func(held *Variant) bool { return held.ID == v.ID }); i >= 0 {
			p.Variants[i].Inputs = slices.Concat(p.Variants[i].Inputs, v.Inputs)
		} else {
			p.Variants = append(p.Variants, v)
		}
	}
	if p.Validate() != nil { // Each entry's ranges spanned only its own variants.
		p.PriceRange, p.ListPriceRange = ucp.PriceRange{}, ucp.PriceRange{}
	}
}

// identifiers yields all that v is known by, the merchant's own inputs first.
func (v *Variant) identifiers(yield func(Input) bool) {
	for _, in := range v.Inputs {
		if !yield(in) {
			return
		}
	}
	for _, id := range [...]string{v.ID, v.SKU, v.Handle} {
		if id != "" && !yield(Input{ID: id, Match: MatchExact}) {
			return
		}
	}
	for _, code := range v.Barcodes {
		if !yield(Input{ID: code.Value, Match: MatchExact}) {
			return
		}
	}
}

// match says how id leads to v, if it does.
func (v *Variant) match(id string) (Match, bool) {
	for in := range v.identifiers {
		if in.ID == id {
			return in.Match, true
		}
	}
	return "", false
}

func (p *Product) knownAs(id string) bool {
	return p.Handle == id || p.index(func(v *Variant) bool { _, ok := v.match(id); return ok }) >= 0
}

// featured returns the index of the variant that stands for p: the first that passes the filters
// and can be bought, or else the first that passes, or else -1.
func (p *Product) featured(s sieve) int {
	if i := p.index(func(v *Variant) bool { return s.passes(p, v) && v.Availability.Buyable() }); i >= 0 {
		return i
	}
	return p.index(func(v *Variant) bool { return s.passes(p, v) })
}

// correlator matches products with the ids of one lookup.
type correlator struct {
	sieve sieve
	// found has a key for each requested id, and says whether it has named anything.
	found map[string]bool
}

func newCorrelator(ids []string, s sieve) correlator {
	c := correlator{s, make(map[string]bool, len(ids))}
	for _, id := range ids {
		c.found[id] = false
	}
	return c
}

// correlate returns each product once, with the variants that an id names and the filters pass.
func (c correlator) correlate(products []Product) []Product {
	products = merged(products)
	for i := range products {
		p := &products[i]
		p.completeRanges()
		p.Variants = c.named(p)
		c.sieve.narrow(p)
		p.complete()
	}
	return only(products, func(p *Product) bool { return len(p.Variants) > 0 })
}

// named returns copies of the variants of p that an id names, with their inputs.
func (c correlator) named(p *Product) (variants []Variant) {
	var own []Input // those that name the product, and none of its variants
	for _, id := range [...]string{p.ID, p.Handle} {
		if c.requested(id) && p.index(func(v *Variant) bool { _, ok := v.match(id); return ok }) < 0 {
			own = withInput(own, Input{ID: id, Match: MatchFeatured})
		}
	}
	featured := p.featured(c.sieve)
	for i := range p.Variants {
		var inputs []Input
		for in := range p.Variants[i].identifiers {
			if c.requested(in.ID) {
				inputs = withInput(inputs, in)
			}
		}
		if i == featured {
			inputs = append(inputs, own...)
		}
		if len(inputs) > 0 {
			variants = append(variants, p.Variants[i])
			variants[len(variants)-1].Inputs = inputs
		}
	}
	return variants
}

// requested reports whether id was asked for, and notes that it names something.
func (c correlator) requested(id string) bool {
	_, ok := c.found[id]
	if ok {
		c.found[id] = true
	}
	return ok
}

func withInput(inputs []Input, in Input) []Input {
	if index(inputs, func(held *Input) bool { return held.ID == in.ID }) >= 0 {
		return inputs
	}
	return append(inputs, in)
}
