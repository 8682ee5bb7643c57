package signature

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/dunglas/httpsfv"

	"github.com/ucpkit/ucpkit/ucp"
)

// Present reports whether a message claims to be signed.
func Present(header http.Header) bool {
	return len(header[headerInput]) > 0 || len(header[headerSignature]) > 0
}

// VerifyRequest returns nil if one of keys signed the received request, whose raw body is given.
//
// PublicURL is the URL that senders call. Its scheme, host and path are the ones verified, so a
// proxy may rewrite those of r, and a request signed for another host is refused. Take it from
// your configuration, never from Host or a forwarded header. The query is r's own.
//
// The signature must cover what UCP requires, and the headers in mustCover. One good signature
// among up to eight suffices. One past its expires time is refused; nothing else stops a replay,
// which UCP leaves to idempotency keys.
//
// A refusal is a [*ucp.Error] whose code is signature_missing, signature_invalid, key_not_found,
// digest_mismatch or algorithm_unsupported. After key_not_found, newer keys may succeed.
func VerifyRequest(r *http.Request, publicURL string, body []byte, keys []ucp.JWK, mustCover ...string) error {
	public, err := url.Parse(publicURL)
	if err != nil || public.Scheme == "" || public.Host == "" {
		return errors.New("signature: publicURL must be an absolute URL, such as https://platform.example/webhooks")
	}
	return newRequest(r, public.Scheme, public.Host, writtenPath(public), body).verify(keys, mustCover)
}

// VerifyResponse does for a response what [VerifyRequest] does for a request.
func VerifyResponse(header http.Header, status int, body []byte, keys []ucp.JWK) error {
	return newResponse(header, status, body).verify(keys, nil)
}

func fault(code ucp.Code, format string, args ...any) *ucp.Error {
	return &ucp.Error{Code: code, Content: fmt.Sprintf(format, args...)}
}

func (m *message) verify(keys []ucp.JWK, mustCover []string) error {
	var dicts [2]*httpsfv.Dictionary
	for i, name := range []string{headerInput, headerSignature} {
		if text, _ := m.field(name); text == "" {
			return fault(ucp.CodeSignatureMissing, "The %s header is missing. Sign the message as RFC 9421 describes.", name)
		}
		var err error
		if dicts[i], err = m.dictionary(name); err != nil {
			return fault(ucp.CodeSignatureInvalid, "The %s header %v.", name, err)
		}
	}
	inputs, values := dicts[0], dicts[1]
	if len(inputs.Names()) > maxSignatures {
		return fault(ucp.CodeSignatureInvalid, "The message has more than %d signatures.", maxSignatures)
	}
	required := m.required(mustCover)
	var worst *ucp.Error
	for _, label := range inputs.Names() {
		member, _ := inputs.Get(label)
		input, _ := member.(httpsfv.InnerList)
		err := candidate{label, input, byteSequence(values, label)}.verify(m, required, keys)
		if err == nil {
			return nil
		}
		if worst == nil || precedence(err.Code) > precedence(worst.Code) {
			worst = err
		}
	}
	return worst
}

// precedence picks the failure to report among several. An unknown key comes first, since the
// verifier can mend it by fetching the keys again.
func precedence(code ucp.Code) int {
	return slices.Index([]ucp.Code{ucp.CodeAlgorithmUnsupported, ucp.CodeDigestMismatch, ucp.CodeKeyNotFound}, code)
}

// candidate is one of a message's signatures.
type candidate struct {
	label string
	input httpsfv.InnerList
	value []byte
}

const tagWebBotAuth = "web-bot-auth"

func (c candidate) fault(code ucp.Code, format string, args ...any) *ucp.Error {
	return fault(code, "The signature %.40s is refused: %s.", c.label, fmt.Sprintf(format, args...))
}

