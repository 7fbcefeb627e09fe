package kretrytest

import (
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"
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
	if req.at.name == "" && sent.GetGenerateName() != "" {
		req.at.name = s.freeName(req.at, sent.GetGenerateName())
		sent.SetName(req.at.name)
	}
	switch _, err := s.load(req.at); {
	case req.at.name == "":
		return nil, invalid(req.at, sent, field.Required(metadataPath.Child("name"), "give a name or a generateName"))
	case sent.GetResourceVersion() != "":
		// A server's storage layer refuses this, with a status that has no reason.
		return nil, refusal(http.StatusInternalServerError, "", "a new object must not have a resourceVersion")
	case err == nil:
		return nil, apierrors.NewAlreadyExists(req.at.resource.GroupResource(), req.at.name)
	}
	return s.write(req, nil, sent)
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

func (s *Server) update(req request, sent kretry.Object) (kretry.Object, error) {
	old, err := s.loadAfterFault(req.at, rivalWrite, forcedConflict)
	creates := apierrors.IsNotFound(err) && req.at.createsOnUpdate()
	switch {
	case err != nil && !creates:
		return nil, err
	case sent.GetUID() != "" && (creates || sent.GetUID() != old.GetUID()):
		return nil, wrongUID(req.at, sent.GetUID())
	case !creates && !hasVersion(sent) && req.subresource != scaleSubresource && req.at.needsVersion():
		return nil, invalid(req.at, old, field.Required(metadataPath.Child("resourceVersion"), "an update of this kind needs one"))
	}
	return s.write(req, old, sent)
}

// write ends every create, update, patch and apply. It stores the parts of sent that
// the request can change in old, which is nil if there is no such object yet.
func (s *Server) write(req request, old, sent kretry.Object) (kretry.Object, error) {
	if err := checkIdentity(req.at, old, sent); err != nil {
		return nil, err
	}
	next, err := merge(req, old, sent)
	if err != nil {
		return nil, err
	}
	next = withoutStringData(req.at, next)
	if old == nil {
		initSystemFields(req.at, next)
	} else {
		keepSystemFields(req, old, next)
		err = validateMetadataUpdate(req.at, old, next)
	}
	switch {
	case err != nil || req.dryRun:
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

func (req request) writesStatus() bool {
	return req.subresource == "status" || req.subresource == "approval"
}

// merge returns the object that results when sent is written over old.
func merge(req request, old, sent kretry.Object) (kretry.Object, error) {
	switch {
	case old == nil && req.at.createKeepsStatus():
	case old == nil || req.subresource == "":
		return withSectionsOf(sent, old, "status")
	case req.subresource == scaleSubresource:
		return withReplicasOf(old, sent)
	case req.writesStatus():
		return mergeStatus(req.at, old, sent)
	}
	return withSectionsOf(sent, nil)
}

func mergeStatus(at location, old, sent kretry.Object) (kretry.Object, error) {
	switch {
	case !at.statusWritesMetadata():
		old = clone(old)
		old.SetManagedFields(sent.GetManagedFields())
		return withSectionsOf(old, sent, "status")
	case at.isIn("deployments"):
		sent.SetLabels(old.GetLabels())
	case at.isIn("pods"):
		sent.SetOwnerReferences(old.GetOwnerReferences())
	}
	return withSectionsOf(old, sent, "status", "metadata")
}
