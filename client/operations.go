package client

import (
	"context"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
)

// SearchLocations returns one page of stores, and the shopper's saved addresses.
func (c *Client) SearchLocations(ctx context.Context, req *location.SearchRequest) (*location.SearchResult, error) {
	return Call(ctx, c, location.OpSearch, req)
}

// LookupLocations returns stores and saved addresses by id.
func (c *Client) LookupLocations(ctx context.Context, req *location.LookupRequest) (*location.LookupResult, error) {
	return Call(ctx, c, location.OpLookup, req)
}

// SearchCatalog returns one page of products.
func (c *Client) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	return Call(ctx, c, catalog.OpSearch, req)
}

// LookupCatalog returns products and variants by id.
func (c *Client) LookupCatalog(ctx context.Context, req *catalog.LookupRequest) (*catalog.LookupResult, error) {
	return Call(ctx, c, catalog.OpLookup, req)
}

// GetProduct returns one product in full.
func (c *Client) GetProduct(ctx context.Context, req *catalog.ProductRequest) (*catalog.ProductResult, error) {
	return Call(ctx, c, catalog.OpProduct, req)
}

// CreateCart makes a cart. Its messages tell of lines that were lowered or left out.
func (c *Client) CreateCart(ctx context.Context, req *cart.CreateRequest) (*cart.Cart, error) {
	return Call(ctx, c, cart.OpCreate, req)
}

// GetCart returns a cart. One that is gone matches [ucp.ErrNotFound].
func (c *Client) GetCart(ctx context.Context, req *cart.GetRequest) (*cart.Cart, error) {
	return Call(ctx, c, cart.OpGet, req)
}

// UpdateCart replaces a cart's whole contents.
func (c *Client) UpdateCart(ctx context.Context, req *cart.UpdateRequest) (*cart.Cart, error) {
	return Call(ctx, c, cart.OpUpdate, req)
}

// CancelCart ends a cart, and returns it as it stood.
func (c *Client) CancelCart(ctx context.Context, req *cart.CancelRequest) (*cart.Cart, error) {
	return Call(ctx, c, cart.OpCancel, req)
}

// CreateCheckout starts a purchase. Nothing is charged.
func (c *Client) CreateCheckout(ctx context.Context, req *checkout.CreateRequest) (*checkout.Checkout, error) {
	return Call(ctx, c, checkout.OpCreate, req)
}

// GetCheckout returns a checkout.
func (c *Client) GetCheckout(ctx context.Context, req *checkout.GetRequest) (*checkout.Checkout, error) {
	return Call(ctx, c, checkout.OpGet, req)
}

// UpdateCheckout replaces a checkout's whole contents.
func (c *Client) UpdateCheckout(ctx context.Context, req *checkout.UpdateRequest) (*checkout.Checkout, error) {
	return Call(ctx, c, checkout.OpUpdate, req)
}

// CompleteCheckout pays. A declined payment is no error: read the result's status and messages.
func (c *Client) CompleteCheckout(ctx context.Context, req *checkout.CompleteRequest) (*checkout.Checkout, error) {
	return Call(ctx, c, checkout.OpComplete, req)
}

// CancelCheckout gives a checkout up. It is canceled only if the result's status says so.
func (c *Client) CancelCheckout(ctx context.Context, req *checkout.CancelRequest) (*checkout.Checkout, error) {
	return Call(ctx, c, checkout.OpCancel, req)
}

// GetOrder returns an order.
func (c *Client) GetOrder(ctx context.Context, req *order.GetRequest) (*order.Order, error) {
	return Call(ctx, c, order.OpGet, req)
}
