package wire_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/wire"
)

type part struct {
	Count int64          `json:"count" ucp:"min=1"`
	Extra map[string]any `json:",omitzero"`
}

type doc struct {
	Name   string            `json:"name"`
	Kind   string            `json:"kind,omitzero" ucp:"enum=a|b"`
	Link   string            `json:"link,omitzero" ucp:"format=uri"`
	Parts  []part            `json:"parts"`
	Ratio  *float64          `json:"ratio,omitzero" ucp:"max=1"`
	At     time.Time         `json:"at,omitzero"`
	Tags   []string          `json:"tags,omitzero" ucp:"unique"`
	Labels map[string]string `json:"labels,omitzero" ucp:"keys=name"`
	Coupon string            `json:"coupon,omitzero" ucp:"ext=coupons"`
	Token  string            `json:"token,omitzero" ucp:"secret"`
	Extra  map[string]any    `json:",omitzero"`
}

func paths(t *testing.T, err error) []string {
	t.Helper()
	violations, ok := errors.AsType[wire.Violations](err)
	require.True(t, ok, "%v", err)
	var found []string
	for _, v := range violations {
		found = append(found, v.Path)
	}
	return found
}

func TestDecodeReportsEveryViolationWithItsPath(t *testing.T) {
	err := wire.Unmarshal([]byte(`{"kind":"SECRET","parts":[{"count":0},{},{"count":1.5},null],"ratio":2,"at":"noon",
		"tags":["x","x"],"labels":{"no dots":"v","a.b":1},"link":"SECRET"}`), new(doc), wire.Options{})
	assert.Equal(t, []string{"$.kind", "$.parts[0].count", "$.parts[1].count", "$.parts[2].count", "$.parts[3]", "$.ratio",
		"$.at", "$.tags", `$.labels["no dots"]`, `$.labels["a.b"]`, "$.link", "$.name"}, paths(t, err))
	assert.NotContains(t, err.Error(), "SECRET")
}

func TestIntegersAreReadExactly(t *testing.T) {
	for text, want := range map[string]int64{"2": 2, "2.0": 2, "2e0": 2, "20E-1": 2, "0.02e+2": 2, "1.5e3": 1500, "9007199254740991.000": wire.MaxInteger} {
		var p part
		require.NoError(t, wire.Unmarshal([]byte(`{"count":`+text+`}`), &p, wire.Options{}), text)
		assert.Equal(t, want, p.Count, text)
	}
	for text, want := range map[string]string{
		"2.5": "fraction", "1.0000000000000000001": "fraction", "1e-99999999999": "fraction", "-0.0": "at least 1", "-3.0": "at least 1",
		"9007199254740992": "within", "1e99999999999": "within", "99999999999999999999": "within", `"2"`: "not a string",
	} {
		assert.ErrorContains(t, wire.Unmarshal([]byte(`{"count":`+text+`}`), new(part), wire.Options{}), want, text)
	}
}

func TestNullAndEmptyMeanAbsent(t *testing.T) {
	var d doc
	input := "\ufeff" + `{"name":"n","parts":[],"kind":"","link":null,"ratio":null,"labels":{"a.b":null},"at":"2026-12-24t09:30:00z"}`
	require.NoError(t, wire.Unmarshal([]byte(input), &d, wire.Options{}))
	assert.Equal(t, doc{Name: "n", Parts: []part{}, Labels: map[string]string{}, At: time.Date(2026, 12, 24, 9, 30, 0, 0, time.UTC)}, d)
	assert.Equal(t, []string{"$.name", "$.parts"}, paths(t, wire.Unmarshal([]byte(`{"name":"","parts":null}`), new(doc), wire.Options{})))
}

