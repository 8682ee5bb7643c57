package mcp

import (
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ucpkit/ucpkit/ucp"
)

type schema = map[string]any

// define returns the entry of e in tools/list. Like the schemas that it wraps, its own are flat
// and open: some hosts drop a tool whose schema has a reference or a list of types.
func define(e *ucp.Endpoint) (*sdk.Tool, error) {
	input, err := inputSchema(e)
	if err != nil {
		return nil, err
	}
	output, err := outputSchema(e)
	if err != nil {
		return nil, err
	}
	method, _ := e.HTTP()
	title := strings.ReplaceAll(e.Name, "_", " ")
	return &sdk.Tool{
		Name: e.Name, Description: e.Description, InputSchema: input, OutputSchema: output,
		Title: strings.ToUpper(title[:min(1, len(title))]) + title[min(1, len(title)):],
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    !e.Mutates,
			DestructiveHint: new(e.Mutates && !e.Creates),
			IdempotentHint:  !e.Mutates || e.KeyRequired || method == http.MethodPut || method == http.MethodDelete,
		},
	}, nil
}

// members reads the top level of a schema, and leaves the rest as it was written.
func members(raw json.RawMessage) (schema, error) {
	var top map[string]json.RawMessage
	err := json.Unmarshal(raw, &top)
	out := schema{}
	for keyword, value := range top {
		out[keyword] = value
	}
	return out, err
}

func inputSchema(e *ucp.Endpoint) (json.RawMessage, error) {
	properties, required := schema{"meta": metaSchema(e)}, []string{"meta"}
	if e.HasID() {
		properties["id"] = schema{"type": "string", "minLength": 1, "description": "The id of the resource to act on, exactly as an earlier result gave it."}
		required = append(required, "id")
	}
	if e.Argument != "" {
		payload, err := members(e.RequestSchema)
		if err != nil {
			return nil, err
		}
		if payload["description"] == nil {
			payload["description"] = "The " + e.Argument + " request, as an object."
		}
		properties[e.Argument] = payload
		required = append(required, e.Argument)
	}
	return json.Marshal(schema{"type": "object", "properties": properties, "required": required})
}

func metaSchema(e *ucp.Endpoint) schema {
	properties := schema{"ucp-agent": schema{
		"type": "object", "description": "The platform that makes this call.", "required": []string{"profile"},
		"properties": schema{"profile": schema{"type": "string", "format": "uri", "description": "The URL of the platform's UCP profile."}},
	}}
	required := []string{"ucp-agent"}
	if e.Mutates {
		properties["idempotency-key"] = schema{
			"type":        "string",
			"description": "A new UUID for each action. Send the same one to retry that action without it happening twice.",
		}
	}
	if e.KeyRequired {
		required = append(required, "idempotency-key")
	}
	return schema{"type": "object", "description": "Who is calling, and how to treat a retry.", "properties": properties, "required": required}
}

// outputSchema admits a result or a refusal, since clients check both against it. The members
// stay at the top, where hosts look for them.
func outputSchema(e *ucp.Endpoint) (json.RawMessage, error) {
	result, err := members(e.ResultSchema)
	if err != nil {
		return nil, err
	}
	refusal := schema{"type": "object", "required": []string{"ucp", "messages"}, "properties": schema{
		"ucp":      schema{"type": "object", "required": []string{"status"}, "properties": schema{"status": schema{"type": "string", "enum": []string{"error"}}}},
		"messages": schema{"type": "array", "minItems": 1, "items": schema{"type": "object"}},
	}}
	out := schema{"type": "object", "anyOf": []schema{result, refusal}}
	for _, keyword := range []string{"properties", "description"} {
		if value, ok := result[keyword]; ok {
			out[keyword] = value
			delete(result, keyword)
		}
	}
	return json.Marshal(out)
}
