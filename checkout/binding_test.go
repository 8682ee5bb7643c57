package checkout_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestBND01_BND03_RESTBinding(t *testing.T) {
	w := newWorld(t, shoptest.REST, setup{})
	send := func(method, path, body string, drop string) shoptest.Response {
		r := httptest.NewRequest(method, shoptest.BaseURL+path, strings.NewReader(body))
		r.Header = w.agent.Request("cancel_checkout", shoptest.Args{ID: "x", Key: rand.Text()}).Header
		r.Header.Del(drop)
		return w.agent.Send(t, r)
	}
	created := send(http.MethodPost, "/checkout-sessions", atNorth, "Idempotency-Key")
	assert.Equal(t, http.StatusCreated, created.Status)
	assert.Equal(t, "application/json", created.Header.Get("Content-Type"))
	path := "/checkout-sessions/" + shoptest.Result[checkout.Checkout](t, created).ID
	assert.Equal(t, http.StatusOK, send(http.MethodGet, path, "", "").Status)
	assert.Equal(t, http.StatusBadRequest, send(http.MethodGet, path, "", "UCP-Agent").Status)
	assert.Equal(t, http.StatusOK, send(http.MethodPut, path, atNorth, "Idempotency-Key").Status)
	for _, verb := range []string{"/complete", "/cancel"} {
		assert.Equal(t, http.StatusBadRequest, send(http.MethodPost, path+verb, shoptest.Card("tok_good"), "Idempotency-Key").Status)
		assert.Equal(t, http.StatusOK, send(http.MethodPost, path+verb, shoptest.Card("tok_good"), "").Status)
	}
	assert.Len(t, w.Provider.Charges(), 1)
}

func TestBND05_BND06_BND07_BND08_MCPBinding(t *testing.T) {
	w := newWorld(t, shoptest.MCP, setup{})
	post := func(body string) string {
		r := httptest.NewRequest(http.MethodPost, shoptest.BaseURL+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,`+body+`}`))
		r.Header = w.agent.Request("get_checkout", shoptest.Args{}).Header
		out := httptest.NewRecorder()
		w.agent.Server.ServeHTTP(out, r)
		return out.Body.String()
	}
	var list struct {
		Result struct {
			Tools []struct {
				Name         string
				OutputSchema any
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(post(`"method":"tools/list"`)), &list))
	var tools []string
	for _, tool := range list.Result.Tools {
		if tool.OutputSchema != nil {
			tools = append(tools, tool.Name)
		}
	}
	assert.Subset(t, tools, []string{"create_checkout", "get_checkout", "update_checkout", "complete_checkout", "cancel_checkout", "get_order"})

	c := w.create(atNorth)
	assert.Contains(t, post(`"method":"tools/call","params":{"name":"get_checkout","arguments":{"id":"`+c.ID+`"}}`), `"error"`, "no profile")
	out := httptest.NewRecorder()
	w.agent.Server.ServeHTTP(out, w.agent.Request("get_checkout", shoptest.Args{ID: c.ID}))
	var reply struct {
		Result struct {
			StructuredContent json.RawMessage
			Content           []struct{ Text string }
		}
	}
	require.NoError(t, json.Unmarshal(out.Body.Bytes(), &reply))
	assert.JSONEq(t, string(reply.Result.StructuredContent), reply.Result.Content[0].Text)

	assert.Equal(t, -32602, w.call("create_checkout", shoptest.Args{Body: `{}`}).RPCCode)
	assert.Equal(t, -32602, w.call("complete_checkout", shoptest.Args{ID: c.ID, Body: shoptest.Card("tok_good")}).RPCCode, "no key")
	assert.Equal(t, -32602, w.call("cancel_checkout", shoptest.Args{ID: c.ID}).RPCCode, "no key")
	for token, status := range map[string]int{"": http.StatusUnauthorized, shoptest.Reader: http.StatusForbidden} {
		res := w.as(token).call("get_checkout", shoptest.Args{ID: c.ID})
		assert.Equal(t, []int{status, -32000}, []int{res.Status, res.RPCCode})
	}
}

func TestIDM01_IDM02_IDM03_RetriesRunNothing(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		st := newTap(store.NewMemory())
		w := newWorld(t, wire, setup{store: st})
		args := shoptest.Args{ID: w.create(atNorth).ID, Key: rand.Text(), Body: shoptest.Card(shoptest.TokenDeclined)}
		declined := w.call("complete_checkout", args)
		assert.Equal(t, declined.Body, w.call("complete_checkout", args).Body)

		args.Body = shoptest.Card("tok_good")
		assert.Equal(t, http.StatusConflict, w.call("complete_checkout", args).Status, "another credential is another payload")
		args.Key = rand.Text()
		st.down.Store(true)
		assert.Equal(t, http.StatusServiceUnavailable, w.call("complete_checkout", args).Status)
		assert.Empty(t, w.Provider.Charges())
		st.down.Store(false)

		first := w.call("complete_checkout", args)
		w.agent.Wire, args.Body = shoptest.REST, strings.ReplaceAll(args.Body, ",", " , ")
		assert.Equal(t, first.Body, w.call("complete_checkout", args).Body)
		assert.Len(t, w.Provider.Charges(), 1)
		assert.Equal(t, checkout.CodeClosed, w.do("cancel_checkout", shoptest.Args{ID: args.ID, Key: args.Key}).Messages[0].Code, "keys are per operation")
		for _, rec := range st.written("replay") {
			assert.Greater(t, time.Until(rec.Expires), 24*time.Hour)
		}
	})
}

func TestPAY01_TheProfileListsWhatIsSold(t *testing.T) {
	w := newWorld(t, shoptest.REST, setup{})
	res := w.agent.Send(t, httptest.NewRequest(http.MethodGet, shoptest.BaseURL+"/.well-known/ucp", nil))
	require.NoError(t, oracle.Document(t, "profile.json#/$defs/business_schema", res.Body))
	var profile ucp.Profile
	require.NoError(t, ucp.Unmarshal(res.Body, &profile))
	assert.Equal(t, shoptest.Handlers(), profile.UCP.PaymentHandlers)
	assert.ElementsMatch(t, []any{ucp.CapCart, ucp.CapCheckout}, profile.UCP.Capabilities[ucp.CapDiscount][0].Extends)
	assert.Contains(t, profile.UCP.Capabilities, ucp.CapFulfillment)
	assert.Contains(t, profile.UCP.Capabilities, ucp.CapOrder)
}
