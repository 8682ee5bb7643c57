package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
)

type object = map[string]any

// exchange is one request of the grocery guide with its answer, on both wires.
type exchange struct {
	Name, Token string
	Flags       []string
	MCP         struct {
		Request  json.RawMessage
		Response struct {
			Result struct{ StructuredContent object }
		}
	}
	REST struct {
		Request struct {
			Method, Path string
			Headers      map[string]string
			Body         json.RawMessage
		}
		Response struct {
			Status int
			Body   object
		}
	}
}

const guideCartID = "cart_chicago_grocery_98765"

func TestTheGuidesExchanges(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "grocery-exchanges.json"))
	require.NoError(t, err)
	var guide struct{ Exchanges []exchange }
	require.NoError(t, json.Unmarshal(data, &guide))
	require.Len(t, guide.Exchanges, 15)

	payloads := map[string][]string{}
	for _, wire := range []string{shoptest.REST, shoptest.MCP} {
		// Each wire has its own processes, since both use the guide's one idempotency key.
		processes := map[string]*example.Process{}
		run := replay{minted: map[string]string{}}
		for _, e := range guide.Exchanges {
			flags := strings.Join(e.Flags, " ")
			if processes[flags] == nil {
				processes[flags] = example.Start(t, e.Flags...)
			}
			t.Run(wire+"/"+e.Name, func(t *testing.T) {
				agent := processes[flags].Agent(wire, e.Token)
				payloads[wire] = append(payloads[wire], run.anonymous(run.play(t, agent, &e), agent.URL))
			})
		}
	}
	assert.Equal(t, payloads[shoptest.REST], payloads[shoptest.MCP])
}

// replay remembers what the server minted for each of the guide's ids.
type replay struct{ minted map[string]string }

func (r replay) play(t *testing.T, agent example.Agent, e *exchange) []byte {
	t.Helper()
	method, path, body := e.REST.Request.Method, e.REST.Request.Path, e.REST.Request.Body
	headers, status, want := e.REST.Request.Headers, e.REST.Response.Status, e.REST.Response.Body
	if agent.Wire == shoptest.MCP {
		method, path, body = http.MethodPost, "/mcp", e.MCP.Request
		headers, status, want = map[string]string{"Content-Type": "application/json"}, http.StatusOK, e.MCP.Response.Result.StructuredContent
	}
	withCart := strings.NewReplacer(guideCartID, r.minted[guideCartID]).Replace
	request, err := http.NewRequestWithContext(t.Context(), method, agent.URL+withCart(path), strings.NewReader(withCart(string(body))))
	require.NoError(t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Authorization", "Bearer "+agent.Token)
	res, err := agent.Send(request)
	require.NoError(t, err)
	require.Equal(t, status, res.Status, "%s", res.Body)

	var call struct{ Params struct{ Name string } }
	require.NoError(t, json.Unmarshal(e.MCP.Request, &call))
	oracle.RequireResponse(t, call.Params.Name, res.Body)
	var got object
	require.NoError(t, json.Unmarshal(res.Body, &got))
	r.match(t, "$", want, got)
	return res.Body
}

var (
	mintedPath    = regexp.MustCompile(`^\$(\.id|\.line_items\[\d+\]\.id)$`)
	linkPath      = regexp.MustCompile(`\.(image_url|continue_url)$`)
	lineTotalPath = regexp.MustCompile(`^\$\.line_items\[\d+\]\.totals$`)
)

// match holds got to want, by the rule that comes with the exchanges.
func (r replay) match(t *testing.T, path string, want, got any) {
	t.Helper()
	require.IsType(t, want, got, path)
	switch want := want.(type) {
	case object:
		for name, member := range want {
			r.match(t, path+"."+name, member, got.(object)[name])
		}
	case []any:
		r.matchList(t, path, want, got.([]any))
	default:
		switch {
		case linkPath.MatchString(path):
			assert.NotEmpty(t, got, path)
		case mintedPath.MatchString(path) && r.minted[want.(string)] == "":
			assert.NotEmpty(t, got, path)
			r.minted[want.(string)] = got.(string)
		case mintedPath.MatchString(path):
			assert.Equal(t, r.minted[want.(string)], got, "%s must survive", path)
		default:
			assert.Equal(t, want, got, path)
		}
	}
}

func (r replay) matchList(t *testing.T, path string, want, got []any) {
	t.Helper()
	switch {
	case path == "$.products":
		got = got[:min(len(got), 1)]
	case lineTotalPath.MatchString(path):
		got = slices.DeleteFunc(got, func(row any) bool {
			return !slices.ContainsFunc(want, func(w any) bool { return w.(object)["type"] == row.(object)["type"] })
		})
	}
	require.Len(t, got, len(want), path)
	for i := range want {
		r.match(t, fmt.Sprintf("%s[%d]", path, i), want[i], got[i])
	}
}

var varying = regexp.MustCompile(`"(continue_url|expires_at)":"[^"]+"`)

// anonymous returns a payload without what differs from one process to the next.
func (r replay) anonymous(payload []byte, baseURL string) string {
	pairs := []string{baseURL, ""}
	for guide, minted := range r.minted {
		pairs = append(pairs, minted, guide)
	}
	return varying.ReplaceAllString(strings.NewReplacer(pairs...).Replace(string(payload)), `"$1":""`)
}
