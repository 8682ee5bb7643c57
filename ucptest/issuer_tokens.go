package ucptest

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/ucpkit/ucpkit/ucp"
)

// IssuerToken describes an access token for [Issuer.Mint].
type IssuerToken struct {
	// Subject is the shopper, who need not be one of the accounts. Empty means a client that
	// calls for itself.
	Subject string
	// ClientID is the client. Empty means "test-client".
	ClientID string
	// Scopes are granted as given. Nil means the account's, or else all of the issuer's.
	Scopes []string
	// Audiences is the aud claim. Nil means the configured Audience.
	Audiences []string
	// Lifetime is the time until it expires: negative for one that has. Zero means the
	// configured TokenLifetime.
	Lifetime time.Duration
}

// Mint returns an access token, with no sign-in.
func (i *Issuer) Mint(t IssuerToken) string {
	t.ClientID = cmp.Or(t.ClientID, "test-client")
	t.Scopes, t.Audiences = slices.Clone(t.Scopes), slices.Clone(t.Audiences)
	if t.Scopes == nil {
		t.Scopes = cmp.Or(i.account(t.Subject), &IssuerAccount{Scopes: i.cfg.Scopes}).Scopes
	}
	return i.mint(t, &oauthGrant{client: t.ClientID})
}

func (i *Issuer) mint(t IssuerToken, g *oauthGrant) string {
	if t.Audiences == nil {
		t.Audiences = []string{i.cfg.Audience}
	}
	t.Lifetime = cmp.Or(t.Lifetime, i.cfg.TokenLifetime)
	keys := i.currentKeys()
	key := keys[len(keys)-1]
	expires := time.Now().Add(t.Lifetime).Truncate(time.Second)
	s := &oauthSecret{kind: oauthAccess, grant: g, expires: expires, token: t, id: rand.Text(), keyID: key.KeyID}
	signer := cannotFail(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, new(jose.SignerOptions).WithType("at+jwt")))
	token := cannotFail(jwt.Signed(signer).Claims(i.claims(s)).Serialize())
	i.remember(token, s)
	return token
}

// cannotFail is for making and using a P-256 key, which fails only for a bug here.
func cannotFail[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// claims returns those of RFC 9068, typed as package auth would decode them.
func (i *Issuer) claims(s *oauthSecret) map[string]any {
	seconds := func(t time.Time) json.Number { return json.Number(fmt.Sprint(t.Unix())) }
	audiences := make([]any, len(s.token.Audiences))
	for n, audience := range s.token.Audiences {
		audiences[n] = audience
	}
	return map[string]any{
		"iss": i.cfg.URL, "sub": cmp.Or(s.token.Subject, s.token.ClientID), "client_id": s.token.ClientID,
		"aud": audiences, "scope": strings.Join(s.token.Scopes, " "), "jti": s.id,
		"iat": seconds(s.expires.Add(-max(0, s.token.Lifetime))), "exp": seconds(s.expires),
	}
}

// active returns an access token that is good now, or nil.
func (i *Issuer) active(token string) *oauthSecret {
	s := i.recall(token)
	if s == nil || s.kind != oauthAccess || !slices.ContainsFunc(i.currentKeys(), func(k jose.JSONWebKey) bool { return k.KeyID == s.keyID }) {
		return nil
	}
	return s
}

// Revoke ends the sign-in that an access or refresh token belongs to, with all of its tokens.
func (i *Issuer) Revoke(token string) {
	if s := i.recall(token); s != nil {
		s.grant.revoked.Store(true)
	}
}

// RotateKey signs with a new key from now on. The previous key stays published and its tokens
// good; any older one is withdrawn.
func (i *Issuer) RotateKey() {
	key := jose.JSONWebKey{
		Key: cannotFail(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig",
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = slices.Concat(i.keys[max(0, len(i.keys)-1):], []jose.JSONWebKey{key})
}

func (i *Issuer) currentKeys() []jose.JSONWebKey {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.keys
}

func (i *Issuer) jwks(*http.Request) oauthReply {
	var public []jose.JSONWebKey
	for _, key := range i.currentKeys() {
		public = append(public, key.Public())
	}
	return oauthReply{http.StatusOK, map[string]any{"keys": public}}
}

// Authenticator returns one that checks this issuer's tokens in process, with no HTTP. It sees a
// revocation at once.
func (i *Issuer) Authenticator() ucp.Authenticator { return issuerAuthenticator{i} }

type issuerAuthenticator struct{ issuer *Issuer }

func (a issuerAuthenticator) Issuer() string { return a.issuer.URL() }

func (issuerAuthenticator) BearerOnly() bool { return true }

func (a issuerAuthenticator) Authenticate(_ context.Context, creds ucp.Credentials, audiences []string) (ucp.Caller, error) {
	s := a.issuer.active(string(creds.Bearer))
	if s == nil {
		return ucp.Caller{}, fmt.Errorf("%w: it is unknown, expired or revoked", ucp.ErrInvalidToken)
	}
	for _, audience := range s.token.Audiences {
		if slices.ContainsFunc(audiences, func(ours string) bool { return strings.TrimSuffix(ours, "/") == strings.TrimSuffix(audience, "/") }) {
			return ucp.Caller{Subject: s.token.Subject, ClientID: s.token.ClientID, Scopes: slices.Clip(s.token.Scopes), Claims: a.issuer.claims(s)}, nil
		}
	}
	return ucp.Caller{}, fmt.Errorf("%w: its audience is none of %q; see IssuerConfig.Audience", ucp.ErrInvalidToken, audiences)
}
