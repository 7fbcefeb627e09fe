package e2e_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/fake"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/scheme"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/example"
)

type method[T any] func(ctx context.Context, name string, mutate func(T) error, opts ...kretry.CallOption) (T, error)

// methods is one way of making the calls. scale is nil if it has none.
type methods struct {
	update, updateStatus, createOrUpdate method[*examplev1.Widget]
	scale                                method[*autoscalingv1.Scale]
}

// backend is a Widget on some server, with the means to disturb the next write.
type backend struct {
	*fixture
	// methods allocates afresh, as the getters of a clientset do.
	methods func() methods
	// requests lists the methods of the requests that those have made.
	requests func() []string
	// updateVerb is the method that a call uses for an update, unless its options choose one.
	updateVerb  string
	rivalWrite  func()
	conflicts   func(n int)
	loseReplyTo func(verb string)
}

func inPlace(clientset versioned.Interface, namespace string) methods {
	w := clientset.ExampleV1().Widgets(namespace)
	return methods{w.UpdateWithRetry, w.UpdateStatusWithRetry, w.CreateOrUpdateWithRetry, w.UpdateScaleWithRetry}
}

func wrappedWith(defaults ...kretry.Option) func(versioned.Interface, string) methods {
	return func(clientset versioned.Interface, namespace string) methods {
		w := example.New(clientset, defaults...).ExampleV1().Widgets(namespace)
		return methods{w.UpdateWithRetry, w.UpdateStatusWithRetry, w.CreateOrUpdateWithRetry, w.UpdateScaleWithRetry}
	}
}

func typedClient(clientset versioned.Interface, namespace string) methods {
	w := clientset.ExampleV1().Widgets(namespace)
	return methods{
		update: func(ctx context.Context, name string, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
			return kretry.Update(ctx, w, name, mutate, opts...)
		},
		updateStatus: func(ctx context.Context, name string, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
			return kretry.UpdateStatus(ctx, w, name, mutate, opts...)
		},
		createOrUpdate: func(ctx context.Context, name string, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
			return kretry.CreateOrUpdate(ctx, w, name, mutate, opts...)
		},
	}
}

func adapter(t *testing.T, config *rest.Config, namespace string) func() methods {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(examplev1.SchemeGroupVersion.WithKind("Widget"), meta.RESTScopeNamespace)
	uncached, err := client.NewWithWatch(config, client.Options{Scheme: scheme.Scheme, Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	c := ctrlretry.NewUncached(uncached)
	bind := func(call func(context.Context, *ctrlretry.Client, client.ObjectKey, widgets.Mutate, ...kretry.CallOption) (*examplev1.Widget, error)) method[*examplev1.Widget] {
		return func(ctx context.Context, name string, mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
			return call(ctx, c, client.ObjectKey{Namespace: namespace, Name: name}, mutate, opts...)
		}
	}
	return func() methods {
		return methods{update: bind(ctrlretry.Update), updateStatus: bind(ctrlretry.UpdateStatus), createOrUpdate: bind(ctrlretry.CreateOrUpdate)}
	}
}

func typed(mode func(versioned.Interface, string) methods) func(*testing.T, *rest.Config, string) func() methods {
	return func(t *testing.T, config *rest.Config, namespace string) func() methods {
		clientset := widgets.Clientset(t, config)
		return func() methods { return mode(clientset, namespace) }
	}
}

func onServer(updateVerb string, connect func(*testing.T, *rest.Config, string) func() methods) func(*testing.T) *backend {
	return func(t *testing.T) *backend {
		p := newProxied(t, faultproxy.HTTP2)
		return &backend{
			fixture: p.fixture, methods: connect(t, p.proxy.Config(), p.namespace), requests: p.requests, updateVerb: updateVerb,
			rivalWrite: func() { p.proxy.Script(updateVerb, faultproxy.Do(p.rival, faultproxy.Pass)) },
			conflicts: func(n int) {
				for range n {
					p.proxy.Script(updateVerb, faultproxy.Answer(http.StatusConflict))
				}
			},
			loseReplyTo: func(verb string) { p.proxy.Script(verb, faultproxy.AfterCommit(faultproxy.Reset)) },
		}
	}
}

func onFake(updateVerb string, mode func(versioned.Interface, string) methods) func(*testing.T) *backend {
	return func(t *testing.T) *backend {
		// Two clientsets over one store keep the set-up out of the count of requests.
		store, counted := fake.NewSimpleClientset(), &fake.Clientset{}
		enforced := kretrytest.Enforce(store)
		counted.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			obj, err := store.Invokes(action, nil)
			return true, obj, err
		})
		t.Cleanup(func() { want(t, "faults that never happened", enforced.Pending(), 0) })
		f := newFixture(t, store.ExampleV1())
		return &backend{
			fixture: f, methods: func() methods { return mode(counted, f.namespace) }, updateVerb: updateVerb,
			requests: func() (verbs []string) {
				for _, action := range counted.Actions() {
					verbs = append(verbs, strings.NewReplacer("update", "put", "create", "post").Replace(action.GetVerb()))
				}
				return verbs
			},
			rivalWrite:  func() { kretrytest.RivalWrite(enforced, func(w *examplev1.Widget) { _ = add("r")(w) }) },
			conflicts:   func(n int) { kretrytest.Conflicts[*examplev1.Widget](enforced, n) },
			loseReplyTo: func(string) { kretrytest.LoseReply[*examplev1.Widget](enforced) },
		}
	}
}

