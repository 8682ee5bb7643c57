package agent

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// WellKnown is the path of a merchant's profile.
const WellKnown = "/.well-known/ucp"

// Shopping is the service of catalogs, carts, checkouts and orders.
const Shopping = "dev.ucp.shopping"

// ProfileURL returns where the profile is, given that or any other URL of the shop. A bare host
// is read as https, or as http if it is this machine.
func ProfileURL(shop string) (*url.URL, error) {
	shop = strings.TrimSpace(shop)
	bare := !strings.Contains(shop, "://")
	if bare {
		shop = "https://" + shop
	}
	u, err := url.Parse(shop)
	if err != nil {
		return nil, errors.New("the shop's URL cannot be read; give one such as https://shop.example")
	}
	if bare && guard.IsLoopback(u.Hostname()) {
		u.Scheme = "http"
	}
	if err := CheckURL(u, nil); err != nil {
		return nil, fmt.Errorf("the shop's URL %w", err)
	}
	if strings.Contains(u.Path, WellKnown) || strings.HasSuffix(u.Path, ".json") {
		return u, nil
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: WellKnown}, nil
}

// CheckURL says why credentials may not go to u, which was learnt from the document at from, or
// given if that is nil. Plain http is for this machine only, and never comes after https.
func CheckURL(u, from *url.URL) error {
	switch {
	case u.Hostname() == "":
		return errors.New("has no host")
	case u.User != nil:
		return errors.New("must not hold a user name or password")
	case u.Scheme == "https":
		return nil
	case u.Scheme != "http" || !guard.IsLoopback(u.Hostname()):
		return errors.New("must be https, or http on loopback")
	case from != nil && from.Scheme == "https":
		return errors.New("must be https, as the profile's is")
	}
	return nil
}

// Shop is a merchant's profile for our release of UCP.
type Shop struct {
	ucp.Profile
	// URL is where it was found, and Response what was served there.
	URL      *url.URL
	Response *Response
}

// Discover fetches the profile at u or, if that is for another release, the one that it names for
// ours. Members of the wrong type are left out. If the server answered, the shop has its
// response even with an error.
func (a *Agent) Discover(ctx context.Context, u *url.URL) (*Shop, error) {
	shop, err := a.fetch(ctx, u)
	if err == nil && shop.UCP.Version != ucp.Version && shop.UCP.SupportedVersions[ucp.Version] != "" {
		var ours *url.URL
		if ours, err = shop.link(shop.UCP.SupportedVersions[ucp.Version]); err != nil {
			return shop, fmt.Errorf("the URL of the profile for UCP %s %w", ucp.Version, err)
		}
		shop, err = a.fetch(ctx, ours)
	}
	if err == nil && shop.UCP.Version != ucp.Version {
		err = &ucp.Error{Code: ucp.CodeVersionUnsupported, Content: fmt.Sprintf(
			"The profile at %s is for UCP %.20q, and names none for %s.", shop.URL, shop.UCP.Version, ucp.Version)}
	}
	return shop, err
}

func (a *Agent) fetch(ctx context.Context, u *url.URL) (*Shop, error) {
	res, err := a.Get(ctx, u.String())
	if err != nil {
		return nil, err
	}
	shop := &Shop{URL: u, Response: res}
	if res.Status/100 == 3 {
		return shop, fmt.Errorf("%s redirects to %.200q, and a profile must not; give the shop's final URL", u, res.Header.Get("Location"))
	}
	if !res.OK() {
		return shop, fmt.Errorf("%s answered HTTP %d, not a UCP profile", u, res.Status)
	}
	if _, broken := errors.AsType[*wire.SyntaxError](ucp.Unmarshal(res.Body, &shop.Profile)); broken || shop.UCP.Version == "" {
		return shop, fmt.Errorf("%s is not a UCP profile: it must be JSON with a ucp.version", u)
	}
	return shop, nil
}

func (s *Shop) link(target string) (*url.URL, error) {
	u, err := url.Parse(target)
	if err != nil {
		return nil, errors.New("is not a URL")
	}
	return u, CheckURL(u, s.URL)
}

// Offers reports whether the shop has a capability: a standard one in our release, or its own in any.
func (s *Shop) Offers(capability string) bool {
	return slices.ContainsFunc(s.UCP.Capabilities[capability], func(e ucp.CapabilityEntry) bool {
		return e.Version == ucp.Version || !IsStandard(capability)
	})
}

// IsStandard reports whether UCP itself defines a service or capability.
func IsStandard(name string) bool { return strings.HasPrefix(name, "dev.ucp.") }

// ServiceOf returns the service that carries a standard capability. Locations go with shopping in
// a profile that has no service for them.
func (s *Shop) ServiceOf(capability string) string {
	if service := strings.Join(strings.Split(capability, ".")[:3], "."); len(s.UCP.Services[service]) > 0 {
		return service
	}
	return Shopping
}

// Endpoint returns the URL of a service on a transport, or "" if it has none. One that
// credentials must not go to is an error.
func (s *Shop) Endpoint(service, transport string) (string, error) {
	for _, e := range s.UCP.Services[service] {
		if e.Transport == transport && (e.Version == ucp.Version || !IsStandard(service)) {
			if _, err := s.link(e.Endpoint); err != nil {
				return "", fmt.Errorf("the %s endpoint of %.100q %w", transport, service, err)
			}
			return e.Endpoint, nil
		}
	}
	return "", nil
}
