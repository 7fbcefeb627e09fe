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
	case kretry.IsGone(err), err == nil && w.UID != k.uid:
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
	released := w.DeepCopy()
	released.Finalizers = slices.DeleteFunc(released.Finalizers, func(name string) bool { return name == Finalizer })
	_, err := kretry.Save(ctx, o.client.ExampleV1().Widgets(k.Namespace), w, released)
	return ignoreGone(err)
}

// allocate asks the server only for a Widget that the cache shows no address for.
func (o *operator) allocate(ctx context.Context, k key) (string, error) {
	pool, err := o.pools.AddressPools(k.Namespace).Get(PoolName)
	if err != nil {
		return "", err
	}
	if address, ok := pool.Status.Allocations[string(k.uid)]; ok {
		return address, nil
	}
	return o.client.NetworkV1().AddressPools(k.Namespace).Allocate(ctx, PoolName, string(k.uid))
}

// release reads live. The cache may not show another replica's allocation yet, and once
// the Widget is gone, no later reconcile would put that right.
func (o *operator) release(ctx context.Context, k key) error {
	pools := o.client.NetworkV1().AddressPools(k.Namespace)
	pool, err := pools.Get(ctx, PoolName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil // the allocation went with its pool
	} else if err != nil {
		return err
	}
	address, allocated := pool.Status.Allocations[string(k.uid)]
	if !allocated {
		return nil
	}
	// The Heartbeat goes first, since the address may be another Widget's at once.
	if _, err := kretry.Delete(ctx, o.client.ExampleV1().Heartbeats(k.Namespace), k.Name, func(h *examplev1.Heartbeat) error {
		if h.Spec.Holder != address {
			return kretry.ErrSkip
		}
		return nil
	}); err != nil {
		return err
	}
	_, err = pools.UpdateStatusWithRetry(ctx, PoolName, func(pool *networkv1.AddressPool) error {
		delete(pool.Status.Allocations, string(k.uid))
		return nil
	}, kretry.From(pool))
	return ignoreGone(err)
}

func ignoreGone(err error) error {
	if kretry.IsGone(err) {
		return nil
	}
	return err
}
