package checkout_test

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// A request to charge can reach the provider after the provider has said that it never saw it.
func TestAChargeThatArrivesLate(t *testing.T) {
	type late struct {
		world
		c       *checkout.Checkout
		arrive  func()
		refunds chan checkout.Attempt
	}
	start := func(t *testing.T, refunding bool) late {
		t.Helper()
		provider, delayed := new(shoptest.Provider), make(chan *checkout.Charge, 1)
		var first sync.Once
		l := late{refunds: make(chan checkout.Attempt, 8), arrive: func() { _, _ = provider.Charge(t.Context(), <-delayed) }}
		l.world, _ = replica(t, shoptest.REST, store.NewMemory(), provider, func(c *checkout.Config) {
			c.Charge = func(ctx context.Context, c *checkout.Charge) (outcome checkout.Outcome, err error) {
				first.Do(func() { delayed <- c; err = errDown })
				if err != nil {
					return outcome, err
				}
				return provider.Charge(ctx, c)
			}
			if refunding {
				c.Refund = func(_ context.Context, a checkout.Attempt) error { l.refunds <- a; return nil }
			}
		})
		l.c = l.create(atNorth)
		l.pay(l.c.ID)
		l.reaches(l.c, checkout.StatusReady)
		message(t, l.get(l.c.ID), ucp.CodePaymentFailed)
		return l
	}
	unwatched := func(t *testing.T, l late) {
		t.Helper()
		require.Eventually(t, func() bool {
			left, err := l.Store.Due(t.Context(), "checkout_watch", time.Now().Add(24*time.Hour), 1)
			return err == nil && len(left) == 0
		}, patience, tick)
	}

	t.Run("buys the checkout", func(t *testing.T) {
		l := start(t, true)
		l.arrive()
		l.reaches(l.c, checkout.StatusCompleted)
		unwatched(t, l)
		assert.Len(t, l.Provider.Charges(), 1)
		assert.Empty(t, l.refunds)
	})
	t.Run("is one with the retry that overtook it", func(t *testing.T) {
		l := start(t, true)
		l.pay(l.c.ID)
		l.reaches(l.c, checkout.StatusCompleted)
		l.arrive()
		unwatched(t, l)
		assert.Len(t, l.Provider.Charges(), 1)
		assert.Empty(t, l.refunds)
	})
	t.Run("is refunded if other goods were bought", func(t *testing.T) {
		l := start(t, true)
		l.update(l.c.ID, atHome)
		l.pay(l.c.ID)
		l.reaches(l.c, checkout.StatusCompleted)
		l.arrive()
		unwatched(t, l)
		require.Len(t, l.refunds, 1)
		refund := <-l.refunds
		assert.Equal(t, l.Provider.Charges()[1], refund)
		assert.Equal(t, l.c.Total(), refund.Amount)
	})
	t.Run("is logged if the checkout was canceled and nothing refunds", func(t *testing.T) {
		l := start(t, false)
		l.cancel(l.c.ID)
		l.arrive()
		unwatched(t, l)
		assert.Regexp(t, `"ERROR".*refund it by hand.*`+l.Provider.Charges()[0].ID, l.log.String())
		assert.Equal(t, checkout.StatusCanceled, l.get(l.c.ID).Status)
	})
}

func TestAHolderThatWasTakenForDeadStillReportsItsCharge(t *testing.T) {
	st, provider := store.NewMemory(), new(shoptest.Provider)
	entered, proceed := make(chan struct{}), make(chan struct{})
	blind := func(c *checkout.Config) { // Only the holder can learn that it was paid.
		c.FindCharge = func(context.Context, checkout.Attempt) (checkout.Outcome, error) { return checkout.NeverSeen(), nil }
	}
	a, cut := replica(t, shoptest.REST, st, provider, func(c *checkout.Config) {
		blind(c)
		c.Charge = func(ctx context.Context, c *checkout.Charge) (checkout.Outcome, error) {
			close(entered)
			<-proceed
			return provider.Charge(ctx, c)
		}
	})
	b, fresh := replica(t, shoptest.REST, st, provider, blind)
	c := a.create(atNorth)
	var call sync.WaitGroup
	call.Go(func() {
		a.agent.Call(t, "complete_checkout", shoptest.Args{ID: c.ID, Key: rand.Text(), Body: shoptest.Card("tok_good")})
	})
	<-entered
	cut.down.Store(true)
	b.reaches(c, checkout.StatusReady)
	cut.down.Store(false)
	close(proceed)
	call.Wait()
	b.reaches(c, checkout.StatusCompleted)
	assert.Len(t, provider.Charges(), 1)
	assert.Equal(t, 1, distinct("order", cut, fresh))
}
