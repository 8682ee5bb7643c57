package platform_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestNEG02_FETCH06_Negotiation(t *testing.T) {
	const cart = `"dev.ucp.shopping.cart":`
	r := must(offline(platform.Config{}))
	defer r.Close()
	for name, c := range map[string]struct {
		profile string
		want    []string
	}{
		"no capabilities":    {`{"ucp":{"version":"` + ucp.Version + `"}}`, []string{}},
		"by name":            {profileJSON(ucp.CapOrder, ucp.CapCart, ucp.CapCatalogSearch), []string{ucp.CapCart, ucp.CapOrder}},
		"one parent of two":  {profileJSON(ucp.CapDiscount, ucp.CapCheckout), []string{ucp.CapCheckout, ucp.CapDiscount}},
		"no parent":          {profileJSON(ucp.CapDiscount, ucp.CapOrder), []string{ucp.CapOrder}},
		"a chain":            {profileJSON(pairings, recipes, ucp.CapCart), []string{pairings, recipes, ucp.CapCart}},
		"a chain, no root":   {profileJSON(pairings, recipes), []string{}},
		"other versions":     {withCapabilities(cart + `[{"version":"2026-04-08"},{"version":"2027-01-01"},{}]`), []string{}},
		"among versions":     {withCapabilities(cart + `[{"version":"2027-01-01"},{"version":"V"}]`), []string{ucp.CapCart}},
		"its own schema":     {withCapabilities(cart + `[{"version":"V","schema":"https://ucp.dev/cart.json"}]`), []string{ucp.CapCart}},
		"a foreign schema":   {withCapabilities(cart + `[{"version":"V","schema":"https://other.example/cart.json"}]`), []string{}},
		"a byte-order mark":  {"\ufeff" + profileJSON(ucp.CapCart), []string{ucp.CapCart}},
		"unused, misshapen":  {withCapabilities(`"Odd Name":7,` + cart + `[{"version":"V","spec":3,"extends":{},"config":null}]`), []string{ucp.CapCart}},
		"keys are not a set": {`{"keys":{},"ucp":{"ucp":1,"services":[],"version":"` + ucp.Version + `","capabilities":null}}`, []string{}},
	} {
		p, fault := r.Parse([]byte(c.profile))
		require.Nil(t, fault, name)
		assert.Equal(t, c.want, p.Capabilities, name)
	}
}

func TestSIG02_KeysAndConfigAreKept(t *testing.T) {
	r := must(offline(platform.Config{}))
	defer r.Close()
	key := must(signature.GenerateKey())
	p, fault := r.Parse([]byte(withKeys(withCapabilities(`
		"dev.ucp.shopping.cart":[{"version":"2026-04-08","config":{"n":1}},{"version":"V","config":{"n":2}}],
		"dev.ucp.shopping.buyer_consent":[{"version":"V","config":{"n":3}}]`), key)))
	require.Nil(t, fault)
	assert.Equal(t, []ucp.JWK{{KeyID: "rsa", Type: "RSA"}, key.Public()}, p.Keys)
	assert.Equal(t, map[string]map[string]any{ucp.CapCart: {"n": json.Number("2")}}, p.Config)
}

func TestNEG01_FETCH01_ProfilesThatCannotBeUsed(t *testing.T) {
	r := must(offline(platform.Config{}))
	defer r.Close()
	for profile, want := range map[string]string{
		`{"ucp":{"version":"2026-01-11","capabilities":[{"name":"x"}]}}`: "version_unsupported: The platform's profile is for UCP 2026-01-11",
		``:                                      "ucp.version",
		`<html>internal-detail`:                 "not valid JSON",
		`["internal-detail"]`:                   "ucp.version",
		`{"internal-detail":1}`:                 "ucp.version",
		`{"ucp":{"version":"internal-detail"}}`: "ucp.version",
		`{"keys":[],"keys":["internal-detail"],` + profileJSON()[1:]:                              "no repeated name",
		withOrderConfig(`{"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`):        "profile_malformed",
		`{"ucp":{"version":"` + ucp.Version + `","capabilities":["internal-detail"]}}`:            "as an object",
		withCapabilities(`"dev.ucp.shopping.cart":{"version":"V"}`):                               "dev.ucp.shopping.cart as a list",
		withOrderConfig(`"internal-detail"`):                                                      "config of dev.ucp.shopping.order",
		withOrderConfig(`{"a":"` + strings.Repeat("a", 32<<10) + `"}`):                            "at most 32 KiB",
		withOrderConfig(`{"a":[` + strings.Repeat(`{"a":0},`, 3000) + `0]}`):                      "too much config",
		`{"keys":[` + strings.Repeat(`{"kid":"a"},`, 3000) + `0],` + profileJSON(ucp.CapCart)[1:]: "too many keys",
	} {
		_, fault := r.Parse([]byte(profile))
		require.NotNil(t, fault, want)
		assert.Contains(t, fault.Error(), want)
		assert.NotContains(t, fault.Error(), "internal-detail")
		assert.Equal(t, 422, fault.HTTPStatus())
	}
}

