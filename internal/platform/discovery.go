package platform

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// Fetches of URLs with no profile at hand are rationed, per second and in a burst: all together,
	// and for each origin, so that one cannot spend the whole ration. Refreshes are not: each
	// cached profile has at most one a minute, and the cache is bounded.
	globalRate, globalBurst = 10, 100
	originRate, originBurst = 2, 50
	// maxOrigins is more than can be added in minTTL, so no origin's state is lost while it counts.
	maxOrigins = 4096

	// After a failure the next fetch waits, twice as long each time.
	minBackoff = 2 * time.Second
	maxBackoff = 5 * time.Minute
	// maxStale is how long an expired profile stands in while its origin fails.
	maxStale = 24 * time.Hour
	// patience is how long a refresh holds up calls that the expired profile could serve.
	patience = time.Second

	rationed, unrationed = true, false
)

// discovery fetches and caches the profiles of platforms that are not pinned.
type discovery struct {
	client *guard.Client
	offer  offer
	logger *slog.Logger

	open    context.Context // Fetches belong to it, and not to the call that started them.
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	cache   cache
	flights map[string]*flight
	ration  *rate.Limiter
	origins *simplelru.LRU[string, *origin]
}

// flight is a fetch under way, shared by all who want its URL.
type flight struct {
	started time.Time
	done    chan struct{}
	result  *entry // Set before done is closed.
}

type origin struct {
	ration    *rate.Limiter
	refetched time.Time // For an unknown key.
}

func newDiscovery(client *guard.Client, offer offer, logger *slog.Logger) *discovery {
	d := &discovery{
		client: client, offer: offer, logger: logger,
		cache:   cache{newTier(), newTier()},
		flights: make(map[string]*flight),
		ration:  rate.NewLimiter(globalRate, globalBurst),
	}
	d.origins, _ = simplelru.NewLRU[string, *origin](maxOrigins, nil) // It fails only for a size below one.
	d.open, d.cancel = context.WithCancel(context.Background())
	return d
}

func (d *discovery) close() {
	d.mu.Lock()
	d.cancel()
	d.mu.Unlock()
	d.running.Wait()
}

// get returns the profile at a URL that has passed the guard's check, and whether this call
// waited for a fetch of it.
func (d *discovery) get(ctx context.Context, url string, ration bool) (p *profile, fetched bool, err error) {
	e, f, err := d.lookup(url, ration)
	if err != nil {
		return nil, false, err
	}
	if f != nil {
		var impatient <-chan time.Time
		if e.usable(time.Now()) != nil {
			impatient = time.After(time.Until(f.started.Add(patience)))
		}
		select {
		case <-f.done:
			e, fetched = f.result, true
		case <-impatient:
			return e.profile, false, nil
		case <-ctx.Done():
			return nil, false, unreachable(ctx.Err())
		}
	}
	if e.profile != nil {
		return e.profile, fetched, nil
	}
	fault := *e.fault
	if fault.Code == ucp.CodeProfileUnreachable {
		fault.RetryAfter = max(time.Until(e.next), time.Second)
	}
	return nil, false, &fault
}

// lookup returns what is cached, which may be nil, and the fetch to wait for if one is due.
func (d *discovery) lookup(url string, ration bool) (*entry, *flight, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	e := d.cache.get(url, now)
	known := e.usable(now) != nil
	switch f := d.flights[url]; {
	case e != nil && now.Before(e.next), known && d.open.Err() != nil:
		return e, nil, nil
	case f != nil:
		return e, f, nil
	case d.open.Err() != nil:
		return nil, nil, ucp.Unavailable(errors.New("the server is shutting down"))
	case ration && !known && !d.spend(url, now):
		return nil, nil, &ucp.Error{
			Code:       ucp.CodeUnavailable,
			Content:    "This merchant is meeting too many new platform profiles to fetch this one now. Try again shortly.",
			RetryAfter: time.Second,
		}
	}
	return e, d.start(url, e, now), nil
}

