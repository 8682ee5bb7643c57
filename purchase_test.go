package ucpkit_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// receiver is a platform's webhook endpoint, on a server of the test's own.
type receiver struct {
	url    string
	status atomic.Int32 // what it answers

	mu    sync.Mutex
	tries []hook
}

type hook struct {
	request *http.Request
	body    []byte
	status  int
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r := new(receiver)
	r.status.Store(http.StatusNoContent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		status := int(r.status.Load())
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tries = append(r.tries, hook{req, body, status})
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/hooks?key=URLSECRET"
	return r
}

// await returns the tries that were accepted, or else those that were not, once there are n.
func (r *receiver) await(t *testing.T, n int, accepted bool) (found []hook) {
	t.Helper()
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		found = slices.DeleteFunc(slices.Clone(r.tries), func(h hook) bool { return h.status < 300 != accepted })
		return len(found) >= n
	}, 30*time.Second, 2*time.Millisecond)
	return found
}

func (r *receiver) pin(o *ucpkit.Options) {
	o.LocalPlatforms, o.Platforms[0].WebhookURL = true, r.url
}

func quickSeller(t *testing.T, st store.Store, key *signature.Key, giveUp time.Duration) *shoptest.Seller {
	t.Helper()
	return shoptest.NewSeller(t, st, shoptest.SellerConfig{Key: key, Order: func(c *order.Config) {
		c.Retries = order.Retries{First: 5 * time.Millisecond, GiveUp: giveUp}
	}})
}

func startCheckout(t *testing.T, a shoptest.Agent) *checkout.Checkout {
	t.Helper()
	return shoptest.Result[checkout.Checkout](t, a.Call(t, "create_checkout", shoptest.Args{Body: `{"context":{"location":"north"},` + shoptest.Lines("butter", 1) + `}`}))
}

func purchase(t *testing.T, a shoptest.Agent) string {
	t.Helper()
	args := shoptest.Args{ID: startCheckout(t, a).ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}
	return shoptest.Result[checkout.Checkout](t, a.Call(t, "complete_checkout", args)).Order.ID
}

func advanceOrder(t *testing.T, s *shoptest.Seller, id string) {
	t.Helper()
	_, err := s.Orders.Update(t.Context(), id, func(o *order.Order) error { o.Record(order.EventProcessing, ""); return nil })
	require.NoError(t, err)
}

// eventCounts returns how many events each body has, which tells an order's states apart.
func eventCounts(t *testing.T, hooks []hook) (counts []int) {
	t.Helper()
	for _, h := range hooks {
		var o order.Order
		require.NoError(t, ucp.Unmarshal(h.body, &o))
		counts = append(counts, len(o.Fulfillment.Events))
	}
	return counts
}

// lanes returns how many platforms have ever had an event queued.
func lanes(t *testing.T, st store.Store) int {
	t.Helper()
	found, err := st.Due(t.Context(), "webhook_lane", time.Now(), 100)
	require.NoError(t, err)
	return len(found)
}

func TestWHK01_WHK02_WHK03_AWebhookIsTheSignedOrder(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		r := newReceiver(t)
		s, srv := shoptest.Sell(t, r.pin)
		a := shoptest.Agent{Server: srv, Wire: wire, Token: shoptest.Alice}
		id := purchase(t, a)
		advanceOrder(t, s, id)
		hooks := r.await(t, 2, true)
		assert.Equal(t, []int{0, 1}, eventCounts(t, hooks))
		assert.JSONEq(t, string(a.Call(t, "get_order", shoptest.Args{ID: id}).Body), string(hooks[1].body))
		assert.NotEqual(t, hooks[0].request.Header.Get("Webhook-Id"), hooks[1].request.Header.Get("Webhook-Id"))

		published := httptest.NewRecorder()
		srv.ServeHTTP(published, httptest.NewRequest(http.MethodGet, shoptest.BaseURL+"/.well-known/ucp", nil))
		var profile ucp.Profile
		require.NoError(t, ucp.Unmarshal(published.Body.Bytes(), &profile))
		for _, h := range hooks {
			header := h.request.Header
			oracle.RequireResponse(t, "get_order", h.body)
			assert.Equal(t, http.MethodPost, h.request.Method)
			assert.Equal(t, `profile="https://shop.example/.well-known/ucp"`, header.Get("UCP-Agent"))
			require.NoError(t, uuid.Validate(header.Get("Webhook-Id")))
			assert.Equal(t, header.Get("Webhook-Id"), header.Get("Idempotency-Key"))
			seconds, err := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
			require.NoError(t, err)
			assert.InDelta(t, time.Now().Unix(), seconds, 120)
			require.NoError(t, signature.VerifyRequest(h.request, r.url, h.body, profile.Keys, "ucp-agent", "webhook-id", "webhook-timestamp", "idempotency-key"))
			require.Error(t, signature.VerifyRequest(h.request, r.url, append(h.body, ' '), profile.Keys))
		}
	})
}

