package signature_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// The keys of RFC 9421, appendix B.1.
var (
	rfcP256 = ucp.JWK{
		KeyID: "test-key-ecc-p256", Type: "EC", Curve: "P-256",
		X: "qIVYZVLCrPZHGHjP17CTW0_-D9Lfw0EkjqF7xB4FivA", Y: "Mc4nN9LTDOBhfoUeg8Ye9WedFRhnZXZJA12Qp0zZ6F0",
	}
	rfcEd25519 = ucp.JWK{KeyID: "test-key-ed25519", Type: "OKP", Curve: "Ed25519", X: "JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs"}
)

const (
	rfcThumbprint = "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U"
	rfcURL        = "https://example.com/foo?param=Value&Pet=dog"
)

func rfcPrivate() ed25519.PrivateKey {
	seed, _ := base64.RawURLEncoding.DecodeString("n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU")
	return ed25519.NewKeyFromSeed(seed)
}

func rfcHeader() http.Header {
	return http.Header{
		"Date":           {"Tue, 20 Apr 2021 02:07:55 GMT"},
		"Content-Type":   {"application/json"},
		"Content-Length": {"18"},
		"Content-Digest": {"sha-512=:WZDPaVn/7XgHaAy8pmojAkGWoRx2UFChF41A2svX+TaPm+AbwAgBWnrIiYllu7BNNyealdVLvRwEmTHWXvJwew==:"},
	}
}

func TestSIG01_VectorsOfRFC9421(t *testing.T) {
	for _, v := range []struct {
		section, method, url string
		status               int
		header               http.Header
		key                  ucp.JWK
		label, input, value  string
	}{
		{
			"4.3", http.MethodPost, rfcURL, 0, rfcHeader(), rfcP256, "sig1",
			`("@method" "@authority" "@path" "content-digest" "content-type" "content-length");created=1618884475;keyid="test-key-ecc-p256"`,
			"X5spyd6CFnAG5QnDyHfqoSNICd+BUP4LYMz2Q0JXlb//4Ijpzp+kve2w4NIyqeAuM7jTDX+sNalzA8ESSaHD3A==",
		},
		{
			"B.2.4", http.MethodGet, rfcURL, http.StatusOK, http.Header{
				"Content-Type":   {"application/json"},
				"Content-Length": {"23"},
				"Content-Digest": {"sha-512=:mEWXIS7MaLRuGgxOBdODa3xqM1XdEvxoYhvlCFJ41QJgJc4GTsPp29l5oGX69wWdXymyU0rjJuahq4l5aGgfLQ==:"},
			}, rfcP256, "sig-b24",
			`("@status" "content-type" "content-digest" "content-length");created=1618884473;keyid="test-key-ecc-p256"`,
			"wNmSUAhwb5LxtOtOpNa6W5xj067m5hFrj0XQ4fvpaCLx0NKocgPquLgyahnzDnDAUy5eCdlYUEkLIj+32oiasw==",
		},
		{
			"B.2.6", http.MethodPost, rfcURL, 0, rfcHeader(), rfcEd25519, "sig-b26",
			`("date" "@method" "@path" "@authority" "content-type" "content-length");created=1618884473;keyid="test-key-ed25519"`,
			"wqcAqbmYJ2ji2glfAMaRy4gruYYnx2nEFN2HN6jrnDnQCK1u02Gb04v9EDgwUPiu4A0w6vuQv5lIp5WPpBKRCw==",
		},
		{
			"B.4", http.MethodGet, "https://example.org/demo?name1=Value1&Name2=value2", 0,
			http.Header{"Accept": {"application/json", "*/*"}}, rfcEd25519, "transform",
			`("@method" "@path" "@authority" "accept");created=1618884473;keyid="test-key-ed25519"`,
			"ZT1kooQsEHpZ0I1IjCqtQppOmIqlJPeo7DHR3SoMn0s5JZ1eRGS0A+vyYP9t/LXlh5QMFFQ6cpLt2m0pmj3NDA==",
		},
	} {
		t.Run(v.section, func(t *testing.T) {
			r := httptest.NewRequest(v.method, v.url, nil)
			r.Header = v.header
			r.Header.Set("Signature-Input", v.label+"="+v.input)
			r.Header.Set("Signature", v.label+"=:"+v.value+":")
			assert.True(t, signature.Matches(r, v.status, v.label, v.key))

			if v.key.Type == "OKP" { // These two cover all that UCP asks, of a request with no query or body.
				r.URL.RawQuery = ""
				require.NoError(t, signature.VerifyRequest(r, r.URL.String(), nil, []ucp.JWK{rfcP256, rfcEd25519}))
			}
			r.Header.Set("Content-Type", "text/plain")
			r.Header.Set("Accept", "*/*, application/json")
			assert.False(t, signature.Matches(r, v.status, v.label, v.key))
		})
	}
}

// The RFC has no example for P-384, so OpenSSL signed the base of its test request.
func TestSIG01_P384SignedByOpenSSL(t *testing.T) {
	keys := []ucp.JWK{{
		KeyID: "openssl-p384", Type: "EC", Curve: "P-384",
		X: "xDaVZxR-ED3oJMb-EYwJhX8bWiAsRog8ud5EbfkVE6z7MyMCvNdg16eVLC_wyavr",
		Y: "BFkk6DV_9zx3UV2WN7uHIp1_1-tVV2BMobwpfacchrxFAOElqlNyPpRhFhjzk5RW",
	}}
	r := httptest.NewRequest(http.MethodPost, rfcURL, nil)
	r.Header = http.Header{
		"Content-Type":    {"application/json"},
		"Content-Digest":  {"sha-256=:X48E9qOokqqrvdts8nOJRJN3OWDUoyWxBf7kbu9DBPE=:"},
		"Signature-Input": {`a=("@method" "@authority" "@path" "@query" "content-digest" "content-type");created=1618884473;keyid="openssl-p384"`},
		"Signature": {"a=:kFGg01V0YVa2Ifrn/4ekIEeL3BzqHthr3BjDSZkIXC3PMwpassOSEZgCz1hoPIIU" +
			"j9Ik26Gm4tqEIvaNucCRit+9KS94q6HplrwQ9jt7abEFs5yl3rB+hNhgVHfdmNLF:"},
	}
	require.NoError(t, signature.VerifyRequest(r, rfcURL, []byte(`{"hello": "world"}`), keys))
}
