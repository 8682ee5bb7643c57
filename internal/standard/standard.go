// Package standard lists the rows of the operation table that UCP itself defines.
package standard

import (
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// Row is an operation with its types, and no implementation.
type Row struct {
	ucp.Endpoint
	Capability string
}

// Rows returns every standard operation, in the order of a shopper's journey.
func Rows() []Row {
	return []Row{
		{location.OpSearch.Bind(nil), ucp.CapLocationSearch},
		{location.OpLookup.Bind(nil), ucp.CapLocationLookup},
		{catalog.OpSearch.Bind(nil), ucp.CapCatalogSearch},
		{catalog.OpLookup.Bind(nil), ucp.CapCatalogLookup},
		{catalog.OpProduct.Bind(nil), ucp.CapCatalogLookup},
		{cart.OpCreate.Bind(nil), ucp.CapCart},
		{cart.OpGet.Bind(nil), ucp.CapCart},
		{cart.OpUpdate.Bind(nil), ucp.CapCart},
		{cart.OpCancel.Bind(nil), ucp.CapCart},
		{checkout.OpCreate.Bind(nil), ucp.CapCheckout},
		{checkout.OpGet.Bind(nil), ucp.CapCheckout},
		{checkout.OpUpdate.Bind(nil), ucp.CapCheckout},
		{checkout.OpComplete.Bind(nil), ucp.CapCheckout},
		{checkout.OpCancel.Bind(nil), ucp.CapCheckout},
		{order.OpGet.Bind(nil), ucp.CapOrder},
	}
}
