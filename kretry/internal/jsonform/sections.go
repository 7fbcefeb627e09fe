package jsonform

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// Sections are the top-level members of an object's JSON: metadata, spec,
// status, data. apiVersion and kind are left out, since the client sets them.
type Sections map[string]reflect.Value

// Of returns the sections of obj. They refer to it, and copy nothing.
func Of(obj runtime.Object) Sections {
	sections := Sections{}
	v := reflect.Indirect(reflect.ValueOf(obj))
	form := formOf(v.Type())
	if unstructured, ok := obj.(runtime.Unstructured); ok {
		addAll(sections, unstructured.UnstructuredContent())
	} else if form.opaque {
		sections.addSerialized(obj)
	} else {
		for _, field := range form.fields {
			if value := v.FieldByIndex(field.index); !field.omits(value) {
				sections[field.name] = value
			}
		}
	}
	delete(sections, "apiVersion")
	delete(sections, "kind")
	return sections
}

func addAll[V any](s Sections, members map[string]V) {
	for name, member := range members {
		s[name] = reflect.ValueOf(&member).Elem()
	}
}

func (s Sections) addSerialized(obj runtime.Object) {
	var members map[string]json.RawMessage
	data, err := json.Marshal(obj)
	if err == nil {
		err = json.Unmarshal(data, &members)
	}
	if err != nil {
		// Comparing and serializing this section will meet the error again.
		s[""] = reflect.ValueOf(obj)
	}
	addAll(s, members)
}

// Equal reports whether all sections are the same.
func (s Sections) Equal(other Sections) bool {
	if len(s) != len(other) {
		return false
	}
	for name, value := range s {
		if !equalIfPresent(value, other[name]) {
			return false
		}
	}
	return true
}

// Changed lists, in no order, the wanted sections that differ in other.
func (s Sections) Changed(other Sections, wanted func(name string) bool) []string {
	var changed []string
	for name, value := range s {
		if wanted(name) && !equalIfPresent(value, other[name]) {
			changed = append(changed, name)
		}
	}
	for name := range other {
		if _, shared := s[name]; !shared && wanted(name) {
			changed = append(changed, name)
		}
	}
	return changed
}

// Marshal returns a JSON object of the named sections that are present.
func (s Sections) Marshal(names []string) ([]byte, error) {
	members := make(map[string]any, len(names))
	for _, name := range names {
		if value, ok := s[name]; ok {
			members[name] = byReference(value)
		}
	}
	return json.Marshal(members)
}
