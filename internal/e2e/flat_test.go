package e2e_test

import (
	"encoding/json"
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestAnAssistantBuysWithTheFlatTools(t *testing.T) {
	signedIn := &http.Client{Transport: &oauth2.Transport{Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}}
	for _, c := range []struct{ version, over string }{
		{"2024-11-05", "sse"}, {"2024-11-05", "http"}, {"2024-11-05", "stdio"}, {"2026-07-28", "http"}, {"2026-07-28", "stdio"},
	} {
		t.Run(c.version+" over "+c.over, func(t *testing.T) {
			dsn := dbtest.SQLite(t)
			p := example.Start(t, "-db", dsn)
			transport := map[string]sdk.Transport{
				"sse":   &sdk.SSEClientTransport{Endpoint: p.URL + "/simple/sse", HTTPClient: signedIn},
				"http":  &sdk.StreamableClientTransport{Endpoint: p.URL + "/simple/mcp", HTTPClient: signedIn},
				"stdio": &sdk.CommandTransport{Command: example.Command(t, "-db", dsn, "-stdio", "-simple", "-token", token)},
			}[c.over]
			session, err := sdk.NewClient(&sdk.Implementation{Name: "assistant"}, nil).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: c.version})
			require.NoError(t, err)
			defer session.Close()
			require.Equal(t, c.version, session.InitializeResult().ProtocolVersion)

			var out struct {
				Products []struct {
					ID    string
					Price float64
				}
				SessionID string `json:"session_id"`
				OrderID   string `json:"order_id"`
				Cart      struct{ Total float64 }
			}
			call := func(tool string, arguments map[string]any) {
				res, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
				require.NoError(t, err)
				require.False(t, res.IsError, "%v", res.Content[0])
				data, err := json.Marshal(res.StructuredContent)
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(data, &out))
			}
			call("ucp_search_products", map[string]any{"query": "salted butter", "max_price": 3})
			require.Equal(t, "var_butter_valley_dairy_8oz", out.Products[0].ID)
			call("ucp_create_checkout", map[string]any{"items": []any{map[string]any{"product_id": out.Products[0].ID, "quantity": 1}}})
			shown := out.Cart.Total
			for range 2 {
				call("ucp_complete_checkout", map[string]any{"session_id": out.SessionID, "payment_token": "tok_xxx"})
			}

			o := shoptest.Result[order.Order](t, p.Agent(shoptest.REST, token).Call(t, "get_order", shoptest.Args{ID: out.OrderID}))
			assert.Equal(t, []charge{{out.SessionID, o.Totals.Amount(ucp.TotalTotal)}}, charges(t, p))
			assert.InDelta(t, shown*100, o.Totals.Amount(ucp.TotalTotal), 0.001)
		})
	}
}
