// Command minimal is a whole merchant: all seven operations, on REST and MCP.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// goods stands for your product database. Prices are in cents.
var goods = map[string]cart.Offer{
	"butter": {Title: "Salted Butter (8 oz)", Price: 299, Stock: 40, ImageURL: "https://cdn.example/butter.png"},
	"garlic": {Title: "Garlic (3-Pack)", Price: 249, Stock: 12, ImageURL: "https://cdn.example/garlic.png"},
}

// shop is a ucpkit.Merchant. Its engines bring six of the seven methods.
type shop struct {
	*location.Directory // SearchLocations, LookupLocations
	*cart.Engine        // CreateCart, GetCart, UpdateCart, CancelCart
}

// SearchCatalog returns the matches, best first. The server filters, pages and checks them.
func (s *shop) SearchCatalog(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	if _, err := s.StoreFor(req.Hint); err != nil {
		return nil, err // We do not deliver there.
	}
	res := new(catalog.SearchResult)
	for _, id := range []string{"butter", "garlic"} {
		if g := goods[id]; strings.Contains(strings.ToLower(g.Title), strings.ToLower(req.Query)) {
			res.Products = append(res.Products, catalog.Product{ID: "prod_" + id, Title: g.Title, Variants: []catalog.Variant{{
				ID: id, Title: g.Title, Price: ucp.Price{Amount: g.Price, Currency: "USD"}, Availability: catalog.Stock(g.Stock > 0),
			}}})
		}
	}
	return res, nil
}

// price tells the cart engine what some variants cost at a place, and how many there are.
func (s *shop) price(_ context.Context, hint ucp.Hint, _ []string) (map[string]cart.Offer, error) {
	_, err := s.StoreFor(hint)
	return goods, err
}

// cartPage is where a cart's continue_url leads.
func (s *shop) cartPage(w http.ResponseWriter, r *http.Request) {
	state, err := s.ByToken(r.Context(), r.PathValue("token"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for _, line := range state.Cart.LineItems {
		fmt.Fprintln(w, line.Quantity, "×", line.Item.Title)
	}
}

// whoIs stands for your identity provider, which auth.JWT can check by its URL alone.
func whoIs(_ context.Context, token string) (ucp.Caller, error) {
	if token != "demo" {
		return ucp.Caller{}, ucp.ErrInvalidToken
	}
	return ucp.Caller{Subject: "shopper-1", Scopes: ucp.Scopes()}, nil
}

// mount adds the shop to an app's mux.
func mount(mux *http.ServeMux, baseURL string) *ucpkit.Server {
	db := store.NewMemory() // In production, sqlstore.New on your *sql.DB.
	s := new(shop)
	s.Directory = must(location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{{
		Location: location.Location{ID: "main", Name: "Corner Grocer", Address: ucp.PostalAddress{
			StreetAddress: "1 Main St", AddressLocality: "Chicago", PostalCode: "60614",
		}},
		PostalCodes: []string{"606*"},
	}}}))
	s.Engine = must(cart.NewEngine(cart.Config{Store: db, Currency: "USD", Price: s.price, ContinueURL: baseURL + "/cart/"}))
	srv := must(ucpkit.New(s, ucpkit.Options{
		BaseURL:   baseURL,
		Store:     db,
		Auth:      auth.Func(whoIs),
		Platforms: []ucp.Platform{{Profile: "https://platform.example/profiles/grocery-agent.json"}},
	}))
	srv.Mount(mux)
	mux.HandleFunc("GET /cart/{token}", s.cartPage)
	return srv
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "listen address")
	flag.Parse()
	mux := http.NewServeMux()
	srv := mount(mux, "http://"+*addr)
	log.Printf("serving http://%s/.well-known/ucp; the token is demo", *addr)
	log.Fatal(srv.HTTPServer(*addr, mux).ListenAndServe())
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
