package catalog_test

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestVAL07_UnitPricesAreExactAndRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	litres := func() (ucp.Measure, *big.Rat) {
		m := ucp.Measure{Value: 1 + random.Int64N(5000), Scale: random.IntN(4), Unit: ucp.UnitLitre, DisplayText: "l"}
		return m, big.NewRat(m.Value, (&ucp.QuantityUnit{Scale: m.Scale}).Steps())
	}
	for range 2000 {
		measure, holds := litres()
		reference, per := litres()
		v := catalog.Variant{Price: usd(random.Int64N(1_000_000))}
		exact := new(big.Rat).Mul(big.NewRat(v.Price.Amount, 1), per)
		exact.Quo(exact, holds)

		v.UnitPrice = catalog.UnitPrice(v.Price, measure, reference)
		rounded := v.UnitPrice.Amount
		require.Equal(t, exact.FloatString(0), big.NewInt(rounded).String())
		for amount := max(rounded-2, 0); amount <= rounded+2; amount++ {
			v.UnitPrice.Amount = amount
			off := new(big.Rat).Sub(exact, big.NewRat(amount, 1))
			require.Equal(t, off.Abs(off).Cmp(big.NewRat(1, 1)) < 0, v.Validate() == nil, "%d for %s", amount, exact)
		}
	}
}

func TestVAL07_UnsoundUnitPricesAreStopped(t *testing.T) {
	grams := ucp.Measure{Value: 100, Unit: ucp.UnitGram, DisplayText: "g"}
	fine := ucp.Measure{Value: 1, Scale: 15, Unit: ucp.UnitOunce, DisplayText: "oz"}
	for want, unit := range map[string]*ucp.UnitPrice{
		"same unit":         catalog.UnitPrice(usd(299), ounces(8), grams),
		"at least 1":        catalog.UnitPrice(usd(299), ounces(0), ounces(1)),
		"currency of price": catalog.UnitPrice(ucp.Price{Amount: 299, Currency: "EUR"}, ounces(8), ounces(1)),
		"beyond":            catalog.UnitPrice(usd(299), fine, ounces(100)),
		"rounded once":      catalog.UnitPrice(usd(299), fine, ounces(1)),
	} {
		products := numbered(1)
		products[0].Variants[0].Price, products[0].Variants[0].UnitPrice = usd(299), unit
		_, err := try(over(t, &stub{products: products}), catalog.OpSearch, `{"query": "x"}`)
		assert.ErrorContains(t, err, want)
	}
}
