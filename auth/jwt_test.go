package auth_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/ucp"
)

func newJWT(tb testing.TB, p *provider, cfg auth.JWTConfig) ucp.Authenticator {
	tb.Helper()
	cfg.Issuer, cfg.HTTPClient = issuer, p.client()
	a, err := auth.JWT(cfg)
	require.NoError(tb, err)
	return a
}

func TestJWTReadsClaimsAsProvidersWriteThem(t *testing.T) {
	key := newKey(t, "k")
	a := newJWT(t, newProvider(key), auth.JWTConfig{})
	require.Equal(t, issuer, a.Issuer())
	for name, c := range map[string]struct {
		changes object
		subject string
	}{
		"RFC 9068":               {nil, "alice"},
		"scope as a list":        {object{"scope": []string{"a", "b"}}, "alice"},
		"scp as a list, cid":     {object{"scope": nil, "scp": []string{"a", "b"}, "client_id": nil, "cid": "agent"}, "alice"},
		"scp as a string, azp":   {object{"scope": nil, "scp": " a  b", "client_id": nil, "azp": "agent"}, "alice"},
		"several audiences":      {object{"aud": []string{"other", shop}}, "alice"},
		"a final slash":          {object{"aud": "https://shop.example/"}, "alice"},
		"a fast clock":           {object{"nbf": time.Now().Add(30 * time.Second).Unix()}, "alice"},
		"a fraction of a second": {object{"exp": float64(time.Now().Unix()) + 600.5}, "alice"},
		"stated use and a nonce": {object{"typ": "Bearer", "nonce": "n"}, "alice"},
		"another case of sub":    {object{"SUB": "mallory", "Sub": "mallory"}, "alice"},
		"a numeric subject":      {object{"sub": json.Number("9007199254740993")}, "9007199254740993"},
		"a client for itself":    {object{"sub": "agent"}, ""},
		"the same, suffixed":     {object{"sub": "agent@clients"}, ""},
		"no subject":             {object{"sub": nil}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, ucp.Caller{Subject: c.subject, ClientID: "agent", Scopes: []string{"a", "b"}}, accepted(t, a, sign(t, key, c.changes)))
		})
	}
	caller, err := present(t, a, signAs(t, key, "application/AT+JWT", object{"tier": "gold", "nonce": "n"}))
	require.NoError(t, err)
	assert.Equal(t, "gold", caller.Claims["tier"])
}

// badClaims are rejected however they arrive, by reason.
func badClaims() map[string][]object {
	now := time.Now()
	return map[string][]object{
		"expired":       {{"exp": now.Add(-time.Second).Unix()}, {"exp": 0}},
		"seconds since": {{"exp": now.UnixMilli()}, {"exp": "soon"}, {"exp": "NaN"}, {"exp": true}, {"nbf": -1}},
		"not valid yet": {{"nbf": now.Add(time.Hour).Unix()}},
		"issuer":        {{"iss": issuer + "/"}, {"iss": "https://evil.example"}},
		"audience":      {{"aud": "https://other.example"}, {"aud": nil}, {"aud": []string{}}, {"aud": shop + "/more"}, {"aud": ""}},
		"access token":  {{"token_use": "id"}, {"typ": "Refresh"}, {"token_type": "Bearer", "token_use": "refresh_token"}},
		"bound to":      {{"cnf": object{"jkt": "x"}}},
	}
}

func TestID03_JWTRejectsBadClaims(t *testing.T) {
	key := newKey(t, "k")
	a, cases := newJWT(t, newProvider(key), auth.JWTConfig{}), badClaims()
	cases["no expiry"] = []object{{"exp": nil}}
	cases["not exactly"] = []object{{"iss": nil}}
	cases["not an access token"] = []object{{"nonce": "n"}, {"at_hash": "h"}, {"scope": nil, "client_id": nil, "azp": "agent"}}
	cases["16 KiB"] = []object{{"padding": strings.Repeat("x", 16<<10)}}
	for reason, list := range cases {
		for _, changes := range list {
			token := sign(t, key, changes)
			rejected(t, a, token, reason)
			rejected(t, a, token, reason) // and not from the cache either
		}
	}
	rejected(t, a, signAs(t, key, "logout+jwt", nil), "not an access token")
	rejected(t, a, signBytes(t, key, "JWT", []byte("[]")), "payload")
	rejected(t, a, "", "no bearer token")
}

func TestJWTRejectsForgeries(t *testing.T) {
	key := newKey(t, "k")
	a := newJWT(t, newProvider(key), auth.JWTConfig{})
	good := sign(t, key, nil)
	accepted(t, a, good)
	parts, other := strings.Split(good, "."), strings.Split(sign(t, key, object{"sub": "bob"}), ".")
	public, err := x509.MarshalPKIXPublicKey(key.Public().Key)
	require.NoError(t, err)

	none := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","kid":"k"}`))
	rejected(t, a, none+"."+parts[1]+".", "algorithm")
	rejected(t, a, sign(t, jose.JSONWebKey{Key: public, KeyID: "k", Algorithm: "HS256"}, nil), "algorithm")
	rejected(t, a, "opaque", "not a JWT")
	rejected(t, a, parts[0]+"."+other[1]+"."+parts[2], "signature")
	rejected(t, a, parts[0]+"."+parts[1]+".", "signature")
	for _, id := range []string{"k", "unknown", ""} {
		rejected(t, a, sign(t, newKey(t, id), nil), "signature")
	}
}

