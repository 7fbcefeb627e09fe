package deepcopy

import (
	"reflect"
)

// Unshare gives copied memory of its own wherever an outdated DeepCopy left it sharing the
// original's. It cannot reach unexported fields, which no JSON holds either.
func Unshare[T any](original, copied T) {
	unshare(reflect.ValueOf(original).Elem(), reflect.ValueOf(copied).Elem())
}

func unshare(original, copied reflect.Value) {
	if original.Type() != copied.Type() || exact(original, copied) {
		return
	}
	switch t := copied.Type(); t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if t.Field(i).IsExported() || t.Field(i).Anonymous && t.Field(i).Type.Kind() == reflect.Struct {
				unshare(original.Field(i), copied.Field(i))
			}
		}
	case reflect.Interface:
		if !original.IsNil() && !copied.IsNil() {
			copied.Set(unshared(original.Elem(), copied.Elem()))
		}
	case reflect.Pointer:
		if original.IsNil() || copied.IsNil() {
			return
		}
		if original.UnsafePointer() == copied.UnsafePointer() {
			copied.Set(reflect.New(t.Elem()))
			copied.Elem().Set(original.Elem())
		}
		unshare(original.Elem(), copied.Elem())
	case reflect.Slice:
		copied.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, copied.Len()), copied))
		for i := range min(original.Len(), copied.Len()) {
			unshare(original.Index(i), copied.Index(i))
		}
	case reflect.Map:
		own := reflect.MakeMap(t)
		for entry := original.MapRange(); entry.Next(); {
			if value := copied.MapIndex(entry.Key()); value.IsValid() {
				own.SetMapIndex(entry.Key(), unshared(entry.Value(), value))
			}
		}
		copied.Set(own)
	}
}

// unshared serves a value that cannot be set where it is.
func unshared(original, copied reflect.Value) reflect.Value {
	own := reflect.New(copied.Type()).Elem()
	own.Set(copied)
	unshare(original, own)
	return own
}
