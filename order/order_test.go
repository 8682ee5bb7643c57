package order_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const rival = "https://rival.example/profile.json"

// platforms binds the pinned platform to the client "ours", and a second one to "theirs". A token
// is a client's name, and then a colon and a shopper's name if it is a shopper's.
func platforms(o *ucpkit.Options) {
	o.Platforms = []ucp.Platform{{Profile: shoptest.Profile, ClientIDs: []string{"ours"}}, {Profile: rival, ClientIDs: []string{"theirs"}}, {Profile: open}}
	o.Guests = []string{ucp.CapCheckout}
	o.Auth = auth.Func(func(_ context.Context, token string) (ucp.Caller, error) {
		client, shopper, _ := strings.Cut(token, ":")
		return ucp.Caller{ClientID: client, Subject: shopper, Scopes: ucp.Scopes()}, nil
	})
}

const open = "https://open.example/profile.json"

func buy(t *testing.T, a shoptest.Agent, members string) *checkout.Checkout {
	t.Helper()
	c := shoptest.Result[checkout.Checkout](t, a.Call(t, "create_checkout", shoptest.Args{Body: `{"context":{"location":"north"},` + members + `}`}))
	c = shoptest.Result[checkout.Checkout](t, a.Call(t, "complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}))
	require.Equal(t, checkout.StatusCompleted, c.Status)
	return c
}

func get(t *testing.T, a shoptest.Agent, id string) shoptest.Response {
	t.Helper()
	res := a.Call(t, "get_order", shoptest.Args{ID: id})
	if res.Status == http.StatusOK {
		oracle.RequireResponse(t, "get_order", res.Body)
	}
	return res
}

// bought is an order of Alice's, to edit and then read through the server.
type bought struct {
	*shoptest.Seller
	t     *testing.T
	agent shoptest.Agent
	id    string
}

func (b bought) update(edit func(*order.Order) error) *order.Order {
	b.t.Helper()
	_, err := b.Orders.Update(b.t.Context(), b.id, edit)
	require.NoError(b.t, err)
	return shoptest.Result[order.Order](b.t, get(b.t, b.agent, b.id))
}

func (b bought) adjust(edit func(*order.Order) (*order.Adjustment, error)) (*order.Order, order.Adjustment) {
	b.t.Helper()
	o := b.update(func(o *order.Order) error { _, err := edit(o); return err })
	return o, o.Adjustments[len(o.Adjustments)-1]
}

func newOrder(t *testing.T, members string, edits ...func(*ucpkit.Options)) bought {
	t.Helper()
	s, srv := shoptest.Sell(t, edits...)
	s.Change("apple", func(o *cart.Offer) {
		*o = cart.Offer{Title: "Apple", Price: 80, Stock: cart.Unlimited, UnitPrice: &ucp.UnitPrice{Amount: 200, Currency: "USD",
			Measure: pounds(40), Reference: ucp.Measure{Value: 1, Unit: ucp.UnitPound, DisplayText: "lb"}}}
	})
	a := shoptest.Agent{Server: srv, Token: shoptest.Alice}
	return bought{s, t, a, buy(t, a, members).Order.ID}
}

func pounds(hundredths int64) ucp.Measure {
	return ucp.Measure{Value: hundredths, Scale: 2, Unit: ucp.UnitPound, DisplayText: "lb"}
}

func TestORD01_TheWholeOrder(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		_, srv := shoptest.Sell(t)
		a := shoptest.Agent{Server: srv, Wire: wire, Token: shoptest.Alice}
		c := buy(t, a, shoptest.Lines("butter", 2))
		res := get(t, a, c.Order.ID)
		o := shoptest.Result[order.Order](t, res)
		assert.Equal(t, []string{c.Order.ID, c.ID, c.Order.PermalinkURL, "USD"}, []string{o.ID, o.CheckoutID, o.PermalinkURL, o.Currency})
		assert.Equal(t, c.Totals, o.Totals)
		assert.Equal(t, []order.LineItem{{ID: c.LineItems[0].ID, Item: c.LineItems[0].Item, Totals: c.LineItems[0].Totals,
			Quantity: order.Quantity{Original: 2, Total: 2}, Status: order.LineProcessing}}, o.LineItems)
		x := o.Fulfillment.Expectations[0]
		assert.Equal(t, []any{ucp.MethodPickup, "1 North St", "Pickup at North Store: Tomorrow morning"}, []any{x.MethodType, x.Destination.StreetAddress, x.Description})
		assert.NotEmpty(t, res.Header.Get("Signature"))
	})
}

