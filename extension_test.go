package ucpkit_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

type recipeRequest struct {
	ID     string `json:"id,omitzero" ucp:"path"`
	Serves int    `json:"serves" ucp:"min=1" doc:"How many people will eat."`
}

type recipe struct {
	Title       string   `json:"title"`
	Ingredients []string `json:"ingredients"`
}

func recipes() ucp.Capability {
	scale := ucp.Method[recipeRequest, recipe]{Operation: ucp.Operation{
		Name: "scale_recipe", Description: "Scale a recipe.", Route: "POST /recipes/{id}/scale", Argument: "recipe",
		Scopes: []string{"example.shop.kitchen.recipes:read"},
	}}
	return ucp.Capability{Name: "example.shop.kitchen.recipes", Schema: "https://shop.example/recipes.json", Endpoints: []ucp.Endpoint{
		scale.Bind(func(_ context.Context, req *recipeRequest) (*recipe, error) { return &recipe{Title: req.ID}, nil }),
	}}
}

func TestAMerchantsOwnCapabilityGetsTheWholePipeline(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		add := func(o *ucpkit.Options) { o.Capabilities = []ucp.Capability{recipes()} }
		agent := shoptest.Agent{Server: shoptest.New(t, add), Wire: wire, Token: shoptest.Alice}
		args := shoptest.Args{ID: "soup", Body: `{"serves":2}`}
		assert.Equal(t, ucp.CodeInsufficientScope, agent.Call(t, "scale_recipe", args).Code())

		agent.Server = shoptest.New(t, add, func(o *ucpkit.Options) { o.Guests = []string{"scale_recipe"} })
		assert.JSONEq(t, `{"title":"soup","ingredients":[],"ucp":{"version":"2026-08-25",
			"capabilities":{"example.shop.kitchen.recipes":[{"version":"2026-08-25"}]}}}`, string(agent.Call(t, "scale_recipe", args).Body))
		assert.Contains(t, string(agent.Call(t, "scale_recipe", shoptest.Args{ID: "soup"}).Body), "$.serves: is required")

		endpoints := agent.Server.Host().Endpoints
		assert.Contains(t, string(endpoints[len(endpoints)-1].RequestSchema), "How many people will eat.")
		assert.Equal(t, shoptest.BaseURL, profileOf(t, agent.Server).UCP.Services["example.shop.kitchen"][0].Endpoint)
	})
}

func TestPROF06_AnExtensionsMembersAreCheckedWhenNegotiatedAndDroppedWhenNot(t *testing.T) {
	const name, plain = "example.shop.shopping.bags", "https://plain.example/p"
	var answer any = 2
	srv := shoptest.New(t, func(o *ucpkit.Options) {
		o.Platforms = append(o.Platforms, ucp.Platform{Profile: plain, Capabilities: []string{ucp.CapCart}})
		o.Capabilities = []ucp.Capability{{Name: name, Schema: "https://shop.example/bags.json", Extends: []string{ucp.CapCart},
			Members: map[string]json.RawMessage{"bags": []byte(`{"type":"object","properties":{"count":{"type":"integer"}}}`)}}}
		o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				res, err := next(ctx, req)
				if c, ok := res.(*cart.Cart); ok {
					c.Extra = ucp.Extra{"bags": map[string]any{"count": answer}}
				}
				return res, err
			}
		}}
	})
	agent := shoptest.Agent{Server: srv, Token: shoptest.Alice}
	bad := shoptest.Args{Body: `{"line_items":[],"bags":{"count":"two"}}`}

	c := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}))
	assert.Equal(t, ucp.Extra{"bags": map[string]any{"count": json.Number("2")}}, c.Extra)
	assert.Contains(t, c.UCP.Capabilities, name)
	assert.Contains(t, string(agent.Call(t, "create_cart", bad).Body), "$.bags.count: expected integer")
	answer = "many"
	assert.Equal(t, http.StatusInternalServerError, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}).Status)

	agent.Profile = plain
	assert.NotContains(t, string(agent.Call(t, "create_cart", bad).Body), "bags")
	res := agent.Call(t, "search_catalog", shoptest.Args{Body: `{"query":"butter"}`})
	assert.Equal(t, ucp.CodeCapabilitiesIncompatible, res.Code())
	assert.Contains(t, string(res.Body), `"products":[]`)
}

func TestCAT01_AnExtensionsMemberIsEnoughToSearchBy(t *testing.T) {
	const plain = "https://plain.example/p"
	agent := shoptest.Agent{Token: shoptest.Alice, Server: shoptest.New(t, func(o *ucpkit.Options) {
		o.Platforms = append(o.Platforms, ucp.Platform{Profile: plain, Capabilities: []string{ucp.CapCatalogSearch}})
		o.Capabilities = []ucp.Capability{{Name: "example.shop.photos", Schema: "https://shop.example/photos.json", Extends: []string{ucp.CapCatalogSearch}}}
	})}
	photo := shoptest.Args{Body: `{"photo":"abc"}`}
	assert.Empty(t, agent.Call(t, "search_catalog", photo).Code())
	agent.Profile = plain
	assert.Equal(t, ucp.CodeInvalidRequest, agent.Call(t, "search_catalog", photo).Code())
}

func TestMiddlewareRunsInOrderInsideTheRulesAndObserversOutside(t *testing.T) {
	var trail []string
	step := func(name string) ucp.Middleware {
		return func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				if create, ok := req.(*cart.CreateRequest); ok {
					trail = append(trail, name+" "+create.Hint.Name+" "+ucp.Shopper(ctx))
				}
				return next(ctx, req)
			}
		}
	}
	var outcomes []ucp.Outcome
	shop := shoptest.NewShop(t, store.NewMemory())
	agent, log := serve(t, shoptest.REST, shop, shop.Store, func(o *ucpkit.Options) {
		o.Middleware = []ucp.Middleware{step("outer"), step("inner")}
		o.Observers = []ucp.Observer{
			func(context.Context, *ucp.Call) (context.Context, func(ucp.Outcome)) { panic("a broken observer") },
			func(ctx context.Context, _ *ucp.Call) (context.Context, func(ucp.Outcome)) {
				return ctx, func(o ucp.Outcome) { outcomes = append(outcomes, o) }
			},
		}
	})
	args := shoptest.Args{Key: key, Body: `{"line_items":[],"context":{"location":"south"}}`}
	for _, token := range []string{shoptest.Alice, shoptest.Alice, ""} {
		agent.As(token).Call(t, "create_cart", args)
	}
	assert.Equal(t, []string{"outer South Store token-alice", "inner South Store token-alice"}, trail)
	assert.Equal(t, []ucp.Outcome{{Status: 201}, {Status: 201, Replayed: true}, {Status: 401, Code: ucp.CodeIdentityRequired}}, outcomes)
	require.Contains(t, log.String(), "a broken observer")
}
