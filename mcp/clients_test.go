package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// These tests hold the habits of clients in the field.

func TestNoHandshakeAndAnyAcceptHeaderWillDo(t *testing.T) {
	srv := shoptest.New(t)
	initialize := request("1", "initialize", `"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"agent","version":"1"}`)
	for _, accept := range []string{"", "*/*", "application/json", "application/json, text/event-stream"} {
		for _, body := range []string{call("search_catalog", search), call("search_catalog", search, `"_meta":{"progressToken":1}`), request("1", "tools/list"), request("1", "ping"), initialize} {
			w, res := post(t, srv, body, "Accept", accept)
			assert.Equal(t, http.StatusOK, w.Code)
			assert.NotEmpty(t, res.Result, w.Body.String())
			assert.Empty(t, w.Header().Get("Mcp-Session-Id"))
		}
	}
}

type listed struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
	Annotations               struct{ ReadOnlyHint, DestructiveHint, IdempotentHint bool }
}

// list asks as a guest, with arguments that tools/list does not have.
func list(t *testing.T, srv http.Handler) []listed {
	t.Helper()
	_, res := post(t, srv, request("1", "tools/list", `"arguments":{`+meta+`}`), "Authorization", "")
	require.NotContains(t, string(res.Result), "nextCursor")
	return decode[struct{ Tools []listed }](t, res.Result).Tools
}

func TestTheListIsOpenWholeStableAndDescribed(t *testing.T) {
	tools := list(t, shoptest.New(t))
	assert.Equal(t, tools, list(t, shoptest.New(t)))
	got := map[string]string{}
	for _, tool := range tools {
		assert.NotEmpty(t, tool.Description, tool.Name)
		input := decode[struct {
			Required   []string
			Properties map[string]struct{ Description string }
		}](t, tool.InputSchema)
		for name, argument := range input.Properties {
			assert.NotEmpty(t, argument.Description, "%s.%s", tool.Name, name)
		}
		got[tool.Name] = fmt.Sprint(input.Required, tool.Annotations)
	}
	assert.Equal(t, map[string]string{ // Arguments, then read-only, destructive and idempotent.
		"search_locations": "[meta location] {true false true}",
		"lookup_locations": "[meta location] {true false true}",
		"search_catalog":   "[meta catalog] {true false true}",
		"create_cart":      "[meta cart] {false false false}",
		"get_cart":         "[meta id] {true false true}",
		"update_cart":      "[meta id cart] {false true true}",
		"cancel_cart":      "[meta id] {false true true}",
	}, got)
}

func TestSchemasAreFlatAndOpen(t *testing.T) {
	for _, tool := range list(t, shoptest.New(t)) {
		for _, schema := range []json.RawMessage{tool.InputSchema, tool.OutputSchema} {
			assert.Equal(t, "object", decode[map[string]any](t, schema)["type"])
			for _, dropped := range []string{`"$ref"`, `"$defs"`, `"$schema"`, `"type":[`, `"additionalProperties":false`} {
				assert.NotContains(t, string(schema), dropped, tool.Name)
			}
		}
	}
}

func TestMCP04_SchemasAdmitWhatIsSentAndAnswered(t *testing.T) {
	srv := shoptest.New(t)
	tools := list(t, srv)
	_, created := post(t, srv, call("create_cart", meta+","+butter))
	id := `,"id":"` + decode[struct{ ID string }](t, created.structured(t)).ID + `"`
	for _, c := range []struct {
		tool, arguments string
		code            ucp.Code
	}{
		{"search_locations", meta + `,"location":{}`, ""},
		{"lookup_locations", meta + `,"location":{"ids":["north","home","none"]}`, ""},
		{"search_catalog", search, ""},
		{"search_catalog", meta + `,"catalog":{"query":"a","context":{"location":"none"}}`, "location_not_found"},
		{"create_cart", meta + "," + butter, ""},
		{"create_cart", meta + `,"cart":{` + shoptest.Lines("truffle", 1) + "}", ucp.CodeOutOfStock},
		{"update_cart", meta + id + "," + butter, ""},
		{"cancel_cart", keyed(key) + id, ""},
		{"get_cart", meta + id, ucp.CodeNotFound},
	} {
		tool := tools[slices.IndexFunc(tools, func(l listed) bool { return l.Name == c.tool })]
		input, output := jsonschema.MustCompileString("in.json", string(tool.InputSchema)), jsonschema.MustCompileString("out.json", string(tool.OutputSchema))
		require.NoError(t, input.Validate(decode[any](t, []byte("{"+c.arguments+"}"))), c.tool)
		require.Error(t, input.Validate(map[string]any{}))

		w, res := post(t, srv, call(c.tool, c.arguments))
		assert.Equal(t, http.StatusOK, w.Code)
		assert.NotContains(t, string(res.Result), "isError")
		body := res.structured(t)
		assert.Equal(t, c.code, shoptest.Response{Body: body}.Code())
		require.NoError(t, output.Validate(decode[any](t, body)), c.tool)
		require.Error(t, output.Validate(map[string]any{"ucp": map[string]any{"version": ucp.Version}}), c.tool)
		content := decode[struct{ Content []struct{ Type, Text string } }](t, res.Result).Content
		assert.Equal(t, []struct{ Type, Text string }{{"text", string(body)}}, content)
	}
}

