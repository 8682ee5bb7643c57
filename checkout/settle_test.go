package checkout_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
	"github.com/ucpkit/ucpkit/ucp"
)

const shortLease = 80 * time.Millisecond

type charger = func(context.Context, *checkout.Charge) (checkout.Outcome, error)

// replica is one process on a shared store and provider, with short leases.
func replica(t *testing.T, wire string, st store.Store, provider *shoptest.Provider, edit func(*checkout.Config)) (world, *tap) {
	t.Helper()
	connection := newTap(st)
	s := with(func(c *checkout.Config) {
		if c.Lease = shortLease; edit != nil {
			edit(c)
		}
	})
	s.store, s.Provider = connection, provider
	return newWorld(t, wire, s), connection
}

func TestThirtyTwoCompletesOnTwoServersChargeOnce(t *testing.T) {
	run := func(t *testing.T, first, second store.Store) {
		t.Helper()
		provider := new(shoptest.Provider)
		var asked, placed atomic.Int32
		edit := func(c *checkout.Config) {
			c.Lease = time.Minute
			c.Charge = func(ctx context.Context, c *checkout.Charge) (checkout.Outcome, error) {
				asked.Add(1)
				time.Sleep(20 * time.Millisecond)
				return provider.Charge(ctx, c)
			}
			c.PlaceOrder = func(context.Context, *checkout.Purchase) error { placed.Add(1); return nil }
		}
		a, tapA := replica(t, shoptest.REST, first, provider, edit)
		b, tapB := replica(t, shoptest.MCP, second, provider, edit)
		c := a.convert(a.cart("create_cart", "", atHome).ID)
		var calls sync.WaitGroup
		var clean atomic.Int32
		for i := range 32 {
			calls.Go(func() {
				res := []world{a, b}[i%2].agent.Call(t, "complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")})
				assert.Regexp(t, `"status":"(completed|complete_in_progress)"`, string(res.Body))
				if !strings.Contains(string(res.Body), `"type":"error"`) {
					clean.Add(1)
				}
			})
		}
		calls.Wait()
		assert.Equal(t, []int32{1, 1, 1}, []int32{asked.Load(), placed.Load(), clean.Load()}, "charges, orders placed, and answers with no error")
		assert.Equal(t, 1, distinct("order", tapA, tapB))
		assert.Equal(t, checkout.StatusCompleted, b.get(c.ID).Status)
	}
	t.Run("memory", func(t *testing.T) {
		st := store.NewMemory()
		run(t, st, st)
	})
	dbtest.Each(t, func(t *testing.T, dsn string) {
		open := func() store.Store {
			st, err := sqlstore.New(t.Context(), dbtest.Open(t, dsn), sqlstore.Options{})
			require.NoError(t, err)
			return st
		}
		run(t, open(), open())
	})
}

func TestACrashAtEachCommit(t *testing.T) {
	// The commits of a completion: the key's claim, the attempt, that it was paid, the order, and
	// the replay record. The process dies just before one, or just after and before it hears so.
	const commits = 5
	for at := 1; at <= commits+1; at++ {
		for _, landed := range []bool{false, true} {
			for _, retry := range []string{"the same key", "a new key", "none"} {
				t.Run(fmt.Sprintf("commit %d/landed %t/retry %s", at, landed, retry), func(t *testing.T) {
					// A fake clock keeps the count of commits exact, and the default leases free.
					synctest.Test(t, func(t *testing.T) {
						assert.Equal(t, at <= commits, crash(t, at, landed, retry), "whether there was such a commit")
					})
				})
			}
		}
	}
}

