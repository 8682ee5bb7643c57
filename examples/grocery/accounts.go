package main

import (
	"context"
	"maps"
	"slices"

	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

type account struct {
	about  string
	scopes []string
	saved  location.Saved
}

// accounts holds the demo shoppers by id. Each id is also that shopper's bearer token, which no
// real shop may copy: use auth.JWT or auth.Introspection with your identity provider.
var accounts = map[string]*account{
	"demo-saved": {"A saved store and two saved addresses", ucp.Scopes(), location.Saved{
		StoreIDs: []string{lincolnPark},
		Addresses: []location.BuyerAddressLocation{
			{ID: "addr_user_home_01", Name: "Home", Address: inChicago("2200 N Clark St, Apt 4B", "60614")},
			{ID: "addr_user_work_02", Name: "Work", Address: inChicago("100 S State St, Floor 12", "60603")},
		},
	}},
	"demo-store": {"A saved store and no address", ucp.Scopes(), location.Saved{StoreIDs: []string{lincolnPark}}},
	"demo-empty": {"Nothing saved", ucp.Scopes(), location.Saved{}},
	"demo-readonly": {"Lets agents look, but not buy", []string{
		ucp.ScopeLocationSearch, ucp.ScopeLocationLookup, ucp.ScopeCatalogSearch, ucp.ScopeCatalogLookup, ucp.ScopeOrderRead,
	}, location.Saved{}},
}

func checkDemoToken(_ context.Context, token string) (ucp.Caller, error) {
	a := accounts[token]
	if a == nil {
		return ucp.Caller{}, ucp.ErrInvalidToken
	}
	return ucp.Caller{Subject: token, Scopes: a.scopes}, nil
}

func savedPlaces(_ context.Context, shopper string) (location.Saved, error) {
	if a := accounts[shopper]; a != nil {
		return a.saved, nil
	}
	return location.Saved{}, nil
}

// signInChoices lists the accounts for the sign-in pages.
func signInChoices() (choices []ucptest.IssuerAccount) {
	for _, id := range slices.Sorted(maps.Keys(accounts)) {
		choices = append(choices, ucptest.IssuerAccount{Subject: id, Description: accounts[id].about, Scopes: accounts[id].scopes})
	}
	return choices
}
