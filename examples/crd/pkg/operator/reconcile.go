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

// reconcile is safe beside other replicas. Each of its changes sets a value and
// does not add to one, so each call is Idempotent.
func (o *operator) reconcile(ctx context.Context, k key) error {
	w, err := o.widgets.Widgets(k.Namespace).Get(k.Name)
	switch {
	case apierrors.IsNotFound(err), err == nil && w.UID != k.uid:
		// This replica may have allocated just after another one finalized.
		return o.release(ctx, k)
	case err != nil:
		return err
	}
	klog.FromContext(ctx).V(4).Info("Reconciling", "resourceVersion", w.ResourceVersion)

	if w.DeletionTimestamp == nil && !slices.Contains(w.Finalizers, Finalizer) {
		if w, err = o.addFinalizer(ctx, w); err != nil {
			return ignoreOvertaken(err)
		}
	}
	if w.DeletionTimestamp != nil {
		return o.finalize(ctx, k, w)
	}

	address, err := o.allocate(ctx, k)
	ready := metav1.Condition{Type: Ready, Status: metav1.ConditionFalse}
	switch kretry.ReasonFor(err) {
	case kretry.ReasonNone:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Allocated", "The address is "+address
	case kretry.ReasonGone:
		ready.Reason, ready.Message = "NoPool", "The namespace has no AddressPool named "+PoolName
	case kretry.ReasonMutateFailed:
		ready.Reason, ready.Message = "NoAddress", "The AddressPool is full, or its CIDR is invalid"
	default:
		return err // A conflict or an outage says nothing of the Widget, so its condition stays.
	}
	return errors.Join(err, o.report(ctx, w, ready))
}

// ignoreOvertaken drops an error that comes from a change to the Widget, since
// the change brings a reconcile of its own.
func ignoreOvertaken(err error) error {
	if kretry.IsGone(err) || errors.Is(err, kretry.ErrGenerationChanged) {
		return nil
	}
	return err
}

func (o *operator) addFinalizer(ctx context.Context, cached *examplev1.Widget) (*examplev1.Widget, error) {
	return o.client.ExampleV1().Widgets(cached.Namespace).UpdateWithRetry(ctx, cached.Name, func(w *examplev1.Widget) error {
		// After a conflict w is newer than cached, so the conditions are checked again.
		if w.DeletionTimestamp == nil && !slices.Contains(w.Finalizers, Finalizer) {
			w.Finalizers = append(w.Finalizers, Finalizer)
		}
		return nil
	}, kretry.From(cached), kretry.Idempotent())
}

func (o *operator) finalize(ctx context.Context, k key, held *examplev1.Widget) error {
	if !slices.Contains(held.Finalizers, Finalizer) {
		return nil
	}
	if err := o.release(ctx, k); err != nil {
		return err
	}
	_, err := o.client.ExampleV1().Widgets(k.Namespace).UpdateWithRetry(ctx, k.Name, func(w *examplev1.Widget) error {
		w.Finalizers = slices.DeleteFunc(w.Finalizers, func(name string) bool { return name == Finalizer })
		return nil
	}, kretry.From(held), kretry.Idempotent())
	return ignoreOvertaken(err)
}

func (o *operator) allocate(ctx context.Context, k key) (string, error) {
	owner := string(k.uid)
	if cached, err := o.pools.AddressPools(k.Namespace).Get(PoolName); err == nil && cached.Status.Allocations[owner] != "" {
		return cached.Status.Allocations[owner], nil
	}
	pool, err := o.client.NetworkV1().AddressPools(k.Namespace).UpdateStatusWithRetry(ctx, PoolName, func(p *networkv1.AddressPool) error {
		_, err := p.Allocate(owner)
		return err
	}, kretry.Idempotent())
	if err != nil {
		return "", err
	}
	return pool.Status.Allocations[owner], nil
}

// release reads the pool live: the cache may not show the allocation yet.
func (o *operator) release(ctx context.Context, k key) error {
	_, err := o.client.NetworkV1().AddressPools(k.Namespace).UpdateStatusWithRetry(ctx, PoolName, func(p *networkv1.AddressPool) error {
		delete(p.Status.Allocations, string(k.uid))
		return nil
	}, kretry.Idempotent())
	if kretry.ReasonFor(err) == kretry.ReasonGone {
		return nil // no pool, no allocation
	}
	return err
}

// report stores the status that was worked out from held, unless the spec has
// changed since.
func (o *operator) report(ctx context.Context, held *examplev1.Widget, ready metav1.Condition) error {
	ready.ObservedGeneration = held.Generation
	describe := func(status *examplev1.WidgetStatus) (changed bool) {
		changed = status.ObservedGeneration != held.Generation || status.Replicas != held.Spec.Replicas
		// The example runs no workload, so it reports as many replicas as were asked for.
		status.ObservedGeneration, status.Replicas = held.Generation, held.Spec.Replicas
		return meta.SetStatusCondition(&status.Conditions, ready) || changed
	}
	if !describe(held.Status.DeepCopy()) {
		return nil // The call would not write either, but it would read to be sure.
	}
	_, err := o.client.ExampleV1().Widgets(held.Namespace).UpdateStatusWithRetry(ctx, held.Name, func(w *examplev1.Widget) error {
		describe(&w.Status)
		return nil
	}, kretry.From(held), kretry.WithGeneration(held.Generation), kretry.Idempotent())
	return ignoreOvertaken(err)
}
