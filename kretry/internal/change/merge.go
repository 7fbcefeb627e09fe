package change

import (
	"cmp"
	"slices"
)

// Onto makes the change to a later version of the object. If somebody else's change is in
// its way, conflict is the field that they changed, and merged must not be used.
//
// Labels, annotations, finalizers, owner references and conditions have many writers, and
// merge entry by entry. Any other field may have been worked out from its neighbors, so a
// section that both changed is a conflict. It is one even if both changed it alike, since
// two increments look like one.
//
// seen says that the change's author has had the later version, though perhaps through a
// cache's transform. Nobody else's change is then in its way.
func (c Change) Onto(later Snapshot, seen bool) (merged Snapshot, conflict Field) {
	m := merger{schema: c.before.schema, seen: seen}
	later.sections = withMembers(later.sections, c.Sections, func(name string) value {
		before, after := c.section(name)
		return m.merge(Field(name), name, before, after, member(later.sections, name))
	})
	return later, m.conflict
}

// sharedParts are the members of each section that merge entry by entry.
var sharedParts = map[Field][]string{
	"metadata": {"annotations", "finalizers", "labels", "ownerReferences"},
	"status":   {"conditions"},
}

type merger struct {
	schema
	seen     bool
	conflict Field
}

// untouched records a conflict unless theirs is still as before.
func (m *merger) untouched(field Field, name string, before, theirs value) {
	edits := Edits{}
	m.collect(edits, field, name, before, theirs, false)
	m.conflict = cmp.Or(m.conflict, edits.Find(edits.Has))
}

// merge takes a field that the change touches, and returns its new value.
func (m *merger) merge(field Field, name string, before, ours, theirs value) value {
	shared := sharedParts[field]
	if byMember := shared != nil || m.seen && isObject(theirs) && !m.equal(before, theirs); !byMember {
		if !m.seen || isList(theirs) && !m.equal(ours, theirs) {
			m.untouched(field, name, before, theirs)
		}
		return ours
	}
	merged := withMembers(theirs, m.changedKeys(before, ours), func(key string) value {
		merge := m.merge
		if slices.Contains(shared, key) {
			merge = m.mergeEntries
		}
		return merge(field.to(key), key, member(before, key), member(ours, key), member(theirs, key))
	})
	// The rest of the metadata is the server's, and changes with every write.
	if !m.seen && field != "metadata" {
		for _, key := range m.changedKeys(before, theirs) {
			if !slices.Contains(shared, key) {
				m.untouched(field.to(key), key, member(before, key), member(theirs, key))
			}
		}
	}
	return merged
}

func (m *merger) mergeEntries(field Field, name string, before, ours, theirs value) value {
	if m.equal(before, theirs) {
		return ours
	}
	old, _ := m.children(name, before)
	wanted, wantedOrder := m.children(name, ours)
	current, currentOrder := m.children(name, theirs)
	entries := withMembers(current, m.changedKeys(old, wanted), func(step string) value {
		if !m.seen && name != "finalizers" { // one is there or not, so it cannot be other than as before or as wanted
			m.untouched(field.to(step), step, member(old, step), member(current, step))
		}
		return member(wanted, step)
	})
	switch {
	case len(entries) == 0 && holdsNothing(ours):
		return ours
	case len(entries) == 0 && holdsNothing(theirs):
		return theirs
	case !isList(before) && !isList(ours):
		return entries
	}
	elements := list{}
	for _, step := range slices.Concat(currentOrder, wantedOrder) {
		if element, ok := entries[step]; ok {
			elements = append(elements, element)
			delete(entries, step)
		}
	}
	return elements
}
