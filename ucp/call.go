package ucp

import (
	"context"
	"slices"
	"strings"
)

// Call describes the request in progress. Get it with [CallFrom], and do not modify it.
type Call struct {
	Operation *Operation
	// Transport is "rest", "mcp", or the name that another transport gives itself.
	Transport string
	// RequestID is the caller's Request-Id, or a new one.
	RequestID string
	// IdempotencyKey is the same on every retry of this write, and on no other call: it is
	// derived from the caller's key, the platform, the shopper and the operation. Hand it to a
	// backend that deduplicates. It is empty on reads, and when the caller sent no key.
	IdempotencyKey string
	// Language is the Accept-Language header. The request's context.language outranks it.
	Language string
	// Platform is the agent's platform. Its Capabilities are those negotiated with it.
	Platform Platform
	// PlatformVerified reports that the caller proved to be that platform, by a signature or by
	// credentials bound to it. Otherwise it has only named it.
	PlatformVerified bool
	// Caller is who was authenticated. It is zero for a guest.
	Caller Caller
	// Token is the caller's bearer token, for a backend that wants it.
	Token Secret
}

// Supports reports whether a capability or extension is in force. Outside the pipeline all are.
func (c *Call) Supports(capability string) bool {
	return c.Platform.Capabilities == nil || slices.Contains(c.Platform.Capabilities, capability)
}

type callKey struct{}

// CallFrom returns the call that ctx belongs to. Outside one, it returns that of a guest.
func CallFrom(ctx context.Context) *Call {
	if c, ok := ctx.Value(callKey{}).(*Call); ok {
		return c
	}
	return &Call{Operation: new(Operation)}
}

// WithCall returns a context that belongs to c.
func WithCall(ctx context.Context, c *Call) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

// Shopper returns the id of the signed-in shopper, or "" for a guest.
func Shopper(ctx context.Context) string { return CallFrom(ctx).Caller.Subject }

// AsShopper returns a context in which your own pages and tests call an engine as that shopper.
func AsShopper(ctx context.Context, shopper string) context.Context {
	c := *CallFrom(ctx)
	c.Caller = Caller{Subject: shopper}
	return WithCall(ctx, &c)
}

// Caller is an authenticated party.
type Caller struct {
	// Subject is the shopper's id in your system. It is empty when a platform calls for itself.
	Subject string
	// ClientID is the OAuth client, or the name of the API key.
	ClientID string
	// Scopes are those granted.
	Scopes []string
	// Claims holds the token's claims, where the authenticator has them.
	Claims map[string]any
}

// Credentials is what a request presents.
type Credentials struct {
	// Bearer is the token of the Authorization header.
	Bearer Secret
	// APIKey is the X-API-Key header.
	APIKey Secret
}

// Authenticator tells who presents some credentials. Package auth has the usual ones.
type Authenticator interface {
	// Authenticate is called concurrently, for each request that has credentials. Audiences are
	// the URLs that this server goes by. It returns [ErrInvalidToken] for credentials that it
	// does not accept; any other error means that it could not tell, and answers 503.
	Authenticate(ctx context.Context, creds Credentials, audiences []string) (Caller, error)
	// Issuer is the URL of the authorization server where shoppers link their accounts, or "".
	Issuer() string
}

// BearerOnly is an [Authenticator] that may have no use for API keys.
type BearerOnly interface {
	// BearerOnly reports that it checks none. The server then passes over a key, which is meant
	// for someone else, such as a gateway.
	BearerOnly() bool
}

// Platform is the operator of an agent, known by the URL of its profile. One listed in the
// server's options is pinned: its profile is never fetched.
type Platform struct {
	// Profile is the URL that the platform sends in UCP-Agent.
	Profile string
	// Capabilities names what it supports. Nil means all that you serve.
	Capabilities []string
	// Config holds its settings for each capability, by name.
	Config map[string]map[string]any
	// Instruments lists the types of instrument that it can supply, by the name of a payment
	// handler. A handler that is not listed is not restricted.
	Instruments map[string][]string
	// Keys verify its signatures. A pinned platform without any counts as not signing.
	Keys []JWK
	// WebhookURL receives its orders' events.
	WebhookURL string
	// ClientIDs binds a pinned platform to OAuth clients or API keys: no other client may name
	// it, and these may name no other platform.
	ClientIDs []string
}

// Name returns the URL of the profile without any query, where a key may sit. It is fit for logs.
func (p *Platform) Name() string {
	name, _, _ := strings.Cut(p.Profile, "?")
	return name
}
