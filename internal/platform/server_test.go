package platform_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

var butter = shoptest.Args{Body: "{" + shoptest.Lines("butter", 1) + "}"}

// host serves a platform's profile on loopback, and returns its URL.
func host(t *testing.T, h http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL + "/profile.json"
}

func local(o *ucpkit.Options) { o.LocalPlatforms = true }

// watch records the last call that reached the merchant.
func watch(last *ucp.Call) func(*ucpkit.Options) {
	return func(o *ucpkit.Options) {
		o.Middleware = append(o.Middleware, func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				*last = *ucp.CallFrom(ctx)
				return next(ctx, req)
			}
		})
	}
}

// sign signs a request, and returns its body.
func sign(key *signature.Key, r *http.Request) []byte {
	body := must(io.ReadAll(r.Body))
	setBody(r, body)
	return must(body, key.SignRequest(r, body))
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

func assertFault(t *testing.T, wire string, res shoptest.Response, code ucp.Code, status, rpc int) {
	t.Helper()
	if wire == shoptest.REST {
		rpc = 0
	}
	assert.Equal(t, []any{code, status, rpc}, []any{res.Code(), res.Status, res.RPCCode}, "%s", res.Body)
	assert.NotContains(t, string(res.Body), "internal-detail")
}

func TestERR01_DiscoveryErrorsOnBothWires(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		open := shoptest.New(t, local, func(o *ucpkit.Options) { o.ContinueURL = "https://shop.example/start" })
		listed := shoptest.New(t, local, func(o *ucpkit.Options) { o.ListedPlatformsOnly = true })
		untouched := host(t, func(http.ResponseWriter, *http.Request) { t.Error("a refused URL was fetched") })
		redirect := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, untouched, http.StatusFound) }
		for _, c := range []struct {
			server      *ucpkit.Server
			profile     string
			code        ucp.Code
			status, rpc int
		}{
			{open, "not a URL", ucp.CodeInvalidProfileURL, 400, -32001},
			{shoptest.New(t), untouched, ucp.CodeInvalidProfileURL, 400, -32001},
			{open, host(t, status(http.StatusInternalServerError)), ucp.CodeProfileUnreachable, 424, -32001},
			{open, host(t, redirect), ucp.CodeProfileUnreachable, 424, -32001},
			{open, host(t, document("internal-detail")), ucp.CodeProfileMalformed, 422, -32001},
			{open, host(t, document(`{"ucp":{"version":"2026-01-11"}}`)), ucp.CodeVersionUnsupported, 422, -32001},
			{listed, untouched, ucp.CodeProfileNotTrusted, 403, -32000},
			{open, host(t, document(profileJSON(ucp.CapCatalogSearch))), ucp.CodeCapabilitiesIncompatible, 200, 0},
		} {
			res := shoptest.Agent{Server: c.server, Wire: wire, Token: shoptest.Alice, Profile: c.profile}.Call(t, "create_cart", butter)
			assertFault(t, wire, res, c.code, c.status, c.rpc)
			if c.server == open {
				assert.Contains(t, string(res.Body), `"continue_url":"https://shop.example/start"`)
			}
		}

		agent := shoptest.Agent{Server: open, Wire: wire, Token: shoptest.Alice}
		r := agent.Request("create_cart", butter)
		r.Header.Del("UCP-Agent")
		setBody(r, bytes.Replace(must(io.ReadAll(r.Body)), []byte(`"profile"`), []byte(`"other"`), 1))
		res := agent.Send(t, r)
		assertFault(t, wire, res, ucp.CodeInvalidProfileURL, 400, -32001)
		assert.Contains(t, string(res.Body), map[string]string{shoptest.REST: "UCP-Agent", shoptest.MCP: "ucp-agent"}[wire])
	})
}

