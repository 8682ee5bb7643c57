package catalog

import (
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// CodeFilterSkipped is the code of the warning that a filter could not be applied.
const CodeFilterSkipped ucp.Code = "filter_skipped"

// AllowsPrice reports whether price passes the price filter. [Page] and [PageFunc] apply that
// filter themselves; call this to rule matches out before building them.
func (r *SearchRequest) AllowsPrice(price ucp.Price) bool { return r.sieve().allowsPrice(&price) }

// AllowsCategories reports whether something in those categories passes the category filter.
// Like [SearchRequest.AllowsPrice], it only saves work.
func (r *SearchRequest) AllowsCategories(categories ...Category) bool {
	return len(r.Filters.Categories) == 0 || r.sieve().wantsAny(categories)
}

// AllowsMethods reports whether a variant with that availability and those methods passes the
// filters of the fulfillment extension. Like [SearchRequest.AllowsPrice], it only saves work.
func (r *SearchRequest) AllowsMethods(availability Availability, methods []Method) bool {
	return r.sieve().fulfills(&Variant{Availability: availability, Fulfillment: Fulfillment{Methods: methods}})
}

// sieve applies a request's filters.
type sieve struct {
	*Filters
	currency string
}

func (r *SearchRequest) sieve() sieve  { return sieve{&r.Filters, r.Context.Currency} }
func (r *LookupRequest) sieve() sieve  { return sieve{&r.Filters, r.Context.Currency} }
func (r *ProductRequest) sieve() sieve { return sieve{&r.Filters, r.Context.Currency} }

// set reports whether one of the declared filters is set.
func (f *Filters) set() bool {
	return len(f.Categories) > 0 || f.Price.set() || f.FulfillsTo.set() || len(f.Methods) > 0
}

func (p *PriceFilter) set() bool { return p.Min != nil || p.Max != nil }

func (d *Destination) set() bool {
	return d.Location != "" || d.PostalCode != "" || d.AddressRegion != "" || d.AddressCountry != ""
}

func (s sieve) passes(p *Product, v *Variant) bool {
	return s.allowsPrice(&v.Price) && s.fulfills(v) &&
		(len(s.Categories) == 0 || s.wantsAny(p.Categories) || s.wantsAny(v.Categories))
}

// admits reports whether some variant of p passes.
func (s sieve) admits(p *Product) bool {
	return p.index(func(v *Variant) bool { return s.passes(p, v) }) >= 0
}

func (s sieve) inCurrency(price *ucp.Price) bool {
	return s.currency == "" || strings.EqualFold(s.currency, price.Currency)
}

func (s sieve) allowsPrice(price *ucp.Price) bool {
	outside := s.Price.Min != nil && price.Amount < *s.Price.Min || s.Price.Max != nil && price.Amount > *s.Price.Max
	return !outside || !s.inCurrency(price)
}

func (s sieve) wantsAny(categories []Category) bool {
	for i := range categories {
		for _, wanted := range s.Categories {
			if under(categories[i].Value, wanted) {
				return true
			}
		}
	}
	return false
}

// under reports whether the category at path is the wanted one, or lies below it.
func under(path, wanted string) bool {
	for want := range strings.SplitSeq(wanted, ">") {
		step, rest, _ := strings.Cut(path, ">")
		if step == "" || !alike(step, want) {
			return false
		}
		path = rest
	}
	return true
}

// alike compares names as people write them.
func alike(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// fulfills reports whether v can be had at the destination, by a wanted method, where the filters
// name either. Its availability is already the destination's, since that is the request's hint.
func (s sieve) fulfills(v *Variant) bool {
	if len(s.Methods) == 0 && !s.FulfillsTo.set() {
		return true
	}
	methods := v.Fulfillment.Methods
	return v.Availability.Buyable() &&
		(len(methods) == 0 || index(methods, func(m *Method) bool { return s.wantsMethod(m) && m.Availability.Buyable() }) >= 0)
}

func (s sieve) wantsMethod(m *Method) bool {
	return len(s.Methods) == 0 || slices.ContainsFunc(s.Methods, func(t ucp.MethodType) bool { return alike(string(t), string(m.Type)) })
}

func (s sieve) hasOtherMethod(v *Variant) bool {
	return index(v.Fulfillment.Methods, func(m *Method) bool { return !s.wantsMethod(m) }) >= 0
}

// narrow leaves p with the variants that pass, and those with the methods that are wanted.
func (s sieve) narrow(p *Product) {
	p.completeRanges()
	p.Variants = only(p.Variants, func(v *Variant) bool { return s.passes(p, v) })
	if p.index(s.hasOtherMethod) < 0 {
		return
	}
	p.Variants = slices.Clone(p.Variants)
	for i := range p.Variants {
		f := &p.Variants[i].Fulfillment
		f.Methods = only(f.Methods, s.wantsMethod)
	}
}

// sift returns what passes of products. It is the same slice if that is everything.
func (s sieve) sift(products []Product) []Product {
	if !s.set() {
		return products
	}
	products = only(products, s.admits)
	loses := func(p *Product) bool {
		return p.index(func(v *Variant) bool { return !s.passes(p, v) || s.hasOtherMethod(v) }) >= 0
	}
	if index(products, loses) >= 0 {
		products = slices.Clone(products)
		for i := range products {
			s.narrow(&products[i])
		}
	}
	return products
}

// skipped returns a warning for each filter that could not be applied to products.
func (s sieve) skipped(products []Product) (warnings []ucp.Message) {
	warn := func(content string) { warnings = append(warnings, ucp.Warning(CodeFilterSkipped, content)) }
	some := func(is func(*Variant) bool) bool {
		return index(products, func(p *Product) bool { return p.index(is) >= 0 }) >= 0
	}
	if s.Price.set() && some(func(v *Variant) bool { return !s.inCurrency(&v.Price) }) {
		warn("filters.price was not applied to prices in another currency than context.currency. " +
			"To filter them, give both in the currency of the results.")
	}
	if len(s.Methods) > 0 && some(func(v *Variant) bool { return len(v.Fulfillment.Methods) == 0 }) {
		warn("filters.methods was not applied to variants that list no fulfillment methods.")
	}
	for name := range s.Extra {
		if isFulfillmentFilter(name) && s.Extra[name] != nil {
			warn("filters.fulfills_to and filters.methods were not applied, since the extension " +
				ucp.CapFulfillment + " is not in force. Name the place in context instead.")
			break
		}
	}
	return warnings
}

// isFulfillmentFilter reports whether a member of Filters.Extra is there only because the
// fulfillment extension is not in force.
func isFulfillmentFilter(name string) bool { return name == "fulfills_to" || name == "methods" }
