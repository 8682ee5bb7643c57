package ucptest

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

const issuerRefreshLifetime = 30 * 24 * time.Hour

var pkceVerifier = regexp.MustCompile(`^[\w.~-]{43,128}$`)

// oauthGrant is one sign-in, which all of its codes and tokens stand or fall with.
type oauthGrant struct {
	subject, client     string
	scopes, resources   []string
	redirect, challenge string
	revoked             atomic.Bool
}

type oauthKind int

const (
	oauthCode oauthKind = iota
	oauthRefresh
	oauthAccess
)

// oauthSecret is what the issuer knows of a code or token that it gave out.
type oauthSecret struct {
	kind    oauthKind
	grant   *oauthGrant
	expires time.Time
	spent   atomic.Bool

	// Of an access token.
	token IssuerToken
	id    string
	keyID string
}

func (i *Issuer) remember(text string, s *oauthSecret) { i.secrets.Add(sha256.Sum256([]byte(text)), s) }

// recall returns a code or token that has neither expired nor been revoked, or nil.
func (i *Issuer) recall(text string) *oauthSecret {
	s, ok := i.secrets.Get(sha256.Sum256([]byte(text)))
	if !ok || s.grant.revoked.Load() || !time.Now().Before(s.expires) {
		return nil
	}
	return s
}

// token exchanges a code or a refresh token, each once, for new tokens.
func (i *Issuer) token(client *oauthClient, form url.Values) oauthReply {
	kind, parameter := oauthCode, "code"
	switch form.Get("grant_type") {
	case "authorization_code":
	case "refresh_token":
		kind, parameter = oauthRefresh, "refresh_token"
	default:
		return oauthError("unsupported_grant_type", "grant_type must be authorization_code or refresh_token.")
	}
	s := i.recall(form.Get(parameter))
	if s == nil || s.kind != kind || s.grant.client != client.id {
		return oauthError("invalid_grant", "The "+parameter+" is unknown, expired, revoked or another client's.")
	}
	g, verifier := s.grant, form.Get("code_verifier")
	t := IssuerToken{Subject: g.subject, ClientID: g.client, Scopes: g.scopes, Audiences: g.resources}
	if asked := form["resource"]; asked != nil {
		t.Audiences = asked
	}
	asked := strings.Fields(form.Get("scope"))
	if kind == oauthRefresh && len(asked) > 0 {
		t.Scopes = scopesAmong(g.scopes, asked)
	}
	switch {
	case kind == oauthCode && form.Get("redirect_uri") != g.redirect:
		return oauthError("invalid_grant", "The redirect_uri differs from that of the authorization request.")
	case kind == oauthCode && (!pkceVerifier.MatchString(verifier) || oauth2.S256ChallengeFromVerifier(verifier) != g.challenge):
		return oauthError("invalid_grant", "The code_verifier must be the 43 to 128 characters that the code_challenge was made from.")
	case g.resources != nil && slices.ContainsFunc(t.Audiences, func(r string) bool { return !slices.Contains(g.resources, r) }):
		return oauthError("invalid_target", "A resource was not in the authorization request.")
	case len(t.Scopes) == 0:
		return oauthError("invalid_scope", "None of the scopes was granted.")
	case s.spent.Swap(true):
		g.revoked.Store(true) // one of its two users has stolen it
		return oauthError("invalid_grant", "The "+parameter+" has been used before, so the sign-in is now revoked.")
	}
	refresh := rand.Text()
	i.remember(refresh, &oauthSecret{kind: oauthRefresh, grant: g, expires: time.Now().Add(issuerRefreshLifetime)})
	return oauthReply{http.StatusOK, map[string]any{
		"access_token": i.mint(t, g), "token_type": "Bearer", "expires_in": int(i.cfg.TokenLifetime.Seconds()),
		"refresh_token": refresh, "scope": strings.Join(t.Scopes, " "),
	}}
}

// revoke is the endpoint of RFC 7009.
func (i *Issuer) revoke(client *oauthClient, form url.Values) oauthReply {
	if !form.Has("token") {
		return oauthError("invalid_request", "Name the token to revoke.")
	}
	if s := i.recall(form.Get("token")); s != nil {
		if s.grant.client != client.id {
			return oauthError("invalid_grant", "The token is another client's.")
		}
		s.grant.revoked.Store(true)
	}
	return oauthReply{http.StatusOK, map[string]any{}}
}

// introspect is the endpoint of RFC 7662. Only access tokens are active to it, and a client that
// registered itself sees only its own.
func (i *Issuer) introspect(client *oauthClient, form url.Values) oauthReply {
	if client.secret == "" {
		return oauthError("invalid_client", "Only a client with a secret may introspect.")
	}
	body := map[string]any{"active": false}
	if s := i.active(form.Get("token")); s != nil && (i.clients[client.id] != nil || s.grant.client == client.id) {
		body["active"], body["token_type"] = true, "Bearer"
		maps.Copy(body, i.claims(s))
	}
	return oauthReply{http.StatusOK, body}
}
