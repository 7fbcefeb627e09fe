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
// a Heartbeat that names the address as its holder. The garbage collector deletes the
// Heartbeat with its owner, but it takes a finalizer to give the address back.
type WidgetReconciler struct {
	client.Client
}

// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=example.com,resources=widgets/status;widgets/finalizers,verbs=update
// +kubebuilder:rbac:groups=example.com,resources=heartbeats,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=network.example.com,resources=addresspools,verbs=get;list;watch
// +kubebuilder:rbac:groups=network.example.com,resources=addresspools/status,verbs=update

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

	// Each call leaves the stored object in widget, so the next one can go on from it.
	err := retryutil.Update(ctx, r.Client, widget, func() error {
		if widget.DeletionTimestamp.IsZero() {
			controllerutil.AddFinalizer(widget, finalizer)
		}
		return nil
	}, kretry.TrustCached(), kretry.WithPatch(), kretry.Idempotent())
	// A deletion is left until the cache shows it, or a later reconcile of an older
	// copy could allocate again.
	if err != nil || !widget.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, ignoreOvertaken(err)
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

func poolOf(widget *examplev1.Widget) *networkv1.AddressPool {
	return &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: poolName}}
}

// allocate writes an object that all the workers share, so they take turns.
func (r *WidgetReconciler) allocate(ctx context.Context, widget *examplev1.Widget) (string, error) {
	pool := poolOf(widget)
	err := retryutil.UpdateStatus(ctx, r.Client, pool, func() error {
		_, err := pool.Status.Allocate(pool.Spec.CIDR, string(widget.UID))
		return err
	}, kretry.TrustCached(), kretry.Idempotent())
	return pool.Status.Allocations[string(widget.UID)], err
}

func (r *WidgetReconciler) ensureHeartbeat(ctx context.Context, widget *examplev1.Widget, address string) error {
	heartbeat := &examplev1.Heartbeat{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	_, err := retryutil.CreateOrUpdate(ctx, r.Client, heartbeat, func() error {
		heartbeat.Spec.Holder = address // renewTime belongs to the holder
		return controllerutil.SetControllerReference(widget, heartbeat, r.Scheme())
	}, kretry.TrustCached(), kretry.Idempotent())
	return err
}

// report stores a condition, unless the spec that it was worked out from has changed.
func (r *WidgetReconciler) report(ctx context.Context, widget *examplev1.Widget, ready metav1.Condition) error {
	return ignoreOvertaken(retryutil.UpdateStatus(ctx, r.Client, widget, func() error {
		widget.Status.ObservedGeneration = ready.ObservedGeneration
		meta.SetStatusCondition(&widget.Status.Conditions, ready)
		return nil
	}, kretry.WithGeneration(ready.ObservedGeneration), kretry.TrustCached(), kretry.Idempotent()))
}

func (r *WidgetReconciler) finalize(ctx context.Context, widget *examplev1.Widget) error {
	if !controllerutil.ContainsFinalizer(widget, finalizer) {
		return nil
	}
	// No TrustCached here: the cache may not show the allocation yet, and no later
	// reconcile would give it back.
	pool := poolOf(widget)
	err := retryutil.UpdateStatus(ctx, r.Client, pool, func() error {
		delete(pool.Status.Allocations, string(widget.UID))
		return nil
	}, kretry.Idempotent())
	if err != nil && !kretry.IsGone(err) {
		return err
	}
	return ignoreOvertaken(retryutil.Update(ctx, r.Client, widget, func() error {
		controllerutil.RemoveFinalizer(widget, finalizer)
		return nil
	}, kretry.WithPatch(), kretry.Idempotent()))
}

// ignoreOvertaken drops the error of a call that found the Widget deleted or edited.
// That event brings its own reconcile.
func ignoreOvertaken(err error) error {
	if kretry.IsGone(err) || errors.Is(err, kretry.ErrGenerationChanged) {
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
