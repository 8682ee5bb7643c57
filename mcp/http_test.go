package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestERR01_BadInputIsNamedAndChangesNothing(t *testing.T) {
	var ran atomic.Int32
	srv := shoptest.New(t, around(func(context.Context) error { ran.Add(1); return nil }))
	create := call("create_cart", meta+","+butter)
	for name, c := range map[string]struct {
		body        string
		headers     []string
		status, rpc int
		id, says    string
	}{
		"empty":             {"", nil, 400, -32700, "null", "ends early"},
		"not JSON":          {"tools/call", nil, 400, -32700, "null", "at byte"},
		"trailing text":     {create + "x", nil, 400, -32700, "7", "after the JSON"},
		"not UTF-8":         {strings.Replace(create, "butter", "\xe9", 1), nil, 400, -32700, "7", "UTF-8"},
		"not an object":     {`"hello"`, nil, 400, -32600, "null", "must be an object"},
		"no jsonrpc":        {`{"id":7,"method":"ping"}`, nil, 400, -32600, "7", "$.jsonrpc"},
		"old jsonrpc":       {strings.Replace(create, "2.0", "1.0", 1), nil, 400, -32600, "7", "$.jsonrpc"},
		"no method":         {`{"jsonrpc":"2.0","id":7}`, nil, 400, -32600, "7", "$.method"},
		"two methods":       {`{"method":"ping",` + create[1:], nil, 400, -32600, "7", "appears twice"},
		"object id":         {withID("{}", create), nil, 400, -32600, "null", "string or a number"},
		"null id":           {withID("null", create), nil, 400, -32600, "null", "missing id"},
		"unknown method":    {request("7", "carts/empty"), nil, 200, -32601, "7", "carts/empty"},
		"modern unknown":    {request("7", "carts/empty", modernMeta), modernHeaders("carts/empty", ""), 404, -32601, "7", "carts/empty"},
		"list of params":    {`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":[]}`, nil, 400, -32602, "7", "$.params"},
		"no params":         {`{"jsonrpc":"2.0","id":7,"method":"tools/call"}`, nil, 400, -32602, "7", "params.name"},
		"unknown tool":      {call("empty_cart", meta), nil, 400, -32602, "7", `"empty_cart", an unknown tool. The tools are: cancel_cart, create_cart`},
		"text arguments":    {request("7", "tools/call", `"name":"get_cart","arguments":"{}"`), nil, 400, -32602, "7", "arguments: must be an object"},
		"no arguments":      {request("7", "tools/call", `"name":"update_cart"`), nil, 400, -32001, "7", "arguments.meta: is required; arguments.id: is required; arguments.cart: is required"},
		"_meta for meta":    {call("create_cart", `"_`+meta[1:]+","+butter), nil, 400, -32001, "7", "arguments.meta: is required"},
		"no profile":        {call("create_cart", `"meta":{"ucp-agent":{}},`+butter), nil, 400, -32001, "7", `["ucp-agent"].profile: is required`},
		"profile no URL":    {call("create_cart", `"meta":{"ucp-agent":{"profile":"mine"}},`+butter), nil, 400, -32001, "7", "profile"},
		"no container":      {call("create_cart", meta+`,"line_items":[]`), nil, 400, -32602, "7", "arguments.cart: is required"},
		"text container":    {call("create_cart", meta+`,"cart":"{}"`), nil, 400, -32602, "7", "arguments.cart: must be an object"},
		"two containers":    {call("create_cart", meta+","+butter+","+butter), nil, 400, -32602, "7", "arguments.cart: appears twice"},
		"no id":             {call("get_cart", meta), nil, 400, -32602, "7", "arguments.id: is required"},
		"number id":         {call("get_cart", meta+`,"id":5`), nil, 400, -32602, "7", "arguments.id: must be a string"},
		"no key":            {call("cancel_cart", meta+`,"id":"c"`), nil, 400, -32602, "7", "idempotency-key"},
		"wrong type":        {strings.Replace(create, ":2}", `:"2"}`, 1), nil, 400, -32602, "7", " $.line_items[0].quantity: must be an integer"},
		"bad UCP-Agent":     {create, []string{"UCP-Agent", shoptest.Profile}, 400, -32001, "7", "UCP-Agent"},
		"another platform":  {create, []string{"UCP-Agent", `profile="https://other.example/p"`}, 400, -32602, "7", "UCP-Agent header and meta.ucp-agent.profile"},
		"another key":       {call("create_cart", keyed(key)+","+butter), []string{"Idempotency-Key", key + "2"}, 400, -32602, "7", "Idempotency-Key header and meta.idempotency-key"},
		"form":              {create, []string{"Content-Type", "application/x-www-form-urlencoded"}, 415, -32600, "7", "Content-Type"},
		"foreign, id last":  {`{"params":{"x":"` + strings.Repeat("x", 9000) + `"},"id":7}`, []string{"Origin", "https://other.example"}, 403, -32000, "7", "Origin"},
		"no media type":     {create, []string{"Content-Type", ""}, 415, -32600, "7", "Content-Type"},
		"too large":         {create + strings.Repeat(" ", 1<<20), nil, 413, -32600, "7", "1048576 bytes"},
		"deep payload":      {call("create_cart", meta+`,"cart":{"line_items":[],"x":`+nested(64)+"}"), nil, 400, -32602, "7", "limit of 64"},
		"very deep payload": {call("create_cart", meta+`,"cart":{"x":`+nested(100_000)+"}"), nil, 400, -32602, "7", "limit of 64"},
		"deep meta":         {call("create_cart", butter+`,"meta":{"ucp-agent":{"profile":"x"},"x":`+nested(70)+"}"), nil, 400, -32602, "7", "limit of 64"},
		"deep list":         {request("7", "tools/list", `"x":`+nested(100)), nil, 400, -32602, "7", "limit of 64"},
		"old version":       {create, []string{"Mcp-Protocol-Version", "2023-01-01"}, 400, -32600, "7", "2024-11-05"},
		"empty batch":       {"[]", nil, 400, -32600, "null", "at least 1"},
		"long batch":        {"[" + strings.Repeat(create+",", 32) + create + "]", nil, 400, -32600, "null", "limit of 32"},
		"late batch":        {"[" + create + "]", []string{"Mcp-Protocol-Version", "2025-06-18"}, 400, -32600, "null", "batching"},
	} {
		t.Run(name, func(t *testing.T) {
			w, res := post(t, srv, c.body, c.headers...)
			assert.Equal(t, []any{c.status, c.rpc, c.id}, []any{w.Code, res.Error.Code, string(res.ID)})
			assert.Contains(t, res.Error.Message, c.says)
			assert.Zero(t, ran.Swap(0))
			if c.status != http.StatusNotFound {
				assert.Equal(t, res.Error.Message, decode[ucp.Error](t, res.Error.Data).Content)
			}
		})
	}
}

