package checkout_test

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

const selection = "$.fulfillment.methods[0].selected_destination_id"

func TestFUL01_FUL02_FUL06_OneMethodWithOneGroup(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(atHome)
		require.Len(t, c.Fulfillment.Methods, 1)
		m := c.Fulfillment.Methods[0]
		require.Len(t, m.Groups, 1)
		assert.Equal(t, ucp.MethodShipping, m.Type)
		assert.Equal(t, []string{c.LineItems[0].ID}, m.LineItemIDs)
		assert.Equal(t, m.LineItemIDs, m.Groups[0].LineItemIDs)
		place, slot := c.Fulfillment.Selected()
		assert.Equal(t, []any{"home", checkout.DestinationAddress, "3 Home Ave"}, []any{place.ID, place.Type, place.StreetAddress})
		assert.Equal(t, []any{"standard", "By van.", int64(500)}, []any{slot.ID, slot.Description.Plain, slot.Price()})

		place, _ = w.create(atNorth).Fulfillment.Selected()
		assert.Equal(t, []any{checkout.DestinationStore, "North Store", "1 North St"}, []any{place.Type, place.Name, place.Address.StreetAddress})

		two := w.update(c.ID, method(`"type":"pickup","selected_destination_id":"north"},{"type":"shipping"`))
		assert.Equal(t, "$.fulfillment.methods", message(t, two, checkout.CodeFulfillmentUnavailable).Path)
		one := w.update(c.ID, method(`"type":"shipping","line_item_ids":[]},{"type":"pickup","line_item_ids":["x"],"selected_destination_id":"north"`))
		assert.Equal(t, ucp.MethodPickup, one.Fulfillment.Methods[0].Type)
		assert.Equal(t, "$.fulfillment.methods[0].type", message(t, w.update(c.ID, method(`"type":"drone"`)), checkout.CodeFulfillmentUnavailable).Path)
	})
}

func TestFUL03_AddressesAreWrittenUnderShippingOnly(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(method(`"type":"shipping","destinations":[` + street + `]`))
		assert.Equal(t, checkout.StatusReady, c.Status)
		place, _ := c.Fulfillment.Selected()
		assert.Equal(t, checkout.DestinationAddress, place.Type)
		assert.EqualValues(t, 309, c.LineItems[0].Item.Price, "priced at the store that serves it")

		again := w.update(c.ID, method(`"id":"shipping","selected_destination_id":"`+place.ID+`","groups":[{"selected_option_id":"express"}]`))
		assert.Equal(t, c.Total()+400, again.Total())

		pickup := w.create(method(`"type":"pickup","destinations":[` + street + `]`))
		assert.Equal(t, checkout.StatusIncomplete, pickup.Status)
		assert.Empty(t, pickup.Fulfillment.Methods[0].Destinations)
		for _, list := range []string{`{"type":"business_location","id":"north"}`, `{"id":"a"},{"id":"a"}`} {
			assert.Equal(t, ucp.CodeInvalidRequest, w.call("create_checkout", shoptest.Args{Body: method(`"type":"shipping","destinations":[` + list + `]`)}).Code())
		}
		vague := w.create(method(`"type":"shipping","destinations":[{"postal_code":"60614"}]`))
		assert.Equal(t, "$.fulfillment.methods[0].destinations[0].street_address", message(t, vague, checkout.CodeMissing).Path)
		several := w.create(method(`"type":"shipping","destinations":[` + street + `,{"street_address":"1 Oak St"}]`))
		assert.Equal(t, selection, message(t, several, checkout.CodeMissing).Path)
		assert.Len(t, several.Fulfillment.Methods[0].Destinations, 2)
	})
}

