package ucp

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/wire"
)

// An operation fails in one of three ways. A [*Refusal] is a business outcome, sent as messages
// in a normal reply. An [*Error] is a protocol fault, which each transport maps to its status.
// Anything else is logged, and the caller is told only that the server failed. Return the first
// two, and these sentinels, only when nothing has changed. All may be wrapped.
var (
	// ErrNotFound refuses an id that is unknown, expired, cancelled or another shopper's.
	ErrNotFound = errors.New("not found")
	// ErrUndeliverable refuses a place that you do not serve.
	ErrUndeliverable = errors.New("address undeliverable")
	// ErrInvalidToken answers 401 with a challenge, so that the agent refreshes its token.
	// Return it from an [Authenticator], or when your own backend rejects the token.
	ErrInvalidToken = errors.New("invalid token")
)

// Refusal is a business outcome with no resource to show: HTTP 200, status "error", messages.
// It matches [ErrNotFound] and [ErrUndeliverable] when it has a message of that code.
type Refusal struct {
	Messages []Message `json:"messages" ucp:"min=1"`
	// ContinueURL is where the shopper can go on in a browser.
	ContinueURL string `json:"continue_url,omitzero" ucp:"format=uri"`
}

// Refuse returns a [*Refusal] with those messages.
func Refuse(first Message, more ...Message) error {
	return &Refusal{Messages: append([]Message{first}, more...)}
}

// AsRefusal returns the refusal that err is, wraps or stands for, or nil.
func AsRefusal(err error) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return &Refusal{Messages: []Message{Unrecoverable(CodeNotFound, "Nothing has this id. It may have expired or been cancelled.")}}
	case errors.Is(err, ErrUndeliverable):
		return &Refusal{Messages: []Message{Recoverable(CodeAddressUndeliverable, "This place is not served. Try another.")}}
	}
	return nil
}

// Error lists the codes only: contents may name the shopper's places, and errors get logged.
func (r *Refusal) Error() string {
	codes := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		codes[i] = string(m.Code)
	}
	return "refused: " + strings.Join(codes, ", ")
}

// Code returns the code of the first error among the messages, or else of the first message.
func (r *Refusal) Code() Code {
	for _, m := range r.Messages {
		if m.Type == MessageError {
			return m.Code
		}
	}
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[0].Code
}

// Is matches the sentinel of r's code.
func (r *Refusal) Is(target error) bool {
	return target == ErrNotFound && r.Code() == CodeNotFound ||
		target == ErrUndeliverable && r.Code() == CodeAddressUndeliverable
}

// Codes of protocol faults.
const (
	CodeInvalidJSON          Code = "invalid_json"
	CodeInvalidRequest       Code = "invalid_request"
	CodeRequestTooLarge      Code = "request_too_large"
	CodeBodyTooLarge         Code = "body_too_large"
	CodeUnsupportedMediaType Code = "unsupported_media_type"
	CodeMethodNotAllowed     Code = "method_not_allowed"
	CodeUnknownPath          Code = "unknown_path"
	CodeInvalidProfileURL    Code = "invalid_profile_url"
	CodeProfileUnreachable   Code = "profile_unreachable"
	CodeProfileMalformed     Code = "profile_malformed"
	CodeVersionUnsupported   Code = "version_unsupported"
	CodeProfileNotTrusted    Code = "profile_not_trusted"
	CodeSignatureMissing     Code = "signature_missing"
	CodeSignatureInvalid     Code = "signature_invalid"
	CodeKeyNotFound          Code = "key_not_found"
	CodeDigestMismatch       Code = "digest_mismatch"
	CodeAlgorithmUnsupported Code = "algorithm_unsupported"
	CodeIdentityRequired     Code = "identity_required"
	CodeInsufficientScope    Code = "insufficient_scope"
	CodeForbidden            Code = "forbidden"
	CodeIdempotencyConflict  Code = "idempotency_conflict"
	CodeRateLimited          Code = "rate_limited"
	CodeUnavailable          Code = "unavailable"
	CodeOutcomeUnknown       Code = "outcome_unknown"
	CodeInternal             Code = "internal_error"
)