// ownOrders is a merchant's own backend, which hands any order to anybody.
type ownOrders struct{ sync.Map }

func (s *ownOrders) GetOrder(_ context.Context, req *order.GetRequest) (*order.Order, error) {
	if o, ok := s.Load(req.ID); ok {
		return o.(*order.Order), nil
	}
	return nil, ucp.Refuse(ucp.Unrecoverable(ucp.CodeNotFound, "No such row."))
}

func TestORD02_ORD03_ORD04_WhoReadsAnOrder(t *testing.T) {
	for _, level := range []string{"engine", "own backend"} {
		t.Run(level, func(t *testing.T) {
			shoptest.EachWire(t, func(t *testing.T, wire string) {
				own := new(ownOrders)
				s := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{Checkout: func(c *checkout.Config) {
					if level != "engine" {
						c.Orders, c.PlaceOrder = nil, func(_ context.Context, p *checkout.Purchase) error {
							p.Order.PermalinkURL, p.Order.LineItems[0].Status = "https://shop.example/o", ""
							own.Store(p.Order.ID, p.Order)
							return nil
						}
					}
				}})
				srv := s.Start(t, platforms, func(o *ucpkit.Options) {
					if level != "engine" {
						o.Orders = own
					}
				})
				as := func(profile, token string) shoptest.Agent {
					return shoptest.Agent{Server: srv, Wire: wire, Profile: profile, Token: token}
				}
				alices := buy(t, as(shoptest.Profile, "ours:alice"), shoptest.Lines("butter", 1)).Order.ID
				guests := buy(t, as(open, ""), shoptest.Lines("butter", 1)).Order.ID
				for _, a := range []shoptest.Agent{as(shoptest.Profile, "ours:alice"), as(rival, "theirs:alice"), as(shoptest.Profile, "ours")} {
					assert.Equal(t, order.LineProcessing, shoptest.Result[order.Order](t, get(t, a, alices)).LineItems[0].Status, a.Token)
					assert.Equal(t, ucp.CodeNotFound, get(t, a, guests).Code())
				}
				for _, a := range []shoptest.Agent{as(shoptest.Profile, "ours:bob"), as(rival, "theirs")} {
					res := get(t, a, alices)
					assert.Equal(t, ucp.CodeNotFound, res.Code())
					assert.Equal(t, get(t, a, "ord_unknown").Body, res.Body)
					assert.Contains(t, string(res.Body), `"unrecoverable"`)
				}
				unproven := get(t, as(open, "anyone"), guests)
				assert.Equal(t, []any{http.StatusOK, order.CodeUnauthorized}, []any{unproven.Status, unproven.Code()})
				assert.Equal(t, http.StatusUnauthorized, get(t, as(open, ""), guests).Status)
			})
		})
	}
}

func TestORD04_ORD05_EventsDeriveTheStatus(t *testing.T) {
	log := new(shoptest.Log)
	b := newOrder(t, shoptest.Lines("butter", 3), func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(log, nil)) })
	for _, step := range []struct {
		what                order.EventType
		quantity, fulfilled int64
		status              order.LineStatus
	}{
		{order.EventProcessing, 3, 0, order.LineProcessing},
		{order.EventShipped, 2, 2, order.LinePartial},
		{order.EventInTransit, 2, 2, order.LinePartial},
		{order.EventDelivered, 2, 2, order.LinePartial},
		{order.EventShipped, 1, 3, order.LineFulfilled},
		{order.EventReturnedToSender, 1, 2, order.LinePartial},
		{order.EventPickedUp, 1, 3, order.LineFulfilled},
	} {
		l := b.update(func(o *order.Order) error {
			o.Record(step.what, "").LineItems[0].Quantity = step.quantity
			o.LineItems[0].Status, o.LineItems[0].Quantity.Fulfilled = order.LineRemoved, 99
			return nil
		}).LineItems[0]
		assert.Equal(t, []any{step.fulfilled, step.status}, []any{l.Quantity.Fulfilled, l.Status}, step.what)
	}
	assert.Contains(t, log.String(), "should have a tracking number")
}

