package kretry_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/retry-gen/retry-gen/kretry"
)

type traceKey struct{}

func recorder(label string, events *[]string) kretry.Option {
	record := func(format string, args ...any) { *events = append(*events, label+" "+fmt.Sprintf(format, args...)) }
	return kretry.WithObserver(kretry.Observer{
		Start: func(ctx context.Context, call kretry.Call) context.Context {
			record("start %v", call)
			return context.WithValue(ctx, traceKey{}, label)
		},
		Retry: func(_ context.Context, _ kretry.Call, e kretry.RetryEvent) {
			record("retry %d %s %v", e.Attempt, e.Reason, e.Delay)
		},
		End: func(_ context.Context, _ kretry.Call, e kretry.EndEvent) {
			record("end %d %v %q %v", e.Report.Attempts, e.Report.Changed(), kretry.ReasonFor(e.Err), e.Duration)
		},
	})
}

func TestObserversNestAroundTheRequests(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		var events []string
		f.writes.next = []hook{fail(errConflict), func(ctx context.Context, serve func() error) error {
			events = append(events, fmt.Sprint("write under ", ctx.Value(traceKey{})))
			return serve()
		}}
		ctx := kretry.NewContext(t.Context(), recorder("outer", &events), kretry.WithObserver(kretry.Observer{}))
		_, err := kretry.Update(ctx, f, name, add("a"), recorder("inner", &events), every(time.Second))
		f.must(err)
		if diff := cmp.Diff([]string{
			`outer start update apps/v1.Deployment "ns/web"`,
			`inner start update apps/v1.Deployment "ns/web"`,
			"outer retry 1 conflict 1s",
			"inner retry 1 conflict 1s",
			"write under inner",
			`inner end 2 true "" 1s`,
			`outer end 2 true "" 1s`,
		}, events); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAPanicEndsTheObservationAndGoesOn(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		var events []string
		defer func() {
			if cause := recover(); cause != "boom" || !strings.Contains(events[len(events)-1], "mutate_failed") {
				t.Errorf("recovered %v after %q", cause, events)
			}
		}()
		_, _ = f.update(func(*appsv1.Deployment) error { panic("boom") }, recorder("", &events))
	})
}

func TestLogsGoToTheContextsLoggerAtLevelFour(t *testing.T) {
	logAt := func(verbosity int) string {
		var output strings.Builder
		withFixture(t, func(t *testing.T, f *fixture) {
			f.writes.next = []hook{fail(errConflict)}
			logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&output), textlogger.Verbosity(verbosity)))
			_, err := kretry.Update(klog.NewContext(t.Context(), logger), f, name, add(secret))
			f.must(err)
		})
		return output.String()
	}
	if quiet := logAt(3); quiet != "" {
		t.Errorf("logged below level 4: %s", quiet)
	}
	log := logAt(4)
	for _, want := range []string{`"Retrying"`, `object="ns/web"`, `reason="conflict"`, `"Finished"`, "attempts=2"} {
		if !strings.Contains(log, want) || strings.Contains(log, secret) {
			t.Errorf("want %s and no content in:\n%s", want, log)
		}
	}
}
