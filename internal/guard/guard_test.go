package guard_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ucpkit/ucpkit/internal/guard"
)

func TestMain(m *testing.M) {
	// net/http reads these once in a process, so a test could not set them.
	_ = os.Setenv("HTTPS_PROXY", "http://proxy.example:3128")
	_ = os.Setenv("NO_PROXY", "none.example")
	goleak.VerifyTestMain(m)
}

// These public addresses are only ever handed to the fake dialer.
const publicV4, publicV6 = "11.22.33.44", "2a00:1::1"

var errNoRoute = errors.New("no route")

// network stands in for DNS and TCP. Every dial is recorded, and leads to the test's own server or nowhere.
type network struct {
	server *httptest.Server

	mu      sync.Mutex
	answers []string
	asked   []string
	dialled []string
}

func (n *network) client(t *testing.T, allowLoopback bool) *guard.Client {
	t.Helper()
	roots := x509.NewCertPool()
	if n.server != nil && n.server.TLS != nil {
		roots.AddCert(n.server.Certificate())
	}
	c := guard.New(guard.Config{AllowLoopback: allowLoopback, RootCAs: roots, Resolve: n.resolve, Dial: n.dial})
	t.Cleanup(c.Close)
	return c
}

func (n *network) resolve(_ context.Context, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.asked = append(n.asked, host)
	if n.answers == nil {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	var addrs []netip.Addr
	for _, answer := range n.answers {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	return addrs, nil
}

func (n *network) dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled = append(n.dialled, addr.String())
	if n.server == nil {
		return nil, errNoRoute
	}
	return new(net.Dialer).DialContext(ctx, "tcp", n.server.Listener.Addr().String())
}

// serveTLS answers as example.com, the name in httptest's certificate.
func serveTLS(t *testing.T, h http.HandlerFunc) *network {
	t.Helper()
	server := httptest.NewUnstartedServer(h)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &network{server: server, answers: []string{publicV4}}
}

func get(c *guard.Client, rawURL string) (status int, err error) {
	req, err := http.NewRequest(http.MethodGet, rawURL, nil)
	if err != nil {
		return 0, err
	}
	res, err := c.Do(req)
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, res.Body)
	return res.StatusCode, err
}

func reason(err error) string {
	if refused, ok := errors.AsType[*guard.RefusedError](err); ok {
		return refused.Reason
	}
	return ""
}

func literal(addr string) string {
	return (&url.URL{Scheme: "https", Host: net.JoinHostPort(addr, "443")}).String()
}

func TestFETCH02_SpecialUseAddressesAreNeverDialled(t *testing.T) {
	for addr := range strings.FieldsSeq(`
		0.0.0.0 0.1.2.3 10.0.0.1 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.9 168.63.129.16 169.254.0.1
		169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.31.196.1 192.52.193.1 192.88.99.1 192.168.1.1
		192.175.48.1 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.255 240.0.0.1 255.255.255.255
		:: ::1 ::a00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b::a00:1 64:ff9b:1::1 100::1
		2001::1 2001:1ff::1 2001:db8::1 2002:a00:1::1 2002:b16:212c::1 2620:4f:8000::1 3fff::1 5f00::1 fc00::1 fd12::1 fe80::1
		fec0::1 ff02::1 fe80::1%eth0 ::1%lo 2a00:1::1%eth0 ::ffff:11.22.33.44%eth0`) {
		loopback := netip.MustParseAddr(addr).IsLoopback()
		for _, allowLoopback := range []bool{false, !loopback} {
			n := &network{answers: []string{addr}}
			c := n.client(t, allowLoopback)
			assert.NotEmpty(t, reason(c.CheckURL(literal(addr))), addr)
			_, err := get(c, literal(addr))
			assert.NotEmpty(t, reason(err), addr)
			_, err = get(c, "https://example.com/")
			assert.NotEmpty(t, reason(err), "resolving to %s", addr)
			n.answers = []string{publicV4, addr}
			_, err = get(c, "https://example.com/")
			assert.NotEmpty(t, reason(err), "resolving also to %s", addr)
			assert.Empty(t, n.dialled, addr)
		}
	}
}

