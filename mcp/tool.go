package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// tool is an endpoint as MCP calls it.
type tool struct {
	host     *ucp.Host
	endpoint *ucp.Endpoint
	// shape is a struct of the arguments that this tool has, with their names in its tags.
	shape   reflect.Type
	plan    *wire.Plan
	options wire.Options
}

// The fields of a tool's shape, in order.
const (
	fieldMeta = iota
	fieldID
	fieldPayload
)

// meta is the argument that stands for REST's headers.
type meta struct {
	Agent struct {
		Profile string `json:"profile"`
	} `json:"ucp-agent"`
	IdempotencyKey string `json:"idempotency-key,omitzero"`
}

func toolsOf(host *ucp.Host) ([]mcpserver.Tool, error) {
	tools := make([]mcpserver.Tool, len(host.Endpoints))
	for i, e := range host.Endpoints {
		t := &tool{host: host, endpoint: e, shape: shapeOf(e), options: wire.Options{MaxDepth: mcpserver.Depth(host)}}
		var err error
		if t.plan, err = wire.Compile(t.shape); err != nil {
			return nil, fmt.Errorf("mcp: the Argument of %s is %q, which MCP uses itself; choose another name", e.Name, e.Argument)
		}
		tools[i].Run = t.run
		if tools[i].Definition, err = define(e); err != nil {
			return nil, fmt.Errorf("mcp: describe %s: %w", e.Name, err)
		}
	}
	return tools, nil
}

func shapeOf(e *ucp.Endpoint) reflect.Type {
	field := func(goName string, t reflect.Type, name string) reflect.StructField {
		return reflect.StructField{Name: goName, Type: t, Tag: reflect.StructTag(fmt.Sprintf("json:%q", cmp.Or(name, "-")))}
	}
	id := ""
	if e.HasID() {
		id = "id"
	}
	return reflect.StructOf([]reflect.StructField{
		fieldMeta:    field("Meta", reflect.TypeFor[meta](), "meta"),
		fieldID:      field("ID", reflect.TypeFor[string](), id),
		fieldPayload: field("Payload", reflect.TypeFor[wire.Raw](), e.Argument),
	})
}

func (t *tool) run(ctx context.Context, call *mcpserver.Call) mcpserver.Result {
	call.Endpoint, call.Transport = t.endpoint, name
	call.Fault = t.read(call)
	return mcpserver.Result{Reply: t.host.Dispatch(ctx, &call.Inbound, call.Buf)}
}

// read fills in the call from its arguments, which any headers must agree with.
func (t *tool) read(call *mcpserver.Call) *ucp.Error {
	args := reflect.New(t.shape)
	err := t.plan.Decode(call.Arguments, args.Interface(), t.options)
	args = args.Elem()
	m := args.Field(fieldMeta).Addr().Interface().(*meta)
	call.ID, call.Payload = args.Field(fieldID).String(), args.Field(fieldPayload).Bytes()
	if err != nil || len(call.Payload) > 0 && call.Payload[0] != '{' {
		return t.invalid(err, m, call.Payload)
	}

	if fault := httpio.ReadPlatform(&call.Inbound, call.Header); fault != nil {
		return fault
	}
	if call.Profile != "" && call.Profile != m.Agent.Profile {
		return disagreement("UCP-Agent", "ucp-agent.profile")
	}
	if call.IdempotencyKey != "" && m.IdempotencyKey != "" && call.IdempotencyKey != m.IdempotencyKey {
		return disagreement("Idempotency-Key", "idempotency-key")
	}
	call.Profile, call.IdempotencyKey = m.Agent.Profile, cmp.Or(m.IdempotencyKey, call.IdempotencyKey)
	return nil
}

func disagreement(header, member string) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeInvalidRequest, Content: "The " + header + " header and meta." + member + " differ. Send the same value in both, or leave the header out."}
}

// invalid words all that is wrong with the arguments. It lists no violations, whose paths start
// at the payload on every wire.
func (t *tool) invalid(err error, m *meta, payload []byte) *ucp.Error {
	found, _ := errors.AsType[wire.Violations](err)
	if err != nil && found == nil {
		return &ucp.Error{Code: ucp.CodeInvalidJSON, Content: "The arguments are not JSON: " + err.Error() + "."}
	}
	if len(payload) > 0 && payload[0] != '{' {
		found = append(found, wire.Violation{Path: "$." + t.endpoint.Argument, Content: "must be an object"})
	}
	fault := &ucp.Error{Code: ucp.CodeInvalidRequest}
	hint := ""
	for i, v := range found {
		if m.Agent.Profile == "" && (v.Path == "$.meta" || strings.HasPrefix(v.Path, `$.meta["ucp-agent"]`)) {
			fault.Code = ucp.CodeInvalidProfileURL
			hint = ` Name your platform's profile in meta, as in {"meta": {"ucp-agent": {"profile": "https://platform.example/profile.json"}}}.`
		}
		found[i].Path = "arguments" + strings.TrimPrefix(v.Path, "$")
	}
	fault.Content = "The arguments are invalid. " + found.Error() + "." + hint
	return fault
}
