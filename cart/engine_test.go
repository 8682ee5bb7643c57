package cart_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const key = "0f8fad5b-d9cb-469f-a165-70867728950e"

// shopper drives one shop over one wire, as Alice.
type shopper struct {
	shoptest.Agent
	t    *testing.T
	shop *shoptest.Shop
}

func newShopper(t *testing.T, wire string, edits ...func(*cart.Config)) shopper {
	t.Helper()
	shop := shoptest.NewShop(t, store.NewMemory(), edits...)
	srv := shoptest.Start(t, shop, shop.Store, func(o *ucpkit.Options) { o.Guests = []string{ucp.CapCart} })
	return shopper{shoptest.Agent{Server: srv, Wire: wire, Token: shoptest.Alice}, t, shop}
}

// put creates a cart with those members or, given an id, updates it.
func (s shopper) put(id string, members ...string) shoptest.Response {
	operation := "update_cart"
	if id == "" {
		operation = "create_cart"
	}
	return s.Call(s.t, operation, shoptest.Args{ID: id, Body: "{" + strings.Join(members, ",") + "}"})
}

func (s shopper) cart(id string, members ...string) *cart.Cart {
	return shoptest.Result[cart.Cart](s.t, s.put(id, members...))
}

func (s shopper) get(id string) shoptest.Response {
	return s.Call(s.t, "get_cart", shoptest.Args{ID: id})
}

func lines(c *cart.Cart) (out []string) {
	for _, l := range c.LineItems {
		out = append(out, fmt.Sprintf("%s×%d=%d", l.Item.ID, l.Quantity, ucp.Totals(l.Totals).Amount(ucp.TotalTotal)))
	}
	return out
}

func lineIDs(c *cart.Cart) (out []string) {
	for _, l := range c.LineItems {
		out = append(out, l.ID)
	}
	return out
}

func messages(ms []ucp.Message) (out []string) {
	for _, m := range ms {
		out = append(out, strings.TrimSpace(fmt.Sprint(m.Type, " ", m.Code, " ", m.Path)))
	}
	return out
}

func TestCART03_KeptLinesKeepTheirIDAndPlace(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		s := newShopper(t, wire)
		first := s.cart("", shoptest.Lines("butter", 1, "garlic", 1, "onion", 1, "onion", 2))
		old := lineIDs(first)

		second := s.cart(first.ID, shoptest.Lines("saffron", 1, "onion", 5, "onion", 6, "garlic", 2))
		assert.Equal(t, []string{"garlic×2=498", "onion×5=395", "onion×6=474", "saffron×1=999"}, lines(second))
		assert.Equal(t, old[1:], lineIDs(second)[:3])
		assert.NotContains(t, old, second.LineItems[3].ID)

		// A line id outranks the item, and an unknown one is no error.
		third := s.cart(first.ID, fmt.Sprintf(`"line_items":[{"id":"gone","item":{"id":"onion"},"quantity":1},
			{"id":%q,"item":{"id":"butter"},"quantity":1,"parent_id":"gone"}]`, old[2]))
		assert.Equal(t, []string{"butter×1=299", "onion×1=79"}, lines(third))
		assert.Equal(t, old[2:], lineIDs(third))
		assert.Equal(t, old[3], third.LineItems[0].ParentID)
	})
}

func TestGRO07_AChangedHintRepricesEveryLine(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	c := s.cart("", shoptest.Lines("butter", 2), `"context":{"buyer_address_location":"home"}`)
	assert.Equal(t, []string{"butter×2=598"}, lines(c))
	moved := s.put(c.ID, shoptest.Lines("butter", 2), `"context":{"location":"south","postal_code":"60614"}`)
	assert.Equal(t, []string{"butter×2=618"}, lines(shoptest.Result[cart.Cart](t, moved)))

	for context, want := range map[string]ucp.Code{
		`{"postal_code":"-"}`: ucp.CodeInvalidRequest, `{"postal_code":"10001"}`: ucp.CodeAddressUndeliverable,
		`{"buyer_address_location":"cabin"}`: ucp.CodeAddressUndeliverable,
		`{"location":"home"}`:                ucp.CodeLocationNotFound, `{"buyer_address_location":"nowhere"}`: ucp.CodeLocationNotFound,
	} {
		res := s.put(c.ID, shoptest.Lines("onion", 1), `"context":`+context)
		assert.Equal(t, want, res.Code(), context)
		assert.Contains(t, string(res.Body), `"$.context.`+strings.Split(context, `"`)[1]+`"`)
		assert.Equal(t, string(moved.Body), string(s.get(c.ID).Body), "a refusal changes nothing")
	}
}

