package simple_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp/simple"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestASearchRowIsAVariantThatCanBeBought(t *testing.T) {
	s := newShop(t, "USD")
	found := s.call("", "search_products", `{"query":"food","limit":3.0}`)
	assert.JSONEq(t, `{"total_count":5,"products":[
		{"id":"garlic","name":"Garlic (3-Pack)","price":2.49,"currency":"USD","availability":"in_stock","rating":4.5},
		{"id":"onion","name":"Yellow Onion","price":0.79,"currency":"USD","availability":"in_stock","rating":4.5},
		{"id":"bananas","name":"Bananas","price":0.69,"currency":"USD","unit":"lb","availability":"in_stock"}]}`, found.raw)
	assert.Equal(t, []string{"garlic", "onion"}, s.call("", "search_products", `{"query":"","category":"produce"}`).ids())
	assert.JSONEq(t, `{"products":[],"total_count":0}`, s.call("", "search_products", `{"query":"food","max_price":0}`).raw)

	bad := s.call("", "search_products", `{"max_price":"cheap"}`)
	assert.True(t, bad.failed)
	assert.Contains(t, bad.sentence, "$.max_price: must be a number, not a string; $.query: is required")
}

func TestPricesConvertExactlyByTheMinorUnit(t *testing.T) {
	for currency, c := range map[string]struct{ price, under, total string }{
		"USD": {"0.29", "0.2899", "5.42"}, "JPY": {"29", "28.9", "542"}, "KWD": {"0.029", "0.0289", "0.542"},
	} {
		s := newShop(t, currency)
		s.Change("onion", func(o *cart.Offer) { o.Price = 29 })
		found := s.call("", "search_products", `{"query":"food","max_price":%s}`, c.price)
		assert.Equal(t, []string{"onion"}, found.ids(), currency)
		assert.Contains(t, found.raw, fmt.Sprintf(`"price":%s,"currency":%q`, c.price, currency))
		assert.Empty(t, s.call("", "search_products", `{"query":"food","max_price":%s}`, c.under).ids(), currency)
		assert.Len(t, s.call("", "search_products", `{"query":"food","max_price":1e300}`).ids(), 5)
		assert.Equal(t, json.Number(c.total), s.create(shoptest.Alice, "onion", 1).data.Cart.Total)
	}
}

func TestGetProductTakesAnIDOrASKU(t *testing.T) {
	s := newShop(t, "USD")
	var product struct {
		ID, SKU  string
		Variants []struct{ ID string }
	}
	for asked, want := range map[string]string{"onion": "onion", "SKU-onion": "onion", "alliums": "garlic"} {
		require.NoError(t, json.Unmarshal([]byte(s.call("", "get_product", `{"product_id":" %s "}`, asked).raw), &product))
		assert.Equal(t, want, product.ID)
		assert.Len(t, product.Variants, 2)
	}
	assert.Equal(t, "Black Truffle costs 49.99 USD, and is out of stock.", s.call("", "get_product", `{"product_id":"truffle"}`).sentence)
	missing := s.call("", "get_product", `{"product_id":"caviar"}`)
	assert.True(t, missing.failed)
	assert.Contains(t, missing.sentence, "ucp_search_products")
}

func TestDiscoveryShowsOnlyTheToolsThatAreWired(t *testing.T) {
	type tools struct {
		Tools []struct {
			Name, Description string
			Listed            json.RawMessage `json:"inputSchema"`
			Manifest          json.RawMessage `json:"input_schema"`
		}
	}
	get := func(s *shop, url string) []byte {
		w := httptest.NewRecorder()
		s.server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, url, nil))
		return w.Body.Bytes()
	}
	bare := func(o *ucpkit.Options) { o.Checkout, o.Orders, o.CatalogLookup, o.Guests = nil, nil, nil, nil }
	for want, s := range map[int]*shop{4: newShop(t, "USD"), 1: newShop(t, "USD", bare)} {
		var profile struct {
			Transports struct{ MCP map[string]string }
		}
		document := get(s, "/.well-known/ucp")
		require.NoError(t, json.Unmarshal(document, &profile))
		assert.Equal(t, shoptest.BaseURL+"/simple/mcp", profile.Transports.MCP["server_url"])

		var manifest tools
		var listed struct{ Result tools }
		require.NoError(t, json.Unmarshal(get(s, profile.Transports.MCP["tools_manifest"]), &manifest))
		require.NoError(t, json.Unmarshal(s.post("", "tools/list", `{}`).Body.Bytes(), &listed))
		require.Len(t, manifest.Tools, want)
		require.Len(t, listed.Result.Tools, want)
		schemas := map[string]string{}
		for _, tool := range listed.Result.Tools {
			schemas[tool.Name+tool.Description] = string(tool.Listed)
		}
		for _, tool := range manifest.Tools {
			assert.JSONEq(t, schemas[tool.Name+tool.Description], string(tool.Manifest))
		}
		assert.Contains(t, s.post("", "resources/read", `{"uri":"ucp://catalog/categories"}`).Body.String(), `{\"categories\":[\"Produce\"]}`)
		require.NoError(t, oracle.Document(t, "profile.json#/$defs/business_schema", document))
	}
}

