package history_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The scripts read as sentences.
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

// A script brings about one event, which a random history has only by chance. w's Widget exists.
type script func(ctx context.Context, w *writer)

var clientScripts = map[string]script{
	"stored": func(ctx context.Context, w *writer) {
		w.proxy.Script(w.updateMethod(), Do(w.rival, Pass))
		w.add(ctx, nil)
	},
	"observed": func(ctx context.Context, w *writer) {
		w.rival()
		op := &operation{register: register{widget: w.widget}}
		w.perform(ctx, &call{mutate: func(obj *examplev1.Widget) error {
			op.saw = op.register.in(obj)
			return kretry.ErrSkip
		}}, op, w.client.UpdateWithRetry)
	},
	"outcome_unknown": func(ctx context.Context, w *writer) {
		w.proxy.Script(w.updateMethod(), AfterCommit(Reset))
		w.add(ctx, nil)
	},
	"conflict": func(ctx context.Context, w *writer) {
		w.proxy.Script(w.updateMethod(), Do(w.rival, Pass))
		w.add(kretry.NewContext(ctx, kretry.WithMaxAttempts(1)), nil)
	},
	"canceled": func(ctx context.Context, w *writer) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w.proxy.Script(http.MethodGet, Do(cancel, Hang))
		w.add(ctx, nil)
	},
	"rejected": func(ctx context.Context, w *writer) {
		w.add(ctx, func(obj *examplev1.Widget) { obj.Spec.Replicas = -1 })
	},
	"panicked": func(ctx context.Context, w *writer) {
		w.add(ctx, func(*examplev1.Widget) { panic(errPanicked) })
	},
	tookATurn: func(ctx context.Context, w *writer) {
		behind := &waitWatcher{Context: ctx, waits: make(chan struct{})}
		var done sync.WaitGroup
		w.proxy.Script(w.updateMethod(), Do(func() {
			done.Go(func() { w.another().add(behind, func(*examplev1.Widget) { behind.armed.Store(true) }) })
			<-behind.waits
		}, Pass))
		w.add(ctx, nil)
		done.Wait()
	},
	saved: func(ctx context.Context, w *writer) {
		before := w.live()
		w.rival()
		w.save(ctx, &call{}, register{widget: w.widget}, before) // the rival is in its way
		w.save(ctx, &call{}, register{widget: w.widget, status: true}, before)
	},
	deleted: func(ctx context.Context, w *writer) {
		w.proxy.Script(http.MethodDelete, Do(w.rival, Pass))
		w.delete(ctx, &call{}, w.byClient, nil)
	},
}

// checkScripts checks one history for each event.
func (c *cluster) checkScripts(scripts map[string]script) {
	for event, script := range scripts {
		if err := c.play(strings.NewReplacer(" ", "-", "_", "-").Replace(event), script); err != nil {
			c.t.Errorf("%s: %v", event, err)
		}
		if c.tally[event] == 0 {
			c.t.Errorf("no operation was counted as %q: %v", event, c.tally)
		}
		clear(c.tally)
	}
}

// play checks the history of one script, with no faults but its own.
func (c *cluster) play(widget string, script script) error {
	c.chooseFaults(func(string) Fault { return Pass })
	w := c.newWriter(newRound(), *firstSeed, 0)
	w.widget, w.token = widget, "own"
	widgets.Create(c.t, c.direct, w.widget)
	script(c.t.Context(), w)
	return c.checkWidget(w.round, w.widget)
}

// add appends the token to the spec, and then runs also if that is not nil.
func (w *writer) add(ctx context.Context, also func(*examplev1.Widget)) {
	op := &operation{register: register{widget: w.widget}, token: w.token}
	w.perform(ctx, &call{mutate: func(obj *examplev1.Widget) error {
		if op.register.add(obj, op.token); also != nil {
			also(obj)
		}
		return nil
	}}, op, w.client.UpdateWithRetry)
}

// another returns a writer with the same client and Widget.
func (w *writer) another() *writer {
	other := w.newWriter(w.round, *firstSeed, 0)
	other.widget, other.token = w.widget, "other"
	return other
}

func (w *writer) live() *examplev1.Widget {
	obj, err := w.direct.Get(w.t.Context(), w.widget, metav1.GetOptions{})
	if err != nil {
		w.t.Error(err)
	}
	return obj
}

// rival appends to the spec, past the proxy. It is in the history, but not in the tally.
func (w *writer) rival() {
	op, obj := operation{register: register{widget: w.widget}, began: w.now()}, w.live()
	op.token = fmt.Sprint("rival-", len(obj.Spec.Args))
	op.register.add(obj, op.token)
	op.saw = slices.Clone(obj.Spec.Args)
	if _, err := w.direct.Update(w.t.Context(), obj, metav1.UpdateOptions{}); err != nil {
		w.t.Error(err)
	}
	w.append(op)
}

// waitWatcher tells when a call first waits after it was armed. Between mutate and the
// write, a call has use for the Done channel only in a queue.
type waitWatcher struct {
	context.Context
	armed atomic.Bool
	once  sync.Once
	waits chan struct{}
}

func (c *waitWatcher) Done() <-chan struct{} {
	if c.armed.Load() {
		c.once.Do(func() { close(c.waits) })
	}
	return c.Context.Done()
}
