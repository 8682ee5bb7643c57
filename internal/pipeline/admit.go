package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/ucp"
)

// admit settles who is calling, and whether they may.
func (c *call) admit(ctx context.Context) error {
	var caller ucp.Caller
	platform, signed, err := c.p.Platforms.Identify(ctx, c.in)
	if err == nil {
		c.Platform, c.PlatformVerified = platform, signed
		caller, err = c.p.authenticate(ctx, c.in.Credentials)
	}
	// A call that has failed so far counts against its address.
	if !c.in.Continued {
		if limited := c.p.RateLimiter.take(caller, c.in.HTTP); limited != nil {
			return limited
		}
	}
	if err != nil {
		return err
	}
	if err := c.authorize(caller); err != nil {
		return err
	}
	if err := c.bind(caller); err != nil {
		return err
	}
	if name := c.route.capability.Name; !c.Supports(name) {
		return &ucp.Refusal{ContinueURL: c.p.ContinueURL, Messages: []ucp.Message{ucp.Unrecoverable(ucp.CodeCapabilitiesIncompatible,
			"This operation needs "+name+" at version "+c.route.capability.Version+", which the platform's profile does not list.")}}
	}
	return nil
}

func isGuest(caller ucp.Caller) bool { return caller.Subject == "" && caller.ClientID == "" }

// usable returns creds without an API key that nobody checks.
func (p *Pipeline) usable(creds ucp.Credentials) ucp.Credentials {
	if only, ok := p.Auth.(ucp.BearerOnly); ok && creds.APIKey != "" && only.BearerOnly() {
		creds.APIKey = ""
	}
	return creds
}

// authenticate returns the zero caller when there are no credentials, or nobody to check them.
func (p *Pipeline) authenticate(ctx context.Context, creds ucp.Credentials) (ucp.Caller, error) {
	if creds = p.usable(creds); p.Auth == nil || creds == (ucp.Credentials{}) {
		return ucp.Caller{}, nil
	}
	caller, err := p.Auth.Authenticate(ctx, creds, p.Audiences)
	_, isFault := errors.AsType[*ucp.Error](err)
	switch {
	case err == nil && isGuest(caller):
		return ucp.Caller{}, fmt.Errorf("%w: the authenticator gave neither a Subject nor a ClientID", ucp.ErrInvalidToken)
	case isFault, errors.Is(err, ucp.ErrInvalidToken):
		return ucp.Caller{}, err
	case err != nil:
		return ucp.Caller{}, ucp.Unavailable(fmt.Errorf("check the credentials: %w", err))
	}
	return caller, nil
}

// Authenticate implements [ucp.Host.Authenticate].
func (p *Pipeline) Authenticate(ctx context.Context, in *ucp.Inbound) (ucp.Caller, *ucp.Reply) {
	c := &call{p: p, in: in}
	c.Operation, c.RequestID = new(ucp.Operation), requestID(in.RequestID)
	caller, a := c.identify(ctx)
	if a.fault == nil {
		return caller, nil
	}
	if a.Status >= http.StatusInternalServerError && a.fault.Cause != nil {
		p.Logger.ErrorContext(ctx, "ucp: check credentials", "request_id", c.RequestID, "error", c.scrub(a.fault.Cause))
	}
	return caller, new(c.reply(&a))
}

func (c *call) identify(ctx context.Context) (caller ucp.Caller, a answer) {
	defer c.recover(&a)
	caller, err := c.p.authenticate(ctx, c.in.Credentials)
	if err != nil {
		a = c.failure(ctx, err)
	}
	return caller, a
}

// authorize checks the scope. On an operation that is open to guests, a token without the scope
// gets what a guest gets: it has no right to the shopper's data.
func (c *call) authorize(caller ucp.Caller) error {
	scopes := c.Operation.Scopes
	granted := len(scopes) == 0 || slices.ContainsFunc(scopes, func(s string) bool { return slices.Contains(caller.Scopes, s) })
	switch {
	case granted && !isGuest(caller):
		c.Caller, c.Token = caller, c.in.Credentials.Bearer
	case c.route.open:
	case isGuest(caller):
		return identityRequired()
	default:
		advice := "Ask the shopper to link their account again and grant it."
		if caller.Subject == "" {
			advice = "Send a shopper's token that has it, or ask the merchant to grant it to your platform."
		}
		return &ucp.Error{Code: ucp.CodeInsufficientScope, Content: "This operation needs the scope " + strings.Join(scopes, " or ") + ". " + advice}
	}
	return nil
}

// bind checks that the caller may name the platform that it does. A signature proves that for
// a guest, who is otherwise asked to sign in.
func (c *call) bind(caller ucp.Caller) error {
	if c.in.BuiltIn || c.PlatformVerified && caller.ClientID == "" {
		return nil
	}
	bound, err := c.p.Platforms.Entitled(c.Platform, caller.ClientID)
	if err != nil && isGuest(caller) && c.p.Auth != nil {
		return identityRequired()
	}
	c.PlatformVerified = c.PlatformVerified || bound
	return err
}

func identityRequired() *ucp.Error {
	return &ucp.Error{Code: ucp.CodeIdentityRequired, Content: "This operation needs a linked account. Send its token as Authorization: Bearer."}
}
