package jsondiff

import (
	"maps"
	"slices"
)

// A Patch is a JSON merge patch (RFC 7386), with what its sender needs to know.
type Patch struct {
	Body Object
	// Result is the object that the patch gives. It lacks the nulls that the change
	// wrote, since the server takes every null in a patch for a deletion.
	Result Object
	// DropsNulls says whether there were any.
	DropsNulls bool
	// OverwritesUnseen says whether the patch could change members that before lacks:
	// it deletes a nested object whole, or repeats the zero values of a blank one.
	OverwritesUnseen bool
}

// Blank returns how the sender's Go type encodes the object at path when it is
// empty, or nil if the type leaves it out then.
type Blank func(path []string) Value

// MergePatch returns the patch from before to after.
func MergePatch(before, after Object, blank Blank) Patch {
	var p Patch
	p.Body, p.Result = p.diff(nil, before, after, blank, false)
	return p
}

// diff returns the patch for one object, and its result. If whole is true, the
// patch repeats the members that did not change.
func (p *Patch) diff(path []string, before, after Object, blank Blank, whole bool) (patch, result Object) {
	patch, result = Object{}, Object{}
	maps.Copy(result, after)
	maps.DeleteFunc(result, func(_ string, value Value) bool { return value == nil })
	for key, pair := range Pair(before, after) {
		old, value := pair[0], pair[1]
		if AsJSON.Equal(old, value) {
			if !whole || value == nil || value.IsNull() {
				continue
			}
			p.OverwritesUnseen = p.OverwritesUnseen || !value.isObject()
		}
		at := append(slices.Clip(path), key)
		switch {
		case old.isObject() && value.isObject():
			// An object that is absent on the server decodes as a blank one. Its zero
			// values must then be sent, or a required one would be missing.
			mayBeAbsent := whole || at[0] != "metadata" && AsJSON.Equal(old, blank(at))
			members, merged := p.diff(at, old.Members(), value.Members(), blank, mayBeAbsent)
			patch[key], result[key] = members.Encode(), merged.Encode()
		case old.isObject() && value == nil && emptiesInPlace(at, blank):
			members, _ := p.diff(at, old.Members(), nil, blank, false)
			patch[key] = members.Encode()
		case value == nil || value.IsNull():
			patch[key] = Value("null")
			delete(result, key)
			p.DropsNulls = p.DropsNulls || value != nil
			p.OverwritesUnseen = p.OverwritesUnseen || old.isObject()
		default:
			patch[key], result[key] = value, p.withoutNulls(value)
		}
	}
	return patch, result
}

// emptiesInPlace reports whether the object at path is removed member by member,
// which keeps those that the sender could not see. That leaves {} behind, so it is
// done only where {} means nothing.
func emptiesInPlace(path []string, blank Blank) bool {
	return path[0] == "metadata" || len(path) == 1 && blank(path) == nil
}

func (p *Patch) withoutNulls(v Value) Value {
	switch {
	case v.isObject():
		members := v.Members()
		for key, member := range members {
			if members[key] = p.withoutNulls(member); member.IsNull() {
				delete(members, key)
				p.DropsNulls = true
			}
		}
		return members.Encode()
	case v.isList():
		elements := []Value{}
		for element := range v.parts() {
			elements = append(elements, p.withoutNulls(element))
		}
		return encode(elements)
	}
	return v
}
