// Package e2e_test calls the generated methods on a real API server.
package e2e_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var server *testserver.Server

func TestMain(m *testing.M) {
	// The clients log the faults that the tests inject.
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	testserver.Main(m, &server)
}

const name = "w"

var (
	add           = widgets.Add
	errFromMutate = errors.New("mutate failed")
	dryRun        = kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
)

func returning(err error) widgets.Mutate { return func(*examplev1.Widget) error { return err } }

func edit(change func(*examplev1.Widget)) widgets.Mutate {
	return func(w *examplev1.Widget) error {
		change(w)
		return nil
	}
}

// ensure is an idempotent add.
func ensure(token string) widgets.Mutate {
	return func(w *examplev1.Widget) error {
		if slices.Contains(w.Spec.Args, token) {
			return nil
		}
		return add(token)(w)
	}
}

func tokens(w *examplev1.Widget) string { return strings.Join(w.Spec.Args, "") }

// fixture is one Widget, and a client that reaches it past any fault.
type fixture struct {
	*testing.T
	namespace string
	direct    exampleclient.WidgetInterface
}

func newFixture(t *testing.T, group exampleclient.ExampleV1Interface) *fixture {
	f := &fixture{T: t, namespace: testserver.Namespace()}
	f.direct = group.Widgets(f.namespace)
	f.create()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Errorf("unexpected error: %v", err)
	}
}

func (f *fixture) create() { widgets.Create(f.T, f.direct, name) }

func (f *fixture) delete() { f.must(f.direct.Delete(f.Context(), name, metav1.DeleteOptions{})) }

func (f *fixture) recreate() {
	f.delete()
	f.create()
}

func (f *fixture) live() *examplev1.Widget {
	f.Helper()
	w, err := f.direct.Get(f.Context(), name, metav1.GetOptions{})
	f.must(err)
	return w
}

func (f *fixture) put(mutate widgets.Mutate) *examplev1.Widget {
	f.Helper()
	w := f.live()
	f.must(mutate(w))
	w, err := f.direct.Update(f.Context(), w, metav1.UpdateOptions{})
	f.must(err)
	return w
}

// rival stores the token "r".
func (f *fixture) rival() { f.put(add("r")) }

// once has action happen between the first read and write of a call.
func once(action func(), mutate widgets.Mutate) widgets.Mutate {
	done := false
	return func(w *examplev1.Widget) error {
		if !done {
			done = true
			action()
		}
		return mutate(w)
	}
}

func (f *fixture) wantStored(want string) {
	f.Helper()
	if got := tokens(f.live()); got != want {
		f.Errorf("stored tokens %q, want %q", got, want)
	}
}

func (f *fixture) wantReason(err error, want kretry.Reason) {
	f.Helper()
	if got := kretry.ReasonFor(err); got != want {
		f.Errorf("reason %q, want %q; error: %v", got, want, err)
	}
}

func want[T comparable](f testing.TB, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
