package mcpserver_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	call     = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","_meta":{"progressToken":12345678901234567890}}}`
	progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":12345678901234567890,"message":"one\npage","progress":1}}`
	done     = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"{}"}],"structuredContent":{}}}`
	both     = "application/json, text/event-stream"
)

var denied = func() ucp.Reply {
	reply := httpio.Fault(&ucp.Error{Code: ucp.CodeIdentityRequired, Content: "Sign in."})
	reply.Challenge = "Bearer"
	return reply
}()

func serverOf(run func(context.Context, *mcpserver.Call) mcpserver.Result, resources ...mcpserver.Resource) *mcpserver.Server {
	host := &ucp.Host{BaseURL: &url.URL{Scheme: "https", Host: "shop.example"}, Limits: ucp.Limits{Body: 1000, Depth: 64}, Logger: slog.New(slog.DiscardHandler)}
	return mcpserver.New(host, []mcpserver.Tool{{Definition: &sdk.Tool{Name: "work", InputSchema: map[string]any{"type": "object"}}, Run: run}}, resources...)
}

// paging reports progress once, if it can, and then runs then.
func paging(then func(context.Context)) *mcpserver.Server {
	return serverOf(func(ctx context.Context, c *mcpserver.Call) mcpserver.Result {
		if c.Progress != nil {
			c.Progress(sdk.ProgressNotificationParams{Progress: 1, Message: "one\npage"})
		}
		then(ctx)
		return mcpserver.Result{Reply: ucp.Reply{Body: c.Arguments}}
	})
}

func handlerOf(t *testing.T, s *mcpserver.Server) http.Handler {
	t.Helper()
	binding, err := s.Bind(mcpserver.HTTP{Path: "/mcp"})
	require.NoError(t, err)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { binding.Routes[0].Serve(w, r, ucp.Match{Path: "/mcp"}) })
}

func newPost(t *testing.T, target, body, accept string) *http.Request {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, target, strings.NewReader(body))
	require.NoError(t, err)
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}}
	return r
}

func post(t *testing.T, s *mcpserver.Server, body, accept string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	handlerOf(t, s).ServeHTTP(w, newPost(t, "/mcp", body, accept))
	return w
}

func TestAReplyStreamsOnlyForProgressThatIsWantedAndAccepted(t *testing.T) {
	s := paging(func(context.Context) {})
	w := post(t, s, call, both)
	assert.Equal(t, "text/event-stream", w.Header().Get("Content-Type"))
	assert.Equal(t, "event: message\ndata: "+progress+"\n\nevent: message\ndata: "+done+"\n\n", w.Body.String())
	assert.JSONEq(t, done, post(t, s, call, "application/json").Body.String())
	assert.JSONEq(t, done, post(t, s, strings.Replace(call, "progressToken", "other", 1), both).Body.String())
}

func TestACallThatWantsProgressCanStillBe401(t *testing.T) {
	w := post(t, serverOf(func(context.Context, *mcpserver.Call) mcpserver.Result { return mcpserver.Result{Reply: denied} }), call, both)
	assert.Equal(t, []any{401, "Bearer", "application/json"}, []any{w.Code, w.Header().Get("WWW-Authenticate"), w.Header().Get("Content-Type")})
}

func TestHangingUpCancelsAStreamingCall(t *testing.T) {
	stopped := make(chan struct{})
	ts := httptest.NewServer(handlerOf(t, paging(func(ctx context.Context) {
		<-ctx.Done()
		close(stopped)
	})))
	defer ts.Close()
	res, err := ts.Client().Do(newPost(t, ts.URL, call, both))
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	<-stopped
}

func TestOwnContentIsTheSameOnBothRoutes(t *testing.T) {
	s := serverOf(func(context.Context, *mcpserver.Call) mcpserver.Result {
		return mcpserver.Result{IsError: true, Content: []sdk.Content{
			&sdk.TextContent{Text: "Try again."}, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "ucp://a", Text: "{}"}},
		}}
	})
	const want = `{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"Try again."},{"type":"resource","resource":{"uri":"ucp://a","text":"{}"}}]}}`
	assert.JSONEq(t, want, post(t, s, call, both).Body.String())
	assert.JSONEq(t, "["+want+"]", post(t, s, "["+call+"]", both).Body.String())
}

func FuzzTheTextIsTheStructuredContent(f *testing.F) {
	for _, seed := range []string{`{}`, `""`, `{"a":"\"\\\n\u0000","é":["<🛒>",1e9]}`, "{\t\"a\" :\r\n\"\x7f\u2028\"}"} {
		f.Add(seed)
	}
	var body string
	s := serverOf(func(context.Context, *mcpserver.Call) mcpserver.Result {
		return mcpserver.Result{Reply: ucp.Reply{Body: []byte(body)}}
	})
	f.Fuzz(func(t *testing.T, text string) {
		if body = text; !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			return
		}
		var res struct {
			Result struct{ Content []struct{ Text string } }
		}
		require.NoError(t, json.Unmarshal(post(t, s, call, both).Body.Bytes(), &res))
		require.Equal(t, text, res.Result.Content[0].Text)
	})
}

func TestAResourceIsReadAsItsCaller(t *testing.T) {
	s := serverOf(nil, mcpserver.Resource{
		Definition: &sdk.Resource{URI: "ucp://a", Name: "a"},
		Read: func(_ context.Context, c *mcpserver.Call) ucp.Reply {
			if c.Credentials.Bearer == "" {
				return denied
			}
			return ucp.Reply{Body: []byte("for " + c.Credentials.Bearer)}
		},
	})
	const read = `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"ucp://a","_meta":{}}}`
	w := post(t, s, read, "")
	assert.Equal(t, []any{401, "Bearer"}, []any{w.Code, w.Header().Get("WWW-Authenticate")})

	modern := strings.Replace(read, "{}", `{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`, 1)
	var out strings.Builder
	require.NoError(t, s.ServeLines(t.Context(), strings.NewReader(read+"\n"+modern), &out, ucp.Credentials{Bearer: "alice"}))
	assert.Equal(t, 2, strings.Count(out.String(), `"text":"for alice"`), out.String())
	assert.Equal(t, 2, strings.Count(out.String(), `"cacheScope":"private"`))
}

func TestLinesCarryProgressAndCancellation(t *testing.T) {
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	var out strings.Builder
	s := paging(func(ctx context.Context) { <-ctx.Done() })
	require.NoError(t, s.ServeLines(t.Context(), strings.NewReader(call+"\n"+cancel), &out, ucp.Credentials{}))
	assert.Equal(t, progress+"\n", out.String()) //nolint:testifylint // The line must be whole, and alone.
}

func TestLinesEndWithTheContextAfterTheirAnswers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in, input := io.Pipe()
	defer input.Close()
	output, out := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- paging(func(context.Context) { cancel() }).ServeLines(ctx, in, out, ucp.Credentials{})
	}()
	_, err := io.WriteString(input, call+"\n")
	require.NoError(t, err)
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	require.True(t, lines.Scan())
	assert.JSONEq(t, done, lines.Text())
	require.NoError(t, <-ended)
}

func TestLinesReportABrokenPipe(t *testing.T) {
	s, broken := paging(func(context.Context) {}), errors.New("broken")
	require.ErrorIs(t, s.ServeLines(t.Context(), iotest.ErrReader(broken), io.Discard, ucp.Credentials{}), broken)
	output, out := io.Pipe()
	require.NoError(t, output.CloseWithError(broken))
	require.ErrorIs(t, s.ServeLines(t.Context(), strings.NewReader(call), out, ucp.Credentials{}), broken)
}
