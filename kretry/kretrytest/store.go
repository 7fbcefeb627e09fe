package kretrytest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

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
	history []change
}

type entry struct {
	// tracked is the JSON of the object in the tracker.
	tracked []byte
	// served is that object with its UID and resourceVersion. It is never edited.
	served kretry.Object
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
		// An object that cannot be loaded fails again when a request asks for it.
		_, _ = s.loadAll(resource, metav1.NamespaceAll)
		c.history = nil
	}
	return c
}

// load returns a copy of an object. It first records any edit that a test has made
// to that object in the tracker.
func (s *Server) load(at location) (kretry.Object, error) {
	c := s.collection(at.resource)
	obj, tracked, err := s.readTracker(at)
	known := c.entries[at]
	if known.served != nil && apierrors.IsNotFound(err) {
		s.recordRemoval(at)
	}
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(tracked, known.tracked) {
		s.adopt(at, withoutStringData(at, obj), tracked)
	}
	return clone(c.entries[at].served), nil
}

func (s *Server) readTracker(at location) (obj kretry.Object, tracked []byte, err error) {
	found, err := s.tracker.Get(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, nil, err
	}
	obj, ok := found.(kretry.Object)
	if !ok {
		return nil, nil, fmt.Errorf("kretrytest: a %T has no object metadata", found)
	}
	tracked, err = json.Marshal(obj)
	return obj, tracked, err
}

// adopt records an object that a test put straight into the tracker. The metadata
// that the test chose is kept, except a resourceVersion that is not new.
func (s *Server) adopt(at location, obj kretry.Object, tracked []byte) {
	old := s.predecessor(at, obj)
	if obj.GetUID() == "" || obj.GetResourceVersion() == "" {
		obj.SetGeneration(max(obj.GetGeneration(), rulesFor(at).firstGeneration))
		if old != nil {
			obj.SetUID(old.GetUID())
			obj.SetGeneration(max(obj.GetGeneration(), nextGeneration(at, old, obj)))
		} else if obj.GetUID() == "" {
			obj.SetUID(newUID())
		}
	}
	if obj.GetResourceVersion() == "" || old != nil && versionOf(obj) <= versionOf(old) {
		s.stampVersion(obj)
	} else {
		s.lastVersion = max(s.lastVersion+1, versionOf(obj))
	}
	s.record(at, tracked, obj)
}

// predecessor returns the known object that obj is a new state of, or nil. If obj
// has another UID, the known object counts as deleted.
func (s *Server) predecessor(at location, obj kretry.Object) kretry.Object {
	old := s.collection(at.resource).entries[at].served
	if old != nil && obj.GetUID() != "" && obj.GetUID() != old.GetUID() {
		s.recordRemoval(at)
		return nil
	}
	return old
}

// save stores obj under a new resourceVersion, and returns a copy of the result.
func (s *Server) save(at location, obj kretry.Object, fieldManager string) (kretry.Object, error) {
	s.predecessor(at, obj)
	s.stampVersion(obj)
	_, err := s.tracker.Get(at.resource, at.namespace, at.name)
	if apierrors.IsNotFound(err) {
		err = s.tracker.Create(at.resource, obj, at.namespace, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		err = s.tracker.Update(at.resource, obj, at.namespace, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return nil, err
	}
	stored, tracked, err := s.readTracker(at)
	if err != nil {
		return nil, err
	}
	s.lastWritten = stored
	s.record(at, tracked, stored)
	return clone(stored), nil
}

func (s *Server) remove(at location) error {
	if err := s.tracker.Delete(at.resource, at.namespace, at.name); err != nil {
		return err
	}
	s.lastWritten = s.collection(at.resource).entries[at].served
	s.recordRemoval(at)
	return nil
}

func (s *Server) record(at location, tracked []byte, served kretry.Object) {
	c := s.collection(at.resource)
	s.publish(change{at: at, version: s.lastVersion, before: c.entries[at].served, after: served})
	c.entries[at] = entry{tracked, served, c.entries[at].hadStatus || rulesFor(at).custom && hasStatus(served)}
}

func (s *Server) recordRemoval(at location) {
	c := s.collection(at.resource)
	s.lastVersion++
	s.publish(change{at: at, version: s.lastVersion, before: c.entries[at].served})
	delete(c.entries, at)
}

// stampVersion gives obj a version later than its own, which a test may have chosen.
func (s *Server) stampVersion(obj kretry.Object) {
	s.lastVersion = max(s.lastVersion, versionOf(obj)) + 1
	obj.SetResourceVersion(formatVersion(s.lastVersion))
}

// versionOf is 0 for a resourceVersion that is not a number.
func versionOf(obj kretry.Object) int64 {
	version, _ := strconv.ParseInt(obj.GetResourceVersion(), 10, 64)
	return version
}

func formatVersion(version int64) string { return strconv.FormatInt(version, 10) }

func newUID() types.UID { return types.UID(strings.ToLower(rand.Text())) }

func clone(obj kretry.Object) kretry.Object { return obj.DeepCopyObject().(kretry.Object) }
