package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// heartbeat keeps proxies from closing an idle stream, and finds callers that have vanished.
const heartbeat = 25 * time.Second

// sse is the HTTP+SSE transport of MCP 2024-11-05: a GET opens a stream, and what is POSTed to
// the address in its first event is answered on it.
type sse struct {
	*endpoint
	limit int

	mu      sync.Mutex
	streams map[string]*stream
	held    map[owner]int
	closed  bool
}

// owner is who opened a stream. All guests are one.
type owner struct{ subject, client string }

type stream struct {
	session
	id    string
	owner owner
	ctx   context.Context
	end   context.CancelFunc
	posts int // in progress; guarded by sse.mu

	mu     sync.Mutex
	events *events // nil once the GET has returned
}

func newSSE(e *endpoint, limit int) *sse {
	return &sse{endpoint: e, limit: limit, streams: map[string]*stream{}, held: map[owner]int{}}
}

func (t *sse) serve(w http.ResponseWriter, r *http.Request, match ucp.Match) {
	body := httpio.NewBuffer()
	defer body.Free()
	x, m := new(exchange), new(message)
	if !t.admit(w, r, match, x, body) {
		return
	}
	if r.Method == http.MethodPost {
		t.parse(m, body.B)
	}
	in := x.call.Inbound
	caller, refused := t.host.Authenticate(r.Context(), &in)
	switch who := (owner{caller.Subject, caller.ClientID}); {
	case refused != nil:
		(&refusal{*refused, refused.Err.RPCCode()}).write(w, m.id)
	case r.Method == http.MethodGet:
		t.listen(w, r, who, match.Path)
	default:
		t.post(w, r, who, x, m)
	}
}

// listen holds a stream open until its caller or the server goes.
func (t *sse) listen(w http.ResponseWriter, r *http.Request, who owner, path string) {
	st := &stream{id: rand.Text(), owner: who}
	st.ctx, st.end = context.WithCancel(r.Context())
	defer st.end()
	if fault := t.add(st); fault != nil {
		refuse(fault).write(w, nil)
		return
	}
	defer t.remove(st)

	st.setEvents(openEvents(w))
	defer st.setEvents(nil)
	err := st.use(func(e *events) error { return e.send("endpoint", []byte(path+"?sessionid="+st.id)) })
	if errors.Is(err, http.ErrNotSupported) {
		t.host.Logger.ErrorContext(st.ctx, "MCP over SSE cannot flush: give the http.ResponseWriter of your HTTP middleware an Unwrap method")
	}
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-st.ctx.Done():
			return
		case <-ticker.C:
			_ = st.use(func(e *events) error { return e.write([]byte(":\n\n")) })
		}
	}
}

func (st *stream) setEvents(e *events) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.events = e
}

// use writes to the stream if it is still open, and ends it if that fails.
func (st *stream) use(write func(*events) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.events == nil {
		return nil
	}
	err := write(st.events)
	if err != nil {
		st.events = nil
		st.end()
	}
	return err
}

func (st *stream) send(message []byte) {
	_ = st.use(func(e *events) error { return e.send("message", message) })
}

// post answers m on its stream. The POST returns after the call, so that a failure to
// authenticate can be its status. Other faults must not be: clients give up the stream on them.
func (t *sse) post(w http.ResponseWriter, r *http.Request, who owner, x *exchange, m *message) {
	st, fault := t.acquire(r.URL.Query().Get("sessionid"), who)
	if fault != nil {
		refuse(fault).write(w, m.id)
		return
	}
	defer t.release(st)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(st.ctx, cancel)()

	out := httpio.NewBuffer()
	defer out.Free()
	x.notify = st.send
	reply := st.accept(ctx, t.Server, x, m)(out)
	unaddressed := m.id == nil && (m.refusal != nil || !isBatch(m.data)) // On the stream, no request would claim it.
	if reply.Err != nil && (reply.Challenge != "" || reply.Status == http.StatusUnauthorized || unaddressed) {
		httpio.Write(w, &reply, reply.Body)
		return
	}
	if len(reply.Body) > 0 {
		st.send(reply.Body)
	}
	httpio.Write(w, &ucp.Reply{Status: http.StatusAccepted, RequestID: reply.RequestID}, nil)
}

func busy(content string) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeUnavailable, Content: content, RetryAfter: 5 * time.Second}
}

const shuttingDown = "The server is shutting down. Open a new stream shortly."

// add makes room for st. No owner gets more than half, so that none can shut the others out.
func (t *sse) add(st *stream) *ucp.Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	share := (t.limit + 1) / 2
	switch {
	case t.closed:
		return busy(shuttingDown)
	case len(t.streams) >= t.limit || t.held[st.owner] >= share:
		return busy(fmt.Sprintf("The limit of %d open streams, or %d for one caller, is reached. Close one, or use streamable HTTP.", t.limit, share))
	}
	t.streams[st.id] = st
	t.held[st.owner]++
	return nil
}

func (t *sse) remove(st *stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.streams, st.id)
	if t.held[st.owner]--; t.held[st.owner] == 0 {
		delete(t.held, st.owner)
	}
}

// acquire returns the stream with that id, which then outlasts close until it is released.
func (t *sse) acquire(id string, who owner) (*stream, *ucp.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	st := t.streams[id]
	switch {
	case t.closed:
		return nil, busy(shuttingDown)
	case st == nil:
		return nil, &ucp.Error{Code: ucp.CodeUnknownPath, Content: "No open stream has this sessionid. Open one with GET, and POST to the address in its first event."}
	case st.owner != who:
		return nil, &ucp.Error{Code: ucp.CodeForbidden, Content: "This stream was opened by another caller. Open a new one with the credentials of this request."}
	}
	st.posts++
	return st, nil
}

func (t *sse) release(st *stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if st.posts--; t.closed && st.posts == 0 {
		st.end()
	}
}

// close ends each stream once the answers that it is owed are on it.
func (t *sse) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, st := range t.streams {
		if st.posts == 0 {
			st.end()
		}
	}
}
