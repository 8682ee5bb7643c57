package auth_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestKeysAreFound(t *testing.T) {
	key := newKey(t, "k")
	p := newProvider(key)
	p.fail(metadataPath, http.StatusNotFound)
	accepted(t, newJWT(t, p, auth.JWTConfig{JWKSURL: "https://login.example/keys"}), sign(t, key, nil))
	assert.Zero(t, p.count(metadataPath))

	p.serve(openIDPath, metadata(nil))
	accepted(t, newJWT(t, p, auth.JWTConfig{}), sign(t, key, nil))

	p.serve("/.well-known/openid-configuration", metadata(object{"issuer": "https://login.example/"}))
	a, err := auth.JWT(auth.JWTConfig{Issuer: "https://login.example/", HTTPClient: p.client()})
	require.NoError(t, err)
	accepted(t, a, sign(t, key, object{"iss": "https://login.example/"}))
}

func TestABrokenIssuerIsAnOutage(t *testing.T) {
	key := newKey(t, "k")
	for reason, spoil := range map[string]func(*provider){
		"answered 500":     func(p *provider) { p.fail("/keys", 500) },
		"equal it exactly": func(p *provider) { p.serve(metadataPath, metadata(object{"issuer": "https://evil.example"})) },
		"must be an https": func(p *provider) { p.serve(metadataPath, metadata(object{"jwks_uri": "http://login.example/keys"})) },
		"expected JSON":    func(p *provider) { p.serve("/keys", "<html>") },
		"not a JWKS":       func(p *provider) { p.serve("/keys", object{}) },
		"1 MiB":            func(p *provider) { p.serve("/keys", strings.Repeat("x", 1<<20)) },
		"answered 302":     func(p *provider) { p.handle("/keys", http.RedirectHandler(metadataPath, http.StatusFound).ServeHTTP) },
	} {
		p := newProvider(key)
		spoil(p)
		a := newJWT(t, p, auth.JWTConfig{})
		rejected(t, a, sign(t, key, object{"exp": 1}), "expired")
		assert.Zero(t, p.count(metadataPath), "neither start-up nor a bad token may need the issuer")
		for range 5 { // more than may be fetched
			undecided(t, a, sign(t, key, nil), reason)
		}
	}
}

func TestKeysRotate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, next := newKey(t, "old"), newKey(t, "next")
		p := newProvider(old)
		a, token := newJWT(t, p, auth.JWTConfig{}), sign(t, old, nil)
		accepted(t, a, token)

		p.publish(old, next)
		accepted(t, a, sign(t, next, nil))
		accepted(t, a, sign(t, old, nil))
		assert.Equal(t, 2, p.count("/keys"))

		p.publish(next)
		time.Sleep(6 * time.Minute)
		rejected(t, a, token, "signature")
	})
}

func TestMadeUpKeyIDsCauseFewFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, next := newKey(t, "k"), newKey(t, "next")
		p := newProvider(key)
		a := newJWT(t, p, auth.JWTConfig{})
		for i := range 600 { // for a minute
			forged := key
			forged.KeyID = strconv.Itoa(i)
			rejected(t, a, sign(t, forged, nil), "signature")
			time.Sleep(100 * time.Millisecond)
		}
		assert.LessOrEqual(t, p.count("/keys"), 15)

		p.publish(next)
		time.Sleep(5 * time.Second)
		accepted(t, a, sign(t, next, nil))
	})
}

func TestKnownKeysOutlastAHungIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := newKey(t, "k")
		p := newProvider(key)
		a := newJWT(t, p, auth.JWTConfig{})
		accepted(t, a, sign(t, key, nil))

		p.slow(time.Hour)
		for _, wait := range []time.Duration{2 * time.Second, 0} { // on the test's own clock
			time.Sleep(time.Hour)
			start := time.Now()
			accepted(t, a, sign(t, key, nil))
			assert.Equal(t, wait, time.Since(start))
		}
		rejected(t, a, sign(t, newKey(t, "k"), nil), "signature")
		undecided(t, a, sign(t, newKey(t, "new"), nil), "deadline")

		time.Sleep(24 * time.Hour)
		undecided(t, a, sign(t, key, nil), "deadline")
		p.slow(0)
		accepted(t, a, sign(t, key, nil))
	})
}

// together has 50 callers present a token while the first, who started the work, gives up.
func together(t *testing.T, p *provider, a ucp.Authenticator, token string) {
	t.Helper()
	p.slow(time.Second)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := a.Authenticate(ctx, ucp.Credentials{Bearer: ucp.Secret(token)}, nil)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			_, err := present(t, a, token)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, 1, p.count(metadataPath))
}

func TestConcurrentCallersShareOneFetchOfKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := newKey(t, "k")
		p := newProvider(key)
		together(t, p, newJWT(t, p, auth.JWTConfig{}), sign(t, key, nil))
		assert.Equal(t, 1, p.count("/keys"))
	})
}
