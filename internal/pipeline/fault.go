package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// MetadataPath is where RFC 9728 puts a resource's metadata: the resource's own path follows.
const MetadataPath = "/.well-known/oauth-protected-resource"

func failed(fault *ucp.Error) answer {
	return answer{Outcome: ucp.Outcome{Code: fault.Code, Status: fault.HTTPStatus()}, fault: fault}
}

func internal(cause error) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeInternal, Content: "The server failed. Its log has the cause, under this call's Request-Id.", Cause: cause}
}

// failure sorts an error into a refusal, a protocol fault, or a failure of which the caller is
// told nothing.
func (c *call) failure(ctx context.Context, err error) answer {
	if fault, ok := errors.AsType[*ucp.Error](err); ok {
		return failed(fault)
	}
	if errors.Is(err, ucp.ErrInvalidToken) {
		content := "The credentials are invalid or have expired. Refresh the token, or link the account again."
		if c.p.usable(c.in.Credentials).APIKey != "" {
			content = "The credentials are invalid or have expired. Check the X-API-Key header, and refresh any token."
		}
		return failed(&ucp.Error{Code: ucp.CodeIdentityRequired, Cause: err, Content: content})
	}
	if refusal := ucp.AsRefusal(err); refusal != nil {
		body, err := c.encodeRefusal(refusal)
		if err != nil {
			return failed(internal(fmt.Errorf("the refusal was not sent: %w", err)))
		}
		return answer{Outcome: ucp.Outcome{Code: cmp.Or(refusal.Code(), "refused"), Status: http.StatusOK}, body: body}
	}
	if ctx.Err() != nil {
		fault := ucp.Unavailable(err)
		fault.Content = fmt.Sprintf("The call did not finish within the limit of %v. Try again shortly.", c.p.Limits.Timeout)
		return failed(fault)
	}
	return failed(internal(err))
}

// reply puts an answer in a transport's terms.
func (c *call) reply(a *answer) ucp.Reply {
	reply := ucp.Reply{Status: a.Status, Body: a.body, RequestID: c.RequestID}
	if a.fault == nil {
		reply.Refused = a.Code != ""
		return reply
	}
	fault := *a.fault // It may be shared.
	reply.Err = &fault
	var body any = &fault
	var options wire.Options
	switch fault.Code {
	case ucp.CodeRateLimited, ucp.CodeUnavailable:
		fault.RetryAfter = max(fault.RetryAfter, time.Second)
	case ucp.CodeInvalidProfileURL, ucp.CodeProfileUnreachable, ucp.CodeProfileMalformed, ucp.CodeVersionUnsupported, ucp.CodeProfileNotTrusted:
		fault.ContinueURL = cmp.Or(fault.ContinueURL, c.p.ContinueURL)
	case ucp.CodeIdentityRequired, ucp.CodeInsufficientScope:
		reply.Challenge = c.challenge(&fault)
		message := ucp.Message{Type: ucp.MessageError, Code: fault.Code, Content: fault.Content, Severity: ucp.SeverityBuyerReview}
		body = &ucp.Refusal{Messages: []ucp.Message{message}, ContinueURL: cmp.Or(fault.ContinueURL, c.p.ContinueURL)}
		options.Envelope = []byte(`{"version":"` + ucp.Version + `","status":"error"}`)
	}
	options.Unchecked = true
	data, _ := wire.Marshal(body, options) // Unchecked strings cannot fail.
	reply.Body = c.body(data)
	return reply
}

// challenge returns the WWW-Authenticate header of a fault of identity or scope.
func (c *call) challenge(fault *ucp.Error) string {
	base, issuer := c.p.BaseURL, ""
	if c.p.Auth != nil {
		issuer = c.p.Auth.Issuer()
	}
	params := []string{fmt.Sprintf("realm=%q", cmp.Or(issuer, base.String()))}
	if fault.Code == ucp.CodeInsufficientScope {
		params = append(params, `error="insufficient_scope"`)
		if scopes := c.Operation.Scopes; len(scopes) > 0 {
			params = append(params, fmt.Sprintf("scope=%q", scopes[0]))
		}
	} else if c.in.Credentials.Bearer != "" {
		params = append(params, `error="invalid_token"`)
	}
	if issuer != "" {
		metadata := base.Scheme + "://" + base.Host + MetadataPath + base.EscapedPath() + c.in.Resource
		params = append(params, fmt.Sprintf("resource_metadata=%q", metadata))
	}
	return "Bearer " + strings.Join(params, ", ")
}
