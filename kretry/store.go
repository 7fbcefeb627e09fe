package kretry

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

// A store is a source of the object, and a way to write it. Each source has a type of its
// own, and a call stacks them: held, batched, queued, live.
type store interface {
	// prepare gives the editor an object. If the editor's conclusion cannot stand on that
	// object, the failure is a stale one, and the next prepare offers a fresher object.
	prepare(ctx context.Context, e *editor) (draft, *failure)
	// write returns the server's answer. The same write again is a resend.
	write(ctx context.Context, w *write) (*state, *failure)
	// release gives up the call's places in queues, and whatever was read for the next step.
	release()
}

// A draft is what the editor made of an object: a write, or the result of a no-op.
type draft struct {
	write  *write
	result Object
}

// A state is the object as one source shows it. Nobody modifies it.
type state struct {
	// object is nil if notFound is not.
	object   Object
	notFound *failure
	// snapshot is put off, since encoding would be most of the cost of a no-op on a cached
	// object, and of a call in a batch.
	snapshot func() (change.Snapshot, error)

	// live says that it has just been read, and onWire that a server sent it, not a fake.
	live, onWire bool
	// handedOn marks the result of the caller ahead in the queue, which no transform has touched.
	handedOn bool
	// unsaved says that it holds the changes of earlier callers in a batch.
	unsaved bool
	// stored is the server's own JSON, if that is how it was read.
	stored []byte

	// In the answer to a write, previous is what the write replaced, and pruned holds the
	// paths that the server's schema lacks. shared says that the write was a batch's.
	previous *state
	pruned   []string
	shared   bool
}

func stateOf(obj Object) *state {
	return &state{object: obj, snapshot: sync.OnceValues(func() (change.Snapshot, error) { return change.Take(obj) })}
}

func (s *state) mayBeStripped() bool { return !s.live && !s.handedOn }

// json takes an object that has no JSON for an empty one. No write is made from such an
// object, and one that was decoded always encodes.
func (s *state) json() change.Snapshot {
	snapshot, _ := s.snapshot()
	return snapshot
}

func diff(before, after *state) change.Change { return change.Diff(before.json(), after.json()) }

// diffContent is diff without the resourceVersion and managedFields.
func diffContent(before, after *state) change.Change {
	return change.Diff(before.json().WithoutBookkeeping(), after.json().WithoutBookkeeping())
}

// differInMetadataAlone holds for most writes and their answers, and shows that without encoding them.
func differInMetadataAlone(a, b *state) bool {
	return !slices.ContainsFunc(deepcopy.ChangedFields(a.object, b.object), func(field string) bool { return field != "TypeMeta" && field != "ObjectMeta" })
}

// A write is a create, an update or a delete.
type write struct {
	kind requestKind
	// base is what the editor was given. For a create it is the template, and a delete has no edited.
	base, edited *state
	// plain marks a change in a batch that is known, without being encoded, to be stored as it is.
	plain bool

	// request is set by the first send, and comes out the same each time.
	request requestFunc
	resent  bool
	// validation stands in for a request that applies only to the version that it was made for.
	validation requestFunc
	// storedNothing says that the server found nothing new in it.
	storedNothing bool
}

// A requestFunc takes the options of a write, which a read ignores.
type requestFunc func(context.Context, metav1.UpdateOptions) (Object, error)

// clone returns a copy that shares no memory with obj, even if a project's DeepCopy is out of date.
func clone(obj Object) Object {
	copied := obj.DeepCopyObject().(Object)
	if !isUnstructured(obj) && !change.IsBuiltIn(obj) {
		deepcopy.Unshare(obj, copied)
	}
	return copied
}

func objectOf(snapshot change.Snapshot) (Object, error) {
	obj, err := snapshot.Object()
	typed, _ := obj.(Object)
	return typed, err
}

func isUnstructured(obj Object) bool {
	_, ok := obj.(runtime.Unstructured)
	return ok
}

// awaitsDeletion reports whether the server deletes obj instead of storing it. It
// then answers with obj, under the old resourceVersion.
func awaitsDeletion(obj Object) bool {
	grace := obj.GetDeletionGracePeriodSeconds()
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && (grace == nil || *grace == 0)
}

// hasVersion reports whether a write from obj would be conditional.
func hasVersion(obj Object) bool {
	return !isNil(obj) && obj.GetResourceVersion() != "" && obj.GetResourceVersion() != "0"
}

func isSameVersion(a, b Object) bool {
	return !isNil(a) && !isNil(b) && a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
}

// versionOf returns 0 if the resourceVersion is not a number. It is one for
// built-in kinds and custom resources, but an aggregated server's may not be.
func versionOf(obj Object) uint64 {
	if !hasVersion(obj) {
		return 0
	}
	version, err := strconv.ParseUint(obj.GetResourceVersion(), 10, 64)
	if err != nil {
		return 0
	}
	return version
}

func isOlder(version, than uint64) bool { return version != 0 && version < than }

func isComparable(value any) bool {
	v := reflect.ValueOf(value)
	return v.IsValid() && v.Comparable()
}
