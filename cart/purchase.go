package cart

import "github.com/ucpkit/ucpkit/ucp"

// Contents returns the request that asks for c as it stands, with no Hint. It shares c's maps.
func (c *Cart) Contents() Contents {
	lines := make([]ucp.LineRequest, len(c.LineItems))
	for i := range c.LineItems {
		l := &c.LineItems[i]
		lines[i] = ucp.LineRequest{
			ID: l.ID, Item: ucp.ItemRequest{ID: l.Item.ID, QuantityUnit: l.Item.QuantityUnit},
			Quantity: l.Quantity, ParentID: l.ParentID, Extra: l.Extra,
		}
	}
	return Contents{
		LineItems: lines, Context: c.Context, Buyer: c.Buyer, Discounts: ucp.DiscountsRequest{Codes: c.Discounts.Codes},
		Attribution: c.Attribution, Extra: c.Extra,
	}
}
