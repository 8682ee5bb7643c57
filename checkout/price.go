package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/ucp"
)

// basket returns the part of c that a cart has too.
func (c *Checkout) basket() *cart.Cart {
	return &cart.Cart{LineItems: c.LineItems, Context: c.Context, Buyer: c.Buyer, Discounts: c.Discounts, Extra: c.Extra}
}

// price replaces the checkout in s with want, priced for s.Choice, as its owner. Previous gives
// the lines and the consent to continue, and is nil for a checkout made from nothing.
func (e *Engine) price(ctx context.Context, s *stored, want cart.Contents, previous *cart.Cart) error {
	ctx, want.Hint = s.asOwner(ctx), s.Choice.Place
	priced, err := e.config.Carts.Quote(ctx, &want, previous)
	if err != nil {
		return err
	}
	switch {
	case s.Asked != nil && holds(previous, want.LineItems): // They are the lines that could be had.
	case slices.ContainsFunc(priced.Messages, aboutStock):
		s.Asked = want.LineItems
	default:
		s.Asked = nil
	}
	c := &s.Checkout
	*c = Checkout{
		ID: c.ID, Payment: c.Payment, LineItems: priced.LineItems, Currency: priced.Currency, Buyer: priced.Buyer,
		Context: priced.Context, Discounts: priced.Discounts, Messages: priced.Messages, Extra: priced.Extra, Links: e.config.Links,
		ContinueURL: e.config.ContinueURL + s.rec.ID, ExpiresAt: time.Now().Add(e.config.TTL).UTC().Truncate(time.Millisecond),
	}
	c.Discounts.Codes = want.Discounts.Codes // Carts with no discounts drop them, and a saving may need one.
	q, err := e.config.Quote(ctx, &Basket{
		Lines: c.LineItems, Amount: priced.Totals.Amount(ucp.TotalTotal), Currency: c.Currency, Method: s.Choice.Method,
		Place: s.Choice.Place, Buyer: c.Buyer, Context: c.Context, Codes: want.Discounts.Codes, Payment: c.Payment, Extra: c.Extra,
	})
	if err = cmp.Or(err, q.check()); err != nil {
		return err
	}
	var slot Slot
	if q.Digital {
		s.Choice.SlotID = ""
	} else {
		slot = c.fulfill(&s.Choice, &q)
	}
	if err := c.bill(priced.Totals, &q, slot, want.Discounts.Codes); err != nil {
		return err
	}
	c.Actions, c.Policies, s.Handlers = q.Actions, q.Policies, q.PaymentHandlers
	c.advise(&q)
	c.deriveStatus()
	return nil
}

func aboutStock(m ucp.Message) bool {
	return m.Code == ucp.CodeOutOfStock || m.Code == ucp.CodeItemUnavailable || m.Code == ucp.CodeQuantityAdjusted
}

// asOwner returns ctx with the checkout's owner as its shopper. A guest's checkout becomes that of
// a shopper who writes to it.
func (s *stored) asOwner(ctx context.Context) context.Context {
	shopper := ucp.Shopper(ctx)
	if s.rec.Owner = cmp.Or(s.rec.Owner, shopper); s.rec.Owner == shopper {
		return ctx
	}
	return ucp.AsShopper(ctx, s.rec.Owner)
}

func (q *Quote) check() error {
	// With so few rows, each at most ucp.MaxAmount, no sum of them wraps.
	if len(q.Fees)+len(q.Savings) > 100 {
		return errors.New("the quote has more than 100 fees and savings")
	}
	amounts := []int64{q.Tax}
	for i := range q.Slots {
		amounts = append(amounts, q.Slots[i].Price, q.Slots[i].Tax)
	}
	for _, fee := range q.Fees {
		amounts = append(amounts, fee.Amount)
	}
	for _, saving := range q.Savings {
		amounts = append(amounts, saving.Amount)
	}
	if slices.Min(amounts) < 0 || slices.Max(amounts) > ucp.MaxAmount {
		return errors.New("each amount of a quote must be from 0 to ucp.MaxAmount; give savings as positive numbers")
	}
	return nil
}

