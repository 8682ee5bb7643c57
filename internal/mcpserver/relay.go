package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// relay has the SDK's stateless handler answer m. Around it, we mend what real clients trip on:
// it demands two types in Accept, refuses in plain text, and rounds ids through a float64.
func (s *Server) relay(ctx context.Context, x *exchange, m *message, out *httpio.Buffer) ucp.Reply {
	requests, refused := s.split(m.data)
	if refused != nil {
		return refused.reply(out, m.id)
	}
	batch, carried, rec := isBatch(m.data), &relayed{call: x.call}, &recorder{header: http.Header{}}
	req := &http.Request{Method: http.MethodPost, URL: &url.URL{}, Header: relayHeader(x, m), Body: io.NopCloser(bytes.NewReader(encode(requests, batch)))}
	s.sdk.ServeHTTP(rec, req.WithContext(context.WithValue(ctx, relayedKey{}, carried)))

	switch contentType := rec.header.Get("Content-Type"); {
	case rec.status == http.StatusAccepted:
		return ucp.Reply{Status: http.StatusAccepted}
	case strings.HasPrefix(contentType, "text/plain"):
		return rec.refusal(m, out)
	case contentType == eventStream:
		rec.unstream(x)
	}
	if out.B = restore(out.B, rec.body, requests, m.id); len(out.B) == 0 {
		return refuse(ucp.Unavailable(nil)).reply(out, m.id) // The request was cancelled.
	}
	reply := merge(carried.replies, cmp.Or(rec.status, http.StatusOK))
	reply.Body = out.B
	return reply
}

// relayHeader returns the caller's MCP headers or, on a wire that has none, those that m implies.
func relayHeader(x *exchange, m *message) http.Header {
	h := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	implied := map[string]string{headerVersion: m.Params.Meta.Version, headerMethod: m.Method, headerName: cmp.Or(m.Params.URI, m.Params.Name)}
	for name, value := range implied {
		if x.streamable {
			value = x.call.Header.Get(name)
		}
		h.Set(name, value)
	}
	return h
}

// encode writes the requests for the SDK. In a batch, each has its index for an id.
func encode(requests []envelope[wire.Raw], batch bool) []byte {
	parts := make([][]byte, len(requests))
	for i, r := range requests {
		b := wire.AppendString([]byte(`{"jsonrpc":"2.0","method":`), r.Method)
		switch {
		case r.ID == nil:
		case batch || r.ID[0] != '"' && bytes.ContainsAny(r.ID, "eE") || len(r.ID) > 300: // A float64 may not hold it.
			b = strconv.AppendInt(append(b, `,"id":`...), int64(i), 10)
		default:
			b = append(append(b, `,"id":`...), r.ID...)
		}
		if r.Params != nil {
			b = append(append(b, `,"params":`...), r.Params...)
		}
		parts[i] = append(b, '}')
	}
	if !batch {
		return parts[0]
	}
	return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
}

// response is one of the SDK's.
type response struct {
	JSONRPC string   `json:"jsonrpc"`
	ID      wire.Raw `json:"id,omitzero"`
	Result  wire.Raw `json:"result,omitzero"`
	Error   wire.Raw `json:"error,omitzero"`
}

func (r *response) appendTo(b, id []byte) []byte {
	if r.Error != nil {
		return append(append(append(appendHead(b, id), `"error":`...), r.Error...), '}')
	}
	return append(append(append(appendHead(b, id), `"result":`...), r.Result...), '}')
}

// restore appends the SDK's answer with the caller's own ids, a batch in the order of its
// requests. It appends nothing if there is no answer.
func restore(b, answer []byte, requests []envelope[wire.Raw], id []byte) []byte {
	var one response
	if wire.Unmarshal(answer, &one, wire.Options{}) == nil {
		return one.appendTo(b, id)
	}
	var many []response
	if wire.Unmarshal(answer, &many, wire.Options{}) != nil {
		return b
	}
	separator := byte('[')
	for i, request := range requests {
		if at := slices.IndexFunc(many, func(r response) bool { return string(r.ID) == strconv.Itoa(i) }); at >= 0 {
			b, separator = many[at].appendTo(append(b, separator), request.ID), ','
		}
	}
	return append(b, ']')
}

// merge returns the HTTP side of the calls that one request made. It has their fault's status
// only if all failed alike: a client that retries on it must not repeat a write that succeeded.
func merge(replies []ucp.Reply, status int) ucp.Reply {
	merged := ucp.Reply{Status: status}
	if len(replies) == 0 {
		return merged
	}
	alike := true
	for _, r := range replies {
		alike = alike && r.Err != nil && r.Status == replies[0].Status
		if r.Sign != nil {
			merged.Sign = r.Sign
		}
	}
	if alike {
		return replies[0]
	}
	merged.RequestID = replies[0].RequestID
	return merged
}

// recorder keeps what the SDK writes.
type recorder struct {
	header http.Header
	status int
	body   []byte
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) { r.status = status }

func (r *recorder) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// unstream passes on the notifications of a recorded event stream, and leaves its response.
func (r *recorder) unstream(x *exchange) {
	var last []byte
	for line := range bytes.Lines(r.body) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			if last != nil && x.notify != nil {
				x.notify(last)
			}
			last = bytes.TrimSpace(data)
		}
	}
	r.body = last
}

// refusal turns a refusal in plain text into a JSON-RPC error.
func (r *recorder) refusal(m *message, out *httpio.Buffer) ucp.Reply {
	text := strings.TrimSpace(string(r.body))
	refused := malformed(fmt.Sprintf("%.300s", text))
	refused.Status = r.status
	if method, unknown := strings.CutPrefix(text, "JSON RPC not handled: "); unknown {
		if isNotification(m.Method, m.id) {
			return ucp.Reply{Status: http.StatusAccepted}
		}
		refused = malformed(fmt.Sprintf("Method not found: %.100s", method))
		refused.code = jsonrpc.CodeMethodNotFound
		if m.id != nil {
			refused.Status = http.StatusOK // Before 2026-07-28, clients take any other for a broken server.
		}
	}
	return refused.reply(out, m.id)
}
