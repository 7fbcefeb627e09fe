package operator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/operator"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

func TestTwoReplicasAndARival(t *testing.T) {
	const widgets = 200
	w := newTestNamespace(t)
	w.createPool("10.0.0.0/24")
	w.watchStatuses()
	rival := newRival(w)
	spoilOneWriteEach := func() {
		for i := range widgets {
			rival.winRaces(widgetName(i), 1)
		}
	}
	spoilOneWriteEach()
	// More losses than two replicas' calls retry in place, so that one must requeue.
	const lossesInARow = 12
	rival.winRaces(widgetName(0), lossesInARow)
	replicas := []*replica{w.startReplica(rival.config(), time.Second), w.startReplica(rival.config(), time.Second)}
	requests := func() int64 { return replicas[0].requests.Total() + replicas[1].requests.Total() }

	w.forEach(widgets, func(ctx context.Context, name string) error {
		if err := w.create(ctx, name); err != nil {
			return err
		}
		return w.scaleUp(ctx, name)
	})
	w.awaitReady(widgets)
	w.forEach(widgets, w.scaleUp)
	converged := w.awaitReady(widgets)
	for _, widget := range converged {
		must(t, rival.kept(&widget.ObjectMeta))
		if widget.Spec.Replicas != 2 {
			t.Errorf("%s has %d replicas, want 2", widget.Name, widget.Spec.Replicas)
		}
	}

	awaitPasses(t, replicas, converged, 1) // ends the reconciles of older versions
	settled := requests()
	awaitPasses(t, replicas, converged, 2)
	if idle := requests() - settled; idle != 0 {
		t.Errorf("idle replicas made %d requests", idle)
	}

	spoilOneWriteEach()
	w.forEach(widgets, w.remove)
	w.awaitReady(0)

	requeues := 0
	for i, r := range replicas {
		if errs := r.errors(); len(errs) > 0 {
			t.Errorf("replica %d logged errors:\n%s", i, strings.Join(errs, "\n"))
		}
		if r.requests.Writes.Load() == 0 {
			t.Errorf("replica %d never wrote", i)
		}
		requeues += r.count(logLine{Msg: "Requeueing after a conflict", Widget: w.namespace + "/" + widgetName(0)})
	}
	t.Logf("%d requests, %d conflicts", requests(), rival.conflicts.Load())
	if rival.conflicts.Load() < widgets || requeues == 0 {
		t.Errorf("only %d conflicts and %d requeues: the rival proved nothing", rival.conflicts.Load(), requeues)
	}
}

func (w *testNamespace) awaitReason(name, reason string) {
	w.t.Helper()
	eventually(w.t, name+" reports "+reason, func() error {
		widget, err := w.widgets.Get(w.t.Context(), name, metav1.GetOptions{})
		must(w.t, err)
		if ready := meta.FindStatusCondition(widget.Status.Conditions, operator.Ready); ready == nil || ready.Reason != reason {
			return fmt.Errorf("its condition is %v", ready)
		}
		return nil
	})
}

// With no resync, and no handler on the pool, only the requeue brings a Widget back.
func TestFailuresAreReportedAndRetried(t *testing.T) {
	t.Parallel()
	w, ctx := newTestNamespace(t), t.Context()
	r := w.startReplica(server.Config(), 0)

	must(t, w.create(ctx, "first"))
	w.awaitReason("first", "NoPool")
	w.createPool("10.0.0.0/31") // one address
	w.awaitReason("first", "Allocated")

	must(t, w.create(ctx, "second"))
	w.awaitReason("second", "NoAddress")
	must(t, w.remove(ctx, "first"))
	w.awaitReady(1)

	logged := strings.Join(r.errors(), "\n")
	if !strings.Contains(logged, "not found") || !strings.Contains(logged, "are taken") {
		t.Errorf("the failures were not logged:\n%s", logged)
	}
}

// Another replica can finalize a Widget while this one is allocating for it.
func TestLateAllocationIsReleased(t *testing.T) {
	t.Parallel()
	w, ctx := newTestNamespace(t), t.Context()
	w.createPool("10.0.0.0/24")
	var overtaken atomic.Bool
	allocated, config := make(chan error, 1), server.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodPatch && strings.Contains(req.URL.Path, "addresspools") && !overtaken.Swap(true) {
				_, err := w.widgets.Patch(ctx, "late", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
				err = errors.Join(err, w.remove(ctx, "late"))
				defer func() { allocated <- err }()
			}
			return next.RoundTrip(req)
		})
	})
	w.startReplica(config, 0)

	must(t, w.create(ctx, "late"))
	must(t, <-allocated)
	w.awaitReady(0)
}

// Another replica can allocate late and then crash, before this one's cache shows it.
func TestAllocationThatTheCacheLacksIsReleased(t *testing.T) {
	t.Parallel()
	w, ctx := newTestNamespace(t), t.Context()
	w.createPool("10.0.0.0/24")
	widget, err := w.widgets.Create(ctx, &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: "late", Finalizers: []string{"example.com/test"}}}, metav1.CreateOptions{})
	must(t, errors.Join(err, w.remove(ctx, "late")))
	var poolLag testserver.Lag
	config := server.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if strings.Contains(req.URL.Path, "addresspools") {
				return poolLag.Wrap(next).RoundTrip(req)
			}
			return next.RoundTrip(req)
		})
	})
	awaitPasses(t, []*replica{w.startReplica(config, time.Second)}, w.list(), 1)

	poolLag.Hold()
	_, err = w.pools.Allocate(ctx, operator.PoolName, string(widget.UID))
	must(t, err)
	_, err = w.widgets.Patch(ctx, "late", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	must(t, err)
	w.awaitReady(0)
}

func TestOnlyAHeartbeatUnderTheWidgetsAddressGoesWithIt(t *testing.T) {
	t.Parallel()
	w, ctx := newTestNamespace(t), t.Context()
	w.createPool("10.0.0.0/24")
	w.startReplica(server.Config(), 0)
	w.forEach(2, w.create)
	own := w.awaitReady(2)[0]
	w.createHeartbeat(widgetName(0), w.allocations()[string(own.UID)])
	w.createHeartbeat(widgetName(1), "somebody else")

	w.forEach(2, w.remove)
	w.awaitReady(0)
	left, err := w.heartbeats.List(ctx, metav1.ListOptions{})
	if err != nil || len(left.Items) != 1 || left.Items[0].Name != widgetName(1) {
		t.Errorf("want only the other holder's Heartbeat, got %v and %v", left, err)
	}
}

func TestCommand(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "operator")
	if output, err := exec.Command("go", "build", "-o", binary, "github.com/retry-gen/retry-gen/examples/crd/cmd/operator").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	w := newTestNamespace(t)
	w.createPool("10.0.0.0/24")
	must(t, w.create(t.Context(), "only"))

	command := exec.CommandContext(t.Context(), binary, "-kubeconfig", server.Kubeconfig, "-namespace", w.namespace)
	command.Stderr = os.Stderr
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	w.awaitReady(1)
	must(t, command.Process.Signal(syscall.SIGTERM))
	must(t, command.Wait())
}