func TestORD04_ORD05_ORD06_HistoryOnlyGrows(t *testing.T) {
	b := newOrder(t, shoptest.Lines("butter", 3, "garlic", 1))
	before := b.update(func(o *order.Order) error {
		o.Record(order.EventProcessing, "")
		o.Adjustments = []order.Adjustment{{Type: order.AdjustRefund, Status: order.AdjustmentPending}, {Type: order.AdjustCredit}}
		return nil
	})
	for want, edit := range map[string]func(*order.Order){
		"keeps every line":    func(o *order.Order) { o.LineItems = o.LineItems[1:] },
		"events cannot":       func(o *order.Order) { o.Fulfillment.Events[0].Description = "x" },
		"append another":      func(o *order.Order) { o.Fulfillment.Events = nil },
		"adjustments cannot":  func(o *order.Order) { o.Adjustments[1].Status = order.AdjustmentFailed },
		"already has":         func(o *order.Order) { o.Fulfillment.Events = append(o.Fulfillment.Events, o.Fulfillment.Events[0]) },
		"currency":            func(o *order.Order) { o.Currency = "EUR" },
		"not in line_items":   func(o *order.Order) { o.Record(order.EventShipped, "").LineItems[0].ID = "x" },
		"type: is required":   func(o *order.Order) { o.Record("", "") },
		"the other rows sum ": func(o *order.Order) { o.Totals[0].Amount++ },
	} {
		_, err := b.Orders.Update(t.Context(), b.id, func(o *order.Order) error { edit(o); return nil })
		require.ErrorContains(t, err, want)
	}
	failed := errors.New("no")
	_, err := b.Orders.Update(t.Context(), b.id, func(o *order.Order) error { o.Label = "x"; return failed })
	require.ErrorIs(t, err, failed)
	_, err = b.Orders.Update(t.Context(), "ord_unknown", nil)
	require.ErrorIs(t, err, ucp.ErrNotFound)
	assert.Equal(t, before, b.update(func(*order.Order) error { return nil }))

	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			_, err := b.Orders.Update(t.Context(), b.id, func(o *order.Order) error { o.Record(order.EventInTransit, ""); return nil })
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	after := b.update(func(o *order.Order) error { o.Adjustments[0].Status = order.AdjustmentCompleted; return nil })
	assert.Len(t, after.Fulfillment.Events, 17)
}

func TestORD06_SettlingByWeight(t *testing.T) {
	b := newOrder(t, shoptest.Lines("bananas", 200, "apple", 3, "butter", 1))
	o, a := b.adjust(func(o *order.Order) (*order.Adjustment, error) {
		return o.Weigh(o.LineItems[0].ID, ucp.Measure{Value: 19, Scale: 1, Unit: ucp.UnitPound})
	})
	assert.Equal(t, []any{order.AdjustPrice, order.AdjustmentCompleted, int64(131 - 138), int64(-10)}, []any{a.Type, a.Status, a.Amount(), a.LineItems[0].Quantity})
	assert.Equal(t, order.Quantity{Original: 200, Total: 190}, o.LineItems[0].Quantity)
	assert.EqualValues(t, 190, o.Fulfillment.Expectations[0].LineItems[0].Quantity)

	o, a = b.adjust(func(o *order.Order) (*order.Adjustment, error) { return o.Weigh(o.LineItems[1].ID, pounds(114)) })
	assert.EqualValues(t, -12, a.Amount())
	assert.Equal(t, []order.AdjustedLine{{ID: o.LineItems[1].ID, Measure: new(pounds(114))}}, a.LineItems)

	for line, measure := range map[int]ucp.Measure{0: {Value: 1901, Scale: 3, Unit: ucp.UnitPound}, 1: {Value: 1, Unit: ucp.UnitKilogram}, 2: pounds(1)} {
		_, err := o.Weigh(o.LineItems[line].ID, measure)
		require.Error(t, err)
	}
	for _, l := range b.update(func(o *order.Order) error { o.Record(order.EventPickedUp, ""); return nil }).LineItems {
		assert.Equal(t, order.LineFulfilled, l.Status)
	}
}

