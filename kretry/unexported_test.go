package kretry_test

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// message is shaped like the protobuf messages in Istio's kinds: it has
// unexported state and its own JSON form, and notices being copied by value.
type message struct {
	self  atomic.Pointer[message]
	Count int
}

func (m *message) count() *int {
	if !m.self.CompareAndSwap(nil, m) && m.self.Load() != m {
		panic("a message was copied by value")
	}
	return &m.Count
}

func (m *message) MarshalJSON() ([]byte, error) { return json.Marshal(*m.count()) }

func (m *message) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, m.count()) }

type route struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              message `json:"spec"`
	Status            message `json:"status"`
}

func (r *route) DeepCopyObject() runtime.Object {
	out := &route{TypeMeta: r.TypeMeta, ObjectMeta: *r.DeepCopy()}
	*out.Spec.count(), *out.Status.count() = *r.Spec.count(), *r.Status.count()
	return out
}

type routeClientset struct {
	clienttesting.Fake
	tracker clienttesting.ObjectTracker
}

func (c *routeClientset) Tracker() clienttesting.ObjectTracker { return c.tracker }

func TestTypesWithUnexportedFields(t *testing.T) {
	scheme := runtime.NewScheme()
	clientset := &routeClientset{tracker: clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())}
	server := kretrytest.Enforce(clientset)
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	routes := gentype.NewFakeClient(&clientset.Fake, namespace, version.WithResource("routes"), version.WithKind("Route"), func() *route { return &route{} })
	spec := func(r *route) error { *r.Spec.count()++; return nil }
	status := func(r *route) error { *r.Status.count()++; return nil }
	ctx := t.Context()
	check := func(r *route, err error) *route {
		t.Helper()
		wantReason(t, err, kretry.ReasonNone)
		return r
	}

	held := check(kretry.CreateOrUpdate(ctx, routes, name, spec))
	kretrytest.Conflicts[*route](server, 2)
	check(kretry.Update(ctx, routes, name, spec, kretry.From(held)))
	check(kretry.Update(ctx, routes, name, spec, kretry.WithPatch()))
	check(kretry.UpdateStatus(ctx, routes, name, status))
	var report kretry.Report
	check(kretry.Update(ctx, routes, name, func(*route) error { return nil }, kretry.WithReport(&report)))
	_, err := kretry.Update(ctx, routes, name, status)
	wantReason(t, err, kretry.ReasonPartialWrite)

	var writers sync.WaitGroup
	coalesced := kretry.NewContext(ctx, kretry.WithCoalescer(kretry.NewCoalescer()))
	for range 20 {
		writers.Go(func() { check(kretry.Update(coalesced, routes, name, spec)) })
	}
	writers.Wait()

	if r := check(routes.Get(ctx, name, metav1.GetOptions{})); r.Spec.Count != 23 || r.Status.Count != 1 || report.Written {
		t.Errorf("spec %d, status %d; the no-op gave %+v", r.Spec.Count, r.Status.Count, report)
	}
}
