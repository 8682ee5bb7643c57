package checkout_test

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

var card = checkout.CardToken(shoptest.HandlerID, "tok_good")

func TestCNV01_ACartConvertsReadyToComplete(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		for body, want := range map[string][2]string{atNorth: {"north", "morning"}, atHome: {"home", "standard"}} {
			basket := w.cart("create_cart", "", strings.Replace(body, "{", `{"buyer":{"email":"a@example.com"},`, 1))
			c := w.create(`{"cart_id":"` + basket.ID + `",` + shoptest.Lines("garlic", 9) + `,"context":{"location":"nowhere"},"buyer":{"email":"b@example.com"}}`)
			assert.Equal(t, checkout.StatusReady, c.Status)
			assert.Equal(t, basket.LineItems, c.LineItems)
			assert.Equal(t, basket.Context, c.Context)
			assert.Equal(t, "a@example.com", c.Buyer.Email)
			place, slot := c.Fulfillment.Selected()
			assert.Equal(t, want, [2]string{place.ID, slot.ID})

			conversion := shoptest.Args{Body: `{"line_items":[],"cart_id":"` + basket.ID + `"}`}
			assert.Equal(t, ucp.CodeNotFound, w.as(shoptest.Bob).call("create_checkout", conversion).Code())
			done := w.complete(c.ID, strings.Replace(shoptest.Card("tok_good"), "{", `{"cart_id":"another",`, 1))
			assert.Equal(t, checkout.StatusCompleted, done.Status)
			assert.Equal(t, ucp.CodeNotFound, w.call("get_cart", shoptest.Args{ID: basket.ID}).Code(), "completion closes the cart")
			assert.Equal(t, ucp.CodeNotFound, w.call("create_checkout", conversion).Code())
		}
	})
}

func TestCNV02_ACartHasOneOpenCheckout(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		basket := w.cart("create_cart", "", atNorth)
		ids := make([]string, 8)
		var calls sync.WaitGroup
		for i := range ids {
			calls.Go(func() {
				var c checkout.Checkout
				res := w.agent.Call(t, "create_checkout", shoptest.Args{Key: rand.Text(), Body: `{"line_items":[],"cart_id":"` + basket.ID + `"}`})
				assert.NoError(t, ucp.Unmarshal(res.Body, &c))
				ids[i] = c.ID
			})
		}
		calls.Wait()
		c := w.convert(basket.ID)
		for _, id := range ids {
			assert.Equal(t, c.ID, id)
		}

		w.update(c.ID, method(`"type":"shipping","selected_destination_id":"home","groups":[{"selected_option_id":"express"}]`))
		w.cart("update_cart", basket.ID, `{`+shoptest.Lines("butter", 5)+`,"context":{"location":"north"}}`)
		again := w.convert(basket.ID)
		place, slot := again.Fulfillment.Selected()
		assert.Equal(t, []any{c.ID, int64(5), "home", "express"}, []any{again.ID, again.LineItems[0].Quantity, place.ID, slot.ID}, "new lines, and the same choices")

		w.cart("update_cart", basket.ID, `{`+shoptest.Lines("butter", 5)+`,"context":{"location":"south"}}`)
		place, _ = w.convert(basket.ID).Fulfillment.Selected()
		assert.Equal(t, "south", place.ID)

		w.cancel(c.ID)
		assert.NotEqual(t, c.ID, w.convert(basket.ID).ID)
	})
}

func TestCNV03_LineEditsReachTheCart(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		basket := w.cart("create_cart", "", atNorth)
		c := w.convert(basket.ID)
		w.update(c.ID, `{`+shoptest.Lines("butter", 1, "garlic", 4)+`,"context":{"location":"south"}}`)
		mirrored := w.cart("get_cart", basket.ID, "")
		assert.EqualValues(t, 299+4*249, mirrored.Totals.Amount(ucp.TotalTotal), "at the cart's own place")
		assert.Equal(t, basket.LineItems[0].ID, mirrored.LineItems[0].ID)

		own := w.cart("update_cart", basket.ID, `{`+shoptest.Lines("onion", 1)+`,"context":{"location":"north"}}`)
		w.update(c.ID, atNorth)
		assert.Equal(t, own, w.cart("get_cart", basket.ID, ""), "an edit that the checkout has not seen is not overwritten")
	})
}

