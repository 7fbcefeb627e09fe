package kretry

import (
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/retry-gen/retry-gen/kretry/internal/jsonform"
)

var errNoPatch = errors.New("cannot express the change as a patch")

// mergePatch returns the patch from base to edited, conditional on base's
// resourceVersion. Sections that did not change are not even serialized.
func mergePatch(base, edited Object) ([]byte, error) {
	before, after := jsonform.Of(base), jsonform.Of(edited)
	after.RestoreZeroed(before)
	changed := before.Changed(after, func(string) bool { return true })
	beforeJSON, err := before.Marshal(changed)
	if err != nil {
		return nil, err
	}
	afterJSON, err := after.Marshal(changed)
	if err != nil {
		return nil, err
	}
	// v5 keeps 64-bit integers, which the version that client-go uses rounds.
	patch, err := jsonpatch.CreateMergePatch(beforeJSON, afterJSON)
	if err != nil {
		return nil, err
	}
	if base.GetResourceVersion() == "" {
		return patch, nil // a plain fake
	}
	condition, err := json.Marshal(map[string]map[string]string{"metadata": {"resourceVersion": base.GetResourceVersion()}})
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergeMergePatches(patch, condition)
}
