package kretry

import (
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Generated writers refer to one of these, so that a runtime too old for them fails to
// compile with a name that says why. V2 writers have Delete.
const (
	SupportsGeneratedWritersV1 = true
	SupportsGeneratedWritersV2 = true
)

// WriterBinding ties one kind's client and lister to a [Writer]. Like [Binding],
// it is for generated code.
type WriterBinding[T Object] struct {
	// Bind returns the binding for a namespace, which is empty for a cluster-scoped kind.
	// Its Client is the typed client.
	Bind func(namespace string) Binding[T]
	// Lister returns the cached object, or a NotFound error.
	Lister func(namespace, name string) (T, error)
}

// A Writer does the work of the generated writers, such as WidgetWriter, whose
// methods document its own. It is safe for concurrent use.
type Writer[T Object] struct {
	binding  WriterBinding[T]
	defaults Option
	memory   *memory
}

// NewWriter implements generated constructors such as NewWidgetWriter. If one of
// opts concerns a single object, every call fails with [ErrInvalidOption].
func (b WriterBinding[T]) NewWriter(opts ...CallOption) *Writer[T] {
	opts = slices.Clone(opts)
	return &Writer[T]{binding: b, memory: &memory{}, defaults: policyOption(func(s *settings) {
		applyAll(s, opts)
		if s.from != nil || s.requiredUID != "" || s.generation != nil || s.ifUnchanged != nil || s.createFrom != nil || s.reportTo != nil {
			s.refuse(errors.New("the writer was made with From, WithUID, WithGeneration, IfUnchanged, CreateFrom or WithReport, " +
				"which concern one object; pass that option to the call"))
		}
		s.trustCached = true
		s.idempotent = false // only a call can know that of its own mutate
	})}
}

// notCached is a lister's NotFound, which [IsGone] knows to be about the writer's object.
type notCached struct{ error }

func (e notCached) Unwrap() error { return e.error }

// Get returns the cached object, or the writer's own last result if that is newer.
// The object is shared, and must not be modified.
func (w *Writer[T]) Get(namespace, name string) (T, error) {
	key := memoryKey{objectType: reflect.TypeFor[T](), namespace: namespace, name: name}
	known := w.memory.recall(key) // first, for the reason given in lookUp
	cached, err := w.binding.Lister(namespace, name)
	switch {
	case apierrors.IsNotFound(err):
		return cached, notCached{err}
	case err != nil, isNil(cached):
		return cached, err
	}
	w.memory.forgetIfCaughtUp(key, known, cached)
	return known.newest(cached).(T), nil
}

// Update applies mutate to the object that obj names.
func (w *Writer[T]) Update(ctx context.Context, obj T, mutate func(T) error, opts ...CallOption) (T, error) {
	return typed[T](w.newCall(verbUpdate, "", obj, mutate).run(ctx, opts))
}

// UpdateStatus is like Update, but writes to the status subresource.
func (w *Writer[T]) UpdateStatus(ctx context.Context, obj T, mutate func(T) error, opts ...CallOption) (T, error) {
	return typed[T](w.newCall(verbUpdate, statusSubresource, obj, mutate).run(ctx, opts))
}

// SetStatus is UpdateStatus with [IfUnchanged] of obj.
func (w *Writer[T]) SetStatus(ctx context.Context, obj T, set func(T) error, opts ...CallOption) (T, error) {
	return w.UpdateStatus(ctx, obj, set, append(slices.Clip(opts), IfUnchanged(w.asRead(obj, set)))...)
}

// asRead returns the writer's own copy of obj's version, if it has one. Controllers
// often work a status out in their copy, and that is no change by somebody else.
func (w *Writer[T]) asRead(obj T, set func(T) error) Object {
	if isNil(obj) || set == nil {
		return obj
	}
	cached, err := w.Get(obj.GetNamespace(), obj.GetName())
	if err != nil || !isSameVersion(cached, obj) {
		return obj
	}
	if obj.GetResourceVersion() == "" {
		// A test's fixture has no version to tell by. It counts as such a copy if it has the status already.
		if withStatus := clone(obj).(T); set(withStatus) != nil || !reflect.DeepEqual(withStatus, obj) {
			return obj
		}
	}
	return w.memory.passedOn(memoryKey{objectType: reflect.TypeFor[T](), namespace: obj.GetNamespace(), name: obj.GetName(), topic: unversionedTopic}, cached, obj)
}

// CreateOrUpdate is like Update, but creates a missing object from desired.
func (w *Writer[T]) CreateOrUpdate(ctx context.Context, desired T, mutate func(T) error, opts ...CallOption) (T, error) {
	return typed[T](w.newCall(verbCreateOrUpdate, "", desired, mutate).run(ctx, append(slices.Clip(opts), CreateFrom(desired))))
}

// Delete is like the function of that name, but check first sees what Get returns.
func (w *Writer[T]) Delete(ctx context.Context, obj T, check func(T) error, opts ...CallOption) (deleted bool, err error) {
	return w.newCall(verbDelete, "", obj, check).runDelete(ctx, opts)
}

func (w *Writer[T]) newCall(verb, subresource string, obj T, mutate func(T) error) *call {
	if isNil(obj) {
		c := newCall(w.binding.Bind("").bind(verb, subresource), "", nil)
		c.refuse(errors.New("the object is nil; pass the one that Get returned"))
		return c
	}
	b := w.binding.Bind(obj.GetNamespace())
	b.Defaults = append(slices.Clip(b.Defaults), w.defaults)
	b.Cached = func(_ context.Context, name string) (T, error) { return w.binding.Lister(b.Namespace, name) }
	t := b.bind(verb, subresource)
	t.identity, t.ownMemory = w, w.memory
	return newCallOn(t, obj, mutating(mutate))
}
