package shoptest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/ucp"
)

// The wires of an [Agent].
const (
	REST = "rest"
	MCP  = "mcp"
)

// Agent makes raw calls to a server, in process.
type Agent struct {
	Server *ucpkit.Server
	Wire   string
	// Token is the bearer token, or empty for a guest.
	Token string
	// Profile defaults to the pinned one.
	Profile string
	// Header is added to each request.
	Header http.Header
}

// EachWire runs test once over REST and once over MCP.
func EachWire(t *testing.T, test func(t *testing.T, wire string)) {
	t.Helper()
	for _, wire := range []string{REST, MCP} {
		t.Run(wire, func(t *testing.T) { test(t, wire) })
	}
}

// As returns the agent with another token.
func (a Agent) As(token string) Agent {
	a.Token = token
	return a
}

// Args is the arguments of a call. Body is the payload's JSON.
type Args struct{ ID, Key, Body string }

// Response is an answer, with any JSON-RPC wrapping taken off.
type Response struct {
	// Status is the HTTP status. On MCP it is 200 where REST has 201.
	Status int
	Header http.Header
	// Body is the REST body, or structuredContent, or error.data.
	Body []byte
	// RPCCode is the JSON-RPC error's, or 0.
	RPCCode int
}

// Request returns the HTTP request for a call, as a server would receive it.
func (a Agent) Request(operation string, args Args) *http.Request {
	host := a.Server.Host()
	op := host.Endpoints[slices.IndexFunc(host.Endpoints, func(e *ucp.Endpoint) bool { return e.Name == operation })]
	profile := cmp.Or(a.Profile, Profile)
	var r *http.Request
	if a.Wire == MCP {
		meta := map[string]any{"ucp-agent": map[string]string{"profile": profile}}
		if args.Key != "" {
			meta["idempotency-key"] = args.Key
		}
		arguments := `"meta":` + quote(meta)
		if op.HasID() {
			arguments += `,"id":` + quote(args.ID)
		}
		if op.Argument != "" {
			arguments += fmt.Sprintf(`,%q:%s`, op.Argument, cmp.Or(args.Body, "{}"))
		}
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{%s}}}`, operation, arguments)
		r = httptest.NewRequest(http.MethodPost, host.BaseURL.String()+"/mcp", strings.NewReader(body))
	} else {
		method, path := op.HTTP()
		path = strings.Replace(path, "{id}", url.PathEscape(args.ID), 1)
		r = httptest.NewRequest(method, host.BaseURL.String()+path, strings.NewReader(args.Body))
		r.Header.Set("UCP-Agent", fmt.Sprintf("profile=%q", profile))
		if args.Key != "" {
			r.Header.Set("Idempotency-Key", args.Key)
		}
	}
	r.Header.Set("Content-Type", "application/json")
	if a.Token != "" {
		r.Header.Set("Authorization", "Bearer "+a.Token)
	}
	maps.Copy(r.Header, a.Header)
	return r
}

func quote(v any) string {
	data, _ := json.Marshal(v) // Strings and maps of them cannot fail.
	return string(data)
}

// Call makes a call. It may be used from any goroutine.
func (a Agent) Call(tb testing.TB, operation string, args Args) Response {
	tb.Helper()
	return a.Send(tb, a.Request(operation, args))
}

// Send serves a request from [Agent.Request].
func (a Agent) Send(tb testing.TB, r *http.Request) Response {
	tb.Helper()
	w := httptest.NewRecorder()
	a.Server.ServeHTTP(w, r)
	res := Response{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}
	if a.Wire == MCP {
		var rpc struct {
			Result struct{ StructuredContent json.RawMessage }
			Error  struct {
				Code int
				Data json.RawMessage
			}
		}
		assert.NoError(tb, json.Unmarshal(res.Body, &rpc), "%s", res.Body) //nolint:testifylint // It runs on any goroutine.
		res.Body, res.RPCCode = slices.Concat(rpc.Result.StructuredContent, rpc.Error.Data), rpc.Error.Code
	}
	return res
}

// Code returns the code of a fault, or of a refusal's first error, or "" for a success.
func (r Response) Code() ucp.Code {
	var fault ucp.Error
	var outcome struct {
		UCP ucp.Envelope `json:"ucp"`
		ucp.Refusal
	}
	switch {
	case ucp.Unmarshal(r.Body, &fault) != nil || ucp.Unmarshal(r.Body, &outcome) != nil:
		return "unreadable"
	case outcome.UCP.Status == ucp.StatusError:
		return outcome.Code()
	default:
		return fault.Code
	}
}

// Result requires a success, and returns it decoded.
func Result[T any](tb testing.TB, r Response) *T {
	tb.Helper()
	require.Empty(tb, r.Code(), "%d %s", r.Status, r.Body)
	v := new(T)
	require.NoError(tb, ucp.Unmarshal(r.Body, v))
	return v
}

// Lines returns the JSON of a line_items member for pairs of an item's id and a quantity.
func Lines(pairs ...any) string {
	var lines []string
	for pair := range slices.Chunk(pairs, 2) {
		lines = append(lines, fmt.Sprintf(`{"item":{"id":%s},"quantity":%v}`, quote(pair[0]), pair[1]))
	}
	return `"line_items":[` + strings.Join(lines, ",") + `]`
}

// Log is a buffer that a logger may write to from any goroutine.
type Log struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}
