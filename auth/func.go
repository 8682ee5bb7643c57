// Package auth tells a server who is calling: by [JWT] access tokens, by [Introspection] of
// opaque ones, by platforms' [APIKeys], by a [Func] of your own, or by [Any] of these. Each is a
// [ucp.Authenticator], for the server's Auth option; the server itself checks scopes and sends
// the challenges.
//
// A rejection wraps [ucp.ErrInvalidToken] and says why, without quoting the credentials. The
// Scopes and Claims of a caller are shared between calls: do not modify them.
package auth

import (
	"context"

	"github.com/ucpkit/ucpkit/ucp"
)

// Func authenticates bearer tokens with code of your own. It is called concurrently, and never
// with an empty token. It returns [ucp.ErrInvalidToken] for a token that it does not accept, and
// any other error when it cannot tell.
type Func func(ctx context.Context, token string) (ucp.Caller, error)

// Authenticate implements [ucp.Authenticator]. It rejects a request that has no bearer token.
func (f Func) Authenticate(ctx context.Context, creds ucp.Credentials, _ []string) (ucp.Caller, error) {
	if creds.Bearer == "" {
		return ucp.Caller{}, ucp.ErrInvalidToken
	}
	return f(ctx, string(creds.Bearer))
}

// Issuer implements [ucp.Authenticator]. It returns "": see [Func.WithIssuer].
func (Func) Issuer() string { return "" }

// BearerOnly implements [ucp.BearerOnly].
func (Func) BearerOnly() bool { return true }

// WithIssuer returns f together with the URL of the authorization server that issues its
// tokens, so that agents can find where shoppers link their accounts.
func (f Func) WithIssuer(url string) ucp.Authenticator { return issued{f, url} }

type issued struct {
	Func
	issuer string
}

func (a issued) Issuer() string { return a.issuer }
