package change

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A Basis says how far the snapshot that a change starts from shows what is stored. The
// zero Basis is a live read, which lacks only what the Go type lacks.
type Basis struct {
	// Held says that it may also lack whatever a cache's transform dropped.
	Held bool
	// BlanksStored guesses that the objects which the Go type shows as blank, such as
	// status: {}, are stored. The other guess is that they are absent.
	BlanksStored bool
}

// ErrUnseen says that a change to a held object could destroy what that object does not show.
var ErrUnseen = errors.New("the change removes an object that may hold more than the cached copy shows")

// Patch returns a patch that makes the change to the resourceVersion that it started
// from. Where the patch rests on a guess about the stored object, a wrong guess fails it.
//
// It is a merge patch if that will do, since one needs no guess about which parents are
// stored. But a merge patch replaces a whole list, and can neither store a null nor test.
func (c Change) Patch(basis Basis) (types.PatchType, []byte, error) {
	p := &patcher{Snapshot: c.before, basis: basis}
	for _, name := range c.Sections {
		before, after := c.section(name)
		p.edit(path{name}, before, after)
	}
	if p.removesUnseen {
		return "", nil, ErrUnseen
	}
	// A test would turn every lost race into a 422.
	if version := member(p.sections["metadata"], "resourceVersion"); !isUnset(version) {
		p.emit("replace", path{"metadata", "resourceVersion"}, version)
	}
	if slices.ContainsFunc(p.operations, p.needsJSONPatch) {
		body, err := json.Marshal(p.operations)
		return types.JSONPatchType, body, err
	}
	body, err := json.Marshal(mergePatch(p.operations))
	return types.MergePatchType, body, err
}

// ForValidation returns a merge patch of the changed sections, whole. It applies to any
// version of the object, and its resourceVersion keeps it from ever being stored.
func (c Change) ForValidation() ([]byte, error) {
	patch := withMembers(nil, c.Sections, func(name string) value { return c.after.sections[name] })
	patch["metadata"] = object{"resourceVersion": "1"}
	return json.Marshal(patch)
}

// A path holds members' names as strings, and elements' indexes as ints.
type path []value

func (p path) to(step value) path { return append(slices.Clip(p), step) }

func isIndex(step value) bool { _, ok := step.(int); return ok }

var escapeStep = strings.NewReplacer("~", "~0", "/", "~1")

// MarshalText returns the path as a JSON pointer.
func (p path) MarshalText() (pointer []byte, _ error) {
	for _, step := range p {
		pointer = append(append(pointer, '/'), escapeStep.Replace(fmt.Sprint(step))...)
	}
	return pointer, nil
}

type operation struct {
	Op    string `json:"op"`
	From  path   `json:"from,omitempty"`
	Path  path   `json:"path"`
	Value *value `json:"value,omitempty"`
}

func mergePatch(operations []operation) object {
	patch := object{}
	for _, op := range operations {
		if op.Op == "test" {
			continue
		}
		parent, last := patch, len(op.Path)-1
		for _, step := range op.Path[:last] {
			if parent[step.(string)] == nil {
				parent[step.(string)] = object{}
			}
			parent = parent[step.(string)].(object)
		}
		parent[op.Path[last].(string)] = op.Value // nil for a removal
	}
	return patch
}

// A patcher lists the operations that change a snapshot.
type patcher struct {
	Snapshot
	basis Basis

	operations    []operation
	removesUnseen bool
}

// needsJSONPatch reports whether a merge patch cannot do what op does. It can do without a
// test after a live read, since it merges into whatever the Go type does not show.
func (p *patcher) needsJSONPatch(op operation) bool {
	if op.Op == "test" {
		return p.basis.Held
	}
	return slices.ContainsFunc(op.Path, isIndex) || op.Value != nil && containsLeaf(*op.Value, func(leaf value) bool { return leaf == nil })
}

func (p *patcher) emit(op string, at path, v value) {
	p.operations = append(p.operations, operation{Op: op, Path: at, Value: &v})
}

// set gives a member or an element a whole new value, or removes it.
func (p *patcher) set(at path, v value) {
	switch {
	case v == absent{}:
		p.operations = append(p.operations, operation{Op: "remove", Path: at})
	case isIndex(at[len(at)-1]):
		p.emit("replace", at, v)
	default:
		p.emit("add", at, v) // it also replaces
	}
}

