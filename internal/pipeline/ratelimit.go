package pipeline

import (
	"fmt"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/ucpkit/ucpkit/ucp"
)

// rateCallers is how many callers' buckets are kept. The longest idle is forgotten first.
const rateCallers = 100_000

// RateLimiter has a token bucket for each caller. A nil one allows everything.
type RateLimiter struct {
	limit   rate.Limit
	burst   int
	buckets *lru.Cache[rateKey, *rate.Limiter]
}

// rateKey is a shopper, or else a client, or else a guest's network.
type rateKey struct {
	subject, client string
	network         netip.Prefix
}

// NewRateLimiter returns a limiter that allows each caller burst calls at once, and perSecond
// from then on.
func NewRateLimiter(perSecond float64, burst int) *RateLimiter {
	buckets, _ := lru.New[rateKey, *rate.Limiter](rateCallers) // It fails only for a size below 1.
	return &RateLimiter{rate.Limit(perSecond), burst, buckets}
}

func (l *RateLimiter) take(caller ucp.Caller, r *http.Request) *ucp.Error {
	if l == nil {
		return nil
	}
	key := rateKey{subject: caller.Subject}
	switch {
	case caller.Subject != "":
	case caller.ClientID != "":
		key.client = caller.ClientID
	case r != nil:
		key.network = network(r.RemoteAddr)
	}
	bucket, ok := l.buckets.Get(key)
	if !ok {
		bucket = rate.NewLimiter(l.limit, l.burst)
		if first, raced, _ := l.buckets.PeekOrAdd(key, bucket); raced {
			bucket = first
		}
	}
	if bucket.Allow() {
		return nil
	}
	return &ucp.Error{
		Code:       ucp.CodeRateLimited,
		Content:    fmt.Sprintf("Too many calls: the limit is %v a second. Try again after the time given.", float64(l.limit)),
		RetryAfter: time.Duration((1 - bucket.Tokens()) / float64(l.limit) * float64(time.Second)),
	}
}

// network returns an IPv4 address, or the /64 of an IPv6 one, all of which one host can use.
// Middleware that reads a proxy's headers often leaves an address with no port.
func network(remote string) netip.Prefix {
	addr, err := netip.ParseAddr(remote)
	if err != nil {
		addrPort, _ := netip.ParseAddrPort(remote)
		addr = addrPort.Addr()
	}
	addr = addr.Unmap()
	prefix, _ := addr.Prefix(min(addr.BitLen(), 64))
	return prefix
}
