package ucptest

import (
	"net/http"
	"slices"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

// checkAuthentication calls without a token, and with one that is made up.
func (w *wire) checkAuthentication(p *probe, b *basket) {
	if w.Token == "" {
		p.skip("no token was given")
		return
	}
	contents := object{"line_items": []any{b.goods[0].line()}}
	x := w.call("", &cart.OpCreate.Operation, "", contents)
	// A shop that publishes no scopes is taken at its word.
	gated := w.gates(ucp.ScopeCart) || x.hasStatus(http.StatusUnauthorized) || x.code() == ucp.CodeIdentityRequired
	if gated {
		w.judgeChallenge(p, x, Failed, "An operation that needs a scope answers 401 to a call without a token.", "")
	} else {
		p.note("the profile demands no token for carts")
	}
	x = w.call(ucp.Secret("made-up-"+unknownID()), &cart.OpCreate.Operation, "", contents)
	w.judgeChallenge(p, x, demanded(gated), "A token that is not valid gets 401, so that the agent refreshes it.", "invalid_token")
}

func (w *wire) judgeChallenge(p *probe, x *exchange, status Status, rule, reason string) {
	if !p.judge(status, x.hasStatus(http.StatusUnauthorized), x, rule, x.outcome(), "HTTP 401") {
		return
	}
	header := node{x.Header.Get("WWW-Authenticate"), "the WWW-Authenticate header", x.Header.Get("WWW-Authenticate") != ""}
	challenge := agent.Challenge(x.Header)
	if !p.must(challenge != nil, x, "A 401 has a Bearer challenge.", header, `Bearer realm="…"`) {
		return
	}
	// Identity linking demands the rest. On MCP, that protocol's own authorization may answer first.
	linked := demanded(w.shop.Offers(ucp.CapIdentityLinking) && !x.overMCP())
	p.judge(linked, challenge["realm"] != "", x, "The challenge's realm names the issuer.", header, `Bearer realm="…"`)
	p.judge(linked, x.code() == ucp.CodeIdentityRequired, x, "A 401 says identity_required.", x.outcome(), `the fault "identity_required"`)
	if reason != "" {
		p.judge(linked, challenge["error"] == reason, x, "The challenge says when a token came and was not valid.", header, `error="invalid_token"`)
	}
	if metadata := challenge["resource_metadata"]; reason == "" && w.web.secure(metadata) {
		w.follow(p, link{node{metadata, "resource_metadata in " + header.path, true}, x.operation}, "The metadata that a challenge names loads, with no token.")
	}
	if code := x.body.get("error", "code"); x.overMCP() && code.present {
		p.equal(x, "A 401 carries the JSON-RPC error -32000.", code, int64(-32000))
	}
}

// stranger returns the token of the shopper whose basket b is not, or skips the check.
func (w *wire) stranger(p *probe, b *basket) (ucp.Secret, bool) {
	if w.OtherToken == "" {
		p.skip("no second shopper's token was given")
		return "", false
	}
	if b.token == w.Token {
		return w.OtherToken, true
	}
	return w.Token, true
}

// judgeHidden demands that an answer shows nothing of a resource. Any refusal will do.
func judgeHidden(p *probe, status Status, x *exchange, rule string) {
	p.judge(status, !x.ok() && !x.payload.get("line_items").present, x, rule, x.outcome(), `the refusal "not_found"`)
}

func (w *wire) checkCartIsolation(p *probe, b *basket) {
	stranger, ok := w.stranger(p, b)
	if !ok {
		return
	}
	created := w.open(p, b)
	if created == nil {
		return
	}
	id := created.id()
	judgeHidden(p, Failed, w.call(stranger, &cart.OpGet.Operation, id, nil), "A shopper cannot read another's cart.")
	judgeHidden(p, demanded(w.gates(ucp.ScopeCart)), w.call("", &cart.OpGet.Operation, id, nil), "A guest cannot read a shopper's cart.")
	// Without a hint, since the owner's address would be refused before the cart was looked at.
	judgeHidden(p, Failed, w.call(stranger, &cart.OpUpdate.Operation, id, object{"line_items": []any{doubled(b.goods[:1])[0].line()}}), "A shopper cannot update another's cart.")
	judgeHidden(p, Failed, w.call(stranger, &cart.OpCancel.Operation, id, nil), "A shopper cannot cancel another's cart.")
	const rule = "Another shopper's calls leave a cart as it was."
	if x := w.call(b.token, &cart.OpGet.Operation, id, nil); p.succeeded(x, rule) {
		judgeSameCart(p, x, created, rule)
	}
}

// checkReplayIsolation repeats one shopper's create, key and all, with another's token.
func (w *wire) checkReplayIsolation(p *probe, b *basket) {
	stranger, ok := w.stranger(p, b)
	if !ok {
		return
	}
	if create, created := w.keyed(p, b); created != nil {
		again := *create
		again.Token = stranger
		x := w.do(&again)
		p.must(x.id() != created.id(), x, "An idempotency key never replays one shopper's cart to another.", x.payload.get("id"), "another cart, or a refusal")
	}
}

// checkAddressIsolation looks for each account's addresses as the other, and as a guest.
func (w *wire) checkAddressIsolation(p *probe) {
	if !slices.ContainsFunc(w.accounts, func(a *account) bool { return a.token != "" && len(a.addresses()) > 0 }) {
		p.skip("no shopper has a saved address")
		return
	}
	if w.OtherToken == "" {
		p.note("no second shopper's token was given, so only a guest tried")
	}
	for _, owner := range w.accounts {
		addresses := owner.addresses()
		if len(addresses) == 0 {
			continue
		}
		ids := owner.saved.payload.get(addressList).pluck("id").value
		answers := []*exchange{w.call("", &location.OpSearch.Operation, "", nil), w.call("", &location.OpLookup.Operation, "", object{"ids": ids})}
		for _, other := range w.accounts {
			if other != owner {
				answers = append(answers, other.saved, w.call(other.token, &location.OpLookup.Operation, "", object{"ids": ids}))
			}
		}
		for _, x := range answers {
			for _, list := range []node{x.payload.get(addressList), x.payload.get(storeList)} {
				// An id alone proves nothing: each shopper may have a "home".
				leaked := slices.ContainsFunc(addresses, func(a node) bool {
					return list.where(a.get("id").value, "id").get("address").is(a.get("address").value)
				})
				p.must(!leaked, x, "A saved address is shown only to its shopper.", list.pluck("id"), "none of another shopper's addresses")
			}
		}
	}
}
