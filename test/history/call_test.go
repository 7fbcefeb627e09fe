package history_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// These events are counted beside the ways in which a call ends.
const (
	tookATurn = "took a turn"
	saved     = "saved"
	deleted   = "deleted"
)

type method = func(context.Context, string, widgets.Mutate, ...kretry.CallOption) (*examplev1.Widget, error)

// A call has the options of one operation, and what it was seen to do.
type call struct {
	mutate                     widgets.Mutate
	coalesced, put, idempotent bool
	// from is given to From, and base to IfUnchanged, unless nil.
	from, base *examplev1.Widget
	// decidedOn is a copy whose list must still be the stored one when the token is added, or nil.
	decidedOn *examplev1.Widget

	runs   int64
	report kretry.Report
	// requests says nothing of a coalesced call, whose requests are shared.
	requests testserver.Counter
}

func (c *call) run(ctx context.Context, w *writer, update method) (_ *examplev1.Widget, err error) {
	opts := []kretry.CallOption{kretry.From(c.from), kretry.WithReport(&c.report)}
	if c.coalesced {
		opts = append(opts, kretry.WithCoalescer(w.coalescer))
	}
	if c.put {
		opts = append(opts, kretry.WithPut())
	}
	if c.idempotent {
		opts = append(opts, kretry.Idempotent())
	}
	if c.base != nil {
		opts, c.decidedOn = append(opts, kretry.IfUnchanged(c.base)), c.base
	}
	defer func() {
		if value := recover(); value == errPanicked { //nolint:errorlint // Any other panic is a fault.
			err = errPanicked
		} else if value != nil {
			panic(value)
		}
	}()
	return update(context.WithValue(ctx, counterKey{}, &c.requests), w.widget, func(obj *examplev1.Widget) error {
		c.runs++
		return c.mutate(obj)
	}, opts...)
}

// tookATurn reports whether a call that stored its token had a write held back, which
// happens when the caller ahead of it in the queue has written since its read.
func (c *call) tookATurn() bool {
	return !c.coalesced && c.from == nil && c.report.Written && c.runs > c.requests.Writes.Load()
}

// check holds one call to what a history's order cannot show.
func (c *call) check(op operation, answer *examplev1.Widget, err error) error {
	var status *apierrors.StatusError
	switch {
	case errors.As(err, &status) && slices.Contains(causes, error(status)):
		return errors.New("the error matches its context's cause")
	case resultOf(err) == unknown && !c.coalesced && c.requests.Writes.Load() == 0:
		return errors.New("the outcome is unknown, though no write was sent")
	case resultOf(err) == failed && c.report.Changed():
		return errors.New("a failure is reported as Changed")
	case resultOf(err) != succeeded:
		return nil
	case !c.idempotent && c.report.Changed() != (op.token != ""):
		return fmt.Errorf("the report's Changed is %t", c.report.Changed())
	case c.decidedOn != nil && op.token != "" && slices.Index(op.register.in(answer), op.token) != len(op.register.in(c.decidedOn)):
		return fmt.Errorf("a decision on %v was stored as %v", op.register.in(c.decidedOn), op.register.in(answer))
	}
	return nil
}
