package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

// inputs writes each variant as "id<input:match,input:match".
func inputs(products []catalog.Product) []string {
	lines := []string{}
	for _, p := range products {
		for _, v := range p.Variants {
			var ins []string
			for _, in := range v.Inputs {
				ins = append(ins, in.ID+":"+string(in.Match))
			}
			lines = append(lines, v.ID+"<"+strings.Join(ins, ","))
		}
	}
	return lines
}

func TestCAT05_IDsAreCorrelated(t *testing.T) {
	repeated := append(shelf(), shelf()...)
	for ids, want := range map[string][]string{
		`"butter"`:                         {"butter-8<butter:featured"},
		`"butter-16", "butter-16"`:         {"butter-16<butter-16:exact"},
		`"salted-butter", "big-butter"`:    {"butter-8<salted-butter:featured", "butter-16<big-butter:exact"},
		`"butter", "012345678905", "B8"`:   {"butter-8<B8:exact,012345678905:exact,butter:featured"},
		`"shirt", "garlic-1", "no-such"`:   {"garlic-1<garlic-1:exact", "Red-L<shirt:featured"},
		`"Red-S", "butter-8", "butter-16"`: {"butter-8<butter-8:exact", "butter-16<butter-16:exact", "Red-S<Red-S:exact"},
	} {
		for _, r := range []*rig{newRig(t, new(stub), lookupOf(repeated)), over(t, &stub{products: repeated})} {
			res := must(r, catalog.OpLookup, `{"ids": [`+ids+`]}`)
			assert.Equal(t, want, inputs(res.Products), ids)
			if first := res.Products[0]; first.ID == "butter" {
				assert.Equal(t, ucp.PriceRange{Min: usd(299), Max: usd(499)}, first.PriceRange, "the range is the whole product's")
			}
		}
	}
}

func TestCAT05_UnknownIDsDropOutWithAMessage(t *testing.T) {
	var asked []string
	r := newRig(t, new(stub), catalog.NewLookup(func(_ context.Context, _ ucp.Hint, ids []string) ([]catalog.Product, error) {
		asked = append(asked, ids...)
		clear(ids)
		return append(shelf(), catalog.Product{ID: "sold-elsewhere", Title: "No variant here"}), nil
	}))
	res := must(r, catalog.OpLookup, `{"ids": ["x", "garlic", "x", "sold-elsewhere"]}`)
	assert.Equal(t, []string{"x", "garlic", "sold-elsewhere"}, asked)
	assert.Equal(t, []string{"garlic-1"}, variantIDs(res.Products...))
	assert.Equal(t, []ucp.Message{ucp.Info("not_found", "x"), ucp.Info("not_found", "sold-elsewhere")}, res.Messages)

	_, err := try(r, catalog.OpLookup, `{"ids": ["garlic", ""]}`)
	requireFault(t, err, ucp.CodeInvalidRequest, "$.ids[1]")
}

func TestCAT05_AMerchantsOwnCorrelationIsKeptAndMended(t *testing.T) {
	row := func(variant int, in ...catalog.Input) catalog.Product {
		p := shelf()[0]
		p.Variants = p.Variants[variant : variant+1]
		p.Variants[0].Inputs = in
		p.PriceRange = ucp.PriceRange{Min: p.Variants[0].Price, Max: p.Variants[0].Price}
		return p
	}
	s := &stub{products: []catalog.Product{
		row(0, catalog.Input{ID: "https://shop.example/8", Match: "url"}, catalog.Input{ID: "never asked"}),
		row(1, catalog.Input{ID: "butter", Match: catalog.MatchFeatured}),
		row(0, catalog.Input{ID: "old-id", Match: catalog.MatchExact}),
	}}
	res := must(over(t, s), catalog.OpLookup, `{"ids": ["https://shop.example/8", "butter", "old-id"]}`)
	require.Len(t, res.Products, 1)
	assert.Equal(t, []string{"butter-8<https://shop.example/8:url,old-id:exact", "butter-16<butter:featured"}, inputs(res.Products))
	assert.Equal(t, ucp.PriceRange{Min: usd(299), Max: usd(499)}, res.Products[0].PriceRange)
}

func TestCAT05_TheResultNeedsInputs(t *testing.T) {
	require.ErrorContains(t, (&catalog.LookupResult{Products: shelf()}).Validate(), "products[0].variants[0] needs inputs")
}

