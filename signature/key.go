// Package signature signs and verifies HTTP messages in UCP's profile of RFC 9421.
//
// A signature covers the request's target or the response's status, the body through its
// Content-Digest (SHA-256 of the raw bytes), and the headers that UCP names. The key decides the
// algorithm: ES256, which every party must verify, ES384 or Ed25519.
//
// A merchant only makes a [Key] and hands it to the server, which publishes it, signs with it and
// verifies its callers. The rest is for platforms, receivers of webhooks and tests.
package signature

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// Key is a private key with the id that it is published under. It prints and logs as that id.
// It is safe for concurrent use if its signer is, as the standard library's are.
type Key struct {
	public ucp.JWK
	// sign holds the private key in a closure, out of reach of whatever prints by reflection.
	sign func(base []byte) ([]byte, error)
}

// NewKey returns the key that signs with signer: ECDSA on P-256 or P-384, or Ed25519, in memory
// or behind a key service. An empty id becomes the key's RFC 7638 thumbprint, which is the same
// on every replica and changes with the key.
func NewKey(id string, signer crypto.Signer) (*Key, error) {
	if v := reflect.ValueOf(signer); !v.IsValid() || v.IsZero() {
		return nil, errors.New("signature: the signer is nil")
	}
	if strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, fmt.Errorf("signature: the key id %q must be printable ASCII", id)
	}
	alg, jwk, err := describe(signer.Public())
	if err != nil {
		return nil, fmt.Errorf("signature: %w", err)
	}
	if jwk.KeyID = id; id == "" {
		jwk.KeyID = thumbprint(jwk)
	}
	return &Key{public: jwk, sign: func(base []byte) ([]byte, error) { return alg.sign(signer, base) }}, nil
}

// GenerateKey returns a new ES256 key, named by its thumbprint, that lives only in this process.
// It suits tests and demos: platforms cache your keys, so a real server loads its own with [ParsePEM].
func GenerateKey() (*Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("signature: %w", err)
	}
	return NewKey("", private)
}

// ParsePEM returns the one unencrypted private key in data, in PKCS #8 or SEC 1 form, under id as
// in [NewKey]. Other blocks are ignored. This command writes such a file:
//
//	openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out signing.pem
func ParsePEM(id string, data []byte) (*Key, error) {
	var found []*pem.Block
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			found = append(found, block)
		}
	}
	switch {
	case len(found) == 0:
		return nil, errors.New("signature: no PRIVATE KEY block in the PEM data; give the file's content, with its line breaks")
	case len(found) > 1:
		return nil, fmt.Errorf("signature: the PEM data holds %d private keys; parse one at a time", len(found))
	}
	var private any
	var err error
	switch block := found[0]; {
	case block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "":
		err = errors.New("it is encrypted; decrypt it with openssl pkey")
	case block.Type == "PRIVATE KEY":
		private, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		private, err = x509.ParseECPrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("signature: cannot read the private key: %w", err)
	}
	signer, ok := private.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("signature: %w, in PKCS #8 or SEC 1 form", errKeyType)
	}
	return NewKey(id, signer)
}

// Public returns the public half, as a profile lists it.
func (k *Key) Public() ucp.JWK { return k.public }

// Format prints the key's id, for every verb.
func (k Key) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "signature.Key(%s)", k.public.KeyID) }

// LogValue logs the key's id.
func (k Key) LogValue() slog.Value { return slog.StringValue(k.public.KeyID) }
