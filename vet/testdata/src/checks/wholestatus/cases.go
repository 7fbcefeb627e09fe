package wholestatus

import (
	"github.com/retry-gen/retry-gen/kretry"

	. "example"
)

func cases(held *Widget, computed WidgetStatus, opts ...kretry.CallOption) {
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status = computed // want `erases what the other writer stored`
		return nil
	}, kretry.Idempotent())
	Writer.UpdateStatus(Ctx, held, func(status *WidgetStatus) error {
		*status = held.Status // want `kretry.IfUnchanged`
		return nil
	})

	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status = computed
		return nil
	}, kretry.IfUnchanged(held))
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		w.Status = computed
		return nil
	}, opts...)
	Widgets.UpdateStatusWithRetry(Ctx, "a", func(w *Widget) error {
		status := w.Status
		status.Ready = computed.Ready
		w.Status = status
		return nil
	})
}