var backends = map[string]func(*testing.T) *backend{
	"server/in-place":           onServer(http.MethodPatch, typed(inPlace)),
	"server/wrapper":            onServer(http.MethodPatch, typed(wrappedWith())),
	"server/typedClient":        onServer(http.MethodPatch, typed(typedClient)),
	"server/controller-runtime": onServer(http.MethodPatch, adapter),
	"kretrytest/in-place":       onFake(http.MethodPut, inPlace),
	"kretrytest/wrapper":        onFake(http.MethodPut, wrappedWith()),
	"kretrytest/typedClient":    onFake(http.MethodPut, typedClient),
	"server/WithPut":            onServer(http.MethodPut, typed(wrappedWith(kretry.WithPut()))),
	"kretrytest/WithPatch":      onFake(http.MethodPatch, wrappedWith(kretry.WithPatch())),
}

// onEveryBackend runs one suite everywhere, so that kretrytest cannot drift from
// the server, nor one way of calling from another.
func onEveryBackend(t *testing.T, scenarios map[string]func(*backend)) {
	for label, open := range backends {
		for title, scenario := range scenarios {
			t.Run(label+"/"+title, func(t *testing.T) {
				t.Parallel()
				scenario(open(t))
			})
		}
	}
}

// loseReply loses the reply to the next update, or to the next create if the Widget is missing.
func (b *backend) loseReply() {
	verb := b.updateVerb
	if _, err := b.direct.Get(b.Context(), name, metav1.GetOptions{}); err != nil {
		verb = http.MethodPost
	}
	b.loseReplyTo(verb)
}

func (b *backend) update(mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
	return b.methods().update(b.Context(), name, mutate, opts...)
}

func (b *backend) updateStatus(mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
	return b.methods().updateStatus(b.Context(), name, mutate, opts...)
}

func (b *backend) createOrUpdate(mutate widgets.Mutate, opts ...kretry.CallOption) (*examplev1.Widget, error) {
	return b.methods().createOrUpdate(b.Context(), name, mutate, opts...)
}

// wantEnd checks how a call ended, what is stored and which requests it took.
func (b *backend) wantEnd(err error, reason kretry.Reason, stored, requests string) {
	b.Helper()
	b.wantReason(err, reason)
	b.wantStored(stored)
	b.wantRequests(requests)
}

// wantRequests takes the word "update" for the backend's own way to make one.
func (b *backend) wantRequests(requests string) {
	b.Helper()
	want(b, "requests", strings.Join(b.requests(), " "), strings.ReplaceAll(requests, "update", strings.ToLower(b.updateVerb)))
}
