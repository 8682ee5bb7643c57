package agent

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// handshakeVersion is the last release of MCP that has initialize. The one after it has none,
	// and says in each request what the handshake said.
	handshakeVersion = "2025-11-25"
	statelessVersion = "2026-07-28"

	clientInfo    = `{"name":"ucpkit","version":"` + ucp.Version + `"}`
	initialize    = `"protocolVersion":"` + handshakeVersion + `","capabilities":{},"clientInfo":` + clientInfo
	statelessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + statelessVersion +
		`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `}`

	maxSessions = 1024
)

// session is the outcome of a handshake. Its id is empty with a server that keeps none.
type session struct{ id, version string }

// sessions holds one session for each token, since servers tie a session to its user, or else
// the one outcome that serves all.
type sessions struct {
	shared  atomic.Pointer[session]
	byToken *lru.Cache[ucp.Secret, *session]
	turn    chan struct{} // held during a handshake
	lastID  atomic.Int64
}

func newSessions() *sessions {
	byToken, _ := lru.New[ucp.Secret, *session](maxSessions) // The size is positive.
	return &sessions{byToken: byToken, turn: make(chan struct{}, 1)}
}

func (s *sessions) get(token ucp.Secret) *session {
	found := s.shared.Load()
	if found == nil {
		found, _ = s.byToken.Get(token)
	}
	return found
}

func (c *Conn) callTool(ctx context.Context, call *Call, payload []byte) (*Response, error) {
	p := wire.AppendString(append(make([]byte, 0, 256+len(payload)), `"name":`...), call.Name)
	p = append(p, `,"arguments":{"meta":{`...)
	if !call.Anonymous {
		p = append(wire.AppendString(append(p, `"ucp-agent":{"profile":`...), c.agent.profile), '}')
		if call.Key != "" {
			p = wire.AppendString(append(p, `,"idempotency-key":`...), call.Key)
		}
	}
	p = append(p, '}')
	if call.HasID() {
		p = wire.AppendString(append(p, `,"id":`...), call.ID)
	}
	if call.Argument != "" {
		p = append(append(wire.AppendString(append(p, ','), call.Argument), ':'), payload...)
	}
	return c.rpc(ctx, call, "tools/call", append(p, '}'))
}

// ListTools asks an MCP endpoint for one page of its tools.
func (c *Conn) ListTools(ctx context.Context, token ucp.Secret, cursor string) (*Response, error) {
	var params []byte
	if cursor != "" {
		params = wire.AppendString([]byte(`"cursor":`), cursor)
	}
	return c.rpc(ctx, &Call{Token: token}, "tools/list", params)
}

// rpc sends a request whose params has those members, after any handshake. If the handshake is
// turned away for a reason that would hold for the request too, that is the response.
func (c *Conn) rpc(ctx context.Context, call *Call, method string, params []byte) (*Response, error) {
	for renewed := false; ; renewed = true {
		s := c.mcp.get(call.Token)
		if s == nil {
			opened, refusal, err := c.open(ctx, call.Token)
			if opened == nil {
				return refusal, err
			}
			s = opened
		}
		res, err := c.post(ctx, s, call, method, params)
		if err != nil && s.id != "" {
			call.rpcID = "" // It may still be running, and a session takes each id once at a time.
		}
		if err != nil || res.Status != http.StatusNotFound || s.id == "" || renewed {
			return res, err
		}
		if c.mcp.get(call.Token) == s { // The server has forgotten it, and ran nothing.
			c.mcp.byToken.Remove(call.Token)
		}
	}
}

func (c *Conn) open(ctx context.Context, token ucp.Secret) (*session, *Response, error) {
	select {
	case c.mcp.turn <- struct{}{}:
		defer func() { <-c.mcp.turn }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if s := c.mcp.get(token); s != nil {
		return s, nil, nil
	}
	call := &Call{Token: token}
	res, err := c.post(ctx, new(session), call, "initialize", []byte(initialize))
	if err != nil {
		return nil, nil, err
	}
	switch status := res.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests,
		status > http.StatusNotImplemented, status/100 == 3:
		return nil, res, nil
	}
	var reply struct {
		Result struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	_ = ucp.Unmarshal(res.Body, &reply) // Without a version, the server has no handshake.
	s := &session{version: statelessVersion}
	if res.OK() && reply.Result.Version != "" {
		s = &session{res.Header.Get("Mcp-Session-Id"), reply.Result.Version}
		if _, err := c.post(ctx, s, call, initialized, nil); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case s.id != "":
		c.mcp.byToken.Add(token, s)
	case res.Status != http.StatusInternalServerError: // That may pass, and a handshake be needed.
		c.mcp.shared.Store(s)
	}
	return s, nil, nil
}

const initialized = "notifications/initialized"

func (c *Conn) post(ctx context.Context, s *session, call *Call, method string, params []byte) (*Response, error) {
	body, id := append(make([]byte, 0, 80+len(params)), `{"jsonrpc":"2.0",`...), ""
	if method != initialized {
		if call.rpcID == "" {
			call.rpcID = strconv.FormatInt(c.mcp.lastID.Add(1), 10)
		}
		id = call.rpcID
		body = append(append(append(body, `"id":`...), id...), ',')
	}
	body = append(append(wire.AppendString(append(body, `"method":`...), method), `,"params":{`...), params...)
	stateless := s.version >= statelessVersion
	if stateless {
		if len(params) > 0 {
			body = append(body, ',')
		}
		body = append(body, statelessMeta...)
	}
	body = append(body, "}}"...)
	r, err := c.agent.request(ctx, http.MethodPost, c.URL, body, call)
	if err != nil {
		return nil, err
	}
	r.Header["Accept"] = []string{"application/json, text/event-stream"}
	s.label(r.Header)
	if stateless {
		r.Header.Set("Mcp-Method", method)
		if call.Operation != nil {
			r.Header.Set("Mcp-Name", call.Name)
		}
	}
	return c.agent.send(r, body, id)
}

func (s *session) label(h http.Header) {
	if s.version != "" {
		h["Mcp-Protocol-Version"] = []string{s.version}
	}
	if s.id != "" {
		h["Mcp-Session-Id"] = []string{s.id}
	}
}

// Close ends the MCP sessions that are open. A later call opens another.
func (c *Conn) Close(ctx context.Context) (err error) {
	for c.mcp != nil && err == nil {
		token, s, ok := c.mcp.byToken.RemoveOldest()
		if !ok {
			break
		}
		var r *http.Request
		if r, err = c.agent.request(ctx, http.MethodDelete, c.URL, nil, &Call{Token: token}); err == nil {
			s.label(r.Header)
			_, err = c.agent.send(r, nil, "") // A server may decline, and let it expire.
		}
	}
	return err
}

// readStream reads events up to the JSON-RPC response, and no further unless the whole body is
// signed: a server may leave the stream open.
func (r *Response) readStream(stream io.Reader) (err error) {
	raw := bytes.NewBuffer(r.buf.B)
	stream = io.TeeReader(stream, raw)
	if r.Body, err = firstResponse(stream); err == nil && signature.Present(r.Header) {
		_, err = io.Copy(io.Discard, stream)
	}
	r.buf.B = raw.Bytes()
	return err
}

// firstResponse passes over comments, empty events, notifications and the server's own requests.
func firstResponse(stream io.Reader) ([]byte, error) {
	lines := bufio.NewReader(stream)
	var data []byte
	for {
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimRight(bytes.TrimPrefix(line, []byte("\ufeff")), "\r\n")
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
		if len(line) == 0 || err != nil {
			if isResponse(data) {
				return bytes.TrimSpace(data), nil
			}
			data = data[:0]
		}
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the event stream ended before the JSON-RPC response")
		}
		if err != nil {
			return nil, err
		}
	}
}

func isResponse(data []byte) bool {
	var message struct {
		Result wire.Raw `json:"result,omitzero"`
		Error  wire.Raw `json:"error,omitzero"`
	}
	_, broken := errors.AsType[*wire.SyntaxError](ucp.Unmarshal(data, &message))
	return !broken && len(message.Result)+len(message.Error) > 0
}
