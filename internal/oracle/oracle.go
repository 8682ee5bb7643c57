// Package oracle judges documents by UCP's published schemas, which tests read from the
// reference material.
package oracle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/ucp"
)

const base = "https://ucp.dev/" + ucp.Version + "/schemas/"

// shapes returns where the published schemas describe an operation's request and result, with
// those extensions in force. The request is nil for an operation that has no payload.
func shapes(operation string, extensions []string) (request, result []string) {
	verb, noun, _ := strings.Cut(operation, "_")
	var file, def string
	switch noun {
	case "cart", "checkout", "order":
		result = []string{"shopping/" + noun + ".json"}
		for _, name := range extensions {
			ext := strings.TrimPrefix(name, "dev.ucp.shopping.")
			if noun != "order" && (ext == "discount" || ext == "buyer_consent" || ext == "fulfillment" && noun == "checkout") {
				result = append(result, "shopping/"+ext+".json#/$defs/dev.ucp.shopping."+noun)
			}
		}
		if verb == "get" || verb == "cancel" {
			return nil, result
		}
		if operation == "create_checkout" {
			return append(slices.Clip(result), "shopping/cart.json#/$defs/checkout"), result
		}
		return result, result
	case "locations":
		file, def = "common/location_"+verb, verb
	case "catalog":
		file, def = "shopping/catalog_"+verb, verb
	default:
		file, def = "shopping/catalog_lookup", operation
	}
	if noun != "locations" && slices.Contains(extensions, ucp.CapFulfillment) {
		file, def = "shopping/fulfillment", "fulfillment_"+def
	}
	return []string{file + ".json#/$defs/" + def + "_request"}, []string{file + ".json#/$defs/" + def + "_response"}
}

// Request judges an operation's payload, with those extensions in force.
func Request(tb testing.TB, operation string, payload []byte, extensions ...string) error {
	tb.Helper()
	request, _ := shapes(operation, extensions)
	verb, _, _ := strings.Cut(operation, "_")
	return validate(tb, view{"ucp_request", verb}, payload, request...)
}

// Result judges a body as an operation's result, with those extensions in force.
func Result(tb testing.TB, operation string, body []byte, extensions ...string) error {
	tb.Helper()
	_, result := shapes(operation, extensions)
	return validate(tb, view{annotation: "ucp_response"}, body, result...)
}

// Response judges an operation's result or refusal, by the extensions that its envelope lists.
func Response(tb testing.TB, operation string, body []byte) error {
	tb.Helper()
	var head struct {
		UCP struct {
			Status       string
			Capabilities map[string]any
		}
	}
	if err := json.Unmarshal(body, &head); err != nil {
		return err
	}
	if verb, _, _ := strings.Cut(operation, "_"); head.UCP.Status == "error" && verb != "search" && verb != "lookup" {
		return Document(tb, "common/types/error_response.json", body)
	}
	return Result(tb, operation, body, slices.Sorted(maps.Keys(head.UCP.Capabilities))...)
}

// RequireResponse fails the test unless [Response] accepts the body.
func RequireResponse(tb testing.TB, operation string, body []byte) {
	tb.Helper()
	require.NoError(tb, Response(tb, operation, body), "%s answered %s", operation, body)
}

// Document judges a body by one published schema, such as "profile.json#/$defs/business_schema".
func Document(tb testing.TB, ref string, body []byte) error {
	tb.Helper()
	return validate(tb, view{annotation: "ucp_response"}, body, ref)
}

// view is the published schemas with one direction's annotations applied, for one verb.
type view struct{ annotation, verb string }

var (
	mu        sync.Mutex
	compilers = map[view]*jsonschema.Compiler{}
)

func directory(tb testing.TB) string {
	tb.Helper()
	return testenv.Shared(tb, "ucp-"+ucp.Version+"/schemas")
}

func validate(tb testing.TB, v view, body []byte, refs ...string) error {
	tb.Helper()
	dir := directory(tb)
	var value any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	for _, ref := range refs {
		schema, err := v.compile(dir, ref)
		require.NoError(tb, err)
		if err := schema.Validate(value); err != nil {
			return fmt.Errorf("%#v", err) //nolint:errorlint // Only %#v lists every cause.
		}
	}
	return nil
}

func (v view) compile(dir, ref string) (*jsonschema.Schema, error) {
	mu.Lock()
	defer mu.Unlock()
	if compilers[v] == nil {
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat = true
		compiler.LoadURL = func(url string) (io.ReadCloser, error) {
			return v.load(filepath.Join(dir, strings.TrimPrefix(url, base)))
		}
		compilers[v] = compiler
	}
	return compilers[v].Compile(base + ref)
}

func (v view) load(path string) (io.ReadCloser, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var schema any
	if err := ucp.Unmarshal(data, &schema); err != nil {
		return nil, err
	}
	v.apply(schema)
	data, err = json.Marshal(schema)
	return io.NopCloser(bytes.NewReader(data)), err
}

// apply carries out the annotations of a schema and all within it: omit, optional or required.
func (v view) apply(schema any) {
	if list, ok := schema.([]any); ok {
		for _, element := range list {
			v.apply(element)
		}
	}
	object, _ := schema.(map[string]any)
	properties, _ := object["properties"].(map[string]any)
	for name, property := range properties {
		annotated, _ := property.(map[string]any)
		rule := annotated[v.annotation]
		if byVerb, ok := rule.(map[string]any); ok {
			rule = byVerb[v.verb]
		}
		if rule == nil {
			continue
		}
		required, _ := object["required"].([]any)
		required = slices.DeleteFunc(append([]any{}, required...), func(r any) bool { return r == name })
		switch rule {
		case "omit":
			delete(properties, name)
		case "required":
			required = append(required, name)
		}
		object["required"] = required
	}
	for _, member := range object {
		v.apply(member)
	}
}
