// Command minimal is a whole merchant: all seven operations, on REST and MCP.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"strings"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// goods stands for your product database. Prices are in cents.
var goods = []struct {
	id, title    string
	price, stock int64
}{
	{"butter", "Salted Butter (8 oz)", 299, 40},
	{"garlic", "Garlic (3-Pack)", 249, 12},
	{"pasta", "Spaghetti (16 oz)", 179, 0},
}

// shop is a ucpkit.Merchant. Its engines bring six of the seven methods.
type shop struct {
	*location.Directory // SearchLocations, LookupLocations
	*cart.Engine        // CreateCart, GetCart, UpdateCart, CancelCart
}

// SearchCatalog returns the matches. The server filters, pages and checks them.
func (s *shop) SearchCatalog(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	if _, err := s.StoreFor(req.Hint); err != nil {
		return nil, err // We do not deliver there.
	}
	res := new(catalog.SearchResult)
	for _, g := range goods {
		if strings.Contains(strings.ToLower(g.title), strings.ToLower(req.Query)) {
			res.Products = append(res.Products, catalog.Product{ID: "prod_" + g.id, Title: g.title, Variants: []catalog.Variant{{
				ID: g.id, Title: g.title, Price: ucp.Price{Amount: g.price, Currency: "USD"}, Availability: catalog.Stock(g.stock > 0),
			}}})
		}
	}
	return res, nil
}

// price tells the cart engine what things cost at a place, and how many there are.
func (s *shop) price(_ context.Context, hint ucp.Hint, _ []string) (map[string]cart.Offer, error) {
	offers := map[string]cart.Offer{}
	for _, g := range goods {
		offers[g.id] = cart.Offer{Title: g.title, Price: g.price, Stock: g.stock, ImageURL: "https://shop.example/" + g.id + ".png"}
	}
	_, err := s.StoreFor(hint)
	return offers, err
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "listen address")
	flag.Parse()

	db := store.NewMemory() // In production: sqlstore.New(ctx, yourDB, sqlstore.Options{}).
	s := new(shop)
	s.Directory = must(location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{{
		Location: location.Location{ID: "main", Name: "Corner Grocer", Address: ucp.PostalAddress{
			StreetAddress: "1 Main St", AddressLocality: "Chicago", PostalCode: "60614",
		}},
		PostalCodes: []string{"606*"},
	}}}))
	s.Engine = must(cart.NewEngine(cart.Config{
		Store: db, Currency: "USD", Price: s.price, ContinueURL: "https://shop.example/cart/",
	}))
	srv := must(ucpkit.New(s, ucpkit.Options{
		BaseURL:    "http://" + *addr,
		Store:      db,
		GuestsOnly: true, // To link accounts, set Auth instead.
		Platforms:  []ucp.Platform{{Profile: "https://platform.example/profiles/grocery-agent.json"}},
	}))

	mux := http.NewServeMux() // Your app's own.
	srv.Mount(mux)
	log.Printf("serving http://%s/.well-known/ucp", *addr)
	log.Fatal(srv.HTTPServer(*addr, mux).ListenAndServe())
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