// fulfill sets the checkout's one method, says what it lacks, and returns the selected slot.
func (c *Checkout) fulfill(ch *choice, q *Quote) Slot {
	lines := make([]string, len(c.LineItems))
	for i := range lines {
		lines[i] = c.LineItems[i].ID
	}
	m := Method{ID: string(ch.Method), Type: ch.Method, LineItemIDs: lines, Destinations: slices.Clip(ch.Destinations), SelectedDestinationID: ch.DestinationID}
	for _, d := range q.Destinations {
		if (d.Type == DestinationAddress) == (ch.Method == ucp.MethodShipping) && findDestination(m.Destinations, d.ID) == nil {
			m.Destinations = append(m.Destinations, d)
		}
	}
	say := func(m ucp.Message, member string) { c.Messages = append(c.Messages, m.At(methodPath(0, member))) }
	switch {
	case ch.DestinationID == "" && ch.Method == ucp.MethodShipping:
		say(ucp.Recoverable(CodeMissing, "Give a delivery address."), "selected_destination_id")
	case ch.DestinationID == "":
		say(ucp.Recoverable(CodeMissing, "Choose a store to pick up at."), "selected_destination_id")
	case ch.Method == ucp.MethodShipping && strings.TrimSpace(ch.Place.Address.StreetAddress) == "":
		say(ucp.Recoverable(CodeMissing, "The delivery address needs its number and street."), "destinations[0].street_address")
	case len(q.Slots) == 0:
		say(ucp.Recoverable(CodeFulfillmentUnavailable, "No time slot is free for this place. Choose another place, or try later."), "selected_destination_id")
	}

	var slot Slot
	wanted := slices.IndexFunc(q.Slots, func(s Slot) bool { return s.ID == ch.SlotID })
	switch {
	case wanted >= 0:
		slot = q.Slots[wanted]
	case len(q.Slots) == 0:
	case ch.SlotID == "":
		slot = q.Slots[0]
	case ch.insist:
		say(ucp.Recoverable(CodeFulfillmentUnavailable, "That time slot is not on offer. Choose one of the options."), "groups[0].selected_option_id")
	default:
		slot = q.Slots[0]
		say(ucp.Warning(CodeFulfillmentUnavailable, "The earlier time slot is no longer on offer. It is now: "+slot.Title), "groups[0].selected_option_id")
	}
	if ch.SlotID = slot.ID; len(q.Slots) > 0 {
		m.Groups = []Group{{ID: groupID, LineItemIDs: lines, Options: options(q.Slots), SelectedOptionID: slot.ID}}
	}
	c.Fulfillment.Methods = []Method{m}
	return slot
}

func options(slots []Slot) []Option {
	options := make([]Option, len(slots))
	for i, s := range slots {
		options[i] = Option{
			ID: s.ID, Title: s.Title, Description: ucp.Plain(s.Description), Carrier: s.Carrier,
			EarliestFulfillmentTime: s.Start, LatestFulfillmentTime: s.End, Totals: []ucp.Total{{Type: ucp.TotalTotal, Amount: s.Price}},
		}
	}
	return options
}

