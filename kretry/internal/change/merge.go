package change

import (
	"cmp"
	"maps"
	"slices"
)

// Onto makes the change to a later version of the object. If somebody else's change is in
// its way, it returns the field that they changed.
//
// Labels, annotations, finalizers, owner references and conditions have many writers, and
// merge entry by entry. Any other field may have been worked out from its neighbors, so a
// section that both changed is a conflict. It is one even if both changed it alike, since
// two increments look like one.
//
// seen says that the change's author has had the later version, though perhaps through a
// cache's transform. Nobody else's change is then in its way.
func (c Change) Onto(later Snapshot, seen bool) (merged Snapshot, conflict Field) {
	merged = later
	merged.sections = maps.Clone(later.sections)
	for _, name := range c.Sections {
		before, after := c.section(name)
		m := merger{walker: c.walker(name), seen: seen}
		setMember(merged.sections, name, m.section(name, before, after, member(later.sections, name)))
		if m.conflict != "" {
			return Snapshot{}, m.conflict
		}
	}
	return merged, ""
}

// sharedParts are the members of each section that merge entry by entry.
var sharedParts = map[string][]string{
	"metadata": {"annotations", "finalizers", "labels", "ownerReferences"},
	"status":   {"conditions"},
}

type merger struct {
	walker
	seen     bool
	conflict Field
}

// untouched records a conflict unless theirs is still as before.
func (m *merger) untouched(field Field, name string, before, theirs value) {
	edits := Edits{}
	m.collect(edits, field, name, before, theirs)
	m.conflict = cmp.Or(m.conflict, edits.Find(edits.Has))
}

// member merges a field that has one writer.
func (m *merger) member(field Field, name string, before, ours, theirs value) value {
	old, _ := before.(object)
	wanted, _ := ours.(object)
	switch current, _ := theirs.(object); {
	case m.equal(before, ours):
		return theirs
	case m.seen && current != nil && !m.equal(before, theirs):
		result := maps.Clone(current)
		for key := range keys(old, wanted) {
			setMember(result, key, m.member(field+stepMark+Field(key), key, member(old, key), member(wanted, key), member(current, key)))
		}
		return result
	case !m.seen, isList(theirs) && !m.equal(ours, theirs):
		m.untouched(field, name, before, theirs)
	}
	return ours
}

func (m *merger) section(name string, before, ours, theirs value) value {
	shared := sharedParts[name]
	if shared == nil {
		return m.member(Field(name), name, before, ours, theirs)
	}
	old, _ := before.(object)
	wanted, _ := ours.(object)
	current, _ := theirs.(object)
	result := object{}
	maps.Copy(result, current)
	for _, key := range slices.Sorted(keys(old, wanted)) {
		field, b, o, t := Field(name+stepMark+key), member(old, key), member(wanted, key), member(current, key)
		switch {
		case m.equal(b, o):
		case slices.Contains(shared, key):
			setMember(result, key, m.entries(field, key, b, o, t))
		default:
			setMember(result, key, m.member(field, key, b, o, t))
		}
	}
	// The rest of the metadata is the server's, and changes with every write.
	for _, key := range slices.Sorted(keys(old, current)) {
		if !m.seen && name != "metadata" && !slices.Contains(shared, key) {
			m.untouched(Field(name+stepMark+key), key, member(old, key), member(current, key))
		}
	}
	return result
}

func (m *merger) entries(field Field, name string, before, ours, theirs value) value {
	if m.equal(before, theirs) {
		return ours
	}
	old, _ := m.children(name, before)
	wanted, wantedOrder := m.children(name, ours)
	current, currentOrder := m.children(name, theirs)
	entries := object{}
	maps.Copy(entries, current)
	for _, step := range slices.Sorted(keys(old, wanted)) {
		if m.equal(member(old, step), member(wanted, step)) {
			continue
		}
		if !m.seen && name != "finalizers" { // one is there or not, so it cannot be other than as before or as wanted
			m.untouched(field+stepMark+Field(step), step, member(old, step), member(current, step))
		}
		setMember(entries, step, member(wanted, step))
	}
	if len(entries) == 0 && holdsNothing(ours) {
		return ours
	}
	if !isList(before) && !isList(ours) {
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
