package ucpkit_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fetch(h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, shoptest.BaseURL+path, nil))
	return w
}

func profileOf(t *testing.T, h http.Handler) *ucp.Profile {
	t.Helper()
	profile := new(ucp.Profile)
	require.NoError(t, ucp.Unmarshal(fetch(h, "/.well-known/ucp").Body.Bytes(), profile))
	return profile
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	capability := func(edit func(*ucp.Capability)) func(*ucpkit.Options) {
		return func(o *ucpkit.Options) {
			o.Capabilities = []ucp.Capability{recipes()}
			edit(&o.Capabilities[0])
		}
	}
	for want, edit := range map[string]func(*ucpkit.Options){
		"Options.BaseURL":            func(o *ucpkit.Options) { o.BaseURL = "http://shop.example" },
		"Options.Store: is required": func(o *ucpkit.Options) { o.Store = nil },
		"cart.Config.Store is not":   func(o *ucpkit.Options) { o.Store = store.NewMemory() },
		"or else set GuestsOnly":     func(o *ucpkit.Options) { o.Auth = nil },
		"but not both":               func(o *ucpkit.Options) { o.GuestsOnly = true },
		`Options.Guests: "serch"`:    func(o *ucpkit.Options) { o.Guests = []string{"serch"} },
		"Options.Limits":             func(o *ucpkit.Options) { o.Limits.Lines = -1 },
		"Options.RateLimit":          func(o *ucpkit.Options) { o.RateLimit.Burst = 5 },
		"Options.SignResponses":      func(o *ucpkit.Options) { o.SignResponses = true },
		"Options.FallbackImageURL":   func(o *ucpkit.Options) { o.FallbackImageURL = "bag.png" },
		"two of them serve":          func(o *ucpkit.Options) { o.Transports = []ucp.Transport{rest.Transport{}, rest.Transport{}} },
		"cannot extend": func(o *ucpkit.Options) {
			o.Capabilities = []ucp.Capability{ucp.Extension(ucp.CapFulfillment, ucp.CapCart)}
		},
		"checkout, which is not wired": func(o *ucpkit.Options) {
			o.Capabilities = []ucp.Capability{ucp.Extension(ucp.CapDiscount, ucp.CapCheckout)}
		},
		"example.shop.kitchen.recipes:": capability(func(c *ucp.Capability) { c.Schema = "https://elsewhere.example/s.json" }),
		"needs a name of its own":       capability(func(c *ucp.Capability) { c.Endpoints[0].Name = "get_cart" }),
		"needs a Route of its own":      capability(func(c *ucp.Capability) { c.Endpoints[0].Route = "POST /carts" }),
	} {
		shop := shoptest.NewShop(t, store.NewMemory())
		options := shoptest.Options(shop.Store)
		edit(&options)
		_, err := ucpkit.New(shop, options)
		assert.ErrorContains(t, err, want)
	}
}

func TestPROF01to05_TheProfileShowsExactlyWhatIsWired(t *testing.T) {
	srv := shoptest.New(t, func(o *ucpkit.Options) {
		o.BaseURL, o.Transports = shoptest.BaseURL+"/ucp/", []ucp.Transport{mcp.Transport{}}
	})
	profile := profileOf(t, srv)
	assert.Equal(t, []ucp.ServiceEntry{{Version: "2026-08-25", Transport: "mcp", Endpoint: "https://shop.example/ucp/mcp",
		Spec: "https://ucp.dev/2026-08-25/specification/overview", Schema: "https://ucp.dev/2026-08-25/services/common/mcp.openrpc.json",
	}}, profile.UCP.Services["dev.ucp.common"])
	assert.Len(t, profile.UCP.Services, 2)
	assert.Len(t, profile.UCP.Capabilities, 4)
	assert.Equal(t, "https://ucp.dev/2026-08-25/schemas/shopping/cart.json", profile.UCP.Capabilities[ucp.CapCart][0].Schema)
	assert.Equal(t, http.StatusNotFound, fetch(srv, "/ucp/carts/x").Code)

	w := fetch(srv, "/.well-known/ucp")
	assert.Equal(t, "public, max-age=300", w.Header().Get("Cache-Control"))
	again := httptest.NewRequest(http.MethodGet, "/.well-known/ucp", nil)
	again.Header.Set("If-None-Match", w.Header().Get("ETag"))
	cached := httptest.NewRecorder()
	srv.ServeHTTP(cached, again)
	assert.Equal(t, http.StatusNotModified, cached.Code)
	require.NoError(t, oracle.Document(t, "profile.json#/$defs/business_schema", w.Body.Bytes()))
}

