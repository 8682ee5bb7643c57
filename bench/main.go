// Command bench measures ucpkit beside its peers, and prints Markdown tables.
//
//	go run -C bench . [flags] [suite ...]
//
// With no suite it runs all but soak. The suites over loopback need Linux, two cores and wrk, and
// the rows for PostgreSQL need the URL of a scratch database in UCPKIT_TEST_POSTGRES.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"time"
)

var (
	rounds  = flag.Int("rounds", 5, "measurements of each thing; the median is shown")
	slice   = flag.Duration("slice", 200*time.Millisecond, "length of one measurement in process")
	calls   = flag.Int("calls", 100, "calls of each operation in one round")
	soakFor = flag.Duration("soak", 5*time.Minute, "length of the soak")
	load    = flag.Duration("load", 2*time.Second, "length of one measurement under load, in whole seconds")
)

type suite struct {
	name string
	run  func()
}

var suites = []suite{
	{"new", timeNew},
	{"peers", compareInProcess},
	{"loopback", compareOverLoopback},
	{"example", compareExample},
	{"operations", timeOperations},
	{"options", timeOptions},
	{"scale", timeScale},
	{"durable", timeDurableWrites},
	{"soak", soak},
}

// scratch returns a directory that lasts for the run.
var scratch = sync.OnceValue(func() string { return must(os.MkdirTemp("", "ucpkit-bench")) })

func main() {
	server := flag.String("serve", "", "run one server, for the suites over loopback")
	addr := flag.String("addr", "", "where that server listens")
	cpuProfile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	if *server != "" {
		serve(*server, *addr)
	}
	defer func() {
		_ = os.RemoveAll(scratch())
		if failure := recover(); failure != nil {
			log.Fatal(failure)
		}
	}()
	if *cpuProfile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*cpuProfile))))
		defer pprof.StopCPUProfile()
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(suites, func(s suite) bool { return s.name == name }) {
			check(fmt.Errorf("there is no suite %q", name))
		}
	}
	fmt.Printf("%s %s/%s, %d cores, medians of %d interleaved rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	for _, s := range suites {
		if slices.Contains(flag.Args(), s.name) || flag.NArg() == 0 && s.name != "soak" {
			s.run()
		}
	}
}

// check ends the run on an error. It panics, so that deferred calls stop the servers first.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
