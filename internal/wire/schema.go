package wire

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// SchemaRuler is a [Validator] whose rule JSON Schema can state. SchemaRule returns that schema.
type SchemaRuler interface{ SchemaRule() string }

// Describe returns the description of a struct's field, or "".
type Describe func(owner reflect.Type, field string) string

// SchemaJSON returns the plan's JSON Schema: flat, with open objects and no references. Fields
// without a doc tag are described by describe, which may be nil.
func (p *Plan) SchemaJSON(describe Describe) ([]byte, error) {
	s := schemer{describe: describe}
	schema := s.node(p.root)
	if s.err != nil {
		return nil, s.err
	}
	return Marshal(&schema, Options{})
}

type schemer struct {
	describe Describe
	within   []*object
	err      error
}

func (s *schemer) node(n *node) map[string]any {
	out := map[string]any{}
	switch n.kind {
	case kindRaw, kindAny:
	case kindString:
		out = stringSchema(n)
	case kindInt:
		out = map[string]any{"type": "integer", "minimum": -MaxInteger, "maximum": MaxInteger}
		bounds(out, n, "minimum", "maximum")
	case kindFloat, kindNumber:
		out["type"] = "number"
		bounds(out, n, "minimum", "maximum")
	case kindBool:
		out["type"] = "boolean"
	case kindTime:
		out = map[string]any{"type": "string", "format": "date-time"}
	case kindPointer:
		out = s.node(n.elem)
	case kindList:
		out = map[string]any{"type": "array", "items": s.node(n.elem)}
		bounds(out, n, "minItems", "maxItems")
		if n.unique {
			out["uniqueItems"] = true
		}
	case kindMap:
		out["type"] = "object"
		if values := s.node(n.elem); len(values) > 0 {
			out["additionalProperties"] = values
		}
		if n.keys != nil {
			out["propertyNames"] = map[string]any{n.keys.keyword: n.keys.value}
		}
	case kindObject:
		out = s.object(n.object)
	}
	if ruler, ok := reflect.TypeAssert[SchemaRuler](reflect.New(n.typ)); ok {
		var rule map[string]any
		if err := json.Unmarshal([]byte(ruler.SchemaRule()), &rule); err != nil {
			s.err = fmt.Errorf("%s.SchemaRule: %w", n.typ, err)
		}
		out["allOf"] = []any{rule}
	}
	return out
}

func stringSchema(n *node) map[string]any {
	out := map[string]any{"type": "string"}
	switch {
	case n.enum != nil:
		out["enum"] = n.enum
	case n.format != nil:
		out[n.format.keyword] = n.format.value
	case n.nonEmpty:
		out["minLength"] = 1
	}
	return out
}

func bounds(out map[string]any, n *node, low, high string) {
	if n.hasMin {
		out[low] = n.min
	}
	if n.hasMax {
		out[high] = n.max
	}
}

func (s *schemer) object(o *object) map[string]any {
	out := map[string]any{"type": "object"}
	if slices.Contains(s.within, o) {
		return out // A flat schema cannot recur.
	}
	s.within = append(s.within, o)
	properties := map[string]any{}
	var required []string
	for i := range o.fields {
		f := &o.fields[i]
		if f.path {
			continue
		}
		property, doc := s.node(f.node), f.doc
		if doc == "" && s.describe != nil {
			doc = s.describe(f.owner, f.goName)
		}
		if doc != "" {
			property["description"] = doc
		}
		properties[f.name] = property
		if f.required {
			required = append(required, f.name)
		}
	}
	s.within = s.within[:len(s.within)-1]
	out["properties"] = properties
	if required != nil {
		out["required"] = required
	}
	if o.extra != nil && o.extra.keys != nil {
		declared := map[string]any{"enum": slices.Sorted(maps.Keys(o.byName))}
		out["propertyNames"] = map[string]any{"anyOf": []any{declared, map[string]any{o.extra.keys.keyword: o.extra.keys.value}}}
	}
	return out
}
