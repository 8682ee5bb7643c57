package auth

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	// keysFresh is how long a key that the issuer has withdrawn may still verify.
	keysFresh = 5 * time.Minute
	// keysUsable is how long known keys serve while the issuer is down.
	keysUsable = 24 * time.Hour
	// staleWait is how long a caller whose key is known waits for the issuer to confirm it.
	staleWait = 2 * time.Second

	// Tokens with made-up key ids cause no more fetches than this.
	fetchEvery = 5 * time.Second
	fetchBurst = 3

	minRSABits = 2048
)

// keySet is an issuer's signing keys, fetched when first needed, when old, and for an unknown id.
type keySet struct {
	remote  *remote
	url     string // or "", to ask the metadata
	fetches *rate.Limiter
	flights singleflight.Group
	latest  atomic.Pointer[keyState]
}

type keyState struct {
	keys    []jose.JSONWebKey
	fetched time.Time
	err     error // of the latest fetch, which left the keys as they were
}

func newKeySet(r *remote, url string) *keySet {
	s := &keySet{remote: r, url: url, fetches: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	s.latest.Store(new(keyState))
	return s
}

// verify checks the signature of a token. It fails with other than a rejection if it lacks the
// key and cannot ask the issuer.
func (s *keySet) verify(ctx context.Context, token *jose.JSONWebSignature) error {
	state := s.latest.Load()
	known, valid := state.verify(token)
	if known && time.Since(state.fetched) < keysFresh {
		return verdict(valid)
	}
	if known {
		wait := staleWait
		if state.err != nil {
			wait = 0 // an outage is not to slow every call
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	next, err := share(ctx, &s.flights, "", func(ctx context.Context) (*keyState, error) { return s.refresh(ctx, state), nil })
	if err == nil {
		if err = next.err; next != state {
			known, valid = next.verify(token)
		}
	}
	if !known && err != nil {
		return fmt.Errorf("auth: fetch the keys of %s: %w", s.remote.issuer, err)
	}
	return verdict(valid)
}

func verdict(valid bool) error {
	if !valid {
		return reject("no key of the issuer verifies its signature")
	}
	return nil
}

// verify reports whether the token's key is among these, and whether it signed the token. Without
// a key id, only a good signature shows that it is.
func (s *keyState) verify(token *jose.JSONWebSignature) (known, valid bool) {
	if time.Since(s.fetched) >= keysUsable {
		return false, false
	}
	header := token.Signatures[0].Protected
	for _, key := range s.keys {
		if header.KeyID != "" && key.KeyID != header.KeyID {
			continue
		}
		known = header.KeyID != ""
		if key.Algorithm == "" || key.Algorithm == header.Algorithm {
			if _, err := token.Verify(key.Key); err == nil {
				return true, true
			}
		}
	}
	return known, false
}

// refresh fetches the keys, unless that has happened since the caller looked, or too often.
func (s *keySet) refresh(ctx context.Context, seen *keyState) *keyState {
	if state := s.latest.Load(); state != seen || !s.fetches.Allow() {
		return state
	}
	keys, err := s.fetch(ctx)
	next := &keyState{keys: keys, fetched: time.Now()}
	if err != nil {
		next = &keyState{keys: seen.keys, fetched: seen.fetched, err: err}
	}
	s.latest.Store(next)
	return next
}

func (s *keySet) fetch(ctx context.Context) (keys []jose.JSONWebKey, err error) {
	location := s.url
	if location == "" {
		if location, err = s.remote.endpoint(ctx, "jwks_uri"); err != nil {
			return nil, err
		}
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := s.remote.get(ctx, location, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, fmt.Errorf(`%s is not a JWKS: it has no "keys"`, location)
	}
	// A key of an unknown type does not spoil the set (RFC 7517, section 5).
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && signs(key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func signs(key jose.JSONWebKey) bool {
	if public, ok := key.Key.(*rsa.PublicKey); ok && public.N.BitLen() < minRSABits {
		return false
	}
	return key.IsPublic() && slices.Contains([]string{"", "sig"}, key.Use)
}