func TestCAT06_TheBatchLimitCountsDistinctIDs(t *testing.T) {
	ids := func(n int) string {
		list := make([]string, n)
		for i := range list {
			list[i] = fmt.Sprintf(`"%d", "%[1]d"`, i)
		}
		return `{"ids": [` + strings.Join(list, ",") + `]}`
	}
	s := &stub{products: numbered(20)}
	assert.Len(t, must(over(t, s), catalog.OpLookup, ids(12)).Products, 12)
	assert.Len(t, s.ids, 12)

	_, err := try(over(t, s), catalog.OpLookup, ids(13))
	requireFault(t, err, ucp.CodeRequestTooLarge, "the limit is 12")
	assert.Equal(t, 1, s.calls)
}

func TestCAT07_FiltersFollowResolutionAndSelection(t *testing.T) {
	const dear = `"filters": {"price": {"min": 400, "max": 1100}}}`
	r := newRig(t, new(stub), lookupOf(shelf()))
	res := must(r, catalog.OpLookup, `{"ids": ["butter", "B8", "garlic", "Red-L"], `+dear)
	assert.Equal(t, []string{"butter-16<butter:featured"}, inputs(res.Products))
	assert.Nil(t, res.Messages, "what is filtered out is not unknown")

	assert.Equal(t, []string{"Blue-S"}, variantIDs(must(r, catalog.OpProduct, `{"id": "shirt", `+dear).Product))
	assert.Equal(t, []string{"Red-S"}, variantIDs(must(r, catalog.OpProduct, `{"id": "shirt", "selected": [{"name": "Color", "label": "Red"}], `+dear).Product))
	for _, members := range []string{`"id": "garlic"`, `"id": "butter-8"`, `"id": "shirt", "selected": [{"name": "Size", "label": "L"}]`} {
		_, err := try(r, catalog.OpProduct, `{`+members+`, `+dear)
		assert.Contains(t, requireRefusal(t, err, ucp.CodeNotFound).Content, "filters")
	}
}

func TestCAT08_GetProduct(t *testing.T) {
	r := newRig(t, new(stub), lookupOf(shelf()))
	for id, want := range map[string][]string{
		"butter": {"butter-8", "butter-16"}, "salted-butter": {"butter-8", "butter-16"},
		"butter-16": {"butter-16", "butter-8"}, "big-butter": {"butter-16", "butter-8"}, "B8": {"butter-8", "butter-16"},
	} {
		p := must(r, catalog.OpProduct, `{"id": "`+id+`"}`).Product
		assert.Equal(t, want, variantIDs(p), id)
		assert.Nil(t, p.Selected)
	}

	p := must(r, catalog.OpProduct, `{"id": "Red-S", "selected": [{"name": "Color", "label": "Blue"}]}`).Product
	assert.Equal(t, []string{"Red-S"}, variantIDs(p))
	assert.Equal(t, "Color=Red Size=S", selection(p))

	for _, r := range []*rig{r, over(t, &stub{err: fmt.Errorf("load: %w", ucp.ErrNotFound)})} {
		_, err := try(r, catalog.OpProduct, `{"id": "no-such"}`)
		message := requireRefusal(t, err, ucp.CodeNotFound)
		assert.Equal(t, ucp.SeverityUnrecoverable, message.Severity)
		assert.Contains(t, message.Content, "No product")
	}
}

func TestCAT08_AnIDOutranksASKU(t *testing.T) {
	products := numbered(2)
	products[0].Variants[0].SKU = "1"
	assert.Equal(t, "1", must(newRig(t, new(stub), lookupOf(products)), catalog.OpProduct, `{"id": "1"}`).Product.ID)
}

func selection(p catalog.Product) string {
	var choices []string
	for _, choice := range p.Selected {
		choices = append(choices, choice.Name+"="+choice.Label)
	}
	return strings.Join(choices, " ")
}

