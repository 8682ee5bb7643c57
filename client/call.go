package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"time"

	"github.com/google/uuid"

	"github.com/ucpkit/ucpkit/internal/agent"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
)

type keyKey struct{}

// WithIdempotencyKey returns a context for one write, which is sent under key and not a new one.
// Store a key, such as a UUID, before a payment, and the call is safe to repeat after a crash.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyKey{}, key)
}

// Call makes any call: one of a merchant's own, or a standard one. A nil req is an empty one.
// With an error the result is nil, unless the merchant sent a resource along with its refusal.
func Call[Req, Res any](ctx context.Context, c *Client, m ucp.Method[Req, Res], req *Req) (*Res, error) {
	call := &agent.Call{Operation: &m.Operation}
	var result *Res
	err := encode(call, req)
	if err == nil {
		err = c.do(ctx, call, func(res *agent.Response) (err error) {
			result, err = decode[Res](res)
			return err
		})
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", m.Name, err)
	}
	return result, err
}

// CallJSON is [Call] without types. The id is the resource's, if op has one, and payload is a JSON
// object or empty. It returns the merchant's own bytes, also with a refusal or a fault, out of
// any JSON-RPC wrapping.
func (c *Client) CallJSON(ctx context.Context, op ucp.Operation, id string, payload json.RawMessage) (json.RawMessage, error) {
	if len(payload) > 0 && !json.Valid(payload) {
		return nil, fmt.Errorf("%s: the payload is not JSON", op.Name)
	}
	var document json.RawMessage
	err := c.do(ctx, &agent.Call{Operation: &op, ID: id, Payload: payload}, func(res *agent.Response) error {
		_, err := decode[outcome](res)
		if document = bytes.Clone(unwrap(res).document); !json.Valid(document) {
			document = nil
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", op.Name, err)
	}
	return document, err
}

// encode fills in the call's payload, and its id, which travels beside it.
func encode[Req any](call *agent.Call, req *Req) error {
	plan, err := wire.Compile(reflect.TypeFor[Req]())
	if err != nil {
		return err
	}
	var own Req
	if req != nil {
		own = *req
	}
	if call.HasID() {
		id := plan.Member(&own, "id")
		if id.Kind() != reflect.String {
			return fmt.Errorf(`the route has an {id}, so %T needs a string field tagged json:"id,omitzero"`, own)
		}
		call.ID = id.String()
		id.SetZero()
	}
	call.Payload, err = wire.Marshal(&own, wire.Options{Unchecked: true, Secrets: true})
	return err
}

// do sends a call until read accepts a response, or a retry would not help.
func (c *Client) do(ctx context.Context, call *agent.Call, read func(*agent.Response) error) error {
	to, standard := c.routes[call.Name]
	if !standard {
		to = c.own
	}
	if to.err != nil {
		return to.err
	}
	if call.HasID() && call.ID == "" {
		return ucp.Invalid("$.id", "is required")
	}
	if call.Mutates {
		if call.Key, _ = ctx.Value(keyKey{}).(string); call.Key == "" {
			call.Key = uuid.NewString()
		}
	}
	for attempt := 1; ; attempt++ {
		err := c.attempt(ctx, to.conn, call, read)
		if err == nil || attempt == c.options.Attempts || ctx.Err() != nil {
			return err
		}
		wait, retry := c.pause(err, attempt)
		if deadline, ok := ctx.Deadline(); !retry || ok && time.Until(deadline) < wait {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

func (c *Client) attempt(ctx context.Context, conn *agent.Conn, call *agent.Call, read func(*agent.Response) error) (err error) {
	if call.Token = c.options.Token; c.options.TokenFunc != nil {
		if call.Token, err = c.options.TokenFunc(ctx); err != nil {
			return fmt.Errorf("get a token: %w", err)
		}
	}
	res, err := conn.Do(ctx, call)
	if err != nil {
		return err
	}
	defer res.Free()
	if c.options.VerifyResponses && (signature.Present(res.Header) || call.Signed && res.OK()) {
		err := c.keys.verify(ctx, func(keys []ucp.JWK) error { return signature.VerifyResponse(res.Header, res.Status, res.Raw, keys) })
		if err != nil {
			return fmt.Errorf("the response cannot be trusted, though the call may have taken effect: %w", err)
		}
	}
	return read(res)
}

// pause returns how long to wait after a failed attempt, and whether to try again at all.
func (c *Client) pause(err error, attempt int) (time.Duration, bool) {
	backoff := 100 * time.Millisecond << min(attempt-1, 16)
	backoff = min(backoff+rand.N(backoff), c.options.MaxRetryWait)
	if e, ok := errors.AsType[*Error](err); ok {
		passing := e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable ||
			e.Status == http.StatusOK && e.Fault.RetryAfter > 0
		return max(backoff, e.Fault.RetryAfter), passing && e.Fault.RetryAfter <= c.options.MaxRetryWait
	}
	_, network := errors.AsType[*agent.NetworkError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return backoff, network && !certificate
}
