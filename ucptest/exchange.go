package ucptest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/ucp"
)

// wire is the part of a run that goes over one transport.
type wire struct {
	*run
	transport    string
	conns        map[string]*agent.Conn // by operation
	capabilities map[string]string      // by operation
	standing     standing
	outputs      map[string]func() *schema // what tools/list promises, by tool

	accounts []*account
	stores   []node
	baskets  []*basket
	made     []*agent.Call // the cancellations that are owed
}

// wires returns one for each transport that the shopping service has.
func (r *run) wires() []*wire {
	var all []*wire
	conns := map[[2]string]*agent.Conn{}
	connect := func(service, transport string) *agent.Conn {
		endpoint, _ := r.shop.Endpoint(service, transport) // The profile's check reports a bad one.
		key := [2]string{transport, endpoint}
		if conns[key] == nil && endpoint != "" {
			conns[key] = r.agent.Connect(transport, endpoint)
			r.web.own(endpoint)
		}
		return conns[key]
	}
	for _, transport := range []string{agent.REST, agent.MCP} {
		if connect(agent.Shopping, transport) == nil {
			continue
		}
		w := &wire{run: r, transport: transport, conns: map[string]*agent.Conn{}, capabilities: map[string]string{}, outputs: map[string]func() *schema{}}
		for _, row := range standard.Rows() {
			if service := r.shop.ServiceOf(row.Capability); r.shop.Offers(row.Capability) {
				w.conns[row.Name] = cmp.Or(connect(service, transport), connect(service, agent.REST), connect(service, agent.MCP))
				w.capabilities[row.Name] = row.Capability
			}
		}
		w.standing = newStanding(w)
		all = append(all, w)
	}
	if len(all) == 0 {
		r.giveUp("the profile has no REST or MCP endpoint that can be called")
	}
	return all
}

// check runs one check, and cancels what it made: a shop may keep only one cart per shopper.
func (w *wire) check(name string, body func(*probe)) {
	if name != "tools" || w.transport == agent.MCP {
		w.run.check(w.transport, name, func(p *probe) {
			defer w.cleanUp()
			body(p)
		})
	}
}

// close ends the checks that stood over every answer, and the MCP sessions.
func (w *wire) close() {
	if w.standing.http.judged || len(w.standing.http.result.Findings) > 0 {
		w.standing.end(w.transport)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), requestTimeout)
	defer cancel()
	for _, conn := range w.conns {
		if conn != nil {
			_ = conn.Close(ctx) // A session that stays open expires.
		}
	}
}

// offers skips the check unless the shop has the operation.
func (w *wire) offers(p *probe, op *ucp.Operation) bool {
	if w.conns[op.Name] == nil {
		p.skip("the profile does not offer %s", op.Name)
	}
	return w.conns[op.Name] != nil
}

// exchange is a request and its answer. Without an answer, Response is nil, and no rule applies.
type exchange struct {
	*agent.Response
	operation string
	// body is the whole JSON. Payload is the result or refusal, and fault the body of a protocol
	// fault; on MCP those are structuredContent and error.data.
	body, payload, fault node
	// flaw is what keeps the body from being sound JSON.
	flaw error
}

func (x *exchange) status() node {
	if x.Response == nil {
		return node{}
	}
	return fact("HTTP status", x.Status)
}

func (x *exchange) hasStatus(statuses ...int) bool {
	return x.Response != nil && slices.Contains(statuses, x.Status)
}

func (x *exchange) overMCP() bool { return x.Response != nil && x.RPCID != "" }

// refused reports a business outcome, and ok a success.
func (x *exchange) refused() bool { return x.payload.get("ucp", "status").is("error") }
func (x *exchange) ok() bool      { return x.payload.isObject() && !x.refused() }

// id is that of the resource in the answer, or "".
func (x *exchange) id() string { return x.payload.get("id").text() }

