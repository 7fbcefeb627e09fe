package change

import (
	"maps"
	"slices"
)

type (
	// A value is decoded JSON, as in an unstructured object, or absent.
	value  = any
	object = map[string]value
	list   = []value
)

// absent stands for a member that is not there. A null is not the same, since it may be
// an entry of a map.
type absent struct{}

// member takes anything but an object for one without members.
func member(v value, key string) value {
	members, _ := v.(object)
	if found, ok := members[key]; ok {
		return found
	}
	return absent{}
}

// withMembers returns a copy of base in which the keys have new values, or are absent.
func withMembers(base value, keys []string, valueOf func(key string) value) object {
	members, _ := base.(object)
	result := make(object, len(members))
	maps.Copy(result, members)
	for _, key := range keys {
		if result[key] = valueOf(key); result[key] == (absent{}) {
			delete(result, key)
		}
	}
	return result
}

func isObject(v value) bool { _, ok := v.(object); return ok }
func isList(v value) bool   { _, ok := v.(list); return ok }
func isUnset(v value) bool  { return v == nil || v == absent{} }

// isNotZero knows that a quantity's zero is "0", and a duration's is "0s".
func isNotZero(leaf value) bool {
	return !slices.Contains(list{nil, false, int64(0), "", "0", "0s"}, leaf)
}

func holdsNothing(v value) bool {
	members, _ := v.(object)
	elements, _ := v.(list)
	return isUnset(v) || (isObject(v) || isList(v)) && len(members)+len(elements) == 0
}

func containsLeaf(v value, matches func(value) bool) bool {
	switch v := v.(type) {
	case object:
		for _, child := range v {
			if containsLeaf(child, matches) {
				return true
			}
		}
		return false
	case list:
		return slices.ContainsFunc(v, func(child value) bool { return containsLeaf(child, matches) })
	}
	return matches(v)
}

// equal reports whether the server would store a and b alike. It keeps neither the order of
// keys nor the spelling of numbers, and protobuf cannot tell an empty list from none.
func (s schema) equal(a, b value) bool {
	if s.builtIn && (isList(a) && isUnset(b) || isUnset(a) && isList(b)) {
		return holdsNothing(a) && holdsNothing(b)
	}
	switch a := a.(type) {
	case object:
		return isObject(b) && len(s.changedKeys(a, b)) == 0
	case list:
		b, ok := b.(list)
		return ok && slices.EqualFunc(a, b, s.equal)
	}
	return asInteger(a) == asInteger(b)
}

// changedKeys names, in order, the members in which before and after differ.
func (s schema) changedKeys(before, after value) (keys []string) {
	old, _ := before.(object)
	wanted, _ := after.(object)
	for key, v := range old {
		if !s.equal(v, member(wanted, key)) {
			keys = append(keys, key)
		}
	}
	for key, v := range wanted {
		if _, compared := old[key]; !compared && !s.equal(absent{}, v) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// asInteger turns 1.0 into 1.
func asInteger(v value) value {
	if f, ok := v.(float64); ok && f == float64(int64(f)) {
		return int64(f)
	}
	return v
}
