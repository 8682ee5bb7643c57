// Package platform tells which platform is calling: it finds the profile that a call names, among
// the pins or by fetching it, negotiates capabilities with it, and verifies the call's signature.
package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// Config describes the merchant's side.
type Config struct {
	// Pinned platforms are never fetched.
	Pinned []ucp.Platform
	// Offered is what the server serves. Name, Version and Extends are read.
	Offered []ucp.Capability
	// BaseURL is the server's public URL, whose scheme and host signatures must cover.
	BaseURL *url.URL
	// ListedOnly refuses platforms that are not pinned.
	ListedOnly bool
	// RequireSignatures refuses unsigned calls.
	RequireSignatures bool
	// Client fetches profiles. It stays the caller's to close.
	Client *guard.Client
	// Logger is told of failed fetches. Nil means the default logger.
	Logger *slog.Logger
}

// Registry knows the platforms. It is safe for concurrent use. The platforms that it returns
// share their lists and maps with it, and must not be modified.
type Registry struct {
	pins              map[string]*ucp.Platform
	bound             map[string]bool // The client ids that some pin lists.
	everything        []string
	origin            string
	listedOnly        bool
	requireSignatures bool
	discovery         *discovery
}

// New returns a registry, or says what is wrong with each bad pin.
func New(cfg Config) (*Registry, error) {
	if cfg.BaseURL == nil || cfg.Client == nil {
		return nil, errors.New("platform: Config needs a BaseURL and a Client")
	}
	offer := newOffer(cfg.Offered)
	r := &Registry{
		pins:              make(map[string]*ucp.Platform, len(cfg.Pinned)),
		bound:             make(map[string]bool),
		everything:        offer.negotiate(func(string) bool { return true }),
		origin:            cfg.BaseURL.Scheme + "://" + cfg.BaseURL.Host,
		listedOnly:        cfg.ListedOnly,
		requireSignatures: cfg.RequireSignatures,
	}
	var errs []error
	for i, given := range cfg.Pinned {
		pin, err := newPin(given, offer, cfg)
		if r.pins[given.Profile] != nil {
			err = errors.New("its Profile is listed twice")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("Options.Platforms[%d] (%s): %w", i, loggable(given.Profile), err))
			continue
		}
		r.pins[pin.Profile] = pin
		for _, id := range pin.ClientIDs {
			r.bound[id] = true
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	r.discovery = newDiscovery(cfg.Client, offer, cmp.Or(cfg.Logger, slog.Default()))
	return r, nil
}

// Close stops the fetches in flight and waits for them. Pins and cached profiles go on working.
func (r *Registry) Close() { r.discovery.close() }

// Identify returns the platform that a call names, with the capabilities negotiated (never nil),
// and whether the call bears its valid signature. The error is a [*ucp.Error] of the caller's own.
func (r *Registry) Identify(ctx context.Context, in *ucp.Inbound) (p ucp.Platform, signed bool, err error) {
	if in.BuiltIn {
		return r.unsigned(&ucp.Platform{Profile: in.Profile, Capabilities: r.everything})
	}
	if pin := r.pins[in.Profile]; pin != nil {
		if len(pin.Keys) == 0 || !claimsSignature(in) {
			return r.unsigned(pin)
		}
		return verified(pin, r.verify(in, pin))
	}
	return r.discover(ctx, in)
}

func (r *Registry) discover(ctx context.Context, in *ucp.Inbound) (ucp.Platform, bool, error) {
	if err := r.admit(in); err != nil {
		return ucp.Platform{}, false, err
	}
	claimed := claimsSignature(in)
	if r.requireSignatures && !claimed {
		return r.unsigned(nil) // No fetch could save this call.
	}
	found, fetched, err := r.discovery.get(ctx, in.Profile, rationed)
	if err != nil {
		return ucp.Platform{}, false, err
	}
	if !claimed {
		return r.unsigned(&found.Platform)
	}
	err = r.verify(in, &found.Platform)
	if fault, ok := errors.AsType[*ucp.Error](err); ok && fault.Code == ucp.CodeKeyNotFound && !fetched {
		if newer := r.discovery.refetch(ctx, found); newer != nil {
			found, err = newer, r.verify(in, &newer.Platform)
		}
	}
	return verified(&found.Platform, err)
}

// admit returns nil if a profile that is not pinned may be fetched.
func (r *Registry) admit(in *ucp.Inbound) error {
	refused, bad := errors.AsType[*guard.RefusedError](r.discovery.client.CheckURL(in.Profile))
	switch {
	case in.Profile == "":
		return invalidURL("is missing", in.Transport)
	case r.listedOnly && (!bad || isProfileURL(in.Profile)):
		return notTrusted("This merchant serves only the platforms that it lists, and this profile URL is not among them.")
	case bad:
		return invalidURL(refused.Reason, in.Transport)
	}
	return nil
}

func claimsSignature(in *ucp.Inbound) bool {
	return in.HTTP != nil && signature.Present(in.HTTP.Header)
}

func (r *Registry) verify(in *ucp.Inbound, p *ucp.Platform) error {
	err := signature.VerifyRequest(in.HTTP, r.origin+in.Path, in.Body, p.Keys)
	if _, ok := errors.AsType[*ucp.Error](err); err != nil && !ok {
		return &ucp.Error{Code: ucp.CodeSignatureInvalid, Content: "The request's path is malformed, so its signature cannot be verified.", Cause: err}
	}
	return err
}

func verified(p *ucp.Platform, err error) (ucp.Platform, bool, error) {
	if err != nil {
		return ucp.Platform{}, false, err
	}
	return *p, true, nil
}

func (r *Registry) unsigned(p *ucp.Platform) (ucp.Platform, bool, error) {
	if r.requireSignatures {
		return ucp.Platform{}, false, &ucp.Error{
			Code:    ucp.CodeSignatureMissing,
			Content: "This merchant takes signed requests only. Send Signature-Input and Signature (RFC 9421), made with a key from your profile.",
		}
	}
	return *p, false, nil
}

// Entitled applies the pins' ClientIDs both ways: a bound platform may be named only by its
// clients, and those may name no other. ClientID is empty for a guest. Bound reports that the
// client is one of the platform's own, which proves the platform. The error is a [*ucp.Error].
func (r *Registry) Entitled(p ucp.Platform, clientID string) (bound bool, err error) {
	switch {
	case slices.Contains(p.ClientIDs, clientID):
		return true, nil
	case len(p.ClientIDs) > 0:
		return false, notTrusted("This platform's profile may be named only with the credentials issued to that platform.")
	case r.bound[clientID]:
		return false, notTrusted("These credentials were issued to another platform than the one whose profile is named.")
	}
	return false, nil
}

// Webhook returns where a platform now wants its orders' events, or "" if it wants none or is not
// one that this server would fetch. After an error, which is a [*ucp.Error], ask again later.
func (r *Registry) Webhook(ctx context.Context, profileURL string) (string, error) {
	if pin := r.pins[profileURL]; pin != nil {
		return pin.WebhookURL, nil
	}
	if r.listedOnly || r.discovery.client.CheckURL(profileURL) != nil {
		return "", nil
	}
	found, _, err := r.discovery.get(ctx, profileURL, unrationed)
	if err != nil {
		return "", err
	}
	if found.badWebhook != nil {
		return "", &ucp.Error{Code: ucp.CodeProfileMalformed, Content: "The profile's webhook_url cannot be used.", Cause: found.badWebhook}
	}
	return found.WebhookURL, nil
}

func notTrusted(content string) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeProfileNotTrusted, Content: content}
}

func invalidURL(reason, transport string) *ucp.Error {
	const example = `"https://platform.example/.well-known/ucp"`
	where := "in the header UCP-Agent: profile=" + example
	if transport != "rest" {
		where = `in the tool's arguments: "meta": {"ucp-agent": {"profile": ` + example + "}}"
	}
	return &ucp.Error{Code: ucp.CodeInvalidProfileURL, Content: "The URL of the platform's profile " + reason + ". Send it " + where}
}

// loggable returns a URL without the parts where a secret may sit.
func loggable(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return "malformed URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
