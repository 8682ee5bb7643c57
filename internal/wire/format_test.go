package wire

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlainURLIsOneThatTheParserTakesAsItIs(t *testing.T) {
	for _, link := range []string{"https://cdn.example/w_100,c:fill/a@2x.png?v=1", "http://127.0.0.1:8080/a.png"} {
		assert.True(t, plainURL(link), link)
	}
	parts := []string{"a", "b.c", "80", ":", "/", "@", "[", "]", "?", "#", "%", "%20", " ", "é", "+", "!", "~", ";"}
	r, plain := rand.New(rand.NewPCG(3, 86)), 0
	for range 50000 {
		link := []string{"https://", "http://"}[r.IntN(2)]
		for range r.IntN(7) {
			link += parts[r.IntN(len(parts))]
		}
		if plainURL(link) {
			plain++
			require.True(t, isURI(link), link)
			require.Equal(t, link, escapeURI(link))
		}
	}
	assert.Greater(t, plain, 10000)
}
