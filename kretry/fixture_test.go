package kretry_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// These tests run the engine on an enforcing fake and a fake clock. The module
// in test/ runs it on a real server.

const (
	namespace = "ns"
	name      = "web"
)

var (
	resource       = appsv1.Resource("deployments")
	errConflict    = apierrors.NewConflict(resource, name, errors.New("injected"))
	errNotFound    = apierrors.NewNotFound(resource, name)
	errFromWebhook = apierrors.NewNotFound(schema.GroupResource{Resource: "classes"}, "gold")
	errInvalid     = apierrors.NewInvalid(schema.GroupKind{Kind: "Deployment"}, name, nil)
	errForbidden   = apierrors.NewForbidden(resource, name, errors.New("injected"))
	errInternal    = apierrors.NewInternalError(errors.New("injected"))
	errNotSent     = &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	errFromMutate  = errors.New("mutate failed")
)

// A hook stands between a request and the fake; serve lets the request through.
type hook func(ctx context.Context, serve func() error) error

func pass(_ context.Context, serve func() error) error { return serve() }

func fail(err error) hook {
	return func(context.Context, func() error) error { return err }
}

func loseReply(_ context.Context, serve func() error) error {
	_ = serve()
	return io.ErrUnexpectedEOF
}

func after(action func(), then hook) hook {
	return func(ctx context.Context, serve func() error) error {
		action()
		return then(ctx, serve)
	}
}

func until(gate <-chan struct{}, then hook) hook {
	return func(ctx context.Context, serve func() error) error {
		select {
		case <-gate:
			return then(ctx, serve)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// hooks are used up by one kind of request in turn; always applies after them.
type hooks struct {
	next   []hook
	always hook
}

// fixture is a typed client of one Deployment, with a hook on every request.
type fixture struct {
	t         *testing.T
	clientset *fake.Clientset
	direct    appsv1client.DeploymentInterface

	mu            sync.Mutex
	reads, writes hooks
	requests      []string
}

func withFixture(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t)) })
}

func newFixture(t *testing.T) *fixture {
	clientset := fake.NewClientset()
	kretrytest.Enforce(clientset)
	f := &fixture{t: t, clientset: clientset, direct: clientset.AppsV1().Deployments(namespace)}
	f.create()
	return f
}

func (f *fixture) request(ctx context.Context, verb string, do func() (*appsv1.Deployment, error)) (obj *appsv1.Deployment, err error) {
	f.mu.Lock()
	f.requests = append(f.requests, verb)
	h, from := hook(pass), &f.writes
	if verb == "get" {
		from = &f.reads
	}
	if len(from.next) > 0 {
		h, from.next = from.next[0], from.next[1:]
	} else if from.always != nil {
		h = from.always
	}
	f.mu.Unlock()
	err = h(ctx, func() (err error) {
		obj, err = do()
		return err
	})
	return obj, err
}

func (f *fixture) Namespace() string { return namespace }

func (f *fixture) Get(ctx context.Context, name string, opts metav1.GetOptions) (*appsv1.Deployment, error) {
	return f.request(ctx, "get", func() (*appsv1.Deployment, error) { return f.direct.Get(ctx, name, opts) })
}

func (f *fixture) Create(ctx context.Context, d *appsv1.Deployment, opts metav1.CreateOptions) (*appsv1.Deployment, error) {
	return f.request(ctx, "create", func() (*appsv1.Deployment, error) { return f.direct.Create(ctx, d, opts) })
}

func (f *fixture) Update(ctx context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return f.request(ctx, "put", func() (*appsv1.Deployment, error) { return f.direct.Update(ctx, d, opts) })
}

func (f *fixture) UpdateStatus(ctx context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return f.request(ctx, "status", func() (*appsv1.Deployment, error) { return f.direct.UpdateStatus(ctx, d, opts) })
}

func (f *fixture) Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, sub ...string) (*appsv1.Deployment, error) {
	return f.request(ctx, "patch", func() (*appsv1.Deployment, error) { return f.direct.Patch(ctx, name, pt, data, opts, sub...) })
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Errorf("unexpected error: %v", err)
	}
}

func (f *fixture) mustStore(_ *appsv1.Deployment, err error) {
	f.t.Helper()
	f.must(err)
}

func (f *fixture) create() {
	_, err := f.direct.Create(f.t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	f.must(err)
}

func (f *fixture) delete() { f.must(f.direct.Delete(f.t.Context(), name, metav1.DeleteOptions{})) }

func (f *fixture) recreate() {
	f.delete()
	f.create()
}

func (f *fixture) live() *appsv1.Deployment {
	d, err := f.direct.Get(f.t.Context(), name, metav1.GetOptions{})
	f.must(err)
	return d
}

// rival stores the token "r" behind the back of the hooks.
func (f *fixture) rival() {
	_, err := kretry.Update(f.t.Context(), f.direct, name, add("r"))
	f.must(err)
}

func (f *fixture) update(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.Update(f.t.Context(), f, name, mutate, opts...)
}

// add appends a token, which shows how often a change was stored and in what order.
func add(token string) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		d.Spec.Template.Spec.Hostname += token
		return nil
	}
}

func tokens(d *appsv1.Deployment) string { return d.Spec.Template.Spec.Hostname }

func returning(err error) func(*appsv1.Deployment) error {
	return func(*appsv1.Deployment) error { return err }
}

func (f *fixture) wantStored(want string) {
	f.t.Helper()
	if got := tokens(f.live()); got != want {
		f.t.Errorf("stored tokens %q, want %q", got, want)
	}
}

func (f *fixture) wantStoredInAnyOrder(want string) {
	f.t.Helper()
	if got := tokens(f.live()); !slices.Equal(slices.Sorted(slices.Values([]byte(got))), slices.Sorted(slices.Values([]byte(want)))) {
		f.t.Errorf("stored tokens %q, want %q in any order", got, want)
	}
}

func (f *fixture) count(verb string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.requests), func(other string) bool { return other != verb }))
}

func (f *fixture) wantRequests(want string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.requests, strings.Fields(want)) {
		f.t.Errorf("requests %v, want [%s]", f.requests, want)
	}
}

func wantReason(t *testing.T, err error, want kretry.Reason) {
	t.Helper()
	if got := kretry.ReasonFor(err); got != want {
		t.Errorf("reason %q, want %q; error: %v", got, want, err)
	}
}
