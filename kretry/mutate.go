package kretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// runMutate runs mutate on obj. skipped says that it returned ErrSkip.
func (c *call) runMutate(ctx context.Context, obj Object) (skipped bool, failure *callError) {
	if ctx.Err() != nil {
		return false, canceled(ctx, nil)
	}
	c.expectMutate(c.firstRun)
	began := time.Now()
	err := c.mutate(obj)
	if c.firstRun == 0 {
		c.firstRun = time.Since(began)
	}
	switch {
	case errors.Is(err, ErrIdentityChanged) && !errors.As(err, new(*callError)):
		return false, failed(ReasonIdentityChanged, nil, err) // an older adapter's own check
	case err != nil && slices.ContainsFunc(separate(err), func(part error) bool { return !errors.Is(part, ErrSkip) }):
		return false, failed(ReasonMutateFailed, nil, err)
	case ctx.Err() != nil:
		return false, canceled(ctx, nil)
	}
	return err != nil, nil
}

// edit runs mutate on a copy of base. It returns nil, nil if mutate returns ErrSkip.
func (c *call) edit(ctx context.Context, base snapshot) (*snapshot, *callError) {
	obj := deepCopy(base.object)
	if skipped, failure := c.runMutate(ctx, obj); skipped || failure != nil {
		return nil, failure
	}
	return c.checkEdited(base.object, obj)
}

// checkEdited returns a snapshot of what mutate made of base, if that can be sent.
func (c *call) checkEdited(base, obj Object) (*snapshot, *callError) {
	obj, err := normalized(obj)
	if err != nil {
		return nil, notSendable(err)
	}
	if field := c.changedIdentity(base, obj); field != "" {
		return nil, failed(ReasonIdentityChanged, ErrIdentityChanged,
			fmt.Errorf("%s differs; set the fields that you own rather than assigning the whole object or its metadata", field))
	}
	edited, err := c.snapshot(obj)
	if err != nil {
		return nil, notSendable(err)
	}
	return &edited, nil
}

// needsWrite is false if edited is nil, or would store nothing new.
func (c *call) needsWrite(base snapshot, edited *snapshot) bool {
	return edited != nil && (c.alwaysWrite || len(base.differences(*edited)) > 0)
}

// normalized turns values in an unstructured object that clients accept but
// DeepCopy panics on, such as an int or a []string, into JSON's own.
func normalized(obj Object) (Object, error) {
	if _, ok := obj.(runtime.Unstructured); !ok {
		return obj, nil
	}
	data, err := encode(obj)
	if err != nil {
		return nil, err
	}
	return decodeLike(obj, data)
}

func (c *call) changedIdentity(base, edited Object) string {
	// The server checks a new object's namespace against the client's.
	namespaceIsOpen := c.namespaceUnknown && base.GetNamespace() == ""
	// A client may take the URL from an unstructured object's kind.
	_, isUnstructured := base.(runtime.Unstructured)
	kind := base.GetObjectKind().GroupVersionKind
	switch {
	case edited.GetName() != base.GetName():
		return "metadata.name"
	case edited.GetNamespace() != base.GetNamespace() && !namespaceIsOpen:
		return "metadata.namespace"
	case edited.GetUID() != base.GetUID():
		return "metadata.uid"
	case edited.GetResourceVersion() != base.GetResourceVersion():
		return "metadata.resourceVersion"
	case isUnstructured && kind().Kind != "" && edited.GetObjectKind().GroupVersionKind() != kind():
		return "apiVersion or kind"
	}
	return ""
}
