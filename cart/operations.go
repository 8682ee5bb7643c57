package cart

import "github.com/ucpkit/ucpkit/ucp"

// The cart's rows of the operation table.
var (
	OpCreate = ucp.Method[CreateRequest, Cart]{Operation: ucp.Operation{
		Name: "create_cart", Route: "POST /carts", Argument: "cart",
		Scopes: []string{ucp.ScopeCart}, Mutates: true, Creates: true,
		Description: "Create a cart from variant ids found with search_catalog, using the same context as that search. " +
			"Returns the priced lines, the totals and a continue_url where the shopper can pay. " +
			"Read its messages: lines that are out of stock are lowered or left out.",
	}}
	OpGet = ucp.Method[GetRequest, Cart]{Operation: ucp.Operation{
		Name: "get_cart", Route: "GET /carts/{id}",
		Scopes:      []string{ucp.ScopeCart},
		Description: "Get a cart by its id, to resume shopping. A not_found message means that it is gone: create another.",
	}}
	OpUpdate = ucp.Method[UpdateRequest, Cart]{Operation: ucp.Operation{
		Name: "update_cart", Route: "PUT /carts/{id}", Argument: "cart",
		Scopes: []string{ucp.ScopeCart}, Mutates: true,
		Description: "Replace a cart's whole contents. Send every line to keep, and the context again: " +
			"whatever is left out is removed. All lines are priced afresh for that context.",
	}}
	OpCancel = ucp.Method[CancelRequest, Cart]{Operation: ucp.Operation{
		Name: "cancel_cart", Route: "POST /carts/{id}/cancel",
		Scopes: []string{ucp.ScopeCart}, Mutates: true, KeyRequired: true,
		Description: "Cancel a cart when the shopper gives up or starts over. Returns the cart as it stood; its id stops working.",
	}}
)