func TestCAT09_SelectionAndRelaxation(t *testing.T) {
	const blue, large, green = `{"name": "Color", "label": "Blue"}`, `{"name": "Size", "label": "L"}`, `{"name": "Color", "label": "Green"}`
	all := []string{"Red-L", "Red-S", "Blue-S", "Crème-L"}
	for members, want := range map[string]struct {
		selected string
		variants []string
	}{
		`"context": {}`:                                 {"Color=Red Size=L", []string{"Red-L"}},
		`"selected": []`:                                {"", all},
		`"selected": [` + large + `]`:                   {"Size=L", []string{"Red-L", "Crème-L"}},
		`"selected": [{"name": "size ", "label": "s"}]`: {"Size=S", []string{"Blue-S", "Red-S"}},
		`"selected": [{"name": "Size", "id": "s1", "label": "Small"}]`:                                  {"Size=S", []string{"Blue-S", "Red-S"}},
		`"selected": [` + large + `, {"name": "Color", "label": "creme"}], "preferences": ["Color"]`:    {"Size=L Color=Crème", []string{"Crème-L"}},
		`"selected": [` + blue + `,` + large + `], "preferences": ["Color", "Size"]`:                    {"Color=Blue", []string{"Blue-S"}},
		`"selected": [` + blue + `,` + large + `], "preferences": ["size", "color"]`:                    {"Size=L", []string{"Red-L", "Crème-L"}},
		`"selected": [` + blue + `,` + large + `], "preferences": ["Size"]`:                             {"Size=L", []string{"Red-L", "Crème-L"}},
		`"selected": [` + blue + `,` + large + `]`:                                                      {"Color=Blue", []string{"Blue-S"}},
		`"selected": [` + green + `,` + large + `]`:                                                     {"Size=L", []string{"Red-L", "Crème-L"}},
		`"selected": [` + green + `,` + large + `], "preferences": ["Color", "Size"]`:                   {"", all},
		`"selected": [{"name": "Fit", "label": "Slim"}, {"name": "Size", "label": "XL"}, ` + blue + `]`: {"Color=Blue", []string{"Blue-S"}},
	} {
		for _, r := range []*rig{newRig(t, new(stub), lookupOf(shelf())), over(t, &stub{products: shelf()[2:]})} {
			p := must(r, catalog.OpProduct, `{"id": "shirt", `+members+`}`).Product
			assert.NotNil(t, p.Selected, members)
			assert.Equal(t, want.selected, selection(p), members)
			assert.Equal(t, want.variants, variantIDs(p), members)
			assert.Equal(t, ucp.PriceRange{Min: usd(1000), Max: usd(1500)}, p.PriceRange)
		}
	}
}

func TestCAT09_AnOptionIsSelectedOnce(t *testing.T) {
	_, err := try(over(t, new(stub)), catalog.OpProduct, `{"id": "shirt", "selected": [{"name": "Size", "label": "S"}, {"name": "size", "label": "L"}]}`)
	requireFault(t, err, ucp.CodeInvalidRequest, "$.selected[1].name")
}

func TestCAT09_AMerchantsOwnSelectionIsHeldTo(t *testing.T) {
	products := shelf()[2:]
	products[0].Selected = []catalog.SelectedOption{{Name: "Size", Label: "L"}}
	r := over(t, &stub{products: products})
	assert.Equal(t, []string{"Red-L", "Crème-L"}, variantIDs(must(r, catalog.OpProduct, `{"id": "shirt"}`).Product))
	assert.Equal(t, "Color=Blue Size=S", selection(must(r, catalog.OpProduct, `{"id": "Blue-S"}`).Product))

	products[0].Selected[0].Label = "XL"
	_, err := try(r, catalog.OpProduct, `{"id": "shirt"}`)
	require.ErrorContains(t, err, "none that meets the product's Selected")
}

func TestCAT10_OptionValuesAreRelativeToTheSelection(t *testing.T) {
	r := newRig(t, new(stub), lookupOf(shelf()))
	for members, want := range map[string]string{
		`"id": "shirt", "selected": [{"name": "Color", "label": "Red"}]`: "S:sold-out L:yes XL:none Red:yes Blue:yes Crème:yes",
		`"id": "shirt", "selected": [{"name": "Size", "label": "S"}]`:    "S:yes L:yes XL:none Red:sold-out Blue:yes Crème:none",
		`"id": "Blue-S"`: "S:yes L:none XL:none Red:sold-out Blue:yes Crème:none",
	} {
		var got []string
		for _, option := range must(r, catalog.OpProduct, `{`+members+`}`).Product.Options {
			for _, v := range option.Values {
				signals := map[[2]bool]string{{true, true}: "yes", {false, true}: "sold-out", {false, false}: "none"}
				got = append(got, v.Label+":"+signals[[2]bool{*v.Available, *v.Exists}])
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), members)
	}
}

func TestNewLookupPassesErrorsOn(t *testing.T) {
	down := errors.New("down")
	lookup := catalog.NewLookup(func(context.Context, ucp.Hint, []string) ([]catalog.Product, error) { return nil, down })
	for _, err := range newRig(t, new(stub), lookup).failures(`"context": {}`)[1:] {
		require.ErrorIs(t, err, down)
	}
	assert.PanicsWithValue(t, "catalog.NewLookup: the products callback is nil", func() { catalog.NewLookup(nil) })
}
