package main_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/testenv"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

var screenshots = flag.String("screenshots", "", "save the browser test's screenshots in this `directory`")

// browser is a headless Chromium with a profile of its own.
type browser struct {
	t    *testing.T
	ctx  context.Context
	name string
}

func newBrowser(t *testing.T, name string, width, height int64) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, height)))
	return browser{t, ctx, name}
}

// open runs steps that lead to another page, and returns its text.
func (b browser) open(steps ...chromedp.Action[chromedp.Void]) string {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	require.NoError(b.t, err)
	text, err := chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS("body")))
	require.NoError(b.t, err)
	return text
}

func (b browser) click(selector string) string {
	b.t.Helper()
	return b.open(chromedp.Click(chromedp.CSS(selector)))
}

// look checks that the page is styled, has its pictures and fits the window, and may save it.
func (b browser) look(page string) {
	b.t.Helper()
	for what, check := range map[string]string{
		"styled":   `getComputedStyle(document.body).margin == "0px"`,
		"pictures": `document.images.length > 0 && [...document.images].every(i => i.naturalWidth >= 128)`,
		"fits":     `document.documentElement.scrollWidth <= innerWidth`,
		"scripts":  `document.scripts.length == 0`,
	} {
		ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](check))
		require.NoError(b.t, err)
		assert.True(b.t, ok, "%s: %s", page, what)
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, b.name+"-"+page+".png"), picture, 0o600))
	}
}

func TestBrowserSignsInAndPaysForASavedAddress(t *testing.T) {
	agent := example.Start(t).Agent(shoptest.MCP, "demo-saved")
	c := newCart(t, agent, shoptest.Lines(butter, 1, garlic, 1, onion, 2, tomatoes, 1, spaghetti, 1, bananas, 150))
	b := newBrowser(t, "desktop", 1040, 800)

	assert.Contains(t, b.open(chromedp.Navigate(c.ContinueURL)), "1.50 lb × $0.69")
	b.look("cart")
	assert.NotContains(t, b.click("#check-out"), "Apt 4B")
	b.click("#sign-in")
	assert.Contains(t, b.click(`[value="demo-saved"]`), "Apt 4B")
	b.click(`[name=place]:first-child`)
	b.click(`[name=slot]:nth-child(2)`)
	assert.Contains(t, b.open(chromedp.SendKeys(chromedp.CSS("[name=code]"), "fresh10"), chromedp.Click(chromedp.CSS("#apply"))), "Pay $15.58")
	b.look("checkout")

	text := b.click("#pay")
	assert.Contains(t, text, "2200 N Clark St, Apt 4B")
	b.look("order")

	paid := charges(t, agent.URL)
	require.Len(t, paid, 1)
	seen := call[checkout.Checkout](t, agent, "get_checkout", shoptest.Args{ID: paid[0].CheckoutID})
	require.Equal(t, checkout.StatusCompleted, seen.Status)
	destination, slot := seen.Fulfillment.Selected()
	assert.Equal(t, "addr_user_home_01", destination.ID)
	assert.Equal(t, seen.Fulfillment.Methods[0].Groups[0].Options[1].ID, slot.ID)
	assert.EqualValues(t, 1558, paid[0].Amount)
	assert.Contains(t, text, slot.Title)
	assert.Contains(t, text, seen.Order.Label)
	at, err := chromedp.Run(b.ctx, chromedp.Location())
	require.NoError(t, err)
	assert.Equal(t, seen.Order.PermalinkURL, at)
	assert.Equal(t, ucp.CodeNotFound, agent.Call(t, "get_cart", shoptest.Args{ID: c.ID}).Code(), "the purchase closes the cart")
}

func TestBrowserOnAPhoneEntersAnAddress(t *testing.T) {
	const street = `<script>x</script> "12" W Elm St`
	agent := example.Start(t).Agent(shoptest.REST, "demo-empty")
	c := newCart(t, agent, guideLines)
	started := checkOut(t, agent, c)
	b := newBrowser(t, "phone", 360, 740)

	b.open(chromedp.Navigate(c.ContinueURL))
	b.look("cart")
	b.click("#check-out")
	zip, submit := chromedp.CSS("[name=zip]"), chromedp.Click(chromedp.CSS("#deliver-here"))
	assert.Contains(t, b.open(chromedp.SendKeys(chromedp.CSS("[name=street]"), street), chromedp.SendKeys(zip, "10001"), submit), "We do not deliver")
	b.look("undeliverable")
	assert.Contains(t, b.open(chromedp.SetValue(zip, "60603"), submit), street)
	b.look("checkout")
	assert.Contains(t, b.open(chromedp.SetValue(chromedp.CSS("[name=card]"), "tok_declined"), chromedp.Click(chromedp.CSS("#pay"))), "declined. Try another.")
	assert.Contains(t, b.click("#pay"), street)
	b.look("order")

	seen := call[checkout.Checkout](t, agent, "get_checkout", shoptest.Args{ID: started.ID})
	require.Equal(t, checkout.StatusCompleted, seen.Status)
	o := call[order.Order](t, agent, "get_order", shoptest.Args{ID: seen.Order.ID})
	assert.Equal(t, street, o.Fulfillment.Expectations[0].Destination.StreetAddress)
	assert.Equal(t, []charge{{started.ID, 1105 + 599}}, charges(t, agent.URL))
}
