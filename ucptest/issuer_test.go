package ucptest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/linktest"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

const (
	issuerURL      = "https://shop.example/login"
	issuerCallback = "https://agent.example/back?from=shop"
	// The example of RFC 7636, appendix B.
	issuerVerifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	issuerChallenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

// issuerRig calls an issuer in process, as the public client "app" unless told otherwise.
type issuerRig struct {
	*ucptest.Issuer
	t *testing.T
}

func newIssuerRig(t *testing.T) issuerRig {
	t.Helper()
	issuer, err := ucptest.NewIssuer(ucptest.IssuerConfig{
		URL:      issuerURL,
		Accounts: []ucptest.IssuerAccount{{Subject: "alice", Name: "<b>Alice"}, {Subject: "reader", Scopes: []string{ucp.ScopeCatalogSearch}}},
		Clients: []ucptest.IssuerClient{
			{ID: "app", RedirectURIs: []string{issuerCallback, "http://127.0.0.1:1/cb", "http://[::1]/cb", "http://localhost:1/cb"}},
			{ID: "shop", Secret: "secret"},
		},
	})
	require.NoError(t, err)
	return issuerRig{issuer, t}
}

func (r issuerRig) RoundTrip(req *http.Request) (*http.Response, error) {
	return r.send(req).Result(), nil
}

func (r issuerRig) send(req *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return w
}

func (r issuerRig) json(req *http.Request) (body map[string]any) {
	w := r.send(req)
	require.NoError(r.t, json.Unmarshal(w.Body.Bytes(), &body))
	require.Equal(r.t, body["error"] != nil, w.Code >= 400)
	require.Equal(r.t, "no-store", w.Header().Get("Cache-Control"))
	return body
}

// form returns base with the changes of a query string, of which an empty one deletes.
func (r issuerRig) form(base url.Values, changes string) string {
	changed, err := url.ParseQuery(changes)
	require.NoError(r.t, err)
	maps.Copy(base, changed)
	maps.DeleteFunc(base, func(_ string, v []string) bool { return v[0] == "" })
	return base.Encode()
}

func (r issuerRig) authorization(changes string) string {
	return issuerURL + "/oauth/authorize?" + r.form(url.Values{
		"response_type": {"code"}, "client_id": {"app"}, "redirect_uri": {issuerCallback}, "state": {"a&b"},
		"code_challenge": {issuerChallenge}, "code_challenge_method": {"S256"},
	}, changes)
}

func (r issuerRig) signIn(subject, changes string) url.Values {
	answer, err := linktest.SignIn(r.t.Context(), r, r.authorization(changes), subject)
	require.NoError(r.t, err)
	require.Equal(r.t, issuerURL, answer.Get("iss"))
	require.Equal(r.t, "a&b", answer.Get("state"))
	return answer
}

func (r issuerRig) post(endpoint, form string, basic ...string) map[string]any {
	req := httptest.NewRequest(http.MethodPost, issuerURL+"/oauth/"+endpoint, strings.NewReader(form))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic != nil {
		req.SetBasicAuth(basic[0], basic[1])
	}
	return r.json(req)
}

func (r issuerRig) exchange(answer url.Values, changes string, basic ...string) map[string]any {
	return r.post("token", r.form(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {"app"}, "code": {answer.Get("code")},
		"redirect_uri": {issuerCallback}, "code_verifier": {issuerVerifier},
	}, changes), basic...)
}

func (r issuerRig) refresh(tokens map[string]any, more string) map[string]any {
	return r.post("token", fmt.Sprint("grant_type=refresh_token&client_id=app&refresh_token=", tokens["refresh_token"], more))
}

// caller returns who holds a token for an audience, or nobody.
func (r issuerRig) caller(token any, audience string) ucp.Caller {
	caller, _ := r.Authenticator().Authenticate(r.t.Context(), ucp.Credentials{Bearer: ucp.Secret(token.(string))}, []string{audience})
	return caller
}

