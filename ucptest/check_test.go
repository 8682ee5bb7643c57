package ucptest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

func TestSoundShopPassesEveryCheck(t *testing.T) {
	seller, shop := soundShop(t)
	var told []ucptest.Result
	config := paying(kitConfig(), "tok_test_card")
	config.Handler, config.Progress = shop, func(r ucptest.Result) { told = append(told, r) }
	report := ucptest.Run(t.Context(), shoptest.BaseURL+"/mcp", config)
	require.NoError(t, report.Err())
	for _, r := range report.Results {
		assert.Equal(t, ucptest.Passed, r.Status, r.String())
	}
	assert.Equal(t, report.Results, told)
	assert.Len(t, seller.Provider.Charges(), 2, "one payment on each transport")
	assert.Len(t, report.Latencies, 2*15+1, "every operation on both, and tools/list")
}

func TestNothingIsPaidWithoutAnInstrument(t *testing.T) {
	seller, shop := soundShop(t)
	require.NoError(t, ucptest.Check(t.Context(), shop, kitConfig()))
	assert.Empty(t, seller.Provider.Charges())
}

func TestPartnerModesAndAccountsAreDetected(t *testing.T) {
	key, err := signature.GenerateKey()
	require.NoError(t, err)
	for name, c := range map[string]struct {
		options func(*ucpkit.Options)
		config  func(*ucptest.Config)
		skipped []string
	}{
		"delivery only":    {options: func(o *ucpkit.Options) { o.DeliveryOnly = true }, skipped: []string{"scenario-c"}},
		"address required": {options: func(o *ucpkit.Options) { o.RequireSavedAddress = true }, skipped: []string{"scenario-b"}},
		"both modes":       {options: func(o *ucpkit.Options) { o.DeliveryOnly, o.RequireSavedAddress = true, true }, skipped: []string{"scenario-b", "scenario-c"}},
		"tokens swapped":   {config: func(c *ucptest.Config) { c.Token, c.OtherToken = c.OtherToken, c.Token }},
		"no postal code":   {config: func(c *ucptest.Config) { c.PostalCode = "" }},
		"one product":      {config: func(c *ucptest.Config) { c.Queries = []string{"bananas"} }},
		"one token":        {config: func(c *ucptest.Config) { c.OtherToken = "" }, skipped: []string{"cart-isolation", "replay-isolation", "messages"}},
		"signatures required": {
			options: func(o *ucpkit.Options) { o.RequireSignatures, o.Platforms[0].Keys = true, []ucp.JWK{key.Public()} },
			config:  func(c *ucptest.Config) { c.SigningKey = key },
		},
		"guests only": {
			options: func(o *ucpkit.Options) { o.Auth, o.GuestsOnly, o.Orders = nil, true, nil },
			config:  func(c *ucptest.Config) { c.Token, c.OtherToken = "", "" },
			skipped: []string{"scenario-a", "authentication", "cart-isolation", "replay-isolation", "address-isolation", "messages"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := kitConfig()
			if c.config != nil {
				c.config(&config)
			}
			if c.options == nil {
				c.options = func(*ucpkit.Options) {}
			}
			report := runThrough(t, proxy{}, config, c.options)
			require.NoError(t, report.Err())
			assert.Empty(t, having(report, ucptest.Warned))
			var want []string
			for _, check := range append(c.skipped, "payment") {
				want = append(want, "rest/"+check, "mcp/"+check)
				assert.NotEmpty(t, resultOf(t, report, "rest", check).Reason)
			}
			assert.ElementsMatch(t, want, having(report, ucptest.Skipped))
		})
	}
}

