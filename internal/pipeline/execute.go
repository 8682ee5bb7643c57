package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/ucpkit/ucpkit/internal/txn"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// execute runs the operation and commits what it staged, with the replay record if there is a
// claim, starting over when another call has changed the same records. It reports lost when the
// claim has passed to another call, and nothing was committed.
func (c *call) execute(ctx context.Context, req any, held *claim) (a answer, lost bool) {
	for attempt := 0; ; attempt++ {
		inner, t := txn.Begin(ctx, c.p.Store)
		if a = c.run(inner, req); a.Code != "" {
			t.Discard()
		}
		if a.fault != nil {
			if c.effect && !c.route.Restartable && a.Status != http.StatusInternalServerError {
				a = failed(outcomeUnknown(a.fault)) // Any other status would say that nothing happened.
			}
			return a, false
		}
		err := c.commit(ctx, t, held, &a)
		switch {
		case err == nil:
			c.shield(ctx, "a hook", func() { t.RunAfter(ctx) })
			return a, false
		case errors.Is(err, errClaimLost):
			return a, true
		case errors.Is(err, store.ErrConflict):
			err = txn.Pause(ctx, attempt)
		}
		if err == nil {
			req, err = c.decode() // The last attempt was free to change its request.
		}
		if err != nil {
			return c.failure(ctx, err), false
		}
	}
}

// run calls the rules, the middleware and the merchant, and writes what they return.
func (c *call) run(ctx context.Context, req any) (a answer) {
	defer c.recover(&a)
	res, err := c.route.handler(ctx, req)
	if err != nil {
		return c.failure(ctx, err)
	}
	if a.body, err = c.encode(res); err != nil {
		return failed(internal(fmt.Errorf("the result was not sent: %w", err)))
	}
	a.Status = http.StatusOK
	if c.Operation.Creates {
		a.Status = http.StatusCreated
	}
	return a
}

func (c *call) commit(ctx context.Context, t *txn.Txn, held *claim, a *answer) error {
	if held == nil && t.Empty() {
		return t.Commit(ctx)
	}
	ctx, cancel := txn.Grace(ctx)
	defer cancel()
	if held == nil {
		return t.Commit(ctx)
	}
	err := held.settle(ctx, t, a.Outcome, a.body[len(c.buf):])
	if err != nil && c.effect && !c.route.Restartable && t.Empty() {
		// The merchant's own write stands, so the caller had better hear of it. The claim stays
		// behind, and keeps a retry from running.
		c.p.Logger.ErrorContext(ctx, "ucp: store a replay record", "request_id", c.RequestID, "error", err)
		return nil
	}
	return err
}

// recover, deferred, turns a panic into the answer a.
func (c *call) recover(a *answer) {
	if v := recover(); v != nil {
		*a = failed(internal(panicked(v)))
	}
}

func panicked(v any) error { return fmt.Errorf("panic: %v\n%s", v, debug.Stack()) }

type effectKey struct{}

// trackEffect is the innermost middleware of a write. It notes that the method
// may have changed something, unless it ended in a way that promises it has not.
func trackEffect(next ucp.Handler) ucp.Handler {
	return func(ctx context.Context, req any) (any, error) {
		effect := ctx.Value(effectKey{}).(*bool)
		before := *effect
		*effect = true
		res, err := next(ctx, req)
		if _, isFault := errors.AsType[*ucp.Error](err); isFault || errors.Is(err, ucp.ErrInvalidToken) || ucp.AsRefusal(err) != nil {
			*effect = before
		}
		return res, err
	}
}
