package picture_test

import (
	"bytes"
	"image/png"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/examples/grocery/internal/goods"
	"github.com/ucpkit/ucpkit/examples/grocery/internal/picture"
)

func TestEachShapeInUseIsADifferentPicture(t *testing.T) {
	inv, err := goods.Load(0)
	require.NoError(t, err)
	shapes, pictures := map[string]bool{}, map[string]bool{}
	for _, p := range inv.Products {
		if shapes[p.Shape] {
			continue
		}
		var file bytes.Buffer
		require.NoError(t, picture.Write(&file, p.Shape, 0xcc4433, "Label"))
		shapes[p.Shape], pictures[file.String()] = true, true
		image, err := png.Decode(&file)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, min(image.Bounds().Dx(), image.Bounds().Dy()), 128)
	}
	assert.Len(t, pictures, len(shapes))
	assert.ErrorContains(t, picture.Write(io.Discard, "sofa", 0, ""), `"sofa"`)
}
