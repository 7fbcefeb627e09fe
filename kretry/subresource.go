package kretry

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// A subresource that is not served answers with the same 404 as an object that
// does not exist. Only another read tells them apart.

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
	return outcome{err: c.noSubresource()}
}

// explainMissingSubresource ends an attempt whose write drew a 404.
func (c *call) explainMissingSubresource(ctx context.Context, began time.Time) outcome {
	read := c.read(ctx, began)
	if read.err != nil {
		return c.readFailed(ctx, read)
	}
	if err := c.admit(read.object); err != nil {
		return outcome{err: err}
	}
	return outcome{err: c.noSubresource()}
}

func (c *call) noSubresource() *callError {
	cure := "check that this version of the server offers it"
	switch c.subresource {
	case statusSubresource:
		cure = "add subresources.status to the CRD (+kubebuilder:subresource:status), or store status with a plain update"
	case "scale":
		cure = "add subresources.scale to the CRD (+kubebuilder:subresource:scale)"
	}
	return failed(ReasonNoSubresource, ErrNoSubresource, fmt.Errorf("the object exists but /%s does not; %s", c.subresource, cure))
}