func TestFUL04_ASelectionOutranksTheContext(t *testing.T) {
	var hinted atomic.Value
	each(t, quoting(func(b *checkout.Basket, _ *checkout.Quote) { hinted.Store(b.Place) }), func(t *testing.T, w world) {
		for _, row := range []struct{ members, id, hintID string }{
			{`"type":"pickup","selected_destination_id":"south"`, "south", "south"},
			{`"type":"shipping","selected_destination_id":"home"`, "home", "home"},
			{`"type":"shipping","destinations":[{"id":"home"}]`, "home", "home"},
			// The id of a saved address does not make another address a saved one.
			{`"type":"shipping","destinations":[` + strings.Replace(street, "{", `{"id":"home",`, 1) + `]`, "home", ""},
		} {
			c := w.create(strings.Replace(method(row.members), "{", `{"context":{"location":"north"},`, 1))
			m := c.Fulfillment.Methods[0]
			assert.Equal(t, row.id, m.SelectedDestinationID)
			require.Len(t, m.Destinations, 1)
			assert.Equal(t, row.hintID, hinted.Load().(ucp.Hint).ID)
			assert.Equal(t, checkout.StatusReady, c.Status)
		}
	})
}

func TestFUL05_CHK13_ARefusedSelectionChangesNothing(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(`{` + shoptest.Lines("garlic", 1) + `,"context":{"location":"north"}}`)
		for members, code := range map[string]ucp.Code{
			`"type":"pickup","selected_destination_id":"nowhere"`:                                    ucp.CodeLocationNotFound,
			`"type":"pickup","selected_destination_id":"home"`:                                       ucp.CodeLocationNotFound,
			`"type":"shipping","selected_destination_id":"north"`:                                    ucp.CodeLocationNotFound,
			`"type":"shipping","selected_destination_id":"cabin"`:                                    ucp.CodeAddressUndeliverable,
			`"type":"shipping","destinations":[{"street_address":"5 Far St","postal_code":"10001"}]`: ucp.CodeAddressUndeliverable,
		} {
			refused := w.update(c.ID, method(members))
			m := message(t, refused, code)
			assert.Equal(t, []any{selection, ucp.SeverityRecoverable}, []any{m.Path, m.Severity}, members)
			refused.Messages = nil
			assert.Equal(t, c, refused)
			assert.Equal(t, code, w.call("create_checkout", shoptest.Args{Body: method(members)}).Code())
		}
		assert.Equal(t, c, w.get(c.ID))
	})
}

func TestTheServersModesApplyToDestinations(t *testing.T) {
	each(t, setup{options: func(o *ucpkit.Options) { o.DeliveryOnly, o.RequireSavedAddress = true, true }}, func(t *testing.T, w world) {
		assert.Equal(t, ucp.CodeLocationNotFound, w.call("create_checkout", shoptest.Args{Body: method(`"type":"pickup","selected_destination_id":"north"`)}).Code())
		assert.Contains(t, string(w.call("create_checkout", shoptest.Args{Body: method(`"type":"pickup"`)}).Body), ucp.CodePickupNotSupported)
		for _, address := range []string{street, `{"street_address":"9 Elm St"}`} {
			res := w.as(shoptest.Bob).call("create_checkout", shoptest.Args{Body: method(`"type":"shipping","destinations":[` + address + `]`)})
			assert.Equal(t, ucp.CodeSavedAddressRequired, res.Code())
		}
	})
}

func TestAnAddressIsToldWhatItLacks(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		id := w.create(atNorth).ID
		for address, member := range map[string]string{
			`{"street_address":"9 Elm St"}`: "postal_code", `{"street_address":" ","postal_code":"60614"}`: "street_address",
		} {
			c := w.update(id, method(`"type":"shipping","destinations":[`+address+`]`))
			assert.Equal(t, "$.fulfillment.methods[0].destinations[0]."+member, message(t, c, checkout.CodeMissing).Path)
		}
	})
}

func TestAnEchoedStoreDoesNotStopASwitchToDelivery(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(atNorth)
		stores, err := ucp.Marshal(&c.Fulfillment.Methods[0].Destinations)
		require.NoError(t, err)
		place, _ := w.update(c.ID, method(`"type":"shipping","selected_destination_id":"home","destinations":`+string(stores))).Fulfillment.Selected()
		assert.Equal(t, "home", place.ID)
	})
}

