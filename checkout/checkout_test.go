package checkout_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// quoting returns a setup whose quote is the seller's, edited.
func quoting(edit func(*checkout.Basket, *checkout.Quote)) setup {
	return with(func(c *checkout.Config) {
		c.Quote = func(ctx context.Context, b *checkout.Basket) (checkout.Quote, error) {
			q, err := shoptest.Quote(ctx, b)
			edit(b, &q)
			return q, err
		}
	})
}

func TestCHK01_CHK02_CHK04_CHK05_TOT01_TOT03_FromNothingToAnOrder(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(`{` + butter + `}`)
		assert.Equal(t, checkout.StatusIncomplete, c.Status)
		assert.Equal(t, shoptest.Handlers(), c.UCP.PaymentHandlers)
		assert.Len(t, c.UCP.Capabilities, 4, "checkout and its three extensions")
		assert.NotContains(t, c.UCP.Capabilities, ucp.CapCart)
		assert.True(t, strings.HasPrefix(c.ContinueURL, "https://"))
		assert.NotContains(t, c.ContinueURL, c.ID)
		assert.Len(t, c.Links, 1)
		assert.Equal(t, ucp.SeverityRecoverable, message(t, w.pay(c.ID), checkout.CodeNotReady).Severity)

		c = w.update(c.ID, atHome)
		assert.Equal(t, checkout.StatusReady, c.Status)
		assert.Equal(t, ucp.NewTotals(598,
			ucp.Total{Type: ucp.TotalFulfillment, DisplayText: "Delivery", Amount: 500},
			ucp.Total{Type: ucp.TotalFee, DisplayText: "Bags", Amount: 10},
			ucp.Total{Type: ucp.TotalTax, DisplayText: "Tax", Amount: 60}), c.Totals)
		assert.Nil(t, c.Order)

		done := w.pay(c.ID)
		require.Equal(t, checkout.StatusCompleted, done.Status)
		assert.Empty(t, done.ContinueURL)
		assert.Empty(t, done.Messages)
		require.Len(t, w.Provider.Charges(), 1)
		assert.EqualValues(t, 1168, w.Provider.Charges()[0].Amount)
		assert.Equal(t, done, w.get(c.ID))

		o := shoptest.Result[order.Order](t, w.call("get_order", shoptest.Args{ID: done.Order.ID}))
		assert.Equal(t, done.Totals, o.Totals)
		assert.Equal(t, done.Order.PermalinkURL, o.PermalinkURL)
		assert.Equal(t, "3 Home Ave", o.Fulfillment.Expectations[0].Destination.StreetAddress)
	})
}

func TestCHK03_CHK11_AnEscalationHandsOff(t *testing.T) {
	review := ucp.Message{Type: ucp.MessageError, Code: "high_value", Content: "Please confirm.", Severity: ucp.SeverityBuyerReview, Path: "$.totals"}
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) { q.Messages = []ucp.Message{review} }), func(t *testing.T, w world) {
		c := w.create(atNorth)
		assert.Equal(t, checkout.StatusRequiresEscalation, c.Status)
		assert.Equal(t, []ucp.Message{review}, c.Messages)
		assert.Equal(t, checkout.StatusRequiresEscalation, w.pay(c.ID).Status)
		assert.Empty(t, w.Provider.Charges())

		page, err := w.Checkout.ByToken(t.Context(), token(c.ContinueURL))
		require.NoError(t, err)
		_, err = w.Checkout.Pay(t.Context(), page.Token, page.Terms, checkout.CardToken(shoptest.HandlerID, "tok_good"))
		require.NoError(t, err)
		assert.Equal(t, checkout.StatusCompleted, w.get(c.ID).Status)
	})
}

func TestCHK07_UpdateReplacesEverything(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(`{` + shoptest.Lines("butter", 1, "garlic", 1) + `,"context":{"location":"north"},"buyer":{"email":"a@example.com"},"discounts":{"codes":["SAVE10"]}}`)
		next := w.update(c.ID, `{`+shoptest.Lines("garlic", 3)+`}`)
		require.Len(t, next.LineItems, 1)
		assert.Equal(t, c.LineItems[1].ID, next.LineItems[0].ID)
		assert.Empty(t, next.Buyer.Email)
		assert.Empty(t, next.Discounts.Codes)
		assert.Empty(t, next.Discounts.Applied)
		assert.Equal(t, checkout.StatusIncomplete, next.Status)
	})
}

