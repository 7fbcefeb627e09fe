// Package kretrytest makes fake clientsets conflict, so that unit tests reach the
// retry paths. A plain fake sets and checks neither resourceVersion nor UID, and
// lets any update replace the whole object.
package kretrytest

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// Server holds a fake clientset to an API server's rules. It is safe for
// concurrent use.
type Server struct {
	tracker clienttesting.ObjectTracker

	mu          sync.Mutex
	lastVersion int64
	faults      []fault
}

// Enforce makes clientset behave as an API server does in these respects:
//
//   - Objects get a UID, a resourceVersion and a generation. A write with a stale
//     resourceVersion or another UID is a conflict.
//   - Create and Update leave status alone, and UpdateStatus all else. Any kind
//     with a status is taken to have the subresource.
//   - The scale subresource reads and writes spec.replicas.
//   - Finalizers delay a deletion, and a dry run stores nothing.
//
// There is no defaulting, validation or admission, and server-side apply only
// gets a new resourceVersion. Call Enforce before adding reactors of your own,
// which it would hide. Objects that the fake was seeded with get their UID and
// resourceVersion when they are first read.
func Enforce(clientset clienttesting.FakeClient) *Server {
	s := &Server{tracker: clientset.Tracker()}
	clientset.PrependReactor("*", "*", s.react)
	return s
}

// slot is where one object is stored.
type slot struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func slotFor(action clienttesting.Action, name string) slot {
	return slot{action.GetResource(), action.GetNamespace(), name}
}

func (s *Server) react(action clienttesting.Action) (handled bool, answer runtime.Object, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var obj kretry.Object
	switch action := action.(type) {
	case clienttesting.ListActionImpl:
		err := s.adoptAll(action)
		return err != nil, nil, err
	case clienttesting.GetActionImpl:
		if action.Subresource != "" && action.Subresource != scaleSubresource {
			return false, nil, nil
		}
		if obj, err = s.load(slotFor(action, action.Name)); err == nil && action.Subresource == scaleSubresource {
			obj, err = scaleOf(obj)
		}
	case clienttesting.CreateActionImpl:
		sent, ok := action.Object.(kretry.Object)
		if !ok || action.Subresource != "" {
			return false, nil, nil
		}
		obj, err = s.create(slotFor(action, sent.GetName()), sent, action.CreateOptions)
	case clienttesting.UpdateActionImpl:
		sent, ok := action.Object.(kretry.Object)
		if !ok {
			return false, nil, nil
		}
		obj, err = s.write(slotFor(action, sent.GetName()), func(at slot, old kretry.Object) (kretry.Object, error) {
			return s.update(at, action.Subresource, old, sent, action.UpdateOptions)
		})
	case clienttesting.PatchActionImpl:
		obj, err = s.patch(action)
	case clienttesting.DeleteActionImpl:
		err = s.delete(slotFor(action, action.Name), action.DeleteOptions)
	default:
		return false, nil, nil
	}
	if err != nil {
		return true, nil, err
	}
	return true, obj, nil
}

func (s *Server) store(at slot, obj kretry.Object, opts metav1.UpdateOptions) (kretry.Object, error) {
	s.stampVersion(obj)
	if err := s.tracker.Update(at.resource, obj, at.namespace, opts); err != nil {
		return nil, err
	}
	return s.load(at)
}
