package ucptest

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/schemas"
	"github.com/ucpkit/ucpkit/ucp"
)

// schema is a JSON Schema, compiled and as written.
type schema struct {
	*schemas.Schema
	source node
}

// compile returns nil for a schema that is unsound, or not self-contained.
func compile(source json.RawMessage) *schema {
	compiled, err := schemas.Compile(source)
	if err != nil {
		return nil
	}
	return &schema{compiled, parse(source)}
}

// lazily compiles a schema when it is first needed.
func lazily(source func() json.RawMessage) func() *schema {
	return sync.OnceValue(func() *schema { return compile(source()) })
}

var (
	profileSchema = lazily(schemas.Profile)
	refusalSchema = lazily(schemas.Refusal)
	resultSchemas = sync.OnceValue(func() map[string]func() *schema {
		all := map[string]func() *schema{}
		for _, row := range standard.Rows() {
			all[row.Name] = lazily(func() json.RawMessage { return schemas.Result(row.Name) })
		}
		return all
	})
)

// schemaOf returns the schema of the answer to op: a result, or a refusal with nothing to show.
func schemaOf(op *ucp.Operation, x *exchange) *schema {
	if x.refused() && !x.payload.get("id").present && !x.payload.get(op.List).present {
		return refusalSchema()
	}
	return resultSchemas()[op.Name]()
}

// judgeSchema validates a document, and warns in style of what is valid and yet trips clients.
func judgeSchema(p, style *probe, x *exchange, s *schema, document node) {
	p.judged = true
	for _, v := range s.Validate(mustJSON(document.value)) {
		got := document.at(v.Path)
		// Our schemas refuse an empty string where the published ones only require a string.
		p.judge(demanded(!got.is("") || !strings.HasPrefix(v.Content, "length")), false, x, "The answer fits its JSON Schema.", got, "what the schema asks; it says: "+v.Content)
	}
	judgeSpelling(style, x, s.source, document)
}

var separators = strings.NewReplacer("_", "", "-", "")

func judgeSpelling(p *probe, x *exchange, s, n node) {
	if number, ok := n.value.(json.Number); ok && s.get("type").is("integer") {
		p.should(!strings.ContainsAny(string(number), ".eE"), x, "An integer has no fraction or exponent: typed clients refuse 2.0.", n, "digits only")
	}
	for _, element := range n.list() {
		judgeSpelling(p, x, s.get("items"), element)
	}
	properties := s.get("properties")
	for _, name := range n.names() {
		if declared := properties.get(name); declared.present {
			judgeSpelling(p, x, declared, n.get(name))
			continue
		}
		for _, meant := range properties.names() {
			if strings.EqualFold(separators.Replace(name), separators.Replace(meant)) {
				p.should(false, x, "Names are spelt exactly: clients ignore any other spelling.", fact(n.get(name).path, name), meant)
			}
		}
	}
}