func TestNEG04_ResponsesListWhatWasNegotiated(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		var last ucp.Call
		server := shoptest.New(t, local, watch(&last), func(o *ucpkit.Options) {
			o.Capabilities = []ucp.Capability{{Name: recipes, Version: "2026-01-01", Schema: "https://example.com/r.json", Extends: []string{ucp.CapCart}}}
		})
		for profile, want := range map[string][]string{
			profileJSON(ucp.CapCart, ucp.CapCatalogSearch, recipes):                                                    {ucp.CapCart, recipes},
			withCapabilities(`"dev.ucp.shopping.cart":[{"version":"V"}],"` + recipes + `":[{"version":"2027-01-01"}]`): {ucp.CapCart},
		} {
			agent := shoptest.Agent{Server: server, Wire: wire, Token: shoptest.Alice, Profile: host(t, document(profile))}
			listed := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", butter)).UCP.Capabilities
			assert.Len(t, listed, len(want))
			assert.Subset(t, listed, want)
			assert.Equal(t, agent.Profile, last.Platform.Profile)
			assert.Equal(t, len(want) == 2, last.Supports(recipes))
			assert.False(t, last.PlatformVerified)
		}
	})
}

func TestSIG08_SignedCallsOnBothWires(t *testing.T) {
	key, stranger := must(signature.GenerateKey()), must(signature.GenerateKey())
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		var last ucp.Call
		agent := shoptest.Agent{Wire: wire, Token: shoptest.Alice, Profile: host(t, document(withKeys(profileJSON(ucp.CapCart), key)))}
		agent.Server = shoptest.New(t, local, watch(&last), func(o *ucpkit.Options) { o.RequireSignatures, o.Platforms = true, nil })
		send := func(key *signature.Key, change func(r *http.Request, body []byte)) shoptest.Response {
			r := agent.Request("create_cart", shoptest.Args{Body: butter.Body, Key: strings.Repeat("k", 22)})
			change(r, sign(key, r))
			return agent.Send(t, r)
		}
		untouched := func(*http.Request, []byte) {}

		assertFault(t, wire, agent.Call(t, "create_cart", butter), ucp.CodeSignatureMissing, 401, -32000)
		assertFault(t, wire, send(stranger, untouched), ucp.CodeKeyNotFound, 401, -32000)
		assertFault(t, wire, send(key, func(r *http.Request, _ []byte) { r.URL.RawQuery = "a=b" }), ucp.CodeSignatureInvalid, 401, -32000)
		assertFault(t, wire, send(key, func(r *http.Request, body []byte) {
			setBody(r, bytes.Replace(body, []byte("butter"), []byte("garlic"), 1))
		}), ucp.CodeDigestMismatch, 400, -32600)
		assertFault(t, wire, send(key, func(r *http.Request, _ []byte) {
			r.Header.Set("Signature-Input", strings.Replace(r.Header.Get("Signature-Input"), key.Public().KeyID, "rsa", 1))
		}), ucp.CodeAlgorithmUnsupported, 400, -32600)
		require.Nil(t, last.Operation, "nothing has reached the merchant")

		first := send(key, untouched)
		assert.Len(t, shoptest.Result[cart.Cart](t, first).LineItems, 1)
		assert.True(t, last.PlatformVerified)
		assert.Equal(t, first.Body, send(key, untouched).Body, "SIG-09: a replay gets the stored response")
	})
}

