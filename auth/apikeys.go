package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

const minKeyLength = 16

// APIKey is a secret that a platform sends in X-API-Key, to call for itself.
type APIKey struct {
	// Name becomes the caller's ClientID. To rotate a key, list two under one name.
	Name string
	// Key is the secret: random, and 16 characters or more. White space around it is dropped.
	Key ucp.Secret
	// Scopes are what the key may do.
	Scopes []string
}

// APIKeys authenticates platforms by their keys, in a time that does not depend on which key
// matches or how nearly. Its callers have no Subject. By itself it rejects a request that also
// has a bearer token, which it cannot check: see [Any].
func APIKeys(keys ...APIKey) (ucp.Authenticator, error) {
	if len(keys) == 0 {
		return nil, errors.New("auth.APIKeys: no keys; pass at least one")
	}
	known := make(apiKeys, len(keys))
	for i, k := range keys {
		secret := strings.TrimSpace(string(k.Key))
		known[i] = apiKey{digest(secret), ucp.Caller{ClientID: k.Name, Scopes: slices.Clip(slices.Clone(k.Scopes))}}
		switch {
		case k.Name == "":
			return nil, fmt.Errorf("auth.APIKeys: key %d has no Name; name the platform that holds it", i)
		case len(secret) < minKeyLength:
			return nil, fmt.Errorf("auth.APIKeys: the Key of %q has %d characters; use %d or more, as from rand.Text", k.Name, len(secret), minKeyLength)
		case slices.ContainsFunc(known[:i], func(other apiKey) bool { return other.digest == known[i].digest }):
			return nil, fmt.Errorf("auth.APIKeys: the Key of %q is listed twice; give each its own", k.Name)
		}
	}
	return known, nil
}

type apiKey struct {
	digest [sha256.Size]byte
	caller ucp.Caller
}

type apiKeys []apiKey

func (keys apiKeys) Authenticate(_ context.Context, creds ucp.Credentials, _ []string) (ucp.Caller, error) {
	if creds.Bearer != "" {
		return ucp.Caller{}, reject("API keys do not vouch for a bearer token")
	}
	presented, match := digest(string(creds.APIKey)), -1
	for i := range keys {
		match = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(keys[i].digest[:], presented[:]), i, match)
	}
	if match < 0 {
		return ucp.Caller{}, reject("the API key is unknown")
	}
	return keys[match].caller, nil
}

func (apiKeys) Issuer() string { return "" }
