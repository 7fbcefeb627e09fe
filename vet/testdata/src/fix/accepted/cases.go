package accepted

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func keyIsLogged(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to retryutil.Update`
		key := client.ObjectKeyFromObject(w)
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		Log(key)
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func keyTakenBefore(w *Widget) error {
	key := client.ObjectKeyFromObject(w)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to retryutil.Update`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

type audited struct{ WidgetInterface }

func (audited) Update(context.Context, *Widget, metav1.UpdateOptions) (*Widget, error) {
	return nil, nil
}

func overridesUpdate(widgets audited) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to kretry.Update$`
		w, err := widgets.Get(Ctx, "a", metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Size++
		_, err = widgets.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
}

type handWritten interface {
	Get(context.Context, string, metav1.GetOptions) (*Widget, error)
	Update(context.Context, *Widget, metav1.UpdateOptions) (*Widget, error)
	UpdateWithRetry(*Widget) error
}

func methodIsNotGenerated(widgets handWritten) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to kretry.Update$`
		w, err := widgets.Get(Ctx, "a", metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Size++
		_, err = widgets.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func usesItsKind() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to retryutil.Update`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Labels["owner"] = w.Kind
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func onlyTheMessageUsesIt() error {
	label := "a"
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to retryutil.Update`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func setupUsesAnOuterObjectOfTheSameName(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `rewritten to`
		name := w.Name
		w, err := Widgets.Get(Ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Size++
		_, err = Widgets.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
}
