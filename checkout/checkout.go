// Package checkout is UCP's checkout capability: its types, the [Service] that a merchant
// implements, and an [Engine] that implements it from a quote and a payment provider, with no
// double charge whatever is retried or crashes.
package checkout

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/setup"
	"github.com/ucpkit/ucpkit/ucp"
)

// Service is the checkout part of a merchant. By the time a method runs, the request is valid,
// its places are resolved, and the checkout is the caller's and was just seen in a status that
// allows the call. Calls for one checkout may still overlap.
//
// Return [ucp.ErrNotFound] for a checkout that is gone. For any other outcome that changes
// nothing, return [ucp.ErrUndeliverable] or [ucp.Refuse]: the caller gets the checkout as it
// stands, with your messages.
type Service interface {
	// CreateCheckout makes a checkout with a new, unguessable id. If the request has a CartID, it
	// holds that cart's contents; return the cart's open checkout, if there is one.
	CreateCheckout(context.Context, *CreateRequest) (*Checkout, error)
	// GetCheckout returns the checkout as it stands. The pipeline also calls it around writes.
	GetCheckout(context.Context, *GetRequest) (*Checkout, error)
	// UpdateCheckout replaces the whole checkout, except for consent that the request leaves out.
	UpdateCheckout(context.Context, *UpdateRequest) (*Checkout, error)
	// CompleteCheckout takes payment and places the order. The request has one instrument, of an
	// advertised handler and with no card number, or none if the total is zero.
	CompleteCheckout(context.Context, *CompleteRequest) (*Checkout, error)
	// CancelCheckout ends the checkout, and returns it as canceled.
	CancelCheckout(context.Context, *CancelRequest) (*Checkout, error)
}

// Status is where a checkout stands.
type Status string

// The statuses of a checkout.
const (
	// StatusIncomplete wants an update; the messages say which.
	StatusIncomplete Status = "incomplete"
	// StatusRequiresEscalation wants the shopper to go on at the continue_url.
	StatusRequiresEscalation Status = "requires_escalation"
	// StatusReady can be completed.
	StatusReady Status = "ready_for_complete"
	// StatusInProgress is being paid for, and cannot be changed.
	StatusInProgress Status = "complete_in_progress"
	// StatusCompleted has an order.
	StatusCompleted Status = "completed"
	// StatusCanceled was canceled, or has expired.
	StatusCanceled Status = "canceled"
)

// Terminal reports whether a checkout in this status never changes again.
func (s Status) Terminal() bool { return s == StatusCompleted || s == StatusCanceled }

// Codes of a checkout's messages, beside those of package ucp.
const (
	// CodeChanged says that nothing was charged, since the checkout is not as the caller saw it.
	CodeChanged ucp.Code = "checkout_changed"
	// CodeInProgress refuses a write while a payment is under way.
	CodeInProgress ucp.Code = "checkout_in_progress"
	// CodeClosed refuses a write to a completed or canceled checkout.
	CodeClosed ucp.Code = "checkout_closed"
	// CodeNotReady refuses to complete a checkout that has errors or actions to resolve.
	CodeNotReady ucp.Code = "checkout_not_ready"
	// CodeMissing points at something that the checkout still needs.
	CodeMissing ucp.Code = "missing"
	// CodeFulfillmentUnavailable says that a method or an option cannot be had.
	CodeFulfillmentUnavailable ucp.Code = "fulfillment_unavailable"
	// CodeFulfillmentSummary tells a platform without the fulfillment extension what is selected.
	CodeFulfillmentSummary ucp.Code = "fulfillment_summary"
	// CodeMissingConsentData says that a consent lacks the phone number or email that it is for.
	CodeMissingConsentData ucp.Code = "missing_consent_data"
	// CodeEligibilityNotAccepted warns that a claim in the context has no effect.
	CodeEligibilityNotAccepted ucp.Code = "eligibility_not_accepted"
	// CodeEligibilityInvalid refuses to complete on a claim that was not verified.
	CodeEligibilityInvalid ucp.Code = "eligibility_invalid"
)

// Checkout is a purchase with binding prices. If you leave a line's totals or the checkout's
// empty, they are worked out from the prices. One that breaks a rule of its status is never sent.
type Checkout struct {
	// UCP may narrow the payment handlers for this checkout. Nil offers them all.
	UCP       *ucp.Envelope  `json:"ucp,omitzero" ucp:"required"`
	ID        string         `json:"id"`
	Status    Status         `json:"status" ucp:"enum=incomplete|requires_escalation|ready_for_complete|complete_in_progress|completed|canceled"`
	LineItems []ucp.LineItem `json:"line_items"`
	// Currency is the ISO 4217 code of every amount.
	Currency    string          `json:"currency" ucp:"format=currency"`
	Totals      ucp.Totals      `json:"totals"`
	Buyer       ucp.Buyer       `json:"buyer,omitzero"`
	Context     ucp.Context     `json:"context,omitzero"`
	Signals     ucp.Signals     `json:"signals,omitzero"`
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Fulfillment Fulfillment     `json:"fulfillment,omitzero" ucp:"ext=dev.ucp.shopping.fulfillment"`
	Discounts   ucp.Discounts   `json:"discounts,omitzero" ucp:"ext=dev.ucp.shopping.discount"`
	// Payment is sent without credentials, whatever you put in it.
	Payment  Payment       `json:"payment,omitzero"`
	Actions  ucp.Actions   `json:"actions,omitzero" ucp:"keys=name"`
	Messages []ucp.Message `json:"messages,omitzero"`
	// Links lead to your terms, privacy policy and the like.
	Links    []ucp.Link   `json:"links"`
	Policies []ucp.Policy `json:"policies,omitzero"`
	// ContinueURL opens this checkout on your site, over https. It is dropped once terminal.
	ContinueURL string `json:"continue_url,omitzero" ucp:"format=uri"`
	// ExpiresAt is when an open checkout is canceled. Platforms take zero as six hours.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Order is set when the checkout is completed, and only then.
	Order *Confirmation `json:"order,omitzero"`
	Extra ucp.Extra     `json:",omitzero"`
}

