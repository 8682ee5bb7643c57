package checkout

import "github.com/ucpkit/ucpkit/ucp"

// The checkout's rows of the operation table.
var (
	OpCreate = ucp.Method[CreateRequest, Checkout]{Operation: ucp.Operation{
		Name: "create_checkout", Route: "POST /checkout-sessions", Argument: "checkout",
		Scopes: []string{ucp.ScopeCheckout}, Mutates: true, Creates: true,
		Description: "Start a purchase, from a cart (give cart_id, and line_items: []) or from variant ids. " +
			"Returns the binding total with fees and tax, the time slots and a status. Nothing is charged yet. " +
			"If it is incomplete, mend what its messages say with update_checkout; " +
			"if it is requires_escalation, send the shopper to its continue_url.",
	}}
	OpGet = ucp.Method[GetRequest, Checkout]{Operation: ucp.Operation{
		Name: "get_checkout", Route: "GET /checkout-sessions/{id}",
		Scopes: []string{ucp.ScopeCheckout},
		Description: "Get a checkout by its id. Use it after the shopper has been to its continue_url, " +
			"and every few seconds while its status is complete_in_progress.",
	}}
	OpUpdate = ucp.Method[UpdateRequest, Checkout]{Operation: ucp.Operation{
		Name: "update_checkout", Route: "PUT /checkout-sessions/{id}", Argument: "checkout",
		Scopes: []string{ucp.ScopeCheckout}, Mutates: true,
		Description: "Replace a checkout's whole contents, to set its address, store, time slot, buyer or lines. " +
			"Send every line and every choice again: whatever is left out is removed.",
	}}
	OpComplete = ucp.Method[CompleteRequest, Checkout]{Operation: ucp.Operation{
		Name: "complete_checkout", Route: "POST /checkout-sessions/{id}/complete", Argument: "checkout",
		Scopes: []string{ucp.ScopeCheckout}, Mutates: true, KeyRequired: true, Signed: true,
		Description: "Pay for a checkout that is ready_for_complete, once the shopper has agreed to its total. " +
			"Status completed has the order. On complete_in_progress, poll get_checkout, and do not pay again. " +
			"Otherwise nothing was charged: read the messages, show the shopper any change, and use a new idempotency key.",
	}}
	OpCancel = ucp.Method[CancelRequest, Checkout]{Operation: ucp.Operation{
		Name: "cancel_checkout", Route: "POST /checkout-sessions/{id}/cancel",
		Scopes: []string{ucp.ScopeCheckout}, Mutates: true, KeyRequired: true,
		Description: "Cancel a checkout that the shopper has given up. It is canceled only if the returned status says so.",
	}}
)
