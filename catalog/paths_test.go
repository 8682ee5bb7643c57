package catalog_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

// about returns a merchant with one warning and one policy about the value at path.
func about(path string) *stub {
	return &stub{
		products: shelf(),
		messages: []ucp.Message{ucp.Warning("allergens", "Contains milk").At(path)},
		policies: []ucp.Policy{{Type: "com.example.returns", Description: ucp.Plain("30 days"), AppliesTo: []string{path}}},
	}
}

func assertFollows(t *testing.T, want string, messages []ucp.Message, policies []ucp.Policy) {
	t.Helper()
	if want == "" {
		assert.Empty(t, messages)
		assert.Empty(t, policies)
		return
	}
	require.Len(t, messages, 1)
	assert.Equal(t, want, messages[0].Path)
	assert.Equal(t, []string{want}, policies[0].AppliesTo)
}

func TestMessagesAndPoliciesFollowWhatTheyAreAbout(t *testing.T) {
	for path, want := range map[string]string{
		"$.products[2]":                           "$.products[1]",
		"$.products[0].variants[1].price":         "$.products[0].variants[0].price",
		"$['products'][2]['variants'][1]":         "$['products'][1]['variants'][0]",
		"$.products[2].variants_of_my_own[1]":     "$.products[1].variants_of_my_own[1]",
		"$.products[*]":                           "$.products[*]",
		"$.actions['com.example.age'][0]":         "$.actions['com.example.age'][0]",
		"$.products[1]":                           "",
		"$.products[0].variants[0]":               "",
		"$.products[99999999999999999999].handle": "",
	} {
		t.Run(path, func(t *testing.T) {
			search := must(over(t, about(path)), catalog.OpSearch, `{"filters": {"price": {"min": 400}, "fulfills_to": {"location": "clark"}}}`)
			assertFollows(t, want, search.Messages, search.Policies)
			lookup := must(over(t, about(path)), catalog.OpLookup, `{"ids": ["butter-16", "Red-L"]}`)
			assertFollows(t, want, lookup.Messages, lookup.Policies)
		})
	}
	res := must(over(t, about("$.product.variants[0]")), catalog.OpProduct, `{"id": "butter-16"}`)
	assertFollows(t, "$.product.variants[1]", res.Messages, res.Policies)
	res = must(over(t, about("$.product.variants[0].fulfillment.methods[1]")), catalog.OpProduct, `{"id": "butter", "filters": {"methods": ["pickup"]}}`)
	assertFollows(t, "$.product.variants[0].fulfillment.methods[0]", res.Messages, res.Policies)
}

func FuzzMessagePath(f *testing.F) {
	for _, seed := range []string{"$.products[2].variants[1]", "$.product", `$["products"][0].variants[9].fulfillment.methods[1]`, "$.products[", ""} {
		f.Add(seed)
	}
	withoutDigits := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r >= '0' && r <= '9' }), "#")
	}
	f.Fuzz(func(t *testing.T, path string) {
		if !utf8.ValidString(path) {
			t.Skip()
		}
		for _, m := range must(over(t, about(path)), catalog.OpLookup, `{"ids": ["butter-16", "Red-L"]}`).Messages {
			assert.Equal(t, withoutDigits(path), withoutDigits(m.Path), "only positions may change")
		}
	})
}
