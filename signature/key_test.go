package signature_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ecKey(curve elliptic.Curve) *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(curve, rand.Reader))
}

func signers() map[string]crypto.Signer {
	return map[string]crypto.Signer{"ES256": ecKey(elliptic.P256()), "ES384": ecKey(elliptic.P384()), "EdDSA": rfcPrivate()}
}

func block(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func pkcs8(key any) []byte { return block("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))) }

func TestSIG02_PublicKeysAreJWKsNamedByThumbprint(t *testing.T) {
	for alg, signer := range signers() {
		public := must(signature.NewKey("", signer)).Public()
		require.NoError(t, signature.CheckKey(public))

		var other jose.JSONWebKey
		require.NoError(t, json.Unmarshal(must(ucp.Marshal(&public)), &other))
		assert.True(t, other.IsPublic())
		assert.Equal(t, signer.Public(), other.Key)
		assert.Equal(t, alg, other.Algorithm)
		assert.Equal(t, base64.RawURLEncoding.EncodeToString(must(other.Thumbprint(crypto.SHA256))), public.KeyID)
	}
	assert.Equal(t, rfcThumbprint, must(signature.NewKey("", rfcPrivate())).Public().KeyID)
	assert.Equal(t, "2026-q3", must(signature.NewKey("2026-q3", rfcPrivate())).Public().KeyID)
}

func TestNewKeyRefuses(t *testing.T) {
	for _, signer := range []crypto.Signer{nil, (*ecdsa.PrivateKey)(nil), ed25519.PrivateKey(nil)} {
		_, err := signature.NewKey("", signer)
		require.ErrorContains(t, err, "nil")
	}
	for _, signer := range []crypto.Signer{ecKey(elliptic.P521()), must(rsa.GenerateKey(rand.Reader, 1024))} {
		_, err := signature.NewKey("", signer)
		require.ErrorContains(t, err, "P-256 or P-384, or Ed25519")
	}
	_, err := signature.NewKey("clé\n", rfcPrivate())
	require.ErrorContains(t, err, "ASCII")
}

func TestParsePEM(t *testing.T) {
	private := ecKey(elliptic.P256())
	want := must(signature.NewKey("k", private)).Public()
	sec1 := block("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(private)))
	for name, data := range map[string][]byte{
		"PKCS #8":         pkcs8(private),
		"SEC 1":           sec1,
		"with parameters": slices.Concat(block("EC PARAMETERS", []byte{6}), sec1),
		"CRLF":            bytes.ReplaceAll(sec1, []byte("\n"), []byte("\r\n")),
	} {
		key, err := signature.ParsePEM("k", data)
		require.NoError(t, err, name)
		assert.Equal(t, want, key.Public(), name)
	}
	for cause, data := range map[string][]byte{
		"no PRIVATE KEY block": block("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(private.Public()))),
		"line breaks":          bytes.ReplaceAll(sec1, []byte("\n"), []byte(`\n`)),
		"2 private keys":       slices.Concat(sec1, sec1),
		"encrypted":            block("ENCRYPTED PRIVATE KEY", []byte{1}),
		"cannot read":          block("PRIVATE KEY", []byte{1}),
		"PKCS #8 or SEC 1":     block("OPENSSH PRIVATE KEY", []byte{1}),
		"P-256 or P-384":       pkcs8(ecKey(elliptic.P224())),
	} {
		_, err := signature.ParsePEM("", data)
		require.ErrorContains(t, err, cause)
	}
}

func TestKeyNeverPrintsItsPrivatePart(t *testing.T) {
	private := rfcPrivate()
	key := must(signature.NewKey("2026-q3", private))
	// The formatter is not consulted for unexported fields.
	hidden := struct{ key signature.Key }{*key}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		assert.Equal(t, "signature.Key(2026-q3)", fmt.Sprintf(verb, key))
		fmt.Fprintf(&out, verb, hidden)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", key, "keys", []*signature.Key{key})
	assert.Contains(t, out.String(), `"key":"2026-q3"`)
	for _, form := range []string{
		fmt.Sprintf("%d %d %d", private[0], private[1], private[2]), fmt.Sprintf("%x", []byte(private[:4])), fmt.Sprintf("%#x, %#x", private[0], private[1]),
		base64.StdEncoding.EncodeToString(private[:9]), string(private[:4]),
	} {
		assert.NotContains(t, out.String(), form)
	}
}

type keyService struct {
	crypto.Signer
	reply []byte
	err   error
}

func (s keyService) Sign(io.Reader, []byte, crypto.SignerOpts) ([]byte, error) { return s.reply, s.err }

func TestFailedSigningLeavesTheMessageAlone(t *testing.T) {
	private, down := ecKey(elliptic.P256()), errors.New("service down")
	for cause, key := range map[string]*signature.Key{
		"service down": must(signature.NewKey("", keyService{private, nil, down})),
		"ASN.1 DER":    must(signature.NewKey("", keyService{private, make([]byte, 64), nil})),
		"key is empty": new(signature.Key),
	} {
		header := http.Header{"Content-Type": {"application/json"}}
		require.ErrorContains(t, key.SignResponse(header, http.StatusOK, []byte("{}")), cause)
		assert.Len(t, header, 1)
	}
	key := must(signature.GenerateKey())
	r := must(http.NewRequest(http.MethodPost, shopURL, nil))
	require.ErrorContains(t, key.SignRequest(r, []byte("{}")), `"content-type" is not in the message`)
	require.ErrorContains(t, key.SignRequest(r, nil, "Webhook-Id"), `"webhook-id" is not in the message`)
	assert.Empty(t, r.Header)
	r.Header.Set("Webhook-Id", "a\n\"@path\": /other")
	require.ErrorContains(t, key.SignRequest(r, nil, "Webhook-Id"), "printable ASCII")
	require.ErrorContains(t, key.SignRequest(must(http.NewRequest(http.MethodGet, "/carts", nil)), nil), "no host")
}

func FuzzParsePEM(f *testing.F) {
	f.Add(pkcs8(rfcPrivate()))
	f.Add(block("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ecKey(elliptic.P384())))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := signature.ParsePEM("", data); err == nil {
			require.NoError(t, signature.CheckKey(key.Public()))
		}
	})
}

func FuzzCheckKey(f *testing.F) {
	f.Add(rfcP256.Type, rfcP256.Curve, rfcP256.X, rfcP256.Y)
	f.Add(rfcEd25519.Type, rfcEd25519.Curve, rfcEd25519.X+"=", "")
	header := http.Header{}
	require.NoError(f, must(signature.NewKey("k", ecKey(elliptic.P256()))).SignResponse(header, http.StatusNoContent, nil))
	f.Fuzz(func(t *testing.T, kty, crv, x, y string) {
		key := ucp.JWK{KeyID: "k", Type: kty, Curve: crv, X: x, Y: y}
		code := codeOf(t, signature.VerifyResponse(header, http.StatusNoContent, nil, []ucp.JWK{key}))
		if signature.CheckKey(key) == nil {
			assert.NotEqual(t, ucp.CodeAlgorithmUnsupported, code)
		} else {
			assert.NotEmpty(t, code)
		}
	})
}
