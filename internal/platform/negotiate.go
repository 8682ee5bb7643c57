package platform

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/ucp"
)

// offer is the merchant's side of a negotiation: one version of each capability.
type offer []offered

type offered struct {
	name, version string
	extends       []string
}

func newOffer(capabilities []ucp.Capability) offer {
	o := make(offer, len(capabilities))
	for i, c := range capabilities {
		o[i] = offered{c.Name, cmp.Or(c.Version, ucp.Version), slices.Clone(c.Extends)}
	}
	return o
}

// negotiate returns, in the offer's order, the names that are shared, less the extensions that
// are left with no parent. The result is not nil.
func (o offer) negotiate(shared func(name string) bool) []string {
	active := make(map[string]bool, len(o))
	for _, c := range o {
		active[c.name] = shared(c.name)
	}
	for pruned := true; pruned; {
		pruned = false
		for _, c := range o {
			if active[c.name] && len(c.extends) > 0 && !slices.ContainsFunc(c.extends, func(parent string) bool { return active[parent] }) {
				active[c.name], pruned = false, true
			}
		}
	}
	names := []string{}
	for _, c := range o {
		if active[c.name] {
			names = append(names, c.name)
		}
	}
	return slices.Clip(names)
}

// CheckSchemaURL applies UCP's authority binding: a capability's schema is an https URL on a
// domain which, reversed, is the capability's name or its first labels.
func CheckSchemaURL(name, schemaURL string) error {
	u, err := url.Parse(schemaURL)
	if err != nil || u.Scheme != "https" || u.User != nil {
		return errors.New("the schema must be an https URL, with no user name")
	}
	labels := strings.Split(strings.TrimSuffix(u.Hostname(), "."), ".")
	if len(labels) < 2 || !guard.IsDomain(u.Hostname()) || strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' }) {
		return errors.New("the schema's host must be a domain name of two labels or more, in ASCII")
	}
	slices.Reverse(labels)
	if authority := strings.ToLower(strings.Join(labels, ".")); !strings.HasPrefix(name+".", authority+".") {
		return fmt.Errorf("a schema on %s can define only names that start with %s, and %s does not", u.Hostname(), authority, name)
	}
	return nil
}
