package mcpserver

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// guard keeps web pages from reaching a server through their visitor's browser, as they could by
// DNS rebinding. Other clients send no Origin, and the Host that they were given.
type guard struct {
	base    string // the base URL's host and port
	hosts   []string
	origins []string
}

func newGuard(base *url.URL, origins, hosts []string) (*guard, error) {
	g := &guard{base: base.Host, hosts: []string{hostname(base.Host)}, origins: []string{originOf(base)}}
	for _, origin := range origins {
		u, err := url.Parse(strings.TrimSuffix(origin, "/"))
		if err != nil || u.Scheme == "" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) || strings.Contains(u.Host, "*") {
			return nil, fmt.Errorf(`option AllowedOrigins holds %q; give a scheme and a host, such as "https://app.example"`, origin)
		}
		g.origins = append(g.origins, originOf(u))
	}
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, "/* ") {
			return nil, fmt.Errorf(`option AllowedHosts holds %q; give a host name, such as "shop.internal"`, host)
		}
		g.hosts = append(g.hosts, hostname(host))
	}
	return g, nil
}

// originOf spells u's origin as a browser does.
func originOf(u *url.URL) string {
	origin := strings.ToLower(u.Scheme + "://" + u.Host)
	if u.Scheme == "https" && u.Port() == "443" || u.Scheme == "http" && u.Port() == "80" {
		return strings.TrimSuffix(origin, ":"+u.Port())
	}
	return origin
}

func hostname(hostport string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostport}).Hostname()), ".")
}

func isLoopback(hostport string) bool {
	name := hostname(hostport)
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || net.ParseIP(name).IsLoopback()
}

// check refuses a foreign Origin and, on a loopback listener, a foreign Host. It lets the pages
// of an accepted origin read the response.
func (g *guard) check(w http.ResponseWriter, r *http.Request) *ucp.Error {
	if r.Host != g.base {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if local != nil && local.IP.IsLoopback() && !slices.Contains(g.hosts, hostname(r.Host)) && !isLoopback(r.Host) {
			return &ucp.Error{Code: ucp.CodeForbidden, Content: "The Host header is neither that of this server's base URL, nor among its AllowedHosts."}
		}
	}
	origin := httpio.First(r.Header, "Origin")
	if origin == "" {
		return nil
	}
	u, err := url.Parse(origin)
	if err == nil && slices.Contains(g.origins, originOf(u)) {
		h := w.Header()
		h.Set("Access-Control-Allow-Origin", origin)
		h.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After, Request-Id, "+headerSession)
		h.Add("Vary", "Origin")
		return nil
	}
	if err == nil && isLoopback(u.Host) && isLoopback(r.Host) {
		return nil
	}
	return &ucp.Error{Code: ucp.CodeForbidden, Content: "The Origin header is neither that of this server's base URL, nor among its AllowedOrigins."}
}

// preflight answers a browser that asks leave to call, and reports whether r was that.
// It follows check, without whose header the answer allows nothing.
func (g *guard) preflight(w http.ResponseWriter, r *http.Request, methods string) bool {
	if r.Method != http.MethodOptions || r.Header.Get("Origin") == "" {
		return false
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Methods", methods)
	h.Set("Access-Control-Allow-Headers", strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "))
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
