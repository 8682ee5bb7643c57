package schemas_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/schemas"
	"github.com/ucpkit/ucpkit/ucp"
)

// declares reports whether a schema has the member at a path such as .line_items[].item.id.
func declares(schema object, path string) bool {
	for _, step := range strings.Split(strings.ReplaceAll(path, "[]", "/[]"), "/")[1:] {
		properties, _ := schema["properties"].(object)
		switch step {
		case "[]":
			schema, _ = schema["items"].(object)
		case "*":
			schema, _ = schema["additionalProperties"].(object)
		default:
			schema, _ = properties[step].(object)
		}
	}
	return schema != nil
}

func TestTheTypesHaveEveryPublishedMember(t *testing.T) {
	for _, row := range standard.Rows() {
		request, result := oracle.Members(t, row.Name, extensions...)
		require.NotEmpty(t, result)
		for _, c := range []struct {
			schema []byte
			paths  []string
		}{{schemas.Request(row.Name), request}, {schemas.Result(row.Name), result}} {
			schema := parse(t, c.schema).(object)
			for _, path := range c.paths {
				// Constraint expressions and the settings of transports are open maps.
				open := strings.Contains(path, "constraints/") || strings.Contains(path, "/config/")
				assert.True(t, open || declares(schema, path), "%s lacks %s", row.Name, path)
			}
		}
	}
}

func TestCompileFetchesNothing(t *testing.T) {
	_, err := schemas.Compile([]byte(`{"$ref": "https://shop.example/other.json"}`))
	require.ErrorContains(t, err, "put that schema in its $defs")
}

func TestValidateGivesPathsAndRefusesWhatItCannotJudge(t *testing.T) {
	schema, err := schemas.Compile([]byte(`{"additionalProperties": {"items": {"type": "integer"}}}`))
	require.NoError(t, err)
	assert.Equal(t, []ucp.Violation{{Path: `$["a/b~ é%"][1]`, Content: "expected integer, but got string"}}, schema.Validate([]byte(`{"a/b~ é%": [1, "2"]}`)))
	assert.Contains(t, schema.Validate([]byte(`{"a": [1e999999999]}`))[0].Content, "beyond the range")
	assert.Contains(t, schema.Validate([]byte(`{"a": 1, "a": 2}`))[0].Content, "appears twice")
}

func ExampleSchema_Validate() {
	schema, err := schemas.Compile(schemas.Request("create_cart"))
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range schema.Validate([]byte(`{"line_items": [{"item": {}, "quantity": 0}]}`)) {
		fmt.Printf("%s: %s\n", v.Path, v.Content)
	}
	// Output:
	// $.line_items[0].item: missing properties: 'id'
	// $.line_items[0].quantity: must be >= 1 but found 0
}
