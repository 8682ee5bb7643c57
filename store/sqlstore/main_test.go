package sqlstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

const (
	replicaEnv    = "SQLSTORE_TEST_REPLICA"
	replicaWrites = 300
)

func TestMain(m *testing.M) {
	if dsn := os.Getenv(replicaEnv); dsn != "" {
		if err := replica(context.Background(), dsn); err != nil {
			log.Fatal(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// replica is a whole process: it starts, and writes with 64 callers.
func replica(ctx context.Context, dsn string) error {
	db, err := sql.Open(dbtest.Driver(dsn), dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	st, err := sqlstore.New(ctx, db, sqlstore.Options{})
	if err != nil {
		return err
	}
	return share(64, replicaWrites, func() error { return keyedWrite(ctx, st) })
}

func TestProcessesStartAndWriteTogether(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, dsn string) {
		t.Helper()
		const processes = 4
		var g errgroup.Group
		for range processes {
			g.Go(func() error {
				cmd := exec.CommandContext(t.Context(), os.Args[0])
				cmd.Env = append(os.Environ(), replicaEnv+"="+dsn)
				if out, err := cmd.CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, out)
				}
				return nil
			})
		}
		require.NoError(t, g.Wait())
		assert.Equal(t, processes*replicaWrites, carts(t, dbtest.Open(t, dsn)))
	})
}
