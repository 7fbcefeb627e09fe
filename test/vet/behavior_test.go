package vet_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/scheme"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
	"github.com/retry-gen/retry-gen/test/vet/env"
	"github.com/retry-gen/retry-gen/test/vet/loops"
	rewritten "github.com/retry-gen/retry-gen/test/vet/rewritten"
)

const widgetName = "w"

// A rival changes the Widget through a client of its own.
type rival func(*testing.T, exampleclient.WidgetInterface)

func setClass(class string) rival {
	return func(t *testing.T, direct exampleclient.WidgetInterface) {
		_, err := direct.UpdateWithRetry(t.Context(), widgetName, func(w *examplev1.Widget) error {
			w.Spec.ClassName, w.Spec.Args = class, append(w.Spec.Args, "rival")
			return nil
		})
		must(t, err)
	}
}

func remove(t *testing.T, direct exampleclient.WidgetInterface) {
	must(t, direct.Delete(t.Context(), widgetName, metav1.DeleteOptions{}))
}

type scenario struct {
	// beforeLoop acts once the loop's caller holds the Widget.
	beforeLoop rival
	// beforeWrites act in turn, each just before one of the loop's writes.
	beforeWrites []rival
	// forbidden lists the HTTP methods that are refused.
	forbidden []string
}

var writes = []string{http.MethodPut, http.MethodPatch}

var scenarios = map[string]scenario{
	"undisturbed":                  {},
	"stale object":                 {beforeLoop: setClass("other")},
	"two conflicts":                {beforeWrites: []rival{setClass("one"), setClass("two")}},
	"missing":                      {beforeLoop: remove},
	"deleted before the write":     {beforeWrites: []rival{remove}},
	"early nil":                    {beforeLoop: setClass(env.Frozen)},
	"early nil after a conflict":   {beforeWrites: []rival{setClass(env.Frozen)}},
	"early error":                  {beforeLoop: setClass(env.Broken)},
	"early error after a conflict": {beforeWrites: []rival{setClass(env.Broken)}},
	"read forbidden":               {forbidden: []string{http.MethodGet}},
	"write forbidden":              {forbidden: writes},
}

// outcome is what a loop's caller and the server are left with.
type outcome struct {
	Failed, OwnError bool
	Reason           metav1.StatusReason
	Seen             []string
	Exists           bool
	Finalizers       []string
	Spec             examplev1.WidgetSpec
	Status           examplev1.WidgetStatus
}

func TestSameBehavior(t *testing.T) {
	server := testserver.Start(t)
	for name, loop := range loops.All {
		for scenarioName, s := range scenarios {
			t.Run(name+"/"+scenarioName, func(t *testing.T) {
				before, after := s.play(t, server, loop), s.play(t, server, rewritten.All[name])
				if name == "onlyReadMayFindNothing" && scenarioName == "deleted before the write" {
					// The one difference, which docs/vet.md gives: it does not matter which request finds the object gone.
					before = scenarios["missing"].play(t, server, loop)
				}
				if diff := cmp.Diff(before, after); diff != "" {
					t.Errorf("(-by hand +rewritten):\n%s", diff)
				}
				if scenarioName == "undisturbed" && (before.Failed || cmp.Equal(before, outcome{Exists: true, Seen: before.Seen})) {
					t.Errorf("the loop stores nothing, so the comparison shows nothing: %+v", before)
				}
			})
		}
	}
}

func (s scenario) play(t *testing.T, server *testserver.Server, loop env.Loop) outcome {
	key := client.ObjectKey{Namespace: testserver.Namespace(), Name: widgetName}
	direct := widgets.Clientset(t, server.Config()).ExampleV1().Widgets(key.Namespace)
	e := &env.Env{Key: key, Held: widgets.Create(t, direct, widgetName)}
	if s.beforeLoop != nil {
		s.beforeLoop(t, direct)
	}

	config := server.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if slices.Contains(s.forbidden, req.Method) {
				return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader("refused by the test"))}, nil
			}
			if slices.Contains(writes, req.Method) && len(s.beforeWrites) > 0 {
				s.beforeWrites[0](t, direct)
				s.beforeWrites = s.beforeWrites[1:]
			}
			return next.RoundTrip(req)
		})
	})
	e.Client, e.Clientset = runtimeClient(t, config), widgets.Clientset(t, config)

	err := loop(t.Context(), e)
	if len(s.beforeWrites) > 0 {
		t.Errorf("the loop ended with %v before every rival had acted", err)
	}
	result := outcome{Failed: err != nil, OwnError: errors.Is(err, env.ErrBroken), Reason: apierrors.ReasonForError(err), Seen: e.Seen}
	stored, err := direct.Get(t.Context(), widgetName, metav1.GetOptions{})
	must(t, client.IgnoreNotFound(err))
	result.Exists, result.Finalizers, result.Spec, result.Status = err == nil, stored.Finalizers, stored.Spec, stored.Status
	return result
}

func runtimeClient(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(examplev1.SchemeGroupVersion.WithKind("Widget"), meta.RESTScopeNamespace)
	c, err := client.New(config, client.Options{Scheme: scheme.Scheme, Mapper: mapper})
	must(t, err)
	return c
}