func TestPROF05_CheckSchemaURL(t *testing.T) {
	for schema, ok := range map[string]bool{
		"https://example.com/s.json":               true,
		"https://EXAMPLE.com.:8443/s.json":         true,
		"https://shopping.example.com/s.json":      true,
		"https://recipes.shopping.example.com/":    true,
		"https://x.recipes.shopping.example.com/":  false,
		"https://cdn.example.com/s.json":           false,
		"https://shop.example.com/s.json":          false,
		"https://exam.com/s.json":                  false,
		"https://example.com.other.example/":       false,
		"https://example.com@other.example/s.json": false,
		"https://example.com\\@other.example/":     false,
		"https://user@example.com/s.json":          false,
		"http://example.com/s.json":                false,
		"https://com/s.json":                       false,
		"example.com/s.json":                       false,
		"":                                         false,
	} {
		assert.Equal(t, ok, platform.CheckSchemaURL(recipes, schema) == nil, schema)
	}
	require.Error(t, platform.CheckSchemaURL("10.113.0.203.x", "https://203.0.113.10/s.json"))
	require.Error(t, platform.CheckSchemaURL("com.kiosk.x", "https://\u212aiosk.com/s.json"), "the Kelvin sign lowers to k")
}

func TestFETCH03_Lifetime(t *testing.T) {
	for header, want := range map[[2]string]time.Duration{
		{"", ""}:                                time.Minute,
		{"max-age=5", ""}:                       time.Minute,
		{"max-age=-600", ""}:                    time.Minute,
		{"max-age=600, no-store", ""}:           time.Minute,
		{"no-cache,max-age=600", ""}:            time.Minute,
		{"public, max-age=600", ""}:             10 * time.Minute,
		{`Max-Age="600"`, "soon"}:               10 * time.Minute,
		{"max-age=600", "120"}:                  8 * time.Minute,
		{"max-age=600", "900"}:                  time.Minute,
		{"max-age=99999999999999999999999", ""}: 24 * time.Hour,
	} {
		assert.Equal(t, want, platform.Lifetime(header[0], header[1]), header)
	}
}

func FuzzLifetime(f *testing.F) {
	f.Add(`public, max-age="9223372036854775807"`, "1")
	f.Fuzz(func(t *testing.T, cacheControl, age string) {
		ttl := platform.Lifetime(cacheControl, age)
		assert.True(t, ttl >= time.Minute && ttl <= 24*time.Hour, ttl)
	})
}

func FuzzProfile(f *testing.F) {
	f.Add([]byte(withKeys(profileJSON(pairings, recipes, ucp.CapCart), must(signature.GenerateKey()))))
	f.Add([]byte(withOrderConfig(`{"webhook_url":"https://agent.example/hook","a":[1.5,null,{"b":true}]}`)))
	f.Add([]byte(withCapabilities(`"dev.ucp.shopping.cart":[{"version":"V","schema":"https://ucp.dev./x"}]`)))
	r := must(offline(platform.Config{}))
	defer r.Close()
	f.Fuzz(func(t *testing.T, body []byte) {
		p, fault := r.Parse(body)
		if fault != nil {
			assert.Equal(t, 422, fault.HTTPStatus())
			return
		}
		require.NotNil(t, p.Capabilities)
		call := ucp.Call{Platform: p}
		assert.True(t, !call.Supports(pairings) || call.Supports(recipes) && call.Supports(ucp.CapCart))
		assert.True(t, p.WebhookURL == "" || call.Supports(ucp.CapOrder))
	})
}
