package change

import (
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// A Change is the difference between two snapshots of one object.
type Change struct {
	before, after Snapshot
	// Sections names, in order, the top-level members that would be stored differently.
	Sections []string
}

// Diff ignores apiVersion and kind, which the client sets.
func Diff(before, after Snapshot) Change {
	c := Change{before: before, after: after}
	c.Sections = slices.DeleteFunc(before.changedKeys(before.sections, after.sections), func(name string) bool {
		old, wanted := c.section(name)
		bothEmpty := (before.builtIn || name == "status") && holdsNothing(old) && holdsNothing(wanted)
		return bothEmpty || name == "apiVersion" || name == "kind"
	})
	return c
}

// IsEmpty reports whether the server would store both snapshots alike.
func (c Change) IsEmpty() bool { return len(c.Sections) == 0 }

// Only returns the part of the change that is in the sections which keep accepts.
func (c Change) Only(keep func(section string) bool) Change {
	c.Sections = slices.DeleteFunc(slices.Clone(c.Sections), func(name string) bool { return !keep(name) })
	return c
}

// Over returns other, with this change's sections replaced by what the change makes of them.
func (c Change) Over(other Snapshot) Snapshot {
	other.sections = withMembers(other.sections, c.Sections, func(name string) value { return member(c.after.sections, name) })
	return other
}

// Digest is equal for changes that give the same sections the same content.
func (c Change) Digest() [sha256.Size]byte {
	data, _ := json.Marshal([]value{c.Sections, c.Over(Snapshot{}).sections}) // it was decoded, so it encodes
	return sha256.Sum256(data)
}

func (c Change) section(name string) (before, after value) {
	return member(c.before.sections, name), member(c.after.sections, name)
}

// A Field is the place of one scalar, or of a list's order. It finds a list's element by
// its key, so it is the same place in every version of the object.
type Field string

const (
	stepMark = "\x00"
	// privateMark ends the part of a step that may be shown.
	privateMark = "\x01"
)

func (f Field) to(step string) Field { return f + stepMark + Field(step) }

// String leaves out the values in lists of scalars, which may be secret.
func (f Field) String() string {
	var name strings.Builder
	for step := range strings.SplitSeq(string(f), stepMark) {
		shown, _, isElement := strings.Cut(step, privateMark)
		if !isElement && name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(shown)
	}
	return name.String()
}

var elementStep = regexp.MustCompile(`\[[^\]]*\]`)

// IsWithin reports whether f is at or under a path such as "metadata.labels" or
// "spec.parts[0].image". It does not tell one element of a list from another.
func (f Field) IsWithin(path string) bool {
	return strings.HasPrefix(elementStep.ReplaceAllString(f.String(), "")+".", elementStep.ReplaceAllString(path, "")+".")
}

// An Edit is what happens to a field. The zero Edit is that of a field that stays.
type Edit int

// The edits.
const (
	Added Edit = iota + 1
	Replaced
	// Removed includes a value that became zero, which is how a Go type shows a missing one.
	Removed
)

// Edits holds every field that a change touches.
type Edits map[Field]Edit

// Find returns the first field, by name, that matches, or "".
func (e Edits) Find(matches func(Field) bool) (first Field) {
	for field := range e {
		if (first == "" || field < first) && matches(field) {
			first = field
		}
	}
	return first
}

// Has reports whether the change touches field.
func (e Edits) Has(field Field) bool { return e[field] != 0 }

// Edits lists the change field by field.
func (c Change) Edits() Edits { return c.edits(false) }

// EditsAfterMoves is like Edits, but compares each element of a list with the one that it was
// made from, wherever that stood. It leaves out the elements that were removed.
func (c Change) EditsAfterMoves() Edits { return c.edits(true) }

func (c Change) edits(followMoves bool) Edits {
	edits := Edits{}
	for _, name := range c.Sections {
		before, after := c.section(name)
		c.before.collect(edits, Field(name), name, before, after, followMoves)
	}
	return edits
}

// collect adds the edits at and under field, which is the member called name or an element of it.
func (s schema) collect(edits Edits, field Field, name string, before, after value, followMoves bool) {
	if s.equal(before, after) {
		return
	}
	if followMoves && isList(before) && isList(after) {
		before = s.atNewPlaces(name, before.(list), after.(list))
	}
	oldChildren, oldOrder := s.children(name, before)
	newChildren, newOrder := s.children(name, after)
	for _, step := range s.changedKeys(oldChildren, newChildren) {
		s.collect(edits, field.to(step), step, member(oldChildren, step), member(newChildren, step), followMoves)
	}
	oldOrder = slices.DeleteFunc(oldOrder, func(step string) bool { return member(newChildren, step) == absent{} })
	newOrder = slices.DeleteFunc(newOrder, func(step string) bool { return member(oldChildren, step) == absent{} })
	switch {
	case !slices.Equal(oldOrder, newOrder):
		edits[field] = Replaced
	case len(oldChildren) > 0 && holdsNothing(after), len(newChildren) > 0 && holdsNothing(before), len(oldChildren) > 0 && len(newChildren) > 0:
		// The children's edits say it all.
	case isUnset(before) && !isUnset(after), before == absent{}:
		edits[field] = Added
	case isUnset(after), !isNotZero(after):
		edits[field] = Removed
	default:
		edits[field] = Replaced
	}
}

// children returns an object's members, or a list's elements by their steps and the order of those.
func (s schema) children(name string, v value) (children object, order []string) {
	elements, ok := v.(list)
	if !ok {
		children, _ = v.(object)
		return children, nil
	}
	children, order = make(object, len(elements)), s.steps(name, elements)
	for i, step := range order {
		children[step] = elements[i]
	}
	return children, order
}
