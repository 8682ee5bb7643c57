package simple_test

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

const alice, bob = shoptest.Alice, shoptest.Bob

func (s *shop) order(token, id string) *order.Order {
	agent := shoptest.Agent{Server: s.server, Token: token}
	return shoptest.Result[order.Order](s.t, agent.Call(s.t, "get_order", shoptest.Args{ID: id}))
}

func TestRepeatingACompleteReturnsTheSameOrder(t *testing.T) {
	s := newShop(t, "USD")
	session := s.create(alice, "SKU-butter", 2)
	var shown struct {
		Status string
		Cart   json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(session.raw), &shown))
	assert.Equal(t, "open", shown.Status)
	assert.JSONEq(t, `{"items":[{"product_id":"butter","name":"Salted Butter (8 oz)","quantity":2,"price":2.99,"total":5.98}],
		"subtotal":5.98,"total":11.68,"currency":"USD","delivery":"Home, 3 Home Ave, Chicago, 60614 (Standard delivery)",
		"charges":[{"type":"fulfillment","name":"Delivery","amount":5},
		{"type":"fee","name":"Bags","amount":0.1},{"type":"tax","name":"Tax","amount":0.6}]}`, string(shown.Cart))

	declined := s.complete(alice, session.data.SessionID, shoptest.TokenDeclined, "")
	assert.True(t, declined.failed)
	assert.Contains(t, declined.sentence, "another payment_token")

	results := make([]outcome, 8)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i] = s.complete(alice, session.data.SessionID, "tok_xxx", []string{"", "60614"}[i/7]) })
	}
	wg.Wait()
	again := s.complete(alice, session.data.SessionID, "tok_other", "60603")
	require.False(t, again.failed, again.sentence)
	for _, result := range results {
		assert.Equal(t, again.raw, result.raw, result.sentence)
	}
	assert.Equal(t, []int64{1168}, s.charged())
	assert.Equal(t, session.data.SessionID, s.order(alice, again.data.OrderID).CheckoutID)
}

func TestQuantitiesCountWholeUnitsWithOrWithoutALookup(t *testing.T) {
	noLookup := func(o *ucpkit.Options) { o.CatalogLookup, o.Guests = nil, nil }
	for _, s := range []*shop{newShop(t, "USD"), newShop(t, "USD", noLookup)} {
		assert.Contains(t, s.create(alice, "bananas", 2).raw, `"quantity":2,"unit":"lb","price":0.69,"total":1.38`)
		assert.Contains(t, s.create(alice, "bananas", ucp.MaxAmount).sentence, "too large")
	}
}

func TestACheckoutHoldsExactlyWhatWasAskedOrIsNotMade(t *testing.T) {
	s := newShop(t, "USD")
	assert.Contains(t, s.create(alice, "prod_butter", 1).raw, `"product_id":"butter"`, "a product of one variant is that variant")
	for want, failed := range map[string]outcome{
		"garlic (Garlic (3-Pack) costs 2.49 USD, in_stock); onion (": s.create(alice, "alliums", 1),
		"Black Truffle (truffle) is out of stock":                    s.create(alice, "truffle", 1),
		"the quantity is now 3, not 5":                               s.create(alice, "saffron", 5),
		`No product has the id or SKU "caviar"`:                      s.create(alice, "caviar", 1),
		"$.items[0].quantity: must be at least 1":                    s.create(alice, "butter", 0),
		"sells in USD, not EUR":                                      s.call(alice, "create_checkout", `{"items":[{"product_id":"butter","quantity":1}],"currency":"eur"}`),
	} {
		assert.True(t, failed.failed, want)
		assert.Contains(t, failed.sentence, want)
		assert.Empty(t, failed.raw)
	}
	assert.False(t, s.call(alice, "create_checkout", `{"items":[{"product_id":"butter","quantity":1}],"currency":" usd"}`).failed)
}

