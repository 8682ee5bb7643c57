package platform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/ucp"
)

const (
	fetchTimeout = 5 * time.Second
	// A profile is fresh for as long as its origin says, within these bounds.
	minTTL = time.Minute
	maxTTL = 24 * time.Hour

	maxETag = 256
)

// outcome is the result of one fetch: a profile and its lifetime, or a fault.
type outcome struct {
	profile *profile
	ttl     time.Duration
	fault   *ucp.Error
	// final marks a fault that is the platform's own word, and no outage: the old profile is void.
	final bool
}

// unreachable words every failure alike, so that callers learn nothing of which ports are open.
func unreachable(cause error) *ucp.Error {
	return &ucp.Error{
		Code: ucp.CodeProfileUnreachable,
		Content: fmt.Sprintf("The platform's profile could not be fetched. Its URL must answer a GET with status 200 "+
			"within %d seconds, with a valid certificate and no redirect.", fetchTimeout/time.Second),
		Cause: cause,
	}
}

// fetch gets a profile, or has the origin confirm the old one, which may be nil.
func (d *discovery) fetch(url string, old *profile) outcome {
	ctx, cancel := context.WithTimeout(d.open, fetchTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return outcome{fault: unreachable(errors.New("malformed URL"))}
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "ucpkit")
	req.Close = true // The next fetch is a minute away at the least.
	conditional := old != nil && old.etag != ""
	if conditional {
		req.Header.Set("If-None-Match", old.etag)
	}
	res, err := d.client.Do(req)
	if refused, ok := errors.AsType[*guard.RefusedError](err); ok {
		return outcome{fault: &ucp.Error{Code: ucp.CodeInvalidProfileURL, Content: "The URL of the platform's profile " + refused.Reason + ".", Cause: err}}
	} else if err != nil {
		return outcome{fault: unreachable(err)}
	}
	defer res.Body.Close()

	switch status := res.StatusCode; {
	case status == http.StatusNotModified && conditional:
		if res.Header.Get("Cache-Control") == "" {
			return outcome{profile: old, ttl: old.ttl}
		}
		return outcome{profile: old, ttl: lifetime(res.Header)}
	case status/100 != 2:
		return outcome{fault: unreachable(fmt.Errorf("status %d", status)), final: status == http.StatusNotFound || status == http.StatusGone}
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxProfile+1))
	switch {
	case err != nil:
		return outcome{fault: unreachable(err)}
	case len(body) > maxProfile:
		return outcome{fault: malformed("is larger than %d KiB", maxProfile>>10)}
	}
	p, fault := parseProfile(url, body, d.offer, d.client)
	if fault != nil {
		return outcome{fault: fault, final: fault.Code == ucp.CodeVersionUnsupported}
	}
	if etag := res.Header.Get("ETag"); len(etag) <= maxETag {
		p.etag = etag
	}
	p.ttl = lifetime(res.Header)
	return outcome{profile: p, ttl: p.ttl}
}

// lifetime returns how long a response stays fresh: its max-age, less its age in caches on the way.
func lifetime(header http.Header) time.Duration {
	var ttl time.Duration
	for directive := range strings.SplitSeq(strings.Join(header.Values("Cache-Control"), ","), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); strings.ToLower(name) {
		case "no-store", "no-cache":
			return minTTL
		case "max-age":
			ttl = seconds(strings.Trim(value, `"`))
		}
	}
	return min(max(ttl-seconds(header.Get("Age")), minTTL), maxTTL)
}

// seconds reads HTTP's delta-seconds. ParseUint gives zero for nonsense, and its largest value on overflow.
func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 31)
	return time.Duration(n) * time.Second
}
