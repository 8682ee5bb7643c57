package pipeline

import (
	"bytes"
	"errors"
	"reflect"
	"unicode/utf8"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// decode returns a pointer to a fresh, checked request.
func (c *call) decode() (any, error) {
	req, payload := reflect.New(c.route.Request).Interface(), c.in.Payload
	if len(bytes.TrimSpace(payload)) == 0 {
		payload = []byte("{}")
	}
	err := c.route.request.Decode(payload, req, wire.Options{Active: c.active, MaxDepth: c.p.Limits.Depth})
	if syntax, ok := errors.AsType[*wire.SyntaxError](err); ok {
		return nil, &ucp.Error{Code: ucp.CodeInvalidJSON, Content: "The request is not JSON: " + syntax.Error() + "."}
	}
	violations, inactive := c.checkMembers(c.route.request, req)
	found, _ := errors.AsType[wire.Violations](err)
	for _, v := range found {
		violations = append(violations, ucp.Violation(v))
	}
	if c.Operation.HasID() {
		violations = append(violations, c.setID(c.route.request.Member(req, "id"))...)
	}
	if violations != nil {
		return nil, ucp.InvalidRequest(violations...)
	}
	for _, name := range inactive {
		delete(c.route.request.Extra(req), name)
	}
	return req, nil
}

// setID puts the resource's id in the request. The payload may repeat it, but not contradict it.
func (c *call) setID(field reflect.Value) []ucp.Violation {
	switch id := c.in.ID; {
	case id == "" || !utf8.ValidString(id):
		return []ucp.Violation{{Path: "$.id", Content: "is required beside the payload, as UTF-8 text"}}
	case field.String() != "" && field.String() != id:
		return []ucp.Violation{{Path: "$.id", Content: "differs from the id that the call names; leave it out of the payload"}}
	default:
		field.SetString(id)
		return nil
	}
}
