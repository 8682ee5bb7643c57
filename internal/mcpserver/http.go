package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// HTTP says where and to whom a server answers. Errors name its fields.
type HTTP struct {
	// Path is the streamable HTTP endpoint. SSEPath is that of HTTP+SSE, or "" for none.
	Path, SSEPath string
	// AllowedOrigins and AllowedHosts are accepted beside the base URL's.
	AllowedOrigins, AllowedHosts []string
	// MaxStreams bounds the open SSE streams. The default is 1024.
	MaxStreams int
	// Cancellable lets a notification cancel a call that sends progress. The handshake then gives
	// each client a session id, which only tells whose call is meant.
	Cancellable bool
}

// Bind returns the routes that serve s. The binding has no Name, so the profile does not list it.
func (s *Server) Bind(o HTTP) (*ucp.Binding, error) {
	g, err := newGuard(s.host.BaseURL, o.AllowedOrigins, o.AllowedHosts)
	if err := errors.Join(err, o.check()); err != nil {
		return nil, err
	}
	post := &endpoint{Server: s, guard: g, path: o.Path, allow: "POST", cancellable: o.Cancellable}
	binding := &ucp.Binding{Path: o.Path, Resources: []string{o.Path}, Routes: []ucp.Route{{Path: o.Path, Serve: post.serve}}}
	if o.SSEPath != "" {
		sse := newSSE(&endpoint{Server: s, guard: g, path: o.SSEPath, allow: "GET, POST"}, cmp.Or(o.MaxStreams, 1024))
		binding.Resources = append(binding.Resources, o.SSEPath)
		binding.Routes = append(binding.Routes, ucp.Route{Path: o.SSEPath, Serve: sse.serve})
		binding.Close = sse.close
	}
	return binding, nil
}

func (o HTTP) check() error {
	switch {
	case !plainPath(o.Path):
		return fmt.Errorf(`option Path is %q; give a plain path below the base URL, such as "/mcp"`, o.Path)
	case o.SSEPath != "" && (!plainPath(o.SSEPath) || o.SSEPath == o.Path):
		return fmt.Errorf(`option SSEPath is %q; give a plain path below the base URL that differs from Path, such as "/sse"`, o.SSEPath)
	case o.MaxStreams < 0:
		return fmt.Errorf("option MaxStreams is %d; give a positive number, or 0 for the default", o.MaxStreams)
	}
	return nil
}

func plainPath(p string) bool {
	return len(p) > 1 && strings.HasPrefix(p, "/") && path.Clean(p) == p && (&url.URL{Path: p}).EscapedPath() == p
}

// endpoint is a server at one path.
type endpoint struct {
	*Server
	guard *guard
	path  string
	allow string

	cancellable bool
	// streaming holds the calls that send progress.
	streaming session
}

// admit reads the request into body and x. If it returns false, it has answered.
func (e *endpoint) admit(w http.ResponseWriter, r *http.Request, match ucp.Match, x *exchange, body *httpio.Buffer) bool {
	fault := e.guard.check(w, r)
	switch {
	case fault != nil:
	case e.guard.preflight(w, r, e.allow):
		return false
	case r.Method != http.MethodPost && (r.Method != http.MethodGet || x.streamable):
		fault = httpio.WrongMethod(w, e.allow)
	default:
		if fault = body.ReadJSON(r, e.host.Limits.Body); fault == nil {
			fault = httpio.ReadCaller(&x.call.Inbound, r.Header)
		}
	}
	if fault != nil {
		if len(body.B) == 0 && r.Body != nil {
			size := e.host.Limits.Body // Some clients write the id last.
			if r.ContentLength > size {
				size = headSize
			}
			_ = body.Fill(r.Body, size) // Whatever arrived may hold the id.
		}
		refuse(fault).write(w, idOf(body.B))
		return false
	}
	c := &x.call
	c.Header, c.HTTP, c.Path, c.Body, c.Resource = r.Header, r, match.Path, body.B, e.path
	return true
}

// serve answers streamable HTTP: in JSON, unless a notification has to go first.
func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, match ucp.Match) {
	body, out := httpio.NewBuffer(), httpio.NewBuffer()
	defer body.Free()
	defer out.Free()
	post := &struct { // They live and die together, so they are allocated together.
		exchange
		message
		events *events
	}{exchange: exchange{streamable: true}}
	if !e.admit(w, r, match, &post.exchange, body) {
		return
	}
	e.parse(&post.message, body.B)
	if (post.Method != methodCallTool || post.Params.Meta.ProgressToken != nil) && httpio.Accepts(r.Header, eventStream) {
		post.notify = func(message []byte) {
			if post.events == nil {
				post.events = openEvents(w)
			}
			_ = post.events.send("message", message) // A caller that has gone cancels the context.
		}
	}
	answer := e.answer
	if e.cancellable {
		if answer = e.answerCancellably; post.Method == "initialize" {
			w.Header().Set(headerSession, rand.Text())
		}
	}
	switch reply := answer(r.Context(), &post.exchange, &post.message, out); {
	case post.events == nil:
		httpio.Write(w, &reply, reply.Body)
	case len(reply.Body) > 0:
		post.notify(reply.Body)
	}
}

// answerCancellably lets a caller that can be told from others cancel a call that sends progress. Any
// other caller cancels by hanging up.
func (e *endpoint) answerCancellably(ctx context.Context, x *exchange, m *message, out *httpio.Buffer) ucp.Reply {
	name, bearer := httpio.First(x.call.Header, headerSession), string(x.call.Credentials.Bearer)
	if m.Params.Meta.ProgressToken == nil && m.Method != methodCancelled || name == "" && bearer == "" {
		return e.answer(ctx, x, m, out)
	}
	x.scope = name + "\n" + bearer + "\n"
	reply := e.streaming.accept(ctx, e.Server, x, m)(out)
	reply.Status = cmp.Or(reply.Status, http.StatusAccepted)
	return reply
}
