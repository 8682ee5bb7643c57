// Package site is Valley Grocers' web pages: those that a cart's, a checkout's and an order's
// links open. They call the same engines as agents do, so both see one state.
//
// A link gets forwarded, so whoever holds it may look at the goods and pay for them, but sees
// none of the owner's details, and no id that the API takes.
package site

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

// Site is what the pages need of the shop.
type Site struct {
	BaseURL *url.URL
	// Store keeps browsers' sessions.
	Store     store.Store
	Carts     *cart.Engine
	Checkouts *checkout.Engine
	Orders    *order.Engine
	// Places has the shoppers' saved addresses, and Pickup the stores to collect from.
	Places location.Service
	Pickup []location.Store
	// SavedAddressOnly takes no address but a saved one.
	SavedAddressOnly bool
	// Accounts are those that a visitor can sign in as.
	Accounts       []ucptest.IssuerAccount
	PaymentHandler string
	Zone           *time.Location
	Logger         *slog.Logger

	templates map[string]*template.Template
}

//go:embed pages
var files embed.FS

// Mount adds the pages to mux: the home page, and all below /shop/.
func (s *Site) Mount(mux *http.ServeMux) {
	s.templates = map[string]*template.Template{}
	functions := template.FuncMap{"money": money, "clock": func(t time.Time) string { return t.In(s.Zone).Format("Mon 3:04 pm") }}
	for _, name := range []string{"cart", "checkout", "order", "signin", "text"} {
		s.templates[name] = template.Must(template.New(name).Funcs(functions).ParseFS(files, "pages/layout.html", "pages/"+name+".html"))
	}
	for pattern, handler := range map[string]func(*visit) error{
		"GET /{$}":                          home,
		"GET /shop/terms":                   terms,
		"GET /shop/cart/{token}":            showCart,
		"POST /shop/cart/{token}":           checkOut,
		"GET /shop/checkout/{token}":        showCheckout,
		"POST /shop/checkout/{token}/place": choosePlace,
		"POST /shop/checkout/{token}/slot":  chooseSlot,
		"POST /shop/checkout/{token}/code":  enterCode,
		"POST /shop/checkout/{token}/pay":   pay,
		"GET /shop/order/{token}":           showOrder,
		"GET /shop/{page}/{token}/sign-in":  showSignIn,
		"POST /shop/{page}/{token}/sign-in": signIn,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" "+s.root()+path, http.NewCrossOriginProtection().Handler(s.serve(handler)))
	}
	mux.HandleFunc("GET "+s.root()+"/shop/style.css", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "pages/style.css")
	})
}

func (s *Site) root() string { return s.BaseURL.EscapedPath() }

// visit is one request for a page.
type visit struct {
	*Site
	w       http.ResponseWriter
	r       *http.Request
	session session
	// token and path are those of the cart, checkout or order that the request is about.
	token, path string
	status      int
	notices     []string
}

func (s *Site) serve(handler func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Referrer-Policy", "no-referrer") // The path holds the link's token.
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src *; form-action 'self'; frame-ancestors 'none'")
		r.Body = http.MaxBytesReader(w, r.Body, 4<<10)

		v := &visit{Site: s, w: w, r: r, token: r.PathValue("token"), status: http.StatusOK}
		if v.token != "" {
			page := strings.Split(strings.TrimPrefix(r.URL.EscapedPath(), s.root()), "/")[2]
			v.path = s.root() + "/shop/" + page + "/" + url.PathEscape(v.token)
		}
		if r.ParseForm() != nil {
			v.fail(http.StatusBadRequest, "That did not work", "The form was too long, or could not be read. Go back and try again.")
			return
		}
		err := v.loadSession()
		if err == nil {
			err = handler(v)
		}
		switch {
		case errors.Is(err, ucp.ErrNotFound):
			v.fail(http.StatusNotFound, "Nothing here", "This link has expired, or what it led to was bought or cancelled.")
		case err != nil:
			s.Logger.ErrorContext(r.Context(), "serve a page", "route", r.Pattern, "error", err)
			v.fail(http.StatusInternalServerError, "Something went wrong", "Please try again in a moment.")
		}
	}
}

func (v *visit) fail(status int, title, text string) {
	v.status, v.path, v.notices = status, "", nil
	_ = v.render("text", title, text) // That template cannot fail on a string.
}

func (v *visit) render(name, title string, data any) error {
	var page bytes.Buffer
	err := v.templates[name].ExecuteTemplate(&page, "layout", map[string]any{
		"Root": v.root(), "Path": v.path, "Title": title, "Shopper": v.session.Shopper, "Notices": v.notices, "Data": data,
	})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(v.status)
	_, _ = page.WriteTo(v.w) // A visitor who has left needs no other page.
	return nil
}

// redirect sends the browser to a path, or to the path of one of the shop's links.
func (v *visit) redirect(link string) error {
	to, err := url.Parse(link)
	if err == nil {
		http.Redirect(v.w, v.r, to.EscapedPath(), http.StatusSeeOther)
	}
	return err
}

var variantID = regexp.MustCompile(` \(var_\w+\)`)

// tell puts on the page those of the engines' messages that are for a shopper. The rest are
// written for agents.
func (v *visit) tell(messages []ucp.Message) {
	for _, m := range messages {
		var notice string
		switch m.Code {
		case ucp.CodeOutOfStock, ucp.CodeItemUnavailable, ucp.CodeQuantityAdjusted, ucp.CodeDiscountInvalid, ucp.CodePaymentFailed:
			notice = variantID.ReplaceAllString(m.Content, "")
		case ucp.CodeAddressUndeliverable:
			notice = "We do not deliver to that address. Try another, such as one in Chicago 60614."
		case checkout.CodeFulfillmentUnavailable:
			notice = "That time is no longer on offer. Check the time below."
		case checkout.CodeChanged:
			notice = "Your order has changed, and nothing was charged. Look it over, and pay again."
		}
		if notice != "" && !slices.Contains(v.notices, notice) {
			v.notices = append(v.notices, notice)
		}
	}
}

func money(cents int64) string {
	if cents < 0 {
		return "−$" + ucp.Decimal(-cents, 2)
	}
	return "$" + ucp.Decimal(cents, 2)
}

func oneLine(a ucp.PostalAddress) string {
	parts := []string{a.StreetAddress, a.ExtendedAddress, a.AddressLocality, strings.TrimSpace(a.AddressRegion + " " + a.PostalCode)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func home(v *visit) error {
	return v.render("text", "Groceries for Chicago's North Side",
		"Ask your assistant to fill a cart, and it will give you a link to check out here. Its MCP server is "+v.BaseURL.String()+"/mcp.")
}

func terms(v *visit) error {
	return v.render("text", "Terms", "This store is a demonstration. It charges no card, and delivers nothing.")
}
