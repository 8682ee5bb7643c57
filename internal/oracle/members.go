package oracle

import (
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/require"
)

// Members lists the members that the published schemas give an operation's request and result,
// as paths such as /line_items[]/item/id, with * for any key of a map.
func Members(tb testing.TB, operation string, extensions ...string) (request, result []string) {
	tb.Helper()
	dir := directory(tb)
	list := func(v view, refs []string) (paths []string) {
		for _, ref := range refs {
			schema, err := v.compile(dir, ref)
			require.NoError(tb, err)
			paths = append(paths, members(schema, "", nil)...)
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	}
	requestRefs, resultRefs := shapes(operation, extensions)
	verb, _, _ := strings.Cut(operation, "_")
	return list(view{"ucp_request", verb}, requestRefs), list(view{annotation: "ucp_response"}, resultRefs)
}

func members(s *jsonschema.Schema, path string, within []*jsonschema.Schema) (paths []string) {
	if s == nil || slices.Contains(within, s) {
		return nil
	}
	within = append(slices.Clip(within), s)
	for _, part := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.Then}) {
		paths = append(paths, members(part, path, within)...)
	}
	for name, property := range s.Properties {
		paths = append(append(paths, path+"/"+name), members(property, path+"/"+name, within)...)
	}
	values, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return slices.Concat(paths, members(s.Items2020, path+"[]", within), members(values, path+"/*", within))
}
