package location_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

func places() canned {
	impostor, north := named("default"), named("north")
	impostor.Inputs = []location.Input{{ID: "north"}, {ID: "gone"}}
	north.Address.PostalCode, north.Geo = "sw1a 1aa", &ucp.Geo{Latitude: 51.5}
	return canned{stores: []location.Location{impostor, north}, addresses: []location.BuyerAddressLocation{address("work"), address("home")}}
}

func TestGRO07_HintPrecedence(t *testing.T) {
	svc := places()
	resolve, _ := location.Rules{}.Hints(svc)
	for from, want := range map[*ucp.Context]ucp.Hint{
		nil:                   {},
		{PostalCode: " "}:     {},
		{AddressRegion: "IL"}: {},
		{PostalCode: " 60614-1234", AddressCountry: "US"}: {
			Kind: ucp.HintPostalCode, PostalCode: "60614", Address: ucp.PostalAddress{PostalCode: " 60614-1234", AddressCountry: "US"}},
		{PostalCode: "10001", BuyerAddressLocation: "home"}: {
			Kind: ucp.HintAddress, ID: "home", Name: "At home", PostalCode: "60614", Address: svc.addresses[1].Address},
		{PostalCode: "10001", BuyerAddressLocation: "gone", Location: "north"}: {
			Kind: ucp.HintStore, ID: "north", Name: "Store north", PostalCode: "SW1A1AA", Address: svc.stores[1].Address, Geo: svc.stores[1].Geo},
	} {
		hint, err := resolve(ucp.AsShopper(t.Context(), "alice"), from)
		require.NoError(t, err)
		assert.Equal(t, want, hint)
	}
}

func TestID13_AHintNeverTakesAnotherPlace(t *testing.T) {
	for name, tc := range map[string]struct {
		svc            canned
		shopper, field string
		from           ucp.Context
	}{
		"unknown store":         {places(), "alice", "location", ucp.Context{Location: "gone", PostalCode: "60614"}},
		"address as a store":    {places(), "alice", "location", ucp.Context{Location: "home"}},
		"store as an address":   {places(), "alice", "buyer_address_location", ucp.Context{BuyerAddressLocation: "north"}},
		"a guest's address":     {places(), "", "buyer_address_location", ucp.Context{BuyerAddressLocation: "home"}},
		"service has not_found": {canned{err: ucp.ErrNotFound}, "alice", "location", ucp.Context{Location: "north"}},
	} {
		resolve, _ := location.Rules{}.Hints(tc.svc)
		_, err := resolve(ucp.AsShopper(t.Context(), tc.shopper), &tc.from)
		refusal := ucp.AsRefusal(err)
		require.NotNil(t, refusal, name)
		m := refusal.Messages[0]
		assert.Equal(t, ucp.Recoverable(ucp.CodeLocationNotFound, m.Content).At("$.context."+tc.field), m, name)
		assert.Contains(t, m.Content, "context."+tc.field+" is not", name)
	}
}

func TestHintsPassOutagesOn(t *testing.T) {
	outage := errors.New("database is down")
	_, resolve := location.Rules{RequireSavedAddress: true}.Hints(canned{err: outage})
	for _, from := range []*ucp.Context{{Location: "a"}, {BuyerAddressLocation: "a"}, {PostalCode: "1"}} {
		_, err := resolve(ucp.AsShopper(t.Context(), "alice"), from)
		assert.ErrorIs(t, err, outage)
	}
}

func TestGRO03_GRO06_HintsInThePartnerModes(t *testing.T) {
	call := func(agent shoptest.Agent, operation, context string) shoptest.Response {
		return agent.Call(t, operation, shoptest.Args{Body: `{"query":"butter",` + shoptest.Lines("butter", 1) + `,"context":` + context + `}`})
	}
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		t.Helper()
		bob := shoptest.Agent{Server: shoptest.New(t, requireAddress), Wire: wire, Token: shoptest.Bob}
		assert.Equal(t, ucp.CodeSavedAddressRequired, call(bob, "create_cart", `{"postal_code":"60614"}`).Code())
		assert.Equal(t, ucp.CodeLocationNotFound, call(bob, "create_cart", `{"buyer_address_location":"home"}`).Code(), "it is Alice's")
		assert.Empty(t, call(bob, "search_catalog", `{"postal_code":"60614"}`).Code())
		assert.Empty(t, call(bob, "create_cart", `{"location":"north"}`).Code())
		assert.Empty(t, call(bob.As(shoptest.Alice), "create_cart", `{"postal_code":"60614"}`).Code())

		bob.Server = shoptest.New(t, deliveryOnly)
		var refusal ucp.Refusal
		require.NoError(t, ucp.Unmarshal(call(bob, "create_cart", `{"location":"north"}`).Body, &refusal))
		assert.Equal(t, ucp.CodeLocationNotFound, refusal.Code())
		assert.Equal(t, []ucp.Message{ucp.PickupNotSupported()}, refusal.Messages[1:])
	})
}

func TestPlainHintsCostNothing(t *testing.T) {
	_, resolve := location.Rules{}.Hints(nil) // Any lookup would panic.
	ctx, d := t.Context(), directory(t, location.Store{Location: named("a"), PostalCodes: []string{"60614"}})
	for _, from := range []*ucp.Context{nil, {}, {PostalCode: "60614"}} {
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			hint, _ := resolve(ctx, from)
			if _, err := d.StoreFor(hint); err != nil {
				t.Error(err)
			}
		}))
	}
}
