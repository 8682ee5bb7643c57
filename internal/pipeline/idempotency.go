package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"

	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// The lengths of an idempotency key. The shortest holds 128 bits in base64.
const minKeyLength, maxKeyLength = 22, 255

// once runs a write at most once for its idempotency key, and answers every retry alike.
func (c *call) once(ctx context.Context, req any) answer {
	key := c.in.IdempotencyKey
	if len(key) < minKeyLength || len(key) > maxKeyLength || !printable(key) {
		return failed(&ucp.Error{Code: ucp.CodeInvalidRequest, Content: fmt.Sprintf(
			"%s needs an idempotency key of %d to %d ASCII characters, such as a UUID: "+
				`the Idempotency-Key header on REST, or meta["idempotency-key"] on MCP.`, c.Operation.Name, minKeyLength, maxKeyLength)})
	}
	// Writing the checked request again evens out member order, spacing, nulls and 2.0. The key
	// salts the digest, so that a stored one is no help in guessing a credential.
	canonical, err := c.route.request.Append(make([]byte, 0, len(c.in.Payload)+128), req, wire.Options{Unchecked: true, Secrets: true})
	if err != nil {
		return c.failure(ctx, err)
	}
	fingerprint := digest(key, string(canonical))
	client := c.Caller.ClientID
	if c.Caller.Subject != "" {
		client = "" // A shopper's retry is the same call, even if the client has registered anew.
	}
	c.IdempotencyKey = digest(c.Platform.Profile, c.Caller.Subject, client, c.Operation.Name, key)

	for attempt := 0; ; attempt++ {
		held, found, err := c.acquire(ctx, fingerprint)
		switch {
		case err != nil:
			return c.failure(ctx, err)
		case found != nil:
			return c.replay(found)
		case held != nil:
			if a, lost := c.executeClaimed(ctx, req, held); !lost {
				return a
			}
			if req, err = c.decode(); err != nil {
				return c.failure(ctx, err)
			}
		case txn.Pause(ctx, attempt) != nil:
			return failed(&ucp.Error{Code: ucp.CodeUnavailable,
				Content: "An earlier call with this idempotency key is still running. Try again with the same key."})
		}
	}
}

// acquire claims the call's key, or finds its recorded answer. It returns neither while another
// call holds the claim.
func (c *call) acquire(ctx context.Context, fingerprint string) (*claim, *replayRecord, error) {
	rec, state, err := loadReplay(ctx, c.p.Store, c.IdempotencyKey)
	if err != nil {
		return nil, nil, err
	}
	abandoned := rec.Exists() && state.abandoned()
	switch {
	case rec.Exists() && state.Fingerprint != fingerprint:
		return nil, nil, &ucp.Error{Code: ucp.CodeIdempotencyConflict,
			Content: "This idempotency key was used with another request. Use a new key for each new request."}
	case !rec.Exists(), abandoned && state.Restartable:
		rec.Owner = c.Caller.Subject
		c.effect = c.effect || abandoned // Whoever held it may have had one.
		held, err := c.p.newClaim(ctx, rec, replayHeader{Fingerprint: fingerprint, Restartable: c.route.Restartable})
		return held, nil, err
	case abandoned:
		return nil, nil, outcomeUnknown(errors.New("the call that claimed this key never finished"))
	case state.Status != 0:
		return nil, state, nil
	}
	return nil, nil, nil
}

// executeClaimed runs the call, and leaves its key holding the answer, or free again.
func (c *call) executeClaimed(ctx context.Context, req any, held *claim) (a answer, lost bool) {
	defer held.stop()
	a, lost = c.execute(ctx, req, held)
	held.stop()
	if a.fault == nil {
		return a, lost
	}
	ctx, cancel := txn.Grace(ctx)
	defer cancel()
	switch {
	case !c.effect, c.route.Staged:
		held.release(ctx)
	case c.route.Restartable:
		held.lapse(ctx)
	default:
		// If this is not stored, the claim lapses, and a retry is stopped all the same.
		_, t := txn.Begin(ctx, c.p.Store)
		_ = held.settle(ctx, t, a.Outcome, []byte(a.fault.Content))
	}
	return a, false
}

func (c *call) replay(found *replayRecord) answer {
	a := answer{Outcome: ucp.Outcome{Code: found.Code, Status: found.Status, Replayed: true}}
	if found.Status == http.StatusInternalServerError {
		a.fault = &ucp.Error{Code: found.Code, Content: string(found.body)}
	} else {
		a.body = c.body(found.body)
	}
	return a
}

func outcomeUnknown(cause error) *ucp.Error {
	return &ucp.Error{Code: ucp.CodeOutcomeUnknown, Cause: cause,
		Content: "The write was cut short, and may have taken effect. Read the resource to see. " +
			"It will not run again under the same idempotency key."}
}

// digest hashes parts so that no two lists of them collide.
func digest(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
