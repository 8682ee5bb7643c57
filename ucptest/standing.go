package ucptest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/agent"
	codec "github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// standing holds the checks that judge every answer of a transport, whichever check asked for it.
type standing struct {
	w *wire

	http, json, rpc, content, schema, envelope, messages, lines, totals, cleanup *probe
}

func newStanding(w *wire) standing {
	p := func(name string) *probe { return w.probe(w.transport, name) }
	return standing{w, p("http"), p("json"), p("json-rpc"), p("tool-content"), p("schema"), p("envelope"), p("messages"), p("cart-fields"), p("totals"), p("cleanup")}
}

func (s *standing) end(transport string) {
	for _, p := range []*probe{s.http, s.json, s.rpc, s.content, s.schema, s.envelope, s.messages, s.lines, s.totals, s.cleanup} {
		if p.judged || transport == agent.MCP || p != s.rpc && p != s.content {
			p.end()
		}
	}
}

// read takes an answer apart.
func (s *standing) read(x *exchange) {
	x.body, x.flaw = parseStrictly(x.Body)
	if _, broken := errors.AsType[*codec.SyntaxError](x.flaw); broken {
		x.body = node{path: "$"}
	}
	switch {
	case x.overMCP():
		x.payload, x.fault = x.body.get("result", "structuredContent"), x.body.get("error", "data")
	case x.OK():
		x.payload = x.body
	default:
		x.fault = x.body
	}
	x.payload.path, x.fault.path = "$", "$"
}

func (s *standing) judge(call *agent.Call, x *exchange) {
	if !s.judgeWire(x) {
		return
	}
	if x.overMCP() && x.body.get("result").present {
		s.judgeToolResult(x)
	}
	if !x.payload.isObject() {
		s.judgeFaultBody(x)
		return
	}
	if call.Creates && !x.overMCP() && x.id() != "" {
		// The specification does not say whether a replay repeats the status.
		s.http.must(x.Status == http.StatusCreated || call.Key != "" && x.Status == http.StatusOK, x, "A create that makes something answers 201.", x.status(), "201")
	} else {
		s.http.must(x.Status == http.StatusOK, x, "Any other result or business outcome answers 200.", x.status(), "200")
	}
	judgeSchema(s.schema, s.json, x, schemaOf(call.Operation, x), x.payload)
	s.judgeEnvelope(x)
	s.judgeMessages(x)
	if capability := s.w.capabilities[call.Name]; x.id() != "" && (capability == ucp.CapCart || capability == ucp.CapCheckout) {
		judgeTotals(s.totals, x)
		if capability == ucp.CapCart {
			s.judgeCart(x)
		}
	}
}

// judgeWire applies the rules of HTTP, JSON and JSON-RPC, and reports whether there is a JSON object.
func (s *standing) judgeWire(x *exchange) bool {
	s.http.must(x.Status < 500 && x.Status/100 != 3, x, "No request makes the server fail, or is redirected.", x.outcome(), "a status of 2xx or 4xx")
	if x.Status >= 500 || x.Status/100 == 3 {
		return false
	}
	// A gateway may answer for the server, before the request is read.
	gateway := x.hasStatus(http.StatusUnauthorized, http.StatusForbidden)
	mediaType := agent.MediaType(x.Header)
	s.http.judge(demanded(!gateway), mediaType == "application/json" || x.overMCP() && mediaType == "text/event-stream", x,
		"Answers are labelled as JSON.", fact("the Content-Type header", fmt.Sprintf("%q", mediaType)), `"application/json"`)
	if !judgeJSON(s.json, demanded(!gateway), x) {
		return false
	}
	if x.overMCP() {
		failure := x.body.get("error")
		s.rpc.judge(demanded(!gateway), x.body.get("jsonrpc").is("2.0"), x, "An MCP answer is JSON-RPC 2.0.", x.body.get("jsonrpc"), `"2.0"`)
		s.rpc.judge(demanded(x.OK()), x.body.get("id").is(json.Number(x.RPCID)), x, "A JSON-RPC response has its request's id.", x.body.get("id"), x.RPCID)
		s.rpc.judge(demanded(!gateway), failure.present != x.body.get("result").present, x, "A JSON-RPC response has a result or an error, and not both.", failure, "exactly one of the two")
		if failure.isObject() {
			s.rpc.must(failure.get("code").integer() != 0 && failure.get("message").present, x, "A JSON-RPC error has an integer code and a message.", failure.get("code"), "both")
		}
	}
	return true
}

func judgeJSON(p *probe, status Status, x *exchange) bool {
	const rule = "A body is one JSON object, in UTF-8 with no byte order mark."
	repeats, repeated := errors.AsType[codec.Violations](x.flaw)
	for _, v := range repeats {
		p.must(false, x, "No name appears twice in an object: readers disagree on which value counts.", fact(v.Path, "it "+v.Content), "it once")
	}
	switch {
	case x.flaw != nil && !repeated:
		return p.judge(status, false, x, rule, fact("$", x.flaw), "JSON")
	case bytes.HasPrefix(x.Body, []byte("\ufeff")):
		p.must(false, x, rule, fact("$", "a byte order mark"), "none")
	}
	return p.judge(status, x.body.isObject(), x, rule, x.body, "an object")
}

