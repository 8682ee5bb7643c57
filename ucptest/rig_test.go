package ucptest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"image"
	"image/png"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/internal/standard"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

type object = map[string]any

func kitConfig() ucptest.Config {
	return ucptest.Config{Token: shoptest.Alice, OtherToken: shoptest.Bob, Profile: shoptest.Profile, Queries: []string{"butter", "a"}, PostalCode: "60603"}
}

func pngOf(width, height int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
	return out.Bytes()
}

// linked has the profile advertise identity linking.
type linked struct{ ucp.Authenticator }

func (linked) Issuer() string { return "https://login.shop.example" }

// cartsOnly leaves out what the guide does not use, which halves a run.
func cartsOnly(o *ucpkit.Options) { o.Checkout, o.Orders = nil, nil }

// soundShop is a seller with its pictures and pages.
func soundShop(tb testing.TB, edits ...func(*ucpkit.Options)) (*shoptest.Seller, http.Handler) {
	tb.Helper()
	var seller *shoptest.Seller
	lookup := func(o *ucpkit.Options) {
		o.Auth = linked{o.Auth}
		o.CatalogLookup = catalog.NewLookup(func(ctx context.Context, hint ucp.Hint, _ []string) ([]catalog.Product, error) {
			res, err := seller.SearchCatalog(ctx, &catalog.SearchRequest{Hint: hint})
			return res.Products, err
		})
	}
	seller, server := shoptest.Sell(tb, append([]func(*ucpkit.Options){lookup}, edits...)...)
	mux := http.NewServeMux()
	mux.Handle("/", server)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Today: Salted Butter (8 oz)</h1>") })
	mux.HandleFunc("GET /images/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(pngOf(65, 65)) })
	mux.HandleFunc("GET /basket/{token}", func(w http.ResponseWriter, r *http.Request) {
		state, err := seller.ByToken(r.Context(), r.PathValue("token"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		for _, line := range state.Cart.LineItems {
			fmt.Fprintf(w, "<li>%s</li>", html.EscapeString(line.Item.Title))
		}
	})
	return seller, mux
}

// transit is one exchange inside a rewriting proxy, in terms that fit both wires.
type transit struct {
	*http.Request
	// op is the operation, another JSON-RPC method, or else the path.
	op  string
	mcp bool
	// sent is the request's JSON, and args its payload.
	sent, args object

	status int
	header http.Header
	// body is the answer's JSON, and doc its payload. Raw replaces them if it is set.
	body, doc object
	raw       []byte
	// text rewrites the answer's bytes last.
	text func(string) string
}

// proxy edits requests before a handler, and answers after it. Either may be nil.
type proxy struct {
	before, after func(*transit)
}

var routes = func() map[string]*regexp.Regexp {
	all := map[string]*regexp.Regexp{}
	for _, row := range standard.Rows() {
		all[row.Name] = regexp.MustCompile("^" + strings.Replace(row.Route, "{id}", "[^/]+", 1) + "$")
	}
	return all
}()

func decodeObject(data []byte) (o object) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	_ = d.Decode(&o)
	return o
}

func encodeJSON(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

func (p proxy) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		x := &transit{Request: r.Clone(r.Context()), op: r.URL.Path, mcp: r.URL.Path == "/mcp", sent: decodeObject(sent)}
		x.identify()
		if p.before != nil {
			if p.before(x); x.sent != nil {
				sent = encodeJSON(x.sent)
			}
		}
		x.Body, x.ContentLength = io.NopCloser(bytes.NewReader(sent)), int64(len(sent))
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, x.Request)
		x.status, x.header, x.body = answer.Code, answer.Header(), decodeObject(answer.Body.Bytes())
		if x.doc = x.body; x.mcp {
			x.doc = obj(x.body, "result", "structuredContent")
		}
		if p.after != nil {
			p.after(x)
		}
		maps.Copy(w.Header(), x.header)
		w.Header().Del("Content-Length")
		w.WriteHeader(x.status)
		_, _ = w.Write(x.bytes(answer.Body.Bytes()))
	})
}

