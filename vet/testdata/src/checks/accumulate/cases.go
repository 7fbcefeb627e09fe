package accumulate

import (
	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"

	. "example"
)

func cases(held *Widget, holder struct{ widget *Widget }) (removed, reset []string) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		reset = reset[:0]
		var local []string
		for _, arg := range w.Spec.Args {
			removed = append(removed, arg) // want `removed collects duplicates`
			reset = append(reset, arg)
			local = append(local, arg)
		}
		w.Spec.Args = append(w.Spec.Args, local...)
		return nil
	})
	retryutil.Update(Ctx, C, held, func() error {
		held.Spec.Args = append(held.Spec.Args, "a")
		return nil
	})
	retryutil.Update(Ctx, C, holder.widget, func() error {
		holder.widget.Spec.Args = append(holder.widget.Spec.Args, "a")
		return nil
	})
	return removed, reset
}
