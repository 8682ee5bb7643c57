package ucptest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

const profilePath = "/.well-known/ucp"

// breakage is a server that is wrong in one way.
type breakage struct {
	name string
	// check is the one that must catch it: on both transports, or as "transport/name". Rule is a
	// part of the rule that it must cite.
	check, rule string
	proxy       proxy
}

func lines(edit func(line object)) proxy {
	return on("cart", func(x *transit) { each(x.doc["line_items"], edit) })
}

func plus(n any, more int64) int64 {
	x, _ := n.(json.Number).Int64()
	return x + more
}

// surcharge adds a fee, and a total to match.
func surcharge(x *transit) {
	totals, ok := x.doc["totals"].([]any)
	if ok {
		total := obj(totals, len(totals)-1)
		total["amount"], x.doc["totals"] = plus(total["amount"], 500), append(totals, object{"type": "fee", "amount": 500})
	}
}

func serving(prefix string, body []byte) proxy { return on(prefix, func(x *transit) { x.raw = body }) }

func restatus(op string, from, to int) proxy {
	return proxy{after: func(x *transit) {
		if x.status == from && (op == "" || x.op == op) {
			x.status = to
		}
	}}
}

func breakages() []breakage {
	return slices.Concat(brokenDocuments(), brokenPlaces(), brokenCarts(), brokenGuards(), brokenLinks(), brokenMCP())
}

func brokenDocuments() []breakage {
	return []breakage{
		{"profile is not cacheable", "/profile", "cached", on(profilePath, func(x *transit) { x.header.Set("Cache-Control", "no-store") })},
		{"profile redirects", "/profile", "redirect", restatus(profilePath, 200, 302)},
		{"profile has no payment handlers", "/profile", "payment_handlers", on(profilePath, func(x *transit) { delete(obj(x.doc, "ucp"), "payment_handlers") })},
		{"profile has a private key", "/profile", "public keys", on(profilePath, func(x *transit) { obj(x.doc, "keys", 0)["d"] = "AAAA" })},
		{"schema on another's domain", "/profile", "domain", replacing(profilePath, "https://ucp.dev/2026-08-25/schemas", "https://shop.example")},
		{"null for a list", "schema", "Schema", on("search_catalog", func(x *transit) { x.doc["messages"] = nil })},
		{"price as a string", "schema", "Schema", lines(func(l object) { obj(l, "item")["price"] = "2.99" })},
		{"name in the wrong case", "schema", "Schema", replacing("cart", `"currency"`, `"Currency"`)},
		{"name twice", "json", "twice", replacing("cart", `"currency":`, `"currency":"EUR","currency":`)},
		{"trailing comma", "json", "one JSON object", replacing("get_cart", `"Subtotal",`, `"Subtotal",},{`)},
		{"byte order mark", "json", "byte order mark", on("get_cart", func(x *transit) { x.text = func(s string) string { return "\ufeff" + s } })},
		{"labelled as text", "http", "labelled", on("get_cart", func(x *transit) { x.header.Set("Content-Type", "text/plain") })},
		{"create answers 200", "rest/http", "201", restatus("create_cart", 201, 200)},
		{"bad request crashes", "http", "fail", restatus("create_cart", 400, 500)},
		{"connection breaks", "http", "whole answer", ahead("lookup_catalog", func(*transit) { panic(http.ErrAbortHandler) })},
		{"fault has no code", "rest/http", "protocol fault", on("create_cart", func(x *transit) { delete(x.body, "code") })},
		{"no envelope", "envelope", "envelope", on("cart", func(x *transit) { delete(x.doc, "ucp") })},
		{"old version", "envelope", "version", on("cart", func(x *transit) { obj(x.doc, "ucp")["version"] = "2026-04-08" })},
		{"own capability missing", "envelope", "lists the operation's", on("cart", func(x *transit) { obj(x.doc, "ucp")["capabilities"] = object{} })},
		{"foreign capability listed", "envelope", "lists only", on("cart", func(x *transit) {
			obj(x.doc, "ucp", "capabilities")["dev.ucp.shopping.order"] = []any{object{"version": "2026-08-25"}}
		})},
	}
}