func (x *transit) identify() {
	x.args = x.sent
	for name, route := range routes {
		if route.MatchString(x.Method + " " + x.URL.Path) {
			x.op = name
		}
	}
	if !x.mcp {
		return
	}
	if x.op, _ = x.sent["method"].(string); x.op == "tools/call" {
		x.op, _ = obj(x.sent, "params")["name"].(string)
		rows := standard.Rows()
		x.args = obj(x.sent, "params", "arguments", rows[slices.IndexFunc(rows, func(r standard.Row) bool { return r.Name == x.op })].Argument)
	}
}

func (x *transit) bytes(original []byte) []byte {
	if x.raw != nil {
		return x.raw
	}
	if x.body == nil {
		return original
	}
	if content := obj(x.body, "result", "content", 0); len(x.doc) > 0 && content["text"] != "Done." {
		content["text"] = string(encodeJSON(x.doc))
	}
	if x.text != nil {
		return []byte(x.text(string(encodeJSON(x.body))))
	}
	return encodeJSON(x.body)
}

// obj returns the object at a path of names and indexes, or a scratch one.
func obj(v any, path ...any) object {
	for _, step := range path {
		members, _ := v.(object)
		list, _ := v.([]any)
		v = nil
		if name, ok := step.(string); ok {
			v = members[name]
		} else if i := step.(int); i < len(list) {
			v = list[i]
		}
	}
	if o, _ := v.(object); o != nil {
		return o
	}
	return object{}
}

func each(list any, edit func(object)) {
	elements, _ := list.([]any)
	for _, element := range elements {
		edit(obj(element))
	}
}

func (x *transit) token() string   { return strings.TrimPrefix(x.Header.Get("Authorization"), "Bearer ") }
func (x *transit) as(token string) { x.Header.Set("Authorization", "Bearer "+token) }
func (x *transit) isCart() bool    { return strings.HasSuffix(x.op, "_cart") && x.doc["id"] != nil }
func (x *transit) code() any       { return obj(x.doc, "messages", 0)["code"] }

func (x *transit) dropKey() {
	x.Header.Del("Idempotency-Key")
	delete(obj(x.sent, "params", "arguments", "meta"), "idempotency-key")
}

// on returns a proxy that edits the answers to one operation.
func on(op string, edit func(*transit)) proxy {
	return proxy{after: func(x *transit) {
		if x.op == op || op == "cart" && x.isCart() || strings.HasSuffix(op, "/") && strings.HasPrefix(x.op+"/", op) {
			edit(x)
		}
	}}
}

// ahead returns a proxy that edits the requests of one operation.
func ahead(op string, edit func(*transit)) proxy {
	return proxy{before: func(x *transit) {
		if x.op == op {
			edit(x)
		}
	}}
}

func replacing(op, old, with string) proxy {
	return on(op, func(x *transit) { x.text = func(s string) string { return strings.ReplaceAll(s, old, with) } })
}

func runThrough(t *testing.T, p proxy, config ucptest.Config, edits ...func(*ucpkit.Options)) *ucptest.Report {
	t.Helper()
	_, shop := soundShop(t, edits...)
	config.Handler = p.around(shop)
	return ucptest.Run(t.Context(), shoptest.BaseURL, config)
}

// having returns the checks with a status, as "transport/name".
func having(report *ucptest.Report, status ucptest.Status) (names []string) {
	for _, r := range report.Results {
		if r.Status == status {
			names = append(names, strings.TrimPrefix(r.Transport+"/"+r.Name, "/"))
		}
	}
	return names
}

func resultOf(t *testing.T, report *ucptest.Report, transport, name string) ucptest.Result {
	t.Helper()
	i := slices.IndexFunc(report.Results, func(r ucptest.Result) bool { return r.Transport == transport && r.Name == name })
	require.GreaterOrEqual(t, i, 0, "no check %s/%s ran: %v", transport, name, report.Err())
	return report.Results[i]
}