func TestAnAddressThatRaisesTheTotalChargesNothingAndGivesANewSession(t *testing.T) {
	s := newShop(t, "USD")
	old := s.create(alice, "butter", 1).data.SessionID
	assert.Contains(t, s.complete(alice, old, "tok_xxx", "10001").sentence, "does not deliver")

	raised := s.complete(alice, old, "tok_xxx", "60603")
	assert.True(t, raised.failed)
	assert.Contains(t, raised.sentence, "now 8.50 USD, where it was 8.39 USD")
	assert.Contains(t, raised.sentence, raised.data.SessionID)
	assert.NotEqual(t, old, raised.data.SessionID)
	assert.True(t, s.complete(alice, old, "tok_xxx", "60603").failed, "a blind retry")
	assert.True(t, s.complete(alice, old, "tok_xxx", "").failed)
	assert.Empty(t, s.charged())

	paid := s.complete(alice, raised.data.SessionID, "tok_xxx", "")
	require.False(t, paid.failed, paid.sentence)
	assert.Equal(t, []int64{850}, s.charged())
	assert.Equal(t, "60603", s.order(alice, paid.data.OrderID).Fulfillment.Expectations[0].Destination.PostalCode)
}

func TestAPriceThatHasRisenIsNotPaidByABlindRetry(t *testing.T) {
	s := newShop(t, "USD")
	old := s.create(alice, "butter", 1).data.SessionID
	s.Change("butter", func(o *cart.Offer) { o.Price = 399 })
	raised := s.complete(alice, old, "tok_xxx", "")
	assert.Contains(t, raised.sentence, "now 9.49 USD, where it was 8.39 USD")
	assert.True(t, s.complete(alice, old, "tok_xxx", "").failed)
	assert.Empty(t, s.charged())
	assert.False(t, s.complete(alice, raised.data.SessionID, "tok_xxx", "").failed)
	assert.Equal(t, []int64{949}, s.charged())
}

func TestAShopperWithNoSavedAddressGivesOne(t *testing.T) {
	s := newShop(t, "USD")
	session := s.create(bob, "butter", 1)
	assert.Contains(t, session.sentence, "with a shipping_address")
	assert.Contains(t, s.complete(bob, session.data.SessionID, "tok_xxx", "").sentence, "needs a full address")
	assert.Contains(t, s.complete(alice, session.data.SessionID, "tok_xxx", "60614").sentence, "No session has this session_id")
	paid := s.complete(bob, session.data.SessionID, "tok_xxx", "60614")
	require.False(t, paid.failed, paid.sentence)
	assert.Equal(t, "9 Elm St", s.order(bob, paid.data.OrderID).Fulfillment.Expectations[0].Destination.StreetAddress)
}

func TestSigningIn(t *testing.T) {
	s := newShop(t, "USD")
	const items = `{"items":[{"product_id":"butter","quantity":1}],"auth":{"token":%q}}`
	for _, token := range []string{alice, "Bearer " + alice, "bearer  " + alice} {
		assert.NotEmpty(t, s.call("", "create_checkout", items, token).data.SessionID)
	}
	assert.Contains(t, s.call(bob, "create_checkout", items, alice).sentence, "auth.token differs")
	for _, denied := range []outcome{
		s.create("", "caviar", 1), s.create("hunter2", "butter", 1), s.call("", "create_checkout", items, "hunter2"),
		s.complete("", "x", "tok_xxx", ""), s.call("hunter2", "search_products", `{"query":"food"}`),
	} {
		assert.Equal(t, http.StatusUnauthorized, denied.Code)
		assert.Contains(t, denied.Header().Get("WWW-Authenticate"), "Bearer realm=")
		assert.Contains(t, denied.Body.String(), `"id":1`)
	}
	assert.Equal(t, http.StatusForbidden, s.create(shoptest.Reader, "butter", 1).Code)

	s.complete(alice, s.create(alice, "butter", 1).data.SessionID, shoptest.TokenLost, "60614")
	assert.Contains(t, s.log.String(), "transport=mcp-simple")
	assert.NotRegexp(t, "hunter2|token-|tok_|Elm St", s.log.String())
}

func TestOverlappingCompletesNeverPayAPriceThatHasRisen(t *testing.T) {
	s := newShop(t, "USD")
	for round := range int64(40) {
		session := s.create(alice, "butter", 1).data.SessionID
		s.Change("butter", func(o *cart.Offer) { o.Price = 300 + round })
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { assert.True(t, s.complete(alice, session, "tok_xxx", "").failed) })
		}
		wg.Wait()
	}
	assert.Empty(t, s.charged())
}

