// Package jsonform compares API objects by the JSON that they would serialize
// to, while serializing only the values that define their own form and differ.
//
// Plain deep equality will not do: it tells nil from empty and sees nanoseconds
// that the server never does, and apimachinery's panics on unexported fields.
package jsonform

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
)

// Equal reports whether *a and *b serialize to the same JSON.
func Equal[T any](a, b *T) bool {
	return comparison{}.equal(reflect.ValueOf(a), reflect.ValueOf(b))
}

type comparison struct {
	// ofCopy counts a map, slice or pointer that both sides share as different,
	// since an edit through it changed both.
	ofCopy bool
}

func (c comparison) shared(a, b reflect.Value) bool {
	if !c.ofCopy || a.IsNil() || a.UnsafePointer() != b.UnsafePointer() {
		return false
	}
	// Values without size all have one address.
	return a.Kind() == reflect.Map || a.Type().Elem().Size() > 0 && (a.Kind() == reflect.Pointer || a.Len() > 0)
}

func (c comparison) equal(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return sameEncoding(a, b)
	}
	return c.equalAs(formOf(a.Type()), a, b)
}

func (c comparison) equalAs(f *form, a, b reflect.Value) bool {
	if f.opaque {
		return !f.private && identical(a, b) || sameEncoding(a, b)
	}
	switch a.Kind() {
	case reflect.String:
		return a.String() == b.String()
	case reflect.Pointer, reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() && b.IsNil() || sameEncoding(a, b)
		}
		return (a.Kind() == reflect.Interface || !c.shared(a, b)) && c.equal(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.equalFields(f, a, b)
	case reflect.Slice:
		return a.IsNil() == b.IsNil() && !c.shared(a, b) && c.equalElements(a, b)
	case reflect.Array:
		return c.equalElements(a, b)
	case reflect.Map:
		return a.IsNil() == b.IsNil() && !c.shared(a, b) && c.equalEntries(a, b)
	case reflect.Func:
		return false // it has no JSON form; let the client say so
	}
	return a.Equal(b)
}

func (c comparison) equalFields(f *form, parentA, parentB reflect.Value) bool {
	for i := range f.fields {
		field := &f.fields[i]
		a, b := parentA.FieldByIndex(field.index), parentB.FieldByIndex(field.index)
		if omitA, omitB := field.omits(a), field.omits(b); omitA != omitB || !omitA && !c.equalAs(field.form, a, b) {
			return false
		}
	}
	return true
}

// equalIfPresent takes the zero Value for one that is absent.
func (c comparison) equalIfPresent(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	return c.equal(a, b)
}

func (c comparison) equalElements(a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	element := formOf(a.Type().Elem())
	for i := range a.Len() {
		if !c.equalAs(element, a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

func (c comparison) equalEntries(a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	// Labels and data are most of many objects, and reflection allocates per entry.
	if strings, ok := a.Interface().(map[string]string); ok {
		return maps.Equal(strings, b.Interface().(map[string]string))
	}
	for entry := a.MapRange(); entry.Next(); {
		if !c.equalIfPresent(entry.Value(), b.MapIndex(entry.Key())) {
			return false
		}
	}
	return true
}

// identical is reflect.DeepEqual with a short cut for timestamps and managed
// fields: every object has them, and the check for cycles would be half of the
// cost of comparing a small one.
func identical(a, b reflect.Value) bool {
	return plainlyIdentical(a, b) || reflect.DeepEqual(byReference(a), byReference(b))
}

// plainlyIdentical follows no pointer, so false only means that it cannot tell.
func plainlyIdentical(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if !plainlyIdentical(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		return a.Type().Elem().Kind() == reflect.Uint8 && a.IsNil() == b.IsNil() && bytes.Equal(a.Bytes(), b.Bytes())
	case reflect.Int64, reflect.Uint64, reflect.Pointer, reflect.String:
		return a.Equal(b)
	}
	return false
}

// sameEncoding counts what cannot be serialized as different, so that the write
// goes ahead and reports the error.
func sameEncoding(a, b reflect.Value) bool {
	encodedA, errA := json.Marshal(byReference(a))
	encodedB, errB := json.Marshal(byReference(b))
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// byReference avoids copying v, which may hold a lock, and keeps the methods
// with pointer receivers in reach.
func byReference(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	return v.Interface()
}
