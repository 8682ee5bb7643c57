package location_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	search = "search_locations"
	lookup = "lookup_locations"
)

type (
	products = catalog.Service
	carts    = cart.Service
	merchant struct {
		location.Service
		products
		carts
	}
	statingMerchant struct {
		merchant
		location.CriteriaHandler
	}
)

// client calls a real server on both wires, requires equal answers, and has the published
// schemas judge each one that is not a fault.
type client struct {
	t     *testing.T
	agent shoptest.Agent
}

// serve returns a guest's client of a shop whose locations are svc's.
func serve(t *testing.T, svc location.Service, edits ...func(*ucpkit.Options)) client {
	t.Helper()
	st := store.NewMemory()
	shop := shoptest.NewShop(t, st)
	var m ucpkit.Merchant = merchant{svc, shop, shop}
	if h, ok := svc.(location.CriteriaHandler); ok {
		m = statingMerchant{merchant{svc, shop, shop}, h}
	}
	edits = append(edits, func(o *ucpkit.Options) { o.Guests = []string{ucp.CapLocationSearch, ucp.CapLocationLookup} })
	return client{t, shoptest.Agent{Server: shoptest.Start(t, m, st, edits...), Wire: shoptest.REST}}
}

func deliveryOnly(o *ucpkit.Options)   { o.DeliveryOnly = true }
func requireAddress(o *ucpkit.Options) { o.RequireSavedAddress = true }

func (c client) as(token string) client { return client{c.t, c.agent.As(token)} }

func (c client) call(operation, format string, args ...any) shoptest.Response {
	c.t.Helper()
	body, overMCP := shoptest.Args{Body: fmt.Sprintf(format, args...)}, c.agent
	overMCP.Wire = shoptest.MCP
	res, other := c.agent.Call(c.t, operation, body), overMCP.Call(c.t, operation, body)
	require.Equal(c.t, res.Status, other.Status)
	if res.Status < http.StatusInternalServerError { // Those hold a request's id, or on MCP a retry_after.
		require.JSONEq(c.t, string(res.Body), string(other.Body))
	}
	if res.Status == http.StatusOK {
		oracle.RequireResponse(c.t, operation, res.Body)
	}
	return res
}

func (c client) search(format string, args ...any) *location.SearchResult {
	c.t.Helper()
	return shoptest.Result[location.SearchResult](c.t, c.call(search, format, args...))
}

func (c client) lookup(format string, args ...any) *location.LookupResult {
	c.t.Helper()
	return shoptest.Result[location.LookupResult](c.t, c.call(lookup, format, args...))
}

// finds asserts which stores a search returns, in order.
func (c client) finds(body string, want ...string) {
	c.t.Helper()
	assert.Equal(c.t, want, ids(c.search("%s", body).Locations), body)
}

// refuses asserts that a request is invalid at those paths, and returns what the agent is told.
func (c client) refuses(operation, body string, paths ...string) string {
	c.t.Helper()
	res := c.call(operation, "%s", body)
	require.Equal(c.t, http.StatusBadRequest, res.Status, "%s gave %s", body, res.Body)
	var fault ucp.Error
	require.NoError(c.t, ucp.Unmarshal(res.Body, &fault))
	var got []string
	for _, v := range fault.Violations {
		got = append(got, v.Path)
	}
	assert.Equal(c.t, paths, got, body)
	return fault.Content
}

// walk pages through a search, whose members end in a comma, and returns all the stores' ids.
func (c client) walk(members string, limit func() int) (all []string) {
	c.t.Helper()
	for next := ""; ; {
		size := limit()
		res := c.search(`{%s"pagination":{"limit":%d,"cursor":%q}}`, members, size, next)
		require.LessOrEqual(c.t, len(res.Locations), size)
		all = append(all, ids(res.Locations)...)
		if next = res.Pagination.Cursor; !res.Pagination.HasNextPage {
			return all
		}
	}
}

func ids(stores []location.Location) (list []string) {
	for _, l := range stores {
		list = append(list, l.ID)
	}
	return list
}

func directory(tb testing.TB, stores ...location.Store) *location.Directory {
	tb.Helper()
	d, err := location.NewDirectory(location.DirectoryConfig{Stores: stores})
	require.NoError(tb, err)
	return d
}

func named(id string) location.Location { return location.Location{ID: id, Name: "Store " + id} }

func numbered(n int) []location.Location {
	list := make([]location.Location, n)
	for i := range list {
		list[i] = named(fmt.Sprint("s", i))
	}
	return list
}

func address(id string) location.BuyerAddressLocation {
	return location.BuyerAddressLocation{ID: id, Name: "At " + id, Address: ucp.PostalAddress{StreetAddress: "3 Home Ave", PostalCode: "60614-1234"}}
}

// canned is a careless service: it gives everyone the same answer, whatever they ask.
type canned struct {
	stores    []location.Location
	addresses []location.BuyerAddressLocation
	messages  []ucp.Message
	err       error
}

func (c canned) SearchLocations(context.Context, *location.SearchRequest) (*location.SearchResult, error) {
	return &location.SearchResult{Locations: c.stores, BuyerAddresses: c.addresses, Messages: c.messages}, c.err
}

func (c canned) LookupLocations(context.Context, *location.LookupRequest) (*location.LookupResult, error) {
	return &location.LookupResult{Locations: c.stores, BuyerAddresses: c.addresses, Messages: c.messages}, c.err
}

// claiming is a service that says it handles some criteria.
type claiming struct {
	location.Service
	criteria location.Criteria
}

func (c claiming) LocationCriteria() location.Criteria { return c.criteria }
