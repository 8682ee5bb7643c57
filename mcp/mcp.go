// Package mcp serves a merchant's operations as Model Context Protocol tools.
package mcp

import "github.com/ucpkit/ucpkit/ucp"

// Transport is the MCP wire over HTTP. Its zero value serves /mcp and /sse.
type Transport struct {
	// Path is the streamable HTTP endpoint, below the base URL. The default is "/mcp".
	Path string
	// SSEPath is the endpoint of the older HTTP+SSE transport. The default is "/sse".
	SSEPath string
	// NoSSE leaves that transport out.
	NoSSE bool
	// AllowedOrigins are the web origins, beside the base URL's, whose pages may call.
	AllowedOrigins []string
}

// Attach returns the transport's routes. The server calls it.
func (t Transport) Attach(*ucp.Host) (*ucp.Binding, error) {
	return &ucp.Binding{Name: "mcp", Path: "/mcp"}, nil
}