// Confirmation names the order that a checkout became.
type Confirmation struct {
	ID string `json:"id"`
	// Label is the order's number as the shopper reads it.
	Label        string    `json:"label,omitzero"`
	PermalinkURL string    `json:"permalink_url" ucp:"format=uri"`
	Extra        ucp.Extra `json:",omitzero"`
}

// Total returns the amount to pay, in minor units.
func (c *Checkout) Total() int64 { return c.Totals.Amount(ucp.TotalTotal) }

// Validate checks the rules of the checkout's status, and that its lines add up to its totals.
func (c *Checkout) Validate() error {
	switch {
	case (c.Status == StatusCompleted) != (c.Order != nil):
		return errors.New("a completed checkout needs an order, and no other may have one")
	case c.Status == StatusRequiresEscalation && (c.ContinueURL == "" || !slices.ContainsFunc(c.Messages, escalates)):
		return errors.New("requires_escalation needs a continue_url, and an error of severity requires_buyer_input or requires_buyer_review")
	case len(c.Actions) > 0 && (c.Status == StatusReady || c.Status.Terminal()):
		return errors.New("a checkout that is ready, completed or canceled has no actions")
	case c.ContinueURL != "" && !setup.Secure(c.ContinueURL):
		return errors.New("the continue_url must be https, unless its host is loopback")
	}
	return errors.Join(ucp.ValidateBill(c.LineItems, c.Totals), distinctActions(c.Actions), c.Buyer.Consent.Described())
}

// SchemaRule states the rule on consent, which is a cart's, in JSON Schema.
func (*Checkout) SchemaRule() string { return new(cart.Cart).SchemaRule() }

func escalates(m ucp.Message) bool {
	return m.Type == ucp.MessageError && (m.Severity == ucp.SeverityBuyerInput || m.Severity == ucp.SeverityBuyerReview)
}

func distinctActions(actions ucp.Actions) error {
	seen := map[string]bool{}
	for _, instances := range actions {
		for _, a := range instances {
			if seen[a.ID] {
				return errors.New("two actions have the same id")
			}
			seen[a.ID] = true
		}
	}
	return nil
}

// Contents is all that an agent says of a checkout before it pays.
type Contents struct {
	// LineItems is every line that the checkout should hold. With a cart_id, send [].
	LineItems []ucp.LineRequest `json:"line_items"`
	// Context says where the goods go, unless fulfillment selects a destination: give location
	// for pickup, or buyer_address_location for delivery to a saved address.
	Context ucp.Context `json:"context,omitzero"`
	// Buyer is who is buying.
	Buyer ucp.Buyer `json:"buyer,omitzero"`
	// Fulfillment chooses delivery or pickup, the address or store, and the time slot.
	Fulfillment FulfillmentRequest `json:"fulfillment,omitzero" ucp:"ext=dev.ucp.shopping.fulfillment"`
	// Discounts holds the shopper's discount codes.
	Discounts ucp.DiscountsRequest `json:"discounts,omitzero" ucp:"ext=dev.ucp.shopping.discount"`
	// Payment says how the shopper means to pay. Credentials are ignored until completion.
	Payment Payment `json:"payment,omitzero"`
	// Signals is what the platform observed of the shopper, for fraud checks.
	Signals ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`

	// Hint is the place that the pipeline resolved: that of the first method that has lines, or
	// else that of Context.
	Hint ucp.Hint `json:"-"`

	resolved bool // Hint is set, even if to no place
}

// CreateRequest asks for a new checkout.
type CreateRequest struct {
	// CartID is the cart to buy. Its lines, context and buyer replace those given here, and its
	// discount codes are kept.
	CartID string `json:"cart_id,omitzero"`
	Contents

	from *cart.Cart // set once the pipeline has put that cart's contents in
}

// UpdateRequest asks to replace a checkout's contents.
type UpdateRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
	Contents
}

// CompleteRequest asks to pay for a checkout.
type CompleteRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
	// Payment holds exactly one instrument, with its credential.
	Payment Payment `json:"payment"`
	// Buyer may carry the shopper's last choices of consent. The rest of it is ignored.
	Buyer ucp.Buyer `json:"buyer,omitzero" ucp:"ext=dev.ucp.shopping.buyer_consent"`
	// Signals is what the platform observed of the shopper, for fraud checks.
	Signals ucp.Signals `json:"signals,omitzero"`
	// Attribution holds campaign and click ids.
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`
}

// GetRequest asks for a checkout.
type GetRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
}

// CancelRequest asks to end a checkout.
type CancelRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
}
