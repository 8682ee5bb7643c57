package e2e_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestMain(m *testing.M) { example.Main(m) }

const token = "demo-saved"

var wires = []string{shoptest.REST, shoptest.MCP}

var basket = `{"context":{"buyer_address_location":"addr_user_home_01"},` +
	shoptest.Lines("var_butter_valley_dairy_8oz", 1, "var_garlic_3pk", 2, "var_bananas_by_weight", 150) + "}"

// together runs fn n times at once, and returns the answers in order.
func together(t *testing.T, n int, fn func(i int) (shoptest.Response, error)) []shoptest.Response {
	t.Helper()
	answers, start := make([]shoptest.Response, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			var err error
			answers[i], err = fn(i)
			assert.NoError(t, err)
		})
	}
	close(start)
	wg.Wait()
	return answers
}

// count returns how many records of a kind a database holds.
func count(t *testing.T, dsn, kind string) (n int) {
	t.Helper()
	require.NoError(t, dbtest.Open(t, dsn).QueryRow("SELECT count(*) FROM ucp_records WHERE kind = $1", kind).Scan(&n))
	return n
}

// load creates carts without pause, each under a key of its own. It keeps each acknowledged
// answer, and each key whose call failed or was cut off.
type load struct {
	acknowledged, unavailable atomic.Int64

	stop    context.CancelFunc
	workers sync.WaitGroup
	answers sync.Map // key to the body of its answer, or to nil
}

func startLoad(t *testing.T, p *example.Process, workers int) *load {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	l := &load{stop: stop}
	t.Cleanup(l.end)
	for i := range workers {
		agent := p.Agent(wires[i%2], token)
		l.workers.Go(func() {
			for ctx.Err() == nil {
				l.create(t, agent)
			}
		})
	}
	return l
}

func (l *load) create(t *testing.T, agent example.Agent) {
	t.Helper()
	key := uuid.NewString()
	res, err := agent.Try(context.WithoutCancel(t.Context()), "create_cart", shoptest.Args{Key: key, Body: basket})
	if err == nil && res.Code() == "" {
		l.answers.Store(key, res.Body)
		l.acknowledged.Add(1)
		return
	}
	if err == nil {
		assert.Equal(t, http.StatusServiceUnavailable, res.Status, "%s", res.Body)
		assert.NotEmpty(t, res.Header.Get("Retry-After"))
		l.unavailable.Add(1)
	}
	l.answers.Store(key, []byte(nil))
	time.Sleep(100 * time.Millisecond)
}

func (l *load) end() {
	l.stop()
	l.workers.Wait()
}

// grow waits until a counter has risen by n.
func grow(t *testing.T, counter *atomic.Int64, n int64) {
	t.Helper()
	goal := counter.Load() + n
	require.Eventually(t, func() bool { return counter.Load() >= goal }, time.Minute, time.Millisecond)
}

// verify ends the load and retries every key. An acknowledged answer must come again, every cart
// must be whole, and the database must hold one cart for each key.
func (l *load) verify(t *testing.T, p *example.Process, dsn string) {
	t.Helper()
	l.end()
	var keys []string
	for key := range l.answers.Range {
		keys = append(keys, key.(string))
	}
	const workers = 16
	together(t, workers, func(w int) (shoptest.Response, error) {
		agent := p.Agent(wires[w%2], token)
		for i := w; i < len(keys); i += workers {
			retry, err := agent.Try(t.Context(), "create_cart", shoptest.Args{Key: keys[i], Body: basket})
			if err != nil {
				return retry, err
			}
			if first, _ := l.answers.Load(keys[i]); first.([]byte) != nil {
				assert.Equal(t, string(first.([]byte)), string(retry.Body))
			}
			stored, err := agent.Try(t.Context(), "get_cart", shoptest.Args{ID: idOf(retry)})
			if err != nil {
				return stored, err
			}
			assert.Empty(t, retry.Code())
			assert.Equal(t, string(retry.Body), string(stored.Body))
		}
		return shoptest.Response{}, nil
	})
	assert.Equal(t, len(keys), count(t, dsn, "cart"))
	t.Logf("%d keys, of which %d were acknowledged at first", len(keys), l.acknowledged.Load())
}

func idOf(res shoptest.Response) string {
	var c cart.Cart
	_ = ucp.Unmarshal(res.Body, &c) // An unreadable answer has no id, which fails the next call.
	return c.ID
}