func TestStockMessagesNameTheLine(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	res := s.put("", shoptest.Lines("truffle", 1, "saffron", 2, "caviar", 1, "saffron", 2, "saffron", 1))
	c := shoptest.Result[cart.Cart](t, res)
	assert.Equal(t, []string{"saffron×2=1998", "saffron×1=999"}, lines(c))
	assert.Equal(t, []string{"warning out_of_stock", "warning item_unavailable",
		"warning quantity_adjusted $.line_items[1].quantity", "warning out_of_stock"}, messages(c.Messages))
	assert.Contains(t, c.Messages[0].Content, "Black Truffle (truffle)")
	assert.Contains(t, c.Messages[1].Content, "caviar")
	assert.Contains(t, c.Messages[3].Content, "earlier line")
	oracle.RequireResponse(t, "create_cart", res.Body)
}

func TestCART07_ACreateWithNothingAvailableMakesNoCart(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	assert.Equal(t, http.StatusCreated, s.put("", shoptest.Lines()).Status, "an empty cart is a cart")
	res := s.put("", shoptest.Lines("truffle", 1))
	assert.Equal(t, http.StatusOK, res.Status)
	assert.Equal(t, ucp.CodeOutOfStock, res.Code())
	oracle.RequireResponse(t, "create_cart", res.Body)
}

func TestCART01_ClientPricesAreIgnoredAndOtherMembersKept(t *testing.T) {
	s := newShopper(t, shoptest.MCP)
	res := s.put("", `"id":"mine","currency":"EUR","totals":[],"ucp":{"status":"error"},"signals":{"dev.ucp.buyer_ip":"192.0.2.7"},
		"payment":{"instruments":[{"credential":{"token":"tok_1"}}]},"fulfillment":{"methods":[]},
		"line_items":[{"item":{"id":"butter","price":1,"title":"Free"},"quantity":2.0,"totals":[],"com.example.note":"crème"}]`)
	c := shoptest.Result[cart.Cart](t, res)
	assert.Equal(t, []string{"butter×2=598"}, lines(c))
	assert.Equal(t, "USD", c.Currency)
	assert.NotEqual(t, "mine", c.ID)
	assert.Equal(t, ucp.Extra{"com.example.note": "crème"}, c.LineItems[0].Extra)
	assert.NotRegexp(t, `192\.0\.2\.7|tok_1|fulfillment`, string(res.Body))
	assert.Equal(t, string(res.Body), string(s.get(c.ID).Body))
}

func TestVAL04to06_GoodsSoldByWeight(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	c := s.cart("", shoptest.Lines("bananas", 150, "bananas", 50, "bananas", 1))
	assert.Equal(t, []string{"bananas×150=104", "bananas×50=35", "bananas×1=1"}, lines(c), "halves round up")
	assert.Equal(t, "LBR", c.LineItems[0].Item.QuantityUnit.Unit)

	in := func(unit string, scale, quantity int) string {
		return fmt.Sprintf(`"line_items":[{"item":{"id":"bananas","quantity_unit":{"unit":%q,"scale":%d,"display_text":"x"}},"quantity":%d}]`, unit, scale, quantity)
	}
	const path = " $.line_items[0].quantity"
	for _, step := range []struct{ request, line, message string }{
		{in("LBR", 0, 2), "bananas×200=138", "warning quantity_adjusted" + path},
		{in("LBR", 3, 3000), "bananas×300=207", "warning quantity_adjusted" + path},
		{in("LBR", 3, 1001), "bananas×300=207", "error quantity_unit_mismatch" + path},
		{in("KGM", 2, 100), "bananas×300=207", "error quantity_unit_mismatch" + path},
	} {
		c = s.cart(c.ID, step.request)
		assert.Equal(t, []string{step.line, step.message}, append(lines(c), messages(c.Messages)...))
	}
	assert.Equal(t, ucp.CodeQuantityUnitMismatch, s.put("", in("KGM", 0, 1)).Code())

	s.shop.Change("bananas", func(o *cart.Offer) { o.QuantityUnit = &ucp.QuantityUnit{Unit: "KGM", Scale: 2, DisplayText: "kg"} })
	assert.Equal(t, []string{"bananas×50=35"}, lines(s.cart("", in("GRM", 0, 500))))

	s.shop.Change("bananas", func(o *cart.Offer) {
		o.Stock, o.QuantityUnit = 180, &ucp.QuantityUnit{Unit: "LBR", Scale: 2, DisplayText: "lb", Increment: 25}
	})
	c = s.cart("", shoptest.Lines("bananas", 60, "bananas", 500))
	assert.Equal(t, []string{"bananas×50=35", "bananas×125=86"}, lines(c))
	assert.Contains(t, c.Messages[0].Content, "steps of 0.25 lb: the quantity is now 0.50 lb, not 0.60 lb")
}

