package ucpkit

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/setup"
	"github.com/ucpkit/ucpkit/mcp"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/rest"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Options sets a [Server] up. BaseURL, Store, and one of Auth and GuestsOnly are required; the
// zero value of every other field is safe.
type Options struct {
	// BaseURL is where agents reach the server, with any path prefix: "https://shop.example/ucp".
	// It is https, unless its host is on loopback.
	BaseURL string
	// Name is the merchant's, as MCP clients show it. The default is BaseURL's host.
	Name string
	// Store keeps replay records and owners, and is the one that the engines use. Replicas share
	// it. There is no default, since one in memory would forget them all at the first restart.
	Store store.Store

	// Auth tells who is calling. Each operation then needs its scope, unless it is in Guests.
	Auth ucp.Authenticator
	// Guests names the capabilities or operations that need no token, such as
	// ucp.CapCatalogSearch or "search_locations".
	Guests []string
	// GuestsOnly, in place of Auth, serves everybody as a guest. A cart then belongs to whoever
	// holds its id.
	GuestsOnly bool

	// DeliveryOnly tells agents that there is no pickup, and refuses store hints.
	DeliveryOnly bool
	// RequireSavedAddress turns a shopper who has saved no address away from delivery, with the
	// guide's message that says to save one.
	RequireSavedAddress bool
	// FallbackImageURL is the picture of cart lines that have none. Without it, such a cart is
	// not sent.
	FallbackImageURL string
	// ContinueURL is a page of your site, offered when a platform or a shopper is turned away.
	ContinueURL string

	// CatalogLookup adds lookup_catalog and get_product.
	CatalogLookup catalog.LookupService
	// Checkout adds the five checkout operations. It is usually a *checkout.Engine.
	Checkout checkout.Service
	// PaymentHandlers lists the ways to pay, for a Checkout of your own. The engine has its own.
	PaymentHandlers ucp.PaymentHandlers
	// Orders adds get_order and webhooks, which need SigningKeys. It is usually an *order.Engine.
	Orders order.Service
	// Capabilities adds your own capabilities and extensions, and declares the standard
	// extensions that your own methods honour: see [ucp.Extension].
	Capabilities []ucp.Capability
	// Backend holds what your own cart and checkout methods promise.
	Backend ucp.Backend

	// Transports are the wires to serve. The default is rest.Transport{} and mcp.Transport{}.
	Transports []ucp.Transport

	// Platforms are pinned: known without fetching their profiles. Others' are fetched.
	Platforms []ucp.Platform
	// ListedPlatformsOnly refuses the platforms that are not pinned.
	ListedPlatformsOnly bool
	// LocalPlatforms lets profiles and webhooks be on loopback, over http too. It is for
	// development: it lets any caller aim requests at the server's own machine.
	LocalPlatforms bool
	// RequireSignatures refuses unsigned calls. A signature that is present is always verified.
	RequireSignatures bool
	// SigningKeys are published in the profile, and the first one signs. To rotate, list the new
	// key second for a week, then first, and drop the old one a week later.
	SigningKeys []*signature.Key
	// SignResponses signs every response. Otherwise those of complete_checkout and get_order are.
	SignResponses bool

	// Middleware wraps your methods, outermost first.
	Middleware []ucp.Middleware
	// Observers watch whole calls. Package otelucp has one.
	Observers []ucp.Observer
	// Logger gets one record for each call: Info, or Warn for a 503 and Error for a 500. The
	// default is slog.Default().
	Logger    *slog.Logger
	Limits    ucp.Limits
	RateLimit RateLimit
}

// RateLimit bounds each caller's rate on each replica, and answers 429 beyond it. A caller is a
// shopper, or else a client, or else a guest's address: behind a proxy, have your HTTP
// middleware set the request's RemoteAddr. The zero value sets no limit.
type RateLimit struct {
	// PerSecond is the lasting rate of calls.
	PerSecond float64
	// Burst is how many may come at once. The default is a second's worth.
	Burst int
}