// spend takes one fetch out of the rations, if both have one.
func (d *discovery) spend(url string, now time.Time) bool {
	return d.ration.TokensAt(now) >= 1 && d.originOf(url).ration.AllowN(now, 1) && d.ration.AllowN(now, 1)
}

func (d *discovery) originOf(raw string) *origin {
	var key string
	if u, err := url.Parse(raw); err == nil {
		port := strings.TrimLeft(u.Port(), "0")
		if port == "443" {
			port = ""
		}
		key = strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")) + " " + port
	}
	o, ok := d.origins.Get(key)
	if !ok {
		o = &origin{ration: rate.NewLimiter(originRate, originBurst)}
		d.origins.Add(key, o)
	}
	return o
}

// refetch returns a newer profile than the one that lacked a key, or nil. It causes at most one
// fetch for each origin in minTTL.
func (d *discovery) refetch(ctx context.Context, lacking *profile) *profile {
	e, f := d.force(lacking)
	if f != nil {
		select {
		case <-f.done:
			e = f.result
		case <-ctx.Done():
		}
	}
	if e == nil || e.profile == lacking {
		return nil
	}
	return e.profile
}

func (d *discovery) force(lacking *profile) (*entry, *flight) {
	d.mu.Lock()
	defer d.mu.Unlock()
	url, now := lacking.Profile, time.Now()
	e := d.cache.get(url, now)
	if f := d.flights[url]; f != nil || e == nil || e.profile != lacking || d.open.Err() != nil {
		return e, f
	}
	o := d.originOf(url)
	if now.Sub(o.refetched) < minTTL {
		return e, nil
	}
	o.refetched = now
	return e, d.start(url, e, now)
}

// start begins a fetch that will replace old, which may be nil. The lock is held.
func (d *discovery) start(url string, old *entry, now time.Time) *flight {
	url = strings.Clone(url) // The caller's may be a slice of something large.
	f := &flight{started: now, done: make(chan struct{})}
	d.flights[url] = f
	d.running.Go(func() {
		got := d.fetch(url, old.usable(now))
		f.result = successor(old, got, time.Now())
		d.report(url, got, f.result)

		d.mu.Lock()
		defer d.mu.Unlock()
		d.cache.put(url, f.result, time.Now())
		delete(d.flights, url)
		close(f.done)
	})
	return f
}

// successor returns the entry that a fetch leaves behind. Any profile in it is usable until next.
func successor(old *entry, got outcome, now time.Time) *entry {
	if got.fault == nil {
		return &entry{profile: got.profile, next: now.Add(got.ttl), staleUntil: now.Add(got.ttl + maxStale)}
	}
	// The cause is logged once, by report, and may be as large as the origin likes.
	e := &entry{fault: &ucp.Error{Code: got.fault.Code, Content: got.fault.Content}, failures: 1}
	if old != nil {
		e.failures += old.failures
	}
	wait := min(minBackoff<<min(e.failures-1, 16), maxBackoff)
	e.next = now.Add(wait)
	if next := now.Add(max(wait, minTTL)); !got.final && old.usable(next) != nil {
		e.profile, e.staleUntil, e.next = old.profile, old.staleUntil, next
		if old.next.After(next) { // A failed refetch does not shorten a fresh profile's life.
			e.next = old.next
		}
	}
	return e
}

func (d *discovery) report(url string, got outcome, e *entry) {
	switch {
	case d.open.Err() != nil:
	case got.fault != nil && e.profile != nil:
		d.logger.Warn("cannot refresh a platform's profile; keeping the cached one", "profile", loggable(url), "error", got.fault.Error())
	case got.fault != nil:
		d.logger.Info("cannot use a platform's profile", "profile", loggable(url), "error", got.fault.Error())
	case got.profile.badWebhook != nil:
		d.logger.Info("a platform's webhook_url is refused", "profile", loggable(url), "error", got.profile.badWebhook.Error())
	}
}