func TestAnAgentMaySendTheWholeResponseBack(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		for _, body := range []string{atNorth, atHome, method(`"type":"shipping","destinations":[` + street + `]`)} {
			res := w.call("create_checkout", shoptest.Args{Body: body})
			c := shoptest.Result[checkout.Checkout](t, res)
			next := w.update(c.ID, string(res.Body))
			next.ExpiresAt = c.ExpiresAt
			assert.Equal(t, c, next)
		}
	})
}

func TestCHK05_CHK08_ATerminalCheckoutNeverChanges(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		for _, c := range []*checkout.Checkout{w.pay(w.create(atNorth).ID), w.cancel(w.create(atNorth).ID), w.cancel(w.create(`{` + butter + `}`).ID)} {
			require.True(t, c.Status.Terminal())
			assert.Empty(t, c.ContinueURL)
			for _, again := range []*checkout.Checkout{w.update(c.ID, atHome), w.pay(c.ID), w.complete(c.ID, `{"payment":{}}`), w.cancel(c.ID)} {
				assert.Equal(t, ucp.MessageError, message(t, again, checkout.CodeClosed).Type)
				again.Messages = nil
				assert.Equal(t, c, again)
			}
		}
		assert.Len(t, w.Provider.Charges(), 1)
	})
}

func TestCHK09_ExpiredMeansCanceled(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		assert.WithinDuration(t, time.Now().Add(6*time.Hour), w.create(atNorth).ExpiresAt, time.Minute)
	})
	each(t, with(func(c *checkout.Config) { c.TTL = time.Millisecond }), func(t *testing.T, w world) {
		c := w.create(atNorth)
		time.Sleep(5 * time.Millisecond)
		assert.Equal(t, checkout.StatusCanceled, w.pay(c.ID).Status)
		assert.Equal(t, checkout.StatusCanceled, w.get(c.ID).Status)
		assert.Empty(t, w.Provider.Charges())
	})
}

func TestCHK12_BND04_NothingAvailableLeavesNoCheckout(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		basket := w.cart("create_cart", "", `{`+shoptest.Lines("saffron", 1)+`}`)
		w.Change("saffron", func(o *cart.Offer) { o.Stock = 0 })
		for _, body := range []string{`{` + shoptest.Lines("truffle", 1) + `}`, `{"line_items":[],"cart_id":"` + basket.ID + `"}`} {
			res := w.call("create_checkout", shoptest.Args{Body: body})
			assert.Equal(t, http.StatusOK, res.Status)
			assert.Equal(t, ucp.CodeOutOfStock, res.Code())
			assert.Contains(t, string(res.Body), `"unrecoverable"`)
		}
		assert.Equal(t, "$.line_items", message(t, w.create(`{"line_items":[],"context":{"location":"north"}}`), checkout.CodeMissing).Path)
	})
}

func TestCHK13_ADeclinedCheckoutStaysReady(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.complete(w.create(atNorth).ID, shoptest.Card(shoptest.TokenDeclined))
		assert.Equal(t, checkout.StatusReady, c.Status)
		assert.Equal(t, ucp.Recoverable(ucp.CodePaymentFailed, "The card was declined.").At("$.payment.instruments[0]"), c.Messages[0])
		done := w.pay(c.ID)
		assert.Equal(t, checkout.StatusCompleted, done.Status)
		assert.Empty(t, done.Messages)
		assert.Len(t, w.Provider.Charges(), 1)
	})
}

