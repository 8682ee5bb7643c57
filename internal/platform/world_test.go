package platform_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	agentURL = "https://agent.example/.well-known/ucp"
	recipes  = "com.example.shopping.recipes"
	pairings = "com.example.shopping.pairings"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// offered lists an extension before its parent, so that pruning takes several rounds.
func offered() []ucp.Capability {
	return []ucp.Capability{
		{Name: pairings, Version: "2026-01-01", Extends: []string{recipes}},
		{Name: recipes, Version: "2026-01-01", Extends: []string{ucp.CapCart}},
		{Name: ucp.CapCart, Version: ucp.Version},
		{Name: ucp.CapCheckout, Version: ucp.Version},
		{Name: ucp.CapDiscount, Version: ucp.Version, Extends: []string{ucp.CapCart, ucp.CapCheckout}},
		{Name: ucp.CapOrder, Version: ucp.Version},
	}
}

// world is a registry and the whole internet that it can reach, in memory. Names resolve to one
// made-up public address, but for private.example and unknown.example, and every connection is a
// pipe to the world's own server.
type world struct {
	*platform.Registry
	t       *testing.T
	log     bytes.Buffer
	dials   atomic.Int64
	down    atomic.Bool // Connections are refused.
	handler atomic.Value

	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// inWorld runs a test on a fake clock, and fails it if a goroutine outlives the registry.
func inWorld(t *testing.T, cfg platform.Config, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, conns: make(chan net.Conn), closed: make(chan struct{})}
		w.publish(profileJSON(ucp.CapCart))

		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{DNSNames: []string{"*.example"}, NotAfter: time.Now().AddDate(1, 0, 0)}
		der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
		roots := x509.NewCertPool()
		roots.AddCert(must(x509.ParseCertificate(der)))
		server := &http.Server{
			ErrorLog: log.New(io.Discard, "", 0),
			Handler:  http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { w.handler.Load().(http.HandlerFunc)(rw, r) }),
		}
		go func() {
			_ = server.Serve(tls.NewListener(listener{w}, &tls.Config{
				Certificates:     []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
				CurvePreferences: []tls.CurveID{tls.X25519}, SessionTicketsDisabled: true,
			}))
		}()

		cfg.Client = guard.New(guard.Config{RootCAs: roots, Resolve: resolve, Dial: w.dial})
		cfg.Offered, cfg.BaseURL = offered(), must(url.Parse("https://shop.example/ucp"))
		cfg.Logger = slog.New(slog.NewTextHandler(&w.log, nil))
		w.Registry = must(platform.New(cfg))
		defer func() {
			w.Close()
			cfg.Client.Close()
			_ = listener{w}.Close()
			_ = server.Close()
			time.Sleep(time.Minute) // Lets slow handlers end.
		}()
		test(w)
	})
}

func resolve(_ context.Context, host string) ([]netip.Addr, error) {
	switch host {
	case "private.example":
		return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
	case "unknown.example":
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	return []netip.Addr{netip.MustParseAddr("11.22.33.44")}, nil
}

func (w *world) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	w.dials.Add(1)
	if w.down.Load() {
		return nil, errors.New("connection refused")
	}
	ours, theirs := socketPair()
	select {
	case w.conns <- theirs:
		return ours, nil
	case <-w.closed:
		_, _ = ours.Close(), theirs.Close()
		return nil, net.ErrClosed
	}
}

// socketPair is net.Pipe with a buffer each way. Without one, TLS peers that close together block
// each other while net/http holds a mutex, and a goroutine waiting for that stops the fake clock.
func socketPair() (net.Conn, net.Conn) {
	a, nearA := net.Pipe()
	b, nearB := net.Pipe()
	relay(nearA, nearB)
	relay(nearB, nearA)
	return a, b
}

func relay(from, to net.Conn) {
	chunks := make(chan []byte, 16)
	go func() {
		defer close(chunks)
		for buf := make([]byte, 4096); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			chunks <- bytes.Clone(buf[:n])
		}
	}()
	go func() {
		defer to.Close()
		for chunk := range chunks {
			_, _ = to.Write(chunk) // Once the peer has closed, the rest is dropped.
		}
	}()
}

