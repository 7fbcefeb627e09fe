package operator_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/requeue"
)

const heartbeatFinalizer = "example.com/heartbeat"

var heartbeatKind = examplev1.SchemeGroupVersion.WithKind("Heartbeat")

// heartbeatKeeper keeps an unstructured Heartbeat beside each Widget, whose
// holder is the Widget's count of replicas.
type heartbeatKeeper struct {
	client.Client
	live *ctrlretry.Client
}

func (r *heartbeatKeeper) Reconcile(ctx context.Context, cached *examplev1.Widget) (reconcile.Result, error) {
	err := r.reconcile(ctx, client.ObjectKeyFromObject(cached), cached)
	if kretry.IsGone(err) || errors.Is(err, kretry.ErrGenerationChanged) {
		err = nil
	}
	return reconcile.Result{}, err
}

func (r *heartbeatKeeper) reconcile(ctx context.Context, key client.ObjectKey, cached *examplev1.Widget) error {
	held, err := ctrlretry.Update(ctx, r.live, key, func(w *examplev1.Widget) error {
		if w.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(w, heartbeatFinalizer)
		}
		return nil
	}, kretry.From(cached))
	if err != nil {
		return err
	}
	if held.DeletionTimestamp != nil {
		return r.finalize(ctx, key, held)
	}
	_, err = ctrlretry.CreateOrUpdate(ctx, r.live.Unstructured(heartbeatKind), key, func(u *unstructured.Unstructured) error {
		return unstructured.SetNestedField(u.Object, strconv.Itoa(int(held.Spec.Replicas)), "spec", "holder")
	})
	if err != nil {
		return err
	}
	_, err = ctrlretry.UpdateStatus(ctx, r.live, key, func(w *examplev1.Widget) error {
		w.Status.ObservedGeneration = held.Generation
		return nil
	}, kretry.From(held), kretry.WithGeneration(held.Generation))
	return err
}

func (r *heartbeatKeeper) finalize(ctx context.Context, key client.ObjectKey, held *examplev1.Widget) error {
	err := r.Delete(ctx, &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err = ctrlretry.Update(ctx, r.live, key, func(w *examplev1.Widget) error {
		controllerutil.RemoveFinalizer(w, heartbeatFinalizer)
		return nil
	}, kretry.From(held))
	return err
}

// startManager runs a heartbeatKeeper that never sleeps on a conflict, and may
// requeue quietly so many times for each Widget.
func startManager(t *testing.T, rival *rival, quietConflicts int) (manager.Manager, *journal) {
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	must(t, examplev1.AddToScheme(scheme))
	journal, logger := newJournal()
	mgr, err := manager.New(rival.config(), manager.Options{
		Scheme: scheme, Logger: logger,
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{rival.namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	must(t, err)
	pacer, err := requeue.New[reconcile.Request](requeue.WithQuietConflicts(quietConflicts, time.Hour, 100*time.Millisecond))
	must(t, err)

	keeper := &heartbeatKeeper{Client: mgr.GetClient(), live: ctrlretry.New(mgr, kretry.NoWait())}
	paced, limiter := ctrlretry.Pace(reconcile.AsReconciler(mgr.GetClient(), keeper), pacer)
	must(t, builder.ControllerManagedBy(mgr).Named(rival.namespace).For(&examplev1.Widget{}).
		WithOptions(controller.Options{RateLimiter: limiter, MaxConcurrentReconciles: 4}).Complete(paced))
	runUntilCleanup(t, mgr.Start)
	return mgr, journal
}

func (w *world) awaitHeartbeats(reader client.Reader, n int, holder string) {
	w.t.Helper()
	eventually(w.t, "each Widget has its Heartbeat", func() error {
		var heartbeats examplev1.HeartbeatList
		must(w.t, reader.List(w.t.Context(), &heartbeats, client.InNamespace(w.namespace)))
		widgets := w.list()
		if len(widgets) != n || len(heartbeats.Items) != n {
			return fmt.Errorf("%d Widgets and %d Heartbeats, want %d", len(widgets), len(heartbeats.Items), n)
		}
		for i, widget := range widgets {
			if heartbeats.Items[i].Spec.Holder != holder || widget.Status.ObservedGeneration != widget.Generation {
				return fmt.Errorf("not yet: %+v and %+v", widget, heartbeats.Items[i])
			}
		}
		return nil
	})
}

func TestManagerAndARival(t *testing.T) {
	t.Parallel()
	const widgets, losses = 30, 3
	w := newWorld(t)
	rival := newRival(w)
	mgr, journal := startManager(t, rival, 20)

	for holder, change := range []func(context.Context, string) error{w.create, w.scaleUp} {
		w.forEach(widgets, func(ctx context.Context, name string) error {
			rival.ambush(name, losses)
			return change(ctx, name)
		})
		w.awaitHeartbeats(mgr.GetAPIReader(), widgets, strconv.Itoa(holder))
	}
	for _, widget := range w.list() {
		must(t, rival.kept(&widget.ObjectMeta))
	}
	w.forEach(widgets, w.remove)
	w.awaitHeartbeats(mgr.GetAPIReader(), 0, "")

	if errs := journal.errors(); len(errs) > 0 {
		t.Errorf("the manager logged errors:\n%s", strings.Join(errs, "\n"))
	}
	if requeues := journal.count(logLine{Msg: "Requeueing after a conflict"}); requeues < widgets {
		t.Errorf("only %d requeues: the rival proved nothing", requeues)
	}
}

func TestManagerReportsALastingFight(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rival := newRival(w)
	mgr, journal := startManager(t, rival, 1)

	rival.ambush("besieged", 4) // A call loses twice: from the cache, then from a live read.
	must(t, w.create(t.Context(), "besieged"))
	w.awaitHeartbeats(mgr.GetAPIReader(), 1, "0")

	if errs := journal.errors(); len(errs) != 1 || !strings.Contains(errs[0], "the object has been modified") {
		t.Errorf("want the second conflict alone to be logged, got %q", errs)
	}
}
