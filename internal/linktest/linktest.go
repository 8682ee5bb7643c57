// Package linktest is the agent's side of account linking, for tests: the official MCP client,
// which is told nothing but the MCP URL, and a shopper who clicks through the sign-in page of a
// ucptest.Issuer.
package linktest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/require"
)

// Agent is a connected MCP client. It links its account when a call first answers 401.
type Agent struct {
	*mcp.ClientSession
	oauth     *auth.AuthorizationCodeHandler
	transport http.Transport

	mu    sync.Mutex
	trail []string
}

// Connect returns an agent whose shopper signs in as the account with that subject. It is closed
// when the test ends.
func Connect(tb testing.TB, mcpURL, subject string) *Agent {
	tb.Helper()
	a := new(Agent)
	client := &http.Client{Transport: a}
	var err error
	a.oauth, err = auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		Client: client,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Test agent", TokenEndpointAuthMethod: "none",
			RedirectURIs: []string{"http://127.0.0.1/callback"}, // never dialled
		}},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			answer, err := SignIn(ctx, a, args.URL, subject)
			if err == nil && answer.Has("error") {
				err = fmt.Errorf("the issuer refused: %s", answer.Get("error"))
			}
			return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, err
		},
	})
	require.NoError(tb, err)
	a.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "linktest", Version: "1"}, nil).
		Connect(tb.Context(), &mcp.StreamableClientTransport{Endpoint: mcpURL, HTTPClient: client, OAuthHandler: a.oauth}, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		_ = a.Close()
		a.transport.CloseIdleConnections()
	})
	return a
}

// RoundTrip sends a request, and notes it in the trail.
func (a *Agent) RoundTrip(r *http.Request) (*http.Response, error) {
	res, err := a.transport.RoundTrip(r)
	if err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.trail = append(a.trail, fmt.Sprint(r.Method, " ", r.URL.Path, " ", res.StatusCode))
	}
	return res, err
}

// Trail returns the exchanges so far, each like "POST /mcp 401".
func (a *Agent) Trail() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.trail)
}

// Token returns the access token of an agent that has linked.
func (a *Agent) Token(tb testing.TB) string {
	tb.Helper()
	source, err := a.oauth.TokenSource(tb.Context())
	require.NoError(tb, err)
	require.NotNil(tb, source, "the agent has not linked an account")
	token, err := source.Token()
	require.NoError(tb, err)
	return token.AccessToken
}

// SignIn opens an authorization URL and chooses an account, or cancels if subject is empty. It
// returns the query that the browser is sent back with, and does not go there.
func SignIn(ctx context.Context, transport http.RoundTripper, authorizationURL, subject string) (url.Values, error) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		var form string
		if method == http.MethodPost {
			form = url.Values{"account": {subject}}.Encode()
		}
		req, err := http.NewRequestWithContext(ctx, method, authorizationURL, strings.NewReader(form))
		if err != nil {
			return nil, err
		}
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		res, err := transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		page, _ := io.ReadAll(res.Body)
		_ = res.Body.Close()
		if back, err := res.Location(); err == nil {
			return back.Query(), nil
		}
		if res.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("the sign-in page answered %d: %s", res.StatusCode, page)
		}
		if subject != "" && !strings.Contains(string(page), `value="`+subject+`"`) {
			return nil, fmt.Errorf("the sign-in page does not offer %q", subject)
		}
	}
	return nil, fmt.Errorf("the sign-in page at %s did not send the browser back", authorizationURL)
}
