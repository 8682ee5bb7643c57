package ucpkit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/schemas"
	"github.com/ucpkit/ucpkit/ucp"
)

// published is where this release's pages and schemas are.
const published = "https://ucp.dev/" + ucp.Version + "/"

// standardCapabilities gives each standard capability's page and schema and, for an extension,
// the capabilities that it may extend.
var standardCapabilities = map[string]struct {
	page, schema string
	parents      []string
}{
	ucp.CapLocationSearch:  {"common/location/search", "common/location_search", nil},
	ucp.CapLocationLookup:  {"common/location/lookup", "common/location_lookup", nil},
	ucp.CapIdentityLinking: {"common/identity-linking/", "common/identity_linking", nil},
	ucp.CapCatalogSearch:   {"shopping/catalog/search", "shopping/catalog_search", nil},
	ucp.CapCatalogLookup:   {"shopping/catalog/lookup", "shopping/catalog_lookup", nil},
	ucp.CapCart:            {"shopping/cart", "shopping/cart", nil},
	ucp.CapCheckout:        {"shopping/checkout", "shopping/checkout", nil},
	ucp.CapOrder:           {"shopping/order", "shopping/order", nil},
	ucp.CapFulfillment: {"shopping/extensions/fulfillment", "shopping/fulfillment",
		[]string{ucp.CapCheckout, ucp.CapCatalogSearch, ucp.CapCatalogLookup}},
	ucp.CapDiscount:     {"shopping/extensions/discount", "shopping/discount", []string{ucp.CapCheckout, ucp.CapCart}},
	ucp.CapBuyerConsent: {"shopping/extensions/buyer-consent", "shopping/buyer_consent", []string{ucp.CapCheckout, ucp.CapCart}},
}

// completeCapabilities merges the declarations of each extension, fills in defaults, and checks
// the whole. It copies what it changes.
func completeCapabilities(declared []ucp.Capability) ([]ucp.Capability, error) {
	var all []ucp.Capability
	index := map[string]int{}
	for _, c := range declared {
		i, repeated := index[c.Name]
		switch {
		case !repeated:
			index[c.Name] = len(all)
			all = append(all, withDefaults(c))
		case standardCapabilities[c.Name].parents == nil:
			return nil, fmt.Errorf("Options.Capabilities: %s is there already", c.Name)
		default:
			all[i].Extends = slices.Compact(slices.Sorted(slices.Values(append(all[i].Extends, c.Extends...))))
			maps.Copy(all[i].Config, c.Config)
		}
	}
	operations := map[string]bool{}
	for _, c := range all {
		err := checkCapability(&c, index)
		for _, e := range c.Endpoints {
			err = errors.Join(err, checkOperation(&e.Operation, operations))
		}
		if err != nil {
			return nil, fmt.Errorf("Options.Capabilities: %s: %w", c.Name, err)
		}
	}
	return all, nil
}

func withDefaults(c ucp.Capability) ucp.Capability {
	config := map[string]any{}
	maps.Copy(config, c.Config)
	c.Config, c.Extends, c.Endpoints = config, slices.Clone(c.Extends), slices.Clone(c.Endpoints)
	c.Version = cmp.Or(c.Version, ucp.Version)
	if standard, ok := standardCapabilities[c.Name]; ok {
		c.Spec, c.Schema = published+"specification/"+standard.page, published+"schemas/"+standard.schema+".json"
		for i := range c.Endpoints {
			e := &c.Endpoints[i]
			e.RequestSchema, e.ResultSchema = schemas.Request(e.Name), schemas.Result(e.Name)
		}
	}
	return c
}

func checkCapability(c *ucp.Capability, wired map[string]int) error {
	standard, isStandard := standardCapabilities[c.Name]
	if _, err := wire.Marshal(&ucp.CapabilityEntry{Version: c.Version, Config: c.Config}, wire.Options{}); err != nil {
		return err
	}
	switch {
	case !wire.IsName(c.Name):
		return errors.New("its name must be in reverse-domain form, such as com.example.shopping.recipes")
	case c.Name == ucp.CapIdentityLinking:
		return errors.New("is declared for you, when Auth has an issuer")
	case strings.HasPrefix(c.Name, "dev.ucp.") && c.Version != ucp.Version:
		return errors.New("must have the protocol's version")
	case len(c.Endpoints) == 0 && len(c.Extends) == 0:
		return errors.New("needs Endpoints, or parents in Extends")
	case c.Spec != "" && !strings.HasPrefix(c.Spec, "https://"):
		return errors.New("its Spec must be an https URL")
	}
	for _, parent := range c.Extends {
		if _, ok := wired[parent]; !ok {
			return fmt.Errorf("extends %s, which is not wired", parent)
		}
		if isStandard && !slices.Contains(standard.parents, parent) {
			return fmt.Errorf("cannot extend %s", parent)
		}
	}
	return platform.CheckSchemaURL(c.Name, c.Schema)
}

var (
	operationName  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	operationRoute = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) (/[\w.~-]+)+(/\{id\}(/[\w.~-]+)*)?$`)
	scopeName      = regexp.MustCompile(`^[a-z0-9._-]+:[a-z][a-z0-9_]*$`)
)

func checkOperation(op *ucp.Operation, taken map[string]bool) error {
	badScope := slices.IndexFunc(op.Scopes, func(s string) bool { return !scopeName.MatchString(s) })
	switch {
	case !operationName.MatchString(op.Name) || taken[op.Name]:
		return fmt.Errorf("operation %q needs a name of its own, of letters, digits and underscores", op.Name)
	case !operationRoute.MatchString(op.Route) || taken[op.Route]:
		return fmt.Errorf(`operation %s needs a Route of its own, such as "POST /lists/{id}/share"`, op.Name)
	case op.Description == "":
		return fmt.Errorf("operation %s needs a Description, for the model that will call it", op.Name)
	case op.Argument == "meta" || op.Argument == "id":
		return fmt.Errorf("operation %s cannot name its Argument %q", op.Name, op.Argument)
	case (op.KeyRequired || op.Creates) && !op.Mutates:
		return fmt.Errorf("operation %s sets KeyRequired or Creates, so it needs Mutates", op.Name)
	case badScope >= 0:
		return fmt.Errorf("operation %s: the scope %q must be a capability's name, a colon and a word", op.Name, op.Scopes[badScope])
	}
	taken[op.Name], taken[op.Route] = true, true
	return nil
}

// identityLinking returns the capability that tells platforms which scopes gate operations. There
// is none without an issuer at which to link an account.
func (s *Server) identityLinking(capabilities []ucp.Capability) (ucp.Capability, bool) {
	if s.issuer() == "" {
		return ucp.Capability{}, false
	}
	gated := map[string][]string{}
	for _, c := range capabilities {
		for _, e := range c.Endpoints {
			if !s.options.openToGuests(&c, &e.Operation) {
				for _, scope := range e.Scopes {
					gated[scope] = append(gated[scope], e.Name)
				}
			}
		}
	}
	scopes := map[string]any{}
	for scope, operations := range gated {
		scopes[scope] = map[string]any{"description": map[string]string{"plain": "Allows " + strings.Join(operations, ", ") + "."}}
	}
	return withDefaults(ucp.Capability{Name: ucp.CapIdentityLinking, Config: map[string]any{"scopes": scopes}}), true
}

func (s *Server) issuer() string {
	if s.options.Auth == nil {
		return ""
	}
	return s.options.Auth.Issuer()
}
