// Command schemagen writes the files of package schemas from the Go types. It runs in that
// package's directory, through go generate. The doc comments of requests' fields become their
// descriptions, so that a model reads what a programmer does.
package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// refusal is the wire form of a [ucp.Refusal].
type refusal struct {
	UCP ucp.Envelope `json:"ucp"`
	ucp.Refusal
}

// SchemaRule closes the object, and fixes its status.
func (*refusal) SchemaRule() string {
	return `{"propertyNames": {"enum": ["ucp", "messages", "continue_url"]},
		"properties": {"ucp": {"required": ["status"], "properties": {"status": {"enum": ["error"]}}}}}`
}

func main() {
	docs := readDocs("..")
	describe := func(owner reflect.Type, name string) string {
		field, _ := owner.FieldByName(name)
		member, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		doc := docs[path.Base(owner.PkgPath())+"."+owner.Name()+"."+name]
		if rest, ok := strings.CutPrefix(doc, name+" "); ok {
			return member + " " + rest
		}
		return doc
	}
	for _, row := range standard.Rows() {
		write(row.Name+".request", row.Request, describe)
		write(row.Name+".result", row.Result, nil)
	}
	write("refusal", reflect.TypeFor[refusal](), nil)
	write("profile", reflect.TypeFor[ucp.Profile](), nil)
}

func write(name string, t reflect.Type, describe wire.Describe) {
	plan, err := wire.Compile(t)
	check(err)
	schema, err := plan.SchemaJSON(describe)
	check(err)
	var out bytes.Buffer
	check(json.Indent(&out, schema, "", "\t"))
	out.WriteByte('\n')
	check(os.WriteFile(name+".json", out.Bytes(), 0o644))
}

// readDocs returns the comments of struct fields in root's packages, by package.Type.Field.
func readDocs(root string) map[string]string {
	sources, err := filepath.Glob(filepath.Join(root, "*", "*.go"))
	check(err)
	docs := map[string]string{}
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ParseComments)
		check(err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				continue
			}
			if object, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range object.Fields.List {
					for _, name := range field.Names {
						docs[file.Name.Name+"."+spec.Name.Name+"."+name.Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return docs
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
