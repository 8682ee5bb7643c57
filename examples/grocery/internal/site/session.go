package site

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

const cookieName = "valley_session"

// session is what the shop knows of a browser.
type session struct {
	// Shopper is who has signed in, or empty.
	Shopper string
	// Typed is the last address that this browser entered, as one line. It may see that one again.
	Typed string

	record store.Record
}

func sessionKey(cookie string) store.Key {
	sum := sha256.Sum256([]byte(cookie))
	return store.Key{Kind: "grocery_session", ID: hex.EncodeToString(sum[:])}
}

func (v *visit) loadSession() (err error) {
	cookies := v.r.CookiesNamed(cookieName)
	if len(cookies) == 0 {
		return nil
	}
	if v.session.record, err = v.Store.Get(v.r.Context(), sessionKey(cookies[0].Value)); err != nil || !v.session.record.Exists() {
		return err
	}
	return json.Unmarshal(v.session.record.Value, &v.session)
}

// saveSession stores the session under a new cookie, and ends the old one.
func (v *visit) saveSession() error {
	value, err := json.Marshal(v.session)
	if err != nil {
		return err
	}
	cookie := rand.Text()
	record := store.Record{Key: sessionKey(cookie), Owner: v.session.Shopper, Value: value, Expires: time.Now().Add(24 * time.Hour)}
	if old := v.session.record; old.Exists() {
		// After a double click, the other request has deleted it.
		if err := v.Store.Commit(v.r.Context(), old.Delete()); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	if err := v.Store.Commit(v.r.Context(), record.Put()); err != nil {
		return err
	}
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: cookie, Path: v.root() + "/", Expires: record.Expires,
		HttpOnly: true, Secure: v.BaseURL.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
	return nil
}

func (v *visit) isOwner(owner string) bool { return owner != "" && owner == v.session.Shopper }

// reveal returns a delivery address as one line, or "" if the visitor may not see it.
func (v *visit) reveal(owner string, address ucp.PostalAddress) string {
	if line := oneLine(address); v.isOwner(owner) || line == v.session.Typed {
		return line
	}
	return ""
}

func showSignIn(v *visit) error { return v.render("signin", "Sign in", v.Accounts) }

// signIn signs in as the account in the form or, if it has none, signs out.
func signIn(v *visit) error {
	account := v.r.PostFormValue("account")
	if account == "" {
		v.session.Typed = ""
	} else if !slices.ContainsFunc(v.Accounts, func(a ucptest.IssuerAccount) bool { return a.Subject == account }) {
		v.status, v.notices = http.StatusUnprocessableEntity, []string{"There is no such account."}
		return showSignIn(v)
	}
	v.session.Shopper = account
	if err := v.saveSession(); err != nil {
		return err
	}
	return v.redirect(v.path)
}
