package otelucp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/ucpkit/ucpkit"
	"github.com/ucpkit/ucpkit/internal/shoptest"
	"github.com/ucpkit/ucpkit/otelucp"
	"github.com/ucpkit/ucpkit/ucp"
)

func text(attrs ...attribute.KeyValue) string {
	return new(attribute.NewSet(attrs...)).Encoded(attribute.DefaultEncoder())
}

func TestEachCallIsASpanAndAMeasurement(t *testing.T) {
	exporter, reader := tracetest.NewInMemoryExporter(), sdkmetric.NewManualReader()
	traces := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	observer, err := otelucp.New(otelucp.Config{TracerProvider: traces, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
	require.NoError(t, err)
	var inside trace.SpanContext
	agent := shoptest.Agent{Wire: shoptest.MCP, Token: shoptest.Alice, Header: map[string][]string{"Request-Id": {"r1"}}}
	agent.Server = shoptest.New(t, func(o *ucpkit.Options) {
		o.Observers = []ucp.Observer{observer}
		o.Middleware = []ucp.Middleware{func(next ucp.Handler) ucp.Handler {
			return func(ctx context.Context, req any) (any, error) {
				if ucp.CallFrom(ctx).Operation.Name == "search_catalog" {
					return nil, errors.New("no index for 3 Home Ave")
				}
				inside = trace.SpanContextFromContext(ctx)
				return next(ctx, req)
			}
		}}
	})

	create := shoptest.Args{Key: "0f8fad5b-d9cb-469f-a165-70867728950e", Body: `{"line_items":[],"context":{"buyer_address_location":"home"}}`}
	ctx, parent := traces.Tracer("app").Start(t.Context(), "POST /mcp")
	agent.Send(t, agent.Request("create_cart", create).WithContext(ctx))
	agent.Call(t, "create_cart", create)
	agent.As("expired").Call(t, "create_cart", create)
	agent.Call(t, "search_catalog", shoptest.Args{Body: `{"query":"butter"}`})

	spans := exporter.GetSpans()
	require.Len(t, spans, 4)
	const common = ",rpc.system.name=ucp,ucp.platform=" + shoptest.Profile
	const tail = ",ucp.request.id=r1,ucp.transport=mcp"
	for i, want := range []string{
		"rpc.method=create_cart,rpc.status_code=ok" + common + tail,
		"rpc.method=create_cart,rpc.status_code=ok" + common + ",ucp.replayed=true" + tail,
		"rpc.method=create_cart,rpc.status_code=identity_required" + common + tail,
		"error.type=internal_error,rpc.method=search_catalog,rpc.status_code=internal_error" + common + tail,
	} {
		assert.Equal(t, want, text(spans[i].Attributes...))
		assert.Equal(t, trace.SpanKindServer, spans[i].SpanKind)
		assert.Empty(t, spans[i].Events)
	}
	assert.Equal(t, parent.SpanContext(), spans[0].Parent)
	assert.Equal(t, inside, spans[0].SpanContext)
	assert.Equal(t, sdktrace.Status{}, spans[2].Status)
	assert.Equal(t, sdktrace.Status{Code: codes.Error}, spans[3].Status)

	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	duration := collected.ScopeMetrics[0].Metrics[0]
	assert.Equal(t, "rpc.server.call.duration s", duration.Name+" "+duration.Unit)
	counts := map[string]uint64{}
	for _, point := range duration.Data.(metricdata.Histogram[float64]).DataPoints {
		counts[text(point.Attributes.ToSlice()...)] = point.Count
	}
	const low = ",rpc.system.name=ucp,ucp.transport=mcp"
	assert.Equal(t, map[string]uint64{
		"rpc.method=create_cart,rpc.status_code=ok" + low:                                          2,
		"rpc.method=create_cart,rpc.status_code=identity_required" + low:                           1,
		"error.type=internal_error,rpc.method=search_catalog,rpc.status_code=internal_error" + low: 1,
	}, counts)
}

func ExampleNew() {
	spans := tracetest.NewInMemoryExporter()
	observer, err := otelucp.New(otelucp.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))})
	if err != nil {
		log.Fatal(err)
	}
	options := ucpkit.Options{Observers: []ucp.Observer{observer}}

	// The server then does this around each call.
	_, end := options.Observers[0](context.Background(), &ucp.Call{Operation: &ucp.Operation{Name: "get_cart"}})
	end(ucp.Outcome{})
	fmt.Println(spans.GetSpans()[0].Name)
	// Output: get_cart
}
