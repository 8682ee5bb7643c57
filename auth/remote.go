package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ucpkit/ucpkit/internal/guard"
)

const (
	fetchTimeout     = 10 * time.Second
	maxResponseBytes = 1 << 20
)

// remote is an authorization server.
type remote struct {
	issuer string
	client http.Client
}

func newRemote(issuer string, client *http.Client) (*remote, error) {
	if err := checkURL("Issuer", issuer); err != nil {
		return nil, err
	}
	if strings.ContainsAny(issuer, "?#") || strings.Contains(issuer, "/.well-known/") {
		return nil, errors.New(`the Issuer must be the "issuer" of the server's metadata: no query, fragment or /.well-known/ path`)
	}
	r := &remote{issuer: issuer}
	if client != nil {
		r.client = *client
	}
	// A redirect could take a token to another host, or fetch keys without TLS.
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return r, nil
}

// checkURL demands https, except on loopback.
func checkURL(name, raw string) error {
	if u, err := url.Parse(raw); err == nil && u.Hostname() != "" && u.User == nil {
		if u.Scheme == "https" || u.Scheme == "http" && guard.IsLoopback(u.Hostname()) {
			return nil
		}
	}
	return fmt.Errorf(`%s must be an https URL (or http on loopback) without a password, such as "https://login.example.com"`, name)
}

// endpoint returns a URL that the issuer's RFC 8414 metadata names, or else its OpenID metadata.
func (r *remote) endpoint(ctx context.Context, member string) (string, error) {
	base := strings.TrimSuffix(r.issuer, "/")
	scheme, rest, _ := strings.Cut(base, "://")
	host, _, _ := strings.Cut(rest, "/")
	var failures []error
	for _, location := range []string{
		scheme + "://" + host + "/.well-known/oauth-authorization-server" + rest[len(host):],
		base + "/.well-known/openid-configuration",
	} {
		var metadata claims
		err := r.get(ctx, location, &metadata)
		if err == nil && metadata.text("issuer") != r.issuer {
			err = fmt.Errorf("%s names the issuer %.200q; Issuer must equal it exactly", location, metadata.text("issuer"))
		}
		if err == nil {
			err = checkURL(member+" of "+location, metadata.text(member))
		}
		if err == nil {
			return metadata.text(member), nil
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

func (r *remote) get(ctx context.Context, location string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return err
	}
	body, err := r.do(req)
	if err == nil && json.Unmarshal(body, into) != nil {
		err = fmt.Errorf("%s is not the expected JSON object", location)
	}
	return err
}

// do returns the body of a 200 response. That of another is not quoted: it may echo a token.
func (r *remote) do(req *http.Request) ([]byte, error) {
	req.Header.Set("Accept", "application/json")
	res, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d", req.URL, res.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxResponseBytes+1))
	if len(body) > maxResponseBytes {
		err = fmt.Errorf("%s answered with more than 1 MiB", req.URL)
	}
	return body, err
}

// share runs fn once for all concurrent callers with one key. Each waits no longer than its own
// context, and fn goes on for the others, up to fetchTimeout.
func share[T any](ctx context.Context, flights *singleflight.Group, key string, fn func(context.Context) (T, error)) (T, error) {
	result := flights.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		return fn(ctx)
	})
	select {
	case r := <-result:
		return r.Val.(T), r.Err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}
