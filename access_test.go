package ucpkit_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

func newIssuer(t *testing.T) *ucptest.Issuer {
	t.Helper()
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	issuer, err := ucptest.NewIssuer(ucptest.IssuerConfig{URL: web.URL, Audience: shoptest.BaseURL})
	require.NoError(t, err)
	issuer.Mount(mux)
	return issuer
}

// counting counts the writes to a store, but for the caller's own replay records.
type counting struct {
	store.Store
	writes atomic.Int64
}

func (c *counting) Commit(ctx context.Context, writes ...store.Write) error {
	for _, w := range writes {
		if w.Kind != "replay" {
			c.writes.Add(1)
		}
	}
	return c.Store.Commit(ctx, writes...)
}

// aliceShops makes every call as Alice, under one key, and returns each one's arguments and what
// only she may know. All but the cancelled are left there for another to try.
func aliceShops(t *testing.T, alice shoptest.Agent) (map[string]shoptest.Args, []string) {
	t.Helper()
	const home = `"context":{"buyer_address_location":"home"}`
	contents := `{"buyer":{"email":"alice@example.com"},` + home + "," + shoptest.Lines("butter", 1) + "}"
	newCart := func() string {
		return shoptest.Result[cart.Cart](t, alice.Call(t, "create_cart", shoptest.Args{Body: contents})).ID
	}
	newCheckout := func() string {
		return shoptest.Result[checkout.Checkout](t, alice.Call(t, "create_checkout", shoptest.Args{Body: contents})).ID
	}
	paid := shoptest.Result[checkout.Checkout](t, alice.Call(t, "complete_checkout", shoptest.Args{ID: newCheckout(), Key: key + "0", Body: shoptest.Card("tok")}))
	calls := map[string]shoptest.Args{
		"search_locations": {Body: `{}`}, "lookup_locations": {Body: `{"ids":["home"]}`},
		"search_catalog": {Body: `{"query":"butter",` + home + `}`}, "lookup_catalog": {Body: `{"ids":["butter"],` + home + `}`},
		"get_product": {Body: `{"id":"butter",` + home + `}`}, "get_order": {ID: paid.Order.ID},
		"create_cart": {Body: contents}, "get_cart": {ID: newCart()}, "update_cart": {ID: newCart(), Body: oneButter}, "cancel_cart": {ID: newCart()},
		"create_checkout": {Body: `{"line_items":[],"cart_id":"` + newCart() + `"}`}, "get_checkout": {ID: newCheckout()},
		"update_checkout": {ID: newCheckout(), Body: contents}, "cancel_checkout": {ID: newCheckout()},
		"complete_checkout": {ID: newCheckout(), Body: shoptest.Card("tok")},
	}
	for operation, args := range calls {
		args.Key = key
		calls[operation] = args
		require.Empty(t, alice.Call(t, operation, args).Code(), operation)
	}
	return calls, []string{"Home Ave", "alice@", "Butter", "cart_", "chk_", paid.Order.ID}
}

// overSSE opens a stream with one token, and posts a call to it with the agent's. It returns the
// answer, whether that came on the stream or in the POST's response.
func overSSE(t *testing.T, web *httptest.Server, opener string, agent shoptest.Agent, operation string, args shoptest.Args) (status int, body string) {
	t.Helper()
	open, err := http.NewRequestWithContext(t.Context(), http.MethodGet, web.URL+"/sse", nil)
	require.NoError(t, err)
	open.Header.Set("Authorization", "Bearer "+opener)
	stream, err := web.Client().Do(open)
	require.NoError(t, err)
	defer stream.Body.Close()
	events := bufio.NewScanner(stream.Body)
	next := func() string {
		for events.Scan() {
			if data, ok := strings.CutPrefix(events.Text(), "data: "); ok {
				return data
			}
		}
		return ""
	}
	r := agent.Request(operation, args)
	r.URL, err = url.Parse(web.URL + next())
	require.NoError(t, err)
	r.RequestURI = ""
	res, err := web.Client().Do(r)
	require.NoError(t, err)
	defer res.Body.Close()
	if res.StatusCode == http.StatusAccepted {
		return http.StatusOK, next()
	}
	data, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, string(data)
}

