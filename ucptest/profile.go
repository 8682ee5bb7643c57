package ucptest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/ucp"
)

func (r *run) profileExchange() *exchange {
	x := &exchange{Response: r.shop.Response}
	x.body, x.flaw = parseStrictly(x.Body)
	return x
}

func (r *run) checkProfile(p *probe) {
	x := r.profileExchange()
	judgeJSON(p, Failed, x)
	judgeSchema(p, p, x, profileSchema(), x.body)
	judgeCaching(p, x)

	envelope := x.body.get("ucp")
	for _, name := range []string{"services", "payment_handlers"} {
		p.must(envelope.get(name).isObject(), x, "A profile has services and payment_handlers, even if empty.", envelope.get(name), "an object")
	}
	for _, service := range envelope.get("services").names() {
		for _, entry := range envelope.get("services", service).list() {
			judgeVersion(p, x, service, entry)
			if endpoint := entry.get("endpoint"); entry.get("transport").is(agent.REST) || entry.get("transport").is(agent.MCP) {
				p.must(r.web.secure(endpoint.text()), x, "An endpoint is an https URL, or http on loopback.", endpoint, "an https URL")
				p.should(!strings.HasSuffix(endpoint.text(), "/") || entry.get("transport").is(agent.MCP), x, "A REST endpoint has no trailing slash.", endpoint, "none")
			}
		}
	}
	capabilities := envelope.get("capabilities")
	for _, name := range capabilities.names() {
		for _, entry := range capabilities.get(name).list() {
			judgeVersion(p, x, name, entry)
			p.must(platform.CheckSchemaURL(name, entry.get("schema").text()) == nil, x,
				"A capability has an https schema on the domain that its name reverses, or platforms reject it.", entry.get("schema"), "a URL on that domain")
		}
	}
	for _, name := range journeyCapabilities() {
		p.must(r.shop.Offers(name), x, "The profile has the four capabilities that the grocery journey uses.", capabilities.get(name), "an entry for "+ucp.Version)
	}
	for _, key := range x.body.get("keys").list() {
		for _, private := range []string{"d", "p", "q", "k"} {
			p.must(!key.get(private).present, x, "A profile holds only public keys. Replace this key at once.", fact(key.get(private).path, "a private member"), "nothing")
		}
	}
	if r.Token == "" && r.shop.Offers(ucp.CapIdentityLinking) {
		r.incomplete("the shop links accounts, and no token was given, so nothing about shoppers was checked")
	}
}

func journeyCapabilities() []string {
	return []string{ucp.CapLocationSearch, ucp.CapLocationLookup, ucp.CapCatalogSearch, ucp.CapCart}
}

func judgeVersion(p *probe, x *exchange, name string, entry node) {
	if agent.IsStandard(name) {
		p.equal(x, "Every dev.ucp entry has the profile's version.", entry.get("version"), ucp.Version)
	}
}

var maxAge = regexp.MustCompile(`(?:^|[ ,])max-age="?(\d+)`)

func judgeCaching(p *probe, x *exchange) {
	header := strings.ToLower(strings.Join(x.Header.Values("Cache-Control"), ", "))
	directives := strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
	var age uint64
	if m := maxAge.FindStringSubmatch(header); m != nil {
		age, _ = strconv.ParseUint(m[1], 10, 64) // Out of range is clamped.
	}
	forbidden := slices.ContainsFunc(directives, func(d string) bool { return d == "private" || d == "no-store" || d == "no-cache" })
	p.must(age >= 60 && slices.Contains(directives, "public") && !forbidden, x, "The profile may be cached by anyone, for a minute at least.",
		fact("the Cache-Control header", fmt.Sprintf("%q", header)), `"public, max-age=60" or more`)
	p.should(x.Header.Get("ETag")+x.Header.Get("Last-Modified") != "", x, "The profile can be revalidated.", fact("the ETag header", "nothing"), "an ETag or a Last-Modified")
	p.should(agent.MediaType(x.Header) == "application/json", x, "The profile is labelled as JSON.", fact("the Content-Type header", x.Header.Get("Content-Type")), "application/json")
}

// gates reports whether the profile says that a scope is needed.
func (r *run) gates(scope string) bool {
	return slices.ContainsFunc(r.shop.UCP.Capabilities[ucp.CapIdentityLinking], func(e ucp.CapabilityEntry) bool {
		return node{value: e.Config}.get("scopes", scope).present
	})
}
