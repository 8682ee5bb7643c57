package goods_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/goods"
)

func load(tb testing.TB, n int) *goods.Inventory {
	tb.Helper()
	inv, err := goods.Load(n)
	require.NoError(tb, err)
	return inv
}

func find(inv *goods.Inventory, text string) []string {
	return filter(inv, text, goods.LincolnPark, func(goods.Category) bool { return true }, func(goods.Offer) bool { return true })
}

func filter(inv *goods.Inventory, text string, shelf goods.Shelf, category func(goods.Category) bool, offer func(goods.Offer) bool) []string {
	ranked, done := inv.Search(text, shelf, category, offer)
	defer done()
	ids := []string{}
	for _, i := range ranked {
		ids = append(ids, inv.Products[i].ID)
	}
	return ids
}

func TestSearchPutsTheRightProductFirst(t *testing.T) {
	queries := map[string][]string{
		"butter_valley_dairy":  {"salted butter", "SALTED BUTTERS", "butter, salted", "butter", "saltd buter", "2 sticks of salted butter, softened"},
		"butter_unsalted":      {"unsalted butter"},
		"peanut_butter":        {"peanut butter", "crunchy peanut butter"},
		"garlic":               {"garlic", "Gárlic", "garlics", "3 cloves of garlic", "organic garlic", "garlic cloves, minced", "garlik", "garl", "ｇａｒｌｉｃ"},
		"garlic_powder":        {"garlic powder", "1 tsp garlic powder"},
		"onion_yellow":         {"yellow onion", "Yellow Onions", "onion", "1 large yellow onion, diced", "yelow onoin"},
		"onions_green":         {"scallions", "green onion"},
		"tomatoes_bella_vista": {"whole peeled tomatoes", "whole peeled tomato", "28oz can of whole peeled tomatoes", "whole peeled tomatoez"},
		"tomatoes_diced":       {"diced tomatoes"},
		"tomatoes_vine":        {"tomatoes", "2 ripe tomatoes"},
		"pasta_roma_spaghetti": {"pasta", "Pastas", "spaghetti", "spag", "spagetti", "1 lb of organic pasta"},
		"pasta_fusilli_gf":     {"gluten free pasta"},
		"sauce_marinara":       {"pasta sauce"},
		"bananas":              {"banana", "bananna"},
		"bananas_organic":      {"organic bananas"},
		"creme_fraiche":        {"creme fraiche", "CRÈME FRAÎCHE"},
		"jalapenos":            {"jalapeno", "jalapeños"},
		"strawberries":         {"strawberry"},
		"milk_whole":           {"milk", "mlik", "a gallon of whole milk"},
		"eggs_large":           {"a dozen eggs", "egg"},
		"olive_oil":            {"olive oil", "2 tbsp extra-virgin olive oil"},
		"salt_kosher":          {"salt"},
		"half_and_half":        {"half and half"},
		"broth_chicken":        {"chicken stock"},
		"parmesan":             {"freshly grated parmesan cheese"},
	}
	for _, size := range []int{0, 10000} {
		inv := load(t, size)
		for want, texts := range queries {
			for _, text := range texts {
				if found := find(inv, text); assert.NotEmpty(t, found, text) {
					assert.Equal(t, "prod_"+want, found[0], "%q among %d products", text, len(inv.Products))
				}
			}
		}
	}
}

func TestAVariantsTitleRanksItFirst(t *testing.T) {
	for _, p := range load(t, 0).Products {
		for _, v := range p.Variants {
			assert.Equal(t, v.Title, p.Ranked(v.Title)[0].Title)
		}
	}
}

func TestSearchFindsNothingForWhatIsNotSold(t *testing.T) {
	inv := load(t, 0)
	for _, text := range []string{"wireless headphones", "organic headphones", "beer", "zzzzqqq", "?!", "of the", "牛奶"} {
		assert.Empty(t, find(inv, text), text)
	}
}

func TestSearchOffersNearMisses(t *testing.T) {
	assert.Contains(t, find(load(t, 0), "salted butter"), "prod_butter_unsalted")
}

func TestFiltersOnlyRemoveMatches(t *testing.T) {
	inv, random := load(t, 1500), rand.New(rand.NewPCG(3, 4))
	for range 100 {
		text := []string{"", "organic", "cheese", "salted butter", "choc"}[random.IntN(5)]
		shelf, most := goods.Shelf(random.IntN(2)), random.Int64N(900)
		wantCategory := func(c goods.Category) bool { return c.Department == "Dairy & Eggs" || c.Aisle == "Candy" }
		wantOffer := func(o goods.Offer) bool { return o.Stock > 0 && o.Price <= most }
		want := slices.DeleteFunc(find(inv, text), func(id string) bool {
			p := inv.Product(id)
			return !wantCategory(p.Category) || !slices.ContainsFunc(p.Variants, func(v goods.Variant) bool { return wantOffer(v.Offers[shelf]) })
		})
		require.Equal(t, want, filter(inv, text, shelf, wantCategory, wantOffer), "%q up to %d", text, most)
	}
}

func TestPaddingIsExactAndRepeatable(t *testing.T) {
	a, b := load(t, 1000), load(t, 1000)
	require.Len(t, a.Products, 1000)
	last := a.Products[999].Variants[0]
	assert.Equal(t, last.Title, b.Variant(last.SKU).Title)
	assert.Equal(t, last.Offers, b.Variant(last.ID).Offers)
}

func FuzzSearch(f *testing.F) {
	inv := load(f, 0)
	for _, seed := range []string{"3 cloves of garlic", "crème", "\xff\x00", "ßİ 16oz", "'''", "mlik"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found := find(inv, text)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(found))), len(found), "a product came twice")
	})
}
