package kretrytest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/retry-gen/retry-gen/kretry"
)

var metadataPath = field.NewPath("metadata")

// initSystemFields gives a new object the metadata that only a server sets.
func initSystemFields(at location, obj kretry.Object) {
	obj.SetUID(uuid.NewUUID())
	obj.SetResourceVersion("")
	obj.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetGeneration(cmp.Or(at.firstGeneration(), obj.GetGeneration()))
}

// keepSystemFields gives next the metadata of old that a client cannot change, or
// need not send.
func keepSystemFields(req request, old, next kretry.Object) {
	next.SetGeneration(old.GetGeneration())
	if !req.writesStatus() {
		next.SetGeneration(nextGeneration(req.at, old, next))
	}
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	if next.GetUID() == "" {
		next.SetUID(old.GetUID())
	}
	if len(next.GetManagedFields()) == 0 {
		next.SetManagedFields(old.GetManagedFields())
	}
	if old.GetDeletionTimestamp() != nil {
		next.SetDeletionTimestamp(old.GetDeletionTimestamp())
	}
	if next.GetDeletionGracePeriodSeconds() == nil {
		next.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
}

// validateMetadataUpdate checks what guards an object's identity and deletion. The
// rest of a server's checks would refuse the shortcuts that fixtures take, such as
// an owner without a UID.
func validateMetadataUpdate(at location, old, next kretry.Object) error {
	errs := slices.Concat(
		validation.ValidateImmutableField(next.GetUID(), old.GetUID(), metadataPath.Child("uid")),
		validation.ValidateImmutableField(next.GetDeletionTimestamp(), old.GetDeletionTimestamp(), metadataPath.Child("deletionTimestamp")),
		validation.ValidateImmutableField(next.GetDeletionGracePeriodSeconds(), old.GetDeletionGracePeriodSeconds(), metadataPath.Child("deletionGracePeriodSeconds")),
	)
	if old.GetDeletionTimestamp() != nil {
		errs = append(errs, validation.ValidateNoNewFinalizers(next.GetFinalizers(), old.GetFinalizers(), metadataPath.Child("finalizers"))...)
	}
	if len(errs) > 0 {
		return invalid(at, old, errs...)
	}
	return nil
}

// hasVersion reports whether a write of sent depends on its resourceVersion.
func hasVersion(sent kretry.Object) bool {
	return sent.GetResourceVersion() != "" && sent.GetResourceVersion() != "0"
}

// checkIdentity refuses an object that names another, or another version of old. It
// fills in the namespace.
func checkIdentity(at location, old, sent kretry.Object) error {
	if sent.GetNamespace() == "" {
		sent.SetNamespace(at.namespace)
	}
	if sent.GetNamespace() != at.namespace || sent.GetName() != at.name {
		return apierrors.NewBadRequest(fmt.Sprintf("the request is for %q in namespace %q, but the object is %q in %q",
			at.name, at.namespace, sent.GetName(), sent.GetNamespace()))
	}
	if old != nil && hasVersion(sent) && sent.GetResourceVersion() != old.GetResourceVersion() {
		return wrongVersion(at, sent.GetResourceVersion(), old)
	}
	return nil
}

func wrongUID(at location, uid types.UID) error {
	return conflict(at, fmt.Sprintf("the request is for UID %q, but no object of that name has it", uid))
}

func wrongVersion(at location, version string, stored kretry.Object) error {
	return conflict(at, fmt.Sprintf("the request is for resourceVersion %q, but the object has %s", version, stored.GetResourceVersion()))
}

func conflict(at location, why string) error {
	return apierrors.NewConflict(at.resource.GroupResource(), at.name, errors.New(why))
}

// refusal is an error with empty details, which a server gives if it blames no object.
func refusal(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message, Details: &metav1.StatusDetails{},
	}}
}

func invalid(at location, obj kretry.Object, errs ...*field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: at.resource.Group, Kind: reflect.TypeOf(obj).Elem().Name()}, at.name, errs)
}
