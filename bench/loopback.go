package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The servers that are not peers.
const (
	serveUcpkit = "ucpkit"
	serveFloor  = "floor"
)

// serve runs one server in this process, for a parent that loads it. The floor's answer comes on
// standard input.
func serve(name, addr string) {
	var h http.Handler
	switch name {
	case serveUcpkit:
		h = newUcpkit()
	case serveFloor:
		h = newFloor(must(io.ReadAll(os.Stdin)))
	default:
		h = peers[slices.IndexFunc(peers, func(p peer) bool { return p.name == name })].build()
	}
	check(http.ListenAndServe(addr, h))
}

// The cores that a server may use.
const firstCore, bothCores = "0", "0,1"

// process is a running server.
type process struct {
	*exec.Cmd
	url string
}

func startSelf(name string, stdin []byte) process {
	return start(stdin, nil, firstCore, must(os.Executable()), "-serve", name)
}

// start runs a program with an -addr flag, and waits until it listens.
func start(stdin []byte, log io.Writer, cores string, program ...string) process {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	addr := listener.Addr().String()
	check(listener.Close())
	p := process{exec.Command("taskset", slices.Concat([]string{"-c", cores}, program, []string{"-addr", addr})...), "http://" + addr}
	p.Stdin, p.Stdout, p.Stderr = bytes.NewReader(stdin), log, log
	check(p.Start())
	for range 600 {
		if conn, err := net.Dial("tcp", addr); err == nil {
			check(conn.Close())
			return p
		}
		time.Sleep(50 * time.Millisecond)
	}
	p.stop()
	check(fmt.Errorf("%s does not listen", program[0]))
	return p
}

func (p process) stop() {
	_ = p.Process.Kill()
	_ = p.Wait() // It reports the signal.
}

// loaded returns the measurement of a server's microseconds a call, under wrk's load.
func loaded(base string, r request) func() float64 {
	return func() float64 { return 1e6 / wrk(base, r, 32, *load) }
}

var wrkRate = regexp.MustCompile(`Requests/sec:\s+([0-9.]+)`)

// wrk loads a server from the second core, and returns its calls a second. Any error stops the run.
func wrk(base string, r request, connections int, duration time.Duration) float64 {
	var script strings.Builder
	fmt.Fprintf(&script, "wrk.method = %q\nwrk.body = [==[%s]==]\n", r.method, r.body)
	for name, values := range r.header {
		fmt.Fprintf(&script, "wrk.headers[%q] = %q\n", name, values[0])
	}
	path := filepath.Join(scratch(), "load.lua")
	check(os.WriteFile(path, []byte(script.String()), 0o600))
	out, err := exec.Command("taskset", "-c", "1", "wrk", "-t1", "-c"+strconv.Itoa(connections), "--timeout", "10s",
		fmt.Sprintf("-d%.0fs", duration.Seconds()), "-s", path, base+r.path).CombinedOutput()
	rate := wrkRate.FindSubmatch(out)
	if err != nil || rate == nil || bytes.Contains(out, []byte("Non-2xx")) || bytes.Contains(out, []byte("Socket errors")) {
		check(errors.Join(err, fmt.Errorf("wrk: %s", out)))
	}
	return must(strconv.ParseFloat(string(rate[1]), 64))
}