func crash(t *testing.T, at int, landed bool, retry string) (died bool) {
	t.Helper()
	st, provider := store.NewMemory(), new(shoptest.Provider)
	var placed sync.Map
	edit := func(c *checkout.Config) {
		c.Lease = checkout.DefaultLease
		c.PlaceOrder = func(_ context.Context, p *checkout.Purchase) error { placed.Store(p.Order.ID, true); return nil }
	}
	doomed, cut := replica(t, shoptest.REST, st, provider, edit)
	basket := doomed.cart("create_cart", "", atHome)
	c := doomed.convert(basket.ID)
	var count atomic.Int32
	cut.intercept(func(_ []store.Write, next func() error) error {
		if int(count.Add(1)) != at {
			return next()
		}
		defer cut.down.Store(true)
		if landed {
			require.NoError(t, next())
		}
		return errDown
	})
	args := shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}
	doomed.call("complete_checkout", args)
	charged := len(provider.Charges()) > 0

	w, fresh := replica(t, shoptest.MCP, st, provider, edit)
	restarted := time.Now()
	defer func() { assert.LessOrEqual(t, time.Since(restarted), 8*time.Second, "on the fake clock") }()
	switch retry {
	case "none":
		if !charged {
			w.reaches(c, checkout.StatusReady)
			assert.Empty(t, provider.Charges())
			w.cart("get_cart", basket.ID, "")
			return cut.down.Load()
		}
	case "the same key":
		done := w.do("complete_checkout", args)
		assert.Equal(t, checkout.StatusCompleted, done.Status)
		assert.Empty(t, done.Messages)
	default:
		for w.pay(c.ID).Status != checkout.StatusCompleted {
			time.Sleep(20 * tick)
		}
	}
	w.reaches(c, checkout.StatusCompleted)
	assert.Len(t, provider.Charges(), 1)
	assert.Equal(t, 1, distinct("order", cut, fresh))
	var orders []any
	placed.Range(func(id, _ any) bool { orders = append(orders, id); return true })
	assert.Equal(t, []any{w.get(c.ID).Order.ID}, orders)
	assert.Equal(t, ucp.CodeNotFound, w.call("get_cart", shoptest.Args{ID: basket.ID}).Code())
	return cut.down.Load()
}

func TestARerunAfterADeclineChargesNothing(t *testing.T) {
	var asked atomic.Int32
	w, st := replica(t, shoptest.REST, store.NewMemory(), nil, func(c *checkout.Config) {
		c.Lease = time.Minute
		c.Charge = func(context.Context, *checkout.Charge) (checkout.Outcome, error) {
			asked.Add(1)
			return checkout.Declined(""), nil
		}
	})
	args := shoptest.Args{ID: w.create(atNorth).ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}
	st.intercept(func(writes []store.Write, next func() error) error {
		if strings.Contains(string(writes[0].Value), `"status":200`) {
			return errDown // The answer is lost, and the key is freed.
		}
		return next()
	})
	assert.Equal(t, ucp.CodeUnavailable, w.call("complete_checkout", args).Code())
	st.onCommit.Store(nil)
	message(t, w.do("complete_checkout", args), ucp.CodePaymentFailed)
	assert.EqualValues(t, 1, asked.Load())
}

func TestAnUnknownOutcomeIsAskedAbout(t *testing.T) {
	provider := new(shoptest.Provider)
	for name, after := range map[string]charger{
		"an error": func(context.Context, *checkout.Charge) (checkout.Outcome, error) {
			return checkout.Declined(""), errDown
		},
		"a panic":      func(context.Context, *checkout.Charge) (checkout.Outcome, error) { panic("oops") },
		"no outcome":   func(context.Context, *checkout.Charge) (checkout.Outcome, error) { return checkout.Outcome{}, nil },
		"a wrong word": func(context.Context, *checkout.Charge) (checkout.Outcome, error) { return checkout.NeverSeen(), nil },
		"a timeout": func(ctx context.Context, _ *checkout.Charge) (checkout.Outcome, error) {
			<-ctx.Done()
			return checkout.Outcome{}, ctx.Err()
		},
	} {
		w, _ := replica(t, shoptest.REST, store.NewMemory(), provider, func(c *checkout.Config) {
			c.Timeout, c.Lease = 10*time.Millisecond, time.Minute
			c.Charge = func(ctx context.Context, c *checkout.Charge) (checkout.Outcome, error) {
				_, _ = provider.Charge(ctx, c)
				return after(ctx, c)
			}
		})
		before := len(provider.Charges())
		assert.Equal(t, checkout.StatusCompleted, w.pay(w.create(atNorth).ID).Status, name)
		assert.Len(t, provider.Charges(), before+1, name)
	}
}

