package ucptest

import (
	"net/http"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/ucp"
)

// checkHints moves a cart to other places, and compares it with one that was made there.
func (w *wire) checkHints(p *probe, b *basket) {
	var hints []object
	for _, store := range w.stores[:min(len(w.stores), 3)] {
		hints = append(hints, object{"location": store.get("id").value})
	}
	if code := w.postalCode(); code != "" {
		hints = append(hints, object{"postal_code": code})
	}
	for _, hint := range hints {
		created := w.open(p, b)
		if created == nil {
			return
		}
		there := (&basket{hint: hint}).contents(b.first()...)
		moved := w.call(b.token, &cart.OpUpdate.Operation, created.id(), there)
		w.cleanUp()
		fresh := w.call(b.token, &cart.OpCreate.Operation, "", there)
		w.cleanUp()
		const rule = "When the hint changes, the whole cart is priced again for the new place."
		if !fresh.ok() || !p.succeeded(moved, rule) {
			continue
		}
		for _, line := range fresh.payload.get("line_items").list() {
			if same := moved.payload.get("line_items").where(line.get("item", "id").value, "item", "id"); same.present {
				p.equal(moved, rule, same.get("item", "price"), line.get("item", "price").integer())
			}
		}
	}
	for _, name := range []string{"location", "buyer_address_location"} {
		x := w.call(b.token, &cart.OpCreate.Operation, "", (&basket{hint: object{name: unknownID()}}).contents(b.first()...))
		p.should(!x.ok() || x.payload.get("messages").present, x, "A hint that names no known place is not silently priced for another.", x.outcome(), "a refusal or a message")
		w.cleanUp()
	}
}

// checkLineIDs follows the ids of lines through a get, an update that names them, and one that does not.
func (w *wire) checkLineIDs(p *probe, b *basket) {
	before := w.open(p, b)
	if before == nil {
		return
	}
	compare := func(status Status, x *exchange, rule string) {
		for _, line := range x.payload.get("line_items").list() {
			if was := before.payload.get("line_items").where(line.get("item", "id").value, "item", "id"); was.present {
				p.judge(status, line.get("id").is(was.get("id").value), x, rule, line.get("id"), was.get("id").String())
			}
		}
	}
	compare(Failed, w.call(b.token, &cart.OpGet.Operation, before.id(), nil), "Reading a cart does not change its lines' ids.")

	var named []any
	for _, line := range before.payload.get("line_items").list() {
		named = append(named, object{"id": line.get("id").value, "item": object{"id": line.get("item", "id").value}, "quantity": line.get("quantity").integer()})
	}
	x := w.call(b.token, &cart.OpUpdate.Operation, before.id(), object{"context": b.hint, "line_items": named})
	if p.succeeded(x, "An update may name its lines by their ids.") {
		compare(Warned, x, "A line that an update names keeps its id.")
		before = x
	}
	compare(Warned, w.call(b.token, &cart.OpUpdate.Operation, before.id(), b.contents(b.first()...)), "An item that stays in the cart keeps its line's id, as in the guide.")
}

func (w *wire) checkNotFound(p *probe, b *basket) {
	created := w.open(p, b)
	if created == nil || !p.succeeded(w.call(b.token, &cart.OpCancel.Operation, created.id(), nil), "A cart can be cancelled.") {
		return
	}
	const rule = "Every operation on a cancelled cart is refused with not_found."
	judgeNotFound(p, w.call(b.token, &cart.OpGet.Operation, created.id(), nil), rule)
	x := w.call(b.token, &cart.OpUpdate.Operation, created.id(), b.contents(b.first()...))
	judgeNotFound(p, x, rule)
	// If the update revived the cart, this ends it.
	judgeNotFound(p, w.call(b.token, &cart.OpCancel.Operation, created.id(), nil), rule)
	w.judgeUnknown(p, w.call(b.token, &cart.OpGet.Operation, unknownID(), nil))
}

// judgeUnknown lets a shop refuse the form of an id that we made up.
func (w *wire) judgeUnknown(p *probe, x *exchange) {
	if !x.invalid() {
		judgeNotFound(p, x, "An unknown id is refused with not_found.")
	}
}

