package rest_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// shop stands for your merchant. The example calls only its search.
type shop struct{ ucpkit.Merchant }

func (shop) SearchCatalog(context.Context, *catalog.SearchRequest) (*catalog.SearchResult, error) {
	return &catalog.SearchResult{}, nil
}

func ExampleTransport() {
	srv, err := ucpkit.New(shop{}, ucpkit.Options{
		BaseURL: "https://shop.example/ucp", Store: store.NewMemory(), GuestsOnly: true,
		Platforms:  []ucp.Platform{{Profile: "https://platform.example/profile.json"}},
		Transports: []ucp.Transport{rest.Transport{}}, // REST alone
	})
	if err != nil {
		log.Fatal(err)
	}

	for _, body := range []string{`{"query":"caviar"}`, `{"query":5}`} {
		r := httptest.NewRequest(http.MethodPost, "https://shop.example/ucp/catalog/search", strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("UCP-Agent", `profile="https://platform.example/profile.json"`)
		w := httptest.NewRecorder()
		srv.ServeHTTP(w, r)
		fmt.Println(w.Code, w.Body)
	}
	_ = srv.Shutdown(context.Background())
	// Output:
	// 200 {"ucp":{"version":"2026-08-25","capabilities":{"dev.ucp.shopping.catalog.search":[{"version":"2026-08-25"}]}},"products":[],"pagination":{"has_next_page":false,"total_count":0}}
	// 400 {"code":"invalid_request","content":"The request is invalid. $.query: must be a string, not a number","violations":[{"path":"$.query","content":"must be a string, not a number"}]}
}
