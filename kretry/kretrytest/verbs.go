package kretrytest

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry"
)

func (s *Server) create(at slot, sent kretry.Object, opts metav1.CreateOptions) (kretry.Object, error) {
	if sent.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("a new object must not have a resourceVersion")
	}
	obj, err := withStatusOf(sent, nil)
	if err != nil {
		return nil, err
	}
	if at.name == "" && obj.GetGenerateName() != "" {
		at.name = obj.GetGenerateName() + rand.String(5)
		obj.SetName(at.name)
	}
	obj.SetUID(newUID())
	obj.SetGeneration(1)
	obj.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	if _, err := s.load(at); err == nil {
		return nil, apierrors.NewAlreadyExists(at.resource.GroupResource(), at.name)
	}
	if len(opts.DryRun) > 0 {
		return obj, nil
	}
	s.stampVersion(obj)
	if err := s.tracker.Create(at.resource, obj, at.namespace, opts); err != nil {
		return nil, err
	}
	if s.takeFault(obj, true).losesReply {
		return nil, errLostReply
	}
	return s.load(at)
}

func (s *Server) update(at slot, subresource string, old, sent kretry.Object, opts metav1.UpdateOptions) (kretry.Object, error) {
	if err := checkUpdate(at, old, sent); err != nil {
		return nil, err
	}
	var next kretry.Object
	var err error
	switch subresource {
	case "":
		next, err = withStatusOf(sent, old)
	case "status", "approval":
		next, err = withStatusOf(old, sent)
	case scaleSubresource:
		next, err = withReplicasOf(old, sent)
	default:
		next, err = withStatusOf(sent, sent)
	}
	if err != nil {
		return nil, err
	}
	if next, err = s.replace(at, old, next, opts); err != nil || subresource != scaleSubresource {
		return next, err
	}
	return scaleOf(next)
}

// replace stores next, with the metadata that only the server sets.
func (s *Server) replace(at slot, old, next kretry.Object, opts metav1.UpdateOptions) (kretry.Object, error) {
	if next.GetNamespace() == "" {
		next.SetNamespace(at.namespace)
	}
	next.SetUID(old.GetUID())
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	next.SetDeletionTimestamp(old.GetDeletionTimestamp().DeepCopy())
	next.SetGeneration(nextGeneration(old, next))
	switch {
	case len(opts.DryRun) > 0, sameExcept(old, next):
		return next, nil
	case next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0:
		return next, s.tracker.Delete(at.resource, at.namespace, at.name)
	}
	return s.store(at, next, opts)
}

func nextGeneration(old, next kretry.Object) int64 {
	if !sameExcept(old, next, "metadata", "status") {
		return old.GetGeneration() + 1
	}
	return old.GetGeneration()
}

func (s *Server) patch(action clienttesting.PatchActionImpl) (kretry.Object, error) {
	at := slotFor(action, action.Name)
	opts := metav1.UpdateOptions{DryRun: action.PatchOptions.DryRun, FieldManager: action.PatchOptions.FieldManager}
	if action.PatchType == types.ApplyPatchType {
		return s.apply(at, action)
	}
	return s.write(at, func(at slot, old kretry.Object) (kretry.Object, error) {
		base := old.DeepCopyObject().(kretry.Object)
		if action.Subresource == scaleSubresource {
			var err error
			if base, err = scaleOf(old); err != nil {
				return nil, err
			}
		}
		_, patched, err := clienttesting.ObjectReaction(scratchTracker{base: base})(action)
		if err != nil {
			return nil, err
		}
		return s.update(at, action.Subresource, old, patched.(kretry.Object), opts)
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

func (s *Server) apply(at slot, action clienttesting.PatchActionImpl) (kretry.Object, error) {
	if _, _, err := clienttesting.ObjectReaction(s.tracker)(action); err != nil {
		return nil, err
	}
	applied, err := s.load(at)
	if err != nil {
		return nil, err
	}
	return s.store(at, applied, metav1.UpdateOptions{})
}

func (s *Server) delete(at slot, opts metav1.DeleteOptions) error {
	obj, err := s.load(at)
	if err != nil {
		return err
	}
	if p := opts.Preconditions; p != nil {
		if err := checkPreconditions(at, obj, ptr.Deref(p.UID, ""), ptr.Deref(p.ResourceVersion, "")); err != nil {
			return err
		}
	}
	switch {
	case len(opts.DryRun) > 0:
	case len(obj.GetFinalizers()) == 0:
		err = s.tracker.Delete(at.resource, at.namespace, at.name, opts)
	case obj.GetDeletionTimestamp() == nil:
		obj.SetDeletionTimestamp(ptr.To(metav1.Now().Rfc3339Copy()))
		obj.SetGeneration(obj.GetGeneration() + 1)
		_, err = s.store(at, obj, metav1.UpdateOptions{})
	}
	return err
}
