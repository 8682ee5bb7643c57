package signature_test

import (
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	shopURL = "https://shop.example/ucp/carts"
	agent   = `profile="https://platform.example/.well-known/ucp"`
)

func codeOf(tb testing.TB, err error) ucp.Code {
	tb.Helper()
	if err == nil {
		return ""
	}
	var fault *ucp.Error
	require.ErrorAs(tb, err, &fault)
	return fault.Code
}

// received is a request as its verifier has it.
type received struct {
	*http.Request
	public string
	body   []byte
	keys   []ucp.JWK
}

func (r *received) verify(mustCover ...string) error {
	return signature.VerifyRequest(r.Request, r.public, r.body, r.keys, mustCover...)
}

func signedBy(key *signature.Key) *received {
	r := &received{must(http.NewRequest(http.MethodPost, shopURL+"?v=1", nil)), shopURL, []byte(`{"line_items": []}`), []ucp.JWK{key.Public()}}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("UCP-Agent", agent)
	r.Header.Set("Idempotency-Key", "0b0f6c1e-8f0c-4f43-9d5b-6f1f4f0c2a11")
	return must(r, key.SignRequest(r.Request, r.body))
}

func digest(body []byte) string {
	sum := sha256.Sum256(body)
	return "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
}

func TestSIG04_WhatARequestSignatureCovers(t *testing.T) {
	r := signedBy(must(signature.NewKey("k", rfcPrivate())))
	assert.Regexp(t, `^sig1=\("@method" "@authority" "@path" "@query" "ucp-agent" "idempotency-key" "content-digest" "content-type"\);created=\d+;keyid="k"$`,
		r.Header.Get("Signature-Input"))
	assert.Equal(t, digest(r.body), r.Header.Get("Content-Digest"))
}

func TestSIG08_AnyChangeIsRefusedWithItsCode(t *testing.T) {
	set := func(name, value string) func(*received) { return func(r *received) { r.Header.Set(name, value) } }
	del := func(name string) func(*received) { return func(r *received) { r.Header.Del(name) } }
	const invalid = ucp.CodeSignatureInvalid
	for alg, signer := range signers() {
		key := must(signature.NewKey("k", signer))
		for name, c := range map[string]struct {
			change func(*received)
			want   ucp.Code
		}{
			"nothing":              {func(*received) {}, ""},
			"an unsigned header":   {set("Request-Id", "1"), ""},
			"a proxy's rewriting":  {func(r *received) { r.Host, r.URL.Host, r.URL.Path = "app:8080", "", "/carts" }, ""},
			"the host's spelling":  {func(r *received) { r.public = "https://SHOP.example:443/ucp/carts" }, ""},
			"padding in the key":   {func(r *received) { r.keys[0].X += "=" }, ""},
			"an unknown key first": {func(r *received) { r.keys = append([]ucp.JWK{{KeyID: "k", Type: "RSA"}}, r.keys...) }, ""},
			"body":                 {func(r *received) { r.body = []byte(`{"line_items":[]}`) }, ucp.CodeDigestMismatch},
			"body removed":         {func(r *received) { r.body = nil }, ucp.CodeDigestMismatch},
			"digest removed":       {del("Content-Digest"), ucp.CodeDigestMismatch},
			"digest not sha-256":   {set("Content-Digest", rfcHeader().Get("Content-Digest")), ucp.CodeDigestMismatch},
			"body and digest":      {func(r *received) { r.body = []byte("{}"); r.Header.Set("Content-Digest", digest(r.body)) }, invalid},
			"method":               {func(r *received) { r.Method = http.MethodPut }, invalid},
			"path":                 {func(r *received) { r.public += "/1/cancel" }, invalid},
			"path's escaping":      {func(r *received) { r.public = "https://shop.example/ucp%2Fcarts" }, invalid},
			"host":                 {func(r *received) { r.public = "https://other.example/ucp/carts" }, invalid},
			"port":                 {func(r *received) { r.public = "https://shop.example:8443/ucp/carts" }, invalid},
			"query":                {func(r *received) { r.URL.RawQuery = "v=2" }, invalid},
			"query removed":        {func(r *received) { r.URL.RawQuery = "" }, invalid},
			"content type":         {set("Content-Type", "text/plain"), invalid},
			"agent":                {set("UCP-Agent", `profile="https://other.example/"`), invalid},
			"a second agent":       {func(r *received) { r.Header.Add("UCP-Agent", `profile="https://other.example/"`) }, invalid},
			"idempotency key":      {set("Idempotency-Key", "another"), invalid},
			"idempotency removed":  {del("Idempotency-Key"), invalid},
			"Signature-Agent":      {set("Signature-Agent", `sig1="https://other.example"`), invalid},
			"another key":          {func(r *received) { r.keys[0] = must(signature.NewKey("k", ecKey(elliptic.P256()))).Public() }, invalid},
			"a broken key":         {func(r *received) { r.keys[0].X = "AAAA" }, invalid},
			"another label":        {func(r *received) { r.Header.Set("Signature", "x"+r.Header.Get("Signature")) }, invalid},
			"garbled input":        {set("Signature-Input", `sig1=("@method"`), invalid},
			"input not a list":     {set("Signature-Input", `sig1=1;keyid="k"`), invalid},
			"no signature":         {del("Signature"), ucp.CodeSignatureMissing},
			"empty input":          {set("Signature-Input", " "), ucp.CodeSignatureMissing},
			"kid":                  {func(r *received) { r.keys[0].KeyID = "other" }, ucp.CodeKeyNotFound},
			"key for encryption":   {func(r *received) { r.keys[0].Use = "enc" }, ucp.CodeKeyNotFound},
			"key not to verify":    {func(r *received) { r.keys[0].Operations = []string{"sign"} }, ucp.CodeKeyNotFound},
			"key type":             {func(r *received) { r.keys[0].Type = "RSA" }, ucp.CodeAlgorithmUnsupported},
			"key's curve":          {func(r *received) { r.keys[0].Curve = "secp256k1" }, ucp.CodeAlgorithmUnsupported},
			"key's alg":            {func(r *received) { r.keys[0].Algorithm = "HS256" }, ucp.CodeAlgorithmUnsupported},
		} {
			r := signedBy(key)
			c.change(r)
			assert.Equal(t, c.want, codeOf(t, r.verify()), "%s, changing %s", alg, name)
		}
	}
}

