package ucpkit_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const key = "0f8fad5b-d9cb-469f-a165-70867728950e"

var oneButter = "{" + shoptest.Lines("butter", 1) + "}"

// careless is a merchant with its own backend that checks nothing: no owners, no cancelling.
type careless struct {
	// write runs inside each write, and may spoil its cart or fail.
	write  func(context.Context, *cart.Cart) error
	writes atomic.Int64
	carts  sync.Map
}

func (*careless) SearchLocations(context.Context, *location.SearchRequest) (*location.SearchResult, error) {
	return &location.SearchResult{}, nil
}

func (*careless) LookupLocations(context.Context, *location.LookupRequest) (*location.LookupResult, error) {
	return &location.LookupResult{}, nil
}

func (*careless) SearchCatalog(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) {
	return &catalog.SearchResult{}, nil
}

func (m *careless) CreateCart(ctx context.Context, req *cart.CreateRequest) (*cart.Cart, error) {
	return m.UpdateCart(ctx, &cart.UpdateRequest{ID: "gid://shop/Cart/" + rand.Text(), Contents: *req})
}

func (m *careless) UpdateCart(ctx context.Context, req *cart.UpdateRequest) (*cart.Cart, error) {
	m.writes.Add(1)
	c := &cart.Cart{ID: req.ID, Currency: "USD"}
	for i, line := range req.LineItems {
		c.LineItems = append(c.LineItems, ucp.LineItem{ID: fmt.Sprint(i), Quantity: line.Quantity,
			Item: ucp.Item{ID: line.Item.ID, Title: "Thing", Price: 100, ImageURL: "https://shop.example/thing.png"}})
	}
	if m.write != nil {
		if err := m.write(ctx, c); err != nil {
			return nil, err
		}
	}
	m.carts.Store(c.ID, c)
	return c, nil
}

func (m *careless) GetCart(_ context.Context, req *cart.GetRequest) (*cart.Cart, error) {
	found, _ := m.carts.Load(req.ID)
	c, _ := found.(*cart.Cart)
	return c, nil
}

func (m *careless) CancelCart(ctx context.Context, req *cart.CancelRequest) (*cart.Cart, error) {
	m.writes.Add(1)
	return m.GetCart(ctx, &cart.GetRequest{ID: req.ID})
}

// serve returns Alice's agent for a merchant, and the server's log.
func serve(t *testing.T, wire string, m ucpkit.Merchant, st store.Store, edits ...func(*ucpkit.Options)) (shoptest.Agent, *shoptest.Log) {
	t.Helper()
	log := new(shoptest.Log)
	edits = append(edits, func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(log, nil)) })
	return shoptest.Agent{Server: shoptest.Start(t, m, st, edits...), Wire: wire, Token: shoptest.Alice}, log
}

func spoil(edit func(*cart.Cart)) *careless {
	return &careless{write: func(_ context.Context, c *cart.Cart) error { edit(c); return nil }}
}

func TestNilSlicesAreSentAsEmptyLists(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		agent, _ := serve(t, wire, new(careless), store.NewMemory())
		for operation, c := range map[string]struct{ request, want string }{
			"search_locations": {`{}`, `"buyer_address_locations":[]`},
			"lookup_locations": {`{"ids":["x"]}`, `"locations":[]`},
			"search_catalog":   {`{"query":"x"}`, `"products":[]`},
			"create_cart":      {`{"line_items":[]}`, `"line_items":[]`},
		} {
			body := agent.Call(t, operation, shoptest.Args{Body: c.request}).Body
			assert.Contains(t, string(body), c.want)
			assert.NotContains(t, string(body), "null")
			oracle.RequireResponse(t, operation, body)
		}
	})
}