type listener struct{ w *world }

func (l listener) Addr() net.Addr { return &net.TCPAddr{} }

func (l listener) Close() error {
	l.w.once.Do(func() { close(l.w.closed) })
	return nil
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.w.conns:
		return conn, nil
	case <-l.w.closed:
		return nil, net.ErrClosed
	}
}

func (w *world) serve(h http.HandlerFunc) { w.handler.Store(h) }

// publish answers every URL with that body, and those pairs of header and value.
func (w *world) publish(body string, header ...string) { w.serve(document(body, header...)) }

func document(body string, header ...string) http.HandlerFunc {
	return func(rw http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			rw.Header().Set(header[i], header[i+1])
		}
		_, _ = io.WriteString(rw, body)
	}
}

func status(code int) http.HandlerFunc {
	return func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Location", "https://other.example/")
		http.Error(rw, "internal-detail", code)
	}
}

func silence(_ http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler) // Returning would send a 200, which a closing client may still read.
}

// identify makes an unsigned call.
func (w *world) identify(profile string) (ucp.Platform, error) {
	p, _, err := w.Identify(w.t.Context(), &ucp.Inbound{Transport: "rest", Profile: profile})
	return p, err
}

// code returns how an unsigned call fails, or "".
func (w *world) code(profile string) ucp.Code {
	_, err := w.identify(profile)
	return codeOf(w.t, err)
}

// signed makes a call that is signed with key, and returns how it fails, or "".
func (w *world) signed(profile string, key *signature.Key) ucp.Code {
	_, signed, err := w.Identify(w.t.Context(), signedCall(profile, key))
	require.Equal(w.t, err == nil, signed)
	return codeOf(w.t, err)
}

func signedCall(profile string, key *signature.Key) *ucp.Inbound {
	body := []byte(`{"line_items":[]}`)
	r := httptest.NewRequest(http.MethodPost, "https://shop.example/ucp/carts", nil)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("UCP-Agent", fmt.Sprintf("profile=%q", profile))
	must(0, key.SignRequest(r, body))
	return &ucp.Inbound{Transport: "rest", Profile: profile, HTTP: r, Path: "/ucp/carts", Body: body}
}

func faultOf(tb testing.TB, err error) *ucp.Error {
	tb.Helper()
	var fault *ucp.Error
	require.ErrorAs(tb, err, &fault)
	return fault
}

func codeOf(tb testing.TB, err error) ucp.Code {
	tb.Helper()
	if err == nil {
		return ""
	}
	return faultOf(tb, err).Code
}

// profileJSON lists capabilities as real platforms do, with a version only.
func profileJSON(names ...string) string {
	for i, name := range names {
		version := ucp.Version
		if !strings.HasPrefix(name, "dev.ucp.") {
			version = "2026-01-01"
		}
		names[i] = fmt.Sprintf(`%q:[{"version":%q}]`, name, version)
	}
	return withCapabilities(strings.Join(names, ","))
}

// withCapabilities wraps members of ucp.capabilities, in which V stands for the protocol's version.
func withCapabilities(members string) string {
	return strings.ReplaceAll(`{"ucp":{"version":"V","capabilities":{`+members+`}}}`, `"V"`, `"`+ucp.Version+`"`)
}

func withKeys(profile string, keys ...*signature.Key) string {
	list := []string{`{"kid":"rsa","kty":"RSA","n":"AQAB","e":"AQAB"}`, `{"kid":"odd","kty":"X","x":[1]}`, `7`, `null`}
	for _, key := range keys {
		list = append(list, string(must(ucp.Marshal(new(key.Public())))))
	}
	return `{"keys":[` + strings.Join(list, ",") + `],` + profile[1:]
}

func withOrderConfig(config string) string {
	return withCapabilities(`"dev.ucp.shopping.order":[{"version":"V","config":` + config + `}]`)
}
