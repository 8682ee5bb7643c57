package auth_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	oldKey   = "old-key-0123456789"
	newerKey = "new-key-0123456789"
)

var errDown = errors.New("down")

func tokens(_ context.Context, token string) (ucp.Caller, error) {
	switch token {
	case "alice", "": // Func must never ask about the empty one
		return ucp.Caller{Subject: "alice", ClientID: "agent", Scopes: []string{"granted"}}, nil
	case "bob":
		return ucp.Caller{Subject: "bob"}, nil
	}
	return ucp.Caller{}, ucp.ErrInvalidToken
}

func TestCombinations(t *testing.T) {
	keys, err := auth.APIKeys(
		auth.APIKey{Name: "platform", Key: oldKey + "\n", Scopes: []string{"all"}},
		auth.APIKey{Name: "platform", Key: newerKey, Scopes: []string{"all"}},
	)
	require.NoError(t, err)
	var (
		bearer   = auth.Func(tokens)
		down     = auth.Func(func(context.Context, string) (ucp.Caller, error) { return ucp.Caller{}, errDown })
		both     = auth.Any(keys, auth.Any(bearer))
		alice    = ucp.Caller{Subject: "alice", ClientID: "agent", Scopes: []string{"granted"}}
		platform = ucp.Caller{ClientID: "platform", Scopes: []string{"all"}}
		invalid  = ucp.ErrInvalidToken
	)
	for name, c := range map[string]struct {
		a          ucp.Authenticator
		token, key ucp.Secret
		want       ucp.Caller
		err        error
	}{
		"Func":                             {a: bearer, token: "alice", key: "stray", want: alice},
		"Func without a token":             {a: bearer, key: oldKey, err: invalid},
		"a key read from a file":           {a: keys, key: oldKey, want: platform},
		"its successor":                    {a: keys, key: newerKey, want: platform},
		"part of a key":                    {a: keys, key: "old-key-012345678", err: invalid},
		"no key":                           {a: keys, err: invalid},
		"a key as a token":                 {a: both, token: oldKey, err: invalid},
		"a token that keys cannot check":   {a: keys, token: "alice", key: oldKey, err: invalid},
		"either: token":                    {a: both, token: "alice", want: alice},
		"either: key":                      {a: both, key: oldKey, want: platform},
		"both give the token's scopes":     {a: both, token: "alice", key: oldKey, want: alice},
		"both, the token having no client": {a: both, token: "bob", key: oldKey, want: ucp.Caller{Subject: "bob", ClientID: "platform"}},
		"a bad token does not fall back":   {a: both, token: "expired", key: oldKey, err: invalid},
		"a bad key beside a good token":    {a: both, token: "alice", key: "wrong", err: invalid},
		"a key where none are taken":       {a: auth.Any(auth.Any(bearer.WithIssuer(issuer)), down), token: "alice", key: "stray", want: alice},
		"one is down, another accepts":     {a: auth.Any(down, bearer), token: "alice", want: alice},
		"one is down, another rejects":     {a: auth.Any(bearer, down, keys), token: "unknown", key: oldKey, err: errDown},
	} {
		t.Run(name, func(t *testing.T) {
			caller, err := c.a.Authenticate(t.Context(), ucp.Credentials{Bearer: c.token, APIKey: c.key}, nil)
			require.ErrorIs(t, err, c.err)
			assert.Equal(t, errors.Is(c.err, invalid), errors.Is(err, invalid))
			assert.Equal(t, c.want, caller)
		})
	}
	assert.Empty(t, both.Issuer())
	assert.Equal(t, issuer, auth.Any(keys, bearer.WithIssuer(issuer), down.WithIssuer("https://second.example")).Issuer())
	assert.PanicsWithValue(t, "auth.Any: an authenticator is nil; check the error of its constructor", func() { auth.Any(keys, nil) })
}

func TestBadAPIKeysFailAtStartUp(t *testing.T) {
	for reason, keys := range map[string][]auth.APIKey{
		"no keys":          nil,
		"no Name":          {{Key: oldKey}},
		"has 0 characters": {{Name: "a"}},
		"16 or more":       {{Name: "a", Key: "old-key-"}},
		"twice":            {{Name: "a", Key: oldKey}, {Name: "b", Key: oldKey}},
	} {
		_, err := auth.APIKeys(keys...)
		require.ErrorContains(t, err, reason)
		require.NotContains(t, err.Error(), oldKey[:8])
	}
}

func ExampleAny() {
	shoppers, err := auth.JWT(auth.JWTConfig{Issuer: "https://login.example.com"})
	if err != nil {
		log.Fatal(err)
	}
	platforms, err := auth.APIKeys(auth.APIKey{Name: "price-watch", Key: "JX5GQ2WDUNRM7TKB3CZH", Scopes: []string{ucp.ScopeCatalogSearch}})
	if err != nil {
		log.Fatal(err)
	}
	either := auth.Any(shoppers, platforms) // for ucpkit.Options.Auth

	caller, _ := either.Authenticate(context.Background(), ucp.Credentials{APIKey: "JX5GQ2WDUNRM7TKB3CZH"}, nil)
	fmt.Println(caller.ClientID, caller.Scopes)
	fmt.Println(either.Issuer())
	// Output:
	// price-watch [dev.ucp.shopping.catalog.search:read]
	// https://login.example.com
}
