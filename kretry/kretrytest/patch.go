package kretrytest

import (
	"fmt"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// maxOperations is a server's limit for one JSON patch.
const maxOperations = 10_000

func (s *Server) patch(req request, action clienttesting.PatchActionImpl) (kretry.Object, error) {
	if action.PatchType == types.ApplyPatchType {
		return s.apply(req, action)
	}
	old, err := s.loadAfterFault(req.at, rivalWrite, forcedConflict)
	if err != nil {
		return nil, err
	}
	return s.patchLoaded(req, old, action.PatchType, action.Patch)
}

func (s *Server) patchLoaded(req request, old kretry.Object, patchType types.PatchType, patch []byte) (kretry.Object, error) {
	base, err := asSubresource(old, req.subresource)
	if err != nil {
		return nil, err
	}
	var absent []string
	if req.at.isCustom() && req.subresource != scaleSubresource && !s.collection(req.at.resource).entries[req.at].hadStatus {
		absent = []string{"status"} // A server would hold none, though the Go type may show a blank one.
	}
	sent, err := patched(base, patchType, patch, absent...)
	if err != nil {
		return nil, err
	}
	return s.write(req, old, sent)
}

// patched returns what a patch makes of obj, whose absent sections it does not see.
func patched(obj kretry.Object, patchType types.PatchType, patch []byte, absent ...string) (kretry.Object, error) {
	data, err := jsonWithSectionsOf(obj, nil, absent...)
	if err != nil {
		return nil, err
	}
	switch patchType {
	case types.JSONPatchType:
		if data, err = applyJSONPatch(data, patch); err != nil {
			return nil, err
		}
	case types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, patch)
	case types.StrategicMergePatchType:
		data, err = strategicpatch.StrategicMergePatch(data, patch, obj)
	default:
		err = fmt.Errorf("kretrytest does not know the type %q", patchType)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch is malformed: %v", err))
	}
	result, err := decodeAs(obj, data)
	if err != nil {
		// Unlike the 422 for a patch that does not apply, this one has a cause.
		return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
	}
	return result, nil
}

func applyJSONPatch(data, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch is not a list of operations: %v", err))
	}
	if len(operations) > maxOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a JSON patch may have %d operations, but this has %d", maxOperations, len(operations)))
	}
	if data, err = operations.Apply(data); err != nil {
		return nil, refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, fmt.Sprintf("the patch cannot be applied: %v", err))
	}
	return data, nil
}
