package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/store"
)

// BenchmarkSearch times searches through the whole handler, and reports their 99th percentile.
// "load" reports what a product costs at start-up, in time and in lasting memory.
func BenchmarkSearch(b *testing.B) {
	searches := []struct{ name, body string }{
		{"exact", `{"query": "salted butter"}`},
		{"recipe", `{"query": "3 large cloves of organic garlic, finely minced"}`},
		{"typos", `{"query": "wole peeld tomatoez"}`},
		{"prefix", `{"query": "cho"}`},
		{"broad", `{"query": "pantry produce dairy oz"}`},
		{"broadest", `{"query": "oz", "filters": {"price": {"max": 5000}}}`},
		{"category", `{"filters": {"categories": ["Household"]}}`},
		{"price", `{"filters": {"price": {"min": 1}}}`},
		{"price_unmet", `{"filters": {"price": {"min": 900000}}}`},
		{"pickup", `{"filters": {"methods": ["pickup"], "fulfills_to": {"postal_code": "60657"}}}`},
		{"method_unmet", `{"filters": {"methods": ["curbside"]}}`},
	}
	for _, size := range []int{10_000, 100_000} {
		heap, start := liveHeap(), time.Now()
		handler := inProcess(b, size)
		took, held := time.Since(start), liveHeap()-heap
		b.Run(fmt.Sprint(size, "/load"), func(b *testing.B) {
			b.ReportMetric(float64(took)/float64(size), "ns/op")
			b.ReportMetric(float64(held)/float64(size), "B/product")
		})
		for _, search := range searches {
			b.Run(fmt.Sprint(size, "/", search.name), func(b *testing.B) {
				var times []time.Duration
				for b.ReportAllocs(); b.Loop(); {
					start := time.Now()
					post(b, handler, "/catalog/search", search.body)
					times = append(times, time.Since(start))
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
			})
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func inProcess(tb testing.TB, products int) http.Handler {
	tb.Helper()
	c := config{baseURL: "http://127.0.0.1:8080", products: products}
	a, err := newApp(tb.Context(), c, store.NewMemory(), slog.New(slog.DiscardHandler))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, a.server.Shutdown(context.WithoutCancel(tb.Context()))) })
	return a.mux
}

func post(tb testing.TB, handler http.Handler, path, body string) {
	tb.Helper()
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("UCP-Agent", `profile="`+groceryAgent+`"`)
	w := httptest.NewRecorder()
	if handler.ServeHTTP(w, r); w.Code != http.StatusOK {
		tb.Fatalf("%d %s", w.Code, w.Body)
	}
}
