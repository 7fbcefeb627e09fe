// Package observability holds the OpenTelemetry recipe of docs/operating.md,
// and tests it and the Prometheus observer against a real API server.
package observability

import (
	"context"
	"net/http"
	"path"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
)

// TraceCalls gives each call a span, with an event for each retry.
func TraceCalls(provider trace.TracerProvider) kretry.Option {
	tracer := provider.Tracer("kretry")
	return kretry.WithObserver(kretry.Observer{
		Start: func(ctx context.Context, call kretry.Call) context.Context {
			ctx, _ = tracer.Start(ctx, call.Verb+" "+path.Join(call.Kind, call.Subresource), trace.WithAttributes(
				attribute.String("k8s.namespace.name", call.Namespace),
				attribute.String("kretry.name", call.Name)))
			return ctx
		},
		Retry: func(ctx context.Context, _ kretry.Call, event kretry.RetryEvent) {
			trace.SpanFromContext(ctx).AddEvent("retry", trace.WithAttributes(
				attribute.String("kretry.reason", string(event.Reason)),
				attribute.Float64("kretry.delay_seconds", event.Delay.Seconds())))
		},
		End: func(ctx context.Context, _ kretry.Call, event kretry.EndEvent) {
			span := trace.SpanFromContext(ctx)
			span.SetAttributes(
				attribute.Int("kretry.attempts", event.Report.Attempts),
				attribute.Bool("kretry.written", event.Report.Written))
			if event.Err != nil {
				span.SetStatus(codes.Error, string(kretry.ReasonFor(event.Err)))
			}
			span.End()
		},
	})
}

// TraceRequests gives each HTTP request a span, under that of its call.
func TraceRequests(config *rest.Config, provider trace.TracerProvider) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return otelhttp.NewTransport(next, otelhttp.WithTracerProvider(provider))
	})
}
