package client

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/ucp"
)

// Error is a protocol fault that a merchant answered with. It wraps Fault and Challenge.
type Error struct {
	// Status is the HTTP status that came. It is 200 from an MCP server that sets none.
	Status int
	// RPCCode is the code of the JSON-RPC error, or 0.
	RPCCode int
	// RequestID finds the call in the merchant's log.
	RequestID string
	// Fault is never nil. If the answer had no UCP code, as a proxy's has not, it has the code
	// that is nearest to the status.
	Fault *ucp.Error
	// Challenge is set when the merchant asks for a token, or for a better one.
	Challenge *Challenge
}

func (e *Error) Error() string { return fmt.Sprintf("HTTP %d: %v", e.Status, e.Fault) }

// Unwrap returns the fault and any challenge.
func (e *Error) Unwrap() []error {
	if e.Challenge == nil {
		return []error{e.Fault}
	}
	return []error{e.Fault, e.Challenge}
}

// Challenge is the Bearer challenge of a 401 or 403. It matches [ucp.ErrInvalidToken] when the
// token should be refreshed.
type Challenge struct {
	// Realm is the issuer at which the shopper links an account.
	Realm string
	// Reason is "invalid_token", "insufficient_scope", or empty when no token was sent.
	Reason string
	// Scopes are those to ask the shopper for.
	Scopes []string
	// ResourceMetadata is the URL of the RFC 9728 document that names the authorization servers.
	ResourceMetadata string
}

func (c *Challenge) Error() string {
	return "the merchant asks for a token: " + cmp.Or(c.Reason, "none was sent")
}

// Is matches [ucp.ErrInvalidToken].
func (c *Challenge) Is(target error) bool {
	return target == ucp.ErrInvalidToken && c.Reason == "invalid_token"
}

func newError(res *agent.Response) *Error {
	u := unwrap(res)
	var body struct {
		ucp.Error
		Messages   []ucp.Message `json:"messages,omitzero"`
		RetryAfter float64       `json:"retry_after,omitzero"`
	}
	_ = ucp.Unmarshal(u.document, &body) // What could be read will do.
	fault := &body.Error
	if fault.Code == "" && len(body.Messages) > 0 { // Faults of identity come as messages.
		fault.Code, fault.Content = body.Messages[0].Code, body.Messages[0].Content
	}
	if res.Status/100 == 3 {
		fault.Content = "The endpoint redirects, and credentials are never sent on. Its profile must name the final URL."
	}
	fault.Code = cmp.Or(fault.Code, nearestCode(res.Status, u.rpc.Code))
	fault.Content = fmt.Sprintf("%.2000s", cmp.Or(fault.Content, u.rpc.Message, http.StatusText(res.Status)))
	fault.RetryAfter = max(time.Duration(max(0, min(body.RetryAfter, math.MaxInt32))*float64(time.Second)), agent.RetryAfter(res.Header))

	e := &Error{
		Status: res.Status, RPCCode: u.rpc.Code, Fault: fault,
		RequestID: cmp.Or(res.Header.Get("Request-Id"), res.Request.Header.Get("Request-Id")),
	}
	if params := agent.Challenge(res.Header); params != nil {
		e.Challenge = &Challenge{params["realm"], params["error"], strings.Fields(params["scope"]), params["resource_metadata"]}
	}
	return e
}

// nearestCode returns the first code that travels with that status or, under 200, that RPC code.
func nearestCode(status, rpcCode int) ucp.Code {
	for _, code := range []ucp.Code{
		ucp.CodeInvalidRequest, ucp.CodeInvalidJSON, ucp.CodeIdentityRequired, ucp.CodeForbidden, ucp.CodeUnknownPath,
		ucp.CodeMethodNotAllowed, ucp.CodeIdempotencyConflict, ucp.CodeBodyTooLarge, ucp.CodeUnsupportedMediaType,
		ucp.CodeProfileUnreachable, ucp.CodeRateLimited, ucp.CodeUnavailable,
	} {
		e := ucp.Error{Code: code}
		if e.HTTPStatus() == status || status == http.StatusOK && e.HTTPStatus() == http.StatusBadRequest && e.RPCCode() == rpcCode {
			return code
		}
	}
	return ucp.CodeInternal
}