func TestCHK15_DSC06_ClaimsAreVerifiedOrWithdrawn(t *testing.T) {
	const claim = "com.example.student"
	s := quoting(func(b *checkout.Basket, q *checkout.Quote) {
		if b.Buyer.Email == "alice@college.example" {
			q.Verified = []string{claim}
		}
	})
	s.Cart = func(c *cart.Config) {
		c.Discounts = func(context.Context, []string, []ucp.LineItem) ([]cart.Discount, error) {
			return []cart.Discount{{Title: "Students", Amount: 100, Eligibility: claim}}, nil
		}
	}
	each(t, s, func(t *testing.T, w world) {
		body := `{` + butter + `,"context":{"location":"north","eligibility":["com.example.unknown","` + claim + `"]}`
		c := w.create(body + `}`)
		assert.Equal(t, checkout.StatusReady, c.Status, "an unknown claim does not block")
		assert.Equal(t, "$.context.eligibility[0]", message(t, c, checkout.CodeEligibilityNotAccepted).Path)
		d := c.Discounts.Applied[0]
		assert.True(t, d.Automatic && d.Provisional && d.Eligibility == claim)

		m := message(t, w.pay(c.ID), checkout.CodeEligibilityInvalid)
		assert.Equal(t, ucp.SeverityRecoverable, m.Severity)
		assert.Equal(t, "$.context.eligibility[1]", m.Path)
		assert.Empty(t, w.Provider.Charges())

		assert.False(t, w.update(c.ID, body+`,"buyer":{"email":"alice@college.example"}}`).Discounts.Applied[0].Provisional)
		assert.Equal(t, checkout.StatusCompleted, w.pay(c.ID).Status)
	})
}

func TestCHK15_ManyClaimsDrawFewWarnings(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		claims := make([]string, 500)
		for i := range claims {
			claims[i] = fmt.Sprintf(`"com.example.c%d"`, i)
		}
		c := w.create(`{` + butter + `,"context":{"location":"north","eligibility":[` + strings.Join(claims, ",") + `]}}`)
		assert.Equal(t, checkout.StatusReady, c.Status)
		assert.Len(t, c.Messages, 20)
	})
}

func TestCHK16_AttributionChangesNothing(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(atNorth)
		tagged := w.update(c.ID, strings.Replace(atNorth, "{", `{"attribution":{"utm_source":"ads"},`, 1))
		tagged.ExpiresAt = c.ExpiresAt
		assert.Equal(t, c, tagged)
		assert.Nil(t, c.UCP.RequestConstraints, "the engine emits none, so it has none to enforce")
		o := shoptest.Result[order.Order](t, w.call("get_order", shoptest.Args{ID: w.pay(c.ID).Order.ID}))
		assert.Equal(t, ucp.Attribution{"utm_source": "ads"}, o.Attribution)
	})
}

func TestCHK17_ACheckoutIsItsShoppersAlone(t *testing.T) {
	each(t, setup{options: func(o *ucpkit.Options) { o.Guests = []string{ucp.CapCheckout} }}, func(t *testing.T, w world) {
		c := w.create(atHome)
		for _, stranger := range []world{w.as(shoptest.Bob), w.as("")} {
			for operation, body := range map[string]string{"get_checkout": "", "update_checkout": atNorth, "complete_checkout": shoptest.Card("tok_good"), "cancel_checkout": ""} {
				theirs := stranger.call(operation, shoptest.Args{ID: c.ID, Key: rand.Text(), Body: body})
				unknown := stranger.call(operation, shoptest.Args{ID: "chk_unknown", Key: rand.Text(), Body: body})
				assert.Equal(t, ucp.CodeNotFound, theirs.Code(), operation)
				assert.Equal(t, unknown.Body, theirs.Body)
			}
			assert.Equal(t, ucp.CodeLocationNotFound, stranger.call("create_checkout", shoptest.Args{Body: method(`"type":"shipping","selected_destination_id":"home"`)}).Code())
		}
		assert.Equal(t, c, w.get(c.ID))

		guests := w.as("").create(atNorth)
		w.update(guests.ID, atHome)
		assert.Equal(t, ucp.CodeNotFound, w.as("").call("get_checkout", shoptest.Args{ID: guests.ID}).Code(), "it became Alice's with her address")
	})
}

