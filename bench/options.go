package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

// timeOptions shows what each option adds to the five-line create_cart.
func timeOptions() {
	mux := http.NewServeMux()
	idp := httptest.NewServer(mux)
	defer idp.Close()
	issuer := must(ucptest.NewIssuer(ucptest.IssuerConfig{URL: idp.URL, Audience: "http://127.0.0.1"}))
	issuer.Mount(mux)
	key := must(signature.GenerateKey())

	variants := []struct {
		name  string
		apply func(*ucpkit.Options, *request)
	}{
		{"None", func(*ucpkit.Options, *request) {}},
		{"A backend that checks owners itself", func(o *ucpkit.Options, _ *request) { o.Backend.ChecksOwner = true }},
		{"A JSON log record", func(o *ucpkit.Options, _ *request) { o.Logger = slog.New(slog.NewJSONHandler(io.Discard, nil)) }},
		{"A rate limit", func(o *ucpkit.Options, _ *request) { o.RateLimit.PerSecond = 1e9 }},
		{"A JWT that was seen before", func(o *ucpkit.Options, r *request) {
			o.Auth = must(auth.JWT(auth.JWTConfig{Issuer: idp.URL}))
			r.header.Set("Authorization", "Bearer "+issuer.Mint(ucptest.IssuerToken{Subject: "shopper", Scopes: ucp.Scopes()}))
		}},
		{"A request signed with ES256", func(o *ucpkit.Options, r *request) {
			o.RequireSignatures, o.Platforms[0].Keys = true, []ucp.JWK{key.Public()}
			signed := r.to(o.BaseURL)
			check(key.SignRequest(signed, []byte(r.body)))
			r.header = signed.Header
		}},
		{"A response signed with ES256", func(o *ucpkit.Options, _ *request) { o.SigningKeys, o.SignResponses = []*signature.Key{key}, true }},
	}
	var measurements []func() float64
	for _, v := range variants {
		for _, wire := range []string{overREST, overMCP} {
			o, r := options(store.NewMemory()), newRequest(wire, jobs[0].op, "", jobs[0].payload)
			v.apply(&o, &r)
			measurements = append(measurements, timed(r.repeat(must(ucpkit.New(trivial{}, o)))))
		}
	}
	t := medians(*rounds, measurements)
	table("What each option costs, on create_cart with five lines in process: µs a call", "Option", "REST", "Over none", "MCP", "Over none")
	for i, v := range variants {
		row(v.name, number(t[2*i]), number(t[2*i]/t[0])+"×", number(t[2*i+1]), number(t[2*i+1]/t[1])+"×")
	}
}

// onEngine is the trivial merchant's shelf behind the cart engine.
type onEngine struct {
	location.Service
	catalogService
	*cart.Engine
}

type catalogService = catalog.Service

func newOnEngine() *ucpkit.Server {
	st := store.NewMemory()
	engine := must(cart.NewEngine(cart.Config{Store: st, Currency: "USD", ContinueURL: "https://shop.example/cart/",
		Price: func(_ context.Context, _ ucp.Hint, ids []string) (map[string]cart.Offer, error) {
			offers := make(map[string]cart.Offer, len(ids))
			for _, id := range ids {
				g := shelfByID[id]
				offers[id] = cart.Offer{Title: g.title, Price: g.price, Stock: cart.Unlimited, ImageURL: g.image}
			}
			return offers, nil
		}}))
	return must(ucpkit.New(onEngine{Engine: engine}, options(st)))
}

// engineUpdate returns a function that updates a cart of that many lines on the engine.
func engineUpdate(wire string, lines int) func() {
	srv, payload := newOnEngine(), cartPayload(shelfIDs(lines))
	create := newRequest(wire, &cart.OpCreate.Operation, "", payload)
	return newRequest(wire, &cart.OpUpdate.Operation, create.payload(create.answer(srv))["id"].(string), payload).repeat(srv)
}

// timeScale shows how time grows with the lines of a cart.
func timeScale() {
	table("Ten times the lines, in process: µs a call", "Call", "5 lines", "50", "Growth", "500", "Growth")
	for _, wire := range []string{overREST, overMCP} {
		var trivially, onEngine []func() float64
		for _, lines := range []int{5, 50, 500} {
			trivially = append(trivially, timed(newRequest(wire, jobs[0].op, "", cartPayload(shelfIDs(lines))).repeat(newUcpkit())))
			onEngine = append(onEngine, timed(engineUpdate(wire, lines)))
		}
		t := medians(*rounds, append(trivially, onEngine...))
		for i, name := range []string{" create_cart, own backend", " update_cart, engine"} {
			t := t[3*i:]
			row(wire+name, number(t[0]), number(t[1]), number(t[1]/t[0])+"×", number(t[2]), number(t[2]/t[1])+"×")
		}
	}
}

// timeNew must run first: later servers reuse the plans that the first one compiles.
func timeNew() {
	start := time.Now()
	newOnEngine()
	fmt.Printf("\nNew, the first time in a process: %s ms\n", number(micros(time.Since(start))/1000))
}
