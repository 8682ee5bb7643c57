package ucp

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Operation is one row of the table that the transports, the profile and the client all read.
type Operation struct {
	// Name is also the name of its MCP tool.
	Name string
	// Description tells a model when and how to call it.
	Description string
	// Route is its REST method and path, with {id} for the resource: "POST /carts/{id}/cancel".
	Route string
	// Argument names the MCP argument that holds the payload. It is empty when there is none.
	Argument string
	// Scopes lists OAuth scopes, any one of which allows the call. Empty allows everyone.
	Scopes []string
	// NoGuests keeps the operation from ever being opened to guests.
	NoGuests bool
	// Mutates marks a write: idempotency keys are honoured, and a caller hanging up is ignored.
	Mutates bool
	// KeyRequired refuses a write that has no idempotency key.
	KeyRequired bool
	// Creates answers success with 201 on REST.
	Creates bool
	// List names a list that even a refusal must hold, empty: "products" for a search.
	List string
	// Signed has the response signed, when the server has a signing key.
	Signed bool
}

// HTTP returns the two parts of Route.
func (o *Operation) HTTP() (method, path string) {
	method, path, _ = strings.Cut(o.Route, " ")
	return method, path
}

// HasID reports whether the operation acts on a resource that is named beside the payload.
func (o *Operation) HasID() bool { return strings.Contains(o.Route, "{id}") }

// Method is an [Operation] with the types of its request and result. Both are structs, whose
// tags give their rules as docs/extending.md describes. If the route has an {id}, Req has a
// string field tagged `json:"id,omitzero" ucp:"path"`.
type Method[Req, Res any] struct{ Operation }

// Func carries out an operation. It is called concurrently. The request is its own; the result
// is only read, so it may be shared.
type Func[Req, Res any] = func(context.Context, *Req) (*Res, error)

// Rule enforces a capability's rules around the merchant's middleware and method, which next
// runs. When next returns no error, its result is not nil.
type Rule[Req, Res any] = func(ctx context.Context, req *Req, next Func[Req, Res]) (*Res, error)

// Handler is a [Func] of any operation: req points to its request, such as a
// *cart.CreateRequest, and the result is a pointer too.
type Handler func(ctx context.Context, req any) (any, error)

// Middleware wraps your methods. It runs once the call is authorized, checked and its hint
// resolved, and not on replays; what it returns is checked like any result. An engine's write
// commits after it returns, and it may run again when that write loses a race.
type Middleware func(next Handler) Handler

// Endpoint is a [Method] bound to its implementation.
type Endpoint struct {
	Operation
	// Request and Result are the method's types.
	Request, Result reflect.Type
	// Restartable promises that running a write again under the same [Call.IdempotencyKey] is
	// safe, whatever became of the first run.
	Restartable bool
	// Staged promises more: that a write which fails has changed nothing, so its key is free.
	Staged bool
	// RequestSchema and ResultSchema describe the payloads. The server fills them in.
	RequestSchema, ResultSchema json.RawMessage

	build func([]Middleware) Handler
}

// Handler returns the implementation inside middleware, outermost first, inside the rules.
func (e *Endpoint) Handler(middleware ...Middleware) Handler { return e.build(middleware) }

// Bind returns the endpoint at which fn carries out m, inside rules, outermost first.
func (m Method[Req, Res]) Bind(fn Func[Req, Res], rules ...Rule[Req, Res]) Endpoint {
	build := func(middleware []Middleware) Handler {
		next := typed[Req, Res](untyped(fn))
		for _, mw := range slices.Backward(middleware) {
			next = typed[Req, Res](mw(untyped(next)))
		}
		for _, rule := range slices.Backward(rules) {
			inner := next
			next = func(ctx context.Context, req *Req) (*Res, error) { return rule(ctx, req, inner) }
		}
		return untyped(next)
	}
	return Endpoint{Operation: m.Operation, Request: reflect.TypeFor[Req](), Result: reflect.TypeFor[Res](), build: build}
}

func untyped[Req, Res any](fn Func[Req, Res]) Handler {
	return func(ctx context.Context, req any) (any, error) {
		res, err := fn(ctx, req.(*Req))
		if err != nil {
			return nil, err
		}
		return res, nil
	}
}

func typed[Req, Res any](h Handler) Func[Req, Res] {
	return func(ctx context.Context, req *Req) (*Res, error) {
		res, err := h(ctx, req)
		if err != nil {
			return nil, err
		}
		if res, _ := res.(*Res); res != nil {
			return res, nil
		}
		return nil, missingResult{reflect.TypeFor[*Res]()}
	}
}

type missingResult struct{ want reflect.Type }

func (m missingResult) Error() string {
	return "the method or middleware returned neither a " + m.want.String() + " nor an error"
}

// Capability is something that a server offers: operations, or an extension of other
// capabilities. It appears in the profile, and is in force for the platforms that list it too.
type Capability struct {
	// Name is in reverse-domain form, under a domain of yours: com.example.shopping.recipes.
	Name string
	// Version is YYYY-MM-DD. The default is the protocol's.
	Version string
	// Spec and Schema are https URLs. Schema is required, on the domain that Name reverses.
	// The standard capabilities have theirs filled in.
	Spec, Schema string
	// Extends names an extension's parents.
	Extends []string
	// Members maps the top-level members that an extension adds to its parents' requests and
	// results, through their Extra, to a JSON Schema each. The members are checked when the
	// extension is in force, and dropped when it is not.
	Members map[string]json.RawMessage
	// Config is published in the profile.
	Config map[string]any
	// Endpoints are its operations.
	Endpoints []Endpoint
}

// Extension returns the capability that declares a standard extension of some parents, such as
// [CapDiscount] of [CapCart]. The engines declare theirs by themselves.
func Extension(name string, parents ...string) Capability {
	return Capability{Name: name, Extends: parents}
}

// Backend holds what a merchant promises of its own cart and checkout methods. The engines need
// none of it.
type Backend struct {
	// ChecksOwner promises ErrNotFound for another shopper's id, and for a cancelled cart's.
	// Otherwise the pipeline keeps each id's owner in the store, and finds only the ids that
	// were created through it.
	ChecksOwner bool
	// Deduplicates promises that a write never takes effect twice for one
	// [Call.IdempotencyKey]. A retry after a timeout, panic or crash then reaches you again.
	// Otherwise it gets the same failure, since the first run may have taken effect.
	Deduplicates bool
}

// Observer watches whole calls, refused and replayed ones too. It is called first, when only the
// call's operation, transport and request id are known. It returns the context to go on with,
// and a function that is called at the end.
type Observer func(ctx context.Context, call *Call) (context.Context, func(Outcome))

// Outcome is how a call ended.
type Outcome struct {
	// Code is that of the refusal or fault, and empty on success.
	Code Code
	// Status is the HTTP status that the call has on REST.
	Status int
	// Replayed reports that a stored response was sent, and nothing ran.
	Replayed bool
}
