package mcpserver

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// AddTools adds tools to a server of the SDK's. Under a transport other than this package's,
// callers are known only by the HTTP headers that the SDK hands on.
func AddTools(server *sdk.Server, tools []Tool) {
	for _, tool := range tools {
		server.AddTool(tool.Definition, tool.handle)
	}
}

// relayed travels through the SDK in the context. It carries the wire's part of a call in, and
// the replies out, since the SDK has no place for a status, a challenge or a signature.
type relayed struct {
	call Call

	mu      sync.Mutex
	replies []ucp.Reply
}

type relayedKey struct{}

// through runs fn for a request that came through the SDK, and returns its fault as the SDK's.
func through(ctx context.Context, extra *sdk.RequestExtra, fn func(*Call) ucp.Reply) error {
	r, ours := ctx.Value(relayedKey{}).(*relayed)
	var fault *ucp.Error
	if !ours {
		r = new(relayed)
		if extra != nil {
			r.call.Header = extra.Header
			fault = httpio.ReadCaller(&r.call.Inbound, extra.Header)
		}
	}
	var reply ucp.Reply
	if call := r.call; fault == nil {
		reply = fn(&call)
	} else {
		reply = httpio.Fault(fault)
	}
	r.mu.Lock()
	r.replies = append(r.replies, reply)
	r.mu.Unlock()
	if reply.Err == nil {
		return nil
	}
	return &jsonrpc.Error{Code: int64(reply.Err.RPCCode()), Message: reply.Err.Content, Data: appendErrorData(nil, &reply)}
}

func (t Tool) handle(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	var result Result
	err := through(ctx, req.Extra, func(call *Call) ucp.Reply {
		result = t.run(ctx, call, req.Params.Arguments)
		return result.Reply
	})
	if err != nil {
		return nil, err
	}
	res := &sdk.CallToolResult{Content: result.Content, IsError: result.IsError}
	if res.Content == nil {
		res.Content = []sdk.Content{&sdk.TextContent{Text: string(result.Body)}}
	}
	if len(result.Body) > 0 {
		res.StructuredContent = json.RawMessage(result.Body)
	}
	return res, nil
}

func (r Resource) handle(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	var reply ucp.Reply
	err := through(ctx, req.Extra, func(call *Call) ucp.Reply {
		reply = r.Read(ctx, call)
		return reply
	})
	if err != nil {
		return nil, err
	}
	return &sdk.ReadResourceResult{
		Cacheable: sdk.Cacheable{CacheScope: "private"}, // It was read as this caller.
		Contents:  []*sdk.ResourceContents{{URI: r.Definition.URI, MIMEType: r.Definition.MIMEType, Text: string(reply.Body)}},
	}, nil
}