func TestWHK04_EventsOutlastFailuresAndTheServer(t *testing.T) {
	r, st, log := newReceiver(t), store.NewMemory(), new(shoptest.Log)
	r.status.Store(http.StatusFound) // A redirect is a failure too.
	s := quickSeller(t, st, nil, 0)
	srv := s.Start(t, r.pin, func(o *ucpkit.Options) { o.Logger = slog.New(slog.NewTextHandler(log, nil)) })
	id := purchase(t, shoptest.Agent{Server: srv, Token: shoptest.Alice})
	advanceOrder(t, s, id)
	r.await(t, 3, false)
	require.NoError(t, srv.Shutdown(t.Context()))
	advanceOrder(t, s, id)

	r.status.Store(http.StatusOK)
	for range 2 {
		quickSeller(t, st, s.Key, 0).Start(t, r.pin)
	}
	hooks := r.await(t, 3, true)
	assert.Equal(t, []int{0, 1, 2}, eventCounts(t, hooks)[len(hooks)-3:])
	for _, failed := range r.await(t, 3, false) {
		assert.Equal(t, "/hooks", failed.request.URL.Path)
		assert.Equal(t, hooks[0].body, failed.body)
		for _, name := range []string{"Webhook-Id", "Webhook-Timestamp"} {
			assert.Equal(t, hooks[0].request.Header.Get(name), failed.request.Header.Get(name))
		}
	}
	assert.Contains(t, log.String(), "answered 302")
	assert.NotContains(t, log.String(), "URLSECRET")
}

