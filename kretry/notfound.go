package kretry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A subresource that is not served, and a webhook whose own lookup failed, answer
// with the same 404 as an object that does not exist. Only another read tells
// them apart.

// readFailed ends an attempt whose read failed.
func (c *call) readFailed(ctx context.Context, read reply) outcome {
	if c.getParent == nil || classify(readRequest, read.err) != ReasonGone {
		return c.judge(ctx, readRequest, read, 0)
	}
	began := time.Now()
	parent := c.readWith(ctx, began, c.getParent)
	switch {
	case statusCode(parent.err) == http.StatusForbidden:
		// A role may allow the subresource without its parent.
		return c.judge(ctx, readRequest, read, 0)
	case parent.err != nil:
		return c.judge(ctx, readRequest, parent, 0)
	}
	if err := c.admit(parent.object); err != nil {
		return outcome{err: err}
	}
	// If the object was created between the two reads, the first 404 was true.
	switch again := c.read(ctx, began); {
	case again.err == nil:
		return c.judge(ctx, readRequest, read, 0)
	case classify(readRequest, again.err) != ReasonGone:
		return c.judge(ctx, readRequest, again, 0)
	}
	return outcome{err: c.noSubresource(read.err)}
}

// explainNotFound ends an attempt whose write drew a 404.
func (c *call) explainNotFound(ctx context.Context, w *write, refused reply) outcome {
	read := c.read(ctx, w.began)
	if read.err != nil {
		return c.readFailed(ctx, read)
	}
	if err := c.admit(read.object); err != nil {
		return outcome{err: err}
	}
	switch {
	case read.object.GetUID() != w.base.GetUID():
		return c.judge(ctx, updateRequest, refused, 0) // a CreateOrUpdate lost a race
	case c.subresource != "" && !namesAnother(refused.err, c.name):
		return outcome{err: c.noSubresource(refused.err)}
	}
	return c.judgeAs(ctx, updateRequest, ReasonRejected, refused, 0)
}

func namesAnother(err error, name string) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name != "" && details.Name != name
}

func (c *call) noSubresource(answer error) *callError {
	cure := "check that this version of the server offers it"
	switch c.subresource {
	case statusSubresource:
		cure = "add subresources.status to the CRD (+kubebuilder:subresource:status), or store status with a plain update"
	case "scale":
		cure = "add subresources.scale to the CRD (+kubebuilder:subresource:scale)"
	}
	return failed(ReasonNoSubresource, ErrNoSubresource,
		fmt.Errorf("the object exists, but /%s answered %q; %s", c.subresource, answer.Error(), cure))
}
