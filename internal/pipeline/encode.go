package pipeline

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// encode checks a result, and appends it in its envelope to the call's buffer.
func (c *call) encode(res any) ([]byte, error) {
	plan := c.route.result
	violations, inactive := c.checkMembers(plan, res)
	if violations != nil {
		return nil, fmt.Errorf("an extension's member breaks its schema: %v", violations)
	}
	if messages, ok := memberAs[[]ucp.Message](plan, res, "messages"); ok && slices.ContainsFunc(*messages, reworded) {
		clone := reflect.New(c.route.Result)
		clone.Elem().Set(reflect.ValueOf(res).Elem())
		res = clone.Interface()
		plan.Member(res, "messages").Set(reflect.ValueOf(exactMessages(*messages)))
	}
	var own *ucp.Envelope
	if field, ok := memberAs[*ucp.Envelope](plan, res, "ucp"); ok {
		own = *field
	}
	envelope, err := c.envelope(own)
	if err != nil {
		return nil, fmt.Errorf("in its ucp member, %w", err)
	}
	return plan.Append(c.buf, res, wire.Options{Active: c.active, Envelope: envelope, Omit: inactive})
}

// memberAs returns a pointer to the named member of v, if v has one of type T.
func memberAs[T any](plan *wire.Plan, v any, name string) (*T, bool) {
	field := plan.Member(v, name)
	if !field.IsValid() {
		return nil, false
	}
	return reflect.TypeAssert[*T](field.Addr())
}

// envelope returns the "ucp" member of a success. It adds to the merchant's own, if any.
func (c *call) envelope(own *ucp.Envelope) ([]byte, error) {
	if own != nil {
		e := *own
		e.Status = ""
		return c.route.writeEnvelope(e, c.inForce())
	}
	return c.route.plainEnvelope(c.inForce()), nil
}

// inForce returns those of the route's extensions that were negotiated.
func (c *call) inForce() []*ucp.Capability {
	var found []*ucp.Capability
	for _, ext := range c.route.extensions {
		if c.Supports(ext.Name) {
			found = append(found, ext.Capability)
		}
	}
	return found
}

// plainEnvelope splices extensions into the route's envelope, which ends with its capabilities.
// Their names and versions were checked at start-up, and need no escaping.
func (r *route) plainEnvelope(extensions []*ucp.Capability) []byte {
	if len(extensions) == 0 {
		return r.envelope
	}
	out := append(make([]byte, 0, len(r.envelope)+80*len(extensions)), r.envelope[:len(r.envelope)-len("}}")]...)
	for _, ext := range extensions {
		out = append(append(append(out, `,"`...), ext.Name...), `":[{"version":"`...)
		out = append(append(out, ext.Version...), `"}]`...)
	}
	return append(out, "}}"...)
}

// writeEnvelope writes e with the version, and the route's capability and those extensions.
func (r *route) writeEnvelope(e ucp.Envelope, extensions []*ucp.Capability) ([]byte, error) {
	e.Version, e.Capabilities = ucp.Version, map[string][]ucp.CapabilityEntry{}
	for _, capability := range append(extensions, r.capability) {
		e.Capabilities[capability.Name] = []ucp.CapabilityEntry{{Version: capability.Version}}
	}
	return wire.Marshal(&e, wire.Options{})
}

// refusalBody is a refusal on the wire.
type refusalBody struct {
	ucp.Refusal
	Extra ucp.Extra
}

// encodeRefusal appends a refusal to the call's buffer. A search's keeps its list, empty.
func (c *call) encodeRefusal(r *ucp.Refusal) ([]byte, error) {
	envelope := []byte(`{"version":"` + ucp.Version + `","status":"error","capabilities":{}}`)
	if c.Supports(c.route.capability.Name) {
		var err error
		if envelope, err = c.route.writeEnvelope(ucp.Envelope{Status: ucp.StatusError}, c.inForce()); err != nil {
			return nil, err
		}
	}
	body := refusalBody{Refusal: ucp.Refusal{Messages: exactMessages(r.Messages), ContinueURL: r.ContinueURL}}
	if list := c.Operation.List; list != "" {
		body.Extra = ucp.Extra{list: []any{}}
	}
	data, err := wire.Marshal(&body, wire.Options{Envelope: envelope})
	return c.body(data), err
}

// reworded reports whether m has one of the guide's codes, but is not the guide's message.
func reworded(m ucp.Message) bool {
	exact, mandated := ucp.GuideMessage(m.Code)
	return mandated && !reflect.DeepEqual(m, exact)
}

func exactMessages(messages []ucp.Message) []ucp.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		if exact, mandated := ucp.GuideMessage(messages[i].Code); mandated {
			messages[i] = exact
		}
	}
	return messages
}
