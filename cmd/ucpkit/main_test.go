package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/ucptest"
)

func TestMain(m *testing.M) { example.Main(m) }

type outcome struct {
	status   int
	out, err string
}

func ucpkit(t *testing.T, stdin string, env map[string]string, args ...string) outcome {
	t.Helper()
	var out, err bytes.Buffer
	status := console{strings.NewReader(stdin), &out, &err, func(name string) string { return env[name] }}.run(t.Context(), args)
	return outcome{status, out.String(), err.String()}
}

func TestTheExamplePasses(t *testing.T) {
	for mode, skipped := range map[string]string{"-delivery-only=false": "", "-delivery-only": "scenario-c, ", "-require-saved-address": "scenario-b, "} {
		t.Run(mode, func(t *testing.T) {
			got := ucpkit(t, "", nil, strings.Fields("check -token demo-saved -other-token demo-empty "+
				"-profile https://platform.example/profiles/grocery-agent.json -query butter -postal-code 60614 "+example.Start(t, mode).URL)...)
			assert.Equal(t, exitOK, got.status, got.out)
			assert.Contains(t, got.out, "Not checked: "+skipped+"payment.\nThe shop passed")
			assert.Contains(t, got.out, "0 failed, 0 warned")
			assert.Regexp(t, `create_cart +mcp +\d+ +[\d.]+ ms`, got.out)
		})
	}
}

func TestReportsForMachines(t *testing.T) {
	shop, junit := example.Start(t), filepath.Join(t.TempDir(), "report.xml")
	got := ucpkit(t, `{"id":"a","handler_id":"demo_pay","type":"card","credential":{"type":"token","token":"tok_test"}}`,
		map[string]string{"UCPKIT_TOKEN": "Bearer demo-saved\n", "UCPKIT_OTHER_TOKEN": "demo-empty"},
		"check", "-json", shop.URL+"/mcp", "--junit="+junit, "-query", "garlic", "-query", "salted butter", "-instrument", "-")
	var report struct {
		Verdict string
		ucptest.Report
	}
	require.NoError(t, json.Unmarshal([]byte(got.out), &report), got.err)
	require.NoError(t, report.Err())
	assert.Equal(t, []any{exitOK, "passed", len(report.Results)}, []any{got.status, report.Verdict, report.Count(ucptest.Passed)}, got.out)
	assert.Len(t, readJUnit(t, junit).Cases, len(report.Results))

	got = ucpkit(t, "", nil, "check", shop.URL, "-token", "demo-saved", "-query", "zzzz", "-junit", junit)
	assert.Equal(t, exitCannotRun, got.status)
	assert.Contains(t, got.out, "The shop could not be checked")
	assert.Equal(t, 2, readJUnit(t, junit).Errors)
}

func readJUnit(t *testing.T, path string) junitSuite {
	t.Helper()
	var file struct {
		Suite junitSuite `xml:"testsuite"`
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(data, &file))
	return file.Suite
}