func brokenPlaces() []breakage {
	return []breakage{
		{"message reworded", "messages", "word for word", on("search_locations", func(x *transit) {
			each(x.doc["messages"], func(m object) { m["content"] = strings.TrimSuffix(m["content"].(string), ".") })
		})},
		{"messages left out", "saved-places", "no saved address", on("search_locations", func(x *transit) { delete(x.doc, "messages") })},
		{"empty addresses left out", "saved-places", "even if empty", replacing("search_locations", `"buyer_address_locations":[],`, "")},
		{"eleven addresses", "saved-places", "at most 10", on("search_locations", func(x *transit) {
			for i := 0; x.token() == shoptest.Alice && i < 9; i++ {
				x.doc["buyer_address_locations"] = append(x.doc["buyer_address_locations"].([]any), object{"id": fmt.Sprint(i), "name": "More"})
			}
		})},
		{"lookup without inputs", "location-lookup", "inputs", on("lookup_locations", func(x *transit) { delete(obj(x.doc, "locations", 0), "inputs") })},
		{"address among the stores", "location-lookup", "comes back in", on("lookup_locations", func(x *transit) {
			x.doc["locations"], x.doc["buyer_address_locations"] = x.doc["buyer_address_locations"], []any{}
		})},
		{"search by postal code is refused", "scenario-c", "postal code", ahead("search_locations", func(x *transit) {
			obj(x.args, "serves", "address")["postal_code"] = 5
		})},
		{"own address is no hint", "scenario-a", "hint", ahead("search_catalog", func(x *transit) {
			if hint := obj(x.args, "context"); hint["buyer_address_location"] != nil {
				hint["buyer_address_location"] = "lost"
			}
		})},
		{"cursor is ignored", "pagination", "cursor", ahead("search_catalog", func(x *transit) { delete(obj(x.args, "pagination"), "cursor") })},
		{"variant with the wrong inputs", "catalog-lookup", "inputs", on("lookup_catalog", func(x *transit) {
			obj(x.doc, "products", 0, "variants", 0, "inputs", 0)["id"] = "other"
		})},
	}
}

func brokenCarts() []breakage {
	return []breakage{
		{"line loses its unit", "scenario-a", "unit", replacing("search_catalog", `"price":`, `"quantity_unit":{"unit":"LBR","display_text":"lb"},"price":`)},
		{"no picture", "cart-fields", "image_url", lines(func(l object) { delete(obj(l, "item"), "image_url") })},
		{"no continue_url", "cart-fields", "continue_url", on("cart", func(x *transit) { delete(x.doc, "continue_url") })},
		{"one id for all lines", "cart-fields", "id of its own", lines(func(l object) { l["id"] = "line" })},
		{"line ids change on reading", "line-ids", "Reading", on("get_cart", func(x *transit) { obj(x.doc, "line_items", 0)["id"] = "new" })},
		{"total off by one", "totals", "other rows", on("cart", func(x *transit) { row := obj(x.doc, "totals", 1); row["amount"] = plus(row["amount"], 1) })},
		{"line ignores its quantity", "totals", "price times", lines(func(l object) { obj(l, "totals", 0)["amount"] = obj(l, "item")["price"] })},
		{"subtotal is not the lines'", "totals", "sum of the lines", on("cart", func(x *transit) {
			each(x.doc["totals"], func(row object) { row["amount"] = plus(row["amount"], 5) })
		})},
		{"update merges", "scenario-b", "replaces", ahead("update_cart", func(x *transit) {
			x.args["line_items"] = append(x.args["line_items"].([]any), object{"item": object{"id": "butter"}, "quantity": 1})
		})},
		{"quantity lowered silently", "scenario-b", "quantity", ahead("update_cart", func(x *transit) { each(x.args["line_items"], func(l object) { l["quantity"] = 1 }) })},
		{"line dropped silently", "scenario-b", "left out", ahead("create_cart", func(x *transit) { x.args["line_items"] = x.args["line_items"].([]any)[:1] })},
		{"cancel empties the cart", "scenario-b", "as it stood", on("cancel_cart", func(x *transit) { x.doc["line_items"] = []any{} })},
		{"new hint is ignored", "hints", "priced again", ahead("update_cart", func(x *transit) { delete(x.args, "context") })},
		{"cancelled cart lives on", "not-found", "cancelled cart", ahead("cancel_cart", func(x *transit) {
			obj(x.sent, "params")["name"] = "get_cart"
			if !x.mcp {
				x.Method, x.URL.Path = http.MethodGet, strings.TrimSuffix(x.URL.Path, "/cancel")
			}
		})},
		{"not_found as 404", "rest/not-found", "not_found", on("get_cart", func(x *transit) {
			if x.code() == "not_found" {
				x.status = http.StatusNotFound
			}
		})},
		{"not_found without its status", "not-found", `status "error"`, on("get_cart", func(x *transit) { delete(obj(x.doc, "ucp"), "status") })},
		{"second checkout for a cart", "checkout", "gives that one again", func() proxy {
			seen := map[any]bool{}
			return on("create_checkout", func(x *transit) {
				if id := x.doc["id"]; seen[id] {
					x.doc["id"] = "another"
				} else {
					seen[id] = true
				}
			})
		}()},
		{"charges more than it showed", "payment", "last showed", on("complete_checkout", surcharge)},
		{"order has another total", "payment", "checkout's total", on("get_order", surcharge)},
		{"credential echoed", "payment", "credential", on("complete_checkout", func(x *transit) { x.doc["payment"] = x.args["payment"] })},
	}
}