// About one ECDSA signature in 128 has a short r or s.
func TestSIG01_ECDSAIsFixedWidthAndNeverDER(t *testing.T) {
	key := must(signature.GenerateKey())
	for range 1000 {
		require.NoError(t, signedBy(key).verify())
	}
	r := signedBy(key)
	r.Header.Set("Signature", "sig1=:"+base64.StdEncoding.EncodeToString(make([]byte, 71))+":")
	require.ErrorContains(t, r.verify(), "never DER")
}

// byHand adds a signature over the base that has those lines, built without the package.
func byHand(r *received, label, params string, lines ...string) {
	var names []string
	for _, line := range lines {
		name, _, _ := strings.Cut(line, ": ")
		names = append(names, name)
	}
	input := "(" + strings.Join(names, " ") + ")" + params
	base := strings.Join(lines, "\n") + "\n\"@signature-params\": " + input
	r.Header.Add("Signature-Input", label+"="+input)
	r.Header.Add("Signature", label+"=:"+base64.StdEncoding.EncodeToString(ed25519.Sign(rfcPrivate(), []byte(base)))+":")
}

const keyID = `;keyid="test-key-ed25519"`

func unsignedGET() *received {
	byThumbprint := rfcEd25519
	byThumbprint.KeyID = rfcThumbprint
	return &received{must(http.NewRequest(http.MethodGet, shopURL, nil)), shopURL, nil, []ucp.JWK{rfcEd25519, byThumbprint}}
}

func target(more ...string) []string {
	return append([]string{`"@method": GET`, `"@authority": shop.example`, `"@path": /ucp/carts`}, more...)
}

func TestSIG04_ASignatureThatCoversLessIsRefused(t *testing.T) {
	body := []byte("{}")
	all := target(`"@query": ?a=b`, `"ucp-agent": `+agent, `"signature-agent": s="https://a.example"`, `"idempotency-key": k`,
		`"content-digest": `+digest(body), `"content-type": application/json`)
	request := func(lines []string) *received {
		r := unsignedGET()
		r.body, r.URL.RawQuery = body, "a=b"
		for _, line := range all[4:] {
			name, value, _ := strings.Cut(line, ": ")
			r.Header.Set(strings.Trim(name, `"`), value)
		}
		byHand(r, "s", keyID, lines...)
		return r
	}
	require.NoError(t, request(all).verify())
	for i, line := range all {
		name, _, _ := strings.Cut(line, ": ")
		err := request(append(all[:i:i], all[i+1:]...)).verify()
		assert.Equal(t, ucp.CodeSignatureInvalid, codeOf(t, err))
		require.ErrorContains(t, err, "must cover "+name)
	}
	part := slices.Clone(all)
	part[4] = `"ucp-agent";key="profile": "https://platform.example/.well-known/ucp"`
	require.ErrorContains(t, request(part).verify(), `must cover "ucp-agent"`)
	require.ErrorContains(t, request(all).verify("Webhook-Id"), `must cover "webhook-id"`)
}