func TestAToolCountsOnceTowardTheRateLimit(t *testing.T) {
	s := newShop(t, "USD", func(o *ucpkit.Options) { o.RateLimit = ucpkit.RateLimit{PerSecond: 0.001, Burst: 2} })
	session := s.create(alice, "butter", 1).data.SessionID
	assert.False(t, s.complete(alice, session, "tok_xxx", "60614").failed)
	assert.Contains(t, s.create(alice, "butter", 1).sentence, "The shop is busy")
}

func TestAnAddressThatCannotBeReadWholeChargesNothing(t *testing.T) {
	s := newShop(t, "USD")
	const call = `{"session_id":%q,"payment_token":"tok_xxx",%s}`
	session := s.create(alice, "butter", 1).data.SessionID
	for address, says := range map[string]string{
		`"shipping_address":{"street":"9 Elm St","zip":"60614"}`:                      `no member "street"`,
		`"shipping_address":{"line1":"9 Elm St","apt":"4","postal_code":"60614"}`:     `no member "apt"`,
		`"shipping_address":{"name":"Work"}`:                                          `no member "name"`,
		`"shipping_address":{"recipient":{"line1":"9 Elm St"},"postal_code":"60614"}`: `no member "recipient"`,
		`"buyer":{"address":{"line1":"9 Elm St"}}`:                                    `no argument "buyer"`,
		`"shippingAddress":{"line1":"9 Elm St","postal_code":"60614"}`:                `no argument "shippingAddress"`,
		`"shipping_address":{"line1":"9 Elm St","city":"Chicago","country":"US"}`:     "needs its postal_code",
		`"shipping_address":{"line1":"  ","city":"Chicago","postal_code":"60614"}`:    "Nothing was charged",
	} {
		refused := s.call(alice, "complete_checkout", call, session, address)
		assert.True(t, refused.failed, address)
		assert.Contains(t, refused.sentence, says)
	}
	assert.Empty(t, s.charged())
	paid := s.call(alice, "complete_checkout", call, session, `"meta":{},"membership_id":"1","shipping_address":{"name":"Al","line1":"9 Elm St","postal_code":"60614"}`)
	assert.Contains(t, paid.raw, `"delivery":"9 Elm St, 60614 (Standard delivery)"`)
}

func TestAnAddressIsNeverPassedOver(t *testing.T) {
	s := newShop(t, "USD", func(o *ucpkit.Options) {
		o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler { // The shop knows nothing of fulfillment.
			return func(ctx context.Context, req any) (any, error) {
				res, err := next(ctx, req)
				if c, ok := res.(*checkout.Checkout); ok && c != nil {
					c.Fulfillment = checkout.Fulfillment{}
				}
				return res, err
			}
		}}
	})
	early := s.call(alice, "create_checkout", `{"items":[{"product_id":"butter","quantity":1}],"shipping_address":{"line1":"9 Elm St"}}`)
	assert.Contains(t, early.sentence, `no argument "shipping_address"`)
	assert.Contains(t, s.complete(alice, s.create(alice, "butter", 1).data.SessionID, "tok_xxx", "60614").sentence, "takes no shipping_address")
	assert.Empty(t, s.charged())
}

func TestASessionHasOneSuccessor(t *testing.T) {
	s := newShop(t, "USD")
	for round := range int64(40) {
		session, postalCode := s.create(alice, "butter", 1).data.SessionID, "60603"
		if round%2 == 0 {
			s.Change("butter", func(o *cart.Offer) { o.Price++ })
			postalCode = ""
		}
		var successors atomic.Int64
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				if s.complete(alice, session, "tok_xxx", postalCode).data.SessionID != "" {
					successors.Add(1)
				}
			})
		}
		wg.Wait()
		require.EqualValues(t, 1, successors.Load())
	}
}

func TestACheckoutThatTheToolsDidNotMakeIsLeftAlone(t *testing.T) {
	s := newShop(t, "USD")
	agent := shoptest.Agent{Server: s.server, Token: alice}
	made := agent.Call(t, "create_checkout", shoptest.Args{Body: `{"context":{"location":"north"},` + shoptest.Lines("butter", 1) + `}`})
	id := shoptest.Result[checkout.Checkout](t, made).ID
	assert.Contains(t, s.complete(alice, id, "tok_xxx", "").sentence, "No session has this session_id")
	assert.JSONEq(t, string(made.Body), string(agent.Call(t, "get_checkout", shoptest.Args{ID: id}).Body))
}
