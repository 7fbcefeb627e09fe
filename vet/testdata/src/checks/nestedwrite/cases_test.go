package nestedwrite

import (
	. "example"
)

func rival(w *Widget) {
	Widgets.UpdateWithRetry(Ctx, "a", func(*Widget) error { return save(w) })
}
