package ucptest

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ucpkit/ucpkit/internal/agent"
)

// errOtherHost stops a request that would leave the process, when nothing allows that.
var errOtherHost = errors.New("is not one of the handler's hosts, and no HTTPClient was given")

// web routes a run's requests: to the handler if it has the host, and otherwise to the network.
type web struct {
	handler http.Handler
	hosts   map[string]bool
	outside http.RoundTripper // nil keeps everything in process
	profile *url.URL
}

func newWeb(c *Config, profile *url.URL) *web {
	w := &web{handler: c.Handler, hosts: map[string]bool{strings.ToLower(profile.Host): true}, profile: profile}
	if c.HTTPClient != nil {
		w.outside = c.HTTPClient.Transport
	}
	if w.outside == nil && (c.HTTPClient != nil || c.Handler == nil) {
		w.outside = http.DefaultTransport
	}
	return w
}

// own gives the handler the host of an endpoint.
func (w *web) own(endpoint string) {
	if u, err := url.Parse(endpoint); err == nil {
		w.hosts[strings.ToLower(u.Host)] = true
	}
}

// secure reports whether a link is https, or http on loopback like the shop itself.
func (w *web) secure(link string) bool {
	u, err := url.Parse(link)
	return err == nil && agent.CheckURL(u, w.profile) == nil
}

func (w *web) client() *http.Client { return &http.Client{Transport: w, Timeout: requestTimeout} }

func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case w.handler != nil && w.hosts[strings.ToLower(r.URL.Host)]:
		return serve(w.handler, r)
	case w.outside == nil:
		return nil, fmt.Errorf("%s %w", r.URL.Host, errOtherHost)
	}
	return w.outside.RoundTrip(r)
}

// serve hands a request to a handler as a server would.
func serve(handler http.Handler, out *http.Request) (res *http.Response, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	r := out.Clone(out.Context())
	r.Host, r.RequestURI, r.RemoteAddr = out.URL.Host, out.URL.RequestURI(), "127.0.0.1:1"
	r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.1", 1, 1
	if r.URL, err = url.ParseRequestURI(r.RequestURI); err != nil {
		return nil, err
	}
	if r.Body == nil {
		r.Body = http.NoBody
	}
	if out.URL.Scheme == "https" {
		r.TLS = &tls.ConnectionState{Version: tls.VersionTLS13, HandshakeComplete: true, ServerName: out.URL.Hostname()}
	}
	w := &recorder{header: http.Header{}}
	handler.ServeHTTP(w, r)
	w.Flush()
	return &http.Response{StatusCode: cmp.Or(w.status, http.StatusOK), Header: w.sent, Body: io.NopCloser(&w.body), ContentLength: -1, Request: out}, nil
}

// recorder stands in for httptest's, whose package a command should not link.
type recorder struct {
	header, sent http.Header
	status       int
	body         bytes.Buffer
}

func (w *recorder) Header() http.Header { return w.header }

func (w *recorder) WriteHeader(status int) {
	if w.sent == nil && status >= http.StatusOK {
		w.status, w.sent = status, w.header.Clone()
	}
}

func (w *recorder) Flush() { w.WriteHeader(http.StatusOK) }

func (w *recorder) Write(p []byte) (int, error) {
	if w.Flush(); w.body.Len() > agent.DefaultLimit {
		return 0, agent.ErrTooLarge
	}
	return w.body.Write(p)
}
