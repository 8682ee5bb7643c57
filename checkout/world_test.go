package checkout_test

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// bare is a platform with carts and checkout, and no extension.
	bare = "https://bare.example/profile.json"
	// other is a second platform that supports everything.
	other = "https://other.example/profile.json"

	butter  = `"line_items":[{"item":{"id":"butter"},"quantity":2}]`
	atNorth = `{` + butter + `,"context":{"location":"north"}}`              // 598 + 60 tax
	atHome  = `{` + butter + `,"context":{"buyer_address_location":"home"}}` // 598 + 500 + 10 + 60 tax
	street  = `{"street_address":"9 Elm St","address_locality":"Chicago","postal_code":"60603"}`

	patience = 30 * time.Second
	tick     = 5 * time.Millisecond
)

// world is a seller, its server, and Alice's agent. Every answer is judged by the published schemas.
type world struct {
	*shoptest.Seller
	t     *testing.T
	agent shoptest.Agent
	log   *shoptest.Log
}

type setup struct {
	shoptest.SellerConfig
	store   store.Store
	options func(*ucpkit.Options)
}

func newWorld(t *testing.T, wire string, s setup) world {
	t.Helper()
	w := world{Seller: shoptest.NewSeller(t, cmp.Or[store.Store](s.store, store.NewMemory()), s.SellerConfig), t: t, log: new(shoptest.Log)}
	srv := w.Start(t, func(o *ucpkit.Options) {
		o.Logger = slog.New(slog.NewJSONHandler(w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		o.Platforms = append(o.Platforms, ucp.Platform{Profile: other}, ucp.Platform{Profile: bare, Capabilities: []string{ucp.CapCart, ucp.CapCheckout}})
		if s.options != nil {
			s.options(o)
		}
	})
	w.agent = shoptest.Agent{Server: srv, Wire: wire, Token: shoptest.Alice}
	return w
}

func with(edit func(*checkout.Config)) setup {
	return setup{SellerConfig: shoptest.SellerConfig{Checkout: edit}}
}

// each runs test on both wires.
func each(t *testing.T, s setup, test func(*testing.T, world)) {
	t.Helper()
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		test(t, newWorld(t, wire, s))
	})
}

func (w world) as(token string) world {
	w.agent.Token = token
	return w
}

func (w world) via(profile string) world {
	w.agent.Profile = profile
	return w
}

func (w world) call(operation string, args shoptest.Args) shoptest.Response {
	w.t.Helper()
	res := w.agent.Call(w.t, operation, args)
	if res.Status < 300 && res.RPCCode == 0 {
		oracle.RequireResponse(w.t, operation, res.Body)
	}
	return res
}

func (w world) do(operation string, args shoptest.Args) *checkout.Checkout {
	w.t.Helper()
	return shoptest.Result[checkout.Checkout](w.t, w.call(operation, args))
}

func (w world) create(body string) *checkout.Checkout {
	w.t.Helper()
	return w.do("create_checkout", shoptest.Args{Body: body})
}

func (w world) get(id string) *checkout.Checkout {
	w.t.Helper()
	return w.do("get_checkout", shoptest.Args{ID: id})
}

func (w world) update(id, body string) *checkout.Checkout {
	w.t.Helper()
	return w.do("update_checkout", shoptest.Args{ID: id, Body: body})
}

func (w world) complete(id, body string) *checkout.Checkout {
	w.t.Helper()
	return w.do("complete_checkout", shoptest.Args{ID: id, Key: rand.Text(), Body: body})
}

func (w world) pay(id string) *checkout.Checkout {
	w.t.Helper()
	return w.complete(id, shoptest.Card("tok_good"))
}

func (w world) cancel(id string) *checkout.Checkout {
	w.t.Helper()
	return w.do("cancel_checkout", shoptest.Args{ID: id, Key: rand.Text()})
}

func (w world) cart(operation, id, body string) *cart.Cart {
	w.t.Helper()
	return shoptest.Result[cart.Cart](w.t, w.call(operation, shoptest.Args{ID: id, Body: body}))
}

func (w world) convert(cartID string) *checkout.Checkout {
	w.t.Helper()
	return w.create(`{"cart_id":"` + cartID + `","line_items":[]}`)
}

// reaches waits for a status that background work is to bring about, without a call of its own
// that might: it reads the record.
func (w world) reaches(c *checkout.Checkout, status checkout.Status) {
	w.t.Helper()
	require.Eventually(w.t, func() bool {
		rec, err := w.Store.Get(w.t.Context(), store.Key{Kind: "checkout", ID: token(c.ContinueURL)})
		return err == nil && strings.Contains(string(rec.Value), `"status":"`+string(status)+`"`)
	}, patience, tick, "it never became %s\n%s", status, w.log)
}

func token(link string) string { return link[strings.LastIndex(link, "/")+1:] }

// message requires one with that code.
func message(t *testing.T, c *checkout.Checkout, code ucp.Code) ucp.Message {
	t.Helper()
	for _, m := range c.Messages {
		if m.Code == code {
			return m
		}
	}
	require.Failf(t, "no such message", "want %s in %+v", code, c.Messages)
	return ucp.Message{}
}

func method(members string) string {
	return `{` + butter + `,"fulfillment":{"methods":[{` + members + `}]}}`
}