func TestCorrectServersUnlikeOursPass(t *testing.T) {
	bodies, busy := map[string]string{}, true
	for name, p := range map[string]proxy{
		"lines in another order": on("cart", func(x *transit) { slices.Reverse(x.doc["line_items"].([]any)) }),
		"lines as in the guide":  lines(func(l object) { l["totals"] = l["totals"].([]any)[:1] }),
		"members of its own": on("cart", func(x *transit) {
			x.doc["com.example.note"] = object{"a": nil}
			obj(x.doc, "ucp")["status"] = "success"
		}),
		"a fee": on("cart", func(x *transit) {
			total := obj(x.doc, "totals", 1)
			total["amount"], x.doc["totals"] = plus(total["amount"], 99), append(x.doc["totals"].([]any), object{"type": "fee", "amount": 99})
		}),
		"event streams": {after: func(x *transit) {
			if x.mcp && x.status == http.StatusOK {
				x.header.Set("Content-Type", "text/event-stream")
				x.text = func(s string) string {
					return ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\nevent: message\r\ndata: " + s + "\r\n\r\n"
				}
			}
		}},
		"no handshake": on("initialize", func(x *transit) {
			x.body = object{"jsonrpc": "2.0", "id": x.sent["id"], "error": object{"code": -32601, "message": "Method not found"}}
		}),
		"keys compare raw bodies": on("create_cart", func(x *transit) {
			key, sent := x.token()+x.Header.Get("Idempotency-Key"), string(encodeJSON(x.sent))
			if first, ok := bodies[key]; ok && key != x.token() && first != sent {
				x.status = http.StatusConflict
			}
			bodies[key] = sent
		}),
		"rate limit": on("search_catalog", func(x *transit) {
			if busy {
				x.status, busy = http.StatusTooManyRequests, false
			}
		}),
		"cart kept in a cookie": {before: func(x *transit) {
			if cookie, err := x.Cookie("cart"); err == nil {
				x.URL.Path = cookie.Value
			}
		}, after: on("/basket/", func(x *transit) {
			x.header.Set("Set-Cookie", "cart="+x.op+"; Path=/")
			x.header.Set("Location", "/my-cart")
			x.status = http.StatusSeeOther
		}).after},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := runThrough(t, p, kitConfig())
			require.NoError(t, report.Err())
			assert.Empty(t, having(report, ucptest.Warned))
			assert.ElementsMatch(t, []string{"rest/payment", "mcp/payment"}, having(report, ucptest.Skipped))
		})
	}
}

func TestARunThatProvesLittleIsNoPass(t *testing.T) {
	for want, edit := range map[string]func(*ucptest.Config){
		"no cart could be made over mcp":  func(c *ucptest.Config) { c.Queries = []string{"caviar"} },
		`refused with "out_of_stock"`:     func(c *ucptest.Config) { c.Queries = []string{"truffle"} },
		"wants the token of a shopper":    func(c *ucptest.Config) { c.Token = "expired" },
		"no token was given":              func(c *ucptest.Config) { c.Token, c.OtherToken = "", "" },
		"does not accept the other token": func(c *ucptest.Config) { c.OtherToken = "expired" },
		"does not accept the platform":    func(c *ucptest.Config) { c.Profile = "ftp://platform.example/" },
		"lacks the scope for create_cart": func(c *ucptest.Config) { c.OtherToken = shoptest.Reader },
		"the two tokens are the same":     func(c *ucptest.Config) { c.OtherToken = c.Token },
		"holds a line break":              func(c *ucptest.Config) { c.Token += "\n" },
		"bought nothing over rest":        func(c *ucptest.Config) { *c = paying(*c, shoptest.TokenDeclined) },
	} {
		config := kitConfig()
		edit(&config)
		report := runThrough(t, proxy{}, config)
		require.ErrorContains(t, report.Err(), want)
		assert.Empty(t, having(report, ucptest.Failed), want)
	}
	require.ErrorContains(t, ucptest.Check(t.Context(), http.NotFoundHandler(), kitConfig()), "HTTP 404, not a UCP profile")
	require.ErrorContains(t, ucptest.Check(t.Context(), nil, kitConfig()), "the handler is nil")
}

// The run is interrupted during one create after another, and once not at all.
func TestEverythingMadeIsCancelled(t *testing.T) {
	for stopAt, interrupted := 1, true; interrupted; stopAt += 7 {
		ctx, cancel := context.WithCancel(t.Context())
		open, creates := map[any]string{}, 0
		_, shop := soundShop(t)
		err := ucptest.Check(ctx, proxy{after: func(x *transit) {
			switch verb, kind, _ := strings.Cut(x.op, "_"); {
			case x.doc["id"] == nil:
			case verb == "create":
				open[x.doc["id"]] = kind
				if creates++; creates == stopAt {
					cancel()
				}
			case verb == "cancel":
				delete(open, x.doc["id"])
			}
		}}.around(shop), kitConfig())
		if interrupted = ctx.Err() != nil; interrupted {
			require.ErrorContains(t, err, "interrupted")
			assert.NotContains(t, err.Error(), "FAIL")
		} else {
			require.NoError(t, err)
		}
		assert.Empty(t, open, "stopped at create %d", stopAt)
		cancel()
	}
}

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	res := w.Result()
	res.Request = r
	return res, nil
}

func TestLinksToOtherHosts(t *testing.T) {
	onCDN := lines(func(l object) { obj(l, "item")["image_url"] = "https://cdn.example/a.png" })
	config := kitConfig()
	result := resultOf(t, runThrough(t, onCDN, config, cartsOnly), "", "pictures")
	assert.Equal(t, ucptest.Skipped, result.Status)
	assert.Equal(t, "cdn.example is not one of the handler's hosts, and no HTTPClient was given", result.Reason)

	config.HTTPClient = &http.Client{Transport: handlerTransport{http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "cdn.example", r.URL.Host)
		assert.Empty(t, r.Header)
		_, _ = w.Write(pngOf(100, 100))
	})}}
	assert.Equal(t, ucptest.Passed, resultOf(t, runThrough(t, onCDN, config, cartsOnly), "", "pictures").Status)
}

