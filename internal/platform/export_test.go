package platform

import (
	"net/http"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Parse reads a profile as if it had been fetched.
func (r *Registry) Parse(body []byte) (ucp.Platform, *ucp.Error) {
	p, fault := parseProfile("https://agent.example", body, r.discovery.offer, r.discovery.client)
	if fault != nil {
		return ucp.Platform{}, fault
	}
	return p.Platform, nil
}

// Lifetime is how long a response with those headers is cached.
func Lifetime(cacheControl, age string) time.Duration {
	return lifetime(http.Header{"Cache-Control": {cacheControl}, "Age": {age}})
}
