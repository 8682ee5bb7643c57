package site

import "github.com/ucpkit/ucpkit/ucp"

func showOrder(v *visit) error {
	state, err := v.Orders.ByToken(v.r.Context(), v.token)
	if err != nil {
		return err
	}
	o := &state.Order
	var lines []ucp.LineItem
	for _, line := range o.LineItems {
		lines = append(lines, ucp.LineItem{Item: line.Item, Quantity: line.Quantity.Original})
	}
	promise := o.Fulfillment.Expectations[0] // Groceries always have a place and a slot.
	how, where := "Delivery", v.reveal(state.Owner, promise.Destination)
	if promise.MethodType == ucp.MethodPickup {
		how, where = "Pickup", oneLine(promise.Destination)
	}
	return v.render("order", "Thank you for your order", map[string]any{
		"Label": o.Label, "Lines": lines, "Totals": o.Totals, "Events": o.Fulfillment.Events,
		"How": how, "When": promise.Description, "Where": where,
	})
}
