package catalog

import (
	"errors"
	"math/bits"

	"github.com/ucpkit/ucpkit/ucp"
)

// UnitPrice returns the price per reference of an item that holds measure and costs price,
// computed exactly and rounded once, halves up. The two must be positive and of one unit, at any
// scales; a unit price made from others is stopped by the check on responses.
func UnitPrice(price ucp.Price, measure, reference ucp.Measure) *ucp.UnitPrice {
	u := &ucp.UnitPrice{Currency: price.Currency, Measure: measure, Reference: reference}
	if times, over, err := ratio(u); err == nil {
		u.Amount, _ = ucp.MulDiv(price.Amount, times, over) // checkUnitPrice reports an overflow.
	}
	return u
}

// ratio returns the reference and the measure in steps of one size.
func ratio(u *ucp.UnitPrice) (reference, measure int64, err error) {
	reference, measure = u.Reference.Value, u.Measure.Value
	if err := u.Validate(); err != nil {
		return 0, 0, err
	}
	for scale := u.Reference.Scale; scale < u.Measure.Scale && err == nil; scale++ {
		reference, err = ucp.MulDiv(reference, 10, 1)
	}
	for scale := u.Measure.Scale; scale < u.Reference.Scale && err == nil; scale++ {
		measure, err = ucp.MulDiv(measure, 10, 1)
	}
	return reference, measure, err
}

// checkUnitPrice admits both neighbours of the exact amount: how to round is the merchant's rule.
func checkUnitPrice(price ucp.Price, u *ucp.UnitPrice) error {
	if u.Currency != price.Currency {
		return errors.New("unit_price must be in the currency of price")
	}
	times, over, err := ratio(u)
	if err != nil {
		return err
	}
	high, low := bits.Mul64(uint64(price.Amount), uint64(times))
	if high >= uint64(over) {
		return ucp.ErrOverflow
	}
	down, rest := bits.Div64(high, low, uint64(over))
	if amount := uint64(u.Amount); amount != down && (rest == 0 || amount-1 != down) {
		return errors.New("unit_price.amount must be price ÷ measure × reference, rounded once; catalog.UnitPrice works it out")
	}
	return nil
}
