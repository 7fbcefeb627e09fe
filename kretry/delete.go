package kretry

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Deleter is the part of a typed client that [Delete] needs.
type Deleter[T Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error
}

// Delete deletes the named object if check returns nil for it. The request carries the UID
// and the resourceVersion that check saw, and after a conflict check runs again on a live
// read. [ErrSkip] keeps the object. A nil check pins only the UID, which [From] or [WithUID]
// can supply to save the read.
//
// deleted says that this call deleted the object or began to, as finalizers may keep it for a
// while. An object that is missing, replaced or already terminating gives false and no error.
// A terminating one is deleted again only if [WithDeleteOptions] shortens its grace period.
func Delete[T Object](ctx context.Context, client Deleter[T], name string, check func(T) error, opts ...CallOption) (deleted bool, err error) {
	t := bindClient(client, verbDelete, "", nil)
	t.Delete = client.Delete
	return newCall(t, name, mutating(check)).runDelete(ctx, opts)
}

func (c *call) runDelete(ctx context.Context, opts []CallOption) (deleted bool, err error) {
	_, err = c.run(ctx, opts)
	return err == nil && c.report.Written, err
}

// standInForRead lets a delete without a check go out with no read.
func (c *call) standInForRead() {
	if c.verb != verbDelete || c.pinsVersion || c.editor.uid == "" {
		return
	}
	if c.standIn = c.passed; c.passed == nil {
		c.standIn = c.New()
		c.standIn.SetUID(c.editor.uid)
	}
	if c.ownMemory == nil {
		c.Cached = nil // controller-runtime would start to watch the kind
	}
}

func (e *editor) checkDelete(ctx context.Context, base *state) (draft, *failure) {
	if base.object.GetDeletionTimestamp() != nil {
		grace := e.deleteOptions.GracePeriodSeconds
		if grace == nil || *grace >= ptr.Deref(base.object.GetDeletionGracePeriodSeconds(), 0) {
			if e.uid == "" && !base.live {
				return draft{}, readAgain() // the name may have passed to a successor
			}
			e.sawDeletion = true
			return draft{result: base.object}, nil
		}
	}
	if e.change != nil {
		if approved, f := e.run(ctx, base); approved == nil || f != nil {
			return draft{result: base.object}, f
		}
	}
	return draft{write: &write{kind: deleteRequest, base: base}}, nil
}

func (s *live) deleteRequest(w *write) requestFunc {
	opts, obj := s.deleteOptions, w.base.object
	opts.DryRun = s.updateOptions.DryRun
	// A pointer to "" would never hold.
	var preconditions metav1.Preconditions
	if uid := obj.GetUID(); uid != "" {
		preconditions.UID, opts.Preconditions = &uid, &preconditions
	}
	if version := obj.GetResourceVersion(); version != "" && s.pinsVersion {
		preconditions.ResourceVersion, opts.Preconditions = &version, &preconditions
	}
	return func(ctx context.Context, _ metav1.UpdateOptions) (Object, error) {
		return obj, s.Delete(ctx, s.name, opts)
	}
}

// judgeDelete needs no read, since the server checks the preconditions before admission.
func (s *live) judgeDelete(f *failure) *failure {
	switch {
	case f.reason == ReasonGone && fromWebhook(f, s.name):
		return f.as(ReasonRejected, nil, f.cause)
	case f.reason == ReasonConflict && !s.pinsVersion && strings.Contains(f.cause.Error(), "UID in"):
		return f.as(ReasonReplaced, ErrReplaced, f.cause)
	}
	return f
}

// settleDelete takes an object that is gone for no failure. After a lost reply, that or
// a terminating object is the call's own work.
func (c *call) settleDelete(f *failure) *failure {
	if f != nil && !f.isGone() {
		return f
	}
	c.report.Written = c.report.Written || c.history.inDoubt && (f.isGone() || c.editor.sawDeletion)
	return nil
}
