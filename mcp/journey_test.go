package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/ucp"
)

// asAlice adds her token to each request.
type asAlice struct{ next http.RoundTripper }

func (a asAlice) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+shoptest.Alice)
	return a.next.RoundTrip(r)
}

func clientOf(t *testing.T, h http.Handler) (string, *http.Client) {
	t.Helper()
	ts := listen(t, h)
	return ts.URL, &http.Client{Transport: asAlice{ts.Client().Transport}}
}

func stdioServer(t *testing.T, token string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env, cmd.Stderr = append(os.Environ(), stdioToken+"="+token, "GORACE=atexit_sleep_ms=0"), os.Stderr
	return cmd
}

func TestMCP05_TheOfficialClientCompletesTheJourney(t *testing.T) {
	for wire, transport := range map[string]func(*testing.T) sdk.Transport{
		"streamable": func(t *testing.T) sdk.Transport {
			t.Helper()
			url, client := clientOf(t, shoptest.New(t))
			return &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: client}
		},
		"sse": func(t *testing.T) sdk.Transport {
			t.Helper()
			url, client := clientOf(t, shoptest.New(t))
			return &sdk.SSEClientTransport{Endpoint: url + "/sse", HTTPClient: client}
		},
		"stdio": func(t *testing.T) sdk.Transport {
			t.Helper()
			return &sdk.CommandTransport{Command: stdioServer(t, shoptest.Alice)}
		},
	} {
		for _, version := range sdk.SupportedProtocolVersions() {
			t.Run(wire+"/"+version, func(t *testing.T) { journey(t, transport(t), version) })
		}
	}
}

func TestTheJourneyUnderAPrefix(t *testing.T) {
	for name, mount := range map[string]func(*ucpkit.Server, *http.ServeMux){
		"mounted":  (*ucpkit.Server).Mount,
		"stripped": func(s *ucpkit.Server, mux *http.ServeMux) { mux.Handle("/api/ucp/", http.StripPrefix("/api/ucp", s)) },
	} {
		t.Run(name, func(t *testing.T) {
			mux := http.NewServeMux()
			mount(shoptest.New(t, with(mcp.Transport{Path: "/agents", SSEPath: "/agents/old"}), func(o *ucpkit.Options) { o.BaseURL += "/api/ucp" }), mux)
			url, client := clientOf(t, mux)
			journey(t, &sdk.StreamableClientTransport{Endpoint: url + "/api/ucp/agents", HTTPClient: client}, modern)
			journey(t, &sdk.SSEClientTransport{Endpoint: url + "/api/ucp/agents/old", HTTPClient: client}, "2024-11-05")
		})
	}
}

func TestTheJourneyOnAMerchantsOwnServer(t *testing.T) {
	own := sdk.NewServer(&sdk.Implementation{Name: "own", Version: "1"}, nil)
	require.NoError(t, mcp.AddTools(own, shoptest.New(t).Host()))
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return own }, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	url, client := clientOf(t, handler)
	journey(t, &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client}, "2025-11-25")

	w := serve(handler, newPost(call("search_catalog", search), "Authorization", "", "Accept", "application/json, text/event-stream"))
	assert.Equal(t, ucp.CodeIdentityRequired, decode[response](t, w.Body.Bytes()).code())
}

func TestWiresWithoutSignaturesRefuseAHostThatRequiresThem(t *testing.T) {
	host := shoptest.New(t, func(o *ucpkit.Options) { o.RequireSignatures, o.Platforms = true, nil }).Host()
	require.ErrorContains(t, mcp.ServeStdio(context.Background(), host, ""), "signatures")
	require.ErrorContains(t, mcp.AddTools(sdk.NewServer(&sdk.Implementation{Name: "own"}, nil), host), "signatures")
}

// journey uses the seven operations as Alice.
func journey(t *testing.T, transport sdk.Transport, version string) {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, nil).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	defer func() { assert.NoError(t, session.Close()) }()
	assert.Equal(t, version, session.InitializeResult().ProtocolVersion)
	tools, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, tools.Tools, 7)

	use := func(tool, arguments string) shoptest.Response {
		res, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage("{" + arguments + "}")})
		require.NoError(t, err, tool)
		assert.False(t, res.IsError)
		body, err := json.Marshal(res.StructuredContent)
		require.NoError(t, err)
		assert.JSONEq(t, string(body), res.Content[0].(*sdk.TextContent).Text)
		oracle.RequireResponse(t, tool, body)
		return shoptest.Response{Body: body}
	}
	assert.Equal(t, "north", shoptest.Result[location.SearchResult](t, use("search_locations", meta+`,"location":{}`)).Locations[0].ID)
	assert.Equal(t, "south", shoptest.Result[location.LookupResult](t, use("lookup_locations", meta+`,"location":{"ids":["south"]}`)).Locations[0].ID)
	assert.Equal(t, "butter", shoptest.Result[catalog.SearchResult](t, use("search_catalog", search)).Products[0].Variants[0].ID)
	id := `,"id":"` + shoptest.Result[cart.Cart](t, use("create_cart", meta+","+butter)).ID + `"`

	// A fault does not end the session.
	_, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "update_cart", Arguments: json.RawMessage("{" + meta + id + `,"cart":{}}`)})
	var fault *jsonrpc.Error
	require.ErrorAs(t, err, &fault)
	assert.Contains(t, string(fault.Data), `"$.line_items"`)

	use("update_cart", meta+id+`,"cart":{`+shoptest.Lines("butter", 1, "onion", 3)+"}")
	assert.Len(t, shoptest.Result[cart.Cart](t, use("get_cart", meta+id)).LineItems, 2)
	assert.Empty(t, use("cancel_cart", keyed(key+version)+id).Code())
	assert.Equal(t, ucp.CodeNotFound, use("get_cart", meta+id).Code())
}