func TestABrowserBuysACart(t *testing.T) {
	var changes []cart.ChangeKind
	s := setup{}
	s.Cart = func(c *cart.Config) {
		c.OnChange = func(_ context.Context, c cart.Change) { changes = append(changes, c.Kind) }
	}
	w, ctx := newWorld(t, shoptest.REST, s), t.Context()
	basket := w.cart("create_cart", "", `{`+butter+`}`)
	_, err := w.Checkout.FromCart(ucp.AsShopper(ctx, shoptest.Bob), token(basket.ContinueURL))
	require.ErrorIs(t, err, ucp.ErrNotFound)
	page, err := w.Checkout.FromCart(ctx, token(basket.ContinueURL))
	require.NoError(t, err)
	assert.Equal(t, shoptest.Alice, page.Owner)
	_, err = w.Checkout.Pay(ctx, page.Token, page.Terms, card)
	assert.Equal(t, checkout.CodeNotReady, ucp.AsRefusal(err).Code())

	_, err = w.Checkout.Edit(ctx, page.Token, checkout.Edit{SavedAddressID: "home"})
	assert.Equal(t, ucp.CodeLocationNotFound, ucp.AsRefusal(err).Code(), "the link alone reaches no saved address")
	_, err = w.Checkout.Edit(ucp.AsShopper(ctx, shoptest.Bob), page.Token, checkout.Edit{StoreID: "north"})
	require.ErrorIs(t, err, ucp.ErrNotFound)
	_, err = w.Checkout.Edit(ctx, page.Token, checkout.Edit{Address: &ucp.PostalAddress{StreetAddress: "5 Far St", PostalCode: "10001"}})
	require.ErrorIs(t, err, ucp.ErrUndeliverable)
	_, err = w.Checkout.Edit(ctx, page.Token, checkout.Edit{Lines: []ucp.LineRequest{ucp.Line("butter", -1)}})
	require.ErrorContains(t, err, "quantity")
	saved, err := w.Checkout.Edit(ucp.AsShopper(ctx, shoptest.Alice), page.Token, checkout.Edit{SavedAddressID: "home"})
	require.NoError(t, err)
	assert.Equal(t, "home", saved.Place.ID)

	page, err = w.Checkout.Edit(ctx, page.Token, checkout.Edit{
		Address: &ucp.PostalAddress{StreetAddress: "9 Elm St", PostalCode: "60614"}, SlotID: "express", Buyer: &ucp.Buyer{Email: "a@example.com"},
	})
	require.NoError(t, err)
	reloaded, err := w.Checkout.FromCart(ctx, token(basket.ContinueURL))
	require.NoError(t, err)
	assert.Equal(t, page.Terms, reloaded.Terms)
	for _, stale := range []string{saved.Terms, ""} {
		_, err = w.Checkout.Pay(ctx, page.Token, stale, card)
		assert.Equal(t, checkout.CodeChanged, ucp.AsRefusal(err).Code())
	}
	_, err = w.Checkout.Pay(ctx, page.Token, page.Terms, checkout.CardToken(shoptest.HandlerID, shoptest.TokenDeclined))
	assert.Equal(t, ucp.CodePaymentFailed, ucp.AsRefusal(err).Code())

	gone, hangUp := context.WithCancel(ctx)
	hangUp()
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() {
			paid, err := w.Checkout.Pay(gone, page.Token, page.Terms, card)
			if assert.NoError(t, err) {
				assert.Equal(t, checkout.StatusCompleted, paid.Checkout.Status)
			}
		})
	}
	clicks.Wait()
	require.Len(t, w.Provider.Charges(), 1)
	assert.EqualValues(t, 1568, w.Provider.Charges()[0].Amount)
	assert.Equal(t, []cart.ChangeKind{cart.Created, cart.Purchased}, changes)

	done := w.convert(basket.ID)
	assert.Equal(t, []any{page.Checkout.ID, checkout.StatusCompleted}, []any{done.ID, done.Status}, "the agent sees the same checkout")
	placed, err := w.Orders.ByToken(ctx, token(done.Order.PermalinkURL))
	require.NoError(t, err)
	assert.Equal(t, []string{done.Order.ID, shoptest.Alice}, []string{placed.Order.ID, placed.Owner})
	assert.NotContains(t, done.Order.PermalinkURL, done.Order.ID)
	reloaded, err = w.Checkout.FromCart(ctx, token(basket.ContinueURL))
	require.NoError(t, err)
	assert.Equal(t, done.Order, reloaded.Checkout.Order)
}