func TestSignaturesBehindAProxyThatStripsThePrefix(t *testing.T) {
	key := must(signature.GenerateKey())
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		agent := shoptest.Agent{Wire: wire, Token: shoptest.Alice, Server: shoptest.New(t, func(o *ucpkit.Options) {
			o.BaseURL, o.RequireSignatures, o.Platforms[0].Keys = "https://shop.example/agents/ucp", true, []ucp.JWK{key.Public()}
		})}
		backend := httptest.NewServer(agent.Server)
		defer backend.Close()
		proxy := http.StripPrefix("/agents/ucp", &httputil.ReverseProxy{
			Transport: backend.Client().Transport,
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(must(url.Parse(backend.URL)))
				r.SetXForwarded()
			},
		})
		send := func(r *http.Request) string {
			sign(key, r)
			w := httptest.NewRecorder()
			proxy.ServeHTTP(w, r)
			return w.Body.String()
		}
		assert.Contains(t, send(agent.Request("create_cart", butter)), `"line_items"`)
		assert.Contains(t, send(agent.Request("get_cart", shoptest.Args{ID: "gid://shop/Cart/1 2"})), `"not_found"`)

		relayed := agent.Request("create_cart", butter)
		relayed.Host = "other.example" // The proxy passes it on as X-Forwarded-Host.
		assert.Contains(t, send(relayed), `"signature_invalid"`)
		relayed = agent.Request("create_cart", butter)
		relayed.Host = "other.example"
		sign(key, relayed)
		assert.Equal(t, ucp.CodeSignatureInvalid, agent.Send(t, relayed).Code(), "nor is Host believed")
	})
}

func TestSIG10_SIG11_ResponsesVerifyAgainstThePublishedKeys(t *testing.T) {
	current, old := must(signature.GenerateKey()), must(signature.GenerateKey())
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		for _, all := range []bool{false, true} {
			server := shoptest.New(t, func(o *ucpkit.Options) { o.SigningKeys, o.SignResponses = []*signature.Key{current, old}, all })
			serve := func(r *http.Request) *httptest.ResponseRecorder {
				w := httptest.NewRecorder()
				server.ServeHTTP(w, r)
				return w
			}
			var profile ucp.Profile
			require.NoError(t, ucp.Unmarshal(serve(httptest.NewRequest(http.MethodGet, "/.well-known/ucp", nil)).Body.Bytes(), &profile))
			require.Equal(t, []ucp.JWK{current.Public(), old.Public()}, profile.Keys)

			for _, token := range []string{shoptest.Alice, "expired"} {
				w := serve(shoptest.Agent{Server: server, Wire: wire, Token: token}.Request("create_cart", butter))
				require.Equal(t, all, signature.Present(w.Header()))
				if all {
					require.NoError(t, signature.VerifyResponse(w.Header(), w.Code, w.Body.Bytes(), profile.Keys[:1]))
				}
			}
		}
	})
}

func TestSIG06_FETCH07_OnBothWires(t *testing.T) {
	key := must(signature.GenerateKey())
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		var last ucp.Call
		server := shoptest.New(t, watch(&last), func(o *ucpkit.Options) {
			o.Guests = []string{ucp.CapCart}
			o.Platforms = append(o.Platforms, ucp.Platform{Profile: agentURL, ClientIDs: []string{"agent"}, Keys: []ucp.JWK{key.Public()}})
			o.Auth = auth.Func(func(_ context.Context, token string) (ucp.Caller, error) {
				return ucp.Caller{Subject: "shopper", ClientID: token, Scopes: ucp.Scopes()}, nil
			})
		})
		for _, c := range []struct {
			profile, client  string
			signed, verified bool
			want             ucp.Code
		}{
			{agentURL, "agent", false, true, ""},
			{agentURL, "", true, true, ""},
			{agentURL, "", false, false, ucp.CodeIdentityRequired},
			{agentURL, "stranger", false, false, ucp.CodeProfileNotTrusted},
			{agentURL, "stranger", true, false, ucp.CodeProfileNotTrusted},
			{shoptest.Profile, "agent", false, false, ucp.CodeProfileNotTrusted},
			{shoptest.Profile, "stranger", true, false, ""},
		} {
			last = ucp.Call{}
			agent := shoptest.Agent{Server: server, Wire: wire, Token: c.client, Profile: c.profile}
			r := agent.Request("create_cart", butter)
			if c.signed {
				sign(key, r)
			}
			assert.Equal(t, c.want, agent.Send(t, r).Code(), fmt.Sprint(c))
			assert.Equal(t, c.verified, last.PlatformVerified, fmt.Sprint(c))
		}
	})
}