func brokenGuards() []breakage {
	bobIsAlice := func(op string) proxy {
		return ahead(op, func(x *transit) {
			if x.token() == shoptest.Bob {
				x.as(shoptest.Alice)
			}
		})
	}
	return []breakage{
		{"key is ignored", "replay", "repeated", ahead("create_cart", (*transit).dropKey)},
		{"conflict as 400", "conflict", "another payload", restatus("", 409, 400)},
		{"zero quantity accepted", "bad-requests", "breaks the schema", ahead("create_cart", func(x *transit) {
			if line := obj(x.args, "line_items", 0); line["quantity"] == json.Number("0") {
				line["quantity"] = 1
			}
		})},
		{"no profile needed", "rest/bad-requests", "profile", ahead("create_cart", func(x *transit) { x.Header.Set("UCP-Agent", `profile="`+shoptest.Profile+`"`) })},
		{"no token needed", "authentication", "without a token", ahead("create_cart", func(x *transit) {
			if x.token() == "" {
				x.as(shoptest.Bob)
			}
		})},
		{"any token will do", "authentication", "not valid", ahead("create_cart", func(x *transit) {
			if strings.HasPrefix(x.token(), "made-up") {
				x.as(shoptest.Bob)
			}
		})},
		{"401 without a challenge", "authentication", "challenge", on("create_cart", func(x *transit) { x.header.Del("WWW-Authenticate") })},
		{"metadata is not mounted", "authentication", "metadata", on("/.well-known/oauth-protected-resource/", func(x *transit) { x.status = http.StatusNotFound })},
		{"anyone reads a cart", "cart-isolation", "read another's", bobIsAlice("get_cart")},
		{"anyone updates a cart", "cart-isolation", "update another's", bobIsAlice("update_cart")},
		{"anyone cancels a cart", "cart-isolation", "cancel another's", bobIsAlice("cancel_cart")},
		{"replay crosses shoppers", "replay-isolation", "never replays", bobIsAlice("create_cart")},
		{"anyone looks up an address", "address-isolation", "only to its shopper", bobIsAlice("lookup_locations")},
		{"everyone has the same addresses", "address-isolation", "only to its shopper", bobIsAlice("search_locations")},
		{"anyone reads a checkout", "checkout", "read another's", bobIsAlice("get_checkout")},
	}
}

func brokenLinks() []breakage {
	return []breakage{
		{"picture of 64 pixels", "/pictures", "larger", serving("/images/", pngOf(200, 64))},
		{"picture is missing", "/pictures", "loads", on("/images/", func(x *transit) { x.status = http.StatusNotFound })},
		{"picture is a page", "/pictures", "PNG", on("/images/", func(x *transit) { x.header.Set("Content-Type", "text/html"); x.raw = []byte("<html>") })},
		{"picture needs a token", "/pictures", "no token", on("/images/", func(x *transit) {
			if x.token() == "" {
				x.status = http.StatusUnauthorized
			}
		})},
		{"cart page is missing", "continue-url", "resolves", on("/basket/", func(x *transit) { x.status = http.StatusNotFound })},
		{"cart page redirects home", "continue-url", "shows that cart", on("/basket/", func(x *transit) { x.header.Set("Location", "/"); x.status = http.StatusFound })},
		{"cart page is the home page", "continue-url", "shows that cart", proxy{before: func(x *transit) {
			if strings.HasPrefix(x.op, "/basket/") {
				x.URL.Path = "/"
			}
		}}},
		{"cart page is empty", "continue-url", "shows that cart", serving("/basket/", []byte("<p>Your cart is empty."))},
	}
}

func brokenMCP() []breakage {
	return []breakage{
		{"tool is missing", "mcp/tools", "Every operation", replacing("tools/list", `"name":"cancel_cart"`, `"name":"delete_cart"`)},
		{"input is not an object", "mcp/tools", "object", on("tools/list", func(x *transit) { delete(obj(x.body, "result", "tools", 0, "inputSchema"), "type") })},
		{"outputSchema has no errors", "mcp/tool-content", "outputSchema", on("tools/list", func(x *transit) {
			each(obj(x.body, "result")["tools"], func(tool object) { tool["outputSchema"] = object{"type": "object", "required": []any{"id"}} })
		})},
		{"text only", "mcp/json-rpc", "structuredContent", on("get_cart", func(x *transit) { delete(obj(x.body, "result"), "structuredContent") })},
		{"wrong id", "mcp/json-rpc", "request's id", on("get_cart", func(x *transit) { x.body["id"] = "x" })},
		{"conflict as invalid params", "mcp/conflict", "another payload", replacing("create_cart", "-32000", "-32602")},
		{"401 as 200", "mcp/authentication", "401", restatus("", 401, 200)},
	}
}

