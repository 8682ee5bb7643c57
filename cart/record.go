package cart

import (
	"context"
	"fmt"

	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func load(ctx context.Context, t *txn.Txn, id string) (store.Record, *State, error) {
	rec, err := owner.Load(ctx, t, kind, id)
	if err != nil {
		return rec, nil, err
	}
	state, err := decodeState(rec)
	return rec, state, err
}

func decodeState(rec store.Record) (*State, error) {
	state, err := decode[State](rec)
	if err == nil {
		state.Owner = rec.Owner
	}
	return state, err
}

// decode reads a record's value. One that has none only names the owner of a backend's cart.
func decode[T State | outline](rec store.Record) (*T, error) {
	if len(rec.Value) == 0 {
		return nil, ucp.ErrNotFound
	}
	v := new(T)
	if err := ucp.Unmarshal(rec.Value, v); err != nil {
		return nil, fmt.Errorf("read a stored cart: %w", err)
	}
	return v, nil
}

// outline is the part of a stored [State] that outlives an update. Reading all of it would be a
// third of the update's work.
type outline struct {
	Cart struct {
		LineItems []struct {
			ID   string `json:"id"`
			Item struct {
				ID           string            `json:"id"`
				Title        string            `json:"title"`
				QuantityUnit *ucp.QuantityUnit `json:"quantity_unit"`
			} `json:"item"`
			Quantity int64 `json:"quantity"`
		} `json:"line_items"`
		Buyer ucp.Buyer `json:"buyer"`
	} `json:"cart"`
	Revision int64 `json:"revision"`
}

func (o *outline) cart() *Cart {
	c := &Cart{Buyer: o.Cart.Buyer, LineItems: make([]ucp.LineItem, len(o.Cart.LineItems))}
	for i, l := range o.Cart.LineItems {
		c.LineItems[i] = ucp.LineItem{ID: l.ID, Quantity: l.Quantity, Item: ucp.Item{ID: l.Item.ID, Title: l.Item.Title, QuantityUnit: l.Item.QuantityUnit}}
	}
	return c
}
