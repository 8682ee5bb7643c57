package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

// overMCP serves a shop that has only an MCP endpoint, on loopback, and connects to it.
func overMCP(t *testing.T, endpoint http.Handler, edits ...func(*client.Options)) *client.Client {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("/mcp", endpoint)
	mux.HandleFunc("/.well-known/ucp", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, profileOf("mcp", "http://"+r.Host+"/mcp")) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	options := client.Options{Profile: shoptest.Profile, HTTPClient: server.Client()}
	for _, edit := range edits {
		edit(&options)
	}
	c, err := client.New(t.Context(), server.URL, options)
	require.NoError(t, err)
	return c
}

// sdkServer has a get_cart that answers any id, after a notification.
func sdkServer(textOnly bool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "other", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "get_cart", InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args struct{ ID string }
		err := json.Unmarshal(req.Params.Arguments, &args)
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: 1, Progress: 1})
		text := fmt.Sprintf(`{"ucp":{"version":"2026-08-25"},"id":%q}`, args.ID)
		if textOnly {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, err
		}
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(text)}, err
	})
	return server
}

func sdkHandler(server *mcp.Server, options mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options)
}

func assertGetsCart(ctx context.Context, t *testing.T, c *client.Client, id string) {
	t.Helper()
	got, err := c.GetCart(ctx, &cart.GetRequest{ID: id})
	if assert.NoError(t, err) {
		assert.Equal(t, id, got.ID)
	}
}

func TestServersOfTheOfficialSDK(t *testing.T) {
	for name, options := range map[string]mcp.StreamableHTTPOptions{
		"sessions and streams": {}, "sessions and JSON": {JSONResponse: true},
		"stateless streams": {Stateless: true}, "stateless JSON": {Stateless: true, JSONResponse: true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, textOnly := range []bool{false, true} {
				c := overMCP(t, sdkHandler(sdkServer(textOnly), options))
				var calls sync.WaitGroup
				for i := range 8 {
					calls.Go(func() { assertGetsCart(t.Context(), t, c, fmt.Sprint("cart ", i)) })
				}
				calls.Wait()
				require.NoError(t, c.Close(t.Context()))
			}
		})
	}
}

func TestSessions(t *testing.T) {
	type tokenKey struct{}
	server := sdkServer(false)
	open := func() []*mcp.ServerSession { return slices.Collect(server.Sessions()) }
	c := overMCP(t, sdkHandler(server, mcp.StreamableHTTPOptions{}), func(o *client.Options) {
		o.TokenFunc = func(ctx context.Context) (ucp.Secret, error) { return ucp.Secret(ctx.Value(tokenKey{}).(string)), nil }
	})
	everyoneCalls := func() {
		for _, shopper := range []string{"ann", "ben", "ann", "ben"} {
			assertGetsCart(context.WithValue(t.Context(), tokenKey{}, shopper), t, c, "a")
		}
	}
	everyoneCalls()
	assert.Len(t, open(), 2, "one for each shopper")
	for _, session := range open() {
		require.NoError(t, session.Close())
	}
	everyoneCalls()
	assert.Len(t, open(), 2, "forgotten ones are opened again")
	require.NoError(t, c.Close(t.Context()))
	assert.Empty(t, open())
}

// A server of MCP 2026-07-28 may refuse initialize, and wants its headers and _meta instead.
func TestAServerWithoutAHandshake(t *testing.T) {
	sdk := sdkHandler(sdkServer(false), mcp.StreamableHTTPOptions{Stateless: true})
	c := overMCP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
			http.Error(w, "unsupported version", http.StatusBadRequest)
			return
		}
		sdk.ServeHTTP(w, r)
	}))
	assertGetsCart(t.Context(), t, c, "a")
}

func TestAChallengeToTheHandshake(t *testing.T) {
	_, err := overMCP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		http.Error(w, "no", http.StatusUnauthorized)
	})).GetCart(t.Context(), &cart.GetRequest{ID: "a"})
	require.ErrorIs(t, err, ucp.ErrInvalidToken)
}

func TestStreamsThatStayOpen(t *testing.T) {
	streaming := func(event func(id string) string) *client.Client {
		return overMCP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ ID json.RawMessage }
			_ = json.Unmarshal(bodyOf(r), &request)
			if !isCall(r) {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
			_, _ = io.WriteString(w, event(string(request.ID)))
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}), func(o *client.Options) { o.MaxResponse = 4000 })
	}
	assertGetsCart(t.Context(), t, streaming(func(id string) string {
		return ": hi\n\ndata: {\"id\":" + id + ",\"method\":\"ping\"}\n\ndata:{\"id\":" + id + ",\ndata: \"result\":{\"structuredContent\":{\"ucp\":{},\"id\":\"a\"}}}\n\n"
	}), "a")
	_, err := streaming(func(string) string { return strings.Repeat(": more\n\n", 1000) }).GetCart(t.Context(), &cart.GetRequest{ID: "a"})
	require.ErrorContains(t, err, "too large")
}
