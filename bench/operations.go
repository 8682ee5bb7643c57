package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/client"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

const flatPath = "/simple/mcp"

var exampleFlags = []string{"-db", "memory", "-products", "10000"}

// face is one way to reach the example.
type face struct {
	wire string
	send func(request) []byte
	// typed, if set, makes the timed call. What comes before it still goes through send.
	typed *client.Client
}

func (f face) call(op *ucp.Operation, id, payload string) map[string]any {
	r := newRequest(f.wire, op, id, payload)
	return r.payload(f.send(r))
}

// step is one operation to time.
type step struct {
	name    string
	op      *ucp.Operation
	payload string
	// id makes the resource that it acts on, or is nil.
	id func(face) string
	// prepare returns its call through the typed client.
	prepare func(c *client.Client, payload string) func()
}

func stepOf[Req, Res any](m ucp.Method[Req, Res], size, payload string, id func(face) string) step {
	return step{strings.TrimSuffix(m.Name+", "+size, ", "), &m.Operation, payload, id, func(c *client.Client, payload string) func() {
		req := new(Req)
		check(ucp.Unmarshal([]byte(payload), req))
		return func() { must(client.Call(context.Background(), c, m, req)) }
	}}
}

// latency returns the measurement of the median microseconds from sending a call to having its answer.
func latency(prepare func() (call, verify func())) func() float64 {
	return func() float64 {
		samples := make([]float64, *calls)
		for i := range samples {
			call, verify := prepare()
			start := time.Now()
			call()
			samples[i] = micros(time.Since(start))
			verify()
		}
		return median(samples)
	}
}

func (f face) raw(r request) (call, verify func()) {
	var body []byte
	return func() { body = f.send(r) }, func() { r.payload(body) }
}

func (s step) on(f face) func() float64 {
	return latency(func() (call, verify func()) {
		id, payload := "", s.payload
		if s.id != nil {
			id = s.id(f)
		}
		if f.typed == nil {
			return f.raw(newRequest(f.wire, s.op, id, payload))
		}
		if id != "" {
			payload = strings.Replace(fmt.Sprintf(`{"id":%q,%s`, id, payload[1:]), ",}", "}", 1)
		}
		return s.prepare(f.typed, payload), func() {}
	})
}

func quoted(ids []string) string { return string(must(json.Marshal(ids))) }

// steps returns every operation, small and large. The ids are of variants that are in stock.
func steps(ids []string) []step {
	const payment = `{"payment":{"instruments":[{"id":"1","handler_id":"demo_pay","type":"card","credential":{"type":"token","token":"tok_visa"}}]}}`
	list := []step{
		stepOf(location.OpSearch, "saved", `{}`, nil),
		stepOf(location.OpSearch, "by distance", `{"distance":{"center":{"latitude":41.9,"longitude":-87.6},"max":20000}}`, nil),
		stepOf(location.OpLookup, "1 id", `{"ids":["addr_user_home_01"]}`, nil),
		stepOf(location.OpLookup, "100 ids", `{"ids":`+quoted(append(ids[:99:99], "addr_user_home_01"))+`}`, nil),
		stepOf(catalog.OpSearch, "10 products", `{"query":"organic cheese"}`, nil),
		stepOf(catalog.OpSearch, "100 products", `{"query":"organic cheese","pagination":{"limit":100}}`, nil),
		stepOf(catalog.OpLookup, "1 id", `{"ids":`+quoted(ids[:1])+`}`, nil),
		stepOf(catalog.OpLookup, "100 ids", `{"ids":`+quoted(ids)+`}`, nil),
		stepOf(catalog.OpProduct, "", `{"id":"prod_butter_valley_dairy"}`, nil),
	}
	for _, lines := range []int{5, 100} {
		size := fmt.Sprint(lines, " lines")
		contents := strings.Replace(cartPayload(ids[:lines]), `"postal_code":"60614"`, `"buyer_address_location":"addr_user_home_01"`, 1)
		newCart := func(f face) string { return f.call(&cart.OpCreate.Operation, "", contents)["id"].(string) }
		newCheckout := func(f face) string { return f.call(&checkout.OpCreate.Operation, "", contents)["id"].(string) }
		newOrder := func(f face) string {
			return f.call(&checkout.OpComplete.Operation, newCheckout(f), payment)["order"].(map[string]any)["id"].(string)
		}
		list = append(list,
			stepOf(cart.OpCreate, size, contents, nil), stepOf(cart.OpGet, size, `{}`, newCart),
			stepOf(cart.OpUpdate, size, contents, newCart), stepOf(cart.OpCancel, size, `{}`, newCart),
			stepOf(checkout.OpCreate, size, contents, nil), stepOf(checkout.OpGet, size, `{}`, newCheckout),
			stepOf(checkout.OpUpdate, size, contents, newCheckout), stepOf(checkout.OpComplete, size, payment, newCheckout),
			stepOf(checkout.OpCancel, size, `{}`, newCheckout), stepOf(order.OpGet, size, `{}`, newOrder))
	}
	return list
}

