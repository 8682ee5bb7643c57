package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/ucpkit/ucpkit/ucp"
)

const (
	defaultCacheFor = 10 * time.Second
	// inactiveFor is short, since an issuer's replica may not know a new token yet.
	inactiveFor = 2 * time.Second
	// maxInFlight keeps a flood of made-up tokens from becoming one of connections to the issuer.
	maxInFlight = 64
)

// IntrospectionConfig configures [Introspection]. Issuer, ClientID and ClientSecret are required.
type IntrospectionConfig struct {
	// Issuer is the authorization server's URL.
	Issuer string
	// ClientID and ClientSecret identify this server to it, by HTTP Basic authentication.
	ClientID     string
	ClientSecret ucp.Secret
	// Endpoint is where to ask. Empty means the introspection_endpoint of the issuer's RFC 8414
	// or OpenID metadata.
	Endpoint string
	// Audiences are the values of aud to accept. Nil means the URLs that the server goes by.
	// The issuer must report aud.
	Audiences []string
	// CacheFor is how long an answer is reused, and so how long a revoked token may still work.
	// It never runs past the token's expiry. Zero means 10 seconds; a negative value, not at all.
	CacheFor time.Duration
	// HTTPClient makes the requests, never following a redirect. Nil means a default one.
	HTTPClient *http.Client
}

// Introspection authenticates tokens by asking their issuer, as in RFC 7662, and reads the answer
// as [JWT] reads claims. Concurrent calls with one token share a request. Nothing is fetched
// before the first token arrives.
func Introspection(cfg IntrospectionConfig) (ucp.Authenticator, error) {
	a, err := newIntrospector(cfg)
	if err != nil {
		return nil, fmt.Errorf("auth.Introspection: %w", err)
	}
	return a, nil
}

type introspector struct {
	cfg      IntrospectionConfig
	remote   *remote
	endpoint atomic.Pointer[string]
	flights  singleflight.Group
	inFlight *semaphore.Weighted
	// The caches are apart so that made-up tokens cannot push out real ones.
	active, inactive cache
}

func newIntrospector(cfg IntrospectionConfig) (*introspector, error) {
	server, err := newRemote(cfg.Issuer, cfg.HTTPClient)
	if err != nil {
		return nil, err
	}
	if cfg.ClientID == "" || cfg.ClientSecret == "" {
		return nil, errors.New("set ClientID and ClientSecret to those of a client that the issuer allows to introspect")
	}
	if cfg.Audiences, err = checkAudiences(cfg.Audiences); err != nil {
		return nil, err
	}
	cfg.CacheFor = cmp.Or(cfg.CacheFor, defaultCacheFor)
	a := &introspector{cfg: cfg, remote: server, inFlight: semaphore.NewWeighted(maxInFlight), active: newCache(), inactive: newCache()}
	if cfg.Endpoint != "" {
		a.endpoint.Store(&cfg.Endpoint)
		err = checkURL("Endpoint", cfg.Endpoint)
	}
	return a, err
}

func (a *introspector) Issuer() string { return a.cfg.Issuer }
func (*introspector) BearerOnly() bool { return true }

func (a *introspector) Authenticate(ctx context.Context, creds ucp.Credentials, audiences []string) (ucp.Caller, error) {
	token, err := bearer(creds)
	if err != nil {
		return ucp.Caller{}, err
	}
	key := digest(token)
	g, ok := a.active.get(key)
	if !ok {
		g, err = share(ctx, &a.flights, string(key[:]), func(ctx context.Context) (grant, error) { return a.lookUp(ctx, token, key) })
		if err != nil {
			return ucp.Caller{}, err
		}
	}
	return g.callerFor(a.cfg.Audiences, audiences)
}

func (a *introspector) lookUp(ctx context.Context, token string, key [sha256.Size]byte) (grant, error) {
	const inactive = "the issuer says that it is not active"
	if g, ok := a.active.get(key); ok { // a request may have ended since the caller looked
		return g, nil
	}
	if _, ok := a.inactive.get(key); ok {
		return grant{}, reject(inactive)
	}
	asked := time.Now()
	c, err := a.ask(ctx, token)
	switch {
	case err != nil:
		return grant{}, fmt.Errorf("auth: introspect a token at %s: %w", a.cfg.Issuer, err)
	case c["active"] != true:
		a.inactive.put(key, grant{}, asked.Add(min(inactiveFor, a.cfg.CacheFor)))
		return grant{}, reject(inactive)
	case c.has("iss") && c.text("iss") != a.cfg.Issuer:
		return grant{}, reject(fmt.Sprintf("its issuer is not exactly %q", a.cfg.Issuer))
	}
	g, err := c.grant()
	if err == nil {
		a.active.put(key, g, asked.Add(a.cfg.CacheFor))
	}
	return g, err
}

func (a *introspector) ask(ctx context.Context, token string) (claims, error) {
	endpoint, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.SetBasicAuth(url.QueryEscape(a.cfg.ClientID), url.QueryEscape(string(a.cfg.ClientSecret))) // RFC 6749, section 2.3.1
	if err := a.inFlight.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.inFlight.Release(1)
	body, err := a.remote.do(req)
	if err != nil {
		return nil, err
	}
	c, _ := parseClaims(body)
	if _, ok := c["active"].(bool); !ok {
		return nil, fmt.Errorf(`%s did not answer with a JSON object that has "active"`, endpoint)
	}
	return c, nil
}

func (a *introspector) locate(ctx context.Context) (string, error) {
	if known := a.endpoint.Load(); known != nil {
		return *known, nil
	}
	return share(ctx, &a.flights, "", func(ctx context.Context) (string, error) {
		endpoint, err := a.remote.endpoint(ctx, "introspection_endpoint")
		if err == nil {
			a.endpoint.Store(&endpoint)
		}
		return endpoint, err
	})
}
