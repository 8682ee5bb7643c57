package cart_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func ExampleEngine() {
	engine, err := cart.NewEngine(cart.Config{
		Store: store.NewMemory(), Currency: "USD", ContinueURL: "https://shop.example/cart/",
		Price: func(context.Context, ucp.Hint, []string) (map[string]cart.Offer, error) {
			return map[string]cart.Offer{"milk": {Title: "Whole Milk (1 gal)", Price: 379, Stock: 2}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	c, err := engine.CreateCart(context.Background(), &cart.CreateRequest{LineItems: []ucp.LineRequest{ucp.Line("milk", 3)}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Totals.Amount(ucp.TotalTotal))
	fmt.Println(c.Messages[0].Content)
	// Output:
	// 758
	// Whole Milk (1 gal) (milk) is short: the quantity is now 2, not 3.
}
