package kretry

import (
	"context"
	"errors"
	"slices"
)

// SupportsGeneratedWritersV1 is referenced by generated writers, so that a runtime
// too old for them fails to compile with a name that says why.
const SupportsGeneratedWritersV1 = true

// WriterBinding ties one kind's client and lister to a [Writer]. Like [Binding],
// it is for generated code.
type WriterBinding[T Object] struct {
	// Bind returns the binding for a namespace, which is empty for a cluster-scoped kind.
	Bind func(namespace string) Binding[T]
	// Lister returns the cached object, or a NotFound error.
	Lister func(namespace, name string) (T, error)
}

// A Writer does the work of the generated writers, such as WidgetWriter, whose
// methods document its own. It is safe for concurrent use.
type Writer[T Object] struct {
	binding  WriterBinding[T]
	defaults []CallOption
	// invalid is why the defaults cannot work.
	invalid error
	results *recentResults
}

// NewWriter implements generated constructors such as NewWidgetWriter. If one of
// opts concerns a single object, every call fails with [ErrInvalidOption].
func (b WriterBinding[T]) NewWriter(opts ...CallOption) *Writer[T] {
	var s settings
	applyAll(&s, opts)
	if s.from != nil || s.requiredUID != "" || s.generation != nil || s.ifUnchanged != nil || s.createFrom != nil || s.reportTo != nil {
		s.refuse(errors.New("the writer was made with From, WithUID, WithGeneration, IfUnchanged, CreateFrom or WithReport, " +
			"which concern one object; pass that option to the call"))
	}
	return &Writer[T]{binding: b, defaults: append(slices.Clone(opts), TrustCached()), invalid: s.invalid, results: newRecentResults()}
}

// Get returns the cached object, or the writer's own last result if that is newer.
// The object is shared, and must not be modified.
func (w *Writer[T]) Get(namespace, name string) (T, error) {
	obj, _, err := w.lookUp(namespace, name)
	return obj, err
}

func (w *Writer[T]) lookUp(namespace, name string) (obj T, replaced bool, err error) {
	if obj, err = w.binding.Lister(namespace, name); err != nil || isNil(obj) {
		return obj, false, err
	}
	newest, replaced := w.results.newest(obj)
	return newest.(T), replaced, nil
}

// Update applies mutate to the object that obj names.
func (w *Writer[T]) Update(ctx context.Context, obj T, mutate func(T) error, opts ...CallOption) (T, error) {
	return w.call(ctx, Binding[T].updateEndpoint, obj, mutate, opts)
}

// UpdateStatus is like Update, but writes to the status subresource.
func (w *Writer[T]) UpdateStatus(ctx context.Context, obj T, mutate func(T) error, opts ...CallOption) (T, error) {
	return w.call(ctx, Binding[T].statusEndpoint, obj, mutate, opts)
}

// SetStatus is UpdateStatus with [IfUnchanged] of obj.
func (w *Writer[T]) SetStatus(ctx context.Context, obj T, set func(T) error, opts ...CallOption) (T, error) {
	return w.call(ctx, Binding[T].statusEndpoint, obj, set, append(slices.Clip(opts), IfUnchanged(obj)))
}

// CreateOrUpdate is like Update, but creates a missing object from desired.
func (w *Writer[T]) CreateOrUpdate(ctx context.Context, desired T, mutate func(T) error, opts ...CallOption) (T, error) {
	return w.call(ctx, Binding[T].createOrUpdateEndpoint, desired, mutate, append(slices.Clip(opts), CreateFrom(desired)))
}

var errCacheShowsPredecessor = errors.New("the cache shows an earlier object of this name")

func (w *Writer[T]) call(ctx context.Context, endpointOf func(Binding[T]) *endpoint, obj T, mutate func(T) error, opts []CallOption) (T, error) {
	if isNil(obj) {
		e := endpointOf(w.binding.Bind(""))
		e.refusal = errors.New("the object is nil; pass the one that Get returned")
		return callTyped(ctx, e, "", mutate, opts)
	}
	b := w.binding.Bind(obj.GetNamespace())
	if b.Invalid = w.invalid; b.Client == nil {
		b.Client = w
	}
	startedFrom := ""
	b.Cached = func(_ context.Context, name string) (T, error) {
		cached, replaced, err := w.lookUp(b.Namespace, name)
		if replaced {
			return cached, errCacheShowsPredecessor
		}
		if err == nil && !isNil(cached) {
			startedFrom = cached.GetResourceVersion()
		}
		return cached, err
	}
	e := endpointOf(b)
	e.writerDefaults = w.defaults
	result, err := callTyped(ctx, e, obj.GetName(), mutate, append(slices.Clip(opts), writerArgument(obj)))
	if !isNil(result) && (result.GetResourceVersion() != startedFrom || awaitsDeletion(result)) {
		w.results.add(result)
	}
	return result, err
}

// writerArgument pins the UID of the object that a writer's method was given.
func writerArgument(obj Object) CallOption {
	return callOption(func(s *settings) {
		switch uid := obj.GetUID(); {
		case s.from != nil:
			s.refuse(errors.New("a writer starts from its lister's object; leave From out"))
		case uid != "" && s.requiredUID != "" && uid != s.requiredUID:
			s.refuse(errors.New("WithUID and the object give different UIDs; leave the option out"))
		case uid != "":
			s.requiredUID = uid
		}
		s.specSource = obj
	})
}
