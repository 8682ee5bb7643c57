package cart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/ucpkit/ucpkit/ucp"
)

// Unlimited is the [Offer.Stock] of goods that you do not count.
const Unlimited = math.MaxInt64

// Offer is one variant as sold at one place.
type Offer struct {
	// Title must explain itself: an agent shows nothing else of the line.
	Title string
	// Price is in minor units, for one item or one whole unit of QuantityUnit.
	Price int64
	// Stock is the largest quantity that can be had, or Unlimited. Zero is out of stock.
	Stock int64
	// ImageURL is a picture larger than 64×64.
	ImageURL string
	// QuantityUnit is set for goods sold by measure. Stock then counts its steps.
	QuantityUnit *ucp.QuantityUnit
	UnitPrice    *ucp.UnitPrice
	// Extra holds further members of the line's item.
	Extra ucp.Extra
}

// Quote prices req as the successor of previous, or as a new cart if that is nil, and stores
// nothing. Of previous it reads only the lines and the buyer's consent.
//
// Lines that stay keep their id and their place, matched by line id or else by item; new lines
// follow. A line that cannot be had is left out, and one that is short is lowered, each with a
// message. A new cart none of whose lines can be had is refused.
func (e *Engine) Quote(ctx context.Context, req *Contents, previous *Cart) (*Cart, error) {
	p := pricer{taken: make(map[string]int64, len(req.LineItems))}
	ids := make([]string, 0, len(req.LineItems))
	for i := range req.LineItems {
		id := req.LineItems[i].Item.ID
		if _, seen := p.taken[id]; !seen {
			p.taken[id] = 0
			ids = append(ids, id)
		}
	}
	var err error
	if p.offers, err = e.config.Price(ctx, req.Hint, ids); err != nil {
		return nil, err
	}
	var old []ucp.LineItem
	if previous != nil {
		old = previous.LineItems
	}
	slots := arrange(req.LineItems, old)
	p.lines = make([]ucp.LineItem, 0, len(slots))
	for i := range slots {
		if err := p.add(&slots[i]); err != nil {
			return nil, err
		}
	}
	if previous == nil && len(slots) > 0 && len(p.lines) == 0 {
		return nil, p.refusal()
	}
	linkParents(p.lines, slots)

	c := &Cart{Currency: e.config.Currency, Context: req.Context, Buyer: req.Buyer, Messages: p.messages, Extra: maps.Clone(req.Extra)}
	// Some agents send a cart these members of a checkout. One may hold a credential, and to
	// return the other would say that it had been honoured.
	delete(c.Extra, "payment")
	delete(c.Extra, "fulfillment")
	c.Buyer.Consent = e.consent(req, previous)
	if c.LineItems, c.Totals, err = ucp.CompleteBill(p.lines, nil); errors.Is(err, ucp.ErrOverflow) {
		return nil, ucp.Invalid("$.line_items", "cost more than the largest amount that UCP carries; lower the quantities")
	} else if err != nil {
		return nil, fmt.Errorf("price the lines: %w", err)
	}
	if err := e.applyDiscounts(ctx, c, req.Discounts.Codes); err != nil {
		return nil, err
	}
	return c, nil
}

// pricer turns requested lines into priced ones.
type pricer struct {
	offers   map[string]Offer
	taken    map[string]int64 // stock that earlier lines hold, by variant
	lines    []ucp.LineItem
	messages []ucp.Message
}

func (p *pricer) add(s *slot) error {
	id := s.want.Item.ID
	offer, sold := p.offers[id]
	switch {
	case !sold && s.old != nil && s.old.Item.ID == id:
		p.warn(ucp.CodeItemUnavailable, "%s (%s) is not sold here, and was left out.", s.old.Item.Title, id)
		return nil
	case !sold:
		p.warn(ucp.CodeItemUnavailable, "No variant with the id %.200q is sold here, so it was left out.", id)
		return nil
	case offer.Price < 0 || offer.QuantityUnit != nil && (offer.QuantityUnit.Scale < 0 || offer.QuantityUnit.Scale > 15):
		return fmt.Errorf("the offer for %.200q needs a price of at least 0, and a scale from 0 to 15", id)
	}
	mark := len(p.messages)
	quantity := p.quantity(s, &offer)
	if quantity == 0 {
		return nil
	}
	for i := mark; i < len(p.messages); i++ {
		p.messages[i].Path = fmt.Sprintf("$.line_items[%d].quantity", len(p.lines))
	}
	p.taken[id] += quantity
	s.id = lineID(s.old)
	p.lines = append(p.lines, ucp.LineItem{
		ID: s.id, Quantity: quantity, ParentID: s.want.ParentID, Extra: s.want.Extra,
		Item: ucp.Item{
			ID: id, Title: offer.Title, Price: offer.Price, ImageURL: offer.ImageURL,
			QuantityUnit: offer.QuantityUnit, UnitPrice: offer.UnitPrice, Extra: offer.Extra,
		},
	})
	return nil
}

