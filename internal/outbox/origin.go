package outbox

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/ucpkit/ucpkit/internal/owner"
	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Origin is the platform that a purchase came through. It is zero for one made in a browser.
type Origin struct {
	Profile string `json:"profile,omitzero"`
	// Capabilities are those negotiated. Nil means all.
	Capabilities []string `json:"capabilities,omitzero"`
	// WebhookURL is empty unless the platform negotiated orders and gave one.
	WebhookURL string `json:"webhook_url,omitzero"`
}

// OriginOf returns the platform of the call that ctx belongs to.
func OriginOf(ctx context.Context) Origin {
	call := ucp.CallFrom(ctx)
	o := Origin{Profile: call.Platform.Profile, Capabilities: call.Platform.Capabilities}
	if call.Supports(ucp.CapOrder) {
		o.WebhookURL = call.Platform.WebhookURL
	}
	return o
}

// As returns a context in which a shopper, or a guest, calls through this platform.
func (o Origin) As(ctx context.Context, shopper string) context.Context {
	call := *ucp.CallFrom(ctx)
	call.Platform = ucp.Platform{Profile: o.Profile, Capabilities: o.Capabilities, WebhookURL: o.WebhookURL}
	call.PlatformVerified, call.Caller, call.Token = false, ucp.Caller{Subject: shopper}, ""
	return ucp.WithCall(ctx, &call)
}

// originKind is that of the records which say, for orders in a merchant's own backend, whose
// each checkout is and which platform it came through.
const originKind = "checkout_origin"

// LoadOrigin returns what [Remember] noted of a checkout. The record has its owner, and does not
// exist if nothing was noted.
func LoadOrigin(ctx context.Context, t *txn.Txn, checkoutID string) (store.Record, Origin, error) {
	var o Origin
	rec, err := t.Get(ctx, owner.Key(originKind, checkoutID))
	if err != nil || !rec.Exists() {
		return rec, o, err
	}
	if err := ucp.Unmarshal(rec.Value, &o); err != nil {
		return rec, o, fmt.Errorf("read a checkout's origin: %w", err)
	}
	return rec, o, nil
}

// Remember stages a note that the caller of ctx is buying through that checkout. The note lapses
// unless [Keep] follows, after which it no longer changes.
func Remember(ctx context.Context, t *txn.Txn, checkoutID string) error {
	rec, old, err := LoadOrigin(ctx, t, checkoutID)
	o, shopper := OriginOf(ctx), ucp.Shopper(ctx)
	switch {
	case err != nil:
		return err
	case !rec.Exists():
	case rec.Expires.IsZero(), rec.Owner != "" && rec.Owner != shopper, rec.Owner == shopper && reflect.DeepEqual(o, old):
		return nil
	}
	rec.Owner, rec.Expires = shopper, time.Now().Add(owner.Memory)
	if rec.Value, err = ucp.Marshal(&o); err == nil {
		t.Stage(rec.Put())
	}
	return err
}

// Keep stages the note of a checkout as permanent, since it has become an order.
func Keep(ctx context.Context, t *txn.Txn, checkoutID string) error {
	rec, _, err := LoadOrigin(ctx, t, checkoutID)
	if err == nil && rec.Exists() && !rec.Expires.IsZero() {
		rec.Expires = time.Time{}
		t.Stage(rec.Put())
	}
	return err
}

type joinKey struct{}

// Join returns a context in which [Commit] joins the transaction of ctx.
func Join(ctx context.Context) context.Context { return context.WithValue(ctx, joinKey{}, true) }

// Commit runs fn in a transaction of its own, unless ctx comes from [Join]. What a merchant's
// method records of an order has happened, and a conflict must not make that method run again.
func Commit(ctx context.Context, st store.Store, fn func(context.Context, *txn.Txn) error) error {
	if ctx.Value(joinKey{}) == nil {
		ctx = txn.Detach(ctx)
	}
	_, err := txn.Do(ctx, st, func(ctx context.Context, t *txn.Txn) (struct{}, error) { return struct{}{}, fn(ctx, t) })
	return err
}
