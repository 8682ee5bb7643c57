package ucptest

import (
	"fmt"
	"slices"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

// basket is what one shopper can buy under one hint.
type basket struct {
	token ucp.Secret
	hint  object
	// goods are variants in stock, best first. There is at least one.
	goods []good
}

type good struct {
	id, product string
	quantity    int64 // one whole unit
	price, unit node
}

func (g good) line() object { return object{"item": object{"id": g.id}, "quantity": g.quantity} }

// first returns the goods of a first cart. It keeps one back, if it can, to swap in later.
func (b *basket) first() []good { return b.goods[:max(min(len(b.goods), 2), len(b.goods)-1)] }

// contents returns the payload of a cart.
func (b *basket) contents(goods ...good) object {
	lines := []any{}
	for _, g := range goods {
		lines = append(lines, g.line())
	}
	return object{"context": b.hint, "line_items": lines}
}

// doubled returns the goods with twice as much of the last.
func doubled(goods []good) []good {
	goods = slices.Clone(goods)
	goods[len(goods)-1].quantity *= 2
	return goods
}

// open makes a cart that a check needs, and returns nil if it cannot.
func (w *wire) open(p *probe, b *basket) *exchange {
	x := w.call(b.token, &cart.OpCreate.Operation, "", b.contents(b.first()...))
	if !p.must(x.ok() && x.id() != "", x, "A cart that could be made once can be made again.", x.outcome(), "a cart") {
		return nil
	}
	return x
}

// scenarioA is delivery to a saved address.
func (w *wire) scenarioA(p *probe) {
	a := w.accountWhere(func(a *account) bool { return len(a.addresses()) > 0 })
	if len(a.addresses()) == 0 {
		p.skip("neither account has a saved address")
	}
	w.journeyAmong(p, a, "buyer_address_location", a.addresses())
}

// scenarioB is delivery to a postal code.
func (w *wire) scenarioB(p *probe) {
	a := w.accountWhere(func(a *account) bool { return len(a.addresses()) == 0 })
	switch code := w.postalCode(); {
	case a.needsAddress():
		p.skip("the shop delivers only to saved addresses")
	case code == "":
		p.skip("no postal code was given or found")
	default:
		w.journey(p, &basket{token: a.token, hint: object{"postal_code": code}})
	}
}

// scenarioC is pickup at a store that is found by postal code.
func (w *wire) scenarioC(p *probe) {
	if w.deliveryOnly() {
		p.skip("the shop only delivers")
		return
	}
	// A shop that wants a saved address may want it for pickup too.
	a := w.accountWhere(func(a *account) bool { return len(a.stores()) == 0 && !a.needsAddress() })
	if w.stores = w.findStores(p, a); len(w.stores) == 0 {
		p.skip("no store was found")
		if w.conns["search_locations"] != nil && len(w.baskets) > 0 {
			w.incomplete("over %s, no store was found and none of the searches said pickup_not_supported; give a postal code that a store serves", w.transport)
		}
	}
	w.journeyAmong(p, a, "location", w.stores)
}

// journeyAmong plays the journey at the first of a few places where something can be bought.
func (w *wire) journeyAmong(p *probe, a *account, hint string, places []node) {
	for _, place := range places[:min(len(places), 3)] {
		p.idle, p.result.Reason = false, ""
		if w.journey(p, &basket{token: a.token, hint: object{hint: place.get("id").value}}); !p.idle {
			return
		}
	}
}

// declined skips the check if x is a refusal that a sound shop may give for a place or an item.
func (p *probe) declined(x *exchange) bool {
	if x.refused() && x.code() != ucp.CodeNotFound && x.code() != ucp.CodeLocationNotFound && x.code() != ucp.CodeCapabilitiesIncompatible {
		p.skip("%s was refused with %q", x.operation, x.code())
		return true
	}
	return false
}

// journey is the guide's: search, create a cart, swap an item, get the cart, cancel it.
func (w *wire) journey(p *probe, b *basket) {
	if !w.offers(p, &catalog.OpSearch.Operation) || !w.offers(p, &cart.OpCreate.Operation) || !w.fill(p, b) {
		return
	}
	created := w.call(b.token, &cart.OpCreate.Operation, "", b.contents(b.first()...))
	if p.declined(created) || !p.succeeded(created, "Variants that a search shows in stock can be put in a cart, with the same hint.") {
		return
	}
	id := created.id()
	if !p.must(id != "", created, "A cart has an id.", created.payload.get("id"), "an id") {
		return
	}
	p.must(!w.cartIDs[id], created, "Each new cart has a new id.", created.payload.get("id"), "an id that no earlier cart had")
	w.cartIDs[id] = true
	judgeContents(p, created, b.first(), nil)
	if len(created.payload.get("line_items").list()) == 0 {
		p.skip("the cart came back empty")
		return
	}
	w.baskets = append(w.baskets, b)

	var removed []good
	next := doubled(b.goods)
	if len(next) > 1 {
		removed, next = next[:1], next[1:]
	}
	latest := created
	if x := w.call(b.token, &cart.OpUpdate.Operation, id, b.contents(next...)); x.code() == ucp.CodeOutOfStock && !x.ok() {
		p.note("the update was refused as out of stock")
	} else if p.succeeded(x, "A cart can be updated.") {
		p.equal(x, "An update keeps the cart's id.", x.payload.get("id"), id)
		judgeContents(p, x, next, removed)
		latest = x
	}
	if x := w.call(b.token, &cart.OpGet.Operation, id, nil); p.succeeded(x, "A cart can be fetched.") {
		judgeSameCart(p, x, latest, "get_cart returns the cart as it was last written.")
	}
	if x := w.call(b.token, &cart.OpCancel.Operation, id, nil); p.succeeded(x, "A cart can be cancelled.") {
		judgeSameCart(p, x, latest, "cancel_cart returns the cart as it stood.")
	}
}

// fill finds goods: the best match of each query, and then others until there are three.
func (w *wire) fill(p *probe, b *basket) bool {
	var spare []good
	add := func(g good) {
		if !slices.ContainsFunc(b.goods, func(other good) bool { return other.id == g.id }) {
			b.goods = append(b.goods, g)
		}
	}
	for _, query := range w.Queries {
		x := w.call(b.token, &catalog.OpSearch.Operation, "", object{"query": query, "context": b.hint})
		if p.declined(x) || !p.succeeded(x, "A catalog search with a hint that the shop gave or serves succeeds.") {
			return false
		}
		if found := inStock(x.payload.get("products")); len(found) > 0 {
			add(found[0])
			spare = append(spare, found[1:]...)
		} else {
			p.note("the query %q found nothing in stock", query)
		}
	}
	for _, g := range spare {
		if len(b.goods) < 3 {
			add(g)
		}
	}
	if len(b.goods) == 0 {
		p.skip("the queries %q found nothing in stock", w.Queries)
	}
	return len(b.goods) > 0
}

func inStock(products node) (goods []good) {
	for _, product := range products.list() {
		for _, v := range product.get("variants").list() {
			status := v.get("availability", "status")
			if v.get("id").text() == "" || v.get("availability", "available").is(false) || status.is("out_of_stock") || status.is("discontinued") {
				continue
			}
			unit := v.get("quantity_unit")
			step := max(unit.get("increment").integer(), 1)
			goods = append(goods, good{v.get("id").text(), product.get("id").text(), (stepsOf(unit) + step - 1) / step * step, v.get("price", "amount"), unit})
		}
	}
	return goods
}

// judgeContents compares the lines with those asked for. A shop may add its own, such as a deposit.
func judgeContents(p *probe, x *exchange, wanted, removed []good) {
	lines := x.payload.get("line_items")
	explained := len(x.payload.get("messages").list()) > 0
	for _, g := range wanted {
		line := lines.where(g.id, "item", "id")
		if !line.present {
			p.must(explained, x, "An item is never left out without a message.", lines.pluck("item", "id"), fmt.Sprintf("%q, or a message", g.id))
			continue
		}
		p.must(explained || line.get("quantity").is(g.quantity), x, "A quantity is never changed without a message.", line.get("quantity"), fmt.Sprint(g.quantity))
		unit := line.get("item", "quantity_unit")
		p.must(explained || saleBasis(unit) == saleBasis(g.unit), x, "A line counts in the unit that the search showed.", unit, saleBasis(g.unit))
		price := line.get("item", "price")
		p.should(explained || price.is(g.price.integer()), x, "A cart has the price that the search showed for the same hint.", price, g.price.String())
	}
	for _, g := range removed {
		p.must(!lines.where(g.id, "item", "id").present, x, "An update replaces the whole cart: what it leaves out is removed.", lines.pluck("item", "id"), fmt.Sprintf("no %q", g.id))
	}
}

// judgeSameCart compares the items of two answers, in any order.
func judgeSameCart(p *probe, x, earlier *exchange, rule string) {
	summary := func(x *exchange) node {
		lines := x.payload.get("line_items")
		var all []string
		for _, line := range lines.list() {
			all = append(all, fmt.Sprintf("%d × %s", line.get("quantity").integer(), line.get("item", "id")))
		}
		return fact(lines.path, slices.Sorted(slices.Values(all)))
	}
	p.equal(x, rule, x.payload.get("id"), earlier.id())
	p.equal(x, rule, summary(x), summary(earlier).value)
}