func TestPublicAddressesAreDialledAsResolved(t *testing.T) {
	for addr := range strings.FieldsSeq(`
		9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.17.255.255 198.20.0.0 223.255.255.255
		2001:200::1 2003::1 2a00:1::1 ::ffff:11.22.33.44 64:ff9b::b16:212c`) {
		n := &network{answers: []string{addr}}
		_, err := get(n.client(t, false), "https://example.com:8443/")
		require.ErrorIs(t, err, errNoRoute, addr)
		assert.Equal(t, []string{netip.AddrPortFrom(netip.MustParseAddr(addr).Unmap(), 8443).String()}, n.dialled)
	}
}

func TestCheckURL(t *testing.T) {
	n := new(network)
	strict, local := n.client(t, false), n.client(t, true)
	for rawURL, want := range map[string][2]string{
		"https://a.example/p?q=1":             {"", ""},
		"HTTPS://A.example.:8443":             {"", ""},
		literal(publicV6):                     {"", ""},
		"http://127.0.0.1:8080/p":             {"loopback", ""},
		"https://[::1]/p":                     {"loopback", ""},
		"http://LOCALHOST./p":                 {"loopback", ""},
		"http://agent.localhost/p":            {"loopback", ""},
		"http://a.example/p":                  {"https", "https"},
		"http://localhost.a.example/":         {"https", "https"},
		"http://" + publicV4:                  {"https", "https"},
		"":                                    {"absolute", "absolute"},
		"a.example/p":                         {"absolute", "absolute"},
		"https:a.example":                     {"absolute", "absolute"},
		"file:///p":                           {"absolute", "absolute"},
		"ftp://localhost/p":                   {"absolute", "absolute"},
		"https://u:p@a.example/":              {"user", "user"},
		"https://a.example:0/":                {"port", "port"},
		"https://a.example:65536/":            {"port", "port"},
		"https://a.example/a b":               {"malformed", "malformed"},
		"https://a.example/\r\nX: y":          {"malformed", "malformed"},
		"https://2130706433/":                 {"public", "public"},
		"https://0x7f.1/":                     {"public", "public"},
		"https://127.1./":                     {"public", "public"},
		"https://a..example/":                 {"public", "public"},
		literal("::ffff:" + publicV4):         {"public", "public"},
		literal("64:ff9b::b16:212c"):          {"public", "public"},
		"https://" + strings.Repeat("a", 3e3): {"2048", "2048"},
	} {
		for i, c := range []*guard.Client{strict, local} {
			if err := c.CheckURL(rawURL); want[i] == "" {
				require.NoError(t, err, rawURL)
			} else {
				assert.Contains(t, reason(err), want[i], rawURL)
			}
		}
	}
	assert.Empty(t, n.asked)
}

func TestFETCH02_EachConnectionIsCheckedAnew(t *testing.T) {
	n := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
	c := n.client(t, false)
	status, err := get(c, "https://example.com/")
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, status)

	n.answers = []string{"10.0.0.1"}
	_, private := get(c, "https://example.com/")
	n.answers = nil
	_, unknown := get(c, "https://example.com/")
	assert.Equal(t, []string{publicV4 + ":443"}, n.dialled)
	assert.Len(t, n.asked, 3, "one answer for each connection")
	require.ErrorContains(t, private, "resolves to 10.0.0.1")
	assert.NotEmpty(t, reason(private))
	assert.Equal(t, reason(private), reason(unknown), "a stranger cannot tell which private names exist")
}

func TestFETCH02_NoRedirectAndNoProxy(t *testing.T) {
	n := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://other.example/", http.StatusFound)
	})
	status, err := get(n.client(t, false), "https://example.com/")
	require.NoError(t, err)
	assert.Equal(t, http.StatusFound, status)
	assert.Equal(t, []string{"example.com"}, n.asked)
}

