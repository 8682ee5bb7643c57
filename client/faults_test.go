package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

// isCall tells an operation from discovery and MCP's handshake.
func isCall(r *http.Request) bool {
	if r.URL.Path != "/mcp" {
		return r.URL.Path != "/.well-known/ucp"
	}
	return bytes.Contains(bodyOf(r), []byte("tools/call"))
}

func bodyOf(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// answering is a shop that gives one answer to every call.
func answering(tb testing.TB, status int, header http.Header, body string) http.Handler {
	tb.Helper()
	server := shoptest.New(tb)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isCall(r) {
			server.ServeHTTP(w, r)
			return
		}
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// The first answer is lost after the cart was made, and the second asks for patience.
func TestRetriesRepeatTheSameRequest(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		synctest.Test(t, func(t *testing.T) {
			server, busy := inProcess(shoptest.New(t)), inProcess(answering(t, 429, http.Header{"Retry-After": {"7"}}, ""))
			var sent []string
			var lost []byte
			var at []time.Time
			c := connect(t, nil, wire, func(o *client.Options) {
				o.HTTPClient.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
					if !isCall(r) {
						return server(r)
					}
					sent, at = append(sent, r.Header.Get("Idempotency-Key")+string(bodyOf(r))), append(at, time.Now())
					if len(sent) == 2 {
						return busy(r)
					}
					res, err := server(r)
					if len(sent) == 1 {
						lost, _ = io.ReadAll(res.Body)
						return nil, io.ErrUnexpectedEOF
					}
					return res, err
				})
			})
			created, err := c.CreateCart(t.Context(), new(butter(1)))
			require.NoError(t, err)
			assert.Contains(t, string(lost), created.ID)
			assert.Equal(t, []string{sent[0], sent[0], sent[0]}, sent)
			assert.Equal(t, 7*time.Second, at[2].Sub(at[1]), "on the test's own clock")
		})
	})
}

func TestWhatIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		wire, retryAfter, body string
		status, calls          int
		code                   ucp.Code
	}{
		"an outage":                 {status: 503, calls: 3, code: ucp.CodeUnavailable, body: "<html>"},
		"too long a wait":           {status: 429, calls: 1, code: ucp.CodeRateLimited, retryAfter: "11"},
		"an endless wait":           {status: 429, calls: 1, code: ucp.CodeRateLimited, retryAfter: "99999999999999999999999"},
		"a date too far":            {status: 503, calls: 1, code: ucp.CodeUnavailable, retryAfter: "Fri, 01 Jan 2100 00:00:00 GMT"},
		"a failure":                 {status: 500, calls: 1, code: ucp.CodeInternal},
		"a code of the shop's own":  {status: 400, calls: 1, code: "odd", body: `{"code":"odd","content":"No."}`},
		"a redirect":                {status: 307, calls: 1, code: ucp.CodeInternal},
		"retry_after with HTTP 200": {wire: "mcp", status: 200, calls: 3, code: ucp.CodeInternal, body: `{"id":2,"error":{"code":-32000,"message":"Busy","data":{"retry_after":2}}}`},
		"invalid params with 200":   {wire: "mcp", status: 200, calls: 1, code: ucp.CodeInvalidRequest, body: `{"id":2,"error":{"code":-32602,"message":"Bad"}}`},
		"a tool's error as text":    {wire: "mcp", status: 200, calls: 1, code: ucp.CodeInternal, body: `{"id":2,"result":{"isError":true,"content":[{"text":"Oops"}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shop, calls := answering(t, c.status, http.Header{"Retry-After": {c.retryAfter}, "Location": {"https://other.example/carts"}}, c.body), 0
				_, err := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if assert.Equal(t, "shop.example", r.URL.Host); isCall(r) {
						calls++
					}
					shop.ServeHTTP(w, r)
				}), c.wire).CreateCart(t.Context(), nil)
				var failure *client.Error
				require.ErrorAs(t, err, &failure)
				assert.Equal(t, []any{c.status, c.code, c.calls}, []any{failure.Status, failure.Fault.Code, calls})
			})
		})
	}
}

func TestAPauseEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := connect(t, answering(t, 503, http.Header{"Retry-After": {"9"}}, ""), "").CreateCart(ctx, nil)
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestAnswersThatAreNoResult(t *testing.T) {
	for _, c := range [][3]string{
		{"rest", `{}`, `no "ucp" member`},
		{"rest", `<html>`, "not a UCP result"},
		{"rest", `{"ucp":{"version":"2026-08-25"},"id":"a","id":"b"}`, "appears twice"},
		{"rest", `{"ucp":{},"pad":"` + strings.Repeat("x", 9000) + `"}`, "too large"},
		{"mcp", `{"id":99,"result":{"structuredContent":{"ucp":{}}}}`, "id is not the request's"},
	} {
		res, err := connect(t, answering(t, 200, nil, c[1]), c[0], func(o *client.Options) { o.MaxResponse = 8000 }).CreateCart(t.Context(), nil)
		require.ErrorContains(t, err, c[2])
		assert.Nil(t, res)
	}
	res, err := connect(t, answering(t, 200, nil, `{"ucp":{"status":"error"},"id":"a","messages":[{"type":"error","code":"odd"}]}`), "").CreateCart(t.Context(), nil)
	require.EqualError(t, err, "create_cart: refused: odd")
	assert.Equal(t, "a", res.ID, "a resource that comes with a refusal is not lost")
}

func TestChallenges(t *testing.T) {
	for header, want := range map[string]*client.Challenge{
		`Basic realm="proxy"`: nil,
		`Basic realm="proxy", bearer Realm = "a \"b\", c", error=invalid_token, DPoP realm="no"`: {Realm: `a "b", c`, Reason: "invalid_token", Scopes: []string{}},
		`Bearer scope="a b",resource_metadata="https://shop.example/m"`:                          {Scopes: []string{"a", "b"}, ResourceMetadata: "https://shop.example/m"},
	} {
		_, err := connect(t, answering(t, 401, http.Header{"Www-Authenticate": {header}}, ""), "").CreateCart(t.Context(), nil)
		got, _ := errors.AsType[*client.Challenge](err)
		assert.Equal(t, want, got, header)
	}
}

func TestCredentials(t *testing.T) {
	server := shoptest.New(t)
	var seen http.Header
	token, failure := ucp.Secret(shoptest.Bob), error(nil)
	c := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { seen = r.Header; server.ServeHTTP(w, r) }), "", func(o *client.Options) {
		o.Token, o.APIKey, o.Header = "", "k", http.Header{"accept-language": {"fr"}}
		o.TokenFunc = func(context.Context) (ucp.Secret, error) { return token, failure }
	})
	_, _ = c.SearchLocations(t.Context(), nil)
	assert.Equal(t, []string{"Bearer " + shoptest.Bob, "k", "fr", ""},
		[]string{seen.Get("Authorization"), seen.Get("X-API-Key"), seen.Get("Accept-Language"), seen.Get("Idempotency-Key")})
	failure = io.ErrClosedPipe
	_, err := c.SearchLocations(t.Context(), nil)
	require.ErrorIs(t, err, failure)
}

func TestSignedResponsesAreVerified(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		for want, edit := range map[ucp.Code]func(*httptest.ResponseRecorder){
			ucp.CodeDigestMismatch:   func(w *httptest.ResponseRecorder) { w.Body.WriteString(" ") },
			ucp.CodeSignatureMissing: func(w *httptest.ResponseRecorder) { w.Header().Del("Signature"); w.Header().Del("Signature-Input") },
		} {
			_, server := shoptest.Sell(t)
			_, err := buy(t, connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				answer := httptest.NewRecorder()
				if server.ServeHTTP(answer, r); answer.Header().Get("Signature") != "" {
					edit(answer)
				}
				maps.Copy(w.Header(), answer.Header())
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w)
			}), wire, func(o *client.Options) { o.VerifyResponses = true }))
			require.ErrorContains(t, err, "cannot be trusted, though the call may have taken effect: "+string(want))
		}
	})
}

// FuzzAnswers gives the client any status, challenge, event stream or body.
func FuzzAnswers(f *testing.F) {
	f.Add(uint8(0), "", "data: {\"id\":2,\r\ndata: \"result\":{\"structuredContent\":{\"ucp\":{}}}}\r\n\r\n", true)
	f.Add(uint8(201), `Bearer realm="\`, `{"id":2,"error":{"data":{"messages":[{}],"retry_after":-1e99}}}`, false)
	f.Add(uint8(0), "=,", `{"id":2,"result":{"content":[{"text":"{\"ucp\":{\"status\":\"error\"}}"}]}}`, false)
	f.Fuzz(func(t *testing.T, status uint8, challenge, body string, stream bool) {
		header := http.Header{"Www-Authenticate": {challenge}}
		if stream {
			header.Set("Content-Type", "text/event-stream")
		}
		for _, wire := range []string{shoptest.REST, shoptest.MCP} {
			res, err := connect(t, answering(t, 200+int(status), header, body), wire, func(o *client.Options) { o.Attempts = 1 }).CreateCart(t.Context(), nil)
			assert.True(t, err != nil || res.UCP != nil)
		}
	})
}
