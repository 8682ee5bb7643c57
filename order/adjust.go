package order

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// SetQuantity changes how much of a line the shopper gets, as when the shelf is short. Zero
// removes it. Items that have been weighed keep their average weight.
//
// Like [Order.Weigh] and [Order.Substitute], it appends an adjustment and returns it for you to
// add to. The amount is before tax, and allows in proportion for the line's discounts and its
// share of the order's. Moving that money is up to you.
func (o *Order) SetQuantity(lineID string, quantity int64) (*Adjustment, error) {
	l, err := o.line(lineID)
	if err != nil {
		return nil, err
	}
	if quantity < 0 {
		return nil, errors.New("the quantity must not be below zero")
	}
	cost, err := o.cost(l, quantity)
	if err != nil {
		return nil, err
	}
	unit := l.Item.QuantityUnit
	return o.reprice(l, quantity, cost, nil, fmt.Sprintf("%s: %s, not %s", l.Item.Title, unit.Format(quantity), unit.Format(l.Quantity.Total))), nil
}

// Weigh settles a line at what was put on the scale. For goods sold by measure, the quantity
// moves with the price. For goods sold by count and priced by their UnitPrice, only the price
// does. The measure must be in that unit.
func (o *Order) Weigh(lineID string, weighed ucp.Measure) (*Adjustment, error) {
	l, err := o.line(lineID)
	if err != nil {
		return nil, err
	}
	if weighed.Value < 0 || weighed.Scale < 0 || weighed.Scale > 15 {
		return nil, errors.New("the measure needs a value of at least 0, and a scale from 0 to 15")
	}
	quantity, cost, amount := l.Quantity.Total, int64(0), ratio(weighed)
	switch unit, price := l.Item.QuantityUnit, l.Item.UnitPrice; {
	case unit != nil && unit.Unit == weighed.Unit:
		steps := amount.Mul(amount, big.NewRat(unit.Steps(), 1))
		if !steps.IsInt() {
			return nil, fmt.Errorf("the line counts %s to %d decimals; round the measure to that", unit.Unit, unit.Scale)
		}
		if quantity, err = rounded(steps); err == nil {
			cost, err = l.Item.Amount(quantity)
		}
		weighed.DisplayText = unit.DisplayText
	case price != nil && price.Reference.Unit == weighed.Unit && price.Reference.Value > 0:
		cost, err = costOf(amount, price)
		weighed.DisplayText = price.Reference.DisplayText
	default:
		err = fmt.Errorf("the line is not priced in the unit %q; give the measure in that of its QuantityUnit or UnitPrice", weighed.Unit)
	}
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("%s: weighed at %s %s", l.Item.Title, ucp.Decimal(weighed.Value, weighed.Scale), weighed.DisplayText)
	return o.reprice(l, quantity, cost, &weighed, text), nil
}

// Substitute removes a line, and adds one for quantity of another item, at that item's Price.
// The old line's own discounts end, and its share of the order's passes to the new one.
func (o *Order) Substitute(lineID string, item ucp.Item, quantity int64) (*Adjustment, error) {
	l, err := o.line(lineID)
	if err != nil {
		return nil, err
	}
	if quantity < 1 {
		return nil, errors.New("the quantity of a substitute must be at least 1")
	}
	cost, err := item.Amount(quantity)
	if err != nil {
		return nil, err
	}
	saving := l.scale(o.share(l), cost)
	added := LineItem{
		ID: "li_" + rand.Text(), Item: item, Quantity: Quantity{Total: quantity}, Status: LineProcessing,
		Totals: ucp.NewTotals(cost, ucp.Total{Type: ucp.TotalDiscount, DisplayText: "Order discount", Amount: -saving}),
	}
	a := o.adjust(AdjustSubstitution, cost-saving-o.billed(l), item.Title+" instead of "+l.Item.Title,
		AdjustedLine{ID: l.ID, Quantity: -l.Quantity.Total}, AdjustedLine{ID: added.ID, Quantity: quantity})
	o.expect(l.ID, LineQuantity{ID: added.ID, Quantity: quantity})
	l.Quantity.Total, l.Status = 0, LineRemoved
	o.LineItems = append(o.LineItems, added)
	return a, nil
}

