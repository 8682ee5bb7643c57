package ucptest

import (
	"crypto/rand"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const issuerCodeLifetime = 5 * time.Minute

var pkceChallenge = regexp.MustCompile(`^[\w-]{43}$`)

// authorize shows the sign-in page, whose form posts the chosen account to the same URL.
func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	q := r.URL.Query()
	client, redirect := i.client(q.Get("client_id")), q.Get("redirect_uri")
	// Until the redirect URI is known to be the client's, nobody is sent there.
	switch {
	case len(r.URL.RawQuery) > issuerMaxRequest || repeatsParameter(q):
		i.showPage(w, signInPage{Problem: "The request is longer than 8 KiB, or has a parameter twice."})
		return
	case client == nil:
		i.showPage(w, signInPage{Problem: "The client_id is unknown. Clients are forgotten at a restart: remove the connection in your app, and add it again."})
		return
	case !client.mayRedirectTo(redirect):
		i.showPage(w, signInPage{Problem: "The redirect_uri is not one that this client registered."})
		return
	}
	scopes := i.cfg.Scopes
	if asked := strings.Fields(q.Get("scope")); len(asked) > 0 {
		scopes = scopesAmong(scopes, asked)
	}
	answer := refuseAuthorization(q, scopes)
	if answer == nil && r.Method != http.MethodPost {
		page := signInPage{Client: client.name, Redirect: redirect}
		for _, a := range i.cfg.Accounts {
			a.Scopes = scopesAmong(scopes, a.Scopes)
			page.Accounts = append(page.Accounts, a)
		}
		i.showPage(w, page)
		return
	}
	if answer == nil {
		r.Body = http.MaxBytesReader(w, r.Body, issuerMaxRequest)
		answer = i.signIn(i.account(r.PostFormValue("account")), client, scopes, q)
	}
	answer.Set("iss", i.cfg.URL)
	if q.Has("state") {
		answer.Set("state", q.Get("state"))
	}
	separator := "?"
	if strings.Contains(redirect, "?") {
		separator = "&"
	}
	w.Header().Set("Location", redirect+separator+answer.Encode())
	w.WriteHeader(http.StatusSeeOther)
}

func authorizationError(code, description string) url.Values {
	return url.Values{"error": {code}, "error_description": {description}}
}

// refuseAuthorization returns the error to send back, or nil.
func refuseAuthorization(q url.Values, scopes []string) url.Values {
	malformed := func(resource string) bool {
		u, err := url.Parse(resource)
		return err != nil || !u.IsAbs() || strings.Contains(resource, "#")
	}
	switch {
	case q.Get("response_type") != "code":
		return authorizationError("unsupported_response_type", "response_type must be code.")
	case q.Get("code_challenge_method") != "S256" || !pkceChallenge.MatchString(q.Get("code_challenge")):
		return authorizationError("invalid_request", "PKCE is required: a code_challenge of 43 characters, with code_challenge_method S256.")
	case slices.ContainsFunc(q["resource"], malformed):
		return authorizationError("invalid_target", "A resource must be an absolute URI with no fragment.")
	case len(scopes) == 0:
		return authorizationError("invalid_scope", "None of the scopes is among scopes_supported.")
	}
	return nil
}

func (i *Issuer) signIn(account *IssuerAccount, client *oauthClient, scopes []string, q url.Values) url.Values {
	if account == nil {
		return authorizationError("access_denied", "The shopper did not sign in.")
	}
	if scopes = scopesAmong(scopes, account.Scopes); len(scopes) == 0 {
		return authorizationError("invalid_scope", "This account has none of the scopes.")
	}
	code := rand.Text()
	i.remember(code, &oauthSecret{
		kind:    oauthCode,
		expires: time.Now().Add(issuerCodeLifetime),
		grant: &oauthGrant{
			subject: account.Subject, client: client.id, scopes: scopes, resources: q["resource"],
			redirect: q.Get("redirect_uri"), challenge: q.Get("code_challenge"),
		},
	})
	return url.Values{"code": {code}}
}

type signInPage struct {
	Store, Problem   string
	Client, Redirect string
	Accounts         []IssuerAccount
}

func (i *Issuer) showPage(w http.ResponseWriter, page signInPage) {
	page.Store = i.cfg.Name
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	if page.Problem != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = signInTemplate.Execute(w, page) // the browser has gone
}

var signInTemplate = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Sign in to {{.Store}}</title>
<style>
:root { color-scheme: light dark; --accent: light-dark(#17663a, #7fd6a0); --soft: light-dark(#59625c, #a9b3ac) }
body { margin: 0; padding: 1rem; font: 1rem/1.5 system-ui, sans-serif; background: light-dark(#f2f5f1, #131714); overflow-wrap: anywhere }
main { max-width: 30rem; margin: 4vh auto; padding: 1.5rem; border-radius: 1rem; background: light-dark(#fff, #1e2420); box-shadow: 0 2px 16px #0002 }
h1 { margin: 0 0 .5rem; font-size: 1.5rem; line-height: 1.25 }
button { width: 100%; padding: .75rem 1rem; border: 1px solid #8886; border-radius: .6rem; background: none; color: inherit; font: inherit; text-align: left; cursor: pointer }
button:hover:enabled, button:focus-visible { outline: 2px solid var(--accent); outline-offset: -1px }
button:disabled { opacity: .55; cursor: not-allowed }
button b { display: block; color: var(--accent) }
details { margin: .25rem 1rem 1rem }
details, small { color: var(--soft); font-size: .85rem }
ul { margin: .25rem 0; padding-left: 1rem }
.cancel { text-align: center }
.notice { padding: .6rem .9rem; border-radius: .6rem; background: light-dark(#fff3d1, #413510); font-size: .9rem }
</style>
<main>
<h1>Sign in to {{.Store}}</h1>
<p class="notice">A demo, not for production: anyone can use these accounts, with no password.</p>
{{if .Problem}}<p role="alert">{{.Problem}}</p>{{else -}}
<p><b>{{.Client}}</b> wants to shop for you. Choose the account to link.</p>
<form method="post">
{{range .Accounts -}}
<button name="account" value="{{.Subject}}"{{if not .Scopes}} disabled{{end}}><b>{{.Name}}</b> {{.Description}}</button>
<details><summary>Permissions granted: {{len .Scopes}}</summary><ul>{{range .Scopes}}<li><code>{{.}}</code>{{end}}</ul></details>
{{end -}}
<button class="cancel">Cancel</button>
</form>
<p><small>You will return to {{.Redirect}}</small></p>
{{end -}}
</main>
</html>
`))
