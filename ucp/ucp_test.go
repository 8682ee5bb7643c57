package ucp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/ucp"
)

func TestVAL01_MulDivIsExactOrFails(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return random.Int64N(1 << (1 + random.IntN(62))) }
	for range 20000 {
		a, b, c := number(), number(), number()+1
		want := new(big.Int).Mul(big.NewInt(a), big.NewInt(b))
		want.Lsh(want, 1).Add(want, big.NewInt(c)).Div(want, new(big.Int).Lsh(big.NewInt(c), 1))
		got, err := ucp.MulDiv(a, b, c)
		if want.Cmp(big.NewInt(ucp.MaxAmount)) > 0 {
			require.ErrorIs(t, err, ucp.ErrOverflow)
		} else {
			require.NoError(t, err)
			require.Equal(t, want.Int64(), got, "%d×%d÷%d", a, b, c)
		}
	}
}

func TestVAL06_ALineMayRoundEitherWayOnce(t *testing.T) {
	pound := &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb"}
	for _, c := range []struct {
		quantity, subtotal int64
		sound              bool
	}{{150, 104, true}, {150, 103, true}, {150, 105, false}, {150, 102, false}, {200, 138, true}, {200, 137, false}, {200, 139, false}} {
		line := ucp.LineItem{Item: ucp.Item{Price: 69, QuantityUnit: pound}, Quantity: c.quantity, Totals: ucp.NewTotals(c.subtotal)}
		assert.Equal(t, c.sound, line.Validate() == nil, "%+v", c)
	}
}

func TestVAL08_Totals(t *testing.T) {
	sound := ucp.NewTotals(1000, ucp.ItemsDiscount(100), ucp.Total{Type: ucp.TotalFee}, ucp.Total{Type: ucp.TotalTax, Amount: 9})
	require.NoError(t, sound.Validate())
	assert.Len(t, sound, 4)
	assert.Equal(t, int64(909), sound.Amount(ucp.TotalTotal))

	for want, totals := range map[string]ucp.Totals{
		"exactly one":  sound[:3],
		"sum to 1000":  {sound[0], sound[3]},
		"display_text": ucp.NewTotals(5, ucp.Total{Type: "deposit", Amount: 1}),
	} {
		require.ErrorContains(t, totals.Validate(), want)
	}
	require.ErrorContains(t, new(ucp.Total{Type: ucp.TotalTax, Amount: 5, Lines: []ucp.TotalLine{{Amount: 4}}}).Validate(), "sum to 4")
}

func TestPostalCodesCompareAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		" 60614 ": "60614", "60614-1234": "60614", "60614 1234": "60614", "606141234": "60614", "60614\u20131234": "60614",
		"sw1a 1aa": "SW1A1AA", "１００-０００１": "1000001", "01310-100": "01310100", "": "",
	} {
		assert.Equal(t, want, ucp.NormalizePostalCode(typed), typed)
	}
}

func TestDecimal(t *testing.T) {
	assert.Equal(t, []string{"2.99", "-0.05", "0.00", "1500", "1.500"}, []string{
		ucp.Decimal(299, ucp.MinorDigits("USD")), ucp.Decimal(-5, 2), ucp.Decimal(0, 2),
		ucp.Decimal(1500, ucp.MinorDigits("JPY")), ucp.Decimal(1500, ucp.MinorDigits("KWD")),
	})
}

func TestSecretsAndPlacesStayOutOfLogs(t *testing.T) {
	var out bytes.Buffer
	call := ucp.Call{Token: "hunter2"}
	address := ucp.PostalAddress{StreetAddress: "hunter2"}
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("m", "call", call, "token", call.Token, "address", address,
			"hint", ucp.Hint{Address: address}, "geo", ucp.Geo{Latitude: 41.92})
	}
	fmt.Fprintf(&out, "%v %+v %#v %s %q", call, call, call, call.Token, call.Token)
	assert.NotContains(t, out.String(), "hunter2")
	assert.NotContains(t, out.String(), "Latitude")
}

func TestERR01_EachFaultHasItsStatusAndCode(t *testing.T) {
	for code, want := range map[ucp.Code][2]int{
		"invalid_profile_url": {400, -32001}, "profile_unreachable": {424, -32001}, "profile_malformed": {422, -32001},
		"version_unsupported": {422, -32001}, "profile_not_trusted": {403, -32000}, "signature_missing": {401, -32000},
		"signature_invalid": {401, -32000}, "key_not_found": {401, -32000}, "digest_mismatch": {400, -32600},
		"algorithm_unsupported": {400, -32600}, "identity_required": {401, -32000}, "insufficient_scope": {403, -32000},
		"idempotency_conflict": {409, -32000}, "rate_limited": {429, -32000}, "unavailable": {503, -32000},
		"internal_error": {500, -32603}, "invalid_json": {400, -32700}, "invalid_request": {400, -32602}, "request_too_large": {400, -32602},
	} {
		fault := ucp.Error{Code: code}
		assert.Equal(t, want, [2]int{fault.HTTPStatus(), fault.RPCCode()}, code)
	}
}

func TestUnknownMembersSurviveEncodingJSONToo(t *testing.T) {
	data, err := json.Marshal(ucp.Buyer{Email: "a@b.example", Extra: ucp.Extra{"com.example.tier": "gold"}})
	require.NoError(t, err)
	var back ucp.Buyer
	require.NoError(t, json.Unmarshal(data, &back))
	assert.Equal(t, "gold", back.Extra["com.example.tier"])
}

func ExampleExtra_Get() {
	var line ucp.LineRequest
	_ = ucp.Unmarshal([]byte(`{"item": {"id": "avocado"}, "quantity": 2, "com.example.pick": {"ripe_in_days": 3}}`), &line)

	var pick struct {
		Days int `json:"ripe_in_days" ucp:"max=7"`
	}
	found, err := line.Extra.Get("com.example.pick", &pick)
	fmt.Println(found, pick.Days, err)
	// Output: true 3 <nil>
}

func ExampleItem_Amount() {
	bananas := ucp.Item{Price: 69, QuantityUnit: &ucp.QuantityUnit{Unit: ucp.UnitPound, Scale: 2, DisplayText: "lb"}}
	cents, _ := bananas.Amount(150)
	fmt.Println(bananas.QuantityUnit.Format(150), "cost", cents)
	// Output: 1.50 lb cost 104
}
