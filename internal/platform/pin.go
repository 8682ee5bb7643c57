package platform

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// newPin checks a platform that the merchant lists, and returns it as Identify will.
func newPin(p ucp.Platform, offer offer, cfg Config) (*ucp.Platform, error) {
	listed := p.Capabilities
	p.Capabilities = offer.negotiate(func(name string) bool { return listed == nil || slices.Contains(listed, name) })
	p.Config, p.Keys, p.ClientIDs = maps.Clone(p.Config), slices.Clone(p.Keys), slices.Clone(p.ClientIDs)
	if p.WebhookURL == "" {
		p.WebhookURL, _ = p.Config[ucp.CapOrder][webhookMember].(string)
	}
	switch {
	case !isProfileURL(p.Profile):
		return nil, errors.New("its Profile must be the https URL that the platform sends in UCP-Agent")
	case slices.Contains(p.ClientIDs, ""):
		return nil, errors.New("its ClientIDs holds an empty id, which would match every guest")
	case cfg.RequireSignatures && len(p.Keys) == 0:
		return nil, errors.New("it has no Keys, so RequireSignatures would refuse its every call: add its public keys")
	}
	for i, key := range p.Keys {
		if err := signature.CheckKey(key); err != nil {
			return nil, fmt.Errorf("its Keys[%d] is unusable: %w", i, err)
		}
		if slices.ContainsFunc(p.Keys[:i], func(k ucp.JWK) bool { return k.KeyID == key.KeyID }) {
			return nil, fmt.Errorf("its Keys[%d] repeats the kid %q", i, key.KeyID)
		}
	}
	if p.WebhookURL != "" {
		if err := cfg.Client.CheckURL(p.WebhookURL); err != nil {
			return nil, fmt.Errorf("its WebhookURL is refused: %w", err)
		}
	}
	return &p, nil
}

// isProfileURL reports whether a URL could name a platform. Where it leads does not matter to one
// that is never fetched.
func isProfileURL(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && u.Hostname() != "" && u.User == nil && !strings.Contains(raw, " ") &&
		(u.Scheme == "https" || u.Scheme == "http" && guard.IsLoopback(u.Hostname()))
}