func (x *exchange) message(code ucp.Code) node {
	return x.payload.get("messages").where(string(code), "code")
}

// code is the fault's, or that of the first error among the messages.
func (x *exchange) code() ucp.Code {
	return ucp.Code(cmp.Or(x.fault.get("code").text(),
		x.fault.get("messages").where("error", "type").get("code").text(),
		x.payload.get("messages").where("error", "type").get("code").text()))
}

// outcome sums the answer up.
func (x *exchange) outcome() node {
	text := "HTTP " + x.status().String()
	if rpc := x.body.get("error", "code"); x.overMCP() && rpc.present {
		text += ", JSON-RPC error " + rpc.String()
	}
	switch {
	case x.ok():
		text += ", a success"
	case x.refused():
		text += ", the refusal " + strconv.Quote(string(x.code()))
	case x.code() != "":
		text += ", the fault " + strconv.Quote(string(x.code()))
	}
	return fact("the outcome", text)
}

// succeeded demands a success.
func (p *probe) succeeded(x *exchange, rule string) bool {
	return p.must(x.ok(), x, rule, x.outcome(), "a success")
}

// newCall returns a call. It has an idempotency key only if the guide's agent would send one, or
// it is a checkout's.
func (w *wire) newCall(token ucp.Secret, op *ucp.Operation, id string, payload object) *agent.Call {
	call := &agent.Call{Operation: op, ID: id, Token: token, Payload: mustJSON(payload)}
	if op.KeyRequired || op.Mutates && w.capabilities[op.Name] == ucp.CapCheckout {
		call.Key = uuid.NewString()
	}
	return call
}

func (w *wire) call(token ucp.Secret, op *ucp.Operation, id string, payload object) *exchange {
	return w.do(w.newCall(token, op, id, payload))
}

// do makes a call, and applies the standing rules to its answer.
func (w *wire) do(call *agent.Call) *exchange {
	if w.stopped() || w.conns[call.Name] == nil {
		return new(exchange)
	}
	return w.force(call)
}

// force is do even when the run has stopped.
func (w *wire) force(call *agent.Call) *exchange {
	ctx, conn := w.ctx, w.conns[call.Name]
	if call.Mutates { // An interrupted write would leave a cart whose id we never learn.
		ctx = context.WithoutCancel(ctx)
	}
	x := w.send(ctx, call.Name, conn, func(ctx context.Context) (*agent.Response, error) { return conn.Do(ctx, call) })
	if x.Response == nil {
		return x
	}
	w.standing.read(x)
	w.track(call, x)
	if !w.admit(call, x) {
		return new(exchange)
	}
	w.standing.judge(call, x)
	return x
}

const (
	requestTimeout = 30 * time.Second
	longestWait    = 10 * time.Second
	maxSilences    = 3
)

// send sends a request, again if the server asks for patience.
func (w *wire) send(ctx context.Context, operation string, conn *agent.Conn, request func(context.Context) (*agent.Response, error)) *exchange {
	for attempt := 1; ; attempt++ {
		bounded, cancel := context.WithTimeout(ctx, requestTimeout)
		start := time.Now()
		res, err := request(bounded)
		cancel()
		if err != nil {
			w.silence(operation, conn, err)
			return new(exchange)
		}
		wait := max(agent.RetryAfter(res.Header), time.Second)
		busy := res.Status == http.StatusTooManyRequests || res.Status == http.StatusServiceUnavailable && res.Header.Get("Retry-After") != ""
		if busy && attempt < 4 && wait <= longestWait {
			select {
			case <-time.After(wait):
				continue
			case <-ctx.Done():
			}
		}
		if res.Status == http.StatusTooManyRequests {
			w.giveUp("the server keeps answering 429; raise its rate limit for these accounts")
			return new(exchange)
		}
		key := timed{operation, conn.Transport}
		w.timings[key] = append(w.timings[key], time.Since(start))
		return &exchange{Response: res, operation: operation}
	}
}

