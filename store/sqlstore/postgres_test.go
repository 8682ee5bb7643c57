package sqlstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

// statistic queries a counter, once the closed sessions have reported theirs.
func statistic(t *testing.T, dsn, query string) int {
	t.Helper()
	db := dbtest.Open(t, dsn)
	const sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"
	for number(t, db, sessions) > 1 {
		time.Sleep(10 * time.Millisecond)
	}
	return number(t, db, query)
}

// proxy stands between a pool and a fresh database, to break their connections.
type proxy struct {
	direct, dsn string
	dialled     atomic.Int32
	down        atomic.Bool // refuses connections
	// fate, if set, decides about each message to the server.
	fate atomic.Pointer[func(message []byte) fate]

	mu    sync.Mutex
	conns []net.Conn
}

type fate int

const (
	pass fate = iota
	swallow
	passThenCut
)

func newProxy(t *testing.T) *proxy {
	t.Helper()
	p := &proxy{direct: dbtest.Postgres(t)}
	u, err := url.Parse(p.direct)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	target := u.Host
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	p.dsn = u.String()
	t.Cleanup(func() { _ = listener.Close(); p.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client, target)
		}
	}()
	return p
}

func (p *proxy) connect(client net.Conn, target string) {
	p.dialled.Add(1)
	if p.down.Load() {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = append(p.conns, client, server)
	go p.relay(client, server, true)
	go p.relay(server, client, false)
}

func (p *proxy) relay(from, to net.Conn, toServer bool) {
	defer to.Close()
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		verdict := pass
		if decide := p.fate.Load(); decide != nil && toServer {
			verdict = (*decide)(buf[:n])
		}
		if verdict == passThenCut {
			_ = from.Close()
		}
		if verdict != swallow {
			_, _ = to.Write(buf[:n])
		}
	}
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		_ = c.Close()
	}
}

func (p *proxy) on(text string, f fate) {
	decide := func(message []byte) fate {
		if bytes.Contains(message, []byte(text)) {
			return f
		}
		return pass
	}
	p.fate.Store(&decide)
}

func TestAThousandCallersUseTwoConnections(t *testing.T) {
	p := newProxy(t)
	db := dbtest.Open(t, p.dsn)
	st := open(t, db)
	require.NoError(t, share(1000, 3000, func() error { return keyedWrite(t.Context(), st) }))
	assert.Equal(t, 3000, carts(t, db))
	assert.LessOrEqual(t, p.dialled.Load(), int32(2))
}

func TestPostgresRecoversFromARestart(t *testing.T) {
	p := newProxy(t)
	ctx, st := t.Context(), open(t, dbtest.Open(t, p.dsn))
	busy := func() error { return share(16, 64, func() error { return keyedWrite(ctx, st) }) }
	require.NoError(t, busy())

	p.cut()
	require.NoError(t, st.Commit(ctx, cart("a").Put()), "the dead connections in the pool reached a caller")
	require.NoError(t, busy())

	p.down.Store(true)
	p.cut()
	err := st.Commit(ctx, cart("b").Put())
	require.Error(t, err)
	require.NotErrorIs(t, err, store.ErrConflict)
	_, err = st.Get(ctx, cart("a").Key)
	require.Error(t, err, "an outage must not read as absent")

	p.down.Store(false)
	require.NoError(t, busy())
	assert.True(t, exists(t, st, "a"))
	assert.False(t, exists(t, st, "b"))
}

// Tried again, the write would conflict with itself, and ErrConflict promises that nothing was written.
func TestALostAnswerToCommitIsNoConflict(t *testing.T) {
	p := newProxy(t)
	st := open(t, dbtest.Open(t, p.dsn))
	p.on("COMMIT\x00", passThenCut)
	err := st.Commit(t.Context(), cart("a").Put())
	require.Error(t, err)
	require.NotErrorIs(t, err, store.ErrConflict)
	p.fate.Store(nil)
	require.Eventually(t, func() bool { return exists(t, st, "a") }, 10*time.Second, 10*time.Millisecond)
}

