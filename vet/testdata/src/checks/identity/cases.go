package identity

import (
	"reflect"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	. "example"
)

func cases(held, desired *Widget, name string) {
	Widgets.CreateOrUpdateWithRetry(Ctx, name, func(w *Widget) error {
		*w = *desired                                // want `fails with ErrIdentityChanged`
		w.ObjectMeta = metav1.ObjectMeta{Name: name} // want `ErrIdentityChanged`
		desired.DeepCopyInto(w)                      // want `ErrIdentityChanged`
		w.Name, w.Namespace = desired.Name, desired.Namespace
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		held.SetResourceVersion("") // want `ErrIdentityChanged`
		held.Name += "-copy"        // want `ErrIdentityChanged`
		return nil
	})

	Widgets.UpdateWithRetry(Ctx, name, func(w *Widget) error {
		w.Name = name
		w.Spec, w.Labels = desired.Spec, desired.Labels
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, name, func(w *Widget) error {
		metadata := w.ObjectMeta
		*w = *desired
		w.ObjectMeta = metadata
		return nil
	})
	Writer.UpdateStatus(Ctx, held, func(status *WidgetStatus) error {
		*status = desired.Status
		return nil
	})
}

func sameIdentity(key struct{ Name string }, namespace string) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w.Spec.Template.SetName("pod")
		w.SetName("b") // want `ErrIdentityChanged`
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w.Namespace = namespace
		return nil
	})
	byKey(key, func(w *Widget) error {
		w.Name = key.Name
		return nil
	})
}

func byKey(any, func(*Widget) error, ...kretry.CallOption) error { return nil }

func restoredBeforehand(held, desired *Widget, merge func(from, into *Widget) *Widget) {
	retryutil.Update(Ctx, C, held, func() error {
		next := desired.DeepCopy()
		next.Name, next.UID, next.ResourceVersion = held.Name, held.UID, held.ResourceVersion
		*held = *next
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		desired.ObjectMeta = held.ObjectMeta
		desired.DeepCopyInto(held)
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		*held = *merge(held, desired)
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		desired.Name = held.Name
		*held = *desired // want `ErrIdentityChanged`
		return nil
	})
}

func onlyTested(desired *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		if w == nil || reflect.DeepEqual(w, desired) || w.ResourceVersion == desired.ResourceVersion {
			return nil
		}
		*w = *desired // want `ErrIdentityChanged`
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		controllerutil.SetOwnerReference(w, desired)
		w.Name = w.Name + "-copy" // want `ErrIdentityChanged`
		return nil
	})
}
