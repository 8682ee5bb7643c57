package simple

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	termsKind = "flat_session"
	// termsTTL outlasts any open checkout. A session whose terms are gone cannot be paid.
	termsTTL = 7 * 24 * time.Hour
)

// terms is what the caller was shown with a session_id. It is stored once and never changes: the
// checkout itself takes on new prices as soon as one try to pay has met them, and a blind retry
// must not pay those.
type terms struct {
	Total    int64  `json:"total"`
	Currency string `json:"currency"`
	// Goods holds the quantity of each item.
	Goods map[string]int64 `json:"goods"`
}

func termsOf(c *checkout.Checkout) terms {
	t := terms{c.Total(), c.Currency, map[string]int64{}}
	for _, line := range c.LineItems {
		t.Goods[line.Item.ID] += line.Quantity
	}
	return t
}

// allow reports whether c holds the same goods, for no more.
func (t *terms) allow(c *checkout.Checkout) bool {
	now := termsOf(c)
	return now.Total <= t.Total && now.Currency == t.Currency && maps.Equal(now.Goods, t.Goods)
}

// show stores the terms of a new checkout, and returns it as a session.
func (s *session) show(ctx context.Context, c *checkout.Checkout) (*sessionResult, error) {
	rec := store.Record{Key: owner.Key(termsKind, c.ID), Expires: time.Now().Add(termsTTL)}
	rec.Value, _ = ucp.Marshal(new(termsOf(c))) // Its fields cannot fail.
	if err := s.host.Store.Commit(ctx, rec.Put()); err != nil {
		return nil, s.outage(ctx, err)
	}
	return &sessionResult{SessionID: c.ID, Status: "open", Cart: billOf(c), ExpiresAt: c.ExpiresAt}, nil
}

// shown returns the terms of a session, or nil for a checkout that these tools did not make.
func (s *session) shown(ctx context.Context, id string) (*terms, error) {
	var t *terms
	rec, err := s.host.Store.Get(ctx, owner.Key(termsKind, id))
	if err == nil && rec.Exists() {
		t = new(terms)
		err = ucp.Unmarshal(rec.Value, t)
	}
	if err != nil {
		return nil, s.outage(ctx, err)
	}
	return t, nil
}

func (s *session) outage(ctx context.Context, err error) error {
	s.host.Logger.WarnContext(ctx, "ucp: keep the terms of a session", "request_id", s.call.RequestID, "error", err)
	return fail("Nothing was charged: the shop is busy. Call again with the same arguments shortly.")
}

// offerAgain returns the error that puts a new session in place of one whose terms were old.
func (s *session) offerAgain(ctx context.Context, old *terms, successor *checkout.Checkout) error {
	data, err := s.show(ctx, successor)
	if err != nil {
		return err
	}
	total := spoken(successor.Total(), successor.Currency) + ", where it was " + spoken(old.Total, old.Currency)
	return &answer{failed: true, data: data, sentence: fmt.Sprintf("Nothing was charged: the order has changed, and its total is now %s. "+
		"Show the shopper the new cart. If they agree, call ucp_complete_checkout with the new session_id %s.", total, successor.ID)}
}
