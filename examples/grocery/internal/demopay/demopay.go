// Package demopay plays a payment provider. It moves no money, but keeps its promises as a real
// one does: each charge is recorded in a transaction of its own, once for each idempotency key.
package demopay

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/ucpkit/ucpkit/store"
)

// Card tokens with a meaning. An empty one is declined, and any other is charged.
const (
	TokenDeclined = "tok_declined"
	// TokenSlow is charged at once, and answered three seconds later.
	TokenSlow = "tok_slow"
)

const kind = "demopay_charge"

// Provider keeps its books in a store, so that they are the same on every replica.
type Provider struct{ Books store.Store }

// Charge is an entry in the books. The card's token is not kept.
type Charge struct {
	CheckoutID string `json:"checkout_id"`
	Amount     int64  `json:"amount"`
	Declined   bool   `json:"declined,omitzero"`
}

// Charge takes an amount from a card, or declines. For a key that it has seen, it does nothing
// and answers as before.
func (p Provider) Charge(ctx context.Context, key, token, checkoutID string, amount int64) (*Charge, error) {
	charge := &Charge{CheckoutID: checkoutID, Amount: amount, Declined: token == TokenDeclined || token == ""}
	value, err := json.Marshal(charge)
	if err != nil {
		return nil, err
	}
	// A store lists records only by their Due time, so each entry is "due" when it is made.
	record := store.Record{Key: store.Key{Kind: kind, ID: key}, Value: value, Due: time.Now()}
	switch err := p.Books.Commit(ctx, record.Put()); {
	case errors.Is(err, store.ErrConflict):
		return p.Find(ctx, key)
	case err != nil:
		return nil, err
	}
	if token == TokenSlow {
		select {
		case <-time.After(3 * time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return charge, nil
}

// Find returns the entry for a key, or nil if there is none.
func (p Provider) Find(ctx context.Context, key string) (*Charge, error) {
	record, err := p.Books.Get(ctx, store.Key{Kind: kind, ID: key})
	if err != nil || !record.Exists() {
		return nil, err
	}
	charge := new(Charge)
	return charge, json.Unmarshal(record.Value, charge)
}

// Charges lists every charge that took money, oldest first.
func (p Provider) Charges(ctx context.Context) ([]Charge, error) {
	// A day ahead, for replicas whose clocks are fast.
	records, err := p.Books.Due(ctx, kind, time.Now().Add(24*time.Hour), math.MaxInt32)
	if err != nil {
		return nil, err
	}
	charges := []Charge{}
	for _, record := range records {
		var charge Charge
		if err := json.Unmarshal(record.Value, &charge); err != nil {
			return nil, err
		}
		if !charge.Declined {
			charges = append(charges, charge)
		}
	}
	return charges, nil
}
