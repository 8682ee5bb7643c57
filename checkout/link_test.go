package checkout_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

// atNorthWith returns atNorth with more members.
func atNorthWith(members string) string { return "{" + members + "," + atNorth[1:] }

func TestCON03_WithdrawnConsentStaysWithdrawn(t *testing.T) {
	consent := func(granted bool) string {
		return fmt.Sprintf(`"buyer":{"consent":{%q:{"granted":%t,"source":"platform"}}}`, ucp.ConsentMarketing, granted)
	}
	each(t, setup{}, func(t *testing.T, w world) {
		id := w.cart("create_cart", "", atNorth).ID
		granted := func() bool { return w.convert(id).Buyer.Consent.Granted(ucp.ConsentMarketing, "") }
		w.cart("update_cart", id, atNorthWith(consent(true)))
		require.True(t, granted())

		w.update(w.convert(id).ID, atNorthWith(consent(false)))
		w.cart("update_cart", id, atNorthWith(`"buyer":{"first_name":"Al"}`))
		assert.False(t, granted())
		assert.Equal(t, "Al", w.convert(id).Buyer.FirstName)
		w.cancel(w.convert(id).ID)
		assert.False(t, granted(), "in the cart's next checkout too")

		w.cart("update_cart", id, atNorthWith(consent(true)))
		assert.True(t, granted())
	})
}

func TestConversionTakesOnlyWhatTheCartChanged(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		id := w.cart("create_cart", "", atHome).ID
		c := w.create(`{"cart_id":"` + id + `","line_items":[],"discounts":{"codes":["SAVE10"]}}`)
		_, err := w.Checkout.Edit(t.Context(), token(c.ContinueURL), checkout.Edit{StoreID: "south", Buyer: &ucp.Buyer{Email: "a@example.com"}})
		require.NoError(t, err)

		w.cart("update_cart", id, `{`+shoptest.Lines("garlic", 1)+`,"context":{"buyer_address_location":"home","intent":"dinner"}}`)
		c = w.convert(id)
		place, _ := c.Fulfillment.Selected()
		assert.Equal(t, []any{"garlic", "dinner"}, []any{c.LineItems[0].Item.ID, c.Context.Intent})
		assert.Equal(t, []any{"south", []string{"SAVE10"}, "a@example.com"}, []any{place.ID, c.Discounts.Codes, c.Buyer.Email})
	})
}

func TestALineThatOnePlaceLacksIsNotLost(t *testing.T) {
	s := setup{}
	s.Cart = func(c *cart.Config) {
		price := c.Price
		c.Price = func(ctx context.Context, hint ucp.Hint, ids []string) (map[string]cart.Offer, error) {
			offers, err := price(ctx, hint, ids)
			if hint.ID == "south" {
				delete(offers, "butter")
			}
			return offers, err
		}
	}
	each(t, s, func(t *testing.T, w world) {
		basket := w.cart("create_cart", "", atNorth)
		c := w.update(w.convert(basket.ID).ID, method(`"type":"pickup","selected_destination_id":"south"`))
		require.Empty(t, c.LineItems)
		assert.Equal(t, basket, w.cart("get_cart", basket.ID, ""))

		page, err := w.Checkout.Edit(t.Context(), token(c.ContinueURL), checkout.Edit{Codes: []string{"SAVE10"}})
		require.NoError(t, err)
		message(t, &page.Checkout, ucp.CodeItemUnavailable)
		assert.Len(t, w.cart("get_cart", basket.ID, "").LineItems, 1)

		_, err = w.Checkout.Pay(t.Context(), page.Token, "stale", card)
		require.Error(t, err)
		w.update(c.ID, `{"line_items":[],"context":{"location":"south"},"buyer":{"email":"a@example.com"}}`)
		page, err = w.Checkout.Edit(t.Context(), page.Token, checkout.Edit{StoreID: "north"})
		require.NoError(t, err)
		assert.EqualValues(t, 598, page.Checkout.Totals.Amount(ucp.TotalSubtotal))
	})
}

func TestACartThatChangesBackIsFollowed(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		for _, changed := range []string{
			`{` + shoptest.Lines("butter", 5) + `,"context":{"location":"north"}}`, atHome, atNorthWith(`"discounts":{"codes":["SAVE10"]}`),
		} {
			id := w.cart("create_cart", "", atNorth).ID
			first := w.convert(id)
			w.cart("update_cart", id, changed)
			w.update(first.ID, changed)
			w.cart("update_cart", id, atNorth)
			assert.Equal(t, first.Totals, w.convert(id).Totals, changed)
		}
	})
}
