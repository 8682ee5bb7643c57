package ucp

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ucpkit/ucpkit/internal/wire"
)

// MaxAmount is the largest amount or quantity that the protocol carries: 2^53-1.
const MaxAmount = wire.MaxInteger

// ErrOverflow reports arithmetic whose result would be beyond ±[MaxAmount].
var ErrOverflow = errors.New("the amount is beyond ±2^53-1")

// MulDiv returns a×b÷c, computed exactly and rounded once, halves up. It returns [ErrOverflow]
// for a result beyond [MaxAmount], and an error unless a and b are at least 0 and c is above it.
func MulDiv(a, b, c int64) (int64, error) {
	if a < 0 || b < 0 || c <= 0 {
		return 0, errors.New("MulDiv wants a and b of at least 0, and c above 0")
	}
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(low, uint64(c)/2, 0)
	if high += carry; high >= uint64(c) {
		return 0, ErrOverflow
	}
	quotient, _ := bits.Div64(high, low, uint64(c))
	if quotient > MaxAmount {
		return 0, ErrOverflow
	}
	return int64(quotient), nil
}

// Price is an amount with its currency.
type Price struct {
	// Amount is in minor units: 299 is $2.99.
	Amount   int64  `json:"amount" ucp:"min=0"`
	Currency string `json:"currency" ucp:"format=currency"`
	Extra    Extra  `json:",omitzero"`
}

// PriceRange is the lowest and highest of several prices.
type PriceRange struct {
	Min   Price `json:"min"`
	Max   Price `json:"max"`
	Extra Extra `json:",omitzero"`
}

// TotalType says what a [Total] counts. The set is open; your own need a DisplayText.
type TotalType string

// The standard types of total. The two discounts are below zero, and the rest are not.
const (
	TotalSubtotal      TotalType = "subtotal"
	TotalItemsDiscount TotalType = "items_discount"
	TotalDiscount      TotalType = "discount"
	TotalFulfillment   TotalType = "fulfillment"
	TotalTax           TotalType = "tax"
	TotalFee           TotalType = "fee"
	TotalTotal         TotalType = "total"
)

func (t TotalType) isDiscount() bool { return t == TotalDiscount || t == TotalItemsDiscount }

func (t TotalType) isCharge() bool {
	return t == TotalSubtotal || t == TotalFulfillment || t == TotalTax || t == TotalFee
}

// Total is one row of a bill.
type Total struct {
	Type        TotalType `json:"type"`
	DisplayText string    `json:"display_text,omitzero"`
	// Amount is in minor units, and below zero for a discount.
	Amount int64 `json:"amount"`
	// Lines itemize Amount, and sum to it.
	Lines []TotalLine `json:"lines,omitzero"`
	Extra Extra       `json:",omitzero"`
}

// TotalLine is one part of a [Total], such as one of several taxes.
type TotalLine struct {
	DisplayText string `json:"display_text"`
	Amount      int64  `json:"amount"`
	Extra       Extra  `json:",omitzero"`
}

// Validate checks the sign of the amount, and that the lines sum to it.
func (t *Total) Validate() error {
	switch {
	case t.Amount >= 0 && t.Type.isDiscount():
		return errors.New("a discount must be below zero; leave out one of zero")
	case t.Amount < 0 && t.Type.isCharge():
		return fmt.Errorf("a %s must not be below zero", t.Type)
	case len(t.Lines) == 0:
		return nil
	}
	var sum tally
	for _, line := range t.Lines {
		sum.add(line.Amount)
	}
	return sum.mustBe(t.Amount, "the amount", "its lines")
}

// SchemaRule states the rule of signs in JSON Schema.
func (*Total) SchemaRule() string {
	return `{"not": {"anyOf": [
		{"properties": {"type": {"enum": ["items_discount", "discount"]}, "amount": {"minimum": 0}}},
		{"properties": {"type": {"enum": ["subtotal", "fulfillment", "tax", "fee"]}, "amount": {"maximum": -1}}}]}}`
}

