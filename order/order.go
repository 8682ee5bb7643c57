// Package order is UCP's order capability: its types, the [Service] that a merchant implements,
// an [Engine] that keeps orders in the store, and the [Webhooks] that tell platforms of each change.
package order

import (
	"context"
	"errors"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Service is the order part of a merchant.
type Service interface {
	// GetOrder returns the whole order as it stands, or [ucp.ErrNotFound]. The caller is a
	// shopper or a verified platform. The pipeline withholds an order whose CheckoutID it did not
	// see that caller use, unless [ucp.Backend.ChecksOwner] leaves the check to you.
	GetOrder(context.Context, *GetRequest) (*Order, error)
}

// GetRequest asks for an order.
type GetRequest struct {
	ID string `json:"id,omitzero" ucp:"path"`
}

// OpGet is the order's row of the operation table.
var OpGet = ucp.Method[GetRequest, Order]{Operation: ucp.Operation{
	Name: "get_order", Route: "GET /orders/{id}",
	Scopes: []string{ucp.ScopeOrderManage, ucp.ScopeOrderRead}, NoGuests: true, Signed: true,
	Description: "Get an order by the id that complete_checkout returned: its lines, where and when they are due, " +
		"what has happened to them, and any substitutions, refunds or prices settled by weight.",
}}

// CodeUnauthorized refuses a caller that is neither a shopper nor a verified platform.
const CodeUnauthorized ucp.Code = "unauthorized"

// Order is a purchase and all that has happened to it.
type Order struct {
	UCP *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	ID  string        `json:"id"`
	// Label is the order's number as the shopper reads it.
	Label      string `json:"label,omitzero"`
	CheckoutID string `json:"checkout_id"`
	// PermalinkURL opens the order on your site.
	PermalinkURL string `json:"permalink_url" ucp:"format=uri"`
	// LineItems holds every line that was ever on the order.
	LineItems   []LineItem  `json:"line_items"`
	Fulfillment Fulfillment `json:"fulfillment"`
	// Adjustments are the changes since checkout, oldest first.
	Adjustments []Adjustment `json:"adjustments,omitzero"`
	// Currency is the checkout's.
	Currency string `json:"currency" ucp:"format=currency"`
	// Totals is what was charged at checkout. Later changes are in Adjustments.
	Totals      ucp.Totals      `json:"totals"`
	Policies    []ucp.Policy    `json:"policies,omitzero"`
	Messages    []ucp.Message   `json:"messages,omitzero"`
	Attribution ucp.Attribution `json:"attribution,omitzero"`
	Extra       ucp.Extra       `json:",omitzero"`
}

// Validate checks that the lines have distinct ids, and that nothing names another.
func (o *Order) Validate() error {
	lines := make(map[string]bool, len(o.LineItems))
	for i := range o.LineItems {
		lines[o.LineItems[i].ID] = true
	}
	known := true
	for _, x := range o.Fulfillment.Expectations {
		for _, l := range x.LineItems {
			known = known && lines[l.ID]
		}
	}
	for _, e := range o.Fulfillment.Events {
		for _, l := range e.LineItems {
			known = known && lines[l.ID]
		}
	}
	for _, a := range o.Adjustments {
		for _, l := range a.LineItems {
			known = known && lines[l.ID]
		}
	}
	switch {
	case len(lines) < len(o.LineItems):
		return errors.New("two line_items have the same id")
	case !known:
		return errors.New("an expectation, event or adjustment names a line that is not in line_items")
	}
	return nil
}

// LineStatus is how far a line has come. It follows from its [Quantity].
type LineStatus string

// The statuses of a line.
const (
	LineProcessing LineStatus = "processing"
	LinePartial    LineStatus = "partial"
	LineFulfilled  LineStatus = "fulfilled"
	LineRemoved    LineStatus = "removed"
)

// LineItem is one line of an order.
type LineItem struct {
	ID       string   `json:"id"`
	Item     ucp.Item `json:"item"`
	Quantity Quantity `json:"quantity"`
	// Totals is what the line cost when it joined the order.
	Totals []ucp.Total `json:"totals"`
	// Status is derived from Quantity: leave it empty.
	Status   LineStatus `json:"status" ucp:"enum=processing|partial|fulfilled|removed"`
	ParentID string     `json:"parent_id,omitzero"`
	Extra    ucp.Extra  `json:",omitzero"`
}

// Quantity counts a line's items or, for goods sold by measure, steps of its unit.
type Quantity struct {
	// Original is the quantity at checkout, and zero for a line that was added later.
	Original int64 `json:"original,omitzero" ucp:"min=0"`
	// Total is the quantity now.
	Total int64 `json:"total" ucp:"min=0"`
	// Fulfilled is how much of it has gone out. The engine derives it from the events.
	Fulfilled int64     `json:"fulfilled" ucp:"min=0"`
	Extra     ucp.Extra `json:",omitzero"`
}

// Status returns the status of a line with this quantity.
func (q Quantity) Status() LineStatus {
	switch {
	case q.Total == 0:
		return LineRemoved
	case q.Fulfilled == q.Total:
		return LineFulfilled
	case q.Fulfilled > 0:
		return LinePartial
	default:
		return LineProcessing
	}
}

// Fulfillment is what was promised, and what has happened.
type Fulfillment struct {
	Expectations []Expectation `json:"expectations,omitzero"`
	// Events only ever grows.
	Events []Event   `json:"events,omitzero"`
	Extra  ucp.Extra `json:",omitzero"`
}

// LineQuantity is some of one line.
type LineQuantity struct {
	ID       string    `json:"id"`
	Quantity int64     `json:"quantity" ucp:"min=1"`
	Extra    ucp.Extra `json:",omitzero"`
}

// Expectation is a promise of where and when some lines arrive.
type Expectation struct {
	ID         string         `json:"id"`
	LineItems  []LineQuantity `json:"line_items"`
	MethodType ucp.MethodType `json:"method_type"`
	// Destination is the shopper's address, or the store's.
	Destination ucp.PostalAddress `json:"destination"`
	Description string            `json:"description,omitzero"`
	// FulfillableOn is "now", or an ISO 8601 time.
	FulfillableOn string    `json:"fulfillable_on,omitzero"`
	Extra         ucp.Extra `json:",omitzero"`
}

// EventType says what happened to some lines. The set is open.
type EventType string

// The usual types of event. Shipped, delivered and picked up count as fulfilled, and returned
// to sender takes back shipped.
const (
	EventProcessing       EventType = "processing"
	EventReadyForPickup   EventType = "ready_for_pickup"
	EventPickedUp         EventType = "picked_up"
	EventShipped          EventType = "shipped"
	EventInTransit        EventType = "in_transit"
	EventDelivered        EventType = "delivered"
	EventFailedAttempt    EventType = "failed_attempt"
	EventUndeliverable    EventType = "undeliverable"
	EventReturnedToSender EventType = "returned_to_sender"
	EventCanceled         EventType = "canceled"
)

// Event is one step of fulfillment. [Engine.Update] fills in a missing ID and OccurredAt.
type Event struct {
	ID             string         `json:"id"`
	OccurredAt     time.Time      `json:"occurred_at"`
	Type           EventType      `json:"type"`
	LineItems      []LineQuantity `json:"line_items"`
	TrackingNumber string         `json:"tracking_number,omitzero"`
	TrackingURL    string         `json:"tracking_url,omitzero" ucp:"format=uri"`
	Carrier        string         `json:"carrier,omitzero"`
	Description    string         `json:"description,omitzero"`
	Extra          ucp.Extra      `json:",omitzero"`
}

// AdjustmentType says why an order changed. The set is open.
type AdjustmentType string

// The usual types of adjustment.
const (
	AdjustPrice        AdjustmentType = "price_adjustment"
	AdjustSubstitution AdjustmentType = "substitution"
	AdjustRefund       AdjustmentType = "refund"
	AdjustReturn       AdjustmentType = "return"
	AdjustCredit       AdjustmentType = "credit"
	AdjustCancellation AdjustmentType = "cancellation"
)

// AdjustmentStatus says whether an adjustment has taken effect.
type AdjustmentStatus string

// The statuses of an adjustment.
const (
	AdjustmentPending   AdjustmentStatus = "pending"
	AdjustmentCompleted AdjustmentStatus = "completed"
	AdjustmentFailed    AdjustmentStatus = "failed"
)

// Adjustment is a change after checkout, usually of money. Reductions are below zero.
// [Engine.Update] fills in a missing ID and OccurredAt, and takes a missing Status as completed.
type Adjustment struct {
	ID          string           `json:"id"`
	Type        AdjustmentType   `json:"type"`
	OccurredAt  time.Time        `json:"occurred_at"`
	Status      AdjustmentStatus `json:"status" ucp:"enum=pending|completed|failed"`
	LineItems   []AdjustedLine   `json:"line_items,omitzero"`
	Totals      []ucp.Total      `json:"totals,omitzero"`
	Description string           `json:"description,omitzero"`
	Extra       ucp.Extra        `json:",omitzero"`
}

// Amount returns what the adjustment adds to the shopper's bill, in minor units.
func (a *Adjustment) Amount() int64 { return ucp.Totals(a.Totals).Amount(ucp.TotalTotal) }

// AdjustedLine is what an adjustment does to one line.
type AdjustedLine struct {
	ID string `json:"id"`
	// Quantity is the change, and zero if only the price moves.
	Quantity int64 `json:"quantity"`
	// Measure is what was weighed, in the unit that the item is priced in.
	Measure *ucp.Measure `json:"measure,omitzero"`
	Extra   ucp.Extra    `json:",omitzero"`
}
