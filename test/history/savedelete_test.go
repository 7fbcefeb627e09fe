package history_test

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// save adds the token to a copy of before, and saves that.
func (w *writer) save(ctx context.Context, c *call, to register, before *examplev1.Widget) {
	edited := before.DeepCopy()
	to.add(edited, w.token)
	if !to.status {
		c.decidedOn = before // conditions merge, and a list in the spec does not
	}
	w.perform(ctx, c, &operation{register: to, token: w.token}, func(ctx context.Context, _ string, _ widgets.Mutate, opts ...kretry.CallOption) (stored *examplev1.Widget, err error) {
		if to.status {
			stored, err = kretry.SaveStatus(ctx, w.client, before, edited, opts...)
		} else {
			stored, err = kretry.Save(ctx, w.client, before, edited, opts...)
		}
		if err == nil {
			w.count(saved)
		}
		return stored, err
	})
}

// A deleter deletes the Widget of the writer that it belongs to.
type deleter func(ctx context.Context, check widgets.Mutate, opts ...kretry.CallOption) (bool, error)

func (w *writer) byClient(ctx context.Context, check widgets.Mutate, opts ...kretry.CallOption) (bool, error) {
	return kretry.Delete(ctx, w.client, w.widget, check, opts...)
}

// delete makes a call whose check returns verdict.
func (w *writer) delete(ctx context.Context, c *call, remove deleter, verdict error) {
	var (
		checked *examplev1.Widget
		gone    bool
	)
	c.mutate = func(obj *examplev1.Widget) error {
		checked = obj
		return verdict
	}
	op := operation{deletes: true, began: w.now()}
	_, err := c.run(ctx, w, func(ctx context.Context, _ string, check widgets.Mutate, opts ...kretry.CallOption) (_ *examplev1.Widget, err error) {
		gone, err = remove(ctx, check, opts...)
		return nil, err
	})
	event := ending(err)
	switch op.result = resultOf(err); {
	case gone:
		if now, err := w.direct.Get(w.t.Context(), w.widget, metav1.GetOptions{}); err == nil && now.UID == checked.UID {
			w.t.Errorf("%s in %s: the Widget that was reported as deleted is still there", w.token, w.widget)
		}
		// A resend that finds the Widget gone cannot tell whose delete that was.
		if event = deleted; c.requests.Writes.Load() > 1 {
			op.result = unknown
		}
	case err == nil:
		op.result, event = failed, "not deleted"
	}
	if verdict != nil && c.requests.Writes.Load() > 0 {
		w.t.Errorf("%s in %s: a delete was sent against its check", w.token, w.widget)
	}
	w.recordDelete(op, checked, event)
}

// recordDelete adds op to the history of both registers.
func (w *writer) recordDelete(op operation, checked *examplev1.Widget, ending string) {
	w.count(ending)
	if op.result == failed {
		return
	}
	for _, op.register = range registersOf(w.widget) {
		op.saw = op.register.in(checked)
		w.append(op)
	}
}
