package checkout_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// The three engines sell from prices, a quote and a provider. A server would take them as its
// merchant's cart service, Options.Checkout and Options.Orders.
func ExampleEngine() {
	st := store.NewMemory()
	carts := must(cart.NewEngine(cart.Config{
		Store: st, Currency: "USD", ContinueURL: "https://shop.example/cart/",
		Price: func(context.Context, ucp.Hint, []string) (map[string]cart.Offer, error) {
			return map[string]cart.Offer{"milk": {Title: "Milk", Price: 349, Stock: cart.Unlimited}}, nil
		},
	}))
	orders := must(order.NewEngine(order.Config{Store: st, PermalinkURL: "https://shop.example/order/"}))
	till := must(checkout.NewEngine(checkout.Config{
		Store: st, Carts: carts, Orders: orders, ContinueURL: "https://shop.example/checkout/",
		PaymentHandlers: ucp.PaymentHandlers{"com.example.pay": {{ID: "cards", Version: "2026-08-25"}}},
		Quote: func(_ context.Context, b *checkout.Basket) (checkout.Quote, error) {
			tax, err := ucp.MulDiv(b.Amount, 225, 10000)
			return checkout.Quote{Tax: tax, Slots: []checkout.Slot{{ID: "soon", Title: "In two hours", Price: 199}}}, err
		},
		Charge: func(_ context.Context, c *checkout.Charge) (checkout.Outcome, error) {
			fmt.Println("charge", c.Amount, c.Currency) // Give your provider c.ID as the idempotency key.
			return checkout.Paid("ch_1"), nil
		},
		FindCharge: func(context.Context, checkout.Attempt) (checkout.Outcome, error) {
			return checkout.NeverSeen(), nil // Look the attempt's ID up at your provider.
		},
	}))

	ctx := ucp.AsShopper(context.Background(), "ada")
	c := must(till.CreateCheckout(ctx, &checkout.CreateRequest{Contents: checkout.Contents{
		LineItems: []ucp.LineRequest{ucp.Line("milk", 2)},
		Hint:      ucp.Hint{Kind: ucp.HintStore, ID: "main", Name: "Main Street"},
	}}))
	fmt.Println(c.Status, c.Total())
	c = must(till.CompleteCheckout(ctx, &checkout.CompleteRequest{ID: c.ID, Payment: checkout.CardToken("cards", "tok_visa")}))
	o := must(orders.GetOrder(ctx, &order.GetRequest{ID: c.Order.ID}))
	fmt.Println(c.Status+":", o.Fulfillment.Expectations[0].Description)
	// Output:
	// ready_for_complete 913
	// charge 913 USD
	// completed: Pickup at Main Street: In two hours
}
