package simple_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/mcp/simple"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// shop is the test seller with a catalog in any currency. Garlic and onion are the two kinds of
// one product, "alliums".
type shop struct {
	*shoptest.Seller
	t        *testing.T
	server   *ucpkit.Server
	log      *shoptest.Log
	currency string
	// searched runs in each search.
	searched func(context.Context)
}

func newShop(t *testing.T, currency string, edits ...func(*ucpkit.Options)) *shop {
	t.Helper()
	s := &shop{t: t, currency: currency, log: new(shoptest.Log), searched: func(context.Context) {}}
	s.Seller = shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{Cart: func(c *cart.Config) { c.Currency = currency }})
	s.server = shoptest.Start(t, s, s.Store, append([]func(*ucpkit.Options){s.Wire, func(o *ucpkit.Options) {
		o.Transports = []ucp.Transport{rest.Transport{}, mcp.Transport{}, simple.Transport{Categories: s}}
		o.CatalogLookup = catalog.NewLookup(s.products)
		o.Guests = []string{ucp.CapCatalogSearch, ucp.CapCatalogLookup}
		o.Logger = slog.New(slog.NewTextHandler(s.log, nil))
	}}, edits...)...)
	return s
}

func (s *shop) products(ctx context.Context, hint ucp.Hint, _ []string) ([]catalog.Product, error) {
	offers, err := s.Price(ctx, hint, nil)
	alliums := catalog.Product{ID: "alliums", Title: "Garlic or Onion", Rating: &catalog.Rating{Value: 4.5, ScaleMax: 5}, Categories: []catalog.Category{{Value: "Produce"}}}
	var all []catalog.Product
	for _, id := range slices.Sorted(maps.Keys(offers)) {
		o := offers[id]
		v := catalog.Variant{ID: id, SKU: "SKU-" + id, Title: o.Title, Price: ucp.Price{Amount: o.Price, Currency: s.currency},
			QuantityUnit: o.QuantityUnit, Availability: catalog.Stock(o.Stock > 0)}
		if id == "garlic" || id == "onion" {
			v.Options = []catalog.SelectedOption{{Name: "Kind", Label: id}}
			alliums.Variants = append(alliums.Variants, v)
		} else {
			all = append(all, catalog.Product{ID: "prod_" + id, Title: o.Title, Variants: []catalog.Variant{v}})
		}
	}
	return append([]catalog.Product{alliums}, all...), err
}

// SearchCatalog finds everything, whatever the query.
func (s *shop) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	s.searched(ctx)
	all, err := s.products(ctx, req.Hint, nil)
	if err != nil {
		return nil, err
	}
	return catalog.Page(req, all)
}

func (*shop) Categories(context.Context) ([]catalog.Category, error) {
	return []catalog.Category{{Value: "Produce"}}, nil
}

// outcome is a tool's answer.
type outcome struct {
	*httptest.ResponseRecorder
	sentence string
	failed   bool
	raw      string
	data     struct {
		SessionID  string `json:"session_id"`
		OrderID    string `json:"order_id"`
		TotalCount int    `json:"total_count"`
		Products   []struct{ ID string }
		Cart       struct{ Total json.Number }
	}
}

func (s *shop) post(token, method, params string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, shoptest.BaseURL+"/simple/mcp",
		strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)))
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	w := httptest.NewRecorder()
	s.server.ServeHTTP(w, r)
	return w
}

// call uses a tool, and checks that its content has a sentence and repeats any data.
func (s *shop) call(token, tool, format string, args ...any) outcome {
	o := outcome{ResponseRecorder: s.post(token, "tools/call", fmt.Sprintf(`{"name":"ucp_%s","arguments":%s}`, tool, fmt.Sprintf(format, args...)))}
	if o.Code != http.StatusOK {
		return o
	}
	var rpc struct {
		Result struct {
			StructuredContent json.RawMessage
			IsError           bool
			Content           []struct {
				Text     string
				Resource struct{ MIMEType, Text string }
			}
		}
	}
	require.NoError(s.t, json.Unmarshal(o.Body.Bytes(), &rpc))
	o.sentence, o.failed, o.raw = rpc.Result.Content[0].Text, rpc.Result.IsError, string(rpc.Result.StructuredContent)
	if o.raw != "" {
		assert.Equal(s.t, "application/json "+o.raw, rpc.Result.Content[1].Resource.MIMEType+" "+rpc.Result.Content[1].Resource.Text)
		require.NoError(s.t, json.Unmarshal([]byte(o.raw), &o.data))
	}
	return o
}

func (o outcome) ids() (ids []string) {
	for _, p := range o.data.Products {
		ids = append(ids, p.ID)
	}
	return ids
}

func (s *shop) create(token, id string, quantity int64) outcome {
	return s.call(token, "create_checkout", `{"items":[{"product_id":%q,"quantity":%d}]}`, id, quantity)
}

// complete pays. A postal code, if given, is that of a shipping_address.
func (s *shop) complete(token, session, payment, postalCode string) outcome {
	address := "null"
	if postalCode != "" {
		address = fmt.Sprintf(`{"line1":"9 Elm St","city":"Chicago","state":"IL","postal_code":%q,"country":"US"}`, postalCode)
	}
	return s.call(token, "complete_checkout", `{"session_id":%q,"payment_token":%q,"shipping_address":%s}`, session, payment, address)
}

func (s *shop) charged() (amounts []int64) {
	for _, c := range s.Provider.Charges() {
		amounts = append(amounts, c.Amount)
	}
	return amounts
}