func (o *Order) line(id string) (*LineItem, error) {
	i := slices.IndexFunc(o.LineItems, func(l LineItem) bool { return l.ID == id && l.Quantity.Total > 0 })
	if i < 0 {
		return nil, fmt.Errorf("the order has no line with the id %q, or it was removed; give a line's id, not its item's", id)
	}
	return &o.LineItems[i], nil
}

// reprice moves a line to a quantity and a cost before discounts. The adjustment is the difference
// between two rounded bills, so any number of them adds up to one rounding.
func (o *Order) reprice(l *LineItem, quantity, cost int64, measure *ucp.Measure, text string) *Adjustment {
	saving := l.scale(o.share(l)-ucp.Totals(l.Totals).Amount(ucp.TotalItemsDiscount), cost)
	a := o.adjust(AdjustPrice, cost-saving-o.billed(l), text, AdjustedLine{ID: l.ID, Quantity: quantity - l.Quantity.Total, Measure: measure})
	if quantity != l.Quantity.Total {
		o.expect(l.ID, LineQuantity{ID: l.ID, Quantity: quantity})
	}
	l.Quantity.Total = quantity
	l.Status = l.Quantity.Status()
	return a
}

func (o *Order) adjust(why AdjustmentType, amount int64, text string, lines ...AdjustedLine) *Adjustment {
	o.Adjustments = append(o.Adjustments, Adjustment{
		Type: why, LineItems: lines, Description: text, Totals: []ucp.Total{{Type: ucp.TotalTotal, Amount: amount}},
	})
	return &o.Adjustments[len(o.Adjustments)-1]
}

// expect puts now where a line was first promised, unless it is nothing, and withdraws the line's
// other promises.
func (o *Order) expect(lineID string, now LineQuantity) {
	for i := range o.Fulfillment.Expectations {
		x := &o.Fulfillment.Expectations[i]
		for j := range x.LineItems {
			if x.LineItems[j].ID == lineID {
				x.LineItems[j], now.Quantity = now, 0
			}
		}
		x.LineItems = slices.DeleteFunc(x.LineItems, func(l LineQuantity) bool { return l.Quantity == 0 })
	}
}

// cost returns what quantity of a line costs before discounts.
func (o *Order) cost(l *LineItem, quantity int64) (int64, error) {
	then := l.Quantity.Total // as it was at each adjustment
	for _, a := range slices.Backward(o.Adjustments) {
		if !a.reprices(l) {
			continue
		}
		weighed, price := a.LineItems[0].Measure, l.Item.UnitPrice
		if weighed != nil && weighed.Unit != l.Item.QuantityUnit.Code() && price != nil && price.Reference.Value > 0 && then > 0 {
			amount := ratio(*weighed)
			return costOf(amount.Mul(amount, big.NewRat(quantity, then)), price)
		}
		then -= a.LineItems[0].Quantity
	}
	return l.Item.Amount(quantity)
}

func costOf(amount *big.Rat, price *ucp.UnitPrice) (int64, error) {
	return rounded(amount.Mul(amount, big.NewRat(price.Amount, 1)).Quo(amount, ratio(price.Reference)))
}

func ratio(m ucp.Measure) *big.Rat {
	return big.NewRat(m.Value, (&ucp.QuantityUnit{Scale: m.Scale}).Steps())
}

// rounded returns the integer nearest to x, which is not below zero, with halves going up.
func rounded(x *big.Rat) (int64, error) {
	x = new(big.Rat).Add(x, big.NewRat(1, 2))
	n := new(big.Int).Quo(x.Num(), x.Denom())
	if !n.IsInt64() || n.Int64() > ucp.MaxAmount {
		return 0, ucp.ErrOverflow
	}
	return n.Int64(), nil
}
