package client_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

var _ interface {
	ucpkit.Merchant
	catalog.LookupService
	checkout.Service
	order.Service
} = (*client.Client)(nil)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// inProcess answers every request with h, whatever its host.
func inProcess(h http.Handler) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r.Clone(r.Context()))
		return w.Result(), nil
	}
}

func optionsFor(h http.Handler, wire string) client.Options {
	return client.Options{Profile: shoptest.Profile, Token: shoptest.Alice, Transport: client.Transport(wire), HTTPClient: &http.Client{Transport: inProcess(h)}}
}

func connect(tb testing.TB, h http.Handler, wire string, edits ...func(*client.Options)) *client.Client {
	tb.Helper()
	options := optionsFor(h, wire)
	for _, edit := range edits {
		edit(&options)
	}
	c, err := client.New(tb.Context(), shoptest.BaseURL, options)
	require.NoError(tb, err)
	return c
}

func butter(quantity int64) cart.Contents {
	return cart.Contents{LineItems: []ucp.LineRequest{ucp.Line("butter", quantity)}, Context: ucp.Context{Location: "north"}}
}

func buy(t *testing.T, c *client.Client) (*checkout.Checkout, error) {
	t.Helper()
	basket, err := c.CreateCart(t.Context(), new(butter(1)))
	require.NoError(t, err)
	ready, err := c.CreateCheckout(t.Context(), &checkout.CreateRequest{CartID: basket.ID})
	require.NoError(t, err)
	return c.CompleteCheckout(t.Context(), &checkout.CompleteRequest{ID: ready.ID, Payment: checkout.CardToken(shoptest.HandlerID, "tok_good")})
}

func TestEveryOperationHasAMethod(t *testing.T) {
	for _, row := range standard.Rows() {
		var name string
		for word := range strings.SplitSeq(row.Name, "_") {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
		method, ok := reflect.TypeFor[*client.Client]().MethodByName(name)
		require.True(t, ok, name)
		assert.Equal(t, row.Request, method.Type.In(2).Elem())
		assert.Equal(t, row.Result, method.Type.Out(0).Elem())
	}
}

func TestJourney(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		key, err := signature.GenerateKey()
		require.NoError(t, err)
		seller, server := shoptest.Sell(t, func(o *ucpkit.Options) { o.RequireSignatures, o.Platforms[0].Keys = true, []ucp.JWK{key.Public()} })
		c, ctx := connect(t, server, wire, func(o *client.Options) { o.SigningKey, o.VerifyResponses = key, true }), t.Context()

		saved, err := c.SearchLocations(ctx, nil)
		require.NoError(t, err)
		assert.Equal(t, "home", saved.BuyerAddresses[0].ID)
		places, err := c.LookupLocations(ctx, &location.LookupRequest{IDs: []string{"south"}})
		require.NoError(t, err)
		assert.Equal(t, "South Store", places.Locations[0].Name)

		created, err := c.CreateCart(ctx, new(butter(1)))
		require.NoError(t, err)
		update := &cart.UpdateRequest{ID: created.ID, Contents: butter(2)}
		updated, err := c.UpdateCart(ctx, update)
		require.NoError(t, err)
		assert.EqualValues(t, 598, updated.Totals.Amount(ucp.TotalTotal))
		assert.Equal(t, created.ID, update.ID, "the request is not modified")
		_, err = c.CancelCart(ctx, &cart.CancelRequest{ID: created.ID})
		require.NoError(t, err)
		gone, err := c.GetCart(ctx, &cart.GetRequest{ID: created.ID})
		require.ErrorIs(t, err, ucp.ErrNotFound)
		assert.Nil(t, gone)

		paid, err := buy(t, c)
		require.NoError(t, err)
		assert.Len(t, seller.Provider.Charges(), 1, "the credential was sent")
		placed, err := c.GetOrder(ctx, &order.GetRequest{ID: paid.Order.ID})
		require.NoError(t, err)
		assert.Equal(t, paid.ID, placed.CheckoutID)
	})
}