func TestASlotIsNeverSwappedInSilence(t *testing.T) {
	var slots atomic.Int32
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) { q.Slots = q.Slots[2-slots.Load():] }), func(t *testing.T, w world) {
		slots.Store(2)
		unknown := w.create(method(`"type":"pickup","selected_destination_id":"north","groups":[{"selected_option_id":"midnight"}]`))
		assert.Equal(t, checkout.StatusIncomplete, unknown.Status)
		assert.Empty(t, unknown.Fulfillment.Methods[0].Groups[0].SelectedOptionID)

		c := w.create(atNorth)
		slots.Store(1)
		moved := w.pay(c.ID)
		message(t, moved, checkout.CodeChanged)
		assert.Equal(t, c.Total(), moved.Total())
		assert.Equal(t, "evening", moved.Fulfillment.Methods[0].Groups[0].SelectedOptionID)
		slots.Store(0)
		assert.Equal(t, checkout.StatusIncomplete, w.pay(c.ID).Status)
		assert.Empty(t, w.Provider.Charges())
	})
}

func TestAPlatformWithoutExtensionsCanStillBuy(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		w = w.via(bare)
		res := w.call("create_checkout", shoptest.Args{Body: strings.Replace(atHome, "{", `{"discounts":{"codes":["SAVE10"]},"fulfillment":{"methods":[{"type":"pickup"}]},`, 1)})
		for _, member := range []string{`"fulfillment":`, `"discounts":`, `"consent":`, "items_discount"} {
			assert.NotContains(t, string(res.Body), member)
		}
		c := shoptest.Result[checkout.Checkout](t, res)
		assert.Len(t, c.UCP.Capabilities, 1)
		assert.Equal(t, "Delivery to 3 Home Ave: Standard delivery", message(t, c, checkout.CodeFulfillmentSummary).Content)
		assert.Equal(t, checkout.StatusCompleted, w.pay(c.ID).Status)

		body := `{` + butter + `,"context":{"postal_code":"60614"}}`
		c = w.create(body)
		assert.Equal(t, checkout.StatusRequiresEscalation, c.Status)
		assert.Equal(t, ucp.SeverityBuyerInput, message(t, c, checkout.CodeMissing).Severity)
		_, err := w.Checkout.Edit(t.Context(), token(c.ContinueURL), checkout.Edit{StoreID: "south"})
		require.NoError(t, err)
		assert.Equal(t, checkout.StatusReady, w.update(c.ID, body).Status, "it cannot undo what it cannot see")
	})
}

func TestDigitalGoodsNeedNoPlace(t *testing.T) {
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) { *q = checkout.Quote{Digital: true} }), func(t *testing.T, w world) {
		done := w.pay(w.create(`{` + butter + `}`).ID)
		assert.Zero(t, done.Fulfillment)
		assert.Empty(t, shoptest.Result[order.Order](t, w.call("get_order", shoptest.Args{ID: done.Order.ID})).Fulfillment.Expectations)
	})
}

func TestTheRequestHelpersAreValid(t *testing.T) {
	for _, f := range []checkout.FulfillmentRequest{
		checkout.Select(ucp.MethodPickup, "north", "evening"), checkout.DeliverTo(ucp.PostalAddress{StreetAddress: "9 Elm St"}, ""),
	} {
		body, err := ucp.Marshal(&checkout.Contents{LineItems: []ucp.LineRequest{ucp.Line("butter", 1)}, Fulfillment: f})
		require.NoError(t, err)
		require.NoError(t, oracle.Request(t, "create_checkout", body, ucp.CapFulfillment))
		require.NoError(t, oracle.Request(t, "update_checkout", body, ucp.CapFulfillment))
	}
}

