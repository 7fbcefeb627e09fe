package accumulate

import (
	"slices"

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

func noDuplicates(seen []string, byName map[string][]string) {
	Widgets.UpdateWithRetry(Ctx, "a", func(w *Widget) error {
		clear(byName)
		for _, arg := range w.Spec.Args {
			byName[arg] = append(byName[arg], arg)
			if !slices.Contains(seen, arg) {
				seen = append(seen, arg)
			}
		}
		return nil
	})
}

func pointerIntoTheObject(held *Widget) {
	spec := &held.Spec
	retryutil.Update(Ctx, C, held, func() error {
		spec.Args = append(spec.Args, "a")
		return nil
	})
}