func TestErrors(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		server, ctx := shoptest.New(t), t.Context()
		c := connect(t, server, wire)
		var failure *client.Error
		var fault *ucp.Error
		var refusal *ucp.Refusal
		var challenge *client.Challenge

		_, err := c.CreateCart(ctx, new(butter(0)))
		require.ErrorAs(t, err, &failure)
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, []any{400, 400, "$.line_items[0].quantity"}, []any{failure.Status, fault.HTTPStatus(), fault.Violations[0].Path})
		assert.Equal(t, map[string]int{shoptest.MCP: -32602}[wire], failure.RPCCode)
		assert.NotEmpty(t, failure.RequestID)

		products, err := c.SearchCatalog(ctx, &catalog.SearchRequest{Query: "butter", Context: ucp.Context{PostalCode: "10001"}})
		require.ErrorAs(t, err, &refusal)
		require.ErrorIs(t, err, ucp.ErrUndeliverable)
		assert.Nil(t, products)

		as := func(token ucp.Secret) error {
			_, err := connect(t, server, wire, func(o *client.Options) { o.Token = token }).CreateCart(ctx, new(butter(1)))
			return err
		}
		require.ErrorIs(t, as("expired"), ucp.ErrInvalidToken)
		require.NotErrorIs(t, as(""), ucp.ErrInvalidToken)
		require.ErrorAs(t, as(""), &fault)
		assert.Equal(t, ucp.CodeIdentityRequired, fault.Code)
		require.ErrorAs(t, as(shoptest.Reader), &challenge)
		assert.Equal(t, &client.Challenge{Realm: shoptest.BaseURL, Reason: "insufficient_scope", Scopes: []string{ucp.ScopeCart}}, challenge)
		require.ErrorContains(t, as("two\nlines"), "line break")

		_, err = c.GetOrder(ctx, &order.GetRequest{ID: "x"})
		require.ErrorIs(t, err, client.ErrNotOffered)
		require.EqualError(t, err, "get_order: dev.ucp.shopping.order 2026-08-25 is not offered by this merchant")
		_, err = c.GetCart(ctx, nil)
		require.ErrorContains(t, err, "$.id")
		for _, id := range []string{"..", "a/cancel?b#c", "é %"} {
			_, err = c.GetCart(ctx, &cart.GetRequest{ID: id})
			require.ErrorIs(t, err, ucp.ErrNotFound, id)
		}
	})
}

func TestOwnIdempotencyKey(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		c, ctx := connect(t, shoptest.New(t), wire), client.WithIdempotencyKey(t.Context(), uuid.NewString())
		first, err := c.CreateCart(ctx, new(butter(1)))
		require.NoError(t, err)
		again, err := c.CreateCart(ctx, new(butter(1)))
		require.NoError(t, err)
		assert.Equal(t, first, again)
		_, err = c.CreateCart(ctx, new(butter(2)))
		require.ErrorContains(t, err, "HTTP 409: idempotency_conflict")
		other, err := c.CreateCart(t.Context(), new(butter(1)))
		require.NoError(t, err)
		assert.NotEqual(t, first.ID, other.ID)
	})
}

func TestPages(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		c := connect(t, shoptest.New(t), wire)
		req := &catalog.SearchRequest{Query: "a", Pagination: ucp.PageRequest{Limit: 2}}
		var ids []string
		for product, err := range c.Products(t.Context(), req) {
			require.NoError(t, err)
			ids = append(ids, product.Variants[0].ID)
		}
		assert.Equal(t, []string{"bananas", "butter", "garlic", "saffron", "truffle"}, ids)
		assert.Empty(t, req.Pagination.Cursor)
		for _, err := range c.Products(t.Context(), req) {
			require.NoError(t, err)
			break
		}
		ids = nil
		for store, err := range c.Locations(t.Context(), &location.SearchRequest{Query: "store", Pagination: ucp.PageRequest{Limit: 1}}) {
			require.NoError(t, err)
			ids = append(ids, store.ID)
		}
		assert.ElementsMatch(t, []string{"north", "south"}, ids)
	})
	var last error
	looping := answering(t, 200, nil, `{"ucp":{"version":"2026-08-25"},"products":[],"pagination":{"has_next_page":true,"cursor":"again"}}`)
	for _, last = range connect(t, looping, shoptest.REST).Products(t.Context(), nil) { //nolint:revive // The last error is the result.
	}
	require.ErrorContains(t, last, "came before")
}

type recipeRequest struct {
	ID     string `json:"id,omitzero" ucp:"path"`
	Serves int    `json:"serves"`
}

type recipe struct {
	UCP   *ucp.Envelope `json:"ucp,omitzero" ucp:"required"`
	Title string        `json:"title"`
}

