// Package mcpserver serves a list of tools over MCP: streamable HTTP, HTTP+SSE and stdio.
//
// Every message is answered on its own, with no state from a handshake, so any replica answers
// any request. A plainly valid tools/call is answered directly: UCP gives each call an HTTP status
// and a signature of its own, and that route is many times faster. All else goes to the official
// SDK's stateless handler. The three wires differ only in how messages come and go.
package mcpserver

import (
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// Tool is a definition, and the function that carries it out.
type Tool struct {
	Definition *sdk.Tool
	// Run is called concurrently. It does not panic, and keeps nothing of the call.
	Run func(context.Context, *Call) Result
}

// Resource is a text that clients can list and read.
type Resource struct {
	Definition *sdk.Resource
	// Read returns the text as the reply's Body, or a fault. It is called as [Tool.Run] is.
	Read func(context.Context, *Call) ucp.Reply
}

// Call is one use of a tool or resource.
type Call struct {
	// Inbound has what the wire knows: credentials, request id, language, the resource called and
	// what signatures cover. The tool fills in the rest.
	ucp.Inbound
	// Header is that of the HTTP request, and nil on stdio.
	Header http.Header
	// Arguments is well-formed JSON, and {} when none came.
	Arguments []byte
	// Buf is empty, and may be appended to for the result's Body.
	Buf []byte
	// Progress sends a notification, with the token filled in. It is nil unless the caller asked
	// for progress and can be sent it. Over streamable HTTP its first use fixes the status at 200,
	// so find out first whether the call is allowed. Uses must not overlap, or outlast Run.
	Progress func(sdk.ProgressNotificationParams)
}

// Result is a tool's answer.
type Result struct {
	// Reply has a Body of JSON on one line. With an Err, it becomes the data of a JSON-RPC error,
	// sent with the reply's Status. Otherwise it is the structuredContent, and may be empty.
	ucp.Reply
	// Content is for the model. Nil stands for one text that repeats the Body.
	Content []sdk.Content
	// IsError marks a failure that the model should read.
	IsError bool
}

// Server serves fixed lists of tools and resources. It is safe for concurrent use.
type Server struct {
	host  *ucp.Host
	tools map[string]Tool
	names string // of the tools, for whoever asks for another
	// depth bounds the nesting outside a tool's arguments.
	depth    int
	versions []string
	// modern holds the members that results gain in MCP 2026-07-28.
	modern []byte
	sdk    http.Handler
}

// New returns a server that goes by the host's name and limits.
func New(host *ucp.Host, tools []Tool, resources ...Resource) *Server {
	info := &sdk.Implementation{Name: host.Name, Version: ucp.Version}
	if info.Name == "" {
		info.Name = host.BaseURL.Hostname()
	}
	// The SDK answers all three lists, even when empty, and what is answered must be advertised.
	// They never change, so nothing is advertised that would hold a stream open.
	capabilities := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}, Prompts: &sdk.PromptCapabilities{}}
	server := sdk.NewServer(info, &sdk.ServerOptions{Capabilities: capabilities})
	AddTools(server, tools)
	for _, resource := range resources {
		server.AddResource(resource.Definition, resource.handle)
	}

	s := &Server{host: host, tools: map[string]Tool{}, depth: Depth(host), versions: sdk.SupportedProtocolVersions()}
	var names []string
	for _, tool := range tools {
		s.tools[tool.Definition.Name] = tool
		names = append(names, tool.Definition.Name)
	}
	slices.Sort(names)
	s.names = strings.Join(names, ", ")
	s.modern = append(wire.AppendString([]byte(`,"resultType":"complete","_meta":{"`+sdk.MetaKeyServerInfo+`":{"name":`), info.Name), `,"version":"`+ucp.Version+`"}}`...)
	s.sdk = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		// The request has passed our own guard and limit.
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})
	return s
}

// Depth returns the nesting allowed around a payload: the host's limit, unless that is too low
// for MCP's own envelope.
func Depth(host *ucp.Host) int { return max(host.Limits.Depth, 16) }

// exchange is what surrounds a message or batch on its wire.
type exchange struct {
	// call has the fields that come from the wire.
	call Call
	// streamable marks the one wire whose MCP headers count.
	streamable bool
	// scope sets the caller's ids apart, where callers share a [session].
	scope string
	// notify sends a notification ahead of the response. It is nil when none can be sent.
	notify func(message []byte)
}

// answer returns the reply to m, with the HTTP status that it has over streamable HTTP. Its Body
// is the JSON-RPC response, appended to out, or empty if m calls for none.
func (s *Server) answer(ctx context.Context, x *exchange, m *message, out *httpio.Buffer) ucp.Reply {
	if m.refusal != nil {
		return m.refusal.reply(out, m.id)
	}
	if modern, ok := s.direct(x, m); ok {
		return s.callTool(ctx, x, m, modern, out)
	}
	return s.relay(ctx, x, m, out)
}
