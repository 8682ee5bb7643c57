package catalog_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestCAT11_HintsApplyToAllThreeOperations(t *testing.T) {
	for members, want := range map[string]string{
		`"context": {}`: "   ",
		`"context": {"postal_code": "60603-1234"}`:                                                      "postal_code  60603 ",
		`"context": {"buyer_address_location": "home"}`:                                                 "address home 60614 ",
		`"context": {"location": "clark"}`:                                                              "store clark  ",
		`"context": {"location": "gone"}, "filters": {"fulfills_to": {"postal_code": "10001"}}`:         "postal_code  10001 ",
		`"context": {"location": "clark"}, "filters": {"fulfills_to": {"location": "home"}}`:            "address home 60614 ",
		`"filters": {"fulfills_to": {"location": "clark", "postal_code": "10001"}}`:                     "store clark  ",
		`"context": {"postal_code": "60614"}, "filters": {"fulfills_to": {"address_country": "CA"}}`:    "   CA",
		`"context": {"buyer_address_location": "home"}, "filters": {"fulfills_to": {"location": null}}`: "address home 60614 ",
	} {
		var got []string
		see := func(h ucp.Hint) {
			got = append(got, fmt.Sprintf("%s %s %s %s", h.Kind, h.ID, h.PostalCode, h.Address.AddressCountry))
		}
		search := &stub{search: func(_ context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
			see(req.Hint)
			return new(catalog.SearchResult), nil
		}}
		lookup := catalog.NewLookup(func(_ context.Context, hint ucp.Hint, _ []string) ([]catalog.Product, error) {
			see(hint)
			return shelf(), nil
		})
		assert.Equal(t, []error{nil, nil, nil}, newRig(t, search, lookup).failures(members))
		assert.Equal(t, []string{want, want, want}, got, members)
	}
}

func TestCAT11_ARefusalNamesTheFieldThatWasUsed(t *testing.T) {
	s := &stub{err: fmt.Errorf("no van goes there: %w", ucp.ErrUndeliverable)}
	for members, path := range map[string]string{
		`"context": {"location": "home"}`:                                                 "context.location",
		`"context": {"buyer_address_location": "clark"}`:                                  "context.buyer_address_location",
		`"context": {"location": "clark"}, "filters": {"fulfills_to": {"location": "x"}}`: "filters.fulfills_to.location",
	} {
		for _, err := range over(t, s).failures(members) {
			message := requireRefusal(t, err, ucp.CodeLocationNotFound)
			assert.Equal(t, "$."+path, message.Path)
			assert.Regexp(t, "^"+path+" ", message.Content)
		}
	}
	assert.Zero(t, s.calls)
	for members, path := range map[string]string{
		`"context": {"postal_code": "10001"}`:                                                    "$.context.postal_code",
		`"context": {"postal_code": "10001", "location": "clark"}`:                               "$.context.location",
		`"context": {"buyer_address_location": "home"}`:                                          "$.context.buyer_address_location",
		`"context": {"location": "clark"}, "filters": {"fulfills_to": {"postal_code": "10001"}}`: "$.filters.fulfills_to",
	} {
		for _, err := range over(t, s).failures(members) {
			assert.Equal(t, path, requireRefusal(t, err, ucp.CodeAddressUndeliverable).Path)
		}
	}
}

func TestCAT11_ADestinationKeepsWhatCanBeHadThere(t *testing.T) {
	r := over(t, &stub{products: shelf()})
	assert.Contains(t, variantIDs(must(r, catalog.OpSearch, `{"query": "x", "context": {"location": "clark"}}`).Products...), "Red-S")
	assert.Equal(t, []string{"butter-8", "butter-16", "garlic-1", "Red-L", "Blue-S", "Crème-L"},
		variantIDs(must(r, catalog.OpSearch, `{"filters": {"fulfills_to": {"location": "clark"}}}`).Products...))
}

func TestCAT11_MethodsRestrictByType(t *testing.T) {
	const pickup = `{"filters": {"methods": ["pickup", "curbside"]}}`
	res := must(over(t, &stub{products: shelf()[:2]}), catalog.OpSearch, pickup)
	require.Equal(t, []string{"butter-8"}, variantIDs(res.Products...))
	assert.Equal(t, []catalog.Method{{Type: "pickup", Location: "clark", Availability: catalog.Stock(true)}}, res.Products[0].Variants[0].Fulfillment.Methods)
	assert.Nil(t, res.Messages)

	res = must(over(t, &stub{products: numbered(1)}), catalog.OpSearch, pickup)
	assert.Len(t, res.Products, 1)
	require.Len(t, res.Messages, 1)
	assert.Contains(t, res.Messages[0].Content, "filters.methods was not applied")
}

func TestCAT12_FulfillmentNeedsItsExtension(t *testing.T) {
	s := &stub{products: shelf()}
	r := over(t, s)
	assert.Len(t, must(r, catalog.OpSearch, `{"query": "x"}`).Products[0].Variants[0].Fulfillment.Methods, 2)

	r.options.Active = func(string) bool { return false }
	const filters = `"filters": {"methods": ["pickup"], "fulfills_to": {"location": "clark"}}`
	res := must(r, catalog.OpSearch, `{"query": "x", "context": {"postal_code": "60614"}, `+filters+`}`)
	assert.Equal(t, ucp.HintPostalCode, s.hint.Kind)
	assert.Len(t, res.Products, 3)
	assert.Zero(t, res.Products[0].Variants[0].Fulfillment)
	require.Len(t, res.Messages, 1)
	assert.Equal(t, catalog.CodeFilterSkipped, res.Messages[0].Code)

	_, err := try(r, catalog.OpSearch, `{`+filters+`}`)
	requireFault(t, err, ucp.CodeInvalidRequest, "$.query")
}
