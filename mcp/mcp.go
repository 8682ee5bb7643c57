// Package mcp serves a merchant's operations as Model Context Protocol tools, as UCP's MCP
// binding lays them out: over streamable HTTP and HTTP+SSE ([Transport]), over standard input and
// output ([ServeStdio]), or on an MCP server that you already have ([AddTools]).
//
// Every version of MCP from 2024-11-05 to 2026-07-28 is served. No handshake is needed, and
// streamable HTTP has no sessions, so any replica answers any request.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/ucp"
)

const name = "mcp"

// Transport is the MCP wire over HTTP. Its zero value serves /mcp and /sse.
type Transport struct {
	// Path is the streamable HTTP endpoint, below the base URL. The default is "/mcp".
	Path string
	// SSEPath is the endpoint of the older HTTP+SSE transport. The default is "/sse". A stream
	// lives on one replica, which must get all of that client's requests.
	SSEPath string
	// NoSSE leaves that transport out.
	NoSSE bool
	// MaxStreams bounds the open SSE streams. One caller may hold half of them, and all guests
	// count as one. The default is 1024.
	MaxStreams int
	// AllowedOrigins are the web origins, beside the base URL's, whose pages may call, such as
	// "https://app.example". Only browsers send an Origin; agents need no entry.
	AllowedOrigins []string
	// AllowedHosts are the names, beside the base URL's and loopback's, that the Host header may
	// hold on a loopback listener. Set it when a proxy on the same machine rewrites that header.
	AllowedHosts []string
}

// Attach returns the transport's routes, or says which field is wrong. The server calls it.
func (t Transport) Attach(host *ucp.Host) (*ucp.Binding, error) {
	options := mcpserver.HTTP{
		Path: cmp.Or(t.Path, "/mcp"), SSEPath: cmp.Or(t.SSEPath, "/sse"), MaxStreams: t.MaxStreams,
		AllowedOrigins: t.AllowedOrigins, AllowedHosts: t.AllowedHosts,
	}
	if t.NoSSE {
		if t.SSEPath != "" {
			return nil, errors.New("mcp.Transport: options NoSSE and SSEPath are both set; drop one")
		}
		options.SSEPath = ""
	}
	tools, err := toolsOf(host)
	if err != nil {
		return nil, err
	}
	binding, err := mcpserver.New(host, tools).Bind(options)
	if err != nil {
		return nil, fmt.Errorf("mcp.Transport: %w", err)
	}
	binding.Name = name
	return binding, nil
}

// ServeStdio serves host on standard input and output, which nothing else may use. Every call is
// made with that bearer token, or as a guest if it is empty. When the input ends or ctx is done,
// it answers the calls that it has already read, and returns nil.
func ServeStdio(ctx context.Context, host *ucp.Host, token string) error {
	if host.RequireSignatures {
		return errors.New("mcp.ServeStdio: stdio carries no signatures; use a server that does not require them")
	}
	tools, err := toolsOf(host)
	if err != nil {
		return err
	}
	creds := ucp.Credentials{Bearer: ucp.Secret(strings.TrimSpace(token))}
	if err := mcpserver.New(host, tools).ServeLines(ctx, os.Stdin, os.Stdout, creds); err != nil {
		return fmt.Errorf("mcp.ServeStdio: %w", err)
	}
	return nil
}

// AddTools adds host's operations to a server of the official SDK, beside its own tools.
//
// Credentials come from the HTTP headers that the SDK hands to tools, which it does over
// streamable HTTP alone; on its other transports every caller is a guest. The SDK keeps the HTTP
// exchange to itself, so a fault has no status or challenge, and signatures are neither verified
// nor made. A host that requires them is refused.
func AddTools(server *sdk.Server, host *ucp.Host) error {
	if host.RequireSignatures {
		return errors.New("mcp.AddTools: signatures cannot be verified behind another server; use mcp.Transport")
	}
	tools, err := toolsOf(host)
	if err == nil {
		mcpserver.AddTools(server, tools)
	}
	return err
}
