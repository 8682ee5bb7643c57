// Package client calls a UCP merchant, written in any language, over REST or MCP.
//
// [New] reads the merchant's profile. The [Client] then has the methods of the capabilities'
// Service interfaces, with the same types, and [Call] reaches a merchant's own operations. Writes
// carry an idempotency key, so that they are safe to retry, and are retried.
//
// A business outcome with no resource is a [*ucp.Refusal]. A protocol fault is an [*Error], which
// wraps a [*ucp.Error] and, for a 401 or 403, a [*Challenge]. Match them with [errors.As].
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// Transport is a wire.
type Transport string

// The transports that a client speaks.
const (
	REST Transport = agent.REST
	MCP  Transport = agent.MCP
)

// Options configures a [Client]. Only Profile is required.
type Options struct {
	// Profile is the URL of your platform's profile, which merchants fetch or have pinned.
	Profile string
	// Transport is the wire to use. The default is MCP if New was given the MCP endpoint or there
	// is no other, and otherwise REST.
	Transport Transport

	// Token is the shopper's bearer token.
	Token ucp.Secret
	// TokenFunc gives the token instead, before each attempt. It is called concurrently, with the
	// call's context, so one client can serve many shoppers.
	TokenFunc func(context.Context) (ucp.Secret, error)
	// APIKey is sent as X-API-Key.
	APIKey ucp.Secret
	// SigningKey signs every call. Your profile must list its public half.
	SigningKey *signature.Key
	// VerifyResponses checks each signed response against the merchant's keys, and requires a
	// signature on the results of complete_checkout and get_order.
	VerifyResponses bool

	// Attempts is how often a call is tried that meets 429, 503 or a network failure. The default
	// is 3, and 1 turns retries off.
	Attempts int
	// MaxRetryWait bounds the pause before a retry. If Retry-After asks for more, the fault is
	// returned at once. The default is 10 s.
	MaxRetryWait time.Duration
	// MaxResponse bounds a response's body. The default is 8 MiB.
	MaxResponse int64

	// Service names the service of the merchant's own operations. It is needed only when the
	// profile has several of its own, at different endpoints.
	Service string
	// Header is added to each call, for example Accept-Language.
	Header http.Header
	// HTTPClient sends the requests, and is never allowed to follow a redirect. The default has a
	// timeout of one minute. If strangers choose the shop's URL, give one that dials only public
	// addresses: a profile can name any endpoint.
	HTTPClient *http.Client
}

func (o *Options) check() error {
	switch {
	case o.Profile == "":
		return errors.New("Options.Profile is empty; give the URL of your platform's profile")
	case o.Transport != "" && o.Transport != REST && o.Transport != MCP:
		return fmt.Errorf(`Options.Transport is %q; give "rest" or "mcp", or leave it empty`, o.Transport)
	case o.Token != "" && o.TokenFunc != nil:
		return errors.New("Options.Token and Options.TokenFunc are both set; keep one")
	case o.Attempts < 0 || o.MaxRetryWait < 0 || o.MaxResponse < 0:
		return errors.New("Options.Attempts, MaxRetryWait and MaxResponse must not be negative; zero is the default")
	}
	o.Attempts, o.MaxRetryWait = cmp.Or(o.Attempts, 3), cmp.Or(o.MaxRetryWait, 10*time.Second)
	return nil
}

// ErrNotOffered is wrapped by the error for an operation or transport that the merchant's profile
// does not list. Nothing was sent.
var ErrNotOffered = errors.New("not offered by this merchant")

// Client calls one merchant. It is safe for concurrent use, and modifies no request.
type Client struct {
	options Options
	agent   *agent.Agent
	shop    *agent.Shop
	keys    *keyring
	pool    *http.Transport        // nil unless it is our own
	conns   map[string]*agent.Conn // by transport and endpoint
	routes  map[string]route       // by standard operation
	own     route
}

// route is where an operation goes, or why it cannot.
type route struct {
	conn *agent.Conn
	err  error
}

// New fetches a merchant's profile, and settles the version, transport and capabilities to use.
// ShopURL is the shop's origin, its base URL, its MCP endpoint or the profile's own URL: https,
// or http on loopback. A merchant on other releases of UCP only is a [*ucp.Error] with the code
// version_unsupported.
func New(ctx context.Context, shopURL string, options Options) (*Client, error) {
	c := &Client{options: options, conns: map[string]*agent.Conn{}, routes: map[string]route{}}
	if err := c.discover(ctx, shopURL); err != nil {
		_ = c.Close(ctx) // It has no session yet.
		return nil, fmt.Errorf("client: %w", err)
	}
	return c, nil
}