func TestNewRefusesTheToolsWithRequiredSignatures(t *testing.T) {
	s := newShop(t, "USD")
	options := shoptest.Options(s.Store)
	options.RequireSignatures, options.Platforms, options.Transports = true, nil, []ucp.Transport{simple.Transport{}}
	_, err := ucpkit.New(s, options)
	require.ErrorContains(t, err, "cannot be used with RequireSignatures")
}

// connect returns a real client's session with a shop of 200 more products.
func connect(t *testing.T, s *shop, progress func(*sdk.ProgressNotificationParams)) *sdk.ClientSession {
	t.Helper()
	for i := range 200 {
		s.Change(fmt.Sprintf("x%03d", i), func(o *cart.Offer) { o.Title, o.Price, o.Stock = "Tin", 100, 1 })
	}
	web := httptest.NewServer(s.server)
	t.Cleanup(web.Close)
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { progress(r.Params) },
	})
	session, err := client.Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: web.URL + "/simple/mcp"}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func streamed(limit int) *sdk.CallToolParams {
	params := &sdk.CallToolParams{Name: "ucp_search_products", Arguments: map[string]any{"query": "food", "limit": limit}}
	params.SetProgressToken("p")
	return params
}

func TestASearchWithAProgressTokenSendsEachPageFirst(t *testing.T) {
	s, pages := newShop(t, "USD"), make(chan string, 100)
	res, err := connect(t, s, func(p *sdk.ProgressNotificationParams) { pages <- p.Message }).CallTool(t.Context(), streamed(25))
	require.NoError(t, err)
	whole := s.call("", "search_products", `{"query":"food","limit":25}`)
	final, err := json.Marshal(res.StructuredContent)
	require.NoError(t, err)
	assert.JSONEq(t, whole.raw, string(final))
	assert.Equal(t, 205, whole.data.TotalCount)

	var ids []string
	for range 3 {
		var page outcome
		require.NoError(t, json.Unmarshal([]byte(<-pages), &page.data))
		ids = append(ids, page.ids()...)
	}
	assert.Equal(t, whole.ids(), ids)
}

func TestACancelledSearchStops(t *testing.T) {
	s, stopped := newShop(t, "USD"), make(chan struct{})
	var searches atomic.Int64
	s.searched = func(ctx context.Context) {
		if searches.Add(1) == 2 {
			<-ctx.Done()
			close(stopped)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := connect(t, s, func(*sdk.ProgressNotificationParams) { cancel() }).CallTool(ctx, streamed(100))
	require.ErrorIs(t, err, context.Canceled)
	if searches.Load() > 1 {
		<-stopped
	}
	require.NoError(t, s.server.Shutdown(t.Context()))
	assert.LessOrEqual(t, searches.Load(), int64(2))
	assert.NotContains(t, s.log.String(), "level=ERROR")
}

func TestANotificationCancelsItsSendersSearchAlone(t *testing.T) {
	s, waiting := newShop(t, "USD"), make(chan context.Context)
	s.searched = func(ctx context.Context) {
		waiting <- ctx
		<-ctx.Done()
	}
	send := func(session, message string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, shoptest.BaseURL+"/simple/mcp", strings.NewReader(`{"jsonrpc":"2.0",`+message+`}`))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
		w := httptest.NewRecorder()
		s.server.ServeHTTP(w, r)
		return w
	}
	hello := s.post("", "initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`)
	session, answered := hello.Header().Get("Mcp-Session-Id"), make(chan string)
	go func() {
		answered <- send(session, `"id":3,"method":"tools/call","params":{"name":"ucp_search_products","arguments":{"query":"a"},"_meta":{"progressToken":1}}`).Body.String()
	}()
	search := <-waiting
	const cancel = `"method":"notifications/cancelled","params":{"requestId":3}`
	for _, sender := range []string{"", "another", session} {
		require.NoError(t, search.Err())
		assert.Equal(t, http.StatusAccepted, send(sender, cancel).Code)
	}
	require.ErrorIs(t, search.Err(), context.Canceled)
	assert.NotContains(t, <-answered, `"id":3`)
}

func TestAGuestWithAKeyThatNobodyChecksCanSearch(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, shoptest.BaseURL+"/simple/mcp",
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ucp_search_products","arguments":{"query":"food"}}}`))
	r.Header = http.Header{"Content-Type": {"application/json"}, "X-Api-Key": {"a-gateways-key-0123456789"}}
	w := httptest.NewRecorder()
	newShop(t, "USD").server.ServeHTTP(w, r)
	assert.Contains(t, w.Body.String(), `"total_count":5`)
}
