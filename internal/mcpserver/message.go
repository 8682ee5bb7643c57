package mcpserver

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	methodCallTool  = "tools/call"
	methodCancelled = "notifications/cancelled"
)

// maxBatch keeps one small request from asking for thousands of large answers.
const maxBatch = 32

// envelope is a JSON-RPC request whose params are read as a P.
type envelope[P any] struct {
	JSONRPC string   `json:"jsonrpc" ucp:"enum=2.0"`
	ID      wire.Raw `json:"id,omitzero"`
	Method  string   `json:"method"`
	Params  P        `json:"params,omitzero"`
}

// params has the members that we read ourselves, of any method.
type params struct {
	Name      string   `json:"name,omitzero"`
	URI       string   `json:"uri,omitzero"`
	Arguments wire.Raw `json:"arguments,omitzero"`
	RequestID wire.Raw `json:"requestId,omitzero"`
	Meta      struct {
		ProgressToken wire.Raw `json:"progressToken,omitzero"`
		Version       string   `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
		Client        wire.Raw `json:"io.modelcontextprotocol/clientInfo,omitzero"`
		Capabilities  wire.Raw `json:"io.modelcontextprotocol/clientCapabilities,omitzero"`
	} `json:"_meta,omitzero"`
}

// message is one request, notification or batch. It shares memory with its input.
type message struct {
	envelope[params]
	data []byte
	// id is the request's as it was written, or nil if it has none that can be echoed.
	id []byte
	// refusal is set when the message is unsound.
	refusal *refusal
}

// parse reads data. A sound tools/call takes one pass.
func (s *Server) parse(m *message, data []byte) {
	m.data = data
	err := wire.Unmarshal(data, &m.envelope, wire.Options{MaxDepth: s.depth})
	if isID(m.ID) {
		m.id = m.ID
	}
	if err == nil && m.id != nil && m.Method == methodCallTool {
		return
	}
	if _, m.refusal = s.split(data); m.refusal == nil && err != nil && m.Method == methodCallTool {
		m.refusal = refuse(&ucp.Error{Code: ucp.CodeInvalidRequest, Content: "The call is invalid. " + err.Error()})
	}
}

// split returns the requests in data: those of a batch, or the only one.
func (s *Server) split(data []byte) (requests []envelope[wire.Raw], _ *refusal) {
	const wrapping = 4 // A batch, its request, params and arguments lie around a payload.
	if deeperThan(data, s.depth+wrapping) {
		content := fmt.Sprintf("The request is nested deeper than the limit of %d levels.", s.host.Limits.Depth)
		return nil, refuse(&ucp.Error{Code: ucp.CodeInvalidRequest, Content: content})
	}
	var err error
	if isBatch(data) {
		err = wire.Unmarshal(data, &requests, wire.Options{})
	} else {
		requests = make([]envelope[wire.Raw], 1)
		err = wire.Unmarshal(data, &requests[0], wire.Options{})
	}
	if syntax, ok := errors.AsType[*wire.SyntaxError](err); ok {
		return nil, refuse(&ucp.Error{Code: ucp.CodeInvalidJSON, Content: "The request is not JSON: " + syntax.Error() + "."})
	}
	switch {
	case err != nil:
		return nil, malformed("The request is not JSON-RPC 2.0. " + err.Error())
	case len(requests) == 0 || len(requests) > maxBatch:
		return nil, malformed(fmt.Sprintf("A batch holds at least 1 request, and at most the limit of %d.", maxBatch))
	}
	for _, r := range requests {
		if r.ID != nil && !isID(r.ID) {
			return nil, malformed("The id of a request must be a string or a number.")
		}
	}
	return requests, nil
}

func trimStart(data []byte) []byte { return bytes.TrimLeft(data, " \t\r\n\ufeff") }

func isBatch(data []byte) bool { return bytes.HasPrefix(trimStart(data), []byte("[")) }

func isObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }

// isID reports whether raw is a string or a number, as ids and progress tokens are.
func isID(raw []byte) bool {
	return len(raw) > 0 && (raw[0] == '"' || raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9')
}

func isNotification(method string, id []byte) bool {
	return id == nil && strings.HasPrefix(method, "notifications/")
}

func deeperThan(data []byte, limit int) bool {
	scan := jsontext.NewDecoder(bytes.NewBuffer(trimStart(data)), jsontext.AllowDuplicateNames(true))
	for scan.StackDepth() <= limit {
		if _, err := scan.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// headSize is how much of an oversized request is searched for its id.
const headSize = 4096

// idOf returns the id of a request that is refused unread, and may be cut short.
func idOf(data []byte) []byte {
	var head envelope[wire.Raw]
	// A number that reaches the cut may have lost digits.
	data = bytes.TrimRight(data, "0123456789.eE+-")
	if _ = wire.Unmarshal(data, &head, wire.Options{MaxDepth: 16}); !isID(head.ID) {
		return nil
	}
	return head.ID
}

// refusal is a fault of the wire, with its JSON-RPC code.
type refusal struct {
	ucp.Reply
	code int
}

func refuse(fault *ucp.Error) *refusal { return &refusal{httpio.Fault(fault), fault.RPCCode()} }

// malformed refuses the envelope, which has a JSON-RPC code apart from that for bad params.
func malformed(content string) *refusal {
	r := refuse(&ucp.Error{Code: ucp.CodeInvalidRequest, Content: content})
	r.code = jsonrpc.CodeInvalidRequest
	return r
}

// reply returns r with the JSON-RPC error for its body, appended to out.
func (r *refusal) reply(out *httpio.Buffer, id []byte) ucp.Reply {
	b := strconv.AppendInt(append(appendHead(out.B, id), `"error":{"code":`...), int64(r.code), 10)
	b = wire.AppendString(append(b, `,"message":`...), r.Err.Content)
	out.B = append(appendErrorData(append(b, `,"data":`...), &r.Reply), "}}"...)
	reply := r.Reply
	reply.Body = out.B
	return reply
}

func (r *refusal) write(w http.ResponseWriter, id []byte) {
	reply := r.reply(new(httpio.Buffer), id)
	httpio.Write(w, &reply, reply.Body)
}

// appendHead appends a response up to its result or error.
func appendHead(b, id []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	return append(append(append(b, `{"jsonrpc":"2.0","id":`...), id...), ',')
}

// appendErrorData appends the body of a fault, with what REST says in Retry-After.
func appendErrorData(b []byte, reply *ucp.Reply) []byte {
	b = append(b, reply.Body...)
	if seconds := httpio.RetryAfter(reply.Err); seconds > 0 {
		b = append(strconv.AppendInt(append(b[:len(b)-1], `,"retry_after":`...), seconds, 10), '}')
	}
	return b
}
