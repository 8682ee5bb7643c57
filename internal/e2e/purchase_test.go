package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/oracle"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

func ready(t *testing.T, agent example.Agent) *checkout.Checkout {
	t.Helper()
	cartID := idOf(agent.Call(t, "create_cart", shoptest.Args{Body: basket}))
	c := shoptest.Result[checkout.Checkout](t, agent.Call(t, "create_checkout", shoptest.Args{Body: fmt.Sprintf(`{"cart_id":%q,"line_items":[]}`, cartID)}))
	require.Equal(t, checkout.StatusReady, c.Status)
	return c
}

func payment(id, paymentToken string) shoptest.Args {
	return shoptest.Args{ID: id, Key: uuid.NewString(), Body: fmt.Sprintf(
		`{"payment":{"instruments":[{"id":"i1","handler_id":"demo_pay","type":"card","credential":{"type":"token","token":%q}}]}}`, paymentToken)}
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	res, err := http.Get(url)
	require.NoError(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return body
}

type charge struct {
	CheckoutID string `json:"checkout_id"`
	Amount     int64  `json:"amount"`
}

func charges(t *testing.T, p *example.Process) (list []charge) {
	t.Helper()
	require.NoError(t, json.Unmarshal(get(t, p.URL+"/demo/charges"), &list))
	return list
}

// requireBoughtOnce waits until the checkout is completed, and checks its charge and its order.
func requireBoughtOnce(t *testing.T, p *example.Process, dsn string, c *checkout.Checkout) *order.Order {
	t.Helper()
	agent := p.Agent(shoptest.REST, token)
	for deadline := time.Now().Add(time.Minute); c.Status != checkout.StatusCompleted; time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the checkout is still %s", c.Status)
		c = shoptest.Result[checkout.Checkout](t, agent.Call(t, "get_checkout", shoptest.Args{ID: c.ID}))
	}
	assert.Equal(t, []charge{{c.ID, c.Total()}}, charges(t, p))
	assert.Equal(t, 1, count(t, dsn, "order"))
	o := shoptest.Result[order.Order](t, agent.Call(t, "get_order", shoptest.Args{ID: c.Order.ID}))
	assert.Equal(t, c.ID, o.CheckoutID)
	return o
}

func TestSimultaneousCompletesOnTwoReplicasChargeOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		replicas := []*example.Process{example.Start(t, "-db", dsn), example.Start(t, "-db", dsn)}
		c := ready(t, replicas[0].Agent(shoptest.REST, token))
		answers := together(t, 32, func(i int) (shoptest.Response, error) {
			return replicas[i%2].Agent(wires[i/2%2], token).Try(t.Context(), "complete_checkout", payment(c.ID, "tok_visa"))
		})
		o := requireBoughtOnce(t, replicas[1], dsn, c)
		for _, answer := range answers {
			oracle.RequireResponse(t, "complete_checkout", answer.Body)
			if got := shoptest.Result[checkout.Checkout](t, answer); got.Status != checkout.StatusInProgress {
				require.Equal(t, checkout.StatusCompleted, got.Status)
				assert.Equal(t, o.ID, got.Order.ID)
			}
		}
	})
}

func TestKillDuringASlowChargeChargesOnce(t *testing.T) {
	for _, retry := range []string{"same key", "new key", "none"} {
		t.Run(retry, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, func(t *testing.T, dsn string) {
				p := example.Start(t, "-db", dsn)
				agent := p.Agent(shoptest.MCP, token)
				c := ready(t, agent)
				args, cut := payment(c.ID, "tok_slow"), make(chan error, 1)
				go func() {
					_, err := agent.Try(t.Context(), "complete_checkout", args)
					cut <- err
				}()
				for deadline := time.Now().Add(time.Minute); len(charges(t, p)) == 0; time.Sleep(10 * time.Millisecond) {
					require.True(t, time.Now().Before(deadline))
				}
				p.Restart()
				require.Error(t, <-cut, "the kill came too late")

				switch retry {
				case "same key":
					agent.Call(t, "complete_checkout", args)
				case "new key":
					agent.Call(t, "complete_checkout", payment(c.ID, "tok_slow"))
				default: // The background work alone must place the order.
					for deadline := time.Now().Add(time.Minute); count(t, dsn, "order") == 0; time.Sleep(500 * time.Millisecond) {
						require.True(t, time.Now().Before(deadline))
					}
				}
				requireBoughtOnce(t, p, dsn, c)
			})
		})
	}
}

// receiver is a platform whose webhook fails until it is mended.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	mended   bool
	refused  int
	received []delivery
}

type delivery struct {
	request *http.Request
	body    []byte
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r, mux := new(receiver), http.NewServeMux()
	r.Server = httptest.NewServer(mux)
	t.Cleanup(r.Close)
	mux.HandleFunc("GET /profile", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(platformProfile(r.URL + "/events"))
	})
	mux.HandleFunc("POST /events", func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.mended {
			r.refused++
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.received = append(r.received, delivery{req.Clone(t.Context()), body})
	})
	return r
}

// platformProfile lists capabilities with a version only, as real platforms do.
func platformProfile(webhookURL string) []byte {
	capabilities := map[string][]ucp.CapabilityEntry{}
	for _, name := range []string{ucp.CapCatalogSearch, ucp.CapCatalogLookup, ucp.CapCart, ucp.CapCheckout, ucp.CapFulfillment, ucp.CapOrder} {
		capabilities[name] = []ucp.CapabilityEntry{{Version: ucp.Version}}
	}
	capabilities[ucp.CapOrder][0].Config = map[string]any{"webhook_url": webhookURL}
	data, _ := ucp.Marshal(&ucp.Profile{UCP: ucp.Envelope{Version: ucp.Version, Capabilities: capabilities}})
	return data
}

// until waits for a condition on the receiver, which it checks under its lock.
func (r *receiver) until(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return condition()
	}, time.Minute, 10*time.Millisecond)
}

func TestEveryEventArrivesInOrderThroughFailuresAndAKill(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, dsn string) {
		r, p := newReceiver(t), example.Start(t, "-db", dsn, "-local-platforms")
		agent := p.Agent(shoptest.REST, token)
		agent.Profile = r.URL + "/profile"
		c := ready(t, agent)
		agent.Call(t, "complete_checkout", payment(c.ID, "tok_visa"))
		o := requireBoughtOnce(t, p, dsn, c)
		advance := func() {
			res, err := http.Post(p.URL+"/demo/orders/"+o.ID+"/advance", "", nil)
			require.NoError(t, err)
			require.NoError(t, res.Body.Close())
			require.Equal(t, http.StatusOK, res.StatusCode)
		}
		advance()
		r.until(t, func() bool { return r.refused >= 2 })
		p.Restart()
		advance()
		r.until(t, func() bool { r.mended = true; return len(r.received) >= 3 })
		p.Stop()
		p.Restart()

		var profile ucp.Profile
		require.NoError(t, ucp.Unmarshal(get(t, p.URL+"/.well-known/ucp"), &profile))
		r.mu.Lock()
		defer r.mu.Unlock()
		var events []int
		ids := map[string]bool{}
		for _, d := range r.received {
			require.NoError(t, signature.VerifyRequest(d.request, r.URL+"/events", d.body, profile.Keys))
			oracle.RequireResponse(t, "get_order", d.body)
			events = append(events, len(shoptest.Result[order.Order](t, shoptest.Response{Body: d.body}).Fulfillment.Events))
			ids[d.request.Header.Get("Webhook-Id")] = true
		}
		assert.Equal(t, []int{0, 1, 2}, slices.Compact(events))
		assert.Len(t, ids, 3)
	})
}