// Violation is one broken rule of a request.
type Violation struct {
	// Path is the RFC 9535 path of the value, from the root of the payload.
	Path string `json:"path"`
	// Content says what the value must be.
	Content string `json:"content"`
}

// Error is a protocol fault. All but Cause is sent to the caller.
type Error struct {
	Code    Code   `json:"code"`
	Content string `json:"content"`
	// Violations lists all that is wrong with a request, so that one retry can mend it.
	Violations []Violation `json:"violations,omitzero"`
	// ContinueURL is where the shopper can go on in a browser.
	ContinueURL string `json:"continue_url,omitzero"`
	// RetryAfter is when to try again. Codes that invite a retry default to one second.
	RetryAfter time.Duration `json:"-"`
	// Cause is logged.
	Cause error `json:"-"`
}

// Invalid returns the fault for a request whose value at path, such as "$.query", breaks a rule.
func Invalid(path, content string) *Error {
	return InvalidRequest(Violation{path, content})
}

// InvalidRequest returns the fault for a request that breaks several rules.
func InvalidRequest(violations ...Violation) *Error {
	list := make(wire.Violations, len(violations))
	for i, v := range violations {
		list[i] = wire.Violation(v)
	}
	return &Error{Code: CodeInvalidRequest, Content: "The request is invalid. " + list.Error(), Violations: violations}
}

// Unavailable returns the fault for a passing outage: 503, try again. From a write, it also
// promises that nothing happened, which frees the idempotency key for the retry.
func Unavailable(cause error) *Error {
	return &Error{Code: CodeUnavailable, Content: "The service is unavailable for the moment. Try again shortly.", Cause: cause}
}

func (e *Error) Error() string {
	text := string(e.Code) + ": " + e.Content
	if e.Cause != nil {
		text += " (" + e.Cause.Error() + ")"
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// HTTPStatus returns the status that accompanies e, on REST and on MCP over HTTP.
func (e *Error) HTTPStatus() int {
	status, _ := e.mapping()
	return status
}

// RPCCode returns e's JSON-RPC error code.
func (e *Error) RPCCode() int {
	_, code := e.mapping()
	return code
}

func (e *Error) mapping() (status, rpc int) {
	const parse, request, params, internal, protocol, discovery = -32700, -32600, -32602, -32603, -32000, -32001
	switch e.Code {
	case CodeInvalidJSON:
		return http.StatusBadRequest, parse
	case CodeInvalidRequest, CodeRequestTooLarge:
		return http.StatusBadRequest, params
	case CodeDigestMismatch, CodeAlgorithmUnsupported:
		return http.StatusBadRequest, request
	case CodeBodyTooLarge:
		return http.StatusRequestEntityTooLarge, request
	case CodeUnsupportedMediaType:
		return http.StatusUnsupportedMediaType, request
	case CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed, request
	case CodeUnknownPath:
		return http.StatusNotFound, request
	case CodeInvalidProfileURL:
		return http.StatusBadRequest, discovery
	case CodeProfileUnreachable:
		return http.StatusFailedDependency, discovery
	case CodeProfileMalformed, CodeVersionUnsupported:
		return http.StatusUnprocessableEntity, discovery
	case CodeSignatureMissing, CodeSignatureInvalid, CodeKeyNotFound, CodeIdentityRequired:
		return http.StatusUnauthorized, protocol
	case CodeProfileNotTrusted, CodeInsufficientScope, CodeForbidden:
		return http.StatusForbidden, protocol
	case CodeIdempotencyConflict:
		return http.StatusConflict, protocol
	case CodeRateLimited:
		return http.StatusTooManyRequests, protocol
	case CodeUnavailable:
		return http.StatusServiceUnavailable, protocol
	default:
		return http.StatusInternalServerError, internal
	}
}
