package kretrytest

import (
	"cmp"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/retry-gen/retry-gen/kretry"
)

// The tracker holds the objects, and tests may edit it at any time. So the Server
// remembers what it last saw there, and takes any difference for another
// client's write. A read never writes to the tracker, which could undo such an edit.

// collection is what the Server knows of one resource.
type collection struct {
	// kind is what the tracker lists the objects by. It is empty until it is known.
	kind       schema.GroupVersionKind
	namespaced bool
	entries    map[location]entry
	// history holds every change, for watches that start in the past.
	history []event
}

// An entry is empty once its object has been deleted.
type entry struct {
	// tracked is the object as the tracker has it, and served is that with its UID
	// and resourceVersion. Neither is ever edited.
	tracked, served kretry.Object
	// hadStatus is set once the status has been other than its Go type's zero value.
	hadStatus bool
}

// collection returns the state of a resource. The objects that the tracker holds at
// the first call are seeds, so they are left out of the history.
func (s *Server) collection(resource schema.GroupVersionResource) *collection {
	c, ok := s.collections[resource]
	if !ok {
		c = &collection{entries: map[location]entry{}}
		c.kind, c.namespaced = s.discover(resource)
		s.collections[resource] = c
		s.loadAll(resource)
		c.history = nil
	}
	return c
}

// load returns a copy of an object, or NotFound. It first records any change to that
// object in the tracker, whether a test made it or the Server.
func (s *Server) load(at location) (kretry.Object, error) {
	c := s.collection(at.resource)
	tracked, err := s.tracker.Get(at.resource, at.namespace, at.name)
	if err != nil {
		if c.entries[at].served != nil {
			s.record(at, entry{})
		}
		return nil, err
	}
	if tracked := tracked.(kretry.Object); !sameExcept(tracked, c.entries[at].tracked) {
		s.adopt(at, tracked)
	}
	return clone(c.entries[at].served), nil
}

// adopt records a new state of an object in the tracker. One with a UID and a new
// resourceVersion stays as it is. Any other gets the metadata that a write would give it.
func (s *Server) adopt(at location, tracked kretry.Object) {
	known := s.collection(at.resource).entries[at]
	old, obj := known.served, withoutStringData(at, clone(tracked))
	needsVersion := obj.GetResourceVersion() == "" || old != nil && versionOf(obj) <= versionOf(old)
	uid, generation := uuid.NewUUID(), at.firstGeneration()
	switch {
	case old == nil:
	case obj.GetUID() == "" || obj.GetUID() == old.GetUID():
		uid, generation = old.GetUID(), nextGeneration(at, old, obj)
	default:
		// The object was replaced, so watches see a deletion first.
		known, needsVersion = entry{}, true
		s.record(at, known)
	}
	if needsVersion || obj.GetUID() == "" {
		obj.SetUID(cmp.Or(obj.GetUID(), uid))
		obj.SetGeneration(max(obj.GetGeneration(), generation))
	}
	if needsVersion {
		obj.SetResourceVersion(formatVersion(s.lastVersion + 1))
	}
	s.lastVersion = max(s.lastVersion, versionOf(obj)-1)
	s.record(at, entry{tracked, obj, known.hadStatus || at.isCustom() && hasStatus(obj)})
}

// save stores obj under a new resourceVersion, and returns a copy of the result.
func (s *Server) save(at location, obj kretry.Object, fieldManager string) (kretry.Object, error) {
	obj.SetResourceVersion(formatVersion(s.lastVersion + 1))
	_, err := s.tracker.Get(at.resource, at.namespace, at.name)
	if apierrors.IsNotFound(err) {
		err = s.tracker.Create(at.resource, obj, at.namespace, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		err = s.tracker.Update(at.resource, obj, at.namespace, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return nil, err
	}
	s.lastWritten = obj
	return s.load(at)
}

func (s *Server) remove(at location) error {
	s.lastWritten = s.collection(at.resource).entries[at].served
	s.record(at, entry{})
	return s.tracker.Delete(at.resource, at.namespace, at.name)
}

// record replaces an entry, and tells the watches of the change under the next version.
func (s *Server) record(at location, next entry) {
	s.lastVersion++
	c := s.collection(at.resource)
	made := event{at.resource, s.lastVersion, c.entries[at].served, next.served}
	c.entries[at], c.history = next, append(c.history, made)
	for w := range s.watchers {
		s.notify(w, made)
	}
}

// versionOf is 0 for a resourceVersion that is not a number.
func versionOf(obj kretry.Object) int64 {
	version, _ := strconv.ParseInt(obj.GetResourceVersion(), 10, 64)
	return version
}

func formatVersion(version int64) string { return strconv.FormatInt(version, 10) }

func clone(obj kretry.Object) kretry.Object { return obj.DeepCopyObject().(kretry.Object) }
