package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// observation is a call being watched.
type observation struct {
	start time.Time
	ends  []func(ucp.Outcome)
}

func (c *call) observe(ctx context.Context) (context.Context, observation) {
	o := observation{start: time.Now()}
	for _, observer := range c.p.Observers {
		c.shield(ctx, "an observer", func() {
			inner, end := observer(ctx, &c.Call)
			ctx, o.ends = inner, append(o.ends, end)
		})
	}
	return ctx, o
}

// shield runs a merchant's function whose panic must not change the call's outcome.
func (c *call) shield(ctx context.Context, what string, fn func()) {
	defer func() {
		if v := recover(); v != nil {
			c.p.Logger.ErrorContext(ctx, "ucp: "+what+" failed", "request_id", c.RequestID, "error", c.scrub(panicked(v)))
		}
	}()
	fn()
}

// finish writes the call's one log record, and tells the observers.
func (o observation) finish(ctx context.Context, c *call, a *answer) {
	level := slog.LevelInfo
	switch {
	case a.Status == http.StatusInternalServerError:
		level = slog.LevelError
	case a.Status == http.StatusServiceUnavailable && !errors.Is(a.fault, context.Canceled):
		level = slog.LevelWarn
	}
	if handler := c.p.Logger.Handler(); handler.Enabled(ctx, level) {
		now := time.Now()
		record := slog.NewRecord(now, level, "ucp call", 0)
		outcome := string(a.Code)
		if outcome == "" {
			outcome = "ok"
		}
		record.AddAttrs(
			slog.String("operation", c.Operation.Name), slog.String("transport", c.Transport),
			slog.String("outcome", outcome), slog.Duration("duration", now.Sub(o.start)),
			slog.String("request_id", c.RequestID), slog.String("platform", c.Platform.Name()))
		if a.Replayed {
			record.AddAttrs(slog.Bool("replayed", true))
		}
		if a.fault != nil && a.fault.Cause != nil {
			record.AddAttrs(slog.String("error", c.scrub(a.fault.Cause)))
		}
		_ = handler.Handle(ctx, record) // A log that cannot be written has nowhere to say so.
	}
	for _, end := range slices.Backward(o.ends) {
		c.shield(ctx, "an observer", func() { end(a.Outcome) })
	}
}

// scrub returns an error's text without the caller's credentials, which backends tend to quote.
func (c *call) scrub(err error) string {
	text := err.Error()
	for _, secret := range []ucp.Secret{c.in.Credentials.Bearer, c.in.Credentials.APIKey} {
		if len(secret) >= 4 { // A shorter one would garble the text.
			text = strings.ReplaceAll(text, string(secret), "[redacted]")
		}
	}
	return text
}
