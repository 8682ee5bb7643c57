// Package ucptest proves a UCP integration before launch.
//
// [Check] plays the grocery guide's three scenarios against your handler, on each transport that
// its profile advertises, and returns every finding at once. [Run] does the same to a live server
// in any language. Both judge the bytes on the wire, and fail only what the specification or the
// guide demands; what those advise is a warning. They cancel the carts and checkouts that they
// make, and pay for nothing unless given a test instrument.
//
// [Issuer] is an authorization server for tests and demos of account linking.
package ucptest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

// GuideProfile is the platform in the grocery guide's examples. Pin it on a test server.
const GuideProfile = "https://platform.example/profiles/grocery-agent.json"

// Config is what the kit cannot find by itself. Use test accounts: a site with one standing cart
// per shopper will see theirs emptied.
type Config struct {
	// Token is a shopper's, best one who has saved a delivery address. Empty shops as a guest.
	Token ucp.Secret
	// OtherToken is a second shopper's, best one who has saved nothing. Without it, the isolation
	// of one shopper from another is not checked.
	OtherToken ucp.Secret
	// Queries are search words that find products in stock. The default is "butter", "garlic"
	// and "pasta".
	Queries []string
	// PostalCode is one that you deliver to. The default is that of a saved address or a store.
	PostalCode string
	// Profile is the URL of the platform to call as. The default is [GuideProfile].
	Profile string
	// APIKey and SigningKey are for a server that requires them of its platforms.
	APIKey     ucp.Secret
	SigningKey *signature.Key
	// Instrument, if set, pays for one checkout on each transport. Those orders are not undone.
	Instrument *checkout.Instrument

	// Handler, if set, serves the shop's own hosts in process: that of the URL, and those of the
	// profile's endpoints. Give the whole mux, since pictures and pages go through it too.
	Handler http.Handler
	// HTTPClient sends all other requests. With a Handler and no client nothing leaves the
	// process, and links to other hosts are skipped.
	HTTPClient *http.Client
	// Progress is called with each check as it ends, on the caller's goroutine.
	Progress func(Result)
}

func (c *Config) complete() error {
	switch {
	case c.OtherToken != "" && c.Token == "":
		return errors.New("the other token was given without the first")
	case c.OtherToken != "" && c.OtherToken == c.Token:
		return errors.New("the two tokens are the same; give those of two shoppers, or only one")
	case slices.ContainsFunc(c.Queries, func(q string) bool { return strings.TrimSpace(q) == "" }):
		return errors.New("a query is blank; give words that find a product")
	case len(c.Queries) == 0:
		c.Queries = []string{"butter", "garlic", "pasta"}
	}
	c.Profile = cmp.Or(c.Profile, GuideProfile)
	return nil
}

// Check runs the kit against a handler, and returns [Report.Err]: nil, or all that is wrong.
func Check(ctx context.Context, handler http.Handler, config Config) error {
	if config.Handler = handler; handler == nil {
		return errors.New("ucptest: the handler is nil; for a live server, call Run")
	}
	return Run(ctx, "http://localhost", config).Err()
}

// Run runs the kit against the shop at url: its origin, an endpoint or its profile. If ctx ends,
// Run still cancels what it has made before it returns.
func Run(ctx context.Context, url string, config Config) *Report {
	start := time.Now()
	r := &run{
		Config: config, ctx: ctx, secrets: secretsOf(&config), report: new(Report),
		cartIDs: map[string]bool{}, timings: map[timed][]time.Duration{},
	}
	if err := r.connect(url); err != nil {
		r.giveUp("%v", err)
	} else {
		for _, w := range r.wires() {
			w.play()
		}
		r.checkLinks()
	}
	r.stopped()
	r.report.Latencies, r.report.Duration = r.latencies(), time.Since(start)
	return r.report
}

// run is one call of [Run]. Its checks go one at a time.
type run struct {
	Config
	ctx     context.Context
	secrets secrets
	report  *Report
	agent   *agent.Agent
	web     *web
	shop    *agent.Shop

	timings  map[timed][]time.Duration
	cartIDs  map[string]bool
	pictures []link
	// admitted is set once the server has let us in. Until then, a refusal is our own fault.
	admitted bool
	silences int
	halted   bool
}

func (r *run) connect(shopURL string) error {
	if err := r.complete(); err != nil {
		return err
	}
	u, err := agent.ProfileURL(shopURL)
	if err != nil {
		return err
	}
	r.web = newWeb(&r.Config, u)
	if r.agent, err = agent.New(r.web.client(), r.Profile); err != nil {
		return err
	}
	r.agent.APIKey, r.agent.Key = r.APIKey, r.SigningKey
	r.shop, err = r.agent.Discover(r.ctx, u)
	if err != nil && r.shop != nil && r.shop.Response.Status/100 == 3 {
		r.check("", "profile", func(p *probe) {
			p.must(false, r.profileExchange(), "The profile is served without a redirect.", fact("HTTP status", r.shop.Response.Status), "200")
		})
	}
	if err != nil {
		return err
	}
	r.check("", "profile", r.checkProfile)
	return nil
}

// giveUp ends the run.
func (r *run) giveUp(format string, args ...any) {
	if !r.halted {
		r.incomplete(format, args...)
	}
	r.halted = true
}

// incomplete keeps the run from passing.
func (r *run) incomplete(format string, args ...any) {
	r.report.Incomplete = append(r.report.Incomplete, r.secrets.clean(fmt.Sprintf(format, args...)))
}

func (r *run) stopped() bool {
	if err := r.ctx.Err(); err != nil {
		r.giveUp("the run was interrupted: %v", err)
	}
	return r.halted
}

// play runs every check of one transport.
func (w *wire) play() {
	defer w.close()
	w.check("tools", w.checkTools)
	w.check("saved-places", w.checkSavedPlaces)
	w.check("location-lookup", w.checkLocationLookup)
	w.check("scenario-a", w.scenarioA)
	w.check("scenario-b", w.scenarioB)
	w.check("scenario-c", w.scenarioC)
	if len(w.baskets) == 0 && !w.stopped() {
		w.incomplete("no cart could be made over %s, so most rules went unchecked; give queries that find products in stock, and a postal code that is served", w.transport)
	}
	for _, c := range []struct {
		name string
		run  func(*probe, *basket)
	}{
		{"pagination", w.checkPagination},
		{"catalog-lookup", w.checkCatalogLookup},
		{"hints", w.checkHints},
		{"line-ids", w.checkLineIDs},
		{"continue-url", w.checkContinueURL},
		{"not-found", w.checkNotFound},
		{"replay", w.checkReplay},
		{"conflict", w.checkConflict},
		{"bad-requests", w.checkBadRequests},
		{"authentication", w.checkAuthentication},
		{"cart-isolation", w.checkCartIsolation},
		{"replay-isolation", w.checkReplayIsolation},
		{"checkout", w.checkCheckout},
		{"payment", w.checkPayment},
	} {
		w.check(c.name, func(p *probe) {
			if len(w.baskets) == 0 {
				p.skip("no cart could be made")
				return
			}
			c.run(p, w.baskets[0])
		})
	}
	w.check("address-isolation", w.checkAddressIsolation)
}
