package order

import "github.com/ucpkit/ucpkit/ucp"

// billed returns what the shopper has paid for a line so far, before tax.
func (o *Order) billed(l *LineItem) int64 {
	amount := l.beforeShare() - o.share(l)
	for i := range o.Adjustments {
		switch a := &o.Adjustments[i]; {
		case a.Status != AdjustmentFailed && a.reprices(l):
			amount += beforeTax(a.Totals)
		case a.Status == AdjustmentFailed && a.Type == AdjustSubstitution && len(a.LineItems) == 2 && a.LineItems[1].ID == l.ID:
			amount -= beforeTax(a.Totals) // The line's totals count on that difference.
		}
	}
	return amount
}

func (a *Adjustment) reprices(l *LineItem) bool {
	return a.Type == AdjustPrice && len(a.LineItems) == 1 && a.LineItems[0].ID == l.ID
}

// share returns a line's part of the discounts on the whole order, unless its totals state it, as
// a substitute's do. Those discounts count first against delivery, which they most often pay for.
// The rest is split among the checkout's lines by their amounts, exactly in sum.
func (o *Order) share(l *LineItem) int64 {
	if own := ucp.Totals(l.Totals).Amount(ucp.TotalDiscount); own != 0 || l.Quantity.Original == 0 {
		return -own
	}
	var before, all int64
	for i := range o.LineItems {
		other := &o.LineItems[i]
		if other.ID == l.ID {
			before = all
		}
		if other.Quantity.Original > 0 {
			all += other.beforeShare()
		}
	}
	discount := min(-o.Totals.Amount(ucp.TotalDiscount)-o.Totals.Amount(ucp.TotalFulfillment), all)
	// With nothing to split, MulDiv gives 0.
	from, _ := ucp.MulDiv(discount, before, all)
	to, _ := ucp.MulDiv(discount, before+l.beforeShare(), all)
	return to - from
}

// beforeShare returns what a line first cost, before tax and before its share of the order's discounts.
func (l *LineItem) beforeShare() int64 {
	return beforeTax(l.Totals) - ucp.Totals(l.Totals).Amount(ucp.TotalDiscount)
}

// scale returns the part of a saving on the line that is left when its cost changes. It never grows.
func (l *LineItem) scale(saving, cost int64) int64 {
	subtotal := ucp.Totals(l.Totals).Amount(ucp.TotalSubtotal)
	left, _ := ucp.MulDiv(saving, min(cost, subtotal), subtotal) // With no subtotal it gives 0.
	return left
}

func beforeTax(totals ucp.Totals) int64 {
	return totals.Amount(ucp.TotalTotal) - totals.Amount(ucp.TotalTax)
}