func TestNobodyPaysForWhatTheyWereNotShown(t *testing.T) {
	changes := map[string]func(w world, c *checkout.Checkout, cartID string){
		"a higher price": func(w world, _ *checkout.Checkout, _ string) { w.Change("butter", func(o *cart.Offer) { o.Price++ }) },
		"a lower price":  func(w world, _ *checkout.Checkout, _ string) { w.Change("butter", func(o *cart.Offer) { o.Price-- }) },
		"short stock":    func(w world, _ *checkout.Checkout, _ string) { w.Change("butter", func(o *cart.Offer) { o.Stock = 1 }) },
		"another address at the same total": func(w world, c *checkout.Checkout, _ string) {
			page, err := w.Checkout.Edit(w.t.Context(), token(c.ContinueURL), checkout.Edit{Address: &ucp.PostalAddress{StreetAddress: "6 Other St", PostalCode: "60614"}})
			require.NoError(w.t, err)
			require.Equal(w.t, c.Total(), page.Checkout.Total())
		},
		"another platform's update": func(w world, c *checkout.Checkout, _ string) { w.via(other).update(c.ID, atNorth) },
		"a browser's conversion": func(w world, _ *checkout.Checkout, cartID string) {
			_, err := w.Checkout.FromCart(w.t.Context(), token(w.cart("update_cart", cartID, atNorth).ContinueURL))
			require.NoError(w.t, err)
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			each(t, setup{}, func(t *testing.T, w world) {
				basket := w.cart("create_cart", "", atHome)
				c := w.convert(basket.ID)
				change(w, c, basket.ID)
				args := shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}
				changed := w.do("complete_checkout", args)
				assert.Equal(t, ucp.SeverityRecoverable, message(t, changed, checkout.CodeChanged).Severity)
				assert.Equal(t, checkout.StatusReady, changed.Status)
				assert.Equal(t, changed, w.do("complete_checkout", args), "a blind retry accepts nothing")
				assert.Empty(t, w.Provider.Charges())

				assert.Equal(t, checkout.StatusCompleted, w.pay(c.ID).Status)
				assert.Equal(t, changed.Total(), w.Provider.Charges()[0].Amount)
			})
		})
	}
}

func TestReadingACheckoutShowsIt(t *testing.T) {
	each(t, setup{}, func(t *testing.T, w world) {
		c := w.create(atHome)
		_, err := w.Checkout.Edit(t.Context(), token(c.ContinueURL), checkout.Edit{SlotID: "express"})
		require.NoError(t, err)
		assert.Equal(t, c.Total()+400, w.get(c.ID).Total())
		assert.Equal(t, checkout.StatusCompleted, w.pay(c.ID).Status)
	})
}

func TestARivalsAnswerShowsThisCallNothing(t *testing.T) {
	// Both calls have read the checkout before either answers. The loser is run again.
	var armed bool
	var both sync.WaitGroup
	arrivals := make(chan struct{}, 2)
	w := newWorld(t, shoptest.REST, quoting(func(*checkout.Basket, *checkout.Quote) {
		if !armed {
			return
		}
		select {
		case arrivals <- struct{}{}:
			both.Done()
			both.Wait()
		default:
		}
	}))
	c := w.create(atNorth)
	w.Change("butter", func(o *cart.Offer) { o.Price = 999 })
	armed = true
	both.Add(2)
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() {
			res := w.agent.Call(t, "complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")})
			assert.Contains(t, string(res.Body), checkout.CodeChanged)
		})
	}
	calls.Wait()
	assert.Empty(t, w.Provider.Charges())
}

func TestAPlaceIsTheSameOnceStored(t *testing.T) {
	w, ctx := newWorld(t, shoptest.REST, setup{}), t.Context()
	dock := struct{ Row, Bay int }{1, 2} // It is read back as a map, whose order is another.
	for _, kind := range []ucp.HintKind{ucp.HintStore, ucp.HintAddress} {
		c, err := w.Checkout.CreateCheckout(ctx, &checkout.CreateRequest{Contents: checkout.Contents{
			LineItems: []ucp.LineRequest{ucp.Line("butter", 1)},
			Hint: ucp.Hint{
				Kind: kind, ID: "north", Name: "North", PostalCode: "60614",
				Address: ucp.PostalAddress{StreetAddress: "1 North St", PostalCode: "60614", Extra: ucp.Extra{"dock": dock}},
			},
		}})
		require.NoError(t, err)
		c, err = w.Checkout.CompleteCheckout(ctx, &checkout.CompleteRequest{ID: c.ID, Payment: card})
		require.NoError(t, err)
		assert.Equal(t, checkout.StatusCompleted, c.Status, "%+v", c.Messages)
	}
}

func TestACodeThatOnlyTheQuoteKnowsLastsUntilPayment(t *testing.T) {
	s := quoting(func(_ *checkout.Basket, q *checkout.Quote) {
		q.Savings = []checkout.Saving{{Code: "ONEOFF", Amount: 100}}
	})
	s.Cart = func(c *cart.Config) { c.Discounts = nil }
	w, ctx := newWorld(t, shoptest.REST, s), t.Context()
	link := token(w.cart("create_cart", "", atNorth).ContinueURL)
	page, err := w.Checkout.FromCart(ctx, link)
	require.NoError(t, err)
	_, err = w.Checkout.Edit(ctx, page.Token, checkout.Edit{Codes: []string{"oneoff"}})
	require.NoError(t, err)
	page, err = w.Checkout.FromCart(ctx, link)
	require.NoError(t, err)
	_, err = w.Checkout.Pay(ctx, page.Token, page.Terms, card)
	require.NoError(t, err)
	assert.EqualValues(t, 598+60-100, w.Provider.Charges()[0].Amount)
}
