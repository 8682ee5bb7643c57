package mcp_test

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/ucp"
)

// stream is the client's end of HTTP+SSE.
type stream struct {
	t      *testing.T
	server *httptest.Server
	status int
	header http.Header
	body   io.ReadCloser
	lines  *bufio.Reader
	// endpoint is from the first event.
	endpoint string
}

func bearer(token string) []string {
	if token == "" {
		return []string{"Authorization", ""}
	}
	return []string{"Authorization", "Bearer " + token}
}

func open(t *testing.T, ts *httptest.Server, token string) *stream {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, ts.URL+"/sse", nil)
	require.NoError(t, err)
	res, err := ts.Client().Do(setHeaders(r, bearer(token)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = res.Body.Close() })
	s := &stream{t: t, server: ts, status: res.StatusCode, header: res.Header, body: res.Body, lines: bufio.NewReader(res.Body)}
	if s.status == http.StatusOK {
		s.endpoint = s.data()
	}
	return s
}

// data returns that of the next event, or "" if the stream has ended.
func (s *stream) data() string {
	for {
		line, err := s.lines.ReadString('\n')
		if data, ok := strings.CutPrefix(line, "data: "); ok || err != nil {
			return strings.TrimSpace(data)
		}
	}
}

func (s *stream) next() response { return decode[response](s.t, []byte(s.data())) }

func (s *stream) request(body, token string) *http.Request {
	return setHeaders(httptest.NewRequest(http.MethodPost, shoptest.BaseURL+s.endpoint, strings.NewReader(body)), bearer(token))
}

// post may be used from any goroutine.
func (s *stream) post(body, token string) *httptest.ResponseRecorder {
	return serve(s.server.Config.Handler, s.request(body, token))
}

// quiet requires that the stream has nothing on it.
func (s *stream) quiet(token string) {
	require.Equal(s.t, http.StatusAccepted, s.post(request(`"quiet"`, "ping"), token).Code)
	require.Equal(s.t, `"quiet"`, string(s.next().ID))
}

func TestAStreamBelongsToWhoeverOpenedIt(t *testing.T) {
	ts := listen(t, shoptest.New(t))
	for _, owner := range []string{shoptest.Alice, ""} {
		s := open(t, ts, owner)
		assert.Equal(t, "no-store", s.header.Get("Cache-Control"))
		for _, other := range []string{shoptest.Alice, shoptest.Bob, ""} {
			if other != owner {
				w := s.post(call("search_locations", meta+`,"location":{}`), other)
				res := decode[response](t, w.Body.Bytes())
				assert.Equal(t, []any{403, "7", ucp.CodeForbidden}, []any{w.Code, string(res.ID), res.code()})
			}
		}
		s.quiet(owner)
		s.endpoint += "x"
		assert.Equal(t, http.StatusNotFound, s.post(request("1", "ping"), owner).Code)
	}
}

func TestAnAuthenticatorsPanicAtAStreamIsALogged500(t *testing.T) {
	log := new(shoptest.Log)
	ts := listen(t, shoptest.New(t, func(o *ucpkit.Options) {
		o.Logger = slog.New(slog.NewTextHandler(log, nil))
		o.Auth = auth.Func(func(_ context.Context, token string) (ucp.Caller, error) { panic("no table for " + token) })
	}))
	assert.Equal(t, http.StatusInternalServerError, open(t, ts, shoptest.Alice).status)
	assert.Contains(t, log.String(), "no table for [redacted]")
}

func TestID04_EachPostIsJudgedOnItsOwnCredentials(t *testing.T) {
	ts := listen(t, shoptest.New(t))
	refused := open(t, ts, "expired")
	assert.Equal(t, http.StatusUnauthorized, refused.status)
	assert.Contains(t, refused.header.Get("WWW-Authenticate"), "invalid_token")

	for _, c := range []struct {
		owner, token string
		status       int
		challenge    string
	}{
		{shoptest.Alice, "expired", 401, "invalid_token"},
		{"", "", 401, "Bearer"},
		{shoptest.Reader, shoptest.Reader, 403, "insufficient_scope"},
	} {
		s := open(t, ts, c.owner)
		w := s.post(call("create_cart", meta+","+butter), c.token)
		assert.Equal(t, []any{c.status, "7"}, []any{w.Code, string(decode[response](t, w.Body.Bytes()).ID)})
		assert.Contains(t, w.Header().Get("WWW-Authenticate"), c.challenge)
		s.quiet(c.owner)
	}
}

