package mcpserver

import (
	"context"
	"errors"
	"sync"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// session is the calls in progress on one SSE stream, stdio or endpoint, which their caller may cancel.
type session struct {
	running sync.Map // a scope and an id as written, to its *context.CancelCauseFunc
}

var errCancelled = errors.New("cancelled by the caller")

// accept takes m in turn with the caller's other messages. It returns the function that answers
// m as [Server.answer] does, which must be called, and may be called concurrently.
func (ss *session) accept(ctx context.Context, s *Server, x *exchange, m *message) func(*httpio.Buffer) ucp.Reply {
	if m.refusal == nil && isNotification(m.Method, m.id) {
		if cancel, ok := ss.running.Load(x.scope + string(m.Params.RequestID)); ok && m.Method == methodCancelled {
			(*cancel.(*context.CancelCauseFunc))(errCancelled)
		}
		return func(*httpio.Buffer) ucp.Reply { return ucp.Reply{} }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	id := x.scope + string(m.id)
	if m.id != nil {
		ss.running.Store(id, &cancel)
	}
	return func(out *httpio.Buffer) ucp.Reply {
		defer cancel(nil)
		defer ss.running.CompareAndDelete(id, &cancel)
		reply := s.answer(ctx, x, m, out)
		if errors.Is(context.Cause(ctx), errCancelled) {
			return ucp.Reply{} // The caller has forgotten the id.
		}
		return reply
	}
}
