package cart_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

func withExtensions(c *cart.Config) {
	c.Discounts = func(context.Context, []string, []ucp.LineItem) ([]cart.Discount, error) {
		return []cart.Discount{
			{Title: "50 off garlic", Amount: 50, Items: []string{"garlic"}},
			{Code: "TEN", Title: "10% off", BasisPoints: 1000},
			{Code: "TEN", Title: "10% more off caviar", BasisPoints: 1000, Items: []string{"caviar"}},
			{Code: "ALL", Title: "On the house", Amount: 1 << 40},
			{Code: "OLD", Title: "It ended in May.", Refused: ucp.CodeDiscountExpired},
		}, nil
	}
	c.Consent = ucp.Consent{ucp.ConsentMarketing: {Description: "Offers",
		Segments: map[string]ucp.ConsentSegment{ucp.ConsentMarketingSMS: {Description: "By text"}}}}
}

func TestDSC_DiscountsOnCarts(t *testing.T) {
	s := newShopper(t, shoptest.REST, withExtensions)
	basket := shoptest.Lines("butter", 1, "garlic", 1, "onion", 1)
	res := s.put("", basket, `"discounts":{"codes":[" ten ","nope","Ten","old"]}`)
	c := shoptest.Result[cart.Cart](t, res)

	// 50 comes off the garlic, then 10% of the 577 that is left, which rounds to 58.
	assert.Equal(t, []string{"butter×1=269", "garlic×1=179", "onion×1=71"}, lines(c))
	assert.Equal(t, int64(-108), c.Totals.Amount(ucp.TotalItemsDiscount))
	assert.Equal(t, []string{" ten ", "nope", "Ten", "old"}, c.Discounts.Codes)
	assert.True(t, c.Discounts.Applied[0].Automatic)
	assert.Len(t, c.Discounts.Applied, 2, "ALL was not asked for")
	assert.Equal(t, []string{"warning discount_code_invalid $.discounts.codes[1]",
		"warning discount_code_already_applied $.discounts.codes[2]", "warning discount_code_expired $.discounts.codes[3]"}, messages(c.Messages))

	assert.Zero(t, s.cart(c.ID, basket, `"discounts":{"codes":["all"]}`).Totals.Amount(ucp.TotalTotal), "a discount stops at the cost")
	assert.Equal(t, int64(577), s.cart(c.ID, basket, `"discounts":{"codes":[]}`).Totals.Amount(ucp.TotalTotal))
	oracle.RequireResponse(t, "create_cart", res.Body)
}

func TestCON_ConsentOnCarts(t *testing.T) {
	s := newShopper(t, shoptest.REST, withExtensions)
	grant := `"buyer":{"consent":{"com.example.other":{"granted":true,"source":"platform"},"dev.ucp.consent.marketing":
		{"granted":true,"source":"platform","segments":{"dev.ucp.consent.marketing.sms":{"granted":false,"source":"platform"}}}}}`
	c := s.cart("", shoptest.Lines(), grant)
	assert.False(t, c.Buyer.Consent.Granted(ucp.ConsentMarketing, ""), "nothing had been offered yet")

	s.cart(c.ID, shoptest.Lines(), grant)
	res := s.put(c.ID, shoptest.Lines())
	consent := shoptest.Result[cart.Cart](t, res).Buyer.Consent
	assert.True(t, consent.Granted(ucp.ConsentMarketing, ucp.ConsentMarketingEmail))
	assert.False(t, consent.Granted(ucp.ConsentMarketing, ucp.ConsentMarketingSMS))
	assert.Len(t, consent, 1)
	oracle.RequireResponse(t, "update_cart", res.Body)
}

func TestExtensionsAreAbsentUnlessNegotiated(t *testing.T) {
	s := newShopper(t, shoptest.REST, withExtensions)
	s.Server = shoptest.Start(t, s.shop, s.shop.Store, func(o *ucpkit.Options) { o.Platforms[0].Capabilities = []string{ucp.CapCart} })
	res := s.put("", shoptest.Lines("butter", 1), `"discounts":{"codes":["TEN"]}`)
	assert.Equal(t, []string{"butter×1=299"}, lines(shoptest.Result[cart.Cart](t, res)))
	assert.NotContains(t, string(res.Body), "discount")
	assert.NotContains(t, string(res.Body), "buyer")
}