func (c *Client) discover(ctx context.Context, shopURL string) error {
	o := &c.options
	if err := o.check(); err != nil {
		return err
	}
	u, err := agent.ProfileURL(shopURL)
	if err != nil {
		return err
	}
	if shared, ok := http.DefaultTransport.(*http.Transport); ok && o.HTTPClient == nil {
		c.pool = shared.Clone()
		c.pool.MaxIdleConnsPerHost = c.pool.MaxIdleConns // With the usual two, concurrent calls keep dialling.
		o.HTTPClient = &http.Client{Transport: c.pool, Timeout: agent.DefaultTimeout}
	}
	if c.agent, err = agent.New(o.HTTPClient, o.Profile); err != nil {
		return fmt.Errorf("Options.Profile: %w", err)
	}
	c.agent.APIKey, c.agent.Key, c.agent.Header = o.APIKey, o.SigningKey, o.Header.Clone()
	c.agent.Limit = cmp.Or(o.MaxResponse, agent.DefaultLimit)
	if c.shop, err = c.agent.Discover(ctx, u); err != nil {
		return err
	}
	c.keys = newKeyring(c.agent, c.shop)

	transports := c.transports(shopURL)
	for _, row := range standard.Rows() {
		c.routes[row.Name] = route{err: fmt.Errorf("%s %s is %w", row.Capability, ucp.Version, ErrNotOffered)}
		if c.shop.Offers(row.Capability) {
			c.routes[row.Name] = c.route(c.shop.ServiceOf(row.Capability), transports)
		}
	}
	if c.own = c.ownRoute(transports); len(c.conns) == 0 {
		return c.own.err
	}
	return nil
}

// transports returns those that may be used, best first.
func (c *Client) transports(shopURL string) []Transport {
	if c.options.Transport != "" {
		return []Transport{c.options.Transport}
	}
	given := strings.TrimRight(shopURL, "/")
	for _, entries := range c.shop.UCP.Services {
		for _, e := range entries {
			if e.Transport == agent.MCP && strings.TrimRight(e.Endpoint, "/") == given {
				return []Transport{MCP, REST}
			}
		}
	}
	return []Transport{REST, MCP}
}

func (c *Client) route(service string, transports []Transport) route {
	var unsafe error
	for _, transport := range transports {
		endpoint, err := c.shop.Endpoint(service, string(transport))
		if unsafe = cmp.Or(unsafe, err); endpoint != "" {
			key := string(transport) + " " + endpoint
			if c.conns[key] == nil {
				c.conns[key] = c.agent.Connect(string(transport), endpoint)
			}
			return route{conn: c.conns[key]}
		}
	}
	return route{err: cmp.Or(unsafe, fmt.Errorf("the service %.100q over %s is %w", service, transports, ErrNotOffered))}
}

// ownRoute finds where the merchant's own operations go: to its own service, or else with shopping.
func (c *Client) ownRoute(transports []Transport) route {
	if c.options.Service != "" {
		return c.route(c.options.Service, transports)
	}
	services := slices.DeleteFunc(slices.Sorted(maps.Keys(c.shop.UCP.Services)), agent.IsStandard)
	var found *agent.Conn
	for _, service := range services {
		conn := c.route(service, transports).conn
		if found = cmp.Or(found, conn); conn != nil && conn != found {
			return route{err: fmt.Errorf("the merchant has the services %.100q; name one in Options.Service", services)}
		}
	}
	if found == nil {
		return c.route(agent.Shopping, transports)
	}
	return route{conn: found}
}

// Profile returns the merchant's profile, as New read it. Do not modify it.
func (c *Client) Profile() *ucp.Profile { return &c.shop.Profile }

// Offers reports whether the merchant has a capability, such as [ucp.CapCheckout], in a version
// that this client speaks.
func (c *Client) Offers(capability string) bool { return c.shop.Offers(capability) }

// Close ends the client's MCP sessions and its own idle connections, which would otherwise last
// until they expire. A later call opens others.
func (c *Client) Close(ctx context.Context) (err error) {
	for _, conn := range c.conns {
		err = errors.Join(err, conn.Close(ctx))
	}
	if c.pool != nil {
		c.pool.CloseIdleConnections()
	}
	return err
}
