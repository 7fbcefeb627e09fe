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

// world is a typed client of one Deployment, with a hook on every request.
type world struct {
	t         *testing.T
	clientset *fake.Clientset
	direct    appsv1client.DeploymentInterface

	mu            sync.Mutex
	reads, writes hooks
	requests      []string
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		clientset := fake.NewClientset()
		kretrytest.Enforce(clientset)
		w := &world{t: t, clientset: clientset, direct: clientset.AppsV1().Deployments(namespace)}
		w.create()
		test(t, w)
	})
}

func (w *world) request(ctx context.Context, verb string, do func() (*appsv1.Deployment, error)) (obj *appsv1.Deployment, err error) {
	w.mu.Lock()
	w.requests = append(w.requests, verb)
	h, from := hook(pass), &w.writes
	if verb == "get" {
		from = &w.reads
	}
	if len(from.next) > 0 {
		h, from.next = from.next[0], from.next[1:]
	} else if from.always != nil {
		h = from.always
	}
	w.mu.Unlock()
	err = h(ctx, func() (err error) {
		obj, err = do()
		return err
	})
	return obj, err
}

func (w *world) Namespace() string { return namespace }

func (w *world) Get(ctx context.Context, name string, opts metav1.GetOptions) (*appsv1.Deployment, error) {
	return w.request(ctx, "get", func() (*appsv1.Deployment, error) { return w.direct.Get(ctx, name, opts) })
}

func (w *world) Create(ctx context.Context, d *appsv1.Deployment, opts metav1.CreateOptions) (*appsv1.Deployment, error) {
	return w.request(ctx, "create", func() (*appsv1.Deployment, error) { return w.direct.Create(ctx, d, opts) })
}

func (w *world) Update(ctx context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return w.request(ctx, "put", func() (*appsv1.Deployment, error) { return w.direct.Update(ctx, d, opts) })
}

func (w *world) UpdateStatus(ctx context.Context, d *appsv1.Deployment, opts metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return w.request(ctx, "status", func() (*appsv1.Deployment, error) { return w.direct.UpdateStatus(ctx, d, opts) })
}

func (w *world) Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, sub ...string) (*appsv1.Deployment, error) {
	return w.request(ctx, "patch", func() (*appsv1.Deployment, error) { return w.direct.Patch(ctx, name, pt, data, opts, sub...) })
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Errorf("unexpected error: %v", err)
	}
}

func (w *world) create() {
	_, err := w.direct.Create(w.t.Context(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	w.must(err)
}

func (w *world) delete() { w.must(w.direct.Delete(w.t.Context(), name, metav1.DeleteOptions{})) }

func (w *world) recreate() {
	w.delete()
	w.create()
}

func (w *world) live() *appsv1.Deployment {
	d, err := w.direct.Get(w.t.Context(), name, metav1.GetOptions{})
	w.must(err)
	return d
}

// rival stores the token "r" behind the back of the hooks.
func (w *world) rival() {
	_, err := kretry.Update(w.t.Context(), w.direct, name, add("r"))
	w.must(err)
}

func (w *world) update(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return kretry.Update(w.t.Context(), w, name, mutate, opts...)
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

func (w *world) wantStored(want string) {
	w.t.Helper()
	if got := tokens(w.live()); got != want {
		w.t.Errorf("stored tokens %q, want %q", got, want)
	}
}

func (w *world) wantRequests(want string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.requests, strings.Fields(want)) {
		w.t.Errorf("requests %v, want [%s]", w.requests, want)
	}
}

func wantReason(t *testing.T, err error, want kretry.Reason) {
	t.Helper()
	if got := kretry.ReasonFor(err); got != want {
		t.Errorf("reason %q, want %q; error: %v", got, want, err)
	}
}