func TestEachPostIsJudgedOnItsOwnSignature(t *testing.T) {
	k, option := signing(t)
	srv := shoptest.New(t, option)
	s, body := open(t, listen(t, srv), shoptest.Alice), call("search_catalog", search)
	r := s.request(body, shoptest.Alice)
	require.NoError(t, k.SignRequest(r, []byte(body)))
	require.Equal(t, http.StatusAccepted, serve(srv, r).Code)
	assert.Contains(t, string(s.next().structured(t)), "prod_butter")
	assert.Equal(t, http.StatusUnauthorized, s.post(body, shoptest.Alice).Code)
}

func TestBadInputLeavesAStreamOpen(t *testing.T) {
	s := open(t, listen(t, shoptest.New(t)), shoptest.Alice)
	for body, status := range map[string]int{"{": 400, "[": 400, strings.Repeat(" ", 1<<20+1): 413} {
		w := s.post(body, shoptest.Alice)
		assert.Equal(t, status, w.Code)
		assert.NotZero(t, decode[response](t, w.Body.Bytes()).Error.Code)
	}
	for body, code := range map[string]int{call("get_cart", meta): -32602, request("7", "carts/empty"): -32601} {
		assert.Equal(t, http.StatusAccepted, s.post(withID("12345678901234567890", body), shoptest.Alice).Code)
		res := s.next()
		assert.Equal(t, []any{"12345678901234567890", code}, []any{string(res.ID), res.Error.Code})
	}
}

func TestStreamsAreBounded(t *testing.T) {
	ts := listen(t, shoptest.New(t, with(mcp.Transport{MaxStreams: 4})))
	var streams []*stream
	var statuses []int
	for _, token := range []string{"", "", "", shoptest.Alice, shoptest.Alice, shoptest.Bob} {
		s := open(t, ts, token)
		streams, statuses = append(streams, s), append(statuses, s.status)
	}
	assert.Equal(t, []int{200, 200, 503, 200, 200, 503}, statuses)
	assert.NotEmpty(t, streams[2].header.Get("Retry-After"))
	require.NoError(t, streams[0].body.Close())
	assert.Eventually(t, func() bool { return open(t, ts, "").status == http.StatusOK }, 10*time.Second, 10*time.Millisecond)
}

func TestAStreamOutlivesTheServersTimeouts(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		ts := httptest.NewUnstartedServer(shoptest.New(t))
		ts.Config.ReadTimeout, ts.Config.WriteTimeout = 500*time.Millisecond, 500*time.Millisecond
		if ts.EnableHTTP2 = http2; http2 {
			ts.StartTLS()
		} else {
			ts.Start()
		}
		t.Cleanup(ts.Close)
		s := open(t, ts, shoptest.Alice)
		time.Sleep(700 * time.Millisecond)
		s.quiet(shoptest.Alice)
	}
}

func TestMiddlewareThatCannotFlushIsReported(t *testing.T) {
	var log shoptest.Log
	srv := shoptest.New(t, func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	srv.ServeHTTP(struct{ http.ResponseWriter }{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, shoptest.BaseURL+"/sse", nil))
	assert.Contains(t, log.String(), "Unwrap")
}

func TestACancelledCallStopsAndIsNotAnswered(t *testing.T) {
	started, status := make(chan struct{}), make(chan int)
	s := open(t, listen(t, shoptest.New(t, around(func(ctx context.Context) error {
		close(started)
		<-ctx.Done()
		return ctx.Err()
	}))), shoptest.Alice)
	go func() { status <- s.post(call("search_catalog", search), shoptest.Alice).Code }()
	<-started
	assert.Equal(t, http.StatusAccepted, s.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`, shoptest.Alice).Code)
	assert.Equal(t, http.StatusAccepted, <-status)
	s.quiet(shoptest.Alice)
}

func TestShutdownEndsStreamsAfterTheirAnswers(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	srv := shoptest.New(t, around(func(context.Context) error {
		close(started)
		<-finish
		return nil
	}))
	ts := listen(t, srv)
	idle, busy := open(t, ts, shoptest.Bob), open(t, ts, shoptest.Alice)
	go busy.post(call("create_cart", meta+","+butter), shoptest.Alice)
	<-started
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, srv.Shutdown(impatient), context.Canceled)
	assert.Empty(t, idle.data())
	assert.Equal(t, http.StatusServiceUnavailable, open(t, ts, shoptest.Bob).status)

	close(finish)
	assert.Contains(t, string(busy.next().structured(t)), "butter")
	assert.Empty(t, busy.data())
}