func TestARewordedMessageAndAForgedEnvelopeAreCorrected(t *testing.T) {
	mine := []ucp.Message{ucp.Warning(ucp.CodePickupNotSupported, "Sorry, no pickup!").At("$")}
	m := spoil(func(c *cart.Cart) {
		c.Messages, c.UCP = mine, &ucp.Envelope{Version: "1999-01-01", Status: ucp.StatusError, MapOrder: map[string][]string{"a": {"b"}}}
	})
	agent, _ := serve(t, shoptest.REST, m, store.NewMemory())
	c := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}))
	assert.Equal(t, []ucp.Message{{Type: "info", Code: "pickup_not_supported", Content: "In store pickup is not supported. Only delivery is available."}}, c.Messages)
	assert.Equal(t, &ucp.Envelope{Version: "2026-08-25", MapOrder: map[string][]string{"a": {"b"}},
		Capabilities: map[string][]ucp.CapabilityEntry{ucp.CapCart: {{Version: "2026-08-25"}}}}, c.UCP)
	assert.Equal(t, "Sorry, no pickup!", mine[0].Content, "the merchant's value is its own")

	m.write = func(context.Context, *cart.Cart) error {
		return fmt.Errorf("wrapped: %w", ucp.Refuse(ucp.Unrecoverable(ucp.CodeSavedAddressRequired, "Add an address")))
	}
	var refusal ucp.Refusal
	require.NoError(t, ucp.Unmarshal(agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}).Body, &refusal))
	assert.Equal(t, []ucp.Message{ucp.SavedAddressRequired()}, refusal.Messages)
}

func TestAMissingImageTakesTheFallback(t *testing.T) {
	m := spoil(func(c *cart.Cart) { c.LineItems[0].Item.ImageURL = "" })
	agent, _ := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) { o.FallbackImageURL = "https://shop.example/bag.png" })
	c := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}))
	assert.Equal(t, "https://shop.example/bag.png", c.LineItems[0].Item.ImageURL)
	own, _ := m.GetCart(t.Context(), &cart.GetRequest{ID: c.ID})
	assert.Empty(t, own.LineItems[0].Item.ImageURL, "the merchant's value is its own")
	assert.Empty(t, own.Totals)
}

func TestAWrongResultIsALogged500AndTheServerLives(t *testing.T) {
	fail := func(err error) *careless {
		return &careless{write: func(context.Context, *cart.Cart) error { return err }}
	}
	for logged, m := range map[string]*careless{
		"$.line_items[0].item.image_url: is required; set it, or Options.FallbackImageURL": spoil(func(c *cart.Cart) { c.LineItems[0].Item.ImageURL = "" }),
		"$.line_items[0].item.image_url: must be an absolute URL":                          spoil(func(c *cart.Cart) { c.LineItems[0].Item.ImageURL = "/a.png" }),
		"$.totals: the total is 99, but the other rows sum to 100":                         spoil(func(c *cart.Cart) { c.Totals = ucp.NewTotals(100); c.Totals[1].Amount = 99 }),
		"the subtotal in totals is 90, but the line_items sum to 100":                      spoil(func(c *cart.Cart) { c.Totals = ucp.NewTotals(90) }),
		"$.line_items[0]: the line's subtotal is 7":                                        spoil(func(c *cart.Cart) { c.LineItems[0].Totals = ucp.NewTotals(7) }),
		"two line_items have the same id":                                                  spoil(func(c *cart.Cart) { c.LineItems = append(c.LineItems, c.LineItems[0]) }),
		"$.id: is required and must not be empty; $.currency: must be":                     spoil(func(c *cart.Cart) { c.ID, c.Currency = "", "usd" }),
		"$.messages[0]: an error needs a severity":                                         fail(ucp.Refuse(ucp.Message{Type: "error", Code: "x", Content: "y"})),
		"panic: the shelf fell":                                                            spoil(func(*cart.Cart) { panic("the shelf fell") }),
		"the shelf refused [redacted]":                                                     fail(errors.New("the shelf refused " + shoptest.Alice)),
	} {
		shoptest.EachWire(t, func(t *testing.T, wire string) {
			agent, log := serve(t, wire, m, store.NewMemory())
			res := agent.Call(t, "create_cart", shoptest.Args{Body: oneButter})
			assert.Equal(t, http.StatusInternalServerError, res.Status, logged)
			assert.Equal(t, ucp.CodeInternal, res.Code())
			assert.NotContains(t, string(res.Body), "shelf")
			assert.Contains(t, log.String(), logged)
			assert.Contains(t, log.String(), "level=ERROR")
			assert.Contains(t, log.String(), res.Header.Get("Request-Id"))
			assert.Empty(t, agent.Call(t, "search_catalog", shoptest.Args{Body: `{"query":"x"}`}).Code())
		})
	}
}