func TestTOT04_AnAmountTooLargeIsTheCallersFault(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	for _, request := range []string{shoptest.Lines("garlic", ucp.MaxAmount), shoptest.Lines("garlic", ucp.MaxAmount/300, "garlic", ucp.MaxAmount/300)} {
		res := s.put("", request)
		assert.Equal(t, http.StatusBadRequest, res.Status)
		assert.Contains(t, string(res.Body), "lower the quantities")
	}
	s.shop.Change("bananas", func(o *cart.Offer) {
		o.QuantityUnit = &ucp.QuantityUnit{Unit: ucp.UnitKilogram, Scale: 3, DisplayText: "kg", Increment: 250}
	})
	assert.EqualValues(t, ucp.MaxAmount/250*250, s.cart("", shoptest.Lines("bananas", ucp.MaxAmount)).LineItems[0].Quantity)
}

func TestTheLimitOnLines(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	pairs := slices.Repeat([]any{"onion", 1}, 501)
	assert.Len(t, s.cart("", shoptest.Lines(pairs[2:]...)).LineItems, 500)
	res := s.put("", shoptest.Lines(pairs...))
	assert.Equal(t, ucp.CodeRequestTooLarge, res.Code())
	assert.Contains(t, string(res.Body), "the limit is 500")
}

func TestCART05_06_CancelledExpiredAndForeignCartsAreAllNotFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShopper(t, shoptest.REST, func(c *cart.Config) { c.TTL = time.Hour })
		unknown := s.get("cart_unknown")
		require.Equal(t, ucp.CodeNotFound, unknown.Code())

		created := s.put("", shoptest.Lines("butter", 1))
		id := shoptest.Result[cart.Cart](t, created).ID
		assert.Equal(t, unknown.Body, s.As(shoptest.Bob).Call(t, "get_cart", shoptest.Args{ID: id}).Body)
		assert.Equal(t, created.Body, s.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}).Body)
		assert.Equal(t, unknown.Body, s.get(id).Body)
		assert.Equal(t, unknown.Body, s.put(id, shoptest.Lines()).Body)

		id = s.cart("", shoptest.Lines("butter", 1)).ID
		time.Sleep(50 * time.Minute)
		assert.Equal(t, time.Now().Add(time.Hour).UTC(), s.cart(id, shoptest.Lines()).ExpiresAt, "a change renews it")
		time.Sleep(59 * time.Minute)
		assert.Empty(t, s.get(id).Code())
		time.Sleep(time.Minute)
		assert.Equal(t, unknown.Body, s.get(id).Body)
	})
}

func TestAGuestsCartIsAnyHoldersUntilAShopperWritesToIt(t *testing.T) {
	alice := newShopper(t, shoptest.MCP)
	guest, bob := alice, alice
	guest.Token, bob.Token = "", shoptest.Bob
	id := guest.cart("", shoptest.Lines("butter", 1)).ID
	assert.Empty(t, bob.get(id).Code())
	assert.Empty(t, guest.put(id, shoptest.Lines("onion", 1)).Code())
	alice.cart(id, shoptest.Lines("garlic", 1))
	assert.Equal(t, ucp.CodeNotFound, guest.get(id).Code())
	assert.Equal(t, ucp.CodeNotFound, bob.get(id).Code())
}

