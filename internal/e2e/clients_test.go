package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/ucp"
)

// These tests run two programs from npm, whose versions .ci/tools pins.

func TestShopifysClientShops(t *testing.T) {
	program := testenv.Program(t, "ucp")
	p := example.Start(t, "-local-platforms")
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(platformProfile("http://" + r.Host + "/events"))
	}))
	defer platform.Close()
	// The program has public URLs for defaults, so each one is set.
	env := append(os.Environ(), "UCP_HOME="+t.TempDir(), "NO_UPDATE_NOTIFIER=1", "UCP_BUSINESS="+p.URL, "UCP_DEFAULT_CATALOG="+p.URL,
		"UCP_AGENT_PROFILE_URL="+platform.URL+"/profile.json", "UCP_TEST_ALLOW_INSECURE_LOCALHOST=true")
	run := func(args ...string) shoptest.Response {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), program, append(args, "--header", "Authorization: Bearer "+token)...)
		cmd.Env, cmd.Stderr = env, &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%v: %s%s", args, out, &stderr)
		var printed struct{ Result json.RawMessage }
		require.NoError(t, json.Unmarshal(out, &printed), "%s", out)
		return shoptest.Response{Body: printed.Result}
	}

	assert.Contains(t, string(run("discover", "--refresh").Body), "create_cart")
	found := shoptest.Result[catalog.SearchResult](t, run("catalog", "search", "--set", "/query=salted butter"))
	assert.Equal(t, "prod_butter_valley_dairy", found.Products[0].ID)

	total := func(res shoptest.Response) int64 {
		return shoptest.Result[cart.Cart](t, res).Totals.Amount(ucp.TotalTotal)
	}
	created := run("cart", "create", "--input", "{"+shoptest.Lines("var_butter_valley_dairy_8oz", 2)+"}")
	id := idOf(created)
	assert.Equal(t, int64(598), total(created))
	assert.Equal(t, int64(249), total(run("cart", "update", id, "--input", "{"+shoptest.Lines("var_garlic_3pk", 1)+"}")))
	assert.Equal(t, int64(249), total(run("cart", "get", id)))
	assert.Equal(t, int64(249), total(run("cart", "cancel", id)))
	assert.Contains(t, string(run("cart", "get", id).Body), `"not_found"`)
}

// needOwnTools are the conformance suite's checks that call diagnostic tools of its own.
var needOwnTools = []string{
	"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400",
	"sep-2575-http-server-no-independent-requests-on-stream", "sep-2575-server-no-log-without-loglevel",
}

// callsWithNoArguments wants HTTP 200 from the first tool, given nothing. UCP answers a call with
// no meta with 400, so the check applies only to the flat tools, which share the header's parser.
const callsWithNoArguments = "sep-2243-server-accepts-whitespace-header-value"

func TestMCPConformance(t *testing.T) {
	program := testenv.Program(t, "conformance")
	p := example.Start(t)
	const modern = "--spec-version=2026-07-28"
	for _, path := range []string{"/mcp", "/simple/mcp"} {
		for _, scenario := range [][]string{
			{"server-initialize"}, {"ping"}, {"tools-list"}, {"dns-rebinding-protection"},
			{"http-header-validation", modern}, {"server-stateless", modern}, {"caching", modern},
		} {
			t.Run(path+"/"+scenario[0], func(t *testing.T) {
				dir := t.TempDir()
				args := slices.Concat([]string{"server", "--url", p.URL + path, "-o", dir, "--scenario"}, scenario)
				out, _ := exec.CommandContext(t.Context(), program, args...).CombinedOutput() // Its report has the verdicts.
				reports, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
				require.NoError(t, err)
				require.Len(t, reports, 1, "%s", out)
				report, err := os.ReadFile(reports[0])
				require.NoError(t, err)
				var checks []struct{ ID, Status, ErrorMessage string }
				require.NoError(t, json.Unmarshal(report, &checks))

				passed := 0
				for _, c := range checks {
					switch {
					case c.Status == "SUCCESS":
						passed++
					case slices.Contains(needOwnTools, c.ID), c.ID == callsWithNoArguments && path == "/mcp":
					default:
						assert.NotEqual(t, "FAILURE", c.Status, "%s: %s", c.ID, c.ErrorMessage)
					}
				}
				assert.Positive(t, passed)
			})
		}
	}
}