func TestWHK04_TheURLIsGuardedWhenItIsUsed(t *testing.T) {
	// The order is placed where loopback is allowed, and sent by a server where it is not.
	r, st := newReceiver(t), store.NewMemory()
	r.status.Store(http.StatusInternalServerError)
	s := quickSeller(t, st, nil, time.Hour)
	profile := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"ucp":{"version":%[1]q,"capabilities":{%[2]q:[{"version":%[1]q}],%[3]q:[{"version":%[1]q,"config":{"webhook_url":%[4]q}}]}}}`,
			ucp.Version, ucp.CapCheckout, ucp.CapOrder, r.url)
	}))
	defer profile.Close()
	srv := s.Start(t, func(o *ucpkit.Options) { o.LocalPlatforms = true })
	purchase(t, shoptest.Agent{Server: srv, Token: shoptest.Alice, Profile: profile.URL + "/profile.json"})
	r.await(t, 1, false)
	require.NoError(t, srv.Shutdown(t.Context()))

	r.status.Store(http.StatusOK)
	strict := quickSeller(t, st, nil, time.Nanosecond).Start(t)
	awaitDead(t, strict.Webhooks())
	assert.Empty(t, r.await(t, 0, true))
}

func awaitDead(t *testing.T, w *order.Webhooks) (dead *order.Delivery) {
	t.Helper()
	require.Eventually(t, func() bool {
		list, err := w.Dead(t.Context(), 10)
		if err == nil && len(list) == 1 {
			dead = list[0]
		}
		return dead != nil
	}, 30*time.Second, 2*time.Millisecond)
	return dead
}

func TestDeadWebhooksAreListedAndReplayed(t *testing.T) {
	for how, want := range map[string][]int{"replay": {0, 1}, "discard": {1}, "a further change": {0, 1, 2}} {
		t.Run(how, func(t *testing.T) {
			r := newReceiver(t)
			r.status.Store(http.StatusServiceUnavailable)
			s := quickSeller(t, store.NewMemory(), nil, 20*time.Millisecond)
			srv := s.Start(t, r.pin)
			id := purchase(t, shoptest.Agent{Server: srv, Token: shoptest.Alice})
			advanceOrder(t, s, id)
			dead := awaitDead(t, srv.Webhooks())
			assert.Equal(t, []string{id, shoptest.Profile, "the platform answered 503"}, []string{dead.Order.ID, dead.Platform.Profile, dead.Failure})
			assert.Greater(t, dead.Tries, 1)
			assert.Empty(t, dead.Order.Fulfillment.Events)

			r.status.Store(http.StatusOK)
			switch how {
			case "replay":
				require.NoError(t, srv.Webhooks().Replay(t.Context(), dead.ID))
			case "discard":
				require.NoError(t, srv.Webhooks().Discard(t.Context(), dead.ID))
			default:
				advanceOrder(t, s, id)
			}
			hooks := r.await(t, len(want), true)
			assert.Equal(t, want, eventCounts(t, hooks))
			assert.Equal(t, how != "discard", hooks[0].request.Header.Get("Webhook-Id") == dead.ID)
			left, err := srv.Webhooks().Dead(t.Context(), 10)
			require.NoError(t, err)
			assert.Empty(t, left)
			require.ErrorIs(t, srv.Webhooks().Replay(t.Context(), dead.ID), ucp.ErrNotFound)
		})
	}
}

func TestWebhooksHoldOnlyWhatWasNegotiated(t *testing.T) {
	const notes, plain, deaf = "com.example.notes", "https://plain.example/p.json", "https://deaf.example/p.json"
	full, bare := newReceiver(t), newReceiver(t)
	s, srv := shoptest.Sell(t, full.pin, func(o *ucpkit.Options) {
		o.Capabilities = []ucp.Capability{{Name: notes, Schema: "https://example.com/notes.json", Extends: []string{ucp.CapOrder},
			Members: map[string]json.RawMessage{"note": json.RawMessage(`{"type":"string"}`)}}}
		o.Platforms = append(o.Platforms,
			ucp.Platform{Profile: plain, WebhookURL: bare.url, Capabilities: []string{ucp.CapCheckout, ucp.CapOrder}},
			ucp.Platform{Profile: deaf, Capabilities: []string{ucp.CapCheckout}})
	})
	purchase(t, shoptest.Agent{Server: srv, Token: shoptest.Alice, Profile: deaf})
	assert.Zero(t, lanes(t, s.Store))
	for profile, r := range map[string]*receiver{shoptest.Profile: full, plain: bare} {
		id := purchase(t, shoptest.Agent{Server: srv, Token: shoptest.Alice, Profile: profile})
		_, err := s.Orders.Update(t.Context(), id, func(o *order.Order) error { o.Extra = ucp.Extra{"note": "Ring twice"}; return nil })
		require.NoError(t, err)
		var o order.Order
		require.NoError(t, ucp.Unmarshal(r.await(t, 2, true)[1].body, &o))
		assert.Equal(t, id, o.ID)
		assert.Equal(t, r == full, o.Extra["note"] != nil)
		assert.Equal(t, r == full, o.UCP.Capabilities[notes] != nil)
	}
}

func TestABrowsersPurchaseStillTellsThePlatform(t *testing.T) {
	r := newReceiver(t)
	s, srv := shoptest.Sell(t, r.pin)
	c := startCheckout(t, shoptest.Agent{Server: srv, Token: shoptest.Alice})
	page, err := s.Checkout.Edit(t.Context(), c.ContinueURL[len(shoptest.BaseURL+"/pay/"):], checkout.Edit{StoreID: "south"})
	require.NoError(t, err)
	page, err = s.Checkout.Pay(t.Context(), page.Token, page.Terms, checkout.CardToken(shoptest.HandlerID, "tok_good"))
	require.NoError(t, err)
	assert.Contains(t, string(r.await(t, 1, true)[0].body), page.Checkout.Order.ID)
}

// ownTill is a merchant's own checkout and order backend, with one of each.
type ownTill struct {
	checkout.Service
	webhooks func() *order.Webhooks
}

func (*ownTill) CreateCheckout(context.Context, *checkout.CreateRequest) (*checkout.Checkout, error) {
	return &checkout.Checkout{ID: "c1", Status: checkout.StatusReady, Currency: "USD"}, nil
}

func (s *ownTill) GetCheckout(ctx context.Context, _ *checkout.GetRequest) (*checkout.Checkout, error) {
	return s.CreateCheckout(ctx, nil)
}

func (s *ownTill) CompleteCheckout(ctx context.Context, _ *checkout.CompleteRequest) (*checkout.Checkout, error) {
	o, _ := s.GetOrder(ctx, nil)
	c := &checkout.Checkout{ID: "c1", Status: checkout.StatusCompleted, Currency: "USD", Order: &checkout.Confirmation{ID: o.ID, PermalinkURL: o.PermalinkURL}}
	return c, s.webhooks().Publish(ctx, o)
}

func (*ownTill) GetOrder(context.Context, *order.GetRequest) (*order.Order, error) {
	return &order.Order{ID: "o1", CheckoutID: "c1", PermalinkURL: "https://shop.example/o/1", Currency: "USD", Totals: ucp.NewTotals(5),
		LineItems: []order.LineItem{{ID: "l1", Item: ucp.Item{ID: "i", Title: "Item", Price: 5}, Quantity: order.Quantity{Total: 1, Fulfilled: 1}}}}, nil
}

func TestWHK01_AnOwnBackendPublishes(t *testing.T) {
	r := newReceiver(t)
	var srv *ucpkit.Server
	till := &ownTill{webhooks: func() *order.Webhooks { return srv.Webhooks() }}
	_, srv = shoptest.Sell(t, r.pin, func(o *ucpkit.Options) { o.Checkout, o.Orders, o.PaymentHandlers = till, till, shoptest.Handlers() })
	a := shoptest.Agent{Server: srv, Token: shoptest.Alice}
	id := purchase(t, a)
	body := r.await(t, 1, true)[0].body
	oracle.RequireResponse(t, "get_order", body)
	assert.Contains(t, string(body), `"status":"fulfilled"`)
	assert.JSONEq(t, string(body), string(a.Call(t, "get_order", shoptest.Args{ID: id}).Body))
	assert.Equal(t, ucp.CodeNotFound, a.As(shoptest.Bob).Call(t, "get_order", shoptest.Args{ID: id}).Code())
	require.ErrorContains(t, srv.Webhooks().Publish(t.Context(), &order.Order{ID: id}), "checkout_id")
}

func TestPAY02_InstrumentsAreThoseThatThePlatformCanSupplyToo(t *testing.T) {
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"ucp":{"version":"2026-08-25","capabilities":{"dev.ucp.shopping.checkout":[{"version":"2026-08-25"}]},
			"payment_handlers":{"com.example.both":[{"available_instruments":[{"type":"card"},{"type":"coin"}]}],
				"com.example.open":[{"available_instruments":[{"type":"card"}]}],"com.example.none":[{"available_instruments":[{"type":"coin"}]}],
				"com.example.any":[{"available_instruments":[{"type":"coin"}]},{}]}}}`)
	}))
	defer platform.Close()
	handler := func(id string, types ...string) []ucp.PaymentHandler {
		h := ucp.PaymentHandler{ID: id, Version: ucp.Version}
		for _, name := range types {
			h.AvailableInstruments = append(h.AvailableInstruments, ucp.AvailableInstrument{Type: name})
		}
		return []ucp.PaymentHandler{h}
	}
	seller := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{Checkout: func(c *checkout.Config) {
		c.PaymentHandlers = ucp.PaymentHandlers{"com.example.both": handler("1", "bank", "card"), "com.example.open": handler("2"),
			"com.example.none": handler("3", "card"), "com.example.any": handler("4", "card"), "com.example.unlisted": handler("5", "bank")}
	}})
	agent := shoptest.Agent{Token: shoptest.Alice, Profile: platform.URL, Server: seller.Start(t, func(o *ucpkit.Options) { o.LocalPlatforms = true })}
	c := shoptest.Result[checkout.Checkout](t, agent.Call(t, "create_checkout", shoptest.Args{Body: oneButter}))
	assert.Equal(t, ucp.PaymentHandlers{"com.example.both": handler("1", "card"), "com.example.open": handler("2", "card"),
		"com.example.any": handler("4", "card"), "com.example.unlisted": handler("5", "bank")}, c.UCP.PaymentHandlers)
}

