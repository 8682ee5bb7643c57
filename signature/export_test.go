package signature

import (
	"net/http"

	"github.com/dunglas/httpsfv"

	"github.com/ucpkit/ucpkit/ucp"
)

// Matches checks one signature by RFC 9421 alone, without UCP's rules on what it covers and on
// the digest, which the RFC's examples do not follow. The message is r if status is zero.
func Matches(r *http.Request, status int, label string, jwk ucp.JWK) bool {
	m := newRequest(r, "https", r.Host, r.URL.EscapedPath(), nil)
	if status != 0 {
		m = newResponse(r.Header, status, nil)
	}
	inputs, _ := m.dictionary(headerInput)
	values, _ := m.dictionary(headerSignature)
	input, _ := inputs.Get(label)
	base, err := m.base(input.(httpsfv.InnerList))
	key, keyErr := parseKey(jwk)
	return err == nil && keyErr == nil && key.verify(base, byteSequence(values, label))
}
