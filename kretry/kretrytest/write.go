package kretrytest

import (
	"cmp"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

// request is what a create, an update and a patch have in common.
type request struct {
	at           location
	subresource  string
	dryRun       bool
	fieldManager string
}

func newRequest(action clienttesting.Action, name string, dryRun []string, fieldManager string) request {
	return request{locate(action, name), action.GetSubresource(), len(dryRun) > 0, fieldManager}
}

func (s *Server) create(req request, sent kretry.Object) (kretry.Object, error) {
	if req.at.name == "" {
		if sent.GetGenerateName() == "" {
			return nil, invalid(req.at, sent, field.Required(metadataPath.Child("name"), "give a name or a generateName"))
		}
		req.at.name = s.freeName(req.at, sent.GetGenerateName())
		sent.SetName(req.at.name)
	}
	if sent.GetResourceVersion() != "" {
		// A server's storage layer refuses this, with a status that has no reason.
		return nil, refusal(http.StatusInternalServerError, "", "a new object must not have a resourceVersion")
	}
	if _, err := s.load(req.at); err == nil {
		return nil, apierrors.NewAlreadyExists(req.at.resource.GroupResource(), req.at.name)
	}
	return s.insert(req, sent)
}

// freeName adds a random suffix to prefix, and tries another if that name is taken.
func (s *Server) freeName(at location, prefix string) string {
	const suffixLength, maxLength = 5, 63
	for {
		at.name = prefix[:min(len(prefix), maxLength-suffixLength)] + rand.String(suffixLength)
		if _, err := s.load(at); err != nil {
			return at.name
		}
	}
}

// insert stores a new object, with the metadata that only a server sets.
func (s *Server) insert(req request, sent kretry.Object) (kretry.Object, error) {
	if err := checkLocation(req.at, sent); err != nil {
		return nil, err
	}
	var statusSource kretry.Object
	if req.at.createKeepsStatus() {
		statusSource = sent
	}
	obj, err := withSectionsOf(sent, statusSource, "status")
	if err != nil {
		return nil, err
	}
	obj = withoutStringData(req.at, obj)
	obj.SetUID(uuid.NewUUID())
	obj.SetResourceVersion("")
	obj.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetGeneration(cmp.Or(req.at.firstGeneration(), obj.GetGeneration()))
	if req.dryRun {
		return obj, nil
	}
	return s.save(req.at, obj, req.fieldManager)
}

func (s *Server) update(req request, sent kretry.Object) (kretry.Object, error) {
	old, err := s.loadAfterFault(req.at, rivalWrite, forcedConflict)
	creates := apierrors.IsNotFound(err) && req.at.createsOnUpdate()
	switch {
	case err != nil && !creates:
		return nil, err
	case sent.GetUID() != "" && (creates || sent.GetUID() != old.GetUID()):
		return nil, wrongUID(req.at, sent.GetUID())
	case creates:
		return s.insert(req, sent)
	case !hasVersion(sent) && req.subresource != scaleSubresource && req.at.needsVersion():
		return nil, invalid(req.at, old, field.Required(metadataPath.Child("resourceVersion"), "an update of this kind needs one"))
	}
	return s.replace(req, old, sent)
}

// replace stores the parts of sent that the request's subresource can change.
func (s *Server) replace(req request, old, sent kretry.Object) (kretry.Object, error) {
	if err := checkLocation(req.at, sent); err != nil {
		return nil, err
	}
	if hasVersion(sent) && sent.GetResourceVersion() != old.GetResourceVersion() {
		return nil, wrongVersion(req.at, sent.GetResourceVersion(), old)
	}
	next, err := merge(req, old, sent)
	if err != nil {
		return nil, err
	}
	next = withoutStringData(req.at, next)
	keepSystemFields(old, next)
	if errs := validateMetadataUpdate(old, next); len(errs) > 0 {
		return nil, invalid(req.at, old, errs...)
	}
	switch {
	case req.dryRun:
	case readyForRemoval(next):
		err = s.remove(req.at)
	case !sameExcept(old, next):
		next, err = s.save(req.at, next, req.fieldManager)
	}
	if err != nil {
		return nil, err
	}
	return asSubresource(next, req.subresource)
}

// merge returns the object that results when sent is written over old.
func merge(req request, old, sent kretry.Object) (next kretry.Object, err error) {
	switch req.subresource {
	case "status", "approval":
		return mergeStatus(req.at, old, sent)
	case "":
		next, err = withSectionsOf(sent, old, "status")
	case scaleSubresource:
		next, err = withReplicasOf(old, sent)
	default:
		next, err = withSectionsOf(sent, nil)
	}
	if err == nil {
		next.SetGeneration(nextGeneration(req.at, old, next))
	}
	return next, err
}

func mergeStatus(at location, old, sent kretry.Object) (kretry.Object, error) {
	taken := []string{"status"}
	if at.statusWritesMetadata() {
		taken = append(taken, "metadata")
	}
	next, err := withSectionsOf(old, sent, taken...)
	if err != nil {
		return nil, err
	}
	next.SetGeneration(old.GetGeneration())
	next.SetManagedFields(sent.GetManagedFields())
	switch {
	case at.isIn("deployments"):
		next.SetLabels(old.GetLabels())
	case at.isIn("pods"):
		next.SetOwnerReferences(old.GetOwnerReferences())
	}
	return next, nil
}
