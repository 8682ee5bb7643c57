package ucpkit_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

var keyed = shoptest.Args{Key: key, Body: oneButter}

// link is one replica's connection to a store, which can be cut.
type link struct {
	store.Store
	cut atomic.Bool
	// deaf makes commits land, but report failure.
	deaf atomic.Bool
}

var errCut = errors.New("connection refused")

func (l *link) Get(ctx context.Context, k store.Key) (store.Record, error) {
	if l.cut.Load() {
		return store.Record{}, errCut
	}
	return l.Store.Get(ctx, k)
}

func (l *link) Commit(ctx context.Context, writes ...store.Write) error {
	if l.cut.Load() {
		return errCut
	}
	err := l.Store.Commit(ctx, writes...)
	if l.deaf.Load() {
		return errCut
	}
	return err
}

// engineShop returns a shop on the engine that counts its commits, and runs pricing in each write.
func engineShop(t *testing.T, st store.Store, commits *atomic.Int64, pricing func()) *shoptest.Shop {
	t.Helper()
	return shoptest.NewShop(t, st, func(c *cart.Config) {
		price := c.Price
		c.Price = func(ctx context.Context, hint ucp.Hint, ids []string) (map[string]cart.Offer, error) {
			pricing()
			return price(ctx, hint, ids)
		}
		c.OnChange = func(context.Context, cart.Change) { commits.Add(1) }
	})
}

func TestIDEM02_03_ARetryOnEitherWireGetsTheStoredBytes(t *testing.T) {
	m := new(careless)
	rest, log := serve(t, shoptest.REST, m, store.NewMemory())
	mcp := rest
	mcp.Wire = shoptest.MCP

	first := rest.Call(t, "create_cart", keyed)
	require.Equal(t, http.StatusCreated, first.Status)
	again := rest.Call(t, "create_cart", keyed)
	assert.Equal(t, http.StatusCreated, again.Status)
	assert.Equal(t, first.Body, again.Body)
	respelt := shoptest.Args{Key: key, Body: `{ "buyer": null, "line_items": [{"quantity": 1.0, "item": {"id": "b\u0075tter"}}] }`}
	assert.Equal(t, first.Body, mcp.Call(t, "create_cart", respelt).Body)
	assert.Contains(t, log.String(), "replayed=true")

	for _, other := range []string{`{"line_items":[]}`, strings.Replace(oneButter, "{", `{"x":1,`, 1)} {
		conflict := mcp.Call(t, "create_cart", shoptest.Args{Key: key, Body: other})
		assert.Equal(t, [2]int{http.StatusConflict, -32000}, [2]int{conflict.Status, conflict.RPCCode})
	}
	assert.Equal(t, int64(1), m.writes.Load())

	id := shoptest.Result[cart.Cart](t, first).ID
	assert.Empty(t, rest.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}).Code(), "each operation has its own keys")
	assert.Empty(t, mcp.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: key}).Code(), "a replayed cancel shows the cart again")
	assert.Equal(t, ucp.CodeIdempotencyConflict, rest.Call(t, "cancel_cart", shoptest.Args{ID: "other", Key: key}).Code())
}

func TestIDEM01_AKeyIsScopedAndLasts48Hours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handed := map[string]bool{}
		m := &careless{write: func(ctx context.Context, _ *cart.Cart) error {
			handed[ucp.CallFrom(ctx).IdempotencyKey] = true
			return nil
		}}
		alice, _ := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) {
			o.Platforms = append(o.Platforms, ucp.Platform{Profile: "https://other.example/p"})
		})
		elsewhere := alice
		elsewhere.Profile = "https://other.example/p"
		first := alice.Call(t, "create_cart", keyed).Body
		assert.NotEqual(t, first, alice.As(shoptest.Bob).Call(t, "create_cart", keyed).Body)
		assert.NotEqual(t, first, elsewhere.Call(t, "create_cart", keyed).Body)
		assert.Len(t, handed, 3)

		time.Sleep(48*time.Hour - time.Second)
		assert.Equal(t, first, alice.Call(t, "create_cart", keyed).Body)
		time.Sleep(time.Second)
		assert.NotEqual(t, first, alice.Call(t, "create_cart", keyed).Body)
	})
}

