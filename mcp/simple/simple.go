// Package simple offers a merchant to any MCP assistant as four flat tools: ucp_search_products,
// ucp_get_product, ucp_create_checkout and ucp_complete_checkout. They have decimal prices, and
// no envelope, profile or idempotency key.
//
// The tools are no part of the UCP specification. They are an adapter: each makes ordinary UCP
// calls through the server's pipeline, as the same caller, from a platform of its own. They have
// an endpoint of their own too, so that an agent that speaks UCP never sees two sets of tools.
package simple

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/ucp"
)

// Transport serves the flat tools. Add it to the server's Options.Transports, beside the others.
// It lists only the tools whose capability is wired.
type Transport struct {
	// Prefix holds the endpoints, below the base URL: streamable HTTP at mcp, HTTP+SSE at sse,
	// and the manifest at tools.json. The default is "/simple".
	Prefix string
	// Categories, if set, is the resource ucp://catalog/categories, which anyone may read.
	Categories catalog.CategoryLister
	// PaymentHandlerID is the handler that payment tokens belong to. It is needed only if
	// checkouts offer several.
	PaymentHandlerID string
	// AllowedOrigins and AllowedHosts are as in mcp.Transport.
	AllowedOrigins, AllowedHosts []string
}

// adapter is the tools of one server.
type adapter struct {
	Transport
	host      *ucp.Host
	endpoints map[string]*ucp.Endpoint
	tools     []mcpserver.Tool
}

func (t Transport) adapt(host *ucp.Host) (*adapter, *mcpserver.Server, error) {
	if host.RequireSignatures {
		return nil, nil, errors.New("simple.Transport: assistants do not sign, so it cannot be used with RequireSignatures; drop one of the two")
	}
	a := &adapter{Transport: t, host: host, endpoints: map[string]*ucp.Endpoint{}}
	for _, e := range host.Endpoints {
		a.endpoints[e.Name] = e
	}
	err := errors.Join(
		addTool(a, &catalog.OpSearch.Operation, searchTool, (*session).search),
		addTool(a, &catalog.OpProduct.Operation, productTool, (*session).product),
		addTool(a, &checkout.OpCreate.Operation, createTool, (*session).create),
		addTool(a, &checkout.OpComplete.Operation, completeTool, (*session).complete),
	)
	var resources []mcpserver.Resource
	if t.Categories != nil {
		resources = append(resources, a.categories())
	}
	return a, mcpserver.New(host, a.tools, resources...), err
}

// Attach returns the transport's routes and its part of the profile. The server calls it.
func (t Transport) Attach(host *ucp.Host) (*ucp.Binding, error) {
	a, server, err := t.adapt(host)
	if err != nil {
		return nil, err
	}
	prefix := path.Join("/", cmp.Or(t.Prefix, "/simple"))
	binding, err := server.Bind(mcpserver.HTTP{
		Cancellable: true, Path: path.Join(prefix, "mcp"), SSEPath: path.Join(prefix, "sse"), AllowedOrigins: t.AllowedOrigins, AllowedHosts: t.AllowedHosts,
	})
	if err != nil {
		return nil, fmt.Errorf("simple.Transport: %w", err)
	}
	manifest, err := a.manifest(path.Join(prefix, "tools.json"))
	if err != nil {
		return nil, err
	}
	binding.Routes = append(binding.Routes, manifest)
	binding.Profile = ucp.Extra{"transports": map[string]any{"mcp": map[string]string{
		"server_url":       host.BaseURL.String() + binding.Path,
		"tools_manifest":   host.BaseURL.String() + manifest.Path,
		"protocol_version": "2024-11-05", // The oldest that is served, which every client knows.
	}}}
	return binding, nil
}

// manifest serves the definitions of tools/list as a plain document.
func (a *adapter) manifest(at string) (ucp.Route, error) {
	type entry struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		InputSchema any    `json:"input_schema"`
	}
	var entries []entry
	for _, tool := range a.tools {
		entries = append(entries, entry{tool.Definition.Name, tool.Definition.Description, tool.Definition.InputSchema})
	}
	body, err := json.Marshal(map[string][]entry{"tools": entries})
	serve := httpio.Document(body)
	return ucp.Route{Path: at, Serve: func(w http.ResponseWriter, r *http.Request, _ ucp.Match) { serve(w, r) }}, err
}

// ServeStdio serves the tools on standard input and output, which nothing else may use, until
// the input ends or ctx is done. Calls are made with that bearer token, or as a guest if it is
// empty.
func (t Transport) ServeStdio(ctx context.Context, host *ucp.Host, token string) error {
	_, server, err := t.adapt(host)
	if err != nil {
		return err
	}
	return server.ServeLines(ctx, os.Stdin, os.Stdout, ucp.Credentials{Bearer: ucp.Secret(strings.TrimSpace(token))})
}
