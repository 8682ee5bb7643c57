package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/ucp"
)

func TestTwoReplicasShareKeysAndCarts(t *testing.T) {
	dsn := dbtest.Postgres(t)
	replicas := []*example.Process{example.Start(t, "-db", dsn), example.Start(t, "-db", dsn)}
	args := shoptest.Args{Key: uuid.NewString(), Body: basket}
	answers := together(t, 64, func(i int) (shoptest.Response, error) {
		return replicas[i%2].Agent(wires[i/2%2], token).Try(t.Context(), "create_cart", args)
	})
	for _, answer := range answers {
		assert.Empty(t, answer.Code())
		assert.Equal(t, string(answers[0].Body), string(answer.Body))
	}
	assert.Equal(t, 1, count(t, dsn, "cart"))

	one, other := replicas[0].Agent(shoptest.REST, token), replicas[1].Agent(shoptest.MCP, token)
	created := one.Call(t, "create_cart", shoptest.Args{Body: basket})
	id := idOf(created)
	assert.Equal(t, string(created.Body), string(other.Call(t, "get_cart", shoptest.Args{ID: id}).Body))
	updated := other.Call(t, "update_cart", shoptest.Args{ID: id, Body: "{" + shoptest.Lines("var_garlic_3pk", 1) + "}"})
	assert.Equal(t, int64(249), shoptest.Result[cart.Cart](t, updated).Totals.Amount(ucp.TotalTotal))
	assert.Equal(t, string(updated.Body), string(one.Call(t, "get_cart", shoptest.Args{ID: id}).Body))
	assert.Empty(t, other.Call(t, "cancel_cart", shoptest.Args{ID: id, Key: uuid.NewString()}).Code())
	assert.Equal(t, ucp.CodeNotFound, one.Call(t, "get_cart", shoptest.Args{ID: id}).Code())
}

func TestKillUnderWriteLoadLosesNothingAndRepeatsNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		p := example.Start(t, "-db", dsn)
		l := startLoad(t, p, 8)
		random := rand.New(rand.NewPCG(9, 20))
		for range 20 {
			grow(t, &l.acknowledged, 10+random.Int64N(20))
			p.Restart()
		}
		l.verify(t, p, dsn)
		assert.Zero(t, l.unavailable.Load())
	})
}

func TestSixtyFourWritersNeverFindSQLiteLocked(t *testing.T) {
	dsn := dbtest.SQLite(t)
	p := example.Start(t, "-db", dsn)
	l := startLoad(t, p, 64)
	grow(t, &l.acknowledged, 640)
	l.verify(t, p, dsn)
	assert.Zero(t, l.unavailable.Load())
	assert.NotContains(t, p.Log(), "locked")
}

func TestAPostgresOutageGives503AndThenRecovers(t *testing.T) {
	db := newCluster(t)
	p := example.Start(t, "-db", db.url)
	l := startLoad(t, p, 8)
	for _, mode := range []string{"fast", "immediate"} {
		grow(t, &l.acknowledged, 50)
		db.run("pg_ctl", "stop", "-m", mode)
		grow(t, &l.unavailable, 24)
		db.start()
	}
	grow(t, &l.acknowledged, 50)
	l.verify(t, p, db.url)
}

// cluster is a PostgreSQL server of the test's own, which it may stop.
type cluster struct {
	t        *testing.T
	dir, url string
	port     int
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	testenv.Postgres(t)
	testenv.Program(t, "initdb")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cluster{t: t, port: listener.Addr().(*net.TCPAddr).Port}
	require.NoError(t, listener.Close())
	c.url = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres", c.port)

	c.dir, err = os.MkdirTemp("", "ucpkit-pg") //nolint:usetesting // The server's user cannot reach into t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(c.dir)) })
	if os.Geteuid() == 0 {
		require.NoError(t, exec.Command("chown", "postgres", c.dir).Run())
	}
	c.run("initdb", "-A", "trust", "-U", "postgres", "--no-sync")
	c.start()
	t.Cleanup(func() { c.run("pg_ctl", "stop", "-m", "immediate") })
	return c
}

func (c *cluster) start() {
	c.run("pg_ctl", "start", "-w", "-l", filepath.Join(c.dir, "log"), "-o", fmt.Sprintf("-p %d -k %s -c listen_addresses=127.0.0.1", c.port, c.dir))
}

func (c *cluster) run(program string, args ...string) {
	args = append([]string{testenv.Program(c.t, program), "-D", filepath.Join(c.dir, "data")}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	out, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "%s", out)
}
