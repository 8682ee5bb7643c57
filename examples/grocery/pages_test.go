package main_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/dbtest"
	"github.com/ucpkit/ucpkit/internal/example"
	"github.com/ucpkit/ucpkit/internal/shoptest"
)

// visitor is a browser with cookies, and no JavaScript.
type visitor struct {
	t      *testing.T
	client *http.Client
	header http.Header
}

type page struct {
	status    int
	url, html string
	header    http.Header
}

func newVisitor(t *testing.T) visitor {
	t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return visitor{t, &http.Client{Jar: jar}, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
}

func (v visitor) get(link string) page { return v.do(http.MethodGet, link, "") }

// post sends a form of pairs of a name and a value.
func (v visitor) post(link string, pairs ...string) page {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return v.do(http.MethodPost, link, form.Encode())
}

func (v visitor) do(method, link, form string) page {
	v.t.Helper()
	r, err := http.NewRequestWithContext(v.t.Context(), method, link, strings.NewReader(form))
	require.NoError(v.t, err)
	maps.Copy(r.Header, v.header)
	res, err := v.client.Do(r)
	require.NoError(v.t, err)
	defer res.Body.Close()
	html, err := io.ReadAll(res.Body)
	require.NoError(v.t, err)
	return page{res.StatusCode, res.Request.URL.String(), string(html), res.Header}
}

var termsField = regexp.MustCompile(`name="terms" value="([^"]+)"`)

func (v visitor) pay(link string, shown page) page {
	return v.post(link+"/pay", "terms", termsField.FindStringSubmatch(shown.html)[1], "card", "tok_visa")
}

func TestALinkShowsNothingPersonalUntilTheOwnerSignsIn(t *testing.T) {
	p := example.Start(t)
	agent := p.Agent(shoptest.REST, "demo-saved")
	basket := newCart(t, agent, guideLines, toHome, `"buyer":{"first_name":"Firstname","email":"buyer@mail.example","phone_number":"+13125550100"}`)
	c := checkOut(t, agent, basket)
	private := []string{"Apt 4B", "State St", "Home", "addr_user", "Firstname", "buyer@", "3125550100", "demo-saved", basket.ID, c.ID, c.LineItems[0].ID}

	nobody, neighbour, owner := newVisitor(t), newVisitor(t), newVisitor(t)
	neighbour.post(c.ContinueURL+"/sign-in", "account", "demo-store")
	assert.Contains(t, owner.post(c.ContinueURL+"/sign-in", "account", "demo-saved").html, "Apt 4B")
	discreet := func(shown page) {
		t.Helper()
		assert.Contains(t, shown.html, "Garlic (3-Pack)")
		assert.Equal(t, "no-referrer", shown.header.Get("Referrer-Policy"))
		assert.Equal(t, "no-store", shown.header.Get("Cache-Control"))
		for _, text := range private {
			assert.NotContains(t, shown.html+shown.url, text)
		}
	}
	for _, v := range []visitor{nobody, neighbour} {
		discreet(v.get(basket.ContinueURL))
		discreet(v.post(basket.ContinueURL))
		refused := v.post(c.ContinueURL+"/place", "place", "saved:addr_user_work_02")
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
		discreet(refused)
	}

	c = call[checkout.Checkout](t, agent, "complete_checkout", payment(c.ID, "tok_visa"))
	private = append(private, c.Order.ID)
	discreet(nobody.get(c.Order.PermalinkURL))
	discreet(neighbour.get(c.Order.PermalinkURL))
	assert.Contains(t, owner.get(c.Order.PermalinkURL).html, "Apt 4B")
	discreet(owner.post(c.Order.PermalinkURL + "/sign-in"))
	for _, text := range []string{"Apt 4B", "demo-saved", "tok_visa", basket.ContinueURL[len(p.URL):]} {
		assert.NotContains(t, p.Log(), text)
	}
}

func TestAnAddressIsShownOnlyToWhoeverTypedIt(t *testing.T) {
	dsn := dbtest.SQLite(t)
	p, replica := example.Start(t, "-db", dsn), example.Start(t, "-db", dsn)
	v := newVisitor(t)
	link := v.post(newCart(t, p.Agent(shoptest.REST, "demo-empty"), guideLines).ContinueURL).url
	shown := v.post(link+"/place", "street", "1 <b>Elm</b> St", "city", "Chicago", "state", "IL", "zip", " 60614-1234 ")
	assert.Contains(t, shown.html, "1 &lt;b&gt;Elm&lt;/b&gt; St")
	assert.Contains(t, v.get(strings.Replace(link, p.URL, replica.URL, 1)).html, "Elm")
	assert.NotContains(t, newVisitor(t).get(link).html, "Elm")
}

func TestAPageChargesOnlyWhatItShowedAndOnlyOnce(t *testing.T) {
	agent := example.Start(t).Agent(shoptest.REST, "demo-store")
	basket, v := newCart(t, agent, guideLines), newVisitor(t)
	link := v.post(basket.ContinueURL).url
	stale := v.post(link+"/place", "place", "store:"+lakeview)
	assert.Contains(t, stale.html, "Pay $10.85")

	update := body(shoptest.Lines(garlic, 4))
	update.ID = basket.ID
	c := checkOut(t, agent, call[cart.Cart](t, agent, "update_cart", update))
	fresh := v.pay(link, stale)
	assert.Contains(t, fresh.html, "Your order has changed")
	assert.Empty(t, charges(t, agent.URL))

	receipt := v.pay(link, fresh)
	assert.Contains(t, receipt.html, "3200 N Halsted St")
	assert.Equal(t, receipt.url, v.pay(link, fresh).url)
	assert.Equal(t, receipt.url, v.get(basket.ContinueURL).url)
	assert.Equal(t, []charge{{c.ID, 4 * 229}}, charges(t, agent.URL))

	advance(t, agent.URL, checkOut(t, agent, basket).Order.ID)
	assert.Contains(t, v.get(receipt.url).html, "We are picking your groceries")
}

func TestCrossSitePostsAreRefused(t *testing.T) {
	agent := example.Start(t).Agent(shoptest.REST, "demo-saved")
	basket := newCart(t, agent, guideLines, atLincolnPark)
	link := checkOut(t, agent, basket).ContinueURL
	shown := newVisitor(t).get(link)
	for name, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://elsewhere.example"} {
		v := newVisitor(t)
		v.header.Set(name, value)
		assert.Equal(t, http.StatusOK, v.get(link).status, "a link from elsewhere opens")
		assert.Equal(t, http.StatusForbidden, v.pay(link, shown).status)
		for _, action := range []string{basket.ContinueURL, link + "/place", link + "/slot", link + "/code", link + "/sign-in"} {
			assert.Equal(t, http.StatusForbidden, v.post(action).status, action)
		}
	}
	assert.Empty(t, charges(t, agent.URL))
}