// silence reports a request that got no answer.
func (w *wire) silence(operation string, conn *agent.Conn, err error) {
	if _, network := errors.AsType[*agent.NetworkError](err); w.stopped() || !network && !errors.Is(err, agent.ErrTooLarge) || !w.admitted {
		w.giveUp("%s over %s: %v", operation, conn.Transport, err)
		return
	}
	x := unanswered(conn.URL)
	if failure, ok := errors.AsType[*agent.NetworkError](err); ok {
		x.Request, x.Sent = failure.Request, failure.Sent
	}
	x.operation = operation
	w.standing.http.must(false, x, "Every request gets a whole answer, within 30 s and 8 MiB.", fact("the connection", err), "an answer")
	if w.silences++; w.silences == maxSilences {
		w.giveUp("the server has stopped answering")
	}
}

// admit ends the run, and returns false, if the first call is turned away for who is calling, or
// a token lacks a scope that the journey needs.
func (w *wire) admit(call *agent.Call, x *exchange) bool {
	unscoped := x.code() == ucp.CodeInsufficientScope || agent.Challenge(x.Header)["error"] == "insufficient_scope"
	if unscoped && call.Token != "" && slices.Contains(journeyCapabilities(), w.capabilities[call.Name]) {
		w.giveUp("a token lacks the scope for %s; give tokens with all the guide's scopes", call.Name)
		return false
	}
	if w.admitted && (call.Token != "" || w.Token != "" || !x.hasStatus(http.StatusUnauthorized)) {
		return true
	}
	w.admitted = true
	detail := strings.TrimSpace(fmt.Sprintf("%s answered %s %s", call.Name, x.outcome(), x.fault.get("content").text()))
	switch x.code() {
	case ucp.CodeInvalidProfileURL, ucp.CodeProfileUnreachable, ucp.CodeProfileMalformed, ucp.CodeVersionUnsupported,
		ucp.CodeProfileNotTrusted, ucp.CodeCapabilitiesIncompatible:
		w.giveUp("the server does not accept the platform %s; pin it there, or give another profile (%s)", w.Profile, detail)
	case ucp.CodeSignatureMissing, ucp.CodeSignatureInvalid, ucp.CodeKeyNotFound:
		w.giveUp("the server wants a signature by one of the platform's keys; give a signing key (%s)", detail)
	default:
		if !x.hasStatus(http.StatusUnauthorized, http.StatusForbidden) {
			return true
		}
		w.giveUp("the server wants the token of a shopper, with all the guide's scopes (%s)", detail)
	}
	return false
}

// track keeps the list of carts and checkouts that are open.
func (w *wire) track(call *agent.Call, x *exchange) {
	cancel := &cart.OpCancel.Operation
	if w.capabilities[call.Name] == ucp.CapCheckout {
		cancel = &checkout.OpCancel.Operation
	}
	id := cmp.Or(call.ID, x.id())
	same := func(c *agent.Call) bool { return c.ID == id && c.Name == cancel.Name && c.Token == call.Token }
	switch {
	case call.Creates && id != "" && !slices.ContainsFunc(w.made, same):
		w.made = append(w.made, w.newCall(call.Token, cancel, id, nil))
	case x.ok() && (call.Name == cancel.Name || x.payload.get("order").present):
		w.made = slices.DeleteFunc(w.made, same)
	}
}

// cleanUp cancels all that is open, latest first.
func (w *wire) cleanUp() {
	owed := w.made
	w.made = nil
	for _, call := range slices.Backward(owed) {
		if x := w.force(call); x.Response == nil {
			w.incomplete("%s got no answer, so %q may be left open", call.Name, call.ID)
		} else {
			w.standing.cleanup.should(x.ok() || x.code() == ucp.CodeNotFound, x, "What the kit has made can be cancelled.", x.outcome(), "a success")
		}
	}
}
