package httpio

import (
	"net/http"
	"strings"

	"github.com/dunglas/httpsfv"

	"github.com/ucpkit/ucpkit/ucp"
)

// First is [http.Header.Get] for a name that is already in canonical form.
func First(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// unambiguous refuses a header that comes with different values, since a proxy in front may have
// gone by another than we would.
func unambiguous(h http.Header, name string) (string, *ucp.Error) {
	value := ""
	for i, v := range h[name] {
		if i > 0 && v != value {
			return "", &ucp.Error{Code: ucp.CodeInvalidRequest, Content: "The " + name + " header came twice, with different values. Send it once."}
		}
		value = v
	}
	return value, nil
}

// ReadCaller fills in the credentials, request id and language of in. An Authorization scheme
// other than Bearer is meant for someone else, such as a proxy, and is passed over.
func ReadCaller(in *ucp.Inbound, h http.Header) *ucp.Error {
	in.RequestID, in.Language = First(h, "Request-Id"), strings.Join(h["Accept-Language"], ", ")
	authorization, fault := unambiguous(h, "Authorization")
	if fault != nil {
		return fault
	}
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		in.Credentials.Bearer = ucp.Secret(strings.TrimSpace(token))
	}
	key, fault := unambiguous(h, "X-Api-Key")
	in.Credentials.APIKey = ucp.Secret(key)
	return fault
}

// ReadPlatform fills in the profile URL of in and, if its endpoint writes, the idempotency key.
// An absent header leaves its field empty.
func ReadPlatform(in *ucp.Inbound, h http.Header) (fault *ucp.Error) {
	if in.Profile, fault = profile(h["Ucp-Agent"]); fault == nil && in.Endpoint.Mutates {
		in.IdempotencyKey, fault = idempotencyKey(h)
	}
	return fault
}

// profile reads UCP-Agent, an RFC 8941 dictionary.
func profile(lines []string) (string, *ucp.Error) {
	if len(lines) == 0 {
		return "", nil
	}
	if quoted, ok := strings.CutPrefix(lines[0], "profile="); ok && len(lines) == 1 && plainString(quoted) {
		return quoted[1 : len(quoted)-1], nil
	}
	if members, err := httpsfv.UnmarshalDictionary(lines); err == nil {
		member, _ := members.Get("profile")
		item, _ := member.(httpsfv.Item)
		if url, ok := item.Value.(string); ok {
			return url, nil
		}
	}
	return "", &ucp.Error{
		Code:    ucp.CodeInvalidProfileURL,
		Content: `The UCP-Agent header must be an RFC 8941 dictionary with a quoted URL, such as: profile="https://platform.example/profile.json"`,
	}
}

// plainString reports whether s is one RFC 8941 string, without escapes.
func plainString(s string) bool {
	if len(s) < 2 || s[0] != '"' || s[len(s)-1] != '"' {
		return false
	}
	for i := 1; i < len(s)-1; i++ {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// idempotencyKey reads the key bare, as UCP writes it, or quoted, as the IETF's draft does.
func idempotencyKey(h http.Header) (string, *ucp.Error) {
	value, fault := unambiguous(h, "Idempotency-Key")
	if !strings.HasPrefix(value, `"`) {
		return value, fault
	}
	item, err := httpsfv.UnmarshalItem([]string{value})
	if key, ok := item.Value.(string); ok && err == nil {
		return key, nil
	}
	return "", &ucp.Error{Code: ucp.CodeInvalidRequest, Content: "The Idempotency-Key header must be a bare key, or one whole quoted string."}
}
