package kretry

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// SupportsGeneratedWritersV1 is referenced by generated writers, so that a runtime
// too old for them fails to compile with a name that says why.
const SupportsGeneratedWritersV1 = true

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
	defaults []CallOption
	// invalid is why the defaults cannot work.
	invalid error
	results *recentResults
	// unversioned holds the results of a plain fake, which stores a change without a new
	// resourceVersion. Get cannot tell whether they are newer than the lister's objects.
	unversioned *recentResults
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
	return &Writer[T]{
		binding: b, defaults: append(slices.Clone(opts), TrustCached()), invalid: s.invalid,
		results: newRecentResults(), unversioned: newRecentResults(),
	}
}

// Get returns the cached object, or the writer's own last result if that is newer.
// The object is shared, and must not be modified.
func (w *Writer[T]) Get(namespace, name string) (T, error) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	// The lister comes second. Were it first, another goroutine could find it caught up
	// and forget the result in between, which would leave this one with the older object.
	result := w.results.get(key)
	cached, err := w.binding.Lister(namespace, name)
	switch {
	case result == nil, err != nil, isNil(cached):
	case isAhead(result, cached):
		return result.(T), nil
	default:
		w.results.forget(key, result)
	}
	return cached, err
}

// startFor returns the object that a call on obj starts from. That is Get's, unless
// the caller passes on the last result from a plain fake.
func (w *Writer[T]) startFor(key types.NamespacedName, obj T) (T, error) {
	known, err := w.Get(key.Namespace, key.Name)
	if result := w.unversioned.get(key); err == nil && isSameVersion(result, known) && reflect.DeepEqual(result, obj) {
		return result.(T), nil
	}
	return known, err
}

func isSameVersion(a, b Object) bool {
	return !isNil(a) && !isNil(b) && a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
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
	return w.call(ctx, Binding[T].statusEndpoint, obj, set, append(slices.Clip(opts), IfUnchanged(w.asRead(obj, set))))
}

// asRead returns the writer's own copy of obj's version, if it has one. Controllers
// often work a status out in their copy, and that is no change by somebody else.
func (w *Writer[T]) asRead(obj T, set func(T) error) T {
	if isNil(obj) || set == nil {
		return obj
	}
	known, err := w.startFor(types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, obj)
	if err != nil || !isSameVersion(known, obj) {
		return obj
	}
	if obj.GetResourceVersion() == "" {
		// A test's fixture has no version to tell by. It counts as such a copy if it has the status already.
		if withStatus := deepCopy(obj).(T); set(withStatus) != nil || !reflect.DeepEqual(withStatus, obj) {
			return obj
		}
	}
	return known
}

// CreateOrUpdate is like Update, but creates a missing object from desired.
func (w *Writer[T]) CreateOrUpdate(ctx context.Context, desired T, mutate func(T) error, opts ...CallOption) (T, error) {
	return w.call(ctx, Binding[T].createOrUpdateEndpoint, desired, mutate, append(slices.Clip(opts), CreateFrom(desired)))
}

// errCacheIsBehind never reaches the caller. It makes the call read live.
var errCacheIsBehind = errors.New("the cache is older than the caller's object")

func (w *Writer[T]) call(ctx context.Context, endpointOf func(Binding[T]) *endpoint, obj T, mutate func(T) error, opts []CallOption) (T, error) {
	if isNil(obj) {
		e := endpointOf(w.binding.Bind(""))
		e.refusal = errors.New("the object is nil; pass the one that Get returned")
		return callTyped(ctx, e, "", mutate, opts)
	}
	b := w.binding.Bind(obj.GetNamespace())
	typed, isREST := b.Client.(restTypedClient)
	b.Client, b.Invalid = w, w.invalid
	key := types.NamespacedName{Namespace: b.Namespace, Name: obj.GetName()}
	var start Object
	b.Cached = func(context.Context, string) (T, error) {
		known, err := w.startFor(key, obj)
		if err != nil || isNil(known) {
			return known, err
		}
		if start = known; isOlder(versionOf(known), versionOf(obj)) {
			return known, errCacheIsBehind
		}
		return known, nil
	}
	e := endpointOf(b)
	if e.writerDefaults = w.defaults; isREST {
		e.connection = typed.GetClient() // so that it takes turns with other calls too
	}
	var report *Report
	result, err := callTyped(ctx, e, key.Name, mutate, append(slices.Clip(opts), writerArgument(obj), shareReport(&report)))
	if isWorthKeeping(result, start) {
		w.results.add(key, result)
	} else if report.Changed() && isSameVersion(result, start) {
		w.unversioned.add(key, result)
	}
	return result, err
}

// isWorthKeeping reports whether Get could learn something from result. start is nil
// if the cache lacked the object.
func isWorthKeeping(result, start Object) bool {
	// A dry run's result has no version, and an aggregated server's may not be a number.
	return !isNil(result) && versionOf(result) != 0 && (start == nil || versionOf(result) != versionOf(start) || awaitsDeletion(result))
}

// shareReport is WithReport, but uses the caller's Report if there is one.
func shareReport(report **Report) CallOption {
	return callOption(func(s *settings) {
		s.reportTo = cmp.Or(s.reportTo, new(Report))
		*report = s.reportTo
	})
}

// writerArgument pins the UID of the object that a writer's method was given.
func writerArgument(obj Object) CallOption {
	return callOption(func(s *settings) {
		switch uid := obj.GetUID(); {
		case !isNil(s.from):
			s.refuse(errors.New("a writer starts from its lister's object; leave From out"))
		case uid != "" && s.requiredUID != "" && uid != s.requiredUID:
			s.refuse(errors.New("WithUID and the object give different UIDs; leave the option out"))
		case uid != "":
			s.requiredUID = uid
		}
		s.specSource = obj
	})
}
