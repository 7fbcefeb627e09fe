// Package deepcopy tells whether one value is an exact deep copy of another, and makes it one.
//
// A call on a settled, cached object makes no request, and one in a batch shares its
// requests, so encoding the object would be most of their cost. reflect.DeepEqual cannot
// stand in: it would miss an edit to memory that an outdated DeepCopy left shared.
package deepcopy

import (
	"bytes"
	"math"
	"reflect"
	"time"
)

// IsExact reports whether a and b are equal in every field and share no memory that
// can be edited. It may be false for values that encode alike.
func IsExact[T any](a, b T) bool { return sameType(reflect.ValueOf(a), reflect.ValueOf(b)) }

// ChangedFields names the fields of the struct that a points to in which b, of the same
// type, is no exact copy.
func ChangedFields[T any](a, b T) (names []string) {
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	for i := range x.NumField() {
		if !exact(x.Field(i), y.Field(i)) {
			names = append(names, x.Type().Field(i).Name)
		}
	}
	return names
}

// A location never changes, and copies of a time share it.
var location = reflect.TypeFor[*time.Location]()

func sameType(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	return a.Type() == b.Type() && exact(a, b)
}

func exact(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Float32, reflect.Float64:
		return math.Float64bits(a.Float()) == math.Float64bits(b.Float())
	case reflect.Struct:
		for i := range a.NumField() {
			if !exact(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Interface:
		return sameType(a.Elem(), b.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return exactReference(a, b)
	case reflect.Array:
		// An empty array opens a protobuf message's state, which even its readers write to.
		return a.Len() > 0 && exactElements(a, b)
	}
	return a.Equal(b)
}

func exactReference(a, b reflect.Value) bool {
	shared := a.UnsafePointer() == b.UnsafePointer()
	switch a.Kind() {
	case reflect.Pointer:
		if shared {
			return a.Type() == location || a.Type().Elem().Size() == 0
		}
		// An unexported pointer is not followed, since it may be part of a cycle.
		return a.CanInterface() && exact(a.Elem(), b.Elem())
	case reflect.Slice:
		return a.Len() == b.Len() && (a.Len() == 0 || !shared && exactElements(a, b))
	case reflect.Map:
		return !shared && a.Len() == b.Len() && exactEntries(a, b)
	}
	return false
}

func exactElements(a, b reflect.Value) bool {
	if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	for i := range a.Len() {
		if !exact(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

func exactEntries(a, b reflect.Value) bool {
	for entry := a.MapRange(); entry.Next(); {
		if !sameType(entry.Value(), b.MapIndex(entry.Key())) {
			return false
		}
	}
	return true
}
