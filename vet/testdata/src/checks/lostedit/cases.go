package lostedit

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"

	. "example"
)

func lost(held, desired *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w = desired // want `assigning to w does not change the object that is written`
		return nil
	})
	kretry.Update(Ctx, Widgets, "a", func(w *Widget) error {
		w = w.DeepCopy() // want `assigning to w`
		w.Spec.Size++
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", editCopy)
	Widgets.UpdateWithRetry(Ctx, "a", func(*Widget) error {
		held.SetLabels(nil) // want `this edits held, but only mutate's parameter is written`
		return nil
	})
	Writer.UpdateStatus(Ctx, held, func(status *WidgetStatus) error {
		SetCondition(&held.Status.Conditions, "Ready") // want `this edits held, but only status is written`
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		desired.Spec.Size = held.Spec.Size + 1 // want `this edits desired, but only held is written`
		return nil
	})
}

func editCopy(w *Widget) error {
	edited := w.DeepCopy()
	edited.Spec.Size++ // want `this edits edited, but only w is written`
	return nil
}

func kept(held *Widget, edit func(*Widget) *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		edited := w.DeepCopy()
		edited.Spec.Size++
		w.Spec = edited.Spec
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		alias := w
		alias.Spec.Size++
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w = edit(w)
		return nil
	})
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		held.Spec.Size++
		w.GetLabels()["a"] = "b"
		return nil
	})
	var value Widget
	pointer := &value
	retryutil.Update(Ctx, C, pointer, func() error {
		value.Spec.Size++
		return nil
	})
}

func editedByAClosure(held, summary *Widget) {
	grow := func() { held.Spec.Size++ }
	retryutil.Update(Ctx, C, held, func() error {
		grow()
		summary.Spec.Size = held.Spec.Size
		return nil
	})
}

func deleteHasNothingToEdit(held, other *Widget) {
	kretry.Delete(Ctx, Widgets, "a", func(*Widget) error {
		other.Spec.Size++
		return nil
	})
	retryutil.Delete(Ctx, C, held, func() error {
		other.Spec.Size++
		return nil
	})
	retryutil.Delete(Ctx, C, held, nil)
}
