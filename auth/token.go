package auth

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ucpkit/ucpkit/ucp"
)

const (
	maxTokenLength = 16 << 10
	cachedTokens   = 10_000
	// clockSkew is how far the issuer's clock may be ahead. Expiry gets no such grace: an agent
	// that is refused early just refreshes.
	clockSkew = time.Minute
)

func reject(reason string) error { return fmt.Errorf("%w: %s", ucp.ErrInvalidToken, reason) }

// digest stands for a secret in memory, and makes all secrets the same length.
func digest(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// bearer returns a token that is worth checking.
func bearer(creds ucp.Credentials) (string, error) {
	switch {
	case creds.Bearer == "":
		return "", reject("there is no bearer token")
	case len(creds.Bearer) > maxTokenLength:
		return "", reject("it is longer than 16 KiB")
	}
	return string(creds.Bearer), nil
}

// claims is the payload of a JWT, or an introspection response.
type claims map[string]any

func parseClaims(data []byte) (claims, error) {
	var c claims
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber() // as floats, two long numeric subjects could be equal
	if dec.Decode(&c) != nil || c == nil {
		return nil, errors.New("not a JSON object")
	}
	return c, nil
}

func (c claims) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c[name] != nil })
}

func (c claims) text(name string) string {
	switch v := c[name].(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	}
	return ""
}

// list reads a claim that is one string or several.
func (c claims) list(name string) []string {
	var list []string
	items, ok := c[name].([]any)
	if !ok {
		items = []any{c[name]}
	}
	for _, item := range items {
		if s, ok := item.(string); ok {
			list = append(list, s)
		}
	}
	return list
}

// time reads a NumericDate, which is zero if absent.
func (c claims) time(name string) (time.Time, error) {
	if !c.has(name) {
		return time.Time{}, nil
	}
	const year10000 = 253402300800
	seconds, err := json.Number(c.text(name)).Float64()
	if inRange := seconds >= 0 && seconds < year10000; err != nil || !inRange {
		return time.Time{}, reject("its " + name + " is not in seconds since 1970")
	}
	return time.UnixMilli(int64(seconds * 1000)), nil
}

// use reports whether the claims say what the token is for, and if so whether that is access.
func (c claims) use() (stated, access bool) {
	for _, name := range []string{"token_use", "token_type", "typ"} {
		switch strings.ToLower(c.text(name)) {
		case "":
		case "access", "access_token", "bearer":
			stated = true
		default:
			return true, false
		}
	}
	return stated, stated
}

// grant is what a token stands for.
type grant struct {
	caller    ucp.Caller
	audiences []string
	expires   time.Time // zero if not stated
}

// grant checks all that does not depend on the request.
func (c claims) grant() (grant, error) {
	expires, err := c.time("exp")
	if err != nil {
		return grant{}, err
	}
	notBefore, err := c.time("nbf")
	if err != nil {
		return grant{}, err
	}
	stated, access := c.use()
	switch now := time.Now(); {
	case stated && !access:
		return grant{}, reject("it is not a bearer access token")
	case c.has("cnf"):
		return grant{}, reject("it is bound to a key (cnf), and is not valid as a bearer token")
	case !expires.IsZero() && !now.Before(expires):
		return grant{}, reject("it has expired")
	case notBefore.After(now.Add(clockSkew)):
		return grant{}, reject("it is not valid yet")
	}
	return grant{caller: c.caller(), audiences: c.list("aud"), expires: expires}, nil
}

func (c claims) caller() ucp.Caller {
	scopes := c.list("scope")
	if scopes == nil {
		scopes = c.list("scp")
	}
	caller := ucp.Caller{
		Subject:  c.text("sub"),
		ClientID: cmp.Or(c.text("client_id"), c.text("azp"), c.text("cid")),
		Scopes:   slices.Clip(strings.Fields(strings.Join(scopes, " "))),
		Claims:   c,
	}
	// A client that calls for itself is no shopper, or all of its users would share one account.
	if caller.Subject == caller.ClientID || caller.Subject == caller.ClientID+"@clients" {
		caller.Subject = ""
	}
	return caller
}

// callerFor returns the caller if the token is meant for one of the configured audiences or,
// without any, for one of the server's. Clients differ over a final slash.
func (g grant) callerFor(configured, server []string) (ucp.Caller, error) {
	accepted := configured
	if len(accepted) == 0 {
		accepted = server
	}
	for _, want := range accepted {
		for _, got := range g.audiences {
			if strings.TrimSuffix(got, "/") == strings.TrimSuffix(want, "/") {
				return g.caller, nil
			}
		}
	}
	return ucp.Caller{}, reject(fmt.Sprintf("its audience is none of %q", accepted))
}

func checkAudiences(audiences []string) ([]string, error) {
	if slices.Contains(audiences, "") {
		return nil, errors.New("an entry of Audiences is empty; remove it, or leave the list nil to accept the server's URLs")
	}
	return slices.Clone(audiences), nil
}

// cache remembers the grants of recent tokens, by their digests.
type cache struct {
	entries *lru.Cache[[sha256.Size]byte, cached]
}

type cached struct {
	grant grant
	until time.Time
}

func newCache() cache {
	entries, _ := lru.New[[sha256.Size]byte, cached](cachedTokens) // fails only for a size below 1
	return cache{entries}
}

func (c cache) get(key [sha256.Size]byte) (grant, bool) {
	e, ok := c.entries.Get(key)
	return e.grant, ok && time.Now().Before(e.until)
}

// put keeps g until the given time, or its expiry if that is sooner.
func (c cache) put(key [sha256.Size]byte, g grant, until time.Time) {
	if !g.expires.IsZero() && g.expires.Before(until) {
		until = g.expires
	}
	c.entries.Add(key, cached{g, until})
}
