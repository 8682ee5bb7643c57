package simple

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/ucp"
)

var completeTool = definition{
	name: "ucp_complete_checkout", title: "Pay for a checkout", uri: "ucp://checkout/order",
	description: "Charge the shopper and place the order, once they have agreed to the session's total. It never charges more than " +
		"that: a higher total comes back as an error, with a new session_id. Calling it again for a paid session returns the same order.",
}

// A payment that is under way is watched for a while, so that few callers need to ask again.
const (
	watchFor   = 10 * time.Second
	watchEvery = 250 * time.Millisecond
)

type completeArguments struct {
	SessionID       string     `json:"session_id" doc:"The session_id from ucp_create_checkout."`
	PaymentToken    ucp.Secret `json:"payment_token" doc:"A token from the shop's payment provider. Never a card number."`
	ShippingAddress address    `json:"shipping_address,omitzero" doc:"Where to deliver. The default is the shopper's preferred saved address."`
	signIn
	Extra ucp.Extra `json:",omitzero"`
}

type orderResult struct {
	OrderID   string      `json:"order_id"`
	OrderURL  string      `json:"order_url"`
	SessionID string      `json:"session_id"`
	Status    string      `json:"status"`
	Total     json.Number `json:"total"`
	Currency  string      `json:"currency"`
	Cart      bill        `json:"cart"`
}

func (s *session) complete(ctx context.Context, args *completeArguments) (*answer, error) {
	c, err := invoke(ctx, s, checkout.OpGet, cmp.Or(strings.TrimSpace(args.SessionID), "-"), &checkout.GetRequest{})
	var shown *terms
	if err == nil {
		shown, err = s.shown(ctx, c.ID)
	}
	if errors.Is(err, ucp.ErrNotFound) || err == nil && shown == nil && isOpen(c) {
		return nil, fail("No session has this session_id. Start again with ucp_create_checkout.")
	}
	if err == nil && isOpen(c) {
		c, err = s.sendTo(ctx, c, shown, args)
	}
	if err == nil && isOpen(c) && shown.allow(c) {
		c, err = s.pay(checkout.OnlyIf(ctx, shown.allow), c, args.PaymentToken)
	}
	if err != nil {
		return nil, err
	}
	if isOpen(c) && (!shown.allow(c) || has(c, checkout.CodeChanged)) {
		if c, err = s.replace(ctx, c, shown, nil); err != nil {
			return nil, err
		}
	}
	return s.outcome(ctx, c)
}

func isOpen(c *checkout.Checkout) bool {
	return !c.Status.Terminal() && c.Status != checkout.StatusInProgress
}

func has(c *checkout.Checkout, code ucp.Code) bool {
	return slices.ContainsFunc(c.Messages, func(m ucp.Message) bool { return m.Code == code })
}

// contentsOf returns the request for a checkout like c.
func contentsOf(c *checkout.Checkout) checkout.Contents {
	contents := checkout.Contents{Context: c.Context, Buyer: c.Buyer, Discounts: ucp.DiscountsRequest{Codes: c.Discounts.Codes}}
	for _, line := range c.LineItems {
		contents.LineItems = append(contents.LineItems, ucp.Line(line.Item.ID, line.Quantity))
	}
	switch destination, _ := c.Fulfillment.Selected(); {
	case destination == nil, destination.ID == c.Context.BuyerAddressLocation:
	case destination.Type == checkout.DestinationAddress:
		contents.Fulfillment = checkout.DeliverTo(destination.PostalAddress, "")
	default:
		contents.Fulfillment = checkout.Select(c.Fulfillment.Methods[0].Type, destination.ID, "")
	}
	return contents
}

// sendTo changes the address of a session, if one was given, unless that would raise its total. The
// new total is quoted in another checkout, so that a refused address leaves the session as it was.
func (s *session) sendTo(ctx context.Context, c *checkout.Checkout, shown *terms, args *completeArguments) (*checkout.Checkout, error) {
	to, err := args.destination()
	if to == nil {
		return c, err
	}
	contents := contentsOf(c)
	contents.Context.BuyerAddressLocation, contents.Context.Location, contents.Context.PostalCode = "", "", ""
	contents.Fulfillment = checkout.DeliverTo(*to, "")
	quoted, err := s.open(ctx, &checkout.CreateRequest{Contents: contents})
	switch {
	case errors.Is(err, ucp.ErrUndeliverable):
		return nil, fail("Nothing was charged: the shop does not deliver to that shipping_address. Ask the shopper for another.")
	case ucp.AsRefusal(err) != nil:
		return nil, fail("Nothing was charged. %s", explain(err).sentence)
	case err != nil:
		return nil, err
	case delivery(quoted) == "" && quoted.Status != checkout.StatusIncomplete:
		s.abandon(ctx, quoted)
		return nil, fail("Nothing was charged: this order takes no shipping_address. If it needs no delivery, or the saved address is right, "+
			"call again without one. Otherwise send the shopper to finish at %s", cmp.Or(c.ContinueURL, "the shop's site."))
	case !holds(quoted, contents.LineItems):
		s.abandon(ctx, quoted)
		return nil, fail("Nothing was charged: not all of the items can be delivered to that shipping_address. %s "+
			"Start again with ucp_create_checkout.", sentences(quoted.Messages))
	case quoted.Status == checkout.StatusIncomplete:
		s.abandon(ctx, quoted)
		return nil, notReady(quoted)
	case !shown.allow(quoted):
		return s.replace(ctx, c, shown, quoted)
	}
	s.abandon(ctx, quoted)
	return invoke(ctx, s, checkout.OpUpdate, c.ID, &checkout.UpdateRequest{Contents: contents})
}