func (s *standing) judgeToolResult(x *exchange) {
	result := x.body.get("result")
	failed := result.get("isError")
	if failed.is(true) && !x.payload.present { // MCP's own way to refuse arguments; the caller judges it.
		return
	}
	if !s.rpc.must(x.payload.isObject(), x, "A tool returns its UCP payload in structuredContent.", result.get("structuredContent"), "an object") {
		return
	}
	s.rpc.judge(demanded(x.ok()), !failed.is(true), x, "Results and business outcomes are not marked isError.", failed, "false, or nothing")
	repeated := slices.ContainsFunc(result.get("content").list(), func(c node) bool { return parse([]byte(c.get("text").text())).is(x.payload.value) })
	s.content.should(repeated, x, "A tool repeats its payload as JSON text in content, which is all that some hosts show the model.", result.get("content"), "a text with the same JSON")
	if promised := s.w.outputs[x.operation]; promised != nil && promised() != nil {
		for _, v := range promised().Validate(mustJSON(x.payload.value)) {
			s.content.judge(demanded(!failed.is(true)), false, x, "A tool's payload fits its own outputSchema, or clients drop it.", x.payload.at(v.Path), v.Content)
		}
	}
}

func (s *standing) judgeFaultBody(x *exchange) {
	if !x.body.get("error").present && (x.overMCP() || x.OK()) {
		return
	}
	described := x.fault.get("code").text() != "" && x.fault.get("content").present || len(x.fault.get("messages").list()) > 0
	s.http.judge(demanded(!x.overMCP() && !x.hasStatus(http.StatusUnauthorized, http.StatusForbidden)), described, x,
		"A protocol fault has a code and a content: in the body on REST, in error.data on MCP.", x.fault.get("code"), "a code and a content")
}

func (s *standing) judgeEnvelope(x *exchange) {
	p, envelope := s.envelope, x.payload.get("ucp")
	if !p.must(envelope.isObject(), x, `Every result has the "ucp" envelope.`, envelope, "an object") {
		return
	}
	p.equal(x, "The envelope has the version in force.", envelope.get("version"), ucp.Version)
	root, listed := s.w.capabilities[x.operation], envelope.get("capabilities")
	if x.refused() {
		p.must(x.code() != "", x, `An outcome with the status "error" says why in an error message.`, x.payload.get("messages"), `a message of type "error"`)
	} else {
		p.must(listed.get(root).where(ucp.Version, "version").present, x, "The envelope lists the operation's capability.", listed.get(root), `[{"version":"`+ucp.Version+`"}]`)
	}
	for _, name := range listed.names() {
		p.must(s.w.extends(name, root, 8), x, "The envelope lists only the operation's capability, and extensions of it that the profile has.", listed.get(name), "nothing")
	}
	if root == ucp.CapCheckout && x.id() != "" {
		p.must(envelope.get("payment_handlers").isObject(), x, "A checkout's envelope has payment_handlers, even if empty.", envelope.get("payment_handlers"), "an object")
	}
}

// extends reports whether the profile leads from a capability to root, in up to that many steps.
func (r *run) extends(name, root string, steps int) bool {
	reached := map[string]bool{name: true}
	for range steps {
		for child := range reached {
			for _, entry := range r.shop.UCP.Capabilities[child] {
				parse(mustJSON(entry.Extends)).walk(func(parent node) { reached[parent.text()] = true })
			}
		}
	}
	// The two halves of a catalog, and of locations, are relevant to each other's operations.
	family := func(name string) string { return strings.TrimSuffix(strings.TrimSuffix(name, ".search"), ".lookup") }
	return reached[root] || r.shop.Offers(name) && family(name) == family(root)
}

func (s *standing) judgeMessages(x *exchange) {
	for _, m := range x.payload.get("messages").list() {
		want, mandated := ucp.GuideMessage(ucp.Code(m.get("code").text()))
		if !mandated {
			continue
		}
		const rule = "The guide's messages are sent word for word: the agent matches them."
		s.messages.equal(x, rule, m.get("content"), want.Content)
		s.messages.equal(x, rule, m.get("type"), string(want.Type))
		if want.Severity != "" {
			s.messages.equal(x, rule, m.get("severity"), string(want.Severity))
			s.messages.equal(x, `A business error sets the status "error".`, x.payload.get("ucp", "status"), "error")
		}
	}
}

func (s *standing) judgeCart(x *exchange) {
	p, link := s.lines, x.payload.get("continue_url")
	// A cancelled cart has nowhere to lead.
	p.must(link.text() != "" || x.operation == "cancel_cart", x, "A cart has a continue_url, where the shopper pays.", link, "a URL")
	ids := map[string]bool{}
	for _, line := range x.payload.get("line_items").list() {
		id, title, picture := line.get("id"), line.get("item", "title"), line.get("item", "image_url")
		p.must(id.text() != "" && !ids[id.text()], x, "Each line has an id of its own.", id, "an id that no other line has")
		ids[id.text()] = true
		p.must(strings.TrimSpace(title.text()) != "", x, "Each line has a title, which is all that the shopper is shown.", title, "a title")
		if p.must(picture.text() != "", x, "Each line has an item.image_url.", picture, "the URL of a picture") {
			s.w.notePicture(x, picture)
		}
	}
}