func TestTheServerMountsBesideAnAppsRoutes(t *testing.T) {
	for _, prefix := range []string{"", "/api/ucp", "/épicerie"} {
		agent, _ := serve(t, shoptest.REST, new(careless), store.NewMemory(), func(o *ucpkit.Options) { o.BaseURL += prefix })
		mux := http.NewServeMux()
		for _, pattern := range []string{"GET /", "GET " + prefix + "/images/", "GET /.well-known/security.txt"} {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
		}
		agent.Server.Mount(mux)
		assert.Equal(t, http.StatusTeapot, fetch(mux, prefix+"/about").Code)
		assert.Equal(t, http.StatusTeapot, fetch(mux, prefix+"/images/a.png").Code)
		assert.NotEmpty(t, profileOf(t, mux).UCP.Services)

		id := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter})).ID
		for _, h := range []http.Handler{mux, agent.Server, http.StripPrefix(strings.Replace(prefix, "/épicerie", "", 1)+"/", agent.Server)} {
			for _, operation := range []string{"get_cart", "update_cart"} {
				w := httptest.NewRecorder()
				h.ServeHTTP(w, agent.Request(operation, shoptest.Args{ID: id, Body: oneButter}))
				assert.Contains(t, w.Body.String(), id, "%s under %q", operation, prefix)
			}
		}
	}
}

func TestEachCallLogsOneRecordUnderItsRequestID(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		agent, log := serve(t, wire, new(careless), store.NewMemory())
		agent.Header = http.Header{"Request-Id": {"abc 123"}}
		res := agent.Call(t, "get_cart", shoptest.Args{ID: "x"})
		assert.Equal(t, "abc 123", res.Header.Get("Request-Id"))
		assert.Regexp(t, `^time=\S+ level=INFO msg="ucp call" operation=get_cart transport=`+wire+
			` outcome=not_found duration=\S+ request_id="abc 123" platform=`+shoptest.Profile+`\n$`, log.String())

		agent.Header.Set("UCP-Agent", "profile=unquoted")
		res = agent.Call(t, "get_cart", shoptest.Args{ID: "x"})
		assert.Equal(t, "abc 123", res.Header.Get("Request-Id"), "a fault that the transport finds")
		assert.Regexp(t, `^.*\n.* operation=get_cart transport=`+wire+` outcome=invalid_profile_url .* request_id="abc 123" platform=""\n$`, log.String())

		agent.Header = http.Header{"Request-Id": {strings.Repeat("x", 200)}}
		minted, err := uuid.Parse(agent.Call(t, "get_cart", shoptest.Args{ID: "x"}).Header.Get("Request-Id"))
		require.NoError(t, err)
		assert.Equal(t, []any{uuid.Version(4), uuid.RFC4122}, []any{minted.Version(), minted.Variant()})
	})
}

func TestExpiredRecordsAreSweptInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := store.NewMemory()
		for i := range 1200 {
			require.NoError(t, st.Commit(t.Context(), store.Record{Key: store.Key{ID: string(rune(i))}, Expires: time.Now().Add(time.Second)}.Put()))
		}
		serve(t, shoptest.REST, new(careless), st)
		time.Sleep(61 * time.Second)
		left, err := st.Sweep(t.Context(), 2000)
		require.NoError(t, err)
		assert.Zero(t, left)
	})
}

func TestRunFinishesCallsInFlightAndEndsStreams(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	base := "http://" + listener.Addr().String()
	m := spoil(func(*cart.Cart) {
		stop()
		time.Sleep(200 * time.Millisecond)
	})
	agent, _ := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) { o.BaseURL = base })
	server := agent.Server.HTTPServer("", agent.Server)
	done := make(chan error)
	go func() { done <- agent.Server.Run(ctx, server, func() error { return server.Serve(listener) }) }()

	stream, err := http.Get(base + "/sse")
	require.NoError(t, err)
	defer stream.Body.Close()
	r := agent.Request("create_cart", keyed)
	r.RequestURI = ""
	res, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer res.Body.Close()
	assert.Equal(t, http.StatusCreated, res.StatusCode)

	require.NoError(t, <-done)
	events, err := io.ReadAll(stream.Body)
	require.NoError(t, err)
	assert.Contains(t, string(events), "event: endpoint")
	assert.Equal(t, ucp.CodeUnavailable, agent.Call(t, "create_cart", keyed).Code())
}

func TestTheRootPackageLinksNoDriverAndNoTelemetry(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./store/sqlstore").Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), "ucpkit/cart")
	assert.NotRegexp(t, "sqlite|pgx|opentelemetry|testify|chromedp", string(out))
}
