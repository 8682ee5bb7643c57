package wire

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// format is a named shape of string.
type format struct {
	keyword, value string // how JSON Schema states it
	want           string // how a refusal words it
	valid          func(string) bool
}

var uriFormat = &format{"format", "uri", "an absolute URL", isURI}

var formats = map[string]*format{
	"uri": uriFormat,
	"date": {"format", "date", "a date such as 2026-12-24", func(s string) bool {
		_, err := time.Parse(time.DateOnly, s)
		return err == nil
	}},
	// Every price has a currency, so this one does without a regular expression.
	"currency": {"pattern", `^[A-Z]{3}$`, "an ISO 4217 code in capitals, such as USD", func(s string) bool {
		return len(s) == 3 && s[0]-'A' < 26 && s[1]-'A' < 26 && s[2]-'A' < 26
	}},
	"clock":   pattern(`^([01][0-9]|2[0-3]):[0-5][0-9]$`, "a time of day from 00:00 to 23:59"),
	"version": pattern(`^[0-9]{4}-[0-9]{2}-[0-9]{2}$`, "a version such as 2026-08-25"),
	"name": pattern(`^[a-z]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9_-]*[a-z0-9_])?)+$`,
		"a reverse-domain name such as com.example.feature"),
}

func pattern(expr, want string) *format {
	return &format{"pattern", expr, want, regexp.MustCompile(expr).MatchString}
}

func formatNamed(name string) (*format, error) {
	f, ok := formats[name]
	if !ok {
		return nil, fmt.Errorf("unknown format %q in the ucp tag", name)
	}
	return f, nil
}

// IsName reports whether s is a reverse-domain name.
func IsName(s string) bool { return formats["name"].valid(s) }

// Classes of the bytes in a URI.
const (
	uriIllegal = 1 << iota // must be percent-encoded
	uriPercent             // must start an escape
	uriNotHost             // is no part of a plain host name
)

var uriClass = func() (class [256]uint8) {
	for b := range class {
		switch {
		case b <= ' ' || b >= 0x7f || strings.ContainsRune("\"<>\\^`{|}", rune(b)):
			class[b] = uriIllegal
		case b == '%':
			class[b] = uriPercent
		case strings.ContainsRune(":[]@?#", rune(b)):
			class[b] = uriNotHost
		}
	}
	return class
}()

func classify(s string) (class uint8) {
	for ; len(s) >= 4; s = s[4:] {
		class |= uriClass[s[0]] | uriClass[s[1]] | uriClass[s[2]] | uriClass[s[3]]
	}
	for i := range len(s) {
		class |= uriClass[s[i]]
	}
	return class
}

// plainURL reports whether s is a web URL with nothing to escape or parse, as most are.
func plainURL(s string) bool {
	rest, ok := strings.CutPrefix(s, "https://")
	if !ok {
		rest, ok = strings.CutPrefix(s, "http://")
	}
	class := classify(rest)
	if !ok || class != uriNotHost {
		return ok && class == 0
	}
	authority, _, _ := strings.Cut(rest, "/")
	host, port, _ := strings.Cut(authority, ":")
	return classify(host) == 0 && strings.Trim(port, "0123456789") == ""
}

func isURI(s string) bool {
	u, err := url.Parse(escapeURI(s))
	return err == nil && u.IsAbs()
}

// escapeURI percent-encodes the bytes that RFC 3986 forbids, so that a picture named
// "crème fraîche.png" reaches strict clients as a valid link.
func escapeURI(s string) string {
	if classify(s)&(uriIllegal|uriPercent) == 0 {
		return s
	}
	var out []byte
	for i := range len(s) {
		if uriClass[s[i]] == uriIllegal || s[i] == '%' && !startsEscape(s[i:]) {
			out = fmt.Appendf(out, "%%%02X", s[i])
		} else {
			out = append(out, s[i])
		}
	}
	return string(out)
}

func startsEscape(s string) bool {
	const hex = "0123456789abcdefABCDEF"
	return len(s) >= 3 && strings.IndexByte(hex, s[1]) >= 0 && strings.IndexByte(hex, s[2]) >= 0
}
