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

func registersOf(widget string) []register { return []register{{widget, false}, {widget, true}} }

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
	w.count(ending)
	w.append(op)
}

func (w *writer) append(op operation) {
	op.ended = w.now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.operations = append(w.operations, op)
}

func (w *writer) count(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[event]++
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

// newContext returns the context of one call, with random limits. Some are canceled in mid-call.
func (w *writer) newContext() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(w.t.Context())
	cause, lifetime := pick(w.random, causes...), time.Hour
	if w.oneIn(10) {
		lifetime = time.Duration(w.random.IntN(20_000)) * time.Microsecond
	}
	timer := time.AfterFunc(lifetime, func() { cancel(cause) })
	timeout := time.Hour
	if w.rateLimited {
		timeout = time.Duration(w.random.IntN(1500)) * time.Millisecond
	}
	ctx, expire := context.WithTimeoutCause(ctx, timeout, cause)

	ctx = kretry.NewContext(ctx, kretry.WithInterval(time.Millisecond, 50*time.Millisecond), kretry.WithMaxAttempts(1+w.random.IntN(12)))
	if w.oneIn(8) {
		ctx = kretry.NewContext(ctx, kretry.WithoutTurns())
	}
	return ctx, func() {
		timer.Stop()
		expire()
		cancel(nil)
	}
}

// operate makes one call, with a random verb, options and fate.
func (w *writer) operate() {
	ctx, stop := w.newContext()
	defer stop()
	switch roll, held := w.random.IntN(10), w.held[w.widget]; {
	case roll == 0 && w.deletes:
		w.delete(ctx, &call{from: pick(w.random, held, nil)}, w.byClient, pick(w.random, nil, nil, nil, kretry.ErrSkip))
	case roll == 0:
		w.scale(ctx)
	case roll <= 2 && held != nil:
		w.save(ctx, &call{coalesced: w.oneIn(3), put: w.mayPut() && w.oneIn(5)}, register{w.widget, w.oneIn(2)}, held)
	default:
		w.update(ctx)
	}
}

func (w *writer) update(ctx context.Context) {
	op := operation{register: register{widget: w.widget}, token: w.token}
	update := w.client.UpdateWithRetry
	switch w.random.IntN(5) {
	case 0:
		update, op.register.status = w.client.UpdateStatusWithRetry, true
	case 1, 2:
		update = w.client.CreateOrUpdateWithRetry
	}
	c := &call{coalesced: w.oneIn(2), put: w.mayPut() && w.oneIn(5)}
	c.mutate, c.idempotent = w.plan(&op)
	if w.oneIn(3) {
		c.from = w.held[w.widget]
	}
	if w.oneIn(8) {
		c.base = w.held[w.widget]
	}
	w.perform(ctx, c, &op, update)
}

// perform makes the call, and records it as op.
func (w *writer) perform(ctx context.Context, c *call, op *operation, update method) {
	op.began = w.now()
	answer, err := c.run(ctx, w, update)
	if problem := c.check(*op, answer, err); problem != nil {
		w.t.Errorf("%s in %s: %v; the call returned: %v", w.token, w.widget, problem, err)
	}
	if c.tookATurn() {
		w.count(tookATurn)
	}
	if op.token == "" && (err == nil || errors.Is(err, errObserved)) {
		w.record(*op, "observed")
		return
	}
	if op.result = resultOf(err); err == nil {
		op.saw, w.held[w.widget] = op.register.in(answer), answer
	}
	w.record(*op, ending(err))
}

// plan chooses what mutate does.
func (w *writer) plan(op *operation) (mutate widgets.Mutate, idempotent bool) {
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
		outcome := pick(w.random, kretry.ErrSkip, errObserved)
		return func(obj *examplev1.Widget) error {
			op.saw = op.register.in(obj)
			return add(func(*examplev1.Widget) error { return outcome })(obj)
		}, false
	case 4:
		return add(func(*examplev1.Widget) error { panic(errPanicked) }), false
	case 5:
		return add(func(obj *examplev1.Widget) error {
			if op.register.status {
				obj.Status.Conditions[0].Status = "invalid"
			} else {
				obj.Spec.Replicas = -1
			}
			return nil
		}), false
	case 6, 7, 8:
		if w.deletes {
			break
		}
		return func(obj *examplev1.Widget) error {
			if slices.Contains(op.register.in(obj), w.token) {
				return nil
			}
			return plain(obj)
		}, true
	}
	return plain, false
}

// scale is never coalesced, since the callers in a batch get equal answers.
func (w *writer) scale(ctx context.Context) {
	answer, err := w.client.UpdateScaleWithRetry(ctx, w.widget, func(s *autoscalingv1.Scale) error {
		s.Spec.Replicas++
		return nil
	})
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
