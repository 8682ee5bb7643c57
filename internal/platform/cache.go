package platform

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ucpkit/ucpkit/ucp"
)

const (
	// Each of the cache's two tiers holds at most this much.
	tierBytes   = 16 << 20
	tierEntries = 1024
	// minWeight is charged for any entry. An ordinary profile weighs less, so it can grow by a few
	// keys without needing room that others have taken.
	minWeight = tierBytes / tierEntries
	// tenure is how long after its last use a profile is safe from eviction.
	tenure = time.Hour
)

// entry is what is known of one URL.
type entry struct {
	profile    *profile  // The last good one, or nil.
	staleUntil time.Time // When it can no longer stand in for a failed fetch.
	next       time.Time // No fetch is due before then.
	fault      *ucp.Error
	failures   int // In a row.

	used   time.Time
	weight int
}

// usable returns the profile, unless it is too old even for an outage.
func (e *entry) usable(now time.Time) *profile {
	if e == nil || !now.Before(e.staleUntil) {
		return nil
	}
	return e.profile
}

// cache is bounded, and a flood of new URLs cannot evict a platform in use. Good profiles enter
// the tenured tier while it has room, and leave it only after lying unused. Failures, and profiles
// that find no room, pass through the overflow tier, a plain LRU. Its owner does the locking.
type cache struct{ tenured, overflow *tier }

type tier struct {
	*simplelru.LRU[string, *entry]
	bytes int
}

func newTier() *tier {
	t := new(tier)
	// It fails only for a size below one.
	t.LRU, _ = simplelru.NewLRU(tierEntries, func(_ string, e *entry) { t.bytes -= e.weight })
	return t
}

// admit adds e if room can be made by evicting entries last used no later than cutoff.
func (t *tier) admit(url string, e *entry, cutoff time.Time) bool {
	for t.bytes+e.weight > tierBytes {
		if _, oldest, ok := t.GetOldest(); !ok || oldest.used.After(cutoff) {
			return false
		}
		t.RemoveOldest()
	}
	t.bytes += e.weight
	t.Add(url, e)
	return true
}

// get returns the entry of url, or nil, and counts that as a use.
func (c cache) get(url string, now time.Time) *entry {
	e, ok := c.tenured.Get(url)
	if !ok {
		if e, ok = c.overflow.Get(url); !ok {
			return nil
		}
	}
	e.used = now
	return e
}

// put replaces the entry of url with a new one.
func (c cache) put(url string, e *entry, now time.Time) {
	c.tenured.Remove(url)
	c.overflow.Remove(url)
	e.used, e.weight = now, minWeight
	if e.profile != nil {
		e.weight = max(e.profile.weight(), minWeight)
		if c.tenured.admit(url, e, now.Add(-tenure)) {
			return
		}
	}
	c.overflow.admit(url, e, now)
}
