package kretry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
	"github.com/retry-gen/retry-gen/kretry/internal/deepcopy"
)

// An editor makes a write of each object that a store offers, or concludes that there is
// none to make. It makes no request.
type editor struct {
	*target
	change changeFunc
	// unedited is the result of a call that knows beforehand that it has nothing to write.
	unedited Object
	// saveFrom and saveTo are what a Save stores the difference of.
	saveFrom, saveTo *state
	guard            guard
	cache            *cache // may be nil
	turns            *heldTurns

	// uid is the only one that may be written to, once it is known.
	uid types.UID
	// unconfirmed is the first write that may have been stored.
	unconfirmed *write
	// sawDeletion says that a delete found its object terminating, as any later version will be.
	sawDeletion bool
	// firstRun is how long change took the first time.
	firstRun time.Duration
}

// A changeFunc is the caller's part: a mutate, a check or a saved edit. It returns nil, nil to skip the write.
type changeFunc func(base *state) (*state, *failure)

// mutating runs the caller's function on a copy.
func mutating[T Object](mutate func(T) error) changeFunc {
	if mutate == nil {
		return nil
	}
	return func(base *state) (*state, *failure) {
		obj := clone(base.object)
		switch err := mutate(obj.(T)); {
		case err == nil:
			return stateOf(obj), nil
		case slices.ContainsFunc(separate(err), func(part error) bool { return !errors.Is(part, ErrSkip) }):
			return nil, failed(ReasonMutateFailed, nil, err)
		}
		return nil, nil
	}
}

func (e *editor) edit(ctx context.Context, base *state) (draft, *failure) {
	switch {
	case base.object == nil && e.mayCreate():
		return e.editNew(ctx, base)
	case base.object == nil:
		own := *base.notFound // a batch shares it
		return draft{}, &own
	}
	if f := e.checkPreconditions(base); f != nil {
		return draft{}, f
	}
	if e.verb == verbDelete {
		return e.checkDelete(ctx, base)
	}
	// The guard's runs come before the last one on base, since the last is the one that counts.
	if e.guard.adopts(base) && e.guard.asNew == nil {
		_, _ = e.editNew(ctx, &state{notFound: &failure{}})
	}
	d, edited, f := e.editExisting(ctx, base)
	if f == nil && d.write != nil && e.guard.needsRunOnView(d.write) {
		_, _, _ = e.editExisting(ctx, e.guard.view)
		d, edited, f = e.editExisting(ctx, base)
	}
	if f == nil {
		f = e.guard.check(base, edited, d.write, e.unconfirmed)
	}
	if f != nil {
		return draft{}, f
	}
	return d, nil
}

// editExisting also returns what mutate made of base, which is base itself after ErrSkip.
func (e *editor) editExisting(ctx context.Context, base *state) (d draft, edited *state, f *failure) {
	if edited, f = e.run(ctx, base); f == nil {
		d, f = e.draftOf(base, edited)
		edited = cmp.Or(edited, base)
	}
	e.guard.ran(base, edited)
	return d, edited, f
}

func (e *editor) draftOf(base, edited *state) (draft, *failure) {
	if edited == nil {
		return noOp(base), nil
	}
	w := &write{kind: updateRequest, base: base, edited: edited}
	if w.plain = base.unsaved && e.isPlainChange(base.object, edited.object); w.plain {
		return draft{write: w}, nil
	}
	if !e.alwaysWrite && deepcopy.IsExact(base.object, edited.object) {
		return draft{result: edited.object}, nil
	}
	if f := checkSendable(base, edited); f != nil {
		return draft{}, f
	}
	if !e.alwaysWrite && (diff(base, edited).IsEmpty() || e.cache.storedNothing(w)) {
		return noOp(base), nil
	}
	return draft{write: w}, nil
}

// noOp returns a copy, since the original may be a cache's or a batch's.
func noOp(base *state) draft { return draft{result: clone(base.object)} }

func (e *editor) editNew(ctx context.Context, missing *state) (draft, *failure) {
	obj, err := normalized(cmp.Or(e.createFrom, e.passed, e.New()))
	if err != nil {
		return draft{}, notSendable(err)
	}
	obj = clone(obj)
	obj.SetName(e.name)
	obj.SetResourceVersion("")
	if !e.namespaceUnknown {
		obj.SetNamespace(e.Namespace)
	}
	template := stateOf(obj)
	template.live = missing.live
	edited, f := e.run(ctx, template)
	switch {
	case f != nil:
		return draft{}, f
	case edited == nil:
		return draft{}, failed(ReasonGone, nil, missing.notFound.cause)
	}
	if f := checkSendable(template, edited); f != nil {
		return draft{}, f
	}
	e.guard.asNew = edited
	return draft{write: &write{kind: createRequest, base: template, edited: edited}}, nil
}

// run returns what the caller makes of base, or nil, nil if the caller skips the write.
func (e *editor) run(ctx context.Context, base *state) (*state, *failure) {
	if f := interrupted(ctx); f != nil {
		return nil, f
	}
	e.turns.expect(mutatePatience + 2*e.firstRun)
	began := time.Now()
	edited, f := e.change(base)
	if e.firstRun == 0 {
		e.firstRun = time.Since(began)
	}
	if f == nil {
		f = interrupted(ctx)
	}
	if f != nil || edited == nil || e.verb == verbDelete {
		return edited, f
	}
	if isUnstructured(edited.object) && !deepcopy.IsExact(base.object, edited.object) {
		obj, err := normalized(edited.object)
		if err != nil {
			return nil, notSendable(err)
		}
		edited = stateOf(obj)
	}
	if field := e.changedIdentity(base.object, edited.object); field != "" {
		return nil, failed(ReasonIdentityChanged, ErrIdentityChanged,
			fmt.Errorf("%s differs; set the fields that you own rather than assigning the whole object or its metadata", field))
	}
	return edited, nil
}

func checkSendable(states ...*state) *failure {
	for _, s := range states {
		if _, err := s.snapshot(); err != nil {
			return notSendable(err)
		}
	}
	return nil
}

// normalized turns values in an unstructured object that clients accept but
// DeepCopy panics on, such as an int or a []string, into JSON's own.
func normalized(obj Object) (Object, error) {
	if !isUnstructured(obj) {
		return obj, nil
	}
	snapshot, err := change.Take(obj)
	if err != nil {
		return nil, err
	}
	return objectOf(snapshot)
}

func (e *editor) changedIdentity(base, edited Object) string {
	// The server checks a new object's namespace against the client's.
	namespaceIsOpen := e.namespaceUnknown && base.GetNamespace() == ""
	// A client may take the URL from an unstructured object's kind.
	kind := base.GetObjectKind().GroupVersionKind
	switch {
	case edited.GetName() != base.GetName():
		return "metadata.name"
	case edited.GetNamespace() != base.GetNamespace() && !namespaceIsOpen:
		return "metadata.namespace"
	case edited.GetUID() != base.GetUID():
		return "metadata.uid"
	case edited.GetResourceVersion() != base.GetResourceVersion():
		return "metadata.resourceVersion"
	case isUnstructured(base) && kind().Kind != "" && edited.GetObjectKind().GroupVersionKind() != kind():
		return "apiVersion or kind"
	}
	return ""
}
