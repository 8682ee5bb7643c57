package rest_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	key    = "0b0e3a52-5d3c-4d0e-9a55-6f1c1d2f7a10"
	butter = `{"line_items":[{"item":{"id":"butter"},"quantity":2}]}`
)

// request returns one of Alice's, with pairs of a header and its value. An empty value removes it.
func request(target, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(target, " ")
	r := httptest.NewRequest(method, shoptest.BaseURL+path, strings.NewReader(body))
	usual := []string{"Content-Type", "application/json", "Authorization", "Bearer " + shoptest.Alice, "UCP-Agent", `profile="` + shoptest.Profile + `"`}
	for pair := range slices.Chunk(append(usual, headers...), 2) {
		r.Header.Set(pair[0], pair[1])
		if pair[1] == "" {
			r.Header.Del(pair[0])
		}
	}
	return r
}

func send(t *testing.T, srv *ucpkit.Server, r *http.Request) shoptest.Response {
	t.Helper()
	res := shoptest.Agent{Server: srv, Wire: shoptest.REST}.Send(t, r)
	assert.Equal(t, "application/json", res.Header.Get("Content-Type"))
	assert.Equal(t, "no-store", res.Header.Get("Cache-Control"))
	assert.Equal(t, strconv.Itoa(len(res.Body)), res.Header.Get("Content-Length"))
	return res
}

func before(fn func(req any) error) func(*ucpkit.Options) {
	return func(o *ucpkit.Options) {
		o.Middleware = append(o.Middleware, func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				if err := fn(req); err != nil {
					return nil, err
				}
				return next(ctx, req)
			}
		})
	}
}

func TestREST01_EachOperationIsAtItsRoute(t *testing.T) {
	srv := shoptest.New(t, func(o *ucpkit.Options) {
		o.BaseURL, o.Transports = o.BaseURL+"/api/ucp", []ucp.Transport{rest.Transport{}}
	})
	id := shoptest.Result[cart.Cart](t, send(t, srv, request("POST /api/ucp/carts", butter))).ID
	for _, c := range []struct {
		operation, method, path, body string
		status                        int
		has                           string
	}{
		{"search_locations", "POST", "/locations/search", "{}", 200, "North Store"},
		{"lookup_locations", "POST", "/locations/lookup", `{"ids":["south"]}`, 200, "South Store"},
		{"search_catalog", "POST", "/catalog/search", `{"query":"crème"}`, 200, `"products":[]`},
		{"create_cart", "POST", "/carts", butter, 201, "598"},
		{"create_cart", "POST", "/carts", "{" + shoptest.Lines("truffle", 1) + "}", 200, "out_of_stock"},
		{"update_cart", "PUT", "/carts/" + id, "{" + shoptest.Lines("onion", 2) + "}", 200, "158"},
		{"get_cart", "GET", "/carts/" + id, "", 200, "158"},
		{"cancel_cart", "POST", "/carts/" + id + "/cancel", "", 200, "158"},
		{"get_cart", "GET", "/carts/" + id, "", 200, "not_found"},
	} {
		res := send(t, srv, request(c.method+" /api/ucp"+c.path, c.body, "Idempotency-Key", key+c.has, "Request-Id", "req-1"))
		assert.Equal(t, c.status, res.Status, c.operation)
		assert.Contains(t, string(res.Body), c.has)
		assert.Equal(t, "req-1", res.Header.Get("Request-Id"))
		oracle.RequireResponse(t, c.operation, res.Body)
	}
}

