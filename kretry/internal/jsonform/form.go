package jsonform

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// form is what encoding/json makes of a type.
type form struct {
	// opaque types are serialized to be compared: they have a marshaler, or
	// fields that compete for one name.
	opaque bool
	// private types have unexported fields, which their methods may be updating
	// even while the object is only being read.
	private bool
	fields  []field
}

type field struct {
	name                string
	index               []int
	form                *form
	omitEmpty, omitZero bool
}

// forms caches by reflect.Type, as encoding/json does.
var forms sync.Map

var (
	jsonMarshaler = reflect.TypeFor[json.Marshaler]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
	plainForm     = &form{}
)

func formOf(t reflect.Type) *form {
	if t.PkgPath() == "" && t.Kind() != reflect.Struct {
		return plainForm // an unnamed or predeclared type has no methods
	}
	if known, ok := forms.Load(t); ok {
		return known.(*form)
	}
	pointer := reflect.PointerTo(t)
	f := &form{opaque: pointer.Implements(jsonMarshaler) || pointer.Implements(textMarshaler)}
	if t.Kind() == reflect.Struct {
		for i := range t.NumField() {
			f.private = f.private || !t.Field(i).IsExported()
		}
		if !f.opaque {
			f.addFields(t, nil)
		}
	}
	forms.Store(t, f)
	return f
}

func (f *form) addFields(t reflect.Type, path []int) {
	for i := range t.NumField() {
		declared := t.Field(i)
		tag := declared.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		index := append(slices.Clone(path), i)
		switch {
		case tag == "-", !declared.IsExported() && !declared.Anonymous:
			continue
		case declared.Anonymous && name == "" && declared.Type.Kind() == reflect.Struct:
			f.addFields(declared.Type, index)
			continue
		case declared.Anonymous && (name == "" || !declared.IsExported()):
			f.opaque = true // an embedded pointer, say: too rare to imitate
		case name == "":
			name = declared.Name
		}
		if slices.ContainsFunc(f.fields, func(other field) bool { return other.name == name }) {
			f.opaque = true
		}
		options := strings.Split(rest, ",")
		f.fields = append(f.fields, field{name, index, formOf(declared.Type), slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")})
	}
}

// omits reports whether JSON leaves the field out when it has the value v.
func (f *field) omits(v reflect.Value) bool {
	return f.omitEmpty && isEmpty(v) || f.omitZero && isZero(v)
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice, reflect.String:
		return v.Len() == 0
	case reflect.Pointer, reflect.Interface:
		return v.IsNil()
	case reflect.Struct:
		return false
	}
	return v.IsZero()
}

func isZero(v reflect.Value) bool {
	if v.IsZero() {
		return true
	}
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	own, ok := byReference(v).(interface{ IsZero() bool })
	return ok && own.IsZero()
}
