package ucptest

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ucpkit/ucpkit/ucp"
)

// judgeTotals checks the arithmetic of a cart or checkout.
func judgeTotals(p *probe, x *exchange) {
	var gross, net int64
	nested := false
	for _, line := range x.payload.get("line_items").list() {
		amount, total := judgeLine(p, x, line)
		gross, net, nested = gross+amount, net+total, nested || line.get("parent_id").present
	}
	totals := x.payload.get("totals")
	// A shop may take its lines' discounts off before the subtotal, and count a part within its whole.
	if subtotal := amountOf(totals, "subtotal"); subtotal.present && !nested {
		p.must(subtotal.is(gross) || subtotal.is(net), x, "The subtotal is the sum of the lines.", subtotal, fmt.Sprint(gross))
	}
	var sum int64
	for _, row := range totals.list() {
		if !row.get("type").is("total") {
			sum += row.get("amount").integer()
		}
		var parts int64
		for _, part := range row.get("lines").list() {
			parts += part.get("amount").integer()
		}
		if len(row.get("lines").list()) > 0 {
			p.equal(x, "The lines of a total sum to its amount.", row.get("amount"), parts)
		}
	}
	if total := amountOf(totals, "total"); total.present {
		p.equal(x, "The total is the sum of the other rows, or agents refuse to pay.", total, sum)
	}
}

func amountOf(totals node, kind string) node { return totals.where(kind, "type").get("amount") }

// judgeLine returns the line's amount before and after its own discounts and charges.
func judgeLine(p *probe, x *exchange, line node) (amount, total int64) {
	steps := stepsOf(line.get("item", "quantity_unit"))
	amount, err := ucp.MulDiv(line.get("item", "price").integer(), line.get("quantity").integer(), steps)
	if subtotal := amountOf(line.get("totals"), "subtotal"); subtotal.present && err == nil {
		off := subtotal.integer() - amount // A weight may be rounded either way.
		p.must(off == 0 || steps > 1 && (off == 1 || off == -1), x, "A line's subtotal is its price times its quantity.", subtotal, fmt.Sprint(amount))
		amount = subtotal.integer()
	}
	if row := amountOf(line.get("totals"), "total"); row.present {
		return amount, row.integer()
	}
	return amount, amount
}

// saleBasis says what a quantity of 1 is. No unit means one item.
func saleBasis(unit node) string {
	return fmt.Sprintf("1/%d of the unit %s", stepsOf(unit), cmp.Or(unit.get("unit").text(), ucp.UnitEach))
}

// stepsOf returns how many steps of a quantity make one unit.
func stepsOf(unit node) int64 {
	return int64(math.Pow10(int(max(0, min(unit.get("scale").integer(), 15)))))
}
