// Package otelucp reports a server's calls to OpenTelemetry, by its conventions for RPC servers.
//
// Each call is one span, named after its operation, and one measurement of the histogram
// rpc.server.call.duration. Both have these attributes:
//
//	rpc.system.name  "ucp"
//	rpc.method       the operation, such as create_cart
//	rpc.status_code  "ok", or the code of the refusal or fault
//	error.type       that code, when the server itself failed (5xx)
//	ucp.transport    "rest", "mcp" or another transport's name
//
// Spans also have ucp.request.id, ucp.platform and, on a replay, ucp.replayed. Nothing of the
// payload, the shopper or the credentials is recorded. To continue a caller's trace, wrap the
// server in your usual HTTP instrumentation: the span is a child of the request's context.
package otelucp

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/rpcconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/ucpkit/ucpkit/ucp"
)

const scope = "github.com/ucpkit/ucpkit/otelucp"

// Config says where telemetry goes. A nil provider means the global one.
type Config struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// New returns the observer to put in the server's Options.Observers. It wraps whole calls, so it
// sees those that are refused or replayed too, and your methods run inside its span.
func New(config Config) (ucp.Observer, error) {
	tracer := cmp.Or(config.TracerProvider, otel.GetTracerProvider()).Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))
	meter := cmp.Or(config.MeterProvider, otel.GetMeterProvider()).Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	duration, err := rpcconv.NewServerCallDuration(meter)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, call *ucp.Call) (context.Context, func(ucp.Outcome)) {
		start := time.Now()
		attrs := append(make([]attribute.KeyValue, 0, 5),
			semconv.RPCSystemNameKey.String("ucp"), semconv.RPCMethod(call.Operation.Name), attribute.String("ucp.transport", call.Transport))
		ctx, span := tracer.Start(ctx, call.Operation.Name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attrs...))

		return ctx, func(outcome ucp.Outcome) {
			code := cmp.Or(string(outcome.Code), "ok")
			attrs = append(attrs, semconv.RPCStatusCode(code))
			if outcome.Status >= http.StatusInternalServerError {
				attrs = append(attrs, semconv.ErrorTypeKey.String(code))
				span.SetStatus(codes.Error, "")
			}
			span.SetAttributes(attrs...)
			span.SetAttributes(attribute.String("ucp.request.id", call.RequestID))
			if profile := call.Platform.Name(); profile != "" {
				span.SetAttributes(attribute.String("ucp.platform", profile))
			}
			if outcome.Replayed {
				span.SetAttributes(attribute.Bool("ucp.replayed", true))
			}
			span.End()
			duration.RecordSet(ctx, time.Since(start).Seconds(), attribute.NewSet(attrs...))
		}
	}, nil
}
