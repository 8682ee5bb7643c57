// Package example runs examples/grocery as a real process, for tests. A package that uses it has
//
//	func TestMain(m *testing.M) { example.Main(m) }
package example

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/internal/shoptest"
)

// patience bounds each wait. It is long because test machines are loaded.
const patience = time.Minute

const dirVariable = "UCPKIT_EXAMPLE_DIR"

// Main runs the tests, and then removes the program that they built.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "ucpkit-example")
	if err == nil {
		err = os.Setenv(dirVariable, dir)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if os.Getenv(dirVariable) == "" {
		return "", errors.New("call example.Main from TestMain")
	}
	path := filepath.Join(os.Getenv(dirVariable), "grocery")
	args := []string{"build", "-buildvcs=false", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "github.com/ucpkit/ucpkit/examples/grocery")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the example: %w\n%s", err, out)
	}
	return path, nil
})

// Command returns the example with those flags, not yet started, in an empty directory. The
// program is built once, with the race detector if the test has it. It is killed when the test ends.
func Command(tb testing.TB, flags ...string) *exec.Cmd {
	tb.Helper()
	path, err := build()
	require.NoError(tb, err)
	dir := tb.TempDir()
	ctx, cancel := context.WithCancel(context.WithoutCancel(tb.Context()))
	tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, flags...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return cmd
}

// Process is a running example. Call Stop, Kill and Restart from the test's goroutine.
type Process struct {
	// URL is its base URL, and Addr the address that it listens on. Both survive a restart.
	URL, Addr string

	tb             testing.TB
	flags          []string
	cmd            *exec.Cmd
	exited         chan error // nil while it is down
	stdout, stderr *shoptest.Log
}

var banner = regexp.MustCompile(`open at (\S+) \(listening on (\S+)\)[^\n]*\n\n.*\n\n`)

// Start runs the example with "-db memory" on a free loopback port, unless the flags say
// otherwise, and returns once it takes calls. If it is up when the test ends, it is stopped.
func Start(tb testing.TB, flags ...string) *Process {
	tb.Helper()
	p := &Process{tb: tb, stderr: new(shoptest.Log), flags: slices.Concat([]string{"-db", "memory", "-addr", "127.0.0.1:0"}, flags)}
	p.URL, p.Addr = p.start()
	p.flags = append(p.flags, "-addr", p.Addr)
	return p
}

func (p *Process) start() (url, addr string) {
	p.tb.Helper()
	cmd, exited := Command(p.tb, p.flags...), make(chan error, 1)
	p.stdout = new(shoptest.Log)
	cmd.Stdout, cmd.Stderr = p.stdout, p.stderr
	require.NoError(p.tb, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() { exited <- cmd.Wait() }()
	p.tb.Cleanup(p.Stop)
	for deadline := time.After(patience); ; {
		select {
		case err := <-exited:
			p.exited = nil
			p.tb.Fatalf("the example ended at start-up: %v\n%s", err, p.logTail())
		case <-deadline:
			p.tb.Fatalf("the example did not start\n%s", p.logTail())
		case <-time.After(5 * time.Millisecond):
			if m := banner.FindStringSubmatch(p.Banner()); m != nil {
				return m[1], m[2]
			}
		}
	}
}

// Stop sends SIGTERM, waits, and fails the test unless the exit is clean. It does nothing to a
// process that is down.
func (p *Process) Stop() {
	p.tb.Helper()
	require.NoError(p.tb, p.end(syscall.SIGTERM), "the example did not stop cleanly\n%s", p.logTail())
}

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() { _ = p.end(syscall.SIGKILL) }

// Restart kills the process if it is up, and starts it again with the same flags and address.
// To keep its data, start it with a -db that is an absolute path or a URL.
func (p *Process) Restart() {
	p.tb.Helper()
	p.Kill()
	p.start()
}

func (p *Process) end(signal os.Signal) error {
	exited := p.exited
	if exited == nil {
		return nil
	}
	p.exited = nil
	defer client.CloseIdleConnections()
	client.CloseIdleConnections()    // A server waits five seconds for a connection that was never used.
	_ = p.cmd.Process.Signal(signal) // If it has ended already, Wait says how.
	select {
	case err := <-exited:
		return err
	case <-time.After(patience):
		return errors.Join(errors.New("it ignored the signal"), p.cmd.Process.Kill())
	}
}

// Banner returns the standard output of the latest start.
func (p *Process) Banner() string { return p.stdout.String() }

// Log returns the standard error of all starts.
func (p *Process) Log() string { return p.stderr.String() }

func (p *Process) logTail() string {
	log := p.Log()
	return log[max(0, len(log)-8000):]
}
