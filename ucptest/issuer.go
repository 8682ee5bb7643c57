package ucptest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ucpkit/ucpkit/ucp"
)

// Bounds on an Issuer's memory. What has gone unused for longest is forgotten, and stops working.
const (
	issuerMaxClients = 1_000
	issuerMaxSecrets = 30_000 // codes and tokens
	issuerMaxRequest = 8 << 10
)

// IssuerConfig configures an [Issuer]. Only URL is required.
type IssuerConfig struct {
	// URL is where the issuer is reached, such as "http://127.0.0.1:8080" or that with a path.
	URL string
	// Name heads the sign-in page. Empty means "Demo store".
	Name string
	// Accounts are offered on the sign-in page. Nil means one, whose Subject is "shopper".
	Accounts []IssuerAccount
	// Scopes are all that can be granted. Nil means [ucp.Scopes].
	Scopes []string
	// Audience is the aud of tokens whose client names no resource. Empty means the scheme and
	// host of URL; set it to the shop's base URL if that is elsewhere.
	Audience string
	// Clients are known from the start. Others register themselves.
	Clients []IssuerClient
	// TokenLifetime is that of access tokens. Zero means an hour.
	TokenLifetime time.Duration
}

// IssuerAccount is a demo shopper, whom anyone can sign in as.
type IssuerAccount struct {
	// Subject is the shopper's id.
	Subject string
	// Name and Description are shown on the sign-in page. An empty Name means the Subject.
	Name, Description string
	// Scopes are the most that the account grants. Nil means all of the issuer's.
	Scopes []string
}

// IssuerClient is an OAuth client that need not register.
type IssuerClient struct {
	ID string
	// Secret is sent by HTTP Basic authentication or in the form. A client without one is public.
	// One with a secret may introspect any token, as a shop must.
	Secret string
	// RedirectURIs are where it may have shoppers sent back to.
	RedirectURIs []string
}

// Issuer is an OAuth 2 authorization server for tests and demos. It is NOT FOR PRODUCTION: it asks
// for no password, and forgets its keys, clients and tokens when the process ends.
//
// It serves RFC 8414 metadata, a JWKS, the authorization code flow with PKCE, resource
// indicators, client registration, rotating refresh tokens, revocation and introspection. Its
// access tokens are JWTs, signed with ES256. Its methods are safe for concurrent use.
type Issuer struct {
	cfg        IssuerConfig
	base       string // the URL without a final slash
	path       string
	mux        *http.ServeMux
	clients    map[string]*oauthClient
	registered *lru.Cache[string, *oauthClient]
	secrets    *lru.Cache[[sha256.Size]byte, *oauthSecret]

	mu   sync.RWMutex
	keys []jose.JSONWebKey // the last one signs
}

var issuerPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

// NewIssuer returns an issuer to serve at cfg.URL: as a handler by itself, or by [Issuer.Mount].
func NewIssuer(cfg IssuerConfig) (*Issuer, error) {
	i := &Issuer{base: strings.TrimSuffix(cfg.URL, "/"), mux: http.NewServeMux(), clients: map[string]*oauthClient{}}
	u, err := url.Parse(i.base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" ||
		i.base != u.Scheme+"://"+u.Host+u.Path || !issuerPath.MatchString(u.Path) {
		return nil, errors.New(`ucptest.NewIssuer: URL must be a scheme, a host and perhaps a plain path, such as "http://127.0.0.1:8080"`)
	}
	cfg.Audience = cmp.Or(cfg.Audience, u.Scheme+"://"+u.Host)
	if err := i.configure(cfg); err != nil {
		return nil, fmt.Errorf("ucptest.NewIssuer: %w", err)
	}
	i.path = u.Path
	i.registered, _ = lru.New[string, *oauthClient](issuerMaxClients) // fails only for a size below 1
	i.secrets, _ = lru.New[[sha256.Size]byte, *oauthSecret](issuerMaxSecrets)
	i.RotateKey()
	i.Mount(i.mux)
	return i, nil
}

func (i *Issuer) configure(cfg IssuerConfig) error {
	if cfg.TokenLifetime = cmp.Or(cfg.TokenLifetime, time.Hour); cfg.TokenLifetime < time.Second {
		return errors.New("TokenLifetime must be a second or more; to get an expired token, use Mint")
	}
	cfg.Name = cmp.Or(cfg.Name, "Demo store")
	if cfg.Scopes = slices.Clone(cfg.Scopes); cfg.Scopes == nil {
		cfg.Scopes = ucp.Scopes()
	}
	if cfg.Accounts = slices.Clone(cfg.Accounts); len(cfg.Accounts) == 0 {
		cfg.Accounts = []IssuerAccount{{Subject: "shopper"}}
	}
	i.cfg = cfg
	for n := range cfg.Accounts {
		a := &i.cfg.Accounts[n]
		if a.Subject == "" || i.account(a.Subject) != a {
			return fmt.Errorf("IssuerConfig.Accounts[%d] needs a Subject of its own", n)
		}
		a.Name = cmp.Or(a.Name, a.Subject)
		if a.Scopes = slices.Clone(a.Scopes); a.Scopes == nil {
			a.Scopes = cfg.Scopes
		}
		if len(scopesAmong(a.Scopes, cfg.Scopes)) < len(a.Scopes) {
			return fmt.Errorf("IssuerConfig.Accounts[%d] has a scope that the issuer lacks; add it to IssuerConfig.Scopes", n)
		}
	}
	for n, c := range cfg.Clients {
		if c.ID == "" || i.clients[c.ID] != nil {
			return fmt.Errorf("IssuerConfig.Clients[%d] needs an ID of its own", n)
		}
		if err := checkRedirectURIs(c.RedirectURIs); err != nil {
			return fmt.Errorf("IssuerConfig.Clients[%d]: %w", n, err)
		}
		i.clients[c.ID] = &oauthClient{id: c.ID, name: c.ID, secret: c.Secret, redirects: slices.Clone(c.RedirectURIs)}
	}
	return nil
}

func (i *Issuer) account(subject string) *IssuerAccount {
	if n := slices.IndexFunc(i.cfg.Accounts, func(a IssuerAccount) bool { return a.Subject == subject }); n >= 0 {
		return &i.cfg.Accounts[n]
	}
	return nil
}

// scopesAmong returns those of scopes that are allowed.
func scopesAmong(scopes, allowed []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return !slices.Contains(allowed, s) })
}