func judgeNotFound(p *probe, x *exchange, rule string) {
	if p.must(x.message(ucp.CodeNotFound).present, x, rule, x.outcome(), `HTTP 200, the refusal "not_found"`) {
		p.equal(x, `A business error sets the status "error".`, x.payload.get("ucp", "status"), "error")
		severity := x.message(ucp.CodeNotFound).get("severity")
		p.should(severity.is("unrecoverable"), x, "An error that leaves no resource is unrecoverable.", severity, `"unrecoverable"`)
	}
}

// keyed makes a cart under an idempotency key, and returns nil if it cannot.
func (w *wire) keyed(p *probe, b *basket) (*agent.Call, *exchange) {
	call := w.newCall(b.token, &cart.OpCreate.Operation, "", b.contents(b.first()...))
	call.Key = uuid.NewString()
	x := w.do(call)
	if !p.succeeded(x, "A cart can be created with an idempotency key.") {
		return nil, nil
	}
	return call, x
}

func (w *wire) checkReplay(p *probe, b *basket) {
	create, created := w.keyed(p, b)
	if created == nil {
		return
	}
	replay := func(call *agent.Call, first *exchange) {
		const rule = "A write that is repeated with its idempotency key gets the first answer, and is not run again."
		if x := w.do(call); p.succeeded(x, rule) {
			judgeSameCart(p, x, first, rule)
		}
	}
	replay(create, created)
	cancel := w.newCall(b.token, &cart.OpCancel.Operation, created.id(), nil)
	if x := w.do(cancel); p.succeeded(x, "A cart can be cancelled.") {
		replay(cancel, x)
	}
}

func (w *wire) checkConflict(p *probe, b *basket) {
	create, created := w.keyed(p, b)
	if created == nil {
		return
	}
	other := w.newCall(b.token, &cart.OpCreate.Operation, "", b.contents(doubled(b.first())...))
	other.Key = create.Key
	judgeFault(p, w.do(other), "An idempotency key that is used again with another payload is refused.", http.StatusConflict, -32000)
}

// judgeFault demands a fault's HTTP status and, on MCP, its JSON-RPC code.
func judgeFault(p *probe, x *exchange, rule string, status int, rpcCode int64) {
	if p.must(x.hasStatus(status), x, rule, x.outcome(), "HTTP "+fact("", status).String()) && x.overMCP() {
		p.equal(x, rule, x.body.get("error", "code"), rpcCode)
	}
}

// invalid reports a request that was turned away for its form.
func (x *exchange) invalid() bool {
	return x.hasStatus(http.StatusBadRequest) || x.overMCP() && x.body.get("error", "code").is(int64(-32602))
}

func (w *wire) checkBadRequests(p *probe, b *basket) {
	for _, quantity := range []any{"two", 0} {
		line := object{"item": object{"id": b.goods[0].id}, "quantity": quantity}
		x := w.call(b.token, &cart.OpCreate.Operation, "", object{"context": b.hint, "line_items": []any{line}})
		if p.must(!x.ok(), x, "A request that breaks the schema, as a quantity that is not a positive integer does, is refused.", x.outcome(), "HTTP 400, or JSON-RPC error -32602") {
			p.should(x.invalid(), x, "A request that breaks the schema is a protocol fault.", x.outcome(), "HTTP 400, or JSON-RPC error -32602")
		}
		w.cleanUp()
	}
	call := w.newCall(b.token, &cart.OpCreate.Operation, "", b.contents(b.first()...))
	call.Anonymous = true
	const rule = "A call that names no platform profile is refused with invalid_profile_url."
	// On MCP it breaks the tool's schema too, and a signature cannot be checked without a profile.
	if x := w.do(call); x.ok() || !x.overMCP() && w.SigningKey == nil {
		judgeFault(p, x, rule, http.StatusBadRequest, -32001)
	} else {
		p.should(x.invalid() || w.SigningKey != nil, x, rule, x.outcome(), "HTTP 400")
	}
}
