package mcp_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// stdioToken turns the test binary into a server on stdio, whose calls have that token.
const stdioToken = "UCPKIT_TEST_STDIO_TOKEN"

func TestMain(m *testing.M) {
	token, child := os.LookupEnv(stdioToken)
	if !child {
		goleak.VerifyTestMain(m)
		return
	}
	st := store.NewMemory()
	srv, err := ucpkit.New(shoptest.NewShop(new(testing.T), st), shoptest.Options(st))
	if err == nil {
		err = mcp.ServeStdio(context.Background(), srv.Host(), token)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

const (
	meta   = `"meta":{"ucp-agent":{"profile":"` + shoptest.Profile + `"}}`
	key    = "0b0e3a52-5d3c-4d0e-9a55-6f1c1d2f7a10"
	modern = "2026-07-28"
	// modernMeta is what each request of that version has in its params.
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modern + `","io.modelcontextprotocol/clientCapabilities":{}}`
	butter     = `"cart":{"line_items":[{"item":{"id":"butter"},"quantity":2}]}`
	search     = meta + `,"catalog":{"query":"butter"}`
)

// request returns a JSON-RPC request. Its id and the members of its params are JSON.
func request(id, method string, params ...string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{%s}}`, id, method, strings.Join(params, ","))
}

// call returns a tools/call with the id 7.
func call(tool, arguments string, params ...string) string {
	return request("7", "tools/call", append(params, fmt.Sprintf(`"name":%q,"arguments":{%s}`, tool, arguments))...)
}

func withID(id, body string) string { return strings.Replace(body, `"id":7`, `"id":`+id, 1) }

func keyed(key string) string {
	return strings.TrimSuffix(meta, "}") + `,"idempotency-key":"` + key + `"}`
}

func modernHeaders(method, name string) []string {
	return []string{"Mcp-Protocol-Version", modern, "Mcp-Method", method, "Mcp-Name", name}
}

// response is a JSON-RPC response.
type response struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

func decode[T any](tb testing.TB, data []byte) (v T) {
	tb.Helper()
	require.NoError(tb, json.Unmarshal(data, &v), "%s", data)
	return v
}

// structured requires a result, and returns its structuredContent.
func (r response) structured(tb testing.TB) []byte {
	tb.Helper()
	require.Zero(tb, r.Error.Code, r.Error.Message)
	return decode[struct{ StructuredContent json.RawMessage }](tb, r.Result).StructuredContent
}

func (r response) code() ucp.Code { return shoptest.Response{Body: r.Error.Data}.Code() }

// setHeaders makes r Alice's, with JSON, and then applies pairs of a name and a value. An empty
// value removes the header.
func setHeaders(r *http.Request, pairs []string) *http.Request {
	for pair := range slices.Chunk(append([]string{"Content-Type", "application/json", "Authorization", "Bearer " + shoptest.Alice}, pairs...), 2) {
		r.Header.Set(pair[0], pair[1])
		if pair[1] == "" {
			r.Header.Del(pair[0])
		}
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return r
}

func newPost(body string, headers ...string) *http.Request {
	return setHeaders(httptest.NewRequest(http.MethodPost, shoptest.BaseURL+"/mcp", strings.NewReader(body)), headers)
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// post sends body in process, and requires one response in JSON.
func post(tb testing.TB, h http.Handler, body string, headers ...string) (*httptest.ResponseRecorder, response) {
	tb.Helper()
	w := serve(h, newPost(body, headers...))
	require.Equal(tb, "application/json", w.Header().Get("Content-Type"))
	require.Equal(tb, "no-store", w.Header().Get("Cache-Control"))
	return w, decode[response](tb, w.Body.Bytes())
}

// listen serves h on loopback until the test ends.
func listen(tb testing.TB, h http.Handler) *httptest.Server {
	tb.Helper()
	ts := httptest.NewServer(h)
	tb.Cleanup(func() {
		ts.CloseClientConnections()
		ts.Close()
	})
	return ts
}

func with(transport mcp.Transport) func(*ucpkit.Options) {
	return func(o *ucpkit.Options) { o.Transports = []ucp.Transport{transport} }
}

// around runs fn ahead of each of the merchant's methods, and fails the call with its error.
func around(fn func(context.Context) error) func(*ucpkit.Options) {
	return func(o *ucpkit.Options) {
		o.Middleware = append(o.Middleware, func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				if err := fn(ctx); err != nil {
					return nil, err
				}
				return next(ctx, req)
			}
		})
	}
}