func TestID03to06_NoOperationOnAnyWireLeaksOrChangesAnythingForTheWrongCaller(t *testing.T) {
	issuer, st, log := newIssuer(t), &counting{Store: store.NewMemory()}, new(shoptest.Log)
	verifier, err := auth.JWT(auth.JWTConfig{Issuer: issuer.URL()})
	require.NoError(t, err)
	seller := shoptest.NewSeller(t, st, shoptest.SellerConfig{})
	srv := seller.Start(t, func(o *ucpkit.Options) {
		o.Auth, o.Logger = verifier, slog.New(slog.NewTextHandler(log, nil))
		o.CatalogLookup = catalog.NewLookup(func(ctx context.Context, hint ucp.Hint, _ []string) ([]catalog.Product, error) {
			res, err := seller.SearchCatalog(ctx, &catalog.SearchRequest{Hint: hint})
			return res.Products, err
		})
	})
	web := httptest.NewServer(srv)
	defer web.Close()

	good := issuer.Mint(ucptest.IssuerToken{Subject: shoptest.Alice})
	calls, secrets := aliceShops(t, shoptest.Agent{Server: srv, Token: good})
	require.Len(t, calls, len(srv.Host().Endpoints))
	writes, charges := st.writes.Load(), len(seller.Provider.Charges())

	bob := issuer.Mint(ucptest.IssuerToken{Subject: shoptest.Bob})
	for name, c := range map[string]struct {
		token             string
		status, intruding int
	}{
		"no token":        {"", 401, 403},
		"expired":         {issuer.Mint(ucptest.IssuerToken{Subject: shoptest.Alice, Lifetime: -time.Hour}), 401, 401},
		"wrong issuer":    {newIssuer(t).Mint(ucptest.IssuerToken{Subject: shoptest.Alice}), 401, 401},
		"wrong audience":  {issuer.Mint(ucptest.IssuerToken{Subject: shoptest.Alice, Audiences: []string{"https://other.example"}}), 401, 401},
		"alg none":        {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"at+jwt"}`)) + "." + strings.Split(good, ".")[1] + ".", 401, 401},
		"missing scope":   {issuer.Mint(ucptest.IssuerToken{Subject: shoptest.Alice, Scopes: []string{"openid"}}), 403, 403},
		"another shopper": {bob, 200, 403},
	} {
		judge := func(where string, want, status int, body string) {
			assert.Equal(t, want, status, "%s, %s: %s", name, where, body)
			assert.NotEmpty(t, body, "%s, %s", name, where)
			for _, secret := range secrets {
				assert.NotContains(t, strings.ReplaceAll(body, "cart_id", ""), secret, "%s, %s", name, where)
			}
		}
		for operation, args := range calls {
			agent := shoptest.Agent{Server: srv, Token: c.token}
			for _, agent.Wire = range []string{shoptest.REST, shoptest.MCP} {
				res := agent.Call(t, operation, args)
				judge(operation+" on "+agent.Wire, c.status, res.Status, string(res.Body))
			}
			status, body := overSSE(t, web, good, agent, operation, args)
			judge(operation+" into Alice's stream", c.intruding, status, body)
			if c.token == bob {
				status, body = overSSE(t, web, bob, agent, operation, args)
				judge(operation+" on his own stream", 200, status, body)
			}
		}
	}
	assert.Equal(t, writes, st.writes.Load())
	assert.Len(t, seller.Provider.Charges(), charges)
	assert.Contains(t, log.String(), "its issuer is not exactly")
	assert.NotRegexp(t, `eyJ|Home Ave`, log.String(), "no token, and no address")
}

func TestID04to07_ChallengesLeadToMetadataForTheURLThatWasCalled(t *testing.T) {
	const issuer, base = "https://login.example", shoptest.BaseURL + "/ucp"
	srv := shoptest.New(t, func(o *ucpkit.Options) {
		o.BaseURL, o.Auth, o.Guests = base, o.Auth.(auth.Func).WithIssuer(issuer), []string{ucp.CapCatalogSearch}
	})
	for wire, path := range map[string]string{shoptest.REST: "/ucp", shoptest.MCP: "/ucp/mcp"} {
		metadata := `resource_metadata="https://shop.example/.well-known/oauth-protected-resource` + path + `"`
		for token, want := range map[string]string{
			"": "", "expired": `error="invalid_token", `, shoptest.Reader: `error="insufficient_scope", scope="dev.ucp.shopping.cart:manage", `,
		} {
			res := shoptest.Agent{Server: srv, Wire: wire, Token: token}.Call(t, "get_cart", shoptest.Args{ID: "x"})
			assert.Equal(t, `Bearer realm="https://login.example", `+want+metadata, res.Header.Get("WWW-Authenticate"))
			assert.Contains(t, string(res.Body), `"severity":"requires_buyer_review"`)
			require.NoError(t, oracle.Document(t, "common/types/error_response.json", res.Body))
		}
	}
	for _, path := range []string{"", "/ucp", "/ucp/mcp", "/ucp/sse"} {
		var metadata struct {
			Resource string
			Issuers  []string `json:"authorization_servers"`
			Scopes   []string `json:"scopes_supported"`
		}
		require.NoError(t, json.Unmarshal(fetch(srv, "/.well-known/oauth-protected-resource"+path).Body.Bytes(), &metadata))
		assert.Equal(t, shoptest.BaseURL+path, metadata.Resource)
		assert.Equal(t, []string{issuer}, metadata.Issuers)
		assert.ElementsMatch(t, ucp.Scopes()[:7], metadata.Scopes)
	}
	scopes := profileOf(t, srv).UCP.Capabilities[ucp.CapIdentityLinking][0].Config["scopes"]
	assert.Len(t, scopes, 3, "only those that gate something")
	assert.NotContains(t, scopes, ucp.ScopeCatalogSearch)
	require.NoError(t, oracle.Document(t, "profile.json#/$defs/business_schema", fetch(srv, "/.well-known/ucp").Body.Bytes()))
}

func TestATokenWithoutTheScopeGetsOnlyWhatAGuestGets(t *testing.T) {
	agent := shoptest.Agent{Server: shoptest.New(t, func(o *ucpkit.Options) {
		o.Guests = []string{"search_locations"}
		o.Auth = auth.Func(func(_ context.Context, token string) (ucp.Caller, error) {
			return map[string]ucp.Caller{"cart-only": {Subject: shoptest.Alice, Scopes: []string{ucp.ScopeCart}}}[token], nil
		})
	})}
	res := agent.As("cart-only").Call(t, "search_locations", shoptest.Args{})
	assert.Empty(t, res.Code())
	assert.NotContains(t, string(res.Body), "Home Ave")
	assert.Equal(t, ucp.CodeIdentityRequired, agent.As("unknown").Call(t, "search_locations", shoptest.Args{}).Code(), "a zero caller is nobody")
}

func TestAnAPIKeyThatNobodyChecksIsPassedOver(t *testing.T) {
	issuer := newIssuer(t)
	agent := shoptest.Agent{Header: http.Header{"X-Api-Key": {"a-gateways-key-0123456789"}}, Server: shoptest.New(t, func(o *ucpkit.Options) {
		o.Guests, o.Auth = []string{"search_locations"}, auth.Any(o.Auth, issuer.Authenticator())
	})}
	assert.Empty(t, agent.Call(t, "search_locations", shoptest.Args{}).Code())
	assert.Contains(t, string(agent.As(shoptest.Alice).Call(t, "search_locations", shoptest.Args{}).Body), "Home Ave")
	assert.Equal(t, ucp.CodeIdentityRequired, agent.Call(t, "get_cart", shoptest.Args{ID: "x"}).Code())
}

func TestEachCallerHasItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := shoptest.Agent{Wire: shoptest.MCP, Server: shoptest.New(t, func(o *ucpkit.Options) {
			o.RateLimit, o.Guests = ucpkit.RateLimit{PerSecond: 0.2, Burst: 2}, []string{"search_locations"}
		})}
		call := func(token, from string) shoptest.Response {
			r := agent.As(token).Request("search_locations", shoptest.Args{})
			r.RemoteAddr = from
			return agent.Send(t, r)
		}
		for i, c := range []struct {
			token, from string
			status      int
		}{
			{shoptest.Alice, "192.0.2.1:1", 200}, {shoptest.Alice, "192.0.2.2:1", 200}, {shoptest.Alice, "192.0.2.3:1", 429},
			{shoptest.Bob, "192.0.2.1:1", 200},
			{"", "[2001:db8::1]:1", 200}, {"guess", "2001:db8::2", 401}, {"guess", "[2001:db8::3]:1", 429}, {"", "192.0.2.1:1", 200},
		} {
			assert.Equal(t, c.status, call(c.token, c.from).Status, "call %d", i)
		}
		agent.Profile = "not a URL"
		assert.Equal(t, http.StatusTooManyRequests, call(shoptest.Bob, "[2001:db8::4]:1").Status)
		agent.Profile = ""
		limited := call(shoptest.Alice, "")
		assert.Equal(t, "5", limited.Header.Get("Retry-After"))
		assert.Contains(t, string(limited.Body), `"retry_after":5`)
		time.Sleep(5 * time.Second)
		assert.Equal(t, http.StatusOK, call(shoptest.Alice, "").Status)
	})
}
