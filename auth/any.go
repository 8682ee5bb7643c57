package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ucpkit/ucpkit/ucp"
)

// Any accepts what any of the authenticators accepts. It asks them in order, about one credential
// at a time. If none accepts and one could not tell, neither can it. Its issuer is the first that
// they name. They must agree on what a Subject means: equal subjects are one shopper.
//
// When a request has both a bearer token and an API key, both must be accepted, and the caller is
// the token's: an expired token never falls back to the key, and a key never widens what the
// shopper granted. The key gives the ClientID only if the token has none. A key is ignored when
// all of the authenticators are [ucp.BearerOnly].
//
// Any panics if an authenticator is nil.
func Any(first ucp.Authenticator, more ...ucp.Authenticator) ucp.Authenticator {
	var all anyOf
	for _, a := range slices.Concat([]ucp.Authenticator{first}, more) {
		switch a := a.(type) {
		case nil:
			panic("auth.Any: an authenticator is nil; check the error of its constructor")
		case anyOf:
			all = append(all, a...)
		default:
			all = append(all, a)
		}
	}
	return all
}

type anyOf []ucp.Authenticator

func (all anyOf) BearerOnly() bool {
	return !slices.ContainsFunc(all, func(a ucp.Authenticator) bool {
		only, ok := a.(ucp.BearerOnly)
		return !ok || !only.BearerOnly()
	})
}

func (all anyOf) Authenticate(ctx context.Context, creds ucp.Credentials, audiences []string) (ucp.Caller, error) {
	if creds.Bearer == "" || creds.APIKey == "" || all.BearerOnly() {
		return all.first(ctx, creds, audiences)
	}
	platform, err := all.first(ctx, ucp.Credentials{APIKey: creds.APIKey}, audiences)
	if err != nil {
		return ucp.Caller{}, err
	}
	caller, err := all.first(ctx, ucp.Credentials{Bearer: creds.Bearer}, audiences)
	if err != nil {
		return ucp.Caller{}, err
	}
	caller.ClientID = cmp.Or(caller.ClientID, platform.ClientID)
	return caller, nil
}

func (all anyOf) first(ctx context.Context, creds ucp.Credentials, audiences []string) (ucp.Caller, error) {
	var rejections, outages []error
	for _, a := range all {
		switch caller, err := a.Authenticate(ctx, creds, audiences); {
		case err == nil:
			return caller, nil
		case errors.Is(err, ucp.ErrInvalidToken):
			rejections = append(rejections, err)
		default:
			outages = append(outages, err)
		}
	}
	if len(outages) > 0 {
		return ucp.Caller{}, errors.Join(outages...)
	}
	return ucp.Caller{}, errors.Join(rejections...)
}

func (all anyOf) Issuer() string {
	for _, a := range all {
		if issuer := a.Issuer(); issuer != "" {
			return issuer
		}
	}
	return ""
}
