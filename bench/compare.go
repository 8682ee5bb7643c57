package main

import (
	"fmt"
	"net/http"
	"reflect"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/ucp"
)

// peer is a server to compare with, and the ratios of rates that ucpkit aims for.
type peer struct {
	name, wire                   string
	inProcess, loopback, example float64
	build                        func() http.Handler
}

var peers = []peer{
	{"encoding/json", overREST, 1, 0.9, 0.6, newBare},
	{"with jsonschema", overREST, 12, 9, 0, newValidating},
	{"mcp-go", overMCP, 4, 2.5, 2, newMCPGo},
	{"go-sdk", overMCP, 15, 10, 7, newGoSDK},
}

func peersOn(wire string) []peer {
	if wire == overREST {
		return peers[:2]
	}
	return peers[2:]
}

// job is one call that every server gets.
type job struct {
	name    string
	op      *ucp.Operation
	payload string
}

var jobs = []job{
	{"create_cart, 5 lines", &cart.OpCreate.Operation, cartPayload(shelfIDs(5))},
	{"create_cart, 100 lines", &cart.OpCreate.Operation, cartPayload(shelfIDs(100))},
	{"search_catalog, 10 products", &catalog.OpSearch.Operation, `{"query":"salted butter","context":{"postal_code":"60614"}}`},
}

// requireSamePayload stops the run unless a peer answers r as ucpkit does.
func requireSamePayload(r request, ours http.Handler, p peer) {
	want, got := r.payload(r.answer(ours)), r.payload(r.answer(p.build()))
	if !reflect.DeepEqual(want, got) {
		check(fmt.Errorf("%s answers %v, and ucpkit %v", p.name, got, want))
	}
}

// compare prints a table for each wire. Its measure function returns the microseconds that a call
// takes on ucpkit, the wire's two peers and the floor.
func compare(title string, target func(peer) float64, measure func(r request, on []peer, canned []byte) []float64) {
	ours := newUcpkit()
	for _, wire := range []string{overREST, overMCP} {
		on := peersOn(wire)
		table(wire+", "+title+": µs a call, and ucpkit's rate over the peer's",
			"Call", "ucpkit", on[0].name, "Ratio", on[1].name, "Ratio", "Floor", "Share of floor")
		for _, j := range jobs {
			r := newRequest(wire, j.op, "", j.payload)
			requireSamePayload(r, ours, on[0])
			requireSamePayload(r, ours, on[1])
			t := measure(r, on, r.answer(ours))
			row(j.name, number(t[0]), number(t[1]), ratio(t[1]/t[0], target(on[0])), number(t[2]), ratio(t[2]/t[0], target(on[1])),
				number(t[3]), number(100*t[3]/t[0])+"%")
		}
	}
}

func compareInProcess() {
	compare("in process", func(p peer) float64 { return p.inProcess }, func(r request, on []peer, canned []byte) []float64 {
		var measurements []func() float64
		for _, h := range []http.Handler{newUcpkit(), on[0].build(), on[1].build(), newFloor(canned)} {
			measurements = append(measurements, timed(r.repeat(h)))
		}
		return medians(*rounds, measurements)
	})
}

func compareOverLoopback() {
	compare("over loopback", func(p peer) float64 { return p.loopback }, func(r request, on []peer, canned []byte) []float64 {
		var measurements []func() float64
		for _, name := range []string{serveUcpkit, on[0].name, on[1].name, serveFloor} {
			server := startSelf(name, canned)
			defer server.stop()
			measurements = append(measurements, loaded(server.url, r))
		}
		return medians(*rounds, measurements)
	})
}
