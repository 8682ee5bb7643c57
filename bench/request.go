package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// The two wires.
const (
	overREST = "REST"
	overMCP  = "MCP"
)

// request is one call, as bytes.
type request struct {
	wire, method, path, body string
	header                   http.Header
}

func signedIn() http.Header {
	return http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
}

// newRequest returns the call of op over a wire. The id and the payload may be empty.
func newRequest(wire string, op *ucp.Operation, id, payload string) request {
	r := request{wire: wire, header: signedIn()}
	if op.KeyRequired {
		r.header.Set("Idempotency-Key", rand.Text())
	}
	if wire == overREST {
		r.method, r.path = op.HTTP()
		r.path, r.body = strings.Replace(r.path, "{id}", id, 1), payload
		r.header.Set("UCP-Agent", `profile="`+profile+`"`)
		return r
	}
	arguments := `"meta":{"ucp-agent":{"profile":"` + profile + `"}}`
	if op.KeyRequired {
		arguments = strings.TrimSuffix(arguments, "}") + `,"idempotency-key":"` + r.header.Get("Idempotency-Key") + `"}`
	}
	if id != "" {
		arguments += `,"id":"` + id + `"`
	}
	if op.Argument != "" {
		arguments += `,"` + op.Argument + `":` + payload
	}
	return r.callTool("/mcp", op.Name, "{"+arguments+"}")
}

// callTool returns r as the call of an MCP tool.
func (r request) callTool(path, name, arguments string) request {
	r.wire, r.method, r.path = overMCP, http.MethodPost, path
	r.body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
	r.header.Set("Accept", "application/json, text/event-stream")
	r.header.Set("Mcp-Protocol-Version", "2025-06-18")
	return r
}

// cartPayload returns a cart of those items, for delivery to a postal code.
func cartPayload(ids []string) string {
	lines := make([]string, len(ids))
	for i, id := range ids {
		lines[i] = fmt.Sprintf(`{"item":{"id":%q},"quantity":%d}`, id, 1+i%3)
	}
	return `{"context":{"postal_code":"60614"},"line_items":[` + strings.Join(lines, ",") + `]}`
}

func shelfIDs(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = shelf[i].id
	}
	return ids
}

func (r request) to(base string) *http.Request {
	req := must(http.NewRequest(r.method, base+r.path, strings.NewReader(r.body)))
	req.Header = r.header.Clone()
	return req
}

// answer returns the body of h's answer, which must be a success.
func (r request) answer(h http.Handler) []byte {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r.to("http://127.0.0.1"))
	r.payload(w.Body.Bytes())
	return w.Body.Bytes()
}

var pool = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// send is answer for a server at a URL.
func (r request) send(base string) []byte {
	res, err := pool.Do(r.to(base))
	check(err)
	defer res.Body.Close()
	return must(io.ReadAll(res.Body))
}

// payload returns the UCP result in an answer's body, and stops the run if it is no success.
func (r request) payload(body []byte) map[string]any {
	var payload map[string]any
	_ = json.Unmarshal(body, &payload) // What is not JSON fails below.
	if r.wire == overMCP {
		result, _ := payload["result"].(map[string]any)
		if payload, _ = result["structuredContent"].(map[string]any); r.path == flatPath && payload != nil && result["isError"] == nil {
			return payload
		}
	}
	if envelope, ok := payload["ucp"].(map[string]any); !ok || envelope["status"] == "error" {
		check(fmt.Errorf("%s %s answered %s", r.method, r.path, body))
	}
	return payload
}

// repeat returns a function that has h serve r in process, and adds next to no work of its own.
func (r request) repeat(h http.Handler) func() {
	req, data := r.to("http://127.0.0.1"), []byte(r.body)
	body := bytes.NewReader(nil)
	closer, w := io.NopCloser(body), &sink{header: http.Header{}}
	return func() {
		body.Reset(data)
		req.Body = closer
		clear(w.header)
		h.ServeHTTP(w, req)
	}
}

// sink is a ResponseWriter that drops what it is given, and stops the run on a failure.
type sink struct{ header http.Header }

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) Write(p []byte) (int, error) { return len(p), nil }
func (s *sink) Flush()                      {}

func (s *sink) WriteHeader(status int) {
	if status >= http.StatusMultipleChoices {
		check(fmt.Errorf("a timed call answered %d", status))
	}
}
