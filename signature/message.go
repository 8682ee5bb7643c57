package signature

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dunglas/httpsfv"
)

const (
	headerInput     = "Signature-Input"
	headerSignature = "Signature"
	headerDigest    = "Content-Digest"

	// These bound the work that one message can ask of a verifier.
	maxSignatures = 8
	maxComponents = 64
	maxDictionary = 8 << 10
)

// message is a request or a response as a signature sees it.
type message struct {
	header http.Header
	body   []byte
	sum    []byte // Of the body, once needed.

	status int // Zero in a request, which has the fields below instead.

	method, scheme, authority, path string
	query                           string // With its "?", or empty.
}

func newRequest(r *http.Request, scheme, host, path string, body []byte) *message {
	m := &message{
		header: r.Header, body: body,
		method: cmp.Or(r.Method, http.MethodGet), scheme: scheme, authority: strings.ToLower(host), path: cmp.Or(path, "/"),
	}
	switch scheme {
	case "https":
		m.authority = strings.TrimSuffix(m.authority, ":443")
	case "http":
		m.authority = strings.TrimSuffix(m.authority, ":80")
	}
	if r.URL.RawQuery != "" {
		m.query = "?" + r.URL.RawQuery
	}
	return m
}

// writtenPath returns a parsed URL's path as it was written, which EscapedPath may escape further.
func writtenPath(u *url.URL) string { return cmp.Or(u.RawPath, u.EscapedPath()) }

// required lists the components that UCP wants covered in m, and then the others.
func (m *message) required(others []string) []string {
	names := []string{"@status"}
	if m.status == 0 {
		names = []string{"@method", "@authority", "@path"}
		if m.query != "" {
			names = append(names, "@query")
		}
		for _, name := range []string{"ucp-agent", "signature-agent", "idempotency-key"} {
			if len(m.header.Values(name)) > 0 {
				names = append(names, name)
			}
		}
	}
	if len(m.body) > 0 {
		names = append(names, "content-digest", "content-type")
	}
	for _, name := range others {
		if name = strings.ToLower(name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (m *message) digest() []byte {
	if m.sum == nil {
		sum := sha256.Sum256(m.body)
		m.sum = sum[:]
	}
	return m.sum
}

// base returns the bytes that are signed, as RFC 9421 section 2.5 builds them.
func (m *message) base(input httpsfv.InnerList) ([]byte, error) {
	if len(input.Items) > maxComponents {
		return nil, fmt.Errorf("it covers more than %d components", maxComponents)
	}
	base := make([]byte, 0, 768)
	seen := make([]string, 0, len(input.Items))
	for _, item := range input.Items {
		id, err := httpsfv.Marshal(item)
		if err != nil {
			return nil, err
		}
		value, err := m.component(item)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the component %.80s %w", id, err)
		case slices.Contains(seen, id):
			return nil, fmt.Errorf("the component %.80s is listed twice", id)
		case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r > '~' }):
			return nil, fmt.Errorf("the component %.80s is not printable ASCII", id)
		}
		seen = append(seen, id)
		base = fmt.Appendf(base, "%s: %s\n", id, value)
	}
	params, err := httpsfv.Marshal(input)
	return append(append(base, `"@signature-params": `...), params...), err
}

var (
	errAbsent      = errors.New("is not in the message")
	errUnsupported = errors.New("is not supported")
)

func (m *message) component(item httpsfv.Item) (string, error) {
	name, _ := item.Value.(string)
	params := item.Params.Names()
	derived := strings.HasPrefix(name, "@")
	switch key, keyed := param[string](item.Params, "key"); {
	case name == "" || name != strings.ToLower(name):
		return "", errors.New("must be a quoted name in lower case")
	case len(params) == 0 && derived:
		return m.derived(name)
	case len(params) == 0:
		return m.field(name)
	case len(params) == 1 && keyed && !derived:
		return m.member(name, key)
	}
	return "", errUnsupported
}

func (m *message) derived(name string) (string, error) {
	if (name == "@status") != (m.status != 0) {
		return "", errAbsent
	}
	switch name {
	case "@status":
		return strconv.Itoa(m.status), nil
	case "@method":
		return m.method, nil
	case "@scheme":
		return m.scheme, nil
	case "@authority":
		return m.authority, nil
	case "@path":
		return m.path, nil
	case "@query":
		return cmp.Or(m.query, "?"), nil
	case "@request-target":
		return m.path + m.query, nil
	case "@target-uri":
		return m.scheme + "://" + m.authority + m.path + m.query, nil
	}
	return "", errUnsupported
}

func (m *message) field(name string) (string, error) {
	if name == "host" && m.status == 0 {
		return m.authority, nil // net/http keeps Host out of the header.
	}
	lines := slices.Clone(m.header.Values(name))
	if len(lines) == 0 {
		return "", errAbsent
	}
	for i, line := range lines {
		lines[i] = strings.Trim(line, " \t")
	}
	return strings.Join(lines, ", "), nil
}

// member returns one member of a header that is a dictionary.
func (m *message) member(name, key string) (string, error) {
	dict, err := m.dictionary(name)
	if err != nil {
		return "", err
	}
	member, ok := dict.Get(key)
	if !ok {
		return "", errAbsent
	}
	return httpsfv.Marshal(member)
}

func (m *message) dictionary(name string) (*httpsfv.Dictionary, error) {
	text, err := m.field(name)
	if err != nil {
		return nil, err
	}
	if len(text) > maxDictionary {
		return nil, fmt.Errorf("is longer than %d bytes", maxDictionary)
	}
	dict, err := httpsfv.UnmarshalDictionary([]string{text})
	if err != nil {
		return nil, errors.New("is not an RFC 8941 dictionary")
	}
	return dict, nil
}

// param returns a parameter, if it is there and of that type.
func param[T any](params *httpsfv.Params, name string) (T, bool) {
	value, _ := params.Get(name)
	typed, ok := value.(T)
	return typed, ok
}

// byteSequence returns a dictionary's member, or nil unless it is a byte sequence.
func byteSequence(dict *httpsfv.Dictionary, name string) []byte {
	member, _ := dict.Get(name)
	item, _ := member.(httpsfv.Item)
	b, _ := item.Value.([]byte)
	return b
}
