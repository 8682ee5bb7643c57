package example

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
)

// Profile is the platform that the example pins.
const Profile = "https://platform.example/profiles/grocery-agent.json"

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// operations gives each operation's REST route, and the MCP argument that holds its payload.
var operations = map[string]struct{ method, path, argument string }{
	"search_locations":  {"POST", "/locations/search", "location"},
	"lookup_locations":  {"POST", "/locations/lookup", "location"},
	"search_catalog":    {"POST", "/catalog/search", "catalog"},
	"lookup_catalog":    {"POST", "/catalog/lookup", "catalog"},
	"get_product":       {"POST", "/catalog/product", "catalog"},
	"create_cart":       {"POST", "/carts", "cart"},
	"get_cart":          {"GET", "/carts/{id}", ""},
	"update_cart":       {"PUT", "/carts/{id}", "cart"},
	"cancel_cart":       {"POST", "/carts/{id}/cancel", ""},
	"create_checkout":   {"POST", "/checkout-sessions", "checkout"},
	"get_checkout":      {"GET", "/checkout-sessions/{id}", ""},
	"update_checkout":   {"PUT", "/checkout-sessions/{id}", "checkout"},
	"complete_checkout": {"POST", "/checkout-sessions/{id}/complete", "checkout"},
	"cancel_checkout":   {"POST", "/checkout-sessions/{id}/cancel", ""},
	"get_order":         {"GET", "/orders/{id}", ""},
}

// Agent makes raw calls to a running example.
type Agent struct {
	URL string
	// Wire is shoptest.REST or shoptest.MCP.
	Wire string
	// Token is the bearer token, or empty for a guest.
	Token string
	// Profile defaults to the pinned one.
	Profile string
}

// Agent returns an agent of the process.
func (p *Process) Agent(wire, token string) Agent { return Agent{URL: p.URL, Wire: wire, Token: token} }

// Call makes a call, and requires an answer that, unless it is a fault, the published schemas accept.
func (a Agent) Call(tb testing.TB, operation string, args shoptest.Args) shoptest.Response {
	tb.Helper()
	res, err := a.Try(tb.Context(), operation, args)
	require.NoError(tb, err)
	if res.Status < http.StatusBadRequest && res.RPCCode == 0 {
		oracle.RequireResponse(tb, operation, res.Body)
	}
	return res
}

// Try makes a call to a process that may be down, from any goroutine, and checks nothing.
func (a Agent) Try(ctx context.Context, operation string, args shoptest.Args) (shoptest.Response, error) {
	r, err := a.Request(ctx, operation, args)
	if err != nil {
		return shoptest.Response{}, err
	}
	return a.Send(r)
}

// Request returns the HTTP request for a call.
func (a Agent) Request(ctx context.Context, operation string, args shoptest.Args) (*http.Request, error) {
	op, ok := operations[operation]
	if !ok {
		return nil, fmt.Errorf("no operation is named %q", operation)
	}
	profile := cmp.Or(a.Profile, Profile)
	method, path, body := op.method, strings.Replace(op.path, "{id}", url.PathEscape(args.ID), 1), args.Body
	header := http.Header{"Content-Type": {"application/json"}}
	if a.Wire == shoptest.MCP {
		meta := map[string]any{"ucp-agent": map[string]string{"profile": profile}}
		arguments := map[string]any{"meta": meta}
		if args.Key != "" {
			meta["idempotency-key"] = args.Key
		}
		if strings.Contains(op.path, "{id}") {
			arguments["id"] = args.ID
		}
		if op.argument != "" {
			arguments[op.argument] = json.RawMessage(cmp.Or(args.Body, "{}"))
		}
		call, err := json.Marshal(map[string]any{
			"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": operation, "arguments": arguments},
		})
		if err != nil {
			return nil, err
		}
		method, path, body = http.MethodPost, "/mcp", string(call)
	} else {
		header.Set("UCP-Agent", fmt.Sprintf("profile=%q", profile))
		if args.Key != "" {
			header.Set("Idempotency-Key", args.Key)
		}
	}
	if a.Token != "" {
		header.Set("Authorization", "Bearer "+a.Token)
	}
	r, err := http.NewRequestWithContext(ctx, method, a.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = header
	return r, nil
}

// Send sends a request, and takes any JSON-RPC wrapping off the answer.
func (a Agent) Send(r *http.Request) (shoptest.Response, error) {
	answer, err := client.Do(r)
	if err != nil {
		return shoptest.Response{}, err
	}
	defer answer.Body.Close()
	res := shoptest.Response{Status: answer.StatusCode, Header: answer.Header}
	if res.Body, err = io.ReadAll(answer.Body); err != nil || a.Wire != shoptest.MCP {
		return res, err
	}
	var rpc struct {
		Result struct{ StructuredContent json.RawMessage }
		Error  struct {
			Code int
			Data json.RawMessage
		}
	}
	if err := json.Unmarshal(res.Body, &rpc); err != nil {
		return res, fmt.Errorf("%d %s: %w", res.Status, res.Body, err)
	}
	res.Body, res.RPCCode = slices.Concat(rpc.Result.StructuredContent, rpc.Error.Data), rpc.Error.Code
	return res, nil
}
