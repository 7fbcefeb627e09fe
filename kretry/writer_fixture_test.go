package kretry_test

import (
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/retry-gen/retry-gen/kretry"
)

// writerFixture adds a writer, and a cache that moves only when the test says so.
type writerFixture struct {
	*fixture
	writer *kretry.Writer[*appsv1.Deployment]
	cached atomic.Pointer[appsv1.Deployment]
	// afterLister, if set, runs once, when the lister has chosen its answer.
	afterLister func()
}

func withWriter(t *testing.T, test func(t *testing.T, f *writerFixture)) {
	t.Helper()
	withFixture(t, func(t *testing.T, base *fixture) {
		f := &writerFixture{fixture: base}
		f.useDefaults()
		f.catchUp()
		test(t, f)
	})
}

// useDefaults makes a new writer, bound as generated code would bind it.
func (f *writerFixture) useDefaults(opts ...kretry.CallOption) {
	f.writer = kretry.WriterBinding[*appsv1.Deployment]{
		Bind: func(namespace string) kretry.Binding[*appsv1.Deployment] {
			return kretry.Binding[*appsv1.Deployment]{
				Kind: "apps/v1.Deployment", Namespace: namespace,
				Get: f.Get, Create: f.Create, Update: f.Update, UpdateStatus: f.UpdateStatus, Patch: f.Patch,
			}
		},
		Lister: func(string, string) (*appsv1.Deployment, error) {
			cached := f.cached.Load()
			if action := f.afterLister; action != nil {
				f.afterLister = nil
				action()
			}
			if cached == nil {
				return nil, errNotFound
			}
			return cached, nil
		},
	}.NewWriter(opts...)
}

func (f *writerFixture) catchUp() { f.cached.Store(f.live()) }

// current returns what Get does.
func (f *writerFixture) current() *appsv1.Deployment {
	f.t.Helper()
	d, err := f.writer.Get(namespace, name)
	if err != nil {
		f.t.Fatal(err)
	}
	return d
}

func (f *writerFixture) wantCurrent(want string) {
	f.t.Helper()
	if got := tokens(f.current()); got != want {
		f.t.Errorf("Get shows the tokens %q, want %q", got, want)
	}
}

// write updates the object of this name, whatever its UID.
func (f *writerFixture) write(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) (*appsv1.Deployment, error) {
	return f.writer.Update(f.t.Context(), newDeployment(), mutate, opts...)
}

func (f *writerFixture) mustWrite(mutate func(*appsv1.Deployment) error, opts ...kretry.CallOption) *appsv1.Deployment {
	f.t.Helper()
	d, err := f.write(mutate, opts...)
	f.must(err)
	return d
}

func (f *writerFixture) mustCreateOrUpdate(mutate func(*appsv1.Deployment) error) *appsv1.Deployment {
	f.t.Helper()
	d, err := f.writer.CreateOrUpdate(f.t.Context(), newDeployment(), mutate)
	f.must(err)
	return d
}

func newDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func setReadyReplicas(n int32) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		d.Status.ReadyReplicas = n
		return nil
	}
}

func setFinalizers(finalizers ...string) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		d.Finalizers = finalizers
		return nil
	}
}
