package kretrytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// apply leaves the merge to the tracker, which alone knows the kind's schema, and
// then treats the result like any other write. The tracker stores what it merges,
// so that is undone unless the write stands.
func (s *Server) apply(req request, action clienttesting.PatchActionImpl) (answer kretry.Object, err error) {
	config := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(action.Patch, &config.Object); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch is not a YAML object: %v", err))
	}
	config.SetName(req.at.name)
	old, err := s.load(req.at)
	creates := apierrors.IsNotFound(err) && (req.subresource == "" || req.at.createsOnUpdate())
	switch {
	case err != nil && !creates:
		return nil, err
	case creates && config.GetUID() != "":
		return nil, wrongUID(req.at, config.GetUID())
	case !creates && req.subresource == scaleSubresource: // with no regard to who owns the replicas
		patch, _ := config.MarshalJSON() // It has just been decoded.
		return s.patchLoaded(req, old, types.MergePatchType, patch)
	}
	dropIgnoredSections(req, config, creates)
	opts := action.PatchOptions
	if req.subresource != "" {
		// The tracker knows no subresources. Under one name, a manager's apply of
		// the status would give up its fields of the spec, and the reverse.
		opts.FieldManager += "/" + req.subresource
	}
	before := s.collection(req.at.resource).entries[req.at].tracked
	if err := s.tracker.Apply(req.at.resource, config, req.at.namespace, opts); err != nil {
		return nil, err
	}
	merged, err := s.tracker.Get(req.at.resource, req.at.namespace, req.at.name)
	if err != nil {
		return nil, err
	}
	applied := merged.(kretry.Object)
	// Only the request's UID and version are preconditions. Those that the merge
	// took from the tracker may be older than what the Server gave out.
	applied.SetUID(config.GetUID())
	applied.SetResourceVersion(config.GetResourceVersion())
	answer, err = s.write(req, old, applied)
	if s.lastWritten == nil {
		err = cmp.Or(s.restore(req.at, before), err)
	}
	return answer, err
}

// dropIgnoredSections removes what the request cannot change from config, so that
// its field manager does not come to own it.
func dropIgnoredSections(req request, config *unstructured.Unstructured, creates bool) {
	switch {
	case req.subresource == "status" && !creates:
		maps.DeleteFunc(config.Object, func(section string, _ any) bool {
			return !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, section)
		})
	case !creates || !req.at.createKeepsStatus():
		delete(config.Object, "status")
	}
}

// restore undoes an apply in the tracker. obj is what was there before, or nil.
func (s *Server) restore(at location, obj kretry.Object) error {
	if obj == nil {
		return s.tracker.Delete(at.resource, at.namespace, at.name)
	}
	if err := s.tracker.Update(at.resource, clone(obj), at.namespace); err != nil {
		return err
	}
	if restored, err := s.tracker.Get(at.resource, at.namespace, at.name); err != nil || sameExcept(restored.(kretry.Object), obj) {
		return err
	}
	// The tracker recorded that update in managedFields. Only Add leaves them alone.
	return cmp.Or(s.tracker.Delete(at.resource, at.namespace, at.name), s.tracker.Add(obj))
}
