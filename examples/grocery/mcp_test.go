package main_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/linktest"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// connect returns a session of the official client, whose end must be clean.
func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return session
}

// callTool requires a success, and decodes it into result.
func callTool(t *testing.T, session *mcp.ClientSession, name string, arguments object, result any) {
	t.Helper()
	res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	require.NoError(t, err)
	data, err := json.Marshal(res.StructuredContent)
	require.NoError(t, err)
	require.False(t, res.IsError, "%v", res.Content[0])
	require.NoError(t, ucp.Unmarshal(data, result))
}

func cartByTool(t *testing.T, session *mcp.ClientSession) (c cart.Cart) {
	t.Helper()
	callTool(t, session, "create_cart", object{
		"meta": object{"ucp-agent": object{"profile": example.Profile}}, "cart": json.RawMessage(body(guideLines, toHome).Body),
	}, &c)
	require.Equal(t, ucp.NewTotals(1105), c.Totals)
	return c
}

func TestAClientLinksGivenOnlyTheMCPURL(t *testing.T) {
	p := example.Start(t)
	agent := linktest.Connect(t, p.URL+"/mcp", "demo-saved")
	c := cartByTool(t, agent.ClientSession)
	assert.Subset(t, agent.Trail(), []string{"POST /mcp 401", "GET /.well-known/oauth-protected-resource/mcp 200", "POST /oauth/token 200"})

	// The linked token and the fixed one are the same shopper's.
	call[cart.Cart](t, p.Agent(shoptest.REST, "demo-saved"), "get_cart", shoptest.Args{ID: c.ID})
	assert.Equal(t, ucp.CodeNotFound, p.Agent(shoptest.REST, "demo-store").Call(t, "get_cart", shoptest.Args{ID: c.ID}).Code())
}

func TestListingNeedsNoToken(t *testing.T) {
	p := example.Start(t)
	flat := connect(t, &mcp.StreamableClientTransport{Endpoint: p.URL + "/simple/mcp"})
	for session, want := range map[*mcp.ClientSession]int{
		connect(t, &mcp.StreamableClientTransport{Endpoint: p.URL + "/mcp"}): 15,
		connect(t, &mcp.SSEClientTransport{Endpoint: p.URL + "/sse"}):        15,
		flat: 4,
	} {
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.Len(t, list.Tools, want)
	}
	categories, err := flat.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "ucp://catalog/categories"})
	require.NoError(t, err)
	assert.Contains(t, categories.Contents[0].Text, "Pasta")
	assert.Contains(t, get(t, p.URL+"/simple/tools.json"), "ucp_complete_checkout")
}

func TestRequiredSignaturesTurnTheFlatToolsOff(t *testing.T) {
	res, err := http.Get(example.Start(t, "-require-signatures").URL + "/simple/tools.json")
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	assert.Equal(t, http.StatusNotFound, res.StatusCode)
}

func TestStdioServesMCPAndItsLinks(t *testing.T) {
	c := cartByTool(t, connect(t, &mcp.CommandTransport{Command: example.Command(t, "-db", "memory", "-stdio", "-token", "demo-saved")}))
	assert.Contains(t, get(t, c.ContinueURL), "Garlic (3-Pack)")
	get(t, c.LineItems[0].Item.ImageURL)

	cmd := example.Command(t, "-db", "memory", "-stdio")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n")
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"result":{}}`, string(out), "standard output holds nothing else")
}

// buyWithFlatTools searches within a budget, and buys the first result.
func buyWithFlatTools(t *testing.T, session *mcp.ClientSession) (orderID string) {
	t.Helper()
	var found struct {
		Products []struct {
			ID string `json:"id"`
		} `json:"products"`
	}
	callTool(t, session, "ucp_search_products", object{"query": "salted butter", "category": "Butter", "max_price": 3}, &found)
	require.Equal(t, butter, found.Products[0].ID)
	var state struct {
		SessionID string `json:"session_id"`
		OrderID   string `json:"order_id"`
	}
	callTool(t, session, "ucp_create_checkout", object{"items": []object{{"product_id": butter, "quantity": 2}}}, &state)
	callTool(t, session, "ucp_complete_checkout", object{"session_id": state.SessionID, "payment_token": "tok_xxx"}, &state)
	require.NotEmpty(t, state.OrderID)
	return state.OrderID
}

func TestTheFlatToolsSell(t *testing.T) {
	p := example.Start(t)
	id := buyWithFlatTools(t, linktest.Connect(t, p.URL+"/simple/mcp", "demo-saved").ClientSession)
	o := call[order.Order](t, p.Agent(shoptest.REST, "demo-saved"), "get_order", shoptest.Args{ID: id})
	assert.Equal(t, []charge{{o.CheckoutID, 2*299 + 399}}, charges(t, p.URL))

	buyWithFlatTools(t, connect(t, &mcp.CommandTransport{Command: example.Command(t, "-db", "memory", "-stdio", "-simple", "-token", "demo-saved")}))
}