func TestAnIDIsEchoedAsWrittenOnEveryAnswer(t *testing.T) {
	srv := shoptest.New(t, func(o *ucpkit.Options) { o.Limits.Body = 1000 })
	for _, id := range []string{`0`, `-3`, `1.5`, `1E400`, `123456789012345678901234567890`, `9007199254740993`, `""`, `"7"`, `"<é\u00e9\"/>"`} {
		for name, c := range map[string]struct {
			body    string
			headers []string
			status  int
		}{
			"result":         {call("search_catalog", search), nil, 200},
			"list":           {request("7", "tools/list"), nil, 200},
			"unknown method": {request("7", "carts/empty"), nil, 200},
			"no token":       {call("search_catalog", search), []string{"Authorization", ""}, 401},
			"version":        {call("search_catalog", search), []string{"Mcp-Protocol-Version", "2020-01-01"}, 400},
			"headers":        {call("search_catalog", search, modernMeta), modernHeaders("tools/call", "other"), 400},
			"media type":     {call("search_catalog", search), []string{"Content-Type", "text/plain"}, 415},
			"origin":         {call("search_catalog", search), []string{"Origin", "https://other.example"}, 403},
			"size":           {call("search_catalog", search) + strings.Repeat(" ", 1000), nil, 413},
			"cut short":      {call("search_catalog", search)[:100], nil, 400},
		} {
			w, res := post(t, srv, withID(id, c.body), c.headers...)
			assert.Equal(t, c.status, w.Code, "%s %s", name, id)
			assert.Equal(t, id, string(res.ID), name)
		}
	}
}

func TestAKeyOnAReadIsIgnored(t *testing.T) {
	srv := shoptest.New(t)
	for query, want := range map[string]string{"butter": "prod_butter", "onion": "prod_onion"} {
		_, res := post(t, srv, call("search_catalog", keyed(key)+`,"catalog":{"query":"`+query+`"}`), "Idempotency-Key", `"another`)
		assert.Contains(t, string(res.structured(t)), want)
	}
}