func TestAWrongMethodIsToldTheRightOne(t *testing.T) {
	srv := shoptest.New(t)
	for target, allow := range map[string]string{"GET /mcp": "POST", "DELETE /mcp": "POST", "OPTIONS /mcp": "POST", "PUT /sse": "GET, POST"} {
		r := newPost("")
		r.Method, r.URL.Path, _ = strings.Cut(target, " ")
		w := serve(srv, r)
		assert.Equal(t, []any{405, allow, -32600}, []any{w.Code, w.Header().Get("Allow"), decode[response](t, w.Body.Bytes()).Error.Code})
	}
}

func TestHonestSpellingsGiveTheSameCart(t *testing.T) {
	srv := shoptest.New(t)
	create := call("create_cart", keyed(key)+","+butter)
	_, want := post(t, srv, create)
	for name, c := range map[string][]string{
		"charset":       {create, "Content-Type", "Application/JSON; charset=UTF-8"},
		"lower bearer":  {create, "Authorization", "bearer  " + shoptest.Alice},
		"both headers":  {create, "UCP-Agent", `version="1", profile="` + shoptest.Profile + `";v=2`, "Idempotency-Key", `"` + key + `"`},
		"key in header": {call("create_cart", meta+","+butter), "Idempotency-Key", key},
		"null members":  {call("create_cart", keyed(key)+`,"id":null,`+butter, `"_meta":null`)},
		"more members":  {call("create_cart", keyed(key)+`,"id":1,"note":{},`+butter, `"_meta":{"trace":"t"}`)},
		"marked":        {"\ufeff\r\n" + strings.ReplaceAll(create, `":`, "\" :\n") + "\n"},
		"escaped":       {strings.NewReplacer("/", `\/`, "cart", `c\u0061rt`).Replace(create)},
		"reordered":     {`{"params":{"arguments":{` + butter + "," + keyed(key) + `},"name":"create_cart"},"method":"tools/call","id":7,"jsonrpc":"2.0"}`},
	} {
		_, got := post(t, srv, c[0], c[1:]...)
		assert.Equal(t, want, got, name)
	}
	_, res := post(t, srv, `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}`)
	assert.NotEmpty(t, res.Result)
}

