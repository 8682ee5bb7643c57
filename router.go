package ucpkit

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// router finds the route of a path, with or without the base URL's prefix. It is not a ServeMux
// because ids may hold slashes, paths must never redirect, and errors are JSON.
type router struct {
	prefix    string
	exact     map[string]ucp.Route
	withID    []idRoute // longest first
	wellKnown map[string]http.HandlerFunc
}

// idRoute is a route whose path is before, an id, and after.
type idRoute struct {
	ucp.Route
	before, after string
}

func (rt *router) add(route ucp.Route) error {
	_, taken := rt.exact[route.Path]
	if taken || slices.ContainsFunc(rt.withID, func(r idRoute) bool { return r.Path == route.Path }) {
		return fmt.Errorf("Options.Transports: two of them serve %s", route.Path)
	}
	if before, after, ok := strings.Cut(route.Path, "{id}"); ok {
		rt.withID = append(rt.withID, idRoute{route, before, after})
		slices.SortStableFunc(rt.withID, func(a, b idRoute) int { return len(b.Path) - len(a.Path) })
		return nil
	}
	if rt.exact == nil {
		rt.exact = map[string]ucp.Route{}
	}
	rt.exact[route.Path] = route
	return nil
}

func (rt *router) addWellKnown(path string, handler http.HandlerFunc) {
	if rt.wellKnown == nil {
		rt.wellKnown = map[string]http.HandlerFunc{}
	}
	rt.wellKnown[path] = handler
}

// serve serves an escaped path below the prefix, and reports whether it has a route.
func (rt *router) serve(w http.ResponseWriter, r *http.Request, path string) bool {
	match := ucp.Match{Path: rt.prefix + path}
	path = strings.TrimSuffix(path, "/")
	if route, ok := rt.exact[path]; ok {
		route.Serve(w, r, match)
		return true
	}
	for i := range rt.withID {
		route := &rt.withID[i]
		id, hasBefore := strings.CutPrefix(path, route.before)
		if id, hasAfter := strings.CutSuffix(id, route.after); hasBefore && hasAfter {
			match.ID, _ = url.PathUnescape(id) // EscapedPath returns only valid escapes.
			route.Serve(w, r, match)
			return true
		}
	}
	return false
}

// ServeHTTP serves the transports below the base URL's path, whether or not a router or proxy has
// cut that prefix off, and the documents under /.well-known/. In a router other than ServeMux,
// send it both.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rt, path := &s.router, r.URL.EscapedPath()
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // http.StripPrefix was given a trailing slash.
	}
	if below, ok := strings.CutPrefix(path, rt.prefix); ok && rt.serve(w, r, below) || rt.serve(w, r, path) {
		return
	}
	if handler, ok := rt.wellKnown[strings.TrimSuffix(path, "/")]; ok {
		handler(w, r)
		return
	}
	httpio.WriteError(w, &ucp.Error{Code: ucp.CodeUnknownPath,
		Content: "Nothing is served at this path. The endpoints are listed at " + s.origin() + profilePath + "."})
}

// Mount registers the server's paths on mux, and no others: those below the base URL's path,
// and its documents under /.well-known/ at the root. Your own routes can lie beside them.
func (s *Server) Mount(mux *http.ServeMux) {
	rt := &s.router
	var patterns []string
	for path := range rt.wellKnown {
		patterns = append(patterns, path)
	}
	for path := range rt.exact {
		patterns = append(patterns, rt.prefix+path, rt.prefix+path+"/{$}")
	}
	for _, route := range rt.withID {
		patterns = append(patterns, rt.prefix+route.before+"{first}", rt.prefix+route.before+"{first}/{rest...}")
	}
	slices.Sort(patterns)
	for _, pattern := range slices.Compact(patterns) {
		// A pattern with no method would conflict with an app's "GET /".
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			mux.Handle(method+" "+pattern, s)
		}
	}
}