func (r issuerRig) works(tokens map[string]any) bool {
	return r.caller(tokens["access_token"], "https://shop.example").ClientID != ""
}

func TestID08_IssuerMetadata(t *testing.T) {
	r := newIssuerRig(t)
	metadata := r.json(httptest.NewRequest(http.MethodGet, "/.well-known/oauth-authorization-server/login", nil))
	assert.Equal(t, issuerURL, metadata["issuer"])
	assert.Equal(t, []any{"S256"}, metadata["code_challenge_methods_supported"])
	assert.Equal(t, true, metadata["authorization_response_iss_parameter_supported"])
	assert.ElementsMatch(t, ucp.Scopes(), metadata["scopes_supported"])
	assert.Contains(t, metadata["token_endpoint_auth_methods_supported"], "none")
	for _, name := range []string{"token", "registration", "revocation", "introspection"} {
		w := r.send(httptest.NewRequest(http.MethodOptions, metadata[name+"_endpoint"].(string), nil))
		assert.Equal(t, "*", w.Header().Get("Access-Control-Allow-Origin"), name)
	}
	keys := r.json(httptest.NewRequest(http.MethodGet, metadata["jwks_uri"].(string), nil))["keys"].([]any)
	assert.Contains(t, keys[0], "x")
	assert.NotContains(t, keys[0], "d", "the private key is published")
}

func TestID09_IssuerRefusesBadAuthorizations(t *testing.T) {
	r := newIssuerRig(t)
	for changes, code := range map[string]string{
		"code_challenge=":             "invalid_request",
		"code_challenge=short":        "invalid_request",
		"code_challenge_method=":      "invalid_request",
		"code_challenge_method=plain": "invalid_request",
		"response_type=token":         "unsupported_response_type",
		"resource=/relative":          "invalid_target",
		"scope=unknown":               "invalid_scope",
		"scope=" + ucp.ScopeCart:      "invalid_scope",
	} {
		answer := r.signIn("reader", changes)
		assert.Equal(t, code, answer.Get("error"), changes)
		assert.False(t, answer.Has("code"))
	}
	assert.Equal(t, "access_denied", r.signIn("", "").Get("error"))

	req := httptest.NewRequest(http.MethodPost, r.authorization(""), strings.NewReader("account=alice"))
	req.Header.Set("Sec-Fetch-Site", "cross-site")
	assert.Equal(t, http.StatusForbidden, r.send(req).Code)
}

func TestID09_IssuerExchangesACodeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newIssuerRig(t)
		answer := r.signIn("alice", "")
		assert.Equal(t, "shop", answer.Get("from"))
		for changes, code := range map[string]string{
			"code_verifier=":                      "invalid_grant",
			"code_verifier=" + issuerChallenge:    "invalid_grant",
			"redirect_uri=http://127.0.0.1:1/cb":  "invalid_grant",
			"code=made-up":                        "invalid_grant",
			"client_id=shop&client_secret=secret": "invalid_grant",
			"client_id=unknown":                   "invalid_client",
			"grant_type=password":                 "unsupported_grant_type",
			"code=a&code=b":                       "invalid_request",

			"grant_type=refresh_token&refresh_token=" + answer.Get("code"): "invalid_grant",
		} {
			assert.Equal(t, code, r.exchange(answer, changes)["error"], changes)
		}
		assert.Zero(t, r.caller(answer.Get("code"), "https://shop.example"))
		tokens := r.exchange(answer, "")
		assert.True(t, r.works(tokens))
		assert.Equal(t, "invalid_grant", r.exchange(answer, "")["error"])
		assert.False(t, r.works(tokens), "a replayed code revokes its tokens")

		late := r.signIn("alice", "")
		time.Sleep(6 * time.Minute)
		assert.Equal(t, "invalid_grant", r.exchange(late, "")["error"])
	})
}

