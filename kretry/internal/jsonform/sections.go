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

// Unedited reports whether a deep copy certainly still serializes as s does. It
// cannot be certain if the copy shares memory with s, as it does when deepcopy-gen
// has not been run since a field was added.
func (s Sections) Unedited(deepCopy Sections) bool {
	if len(s) != len(deepCopy) {
		return false
	}
	for name, value := range s {
		if !(comparison{ofCopy: true}).equalIfPresent(value, deepCopy[name]) {
			return false
		}
	}
	return true
}

// RestoreZeroed adds the struct sections that before has, and that omitzero has
// since dropped, so that a patch clears their known fields and no others.
func (s Sections) RestoreZeroed(before Sections) {
	for name, value := range before {
		if _, present := s[name]; !present && value.Kind() == reflect.Struct {
			s[name] = reflect.New(value.Type()).Elem()
		}
	}
}

// Changed lists, in no order, the wanted sections that differ in other.
func (s Sections) Changed(other Sections, wanted func(name string) bool) []string {
	var changed []string
	for name, value := range s {
		if wanted(name) && !(comparison{}).equalIfPresent(value, other[name]) {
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