func TestIncludedTaxIsNamedAndNotAddedAndAChargeAlwaysHasACredential(t *testing.T) {
	seller := shoptest.NewSeller(t, store.NewMemory(), shoptest.SellerConfig{Checkout: func(c *checkout.Config) {
		c.Quote = func(context.Context, *checkout.Basket) (checkout.Quote, error) {
			return checkout.Quote{Digital: true, TaxNote: "Includes $0.20 tax"}, nil
		}
		c.Charge = func(_ context.Context, c *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Paid("cash" + string(c.Instrument.Credential.Token)), nil
		}
	}})
	agent := shoptest.Agent{Token: shoptest.Alice, Server: seller.Start(t)}
	id := shoptest.Result[checkout.Checkout](t, agent.Call(t, "create_checkout", shoptest.Args{Body: oneButter})).ID
	done := agent.Call(t, "complete_checkout", shoptest.Args{ID: id, Key: key, Body: `{"payment":{"instruments":[{"id":"1","handler_id":"test_pay","type":"card"}]}}`})
	assert.Equal(t, "identity", done.Header.Get("Content-Encoding"), "it is signed")
	placed := agent.Call(t, "get_order", shoptest.Args{ID: shoptest.Result[checkout.Checkout](t, done).Order.ID})
	assert.Contains(t, string(placed.Body), `{"type":"tax","display_text":"Includes $0.20 tax","amount":0},{"type":"total","display_text":"Total","amount":299}`)
}
