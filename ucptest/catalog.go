package ucptest

import (
	"github.com/ucpkit/ucpkit/catalog"
)

// checkPagination asks for one product at a time.
func (w *wire) checkPagination(p *probe, b *basket) {
	search := func(query string, page object) *exchange {
		return w.call(b.token, &catalog.OpSearch.Operation, "", object{"query": query, "context": b.hint, "pagination": page})
	}
	for _, query := range w.Queries {
		first := search(query, object{"limit": 1})
		if !p.succeeded(first, "A search takes a limit.") {
			return
		}
		products, page := first.payload.get("products"), first.payload.get("pagination")
		p.should(len(products.list()) <= 1, first, "A page holds no more than the limit that was asked for.", products, "at most 1")
		if cursor := page.get("cursor").text(); page.get("has_next_page").is(true) && cursor != "" {
			if next := search(query, object{"limit": 1, "cursor": cursor}); p.succeeded(next, "A page's cursor leads to the next.") {
				ids := next.payload.get("products").pluck("id")
				p.must(len(ids.list()) == 0 || !ids.is(products.pluck("id").value), next, "A page's cursor leads to the next.", ids, "other products")
			}
			return
		}
	}
	p.note("no query has a second page, so no cursor was followed")
}

func (w *wire) checkCatalogLookup(p *probe, b *basket) {
	if !w.offers(p, &catalog.OpLookup.Operation) {
		return
	}
	g, unknown := b.goods[0], unknownID()
	x := w.call(b.token, &catalog.OpLookup.Operation, "", object{"ids": []any{g.id, unknown, g.id}, "context": b.hint})
	if p.unavailable(x) {
		return
	}
	if p.succeeded(x, "A lookup succeeds, and leaves out the ids that it does not know.") {
		products := x.payload.get("products")
		p.equal(x, "A variant's id, even repeated, gives its product once, and an unknown id none.", products.pluck("id"), []any{g.product})
		if product := products.where(g.product, "id"); product.present {
			p.equal(x, "A variant that was looked up names, in inputs, each id that led to it, once.",
				product.get("variants").where(g.id, "id").get("inputs").pluck("id"), []any{g.id})
		}
	}
	x = w.call(b.token, &catalog.OpProduct.Operation, "", object{"id": g.id, "context": b.hint})
	if p.succeeded(x, "get_product takes a variant's id.") {
		variants := x.payload.get("product", "variants")
		p.equal(x, "get_product puts the variant that was asked for first.", variants.at(variants.path+"[0].id"), g.id)
	}
	w.judgeUnknown(p, w.call(b.token, &catalog.OpProduct.Operation, "", object{"id": unknown, "context": b.hint}))
}
