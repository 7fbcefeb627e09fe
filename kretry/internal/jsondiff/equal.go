package jsondiff

import (
	"bytes"
	"iter"
	"math/big"
	"slices"
)

// Storage says which differences in JSON the server keeps.
type Storage int

const (
	// AsJSON keeps all but the order of keys and the spelling of strings and
	// numbers, as for a custom resource.
	AsJSON Storage = iota
	// AsProtobuf also loses the difference between an empty list and none, as for
	// a built-in kind or any object's metadata.
	AsProtobuf
)

// Equal reports whether storing a and storing b come to the same.
func (s Storage) Equal(a, b Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if children, ok := pairChildren(a, b); ok {
		for _, pair := range children {
			if !s.Equal(pair[0], pair[1]) {
				return false
			}
		}
		return true
	}
	switch {
	case a.isBlank() || b.isBlank():
		// A null is not the same as no value, since it may be an entry of a map.
		return s == AsProtobuf && a.isBlank() && b.isBlank() && (a.isList() || b.isList())
	case a[0] == '"' && b[0] == '"':
		return a.text() == b.text()
	}
	return sameNumber(a, b)
}

func sameNumber(a, b Value) bool {
	isInteger := func(v Value) bool { return !bytes.ContainsAny(v, ".eE") }
	if isInteger(a) && isInteger(b) {
		return false // an integer has one spelling
	}
	const precision = 128 // keeps every 64-bit integer exact
	x, _, errA := big.ParseFloat(string(a), 10, precision, big.ToNearestEven)
	y, _, errB := big.ParseFloat(string(b), 10, precision, big.ToNearestEven)
	return errA == nil && errB == nil && x.Cmp(y) == 0
}

// Survives reports whether any part of the change from before to after shows in
// stored, which may hold other changes too.
func (s Storage) Survives(before, after, stored Value) bool {
	if s.Equal(before, after) {
		return false
	}
	changes, changedInside := pairChildren(before, after)
	outcomes, storedInside := pairChildren(before, stored)
	if !changedInside || !storedInside {
		return !s.Equal(before, stored)
	}
	storedAt := map[position]Value{}
	for at, pair := range outcomes {
		storedAt[at] = pair[1]
	}
	for at, pair := range changes {
		if s.Survives(pair[0], pair[1], storedAt[at]) {
			return true
		}
	}
	return false
}

// position is a member's key or an element's index.
type position struct {
	key   string
	index int
}

// pairChildren yields the values at each position of two objects, or of two lists
// of one length. For any other pair, ok is false.
func pairChildren(a, b Value) (children iter.Seq2[position, [2]Value], ok bool) {
	if a.isObject() && b.isObject() {
		return func(yield func(position, [2]Value) bool) {
			for key, pair := range Pair(a.Members(), b.Members()) {
				if !yield(position{key: key}, pair) {
					return
				}
			}
		}, true
	}
	if !a.isList() || !b.isList() {
		return nil, false
	}
	x, y := slices.Collect(a.parts()), slices.Collect(b.parts())
	return func(yield func(position, [2]Value) bool) {
		for i := range x {
			if !yield(position{index: i}, [2]Value{x[i], y[i]}) {
				return
			}
		}
	}, len(x) == len(y)
}

// Pair yields every key of a or b, in no order, with its value in each.
func Pair(a, b Object) iter.Seq2[string, [2]Value] {
	return func(yield func(string, [2]Value) bool) {
		for key, value := range a {
			if !yield(key, [2]Value{value, b[key]}) {
				return
			}
		}
		for key, value := range b {
			if a[key] == nil && !yield(key, [2]Value{nil, value}) {
				return
			}
		}
	}
}
