package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/examples/grocery/internal/demopay"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	paymentHandler = "demo_pay"

	nearDelivery = 399  // cents, within the store's own ZIP code
	farDelivery  = 599  // cents, to the others that it serves
	salesTax     = 1025 // hundredths of a percent
)

// till sells what is in a cart. The checkout engine keeps the state, and never charges twice;
// the till says what things cost, and talks to the payment provider.
type till struct {
	shop      *merchant
	checkouts *checkout.Engine
	orders    *order.Engine
	provider  demopay.Provider
	zone      *time.Location
}

func newTill(shop *merchant, db store.Store) (*till, error) {
	t := &till{shop: shop, provider: demopay.Provider{Books: db}}
	var err error
	if t.zone, err = time.LoadLocation(timezone); err != nil {
		return nil, err
	}
	if t.orders, err = order.NewEngine(order.Config{Store: db, PermalinkURL: shop.baseURL + "/shop/order/"}); err != nil {
		return nil, err
	}
	t.checkouts, err = checkout.NewEngine(checkout.Config{
		Store:       db,
		Carts:       shop.Engine,
		Orders:      t.orders,
		ContinueURL: shop.baseURL + "/shop/checkout/",
		Links:       []ucp.Link{{Type: "terms_of_service", URL: shop.baseURL + "/shop/terms"}},
		PaymentHandlers: ucp.PaymentHandlers{"com.example.demo_pay": {{
			ID: paymentHandler, Version: "2026-08-25", AvailableInstruments: []ucp.AvailableInstrument{{Type: "card"}},
		}}},
		Quote:      t.quote,
		Charge:     t.charge,
		FindCharge: t.findCharge,
		PlaceOrder: placeOrder,
	})
	return t, err
}

// quote gives the time slots with their fee, the tax, and the other places on offer.
func (t *till) quote(ctx context.Context, basket *checkout.Basket) (checkout.Quote, error) {
	from, err := t.shop.StoreFor(basket.Place)
	if err != nil {
		return checkout.Quote{}, err
	}
	var fee int64
	switch zip := basket.Place.PostalCode; {
	case basket.Method == ucp.MethodPickup:
	case zip == "" || zip == from.Address.PostalCode:
		fee = nearDelivery
	default:
		fee = farDelivery
	}
	var taxable int64
	for _, line := range basket.Lines {
		if t.shop.goods.Variant(line.Item.ID).Product.Taxable() {
			taxable += ucp.Totals(line.Totals).Amount(ucp.TotalTotal)
		}
	}
	tax, err := ucp.MulDiv(taxable, salesTax, 10000)
	return checkout.Quote{Slots: slots(time.Now().In(t.zone), fee), Tax: tax, Destinations: t.destinations(ucp.Shopper(ctx))}, err
}

// destinations lists the places to choose from. The engine shows those that suit the method.
func (t *till) destinations(shopper string) (places []checkout.Destination) {
	if a := accounts[shopper]; a != nil {
		for _, saved := range a.saved.Addresses {
			places = append(places, checkout.Destination{ID: saved.ID, Type: checkout.DestinationAddress, Name: saved.Name, PostalAddress: saved.Address})
		}
	}
	for _, s := range t.shop.pickupStores() {
		places = append(places, checkout.Destination{ID: s.ID, Type: checkout.DestinationStore, Name: s.Name, Address: s.Address})
	}
	return places
}

// slots returns the next six two-hour windows between 8 am and 8 pm that leave an hour to pick.
func slots(now time.Time, fee int64) []checkout.Slot {
	var offered []checkout.Slot
	for day := now.Day(); ; day++ {
		for hour := 8; hour < 20; hour += 2 {
			start := time.Date(now.Year(), now.Month(), day, hour, 0, 0, 0, now.Location())
			end := start.Add(2 * time.Hour)
			if start.Sub(now) < time.Hour {
				continue
			}
			title := start.Format("Mon Jan 2, 3 pm") + " to " + end.Format("3 pm")
			offered = append(offered, checkout.Slot{ID: start.Format("slot_20060102_15"), Title: title, Price: fee, Start: start, End: end})
			if len(offered) == 6 {
				return offered
			}
		}
	}
}

// charge takes the money. The attempt's id is the provider's idempotency key.
func (t *till) charge(ctx context.Context, c *checkout.Charge) (checkout.Outcome, error) {
	charge, err := t.provider.Charge(ctx, c.ID, string(c.Instrument.Credential.Token), c.CheckoutID, c.Amount)
	return outcome(c.ID, charge, err)
}

// findCharge tells what became of an attempt whose answer was lost to a timeout or a crash.
func (t *till) findCharge(ctx context.Context, attempt checkout.Attempt) (checkout.Outcome, error) {
	charge, err := t.provider.Find(ctx, attempt.ID)
	return outcome(attempt.ID, charge, err)
}

func outcome(key string, charge *demopay.Charge, err error) (checkout.Outcome, error) {
	switch {
	case err != nil:
		return checkout.Outcome{}, err
	case charge == nil:
		return checkout.NeverSeen(), nil
	case charge.Declined:
		return checkout.Declined("The card was declined. Try another."), nil
	default:
		return checkout.Paid(key), nil
	}
}

// placeOrder is where a real shop tells its warehouse. This one only numbers the order.
func placeOrder(_ context.Context, p *checkout.Purchase) error {
	p.Order.Label = fmt.Sprintf("VG-%08X", crc32.ChecksumIEEE([]byte(p.Order.ID)))
	return nil
}
