// Package pipeline is the one road that every call takes, whatever its wire:
//
//	platform → caller and scope → decode and check → idempotency → rules, hint and merchant →
//	check and envelope → commit
package pipeline

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Config is the server's options, checked and with defaults filled in.
type Config struct {
	BaseURL      *url.URL
	Store        store.Store
	Capabilities []ucp.Capability
	Platforms    *platform.Registry
	// Auth is nil when only guests are served.
	Auth ucp.Authenticator
	// Open reports whether guests may call an operation of a capability.
	Open        func(*ucp.Capability, *ucp.Operation) bool
	RateLimiter *RateLimiter
	Middleware  []ucp.Middleware
	Observers   []ucp.Observer
	Limits      ucp.Limits
	Logger      *slog.Logger
	// ContinueURL is offered with failures of negotiation and identity.
	ContinueURL string
	// Signer signs the responses of operations marked Signed or, with SignAll, of all.
	Signer  *signature.Key
	SignAll bool
}

// Pipeline runs calls.
type Pipeline struct {
	Config
	// Audiences are the URLs that the server goes by. It is set before the first call.
	Audiences []string
	routes    map[*ucp.Endpoint]*route

	mu      sync.Mutex
	running int
	closed  bool
	idle    chan struct{} // made for a waiter, and closed when running falls to zero
}

// New compiles the endpoints of config's capabilities, in place.
func New(config Config) (*Pipeline, error) {
	p := &Pipeline{Config: config, routes: map[*ucp.Endpoint]*route{}}
	for i := range config.Capabilities {
		capability := &config.Capabilities[i]
		for j := range capability.Endpoints {
			r, err := p.compile(capability, &capability.Endpoints[j])
			if err != nil {
				return nil, err
			}
			p.routes[r.Endpoint] = r
		}
	}
	return p, nil
}

// call is the state of one request.
type call struct {
	ucp.Call
	p     *Pipeline
	route *route
	in    *ucp.Inbound
	// buf is the transport's buffer, to which the answer's body is appended.
	buf []byte
	// effect is set while the merchant's method may have changed something.
	effect bool
}

// body returns the transport's buffer with the JSON of an answer.
func (c *call) body(data []byte) []byte { return append(c.buf, data...) }

// answer is how a call ended, before it is put in a transport's terms.
type answer struct {
	ucp.Outcome
	body  []byte // buf and the JSON; a fault's is written last of all
	fault *ucp.Error
}

// Dispatch implements [ucp.Host.Dispatch].
func (p *Pipeline) Dispatch(ctx context.Context, in *ucp.Inbound, buf []byte) ucp.Reply {
	c := &call{p: p, route: p.routes[in.Endpoint], in: in, buf: buf}
	c.Operation, c.Transport, c.Language = &in.Endpoint.Operation, in.Transport, in.Language
	c.RequestID = requestID(in.RequestID)
	ctx, end := c.observe(ctx)
	a := c.answer(ctx, end.start.Add(p.Limits.Timeout))
	end.finish(ctx, c, &a)

	reply := c.reply(&a)
	if p.Signer != nil && (p.SignAll || c.Operation.Signed) {
		reply.Sign = p.sign
	}
	return reply
}

func (c *call) answer(ctx context.Context, deadline time.Time) (a answer) {
	if c.in.Fault != nil {
		return failed(c.in.Fault)
	}
	if !c.p.enter() {
		return failed(ucp.Unavailable(errors.New("the server is shutting down")))
	}
	defer c.p.leave()
	defer c.recover(&a)

	if c.Operation.Mutates {
		// A caller that hangs up must not leave a write half done.
		ctx = context.WithValue(context.WithoutCancel(ctx), effectKey{}, &c.effect)
	}
	ctx, cancel := context.WithDeadline(ucp.WithCall(ctx, &c.Call), deadline)
	defer cancel()

	if err := c.admit(ctx); err != nil {
		return c.failure(ctx, err)
	}
	req, err := c.decode()
	if err != nil {
		return c.failure(ctx, err)
	}
	if c.Operation.Mutates && (c.Operation.KeyRequired || c.in.IdempotencyKey != "") {
		return c.once(ctx, req)
	}
	a, _ = c.execute(ctx, req, nil)
	return a
}

func (p *Pipeline) sign(header http.Header, status int, body []byte) {
	// The digest is of these very bytes, so nothing on the way may compress them. Proxies heed the
	// first header, and Go's compressing middleware the second.
	header.Add("Cache-Control", "no-transform")
	header.Set("Content-Encoding", "identity")
	if err := p.Signer.SignResponse(header, status, body); err != nil {
		p.Logger.Error("ucp: sign a response", "error", err)
	}
}

// requestID returns the caller's id if it is fit for a header and a log, or else a new one.
func requestID(given string) string {
	if given == "" || len(given) > 128 || !printable(given) {
		// It is no secret, and the runtime's generator is several times as fast as the system's.
		var id uuid.UUID
		binary.LittleEndian.PutUint64(id[:], rand.Uint64())
		binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4
		return id.String()
	}
	return given
}

func printable(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func (p *Pipeline) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.running++
	}
	return !p.closed
}

func (p *Pipeline) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running--; p.running == 0 && p.idle != nil {
		close(p.idle)
		p.idle = nil
	}
}

// Close makes new calls answer 503.
func (p *Pipeline) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

// Wait returns once no call is running, or with ctx's error.
func (p *Pipeline) Wait(ctx context.Context) error {
	p.mu.Lock()
	if p.running > 0 && p.idle == nil {
		p.idle = make(chan struct{})
	}
	idle := p.idle
	p.mu.Unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
