package main_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// guideLines costs 1105 at Lincoln Park.
var guideLines = shoptest.Lines(butter, 1, garlic, 1, onion, 1, tomatoes, 1, spaghetti, 1)

func newCart(t *testing.T, agent example.Agent, members ...string) *cart.Cart {
	t.Helper()
	return call[cart.Cart](t, agent, "create_cart", body(members...))
}

func checkOut(t *testing.T, agent example.Agent, c *cart.Cart) *checkout.Checkout {
	t.Helper()
	return call[checkout.Checkout](t, agent, "create_checkout", body(`"cart_id":"`+c.ID+`"`, `"line_items":[]`))
}

func payment(id, card string) shoptest.Args {
	args := body(fmt.Sprintf(`"payment":{"instruments":[{"id":"i","handler_id":"demo_pay","type":"card","credential":{"type":"token","token":%q}}]}`, card))
	args.ID, args.Key = id, rand.Text()
	return args
}

type charge struct {
	CheckoutID string `json:"checkout_id"`
	Amount     int64  `json:"amount"`
}

func charges(t *testing.T, baseURL string) (list []charge) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(get(t, baseURL+"/demo/charges")), &list))
	require.NotNil(t, list)
	return list
}

func advance(t *testing.T, baseURL, orderID string) int {
	t.Helper()
	res, err := http.Post(baseURL+"/demo/orders/"+orderID+"/advance", "", nil)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	return res.StatusCode
}

func TestACartWithAPlaceIsReadyAtOnce(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		for place, fee := range map[string]int64{lincolnPark: 0, "addr_user_home_01": 399, "addr_user_work_02": 599} {
			hint := `"context":{"buyer_address_location":"` + place + `"}`
			if place == lincolnPark {
				hint = atLincolnPark
			}
			c := checkOut(t, agent, newCart(t, agent, guideLines, hint))
			require.Equal(t, checkout.StatusReady, c.Status, "%v", c.Messages)
			destination, slot := c.Fulfillment.Selected()
			assert.Equal(t, place, destination.ID)
			assert.Equal(t, c.Fulfillment.Methods[0].Groups[0].Options[0].ID, slot.ID)
			assert.True(t, slot.EarliestFulfillmentTime.After(time.Now()))
			assert.Equal(t, 1105+fee, c.Total())
			assert.Contains(t, c.Buyer.Consent, ucp.ConsentMarketing)
			get(t, c.ContinueURL)
			get(t, c.Links[0].URL)
		}
	})
}

func TestTaxFallsOnHouseholdGoodsAfterTheDiscount(t *testing.T) {
	eachWire(t, func(t *testing.T, agent example.Agent) {
		lines := shoptest.Lines("var_trash_bags_45ct", 10, garlic, 10)
		c := checkOut(t, agent, newCart(t, agent, lines, toHome, `"discounts":{"codes":["FRESH10"]}`))
		assert.EqualValues(t, -1148, c.Totals.Amount(ucp.TotalItemsDiscount))
		assert.EqualValues(t, 829, c.Totals.Amount(ucp.TotalTax), "10.25% of 8091")
		assert.EqualValues(t, 11480-1148+829+399, c.Total())
	})
}

func TestDeclineThenPayThenDeliver(t *testing.T) {
	var want []charge
	eachWire(t, func(t *testing.T, agent example.Agent) {
		for hint, events := range map[string][]order.EventType{
			toHome:        {order.EventProcessing, order.EventShipped, order.EventDelivered},
			atLincolnPark: {order.EventProcessing, order.EventReadyForPickup, order.EventPickedUp},
		} {
			c := checkOut(t, agent, newCart(t, agent, guideLines, hint))
			c = call[checkout.Checkout](t, agent, "complete_checkout", payment(c.ID, "tok_declined"))
			assert.Equal(t, checkout.StatusReady, c.Status)
			assert.Equal(t, ucp.CodePaymentFailed, c.Messages[0].Code)
			assert.Len(t, charges(t, agent.URL), len(want))

			c = call[checkout.Checkout](t, agent, "complete_checkout", payment(c.ID, "tok_anything"))
			require.Equal(t, checkout.StatusCompleted, c.Status)
			want = append(want, charge{c.ID, c.Total()})
			assert.Equal(t, want, charges(t, agent.URL))

			for range len(events) + 1 {
				require.Equal(t, http.StatusOK, advance(t, agent.URL, c.Order.ID))
			}
			o := call[order.Order](t, agent, "get_order", shoptest.Args{ID: c.Order.ID})
			var got []order.EventType
			for _, event := range o.Fulfillment.Events {
				got = append(got, event.Type)
			}
			assert.Equal(t, events, got)
			assert.Equal(t, order.LineFulfilled, o.LineItems[0].Status)
		}
		assert.Equal(t, http.StatusNotFound, advance(t, agent.URL, "unknown"))
	})
}

func TestSIGTERMLetsASlowChargeFinish(t *testing.T) {
	t.Parallel()
	p := example.Start(t, "-db", dbtest.SQLite(t))
	agent := p.Agent(shoptest.MCP, "demo-saved")
	c := checkOut(t, agent, newCart(t, agent, guideLines, atLincolnPark))
	start, answer := time.Now(), make(chan shoptest.Response, 1)
	go func() {
		res, err := agent.Try(t.Context(), "complete_checkout", payment(c.ID, "tok_slow"))
		assert.NoError(t, err)
		answer <- res
	}()
	for len(charges(t, p.URL)) == 0 {
		require.Empty(t, answer, "the answer came before the charge")
		time.Sleep(10 * time.Millisecond)
	}
	p.Stop()
	assert.Equal(t, checkout.StatusCompleted, shoptest.Result[checkout.Checkout](t, <-answer).Status)
	assert.GreaterOrEqual(t, time.Since(start), 3*time.Second)

	p.Restart()
	assert.Equal(t, []charge{{c.ID, 1105}}, charges(t, p.URL))
	assert.NotContains(t, p.Log(), "tok_slow")
}

func TestWebhooksAreSignedAndRetried(t *testing.T) {
	t.Parallel()
	p := example.Start(t, "-local-platforms")
	keys := profile(t, p).Keys
	var tries atomic.Int32
	verdicts := make(chan error, 8)
	agent := p.Agent(shoptest.REST, "demo-saved")
	agent.Profile = localPlatform(t, newKey(t), func(w http.ResponseWriter, r *http.Request) {
		payload, _ := io.ReadAll(r.Body)
		verdicts <- signature.VerifyRequest(r, "http://"+r.Host+"/hooks", payload, keys)
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	c := checkOut(t, agent, newCart(t, agent, guideLines, toHome))
	call[checkout.Checkout](t, agent, "complete_checkout", payment(c.ID, "tok_visa"))
	for range 2 {
		select {
		case err := <-verdicts:
			require.NoError(t, err)
		case <-time.After(30 * time.Second):
			t.Fatalf("%d webhooks came\n%s", tries.Load(), p.Log())
		}
	}
}
