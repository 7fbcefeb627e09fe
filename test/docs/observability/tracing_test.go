package observability_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/docs/observability"
)

// outline draws the spans under parent, in the order in which they began.
func outline(spans []sdktrace.ReadWriteSpan, parent trace.SpanID, indent string) (lines []string) {
	for _, span := range spans {
		if span.Parent().SpanID() != parent {
			continue
		}
		line := indent + span.Name()
		for _, a := range span.Attributes() {
			if slices.Contains([]attribute.Key{"http.response.status_code", "kretry.attempts"}, a.Key) {
				line += fmt.Sprintf(" %s=%v", a.Key, a.Value.AsInterface())
			}
		}
		for _, event := range span.Events() {
			line += fmt.Sprintf(" %s(%s)", event.Name, event.Attributes[0].Value.AsString())
		}
		if why := span.Status().Description; why != "" {
			line += " error=" + why
		}
		if span.EndTime().IsZero() {
			line += " unfinished"
		}
		lines = append(append(lines, line), outline(spans, span.SpanContext().SpanID(), indent+"  ")...)
	}
	return lines
}

func TestRequestsNestUnderTheirCall(t *testing.T) {
	const want = `reconcile
  update example/v1.Widget kretry.attempts=2 retry(conflict)
    HTTP GET http.response.status_code=200
    HTTP PATCH http.response.status_code=409
    HTTP GET http.response.status_code=200
    HTTP PATCH http.response.status_code=200
  update example/v1.Widget/status kretry.attempts=1 error=gone
    HTTP GET http.response.status_code=404`

	for name, coalescer := range map[string]*kretry.Coalescer{"alone": nil, "coalescer": kretry.NewCoalescer()} {
		t.Run(name, func(t *testing.T) {
			recorder := tracetest.NewSpanRecorder()
			provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
			config := server.Config()
			observability.TraceRequests(config, provider)
			widgets, rival := withWidget(t, config)

			ctx := kretry.NewContext(t.Context(), observability.TraceCalls(provider), kretry.WithCoalescer(coalescer))
			ctx, reconcile := provider.Tracer("test").Start(ctx, "reconcile")
			rivalOnce := sync.OnceFunc(rival)
			_, err := widgets.UpdateWithRetry(ctx, "web", func(w *examplev1.Widget) error {
				rivalOnce()
				return scaleUp(w)
			})
			must(t, err)
			_, _ = widgets.UpdateStatusWithRetry(ctx, "missing", scaleUp)
			reconcile.End()

			if got := strings.Join(outline(recorder.Started(), trace.SpanID{}, ""), "\n"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
