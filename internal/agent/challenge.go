package agent

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	// challengePart matches a scheme, or a parameter with its quoted or bare value.
	challengePart = regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair    = regexp.MustCompile(`\\(.)`)
)

// Challenge returns the parameters of the Bearer challenge in WWW-Authenticate (RFC 9110, 11.6.1),
// by their names in lower case, or nil if there is none.
func Challenge(h http.Header) (params map[string]string) {
	for _, m := range challengePart.FindAllStringSubmatch(strings.Join(h.Values("WWW-Authenticate"), ","), 64) {
		switch name, isScheme := strings.ToLower(m[1]), m[2] == ""; {
		case isScheme && params != nil:
			return params
		case isScheme && name == "bearer":
			params = map[string]string{}
		case params != nil:
			params[name] = quotedPair.ReplaceAllString(m[3], "$1") + m[4]
		}
	}
	return params
}