func (c candidate) verify(m *message, required []string, keys []ucp.JWK) *ucp.Error {
	if err := c.acceptable(required); err != nil {
		return c.fault(ucp.CodeSignatureInvalid, "%v", err)
	}
	key, refusal := c.key(keys)
	if refusal != nil {
		return refusal
	}
	if c.covers("content-digest") {
		digests, err := m.dictionary(headerDigest)
		if err != nil || !bytes.Equal(byteSequence(digests, "sha-256"), m.digest()) {
			return c.fault(ucp.CodeDigestMismatch, "Content-Digest must be sha-256=:BASE64: of the body's raw bytes, and is not")
		}
	}
	base, err := m.base(c.input)
	switch {
	case err != nil:
		return c.fault(ucp.CodeSignatureInvalid, "%v", err)
	case len(c.value) != 2*key.size:
		return c.fault(ucp.CodeSignatureInvalid, "a signature by this key has %d raw bytes, and is never DER", 2*key.size)
	case key.verify(base, c.value):
		return nil
	case m.status == 0:
		return c.fault(ucp.CodeSignatureInvalid, "it does not match the key and the request, whose @authority is %s", m.authority)
	}
	return c.fault(ucp.CodeSignatureInvalid, "it does not match the key and the response")
}

// acceptable applies the rules that need no key.
func (c candidate) acceptable(required []string) error {
	params := c.input.Params
	if params == nil || c.value == nil {
		return errors.New("it needs a list of components in Signature-Input, and bytes in Signature, under one label")
	}
	if tag, ok := params.Get("tag"); ok && tag != tagWebBotAuth {
		return errors.New("its tag is for another purpose; send none, or " + tagWebBotAuth)
	}
	if _, ok := param[string](params, "keyid"); !ok {
		return errors.New("it needs a quoted keyid")
	}
	if _, ok := params.Get("expires"); ok {
		if expires, _ := param[int64](params, "expires"); expires < time.Now().Unix() {
			return errors.New("its expires parameter is not a Unix time to come")
		}
	}
	for _, name := range required {
		if !c.covers(name) {
			return fmt.Errorf("it must cover %q", name)
		}
	}
	return nil
}

// covers reports whether the whole of a component is signed. Of Signature-Agent, the member under
// the signature's own label will do, as in Web Bot Auth.
func (c candidate) covers(name string) bool {
	return slices.ContainsFunc(c.input.Items, func(item httpsfv.Item) bool {
		key, _ := param[string](item.Params, "key")
		return item.Value == name && (len(item.Params.Names()) == 0 || name == "signature-agent" && key == c.label)
	})
}

// key returns the first usable key that has the signature's keyid.
func (c candidate) key(keys []ucp.JWK) (publicKey, *ucp.Error) {
	id, _ := param[string](c.input.Params, "keyid")
	var unusable error
	for _, jwk := range keys {
		if jwk.KeyID != id || !verifies(jwk) {
			continue
		}
		key, err := parseKey(jwk)
		if err != nil {
			unusable = err
			continue
		}
		if alg, ok := c.input.Params.Get("alg"); ok && alg != key.name {
			return key, c.fault(ucp.CodeAlgorithmUnsupported, "its alg is not the key's, %s; leave alg out", key.name)
		}
		if _, tagged := c.input.Params.Get("tag"); tagged && id != key.thumbprint() {
			return key, c.fault(ucp.CodeSignatureInvalid, "with the tag %s, keyid must be the key's RFC 7638 thumbprint", tagWebBotAuth)
		}
		return key, nil
	}
	switch {
	case unusable == nil:
		return publicKey{}, c.fault(ucp.CodeKeyNotFound, "the signer publishes no signing key with the kid %.80q", id)
	case errors.Is(unusable, errKeyType):
		return publicKey{}, c.fault(ucp.CodeAlgorithmUnsupported, "%v", unusable)
	}
	return publicKey{}, c.fault(ucp.CodeSignatureInvalid, "%v", unusable)
}
