// Package prometheus reports kretry's calls as Prometheus metrics:
//
//	kretry_calls_total{verb, kind, subresource, result}
//	kretry_retries_total{verb, kind, subresource, reason}
//	kretry_call_duration_seconds{verb, kind, subresource}
//
// No label holds a name or a namespace. docs/operating.md, in the root module, lists their values.
//
// The package has the same name as Prometheus' own, so import it as promretry:
//
//	import promretry "github.com/retry-gen/retry-gen/adapters/prometheus"
package prometheus

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/retry-gen/retry-gen/kretry"
)

// NewObserver registers the metrics and returns an observer that feeds them, for
// [kretry.WithObserver]. Call it once for a registry: any number of clients may
// share the observer. For a prefix or constant labels, wrap the Registerer.
func NewObserver(registerer prometheus.Registerer) (kretry.Observer, error) {
	if registerer == nil {
		return kretry.Observer{}, errors.New("registering kretry's metrics: the Registerer is nil; pass a registry, such as prometheus.DefaultRegisterer")
	}
	calls := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kretry_calls_total",
		Help: "Calls that have ended, by result: created, updated, deleted, unchanged, or the reason of the error.",
	}, []string{"verb", "kind", "subresource", "result"})
	retries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kretry_retries_total",
		Help: "Failed requests that a call waited to try again, by reason.",
	}, []string{"verb", "kind", "subresource", "reason"})
	duration := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "kretry_call_duration_seconds",
		Help: "Time from the start of a call to its end, waits included.",
		// From one fast request to past the default limit of 30s.
		Buckets: []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60},
	}, []string{"verb", "kind", "subresource"})

	// A Registry is one Collector, so the metrics are registered all or none.
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(calls, retries, duration)
	if err := registerer.Register(metrics); err != nil {
		return kretry.Observer{}, fmt.Errorf("registering kretry's metrics: %w; call NewObserver once for a registry, and share the observer", err)
	}
	return kretry.Observer{
		Retry: func(_ context.Context, call kretry.Call, event kretry.RetryEvent) {
			retries.WithLabelValues(call.Verb, call.Kind, call.Subresource, string(event.Reason)).Inc()
		},
		End: func(_ context.Context, call kretry.Call, event kretry.EndEvent) {
			calls.WithLabelValues(call.Verb, call.Kind, call.Subresource, result(call, event)).Inc()
			duration.WithLabelValues(call.Verb, call.Kind, call.Subresource).Observe(event.Duration.Seconds())
		},
	}, nil
}

func result(call kretry.Call, event kretry.EndEvent) string {
	switch {
	case event.Err != nil:
		return string(kretry.ReasonFor(event.Err))
	case event.Report.Created:
		return "created"
	case event.Report.Written && call.Verb == "delete":
		return "deleted"
	case event.Report.Written:
		return "updated"
	}
	return "unchanged"
}
