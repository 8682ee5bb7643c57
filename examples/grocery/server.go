package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// groceryAgent is the platform of Google's grocery-ordering guide. It is pinned, so its profile
// is never fetched.
const groceryAgent = "https://platform.example/profiles/grocery-agent.json"

// newServer returns the UCP server, and a handler with it and the shop's own pages.
func newServer(ctx context.Context, c config, db store.Store, logger *slog.Logger) (*ucpkit.Server, http.Handler, error) {
	shop, err := newMerchant(c, db)
	if err != nil {
		return nil, nil, err
	}
	issuer, err := newIssuer(c.baseURL)
	if err != nil {
		return nil, nil, err
	}
	key, err := signingKey(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	server, err := ucpkit.New(shop, ucpkit.Options{
		Name:    "Valley Grocers",
		BaseURL: c.baseURL,
		Store:   db,
		Logger:  logger,

		Auth:   auth.Any(auth.Func(checkDemoToken), issuer.Authenticator()),
		Guests: []string{ucp.CapCatalogSearch, ucp.CapCatalogLookup},

		CatalogLookup:       catalog.NewLookup(shop.productsByID),
		Capabilities:        []ucp.Capability{ucp.Extension(ucp.CapFulfillment, ucp.CapCatalogSearch, ucp.CapCatalogLookup)},
		DeliveryOnly:        c.deliveryOnly,
		RequireSavedAddress: c.requireSavedAddress,

		Platforms:         []ucp.Platform{{Profile: groceryAgent}},
		LocalPlatforms:    c.localPlatforms,
		RequireSignatures: c.requireSignatures,
		SigningKeys:       []*signature.Key{key},
	})
	if err != nil {
		return nil, nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", server)
	issuer.Mount(mux)
	_ = url.Parse
	return server, mux, nil
}
