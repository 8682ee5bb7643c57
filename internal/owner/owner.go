// Package owner keeps one shopper's carts and checkouts from another's.
//
// An engine's record and the bare record that the pipeline keeps for a merchant's own backend
// have the same key, so one read serves both the rule and the engine.
package owner

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Memory is how long after its last write a resource with no expiry of its own can be reached.
const Memory = 90 * 24 * time.Hour

// Token returns the name under which a resource is stored, and which a continue_url carries. It
// is a digest of the id, so a leaked link does not give the id away.
func Token(id string) string {
	sum := sha256.Sum256([]byte(id))
	return base64.RawURLEncoding.EncodeToString(sum[:24])
}

// Key returns the key of a resource's record.
func Key(kind, id string) store.Key { return store.Key{Kind: kind, ID: Token(id)} }

// Load returns a resource's record if it is the caller's or a guest's, and otherwise
// [ucp.ErrNotFound], exactly as for an unknown id.
func Load(ctx context.Context, t *txn.Txn, kind, id string) (store.Record, error) {
	rec, err := t.Get(ctx, Key(kind, id))
	if err == nil && (!rec.Exists() || !mayUse(ctx, rec)) {
		return store.Record{}, ucp.ErrNotFound
	}
	return rec, err
}

func mayUse(ctx context.Context, rec store.Record) bool {
	return rec.Owner == "" || rec.Owner == ucp.Shopper(ctx)
}

// Effect is what an operation does to its resource.
type Effect int

// The effects.
const (
	Reads   Effect = iota
	Creates        // it becomes the caller's
	Writes         // a guest's becomes the caller's
	Ends           // its id dies
)

// Guard enforces ownership of one kind of resource, whose results are of type Res.
type Guard[Res any] struct {
	// Store is nil when the merchant's backend checks owners itself.
	Store store.Store
	Kind  string
	// OwnBackend is set when writes take effect in the merchant's backend, not in the store.
	OwnBackend bool
	// Identify returns a result's id, and when it expires or the zero time.
	Identify func(*Res) (id string, expires time.Time)
}

// Rule returns g's rule for one operation. Its id function is nil for one that Creates.
func Rule[Req, Res any](g Guard[Res], effect Effect, id func(*Req) string) ucp.Rule[Req, Res] {
	return func(ctx context.Context, req *Req, next ucp.Func[Req, Res]) (*Res, error) {
		var asked string
		if id != nil {
			asked = id(req)
		}
		run := func(ctx context.Context) (*Res, error) {
			res, err := next(ctx, req)
			if err != nil {
				return nil, err
			}
			if got, _ := g.Identify(res); id != nil && got != asked {
				return nil, fmt.Errorf("the result is another %s than the one asked for; return the request's id", g.Kind)
			}
			return res, nil
		}
		if g.Store == nil {
			return run(ctx)
		}
		return txn.Do(ctx, g.Store, func(ctx context.Context, t *txn.Txn) (*Res, error) {
			var err error
			if id != nil {
				err = g.admit(ctx, t, asked, effect)
			} else if g.OwnBackend && ucp.CallFrom(ctx).IdempotencyKey == "" {
				// Nothing has shown yet that the store is up, and without it the new id is lost.
				_, err = t.Get(ctx, store.Key{Kind: g.Kind})
			}
			if err != nil {
				return nil, err
			}
			res, err := run(ctx)
			if err != nil || effect == Reads {
				return res, err
			}
			return res, g.remember(ctx, t, res, effect)
		})
	}
}

// admit checks that the caller may use a resource. A guest's becomes a shopper's before their own
// backend writes to it: afterwards, a failure or a rival would leave their data open to others.
func (g Guard[Res]) admit(ctx context.Context, call *txn.Txn, id string, effect Effect) error {
	rec, err := Load(ctx, call, g.Kind, id)
	if err != nil || effect != Writes || !g.OwnBackend || rec.Owner == ucp.Shopper(ctx) || len(rec.Value) > 0 {
		return err
	}
	_, err = txn.Do(txn.Detach(ctx), g.Store, func(ctx context.Context, t *txn.Txn) (store.Record, error) {
		rec, err := Load(ctx, t, g.Kind, id)
		if err == nil {
			rec.Owner = ucp.Shopper(ctx)
			t.Stage(rec.Put())
		}
		return rec, err
	})
	return err
}

// remember records a write that the merchant's own backend has made. It commits at once, since
// that write has: a conflict later on would run the merchant's method again.
func (g Guard[Res]) remember(ctx context.Context, call *txn.Txn, res *Res, effect Effect) error {
	id, expires := g.Identify(res)
	key := Key(g.Kind, id)
	if id == "" || call.Staged(key) {
		return nil
	}
	if expires.IsZero() {
		expires = time.Now().Add(Memory)
	} else {
		expires = expires.Add(Memory) // The backend may extend its life where we do not see it.
	}
	ctx, cancel := txn.Grace(ctx)
	defer cancel()
	_, err := txn.Do(txn.Detach(ctx), g.Store, func(ctx context.Context, t *txn.Txn) (struct{}, error) {
		rec, err := t.Get(ctx, key)
		switch {
		case err != nil:
		case !mayUse(ctx, rec) && effect == Creates:
			err = fmt.Errorf("the new %s has the id of another shopper's; mint a new id each time", g.Kind)
		case !mayUse(ctx, rec), len(rec.Value) > 0, !rec.Exists() && effect != Creates:
			// A rival call got there first, or the record is an engine's.
		case effect == Ends:
			t.Stage(rec.Delete())
		default:
			rec.Owner, rec.Expires = ucp.Shopper(ctx), expires
			t.Stage(rec.Put())
		}
		return struct{}{}, err
	})
	return err
}
