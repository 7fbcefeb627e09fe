// Package controller reconciles the Widgets of examples/crd with controller-runtime.
package controller

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/requeue"
)

const (
	finalizer = "example.com/address"
	poolName  = "default"
)

// WidgetReconciler gives each Widget an address from its namespace's AddressPool, and
// a Heartbeat that names the address as its holder. A finalizer keeps the Widget until
// the address has been given back.
type WidgetReconciler struct {
	client.Client
}

// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=example.com,resources=widgets/status,verbs=update;patch
// +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update
// +kubebuilder:rbac:groups=example.com,resources=heartbeats,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=network.example.com,resources=addresspools,verbs=get;list;watch
// +kubebuilder:rbac:groups=network.example.com,resources=addresspools/status,verbs=update;patch

// Reconcile makes no request for a Widget that is settled.
func (r *WidgetReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	widget := &examplev1.Widget{}
	if err := r.Get(ctx, req.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// A call that keeps losing gives its worker back, and the Pacer requeues it.
	ctx = kretry.NewContext(ctx, kretry.WithMaxAttempts(3))
	if !widget.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.finalize(ctx, widget)
	}
	// From here on, a later reconcile puts right whatever the cache does not show yet.
	ctx = kretry.NewContext(ctx, kretry.TrustCached())

	before := widget.DeepCopy()
	controllerutil.AddFinalizer(widget, finalizer)
	// Save leaves the stored object in widget. A deletion that it shows is left until the
	// cache shows it too, or a later reconcile of an older copy could allocate again.
	if err := retryutil.Save(ctx, r.Client, before, widget); err != nil || !widget.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, ignoreGone(err)
	}

	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, ObservedGeneration: widget.Generation}
	address, err := r.allocate(ctx, widget)
	switch {
	case kretry.IsGone(err), kretry.ReasonFor(err) == kretry.ReasonMutateFailed:
		ready.Reason, ready.Message = "NoAddress", "The AddressPool "+poolName+" is missing, full or invalid"
	case err != nil:
		return ctrl.Result{}, err
	default:
		if err := r.ensureHeartbeat(ctx, widget, address); err != nil {
			return ctrl.Result{}, err
		}
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Allocated", "The address is "+address
	}
	return ctrl.Result{}, errors.Join(err, r.report(ctx, widget, ready))
}

// allocate writes an object that all the workers share, so they take turns.
func (r *WidgetReconciler) allocate(ctx context.Context, widget *examplev1.Widget) (string, error) {
	pool := &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: poolName}}
	err := retryutil.UpdateStatus(ctx, r.Client, pool, func() error {
		_, err := pool.Status.Allocate(pool.Spec.CIDR, string(widget.UID))
		return err
	})
	return pool.Status.Allocations[string(widget.UID)], err
}

func heartbeatOf(widget *examplev1.Widget) *examplev1.Heartbeat {
	return &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
}

func (r *WidgetReconciler) ensureHeartbeat(ctx context.Context, widget *examplev1.Widget, address string) error {
	heartbeat := heartbeatOf(widget)
	_, err := retryutil.CreateOrUpdate(ctx, r.Client, heartbeat, func() error {
		heartbeat.Spec.Holder = address // renewTime belongs to the holder
		return controllerutil.SetControllerReference(widget, heartbeat, r.Scheme())
	})
	return err
}

// report stores a condition, and the generation that it was worked out from.
func (r *WidgetReconciler) report(ctx context.Context, widget *examplev1.Widget, ready metav1.Condition) error {
	return ignoreGone(retryutil.UpdateStatus(ctx, r.Client, widget, func() error {
		widget.Status.ObservedGeneration = ready.ObservedGeneration
		meta.SetStatusCondition(&widget.Status.Conditions, ready)
		return nil
	}))
}

func (r *WidgetReconciler) finalize(ctx context.Context, widget *examplev1.Widget) error {
	before := widget.DeepCopy()
	if !controllerutil.RemoveFinalizer(widget, finalizer) {
		return nil
	}
	// The garbage collector would come too late: by then the address may be another Widget's.
	heartbeat := heartbeatOf(widget)
	if _, err := retryutil.Delete(ctx, r.Client, heartbeat, func() error {
		if !metav1.IsControlledBy(heartbeat, widget) {
			return kretry.ErrSkip
		}
		return nil
	}); err != nil {
		return err
	}
	if err := r.release(ctx, widget); err != nil {
		return err
	}
	return ignoreGone(retryutil.Save(ctx, r.Client, before, widget))
}

// release calls by key, which reads live. The cache may not show the allocation yet,
// and no later reconcile would give it back.
func (r *WidgetReconciler) release(ctx context.Context, widget *examplev1.Widget) error {
	key := client.ObjectKey{Namespace: widget.Namespace, Name: poolName}
	_, err := ctrlretry.UpdateStatus(ctx, ctrlretry.For(r.Client), key, func(pool *networkv1.AddressPool) error {
		delete(pool.Status.Allocations, string(widget.UID))
		return nil
	})
	return ignoreGone(err) // the allocation went with its pool
}

func ignoreGone(err error) error {
	if kretry.IsGone(err) {
		return nil
	}
	return err
}

// SetupWithManager puts the reconciler behind a Pacer, which requeues an occasional
// conflict quietly and reports one that lasts.
func (r *WidgetReconciler) SetupWithManager(mgr ctrl.Manager) error {
	pacer, err := requeue.New[ctrl.Request]()
	if err != nil {
		return err
	}
	paced, limiter := ctrlretry.Pace(r, pacer)
	return ctrl.NewControllerManagedBy(mgr).
		For(&examplev1.Widget{}).
		Owns(&examplev1.Heartbeat{}).
		WithOptions(controller.Options{RateLimiter: limiter, MaxConcurrentReconciles: 4}).
		Complete(paced)
}