func TestAMerchantsOwnOperation(t *testing.T) {
	scale := ucp.Method[recipeRequest, recipe]{Operation: ucp.Operation{Name: "scale_recipe", Description: "Scale a recipe.", Route: "POST /recipes/{id}/scale", Argument: "recipe"}}
	server := shoptest.New(t, func(o *ucpkit.Options) {
		o.Capabilities = []ucp.Capability{{Name: "com.example.kitchen.recipes", Schema: "https://example.com/recipes.json", Endpoints: []ucp.Endpoint{
			scale.Bind(func(_ context.Context, req *recipeRequest) (*recipe, error) {
				return &recipe{Title: fmt.Sprint(req.ID, " for ", req.Serves)}, nil
			}),
		}}}
	})
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		c := connect(t, server, wire)
		assert.True(t, c.Offers("com.example.kitchen.recipes"))
		res, err := client.Call(t.Context(), c, scale, &recipeRequest{ID: "soup", Serves: 4})
		require.NoError(t, err)
		assert.Equal(t, "soup for 4", res.Title)
		raw, err := c.CallJSON(t.Context(), scale.Operation, "stew", []byte(`{"serves": 2}`))
		require.NoError(t, err)
		assert.Contains(t, string(raw), `"title":"stew for 2"}`)
		raw, err = c.CallJSON(t.Context(), cart.OpGet.Operation, "none", nil)
		require.ErrorIs(t, err, ucp.ErrNotFound)
		assert.Contains(t, string(raw), `"not_found"`)
	})
}

func TestDiscoveryFromAnyURL(t *testing.T) {
	var path string
	server := shoptest.New(t, func(o *ucpkit.Options) { o.BaseURL += "/ucp" })
	options := optionsFor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { path = r.URL.Path; server.ServeHTTP(w, r) }), "")
	for url, want := range map[string]string{
		"https://shop.example": "/ucp/locations/search", "shop.example": "/ucp/locations/search", "https://shop.example/ucp/": "/ucp/locations/search",
		"https://shop.example/.well-known/ucp": "/ucp/locations/search", "https://shop.example/ucp/mcp": "/ucp/mcp",
	} {
		c, err := client.New(t.Context(), url, options)
		require.NoError(t, err, url)
		_, err = c.SearchLocations(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, want, path, url)
	}
}

func profileOf(transport, endpoint string) string {
	return fmt.Sprintf(`{"ucp":{"version":"2026-08-25","services":{"dev.ucp.shopping":[{"version":"2026-08-25","transport":%q,"endpoint":%q}]},
		"capabilities":{"dev.ucp.shopping.cart":[{"version":"2026-08-25"}],"dev.ucp.shopping.order":[{"version":"2026-04-08"}]}}}`, transport, endpoint)
}

func TestNegotiation(t *testing.T) {
	discover := func(url, profile, wire string) (*client.Client, error) {
		return client.New(t.Context(), url, optionsFor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if assert.Empty(t, r.Header.Get("Authorization")); r.URL.Path == "/older" {
				profile = profileOf("mcp", "https://shop.example/mcp")
			}
			_, _ = io.WriteString(w, profile)
		}), wire))
	}
	c, err := discover(shoptest.BaseURL, `{"ucp":{"version":"2027-01-01","services":7,"supported_versions":{"2026-08-25":"https://shop.example/older"}}}`, "")
	require.NoError(t, err)
	assert.Equal(t, []any{ucp.Version, true, false}, []any{c.Profile().UCP.Version, c.Offers(ucp.CapCart), c.Offers(ucp.CapOrder)})

	sound := profileOf("rest", shoptest.BaseURL)
	for _, c := range [][4]string{
		{shoptest.BaseURL, `{"ucp":{"version":"2026-01-11","capabilities":[]}}`, "", "version_unsupported"},
		{shoptest.BaseURL, `<html>`, "", "not a UCP profile"},
		{shoptest.BaseURL, sound, "mcp", "over [mcp] is not offered"},
		{shoptest.BaseURL, sound, "a2a", "Options.Transport"},
		{shoptest.BaseURL, profileOf("rest", "http://shop.example"), "", "must be https"},
		{shoptest.BaseURL, profileOf("rest", "http://localhost:1"), "", "must be https, as the profile's is"},
		{"http://shop.example", sound, "", "must be https"},
		{"https://me:secret@shop.example", sound, "", "must not hold a user name"},
	} {
		_, err := discover(c[0], c[1], c[2])
		require.ErrorContains(t, err, c[3])
	}
	_, err = client.New(t.Context(), shoptest.BaseURL, client.Options{HTTPClient: &http.Client{Transport: inProcess(http.NotFoundHandler())}})
	require.ErrorContains(t, err, "Options.Profile")
}

func BenchmarkGetCart(b *testing.B) {
	for _, wire := range []string{shoptest.REST, shoptest.MCP} {
		b.Run(wire, func(b *testing.B) {
			c := connect(b, shoptest.New(b), wire)
			created, err := c.CreateCart(b.Context(), new(butter(1)))
			b.ReportAllocs()
			for err == nil && b.Loop() {
				_, err = c.GetCart(b.Context(), &cart.GetRequest{ID: created.ID})
			}
			require.NoError(b, err)
		})
	}
}
