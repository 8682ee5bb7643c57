package ucptest

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/guard"
)

// Ways in which a client authenticates.
const (
	oauthPublic = "none"
	oauthBasic  = "client_secret_basic"
	oauthPost   = "client_secret_post"
)

type oauthClient struct {
	id, name, secret string
	// method is the one it declared when it registered. A configured client has none.
	method    string
	redirects []string
}

func (i *Issuer) client(id string) *oauthClient {
	if c := i.clients[id]; c != nil {
		return c
	}
	c, _ := i.registered.Get(id)
	return c
}

// register is the endpoint of RFC 7591.
func (i *Issuer) register(r *http.Request) oauthReply {
	var asked struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
		Method    string   `json:"token_endpoint_auth_method"`
	}
	if json.NewDecoder(r.Body).Decode(&asked) != nil {
		return oauthError("invalid_client_metadata", "Send the client's metadata as a JSON object of up to 8 KiB.")
	}
	if len(asked.Redirects) == 0 {
		return oauthError("invalid_redirect_uri", "Give at least one URI in redirect_uris.")
	}
	if err := checkRedirectURIs(asked.Redirects); err != nil {
		return oauthError("invalid_redirect_uri", err.Error())
	}
	c := &oauthClient{id: rand.Text(), name: cmp.Or(asked.Name, "An application"), method: cmp.Or(asked.Method, oauthBasic), redirects: asked.Redirects}
	body := map[string]any{
		"client_id": c.id, "client_id_issued_at": time.Now().Unix(), "client_name": c.name,
		"redirect_uris": c.redirects, "token_endpoint_auth_method": c.method,
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
	}
	switch c.method {
	case oauthPublic:
	case oauthBasic, oauthPost:
		c.secret = rand.Text()
		body["client_secret"], body["client_secret_expires_at"] = c.secret, 0
	default:
		return oauthError("invalid_client_metadata", "token_endpoint_auth_method must be none, client_secret_basic or client_secret_post.")
	}
	i.registered.Add(c.id, c)
	return oauthReply{http.StatusCreated, body}
}

func checkRedirectURIs(uris []string) error {
	for _, uri := range uris {
		u, err := url.Parse(uri)
		if err != nil || strings.Contains(uri, "#") || u.User != nil || u.Opaque != "" ||
			slices.Contains([]string{"", "javascript", "vbscript", "data", "blob", "file"}, u.Scheme) ||
			u.Scheme == "https" && u.Host == "" || u.Scheme == "http" && !guard.IsLoopback(u.Hostname()) {
			return errors.New("a redirect URI must be https, http on loopback or an app's own scheme, and have no fragment")
		}
	}
	return nil
}

// mayRedirectTo matches exactly, but for the port of a loopback address (RFC 8252, section 7.3).
func (c *oauthClient) mayRedirectTo(uri string) bool {
	portless := func(uri string) string {
		u, err := url.Parse(uri)
		if err != nil || u.Hostname() != "127.0.0.1" && u.Hostname() != "::1" {
			return uri
		}
		return strings.Replace(uri, "//"+u.Host, "//"+strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
	}
	return slices.ContainsFunc(c.redirects, func(known string) bool { return portless(known) == portless(uri) })
}

// forClient returns an endpoint that reads a form and authenticates its sender.
func (i *Issuer) forClient(serve func(*oauthClient, url.Values) oauthReply) oauthEndpoint {
	return func(r *http.Request) oauthReply {
		if r.ParseForm() != nil || len(r.PostForm) == 0 || repeatsParameter(r.PostForm) {
			return oauthError("invalid_request", "Send an application/x-www-form-urlencoded body of up to 8 KiB, with no parameter twice.")
		}
		id, secret, method := r.PostForm.Get("client_id"), r.PostForm.Get("client_secret"), oauthPost
		if user, password, ok := r.BasicAuth(); ok {
			id, _ = url.QueryUnescape(user) // what cannot be decoded matches no client
			secret, _ = url.QueryUnescape(password)
			method = oauthBasic
		}
		if secret == "" {
			method = oauthPublic
		}
		c := i.client(id)
		if c == nil || subtle.ConstantTimeCompare([]byte(secret), []byte(c.secret)) != 1 || cmp.Or(c.method, method) != method {
			return oauthError("invalid_client", "The client is unknown, or did not authenticate as it registered to.")
		}
		return serve(c, r.PostForm)
	}
}

func repeatsParameter(form url.Values) bool {
	for name, values := range form {
		if len(values) > 1 && name != "resource" {
			return true
		}
	}
	return false
}
