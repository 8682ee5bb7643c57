package ucptest

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/agent"
	codec "github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// unavailable skips the check of an optional capability that our platform or token may not use.
func (p *probe) unavailable(x *exchange) bool {
	denied := x.code() == ucp.CodeCapabilitiesIncompatible || x.hasStatus(http.StatusForbidden)
	if denied {
		p.skip("this platform or token may not call %s (%s)", x.operation, x.outcome())
	}
	return denied
}

// convert makes a cart, and a checkout from it. It returns the request too, or nil if it cannot.
func (w *wire) convert(p *probe, b *basket) (object, *exchange) {
	created := w.open(p, b)
	if created == nil {
		return nil, nil
	}
	request := object{"cart_id": created.id(), "line_items": []any{}}
	x := w.call(b.token, &checkout.OpCreate.Operation, "", request)
	if p.unavailable(x) || x.id() == "" && p.declined(x) || !p.must(x.id() != "", x, "A cart can be turned into a checkout.", x.outcome(), "a checkout") {
		return nil, nil
	}
	w.judgeCheckout(p, x)
	judgeContents(p, x, b.first(), nil)
	return request, x
}

func (w *wire) judgeCheckout(p *probe, x *exchange) {
	status, link := x.payload.get("status"), x.payload.get("continue_url")
	if status.is("completed") {
		p.must(x.payload.get("order").present, x, "A completed checkout has its order.", x.payload.get("order"), "an order")
	}
	if link.present {
		p.must(w.web.secure(link.text()), x, "A checkout's continue_url is https.", link, "an https URL")
	}
	if status.is("requires_escalation") {
		const rule = "A checkout that requires escalation has a continue_url, and a message for the buyer."
		messages := x.payload.get("messages")
		p.must(link.present, x, rule, link, "a URL")
		p.must(messages.where("requires_buyer_input", "severity").present || messages.where("requires_buyer_review", "severity").present,
			x, rule, messages.pluck("severity"), "requires_buyer_input or requires_buyer_review")
	}
}

// checkCheckout takes a checkout through all but payment.
func (w *wire) checkCheckout(p *probe, b *basket) {
	if !w.offers(p, &checkout.OpCreate.Operation) {
		return
	}
	request, created := w.convert(p, b)
	if created == nil {
		return
	}
	id := created.id()
	x := w.call(b.token, &checkout.OpCreate.Operation, "", request)
	p.equal(x, "A cart that has an open checkout gives that one again.", x.payload.get("id"), id)
	judgeSameCart(p, w.call(b.token, &checkout.OpGet.Operation, id, nil), created, "get_checkout returns the checkout as it was last written.")
	for _, a := range w.accounts {
		if a.token != b.token {
			judgeHidden(p, Failed, w.call(a.token, &checkout.OpGet.Operation, id, nil), "A shopper cannot read another's checkout.")
			judgeHidden(p, Failed, w.call(a.token, &checkout.OpCancel.Operation, id, nil), "A shopper cannot cancel another's checkout.")
		}
	}
	x = w.call(b.token, &checkout.OpUpdate.Operation, id, b.contents(b.goods[0]))
	if p.equal(x, "A checkout can be updated.", x.payload.get("id"), id) {
		w.judgeCheckout(p, x)
		judgeContents(p, x, b.goods[:1], b.goods[1:])
	}
	x = w.call(b.token, &checkout.OpCancel.Operation, id, nil)
	p.should(x.payload.get("status").is("canceled"), x, "An open checkout can be cancelled.", x.payload.get("status"), `"canceled"`)
	w.judgeUnknown(p, w.call(b.token, &checkout.OpGet.Operation, unknownID(), nil))
}

// checkPayment pays for the first basket whose checkout needs nothing more.
func (w *wire) checkPayment(p *probe, _ *basket) {
	if !w.offers(p, &checkout.OpComplete.Operation) {
		return
	}
	if w.Instrument == nil {
		p.skip("no test instrument was given")
		return
	}
	for _, b := range w.baskets {
		p.idle, p.result.Reason = false, ""
		_, x := w.convert(p, b)
		if x != nil && x.payload.get("status").is("ready_for_complete") {
			w.pay(p, b, x)
			return
		}
		if x != nil {
			p.skip("the checkout is %s, with the messages %s", x.payload.get("status"), x.payload.get("messages").pluck("code"))
		}
		w.cleanUp()
	}
	w.incomplete("a test instrument was given, but no checkout over %s became ready_for_complete", w.transport)
}

func (w *wire) pay(p *probe, b *basket, ready *exchange) {
	call := w.newCall(b.token, &checkout.OpComplete.Operation, ready.id(), nil)
	request := &checkout.CompleteRequest{Payment: checkout.Payment{Instruments: []checkout.Instrument{*w.Instrument}}}
	var err error
	if call.Payload, err = codec.Marshal(request, codec.Options{Secrets: true}); err != nil {
		w.giveUp("the test instrument is invalid: %v", err)
		return
	}
	x := w.do(call)
	if !p.must(x.id() == ready.id() || x.refused(), x, "A checkout that is ready takes a payment.", x.outcome(), "the checkout") {
		return
	}
	w.judgeCheckout(p, x)
	if c := w.Instrument.Credential; c != nil && c.Token != "" {
		p.must(!bytes.Contains(x.Body, mustJSON(string(c.Token))), x, "A credential is never sent back.", fact("$.payment", "the credential's token"), "no credential")
	}
	status := x.payload.get("status")
	if !slices.Contains([]string{"completed", "complete_in_progress"}, status.text()) {
		p.skip("the payment was not taken: %q", x.code())
		w.incomplete("the test instrument bought nothing over %s: %q", w.transport, x.code())
		return
	}
	p.equal(x, "A checkout is paid at the total that it last showed.", totalOf(x), totalOf(ready).value)
	if !status.is("completed") {
		p.note("the payment is in progress, so its order was not checked")
		w.made = slices.DeleteFunc(w.made, func(c *agent.Call) bool { return c.ID == ready.id() })
		return
	}
	id := x.payload.get("order", "id")
	again := w.do(call)
	p.equal(again, "A payment that is repeated with its idempotency key gives the same order.", again.payload.get("order", "id"), id.value)
	w.checkOrder(p, b, ready, id.text())
}

func (w *wire) checkOrder(p *probe, b *basket, paid *exchange, id string) {
	x := w.call(b.token, &order.OpGet.Operation, id, nil)
	if x.Response == nil || x.code() == ucp.CodeCapabilitiesIncompatible || x.hasStatus(http.StatusForbidden) {
		p.note("get_order is not offered to this platform and token")
		return
	}
	if p.succeeded(x, "A shopper can fetch the order.") {
		p.equal(x, "An order names its checkout.", x.payload.get("checkout_id"), paid.id())
		p.equal(x, "An order has its checkout's currency.", x.payload.get("currency"), paid.payload.get("currency").value)
		p.equal(x, "A new order has its checkout's total.", totalOf(x), totalOf(paid).value)
	}
	judgeHidden(p, Failed, w.call("", &order.OpGet.Operation, id, nil), "A guest cannot read an order.")
}

func totalOf(x *exchange) node { return x.payload.get("totals").where("total", "type").get("amount") }