func TestNotificationsAreAccepted(t *testing.T) {
	srv := shoptest.New(t)
	for _, body := range []string{
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`,
		`{"jsonrpc":"2.0","method":"notifications/unheard_of"}`,
		`[{"jsonrpc":"2.0","method":"notifications/initialized"}]`,
	} {
		w := serve(srv, newPost(body))
		assert.Equal(t, []any{202, ""}, []any{w.Code, w.Body.String()}, body)
	}
}

// The SDK alone is the reference for the calls that are answered without it.
func TestDirectAnswersEqualTheSDKs(t *testing.T) {
	srv := shoptest.New(t, func(o *ucpkit.Options) { o.Name = "Shop & Sons" })
	own := sdk.NewServer(&sdk.Implementation{Name: "Shop & Sons", Version: ucp.Version}, nil)
	require.NoError(t, mcp.AddTools(own, srv.Host()))
	reference := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return own }, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	same := func(body string, headers ...string) response {
		headers = append(headers, "Accept", "application/json, text/event-stream")
		w, res := post(t, srv, body, headers...)
		assert.JSONEq(t, serve(reference, newPost(body, headers...)).Body.String(), w.Body.String(), "%s %v", body, headers)
		return res
	}
	for _, version := range append(sdk.SupportedProtocolVersions(), "") {
		for tool, arguments := range map[string]string{
			"search_catalog": search, "create_cart": keyed(key) + "," + butter, "get_cart": meta + `,"id":"<none>"`,
			"lookup_locations": meta + `,"location":{"ids":3}`, "cancel_cart": "",
		} {
			if version == modern {
				same(call(tool, arguments, modernMeta), modernHeaders("tools/call", tool)...)
			} else {
				same(call(tool, arguments), "Mcp-Protocol-Version", version)
			}
		}
	}

	sound, headers := call("search_catalog", search, modernMeta), modernHeaders("tools/call", "search_catalog")
	assert.Contains(t, string(same(sound, headers...).Result), `"resultType":"complete"`)
	for _, c := range []struct {
		code    int
		body    string
		headers []string
	}{
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Protocol-Version", ""}},
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Protocol-Version", "2025-11-25"}},
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Method", ""}},
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Method", "tools/list"}},
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Name", ""}},
		{sdk.CodeHeaderMismatch, sound, []string{"Mcp-Name", "get_cart"}},
		{-32602, call("search_catalog", search), nil},
		{-32602, strings.Replace(sound, `Capabilities":{}`, `Capabilities":null`, 1), nil},
		{-32602, strings.Replace(sound, `Capabilities":{}`, `Capabilities":{},"io.modelcontextprotocol/clientInfo":"me"`, 1), nil},
		{sdk.CodeUnsupportedProtocolVersion, strings.Replace(sound, modern, "2099-01-01", 1), []string{"Mcp-Protocol-Version", "2099-01-01"}},
	} {
		assert.Equal(t, c.code, same(c.body, slices.Concat(headers, c.headers)...).Error.Code, "%+v", c)
	}
}

func TestABatchIsAnsweredInOrderUnderItsOwnIDs(t *testing.T) {
	srv := shoptest.New(t)
	batch := "[" + strings.Join([]string{
		withID("9007199254740993", call("search_catalog", search)), `{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		withID("9007199254740992", call("create_cart", meta+","+butter)), request(`"0"`, "ping"),
	}, ",") + "]"
	w := serve(srv, newPost(batch, "Mcp-Protocol-Version", "2025-03-26", "Authorization", "Bearer "+shoptest.Reader))
	assert.Equal(t, http.StatusOK, w.Code, "one call succeeded, so the batch must not be retried")
	all := decode[[]response](t, w.Body.Bytes())
	require.Len(t, all, 3)
	assert.Equal(t, `9007199254740993 9007199254740992 "0"`, fmt.Sprintf("%s %s %s", all[0].ID, all[1].ID, all[2].ID))
	_, single := post(t, srv, call("search_catalog", search))
	assert.JSONEq(t, string(single.Result), string(all[0].Result))
	assert.Equal(t, ucp.CodeInsufficientScope, all[1].code())
}

func TestEachListThatIsAnsweredIsAdvertised(t *testing.T) {
	srv := shoptest.New(t)
	_, res := post(t, srv, request("1", "server/discover", modernMeta), modernHeaders("server/discover", "")...)
	assert.JSONEq(t, `{"tools":{},"resources":{},"prompts":{}}`, string(decode[struct{ Capabilities json.RawMessage }](t, res.Result).Capabilities))
	for _, list := range []string{"prompts", "resources"} {
		_, res := post(t, srv, request("1", list+"/list"))
		assert.Contains(t, string(res.Result), `"`+list+`":[]`)
	}
}

