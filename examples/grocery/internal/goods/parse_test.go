package goods

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParse(f *testing.F) {
	f.Add("[A > B]\nx | Brand: Name | Text. | can ff0000 | 4.5/3 | | Flavor/Size: Plain/5.3 oz@p=129#4,139#0")
	f.Add("x | Name | Text. | can ff0000 | | | 1 lb=")
	f.Fuzz(func(t *testing.T, text string) {
		products, err := parse(text)
		if err != nil {
			require.ErrorContains(t, err, "goods.txt:")
		}
		for _, p := range products {
			require.NotEmpty(t, p.Variants)
			require.Len(t, p.Variants[0].Choices, len(p.Options))
		}
	})
}