func TestDSC01_DSC02_DSC03_DSC04_DSC05_Discounts(t *testing.T) {
	each(t, quoting(func(_ *checkout.Basket, q *checkout.Quote) {
		q.Savings = []checkout.Saving{{Code: "FREESHIP", Title: "Free delivery", Amount: ucp.MaxAmount, OnSlot: true}, {Title: "Welcome", Amount: 50}}
	}), func(t *testing.T, w world) {
		body := func(codes string) string {
			return strings.Replace(atHome, "{", `{"discounts":{"codes":[`+codes+`]},`, 1)
		}
		c := w.create(body(`"save10","NOPE","freeship"`))
		assert.Equal(t, []string{"save10", "NOPE", "freeship"}, c.Discounts.Codes)
		require.Len(t, c.Messages, 1)
		assert.Equal(t, []any{ucp.MessageWarning, ucp.CodeDiscountInvalid, "$.discounts.codes[1]"}, []any{c.Messages[0].Type, c.Messages[0].Code, c.Messages[0].Path})
		assert.Equal(t, []ucp.AppliedDiscount{
			{Code: "SAVE10", Title: "10% off", Amount: 60, Method: "across", Priority: 1, Allocations: []ucp.Allocation{{Path: "$.line_items[0]", Amount: 60}}},
			{Code: "FREESHIP", Title: "Free delivery", Amount: 500, Priority: 2, Allocations: []ucp.Allocation{{Path: `$.totals[?@.type == "fulfillment"]`, Amount: 500}}},
			{Title: "Welcome", Amount: 50, Automatic: true, Priority: 3},
		}, c.Discounts.Applied)
		assert.Equal(t, []int64{-60, 500, -550, 598 - 60 + 10 - 50 + 54},
			[]int64{c.Totals.Amount(ucp.TotalItemsDiscount), c.Totals.Amount(ucp.TotalFulfillment), c.Totals.Amount(ucp.TotalDiscount), c.Total()})

		cleared := w.update(c.ID, body(``))
		assert.Len(t, cleared.Discounts.Applied, 1)
		assert.EqualValues(t, 1168-50, cleared.Total())

		basket := w.cart("create_cart", "", body(`"SAVE10"`))
		converted := w.create(`{"cart_id":"` + basket.ID + `","line_items":[],"discounts":{"codes":["save10","FREESHIP"]}}`)
		assert.Equal(t, []string{"SAVE10", "FREESHIP"}, converted.Discounts.Codes)
		assert.Equal(t, converted.Discounts, w.convert(basket.ID).Discounts)
		assert.Equal(t, c.Total(), w.pay(converted.ID).Total())
		assert.Equal(t, c.Total(), w.Provider.Charges()[0].Amount)
	})
}

func TestCON01_CON02_CON03_CON04_Consent(t *testing.T) {
	consent := func(sms bool) string {
		return fmt.Sprintf(`"buyer":{"consent":{"com.example.spying":{"granted":true,"source":"platform"},%q:{"granted":false,"source":"platform","segments":{%q:{"granted":%t,"source":"platform"}}}}},`,
			ucp.ConsentMarketing, ucp.ConsentMarketingSMS, sms)
	}
	sms := func(c *checkout.Checkout) bool {
		return c.Buyer.Consent.Granted(ucp.ConsentMarketing, ucp.ConsentMarketingSMS)
	}
	each(t, setup{}, func(t *testing.T, w world) {
		granted := strings.Replace(atNorth, "{", "{"+consent(true), 1)
		c := w.create(granted)
		assert.False(t, sms(c), "nothing had been advertised")
		assert.Equal(t, ucp.SourceBusiness, c.Buyer.Consent[ucp.ConsentMarketing].Source)
		assert.Equal(t, "Offers", c.Buyer.Consent[ucp.ConsentMarketing].Description)

		c = w.update(c.ID, granted)
		assert.True(t, sms(c))
		assert.Len(t, c.Buyer.Consent, 1)
		assert.Equal(t, ucp.MessageWarning, message(t, c, checkout.CodeMissingConsentData).Type)
		assert.True(t, sms(w.update(c.ID, atNorth)), "omitting it keeps it")

		m := message(t, w.pay(c.ID), checkout.CodeMissingConsentData)
		assert.Equal(t, []any{ucp.MessageError, "$.buyer.phone_number"}, []any{m.Type, m.Path})
		assert.Empty(t, w.Provider.Charges())
		done := w.complete(c.ID, strings.Replace(shoptest.Card("tok_good"), "{", "{"+consent(false), 1))
		assert.Equal(t, checkout.StatusCompleted, done.Status)
		assert.False(t, sms(done))
	})
}

// halfUp returns a×b÷c rounded, by other arithmetic than the engine's.
func halfUp(a, b, c int64) int64 {
	x := new(big.Rat).Mul(big.NewRat(a, c), big.NewRat(b, 1))
	x.Add(x, big.NewRat(1, 2))
	return new(big.Int).Div(x.Num(), x.Denom()).Int64()
}