func TestAHostileShop(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/ucp" {
			fmt.Fprintf(w, `{"ucp":{"version":"2026-08-25","capabilities":{"dev.ucp.shopping.cart":[{"version":"2026-08-25","schema":"\u001b[2J"}]},
				"services":{"dev.ucp.shopping":[{"version":"2026-08-25","transport":"rest","endpoint":"http://%s"}]}}}`, r.Host)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"code":"x","content":"\u001b[2J`+"\u009b2J"+`"}`)
	}))
	defer shop.Close()
	junit := filepath.Join(t.TempDir(), "report.xml")
	for _, args := range [][]string{{"check", shop.URL, "-junit", junit}, {"check", shop.URL, "-json"}, {"call", shop.URL, "get_cart", "a"}} {
		got := ucpkit(t, "", nil, args...)
		assert.Equal(t, exitFindings, got.status)
		assert.Contains(t, got.out, `\u001b[2J`)
		assert.False(t, strings.ContainsAny(got.out+got.err, "\x1b\u009b"))
	}
	assert.Contains(t, readJUnit(t, junit).Cases[0].Failure.Text, "repeat:   curl")
}

func TestCall(t *testing.T) {
	shop := example.Start(t)
	for _, url := range []string{shop.URL, shop.URL + "/mcp"} {
		call := func(stdin string, args ...string) outcome {
			return ucpkit(t, stdin, map[string]string{"UCPKIT_TOKEN": "demo-saved"}, append([]string{"call", url}, args...)...)
		}
		lines := func(n int) string {
			return fmt.Sprintf(`"line_items":[{"item":{"id":"var_garlic_3pk"},"quantity":%d}]`, n)
		}
		file := filepath.Join(t.TempDir(), "cart.json")
		require.NoError(t, os.WriteFile(file, []byte("\ufeff{"+lines(1)+"}\r\n"), 0o600))
		var created struct{ ID string }
		got := call("", "create_cart", "@"+file)
		require.NoError(t, json.Unmarshal([]byte(got.out), &created), got.err)

		assert.Contains(t, call("", "update_cart", created.ID, "{"+lines(2)+"}").out, `"quantity": 2`)
		assert.Contains(t, call("{"+lines(3)+"}", "update_cart", created.ID, "-").out, `"quantity": 3`)
		assert.Contains(t, call("", "update_cart", `{"id":"`+created.ID+`","cart":{`+lines(4)+"}}").out, `"quantity": 4`)
		assert.Contains(t, call("", "get_cart", `{"id":"`+created.ID+`"}`).out, `"quantity": 4`)
		assert.Contains(t, call("", "search_locations").out, "addr_user_home_01")
		for range 2 {
			assert.Equal(t, exitOK, call("", "cancel_cart", created.ID, "-idempotency-key", created.ID).status)
		}
		got = call("", "get_cart", created.ID)
		assert.Equal(t, []any{exitFindings, "ucpkit: get_cart: refused: not_found\n"}, []any{got.status, got.err})
		assert.Contains(t, got.out, `"status": "error"`)
	}
}

func TestUsage(t *testing.T) {
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	for args, want := range map[string]string{
		"":                                 "ucpkit check [flags] URL",
		"verify":                           `no command "verify"`,
		"check":                            "takes the shop's URL",
		"check URL salted butter":          "got 3 other arguments",
		"check URL -tokn x":                `not defined: -tokn; see "ucpkit check -h"`,
		"check URL -junit /no/such/folder": "no such file",
		"check URL -instrument {}":         "-instrument: $.id",
		"check URL":                        "answered HTTP 404, not a UCP profile",
		"call URL":                         "and an operation",
		"call URL get_carts":               "there are search_locations, ",
		"call URL get_cart":                "get_cart needs an id",
		"call URL create_cart {":           "must be a JSON object",
		`call URL get_cart a {"id":"b"}`:   "the same as any ID",
		"call URL get_cart -- -a":          "answered HTTP 404",
	} {
		got := ucpkit(t, "", nil, strings.Fields(strings.ReplaceAll(args, "URL", empty.URL))...)
		assert.Equal(t, exitCannotRun, got.status, args)
		assert.Contains(t, got.out+got.err, want)
	}
	help := ucpkit(t, "", map[string]string{"UCPKIT_TOKEN": "hush"}, "check", "-h")
	assert.Equal(t, exitOK, help.status)
	assert.Contains(t, help.out, "-other-token token")
	assert.NotContains(t, help.out, "hush")
}

func TestNoTestPackageIsLinked(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.NotRegexp(t, `(?m)^testing$|testify|httptest`, string(out))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The README's merchant has its pictures on a host that does not exist, and no other fault.
func TestTheMinimalExample(t *testing.T) {
	program := filepath.Join(t.TempDir(), "minimal")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "../../examples/minimal").CombinedOutput()
	require.NoError(t, err, "%s", out)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := free.Addr().String()
	require.NoError(t, free.Close())
	shop := exec.CommandContext(t.Context(), program, "-addr", addr)
	require.NoError(t, shop.Start())
	t.Cleanup(func() { _ = shop.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)

	report := ucptest.Run(t.Context(), addr, ucptest.Config{Token: "demo", PostalCode: "60614", HTTPClient: &http.Client{
		Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Host != addr {
				return nil, &net.DNSError{Name: r.URL.Host, Err: "no such host"}
			}
			return http.DefaultTransport.RoundTrip(r)
		}),
	}})
	assert.Empty(t, report.Incomplete)
	for _, r := range report.Results {
		assert.Equal(t, r.Name == "pictures", len(r.Findings) > 0, r.String())
	}
}
