package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/ucp"
)

func Example() {
	merchant := httptest.NewServer(cannedMerchant())
	defer merchant.Close()

	ctx := context.Background()
	shop, err := client.New(ctx, merchant.URL, client.Options{Profile: "https://platform.example/profile.json", Token: "a shopper's token"})
	if err != nil {
		log.Print(err)
		return
	}
	basket, err := shop.CreateCart(ctx, &cart.CreateRequest{
		LineItems: []ucp.LineRequest{ucp.Line("butter", 2)},
		Context:   ucp.Context{PostalCode: "60614"},
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(basket.Totals.Amount(ucp.TotalTotal), basket.Currency)

	_, err = shop.GetCart(ctx, &cart.GetRequest{ID: "expired"})
	fmt.Println(errors.Is(err, ucp.ErrNotFound))
	// Output:
	// 598 USD
	// true
}

func cannedMerchant() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"/.well-known/ucp": profileOf("rest", "http://"+r.Host),
			"/carts":           `{"ucp":{"version":"2026-08-25"},"id":"a","currency":"USD","totals":[{"type":"total","amount":598}]}`,
			"/carts/expired":   `{"ucp":{"version":"2026-08-25","status":"error"},"messages":[{"type":"error","code":"not_found"}]}`,
		}[r.URL.Path])
	})
}
