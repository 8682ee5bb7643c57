package mcp_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

// pipe gives a server all its input at once, and returns its answers by id.
func pipe(t *testing.T, token string, lines ...string) map[string][]response {
	t.Helper()
	cmd := stdioServer(t, token)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\r\n"))
	out, err := cmd.Output()
	require.NoError(t, err)
	answers := map[string][]response{}
	for line := range bytes.Lines(out) {
		res := decode[response](t, line)
		answers[string(res.ID)] = append(answers[string(res.ID)], res)
	}
	return answers
}

func TestStdioSurvivesBadLines(t *testing.T) {
	answers := pipe(t, shoptest.Alice,
		"hello", "", "  ", `{"jsonrpc":"2.0","method":"notifications/unheard_of"}`,
		withID("1", call("search_catalog", search+`,"pad":"`+strings.Repeat("x", 3<<20)+`"`)),
		withID("2", call("search_catalog", search))[:80],
		withID("3", call("search_catalog", search+`,"pad":"`+strings.Repeat("x", 500<<10)+`"`)),
		withID("12345678901234567890", call("search_catalog", search)),
	)
	require.Len(t, answers, 5)
	require.Len(t, answers["null"], 1)
	assert.Equal(t, -32700, answers["null"][0].Error.Code)
	assert.Contains(t, answers["1"][0].Error.Message, "limit of 1048576 bytes")
	assert.Equal(t, -32700, answers["2"][0].Error.Code)
	assert.Equal(t, answers["3"][0].structured(t), answers["12345678901234567890"][0].structured(t))
}

func TestStdioAnswersAllThatItReadBeforeTheInputEnded(t *testing.T) {
	lines := make([]string, 300)
	for i := range lines {
		lines[i] = withID(strconv.Itoa(i), call("create_cart", meta+","+butter))
	}
	carts := map[string]bool{}
	for _, answers := range pipe(t, shoptest.Alice+"\n", lines...) {
		carts[decode[struct{ ID string }](t, answers[0].structured(t)).ID] = true
	}
	assert.Len(t, carts, len(lines))
}

func TestStdioWithoutAGoodTokenOnlyLists(t *testing.T) {
	for _, token := range []string{"", "expired"} {
		answers := pipe(t, token, request("1", "tools/list"), call("search_catalog", search))
		assert.NotEmpty(t, answers["1"][0].Result)
		assert.Equal(t, ucp.CodeIdentityRequired, answers["7"][0].code())
	}
}