func TestERR01_BadInputIsNamedAndChangesNothing(t *testing.T) {
	var ran atomic.Int32
	srv := shoptest.New(t, before(func(any) error { ran.Add(1); return nil }))
	create := func(headers ...string) *http.Request { return request("POST /carts", butter, headers...) }
	twice := func(name, value string) *http.Request {
		r := create("Idempotency-Key", key)
		r.Header.Add(name, value)
		return r
	}
	from := func(length int64, body io.Reader) *http.Request {
		r := create()
		r.ContentLength, r.Body = length, io.NopCloser(body)
		return r
	}
	broken := iotest.ErrReader(errors.New("connection reset"))
	for name, c := range map[string]struct {
		r      *http.Request
		status int
		code   ucp.Code
		says   string
	}{
		"not JSON":        {request("POST /carts", butter[:20]), 400, ucp.CodeInvalidJSON, "at byte 20"},
		"no body":         {request("POST /carts", ""), 400, ucp.CodeInvalidRequest, "$.line_items"},
		"wrong type":      {request("POST /carts", `{"line_items":{}}`), 400, ucp.CodeInvalidRequest, "$.line_items"},
		"deep":            {request("POST /carts", `{"x":`+strings.Repeat("[", 100_000)), 400, ucp.CodeInvalidRequest, "limit of 64"},
		"no UCP-Agent":    {create("UCP-Agent", ""), 400, ucp.CodeInvalidProfileURL, "UCP-Agent"},
		"bare URL":        {create("UCP-Agent", shoptest.Profile), 400, ucp.CodeInvalidProfileURL, "UCP-Agent"},
		"unquoted":        {create("UCP-Agent", "profile="+shoptest.Profile), 400, ucp.CodeInvalidProfileURL, "quoted URL"},
		"no profile":      {create("UCP-Agent", `name="agent"`), 400, ucp.CodeInvalidProfileURL, "profile="},
		"half-quoted key": {create("Idempotency-Key", `"`+key), 400, ucp.CodeInvalidRequest, "Idempotency-Key"},
		"no key":          {request("POST /carts/c/cancel", ""), 400, ucp.CodeInvalidRequest, "Idempotency-Key"},
		"two keys":        {twice("Idempotency-Key", key+"2"), 400, ucp.CodeInvalidRequest, "Idempotency-Key header came twice"},
		"two tokens":      {twice("Authorization", "Bearer "+shoptest.Bob), 400, ucp.CodeInvalidRequest, "Authorization header came twice"},
		"form":            {create("Content-Type", "application/x-www-form-urlencoded"), 415, ucp.CodeUnsupportedMediaType, "Content-Type"},
		"no media type":   {create("Content-Type", ""), 415, ucp.CodeUnsupportedMediaType, "Content-Type"},
		"compressed":      {create("Content-Encoding", "gzip"), 415, ucp.CodeUnsupportedMediaType, "Content-Encoding"},
		"declared large":  {from(1<<20+1, broken), 413, ucp.CodeBodyTooLarge, "1048576 bytes"},
		"found large":     {from(-1, io.MultiReader(strings.NewReader(strings.Repeat(" ", 1<<20+1)), broken)), 413, ucp.CodeBodyTooLarge, "1048576 bytes"},
		"the app's limit": {from(-1, http.MaxBytesReader(nil, create().Body, 10)), 413, ucp.CodeBodyTooLarge, "10 bytes"},
		"cut short":       {from(100, io.MultiReader(strings.NewReader(butter), broken)), 400, ucp.CodeInvalidJSON, "cut short"},
		"another scheme":  {create("Authorization", "Basic dXNlcjpwYXNz"), 401, ucp.CodeIdentityRequired, ""},
	} {
		t.Run(name, func(t *testing.T) {
			res := send(t, srv, c.r)
			assert.Equal(t, []any{c.status, c.code}, []any{res.Status, res.Code()})
			assert.Contains(t, string(res.Body), c.says)
			assert.NotContains(t, string(res.Body), "token-")
			assert.Equal(t, c.status == http.StatusUnauthorized, res.Header.Get("WWW-Authenticate") != "")
			assert.Zero(t, ran.Swap(0))
		})
	}
}

func TestAWrongMethodIsToldTheRightOnes(t *testing.T) {
	srv := shoptest.New(t)
	for target, allow := range map[string]string{"GET /carts": "POST", "DELETE /carts/c": "GET, PUT", "GET /carts/c/cancel": "POST"} {
		res := send(t, srv, request(target, ""))
		assert.Equal(t, []any{405, ucp.CodeMethodNotAllowed, allow}, []any{res.Status, res.Code(), res.Header.Get("Allow")})
	}
}