func paying(config ucptest.Config, token ucp.Secret) ucptest.Config {
	config.Instrument = &checkout.CardToken(shoptest.HandlerID, token).Instruments[0]
	return config
}

// assertCaught requires a finding of that status and rule, in the check that is meant for it.
func assertCaught(t *testing.T, report *ucptest.Report, b breakage, status ucptest.Status) {
	t.Helper()
	transports, name := []string{"rest", "mcp"}, b.check
	if transport, rest, one := strings.Cut(b.check, "/"); one {
		transports, name = []string{transport}, rest
	}
	for _, transport := range transports {
		result := resultOf(t, report, transport, name)
		assert.Equal(t, status, result.Status, result.String())
		assert.True(t, slices.ContainsFunc(result.Findings, func(f ucptest.Finding) bool {
			return f.Status == status && strings.Contains(f.Rule, b.rule)
		}), result.String())
	}
}

func TestBrokenServersAreCaught(t *testing.T) {
	for _, b := range breakages() {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			var edits []func(*ucpkit.Options)
			if b.check != "checkout" && b.check != "payment" {
				edits = append(edits, cartsOnly)
			}
			_, shop := soundShop(t, edits...)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			config := paying(kitConfig(), "tok_test_card")
			config.Handler, config.Progress = b.proxy.around(shop), func(r ucptest.Result) {
				if name := r.Transport + "/" + r.Name; name == b.check || name == "mcp/"+b.check {
					cancel() // The rest of the run has nothing to add.
				}
			}
			report := ucptest.Run(ctx, shoptest.BaseURL, config)
			assertCaught(t, report, b, ucptest.Failed)
			assert.ErrorContains(t, report.Err(), b.rule)
		})
	}
}

func TestBrokenPartnerModesAreCaught(t *testing.T) {
	deliveryOnly := func(o *ucpkit.Options) { o.DeliveryOnly = true }
	needsAddress := func(o *ucpkit.Options) { o.RequireSavedAddress = true }
	for _, c := range []struct {
		breakage
		mode func(*ucpkit.Options)
	}{
		{breakage{"pickup message reworded", "messages", "word for word", replacing("search_locations", `In store`, `In-store`)}, deliveryOnly},
		{breakage{"address error reworded", "messages", "word for word", replacing("search_locations", `"recoverable"`, `"unrecoverable"`)}, needsAddress},
		{breakage{"address error as a success", "messages", `status "error"`, replacing("search_locations", `"status":"error",`, ``)}, needsAddress},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			assertCaught(t, runThrough(t, c.proxy, kitConfig(), c.mode, cartsOnly), c.breakage, ucptest.Failed)
		})
	}
	t.Run("pickup message left out", func(t *testing.T) {
		report := runThrough(t, replacing("search_locations", `"pickup_not_supported"`, `"other"`), kitConfig(), deliveryOnly)
		assert.ErrorContains(t, report.Err(), "none of the searches said pickup_not_supported")
	})
}

// What is only advised is a warning, and the run passes.
func TestAdviceIsOnlyAWarning(t *testing.T) {
	for _, b := range []breakage{
		{"2.0", "json", "2.0", replacing("cart", `"quantity":1,`, `"quantity":1.0,`)},
		{"optional name misspelt", "json", "spelt", on("cart", func(x *transit) { x.doc["expiresAt"] = "2030-01-01T00:00:00Z" })},
		{"prose in content", "mcp/tool-content", "JSON text", on("cart", func(x *transit) { obj(x.body, "result", "content", 0)["text"] = "Done." })},
		{"$schema in a tool", "mcp/tools", "flat", replacing("tools/list", `"inputSchema":{`, `"inputSchema":{"$schema":"https://json-schema.org/draft/2020-12/schema",`)},
		{"no validator", "/profile", "revalidated", on(profilePath, func(x *transit) { x.header.Del("ETag") })},
		{"422 for a bad request", "rest/bad-requests", "protocol fault", on("create_cart", func(x *transit) {
			if x.body["code"] == "invalid_request" {
				x.status = http.StatusUnprocessableEntity
			}
		})},
		{"page drawn by a script", "continue-url", "shows that cart", serving("/basket/", []byte(`<script src="/app.js"></script>`))},
		{"page behind a sign-in", "continue-url", "resolves", on("/basket/", func(x *transit) { x.status = http.StatusUnauthorized })},
		{"picture in another format", "/pictures", "PNG", on("/images/", func(x *transit) { x.header.Set("Content-Type", "image/avif"); x.raw = []byte("....ftypavif") })},
	} {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			report := runThrough(t, b.proxy, kitConfig(), cartsOnly)
			assertCaught(t, report, b, ucptest.Warned)
			assert.NoError(t, report.Err())
		})
	}
}
