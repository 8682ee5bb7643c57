package ucpkit_test

import (
	"context"
	"encoding/json"
	"flag"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
)

var freeze = flag.String("freeze", "", "write today's records to this new file, as the fixture of a new format")

// fixture is the records that a release stored, and the calls that they must still answer. Both
// the writing and the reading run on synctest's clock, so nothing in it expires.
type fixture struct {
	Records []frozenRecord
	Calls   []frozenCall
}

type frozenRecord struct {
	store.Record
	Value string
}

type frozenCall struct {
	Operation, Token string
	Args             shoptest.Args
	Answer           string
}

func TestEachStoredFormatOpensWhole(t *testing.T) {
	files, err := filepath.Glob("testdata/format*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		var f fixture
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &f))
		synctest.Test(t, func(t *testing.T) { f.open(t) })
	}
}

func (f *fixture) open(t *testing.T) {
	t.Helper()
	st := store.NewMemory()
	for _, r := range f.Records {
		r.Record.Value = []byte(r.Value)
		require.NoError(t, st.Commit(t.Context(), store.Write{Record: r.Record}))
	}
	seller := shoptest.NewSeller(t, st, shoptest.SellerConfig{Checkout: func(c *checkout.Config) {
		c.FindCharge = func(context.Context, checkout.Attempt) (checkout.Outcome, error) { return checkout.Paid("late"), nil }
	}})
	agent := shoptest.Agent{Server: seller.Start(t)}
	ids := map[string]string{}
	for _, call := range f.Calls {
		answer := agent.As(call.Token).Call(t, call.Operation, call.Args)
		assert.JSONEq(t, call.Answer, string(answer.Body), call.Operation)
		ids[call.Operation] = call.Args.ID
	}

	// What was under way goes on: the cart, the payment, and the order's events.
	alice := agent.As(shoptest.Alice)
	before := shoptest.Result[cart.Cart](t, alice.Call(t, "get_cart", shoptest.Args{ID: ids["get_cart"]}))
	after := shoptest.Result[cart.Cart](t, alice.Call(t, "update_cart", shoptest.Args{ID: before.ID, Body: oneButter}))
	assert.Equal(t, before.LineItems[0].ID, after.LineItems[0].ID)
	time.Sleep(2 * time.Minute)
	paying := shoptest.Result[checkout.Checkout](t, alice.Call(t, "get_checkout", shoptest.Args{ID: ids["get_checkout"]}))
	assert.Equal(t, checkout.StatusCompleted, paying.Status)
	require.NoError(t, agent.Server.Shutdown(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	var delivered sync.Map
	seller.Orders.Webhooks().Run(ctx, func(_ context.Context, d *order.Delivery) error {
		delivered.Store(d.Order.ID, true)
		return nil
	}, slog.New(slog.DiscardHandler))
	for _, id := range []string{ids["get_order"], paying.Order.ID} {
		_, ok := delivered.Load(id)
		assert.True(t, ok, "the event of %s", id)
	}
}

// taping is a store that keeps a copy of each record, and hides what is due.
type taping struct {
	store.Store
	mu      sync.Mutex
	records map[string]frozenRecord
}

func (s *taping) Commit(ctx context.Context, writes ...store.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.Store.Commit(ctx, writes...)
	for _, w := range writes {
		if err == nil {
			s.records[w.Kind+"/"+w.ID] = frozenRecord{w.Record, string(w.Value)}
		}
	}
	return err
}

func (*taping) Due(context.Context, string, time.Time, int) ([]store.Record, error) { return nil, nil }

// TestTodaysRecordsOpenWhole takes the fixture of the current format, and saves it under -freeze.
func TestTodaysRecordsOpenWhole(t *testing.T) {
	platform := httptest.NewServer(http.NotFoundHandler())
	defer platform.Close()
	var f fixture
	synctest.Test(t, func(t *testing.T) { f.take(t, platform.URL) })
	synctest.Test(t, func(t *testing.T) { f.open(t) })
	if *freeze != "" {
		require.NoFileExists(t, *freeze, "a released format never changes")
		data, err := json.MarshalIndent(f, "", "\t")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(*freeze, append(data, '\n'), 0o644))
	}
}

func (f *fixture) take(t *testing.T, webhookURL string) {
	t.Helper()
	st := &taping{Store: store.NewMemory(), records: map[string]frozenRecord{}}
	seller := shoptest.NewSeller(t, st, shoptest.SellerConfig{Checkout: func(c *checkout.Config) {
		c.FindCharge = func(context.Context, checkout.Attempt) (checkout.Outcome, error) { return checkout.Outcome{}, nil }
	}})
	hooked := func(o *ucpkit.Options) { o.LocalPlatforms, o.Platforms[0].WebhookURL = true, webhookURL }
	alice := shoptest.Agent{Server: seller.Start(t, hooked), Token: shoptest.Alice}
	keep := func(agent shoptest.Agent, operation string, args shoptest.Args) shoptest.Response {
		answer := agent.Call(t, operation, args)
		require.Equal(t, agent.Token == shoptest.Alice, answer.Code() == "", "%s", answer.Body)
		f.Calls = append(f.Calls, frozenCall{operation, agent.Token, args, string(answer.Body)})
		return answer
	}
	contents := `{"context":{"buyer_address_location":"home"},"buyer":{"email":"zoë@example.com"},"attribution":{"utm_source":"a"},` +
		`"discounts":{"codes":["SAVE10"]},"com.example.note":{"n":1.50},` + shoptest.Lines("butter", 1, "bananas", 150, "saffron", 9) + "}"
	cartID := shoptest.Result[cart.Cart](t, keep(alice, "create_cart", shoptest.Args{Key: key, Body: contents})).ID
	keep(alice.As(shoptest.Bob), "get_cart", shoptest.Args{ID: cartID})
	keep(alice, "get_cart", shoptest.Args{ID: cartID})
	keep(alice, "create_checkout", shoptest.Args{Key: key, Body: `{"line_items":[],"cart_id":"` + cartID + `"}`})

	open := func() string {
		return shoptest.Result[checkout.Checkout](t, alice.Call(t, "create_checkout", shoptest.Args{Body: contents})).ID
	}
	paid := shoptest.Result[checkout.Checkout](t, keep(alice, "complete_checkout", shoptest.Args{ID: open(), Key: key, Body: shoptest.Card("tok")}))
	keep(alice, "get_order", shoptest.Args{ID: paid.Order.ID})
	keep(alice, "get_checkout", shoptest.Args{ID: paid.ID})
	keep(alice, "get_checkout", shoptest.Args{ID: open()})
	unknown := shoptest.Args{ID: open(), Key: strings.ToUpper(key), Body: shoptest.Card(shoptest.TokenLost)}
	require.Equal(t, checkout.StatusInProgress, shoptest.Result[checkout.Checkout](t, keep(alice, "complete_checkout", unknown)).Status)
	keep(alice, "get_checkout", shoptest.Args{ID: unknown.ID})

	require.NoError(t, alice.Server.Shutdown(t.Context()))
	for _, name := range slices.Sorted(maps.Keys(st.records)) {
		if r := st.records[name]; r.Exists() {
			f.Records = append(f.Records, r)
		}
	}
}