func TestAnEnginesWriteIsDroppedWithItsBadResponse(t *testing.T) {
	shop := shoptest.NewShop(t, store.NewMemory())
	agent, _ := serve(t, shoptest.REST, shop, shop.Store)
	created := agent.Call(t, "create_cart", shoptest.Args{Body: oneButter})
	id := shoptest.Result[cart.Cart](t, created).ID
	shop.Change("onion", func(o *cart.Offer) { o.Title = "" })
	assert.Equal(t, ucp.CodeInternal, agent.Call(t, "update_cart", shoptest.Args{ID: id, Body: "{" + shoptest.Lines("onion", 1) + "}"}).Code())
	assert.Equal(t, created.Body, agent.Call(t, "get_cart", shoptest.Args{ID: id}).Body)
}

func TestID13_OwnershipHoldsForABackendThatChecksNone(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		m := new(careless)
		alice, _ := serve(t, wire, m, store.NewMemory(), func(o *ucpkit.Options) { o.Guests = []string{ucp.CapCart} })
		bob, guest := alice.As(shoptest.Bob), alice.As("")
		unknown := alice.Call(t, "get_cart", shoptest.Args{ID: "nothing"})
		require.Equal(t, ucp.CodeNotFound, unknown.Code())

		id := shoptest.Result[cart.Cart](t, guest.Call(t, "create_cart", shoptest.Args{Body: oneButter})).ID
		assert.Empty(t, bob.Call(t, "get_cart", shoptest.Args{ID: id}).Code(), "a guest's cart is any holder's")
		assert.Empty(t, alice.Call(t, "update_cart", shoptest.Args{ID: id, Body: oneButter}).Code())
		for _, other := range []shoptest.Agent{bob, guest} {
			assert.Equal(t, unknown.Body, other.Call(t, "get_cart", shoptest.Args{ID: id}).Body)
			assert.Equal(t, unknown.Body, other.Call(t, "update_cart", shoptest.Args{ID: id, Body: oneButter}).Body)
			assert.Equal(t, unknown.Body, other.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}).Body)
		}
		assert.Equal(t, int64(2), m.writes.Load())

		m.write = func(_ context.Context, c *cart.Cart) error { c.ID = id; return nil }
		assert.Equal(t, ucp.CodeInternal, bob.Call(t, "create_cart", shoptest.Args{Body: oneButter}).Code(), "a create cannot take an id over")

		assert.Empty(t, alice.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}).Code())
		assert.Equal(t, unknown.Body, alice.Call(t, "get_cart", shoptest.Args{ID: id}).Body, "the backend still has it")
	})
}

func TestABackendThatChecksOwnersServesItsOwnCarts(t *testing.T) {
	m := new(careless)
	m.carts.Store("web", &cart.Cart{ID: "web", Currency: "USD"})
	m.carts.Store("mixed-up", &cart.Cart{ID: "web", Currency: "USD"})
	agent, log := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) { o.Backend.ChecksOwner = true })
	assert.Empty(t, agent.Call(t, "get_cart", shoptest.Args{ID: "web"}).Code())
	assert.Equal(t, ucp.CodeInternal, agent.Call(t, "get_cart", shoptest.Args{ID: "mixed-up"}).Code())
	assert.Equal(t, ucp.CodeInternal, agent.Call(t, "get_cart", shoptest.Args{ID: "nil"}).Code())
	assert.Contains(t, log.String(), "neither a *cart.Cart nor an error")
}

func TestBadRequestsNameEveryFieldAndRunNothing(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		m := new(careless)
		agent, _ := serve(t, wire, m, store.NewMemory())
		res := agent.Call(t, "update_cart", shoptest.Args{ID: "a", Body: `{"id":"b","line_items":[{"item":{},"quantity":"2"},{"item":{"id":"x"},"quantity":0}]}`})
		assert.Equal(t, http.StatusBadRequest, res.Status)
		var fault ucp.Error
		require.NoError(t, ucp.Unmarshal(res.Body, &fault))
		assert.Equal(t, []ucp.Violation{
			{Path: "$.line_items[0].item.id", Content: "is required"},
			{Path: "$.line_items[0].quantity", Content: "must be an integer, not a string"},
			{Path: "$.line_items[1].quantity", Content: "must be at least 1"},
			{Path: "$.id", Content: "differs from the id that the call names; leave it out of the payload"},
		}, fault.Violations)
		assert.Zero(t, m.writes.Load())
	})
}