func TestListeningForChangesEndsAtOnce(t *testing.T) {
	body := request("7", "subscriptions/listen", modernMeta, `"notifications":{"toolsListChanged":true}`)
	w := serve(shoptest.New(t), newPost(body, append(modernHeaders("subscriptions/listen", ""), "Accept", "application/json, text/event-stream")...))
	assert.Equal(t, "text/event-stream", w.Header().Get("Content-Type"))
	assert.Regexp(t, `^event: message\ndata: .*subscriptions/acknowledged.*\n\nevent: message\ndata: {"jsonrpc":"2.0","id":7,"result":.*\n\n$`, w.Body.String())
}

func TestERR03_RetryAfterIsInTheHeaderAndTheData(t *testing.T) {
	srv := shoptest.New(t, around(func(context.Context) error {
		return &ucp.Error{Code: ucp.CodeRateLimited, Content: "Slow down.", RetryAfter: 2500 * time.Millisecond}
	}))
	w, res := post(t, srv, call("search_catalog", search), "Request-Id", "req-1")
	assert.Equal(t, []any{429, "3", "req-1"}, []any{w.Code, w.Header().Get("Retry-After"), w.Header().Get("Request-Id")})
	assert.JSONEq(t, `{"code":"rate_limited","content":"Slow down.","retry_after":3}`, string(res.Error.Data))
}

// signing returns a platform's key, and the option that demands its signature.
func signing(t *testing.T) (*signature.Key, func(*ucpkit.Options)) {
	t.Helper()
	k, err := signature.GenerateKey()
	require.NoError(t, err)
	return k, func(o *ucpkit.Options) {
		o.RequireSignatures, o.Platforms[0].Keys = true, []ucp.JWK{k.Public()}
		o.SignResponses, o.SigningKeys = true, []*signature.Key{k}
	}
}

func TestSignaturesCoverTheWholeMessageBothWays(t *testing.T) {
	k, option := signing(t)
	srv := shoptest.New(t, option)
	for _, body := range []string{call("search_catalog", search), "[" + call("search_catalog", search) + "]"} {
		assert.Equal(t, http.StatusUnauthorized, serve(srv, newPost(body)).Code)
		r := newPost(body)
		require.NoError(t, k.SignRequest(r, []byte(body)))
		w := serve(srv, r)
		assert.Equal(t, http.StatusOK, w.Code, w.Body.String())
		require.NoError(t, signature.VerifyResponse(w.Header(), w.Code, w.Body.Bytes(), []ucp.JWK{k.Public()}))

		changed := newPost(withID("8", body))
		changed.Header = r.Header
		assert.Contains(t, serve(srv, changed).Body.String(), ucp.CodeDigestMismatch)
	}
}

func TestBadOptionsAreNamedAtStartUp(t *testing.T) {
	for field, transports := range map[string][]mcp.Transport{
		"option Path":           {{Path: "mcp"}, {Path: "/"}, {Path: "/mcp/"}, {Path: "/{id}"}, {Path: "/a?b"}},
		"option SSEPath":        {{SSEPath: "/mcp"}, {SSEPath: "sse"}},
		"NoSSE":                 {{NoSSE: true, SSEPath: "/events"}},
		"option MaxStreams":     {{MaxStreams: -1}},
		"option AllowedOrigins": {{AllowedOrigins: []string{"*"}}, {AllowedOrigins: []string{"app.example"}}, {AllowedOrigins: []string{"https://app.example/page"}}},
		"option AllowedHosts":   {{AllowedHosts: []string{"https://shop.internal"}}},
	} {
		for _, transport := range transports {
			st := store.NewMemory()
			options := shoptest.Options(st)
			with(transport)(&options)
			_, err := ucpkit.New(shoptest.NewShop(t, st), options)
			require.ErrorContains(t, err, field, "%+v", transport)
		}
	}
}

func FuzzEveryAnswerIsJSONRPC(f *testing.F) {
	srv := shoptest.New(f, func(o *ucpkit.Options) { o.ListedPlatformsOnly = true })
	for _, seed := range []string{
		call("search_catalog", search), call("get_cart", meta+`,"id":"a/b"`, modernMeta), request(`"a"`, "tools/list"), request("1e9", "initialize"),
		"[" + request("1", "ping") + "," + call("x", "") + "]", `{"jsonrpc":"2.0","method":"notifications/cancelled"}`, `{"id":`, "\ufeff[",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		w := serve(srv, newPost(body))
		require.Less(t, w.Code, 500)
		if w.Code == http.StatusAccepted {
			return
		}
		answer := w.Body.Bytes()
		if answer[0] != '[' {
			answer = slices.Concat([]byte("["), answer, []byte("]"))
		}
		for _, res := range decode[[]response](t, answer) {
			require.NotEmpty(t, res.ID)
			require.NotEqual(t, res.Result == nil, res.Error.Message == "", "%s", answer)
		}
	})
}
