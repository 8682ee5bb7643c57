package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/cart"
)

// grocery returns the path of the example, built from the checkout.
var grocery = sync.OnceValue(func() string {
	path := filepath.Join(scratch(), "grocery")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", path, "./examples/grocery").CombinedOutput(); err != nil {
		check(fmt.Errorf("build the example: %w: %s", err, out))
	}
	return path
})

// startExample runs the example with its log going to the null device, a write for each call.
func startExample(cores string, flags ...string) process {
	return start(nil, nil, cores, append([]string{grocery()}, flags...)...)
}

// guideCart is the grocery guide's five lines.
var guideCart = cartPayload([]string{
	"var_butter_valley_dairy_8oz", "var_garlic_3pk", "var_onion_yellow_single", "var_tomatoes_bella_vista_28oz", "var_pasta_roma_spaghetti_16oz",
})

// updateOf makes a cart on the example, and returns the request that updates it.
func updateOf(example process, wire string) request {
	create := newRequest(wire, &cart.OpCreate.Operation, "", guideCart)
	update := newRequest(wire, &cart.OpUpdate.Operation, create.payload(create.send(example.url))["id"].(string), guideCart)
	update.payload(update.send(example.url))
	return update
}

func compareExample() {
	table("The whole example updating a five-line cart, and each peer creating one, over loopback: µs a call",
		"Wire", "Example", "Peer", "Peer's time", "Ratio", "Share of floor")
	example := startExample(firstCore, "-db", "memory")
	defer example.stop()
	for _, p := range peers {
		if p.example == 0 {
			continue
		}
		update, create := updateOf(example, p.wire), newRequest(p.wire, jobs[0].op, "", jobs[0].payload)
		peer, floor := startSelf(p.name, nil), startSelf(serveFloor, update.send(example.url))
		defer peer.stop()
		defer floor.stop()
		t := medians(*rounds, []func() float64{loaded(example.url, update), loaded(peer.url, create), loaded(floor.url, update)})
		row(p.wire, number(t[0]), p.name, number(t[1]), ratio(t[1]/t[0], p.example), number(100*t[2]/t[0])+"%")
	}
}

// database is a value of the example's -db flag.
type database struct{ name, dsn string }

func databases() []database {
	list := []database{{"memory", "memory"}, {"SQLite", filepath.Join(scratch(), uuid.NewString()+".db")}}
	if url := os.Getenv("UCPKIT_TEST_POSTGRES"); url != "" {
		return append(list, database{"PostgreSQL", url})
	}
	fmt.Println("\nPostgreSQL is left out: UCPKIT_TEST_POSTGRES is not set.")
	return list
}

func timeDurableWrites() {
	all := databases()
	table("The example's five-line cart writes a second over REST, from 64 callers that share its cores",
		"Store", "Create, with a key", "Create", "Update", "One caller, with a key")
	for _, db := range all {
		example := startExample(bothCores, "-db", db.dsn)
		create := func() request { return newRequest(overREST, &cart.OpCreate.Operation, "", guideCart) }
		update := func() request { return updateOf(example, overREST) }
		// Few enough that the memory store does not fill up.
		rates := medians(*rounds, []func() float64{
			writes(example, 64, 5000, create, true), writes(example, 64, 5000, create, false),
			writes(example, 64, 5000, update, false), writes(example, 1, 300, create, true),
		})
		example.stop()
		row(db.name, number(rates[0]), number(rates[1]), number(rates[2]), number(rates[3]))
	}
}

// writes returns the measurement of calls a second, when each caller repeats a request of its own.
func writes(example process, callers int, total int64, own func() request, keyed bool) func() float64 {
	return func() float64 {
		requests := make([]request, callers)
		for i := range requests {
			requests[i] = own()
		}
		var made atomic.Int64
		var wg sync.WaitGroup
		start := time.Now()
		failures := make(chan any, callers)
		for _, r := range requests {
			wg.Go(func() {
				defer func() { failures <- recover() }()
				for made.Add(1) <= total {
					if keyed {
						r.header.Set("Idempotency-Key", uuid.NewString())
					}
					if body := r.send(example.url); !isCart.Match(body) {
						check(fmt.Errorf("a write answered %s", body))
					}
				}
			})
		}
		wg.Wait()
		for range callers {
			if failure := <-failures; failure != nil {
				panic(failure)
			}
		}
		return float64(total) / time.Since(start).Seconds()
	}
}

var isCart = regexp.MustCompile(`^\{"ucp":\{"version":"[0-9-]+","capabilities"`)

var residentKB = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

func soak() {
	const connections, samples = 1000, 5
	example := startExample(firstCore, "-db", "memory")
	defer example.stop()
	update := updateOf(example, overREST)
	table(fmt.Sprintf("%d connections update a cart on the example; any error stops the run", connections), "After", "Resident MB")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range samples {
			time.Sleep((*soakFor - time.Second) / samples)
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", example.Process.Pid))
			if m := residentKB.FindSubmatch(status); m != nil {
				kb, _ := strconv.ParseFloat(string(m[1]), 64)
				row((*soakFor * time.Duration(i+1) / samples).String(), number(kb/1024))
			}
		}
	}()
	rate := wrk(example.url, update, connections, *soakFor)
	<-done
	update.payload(update.send(example.url))
	fmt.Printf("\n%s calls a second, and no error.\n", number(rate))
}