func TestBadFormsAndLinksGetAPage(t *testing.T) {
	p := example.Start(t, "-delivery-only")
	agent, v := p.Agent(shoptest.REST, "demo-saved"), newVisitor(t)
	c := checkOut(t, agent, newCart(t, agent, guideLines, toHome))
	link := c.ContinueURL
	shown := v.get(link)
	assert.NotContains(t, shown.html, "Pick up")
	for _, form := range [][]string{
		{"/place", "place", "store:" + lincolnPark},
		{"/place", "street", " "},
		{"/place", "street", "1 Elm St", "city", "Chicago", "zip", "--"},
		{"/code", "code", strings.Repeat("a ", 30)},
		{"/sign-in", "account", "nobody"},
	} {
		refused := v.post(link+form[0], form[1:]...)
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status, form)
		assert.Contains(t, refused.html, `role="alert"`, form)
	}
	assert.Equal(t, c, call[checkout.Checkout](t, agent, "get_checkout", shoptest.Args{ID: c.ID}))
	assert.Contains(t, v.post(link+"/pay", "terms", termsField.FindStringSubmatch(shown.html)[1]).html, `role="alert"`, "no card")
	assert.Empty(t, charges(t, p.URL))
	assert.Contains(t, v.post(link+"/slot", "slot", "slot_past").html, "no longer on offer")
	assert.Contains(t, v.post(link+"/code", "code", "<i>\xff").html, "&lt;i&gt;")
	assert.Equal(t, http.StatusBadRequest, v.post(link+"/code", "code", strings.Repeat("x", 5000)).status)
	for _, path := range []string{"/shop/cart/x", "/shop/checkout/%00%ff", "/shop/order/" + strings.Repeat("x", 2000), "/images/x.png"} {
		assert.Equal(t, http.StatusNotFound, v.get(p.URL+path).status)
	}
}
