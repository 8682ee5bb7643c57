package ucptest_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

// This shop's only mistake is a picture that is too small.
func ExampleCheck() {
	mux, server := butterShop()
	defer func() { _ = server.Shutdown(context.Background()) }()

	err := ucptest.Check(context.Background(), mux, ucptest.Config{Queries: []string{"butter"}, PostalCode: "60614"})
	fmt.Println(err)
	// Output:
	// ucptest: the shop did not pass
	// FAIL        pictures
	//       A picture is larger than 64×64 pixels.
	//         at:       $.line_items[0].item.image_url in create_cart
	//         expected: at least 65×65
	//         got:      48×48
	//         repeat:   curl -gi -X GET 'https://shop.example/butter.svg'
}

type butterSeller struct {
	*location.Directory
	*cart.Engine
}

func (butterSeller) SearchCatalog(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) {
	return &catalog.SearchResult{Products: []catalog.Product{{ID: "dairy", Title: "Butter", Variants: []catalog.Variant{
		{ID: "butter", Title: "Butter", Price: ucp.Price{Amount: 299, Currency: "USD"}},
	}}}}, nil
}

func butterShop() (*http.ServeMux, *ucpkit.Server) {
	db, mux := store.NewMemory(), http.NewServeMux()
	stores := orPanic(location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{
		{Location: location.Location{ID: "main", Name: "Corner Grocer"}, PostalCodes: []string{"60614"}},
	}}))
	carts := orPanic(cart.NewEngine(cart.Config{
		Store: db, Currency: "USD", ContinueURL: "https://shop.example/cart/",
		Price: func(context.Context, ucp.Hint, []string) (map[string]cart.Offer, error) {
			return map[string]cart.Offer{"butter": {Title: "Butter", Price: 299, Stock: 9, ImageURL: "https://shop.example/butter.svg"}}, nil
		},
	}))
	server := orPanic(ucpkit.New(butterSeller{stores, carts}, ucpkit.Options{
		BaseURL: "https://shop.example", Store: db, GuestsOnly: true,
		Platforms: []ucp.Platform{{Profile: ucptest.GuideProfile}}, Logger: slog.New(slog.DiscardHandler),
	}))
	server.Mount(mux)
	mux.HandleFunc("/cart/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Your cart: Butter") })
	mux.HandleFunc("/butter.svg", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `<svg width="48" height="48"/>`) })
	return mux, server
}

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
