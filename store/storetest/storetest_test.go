package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/storetest"
)

// broken is a memory store with some methods replaced.
type broken struct {
	store.Memory
	key    func(store.Key) store.Key // how it mangles keys
	write  func(*store.Write)        // how it mangles writes
	commit func(context.Context, *store.Memory, []store.Write) error
	due    func([]store.Record)
	sweep  func(limit int) int
}

func (b *broken) Get(ctx context.Context, key store.Key) (store.Record, error) {
	stored := key
	if b.key != nil {
		stored = b.key(key)
	}
	r, err := b.Memory.Get(ctx, stored)
	r.Key = key
	return r, err
}

func (b *broken) Commit(ctx context.Context, writes ...store.Write) error {
	writes = slices.Clone(writes)
	for i := range writes {
		if b.key != nil {
			writes[i].Key = b.key(writes[i].Key)
		}
		if b.write != nil {
			b.write(&writes[i])
		}
	}
	if b.commit != nil {
		return b.commit(ctx, &b.Memory, writes)
	}
	return b.Memory.Commit(ctx, writes...)
}

func (b *broken) Due(ctx context.Context, kind string, now time.Time, limit int) ([]store.Record, error) {
	found, err := b.Memory.Due(ctx, kind, now, limit)
	if b.due != nil {
		b.due(found)
	}
	return found, err
}

func (b *broken) Sweep(ctx context.Context, limit int) (int, error) {
	if b.sweep != nil {
		limit = b.sweep(limit)
	}
	return b.Memory.Sweep(ctx, limit)
}

func mangleID(fn func(string) string) *broken {
	return &broken{key: func(k store.Key) store.Key { return store.Key{Kind: k.Kind, ID: fn(k.ID)} }}
}

// overwrite commits whatever the versions.
func overwrite(ctx context.Context, m *store.Memory, writes []store.Write) error {
	for {
		for i := range writes {
			current, _ := m.Get(ctx, writes[i].Key)
			writes[i].Expect = current.Version
		}
		if err := m.Commit(ctx, writes...); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func checkThenWrite(ctx context.Context, m *store.Memory, writes []store.Write) error {
	for _, w := range writes {
		if current, _ := m.Get(ctx, w.Key); current.Version != w.Expect {
			return store.ErrConflict
		}
	}
	time.Sleep(time.Millisecond)
	return overwrite(ctx, m, writes)
}

func oneByOne(ctx context.Context, m *store.Memory, writes []store.Write) error {
	for _, w := range writes {
		if err := m.Commit(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func ownConflictError(ctx context.Context, m *store.Memory, writes []store.Write) error {
	if m.Commit(ctx, writes...) != nil {
		return errors.New("duplicate key")
	}
	return nil
}

func deaf(ctx context.Context, m *store.Memory, writes []store.Write) error {
	return m.Commit(context.WithoutCancel(ctx), writes...)
}

func TestBrokenStoresFail(t *testing.T) {
	cases := []struct {
		name  string
		store *broken
		rules []string
	}{
		{"folds case", mangleID(strings.ToLower), []string{"Keys"}},
		{"pads with spaces", mangleID(strings.TrimSpace), []string{"Keys"}},
		{"stops at NUL", mangleID(func(id string) string { return strings.Split(id, "\x00")[0] }), []string{"Keys"}},
		{"mends UTF-8", mangleID(func(id string) string { return strings.ToValidUTF8(id, "\ufffd") }), []string{"Keys"}},
		{"cuts ids", mangleID(func(id string) string { return id[:min(len(id), 1000)] }), []string{"Keys"}},
		{"joins kind and id", &broken{key: func(k store.Key) store.Key { return store.Key{ID: k.Kind + ":" + k.ID} }}, []string{"Keys"}},
		{"drops the owner", &broken{write: func(w *store.Write) { w.Owner = "" }}, []string{"RoundTrip"}},
		{"keeps seconds", &broken{write: func(w *store.Write) { w.Due = w.Due.Truncate(time.Second) }}, []string{"RoundTrip", "Due"}},
		{"cuts values", &broken{write: func(w *store.Write) { w.Value = w.Value[:min(len(w.Value), 65535)] }}, []string{"RoundTrip"}},
		{"never expires", &broken{write: func(w *store.Write) { w.Expires = time.Time{} }}, []string{"Expiry"}},
		{"ignores versions", &broken{commit: overwrite}, []string{"Versions", "Delete", "RaceToCreate", "RaceBesideConflicts"}},
		{"checks, then writes", &broken{commit: checkThenWrite}, []string{"RaceToCreate", "RaceToTransfer"}},
		{"has no transactions", &broken{commit: oneByOne}, []string{"Atomic"}},
		{"has its own error", &broken{commit: ownConflictError}, []string{"Versions"}},
		{"ignores the context", &broken{commit: deaf}, []string{"Cancellation"}},
		{"lists latest first", &broken{due: slices.Reverse[[]store.Record]}, []string{"Due"}},
		{"sweeps past the limit", &broken{sweep: func(int) int { return 1 << 30 }}, []string{"Sweep"}},
		{"sweeps one at a time", &broken{sweep: func(limit int) int { return min(limit, 1) }}, []string{"Sweep"}},
	}
	findings := make([]error, len(cases))
	var wg sync.WaitGroup
	for i, c := range cases {
		wg.Go(func() { findings[i] = storetest.Check(t.Context(), c.store) }) // mostly asleep
	}
	wg.Wait()
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			require.Error(t, findings[i])
			for _, rule := range c.rules {
				require.Regexp(t, "(?m)^"+rule+": ", findings[i].Error())
			}
		})
	}
}

func ExampleCheck() {
	fmt.Println(storetest.Check(context.Background(), store.NewMemory()))
	// Output: <nil>
}