// Totals is the bill of a cart, checkout or order: one subtotal, any other rows, and one total
// that they sum to. [NewTotals] makes a sound one.
type Totals []Total

// NewTotals returns the subtotal, then those of rows whose amount is not zero, then their total.
// A total beyond [MaxAmount] is stopped by the check on responses.
func NewTotals(subtotal int64, rows ...Total) Totals {
	return appendTotals(make(Totals, 0, len(rows)+2), subtotal, rows...)
}

// ItemsDiscount returns the row for a saving, given as a positive amount, on lines.
func ItemsDiscount(saving int64) Total {
	return Total{Type: TotalItemsDiscount, DisplayText: "Discounts", Amount: -saving}
}

func appendTotals(totals Totals, subtotal int64, rows ...Total) Totals {
	totals = append(totals, Total{Type: TotalSubtotal, DisplayText: "Subtotal", Amount: subtotal})
	for _, row := range rows {
		if row.Amount != 0 {
			totals = append(totals, row)
			subtotal += row.Amount
		}
	}
	return append(totals, Total{Type: TotalTotal, DisplayText: "Total", Amount: subtotal})
}

// With returns a copy of ts with more rows, such as a fee, and with its total to suit.
func (ts Totals) With(rows ...Total) Totals {
	total := Total{Type: TotalTotal, DisplayText: "Total"}
	with := make(Totals, 0, len(ts)+len(rows)+1)
	var sum int64
	for _, row := range slices.Concat(ts, rows) {
		if row.Type == TotalTotal {
			total = row
		} else {
			with, sum = append(with, row), sum+row.Amount
		}
	}
	total.Amount = sum
	return append(with, total)
}

// Amount returns the sum of the rows of that type, or 0 if there is none.
func (ts Totals) Amount(of TotalType) int64 {
	amount, _ := ts.find(of)
	return amount
}

func (ts Totals) find(of TotalType) (amount int64, rows int) {
	for i := range ts {
		if ts[i].Type == of {
			amount += ts[i].Amount
			rows++
		}
	}
	return amount, rows
}

// Validate checks that there is one subtotal and one total, and that the rows add up.
func (ts *Totals) Validate() error {
	_, subtotals := ts.find(TotalSubtotal)
	if _, totals := ts.find(TotalTotal); subtotals != 1 || totals != 1 {
		return errors.New("must hold exactly one subtotal and one total; ucp.NewTotals makes both")
	}
	for _, t := range *ts {
		if t.DisplayText == "" && t.Type != TotalTotal && !t.Type.isCharge() && !t.Type.isDiscount() {
			return errors.New("a row of a type of your own needs a display_text")
		}
	}
	return ts.addUp()
}

func (ts Totals) addUp() error {
	var sum tally
	for i := range ts {
		if ts[i].Type != TotalTotal {
			sum.add(ts[i].Amount)
		}
	}
	return sum.mustBe(ts.Amount(TotalTotal), "the total", "the other rows")
}

// SchemaRule states all of Validate but its arithmetic in JSON Schema.
func (*Totals) SchemaRule() string {
	return `{"allOf": [
		{"contains": {"properties": {"type": {"enum": ["total"]}}}, "maxContains": 1},
		{"contains": {"properties": {"type": {"enum": ["subtotal"]}}}, "maxContains": 1}],
		"items": {"anyOf": [{"required": ["display_text"]}, {"properties": {"type":
			{"enum": ["total", "subtotal", "fee", "tax", "fulfillment", "discount", "items_discount"]}}}]}}`
}

// tally sums amounts that are each within ±MaxAmount, and notices before int64 would wrap.
type tally struct {
	sum      int64
	overflow bool
}

func (t *tally) add(amount int64) {
	const bound = 1 << 62
	t.sum += amount
	t.overflow = t.overflow || t.sum > bound || t.sum < -bound
}

func (t *tally) mustBe(want int64, whole, parts string) error {
	switch {
	case t.overflow:
		return ErrOverflow
	case t.sum != want:
		return fmt.Errorf("%s is %d, but %s sum to %d", whole, want, parts, t.sum)
	}
	return nil
}
