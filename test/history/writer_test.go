package history_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var (
	errObserved = errors.New("observed")
	errPanicked = errors.New("panicked")
)

// writer is one goroutine. widget and token are those of its next operation.
type writer struct {
	*cluster
	*round
	random        *rand.Rand
	client        exampleclient.WidgetInterface
	coalescer     *kretry.Coalescer
	held          map[string]*examplev1.Widget
	widget, token string
}

func (r register) in(w *examplev1.Widget) []string {
	if !r.status {
		return slices.Clone(w.Spec.Args)
	}
	var tokens []string
	for _, condition := range w.Status.Conditions {
		tokens = append(tokens, condition.Type)
	}
	return tokens
}

func (r register) add(w *examplev1.Widget, token string) {
	if !r.status {
		w.Spec.Args = append(w.Spec.Args, token)
		return
	}
	// The server would refuse a second condition of one type, and so hide a doubled write.
	if slices.Contains(r.in(w), token) {
		token += "-again"
	}
	w.Status.Conditions = append(w.Status.Conditions, metav1.Condition{Type: token, Status: "True", Reason: "Added", LastTransitionTime: metav1.Now()})
}

func (w *writer) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *writer) record(op operation, ending string) {
	op.ended = w.now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.operations = append(w.operations, op)
	w.tally[ending]++
}

func resultOf(err error) result {
	switch {
	case err == nil:
		return succeeded
	case errors.Is(err, kretry.ErrOutcomeUnknown):
		return unknown
	}
	return failed
}

func ending(err error) string {
	switch {
	case err == nil:
		return "stored"
	case errors.Is(err, errPanicked):
		return "panicked"
	}
	return string(kretry.ReasonFor(err))
}

// operate makes one call, with a random verb, options and fate.
func (w *writer) operate() {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	if w.oneIn(10) {
		defer time.AfterFunc(time.Duration(w.random.IntN(20_000))*time.Microsecond, cancel).Stop()
	}
	ctx = kretry.NewContext(ctx, kretry.WithInterval(time.Millisecond, 50*time.Millisecond), kretry.WithMaxAttempts(1+w.random.IntN(12)))
	if !w.oneIn(3) {
		ctx = kretry.NewContext(ctx, kretry.WithCoalescer(w.coalescer))
	}
	if w.oneIn(10) {
		w.scale(ctx)
		return
	}

	op := operation{register: register{widget: w.widget}, token: w.token}
	call := w.client.UpdateWithRetry
	switch w.random.IntN(5) {
	case 0:
		call, op.register.status = w.client.UpdateStatusWithRetry, true
	case 1, 2:
		call = w.client.CreateOrUpdateWithRetry
	}
	mutate, opts := w.plan(&op)
	if w.oneIn(3) {
		opts = append(opts, kretry.From(w.held[w.widget]))
	}
	if w.oneIn(5) {
		opts = append(opts, kretry.WithPatch())
	}

	op.began = w.now()
	answer, err := func() (_ *examplev1.Widget, err error) {
		defer func() {
			if recover() != nil {
				err = errPanicked
			}
		}()
		return call(ctx, w.widget, mutate, opts...)
	}()
	if op.token == "" && (err == nil || errors.Is(err, errObserved)) {
		w.record(op, "observed")
		return
	}
	if op.result = resultOf(err); err == nil {
		op.saw, w.held[w.widget] = op.register.in(answer), answer
	}
	w.record(op, ending(err))
}

// plan chooses what mutate does.
func (w *writer) plan(op *operation) (widgets.Mutate, []kretry.CallOption) {
	add := func(then func(*examplev1.Widget) error) widgets.Mutate {
		return func(obj *examplev1.Widget) error {
			op.register.add(obj, w.token)
			return then(obj)
		}
	}
	plain := add(func(*examplev1.Widget) error { return nil })
	switch w.random.IntN(20) {
	case 0, 1, 2, 3:
		op.token = ""
		verdict := []error{kretry.ErrSkip, errObserved}[w.random.IntN(2)]
		return func(obj *examplev1.Widget) error {
			op.saw = op.register.in(obj)
			return add(func(*examplev1.Widget) error { return verdict })(obj)
		}, nil
	case 4:
		return add(func(*examplev1.Widget) error { panic("planned") }), nil
	case 5:
		return add(func(obj *examplev1.Widget) error {
			if op.register.status {
				obj.Status.Conditions[0].Status = "invalid"
			} else {
				obj.Spec.Replicas = -1
			}
			return nil
		}), nil
	case 6, 7, 8:
		return func(obj *examplev1.Widget) error {
			if slices.Contains(op.register.in(obj), w.token) {
				return nil
			}
			return plain(obj)
		}, []kretry.CallOption{kretry.Idempotent()}
	}
	return plain, nil
}

// scale increments alone, since the members of a batch get equal answers.
func (w *writer) scale(ctx context.Context) {
	answer, err := w.client.UpdateScaleWithRetry(ctx, w.widget, func(s *autoscalingv1.Scale) error {
		s.Spec.Replicas++
		return nil
	}, kretry.WithCoalescer(nil))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[ending(err)]++
	switch resultOf(err) {
	case succeeded:
		w.scaled[w.widget] = append(w.scaled[w.widget], answer.Spec.Replicas)
	case unknown:
		w.scaledUnknown[w.widget]++
	}
}