// overStdio starts the example on standard input and output, and returns its face and its end.
func overStdio() (face, func()) {
	cmd := exec.Command(grocery(), append(slices.Clone(exampleFlags), "-stdio", "-token", token, "-addr", "127.0.0.1:0")...)
	in, out := must(cmd.StdinPipe()), bufio.NewReaderSize(must(cmd.StdoutPipe()), 1<<20)
	check(cmd.Start())
	return face{wire: overMCP, send: func(r request) []byte {
		must(io.WriteString(in, r.body+"\n"))
		return must(out.ReadBytes('\n'))
	}}, process{Cmd: cmd}.stop
}

// inStock returns the ids of 100 variants that the example has plenty of.
func inStock(f face) []string {
	var ids []string
	r := newRequest(overREST, &catalog.OpSearch.Operation, "", `{"filters":{"price":{"min":1}},"pagination":{"limit":100}}`)
	var found catalog.SearchResult
	check(ucp.Unmarshal(f.send(r), &found))
	for _, p := range found.Products {
		for _, v := range p.Variants {
			if v.Availability.Buyable() && v.QuantityUnit == nil {
				ids = append(ids, v.ID)
			}
		}
	}
	return ids[:100]
}

// withExample runs fn with the faces of a new example, so that no store grows full.
func withExample(fn func(rest, mcp face, url string)) {
	example := startExample(bothCores, exampleFlags...)
	defer example.stop()
	send := func(r request) []byte { return r.send(example.url) }
	fn(face{wire: overREST, send: send}, face{wire: overMCP, send: send}, example.url)
}

func timeOperations() {
	table("Each operation on the example, one caller over loopback: median µs from call to answer",
		"Call", "REST", "MCP", "MCP on stdio", "client, REST", "client, MCP", "KB")
	var ids []string
	withExample(func(rest, _ face, _ string) { ids = inStock(rest) })
	for _, s := range steps(ids) {
		withExample(func(rest, mcp face, url string) {
			stdio, stop := overStdio()
			defer stop()
			measurements := []func() float64{s.on(rest), s.on(mcp), s.on(stdio)}
			for _, transport := range []client.Transport{client.REST, client.MCP} {
				typed := rest
				typed.typed = must(client.New(context.Background(), url, client.Options{Profile: profile, Token: token, Transport: transport}))
				measurements = append(measurements, s.on(typed))
			}
			cells := []string{s.name}
			for _, t := range medians(min(*rounds, 3), measurements) {
				cells = append(cells, number(t))
			}
			id := ""
			if s.id != nil {
				id = s.id(rest)
			}
			row(append(cells, number(float64(len(rest.send(newRequest(overREST, s.op, id, s.payload))))/1000))...)
		})
	}
	withExample(func(_, mcp face, _ string) { timeFlatTools(mcp, ids) })
}

func timeFlatTools(f face, ids []string) {
	table("The flat tools, likewise", "Call", "µs")
	tool := func(name, arguments string) request {
		return request{header: signedIn()}.callTool(flatPath, name, arguments)
	}
	show := func(name string, r func() request) {
		row(name, number(medians(min(*rounds, 3), []func() float64{latency(func() (call, verify func()) { return f.raw(r()) })})[0]))
	}
	show("ucp_search_products, 10 results", func() request { return tool("ucp_search_products", `{"query":"organic cheese"}`) })
	show("ucp_search_products, 100 within a budget", func() request {
		return tool("ucp_search_products", `{"query":"organic cheese","limit":100,"max_price":7.5}`)
	})
	show("ucp_get_product", func() request { return tool("ucp_get_product", `{"product_id":"var_butter_valley_dairy_8oz"}`) })
	for _, lines := range []int{5, 100} {
		items := `{"items":[{"quantity":1,"product_id":"` + strings.Join(ids[:lines], `"},{"quantity":1,"product_id":"`) + `"}]}`
		create := tool("ucp_create_checkout", items)
		show(fmt.Sprint("ucp_create_checkout, ", lines, " lines"), func() request { return create })
		show(fmt.Sprint("ucp_complete_checkout, ", lines, " lines"), func() request {
			return tool("ucp_complete_checkout", fmt.Sprintf(`{"session_id":%q,"payment_token":"tok_visa"}`, create.payload(f.send(create))["session_id"]))
		})
	}
}
