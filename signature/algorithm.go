package signature

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	_ "crypto/sha512" // Links crypto.SHA384.
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// algorithm is one kind of key, under the names that JOSE and RFC 9421 give it.
type algorithm struct {
	kty, crv, jose, name string
	curve                elliptic.Curve // Nil for Ed25519.
	hash                 crypto.Hash
	size                 int // Of a coordinate, and of half a signature.
}

func algorithmOf(crv string) (algorithm, bool) {
	switch crv {
	case "P-256":
		return algorithm{"EC", crv, "ES256", "ecdsa-p256-sha256", elliptic.P256(), crypto.SHA256, 32}, true
	case "P-384":
		return algorithm{"EC", crv, "ES384", "ecdsa-p384-sha384", elliptic.P384(), crypto.SHA384, 48}, true
	case "Ed25519":
		return algorithm{"OKP", crv, "EdDSA", "ed25519", nil, 0, 32}, true
	}
	return algorithm{}, false
}

var (
	errKeyType  = errors.New("the key must be ECDSA on P-256 or P-384, or Ed25519")
	errKeyPoint = errors.New("the key's x and y must be, in base64url, a point on its curve")
)

// describe returns the algorithm and the JWK, as yet without an id, of a public key.
func describe(public crypto.PublicKey) (algorithm, ucp.JWK, error) {
	var crv string
	var x, y []byte
	switch key := public.(type) {
	case ed25519.PublicKey:
		crv, x = "Ed25519", key
	case *ecdsa.PublicKey:
		if point, err := key.Bytes(); err == nil {
			crv, x, y = key.Params().Name, point[1:1+len(point)/2], point[1+len(point)/2:]
		}
	}
	alg, ok := algorithmOf(crv)
	if !ok {
		return alg, ucp.JWK{}, errKeyType
	}
	encode := base64.RawURLEncoding.EncodeToString
	return alg, ucp.JWK{Type: alg.kty, Curve: crv, X: encode(x), Y: encode(y), Algorithm: alg.jose, Use: "sig"}, nil
}

// thumbprint is RFC 7638's, of a JWK that describe returned.
func thumbprint(k ucp.JWK) string {
	members := fmt.Sprintf(`{"crv":%q,"kty":%q,"x":%q`, k.Curve, k.Type, k.X)
	if k.Y != "" {
		members += fmt.Sprintf(`,"y":%q`, k.Y)
	}
	sum := sha256.Sum256([]byte(members + "}"))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// CheckKey returns nil if a public key can verify signatures, or else says why not.
func CheckKey(k ucp.JWK) error {
	switch {
	case k.KeyID == "":
		return errors.New("the key has no kid")
	case !verifies(k):
		return errors.New("the key's use or key_ops rules out verifying")
	}
	_, err := parseKey(k)
	return err
}

func verifies(k ucp.JWK) bool {
	return k.Use != "enc" && (k.Operations == nil || slices.Contains(k.Operations, "verify"))
}

type publicKey struct {
	algorithm
	key crypto.PublicKey
}

func parseKey(k ucp.JWK) (publicKey, error) {
	alg, ok := algorithmOf(k.Curve)
	// RFC 9864 names Ed25519's algorithm after the curve.
	named := k.Algorithm == "" || k.Algorithm == alg.jose || alg.curve == nil && k.Algorithm == alg.crv
	if !ok || k.Type != alg.kty || !named {
		return publicKey{}, fmt.Errorf("%w, with the kty and alg of its curve", errKeyType)
	}
	x, y := coordinate(k.X), coordinate(k.Y)
	if len(x) != alg.size {
		return publicKey{}, errKeyPoint
	}
	if alg.curve == nil {
		return publicKey{alg, ed25519.PublicKey(x)}, nil
	}
	key, err := ecdsa.ParseUncompressedPublicKey(alg.curve, slices.Concat([]byte{4}, x, y))
	if err != nil {
		return publicKey{}, errKeyPoint
	}
	return publicKey{alg, key}, nil
}

// coordinate decodes base64url, padded or not. It returns nil for anything else.
func coordinate(text string) []byte {
	b, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil
	}
	return b
}

func (k publicKey) thumbprint() string {
	_, jwk, _ := describe(k.key) // parseKey made the key, so it is of a known kind.
	return thumbprint(jwk)
}

func (k publicKey) verify(base, sig []byte) bool {
	if len(sig) != 2*k.size {
		return false
	}
	if k.curve == nil {
		return ed25519.Verify(k.key.(ed25519.PublicKey), base, sig)
	}
	r, s := new(big.Int).SetBytes(sig[:k.size]), new(big.Int).SetBytes(sig[k.size:])
	return ecdsa.Verify(k.key.(*ecdsa.PublicKey), k.digest(base), r, s)
}

func (a algorithm) digest(base []byte) []byte {
	h := a.hash.New()
	h.Write(base)
	return h.Sum(nil)
}

// sign returns the signature as RFC 9421 writes it: for ECDSA, r and s at fixed width, where a
// crypto.Signer gives DER.
func (a algorithm) sign(signer crypto.Signer, base []byte) ([]byte, error) {
	if a.curve == nil {
		return signer.Sign(rand.Reader, base, a.hash)
	}
	der, err := signer.Sign(rand.Reader, a.digest(base), a.hash)
	if err != nil {
		return nil, err
	}
	var parts struct{ R, S *big.Int }
	if _, err := asn1.Unmarshal(der, &parts); err != nil || max(parts.R.BitLen(), parts.S.BitLen()) > 8*a.size {
		return nil, errors.New("the signer did not return an ECDSA signature in ASN.1 DER")
	}
	sig := make([]byte, 2*a.size)
	parts.R.FillBytes(sig[:a.size])
	parts.S.FillBytes(sig[a.size:])
	return sig, nil
}