func TestCertificatesAreVerifiedAndErrorsOmitThePath(t *testing.T) {
	n := serveTLS(t, func(http.ResponseWriter, *http.Request) {})
	_, err := get(n.client(t, false), "https://other.example/hooks/s3cret?token=s3cret")
	require.ErrorContains(t, err, "certificate")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestPlainHTTPGoesToLoopbackOnly(t *testing.T) {
	n := &network{answers: []string{publicV4}}
	c := n.client(t, true)
	_, err := get(c, "http://localhost/")
	assert.NotEmpty(t, reason(err))
	assert.Empty(t, n.dialled)
}

func TestTheRealDialerReachesLoopbackOnlyWhenAllowed(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	strict, local := guard.New(guard.Config{}), guard.New(guard.Config{AllowLoopback: true})
	defer strict.Close()

	_, err := get(strict, server.URL)
	assert.Contains(t, reason(err), "loopback")
	_, err = get(local, server.URL)
	require.NoError(t, err)
	local.Close()
	_, err = get(local, server.URL)
	require.ErrorIs(t, err, net.ErrClosed)
	assert.EqualValues(t, 1, calls.Load())
}

func TestAFewAddressesAreTriedByTurnsOfFamily(t *testing.T) {
	n := &network{answers: []string{"2a00:1::1", "2a00:1::2", "2a00:1::3", "11.0.0.1", "11.0.0.2", "11.0.0.3"}}
	_, err := get(n.client(t, false), "https://example.com/")
	require.ErrorIs(t, err, errNoRoute)
	assert.Equal(t, []string{"[2a00:1::1]:443", "11.0.0.1:443", "[2a00:1::2]:443", "11.0.0.2:443"}, n.dialled)
}

// answering returns a connection in memory whose peer answers with text, and then only listens.
func answering(text string, closed func()) net.Conn {
	ours, theirs := net.Pipe()
	go func() {
		defer closed()
		_, _ = theirs.Read(make([]byte, 8192))
		_, _ = io.WriteString(theirs, text)
		_, _ = io.Copy(io.Discard, theirs)
	}()
	return ours
}

func TestFETCH03_NothingHangs(t *testing.T) {
	hang := func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	say := func(text string) func(context.Context, netip.AddrPort) (net.Conn, error) {
		return func(context.Context, netip.AddrPort) (net.Conn, error) { return answering(text, func() {}), nil }
	}
	for name, c := range map[string]struct {
		url  string
		dial func(context.Context, netip.AddrPort) (net.Conn, error)
	}{
		"dial":      {literal(publicV4), hang},
		"handshake": {literal(publicV4), say("")},
		"header":    {"http://127.0.0.1/", say("HTTP/1.1 200 OK\r\n")},
		"body":      {"http://127.0.0.1/", say("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")},
	} {
		// The bubble's clock is a fake, and it fails the test if a goroutine is left behind.
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := get(guard.New(guard.Config{AllowLoopback: true, Resolve: new(network).resolve, Dial: c.dial}), c.url)
			require.Error(t, err, name)
			assert.Equal(t, 10*time.Second, time.Since(start), name)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		start, c := time.Now(), guard.New(guard.Config{Resolve: new(network).resolve, Dial: hang})
		time.AfterFunc(time.Second, c.Close)
		_, err := get(c, literal(publicV4))
		require.Error(t, err)
		assert.Equal(t, time.Second, time.Since(start), "Close ends a dial")
	})
}

func TestIdleConnectionsAreFewAndShortLived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var open atomic.Int32
		dial := func(context.Context, netip.AddrPort) (net.Conn, error) {
			open.Add(1)
			return answering("HTTP/1.1 204 No Content\r\n\r\n", func() { open.Add(-1) }), nil
		}
		c := guard.New(guard.Config{AllowLoopback: true, Resolve: new(network).resolve, Dial: dial})
		for port := range 500 {
			_, err := get(c, fmt.Sprint("http://127.0.0.1:", 1+port))
			require.NoError(t, err)
		}
		synctest.Wait()
		assert.EqualValues(t, 64, open.Load())
		time.Sleep(time.Minute)
		assert.Zero(t, open.Load())
	})
}

func FuzzCheckURL(f *testing.F) {
	for _, seed := range []string{"https://a.example/p", "https://[fe80::1%25eth0]/", "https://１０.０.０.１/", "http://localhost", "https://./"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rawURL string) {
		n := &network{answers: []string{"10.0.0.1"}}
		c := n.client(t, false)
		if c.CheckURL(rawURL) != nil {
			return
		}
		assert.True(t, strings.HasPrefix(strings.ToLower(rawURL), "https://"))
		_, _ = get(c, rawURL)
		for _, dialled := range n.dialled {
			addr := netip.MustParseAddrPort(dialled).Addr()
			assert.True(t, addr.IsGlobalUnicast() && !addr.IsPrivate() && addr.Zone() == "", dialled)
		}
	})
}