func TestID10_IssuerMatchesRedirectsExactly(t *testing.T) {
	r := newIssuerRig(t)
	for uri, allowed := range map[string]bool{
		issuerCallback: true, "http://127.0.0.1:5555/cb": true, "http://127.0.0.1/cb": true, "http://[::1]:5555/cb": true,
		"": false, issuerCallback + "&more": false, "https://agent.example/back": false, "https://agent.example:444/back?from=shop": false,
		"http://127.0.0.1:5555/other": false, "http://localhost:5555/cb": false, "http://127.0.0.1:1@evil.example/cb": false,
		"http://127.0.0.1.evil.example/cb": false, "http://127.0.0.1:5555/cb#x": false, "https://127.0.0.1:1/cb": false,
	} {
		w := r.send(httptest.NewRequest(http.MethodGet, r.authorization("redirect_uri="+url.QueryEscape(uri)), nil))
		assert.Equal(t, allowed, w.Code == http.StatusOK, uri)
		assert.Empty(t, w.Header().Get("Location"), uri)
	}
}

func TestIssuerNarrowsScopesAndAudiences(t *testing.T) {
	r := newIssuerRig(t)
	const a, b = "https://shop.example/a", "https://shop.example/b"
	tokens := r.exchange(r.signIn("reader", "scope=offline_access+"+ucp.ScopeCart+"+"+ucp.ScopeCatalogSearch+"&resource="+a+"&resource="+b), "resource="+a)
	assert.Equal(t, ucp.ScopeCatalogSearch, tokens["scope"])
	caller := r.caller(tokens["access_token"], a)
	caller.Claims = nil
	assert.Equal(t, ucp.Caller{Subject: "reader", ClientID: "app", Scopes: []string{ucp.ScopeCatalogSearch}}, caller)
	assert.Zero(t, r.caller(tokens["access_token"], b))

	assert.Equal(t, "invalid_target", r.refresh(tokens, "&resource=https://other.example")["error"])
	assert.Equal(t, "invalid_scope", r.refresh(tokens, "&scope="+ucp.ScopeCart)["error"])
	assert.NotZero(t, r.caller(r.refresh(tokens, "&resource="+b)["access_token"], b))
}

func TestID12_IssuerRotatesAndRevokes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newIssuerRig(t)
		first := r.exchange(r.signIn("alice", ""), "")
		time.Sleep(time.Hour)
		assert.False(t, r.works(first))
		second := r.refresh(first, "")
		assert.True(t, r.works(second))
		assert.Equal(t, "invalid_grant", r.refresh(first, "")["error"])
		assert.False(t, r.works(second), "a replayed refresh token revokes its successors")
		assert.Equal(t, "invalid_grant", r.refresh(second, "")["error"])

		tokens := r.exchange(r.signIn("alice", ""), "")
		access, refresh := fmt.Sprint("token=", tokens["access_token"]), fmt.Sprint("token=", tokens["refresh_token"])
		assert.Equal(t, "invalid_client", r.post("introspect", access+"&client_id=app")["error"])
		assert.Equal(t, false, r.post("introspect", refresh, "shop", "secret")["active"])
		assert.Equal(t, "invalid_grant", r.post("revoke", refresh, "shop", "secret")["error"])
		assert.Equal(t, "alice", r.post("introspect", access, "shop", "secret")["sub"])

		assert.Empty(t, r.post("revoke", refresh+"&client_id=app"))
		assert.Empty(t, r.post("revoke", "token=unknown&client_id=app"))
		assert.False(t, r.works(tokens))
		assert.Equal(t, map[string]any{"active": false}, r.post("introspect", access, "shop", "secret"))
	})
}