func TestAProfileMayListOnlyVersions(t *testing.T) {
	platform := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"ucp":{"version":"`+ucp.Version+`","capabilities":{"dev.ucp.shopping.cart":[{"version":"`+ucp.Version+`"}]}}}`)
	}))
	srv := shoptest.New(t, func(o *ucpkit.Options) { o.LocalPlatforms = true })
	agent := shoptest.Agent{Server: srv, Wire: shoptest.MCP, Token: shoptest.Alice, Profile: platform.URL + "/profile.json"}
	assert.Empty(t, agent.Call(t, "create_cart", shoptest.Args{Body: "{" + shoptest.Lines("butter", 1) + "}"}).Code())
}

func TestEmptyListsAreNotNull(t *testing.T) {
	w, res := post(t, shoptest.New(t), call("search_catalog", meta+`,"catalog":{"query":"no such thing"}`))
	assert.Contains(t, string(res.structured(t)), `"products":[]`)
	assert.NotContains(t, w.Body.String(), "null")
}

func TestAnyReplicaAnswersAnyCall(t *testing.T) {
	st := store.NewMemory()
	one, other := shoptest.Start(t, shoptest.NewShop(t, st), st), shoptest.Start(t, shoptest.NewShop(t, st), st)
	_, created := post(t, one, call("create_cart", meta+","+butter))
	id := decode[struct{ ID string }](t, created.structured(t)).ID
	_, got := post(t, other, call("get_cart", meta+`,"id":"`+id+`"`), "Mcp-Session-Id", "from-elsewhere")
	assert.Equal(t, id, decode[struct{ ID string }](t, got.structured(t)).ID)
	_, tools := post(t, other, request("1", "tools/list"), "Mcp-Session-Id", "from-elsewhere")
	assert.NotEmpty(t, tools.Result)
}

func TestHostsAndOrigins(t *testing.T) {
	srv := shoptest.New(t, with(mcp.Transport{AllowedOrigins: []string{"https://App.example:443/"}, AllowedHosts: []string{"shop.internal"}}))
	for _, c := range []struct {
		listener, host, origin string
		allowed                bool
	}{
		{"127.0.0.1", "shop.example", "", true},
		{"127.0.0.1", "Shop.Example:443", "https://shop.example", true},
		{"127.0.0.1", "shop.internal:8080", "https://app.example", true},
		{"127.0.0.1", "localhost:8080", "http://localhost:6274", true},
		{"::1", "[::1]:8080", "", true},
		{"127.0.0.1", "other.example", "", false},
		{"::1", "localhost.other.example", "", false},
		{"127.0.0.1", "localhost:8080", "https://other.example", false},
		{"127.0.0.1", "shop.example", "http://localhost:6274", false},
		{"127.0.0.1", "shop.example", "http://shop.example", false},
		{"127.0.0.1", "shop.example", "null", false},
		{"192.0.2.1", "pod-7", "", true},
		{"192.0.2.1", "other.example", "https://other.example", false},
	} {
		for _, body := range []string{call("search_catalog", search), request("1", "tools/list")} {
			r := newPost(body, "Host", c.host, "Origin", c.origin)
			w := serve(srv, r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.listener)})))
			assert.Equal(t, map[bool]int{true: 200, false: 403}[c.allowed], w.Code, "%+v", c)
			assert.Equal(t, !c.allowed, decode[response](t, w.Body.Bytes()).code() == ucp.CodeForbidden)
		}
	}
}

func TestAPageOfAnAllowedOriginMayReadAnswers(t *testing.T) {
	srv := shoptest.New(t, with(mcp.Transport{AllowedOrigins: []string{"https://app.example"}}))
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://other.example": ""} {
		r := newPost("", "Origin", origin, "Access-Control-Request-Headers", "authorization")
		r.Method = http.MethodOptions
		w := serve(srv, r)
		assert.Equal(t, want, w.Header().Get("Access-Control-Allow-Origin"))
		assert.Equal(t, want != "", w.Code == http.StatusNoContent && w.Header().Get("Access-Control-Allow-Headers") == "authorization")
	}
	w, _ := post(t, srv, call("search_catalog", search), "Origin", "https://app.example", "Authorization", "")
	assert.Contains(t, w.Header().Get("Access-Control-Expose-Headers"), "WWW-Authenticate")
}

func TestID04_AnExpiredTokenIs401WithAChallenge(t *testing.T) {
	backend := around(func(context.Context) error { return fmt.Errorf("backend: %w", ucp.ErrInvalidToken) })
	for token, srv := range map[string]*ucpkit.Server{"expired": shoptest.New(t), shoptest.Alice: shoptest.New(t, backend)} {
		for _, body := range []string{call("search_catalog", search), "[" + call("search_catalog", search) + "]"} {
			w := serve(srv, newPost(body, "Authorization", "Bearer "+token))
			assert.Equal(t, http.StatusUnauthorized, w.Code)
			assert.Contains(t, w.Header().Get("WWW-Authenticate"), `error="invalid_token"`)
			res := decode[response](t, bytes.Trim(w.Body.Bytes(), "[]"))
			assert.Equal(t, []any{"7", -32000, ucp.CodeIdentityRequired}, []any{string(res.ID), res.Error.Code, res.code()})
		}
	}
}

func TestTheProfileListsOnlyWhatAnswers(t *testing.T) {
	for _, c := range []struct {
		transports []ucp.Transport
		listed     []string
		absent     []string
	}{
		{nil, []string{"rest https://shop.example", "mcp https://shop.example/mcp"}, nil},
		{[]ucp.Transport{rest.Transport{}}, []string{"rest https://shop.example"}, []string{"/mcp", "/sse"}},
		{[]ucp.Transport{mcp.Transport{Path: "/v1/rpc", NoSSE: true}}, []string{"mcp https://shop.example/v1/rpc"}, []string{"/mcp", "/sse", "/carts"}},
	} {
		srv := shoptest.New(t, func(o *ucpkit.Options) { o.Transports = c.transports })
		at := func(method, path string) *http.Request {
			r := newPost(request("1", "ping"))
			r.Method, r.URL.Path = method, path
			return r
		}
		var listed []string
		profile := decode[struct {
			UCP struct {
				Services map[string][]struct{ Transport, Endpoint string }
			}
		}](t, serve(srv, at(http.MethodGet, "/.well-known/ucp")).Body.Bytes())
		for _, s := range profile.UCP.Services["dev.ucp.shopping"] {
			listed = append(listed, s.Transport+" "+s.Endpoint)
			if s.Transport == "mcp" {
				assert.Equal(t, http.StatusOK, serve(srv, at(http.MethodPost, strings.TrimPrefix(s.Endpoint, shoptest.BaseURL))).Code)
			}
		}
		assert.ElementsMatch(t, c.listed, listed)
		for _, path := range c.absent {
			assert.Contains(t, serve(srv, at(http.MethodPost, path)).Body.String(), `{"code":"unknown_path"`)
		}
	}
}

func TestTheContinueURLLeadsToThatCart(t *testing.T) {
	st := store.NewMemory()
	shop := shoptest.NewShop(t, st)
	_, res := post(t, shoptest.Start(t, shop, st), call("create_cart", meta+","+butter))
	created := shoptest.Result[cart.Cart](t, shoptest.Response{Body: res.structured(t)})
	opened, err := shop.ByToken(ucp.AsShopper(t.Context(), shoptest.Alice), strings.TrimPrefix(created.ContinueURL, shoptest.BaseURL+"/basket/"))
	require.NoError(t, err)
	assert.Equal(t, created.LineItems, opened.Cart.LineItems)
}
