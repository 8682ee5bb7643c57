// Package agent is the caller's side of UCP's wires: it finds a merchant's profile, puts a call
// on REST or MCP, and hands back the answer unread. The client decodes it; the conformance kit
// judges it.
package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// The transports, as a profile names them.
const (
	REST = "rest"
	MCP  = "mcp"
)

const (
	// DefaultLimit is the default of [Agent.Limit].
	DefaultLimit = 8 << 20
	// DefaultTimeout bounds a request when no client is given.
	DefaultTimeout = time.Minute
)

// ErrTooLarge reports a response past [Agent.Limit].
var ErrTooLarge = errors.New("the response is too large")

// NetworkError is a failure to reach the server, or to read its whole answer.
type NetworkError struct {
	Request *http.Request
	Sent    []byte
	Err     error
}

func (e *NetworkError) Error() string { return e.Err.Error() }
func (e *NetworkError) Unwrap() error { return e.Err }

// Agent is a platform that makes calls. Set its fields before the first.
type Agent struct {
	// Limit bounds a response's body, in bytes.
	Limit  int64
	APIKey ucp.Secret
	// Key, if set, signs each call.
	Key *signature.Key
	// Header is added to each call.
	Header http.Header

	http            *http.Client
	profile, header string
}

// New returns the agent of the platform whose profile is at that URL. It sends through a copy of
// client, which may be nil, that follows no redirect: one would take the credentials along.
func New(client *http.Client, profile string) (*Agent, error) {
	quoted, err := httpsfv.Marshal(httpsfv.NewItem(profile))
	if u, notURL := url.Parse(profile); err != nil || notURL != nil || u.Host == "" {
		return nil, fmt.Errorf("%q is not the URL of a platform's profile; give one in ASCII, such as https://platform.example/profile.json", profile)
	}
	own := http.Client{Timeout: DefaultTimeout}
	if client != nil {
		own = *client
	}
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Agent{Limit: DefaultLimit, http: &own, profile: profile, header: "profile=" + quoted}, nil
}

// Call is one operation with its arguments. It may be made again, but not concurrently.
type Call struct {
	*ucp.Operation
	// ID is the resource's, and Key the idempotency key.
	ID, Key string
	// Payload is JSON. Empty is {}.
	Payload []byte
	Token   ucp.Secret
	// Anonymous leaves the platform's profile out, which no server should accept.
	Anonymous bool

	// rpcID is kept, so that a call made again has the same bytes: UCP lets a server compare those.
	rpcID string
}

// Response is an answer, with the request that drew it.
type Response struct {
	Request *http.Request
	Sent    []byte
	// RPCID is the id of the JSON-RPC request, as JSON.
	RPCID string

	Status int
	Header http.Header
	// Raw is the body. Body is the same or, out of an event stream, the JSON-RPC response.
	Raw, Body []byte

	buf *httpio.Buffer
}

// Free lets another response use r's bytes. Calling it is optional.
func (r *Response) Free() {
	r.buf.Free()
	r.buf, r.Raw, r.Body = nil, nil, nil
}

// OK reports whether the status is 2xx.
func (r *Response) OK() bool { return r.Status/100 == 2 }

// Conn is an agent's way to one endpoint. It is safe for concurrent use.
type Conn struct {
	Transport, URL string

	agent *Agent
	mcp   *sessions
}

// Connect returns the way to an endpoint. Nothing is sent yet.
func (a *Agent) Connect(transport, endpoint string) *Conn {
	if transport == MCP {
		return &Conn{MCP, endpoint, a, newSessions()}
	}
	return &Conn{REST, strings.TrimRight(endpoint, "/"), a, nil}
}

// Do makes a call, once. Any answer is a response, whatever its status.
func (c *Conn) Do(ctx context.Context, call *Call) (*Response, error) {
	payload := call.Payload
	if len(payload) == 0 {
		payload = []byte("{}")
	}
	if c.Transport == MCP {
		return c.callTool(ctx, call, payload)
	}
	method, path := call.HTTP()
	if method == http.MethodGet {
		payload = nil
	}
	r, err := c.agent.request(ctx, method, c.URL+strings.Replace(path, "{id}", segment(call.ID), 1), payload, call)
	if err != nil {
		return nil, err
	}
	return c.agent.send(r, payload, "")
}

// segment escapes an id so that it stays one segment of a path.
func segment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}

// request returns a request with the headers that both wires have.
func (a *Agent) request(ctx context.Context, method, target string, body []byte, call *Call) (*http.Request, error) {
	if strings.ContainsFunc(string(call.Token)+string(a.APIKey)+call.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the token, API key or idempotency key holds a line break or another character that a header cannot")
	}
	r, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	h := r.Header
	for name, values := range a.Header {
		h[http.CanonicalHeaderKey(name)] = values
	}
	// One array holds the values, in place of one allocation each.
	values := [...]string{"application/json", uuid.NewString(), a.header, call.Key, "Bearer " + string(call.Token), string(a.APIKey)}
	h["Accept"], h["Request-Id"] = values[0:1:1], values[1:2:2]
	if len(body) > 0 {
		h["Content-Type"] = values[0:1:1]
	}
	if !call.Anonymous {
		h["Ucp-Agent"] = values[2:3:3]
	}
	if call.Key != "" {
		h["Idempotency-Key"] = values[3:4:4]
	}
	if call.Token != "" {
		h["Authorization"] = values[4:5:5]
	}
	if a.APIKey != "" {
		h["X-Api-Key"] = values[5:6:6]
	}
	return r, nil
}

// send signs and sends a request from [Agent.request].
func (a *Agent) send(r *http.Request, body []byte, rpcID string) (*Response, error) {
	if a.Key != nil {
		if err := a.Key.SignRequest(r, body); err != nil {
			return nil, err
		}
	}
	return a.exchange(r, body, rpcID)
}

// Get fetches a public document, with no credentials.
func (a *Agent) Get(ctx context.Context, target string) (*Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	r.Header.Set("Accept", "application/json")
	return a.exchange(r, nil, "")
}

func (a *Agent) exchange(r *http.Request, body []byte, rpcID string) (*Response, error) {
	answer, err := a.http.Do(r)
	if err != nil {
		return nil, &NetworkError{r, body, err}
	}
	defer answer.Body.Close()
	res := &Response{Request: r, Sent: body, RPCID: rpcID, Status: answer.StatusCode, Header: answer.Header, buf: httpio.NewBuffer()}
	most := max(a.Limit, a.Limit+1) // The sum may overflow.
	if rpcID != "" && MediaType(res.Header) == "text/event-stream" {
		err = res.readStream(io.LimitReader(answer.Body, most))
	} else {
		err = res.buf.Fill(answer.Body, most)
		res.Body = res.buf.B
	}
	res.Raw = res.buf.B
	switch {
	case int64(len(res.Raw)) > a.Limit:
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, a.Limit)
	case err != nil:
		return nil, &NetworkError{r, body, fmt.Errorf("read the response: %w", err)}
	}
	return res, nil
}

// MediaType returns the Content-Type in lower case, without its parameters.
func MediaType(h http.Header) string {
	name, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// RetryAfter returns the pause that the Retry-After header asks for, in seconds or as a date, or 0.
func RetryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	seconds, _ := strconv.ParseUint(value, 10, 31) // Absent is 0, and out of range is clamped.
	return time.Duration(seconds) * time.Second
}