func TestCHK06_NothingChangesWhileAPaymentIsUnknown(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		var reachable atomic.Bool
		provider := new(shoptest.Provider)
		w, _ := replica(t, wire, store.NewMemory(), provider, func(c *checkout.Config) {
			c.FindCharge = func(ctx context.Context, a checkout.Attempt) (checkout.Outcome, error) {
				if !reachable.Load() {
					return checkout.Outcome{}, errDown
				}
				return provider.FindCharge(ctx, a)
			}
		})
		basket := w.cart("create_cart", "", atNorth)
		c := w.complete(w.convert(basket.ID).ID, shoptest.Card(shoptest.TokenLost))
		require.Equal(t, checkout.StatusInProgress, c.Status)
		assert.Nil(t, c.Order)
		for _, refused := range []*checkout.Checkout{w.update(c.ID, atHome), w.pay(c.ID), w.cancel(c.ID)} {
			assert.Equal(t, ucp.SeverityRecoverable, message(t, refused, checkout.CodeInProgress).Severity)
			refused.Messages = nil
			assert.Equal(t, c, refused)
		}
		w.cart("update_cart", basket.ID, atHome)
		assert.Equal(t, c, w.convert(basket.ID))
		_, err := w.Checkout.Edit(t.Context(), token(c.ContinueURL), checkout.Edit{StoreID: "south"})
		assert.Equal(t, checkout.CodeInProgress, ucp.AsRefusal(err).Code())

		reachable.Store(true)
		w.reaches(c, checkout.StatusCompleted)
		assert.Len(t, provider.Charges(), 1)
		assert.NotContains(t, w.log.String(), shoptest.TokenLost)
	})
}

func TestASlowChargeOutlastsItsLeaseItsCallerCancelAndExpiry(t *testing.T) {
	synctest.Test(t, slowCharge)
}

func slowCharge(t *testing.T) {
	const lease = checkout.DefaultLease
	st, provider := store.NewMemory(), new(shoptest.Provider)
	entered, proceed := make(chan struct{}), make(chan struct{})
	var looked atomic.Int32
	edit := func(c *checkout.Config) {
		c.Lease, c.TTL = lease, lease
		c.Charge = func(ctx context.Context, c *checkout.Charge) (checkout.Outcome, error) {
			close(entered)
			<-proceed
			assert.Nil(t, context.Cause(ctx)) //nolint:testifylint // It runs on another goroutine.
			return provider.Charge(ctx, c)
		}
		c.FindCharge = func(context.Context, checkout.Attempt) (checkout.Outcome, error) {
			looked.Add(1)
			return checkout.NeverSeen(), nil
		}
	}
	a, _ := replica(t, shoptest.REST, st, provider, edit)
	b, _ := replica(t, shoptest.MCP, st, provider, edit)
	c := a.create(atNorth)
	ctx, hangUp := context.WithCancel(t.Context())
	var call sync.WaitGroup
	defer call.Wait()
	call.Go(func() {
		a.agent.Send(t, a.agent.Request("complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")}).WithContext(ctx))
	})
	<-entered
	hangUp()
	time.Sleep(4 * lease)
	assert.Equal(t, checkout.StatusInProgress, b.get(c.ID).Status)
	time.AfterFunc(lease/8, func() { close(proceed) })
	canceled := b.cancel(c.ID)
	assert.Equal(t, checkout.StatusCompleted, canceled.Status)
	message(t, canceled, checkout.CodeClosed)
	assert.Zero(t, looked.Load(), "nobody took a live attempt over")
}

func TestPlaceOrderIsRetriedUntilItSucceeds(t *testing.T) {
	var mu sync.Mutex
	var tries []string
	w, _ := replica(t, shoptest.REST, store.NewMemory(), nil, func(c *checkout.Config) {
		c.PlaceOrder = func(ctx context.Context, p *checkout.Purchase) error {
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, []string{shoptest.Alice, "north", "morning", "ref_" + p.Attempt.ID}, []string{ucp.Shopper(ctx), p.Place.ID, p.SlotID, p.Reference})
			switch tries = append(tries, p.Order.ID); len(tries) {
			case 1:
				panic("oops")
			case 2:
				return ucp.ErrUndeliverable
			case 3, 4:
				return errors.New("the warehouse is down")
			}
			p.Order.Label = "W-17"
			return nil
		}
	})
	c := w.create(atNorth)
	w.pay(c.ID)
	w.reaches(c, checkout.StatusCompleted)
	done := w.get(c.ID)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, []string{done.Order.ID}, slices.Compact(tries))
	assert.Equal(t, "W-17", done.Order.Label)
	assert.Len(t, w.Provider.Charges(), 1)
	assert.Contains(t, w.log.String(), "the warehouse is down")
}
