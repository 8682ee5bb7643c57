package main

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/examples/grocery/internal/site"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/mcp/simple"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

// groceryAgent is the platform of Google's grocery-ordering guide. It is pinned, so its profile
// is never fetched.
const groceryAgent = "https://platform.example/profiles/grocery-agent.json"

// app is the whole store.
type app struct {
	server    *ucpkit.Server
	flatTools simple.Transport
	// mux has the UCP server, the sign-in issuer and the shop's own pages.
	mux *http.ServeMux
}

func newApp(ctx context.Context, c config, db store.Store, logger *slog.Logger) (*app, error) {
	shop, err := newMerchant(c, db)
	if err != nil {
		return nil, err
	}
	till, err := newTill(shop, db)
	if err != nil {
		return nil, err
	}
	key, err := signingKey(ctx, db)
	if err != nil {
		return nil, err
	}
	pinned, err := pinGroceryAgent(c.requireSignatures)
	if err != nil {
		return nil, err
	}
	// Agents link an account here. Its tokens last as long as this process, and no other replica
	// accepts them.
	issuer, err := ucptest.NewIssuer(ucptest.IssuerConfig{URL: c.baseURL, Name: "Valley Grocers", Accounts: signInChoices()})
	if err != nil {
		return nil, err
	}

	a := &app{flatTools: simple.Transport{Categories: shop}, mux: http.NewServeMux()}
	transports := []ucp.Transport{rest.Transport{}, mcp.Transport{}}
	if !c.requireSignatures {
		transports = append(transports, a.flatTools)
	}
	a.server, err = ucpkit.New(shop, ucpkit.Options{
		Name:       "Valley Grocers",
		BaseURL:    c.baseURL,
		Store:      db,
		Transports: transports,
		Logger:     logger,

		Auth:   auth.Any(auth.Func(checkDemoToken), issuer.Authenticator()),
		Guests: []string{ucp.CapCatalogSearch, ucp.CapCatalogLookup},

		CatalogLookup: catalog.NewLookup(shop.productsByID),
		Checkout:      till.checkouts,
		Orders:        till.orders,
		Capabilities:  []ucp.Capability{ucp.Extension(ucp.CapFulfillment, ucp.CapCatalogSearch, ucp.CapCatalogLookup)},

		DeliveryOnly:        c.deliveryOnly,
		RequireSavedAddress: c.requireSavedAddress,

		Platforms:         []ucp.Platform{pinned},
		LocalPlatforms:    c.localPlatforms,
		RequireSignatures: c.requireSignatures,
		SigningKeys:       []*signature.Key{key},
	})
	if err != nil {
		return nil, err
	}
	a.mux.Handle("/", a.server)
	issuer.Mount(a.mux)
	a.mountPages(till, db, logger)
	return a, nil
}

// pinGroceryAgent declares that platform to support everything. Where signatures are required a
// pin needs keys, and this platform has published none, so it gets one that nobody can sign with.
func pinGroceryAgent(needsKey bool) (ucp.Platform, error) {
	platform := ucp.Platform{Profile: groceryAgent}
	if needsKey {
		key, err := signature.GenerateKey()
		if err != nil {
			return platform, err
		}
		platform.Keys = []ucp.JWK{key.Public()}
	}
	return platform, nil
}

func (a *app) mountPages(till *till, db store.Store, logger *slog.Logger) {
	shop, base := till.shop, a.server.Host().BaseURL
	pages := &site.Site{
		BaseURL: base, Store: db, Logger: logger, Zone: till.zone, Accounts: signInChoices(), PaymentHandler: paymentHandler,
		Carts: shop.Engine, Checkouts: till.checkouts, Orders: till.orders,
		Places: shop, Pickup: shop.pickupStores(), SavedAddressOnly: shop.requireSavedAddress,
	}
	pages.Mount(a.mux)
	root := base.EscapedPath()
	a.mux.HandleFunc("GET "+root+"/images/{file}", shop.serveImage)
	a.mux.HandleFunc("GET "+root+"/demo/charges", till.serveCharges)
	a.mux.Handle("POST "+root+"/demo/orders/{id}/advance", http.NewCrossOriginProtection().Handler(http.HandlerFunc(till.serveAdvance)))
}