// replace cancels a session in favour of its successor, which it makes if that is nil, and returns
// the error that says so. If another call has paid for the session or ended it meanwhile, it
// returns the session instead: one session never has two successors.
func (s *session) replace(ctx context.Context, old *checkout.Checkout, shown *terms, successor *checkout.Checkout) (*checkout.Checkout, error) {
	ended, err := invoke(ctx, s, checkout.OpCancel, old.ID, &checkout.CancelRequest{})
	if err != nil || ended.Status != checkout.StatusCanceled || has(ended, checkout.CodeClosed) {
		if successor != nil {
			s.abandon(ctx, successor)
		}
		if err == nil && isOpen(ended) {
			err = stillPaying()
		}
		return ended, err
	}
	if successor == nil {
		if successor, err = s.open(ctx, &checkout.CreateRequest{Contents: contentsOf(old)}); err != nil {
			return nil, err
		}
	}
	return nil, s.offerAgain(ctx, shown, successor)
}

func (s *session) pay(ctx context.Context, c *checkout.Checkout, token ucp.Secret) (*checkout.Checkout, error) {
	var handlers []ucp.PaymentHandler
	for _, instances := range c.UCP.PaymentHandlers {
		handlers = append(handlers, instances...)
	}
	handlers = slices.DeleteFunc(handlers, func(h ucp.PaymentHandler) bool { return h.ID != cmp.Or(s.PaymentHandlerID, h.ID) })
	if len(handlers) != 1 { // A token is never tried on a provider that it may not belong to.
		s.host.Logger.ErrorContext(ctx, "ucp: set simple.Transport.PaymentHandlerID to one of the checkout's handlers", "matches", len(handlers))
		return nil, fail("Nothing was charged: this shop cannot take a token for this order. Send the shopper to pay at %s", cmp.Or(c.ContinueURL, "its site."))
	}
	payment := checkout.CardToken(handlers[0].ID, ucp.Secret(strings.TrimSpace(string(token))))
	if offered := handlers[0].AvailableInstruments; len(offered) == 1 {
		payment.Instruments[0].Type = offered[0].Type
	}
	return invoke(ctx, s, checkout.OpComplete, c.ID, &checkout.CompleteRequest{Payment: payment})
}

// outcome says where a checkout stands, once any payment under way has had time to end.
func (s *session) outcome(ctx context.Context, c *checkout.Checkout) (*answer, error) {
	for deadline := time.Now().Add(watchFor); c.Status == checkout.StatusInProgress; {
		select {
		case <-ctx.Done():
		case <-time.After(watchEvery):
		}
		var err error
		if c, err = invoke(ctx, s, checkout.OpGet, c.ID, &checkout.GetRequest{}); err != nil || time.Now().After(deadline) || ctx.Err() != nil {
			return nil, stillPaying()
		}
	}
	switch c.Status {
	case checkout.StatusCompleted:
		b := billOf(c)
		return &answer{
			sentence: fmt.Sprintf("Order %s is placed, and %s was charged.", c.Order.ID, spoken(c.Total(), c.Currency)),
			data:     &orderResult{c.Order.ID, c.Order.PermalinkURL, c.ID, "completed", b.Total, b.Currency, b},
		}, nil
	case checkout.StatusCanceled:
		return nil, fail("Nothing was charged for this session, which has expired or was replaced. If you were given a new session_id, " +
			"and the shopper agrees to its total, use that. Otherwise start again with ucp_create_checkout.")
	case checkout.StatusRequiresEscalation:
		return nil, fail("Nothing was charged. %s Send the shopper to finish at %s", sentences(c.Messages), c.ContinueURL)
	case checkout.StatusReady:
		return nil, fail("Nothing was charged. %s Ask the shopper for another payment_token, and call again with this session_id.", sentences(c.Messages))
	default:
		return nil, notReady(c)
	}
}

func notReady(c *checkout.Checkout) error {
	if destination, _ := c.Fulfillment.Selected(); destination == nil || destination.StreetAddress == "" || destination.PostalCode == "" {
		return fail("Nothing was charged: the order needs a full address. Call again with a shipping_address that has line1, city, state, postal_code and country.")
	}
	return fail("Nothing was charged. %s Mend the shipping_address and call again, or start again with ucp_create_checkout.", sentences(c.Messages))
}

func stillPaying() error {
	return fail("The payment is still being processed. Call again with the same session_id in a few seconds: it will not charge twice. " +
		"Do not start another checkout.")
}
