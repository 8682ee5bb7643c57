package auth_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/ucp"
)

const opaque = "an opaque+token&token=other"

func newIntrospection(tb testing.TB, p *provider, cacheFor time.Duration) ucp.Authenticator {
	tb.Helper()
	a, err := auth.Introspection(auth.IntrospectionConfig{
		Issuer: issuer, ClientID: "the:shop", ClientSecret: "s+c%", CacheFor: cacheFor, HTTPClient: p.client(),
	})
	require.NoError(tb, err)
	return a
}

// vouch has the provider say that the opaque token, and no other, is active.
func (p *provider) vouch(changes object) {
	body := with(claims(object{"active": true}), changes)
	p.handle("/ask", func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "the%3Ashop" || password != "s%2Bc%25":
			w.WriteHeader(http.StatusUnauthorized)
		case r.PostFormValue("token") == opaque:
			_ = json.NewEncoder(w).Encode(body)
		default:
			_ = json.NewEncoder(w).Encode(object{"active": false})
		}
	})
}

func TestID03_IntrospectionChecksTheAnswer(t *testing.T) {
	p := newProvider()
	a := newIntrospection(t, p, -1)
	require.Equal(t, issuer, a.Issuer())
	assert.Zero(t, p.count(metadataPath))

	p.vouch(object{"iss": nil, "exp": nil, "token_type": "Bearer"})
	assert.Equal(t, ucp.Caller{Subject: "alice", ClientID: "agent", Scopes: []string{"a", "b"}}, accepted(t, a, opaque))
	rejected(t, a, "another", "not active")
	for reason, list := range badClaims() {
		for _, changes := range list {
			p.vouch(changes)
			rejected(t, a, opaque, reason)
		}
	}
	assert.Equal(t, 1, p.count(metadataPath))
}

func TestIntrospectionOutagesAreNotRemembered(t *testing.T) {
	for reason, spoil := range map[string]func(*provider){
		"answered 401": func(p *provider) { p.fail("/ask", 401) },
		"answered 307": func(p *provider) {
			p.handle("/ask", http.RedirectHandler("/keys", http.StatusTemporaryRedirect).ServeHTTP)
		},
		`"active"`:               func(p *provider) { p.vouch(object{"active": "true"}) },
		"JSON object":            func(p *provider) { p.fail("/ask", 200) },
		"introspection_endpoint": func(p *provider) { p.serve(metadataPath, object{"issuer": issuer}) },
	} {
		p := newProvider()
		a := newIntrospection(t, p, 0)
		spoil(p)
		undecided(t, a, opaque, reason)
		p.serve(metadataPath, metadata(nil))
		p.vouch(nil)
		accepted(t, a, opaque)
	}
}

func TestIntrospectionCachesBrieflyAndNeverPastExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProvider()
		a := newIntrospection(t, p, 0)
		p.vouch(nil)
		accepted(t, a, opaque)
		p.vouch(object{"active": false})
		time.Sleep(9 * time.Second)
		accepted(t, a, opaque)
		time.Sleep(time.Second)
		rejected(t, a, opaque, "not active")
		rejected(t, a, opaque, "not active")
		assert.Equal(t, 2, p.count("/ask"))

		p.vouch(object{"exp": time.Now().Unix() + 5})
		time.Sleep(2 * time.Second)
		accepted(t, a, opaque)
		time.Sleep(3 * time.Second)
		rejected(t, a, opaque, "expired")
	})
}

func TestConcurrentCallersShareOneIntrospection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProvider()
		p.vouch(nil)
		together(t, p, newIntrospection(t, p, 0), opaque)
		assert.Equal(t, 1, p.count("/ask"))
	})
}

func TestMadeUpTokensNeitherFloodTheIssuerNorEvictRealOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProvider()
		p.vouch(nil)
		a := newIntrospection(t, p, time.Hour)
		accepted(t, a, opaque)

		p.slow(time.Second)
		var wg sync.WaitGroup
		for i := range 200 {
			wg.Go(func() { _, _ = present(t, a, "at once "+strconv.Itoa(i)) })
		}
		synctest.Wait()
		assert.Equal(t, 1+64, p.count("/ask"))
		p.slow(0)
		wg.Wait()

		for i := range 10_001 {
			_, _ = present(t, a, strconv.Itoa(i))
		}
		p.fail("/ask", 500)
		accepted(t, a, opaque)
	})
}
