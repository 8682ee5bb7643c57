package store_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/storetest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return store.NewMemory() })
}

func kilobytes(id string, n int) store.Record {
	return store.Record{Key: store.Key{Kind: "cart", ID: id}, Value: make([]byte, n<<10)}
}

func TestAFullMemoryRefusesWritesAndEvictsNothingLive(t *testing.T) {
	ctx, m := t.Context(), &store.Memory{MaxBytes: 10 << 10}
	a := kilobytes("a", 6).Put()
	require.NoError(t, m.Commit(ctx, a))

	require.ErrorIs(t, m.Commit(ctx, kilobytes("b", 1).Put(), kilobytes("c", 6).Put()), store.ErrFull)
	b, err := m.Get(ctx, kilobytes("b", 0).Key)
	require.NoError(t, err)
	require.False(t, b.Exists(), "part of a refused batch was written")

	a = a.Put()
	require.NoError(t, m.Commit(ctx, a), "a replacement needs no more room")
	require.NoError(t, m.Commit(ctx, a.Delete(), kilobytes("c", 6).Put()), "a delete makes room for its own batch")
}

func TestAFullMemoryReclaimsExpiredRecords(t *testing.T) {
	m := &store.Memory{MaxBytes: 10 << 10}
	for i := range 20 {
		r := kilobytes(fmt.Sprint(i%3), 6)
		r.Expires = time.Now().Add(-time.Second)
		require.NoError(t, m.Commit(t.Context(), r.Put()))
	}
	removed, err := m.Sweep(t.Context(), 100)
	require.NoError(t, err)
	require.Equal(t, 1, removed)
}

func Example() {
	ctx, st := context.Background(), store.NewMemory()

	r, _ := st.Get(ctx, store.Key{Kind: "note", ID: "1"})
	r.Value = []byte("first")
	fmt.Println(r.Exists(), st.Commit(ctx, r.Put()))

	// r was read before that commit, so a second write from it is stale.
	fmt.Println(errors.Is(st.Commit(ctx, r.Put()), store.ErrConflict))
	// Output:
	// false <nil>
	// true
}
