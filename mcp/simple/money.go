package simple

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// decimal writes an amount of minor units exactly, as a number of major ones.
func decimal(amount int64, currency string) json.Number {
	return json.Number(ucp.Decimal(amount, ucp.MinorDigits(currency)))
}

func spoken(amount int64, currency string) string {
	return string(decimal(amount, currency)) + " " + currency
}

// atMost returns the most minor units that a budget allows. It works on the budget's shortest
// decimal, which is what the caller wrote: 0.29×100 in floating point falls short of 29.
func atMost(budget float64, currency string) int64 {
	digits := ucp.MinorDigits(currency)
	units, fraction, _ := strings.Cut(strconv.FormatFloat(budget, 'f', -1, 64), ".")
	amount, _ := strconv.ParseInt(units+(fraction + "0000")[:digits], 10, 64) // One too large is clamped.
	return min(amount, ucp.MaxAmount)
}

// units writes a quantity as a number of whole units.
func units(quantity int64, unit *ucp.QuantityUnit) json.Number {
	if steps := unit.Steps(); quantity%steps == 0 {
		return json.Number(strconv.FormatInt(quantity/steps, 10))
	}
	return json.Number(ucp.Decimal(quantity, unit.Scale))
}

// unitName returns what a price is for, or "" if it is for one item.
func unitName(unit *ucp.QuantityUnit) string {
	if unit.Code() == ucp.UnitEach {
		return ""
	}
	return unit.DisplayText
}