func TestAHungPostgresHoldsNobody(t *testing.T) {
	p := newProxy(t)
	db := dbtest.Open(t, p.dsn)
	st := open(t, db)
	hasty, err := sqlstore.New(t.Context(), db, sqlstore.Options{Timeout: 100 * time.Millisecond})
	require.NoError(t, err)
	p.on("", swallow)

	for name, call := range map[string]func(context.Context, store.Store) error{
		"Commit": func(ctx context.Context, st store.Store) error { return st.Commit(ctx, cart("a").Put()) },
		"Get":    func(ctx context.Context, st store.Store) error { _, err := st.Get(ctx, cart("a").Key); return err },
		"Due":    func(ctx context.Context, st store.Store) error { _, err := st.Due(ctx, "", time.Now(), 1); return err },
		"Sweep":  func(ctx context.Context, st store.Store) error { _, err := st.Sweep(ctx, 1); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		start := time.Now()
		require.ErrorIs(t, call(ctx, st), context.DeadlineExceeded, name)
		require.Error(t, call(t.Context(), hasty), name)
		require.Less(t, time.Since(start), 8*time.Second, name)
		cancel()
	}
	p.fate.Store(nil)
	require.NoError(t, keyedWrite(t.Context(), st))
}

func TestAFrozenReplicaLosesItsLocks(t *testing.T) {
	t.Parallel()
	p := newProxy(t)
	frozen, err := sqlstore.New(t.Context(), dbtest.Open(t, p.dsn), sqlstore.Options{Timeout: time.Hour})
	require.NoError(t, err)
	db := dbtest.Open(t, p.direct)
	other := open(t, db)
	p.on("COMMIT\x00", swallow)
	result := commitLater(t.Context(), frozen, cart("a").Put())
	for number(t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL") == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	require.NoError(t, other.Commit(t.Context(), cart("a").Put()))
	require.Error(t, <-result)
}

func TestContractUnderOtherSettings(t *testing.T) {
	t.Parallel()
	u, err := url.Parse(dbtest.Postgres(t))
	require.NoError(t, err)
	q := u.Query()
	q.Set("default_transaction_isolation", "serializable")
	q.Set("default_query_exec_mode", "simple_protocol") // as behind a transaction pooler
	u.RawQuery = q.Encode()
	contract(t, replicas{open(t, dbtest.Open(t, u.String())), open(t, dbtest.Open(t, u.String()))})
}

// A plan that was cached while the table was small must not read all of it once it has grown.
func TestPostgresKeepsToTheIndexAsTheTableGrows(t *testing.T) {
	dsn := dbtest.Postgres(t)
	db := dbtest.Open(t, dsn)
	db.SetMaxOpenConns(1)
	ctx, st := t.Context(), open(t, db)
	use := func(times int) {
		for range times {
			require.NoError(t, share(64, 64, func() error { _, err := st.Get(ctx, cart(rand.Text()).Key); return err }))
			require.NoError(t, keyedWrite(ctx, st))
			require.NoError(t, st.Commit(ctx, cart("absent").Delete()))
			_, err := st.Due(ctx, "cart", time.Now(), 10)
			require.NoError(t, err)
			_, err = st.Sweep(ctx, 10)
			require.NoError(t, err)
		}
	}
	run(t, db, "ALTER TABLE ucp_records SET (autovacuum_enabled = false)")
	use(1)
	run(t, db, "VACUUM ANALYZE ucp_records")
	use(10)
	const rows = 20_000
	run(t, db, fmt.Sprintf("INSERT INTO ucp_records (kind, id, version, owner, value) SELECT 'old', int4send(n), 1, '', '' FROM generate_series(1, %d) n", rows))
	use(3)
	require.NoError(t, db.Close())
	require.Less(t, statistic(t, dsn, "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'ucp_records'"), rows)
}
