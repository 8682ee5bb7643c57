package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	profile     = "https://platform.example/profiles/grocery-agent.json"
	token       = "demo-saved"
	cartID      = "cart_WQ3JZ7M2X5LTB6RN4YKD3HFA7C"
	continueURL = "https://shop.example/cart/0Yx1v9HkT2mQe7LbR4cWs8NdZp5uGa3J"
)

// good is a row of the trivial merchant's shelf. Every server, in its own types, prices each cart
// afresh from that shelf, and answers each search with products made from it at start-up.
type good struct {
	id, productID, lineID, title, about, image string
	price                                      int64
}

var shelf, shelfByID = stock(1000)

func stock(n int) ([]good, map[string]*good) {
	list, byID := make([]good, n), map[string]*good{}
	for i := range list {
		id := fmt.Sprintf("var_grocery_item_%04d", i)
		list[i] = good{
			id: id, productID: "prod_" + id[4:], lineID: "li_" + strconv.Itoa(i), price: int64(79 + i*10),
			title: fmt.Sprintf("Valley Dairy Salted Butter (%d oz)", i+1), about: "Premium salted butter sticks.",
			image: "https://shop.example/images/" + id + ".png",
		}
		byID[id] = &list[i]
	}
	return list, byID
}

// searchSize is the number of products that each search finds.
const searchSize = 10

// trivial is the merchant in ucpkit's types. The benchmark calls two of its methods.
type trivial struct{ ucpkit.Merchant }

func (trivial) CreateCart(_ context.Context, req *cart.CreateRequest) (*cart.Cart, error) {
	c := &cart.Cart{ID: cartID, Currency: "USD", ContinueURL: continueURL, LineItems: make([]ucp.LineItem, len(req.LineItems))}
	var sum int64
	for i, line := range req.LineItems {
		g := shelfByID[line.Item.ID]
		amount := g.price * line.Quantity
		c.LineItems[i] = ucp.LineItem{ID: g.lineID, Quantity: line.Quantity, Totals: ucp.NewTotals(amount),
			Item: ucp.Item{ID: g.id, Title: g.title, Price: g.price, ImageURL: g.image}}
		sum += amount
	}
	c.Totals = ucp.NewTotals(sum)
	return c, nil
}

func (trivial) SearchCatalog(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) {
	return &catalog.SearchResult{Products: products, Pagination: &ucp.Page{}}, nil
}

var products = func() []catalog.Product {
	list := make([]catalog.Product, searchSize)
	for i := range list {
		g := &shelf[i]
		price := ucp.Price{Amount: g.price, Currency: "USD"}
		list[i] = catalog.Product{
			ID: g.productID, Title: g.title, Description: ucp.Plain(g.about), PriceRange: ucp.PriceRange{Min: price, Max: price},
			Variants: []catalog.Variant{{ID: g.id, Title: g.title, Description: ucp.Plain(g.about), Price: price, Availability: catalog.Stock(true)}},
		}
	}
	return list
}()

// options has every check on, with a bearer token, its scope, and owners kept in the store. Like
// the peers, it logs only failures.
func options(st store.Store) ucpkit.Options {
	caller := ucp.Caller{Subject: "shopper", Scopes: ucp.Scopes()}
	return ucpkit.Options{
		BaseURL: "http://127.0.0.1", Store: st, Platforms: []ucp.Platform{{Profile: profile}},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Auth: auth.Func(func(_ context.Context, given string) (ucp.Caller, error) {
			if given != token {
				return ucp.Caller{}, ucp.ErrInvalidToken
			}
			return caller, nil
		}),
	}
}

func newUcpkit() *ucpkit.Server {
	return must(ucpkit.New(trivial{}, options(store.NewMemory())))
}
