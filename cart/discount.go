package cart

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// maxCodes bounds the discount codes of one request, which also slows the guessing of them.
const maxCodes = 20

// Discount is a saving on a cart's lines, or the refusal of a code. The engine works out the
// amount, rounding once, and splits it exactly among the lines in proportion to what is left of
// their cost.
type Discount struct {
	// Code is the shopper's code that earns it. Empty makes it automatic.
	Code string
	// Title is what the shopper reads, such as "10% off your items".
	Title string
	// BasisPoints takes a share off, in hundredths of a percent: 1000 is 10%.
	BasisPoints int64
	// Amount takes a sum off, in minor units, up to what the lines cost.
	Amount int64
	// Items limits it to those variant ids. Nil means all.
	Items []string
	// Eligibility is the claim in the context, as yet unverified, that an automatic discount
	// rests on. It is then marked provisional.
	Eligibility string
	// Refused, such as [ucp.CodeDiscountExpired], refuses Code. Title then says why.
	Refused ucp.Code
}

func (e *Engine) applyDiscounts(ctx context.Context, c *Cart, codes []string) error {
	if len(codes) > maxCodes {
		return ucp.Invalid("$.discounts.codes", fmt.Sprintf("must hold at most %d", maxCodes))
	}
	if e.config.Discounts == nil {
		return nil
	}
	// Each code's verdict is a refusal, until a discount names it.
	verdicts := make(map[string]Discount, len(codes))
	var distinct []string
	for _, code := range codes {
		if code = foldCode(code); code != "" && verdicts[code].Refused == "" {
			verdicts[code] = Discount{Refused: ucp.CodeDiscountInvalid}
			distinct = append(distinct, code)
		}
	}
	discounts, err := e.config.Discounts(ctx, distinct, c.LineItems)
	if err != nil || len(discounts) == 0 && codes == nil {
		return err
	}

	c.Discounts = ucp.Discounts{Codes: codes, Applied: []ucp.AppliedDiscount{}}
	saved := make([]int64, len(c.LineItems))
	for _, d := range discounts {
		if d.BasisPoints < 0 || d.Amount < 0 {
			return fmt.Errorf("the discount %q is below zero; give savings as positive numbers", d.Title)
		}
		if _, asked := verdicts[foldCode(d.Code)]; !asked && d.Code != "" {
			continue // Nobody gets a code's discount without the code.
		}
		if d.Refused == "" && !c.apply(&d, saved) {
			d.Refused, d.Title = ucp.CodeDiscountUserIneligible, "It takes nothing off these items."
		}
		if earlier := verdicts[foldCode(d.Code)]; d.Code != "" && earlier.Refused != "" { // Once applied, a code stays so.
			verdicts[foldCode(d.Code)] = d
		}
	}
	if c.warnOfCodes(verdicts); len(c.Discounts.Applied) == 0 {
		return nil
	}

	var all int64
	for i, saving := range saved {
		if line := &c.LineItems[i]; saving > 0 {
			line.Totals = ucp.NewTotals(ucp.Totals(line.Totals).Amount(ucp.TotalSubtotal), ucp.ItemsDiscount(saving))
			all += saving
		}
	}
	c.Totals = ucp.NewTotals(c.Totals.Amount(ucp.TotalSubtotal), ucp.ItemsDiscount(all))
	return nil
}

func foldCode(code string) string { return strings.ToUpper(strings.TrimSpace(code)) }

// apply lists d as applied, and adds its shares to what each line has saved. It reports whether
// d saves anything.
func (c *Cart) apply(d *Discount, saved []int64) bool {
	covered := make(map[string]bool, len(d.Items))
	for _, id := range d.Items {
		covered[id] = true
	}
	left := make([]int64, len(saved))
	var base int64
	for i := range c.LineItems {
		if line := &c.LineItems[i]; d.Items == nil || covered[line.Item.ID] {
			left[i] = ucp.Totals(line.Totals).Amount(ucp.TotalSubtotal) - saved[i]
			base += left[i]
		}
	}
	// No MulDiv here can fail: each result is at most base, which is an amount.
	const whole = 10000
	share, _ := ucp.MulDiv(base, min(d.BasisPoints, whole), whole)
	amount := share + min(d.Amount, base-share)
	if amount == 0 {
		return false
	}
	applied := ucp.AppliedDiscount{
		Code: d.Code, Title: cmp.Or(d.Title, d.Code, "Discount"), Amount: amount, Automatic: d.Code == "", Method: "across",
		Priority: len(c.Discounts.Applied) + 1, Provisional: d.Eligibility != "", Eligibility: d.Eligibility,
	}
	// Rounding the running sum, not each share, makes the shares add up exactly.
	var cost, given int64
	for i := range left {
		cost += left[i]
		due, _ := ucp.MulDiv(amount, cost, base)
		if due > given {
			applied.Allocations = append(applied.Allocations, ucp.Allocation{Path: "$.line_items[" + strconv.Itoa(i) + "]", Amount: due - given})
			saved[i] += due - given
			given = due
		}
	}
	c.Discounts.Applied = append(c.Discounts.Applied, applied)
	return true
}

// warnOfCodes adds a warning for each code that was refused or repeated.
func (c *Cart) warnOfCodes(verdicts map[string]Discount) {
	for i, code := range c.Discounts.Codes {
		verdict, known := verdicts[foldCode(code)]
		switch {
		case !known:
			verdict.Refused = ucp.CodeDiscountInvalid
		case verdict.Refused == "":
			verdicts[foldCode(code)] = Discount{Refused: ucp.CodeDiscountAlreadyApplied, Title: "It is already applied."}
			continue
		}
		content := fmt.Sprintf("The code %.80q was not applied. %s", code, cmp.Or(verdict.Title, "It is not valid."))
		c.Messages = append(c.Messages, ucp.Warning(verdict.Refused, content).At(fmt.Sprintf("$.discounts.codes[%d]", i)))
	}
}
