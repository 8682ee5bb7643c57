// Package shoptest has what the module's tests share: a small merchant on the engines, a server
// around it, and raw calls to that server over REST and MCP.
package shoptest

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/auth"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// BaseURL is that of [Options].
	BaseURL = "https://shop.example"
	// Profile is the platform that [Options] pins.
	Profile = "https://platform.example/profile.json"
)

// The tokens that [Auth] accepts. Each is also its shopper's id.
const (
	Alice  = "token-alice"  // has saved the store "north", and the addresses "home" (60614) and "cabin" (not served)
	Bob    = "token-bob"    // has saved nothing
	Reader = "token-reader" // has saved nothing, and holds only the :read scopes
)

// Auth accepts [Alice], [Bob] and [Reader].
func Auth() ucp.Authenticator {
	return auth.Func(func(_ context.Context, token string) (ucp.Caller, error) {
		scopes := ucp.Scopes()
		switch token {
		case Alice, Bob:
		case Reader:
			scopes = slices.DeleteFunc(scopes, func(s string) bool { return !strings.HasSuffix(s, ":read") })
		default:
			return ucp.Caller{}, ucp.ErrInvalidToken
		}
		return ucp.Caller{Subject: token, Scopes: scopes}, nil
	})
}

// Shop is a merchant with two stores. "north" serves 60614 and is the default; "south" serves
// 60603, and charges 10 more for everything.
//
//	butter   299  100 in stock
//	garlic   249  unlimited
//	onion     79  unlimited
//	saffron  999  3 in stock
//	truffle 4999  out of stock
//	bananas   69  a pound, at scale 2
type Shop struct {
	*location.Directory
	*cart.Engine
	Store store.Store

	mu     sync.Mutex
	offers map[string]cart.Offer
}

// NewShop returns a shop on st. The edits apply to its cart engine's configuration.
func NewShop(tb testing.TB, st store.Store, edits ...func(*cart.Config)) *Shop {
	tb.Helper()
	s := &Shop{Store: st, offers: map[string]cart.Offer{}}
	for id, offer := range map[string]cart.Offer{
		"butter":  {Title: "Salted Butter (8 oz)", Price: 299, Stock: 100},
		"garlic":  {Title: "Garlic (3-Pack)", Price: 249, Stock: cart.Unlimited},
		"onion":   {Title: "Yellow Onion", Price: 79, Stock: cart.Unlimited},
		"saffron": {Title: "Saffron (1 g)", Price: 999, Stock: 3},
		"truffle": {Title: "Black Truffle", Price: 4999},
		"bananas": {Title: "Bananas", Price: 69, Stock: cart.Unlimited,
			QuantityUnit: &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb"}},
	} {
		offer.ImageURL = BaseURL + "/images/" + id + ".png"
		s.offers[id] = offer
	}
	var err error
	s.Directory, err = location.NewDirectory(location.DirectoryConfig{Saved: saved, Stores: []location.Store{
		{Location: location.Location{ID: "north", Name: "North Store", Address: address("1 North St", "60614")}, PostalCodes: []string{"60614"}},
		{Location: location.Location{ID: "south", Name: "South Store", Address: address("2 South St", "60603")}, PostalCodes: []string{"60603"}},
	}})
	require.NoError(tb, err)
	config := cart.Config{Store: st, Currency: "USD", ContinueURL: BaseURL + "/basket/", Price: s.Price}
	for _, edit := range edits {
		edit(&config)
	}
	s.Engine, err = cart.NewEngine(config)
	require.NoError(tb, err)
	return s
}

func address(street, postalCode string) ucp.PostalAddress {
	return ucp.PostalAddress{StreetAddress: street, AddressLocality: "Chicago", AddressRegion: "IL", AddressCountry: "US", PostalCode: postalCode}
}

func saved(_ context.Context, shopper string) (location.Saved, error) {
	if shopper != Alice {
		return location.Saved{}, nil
	}
	return location.Saved{StoreIDs: []string{"north"}, Addresses: []location.BuyerAddressLocation{
		{ID: "home", Name: "Home", Address: address("3 Home Ave", "60614")},
		{ID: "cabin", Name: "Cabin", Address: address("4 Lake Rd", "10001")},
	}}, nil
}

// Change edits an item's offer, or adds one. It is safe while serving.
func (s *Shop) Change(id string, edit func(*cart.Offer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offer := s.offers[id]
	edit(&offer)
	s.offers[id] = offer
}

// Price returns every offer at a place.
func (s *Shop) Price(_ context.Context, hint ucp.Hint, _ []string) (map[string]cart.Offer, error) {
	at, err := s.StoreFor(hint)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	offers := maps.Clone(s.offers)
	if at.ID == "south" {
		for id, offer := range offers {
			offer.Price += 10
			offers[id] = offer
		}
	}
	return offers, nil
}

// SearchCatalog finds the items whose title holds the query. Each is a product, "prod_" and its
// id, of one variant.
func (s *Shop) SearchCatalog(ctx context.Context, req *catalog.SearchRequest) (*catalog.SearchResult, error) {
	offers, err := s.Price(ctx, req.Hint, nil)
	res := new(catalog.SearchResult)
	for _, id := range slices.Sorted(maps.Keys(offers)) {
		if o := offers[id]; strings.Contains(strings.ToLower(o.Title), strings.ToLower(req.Query)) {
			res.Products = append(res.Products, catalog.Product{ID: "prod_" + id, Title: o.Title, Description: ucp.Plain(o.Title),
				Variants: []catalog.Variant{{ID: id, Title: o.Title, Price: ucp.Price{Amount: o.Price, Currency: "USD"}, QuantityUnit: o.QuantityUnit}}})
		}
	}
	return res, err
}

// Options returns options that serve st at [BaseURL], with [Auth], [Profile] pinned, and no log.
func Options(st store.Store) ucpkit.Options {
	return ucpkit.Options{
		BaseURL: BaseURL, Store: st, Auth: Auth(),
		Platforms: []ucp.Platform{{Profile: Profile}}, Logger: slog.New(slog.DiscardHandler),
	}
}

// Start returns the server of a merchant on st, with the edits applied to [Options]. It is shut
// down when the test ends.
func Start(tb testing.TB, merchant ucpkit.Merchant, st store.Store, edits ...func(*ucpkit.Options)) *ucpkit.Server {
	tb.Helper()
	options := Options(st)
	for _, edit := range edits {
		edit(&options)
	}
	srv, err := ucpkit.New(merchant, options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, srv.Shutdown(context.Background())) })
	return srv
}

// New is [Start] for a new [Shop] in memory.
func New(tb testing.TB, edits ...func(*ucpkit.Options)) *ucpkit.Server {
	tb.Helper()
	st := store.NewMemory()
	return Start(tb, NewShop(tb, st), st, edits...)
}
