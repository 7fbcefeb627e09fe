package kretry

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry/internal/recent"
)

// A memory holds what this process knows better than its cache. Forgetting a result costs a
// request or a conflict, since a write from an older object is refused. The methods of a
// nil memory do nothing.
type memory struct {
	memos recent.Store[memoryKey, memo]
}

type memoryKey struct {
	kind            string
	objectType      reflect.Type
	namespace, name string
	// topic is one of those below, or describes a change that stored nothing.
	topic string
}

const (
	objectTopic = ""
	// unversionedTopic holds the last result of a plain fake, which stores a change without a
	// new resourceVersion. Nothing tells whether that is newer than the cached object.
	unversionedTopic = "unversioned"
	// rodeOverTopic notes that a call on a terminating object went past a change that its
	// caller had not seen. The result shows the change, but the caller has not acted on it.
	rodeOverTopic  = "rode over"
	displacedTopic = "displaced"
	// mixedTopic notes a version that a caller's object still has, though it holds a later write.
	mixedTopic = "mixed "
)

// A displacement is a call that read a newer version in place of its caller's object, and so lost any pending edits.
type displacement struct{ object, read, result Object }

// maxDisplacements keeps one busy object from filling the memory.
const maxDisplacements = 16

// A memo is what is known of one topic. The zero memo stands for nothing.
type memo struct {
	// result is the last that a call returned, or nil. It is never modified.
	result Object
	// created is result's UID if a call created that object.
	created types.UID
	// The object with this UID may have changed or gone since each version up to doubtedThrough.
	doubtedUID     types.UID
	doubtedThrough uint64
	// displacements are the latest, in order. The slice is never modified.
	displacements *[]displacement
	// noted is set for a topic that needs no value, such as rodeOverTopic.
	noted bool
	size  int
}

// sharedMemories holds a memory for each connection, for the calls that have no writer.
var sharedMemories sync.Map

// memory returns nil if nothing is known.
func (t *target) memory() *memory {
	if t.ownMemory != nil {
		return t.ownMemory
	}
	known, _ := sharedMemories.Load(t.connection())
	m, _ := known.(*memory)
	return m
}

// keep returns the memory to add to. A fake has no cache that lags, and starts its
// versions again with each object, so only a writer remembers anything of one.
func (t *target) keep() *memory {
	if t.ownMemory != nil || t.traits().Fake || t.connection() == nil {
		return t.ownMemory
	}
	m, connection := &memory{}, t.connection()
	m.memos.OnEmpty = func() { sharedMemories.CompareAndDelete(connection, m) }
	known, _ := sharedMemories.LoadOrStore(connection, m)
	return known.(*memory)
}

func (t *target) memoryKey(topic string) memoryKey {
	key := memoryKey{objectType: t.objectType, namespace: t.Namespace, name: t.name, topic: topic}
	if t.ownMemory == nil {
		key.kind = t.Kind // unstructured objects of every kind share a type
	}
	return key
}

func (m *memory) recall(key memoryKey) memo {
	if m == nil {
		return memo{}
	}
	return m.memos.Get(key)
}

func (m *memory) update(key memoryKey, change func(*memo)) {
	if m != nil {
		m.memos.Update(key, change)
	}
}

// Size implements recent.Value.
func (m memo) Size() int { return m.size }

// newest returns cached, or the result if that is newer.
func (m memo) newest(cached Object) Object {
	if m.result != nil && isAhead(m.result, cached) {
		return m.result
	}
	return cached
}

func (m *memory) forgetIfCaughtUp(key memoryKey, known memo, cached Object) {
	if known == (memo{}) || known.newest(cached) != cached || known.outdates(cached) {
		return
	}
	m.update(key, func(current *memo) {
		if *current == known { // or else a concurrent call has replaced it
			*current = memo{}
		}
	})
}

// passedOn returns cached, unless the caller passes on the last result from a plain fake.
func (m *memory) passedOn(key memoryKey, cached, passed Object) Object {
	if last := m.recall(key); isSameVersion(last.result, cached) && reflect.DeepEqual(last.result, passed) {
		return last.result
	}
	return cached
}

// outdates reports whether obj is known to be no sure picture of what is stored.
func (m memo) outdates(obj Object) bool {
	if m.doubtedUID != obj.GetUID() || versionOf(obj) == 0 {
		return false
	}
	showsDeletion := m.doubtedThrough == math.MaxUint64 && obj.GetDeletionTimestamp() != nil
	return versionOf(obj) <= m.doubtedThrough && !showsDeletion
}

// keepResult keeps a copy of result, unless a concurrent call has left a newer one.
func (m *memory) keepResult(key memoryKey, result Object, created bool) {
	encoded, _ := json.Marshal(result) // it was decoded, so it encodes
	kept := clone(result)
	m.update(key, func(known *memo) {
		if known.result == nil || key.topic == unversionedTopic || !isAhead(known.result, result) {
			known.result, known.size = kept, len(encoded)
		}
		switch uid := known.result.GetUID(); {
		case created && uid == result.GetUID():
			known.created = uid
		case known.created != uid:
			known.created = ""
		}
	})
}

func (m *memory) keepDisplacement(key memoryKey, d displacement) {
	encoded, _ := json.Marshal([]Object{d.object, d.read, d.result})
	m.update(key, func(known *memo) {
		earlier := ptr.Deref(known.displacements, nil)
		kept := append(slices.Clone(earlier[max(len(earlier)+1-maxDisplacements, 0):]), d)
		known.displacements, known.size = &kept, len(kept)*len(encoded)
	})
}

func (m *memory) doubt(key memoryKey, obj Object, through uint64) {
	m.update(key, func(known *memo) { known.doubtedUID, known.doubtedThrough = obj.GetUID(), through })
}

func (m *memory) note(key memoryKey, noted bool) {
	m.update(key, func(known *memo) { known.noted = noted })
}

// isAhead reports whether result is a later state of other, or of an object that
// has taken its name.
func isAhead(result, other Object) bool {
	isLater := isOlder(versionOf(other), versionOf(result))
	if result.GetUID() == other.GetUID() {
		// Removing the last finalizer is answered under the old resourceVersion.
		return isLater || versionOf(other) == versionOf(result) && awaitsDeletion(result)
	}
	// Versions alone would mislead after etcd is restored, and in a test's fixtures.
	created := other.GetCreationTimestamp()
	return isLater && !created.IsZero() && !created.After(result.GetCreationTimestamp().Time)
}
