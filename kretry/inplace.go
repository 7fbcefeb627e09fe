package kretry

import "context"

// InPlace makes the calls of an adapter whose callers pass an object, and find the result
// in it. Like [Binding], other code has no need of it. Each method returns what that object
// is to hold, or nil if it is to stay as it is.
type InPlace[T Object] struct {
	Binding Binding[T]
	// Object names the object, pins its UID, and is the call's view. It is not modified.
	Object T
	// Subresource is "status" or empty. Update and Save write to it.
	Subresource string
}

// Update is the binding's UpdateWithRetry, or its UpdateStatusWithRetry.
func (p InPlace[T]) Update(ctx context.Context, mutate func(T) error, opts ...CallOption) (T, error) {
	return typed[T](newCallOn(p.Binding.bind(verbUpdate, p.Subresource), p.Object, mutating(mutate)).runInPlace(ctx, opts))
}

// CreateOrUpdate is the binding's CreateOrUpdateWithRetry, and creates from Object.
func (p InPlace[T]) CreateOrUpdate(ctx context.Context, mutate func(T) error, opts ...CallOption) (T, Report, error) {
	c := newCallOn(p.Binding.bind(verbCreateOrUpdate, ""), p.Object, mutating(mutate))
	result, err := typed[T](c.runInPlace(ctx, opts))
	return result, c.report, err
}

func (c *call) runInPlace(ctx context.Context, opts []CallOption) (Object, error) {
	c.editor.guard.inPlace, c.editor.guard.watched = c.editor.guard.view, metadataParts
	if c.subresource != "" {
		c.editor.guard.watched = []string{"status"}
	}
	result, err := c.run(ctx, opts)
	if err != nil || !c.report.Written && hasVersion(c.passed) && isSameVersion(result, c.passed) && !c.overwrite {
		return nil, err
	}
	return c.keepPendingEdits(result)
}

// keepPendingEdits returns result with the caller's earlier edits that are for the other endpoint.
func (c *call) keepPendingEdits(result Object) (Object, error) {
	g, stored := &c.editor.guard, stateOf(result)
	if g.original == g.inPlace || g.waived {
		return result, nil
	}
	read := stored
	if c.write != nil {
		read = c.write.base
	}
	if g.original == nil {
		// Only the next Save, with its before, can tell the caller's edits from a rival's.
		c.keep().keepDisplacement(c.memoryKey(displacedTopic), displacement{clone(c.passed), clone(read.object), clone(result)})
		return result, nil
	}
	pending := diffContent(g.original, g.inPlace).Only(c.leaves)
	if pending.IsEmpty() {
		return result, nil
	}
	noRival := !read.unsaved && isSameVersion(read.object, g.original.object)
	if merged, conflict := pending.Onto(stored.json(), noRival); conflict == "" {
		return objectOf(merged)
	}
	return c.withOwnSections(stored, g.original, g.inPlace)
}

// Delete is like the function of that name.
func (p InPlace[T]) Delete(ctx context.Context, check func(T) error, opts ...CallOption) (deleted bool, err error) {
	return newCallOn(p.Binding.bind(verbDelete, ""), p.Object, mutating(check)).runDelete(ctx, opts)
}

// Save is like the function of that name, or like [SaveStatus]. The object keeps its other edits.
func (p InPlace[T]) Save(ctx context.Context, before T, opts ...CallOption) (none T, _ error) {
	t := p.Binding.bind(verbUpdate, p.Subresource)
	c := newSave(t, before, p.Object)
	result, err := c.run(ctx, opts)
	if IsGone(err) && t.subresource != "" && awaitsDeletion(p.Object) {
		return none, nil // Save has removed the last finalizer, so there is no status to store
	}
	if err != nil || c.editor.unedited != nil {
		return none, err
	}
	view, stored, own := c.editor.saveFrom, stateOf(result), c.editor.saveTo
	// Nothing is lost if the object has no edits there. Save keeps even such a status, or the
	// next SaveStatus would take another's changes for its own.
	if diffContent(view, own).Only(t.leaves).IsEmpty() && (t.subresource != "" || differInMetadataAlone(stored, own) || diffContent(stored, own).Only(t.leaves).IsEmpty()) {
		return result.(T), nil
	}
	return typed[T](t.withOwnSections(stored, view, own))
}

// withOwnSections returns stored, with own's sections where the endpoint stores nothing, since
// they may hold edits for the next call. view is own before those edits.
func (t *target) withOwnSections(stored, view, own *state) (Object, error) {
	kept, err := objectOf(diffContent(stored, own).Only(t.leaves).Over(stored.json()))
	if err != nil {
		return nil, err
	}
	kept.SetManagedFields(stored.object.GetManagedFields())
	kept.SetResourceVersion(stored.object.GetResourceVersion())
	if !diffContent(view, stored).Only(t.leaves).IsEmpty() {
		// It lacks another's write, so it must not pass for the current version.
		kept.SetResourceVersion(view.object.GetResourceVersion())
		t.keep().note(t.memoryKey(mixedTopic+kept.GetResourceVersion()), true)
	}
	return kept, nil
}

func (t *target) leaves(section string) bool { return !t.saves(section) }

// newCallOn is newCall for a writer's method or an adapter, which is given an object for a name.
func newCallOn(t *target, obj Object, change changeFunc) *call {
	if isNil(obj) {
		return newCall(t, "", change)
	}
	c := newCall(t, obj.GetName(), change)
	c.passed, c.invalid = normalized(obj)
	c.editor.guard.catchesBlindWrites = true
	if hasVersion(c.passed) {
		c.editor.guard.view = stateOf(c.passed)
	}
	return c
}