// quantity returns how much of the offer the line gets, which may be none. Each departure from
// what was asked has a message.
func (p *pricer) quantity(s *slot, offer *Offer) int64 {
	unit, id := offer.QuantityUnit, s.want.Item.ID
	quantity := p.inUnit(s, offer)
	if quantity == 0 {
		return 0
	}
	step := int64(1)
	if unit != nil {
		step = max(unit.Increment, 1)
	}
	left := (min(max(offer.Stock, 0), ucp.MaxAmount) - p.taken[id]) / step * step
	rounded := max((quantity+step/2)/step, 1) * step
	switch {
	case left <= 0 && p.taken[id] > 0:
		p.warn(ucp.CodeOutOfStock, "%s (%s) has no more in stock than an earlier line holds, so a further line was left out.", offer.Title, id)
		return 0
	case left <= 0:
		p.warn(ucp.CodeOutOfStock, "%s (%s) is out of stock, and was left out.", offer.Title, id)
		return 0
	case rounded > left:
		p.warn(ucp.CodeQuantityAdjusted, "%s (%s) is short: the quantity is now %s, not %s.",
			offer.Title, id, unit.Format(left), unit.Format(quantity))
		return left
	case rounded != quantity:
		p.warn(ucp.CodeQuantityAdjusted, "%s (%s) is sold in steps of %s: the quantity is now %s, not %s.",
			offer.Title, id, unit.Format(step), unit.Format(rounded), unit.Format(quantity))
	}
	return rounded
}

// inUnit returns the requested quantity in the offer's unit. Another scale, or grams for
// kilograms, is converted where that is exact. Otherwise the line stays as it was, or is not made.
func (p *pricer) inUnit(s *slot, offer *Offer) int64 {
	asked, unit, id := s.want.Item.QuantityUnit, offer.QuantityUnit, s.want.Item.ID
	if asked == nil || sameUnit(asked, unit) {
		return s.want.Quantity
	}
	from, fromSteps := baseUnit(asked)
	if to, toSteps := baseUnit(unit); from == to {
		converted, err := ucp.MulDiv(s.want.Quantity, toSteps, fromSteps)
		if exact := s.want.Quantity%max(fromSteps/toSteps, 1) == 0; exact && err == nil {
			p.warn(ucp.CodeQuantityAdjusted, "%s (%s) is counted in steps of %s: the quantity is now %d, which is %s.",
				offer.Title, id, unit.Format(1), converted, unit.Format(converted))
			return converted
		}
	}
	quantity, outcome := int64(0), "was left out"
	if s.old != nil && s.old.Item.ID == id && sameUnit(s.old.Item.QuantityUnit, unit) {
		quantity, outcome = s.old.Quantity, "keeps its earlier quantity"
	}
	p.messages = append(p.messages, ucp.Recoverable(ucp.CodeQuantityUnitMismatch, fmt.Sprintf(
		"%s (%s) is sold in the unit %s, where a quantity of 1 is %s, and %s. Send it again in that unit.",
		offer.Title, id, unit.Code(), unit.Format(1), outcome)))
	return quantity
}

// baseUnit returns the unit that u is a decimal part of, and how many of u's steps make one.
func baseUnit(u *ucp.QuantityUnit) (code string, steps int64) {
	switch u.Code() {
	case ucp.UnitGram:
		return ucp.UnitKilogram, 1000 * u.Steps()
	case ucp.UnitMillilitre:
		return ucp.UnitLitre, 1000 * u.Steps()
	default:
		return u.Code(), u.Steps()
	}
}

func sameUnit(a, b *ucp.QuantityUnit) bool { return a.Code() == b.Code() && a.Steps() == b.Steps() }

func (p *pricer) warn(code ucp.Code, format string, args ...any) {
	p.messages = append(p.messages, ucp.Warning(code, fmt.Sprintf(format, args...)))
}

// refusal turns the messages into errors, since there is no cart for them to warn about.
func (p *pricer) refusal() error {
	for i := range p.messages {
		m := &p.messages[i]
		m.Type, m.Severity = ucp.MessageError, cmp.Or(m.Severity, ucp.SeverityUnrecoverable)
	}
	return &ucp.Refusal{Messages: p.messages}
}
