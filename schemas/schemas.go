// Package schemas holds the JSON Schema of each standard operation's request and result, and
// validates documents against those or your own.
//
// The files are generated from the Go types. Each is flat and self-contained, so that it can
// stand in an MCP tool list. They hold every rule of the server's checker but its arithmetic.
package schemas

//go:generate go run ../internal/schemagen

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

//go:embed *.json
var files embed.FS

func file(name string) json.RawMessage {
	data, _ := files.ReadFile(name + ".json") // A file that is not there is nil.
	return data
}

// Request returns the schema of an operation's payload, or nil if it is not a standard one.
func Request(operation string) json.RawMessage { return file(operation + ".request") }

// Result returns the schema of an operation's result, or nil if it is not a standard one. A
// search's refusal has this shape too.
func Result(operation string) json.RawMessage { return file(operation + ".result") }

// Refusal returns the schema of a business outcome that has no resource to show.
func Refusal() json.RawMessage { return file("refusal") }

// Profile returns the schema of the document at /.well-known/ucp.
func Profile() json.RawMessage { return file("profile") }

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile compiles a self-contained schema of draft 2020-12, whose formats are asserted. Nothing
// is fetched: a reference to another document is an error.
func Compile(schema json.RawMessage) (*Schema, error) {
	const name = "ucpkit:///schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.Draft, compiler.AssertFormat = jsonschema.Draft2020, true
	compiler.LoadURL = func(ref string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("it refers to %s; put that schema in its $defs", ref)
	}
	if err := compiler.AddResource(name, bytes.NewReader(schema)); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(name)
	if err != nil {
		return nil, err
	}
	return &Schema{compiled}, nil
}

// Validate returns each rule that a JSON document breaks, ordered by path, or nil.
func (s *Schema) Validate(document []byte) []ucp.Violation {
	var value any
	if err := ucp.Unmarshal(document, &value); err != nil {
		return []ucp.Violation{{Path: "$", Content: "is not sound JSON: " + err.Error()}}
	}
	if hasHugeNumber(value) {
		return []ucp.Violation{{Path: "$", Content: "holds a number beyond the range of a double"}}
	}
	err := s.compiled.Validate(value)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []ucp.Violation{{Path: "$", Content: err.Error()}}
	}
	violations := collect(nil, failure, value)
	slices.SortStableFunc(violations, func(a, b ucp.Violation) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(violations)
}

// hasHugeNumber finds a number such as 1e999999, which the validator would expand to its digits.
func hasHugeNumber(value any) bool {
	switch value := value.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e")
		return len(value) > 400 || len(strings.TrimLeft(exponent, "+-0")) > 3
	case []any:
		return slices.ContainsFunc(value, hasHugeNumber)
	case map[string]any:
		for _, member := range value {
			if hasHugeNumber(member) {
				return true
			}
		}
	}
	return false
}

// collect appends the leaves of a tree of failures, up to a number that an agent can act on.
func collect(into []ucp.Violation, failure *jsonschema.ValidationError, root any) []ucp.Violation {
	const most = 50
	if len(failure.Causes) == 0 && len(into) < most {
		return append(into, ucp.Violation{Path: path(failure.InstanceLocation, root), Content: failure.Message})
	}
	for _, cause := range failure.Causes {
		into = collect(into, cause, root)
	}
	return into
}

// path turns a JSON Pointer into value, as the validator escapes it, into an RFC 9535 path.
func path(pointer string, value any) string {
	var out strings.Builder
	out.WriteString("$")
	for _, token := range strings.Split(pointer, "/")[1:] {
		token, _ = url.PathUnescape(token)
		token = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
		if list, ok := value.([]any); ok {
			i, _ := strconv.Atoi(token)
			value = list[i]
			out.WriteString("[" + token + "]")
		} else {
			object, _ := value.(map[string]any)
			value = object[token]
			out.WriteString(wire.MemberStep(token))
		}
	}
	return out.String()
}