func TestORD04_ORD06_SubstitutionsAndShortPicks(t *testing.T) {
	b := newOrder(t, shoptest.Lines("butter", 2, "garlic", 4)+`,"discounts":{"codes":["SAVE10"]}`)
	o, a := b.adjust(func(o *order.Order) (*order.Adjustment, error) {
		return o.Substitute(o.LineItems[0].ID, ucp.Item{ID: "ghee", Title: "Ghee", Price: 450}, 1)
	})
	assert.EqualValues(t, 450-538, a.Amount(), "what was paid for the butter, after its discount")
	require.Len(t, o.LineItems, 3)
	assert.Equal(t, []any{order.LineRemoved, order.Quantity{Original: 2}}, []any{o.LineItems[0].Status, o.LineItems[0].Quantity})
	assert.Equal(t, o.LineItems[2].ID, o.Fulfillment.Expectations[0].LineItems[0].ID)
	_, err := o.SetQuantity(o.LineItems[0].ID, 1)
	require.ErrorContains(t, err, "removed")

	_, a = b.adjust(func(o *order.Order) (*order.Adjustment, error) { return o.SetQuantity(o.LineItems[1].ID, 0) })
	assert.EqualValues(t, -897, a.Amount())
}

func TestAdjustmentsAlwaysAddUpToOneRounding(t *testing.T) {
	r := mathrand.New(mathrand.NewPCG(4, 6))
	for range 2000 {
		item := ucp.Item{Price: r.Int64N(5000), QuantityUnit: &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2}}
		quantity := 1 + r.Int64N(1000)
		subtotal := (item.Price*quantity + 50) / 100
		saving := r.Int64N(subtotal+1) * r.Int64N(2)
		o := order.Order{LineItems: []order.LineItem{{ID: "l", Item: item, Quantity: order.Quantity{Total: quantity}, Totals: ucp.NewTotals(subtotal, ucp.ItemsDiscount(saving))}}}
		paid := subtotal - saving
		for range 5 {
			weight := 1 + r.Int64N(1000)
			a, err := o.Weigh("l", pounds(weight))
			require.NoError(t, err)
			paid += a.Amount()
			if cost := (item.Price*weight + 50) / 100; saving == 0 || cost >= subtotal {
				require.Equal(t, cost-saving, paid)
			}
			require.GreaterOrEqual(t, paid, int64(0))
		}
		a, err := o.SetQuantity("l", 0)
		require.NoError(t, err)
		require.Zero(t, paid+a.Amount(), "removing a line returns exactly what it cost")
	}
}

// discounted returns an order of one of each of some prices, with a discount on the whole.
func discounted(delivery, discount int64, prices ...int64) *order.Order {
	o, subtotal := new(order.Order), int64(0)
	for i, price := range prices {
		subtotal += price
		o.LineItems = append(o.LineItems, order.LineItem{
			ID: strconv.Itoa(i), Item: ucp.Item{Price: price}, Quantity: order.Quantity{Original: 1, Total: 1}, Totals: ucp.NewTotals(price),
		})
	}
	o.Totals = ucp.NewTotals(subtotal, ucp.Total{Type: ucp.TotalFulfillment, Amount: delivery}, ucp.Total{Type: ucp.TotalDiscount, Amount: -discount})
	return o
}

