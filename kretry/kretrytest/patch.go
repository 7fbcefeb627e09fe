package kretrytest

import (
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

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
		_, patched, err := clienttesting.ObjectReaction(scratchTracker{base: base})(action)
		if err != nil {
			// This is how a server answers a JSON patch whose test fails.
			return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
				Message: fmt.Sprintf("the patch cannot be applied: %v", err),
			}}
		}
		return s.replace(req, old, patched.(kretry.Object))
	})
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
