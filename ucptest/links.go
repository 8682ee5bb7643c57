package ucptest

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/agent"
)

// link is a URL in an answer.
type link struct {
	node
	operation string
}

const maxPictures = 20

func (r *run) notePicture(x *exchange, at node) {
	if len(r.pictures) < maxPictures && !slices.ContainsFunc(r.pictures, func(l link) bool { return l.is(at.value) }) {
		r.pictures = append(r.pictures, link{at, x.operation})
	}
}

// unanswered stands for a GET that drew no answer.
func unanswered(target string) *exchange {
	u, err := url.Parse(target)
	if err != nil {
		u = new(url.URL)
	}
	return &exchange{Response: &agent.Response{Request: &http.Request{Method: http.MethodGet, URL: u}}}
}

// visit opens a link as a browser would: with redirects and fresh cookies, and with no credentials.
// It returns where it landed too.
func (r *run) visit(target string) (x *exchange, landed *url.URL, err error) {
	x = unanswered(target)
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, target, nil)
	if err != nil {
		return x, nil, err
	}
	browser := r.web.client()
	browser.Jar, _ = cookiejar.New(nil) // It has no error to return.
	browser.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) == 10 || !r.web.secure(next.URL.String()) {
			return errors.New("it redirects ten times, or away from https")
		}
		return nil
	}
	res, err := browser.Do(request)
	if err != nil {
		return x, nil, err
	}
	defer res.Body.Close()
	x.Status, x.Header = res.StatusCode, res.Header
	x.Body, err = io.ReadAll(io.LimitReader(res.Body, agent.DefaultLimit))
	return x, res.Request.URL, err
}

// follow visits a link, and returns nil unless it answered 2xx.
func (r *run) follow(p *probe, l link, rule string) (*exchange, *url.URL) {
	x, landed, err := r.visit(l.text())
	if x.operation = l.operation; r.stopped() {
		return nil, nil
	}
	if errors.Is(err, errOtherHost) {
		p.note("%v", errors.Unwrap(err))
		return nil, nil
	}
	if !p.must(err == nil, x, rule, fact(l.path, err), "HTTP 200") {
		return nil, nil
	}
	// A page may ask the shopper to sign in, and a site may turn robots away.
	guarded := p.result.Name == "continue-url" && x.hasStatus(http.StatusUnauthorized, http.StatusForbidden) || x.hasStatus(http.StatusTooManyRequests)
	if !p.judge(demanded(!guarded), x.OK(), x, rule, fact(l.path, fmt.Sprint("HTTP ", x.Status)), "HTTP 200") {
		return nil, nil
	}
	return x, landed
}

// checkLinks fetches the pictures that the carts have shown.
func (r *run) checkLinks() {
	r.check("", "pictures", func(p *probe) {
		for _, l := range r.pictures {
			if !r.web.secure(l.text()) {
				web := strings.HasPrefix(l.text(), "http://") || strings.HasPrefix(l.text(), "data:")
				p.judge(demanded(!web), false, unanswered(l.text()), "A picture has an https URL. No other is fetched.", l.node, "an https URL")
				continue
			}
			x, _ := r.follow(p, l, "A line's picture loads, with no token.")
			if x == nil {
				continue
			}
			size, err := pictureSize(x.Body)
			if err != nil {
				other := strings.HasPrefix(agent.MediaType(x.Header), "image/") && errors.Is(err, errOtherFormat)
				p.judge(demanded(!other), false, x, "A picture is a PNG, JPEG, GIF, WebP or SVG whose size can be read.", fact(l.path, err), "a picture")
				continue
			}
			p.must(size.X > 64 && size.Y > 64, x, "A picture is larger than 64×64 pixels.", fact(l.path, fmt.Sprintf("%d×%d", size.X, size.Y)), "at least 65×65")
		}
	})
}

var (
	tags = regexp.MustCompile(`<[^>]*>`)
	// dynamic finds what may still lead to the cart: a script, a refresh, a frame or a sign-in.
	dynamic = regexp.MustCompile(`(?i)<script|<iframe|http-equiv=.?refresh|type=.?password|(sign|log).?in`)
)

// checkContinueURL opens a live cart's page.
func (w *wire) checkContinueURL(p *probe, b *basket) {
	created := w.open(p, b)
	if created == nil {
		return
	}
	l := link{created.payload.get("continue_url"), created.operation}
	if p.judged = false; l.text() == "" {
		p.skip("the cart has no continue_url")
		return
	}
	if !w.web.secure(l.text()) {
		p.must(false, created, "A continue_url is https.", l.node, "an https URL")
		return
	}
	page, landed := w.follow(p, l, "A cart's continue_url resolves.")
	if page == nil {
		return
	}
	home, _, err := w.visit(landed.Scheme + "://" + landed.Host + "/")
	if err != nil {
		home = unanswered("")
	}
	same, shown := bytes.Equal(home.Body, page.Body), shows(page, created)
	atHome := strings.Trim(landed.Path, "/") == "" && landed.RawQuery == "" && landed.Fragment == ""
	// An application's shell is the same at every path, and a home page may open with its cart.
	isHome := atHome && (!shown || shows(home, created)) || same && !dynamic.Match(page.Body)
	const rule = "A cart's continue_url shows that cart."
	if p.must(!isHome, page, rule, fact(l.path, "the home page"), "the cart") {
		p.judge(demanded(!dynamic.Match(page.Body)), shown, page, rule, fact(l.path, "a page whose text names none of its items; if a script or a sign-in comes first, try it in a browser"), "a page with the cart's items")
	}
}

// shows reports whether a page names an item of a cart.
func shows(page, cart *exchange) bool {
	plain := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	text := plain(html.UnescapeString(string(page.Body) + " " + tags.ReplaceAllString(string(page.Body), " ")))
	return slices.ContainsFunc(cart.payload.get("line_items").list(), func(line node) bool {
		title, picture := plain(line.get("item", "title").text()), plain(line.get("item", "image_url").text())
		return title != "" && strings.Contains(text, title) || picture != "" && strings.Contains(text, picture)
	})
}