// URL returns the issuer's identifier, as configured.
func (i *Issuer) URL() string { return i.cfg.URL }

// Mount adds the issuer's routes to the mux of a host's root, where a shop may be too. They are
// /.well-known/oauth-authorization-server followed by the path of its URL, and that path followed
// by /oauth/authorize, token, register, revoke, introspect and jwks.
func (i *Issuer) Mount(mux *http.ServeMux) {
	page := http.NewCrossOriginProtection().Handler(http.HandlerFunc(i.authorize))
	mux.Handle("GET "+i.path+"/oauth/authorize", page)
	mux.Handle("POST "+i.path+"/oauth/authorize", page)
	oauthEndpoint(i.metadata).mount(mux, http.MethodGet, "/.well-known/oauth-authorization-server"+i.path)
	oauthEndpoint(i.jwks).mount(mux, http.MethodGet, i.path+"/oauth/jwks")
	oauthEndpoint(i.register).mount(mux, http.MethodPost, i.path+"/oauth/register")
	i.forClient(i.token).mount(mux, http.MethodPost, i.path+"/oauth/token")
	i.forClient(i.revoke).mount(mux, http.MethodPost, i.path+"/oauth/revoke")
	i.forClient(i.introspect).mount(mux, http.MethodPost, i.path+"/oauth/introspect")
}

// ServeHTTP serves the routes of [Issuer.Mount], by their full paths.
func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) { i.mux.ServeHTTP(w, r) }

func (i *Issuer) metadata(*http.Request) oauthReply {
	return oauthReply{http.StatusOK, map[string]any{
		"issuer":                 i.cfg.URL,
		"authorization_endpoint": i.base + "/oauth/authorize",
		"token_endpoint":         i.base + "/oauth/token",
		"registration_endpoint":  i.base + "/oauth/register",
		"revocation_endpoint":    i.base + "/oauth/revoke",
		"introspection_endpoint": i.base + "/oauth/introspect",
		"jwks_uri":               i.base + "/oauth/jwks",

		"scopes_supported":                 i.cfg.Scopes,
		"response_types_supported":         []string{"code"},
		"response_modes_supported":         []string{"query"},
		"grant_types_supported":            []string{"authorization_code", "refresh_token"},
		"code_challenge_methods_supported": []string{"S256"},

		"token_endpoint_auth_methods_supported":          []string{oauthPublic, oauthBasic, oauthPost},
		"revocation_endpoint_auth_methods_supported":     []string{oauthPublic, oauthBasic, oauthPost},
		"introspection_endpoint_auth_methods_supported":  []string{oauthBasic, oauthPost},
		"authorization_response_iss_parameter_supported": true,
	}}
}

// oauthReply is a JSON response.
type oauthReply struct {
	status int
	body   map[string]any
}

func oauthError(code, description string) oauthReply {
	status := http.StatusBadRequest
	if code == "invalid_client" {
		status = http.StatusUnauthorized
	}
	return oauthReply{status, map[string]any{"error": code, "error_description": description}}
}

// oauthEndpoint is one that programs call, also from a browser's page of any origin.
type oauthEndpoint func(*http.Request) oauthReply

func (e oauthEndpoint) mount(mux *http.ServeMux, method, path string) {
	mux.Handle(method+" "+path, e)
	mux.Handle("OPTIONS "+path, e)
}

func (e oauthEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions {
		h.Set("Access-Control-Allow-Headers", "Authorization, *")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, issuerMaxRequest)
	reply := e(r)
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-store")
	if reply.status == http.StatusUnauthorized {
		h.Set("WWW-Authenticate", `Basic realm="clients"`)
	}
	w.WriteHeader(reply.status)
	_ = json.NewEncoder(w).Encode(reply.body) // the client has gone
}
