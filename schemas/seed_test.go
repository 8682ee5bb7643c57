package schemas_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/ucp"
)

// object is a JSON object: a document, or a schema.
type object = map[string]any

func parse(t *testing.T, data []byte) any {
	t.Helper()
	var v any
	require.NoError(t, ucp.Unmarshal(data, &v))
	return v
}

// The keys of maps.
const anyName, anyVersion = "com.example.k", "2026-04-08"

// samples holds the values of members that a rule ties to others, by the end of their path.
var samples = map[string]string{
	".totals": `[{"type": "subtotal", "display_text": "x", "amount": 1},
		{"type": "tax", "amount": 2, "lines": [{"display_text": "x", "amount": 2}]},
		{"type": "discount", "amount": -1}, {"type": "total", "amount": 2}]`,
	"complete_checkout.result.status": `"completed"`,
	".closes":                         `"17:00"`,
	".timezone":                       `"America/Chicago"`,
	".serves":                         `{"address": {"postal_code": "60614"}}`,
	".automatic":                      `false`,
	".extends":                        `"com.example.k"`,
	".ucp.status":                     `"success"`,
	".request_constraints":            `{"required": ["x"]}`,
	".constraints":                    `{"required": ["x"]}`,
}

// seed returns a valid document that has every member of a schema.
func seed(t *testing.T, schema object, path string) any {
	t.Helper()
	for _, suffix := range slices.Sorted(maps.Keys(samples)) {
		if strings.HasSuffix(path, suffix) {
			return parse(t, []byte(samples[suffix]))
		}
	}
	switch schema["type"] {
	case "object":
		out := object{}
		properties, _ := schema["properties"].(object)
		for name, property := range properties {
			out[name] = seed(t, property.(object), path+"."+name)
		}
		if out["status"] == "completed" { // No checkout has both.
			delete(out, "actions")
		} else {
			delete(out, "order")
		}
		if values, ok := schema["additionalProperties"].(object); ok {
			key := anyName
			if strings.HasSuffix(path, "versions") {
				key = anyVersion
			}
			out[key] = seed(t, values, path+".*")
		}
		return out
	case "array":
		return []any{seed(t, schema["items"].(object), path+"[]")}
	case "integer", "number":
		return 1
	case "boolean":
		return true
	default:
		return seedString(schema)
	}
}

func seedString(schema object) string {
	if values, ok := schema["enum"].([]any); ok {
		return values[0].(string)
	}
	shape, _ := schema["format"].(string)
	pattern, _ := schema["pattern"].(string)
	for _, sample := range [][2]string{
		{"date-time", "2026-12-24T09:30:00Z"}, {"date", "2026-12-24"}, {"uri", "https://shop.example/x"},
		{"[A-Z]{3}", "USD"}, {"[0-5][0-9]", "09:00"}, {"[0-9]{4}", "2026-08-25"}, {"[a-z]", "com.example.k"},
	} {
		if strings.Contains(shape+pattern, sample[0]) {
			return sample[1]
		}
	}
	return "x"
}