func TestID11_IssuerHoldsClientsToWhatTheyRegistered(t *testing.T) {
	r := newIssuerRig(t)
	for _, uri := range []string{"http://agent.example/cb", "javascript://x/%0aalert(1)", "data:text/html,x", "/relative", "https://agent.example/#f", "https:///cb"} {
		assert.Equal(t, "invalid_redirect_uri", r.post("register", fmt.Sprintf(`{"redirect_uris":[%q]}`, uri))["error"], uri)
	}
	for _, body := range []string{`[`, `{"redirect_uris":["app://cb"],"token_endpoint_auth_method":"magic"}`, `{"client_name":"` + strings.Repeat("x", 9000) + `"}`} {
		assert.Equal(t, "invalid_client_metadata", r.post("register", body)["error"])
	}

	client := r.post("register", `{"client_name":"<script>x</script>","redirect_uris":["app://cb","`+issuerCallback+`"]}`)
	id, secret := client["client_id"].(string), client["client_secret"].(string)
	page := r.send(httptest.NewRequest(http.MethodGet, r.authorization("client_id="+id), nil)).Body.String()
	assert.Contains(t, page, "&lt;script&gt;x")
	assert.Contains(t, page, "&lt;b&gt;Alice")
	assert.Contains(t, page, "not for production")

	answer := r.signIn("alice", "client_id="+id)
	assert.Equal(t, "invalid_client", r.exchange(answer, "client_id="+id)["error"])
	assert.Equal(t, "invalid_client", r.exchange(answer, "client_id="+id+"&client_secret="+secret)["error"])
	assert.Equal(t, "invalid_client", r.exchange(answer, "client_id=", id, "wrong")["error"])
	assert.True(t, r.works(r.exchange(answer, "client_id=", id, secret)))
	assert.Equal(t, false, r.post("introspect", "token="+r.Mint(ucptest.IssuerToken{}), id, secret)["active"])
}

func TestIssuerForgetsTheOldestRegistrations(t *testing.T) {
	r := newIssuerRig(t)
	ids := make([]string, 1001)
	for i := range ids {
		ids[i] = r.post("register", `{"redirect_uris":["`+issuerCallback+`"]}`)["client_id"].(string)
	}
	for id, status := range map[string]int{ids[0]: http.StatusBadRequest, ids[1]: http.StatusOK, "app": http.StatusOK} {
		assert.Equal(t, status, r.send(httptest.NewRequest(http.MethodGet, r.authorization("client_id="+id), nil)).Code)
	}
}

func TestIssuerConfigurationIsChecked(t *testing.T) {
	for _, bad := range []string{"", "shop.example", "ftp://shop.example", "https://shop.example/{a}", "https://shop.example/../a", "https://shop.example?a"} {
		_, err := ucptest.NewIssuer(ucptest.IssuerConfig{URL: bad})
		require.ErrorContains(t, err, "URL", bad)
	}
	for field, cfg := range map[string]ucptest.IssuerConfig{
		"Accounts[1]":   {Accounts: []ucptest.IssuerAccount{{Subject: "a"}, {Subject: "a"}}},
		"Scopes":        {Accounts: []ucptest.IssuerAccount{{Subject: "a", Scopes: []string{"cart"}}}},
		"Clients[0]":    {Clients: []ucptest.IssuerClient{{}}},
		"redirect URI":  {Clients: []ucptest.IssuerClient{{ID: "a", RedirectURIs: []string{"back"}}}},
		"TokenLifetime": {TokenLifetime: -1},
	} {
		cfg.URL = issuerURL
		_, err := ucptest.NewIssuer(cfg)
		require.ErrorContains(t, err, field)
	}
}

func ExampleIssuer_Mint() {
	issuer, err := ucptest.NewIssuer(ucptest.IssuerConfig{URL: "https://shop.example"})
	if err != nil {
		log.Fatal(err)
	}
	token := issuer.Mint(ucptest.IssuerToken{Subject: "alice"})
	check := func() {
		// A server does this, given issuer.Authenticator() as its Auth.
		caller, err := issuer.Authenticator().Authenticate(context.Background(), ucp.Credentials{Bearer: ucp.Secret(token)}, []string{"https://shop.example"})
		fmt.Printf("%q %v\n", caller.Subject, err)
	}
	check()
	issuer.Revoke(token)
	check()
	// Output:
	// "alice" <nil>
	// "" invalid token: it is unknown, expired or revoked
}