func TestAdjustmentsAllowForTheOrdersDiscount(t *testing.T) {
	amount := func(a *order.Adjustment, err error) int64 {
		require.NoError(t, err)
		return a.Amount()
	}
	assert.EqualValues(t, -98, amount(discounted(0, 500, 598).SetQuantity("0", 0)))
	assert.EqualValues(t, -150, amount(discounted(0, 500, 300, 700).SetQuantity("0", 0)))
	assert.EqualValues(t, -300, amount(discounted(500, 500, 300, 700).SetQuantity("0", 0)), "free delivery takes nothing off the goods")
	assert.EqualValues(t, 20, amount(discounted(0, 500, 300, 700).Substitute("0", ucp.Item{Price: 320}, 1)), "a substitute keeps the share")

	r := mathrand.New(mathrand.NewPCG(6, 4))
	for range 2000 {
		prices := make([]int64, 1+r.IntN(6))
		var goods int64
		for i := range prices {
			prices[i] = r.Int64N(1000)
			goods += prices[i]
		}
		delivery := r.Int64N(2) * 499
		discount := r.Int64N(goods + delivery + 1)
		o, paid := discounted(delivery, discount, prices...), goods-max(discount-delivery, 0)
		for i := 0; i < len(o.LineItems); i++ {
			id := o.LineItems[i].ID
			paid += amount(o.SetQuantity(id, 1+r.Int64N(3)))
			if r.IntN(3) == 0 {
				paid += amount(o.Substitute(id, ucp.Item{Price: r.Int64N(1000)}, 1))
			} else {
				paid += amount(o.SetQuantity(id, 0))
			}
			require.GreaterOrEqual(t, paid, int64(0))
		}
		require.Zero(t, paid, "removing every line returns exactly what the goods cost")
	}
}

func TestAdjustmentsBuildOnEarlierOnes(t *testing.T) {
	amount := func(a *order.Adjustment, err error) int64 {
		require.NoError(t, err)
		return a.Amount()
	}
	chicken := ucp.Item{Price: 1500, UnitPrice: &ucp.UnitPrice{Amount: 1000, Reference: pounds(100)}}
	o := &order.Order{LineItems: []order.LineItem{{ID: "l", Item: chicken, Quantity: order.Quantity{Total: 4}, Totals: ucp.NewTotals(6000)}}}
	assert.Equal(t, []int64{-3200, 0, -700, -700, -1400}, []int64{
		amount(o.Weigh("l", pounds(280))), amount(o.SetQuantity("l", 4)), amount(o.SetQuantity("l", 3)), amount(o.SetQuantity("l", 2)), amount(o.SetQuantity("l", 0)),
	})

	o = discounted(0, 0, 1234)
	assert.EqualValues(t, 766, amount(o.Substitute("0", ucp.Item{Price: 2000}, 1)))
	o.Adjustments[0].Status = order.AdjustmentFailed
	assert.EqualValues(t, -1234, amount(o.SetQuantity(o.LineItems[1].ID, 0)), "the difference was never paid")
}

func TestPlaceIsSafeToRepeat(t *testing.T) {
	e, err := order.NewEngine(order.Config{Store: store.NewMemory(), PermalinkURL: "https://shop.example/order/"})
	require.NoError(t, err)
	draft := &order.Order{ID: order.NewID(), CheckoutID: "c1", Currency: "USD", Totals: ucp.NewTotals(0)}
	first, err := e.Place(t.Context(), draft)
	require.NoError(t, err)
	assert.Empty(t, draft.PermalinkURL, "the merchant's value is left alone")
	draft.Label = "changed"
	second, err := e.Place(t.Context(), draft)
	require.NoError(t, err)
	assert.Equal(t, first, second)
	draft.CheckoutID = "c2"
	_, err = e.Place(t.Context(), draft)
	require.ErrorContains(t, err, "another checkout")

	_, err = order.NewEngine(order.Config{Retries: order.Retries{First: -1}})
	for _, field := range []string{"Store", "PermalinkURL", "Retries"} {
		require.ErrorContains(t, err, "order.Config."+field)
	}
}
