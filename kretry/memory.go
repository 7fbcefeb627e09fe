package kretry

import (
	"encoding/json"
	"math"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/recent"
)

// A memory holds what this process knows better than its cache. Whatever it forgets costs a
// request or a conflict, since a write from an older object is refused. The methods of a
// nil memory do nothing.
type memory struct {
	memos recent.Store[memoryKey, *memo]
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
	rodeOverTopic = "rode over"
)

// A memo is never modified.
type memo struct {
	// result is the last that a call returned, or nil. created says that a call created that object.
	result  Object
	created bool
	// The object with this UID may have changed or gone since each version up to doubtedThrough.
	doubtedUID     types.UID
	doubtedThrough uint64
	size           int
}

// sharedMemories holds a memory for each connection, for the calls that have no writer.
var sharedMemories sync.Map

func sharedMemory(connection any, create bool) *memory {
	if connection == nil {
		return nil
	}
	known, ok := sharedMemories.Load(connection)
	if !ok && create {
		m := &memory{}
		m.memos.OnEmpty = func() { sharedMemories.CompareAndDelete(connection, m) }
		known, _ = sharedMemories.LoadOrStore(connection, m)
	}
	m, _ := known.(*memory)
	return m
}

func (m *memory) recall(key memoryKey) *memo {
	if m == nil {
		return nil
	}
	return m.memos.Get(key)
}

func (m *memory) update(key memoryKey, change func(old *memo) *memo) {
	if m != nil {
		m.memos.Update(key, change)
	}
}

// Size implements recent.Value.
func (m *memo) Size() int { return m.size }

// newest returns cached, or the result if that is newer.
func (m *memo) newest(cached Object) Object {
	if m != nil && m.result != nil && isAhead(m.result, cached) {
		return m.result
	}
	return cached
}

func (m *memory) forgetIfCaughtUp(key memoryKey, known *memo, cached Object) {
	if known == nil || known.newest(cached) != cached || known.outdates(cached) {
		return
	}
	m.update(key, func(old *memo) *memo {
		if old == known {
			return nil
		}
		return old // a concurrent call has replaced it
	})
}

// passedOn returns cached, unless the caller passes on the last result from a plain fake.
func (m *memory) passedOn(key memoryKey, cached, passed Object) Object {
	if last := m.recall(key); last != nil && isSameVersion(last.result, cached) && reflect.DeepEqual(last.result, passed) {
		return last.result
	}
	return cached
}

// outdates reports whether obj is known to be no sure picture of what is stored.
func (m *memo) outdates(obj Object) bool {
	if m == nil || m.doubtedUID != obj.GetUID() || versionOf(obj) == 0 {
		return false
	}
	showsDeletion := m.doubtedThrough == math.MaxUint64 && obj.GetDeletionTimestamp() != nil
	return versionOf(obj) <= m.doubtedThrough && !showsDeletion
}

// keepResult keeps a copy of result, unless a concurrent call has left a newer one.
func (m *memory) keepResult(key memoryKey, result Object, created bool) {
	if m == nil {
		return
	}
	encoded, _ := json.Marshal(result) // it was decoded, so it encodes
	kept := memo{result: clone(result), created: created, size: len(encoded)}
	m.update(key, func(old *memo) *memo {
		if old == nil {
			return &kept
		}
		if old.result != nil && key.topic == objectTopic && isAhead(old.result, result) {
			kept.result, kept.size = old.result, old.size
			kept.created = created && old.result.GetUID() == result.GetUID()
		}
		kept.created = kept.created || old.created && old.result.GetUID() == kept.result.GetUID()
		kept.doubtedUID, kept.doubtedThrough = old.doubtedUID, old.doubtedThrough
		return &kept
	})
}

func (m *memory) doubt(key memoryKey, uid types.UID, through uint64) {
	m.update(key, func(old *memo) *memo {
		var doubted memo
		if old != nil {
			doubted = *old
		}
		doubted.doubtedUID, doubted.doubtedThrough = uid, through
		return &doubted
	})
}

func (m *memory) note(key memoryKey) { m.update(key, func(*memo) *memo { return &memo{} }) }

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
