package order_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// A picker weighs the bananas and hands the order over. The platform gets one webhook for it all.
func ExampleEngine_Update() {
	ctx := context.Background()
	orders, err := order.NewEngine(order.Config{Store: store.NewMemory(), PermalinkURL: "https://shop.example/order/"})
	if err != nil {
		log.Fatal(err)
	}
	pound := &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb"}
	o, err := orders.Place(ctx, &order.Order{CheckoutID: "chk_1", Currency: "USD", Totals: ucp.NewTotals(138), LineItems: []order.LineItem{{
		ID: "li_1", Item: ucp.Item{ID: "bananas", Title: "Bananas", Price: 69, QuantityUnit: pound},
		Quantity: order.Quantity{Original: 200, Total: 200}, Totals: ucp.NewTotals(138),
	}}})
	if err != nil {
		log.Fatal(err)
	}

	o, err = orders.Update(ctx, o.ID, func(o *order.Order) error {
		if _, err := o.Weigh("li_1", ucp.Measure{Value: 190, Scale: 2, Unit: ucp.UnitPound}); err != nil {
			return err
		}
		o.Record(order.EventPickedUp, "Collected at the counter")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(o.Adjustments[0].Description, o.Adjustments[0].Amount(), o.LineItems[0].Status)
	// Output: Bananas: weighed at 1.90 lb -7 fulfilled
}
