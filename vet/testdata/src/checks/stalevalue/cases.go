package stalevalue

import (
	"github.com/retry-gen/retry-gen/kretry"

	. "example"
)

func stale(held *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w.Spec.Size = held.Spec.Size + 1 // want `after a conflict held is out of date.*take it from w`
		hash := held.Labels["hash"]      // want `stale value`
		w.Labels["promoted"] = hash
		return nil
	}, kretry.From(held))
}

func observed(held *Widget) {
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		if w.Status.Ready != held.Status.Ready {
			return kretry.ErrSkip
		}
		Log(held.Status.Ready)
		w.Status.Ready = held.Spec.Size > 0 && held.Generation > 1
		return nil
	}, kretry.From(held))
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		w.Labels["seen"] = held.Name + string(rune(held.Generation))
		return nil
	}, kretry.From(held))
}

func guarded(held *Widget, option kretry.CallOption) {
	grow := func(w *Widget) error {
		w.Spec.Size = held.Spec.Size + 1
		return nil
	}
	Widgets.UpdateWithRetry(Ctx, "a", grow, kretry.From(held), kretry.IfUnchanged(held))
	Widgets.UpdateWithRetry(Ctx, "a", grow, kretry.From(held), option)
	Widgets.UpdateWithRetry(Ctx, "a", grow)
}

func workedOutInPlace(held *Widget) {
	held.Status.Ready = true
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status.Ready = held.Status.Ready
		return nil
	}, kretry.From(held))
}
