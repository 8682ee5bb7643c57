package main_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestTheBannersCurlLineWorks(t *testing.T) {
	testenv.Program(t, "curl")
	for flags, want := range map[string]string{"-addr=localhost:0": butter, "-require-signatures": `"capabilities"`} {
		line := regexp.MustCompile(`curl .*`).FindString(example.Start(t, flags).Banner())
		out, err := exec.CommandContext(t.Context(), "sh", "-c", line+" --noproxy '*'").CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), want)
	}
}

func TestAnUnspecifiedHostGivesAUsableURL(t *testing.T) {
	p := example.Start(t, "-addr", ":0")
	assert.Regexp(t, `^http://127\.0\.0\.1:[1-9]\d+$`, p.URL)
	get(t, call[cart.Cart](t, p.Agent(shoptest.MCP, "demo-saved"), "create_cart", body(shoptest.Lines(garlic, 1))).ContinueURL)
}

func TestBaseURLWithAPath(t *testing.T) {
	p := example.Start(t, "-base-url", "https://shop.example/valley/")
	local := strings.NewReplacer("https://shop.example", "http://"+p.Addr).Replace
	agent := example.Agent{URL: local(p.URL), Wire: shoptest.REST, Token: "demo-saved"}
	c := call[cart.Cart](t, agent, "create_cart", body(shoptest.Lines(garlic, 1)))
	require.Contains(t, c.ContinueURL, "https://shop.example/valley/shop/")
	assert.Contains(t, get(t, local(c.ContinueURL)), "Garlic (3-Pack)")
	get(t, local(c.LineItems[0].Item.ImageURL))
}

func TestBadFlagsAreNamed(t *testing.T) {
	taken := example.Start(t).Addr
	for flags, want := range map[string]string{
		"-addr " + taken: "-addr", "-tls-cert c.pem": "-tls-key", "-tls-cert c.pem -tls-key k.pem": "c.pem", "-simple": "-stdio",
		"-stdio -token wrong": "demo-saved", "-stdio -require-signatures": "signatures", "-db no/such/dir.db": "-db",
		"-base-url http://shop.example": "https", "-base-url shop": "https", "extra": "extra",
	} {
		out, err := example.Command(t, strings.Fields("-db memory -addr 127.0.0.1:0 "+flags)...).CombinedOutput()
		require.Error(t, err, flags)
		assert.Contains(t, string(out), want, flags)
	}
}

func TestTheDefaultDatabaseIsAFileHere(t *testing.T) {
	cmd := example.Command(t, "-addr", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(cmd.Dir, "grocery.db"))
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait())
}

func profile(t *testing.T, p *example.Process) *ucp.Profile {
	t.Helper()
	text, profile := []byte(get(t, p.URL+"/.well-known/ucp")), new(ucp.Profile)
	require.NoError(t, oracle.Document(t, "profile.json#/$defs/business_schema", text))
	require.NoError(t, ucp.Unmarshal(text, profile))
	return profile
}

func TestReplicasShareTheirKeyAndCarts(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		first, second := example.Start(t, "-db", dsn), example.Start(t, "-db", dsn)
		keys := profile(t, first).Keys
		require.Len(t, keys, 1)
		assert.Equal(t, "P-256", keys[0].Curve)
		assert.Equal(t, keys, profile(t, second).Keys)

		made := call[cart.Cart](t, second.Agent(shoptest.REST, "demo-saved"), "create_cart", body(shoptest.Lines(garlic, 1)))
		first.Restart()
		assert.Equal(t, keys, profile(t, first).Keys)
		assert.Equal(t, made, call[cart.Cart](t, first.Agent(shoptest.MCP, "demo-saved"), "get_cart", shoptest.Args{ID: made.ID}))
	})
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // It has a certificate for loopback, and a client that trusts it.
	defer lender.Close()
	pair, dir := lender.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	require.NoError(t, os.WriteFile(dir+"/key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))

	p := example.Start(t, "-tls-cert", dir+"/cert.pem", "-tls-key", dir+"/key.pem")
	res, err := lender.Client().Get(p.URL + "/.well-known/ucp")
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"https://`+p.Addr+`/mcp"`)

	older := lender.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	older.MaxVersion = tls.VersionTLS12
	_, err = tls.Dial("tcp", p.Addr, older)
	assert.ErrorContains(t, err, "protocol version")
}

// localPlatform serves, on loopback, the profile of a platform that supports everything, and
// returns its URL. Its webhooks go to receive.
func localPlatform(t *testing.T, key *signature.Key, receive http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			receive(w, r)
			return
		}
		capabilities := object{}
		for _, name := range []string{ucp.CapCatalogSearch, ucp.CapCart, ucp.CapCheckout, ucp.CapFulfillment} {
			capabilities[name] = []object{{"version": ucp.Version}}
		}
		capabilities[ucp.CapOrder] = []object{{"version": ucp.Version, "config": object{"webhook_url": "http://" + r.Host + "/hooks"}}}
		public, err := ucp.Marshal(new(key.Public()))
		assert.NoError(t, err)
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(object{
			"ucp": object{"version": ucp.Version, "capabilities": capabilities}, "keys": []json.RawMessage{public},
		}))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/profile.json"
}

func newKey(t *testing.T) *signature.Key {
	t.Helper()
	key, err := signature.GenerateKey()
	require.NoError(t, err)
	return key
}

func TestSignaturesAndLocalPlatforms(t *testing.T) {
	key, milk := newKey(t), body(`"query":"milk"`)
	platform := localPlatform(t, key, nil)
	eachWire(t, func(t *testing.T, agent example.Agent) {
		agent.Profile = platform
		assert.Equal(t, ucp.CodeInvalidProfileURL, agent.Call(t, "search_catalog", milk).Code())
	})
	eachWire(t, func(t *testing.T, agent example.Agent) {
		for _, agent.Profile = range []string{example.Profile, platform} {
			assert.Equal(t, ucp.CodeSignatureMissing, agent.Call(t, "search_catalog", milk).Code())
		}

		r, err := agent.Request(t.Context(), "search_catalog", milk)
		require.NoError(t, err)
		payload, err := io.ReadAll(r.Body)
		require.NoError(t, err)
		r.Body, _ = r.GetBody()
		require.NoError(t, key.SignRequest(r, payload))
		res, err := agent.Send(r)
		require.NoError(t, err)
		assert.Contains(t, string(res.Body), "Whole Milk")
	}, "-local-platforms", "-require-signatures")
}