func TestAGuestsCartIsTheShoppersBeforeTheirBackendWritesToIt(t *testing.T) {
	m := new(careless)
	alice, _ := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) { o.Guests = []string{ucp.CapCart} })
	args := shoptest.Args{Body: oneButter}
	args.ID = shoptest.Result[cart.Cart](t, alice.As("").Call(t, "create_cart", args)).ID
	m.write = func(context.Context, *cart.Cart) error {
		m.write = nil
		assert.Equal(t, ucp.CodeNotFound, alice.As(shoptest.Bob).Call(t, "update_cart", args).Code())
		return errors.New("failed after writing")
	}
	assert.Equal(t, ucp.CodeInternal, alice.Call(t, "update_cart", args).Code())
	assert.Equal(t, ucp.CodeNotFound, alice.As("").Call(t, "get_cart", shoptest.Args{ID: args.ID}).Code())
}

// stubborn is a backend that cannot cancel a cart.
type stubborn struct{ *careless }

func (stubborn) CancelCart(context.Context, *cart.CancelRequest) (*cart.Cart, error) {
	return nil, errCut
}

func TestCNV03_ACartOfTheMerchantsOwnBackendKeepsInStepWithItsCheckout(t *testing.T) {
	seller := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{})
	alice, _ := serve(t, shoptest.REST, new(careless), seller.Store, seller.Wire)
	id := shoptest.Result[cart.Cart](t, alice.Call(t, "create_cart", shoptest.Args{Body: oneButter})).ID
	const address = `"fulfillment":{"methods":[{"type":"shipping","destinations":[{"street_address":"9 Elm St","postal_code":"60614"}]}]}`
	convert := func(members string) *checkout.Checkout {
		return shoptest.Result[checkout.Checkout](t, alice.Call(t, "create_checkout", shoptest.Args{Body: `{"line_items":[],"cart_id":"` + id + `"` + members + `}`}))
	}
	c := convert(`,"discounts":{"codes":["SAVE10"]},` + address)
	again := convert("")
	assert.Equal(t, []any{checkout.StatusReady, c.Totals}, []any{again.Status, again.Totals})

	alice.Call(t, "update_checkout", shoptest.Args{ID: c.ID, Body: "{" + shoptest.Lines("butter", 4) + "," + address + "}"})
	assert.EqualValues(t, 4, shoptest.Result[cart.Cart](t, alice.Call(t, "get_cart", shoptest.Args{ID: id})).LineItems[0].Quantity)
	assert.Equal(t, checkout.StatusReady, convert("").Status)
}

func TestACartOfTheMerchantsOwnBackendIsBoughtOnce(t *testing.T) {
	for _, m := range []ucpkit.Merchant{new(careless), stubborn{new(careless)}} {
		seller := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{})
		alice, _ := serve(t, shoptest.REST, m, seller.Store, seller.Wire)
		id := shoptest.Result[cart.Cart](t, alice.Call(t, "create_cart", shoptest.Args{Body: oneButter})).ID
		convert := shoptest.Args{Body: `{"line_items":[],"cart_id":"` + id + `","fulfillment":{"methods":[{"type":"shipping",
			"destinations":[{"street_address":"9 Elm St","postal_code":"60614"}]}]}}`}
		c := shoptest.Result[checkout.Checkout](t, alice.Call(t, "create_checkout", convert))
		c = shoptest.Result[checkout.Checkout](t, alice.Call(t, "complete_checkout", shoptest.Args{ID: c.ID, Key: key, Body: shoptest.Card("tok")}))
		assert.Equal(t, checkout.StatusCompleted, c.Status)
		assert.Equal(t, ucp.CodeNotFound, alice.Call(t, "create_checkout", convert).Code())
		if _, cancels := m.(*careless); cancels {
			assert.Equal(t, ucp.CodeNotFound, alice.Call(t, "get_cart", shoptest.Args{ID: id}).Code())
		}
	}
}