func TestTOT02_TOT04_AmountsStayInRange(t *testing.T) {
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) { q.Tax = -1 }), func(t *testing.T, w world) {
		assert.Equal(t, ucp.CodeInternal, w.call("create_checkout", shoptest.Args{Body: atNorth}).Code())
	})
	each(t, setup{}, func(t *testing.T, w world) {
		w.Change("onion", func(o *cart.Offer) { o.Price = 1 })
		for _, quantity := range []any{0, ucp.MaxAmount, "9007199254740992"} { // The second overflows only with its tax.
			assert.Equal(t, ucp.CodeInvalidRequest, w.call("create_checkout", shoptest.Args{Body: `{` + shoptest.Lines("onion", quantity) + `}`}).Code())
		}
		for _, row := range w.create(atNorth).Totals {
			assert.Positive(t, row.Amount, "rows of zero are left out")
		}
	})
}

func TestTOT05_TOT06_GoodsByWeight(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		line := func(quantity, unit string) string {
			return `{"context":{"location":"north"},"line_items":[{"quantity":` + quantity + `,"item":{"id":"bananas","quantity_unit":{"display_text":"x",` + unit + `}}}]}`
		}
		c := w.create(line("15", `"unit":"LBR","scale":1`))
		assert.EqualValues(t, 150, c.LineItems[0].Quantity)
		assert.EqualValues(t, 104, c.Totals.Amount(ucp.TotalSubtotal), "103.5 rounds up")
		assert.Equal(t, 2, c.LineItems[0].Item.QuantityUnit.Scale)
		message(t, c, ucp.CodeQuantityAdjusted)

		c = w.update(c.ID, line("2", `"unit":"KGM"`))
		assert.Equal(t, ucp.SeverityRecoverable, message(t, c, ucp.CodeQuantityUnitMismatch).Severity)
		assert.Equal(t, checkout.StatusIncomplete, w.pay(c.ID).Status)
		assert.Empty(t, w.Provider.Charges())
	})
}

func TestACT01_ACT02_ACT03_ACT04_ActionsBlockCompletion(t *testing.T) {
	const verify = "com.example.age.verify"
	s := quoting(func(b *checkout.Basket, q *checkout.Quote) {
		if b.Buyer.FirstName == "" {
			q.Actions = ucp.Actions{verify: {{ID: "age_1"}}}
		}
	})
	s.options = func(o *ucpkit.Options) {
		o.Capabilities = []ucp.Capability{{Name: "com.example.age", Schema: "https://example.com/age.json", Extends: []string{ucp.CapCheckout}}}
	}
	each(t, s, func(t *testing.T, w world) {
		c := w.create(atNorth)
		assert.Equal(t, checkout.StatusIncomplete, c.Status)
		blocked := w.pay(c.ID)
		assert.Equal(t, checkout.StatusIncomplete, blocked.Status)
		assert.Equal(t, c.Actions, blocked.Actions)
		m := message(t, blocked, checkout.CodeNotReady)
		assert.Equal(t, "$.actions['"+verify+"'][0]", m.Path)
		assert.Equal(t, ucp.SeverityRecoverable, m.Severity)

		unaware := w.via(bare).get(c.ID)
		assert.Nil(t, unaware.Actions)
		assert.Equal(t, checkout.StatusRequiresEscalation, unaware.Status)

		ready := w.update(c.ID, strings.Replace(atNorth, "{", `{"buyer":{"first_name":"Alice"},`, 1))
		assert.Equal(t, checkout.StatusReady, ready.Status)
		assert.Nil(t, ready.Actions)
		assert.Nil(t, w.cancel(w.create(atNorth).ID).Actions)
	})
}

func TestBadConfigNamesEachField(t *testing.T) {
	_, err := checkout.NewEngine(checkout.Config{ContinueURL: "http://shop.example/pay/", TTL: -1})
	for _, field := range []string{"Store", "Carts", "Orders", "ContinueURL", "PaymentHandlers", "Quote", "Charge", "FindCharge", "TTL"} {
		require.ErrorContains(t, err, "checkout.Config."+field+":")
	}
	s := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{})
	_, err = checkout.NewEngine(checkout.Config{Store: store.NewMemory(), Carts: s.Engine, Orders: s.Orders,
		PaymentHandlers: ucp.PaymentHandlers{"com.example.pay": {{ID: "a"}}}})
	require.ErrorContains(t, err, "Carts: must have the same Store")
	require.ErrorContains(t, err, "Orders: must have the same Store")
	require.ErrorContains(t, err, "version")
}