func TestAKeyIsRequiredOnCancelAndIgnoredOnReads(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		agent, _ := serve(t, wire, new(careless), store.NewMemory())
		id := shoptest.Result[cart.Cart](t, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter})).ID
		for _, bad := range []string{"", "short", strings.Repeat("k", 256)} {
			res := agent.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: bad})
			assert.Equal(t, http.StatusBadRequest, res.Status)
			assert.Contains(t, string(res.Body), "22 to 255")
			assert.Empty(t, agent.Call(t, "get_cart", shoptest.Args{ID: id, Key: bad}).Code())
		}
	})
}

func TestConcurrentDuplicatesWaitForTheFirstAndNeverRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The write outlasts several leases, so its holder must renew them.
		m := spoil(func(*cart.Cart) { time.Sleep(10 * time.Second) })
		st := store.NewMemory()
		one, _ := serve(t, shoptest.REST, m, st)
		two, _ := serve(t, shoptest.MCP, m, st)
		hasty, _ := serve(t, shoptest.REST, m, st, func(o *ucpkit.Options) { o.Limits.Timeout = 5 * time.Second })

		bodies := make([]string, 16)
		var wg sync.WaitGroup
		for i := range bodies {
			wg.Go(func() { bodies[i] = string([]shoptest.Agent{one, two}[i%2].Call(t, "create_cart", keyed).Body) })
		}
		synctest.Wait()
		late := hasty.Call(t, "create_cart", keyed)
		assert.Equal(t, http.StatusServiceUnavailable, late.Status)
		assert.Equal(t, "1", late.Header.Get("Retry-After"))
		wg.Wait()
		assert.Equal(t, int64(1), m.writes.Load())
		for _, body := range bodies {
			assert.Equal(t, bodies[0], body)
			assert.Contains(t, body, "gid://shop/Cart/")
		}
	})
}

func TestAFailureFreesTheKeyOnlyWhenNothingCanHaveHappened(t *testing.T) {
	for name, c := range map[string]struct {
		fail  func(context.Context) error
		first ucp.Code
		freed bool
	}{
		"unavailable":   {func(context.Context) error { return ucp.Unavailable(errCut) }, ucp.CodeUnavailable, true},
		"expired token": {func(context.Context) error { return ucp.ErrInvalidToken }, ucp.CodeIdentityRequired, true},
		"error":         {func(context.Context) error { return errCut }, ucp.CodeInternal, false},
		"panic":         {func(context.Context) error { panic("midway") }, ucp.CodeInternal, false},
		"timeout":       {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, ucp.CodeOutcomeUnknown, false},
	} {
		for _, deduplicates := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				m := &careless{write: func(ctx context.Context, _ *cart.Cart) error { return c.fail(ctx) }}
				agent, _ := serve(t, shoptest.REST, m, store.NewMemory(), func(o *ucpkit.Options) { o.Backend.Deduplicates = deduplicates })
				first := agent.Call(t, "create_cart", keyed)
				m.write = nil
				if !c.freed {
					assert.Equal(t, ucp.CodeIdempotencyConflict, agent.Call(t, "create_cart", shoptest.Args{Key: key, Body: `{"line_items":[]}`}).Code(), name)
				}
				retry := agent.Call(t, "create_cart", keyed)
				if !deduplicates {
					assert.Equal(t, c.first, first.Code(), name)
				}
				if c.freed || deduplicates {
					assert.Equal(t, http.StatusCreated, retry.Status, name)
				} else {
					assert.Equal(t, string(first.Body), string(retry.Body), name)
					assert.Equal(t, int64(1), m.writes.Load(), name)
				}
			})
		}
	}
}

func TestADeadHoldersKeyKeepsTheFailureOfAMerchantsOwnWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := store.NewMemory()
		dying := &link{Store: st}
		m := spoil(func(*cart.Cart) { dying.cut.Store(true) })
		first, _ := serve(t, shoptest.REST, m, dying)
		second, _ := serve(t, shoptest.REST, m, st)
		assert.Equal(t, ucp.CodeOutcomeUnknown, first.Call(t, "create_cart", keyed).Code())

		start := time.Now()
		assert.Equal(t, ucp.CodeOutcomeUnknown, second.Call(t, "create_cart", keyed).Code())
		assert.Less(t, time.Since(start), 4*time.Second)
		assert.Equal(t, int64(1), m.writes.Load())
	})
}

func TestAHolderTakenForDeadCommitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := store.NewMemory()
		stalled := &link{Store: st}
		var commits atomic.Int64
		first, _ := serve(t, shoptest.REST, engineShop(t, stalled, &commits, func() {
			stalled.cut.Store(true)
			time.Sleep(10 * time.Second)
			stalled.cut.Store(false)
		}), stalled)
		second, _ := serve(t, shoptest.REST, engineShop(t, st, &commits, func() {}), st)

		late := make(chan shoptest.Response)
		go func() { late <- first.Call(t, "create_cart", keyed) }()
		synctest.Wait()
		start := time.Now()
		taken := second.Call(t, "create_cart", keyed)
		assert.Equal(t, http.StatusCreated, taken.Status)
		assert.Less(t, time.Since(start), 4*time.Second)
		assert.Equal(t, taken.Body, (<-late).Body)
		assert.Equal(t, int64(1), commits.Load())
	})
}

func TestAStoreThatIsDownGives503AndRunsNothing(t *testing.T) {
	shoptest.EachWire(t, func(t *testing.T, wire string) {
		m, st := new(careless), &link{Store: store.NewMemory()}
		agent, _ := serve(t, wire, m, st)
		st.cut.Store(true)
		for _, args := range []shoptest.Args{keyed, {Body: oneButter}} {
			res := agent.Call(t, "create_cart", args)
			assert.Equal(t, http.StatusServiceUnavailable, res.Status)
			assert.Equal(t, "1", res.Header.Get("Retry-After"))
		}
		assert.Zero(t, m.writes.Load())
		st.cut.Store(false)
		assert.Empty(t, agent.Call(t, "create_cart", keyed).Code())
	})
}

func TestACommitThatLandsUnheardCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := &link{Store: store.NewMemory()}
		var commits, runs atomic.Int64
		agent, _ := serve(t, shoptest.REST, engineShop(t, st, &commits, func() {
			runs.Add(1)
			st.deaf.Store(true)
			time.Sleep(1500 * time.Millisecond) // A renewal lands unheard too.
			st.deaf.Store(false)
			time.Sleep(1 * time.Second)
			st.deaf.Store(true)
		}), st)
		first := agent.Call(t, "create_cart", keyed)
		assert.Equal(t, http.StatusCreated, first.Status)
		st.deaf.Store(false)
		assert.Equal(t, first.Body, agent.Call(t, "create_cart", keyed).Body)
		assert.Equal(t, [2]int64{1, 1}, [2]int64{runs.Load(), commits.Load()})
	})
}

func TestACallerHangingUpDoesNotAbortAWrite(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	m := &careless{write: func(ctx context.Context, _ *cart.Cart) error { hangUp(); return ctx.Err() }}
	agent, _ := serve(t, shoptest.REST, m, store.NewMemory())
	agent.Send(t, agent.Request("create_cart", keyed).WithContext(ctx))
	assert.Equal(t, http.StatusCreated, agent.Call(t, "create_cart", keyed).Status)
	assert.Equal(t, int64(1), m.writes.Load())
}

func TestAWriteWithNoKeyThatTimesOutDoesNotInviteARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &careless{write: func(ctx context.Context, _ *cart.Cart) error { <-ctx.Done(); return ctx.Err() }}
		agent, _ := serve(t, shoptest.REST, m, store.NewMemory())
		assert.Equal(t, ucp.CodeOutcomeUnknown, agent.Call(t, "create_cart", shoptest.Args{Body: oneButter}).Code())
	})
}

func TestAnOutageBeforeTheMerchantRunsLeavesTheKeyFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, st := new(careless), &link{Store: store.NewMemory()}
		outages := 1
		agent, _ := serve(t, shoptest.REST, m, st, func(o *ucpkit.Options) {
			o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler {
				return func(ctx context.Context, req any) (any, error) {
					if outages--; outages == 0 {
						st.cut.Store(true)
						return nil, ucp.Unavailable(errCut)
					}
					return next(ctx, req)
				}
			}}
		})
		assert.Equal(t, ucp.CodeUnavailable, agent.Call(t, "create_cart", keyed).Code())
		time.Sleep(time.Minute)
		st.cut.Store(false)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusCreated, agent.Call(t, "create_cart", keyed).Status)
	})
}