func TestPictureFormats(t *testing.T) {
	encoded := func(encode func(io.Writer, image.Image) error) func(int) []byte {
		return func(side int) []byte {
			var out bytes.Buffer
			require.NoError(t, encode(&out, image.NewGray(image.Rect(0, 0, side, side))))
			return out.Bytes()
		}
	}
	for name, picture := range map[string]func(side int) []byte{
		"jpeg": encoded(func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }),
		"gif":  encoded(func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }),
		"webp": func(side int) []byte { // The header of a lossless one: 14 bits for each side, less one.
			bits := (side - 1) | (side-1)<<14
			return append([]byte("RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f"), byte(bits), byte(bits>>8), byte(bits>>16), 0, 0)
		},
		"svg": func(side int) []byte {
			return fmt.Appendf(nil, `<?xml version="1.0" encoding="ISO-8859-1"?><svg xmlns="http://www.w3.org/2000/svg" width="100%%" height="%dpx"/>`, side)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, ucptest.Passed, resultOf(t, runThrough(t, serving("/images/", picture(65)), kitConfig(), cartsOnly), "", "pictures").Status)
			small := resultOf(t, runThrough(t, serving("/images/", picture(64)), kitConfig(), cartsOnly), "", "pictures")
			assert.Contains(t, small.String(), "×64\n")
		})
	}
}

func TestReportsHoldNoSecretAndNoEscape(t *testing.T) {
	report := runThrough(t, proxy{after: func(x *transit) {
		if x.doc["currency"] != nil {
			x.doc["currency"] = "\x1b[2J\u009b\u202e " + x.token() + fmt.Sprint(obj(x.args, "payment", "instruments", 0, "credential")["token"])
			obj(x.doc, "ucp", "capabilities")["\x1b]0;"+x.token()] = true
			x.doc["totals"] = []any{}
		}
		if x.op == "complete_checkout" {
			x.doc["order"] = nil
		}
		each(x.doc["buyer_address_locations"], func(a object) { delete(a, "id") })
	}}, paying(kitConfig(), "tok_test_card"))
	data, err := json.Marshal(report)
	require.NoError(t, err)
	for _, text := range []string{report.Err().Error(), string(data)} {
		for _, banned := range []string{shoptest.Alice, shoptest.Bob, "tok_test_card", "\x1b", "\u009b", "\u202e", "Home Ave"} {
			assert.NotContains(t, text, banned)
		}
		assert.Contains(t, text, "Bearer $UCPKIT_")
		assert.Contains(t, text, "complete")
	}
}

// A shell must read the printed command as exactly the request, whatever the server put in an id.
func TestTheCurlLineRepeatsTheRequest(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	const id = "it's $(echo no) `echo no` \"\\ \n\u009b"
	report := runThrough(t, on("search_locations", func(x *transit) { obj(x.doc, "locations", 0)["id"] = id }), kitConfig(), cartsOnly)
	result := resultOf(t, report, "rest", "scenario-c")
	require.NotEmpty(t, result.Findings, result.String())
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `UCPKIT_OTHER_TOKEN=T; curl() { printf '%s\n' "$@"; }; `+result.Findings[0].Request).Output()
	require.NoError(t, err)
	words := strings.Split(strings.TrimSpace(string(out)), "\n")
	assert.Subset(t, words, []string{"POST", "https://shop.example/catalog/search", "Authorization: Bearer T", `Ucp-Agent: profile="` + shoptest.Profile + `"`})
	assert.Equal(t, id, obj(decodeObject([]byte(words[len(words)-1])), "context")["location"])
}

// FuzzAnswers has the shop give one answer to one operation, page or picture.
func FuzzAnswers(f *testing.F) {
	targets := []string{profilePath, "tools/list", "search_locations", "search_catalog", "create_cart", "create_checkout", "/images/", "/basket/"}
	for i, seed := range []string{
		`{"ucp":{"version":"2026-08-25","services":[]}}`, `{"result":{"tools":[null]}}`, `{"locations":[1],"buyer_address_locations":[[]]}`,
		`{"products":[{"variants":[{"id":"a","quantity_unit":{"scale":1e9,"increment":-1}}]}]}`,
		`{"id":"a","line_items":[{"quantity":-1,"item":{"price":1e999,"image_url":"https://%"}}],"continue_url":"::"}`, `[]`, `<svg width="..">`, ``,
	} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, target uint8, body string) {
		report := runThrough(t, serving(targets[int(target)%len(targets)], []byte(body)), kitConfig())
		for _, r := range report.Results {
			assert.NotContains(t, r.String(), "\x1b")
		}
	})
}