func TestSIG09_ParametersAndComponents(t *testing.T) {
	now := time.Now().Unix()
	for name, c := range map[string]struct {
		params string
		more   []string
		want   string
	}{
		"no created":     {keyID, nil, ""},
		"old and nonce":  {`;created=1;nonce="n"` + keyID, nil, ""},
		"expires later":  {fmt.Sprint(keyID, ";expires=", now+3600), nil, ""},
		"expired":        {fmt.Sprint(keyID, ";expires=", now-2), nil, "expires"},
		"expires quoted": {keyID + `;expires="never"`, nil, "expires"},
		"the key's alg":  {keyID + `;alg="ed25519"`, nil, ""},
		"another alg":    {keyID + `;alg="hmac-sha256"`, nil, "algorithm_unsupported"},
		"no keyid":       {";created=1", nil, "keyid"},
		"derived": {keyID, []string{
			`"@query": ?`, `"@scheme": https`, `"@target-uri": ` + shopURL, `"@request-target": /ucp/carts`, `"host": shop.example`,
		}, ""},
		"a repeat":      {keyID, []string{`"@method": GET`}, "listed twice"},
		"a status":      {keyID, []string{`"@status": 0`}, "not in the message"},
		"absent header": {keyID, []string{`"date": `}, "not in the message"},
		"upper case":    {keyID, []string{`"Host": shop.example`}, "lower case"},
		"unknown":       {keyID, []string{`"@signature-params": x`}, "not supported"},
		"a flag":        {keyID, []string{`"host";bs: shop.example`}, "not supported"},
	} {
		r := unsignedGET()
		byHand(r, "s", c.params, target(c.more...)...)
		if c.want == "" {
			require.NoError(t, r.verify(), name)
		} else {
			require.ErrorContains(t, r.verify(), c.want, name)
		}
	}
}

func TestSIG05_WebBotAuth(t *testing.T) {
	request := func(params, member string) *received {
		r := unsignedGET()
		r.Header.Set("Signature-Agent", `other="https://b.example",   bot="https://a.example/keys";type=jwks_uri`)
		byHand(r, "bot", params, target(member)...)
		return r
	}
	const own, tag = `"signature-agent";key="bot": "https://a.example/keys";type=jwks_uri`, `;tag="web-bot-auth"`
	const thumbprint = `;keyid="` + rfcThumbprint + `"`
	require.NoError(t, request(thumbprint+tag, own).verify())
	require.ErrorContains(t, request(keyID+tag, own).verify(), "thumbprint")
	require.ErrorContains(t, request(thumbprint+`;tag="payments"`, own).verify(), "another purpose")
	require.ErrorContains(t, request(thumbprint+tag, `"signature-agent";key="other": "https://b.example"`).verify(), `must cover "signature-agent"`)
}

func TestSIG05_OneGoodSignatureSuffices(t *testing.T) {
	r := unsignedGET()
	byHand(r, "tagged", keyID+`;tag="cdn"`, target()...)
	byHand(r, "wrong", keyID, `"@method": PUT`, `"@authority": shop.example`, `"@path": /ucp/carts`)
	assert.Equal(t, ucp.CodeSignatureInvalid, codeOf(t, r.verify()))
	byHand(r, "unknown", `;keyid="new"`, target()...)
	byHand(r, "short", keyID, `"@method": GET`)
	assert.Equal(t, ucp.CodeKeyNotFound, codeOf(t, r.verify()), "newer keys might mend it")
	byHand(r, "good", keyID, target()...)
	require.NoError(t, r.verify())
}

