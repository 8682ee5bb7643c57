package simple

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/internal/mcpserver"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/ucp"
)

// The adapter's names as a transport and as a platform, which logs and middleware see.
const (
	transportName = "mcp-simple"
	platformName  = "urn:ucpkit:simple"
)

// session is one use of a tool, which makes any number of UCP calls as its caller.
type session struct {
	*adapter
	call *mcpserver.Call
}

func newSession(a *adapter, call *mcpserver.Call) *session {
	call.Transport, call.Profile, call.BuiltIn = transportName, platformName, true
	return &session{a, call}
}

// signIn takes the token from the arguments, if there is one.
func (s *session) signIn(token ucp.Secret) error {
	switch bearer := &s.call.Credentials.Bearer; {
	case token == "":
	case *bearer != "" && *bearer != token:
		return fail("auth.token differs from the token that this connection is signed in with. Call again without auth.")
	default:
		*bearer = token
	}
	return nil
}

func (s *session) isGuest() bool { return s.call.Credentials == ucp.Credentials{} }

// fault is the reply to a UCP call that ended in a protocol fault.
type fault struct{ ucp.Reply }

func (f *fault) Error() string { return f.Err.Error() }

// invoke makes one UCP call. Its error is a [*fault] or a [*ucp.Refusal]. The id is the
// resource's, for an operation that has one.
func invoke[Req, Res any](ctx context.Context, s *session, m ucp.Method[Req, Res], id string, req *Req) (*Res, error) {
	in := s.call.Inbound
	in.Endpoint, in.ID = s.endpoints[m.Name], id
	if m.Mutates {
		in.IdempotencyKey = uuid.NewString()
	}
	var err error
	if in.Payload, err = wire.Marshal(req, wire.Options{Unchecked: true, Secrets: true}); err != nil {
		return nil, err
	}
	buf := httpio.NewBuffer()
	reply := s.host.Dispatch(ctx, &in, buf.B)
	s.call.RequestID, s.call.Continued = reply.RequestID, true // One tool's calls are one request.
	if reply.Err != nil {
		reply.Sign = nil
		return nil, &fault{reply} // It keeps the buffer.
	}
	defer buf.Free()
	buf.Fit(len(reply.Body))
	if reply.Refused {
		refusal := new(ucp.Refusal)
		return nil, errors.Join(refusal, ucp.Unmarshal(reply.Body, refusal))
	}
	res := new(Res)
	return res, ucp.Unmarshal(reply.Body, res)
}

// home returns the context of the shopper's preferred saved address, or an empty one.
func (s *session) home(ctx context.Context) (ucp.Context, error) {
	if s.isGuest() {
		return ucp.Context{}, nil
	}
	saved, err := invoke(ctx, s, location.OpSearch, "", &location.SearchRequest{})
	if f, ok := errors.AsType[*fault](err); ok {
		// A key alone may be one that nobody checks. If it is a bad one, the next call says so.
		keyOnly := f.Err.Code == ucp.CodeIdentityRequired && s.call.Credentials.Bearer == ""
		if !keyOnly && f.Err.Code != ucp.CodeInsufficientScope {
			return ucp.Context{}, err
		}
	}
	if err != nil || len(saved.BuyerAddresses) == 0 {
		return ucp.Context{}, nil // A shopper whose addresses we may not see has none.
	}
	return ucp.Context{BuyerAddressLocation: saved.BuyerAddresses[0].ID}, nil
}

// atHome runs fn for the shopper's preferred saved address, so that every tool gives the same
// prices. If the merchant does not deliver there, it runs fn again for no place.
func (s *session) atHome(ctx context.Context, fn func(ucp.Context) (*answer, error)) (*answer, error) {
	where, err := s.home(ctx)
	if err != nil {
		return nil, err
	}
	said, err := fn(where)
	if errors.Is(err, ucp.ErrUndeliverable) && where.BuyerAddressLocation != "" {
		return fn(ucp.Context{})
	}
	return said, err
}
