package kretry

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"k8s.io/klog/v2"
)

// An Observer is told of each call's progress, for metrics and tracing. Any
// function may be nil. They run on the caller's goroutine, so an Observer that
// calls share must be safe for concurrent use.
type Observer struct {
	// Start runs first. The context that it returns is used for the call's
	// requests, and is passed to Retry and End.
	Start func(ctx context.Context, call Call) context.Context
	// Retry runs before each wait.
	Retry func(ctx context.Context, call Call, event RetryEvent)
	// End runs last, even if mutate panics.
	End func(ctx context.Context, call Call, event EndEvent)
}

// Call describes a call to an [Observer].
type Call struct {
	// Verb is "update", "createOrUpdate" or "delete". Save is an update.
	Verb string
	// Kind is spelled like "apps/v1.Deployment".
	Kind string
	// Subresource is "status", "scale" and so on, or empty.
	Subresource     string
	Namespace, Name string
}

// String spells the call as errors do: update apps/v1.Deployment/status "ns/name".
func (c Call) String() string {
	return fmt.Sprintf("%s %s %q", c.Verb, path.Join(c.Kind, c.Subresource), klog.KRef(c.Namespace, c.Name))
}

// RetryEvent describes a failed request that the call will try again.
type RetryEvent struct {
	// Attempt counts from 1. A resend has the number of the attempt that it repeats.
	Attempt int
	Reason  Reason
	Err     error
	// Delay is the wait that follows.
	Delay time.Duration
}

// EndEvent describes how a call ended.
type EndEvent struct {
	Report   Report
	Err      error
	Duration time.Duration
}

// logLevel is Kubernetes' level for debugging. Errors are returned, not logged.
const logLevel = 4

func (c *call) describe() Call {
	return Call{Verb: c.verb, Kind: c.Kind, Subresource: c.subresource, Namespace: c.Namespace, Name: c.name}
}

func (c *call) log(ctx context.Context, message string, details ...any) {
	if logger := klog.FromContext(ctx).V(logLevel); logger.Enabled() {
		subject := []any{"verb", c.verb, "kind", c.Kind, "subresource", c.subresource, "object", klog.KRef(c.Namespace, c.name)}
		logger.WithCallDepth(1).Info(message, append(subject, details...)...)
	}
}

func (c *call) observeStart(ctx context.Context) context.Context {
	for _, o := range c.observers {
		if o.Start == nil {
			continue
		}
		if derived := o.Start(ctx, c.describe()); derived != nil {
			ctx = derived
		}
	}
	return ctx
}

func (c *call) observeRetry(ctx context.Context, event RetryEvent) {
	c.log(ctx, "Retrying", "attempt", event.Attempt, "reason", event.Reason, "delay", event.Delay, "cause", event.Err)
	for _, o := range c.observers {
		if o.Retry != nil {
			o.Retry(ctx, c.describe(), event)
		}
	}
}

func (c *call) observeEnd(ctx context.Context, err error, took time.Duration) {
	c.log(ctx, "Finished", "attempts", c.report.Attempts, "written", c.report.Written, "reason", ReasonFor(err))
	for _, o := range slices.Backward(c.observers) {
		if o.End != nil {
			o.End(ctx, c.describe(), EndEvent{Report: c.report, Err: err, Duration: took})
		}
	}
}
