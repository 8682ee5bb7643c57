package ucpkit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

type bakery struct {
	*location.Directory
	*cart.Engine
}

func (bakery) SearchCatalog(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) {
	loaf := catalog.Variant{ID: "rye", Title: "Rye Loaf (800 g)", Price: ucp.Price{Amount: 450, Currency: "EUR"}}
	return &catalog.SearchResult{Products: []catalog.Product{{ID: "bread", Title: "Rye Loaf", Variants: []catalog.Variant{loaf}}}}, nil
}

func ExampleNew() {
	db := store.NewMemory()
	stores, err := location.NewDirectory(location.DirectoryConfig{
		Stores: []location.Store{{Location: location.Location{ID: "main", Name: "The Bakery"}, PostalCodes: []string{"10115"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	carts, err := cart.NewEngine(cart.Config{
		Store: db, Currency: "EUR", ContinueURL: "https://bakery.example/basket/",
		Price: func(context.Context, ucp.Hint, []string) (map[string]cart.Offer, error) {
			return map[string]cart.Offer{"rye": {Title: "Rye Loaf (800 g)", Price: 450, Stock: 20, ImageURL: "https://bakery.example/rye.png"}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	srv, err := ucpkit.New(bakery{stores, carts}, ucpkit.Options{BaseURL: "https://bakery.example/ucp", Store: db, GuestsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Shutdown(context.Background()) //nolint:errcheck // Nothing is in flight.
	srv.Mount(http.NewServeMux())

	for _, e := range srv.Host().Endpoints {
		fmt.Println(e.Name, "-", e.Route)
	}
	// Output:
	// search_locations - POST /locations/search
	// lookup_locations - POST /locations/lookup
	// search_catalog - POST /catalog/search
	// create_cart - POST /carts
	// get_cart - GET /carts/{id}
	// update_cart - PUT /carts/{id}
	// cancel_cart - POST /carts/{id}/cancel
}
