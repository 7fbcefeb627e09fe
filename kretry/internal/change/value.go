package change

import (
	"iter"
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

func member(o object, key string) value {
	if v, ok := o[key]; ok {
		return v
	}
	return absent{}
}

// setMember sets a member, or deletes it if v is absent.
func setMember(o object, key string, v value) {
	if o[key] = v; v == (absent{}) {
		delete(o, key)
	}
}

// keys yields each key of a or b once, in no order.
func keys(a, b object) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range a {
			if !yield(key) {
				return
			}
		}
		for key := range b {
			if _, seen := a[key]; !seen && !yield(key) {
				return
			}
		}
	}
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

// storage says which differences in JSON the server keeps.
type storage int

const (
	// asJSON keeps all but the order of keys and the spelling of numbers.
	asJSON storage = iota
	// asProtobuf also loses the difference between an empty list and none.
	asProtobuf
)

func (s storage) equal(a, b value) bool {
	if s == asProtobuf && (isList(a) && isUnset(b) || isUnset(a) && isList(b)) {
		return holdsNothing(a) && holdsNothing(b)
	}
	switch a := a.(type) {
	case object:
		b, ok := b.(object)
		if !ok || s == asJSON {
			return ok && maps.EqualFunc(a, b, s.equal)
		}
		for key := range keys(a, b) {
			if !s.equal(member(a, key), member(b, key)) {
				return false
			}
		}
		return true
	case list:
		b, ok := b.(list)
		return ok && slices.EqualFunc(a, b, s.equal)
	}
	return asInteger(a) == asInteger(b)
}

// asInteger turns 1.0 into 1.
func asInteger(v value) value {
	if f, ok := v.(float64); ok && f == float64(int64(f)) {
		return int64(f)
	}
	return v
}
