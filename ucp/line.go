package ucp

import (
	"errors"
	"fmt"
	"slices"
)

// Item is what a line holds: one variant, as priced for this shopper and place.
type Item struct {
	// ID is the variant's id.
	ID string `json:"id"`
	// Title must explain itself: an agent shows nothing else of the item.
	Title string `json:"title"`
	// Price is in minor units, for one item or one whole unit of QuantityUnit.
	Price int64 `json:"price" ucp:"min=0"`
	// QuantityUnit is set for goods sold by measure.
	QuantityUnit *QuantityUnit `json:"quantity_unit,omitzero"`
	UnitPrice    *UnitPrice    `json:"unit_price,omitzero"`
	// ImageURL is a picture larger than 64×64. Every line of a cart needs one.
	ImageURL string `json:"image_url,omitzero" ucp:"format=uri"`
	Extra    Extra  `json:",omitzero"`
}

// Amount returns the cost of quantity of the item, rounded once, halves up.
func (it *Item) Amount(quantity int64) (int64, error) {
	return MulDiv(it.Price, quantity, it.QuantityUnit.Steps())
}

// LineItem is one line of a cart or a checkout.
type LineItem struct {
	// ID stays the same for as long as the line does.
	ID       string `json:"id"`
	Item     Item   `json:"item"`
	Quantity int64  `json:"quantity" ucp:"min=1"`
	// Totals holds the line's subtotal, any discounts, and its total.
	Totals []Total `json:"totals"`
	// ParentID is the line that this one is part of.
	ParentID string `json:"parent_id,omitzero"`
	Extra    Extra  `json:",omitzero"`
}

// Validate checks that the subtotal is price times quantity, rounded either way, and that the
// other rows add up to the total, where the line has those rows.
func (l *LineItem) Validate() error {
	subtotal, rows := Totals(l.Totals).find(TotalSubtotal)
	if rows == 0 {
		return nil
	}
	want, err := l.Item.Amount(l.Quantity)
	if err != nil {
		return err
	}
	if subtotal != want && !l.roundsTo(subtotal) {
		return fmt.Errorf("the line's subtotal is %d, but price times quantity is %d", subtotal, want)
	}
	if _, rows := Totals(l.Totals).find(TotalTotal); rows == 0 {
		return nil
	}
	return Totals(l.Totals).addUp()
}

// roundsTo reports whether amount is less than one minor unit from the exact cost.
func (l *LineItem) roundsTo(amount int64) bool {
	nearest, _ := l.Item.Amount(l.Quantity)
	steps := l.Item.QuantityUnit.Steps()
	// The true difference is under one step, so products that wrap still give it exactly.
	remainder := l.Item.Price*l.Quantity - nearest*steps
	return remainder > 0 && amount == nearest+1 || remainder < 0 && amount == nearest-1
}

// ValidateBill checks a cart's or checkout's lines against its totals: line ids are distinct,
// and the lines' subtotals and discounts sum to the bill's.
func ValidateBill(lines []LineItem, totals Totals) error {
	var subtotal, discount tally
	ids := make(map[string]struct{}, len(lines))
	for i := range lines {
		ids[lines[i].ID] = struct{}{}
		amount, err := lines[i].subtotal()
		if err != nil {
			return err
		}
		subtotal.add(amount)
		discount.add(Totals(lines[i].Totals).Amount(TotalItemsDiscount))
	}
	if len(ids) < len(lines) {
		return errors.New("two line_items have the same id")
	}
	return errors.Join(
		subtotal.mustBe(totals.Amount(TotalSubtotal), "the subtotal in totals", "the line_items"),
		discount.mustBe(totals.Amount(TotalItemsDiscount), "the items_discount in totals", "those of the line_items"))
}

// LineRequest is a line as an agent asks for it. Prices and totals that it sends end up in
// Extra, and have no effect.
type LineRequest struct {
	// ID is the line to keep, on an update. Without it, the line that holds the same item is kept.
	ID string `json:"id,omitzero"`
	// Item is what to buy.
	Item ItemRequest `json:"item"`
	// Quantity counts whole items or, for goods sold by measure, steps of the variant's
	// quantity_unit: at scale 2, 150 is 1.5 units.
	Quantity int64 `json:"quantity" ucp:"min=1"`
	// ParentID is the line that this one is part of.
	ParentID string `json:"parent_id,omitzero"`
	Extra    Extra  `json:",omitzero"`
}

// ItemRequest names what to buy.
type ItemRequest struct {
	// ID is the id of a variant from the catalog, not of its product.
	ID string `json:"id"`
	// QuantityUnit is the unit that the quantity is in. The default is the variant's own.
	QuantityUnit *QuantityUnit `json:"quantity_unit,omitzero"`
	Extra        Extra         `json:",omitzero"`
}

// Line returns the request for quantity of a variant.
func Line(variantID string, quantity int64) LineRequest {
	return LineRequest{Item: ItemRequest{ID: variantID}, Quantity: quantity}
}

// CompleteBill returns a copy of lines in which each line without totals has a subtotal and a
// total, and returns totals or, if that is empty, the sum of the lines.
func CompleteBill(lines []LineItem, totals Totals) ([]LineItem, Totals, error) {
	lines = slices.Clone(lines)
	rows := make([]Total, 0, 2*len(lines))
	var subtotal, discount tally
	for i := range lines {
		line := &lines[i]
		amount, err := line.subtotal()
		if err != nil {
			return nil, nil, err
		}
		if len(line.Totals) == 0 {
			rows = appendTotals(rows, amount)
			line.Totals = slices.Clip(rows[len(rows)-2:])
		}
		subtotal.add(amount)
		discount.add(Totals(line.Totals).Amount(TotalItemsDiscount))
	}
	switch {
	case subtotal.overflow || subtotal.sum > MaxAmount:
		return nil, nil, ErrOverflow
	case len(totals) == 0:
		totals = NewTotals(subtotal.sum, ItemsDiscount(-discount.sum))
	}
	return lines, totals, nil
}

// subtotal returns the line's subtotal row or, if it has none, what that would be.
func (l *LineItem) subtotal() (int64, error) {
	if amount, rows := Totals(l.Totals).find(TotalSubtotal); rows > 0 {
		return amount, nil
	}
	return l.Item.Amount(l.Quantity)
}