func TestTOT01_TOT03_TOT05_DSC03_RandomBasketsAreExact(t *testing.T) {
	var discounts []cart.Discount
	var quote checkout.Quote
	s := quoting(func(_ *checkout.Basket, q *checkout.Quote) { *q = quote })
	s.Cart = func(c *cart.Config) {
		c.Discounts = func(context.Context, []string, []ucp.LineItem) ([]cart.Discount, error) { return discounts, nil }
	}
	w, r := newWorld(t, shoptest.REST, s), rand.New(rand.NewPCG(6, 25))
	amount := func() int64 { return r.Int64N(int64(1) << r.IntN(28)) }
	for range 150 {
		var pairs []any
		var left []int64
		var subtotal int64
		for i := range 1 + r.IntN(8) {
			id, price, quantity := fmt.Sprint("item", i), amount(), 1+r.Int64N(1<<r.IntN(20))
			unit := &ucp.QuantityUnit{Unit: ucp.UnitKilogram, Scale: r.IntN(5), DisplayText: "kg"}
			w.Change(id, func(o *cart.Offer) {
				*o = cart.Offer{Title: id, Price: price, Stock: cart.Unlimited, QuantityUnit: unit}
			})
			pairs, left = append(pairs, id, quantity), append(left, halfUp(price, quantity, unit.Steps()))
			subtotal += left[i]
		}
		discounts = nil
		for range r.IntN(4) {
			discounts = append(discounts, cart.Discount{Title: "Off", BasisPoints: r.Int64N(11000) * r.Int64N(2), Amount: amount() * r.Int64N(2)})
		}
		slot := checkout.Slot{ID: "only", Title: "Only", Price: amount(), Tax: amount()}
		quote = checkout.Quote{Slots: []checkout.Slot{slot}, Tax: amount(), Fees: []checkout.Fee{{Title: "Bags", Amount: amount()}},
			Savings: []checkout.Saving{{Amount: amount(), OnSlot: true}, {Amount: amount()}}}

		c := w.create(`{` + shoptest.Lines(pairs...) + `,"context":{"location":"north"}}`)
		due, applied := subtotal, c.Discounts.Applied
		for _, d := range discounts {
			want := min(halfUp(due, min(d.BasisPoints, 10000), 10000)+d.Amount, due)
			if want == 0 {
				continue
			}
			require.Equal(t, want, applied[0].Amount)
			requireShares(t, applied[0], left, due)
			due, applied = due-want, applied[1:]
		}
		for i, line := range c.LineItems {
			require.Equal(t, left[i], ucp.Totals(line.Totals).Amount(ucp.TotalTotal))
		}
		require.Equal(t, []int64{subtotal, due - subtotal}, []int64{c.Totals.Amount(ucp.TotalSubtotal), c.Totals.Amount(ucp.TotalItemsDiscount)})
		forSlot := max(slot.Price-quote.Savings[0].Amount, 0)
		if slot.Price > 0 {
			slot.Tax = halfUp(slot.Tax, forSlot, slot.Price)
		}
		due = max(due+forSlot+quote.Fees[0].Amount-quote.Savings[1].Amount, 0) + quote.Tax + slot.Tax
		require.Equal(t, due, c.Total())
		before := len(w.Provider.Charges())
		require.Equal(t, c.Totals, w.pay(c.ID).Totals)
		if charges := w.Provider.Charges()[before:]; due > 0 {
			require.Len(t, charges, 1)
			require.Equal(t, due, charges[0].Amount)
		}
	}
}

// requireShares checks that a discount is split in proportion, to within one minor unit a line
// and exactly in sum, and takes it off what is left of the lines.
func requireShares(t *testing.T, d ucp.AppliedDiscount, left []int64, due int64) {
	t.Helper()
	shares, sum := map[string]int64{}, int64(0)
	for _, a := range d.Allocations {
		shares[a.Path] = a.Amount
	}
	for i := range left {
		share := shares[fmt.Sprintf("$.line_items[%d]", i)]
		off := new(big.Rat).Mul(big.NewRat(left[i], due), big.NewRat(d.Amount, 1))
		require.Negative(t, off.Abs(off.Sub(off, big.NewRat(share, 1))).Cmp(big.NewRat(1, 1)))
		left[i], sum = left[i]-share, sum+share
		require.GreaterOrEqual(t, left[i], int64(0))
	}
	require.Equal(t, d.Amount, sum)
}
