package cursor_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/cursor"
	"github.com/ucpkit/ucpkit/ucp"
)

var search = []byte("butter")

func TestPAGE01_PagesTileTheResults(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for total := range 200 {
		var req ucp.PageRequest
		for next := 0; ; {
			req.Limit = random.IntN(30)
			from, to, page, err := cursor.Page(req, search, total)
			require.NoError(t, err)
			require.Equal(t, next, from)
			require.Equal(t, min(total, from+cursor.Limit(req, 100)), to)
			require.Equal(t, total, *page.TotalCount)
			require.Equal(t, to < total, page.HasNextPage)
			if next, req.Cursor = to, page.Cursor; page.Cursor == "" {
				require.Equal(t, total, to)
				break
			}
		}
	}
}

func TestLimit(t *testing.T) {
	assert.Equal(t, 10, cursor.Limit(ucp.PageRequest{}, 100))
	assert.Equal(t, 5, cursor.Limit(ucp.PageRequest{}, 5))
	assert.Equal(t, 100, cursor.Limit(ucp.PageRequest{Limit: math.MaxInt}, 100))
}

func TestResultsShrankUnderTheCursor(t *testing.T) {
	from, to, page, err := cursor.Page(ucp.PageRequest{Cursor: cursor.New(search, 50, ""), Limit: math.MaxInt}, search, 20)
	require.NoError(t, err)
	assert.Equal(t, []int{20, 20}, []int{from, to})
	assert.False(t, page.HasNextPage)
}

func TestPAGE01_EveryDamageIsRefused(t *testing.T) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_=+/ é"
	good := cursor.New(search, 300, "store/7")
	damaged := []string{cursor.New([]byte("garlic"), 300, "store/7"), cursor.New(search, -1, ""), "10"}
	for i := range good {
		damaged = append(damaged, good[:i]+good[i+1:], good[:max(i, 1)])
		for _, r := range alphabet {
			damaged = append(damaged, good[:i]+string(r)+good[i+1:], good[:i+1]+string(r)+good[i+1:])
		}
	}
	for _, bad := range damaged {
		if bad == good {
			continue
		}
		_, _, _, err := cursor.Page(ucp.PageRequest{Cursor: bad}, search, 1000)
		var fault *ucp.Error
		require.ErrorAs(t, err, &fault, bad)
		require.Equal(t, "$.pagination.cursor", fault.Violations[0].Path)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("", uint16(0))
	f.Add("store/7", uint16(300))
	f.Add(cursor.New(search, 1, "k"), uint16(1))
	f.Fuzz(func(t *testing.T, text string, n uint16) {
		offset, _, _ := cursor.Read(text, search)
		assert.GreaterOrEqual(t, offset, 0)

		offset, key, err := cursor.Read(cursor.New(search, int(n), text), search)
		require.NoError(t, err)
		assert.Equal(t, int(n), offset)
		assert.Equal(t, text, key)
	})
}
