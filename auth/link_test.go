package auth_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/internal/linktest"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

// site is a shop and its issuer on one host.
type site struct {
	url    string
	shop   *ucpkit.Server
	issuer *ucptest.Issuer
}

func newSite(t *testing.T, how, shopPath, issuerPath string) site {
	t.Helper()
	mux := http.NewServeMux()
	host := httptest.NewServer(mux)
	t.Cleanup(host.Close)
	login, err := ucptest.NewIssuer(ucptest.IssuerConfig{
		URL:      host.URL + issuerPath,
		Accounts: []ucptest.IssuerAccount{{Subject: "alice"}, {Subject: "bob"}},
		Clients:  []ucptest.IssuerClient{{ID: "shop", Secret: "s+c%ret"}},
	})
	require.NoError(t, err)
	a := login.Authenticator()
	switch how {
	case "JWT":
		a, err = auth.JWT(auth.JWTConfig{Issuer: login.URL()})
	case "Introspection":
		a, err = auth.Introspection(auth.IntrospectionConfig{Issuer: login.URL(), ClientID: "shop", ClientSecret: "s+c%ret", CacheFor: -1})
	}
	require.NoError(t, err)
	server := shoptest.New(t, func(o *ucpkit.Options) { o.BaseURL, o.Auth = host.URL+shopPath, a })
	server.Mount(mux)
	login.Mount(mux)
	return site{host.URL, server, login}
}

type toolResult struct {
	ID       string
	Messages []struct{ Code ucp.Code }
}

func callTool(t *testing.T, agent *linktest.Agent, tool string, args object) (cart toolResult) {
	t.Helper()
	args["meta"] = object{"ucp-agent": object{"profile": shoptest.Profile}}
	res, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(t, err)
	data, err := json.Marshal(res.StructuredContent)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cart))
	return cart
}

func TestID13_AnMCPClientLinksGivenOnlyTheURL(t *testing.T) {
	for _, c := range []struct{ how, shopPath, issuerPath string }{
		{"JWT", "", ""}, {"JWT", "/ucp", "/login"}, {"Introspection", "/ucp", ""}, {"in process", "", "/a/b"},
	} {
		t.Run(c.how+c.shopPath+c.issuerPath, func(t *testing.T) {
			s, path := newSite(t, c.how, c.shopPath, c.issuerPath), c.shopPath+"/mcp"
			alice := linktest.Connect(t, s.url+path, "alice")
			made := callTool(t, alice, "create_cart", object{"cart": json.RawMessage("{" + shoptest.Lines("butter", 2) + "}")})
			require.NotEmpty(t, made.ID)
			trail := alice.Trail()
			assert.Equal(t, []string{
				"POST " + path + " 401",
				"GET /.well-known/oauth-protected-resource" + path + " 200",
				"GET /.well-known/oauth-authorization-server" + c.issuerPath + " 200",
				"POST " + c.issuerPath + "/oauth/register 201",
				"GET " + c.issuerPath + "/oauth/authorize 200",
				"POST " + c.issuerPath + "/oauth/authorize 303",
				"POST " + c.issuerPath + "/oauth/token 200",
				"POST " + path + " 200",
			}, trail[max(0, slices.Index(trail, "POST "+path+" 401")):])

			assert.Equal(t, made.ID, callTool(t, alice, "get_cart", object{"id": made.ID}).ID)
			overREST := shoptest.Agent{Server: s.shop, Wire: shoptest.REST, Token: alice.Token(t)}
			assert.Equal(t, http.StatusOK, overREST.Call(t, "get_cart", shoptest.Args{ID: made.ID}).Status)

			seen := callTool(t, linktest.Connect(t, s.url+path, "bob"), "get_cart", object{"id": made.ID})
			require.Empty(t, seen.ID)
			assert.Equal(t, ucp.CodeNotFound, seen.Messages[0].Code)
		})
	}
}

func TestID03_TheServerAnswersEachKindOfToken(t *testing.T) {
	for _, how := range []string{"JWT", "Introspection", "in process"} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t, how, "/ucp", "")
			mint := func(t ucptest.IssuerToken) string { t.Subject = "alice"; return s.issuer.Mint(t) }
			withdrawn := mint(ucptest.IssuerToken{})
			s.issuer.RotateKey()
			previous := mint(ucptest.IssuerToken{})
			s.issuer.RotateKey()
			stranger, err := ucptest.NewIssuer(ucptest.IssuerConfig{URL: "https://login.example", Audience: s.url})
			require.NoError(t, err)
			want := map[string]ucp.Code{
				mint(ucptest.IssuerToken{}):             "",
				previous:                                "",
				withdrawn:                               ucp.CodeIdentityRequired,
				mint(ucptest.IssuerToken{Lifetime: -1}): ucp.CodeIdentityRequired,
				mint(ucptest.IssuerToken{Audiences: []string{"https://other.example"}}): ucp.CodeIdentityRequired,
				mint(ucptest.IssuerToken{Scopes: []string{ucp.ScopeCatalogSearch}}):     ucp.CodeInsufficientScope,
				stranger.Mint(ucptest.IssuerToken{Subject: "alice"}):                    ucp.CodeIdentityRequired,
			}
			if how != "JWT" {
				revoked := mint(ucptest.IssuerToken{})
				s.issuer.Revoke(revoked)
				want[revoked] = ucp.CodeIdentityRequired
			}
			shoptest.EachWire(t, func(t *testing.T, wire string) {
				t.Helper()
				for token, code := range want {
					agent := shoptest.Agent{Server: s.shop, Wire: wire, Token: token}
					assert.Equal(t, code, agent.Call(t, "create_cart", shoptest.Args{Body: "{" + shoptest.Lines("butter", 1) + "}"}).Code())
				}
			})
		})
	}
}

func TestAnIssuersOutageAnswers503(t *testing.T) {
	key := newKey(t, "k")
	p := newProvider(key)
	p.fail("/keys", http.StatusBadGateway)
	server := shoptest.New(t, func(o *ucpkit.Options) { o.Auth = newJWT(t, p, auth.JWTConfig{}) })
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		agent := shoptest.Agent{Server: server, Wire: wire, Token: sign(t, key, nil)}
		assert.Equal(t, http.StatusServiceUnavailable, agent.Call(t, "get_cart", shoptest.Args{ID: "any"}).Status)
	})
}
