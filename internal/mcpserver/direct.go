package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// From this version on there is no handshake: each request names its version and its client.
const modernVersion = "2026-07-28"

const (
	headerVersion = "Mcp-Protocol-Version"
	headerMethod  = "Mcp-Method"
	headerName    = "Mcp-Name"
	headerSession = "Mcp-Session-Id"
)

// direct reports whether m is a tools/call whose version, headers and _meta are plainly in order,
// and whether it is a modern one. Any doubt is left to the SDK, which words the refusal.
func (s *Server) direct(x *exchange, m *message) (modern, ok bool) {
	if m.Method != methodCallTool || m.id == nil {
		return false, false
	}
	meta, h := &m.Params.Meta, x.call.Header
	version := meta.Version
	if x.streamable {
		version = httpio.First(h, headerVersion)
	}
	if version < modernVersion {
		return false, meta.Version == "" && (version == "" || slices.Contains(s.versions, version))
	}
	return true, version == modernVersion && meta.Version == version &&
		isObject(meta.Capabilities) && (meta.Client == nil || isObject(meta.Client)) &&
		(!x.streamable || httpio.First(h, headerMethod) == methodCallTool && httpio.First(h, headerName) == m.Params.Name)
}

func (s *Server) callTool(ctx context.Context, x *exchange, m *message, modern bool, out *httpio.Buffer) ucp.Reply {
	tool, ok := s.tools[m.Params.Name]
	if !ok {
		content := fmt.Sprintf("params.name is %.80q, an unknown tool. The tools are: %s.", m.Params.Name, s.names)
		return refuse(&ucp.Error{Code: ucp.CodeInvalidRequest, Content: content}).reply(out, m.id)
	}
	buf := httpio.NewBuffer()
	defer buf.Free()
	x.call.Buf = buf.B
	if token := m.Params.Meta.ProgressToken; x.notify != nil && isID(token) {
		x.call.Progress = func(p sdk.ProgressNotificationParams) { s.progress(x, token, &p) }
	}
	result := tool.run(ctx, &x.call, m.Params.Arguments)
	buf.Fit(len(result.Body))
	if result.Err != nil {
		return (&refusal{result.Reply, result.Err.RPCCode()}).reply(out, m.id)
	}

	b, err := appendResult(append(appendHead(out.B, m.id), `"result":{`...), &result)
	if err != nil {
		s.host.Logger.ErrorContext(ctx, "a tool's content has no JSON form", "tool", m.Params.Name, "error", err)
		return refuse(&ucp.Error{Code: ucp.CodeInternal, Content: "The server failed."}).reply(out, m.id)
	}
	if modern {
		b = append(b, s.modern...)
	}
	b = append(b, "}}"...)
	out.B, result.Body, result.Status = b, b, http.StatusOK
	return result.Reply
}

// run is the one way to a tool, from both routes.
func (t Tool) run(ctx context.Context, call *Call, arguments []byte) Result {
	call.Arguments = arguments
	if len(arguments) == 0 || string(arguments) == "null" {
		call.Arguments = []byte("{}")
	}
	return t.Run(ctx, call)
}

// appendResult appends the members that a result has in every version.
func appendResult(b []byte, result *Result) ([]byte, error) {
	if result.Content == nil {
		b = append(appendQuoted(append(b, `"content":[{"type":"text","text":`...), result.Body), "}]"...)
	} else {
		content, err := json.Marshal(result.Content)
		if err != nil {
			return nil, err
		}
		b = append(append(b, `"content":`...), content...)
	}
	if len(result.Body) > 0 {
		b = append(append(b, `,"structuredContent":`...), result.Body...)
	}
	if result.IsError {
		b = append(b, `,"isError":true`...)
	}
	return b, nil
}

func (s *Server) progress(x *exchange, token []byte, p *sdk.ProgressNotificationParams) {
	p.ProgressToken = json.RawMessage(token)
	params, err := json.Marshal(p)
	if err != nil {
		s.host.Logger.Error("a tool's progress has no JSON form", "error", err)
		return
	}
	x.notify(slices.Concat([]byte(`{"jsonrpc":"2.0","method":"notifications/progress","params":`), params, []byte("}")))
}
