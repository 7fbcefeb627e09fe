package operator_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/operator"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

type replica struct {
	*journal
	requests testserver.Counter
}

func (w *testNamespace) startReplica(config *rest.Config, resync time.Duration) *replica {
	journal, logger := newJournal()
	r := &replica{journal: journal}
	config.Wrap(r.requests.Wrap)
	runUntilCleanup(w.t, func(ctx context.Context) error {
		return operator.Run(klog.NewContext(ctx, logger), versioned.NewForConfigOrDie(config), operator.Config{Namespace: w.namespace, Resync: resync})
	})
	return r
}

// awaitPasses waits until each replica has begun to reconcile each Widget, as it
// is now, n more times.
func awaitPasses(t *testing.T, replicas []*replica, widgets []examplev1.Widget, n int) {
	t.Helper()
	for _, r := range replicas {
		want := map[logLine]int{}
		for _, widget := range widgets {
			line := logLine{Msg: "Reconciling", Widget: klog.KObj(&widget).String(), ResourceVersion: widget.ResourceVersion}
			want[line] = r.count(line) + n
		}
		eventually(t, "every Widget has been resynced", func() error {
			for line, times := range want {
				if r.count(line) < times {
					return fmt.Errorf("%s has not", line.Widget)
				}
			}
			return nil
		})
	}
}

// awaitReady waits until there are n Widgets, and each reports on its present
// spec and on the address that the pool holds for it.
func (w *testNamespace) awaitReady(n int) (widgets []examplev1.Widget) {
	w.t.Helper()
	eventually(w.t, "the Widgets are ready", func() error {
		allocations := w.allocations()
		distinct := len(slices.Compact(slices.Sorted(maps.Values(allocations))))
		if widgets = w.list(); len(widgets) != n || len(allocations) != n || distinct != n {
			return fmt.Errorf("%d Widgets, %d allocations, %d distinct addresses; want %d", len(widgets), len(allocations), distinct, n)
		}
		for _, widget := range widgets {
			status, ready := widget.Status, meta.FindStatusCondition(widget.Status.Conditions, operator.Ready)
			if ready == nil || ready.Status != metav1.ConditionTrue || ready.Message != "The address is "+allocations[string(widget.UID)] ||
				ready.ObservedGeneration != widget.Generation || status.ObservedGeneration != widget.Generation ||
				status.Replicas != widget.Spec.Replicas || !slices.Equal(widget.Finalizers, []string{operator.Finalizer}) {
				return fmt.Errorf("not yet: %+v", widget)
			}
		}
		return nil
	})
	return widgets
}

// watchStatuses fails the test if a Widget is ever seen not ready, or its
// observedGeneration goes back.
func (w *testNamespace) watchStatuses() {
	watch, err := w.widgets.Watch(w.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(w.t, err)
	runUntilCleanup(w.t, func(context.Context) error {
		observed := map[types.UID]int64{}
		for event := range watch.ResultChan() {
			widget, ok := event.Object.(*examplev1.Widget)
			if !ok {
				continue
			}
			if meta.IsStatusConditionFalse(widget.Status.Conditions, operator.Ready) || widget.Status.ObservedGeneration < observed[widget.UID] {
				return fmt.Errorf("the status flickered: %+v", widget)
			}
			observed[widget.UID] = widget.Status.ObservedGeneration
		}
		if len(observed) == 0 {
			return fmt.Errorf("the watch of %s saw nothing", w.namespace)
		}
		return nil
	})
}