func TestJWTKeysAndAlgorithms(t *testing.T) {
	strong, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	_, edwards, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	rs := jose.JSONWebKey{Key: strong, KeyID: "rs", Algorithm: "RS256"}
	ed := jose.JSONWebKey{Key: edwards, Algorithm: "EdDSA"} // with no id
	short := jose.JSONWebKey{Key: weak, KeyID: "short", Algorithm: "RS256"}
	encrypting := newKey(t, "enc")
	encrypting.Use = "enc"
	p := newProvider(rs, ed, short, encrypting)

	a := newJWT(t, p, auth.JWTConfig{})
	accepted(t, a, sign(t, rs, nil))
	accepted(t, a, sign(t, ed, nil))
	rejected(t, a, sign(t, short, nil), "signature")
	rejected(t, a, sign(t, encrypting, nil), "signature")
	rejected(t, a, sign(t, jose.JSONWebKey{Key: strong, KeyID: "rs", Algorithm: "PS256"}, nil), "signature")

	a = newJWT(t, p, auth.JWTConfig{Algorithms: []string{"EdDSA"}})
	accepted(t, a, sign(t, ed, nil))
	rejected(t, a, sign(t, rs, nil), "algorithm")
}

func TestJWTAudiences(t *testing.T) {
	key := newKey(t, "k")
	a := newJWT(t, newProvider(key), auth.JWTConfig{Audiences: []string{"api://shop"}})
	accepted(t, a, sign(t, key, object{"aud": "api://shop"}))
	rejected(t, a, sign(t, key, nil), "api://shop")

	a, token := newJWT(t, newProvider(key), auth.JWTConfig{}), sign(t, key, nil)
	accepted(t, a, token)
	for _, otherServer := range [][]string{{"https://other.example"}, nil} {
		_, err := a.Authenticate(t.Context(), ucp.Credentials{Bearer: ucp.Secret(token)}, otherServer)
		require.ErrorIs(t, err, ucp.ErrInvalidToken)
	}
}

func TestID03_ACachedJWTExpiresAndCanBeRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			revoked bool
			failure error
			key     = newKey(t, "k")
		)
		a := newJWT(t, newProvider(key), auth.JWTConfig{Revoked: func(_ context.Context, c ucp.Caller) (bool, error) {
			return revoked && c.Claims["jti"] == "1", failure
		}})
		first, second := sign(t, key, object{"jti": "1"}), sign(t, key, object{"exp": time.Now().Unix() + 5})
		accepted(t, a, first)
		accepted(t, a, second)

		revoked = true
		rejected(t, a, first, "revoked")
		accepted(t, a, second)
		failure = errors.New("the list is down")
		undecided(t, a, second, "the list is down")
		time.Sleep(5 * time.Second)
		rejected(t, a, second, "expired")
	})
}

func TestBadConfigurationsNameTheField(t *testing.T) {
	for _, bad := range []string{"", "login.example", "http://login.example", "https://", "https://u:p@login.example", issuer + "?a", "https://login.example" + openIDPath} {
		a, err := auth.JWT(auth.JWTConfig{Issuer: bad})
		require.ErrorContains(t, err, "Issuer", bad)
		require.Nil(t, a)
	}
	for field, cfg := range map[string]auth.JWTConfig{
		"JWKSURL":   {JWKSURL: "http://login.example/keys"},
		"Audiences": {Audiences: []string{""}},
		`"HS256"`:   {Algorithms: []string{"HS256"}},
		`"none"`:    {Algorithms: []string{"ES256", "none"}},
	} {
		cfg.Issuer = issuer
		_, err := auth.JWT(cfg)
		require.ErrorContains(t, err, field)
	}
	for field, cfg := range map[string]auth.IntrospectionConfig{
		"Issuer":       {ClientID: "c", ClientSecret: "s"},
		"ClientSecret": {Issuer: issuer, ClientID: "c"},
		"Endpoint":     {Issuer: issuer, ClientID: "c", ClientSecret: "s", Endpoint: "http://login.example/ask"},
	} {
		_, err := auth.Introspection(cfg)
		require.ErrorContains(t, err, field)
	}
}

// The claims are signed, so that they get past the signature to all that reads them.
func FuzzJWTClaims(f *testing.F) {
	for _, list := range badClaims() {
		seed, _ := json.Marshal(claims(list[0]))
		f.Add(seed)
	}
	good, _ := json.Marshal(claims(nil))
	f.Add(good)
	key := newKey(f, "k")
	a := newJWT(f, newProvider(key), auth.JWTConfig{})
	f.Fuzz(func(t *testing.T, payload []byte) {
		_, err := present(t, a, string(payload))
		require.ErrorIs(t, err, ucp.ErrInvalidToken)
		caller, err := present(t, a, signBytes(t, key, "JWT", append([]byte(" "), payload...)))
		if err != nil {
			require.ErrorIs(t, err, ucp.ErrInvalidToken)
			return
		}
		require.Equal(t, issuer, caller.Claims["iss"])
		require.NotNil(t, caller.Claims["exp"])
		require.NotNil(t, caller.Claims["aud"])
	})
}

func BenchmarkJWT(b *testing.B) {
	key := newKey(b, "k")
	for name, tokens := range map[string]int{"repeated": 1, "new": 12_000} { // more than the cache holds
		b.Run(name, func(b *testing.B) {
			a, list := newJWT(b, newProvider(key), auth.JWTConfig{}), make([]ucp.Credentials, tokens)
			for i := range list {
				list[i].Bearer = ucp.Secret(sign(b, key, nil))
			}
			for i := 0; b.Loop(); i++ {
				if _, err := a.Authenticate(b.Context(), list[i%tokens], []string{shop}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