func TestRepeatedNamesAreRefused(t *testing.T) {
	for input, path := range map[string]string{
		`"name":"b"`: "$.name", `"n\u0061me":null`: "$.name", `"x":1,"x":2`: "$.x", `"x":[{"y":1,"y":1}]`: "$.x[0].y",
		`"labels":{"a.b":null,"a.b":"v"}`: `$.labels["a.b"]`,
	} {
		err := wire.Unmarshal([]byte(`{"name":"a","parts":[],`+input+`}`), new(doc), wire.Options{})
		assert.Equal(t, []string{path}, paths(t, err), input)
	}
}

func TestMalformedInputGivesAnOffset(t *testing.T) {
	for input, offset := range map[string]int64{``: 0, `{"name":`: 8, `{"name":"a",}`: 11, `{} x`: 2, "{\"name\":\"\xff\"}": 9, `{"parts":[}`: 10} {
		syntax, ok := errors.AsType[*wire.SyntaxError](wire.Unmarshal([]byte(input), new(doc), wire.Options{}))
		require.True(t, ok, input)
		assert.Equal(t, offset, syntax.Offset, input)
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(levels int) []byte {
		return []byte(`{"count":1,"x":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + `}`)
	}
	require.NoError(t, wire.Unmarshal(nested(8), new(part), wire.Options{MaxDepth: 8}))
	require.ErrorContains(t, wire.Unmarshal(nested(9), new(part), wire.Options{MaxDepth: 8}), "limit of 8")
	require.ErrorContains(t, wire.Unmarshal(nested(200000), new(part), wire.Options{MaxDepth: 8}), "limit of 8")
}

func TestViolationsAreBounded(t *testing.T) {
	input := `{"name":"n","parts":[` + strings.Repeat(`{},`, 100000) + `{}]}`
	var d doc
	assert.Len(t, paths(t, wire.Unmarshal([]byte(input), &d, wire.Options{})), 50)
	assert.Len(t, d.Parts, 50)
}

func TestUnknownMembersSurviveARoundTrip(t *testing.T) {
	input := `{"name":"crème \"<&>\"","parts":[{"count":1,"z":null}],"a":{"big":12345678901234567890123.10,"list":[true,"x",{}]}}`
	var d doc
	require.NoError(t, wire.Unmarshal([]byte(input), &d, wire.Options{}))
	out, err := wire.Marshal(&d, wire.Options{})
	require.NoError(t, err)
	assert.Equal(t, input, string(out))
}

func TestEncode(t *testing.T) {
	d := doc{Name: "bad \xff", Link: "https://a.example/2% crème%20fraîche.png", Coupon: "c", Token: "t",
		Extra: map[string]any{"name": "shadow", "list": []int(nil), "gone": 1}}
	out, err := wire.Marshal(&d, wire.Options{Active: func(string) bool { return false }, Envelope: []byte(`{}`), Omit: []string{"gone"}})
	require.NoError(t, err)
	assert.JSONEq(t, `{"ucp":{},"name":"bad \ufffd","link":"https://a.example/2%25%20cr%C3%A8me%20fra%C3%AEche.png","parts":[],"list":[]}`, string(out))

	out, err = wire.Marshal(&d, wire.Options{Secrets: true})
	require.NoError(t, err)
	assert.Contains(t, string(out), `"coupon":"c","token":"t"`)

	_, err = wire.Marshal(&doc{Link: "/a.png", Parts: []part{{}}, Ratio: new(math.NaN()), Extra: map[string]any{"f": func() {}}}, wire.Options{})
	assert.Equal(t, []string{"$.name", "$.link", "$.parts[0].count", "$.ratio", "$.f"}, paths(t, err))
}

func TestAnInactiveExtensionsMemberIsUnknown(t *testing.T) {
	var d doc
	require.NoError(t, wire.Unmarshal([]byte(`{"name":"n","parts":[],"coupon":7}`), &d, wire.Options{Active: func(string) bool { return false }}))
	assert.Equal(t, map[string]any{"coupon": json.Number("7")}, d.Extra)
}

func TestCompileNamesTheField(t *testing.T) {
	_, err := wire.Compile(reflect.TypeFor[struct{ C chan int }]())
	require.ErrorContains(t, err, ".C: chan int has no JSON form")
	_, err = wire.Compile(reflect.TypeFor[struct {
		N int `ucp:"least=1"`
	}]())
	require.ErrorContains(t, err, `unknown rule "least=1"`)
}

func TestEveryByteIsQuotedAsJSONTextQuotesIt(t *testing.T) {
	for b := range 256 {
		for position := range 19 {
			s := []byte("abcdefghijklmnopqrs")
			s[position] = byte(b)
			want, _ := jsontext.AppendQuote(nil, s)
			require.Equal(t, string(want), string(wire.AppendString(nil, s)))
		}
	}
}

func TestEmbeddedFieldsAndEachSizeOfIntegerAreReadAtTheirOffsets(t *testing.T) {
	type inner struct {
		Flag  bool  `json:"flag,omitzero"`
		Small int8  `json:"small,omitzero"`
		Short int16 `json:"short,omitzero"`
		Mid   int32 `json:"mid,omitzero"`
	}
	type outer struct {
		Pad bool `json:"pad,omitzero"`
		inner
		Nested inner `json:"nested,omitzero"`
		Open   any   `json:"open,omitzero"`
	}
	out, err := wire.Marshal(&outer{inner: inner{Small: -3, Short: -300, Mid: -70000}, Open: 0}, wire.Options{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"small":-3,"short":-300,"mid":-70000,"open":0}`, string(out))
	out, err = wire.Marshal(&outer{Pad: true, Nested: inner{Flag: true}}, wire.Options{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"pad":true,"nested":{"flag":true}}`, string(out))
}

type secret string

func (secret) IsSecret() {}

func TestWhatIsHiddenStaysHidden(t *testing.T) {
	type Costs struct{ Margin int }
	type Place struct{ City string }
	v := struct {
		Costs  `json:"-"`
		Place  `json:"place"`
		Tokens []secret `json:"tokens"`
		Open   any      `json:"open"`
	}{Costs{7}, Place{"Oslo"}, []secret{"t"}, []any{doc{Name: "n", Token: "t", Extra: map[string]any{"x": 1}}}}
	out, err := wire.Marshal(&v, wire.Options{})
	require.NoError(t, err)
	assert.JSONEq(t, `{"place":{"City":"Oslo"},"open":[{"name":"n","parts":[],"x":1}]}`, string(out))

	_, err = wire.Compile(reflect.TypeFor[struct{ time.Time }]())
	require.ErrorContains(t, err, "give this embedded field a json tag")
	require.ErrorContains(t, wire.Unmarshal([]byte(`{"count":1e30}`), new(part), wire.Options{Unchecked: true}), "too large")
}

// FuzzDecode holds the decoder to jsontext's verdict on syntax, and what it reads to a round trip.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"name":"n","parts":[{"count":2.0,"x":[1,{"y":null}]}],"at":"2026-01-01T00:00:00Z","labels":{"a.b":"c"},"ratio":0.5}`,
		`{"name":"\u00e9","parts":[],"tags":["a"],"link":"https://a.example/%41"}`, `{"a":1,"a":2}`, `[1,`, `{"name":tru}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second doc
		err := wire.Unmarshal(data, &first, wire.Options{MaxDepth: 64})
		bare := jsontext.Value(strings.TrimPrefix(string(data), "\ufeff"))
		if _, malformed := errors.AsType[*wire.SyntaxError](err); malformed {
			require.False(t, bare.IsValid(jsontext.AllowDuplicateNames(true)))
		}
		if err != nil {
			return
		}
		require.True(t, bare.IsValid())
		once, err := wire.Marshal(&first, wire.Options{})
		require.NoError(t, err)
		require.NoError(t, wire.Unmarshal(once, &second, wire.Options{}))
		twice, err := wire.Marshal(&second, wire.Options{})
		require.NoError(t, err)
		require.Equal(t, string(once), string(twice))
	})
}