func TestREST03_HonestSpellingsGiveTheSameCart(t *testing.T) {
	srv := shoptest.New(t)
	want := send(t, srv, request("POST /carts", butter, "Idempotency-Key", key))
	require.Equal(t, http.StatusCreated, want.Status)
	for _, header := range [][]string{
		{"Content-Type", "application/json;charset=utf-8"},
		{"Content-Type", "Application/JSON ; charset=ISO-8859-1"},
		{"Content-Encoding", "identity"},
		{"Authorization", "bearer " + shoptest.Alice},
		{"Idempotency-Key", `"` + key + `"`},
		{"UCP-Agent", `profile="` + shoptest.Profile + `"; version="2026-08-25"`},
		{"UCP-Agent", `name="agent",  profile="` + shoptest.Profile + `", beta`},
		{"Accept", "text/html"},
	} {
		got := send(t, srv, request("POST /carts", butter, append([]string{"Idempotency-Key", key}, header...)...))
		assert.Equal(t, string(want.Body), string(got.Body), header)
	}

	atTheLimit := request("POST /carts", butter+strings.Repeat(" ", 1<<20-len(butter)), "Idempotency-Key", key)
	atTheLimit.ContentLength, atTheLimit.Body = -1, io.NopCloser(iotest.HalfReader(atTheLimit.Body))
	assert.Equal(t, string(want.Body), string(send(t, srv, atTheLimit).Body))

	cancel := "POST /carts/" + shoptest.Result[cart.Cart](t, want).ID + "/cancel"
	for _, form := range [][2]string{{"", ""}, {"", "application/x-www-form-urlencoded"}, {"{}", "application/json"}} {
		assert.Empty(t, send(t, srv, request(cancel, form[0], "Idempotency-Key", key, "Content-Type", form[1])).Code(), form)
	}
}

func TestAnIDMayHoldAnything(t *testing.T) {
	var got string
	srv := shoptest.New(t, func(o *ucpkit.Options) { o.Backend.ChecksOwner = true }, before(func(req any) error {
		got = req.(*cart.GetRequest).ID
		return ucp.ErrNotFound
	}))
	for path, want := range map[string]string{"gid:%2F%2Fshop%2FCart%2F1%3Fkey=a": "gid://shop/Cart/1?key=a", "shop/Cart/1": "shop/Cart/1", "cr%C3%A8me%20100%25": "crème 100%"} {
		send(t, srv, request("GET /carts/"+path, ""))
		assert.Equal(t, want, got)
	}
}

func TestERR03_RetryAfterIsRoundedUp(t *testing.T) {
	srv := shoptest.New(t, before(func(any) error {
		return &ucp.Error{Code: ucp.CodeRateLimited, Content: "Slow down.", RetryAfter: 1200 * time.Millisecond}
	}))
	res := send(t, srv, request("POST /carts", butter))
	assert.Equal(t, []any{429, "2"}, []any{res.Status, res.Header.Get("Retry-After")})
}

func TestSignaturesCoverTheBodyBothWays(t *testing.T) {
	k, err := signature.GenerateKey()
	require.NoError(t, err)
	srv := shoptest.New(t, func(o *ucpkit.Options) {
		o.RequireSignatures, o.Platforms[0].Keys = true, []ucp.JWK{k.Public()}
		o.SignResponses, o.SigningKeys = true, []*signature.Key{k}
	})
	r := request("POST /carts", butter, "Idempotency-Key", key)
	require.NoError(t, k.SignRequest(r, []byte(butter)))
	res := send(t, srv, r)
	require.Equal(t, http.StatusCreated, res.Status, "%s", res.Body)
	require.NoError(t, signature.VerifyResponse(res.Header, res.Status, res.Body, []ucp.JWK{k.Public()}))
}

func TestBadRoutesAreNamedAtStartUp(t *testing.T) {
	for says, routes := range map[string][]string{"both have the Route": {"POST /a", "POST /a"}, "give a method and a path": {"/a"}} {
		host := new(ucp.Host)
		for _, route := range routes {
			host.Endpoints = append(host.Endpoints, &ucp.Endpoint{Operation: ucp.Operation{Name: "op", Route: route}})
		}
		_, err := rest.Transport{}.Attach(host)
		require.ErrorContains(t, err, says)
	}
}
