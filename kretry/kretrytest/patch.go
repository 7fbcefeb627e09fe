package kretrytest

import (
	"encoding/json"
	"fmt"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// maxOperations is a server's limit for one JSON patch.
const maxOperations = 10_000

func (s *Server) patch(req request, action clienttesting.PatchActionImpl) (kretry.Object, error) {
	old, err := s.load(req.at)
	if err != nil {
		return nil, err
	}
	if !json.Valid(action.Patch) {
		return nil, apierrors.NewBadRequest("the patch is not valid JSON")
	}
	return s.underFault(req.at, old, func(old kretry.Object) (kretry.Object, error) {
		base, err := asSubresource(clone(old), req.subresource)
		if err != nil {
			return nil, err
		}
		var patched runtime.Object
		if action.PatchType == types.JSONPatchType {
			patched, err = applyJSONPatch(base, action.Patch, s.lacksStatus(req))
		} else if _, patched, err = clienttesting.ObjectReaction(scratchTracker{base: base})(action); err != nil {
			err = undecodable(err)
		}
		if err != nil {
			return nil, err
		}
		return s.replace(req, old, patched.(kretry.Object))
	})
}

// lacksStatus reports whether a server would hold no status, though the Go type may show a blank one.
func (s *Server) lacksStatus(req request) bool {
	return rulesFor(req.at).custom && req.subresource != scaleSubresource && !s.collection(req.at.resource).entries[req.at].hadStatus
}

func applyJSONPatch(base kretry.Object, patch []byte, lacksStatus bool) (kretry.Object, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch is not a list of operations: %v", err))
	}
	if len(operations) > maxOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a JSON patch may have %d operations, but this has %d", maxOperations, len(operations)))
	}
	var stored sections
	if err := convert(base, &stored); err != nil {
		return nil, err
	}
	if lacksStatus {
		delete(stored, "status")
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	if data, err = operations.Apply(data); err != nil {
		return nil, refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, fmt.Sprintf("the patch cannot be applied: %v", err))
	}
	patched := emptyLike(base)
	if err := convert(json.RawMessage(data), patched); err != nil {
		return nil, undecodable(err)
	}
	return patched, nil
}

// undecodable refuses a patch whose result does not fit the kind. Unlike the 422 for
// a patch that does not apply, this one has a cause.
func undecodable(err error) error {
	return apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
}

// scratchTracker has client-go work out a patch's result without storing it.
type scratchTracker struct {
	clienttesting.ObjectTracker
	base runtime.Object
}

func (t scratchTracker) Get(schema.GroupVersionResource, string, string, ...metav1.GetOptions) (runtime.Object, error) {
	return t.base, nil
}

func (scratchTracker) Patch(schema.GroupVersionResource, runtime.Object, string, ...metav1.PatchOptions) error {
	return nil
}
