package kretry

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/retry-gen/retry-gen/kretry/internal/jsondiff"
)

type mergePatch struct {
	body          []byte
	needsLiveBase bool
}

// mergePatch returns the patch from base to edited, conditional on base's
// resourceVersion. It fails if the patch would store less of the change than a PUT.
func (e *endpoint) mergePatch(base, edited snapshot) (mergePatch, error) {
	before, after := jsondiff.Object{}, jsondiff.Object{}
	changed := base.differences(edited)
	for _, name := range changed {
		before[name], after[name] = base.sections[name], edited.sections[name]
	}
	patch := jsondiff.MergePatch(before, after, func(path []string) jsondiff.Value { return e.blankAt(edited.object, path) })

	// A null for a nil field decodes as it was without it. One in free-form JSON
	// does not, unless the server's own Go type will decode it.
	if _, untyped := edited.object.(runtime.Unstructured); patch.DropsNulls && (!untyped || !edited.builtIn) {
		result, err := e.throughGoType(edited.object, patch.Result.Encode())
		if err != nil {
			return mergePatch{}, err
		}
		for _, name := range result.differences(edited) {
			if name != "metadata" && slices.Contains(changed, name) {
				return mergePatch{}, fmt.Errorf("%s holds a null, which a merge patch cannot store; remove the null, or update without a patch", name)
			}
		}
	}

	if version := base.object.GetResourceVersion(); version != "" { // a plain fake has none
		quoted, _ := json.Marshal(version)
		patch.Body.Edit("metadata", func(metadata jsondiff.Object) { metadata["resourceVersion"] = quoted })
	}
	return mergePatch{body: patch.Body.Encode(), needsLiveBase: patch.OverwritesUnseen}, nil
}

// blankAt returns how sample's Go type encodes an empty object at path.
func (e *endpoint) blankAt(sample Object, path []string) jsondiff.Value {
	value := jsondiff.Object{}.Encode()
	for _, key := range slices.Backward(path) {
		value = jsondiff.Object{key: value}.Encode()
	}
	blank, err := e.throughGoType(sample, value)
	if err != nil {
		return nil
	}
	value = blank.sections[path[0]]
	for _, key := range path[1:] {
		value = value.Members()[key]
	}
	return value
}

func (e *endpoint) throughGoType(sample Object, data jsondiff.Value) (snapshot, error) {
	obj, err := decodeLike(sample, data)
	if err != nil {
		return snapshot{}, err
	}
	return e.snapshot(obj)
}
