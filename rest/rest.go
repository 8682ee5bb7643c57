// Package rest serves a merchant's operations over UCP's REST binding: each at its own method
// and path below the base URL, with JSON both ways.
package rest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

const name = "rest"

// Transport is the REST wire. It has nothing to set: its endpoint is the server's base URL.
type Transport struct{}

// Attach returns a route for each path that the host's operations use. The server calls it.
func (Transport) Attach(host *ucp.Host) (*ucp.Binding, error) {
	binding := &ucp.Binding{Name: name, Resources: []string{""}}
	routes := map[string]*route{}
	for _, endpoint := range host.Endpoints {
		method, path := endpoint.HTTP()
		if method == "" || !strings.HasPrefix(path, "/") {
			return nil, fmt.Errorf(`rest: the Route of %s is %q; give a method and a path, such as "POST /recipes/search"`, endpoint.Name, endpoint.Route)
		}
		rt := routes[path]
		if rt == nil {
			rt = &route{host: host}
			routes[path] = rt
			binding.Routes = append(binding.Routes, ucp.Route{Path: path, Serve: rt.serve})
		}
		if i := slices.Index(rt.methods, method); i >= 0 {
			return nil, fmt.Errorf("rest: %s and %s both have the Route %q; change one", rt.endpoints[i].Name, endpoint.Name, endpoint.Route)
		}
		rt.methods, rt.endpoints = append(rt.methods, method), append(rt.endpoints, endpoint)
	}
	return binding, nil
}

// route is one path, with the endpoint for each of its methods.
type route struct {
	host      *ucp.Host
	methods   []string
	endpoints []*ucp.Endpoint
}

func (rt *route) serve(w http.ResponseWriter, r *http.Request, match ucp.Match) {
	i := slices.Index(rt.methods, r.Method)
	if i < 0 {
		httpio.WriteError(w, httpio.WrongMethod(w, strings.Join(rt.methods, ", ")))
		return
	}
	body, out := httpio.NewBuffer(), httpio.NewBuffer()
	defer body.Free()
	defer out.Free()
	in := &ucp.Inbound{Endpoint: rt.endpoints[i], Transport: name, ID: match.ID, HTTP: r, Path: match.Path}
	in.Fault = cmp.Or(body.ReadJSON(r, rt.host.Limits.Body), httpio.ReadCaller(in, r.Header), httpio.ReadPlatform(in, r.Header))
	in.Body, in.Payload = body.B, body.B
	reply := rt.host.Dispatch(r.Context(), in, out.B)
	out.Fit(len(reply.Body))
	httpio.Write(w, &reply, reply.Body)
}
