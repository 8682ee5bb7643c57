// Package ucp is the vocabulary that UCP's capabilities share: messages, money, units, context
// and hints, errors, the caller of an operation, and the table that operations are rows of.
//
// Its types are the only statement of each shape: the checker and the JSON Schemas derive from
// their tags. A member is required unless its tag says omitzero. Nil lists that are required go
// out as [], and members that a type does not declare are kept in its [Extra]. Amounts are
// integers in the currency's minor unit. Use [Marshal] and [Unmarshal] for the wire form.
package ucp

// Version is the release of the protocol that this module speaks.
const Version = "2026-08-25"

// Names of the standard capabilities and extensions.
const (
	CapLocationSearch  = "dev.ucp.common.location.search"
	CapLocationLookup  = "dev.ucp.common.location.lookup"
	CapIdentityLinking = "dev.ucp.common.identity_linking"
	CapCatalogSearch   = "dev.ucp.shopping.catalog.search"
	CapCatalogLookup   = "dev.ucp.shopping.catalog.lookup"
	CapCart            = "dev.ucp.shopping.cart"
	CapCheckout        = "dev.ucp.shopping.checkout"
	CapOrder           = "dev.ucp.shopping.order"
	CapFulfillment     = "dev.ucp.shopping.fulfillment"
	CapDiscount        = "dev.ucp.shopping.discount"
	CapBuyerConsent    = "dev.ucp.shopping.buyer_consent"
)

// OAuth scopes of the standard operations. Google's grocery agent asks for all but ScopeOrderRead.
const (
	ScopeLocationSearch = CapLocationSearch + ":read"
	ScopeLocationLookup = CapLocationLookup + ":read"
	ScopeCatalogSearch  = CapCatalogSearch + ":read"
	ScopeCatalogLookup  = CapCatalogLookup + ":read"
	ScopeCart           = CapCart + ":manage"
	ScopeCheckout       = CapCheckout + ":manage"
	ScopeOrderManage    = CapOrder + ":manage"
	ScopeOrderRead      = CapOrder + ":read"
)

// Scopes returns every standard scope.
func Scopes() []string {
	return []string{
		ScopeLocationSearch, ScopeLocationLookup, ScopeCatalogSearch, ScopeCatalogLookup,
		ScopeCart, ScopeCheckout, ScopeOrderManage, ScopeOrderRead,
	}
}
