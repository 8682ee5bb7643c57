package location_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

var sizes = []int{1000, 10_000}

// BenchmarkSearch times searches of a directory within the rules, and reports the 99th percentile.
func BenchmarkSearch(b *testing.B) {
	const chicago = `{"latitude":41.9,"longitude":-87.6}`
	const filters = `"hours":{"open_at":"2040-05-18T17:00:00Z"},"amenities":["dev.ucp.amenity.parking"]`
	const everywhere = `"distance":{"center":` + chicago + `,"max":2e7}`
	for _, n := range sizes {
		d := build(b, location.DirectoryConfig{Stores: scattered(n), InStock: endingIn})
		handler := location.Rules{Limits: ucp.Limits{Page: 100}}.Capabilities(d)[0].Endpoints[0].Handler()
		run := func(req location.SearchRequest) *location.SearchResult {
			res, err := handler(b.Context(), &req)
			require.NoError(b, err)
			return res.(*location.SearchResult)
		}
		for _, tc := range []struct{ name, body string }{
			{"browse", `{}`},
			{"postal_code", `{"serves":{"address":{"postal_code":"10200"}}}`},
			{"country", `{"serves":{"address":{"address_country":"US"}}}`},
			{"point", `{"serves":{"point":` + chicago + `}}`},
			{"query", `{"query":"valley express in Springfield"}`},
			{"filters", `{"filters":{` + filters + `}}`},
			{"nearby", `{"distance":{"center":` + chicago + `,"max":3e5}}`},
			{"nearest", `{` + everywhere + `}`},
			{"deep_page", `{` + everywhere + `}`},
			{"out_of_stock", `{` + everywhere + `,"filters":{"items":["none"]}}`},
			{"scarce_item", `{` + everywhere + `,"filters":{"items":["888"]}}`},
			{"combined", `{"query":"grocers",` + everywhere + `,"filters":{"items":["8"],` + filters + `}}`},
		} {
			var req location.SearchRequest
			require.NoError(b, ucp.Unmarshal([]byte(tc.body), &req))
			b.Run(fmt.Sprintf("%s/stores=%d", tc.name, n), func(b *testing.B) {
				for i := 0; tc.name == "deep_page" && i < n/20; i++ {
					req.Pagination.Cursor = run(req).Pagination.Cursor
				}
				percentile(b, func() { run(req) })
			})
		}
	}
}

func percentile(b *testing.B, do func()) {
	b.Helper()
	b.ReportAllocs()
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		do()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkNewDirectory times the loading of stores, and reports the memory that each one keeps.
func BenchmarkNewDirectory(b *testing.B) {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, n := range sizes {
		b.Run(fmt.Sprintf("stores=%d", n), func(b *testing.B) {
			stores := scattered(n)
			for b.Loop() {
				directory(b, stores...)
			}
			before := live()
			d := directory(b, stores...)
			b.ReportMetric((live()-before)/float64(n), "kept-B/store")
			runtime.KeepAlive([]any{d, stores})
		})
	}
}
