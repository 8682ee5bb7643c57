package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/ucp"
)

const (
	issuer = "https://login.example/tenant"
	shop   = "https://shop.example/ucp"

	metadataPath = "/.well-known/oauth-authorization-server/tenant"
	openIDPath   = "/tenant/.well-known/openid-configuration"
)

type object = map[string]any

// provider is an identity provider behind an HTTP client that opens no connection.
type provider struct {
	mu       sync.Mutex
	routes   map[string]http.HandlerFunc
	requests map[string]int
	delay    time.Duration
}

func newProvider(keys ...jose.JSONWebKey) *provider {
	p := &provider{routes: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	p.serve(metadataPath, metadata(nil))
	p.publish(keys...)
	return p
}

func metadata(changes object) object {
	return with(object{"issuer": issuer, "jwks_uri": "https://login.example/keys", "introspection_endpoint": "https://login.example/ask"}, changes)
}

// with returns base with the changes, of which nil deletes.
func with(base, changes object) object {
	maps.Copy(base, changes)
	maps.DeleteFunc(base, func(_ string, v any) bool { return v == nil })
	return base
}

func (p *provider) handle(path string, h http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[path] = h
}

func (p *provider) serve(path string, body any) {
	p.handle(path, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(body) })
}

func (p *provider) fail(path string, status int) {
	p.handle(path, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.FormValue("token"), status) })
}

func (p *provider) publish(keys ...jose.JSONWebKey) {
	public := []any{object{"kty": "unheard-of"}}
	for _, key := range keys {
		public = append(public, key.Public())
	}
	p.serve("/keys", object{"keys": public})
}

func (p *provider) slow(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

func (p *provider) count(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests[path]
}

func (p *provider) client() *http.Client { return &http.Client{Transport: p} }

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.mu.Lock()
	p.requests[r.URL.Path]++
	h, delay := p.routes[r.URL.Path], p.delay
	p.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	if h == nil {
		h = http.NotFound
	}
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

func newKey(tb testing.TB, id string) jose.JSONWebKey {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: "ES256"}
}

// claims returns those of a good token, with the changes.
func claims(changes object) object {
	return with(object{
		"iss": issuer, "aud": shop, "sub": "alice", "client_id": "agent", "scope": "a b",
		"exp": time.Now().Add(48 * time.Hour).Unix(), "jti": rand.Text(),
	}, changes)
}

func sign(tb testing.TB, key jose.JSONWebKey, changes object) string {
	tb.Helper()
	return signAs(tb, key, "JWT", changes)
}

func signAs(tb testing.TB, key jose.JSONWebKey, typ jose.ContentType, changes object) string {
	tb.Helper()
	payload, err := json.Marshal(claims(changes))
	require.NoError(tb, err)
	return signBytes(tb, key, typ, payload)
}

func signBytes(tb testing.TB, key jose.JSONWebKey, typ jose.ContentType, payload []byte) string {
	tb.Helper()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, new(jose.SignerOptions).WithType(typ))
	require.NoError(tb, err)
	signed, err := signer.Sign(payload)
	require.NoError(tb, err)
	token, err := signed.CompactSerialize()
	require.NoError(tb, err)
	return token
}

func present(tb testing.TB, a ucp.Authenticator, token string) (ucp.Caller, error) {
	tb.Helper()
	return a.Authenticate(tb.Context(), ucp.Credentials{Bearer: ucp.Secret(token)}, []string{"https://shop.example", shop})
}

// accepted returns the caller, without its claims.
func accepted(tb testing.TB, a ucp.Authenticator, token string) ucp.Caller {
	tb.Helper()
	caller, err := present(tb, a, token)
	require.NoError(tb, err)
	caller.Claims = nil
	return caller
}

func refused(tb testing.TB, a ucp.Authenticator, token, reason string) error {
	tb.Helper()
	caller, err := present(tb, a, token)
	require.ErrorContains(tb, err, reason)
	require.Zero(tb, caller)
	for part := range strings.SplitSeq(token, ".") {
		if len(part) > 8 {
			require.NotContains(tb, err.Error(), part)
		}
	}
	return err
}

func rejected(tb testing.TB, a ucp.Authenticator, token, reason string) {
	tb.Helper()
	require.ErrorIs(tb, refused(tb, a, token, reason), ucp.ErrInvalidToken)
}

func undecided(tb testing.TB, a ucp.Authenticator, token, reason string) {
	tb.Helper()
	require.NotErrorIs(tb, refused(tb, a, token, reason), ucp.ErrInvalidToken)
}
