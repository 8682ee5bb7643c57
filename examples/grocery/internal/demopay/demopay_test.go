package demopay_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/demopay"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

func TestOneChargeForEachKeyAcrossReplicas(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		var replicas [2]demopay.Provider
		for i := range replicas {
			books, err := sqlstore.New(t.Context(), dbtest.Open(t, dsn), sqlstore.Options{})
			require.NoError(t, err)
			replicas[i].Books = books
		}
		want := demopay.Charge{CheckoutID: "chk_1", Amount: 1105}
		var calls sync.WaitGroup
		for i := range 16 {
			calls.Go(func() {
				got, err := replicas[i%2].Charge(t.Context(), "key", "tok_visa", "chk_1", 1105)
				if assert.NoError(t, err) {
					assert.Equal(t, &want, got)
				}
			})
		}
		calls.Wait()

		for _, token := range []string{demopay.TokenDeclined, "tok_visa"} {
			got, err := replicas[0].Charge(t.Context(), "other", token, "chk_2", 5)
			require.NoError(t, err)
			assert.True(t, got.Declined, "a key keeps its first answer")
		}
		unseen, err := replicas[1].Find(t.Context(), "unseen")
		require.NoError(t, err)
		assert.Nil(t, unseen)
		charges, err := replicas[1].Charges(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []demopay.Charge{want}, charges)
	})
}
