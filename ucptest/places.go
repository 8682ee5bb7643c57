package ucptest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	addressList = "buyer_address_locations"
	storeList   = "locations"
	maxSaved    = 10
)

// account is a shopper, or the guest, with the answer to a search without criteria.
type account struct {
	token ucp.Secret
	saved *exchange
}

func (a *account) addresses() []node { return a.saved.payload.get(addressList).list() }
func (a *account) stores() []node    { return a.saved.payload.get(storeList).list() }

// needsAddress reports the partner mode in which delivery takes a saved address.
func (a *account) needsAddress() bool { return a.saved.message(ucp.CodeSavedAddressRequired).present }

// deliveryOnly reports the partner mode without pickup.
func (w *wire) deliveryOnly() bool {
	return slices.ContainsFunc(w.accounts, func(a *account) bool { return a.saved.message(ucp.CodePickupNotSupported).present })
}

// accountWhere returns the first account that fits, or else the first.
func (w *wire) accountWhere(fits func(*account) bool) *account {
	return w.accounts[max(0, slices.IndexFunc(w.accounts, fits))]
}

func unknownID() string { return uuid.NewString() }

// checkSavedPlaces makes the journey's first call for each account.
func (w *wire) checkSavedPlaces(p *probe) {
	for _, token := range slices.Compact([]ucp.Secret{w.Token, cmp.Or(w.OtherToken, w.Token)}) {
		x := w.call(token, &location.OpSearch.Operation, "", nil)
		if token != w.Token && x.hasStatus(http.StatusUnauthorized, http.StatusForbidden) {
			w.giveUp("the server does not accept the other token (%s)", x.outcome())
			return
		}
		w.accounts = append(w.accounts, &account{token, x})
	}
	if !w.offers(p, &location.OpSearch.Operation) {
		return
	}
	for _, a := range w.accounts {
		if x := a.saved; a.needsAddress() {
			p.equal(x, "The error that asks for a saved address comes with an empty list of locations.", x.payload.get(storeList), []any{})
			p.must(len(a.addresses()) == 0, x, "Only a shopper without a saved address is asked to add one.", x.payload.get(addressList), "none")
		} else if p.succeeded(x, "A search without criteria succeeds.") {
			w.judgeSaved(p, a)
		}
	}
}

func (w *wire) judgeSaved(p *probe, a *account) {
	x := a.saved
	says := func(code ucp.Code, wanted bool, rule string) {
		expected := map[bool]string{true: "a message with the code ", false: "no message with the code "}[wanted]
		p.must(x.message(code).present == wanted, x, rule, x.payload.get("messages").pluck("code"), expected+string(code))
	}
	if w.deliveryOnly() {
		says(ucp.CodePickupNotSupported, true, "A partner that only delivers tells every shopper so.")
		p.equal(x, "A partner that only delivers lists no stores.", x.payload.get(storeList), []any{})
	}
	if a.token == "" {
		p.note("without a token, the messages about saved places were not checked")
		return
	}
	for _, list := range []node{x.payload.get(storeList), x.payload.get(addressList)} {
		p.must(list.present, x, "A shopper's search has locations and buyer_address_locations, even if empty.", list, "a list")
		p.must(len(list.list()) <= maxSaved, x, "A list of saved places has at most 10 entries.", list, "at most 10")
	}
	says(ucp.CodeNoDeliveryAddresses, len(a.addresses()) == 0, "The agent is told when the shopper has no saved address, and only then.")
	if !w.deliveryOnly() {
		says(ucp.CodeNoPickupLocations, len(a.stores()) == 0, "The agent is told when the shopper has no saved store, and only then.")
	}
}

// postalCode returns the one given, or else that of a saved place.
func (w *wire) postalCode() string {
	code := w.PostalCode
	for _, a := range w.accounts {
		for _, place := range slices.Concat(a.addresses(), a.stores()) {
			if code == "" {
				code = place.get("address", "postal_code").text()
			}
		}
	}
	return code
}

// findStores returns the stores that serve the postal code, or else those that the accounts have saved.
func (w *wire) findStores(p *probe, a *account) (stores []node) {
	if code := w.postalCode(); code != "" {
		x := w.call(a.token, &location.OpSearch.Operation, "", object{"serves": object{"address": object{"postal_code": code}}})
		if !x.message(ucp.CodeSavedAddressRequired).present && p.succeeded(x, "A search for the stores that serve a postal code succeeds.") {
			stores = x.payload.get(storeList).list()
		}
	}
	for _, other := range w.accounts {
		if len(stores) == 0 {
			stores = other.stores()
		}
	}
	return stores
}

// checkLocationLookup looks up a store, an address, a repeat and an unknown id, all at once.
func (w *wire) checkLocationLookup(p *probe) {
	if !w.offers(p, &location.OpLookup.Operation) {
		return
	}
	a := w.accountWhere(func(a *account) bool { return len(a.addresses()) > 0 })
	places := map[string][]node{addressList: a.addresses(), storeList: a.stores()}
	if len(a.stores()) == 0 && !w.deliveryOnly() {
		places[storeList] = w.findStores(p, a)
	}
	unknown := unknownID()
	ids := []any{unknown}
	for _, list := range []string{storeList, addressList} {
		if len(places[list]) > 0 {
			ids = append(ids, places[list][0].get("id").value, places[list][0].get("id").value)
		}
	}
	if len(ids) == 1 {
		p.skip("no store or saved address was found to look up")
		return
	}
	x := w.call(a.token, &location.OpLookup.Operation, "", object{"ids": ids})
	if !p.succeeded(x, "A lookup succeeds, and leaves out the ids that it does not know.") {
		return
	}
	for _, list := range []string{storeList, addressList} {
		got := x.payload.get(list)
		p.must(len(matching(got.list(), unknown)) == 0, x, "An unknown id matches no place.", got.pluck("id"), "no place for "+unknown)
		if len(places[list]) == 0 {
			continue
		}
		id := places[list][0].get("id")
		if entry := got.where(id.value, "id"); p.must(entry.present, x, "A store comes back in locations, and a saved address in buyer_address_locations.", got.pluck("id"), id.String()) {
			p.equal(x, "A place that was looked up names, in inputs, each id that matched it, once.", entry.get("inputs").pluck("id"), []any{id.value})
			p.must(len(matching(got.list(), id.text())) <= 1, x, "A repeated id gives its place once.", got.pluck("id"), id.String()+" once")
		}
	}
}

// matching returns the entries whose inputs have that id.
func matching(entries []node, id string) []node {
	return slices.DeleteFunc(entries, func(e node) bool { return !e.get("inputs").where(id, "id").present })
}