func TestContinueURLCarriesATokenThatIsNotTheID(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	c := s.cart("", shoptest.Lines("butter", 1))
	token := strings.TrimPrefix(c.ContinueURL, shoptest.BaseURL+"/basket/")
	assert.NotContains(t, c.ContinueURL, strings.TrimPrefix(c.ID, "cart_"))
	assert.Equal(t, ucp.CodeNotFound, s.get(token).Code())

	state, err := s.shop.ByToken(t.Context(), token)
	require.NoError(t, err)
	assert.Equal(t, shoptest.Alice, state.Owner)
	assert.Equal(t, lines(c), lines(&state.Cart))
	_, err = s.shop.ByToken(t.Context(), c.ID)
	require.ErrorIs(t, err, ucp.ErrNotFound)
}

func TestConcurrentWritesAreSerializedAndEachIsMirroredOnce(t *testing.T) {
	const writers = 64
	var mu sync.Mutex
	changes := map[int64]cart.Change{}
	s := newShopper(t, shoptest.REST, func(c *cart.Config) {
		price := c.Price
		c.Price = func(ctx context.Context, hint ucp.Hint, ids []string) (map[string]cart.Offer, error) {
			time.Sleep(100 * time.Microsecond) // Let the writers overlap.
			return price(ctx, hint, ids)
		}
		c.OnChange = func(_ context.Context, change cart.Change) {
			mu.Lock()
			defer mu.Unlock()
			assert.NotContains(t, changes, change.Revision)
			changes[change.Revision] = change
		}
	})
	id := s.cart("", shoptest.Lines("butter", 1)).ID
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() { assert.Empty(t, s.put(id, shoptest.Lines("onion", i+1)).Code()) })
	}
	wg.Wait()
	last := shoptest.Result[cart.Cart](t, s.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}))

	require.Len(t, changes, writers+2)
	assert.Equal(t, cart.Created, changes[1].Kind)
	assert.Equal(t, cart.Cancelled, changes[writers+2].Kind)
	assert.Equal(t, last.LineItems[0].Quantity, changes[writers+1].Cart.LineItems[0].Quantity)
	for revision := int64(2); revision <= writers+1; revision++ {
		assert.Equal(t, last.LineItems[0].ID, changes[revision].Cart.LineItems[0].ID, "each writer saw the line that the first one made")
	}
}

func TestTheHookGetsTheStoredCartAndTimeToMirrorIt(t *testing.T) {
	var got []any
	shop := shoptest.NewShop(t, store.NewMemory(), func(c *cart.Config) {
		c.OnChange = func(ctx context.Context, change cart.Change) {
			got = append(got, ctx.Err(), change.Cart.Totals[0].DisplayText)
		}
	})
	agent := shoptest.Agent{Token: shoptest.Alice, Server: shoptest.Start(t, shop, shop.Store, func(o *ucpkit.Options) {
		o.Limits.Timeout = 200 * time.Millisecond
		o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				res, err := next(ctx, req)
				res.(*cart.Cart).Totals[0].DisplayText = "Edited"
				<-ctx.Done()
				return res, err
			}
		}}
	})}
	assert.Empty(t, agent.Call(t, "create_cart", shoptest.Args{Body: "{" + shoptest.Lines("butter", 1) + "}"}).Code())
	assert.Equal(t, []any{nil, "Subtotal"}, got)
}

func TestAFailureFreesItsKeyForAnotherRequest(t *testing.T) {
	s := newShopper(t, shoptest.REST)
	s.shop.Change("onion", func(o *cart.Offer) { o.ImageURL = "" })
	create := func(item string) int {
		return s.Call(t, "create_cart", shoptest.Args{Key: key, Body: "{" + shoptest.Lines(item, 1) + "}"}).Status
	}
	assert.Equal(t, []int{500, 201, 409}, []int{create("onion"), create("butter"), create("garlic")})
}

func TestNewEngineNamesEachBadField(t *testing.T) {
	_, err := cart.NewEngine(cart.Config{Currency: "usd", ContinueURL: "https://shop.example", TTL: -1, Consent: ucp.Consent{ucp.ConsentMarketing: {}}})
	for _, field := range []string{"Store", "Currency", "ContinueURL", "Price", "TTL", "Consent"} {
		assert.ErrorContains(t, err, "cart.Config."+field)
	}
}
