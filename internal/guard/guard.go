// Package guard is the HTTP client for URLs that strangers give us: platforms' profiles and
// webhooks. It speaks https to public addresses only, follows no redirect and uses no proxy. It
// resolves each name itself and dials the very address that it checked, so a name that changes
// its answer gains nothing.
package guard

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

const (
	defaultTimeout = 10 * time.Second
	// attemptTimeout is how long one address has to accept, when there is another to try.
	attemptTimeout = 2 * time.Second
)

// Config adjusts a [Client]. The zero value is for production.
type Config struct {
	// AllowLoopback admits this machine's loopback addresses, and plain http to them.
	AllowLoopback bool
	// Timeout bounds an exchange, from resolving to the end of the body. The default is 10 seconds.
	Timeout time.Duration
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
	// Resolve replaces the system's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial replaces the TCP dialer. It is given only addresses that have passed the check.
	Dial func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
}

// Client is safe for concurrent use.
type Client struct {
	cfg           Config
	secure, plain *http.Client
	open          context.Context // Ends at Close.
	cancel        context.CancelFunc
}

// New returns a client. It holds no goroutine or connection until it is used.
func New(cfg Config) *Client {
	cfg.Timeout = cmp.Or(cfg.Timeout, defaultTimeout)
	if cfg.Resolve == nil {
		cfg.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if cfg.Dial == nil {
		cfg.Dial = func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
		}
	}
	c := &Client{cfg: cfg}
	c.open, c.cancel = context.WithCancel(context.Background())
	c.secure, c.plain = c.client(c.allowed), c.client(c.allowedLoopback)
	return c
}

// client speaks HTTP/1.1 alone, whose idle connections the transport can count and close.
func (c *Client) client(allowed func(netip.Addr) bool) *http.Client {
	return &http.Client{
		Timeout:       c.cfg.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				return c.dial(ctx, address, allowed)
			},
			TLSClientConfig:        &tls.Config{RootCAs: c.cfg.RootCAs, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    c.cfg.Timeout,
			MaxIdleConns:           64,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: 32 << 10,
		},
	}
}

// Do sends a request as [http.Client.Do] does, but returns a redirect as the response. The caller
// bounds how much of the body it reads. The error is a [*RefusedError] when the URL or its host's
// addresses are at fault. It never holds the URL's path or query, where secrets may sit.
func (c *Client) Do(r *http.Request) (*http.Response, error) {
	if err := c.check(r.URL); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	client := c.secure
	if r.URL.Scheme == "http" {
		client = c.plain
	}
	res, err := client.Do(r)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return res, err
}

// Close drops idle connections, ends dials under way and fails later ones. An exchange that has
// its connection ends with its own context.
func (c *Client) Close() {
	c.cancel()
	c.secure.CloseIdleConnections()
	c.plain.CloseIdleConnections()
}

func (c *Client) dial(ctx context.Context, address string, allowed func(netip.Addr) bool) (net.Conn, error) {
	if c.open.Err() != nil {
		return nil, net.ErrClosed
	}
	// The transport lets a dial outlive its request, so it needs bounds of its own.
	ctx, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()

	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, err
	}
	addrs, err := c.resolve(ctx, host, allowed)
	if err != nil {
		return nil, err
	}
	last := len(addrs) - 1
	for _, addr := range addrs[:last] {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		conn, err := c.cfg.Dial(attempt, netip.AddrPortFrom(addr, uint16(port)))
		cancel()
		if err == nil || ctx.Err() != nil {
			return conn, err
		}
	}
	return c.cfg.Dial(ctx, netip.AddrPortFrom(addrs[last], uint16(port)))
}

// resolve returns some of host's addresses in the order to try them, provided that all are allowed.
func (c *Client) resolve(ctx context.Context, host string, allowed func(netip.Addr) bool) ([]netip.Addr, error) {
	var addrs []netip.Addr
	literal, err := netip.ParseAddr(host)
	if err == nil {
		addrs = []netip.Addr{literal}
	} else if addrs, err = c.cfg.Resolve(ctx, host); err != nil {
		if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsNotFound {
			return nil, fmt.Errorf("resolve %s: %w", host, err)
		}
	}
	if len(addrs) == 0 {
		return nil, &RefusedError{Reason: reasonHost, detail: host + " has no address"}
	}
	for _, addr := range addrs {
		if !allowed(destination(addr)) {
			return nil, &RefusedError{Reason: reasonHost, detail: fmt.Sprintf("%s resolves to %s", host, addr)}
		}
	}
	return attempts(addrs), nil
}

// attempts takes two addresses of each family, alternating, so that a dead route to one family
// costs one attempt and a long answer costs no more than a short one.
func attempts(addrs []netip.Addr) []netip.Addr {
	var first, other, order []netip.Addr
	for _, addr := range addrs {
		if addr = addr.Unmap(); addr.Is4() == addrs[0].Unmap().Is4() {
			first = append(first, addr)
		} else {
			other = append(other, addr)
		}
	}
	for i := range 2 {
		for _, family := range [][]netip.Addr{first, other} {
			if i < len(family) {
				order = append(order, family[i])
			}
		}
	}
	return order
}
