package kretry

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// explainNotFound reads again after a 404. A subresource that is not served, and
// a webhook whose own lookup failed, answer as for an object that does not exist.
func (c *call) explainNotFound(ctx context.Context, notFound *outcome) *outcome {
	notFound.unexplained404 = false
	if notFound.request == readRequest {
		return c.explainFailedRead(ctx, notFound)
	}
	read := c.read(ctx)
	if read.err != nil {
		return c.readFailed(read)
	}
	if err := c.checkIdentity(read.object); err != nil {
		return unsent(fromServer, err)
	}
	r := notFound.reply
	switch status := statusOf(r.err); {
	case read.object.GetUID() != c.write.base.object.GetUID():
		r.reason = ReasonGone // a CreateOrUpdate lost a race
	case c.subresource != "" && !fromWebhook(status, c.name):
		return c.noSubresource(r.err)
	default:
		r.reason = ReasonRejected
	}
	return requestFailed(updateRequest, r)
}

// explainFailedRead looks for the parent of a subresource with a type of its own.
func (c *call) explainFailedRead(ctx context.Context, notFound *outcome) *outcome {
	parent := c.readWith(ctx, c.getParent)
	switch {
	case statusOf(parent.err).Code == http.StatusForbidden:
		return notFound // a role may allow the subresource without its parent
	case parent.err != nil:
		return requestFailed(readRequest, parent)
	}
	if err := c.checkIdentity(parent.object); err != nil {
		return unsent(fromServer, err)
	}
	switch again := c.read(ctx); {
	case again.err == nil:
		return notFound // it was true, and the object has been created since
	case statusOf(again.err).Code != http.StatusNotFound:
		return requestFailed(readRequest, again)
	}
	return c.noSubresource(notFound.reply.err)
}

// fromWebhook reports whether a 404 is unlike the server's own for the named object.
func fromWebhook(status metav1.Status, name string) bool {
	namesAnother := status.Details != nil && status.Details.Name != "" && status.Details.Name != name
	return namesAnother || status.Reason != metav1.StatusReasonNotFound || strings.HasPrefix(status.Message, webhookDenial)
}

func (c *call) noSubresource(answer error) *outcome {
	cure := "check that this version of the server offers it"
	switch c.subresource {
	case statusSubresource:
		cure = "add subresources.status to the CRD (+kubebuilder:subresource:status), or store status with a plain update"
	case "scale":
		cure = "add subresources.scale to the CRD (+kubebuilder:subresource:scale)"
	}
	return unsent(fromServer, failed(ReasonNoSubresource, ErrNoSubresource,
		fmt.Errorf("the object exists, but /%s answered %q; %s", c.subresource, answer.Error(), cure)))
}