// complete fills in defaults, and returns the base URL or everything that is wrong.
func (o *Options) complete() (*url.URL, error) {
	check := setup.Check{Of: "Options"}
	base, err := url.Parse(strings.TrimRight(o.BaseURL, "/"))
	check.Need(err == nil && setup.Secure(o.BaseURL) && base.User == nil && base.RawQuery == "" && base.Fragment == "", "BaseURL",
		`must be the public https URL, such as "https://shop.example/ucp", with no query; http is for loopback only`)
	check.Store(o.Store)
	check.Need((o.Auth != nil) != o.GuestsOnly, "Auth", "set it to link accounts, or else set GuestsOnly, but not both")
	check.Need(!o.GuestsOnly || !o.RequireSavedAddress, "RequireSavedAddress", "needs Auth, since guests have no saved address")
	check.Need(isLink(o.FallbackImageURL), "FallbackImageURL", "must be an absolute URL")
	check.Need(isLink(o.ContinueURL), "ContinueURL", "must be an absolute URL")
	check.Need(!o.ListedPlatformsOnly || len(o.Platforms) > 0, "ListedPlatformsOnly", "needs at least one of Platforms")
	check.Need(!o.SignResponses || len(o.SigningKeys) > 0, "SignResponses", "needs a key in SigningKeys")
	check.Need(distinctKeys(o.SigningKeys), "SigningKeys", "must hold no nil key, and no two with one id")
	check.Need(!slices.Contains(o.Transports, nil), "Transports", "holds a nil")
	check.Need(!slices.ContainsFunc(o.Middleware, func(m ucp.Middleware) bool { return m == nil }), "Middleware", "holds a nil")
	check.Need(!slices.ContainsFunc(o.Observers, func(m ucp.Observer) bool { return m == nil }), "Observers", "holds a nil")
	l, r := &o.Limits, &o.RateLimit
	check.Need(min(l.Body, int64(l.Depth), int64(l.Lines), int64(l.LookupIDs), int64(l.Page), int64(l.Timeout)) >= 0,
		"Limits", "must not be negative; zero takes the default")
	check.Need(r.PerSecond > 0 && r.PerSecond <= math.MaxInt32 && r.Burst >= 0 || *r == RateLimit{},
		"RateLimit", "needs a finite PerSecond above zero, and a Burst that is not negative")
	if err := check.Err(); err != nil {
		return nil, err
	}

	*l = ucp.Limits{
		Body: cmp.Or(l.Body, 1<<20), Depth: cmp.Or(l.Depth, 64), Lines: cmp.Or(l.Lines, 500),
		LookupIDs: cmp.Or(l.LookupIDs, 100), Page: cmp.Or(l.Page, 100), Timeout: cmp.Or(l.Timeout, 30*time.Second),
	}
	r.Burst = cmp.Or(r.Burst, int(math.Ceil(r.PerSecond)))
	o.Name = cmp.Or(o.Name, base.Hostname())
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Transports == nil {
		o.Transports = []ucp.Transport{rest.Transport{}, mcp.Transport{}}
	}
	return base, nil
}

func isLink(link string) bool {
	u, err := url.Parse(link)
	return link == "" || err == nil && u.IsAbs()
}

func distinctKeys(keys []*signature.Key) bool {
	ids := map[string]bool{}
	for _, key := range keys {
		if key != nil {
			ids[key.Public().KeyID] = true
		}
	}
	return len(ids) == len(keys)
}

func (o *Options) openToGuests(c *ucp.Capability, op *ucp.Operation) bool {
	listed := slices.Contains(o.Guests, c.Name) || slices.Contains(o.Guests, op.Name)
	return !op.NoGuests && (o.GuestsOnly || listed || len(op.Scopes) == 0)
}

// checkGuests refuses a name in Guests that opens nothing, and an operation nobody could call.
func (o *Options) checkGuests(capabilities []ucp.Capability) error {
	unused := slices.Clone(o.Guests)
	for _, c := range capabilities {
		for _, e := range c.Endpoints {
			switch {
			case !e.NoGuests:
				unused = slices.DeleteFunc(unused, func(name string) bool { return name == c.Name || name == e.Name })
			case o.GuestsOnly:
				return fmt.Errorf("Options.GuestsOnly: cannot be, since %s is never open to guests; set Auth, and list what is open in Guests", e.Name)
			}
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("Options.Guests: %q is no wired capability or operation that can be opened to guests", unused[0])
	}
	return nil
}
