// Package kretrytest makes fake clientsets conflict, so that unit tests reach the
// retry paths. A plain fake sets and checks neither resourceVersion nor UID, and
// lets any update replace the whole object.
package kretrytest

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// Server makes a fake clientset follow an API server's rules. It is safe for
// concurrent use.
type Server struct {
	tracker       clienttesting.ObjectTracker
	clientsetType reflect.Type

	mu          sync.Mutex
	collections map[schema.GroupVersionResource]*collection
	watchers    map[*watcher]struct{}
	lastVersion int64
	// lastWritten is the object that the current request last stored or removed, or nil.
	lastWritten kretry.Object
	faults      []fault
}

// Enforce makes clientset follow an API server's rules for resourceVersions, UIDs, generations,
// subresources, finalizers and watches. It does no defaulting, admission or garbage collection.
// docs/testing.md, in this module, lists the rules and their limits.
//
// Call it before adding reactors of your own, which it would hide.
func Enforce(clientset clienttesting.FakeClient) *Server {
	s := &Server{
		tracker: clientset.Tracker(), clientsetType: reflect.TypeOf(clientset),
		collections: map[schema.GroupVersionResource]*collection{}, watchers: map[*watcher]struct{}{},
		// A list must not have version 0, which to a watch means the present.
		lastVersion: 1,
	}
	clientset.PrependReactor("*", "*", s.react)
	clientset.PrependWatchReactor("*", s.watch)
	return s
}

// location is where one object is stored.
type location struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func locate(action clienttesting.Action, name string) location {
	return location{action.GetResource(), action.GetNamespace(), name}
}

// locationOf returns the location of an object from the tracker, which holds none without metadata.
func locationOf(resource schema.GroupVersionResource, tracked runtime.Object) location {
	obj := tracked.(kretry.Object)
	return location{resource, obj.GetNamespace(), obj.GetName()}
}

func (s *Server) react(action clienttesting.Action) (handled bool, answer runtime.Object, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.drainTrackerWatches()
	if err := s.checkNamespace(action); err != nil {
		return true, nil, err
	}
	s.lastWritten = nil
	pending := len(s.faults)
	switch action := action.(type) {
	case clienttesting.ListActionImpl:
		answer, err = s.list(action)
	case clienttesting.GetActionImpl:
		answer, err = s.get(locate(action, action.Name), action.Subresource)
	case clienttesting.CreateActionImpl:
		sent, ok := action.Object.(kretry.Object)
		if !ok || action.Subresource != "" {
			return false, nil, nil
		}
		opts := action.CreateOptions
		answer, err = s.create(newRequest(action, sent.GetName(), opts.DryRun, opts.FieldManager), sent)
	case clienttesting.UpdateActionImpl:
		sent, ok := action.Object.(kretry.Object)
		if !ok {
			return false, nil, nil
		}
		opts := action.UpdateOptions
		answer, err = s.update(newRequest(action, sent.GetName(), opts.DryRun, opts.FieldManager), sent)
	case clienttesting.PatchActionImpl:
		opts := action.PatchOptions
		answer, err = s.patch(newRequest(action, action.Name, opts.DryRun, opts.FieldManager), action)
	case clienttesting.DeleteActionImpl:
		err = s.delete(locate(action, action.Name), action.DeleteOptions)
	case clienttesting.DeleteCollectionActionImpl:
		err = s.deleteCollection(action)
	default:
		return false, nil, nil
	}
	// A request meets one fault at most.
	if s.lastWritten != nil && len(s.faults) == pending && s.takeFault(s.lastWritten, lostReply) != nil {
		err = errLostReply
	}
	if err != nil {
		return true, nil, err
	}
	return true, answer, nil
}

func (s *Server) get(at location, subresource string) (kretry.Object, error) {
	obj, err := s.load(at)
	if err != nil {
		return nil, err
	}
	return asSubresource(obj, subresource)
}
