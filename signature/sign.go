package signature

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dunglas/httpsfv"
)

// SignRequest sets the Content-Digest, Signature-Input and Signature headers of a request that is
// about to be sent with that body, replacing any from before. Set its other headers first:
// Content-Type, which a body needs, and any of UCP-Agent and Idempotency-Key. AlsoCover names
// further headers to sign, which must be present. On an error the request is left as it was.
func (k *Key) SignRequest(r *http.Request, body []byte, alsoCover ...string) error {
	host := cmp.Or(r.Host, r.URL.Host)
	if host == "" {
		return errors.New("signature: cannot sign a request whose URL has no host")
	}
	return k.signMessage(newRequest(r, r.URL.Scheme, host, r.URL.EscapedPath(), body), alsoCover)
}

// SignResponse does for a response what [Key.SignRequest] does for a request. Call it once the
// Content-Type is set, and before the header is written.
func (k *Key) SignResponse(header http.Header, status int, body []byte) error {
	return k.signMessage(newResponse(header, status, body), nil)
}

func newResponse(header http.Header, status int, body []byte) *message {
	return &message{header: header, status: cmp.Or(status, http.StatusOK), body: body}
}

func (k *Key) signMessage(m *message, alsoCover []string) error {
	switch {
	case k == nil || k.sign == nil:
		return errors.New("signature: the key is empty; make one with NewKey, ParsePEM or GenerateKey")
	case m.header == nil:
		return errors.New("signature: cannot sign a message whose header is nil")
	}
	header := m.header
	m.header = header.Clone()
	m.setDigest(m.header)

	input := httpsfv.InnerList{Params: httpsfv.NewParams()}
	for _, name := range m.required(alsoCover) {
		input.Items = append(input.Items, httpsfv.NewItem(name))
	}
	input.Params.Add("created", time.Now().Unix())
	input.Params.Add("keyid", k.public.KeyID)
	base, err := m.base(input)
	if err != nil {
		return fmt.Errorf("signature: cannot sign: %w", err)
	}
	sig, err := k.sign(base)
	if err != nil {
		return fmt.Errorf("signature: key %s cannot sign: %w", k.public.KeyID, err)
	}
	params, _ := httpsfv.Marshal(input) // It is the last line of base.
	m.setDigest(header)
	header.Set(headerInput, "sig1="+params)
	header.Set(headerSignature, "sig1=:"+base64.StdEncoding.EncodeToString(sig)+":")
	return nil
}

func (m *message) setDigest(header http.Header) {
	if len(m.body) == 0 {
		header.Del(headerDigest)
		return
	}
	header.Set(headerDigest, "sha-256=:"+base64.StdEncoding.EncodeToString(m.digest())+":")
}
