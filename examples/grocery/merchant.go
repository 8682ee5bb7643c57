package main

import (
	"context"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/examples/grocery/internal/goods"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const currency = "USD"

// merchant is a ucpkit.Merchant. The two engines bring six of its methods, and SearchCatalog is
// in catalog.go.
type merchant struct {
	*location.Directory
	*cart.Engine
	config
	goods *goods.Inventory
}

func newMerchant(c config, db store.Store) (*merchant, error) {
	m := &merchant{config: c}
	var err error
	if m.goods, err = goods.Load(c.products); err != nil {
		return nil, err
	}
	m.Directory, err = location.NewDirectory(location.DirectoryConfig{Stores: stores(), Saved: savedPlaces, InStock: m.inStock})
	if err != nil {
		return nil, err
	}
	m.Engine, err = cart.NewEngine(cart.Config{
		Store:       db,
		Currency:    currency,
		ContinueURL: c.baseURL + "/shop/cart/",
		Price:       m.price,
		Discounts:   discounts,
		Consent:     ucp.Consent{ucp.ConsentMarketing: {Description: "Send me the weekly offers."}},
	})
	return m, err
}

// price tells the cart engine what some variants cost at a place, and how many there are.
func (m *merchant) price(_ context.Context, hint ucp.Hint, ids []string) (map[string]cart.Offer, error) {
	from, err := m.StoreFor(hint)
	if err != nil {
		return nil, err
	}
	shelf := shelves[from.ID]
	offers := make(map[string]cart.Offer, len(ids))
	for _, id := range ids {
		if v := m.goods.Variant(id); v != nil && v.ID == id { // A SKU is no item id.
			offer := v.Offers[shelf]
			offers[id] = cart.Offer{Title: v.Title, Price: offer.Price, Stock: offer.Stock, ImageURL: m.imageURL(v), QuantityUnit: soldBy(v)}
		}
	}
	return offers, nil
}

// discounts lists what is on offer. The engine applies each only if the shopper gave its code.
func discounts(context.Context, []string, []ucp.LineItem) ([]cart.Discount, error) {
	return []cart.Discount{{Code: "FRESH10", Title: "10% off your items", BasisPoints: 1000}}, nil
}

// soldBy returns the unit of goods sold by weight, and nil for whole items.
func soldBy(v *goods.Variant) *ucp.QuantityUnit {
	if !v.ByWeight {
		return nil
	}
	return &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb", Increment: 1}
}

func (m *merchant) imageURL(v *goods.Variant) string { return m.baseURL + "/images/" + v.ID + ".png" }
