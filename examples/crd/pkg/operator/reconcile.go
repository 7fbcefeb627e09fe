package operator

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

const (
	// Finalizer keeps a Widget until its address has been given back.
	Finalizer = "example.com/address"
	// PoolName is the AddressPool that serves its namespace's Widgets.
	PoolName = "default"
	// Ready is the condition that says whether a Widget has an address.
	Ready = "Ready"
)

// reconcile is safe beside other replicas, and makes no request for a settled Widget.
func (o *operator) reconcile(ctx context.Context, k key) error {
	w, err := o.widgets.Get(k.Namespace, k.Name)
	switch {
	case apierrors.IsNotFound(err), err == nil && w.UID != k.uid:
		// This replica may have allocated just after another one finalized.
		return o.release(ctx, k)
	case err != nil:
		return err
	}
	klog.FromContext(ctx).V(4).Info("Reconciling", "resourceVersion", w.ResourceVersion)

	w, err = o.widgets.Update(ctx, w, func(w *examplev1.Widget) error {
		if w.DeletionTimestamp == nil && !slices.Contains(w.Finalizers, Finalizer) {
			w.Finalizers = append(w.Finalizers, Finalizer)
		}
		return nil
	})
	if err != nil {
		return ignoreGone(err)
	}
	if w.DeletionTimestamp != nil {
		return o.finalize(ctx, k, w)
	}

	address, err := o.allocate(ctx, k)
	ready := metav1.Condition{Type: Ready, Status: metav1.ConditionFalse, ObservedGeneration: w.Generation}
	switch {
	case err == nil:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Allocated", "The address is "+address
	case apierrors.IsNotFound(err):
		ready.Reason, ready.Message = "NoPool", "The namespace has no AddressPool named "+PoolName
	case kretry.ReasonFor(err) == kretry.ReasonMutateFailed:
		ready.Reason, ready.Message = "NoAddress", "The AddressPool is full, or its CIDR is invalid"
	default:
		return err // A conflict or an outage says nothing of the Widget, so its condition stays.
	}
	// The example runs no workload, so it reports as many replicas as were asked for.
	status := w.Status.DeepCopy()
	status.ObservedGeneration, status.Replicas = w.Generation, w.Spec.Replicas
	meta.SetStatusCondition(&status.Conditions, ready)
	_, statusErr := o.widgets.SetStatus(ctx, w, status)
	return errors.Join(err, ignoreGone(statusErr))
}

func (o *operator) finalize(ctx context.Context, k key, w *examplev1.Widget) error {
	if !slices.Contains(w.Finalizers, Finalizer) {
		return nil
	}
	if err := o.release(ctx, k); err != nil {
		return err
	}
	_, err := o.widgets.Update(ctx, w, func(w *examplev1.Widget) error {
		w.Finalizers = slices.DeleteFunc(w.Finalizers, func(name string) bool { return name == Finalizer })
		return nil
	})
	return ignoreGone(err)
}

func (o *operator) allocate(ctx context.Context, k key) (address string, err error) {
	pool, err := o.pools.Get(k.Namespace, PoolName)
	if err != nil {
		return "", err
	}
	_, err = o.pools.UpdateStatus(ctx, pool, func(status *networkv1.AddressPoolStatus) (err error) {
		address, err = status.Allocate(pool.Spec.CIDR, string(k.uid))
		return err
	}, kretry.WithGeneration(pool.Generation)) // the CIDR must still be the pool's
	return address, err
}

// release always asks the server. The cache may not show another replica's allocation
// yet, and once the Widget is gone, no later reconcile would put that right.
func (o *operator) release(ctx context.Context, k key) error {
	pool := &networkv1.AddressPool{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: PoolName}}
	_, err := o.pools.UpdateStatus(ctx, pool, func(status *networkv1.AddressPoolStatus) error {
		delete(status.Allocations, string(k.uid))
		return nil
	}, kretry.AlwaysWrite())
	return ignoreGone(err)
}

func ignoreGone(err error) error {
	if kretry.IsGone(err) {
		return nil
	}
	return err
}
