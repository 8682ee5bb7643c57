package ucp

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/ucpkit/ucpkit/store"
)

// Transport carries operations over one wire. Packages rest, mcp and mcp/simple have one each;
// only authors of another need the types in this file.
type Transport interface {
	// Attach is called once, as the server starts.
	Attach(*Host) (*Binding, error)
}

// Host is a server as its transports see it. They do not modify it.
type Host struct {
	// Name is the merchant's, for people to read.
	Name string
	// BaseURL is the public URL, with no trailing slash.
	BaseURL *url.URL
	// Endpoints are the operations that are wired, in a stable order.
	Endpoints []*Endpoint
	// Store is the server's, for a transport that must remember something between calls.
	Store store.Store
	// Limits has its defaults filled in.
	Limits Limits
	Logger *slog.Logger
	// RequireSignatures reports that unsigned calls are refused.
	RequireSignatures bool
	// Dispatch runs one call through the pipeline, and appends the reply's body to buf. It keeps
	// none of in's bytes, and does not panic.
	Dispatch func(ctx context.Context, in *Inbound, buf []byte) Reply
	// Authenticate checks credentials outside a call, as when a stream opens. Absent ones are a
	// guest's. It returns nil or, for bad ones, the reply to send.
	Authenticate func(ctx context.Context, in *Inbound) (Caller, *Reply)
}

// Binding is what a transport adds to a server.
type Binding struct {
	// Name is "rest" or "mcp" to list Path as that transport's endpoint in the profile.
	Name string
	// Path is the endpoint, below the base URL: "" or "/mcp".
	Path string
	// Routes are the paths to serve.
	Routes []Route
	// Resources are the paths, below the base URL, that get OAuth protected-resource metadata.
	Resources []string
	// Profile holds further top-level members of the profile.
	Profile Extra
	// Close, if set, ends long-lived streams. It is called at shutdown, after the last call.
	Close func()
}

// Route serves one path, for every HTTP method.
type Route struct {
	// Path is below the base URL, and may hold one {id}.
	Path  string
	Serve func(http.ResponseWriter, *http.Request, Match)
}

// Match is what the server's router found in a request's path.
type Match struct {
	// ID is the {id}, unescaped.
	ID string
	// Path is the escaped path as the caller sent it, even if a proxy has cut the prefix off.
	Path string
}

// Inbound is one call as it came off a wire.
type Inbound struct {
	Endpoint *Endpoint
	// Transport becomes [Call.Transport].
	Transport string
	// Resource is the one of the binding's Resources that was called.
	Resource string
	// Profile is the URL of the platform's profile.
	Profile string
	// BuiltIn marks a call by an adapter that is its own platform. It supports everything, and
	// Profile is only its name.
	BuiltIn bool
	// Continued marks an adapter's further calls for one request, which count once toward the
	// rate limit.
	Continued bool
	// ID is the resource's, for an operation that has one.
	ID string
	// Payload is the JSON of the request. Empty is read as {}.
	Payload []byte
	// Fault is what the transport found wrong with the call. It is logged and answered, and
	// nothing runs.
	Fault *Error

	Credentials    Credentials
	IdempotencyKey string
	RequestID      string
	Language       string

	// HTTP, Path and Body are the request, its [Match.Path] and its raw body, which signatures
	// cover. HTTP is nil on other wires.
	HTTP *http.Request
	Path string
	Body []byte
}

// Reply is the answer to one call.
type Reply struct {
	// Status is the HTTP status on REST.
	Status int
	// Body is the JSON of the result, refusal or fault.
	Body []byte
	// Err is the fault, or nil.
	Err *Error
	// Refused reports that Body is a [Refusal], which is no fault.
	Refused bool
	// RequestID is the call's.
	RequestID string
	// Challenge is the WWW-Authenticate header, or "".
	Challenge string
	// Sign, if set, adds signature headers to the HTTP response that has this status and body.
	// Call it once the Content-Type is set.
	Sign func(header http.Header, status int, body []byte)
}
