package httpio_test

import (
	"net/http"
	"testing"

	"github.com/dunglas/httpsfv"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// The usual spelling of UCP-Agent is read without the parser, and must be read as it would.
func FuzzAgentHeaderAgreesWithTheParser(f *testing.F) {
	for _, seed := range []string{
		`profile="https://a.example/p"`, `profile="a", profile="b"`, `profile="a\"b"`, `profile="a";v=1`,
		`profile="`, `profile=""`, `profile="é"`, `profile=a`, `profile=("a")`, `Profile="a"`, "profile=\"a\tb\"", `profile="a\"`, "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		want, ok := "", false
		if members, err := httpsfv.UnmarshalDictionary([]string{value}); err == nil {
			member, _ := members.Get("profile")
			item, _ := member.(httpsfv.Item)
			want, ok = item.Value.(string)
		}
		in := &ucp.Inbound{Endpoint: new(ucp.Endpoint)}
		fault := httpio.ReadPlatform(in, http.Header{"Ucp-Agent": {value}})
		require.Equal(t, ok, fault == nil)
		require.Equal(t, want, in.Profile)
	})
}

func TestAccepts(t *testing.T) {
	for accept, want := range map[string]bool{
		"application/json, text/event-stream": true,
		"Text/Event-Stream;q=0.5":             true,
		"text/event-stream; q=0.0":            false,
		"application/json":                    false,
		"*/*":                                 false,
	} {
		assert.Equal(t, want, httpio.Accepts(http.Header{"Accept": {accept}}, "text/event-stream"), accept)
	}
}

func TestReadCaller(t *testing.T) {
	var in ucp.Inbound
	require.Nil(t, httpio.ReadCaller(&in, http.Header{
		"Authorization": {"BEARER t", "BEARER t"}, "X-Api-Key": {"k"}, "Request-Id": {"r"}, "Accept-Language": {"fr", "en;q=0.5"},
	}))
	assert.Equal(t, ucp.Inbound{Credentials: ucp.Credentials{Bearer: "t", APIKey: "k"}, RequestID: "r", Language: "fr, en;q=0.5"}, in)
}
