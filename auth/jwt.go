package auth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/ucpkit/ucpkit/ucp"
)

// verifiedFor is how long a token's signature is taken as checked.
const verifiedFor = time.Minute

// JWTConfig configures [JWT]. Only Issuer is required.
type JWTConfig struct {
	// Issuer is the authorization server's URL, exactly as in the iss claim of its tokens.
	Issuer string
	// Audiences are the values of aud to accept. Nil means the URLs that the server goes by.
	Audiences []string
	// Algorithms narrows the accepted ones: RS256, RS384, RS512, PS256, PS384, PS512, ES256,
	// ES384, ES512 and EdDSA. Nil means all of these. No other can be added.
	Algorithms []string
	// JWKSURL locates the keys. Empty means the jwks_uri of the issuer's RFC 8414 or OpenID metadata.
	JWKSURL string
	// Revoked, if set, is asked on every call with an otherwise valid token, concurrently. It
	// may look up the jti or sid among the caller's Claims. An error answers 503. Without it, a
	// token works until it expires.
	Revoked func(ctx context.Context, caller ucp.Caller) (bool, error)
	// HTTPClient fetches metadata and keys, never following a redirect. Nil means a default one.
	HTTPClient *http.Client
}

// JWT authenticates signed access tokens by their issuer's published keys. It checks signature,
// issuer, audience, exp and nbf, and rejects ID tokens. Scopes come from scope or scp, and the
// ClientID from client_id, azp or cid. A token whose sub is its own client has no Subject. Numbers
// among the Claims are of type [encoding/json.Number].
//
// Nothing is fetched before the first token arrives. Keys are fetched again after five minutes, and
// when a token names a new one; while the issuer is down, known keys serve for a day.
func JWT(cfg JWTConfig) (ucp.Authenticator, error) {
	a, err := newJWT(cfg)
	if err != nil {
		return nil, fmt.Errorf("auth.JWT: %w", err)
	}
	return a, nil
}

type jwtAuth struct {
	issuer     string
	audiences  []string
	algorithms []jose.SignatureAlgorithm
	revoked    func(context.Context, ucp.Caller) (bool, error)
	keys       *keySet
	verified   cache
}

func newJWT(cfg JWTConfig) (*jwtAuth, error) {
	server, err := newRemote(cfg.Issuer, cfg.HTTPClient)
	if err != nil {
		return nil, err
	}
	if cfg.JWKSURL != "" {
		if err := checkURL("JWKSURL", cfg.JWKSURL); err != nil {
			return nil, err
		}
	}
	a := &jwtAuth{issuer: cfg.Issuer, revoked: cfg.Revoked, keys: newKeySet(server, cfg.JWKSURL), verified: newCache()}
	if a.audiences, err = checkAudiences(cfg.Audiences); err != nil {
		return nil, err
	}
	a.algorithms, err = checkAlgorithms(cfg.Algorithms)
	return a, err
}

func checkAlgorithms(names []string) ([]jose.SignatureAlgorithm, error) {
	asymmetric := []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
	if len(names) == 0 {
		return asymmetric, nil
	}
	chosen := make([]jose.SignatureAlgorithm, len(names))
	for i, name := range names {
		if chosen[i] = jose.SignatureAlgorithm(name); !slices.Contains(asymmetric, chosen[i]) {
			return nil, fmt.Errorf("%q cannot be among the Algorithms; choose from %v", name, asymmetric)
		}
	}
	return chosen, nil
}

func (a *jwtAuth) Issuer() string { return a.issuer }
func (*jwtAuth) BearerOnly() bool { return true }

func (a *jwtAuth) Authenticate(ctx context.Context, creds ucp.Credentials, audiences []string) (ucp.Caller, error) {
	token, err := bearer(creds)
	if err != nil {
		return ucp.Caller{}, err
	}
	key := digest(token)
	g, ok := a.verified.get(key)
	if !ok {
		if g, err = a.verify(ctx, token); err != nil {
			return ucp.Caller{}, err
		}
		a.verified.put(key, g, time.Now().Add(verifiedFor))
	}
	caller, err := g.callerFor(a.audiences, audiences)
	if err != nil || a.revoked == nil {
		return caller, err
	}
	switch revoked, err := a.revoked(ctx, caller); {
	case err != nil:
		return ucp.Caller{}, fmt.Errorf("auth: JWTConfig.Revoked: %w", err)
	case revoked:
		return ucp.Caller{}, reject("it has been revoked")
	}
	return caller, nil
}

// verify checks the claims before the signature, so that a token that is bad anyway costs no
// fetch, and is rejected even while the issuer is down.
func (a *jwtAuth) verify(ctx context.Context, token string) (grant, error) {
	signed, err := jose.ParseSignedCompact(token, a.algorithms)
	if err != nil {
		return grant{}, reject("it is not a JWT signed with an accepted algorithm")
	}
	c, err := parseClaims(signed.UnsafePayloadWithoutVerification())
	switch {
	case err != nil:
		return grant{}, reject("its payload is not a JSON object")
	case c.text("iss") != a.issuer:
		return grant{}, reject(fmt.Sprintf("its issuer is not exactly %q", a.issuer))
	case !c.has("exp"):
		return grant{}, reject("it has no expiry")
	case !isAccessToken(signed.Signatures[0].Protected, c):
		return grant{}, reject("it is not an access token")
	}
	g, err := c.grant()
	if err == nil {
		err = a.keys.verify(ctx, signed)
	}
	return g, err
}

// isAccessToken tells access tokens from the ID and logout tokens that the same keys sign. Few
// issuers set the type of RFC 9068, so an untyped token is judged by its claims.
func isAccessToken(header jose.Header, c claims) bool {
	typ, _ := header.ExtraHeaders[jose.HeaderType].(string)
	switch strings.TrimPrefix(strings.ToLower(typ), "application/") {
	case "at+jwt":
		return true
	case "", "jwt":
		if stated, access := c.use(); stated {
			return access
		}
		return !c.has("nonce", "at_hash", "c_hash", "events") && c.has("scope", "scp", "client_id", "cid")
	}
	return false
}
