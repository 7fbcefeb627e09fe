package history_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

const (
	storedByWriter   = "stored by a generated writer"
	observedByWriter = "observed by a generated writer"
)

// Two operations in three go through a generated writer whose informer lags.
func TestHistoriesWithGeneratedWriters(t *testing.T) {
	for _, transport := range faultproxy.Transports {
		t.Run(transport.String(), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, setup{transport: transport, deletes: transport.Protocol == faultproxy.HTTP2})
			generated := map[exampleclient.WidgetInterface]*generatedWriter{}
			for _, client := range c.clients {
				config := c.server.Config()
				config.Wrap((&testserver.Lag{Jitter: 50 * time.Millisecond}).Wrap)
				generated[client] = &generatedWriter{
					WidgetWriter: exampleclient.NewWidgetWriter(oneNamespace{client}, widgets.Lister(t, config, c.namespace)),
					lastWrites:   map[string]uint64{},
				}
			}
			c.checkScripts(generated[c.clients[0]].scripts())
			c.checkRoundsOf(func(w *writer) {
				if w.oneIn(3) {
					w.operate()
				} else {
					generated[w.client].operate(w)
				}
			}, 2, storedByWriter)
		})
	}
}

type oneNamespace struct{ client exampleclient.WidgetInterface }

func (n oneNamespace) Widgets(string) exampleclient.WidgetInterface { return n.client }

type generatedWriter struct {
	*exampleclient.WidgetWriter

	mu sync.Mutex
	// lastWrites has the highest resourceVersion that a call has stored, by name.
	lastWrites map[string]uint64
}

func versionOf(w *examplev1.Widget) uint64 {
	version, _ := strconv.ParseUint(w.ResourceVersion, 10, 64)
	return version
}

// lastWrite returns the named Widget's, after raising it to atLeast.
func (g *generatedWriter) lastWrite(name string, atLeast uint64) uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lastWrites[name] = max(g.lastWrites[name], atLeast)
	return g.lastWrites[name]
}

func (g *generatedWriter) scripts() map[string]script {
	update := func(ctx context.Context, w *writer, token string, mutate widgets.Mutate) {
		g.perform(ctx, w, &call{mutate: mutate}, &operation{register: register{widget: w.widget}, token: token, began: w.now()}, w.byName(g.Update))
	}
	return map[string]script{
		observedByWriter: func(ctx context.Context, w *writer) {
			update(ctx, w, "", func(*examplev1.Widget) error { return kretry.ErrSkip })
		},
		"outcome_unknown": func(ctx context.Context, w *writer) {
			w.proxy.Script(w.updateMethod(), faultproxy.AfterCommit(faultproxy.Reset))
			update(ctx, w, w.token, widgets.Add(w.token))
		},
		"conflict": func(ctx context.Context, w *writer) {
			op, c := operation{register: register{w.widget, true}, token: w.token, began: w.now()}, &call{base: w.live()}
			w.rival()
			g.perform(ctx, w, c, &op, g.setStatus(op, c.base))
		},
		deleted: func(ctx context.Context, w *writer) {
			w.proxy.Script(http.MethodDelete, faultproxy.Do(w.rival, faultproxy.Pass))
			w.delete(ctx, &call{}, g.deleter(w), nil)
		},
	}
}

func (g *generatedWriter) operate(w *writer) {
	ctx, stop := w.newContext()
	defer stop()
	if w.deletes && w.oneIn(10) {
		w.delete(ctx, &call{}, g.deleter(w), pick(w.random, nil, nil, nil, kretry.ErrSkip))
		return
	}
	op := operation{register: register{widget: w.widget, status: w.oneIn(3)}, token: w.token, began: w.now()}
	c := &call{coalesced: w.oneIn(3), put: w.mayPut() && w.oneIn(5)}
	c.mutate, c.idempotent = w.plan(&op)
	g.perform(ctx, w, c, &op, g.pickMethod(w, op, c))
}

// perform records a write in the history. A call that only observes may be answered
// from the cache, so it is held to the writer's own last write instead.
func (g *generatedWriter) perform(ctx context.Context, w *writer, c *call, op *operation, update method) {
	lastWrite := g.lastWrite(w.widget, 0)
	answer, err := c.run(ctx, w, update)
	if problem := c.check(*op, answer, err); problem != nil {
		w.t.Errorf("%s in %s: %v; the call returned: %v", w.token, w.widget, problem, err)
	}
	if err == nil && versionOf(answer) < lastWrite {
		w.t.Errorf("%s in %s: the call returned version %d after the write of %d", w.token, w.widget, versionOf(answer), lastWrite)
	}
	switch op.result = resultOf(err); {
	case op.token == "" && (err == nil || errors.Is(err, errObserved)):
		w.count(observedByWriter)
	case err == nil:
		op.saw = op.register.in(answer)
		g.lastWrite(w.widget, versionOf(answer))
		w.record(*op, storedByWriter)
	default:
		w.record(*op, ending(err))
	}
}

func (g *generatedWriter) pickMethod(w *writer, op operation, c *call) method {
	if !op.register.status {
		return w.byName(pick(w.random, g.Update, g.CreateOrUpdate))
	}
	if read, err := g.Get(w.namespace, w.widget); err == nil && op.token != "" && w.oneIn(2) {
		c.base = read
		return g.setStatus(op, read)
	}
	return w.byName(func(ctx context.Context, named *examplev1.Widget, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
		return g.UpdateStatus(ctx, named, func(status *examplev1.WidgetStatus) error {
			whole := &examplev1.Widget{Status: *status}
			defer func() { *status = whole.Status }()
			return mutate(whole)
		}, opts...)
	})
}

func (g *generatedWriter) setStatus(op operation, read *examplev1.Widget) method {
	return func(ctx context.Context, _ string, _ widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
		computed := read.DeepCopy()
		op.register.add(computed, op.token)
		return g.SetStatus(ctx, read, &computed.Status, opts...)
	}
}

func (g *generatedWriter) deleter(w *writer) deleter {
	return func(ctx context.Context, check widgets.Mutate, opts ...kretry.CallOption) (bool, error) {
		return g.Delete(ctx, w.named(), check, opts...)
	}
}

func (w *writer) named() *examplev1.Widget {
	return &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.widget}}
}

// byName calls a generated writer's method with an object that has only a name.
func (w *writer) byName(update func(context.Context, *examplev1.Widget, widgets.Mutate, ...kretry.CallOption) (*examplev1.Widget, error)) method {
	return func(ctx context.Context, _ string, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
		return update(ctx, w.named(), mutate, opts...)
	}
}
