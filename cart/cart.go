// Package cart is UCP's cart capability: its types, the [Service] that a merchant implements,
// and an [Engine] that implements it from prices alone.
package cart

import (
	"context"
	"errors"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Service is the cart part of a merchant. Calls for one cart may overlap. By the time a method
// runs, the request is valid, its hint is resolved and the cart is the caller's.
//
// Return [ucp.ErrNotFound] for a cart that is gone, [ucp.ErrUndeliverable] for a place that you
// do not serve, and [ucp.Refuse] for any other outcome that leaves everything as it was.
type Service interface {
	// CreateCart makes a cart with a new, unguessable id.
	CreateCart(context.Context, *CreateRequest) (*Cart, error)
	// GetCart returns the cart as it stands.
	GetCart(context.Context, *GetRequest) (*Cart, error)
	// UpdateCart replaces the whole cart, and prices every line for the request's hint. A line
	// that stays keeps its id.
	UpdateCart(context.Context, *UpdateRequest) (*Cart, error)
	// CancelCart ends the cart, and returns it as it stood.
	CancelCart(context.Context, *CancelRequest) (*Cart, error)
}

// Cart is a basket with estimated prices. If you leave a line's totals or the cart's empty, they
// are worked out from the prices; totals that do not add up are never sent.
type Cart struct {
	UCP       *ucp.Envelope  `json:"ucp,omitzero" ucp:"required"`
	ID        string         `json:"id"`
	LineItems []ucp.LineItem `json:"line_items"`
	// Currency is the ISO 4217 code of every amount.
	Currency string     `json:"currency" ucp:"format=currency"`
	Totals   ucp.Totals `json:"totals"`
	// Context is the one that the cart was priced for.
	Context     ucp.Context     `json:"context,omitzero"`
	Signals     ucp.Signals     `json:"signals,omitzero"`
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Buyer       ucp.Buyer       `json:"buyer,omitzero"`
	Discounts   ucp.Discounts   `json:"discounts,omitzero" ucp:"ext=dev.ucp.shopping.discount"`
	Actions     ucp.Actions     `json:"actions,omitzero" ucp:"keys=name"`
	Messages    []ucp.Message   `json:"messages,omitzero"`
	Links       []ucp.Link      `json:"links,omitzero"`
	Policies    []ucp.Policy    `json:"policies,omitzero"`
	// ContinueURL opens this cart on your site. Google's grocery agent needs it.
	ContinueURL string    `json:"continue_url,omitzero" ucp:"format=uri"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	Extra       ucp.Extra `json:",omitzero"`
}

// Validate checks that the lines have distinct ids and add up to the totals, and that any
// consent is described.
func (c *Cart) Validate() error {
	return errors.Join(ucp.ValidateBill(c.LineItems, c.Totals), c.Buyer.Consent.Described())
}

// SchemaRule states the rule on consent in JSON Schema.
func (*Cart) SchemaRule() string {
	return `{"properties": {"buyer": {"properties": {"consent": {"additionalProperties": {
		"required": ["description"], "properties": {"segments": {"additionalProperties": {"required": ["description"]}}}}}}}}}`
}

// Contents is all that an agent says of a cart.
type Contents struct {
	// LineItems is every line that the cart should hold.
	LineItems []ucp.LineRequest `json:"line_items"`
	// Context says where the goods go: give location for pickup, or else buyer_address_location
	// or postal_code for delivery. Prices and stock depend on it.
	Context ucp.Context `json:"context,omitzero"`
	// Buyer is who is buying.
	Buyer ucp.Buyer `json:"buyer,omitzero"`
	// Discounts holds the shopper's discount codes.
	Discounts ucp.DiscountsRequest `json:"discounts,omitzero" ucp:"ext=dev.ucp.shopping.discount"`
	// Signals is what the platform observed of the shopper, for fraud checks.
	Signals ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`

	// Hint is the place that the pipeline resolved from Context.
	Hint ucp.Hint `json:"-"`
}

// CreateRequest asks for a new cart.
type CreateRequest = Contents

// UpdateRequest asks to replace a cart's contents.
type UpdateRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
	Contents
}

// GetRequest asks for a cart.
type GetRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
}

// CancelRequest asks to end a cart.
type CancelRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
}
