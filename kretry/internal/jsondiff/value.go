// Package jsondiff compares the JSON of an object before and after a change, and
// expresses the difference as a merge patch.
//
// It works on encoded values and takes apart only those whose bytes differ.
// Decoding both sides would cost several times as much as encoding them, which a
// large object or a busy Coalescer would notice.
package jsondiff

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
)

// A Value is compact, valid JSON, as json.Marshal writes it. Nil is a member that
// is absent.
type Value []byte

// An Object is a JSON object whose members are still encoded.
type Object map[string]Value

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) { return v, nil }

// Encode returns o as one Value.
func (o Object) Encode() Value { return encode(o) }

// Edit lets change modify the members of the object at key, which it adds if need be.
func (o Object) Edit(key string, change func(members Object)) {
	members := o[key].Members()
	if members == nil {
		members = Object{}
	}
	change(members)
	o[key] = members.Encode()
}

func encode[T Object | []Value](container T) Value {
	data, _ := json.Marshal(container) // valid Values always encode
	return data
}

// IsNull reports whether v is JSON's null.
func (v Value) IsNull() bool { return string(v) == "null" }

// HasNullMember reports whether v is an object with a member that is null.
func (v Value) HasNullMember() bool {
	return v.isObject() && slices.ContainsFunc(slices.Collect(v.parts()), Value.IsNull)
}

// IsEmpty reports whether v holds nothing but nulls, empty lists and objects of such.
func (v Value) IsEmpty() bool {
	if !v.isObject() {
		return v.isBlank()
	}
	isKey := true
	for part := range v.parts() {
		if !isKey && !part.IsEmpty() {
			return false
		}
		isKey = !isKey
	}
	return true
}

func (v Value) isBlank() bool  { return v == nil || v.IsNull() || string(v) == "[]" }
func (v Value) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v Value) isList() bool   { return len(v) > 0 && v[0] == '[' }

// Members returns the members of an object, and nil for any other value.
func (v Value) Members() Object {
	if !v.isObject() {
		return nil
	}
	members := Object{}
	var key Value
	for part := range v.parts() {
		if key == nil {
			key = part
			continue
		}
		members[key.text()], key = part, nil
	}
	return members
}

func (v Value) text() (text string) {
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	_ = json.Unmarshal(v, &text) // v is a valid string
	return text
}

// parts yields the elements of a list, or an object's keys and values in turn.
func (v Value) parts() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		start, depth := 1, 0
		for i := 1; i < len(v); i++ {
			switch v[i] {
			case '"':
				i = v.closingQuote(i)
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth < 0 && start < i {
					yield(v[start:i])
				}
			case ',', ':':
				if depth == 0 {
					if !yield(v[start:i]) {
						return
					}
					start = i + 1
				}
			}
		}
	}
}

func (v Value) closingQuote(opening int) int {
	for i := opening; ; {
		i += 1 + bytes.IndexByte(v[i+1:], '"')
		backslashes := 0
		for v[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}