// bill adds the quote to the totals of the lines.
func (c *Checkout) bill(lines ucp.Totals, q *Quote, slot Slot, codes []string) error {
	label := "Delivery"
	if len(c.Fulfillment.Methods) > 0 && c.Fulfillment.Methods[0].Type != ucp.MethodShipping {
		label = "Pickup"
	}
	rows := []ucp.Total{ucp.ItemsDiscount(-lines.Amount(ucp.TotalItemsDiscount)), {Type: ucp.TotalFulfillment, DisplayText: label, Amount: slot.Price}}
	left, slotLeft := lines.Amount(ucp.TotalTotal)+slot.Price, slot.Price
	for _, fee := range q.Fees {
		rows, left = append(rows, ucp.Total{Type: ucp.TotalFee, DisplayText: fee.Title, Amount: fee.Amount}), left+fee.Amount
	}
	for _, saving := range q.Savings {
		code, amount := slices.IndexFunc(codes, sameCode(saving.Code)), min(saving.Amount, left)
		if saving.OnSlot {
			amount = min(amount, slotLeft)
		}
		if amount == 0 || saving.Code != "" && code < 0 {
			continue // Nobody gets a code's discount without the code.
		}
		applied := ucp.AppliedDiscount{
			Code: saving.Code, Title: cmp.Or(saving.Title, saving.Code, "Discount"), Amount: amount,
			Automatic: saving.Code == "", Priority: len(c.Discounts.Applied) + 1,
		}
		if left -= amount; saving.OnSlot {
			slotLeft -= amount
			applied.Allocations = []ucp.Allocation{{Path: `$.totals[?@.type == "fulfillment"]`, Amount: amount}}
		}
		if saving.Code != "" { // It took nothing off the lines, so it has been warned of.
			path := fmt.Sprintf("$.discounts.codes[%d]", code)
			c.Messages = slices.DeleteFunc(c.Messages, func(m ucp.Message) bool { return m.Path == path })
		}
		c.Discounts.Applied = append(c.Discounts.Applied, applied)
		rows = append(rows, ucp.Total{Type: ucp.TotalDiscount, DisplayText: applied.Title, Amount: -amount})
	}
	if slotLeft < slot.Price {
		slot.Tax, _ = ucp.MulDiv(slot.Tax, slotLeft, slot.Price) // It only shrinks.
	}
	tax := q.Tax + slot.Tax
	if left+tax > ucp.MaxAmount {
		return ucp.Invalid("$.line_items", "cost more than the largest amount that UCP carries; lower the quantities")
	}
	c.Totals = ucp.NewTotals(lines.Amount(ucp.TotalSubtotal), rows...)
	if tax > 0 || q.TaxNote != "" {
		c.Totals = c.Totals.With(ucp.Total{Type: ucp.TotalTax, DisplayText: cmp.Or(q.TaxNote, "Tax"), Amount: tax})
	}
	return nil
}

// warnedClaims bounds the warnings about claims, each of which is many times the size of its claim.
const warnedClaims = 20

// advise adds the messages that are not about lines or places.
func (c *Checkout) advise(q *Quote) {
	if len(c.LineItems) == 0 {
		c.Messages = append(c.Messages, ucp.Recoverable(CodeMissing, "There is nothing to buy. Add a line.").At("$.line_items"))
	}
	used := map[string]bool{}
	for i := range c.Discounts.Applied {
		d := &c.Discounts.Applied[i]
		used[d.Eligibility], d.Provisional = true, d.Provisional && !slices.Contains(q.Verified, d.Eligibility)
	}
	for i, claim := range c.Context.Eligibility[:min(len(c.Context.Eligibility), warnedClaims)] {
		if !used[claim] && !slices.Contains(q.Verified, claim) {
			c.Messages = append(c.Messages, ucp.Warning(CodeEligibilityNotAccepted, "This claim has no effect here.").At(fmt.Sprintf("$.context.eligibility[%d]", i)))
		}
	}
	for _, m := range missingConsentData(c.Buyer) {
		c.Messages = append(c.Messages, ucp.Warning(m.Code, m.Content).At(m.Path))
	}
	c.Messages = append(c.Messages, q.Messages...)
}

func (c *Checkout) deriveStatus() {
	switch {
	case len(c.Actions) > 0:
		c.Status = StatusIncomplete
	case slices.ContainsFunc(c.Messages, escalates):
		c.Status = StatusRequiresEscalation
	case slices.ContainsFunc(c.Messages, isError):
		c.Status = StatusIncomplete
	default:
		c.Status = StatusReady
	}
}