// edit takes two values that differ.
func (p *patcher) edit(at path, before, after value) {
	held := p.basis.Held
	switch {
	case isObject(after) && p.mayBeAbsent(at, before), isList(after) && isUnset(before) && held:
		p.emit("test", at, nil) // it passes for a member that is absent
		p.set(at, after)        // with its zero values, or a required one would be missing
	case isObject(before) && (isObject(after) || after == absent{} && p.emptiesInPlace(at)):
		for _, key := range p.changedKeys(before, after) {
			p.edit(at.to(key), member(before, key), member(after, key))
		}
	case isList(before) && isList(after):
		p.editList(at, before.(list), after.(list))
	default:
		p.removesUnseen = p.removesUnseen || held && isObject(before)
		if held && isList(before) {
			p.testLength(at, len(before.(list)))
		}
		p.set(at, after)
	}
}

// mayBeAbsent reports whether the Go type would show the same if no object were stored at the path.
// The server's own Go type writes out a built-in kind's blank objects.
func (p *patcher) mayBeAbsent(at path, shown value) bool {
	if !isObject(shown) || isIndex(at[len(at)-1]) || at[0] == "metadata" || p.builtIn || p.basis.BlanksStored {
		return isUnset(shown)
	}
	// The first condition spares most objects the trip through the Go type.
	return !containsLeaf(shown, isNotZero) && !p.isManaged(at) && p.equal(shown, p.decodedAt(at, absent{}))
}

// isManaged reports whether managedFields lists the path, which shows that it is stored.
func (s Snapshot) isManaged(at path) bool {
	entries, _ := member(s.sections["metadata"], "managedFields").(list)
	return slices.ContainsFunc(entries, func(entry value) bool {
		fields := member(entry, "fieldsV1")
		for _, step := range at {
			name, _ := step.(string)
			fields = member(fields, "f:"+name)
		}
		return isObject(fields)
	})
}

// emptiesInPlace reports whether an object is removed member by member, which keeps
// those that are not shown. That leaves {} behind, so it is done only where {} means nothing.
func (s Snapshot) emptiesInPlace(at path) bool {
	return at[0] == "metadata" && len(at) == 2 || len(at) == 1 && s.decodedAt(at, object{}) == absent{}
}

// decodedAt returns what the Go type shows at a path if v is all that is stored.
func (s Snapshot) decodedAt(at path, v value) value {
	for _, step := range slices.Backward(at) {
		if name, isMember := step.(string); isMember {
			v = withMembers(nil, []string{name}, func(string) value { return v })
		} else {
			v = list{v}
		}
	}
	s.sections = v.(object)
	obj, err := s.Object()
	if err != nil {
		return nil
	}
	decoded, _ := Take(obj) // it was decoded, so it encodes
	v = decoded.sections
	for _, step := range at {
		if elements, _ := v.(list); len(elements) > 0 {
			v = elements[0]
		} else {
			name, _ := step.(string)
			v = member(v, name)
		}
	}
	return v
}

func (p *patcher) editList(at path, before, after list) {
	name, _ := at[len(at)-1].(string)
	if p.basis.Held {
		p.testLength(at, len(before))
	}
	origins := p.match(name, before, after)
	edited := map[int]value{}
	for j, i := range origins {
		if i != inserted {
			edited[i] = after[j]
		}
	}
	// From the end, so that each index is still that of the stored list.
	for i, element := range slices.Backward(before) {
		wanted, kept := edited[i]
		if kept && p.equal(element, wanted) {
			continue
		}
		p.testKey(at.to(i), name, element)
		if kept {
			p.edit(at.to(i), element, wanted)
		} else {
			// An inserted element may be this one under another key, and lack what a transform dropped.
			p.removesUnseen = p.removesUnseen || p.basis.Held && isObject(element) && len(edited) < len(after)
			p.set(at.to(i), absent{})
		}
	}
	unplaced := slices.Sorted(maps.Keys(edited))
	for j, i := range origins {
		if i == inserted {
			p.emit("add", at.to(j), after[j])
			continue
		}
		ahead := slices.Index(unplaced, i)
		if ahead > 0 {
			p.operations = append(p.operations, operation{Op: "move", From: at.to(j + ahead), Path: at.to(j)})
		}
		copy(unplaced[1:], unplaced[:ahead])
		unplaced = unplaced[1:]
	}
}

// testLength fails the patch if a transform dropped elements. JSON patch has no such test,
// so it appends a marker, looks for it at the expected index, and takes it away.
func (p *patcher) testLength(at path, length int) {
	const marker = "end-of-list"
	p.emit("add", at.to("-"), marker)
	p.emit("test", at.to(length), marker)
	p.set(at.to(length), absent{})
}

// The server's test compares bytes, so it suits only strings that have one spelling in JSON.
var plainString = regexp.MustCompile(`^[\w ./:-]+$`)

// testKey fails the patch if a transform put another element at this index.
func (p *patcher) testKey(at path, name string, element value) {
	if key := p.keyOf(name, element); key != "" {
		at, element = at.to(key), member(element, key)
	}
	if text, _ := element.(string); p.basis.Held && plainString.MatchString(text) {
		p.emit("test", at, text)
	}
}
