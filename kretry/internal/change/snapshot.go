// Package change works out what differs between two versions of an object, and how to
// make that change, and no other, to the object that the server stores. That object may
// hold more than the Go type shows. The package has no client, clock or context.
package change

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// A Snapshot is an object's JSON at one moment. Changes are judged by the JSON, since
// that is what the server sees. It shares no memory that can be edited with the object.
type Snapshot struct {
	schema
	// sections are the top-level members, such as metadata, spec, status and data.
	sections object
}

// A schema is what is known of how a kind's objects are decoded and stored.
type schema struct {
	goType  reflect.Type
	builtIn bool
}

// Take fails if obj has no JSON.
func Take(obj runtime.Object) (Snapshot, error) {
	s := Snapshot{schema: schema{reflect.TypeOf(obj), IsBuiltIn(obj)}}
	var err error
	switch content, untyped := obj.(runtime.Unstructured); {
	case untyped:
		err = Convert(content.UnstructuredContent(), &s.sections)
	case s.builtIn:
		// Protobuf stores strings that are not UTF-8, which JSON would make alike.
		s.sections, err = runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	default:
		err = Convert(obj, &s.sections)
	}
	// The server stores these spellings alike.
	metadata, _ := s.sections["metadata"].(object)
	maps.DeleteFunc(metadata, func(_ string, field value) bool { return holdsNothing(field) })
	for _, name := range []string{"data", "binaryData"} {
		entries, _ := s.sections[name].(object)
		for key, entry := range entries {
			if s.builtIn && entry == nil && obj.GetObjectKind().GroupVersionKind().Group == "" {
				entries[key] = "" // a nil []byte
			}
		}
	}
	return s, err
}

// Convert decodes from's JSON. Unlike encoding/json, it keeps large integers exact.
func Convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, into)
}

// Object returns a new object that holds what the snapshot does.
func (s Snapshot) Object() (runtime.Object, error) {
	obj := reflect.New(s.goType.Elem()).Interface().(runtime.Object)
	if holder, untyped := obj.(runtime.Unstructured); untyped {
		holder.SetUnstructuredContent(runtime.DeepCopyJSON(s.sections)) // its UnmarshalJSON insists on a kind
		return obj, nil
	}
	if s.builtIn {
		return obj, runtime.DefaultUnstructuredConverter.FromUnstructured(s.sections, obj)
	}
	return obj, Convert(s.sections, obj)
}

// IsText reports whether every string is UTF-8. A patch spoils one that is not, even if
// it does not touch it.
func (s Snapshot) IsText() bool {
	return !containsLeaf(s.sections, func(leaf value) bool {
		text, _ := leaf.(string)
		return !utf8.ValidString(text)
	})
}

// WithoutBookkeeping leaves out what differs after any write, even one that stores nothing on
// a fake or in a dry run. Caches often drop managedFields, too.
func (s Snapshot) WithoutBookkeeping() Snapshot {
	metadata, _ := s.sections["metadata"].(object)
	metadata, s.sections = maps.Clone(metadata), maps.Clone(s.sections)
	delete(metadata, "resourceVersion")
	delete(metadata, "managedFields")
	s.sections["metadata"] = metadata
	return s
}

// builtInGroups end in ".k8s.io", as do those of some custom resources, such as the Gateway API's.
var builtInGroups = []string{
	"admissionregistration", "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver",
	"internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// IsBuiltInGroup reports whether group is one of Kubernetes' own. A custom resource's always has a dot.
func IsBuiltInGroup(group string) bool {
	name, isOfficial := strings.CutSuffix(group, ".k8s.io")
	return !strings.Contains(group, ".") || isOfficial && slices.Contains(builtInGroups, name)
}

// IsBuiltIn reports whether obj's kind is one of Kubernetes' own.
func IsBuiltIn(obj runtime.Object) bool {
	if _, untyped := obj.(runtime.Unstructured); !untyped {
		return strings.HasPrefix(reflect.TypeOf(obj).Elem().PkgPath(), "k8s.io/api/")
	}
	kind := obj.GetObjectKind().GroupVersionKind()
	return kind.Kind != "" && IsBuiltInGroup(kind.Group)
}