func TestWorkPerMessageIsBounded(t *testing.T) {
	r := unsignedGET()
	for i := range 8 {
		byHand(r, fmt.Sprint("s", i), keyID, target()...)
	}
	require.NoError(t, r.verify())
	byHand(r, "ninth", keyID, target()...)
	require.ErrorContains(t, r.verify(), "more than 8 signatures")

	r = unsignedGET()
	byHand(r, "s", keyID+`;nonce="`+strings.Repeat("n", 8<<10)+`"`, target()...)
	require.ErrorContains(t, r.verify(), "longer than")

	r = unsignedGET()
	lines := target()
	for i := range 62 {
		r.Header.Set(fmt.Sprint("H", i), "v")
		lines = append(lines, fmt.Sprintf(`"h%d": v`, i))
	}
	byHand(r, "s", keyID, lines...)
	require.ErrorContains(t, r.verify(), "more than 64 components")
}

func TestPathIsVerifiedAsWritten(t *testing.T) {
	for _, path := range []string{"/carts/a%2Fb", "/carts/%7e", "/carts/a|b", "/carts/a%20b", "//carts/../x"} {
		r := unsignedGET()
		r.public = "https://shop.example" + path
		byHand(r, "s", keyID, `"@method": GET`, `"@authority": shop.example`, `"@path": `+path)
		require.NoError(t, r.verify(), path)
	}
	r := unsignedGET()
	r.public = "/ucp/carts"
	require.ErrorContains(t, r.verify(), "absolute URL")
}

func TestSigningAgainReplacesTheSignature(t *testing.T) {
	key := must(signature.GenerateKey())
	r := signedBy(must(signature.GenerateKey()))
	r.body, r.keys = nil, []ucp.JWK{key.Public()}
	require.NoError(t, key.SignRequest(r.Request, nil, "Content-Type", "ucp-agent"))
	require.NoError(t, r.verify("content-type"))
	assert.Len(t, r.Header["Signature"], 1)
	assert.Empty(t, r.Header["Content-Digest"])
}

func TestSIG10_Responses(t *testing.T) {
	for _, signer := range signers() {
		key := must(signature.NewKey("k", signer))
		keys, body := []ucp.JWK{key.Public()}, []byte(`{"id":"1"}`)
		header := http.Header{"Content-Type": {"application/json"}}
		assert.False(t, signature.Present(header))
		assert.Equal(t, ucp.CodeSignatureMissing, codeOf(t, signature.VerifyResponse(header, 201, body, keys)))

		require.NoError(t, key.SignResponse(header, 201, body))
		assert.True(t, signature.Present(header))
		assert.Contains(t, header.Get("Signature-Input"), `("@status" "content-digest" "content-type")`)
		require.NoError(t, signature.VerifyResponse(header, 201, body, keys))
		assert.Equal(t, ucp.CodeSignatureInvalid, codeOf(t, signature.VerifyResponse(header, 200, body, keys)))
		assert.Equal(t, ucp.CodeDigestMismatch, codeOf(t, signature.VerifyResponse(header, 201, []byte("{}"), keys)))
	}
}

// Whatever the signature's headers say, they never vouch for a path that was not signed.
func FuzzVerifyRequest(f *testing.F) {
	key := must(signature.NewKey("k", rfcPrivate()))
	good := signedBy(key).Header
	f.Add(good.Get("Signature-Input"), good.Get("Signature"), good.Get("Content-Digest"))
	f.Add(`a=("@method" "content-digest";key="x" 1 ?0 @1 %"a");keyid=:AA==:;tag=1.5, b`, "a=(), b=::", "x=(1 2);y")
	f.Add(`sig1=();expires=-1;keyid="k";alg=k`, "sig1=:AAAA:", "sha-256=1")
	f.Fuzz(func(t *testing.T, input, value, digest string) {
		r := signedBy(key)
		r.public += "/other"
		r.Header["Signature-Input"], r.Header["Signature"], r.Header["Content-Digest"] = []string{input}, []string{value}, []string{digest}
		err := r.verify()
		require.Contains(t, []ucp.Code{
			ucp.CodeSignatureMissing, ucp.CodeSignatureInvalid, ucp.CodeKeyNotFound, ucp.CodeDigestMismatch, ucp.CodeAlgorithmUnsupported,
		}, codeOf(t, err))
		assert.Less(t, len(err.Error()), 500)
	})
}

func BenchmarkRequest(b *testing.B) {
	for alg, signer := range signers() {
		key := must(signature.NewKey("k", signer))
		r := signedBy(key)
		b.Run(alg+"/sign", func(b *testing.B) {
			for b.Loop() {
				must(0, key.SignRequest(r.Request, r.body))
			}
		})
		b.Run(alg+"/verify", func(b *testing.B) {
			for b.Loop() {
				must(0, r.verify())
			}
		})
	}
}
