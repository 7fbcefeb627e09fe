package kretry

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/retry-gen/retry-gen/kretry/internal/jsondiff"
)

// A snapshot is an object with its JSON at one moment. Changes are judged by the
// JSON, since that is what the server sees, and since a DeepCopy that is out of
// date lets mutate edit the original too.
type snapshot struct {
	object Object
	// sections are the top-level members, such as metadata, spec, status and data.
	// apiVersion and kind are left out, since the client sets them.
	sections jsondiff.Object
	builtIn  bool
}

// snapshot also evens out spellings that the server would store alike.
func (e *endpoint) snapshot(obj Object) (snapshot, error) {
	data, err := encode(obj)
	if err != nil {
		return snapshot{}, err
	}
	s := snapshot{object: obj, sections: data.Members(), builtIn: isBuiltIn(obj)}
	if s.sections == nil {
		return snapshot{}, errors.New("its JSON is not an object")
	}
	if _, ok := obj.(runtime.Unstructured); ok {
		s.sections.Edit("metadata", func(metadata jsondiff.Object) {
			maps.DeleteFunc(metadata, func(_ string, field jsondiff.Value) bool { return field.IsEmpty() })
		})
	}
	for name, section := range s.sections {
		holdsNothing := section.IsNull() || string(section) == "{}"
		switch {
		case name == "apiVersion", name == "kind", holdsNothing && (s.builtIn || name == "status" && e.subresource == ""):
			delete(s.sections, name)
		case s.builtIn && (name == "data" || name == "binaryData") && section.HasNullMember():
			// A nil []byte is stored as an empty one.
			s.sections.Edit(name, func(entries jsondiff.Object) {
				for key, value := range entries {
					if value.IsNull() {
						entries[key] = jsondiff.Value(`""`)
					}
				}
			})
		}
	}
	return s, nil
}

// encoded completes a snapshot that holds only its object, as those in a batch may. If
// the object has no JSON, the batch's write fails.
func (e *endpoint) encoded(s snapshot) snapshot {
	if s.sections != nil {
		return s
	}
	complete, _ := e.snapshot(s.object)
	complete.object = s.object
	return complete
}

func (s snapshot) storage(section string) jsondiff.Storage {
	if s.builtIn || section == "metadata" {
		return jsondiff.AsProtobuf
	}
	return jsondiff.AsJSON
}

// differences lists, in order, the sections that the server would store differently.
func (s snapshot) differences(other snapshot) []string {
	var changed []string
	for name, pair := range jsondiff.Pair(s.sections, other.sections) {
		if !s.storage(name).Equal(pair[0], pair[1]) {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}

// builtInGroups have a dot in their name, as every custom resource's group does.
var builtInGroups = []string{
	"admissionregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
	"flowcontrol.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io",
	"scheduling.k8s.io", "storage.k8s.io",
}

func isBuiltIn(obj Object) bool {
	if _, ok := obj.(runtime.Unstructured); !ok {
		return strings.HasPrefix(pointee(reflect.TypeOf(obj)).PkgPath(), "k8s.io/api/")
	}
	kind := obj.GetObjectKind().GroupVersionKind()
	return kind.Kind != "" && (!strings.Contains(kind.Group, ".") || slices.Contains(builtInGroups, kind.Group))
}

func encode(obj Object) (jsondiff.Value, error) {
	if content, ok := obj.(runtime.Unstructured); ok {
		return json.Marshal(content.UnstructuredContent())
	}
	return json.Marshal(obj)
}

// decodeLike decodes data into a new object of sample's type.
func decodeLike(sample Object, data []byte) (Object, error) {
	obj := reflect.New(pointee(reflect.TypeOf(sample))).Interface().(Object)
	holder, ok := obj.(runtime.Unstructured)
	if !ok {
		return obj, utiljson.Unmarshal(data, obj)
	}
	// Its own UnmarshalJSON would insist on a kind.
	var content map[string]any
	err := utiljson.Unmarshal(data, &content)
	holder.SetUnstructuredContent(content)
	return obj, err
}
