package kretry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

const secret = "s3cr3t"

func updateWith(prepare func(*fixture), opts ...kretry.CallOption) func(*fixture) error {
	return func(f *fixture) error {
		prepare(f)
		_, err := f.update(add(secret), opts...)
		return err
	}
}

func mutateWith(mutate func(*appsv1.Deployment) error) func(*fixture) error {
	return func(f *fixture) error {
		_, err := f.update(mutate)
		return err
	}
}

// errorOf returns the error of an update of a new fixture.
func errorOf(t *testing.T, prepare func(*fixture), opts ...kretry.CallOption) (err error) {
	withFixture(t, func(_ *testing.T, f *fixture) { err = updateWith(prepare, opts...)(f) })
	return err
}

func loseTheReply(f *fixture) { f.writes.next = []hook{loseReply} }

func TestOtherPackagesErrorsAreJudgedByStatus(t *testing.T) {
	for _, tc := range []struct {
		err       error
		reason    kretry.Reason
		retryable bool
		delay     time.Duration
	}{
		{nil, kretry.ReasonNone, false, 0},
		{errConflict, kretry.ReasonConflict, true, 0},
		{apierrors.NewTooManyRequests("", 7), kretry.ReasonThrottled, true, 7 * time.Second},
		{errNotFound, kretry.ReasonRejected, false, 0},
		{apierrors.NewAlreadyExists(resource, name), kretry.ReasonRejected, false, 0},
		{errForbidden, kretry.ReasonRejected, false, 0},
		{apierrors.NewTimeoutError("", 7), kretry.ReasonOther, false, 0},
		{context.DeadlineExceeded, kretry.ReasonCanceled, false, 0},
	} {
		wantReason(t, tc.err, tc.reason)
		if delay, retryable := kretry.RetryAfter(tc.err); delay != tc.delay || retryable != tc.retryable {
			t.Errorf("RetryAfter(%v) = %v, %v", tc.err, delay, retryable)
		}
	}
}

func TestAHiddenCauseStillMatchesErrorsIs(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.writes.next = []hook{loseReply, fail(errForbidden)}
		if _, err := f.update(add("a")); !errors.Is(err, errForbidden) || apierrors.IsForbidden(err) {
			t.Errorf("want errors.Is but no predicate to match: %v", err)
		}
	})
}

func TestOneOfSeveralErrorsDoesNotSpeakForTheRest(t *testing.T) {
	gone := errorOf(t, (*fixture).delete)
	replaced := errorOf(t, func(f *fixture) { f.writes.next = []hook{after(f.recreate, pass)} })
	conflict := errorOf(t, func(f *fixture) { f.writes.always = fail(errConflict) })
	unknown := errorOf(t, loseTheReply)
	idempotent := errorOf(t, func(f *fixture) { f.writes.always = fail(errInternal) }, kretry.Idempotent())
	for _, tc := range []struct {
		parts           []error
		reason          kretry.Reason
		gone, retryable bool
	}{
		{[]error{gone, gone}, kretry.ReasonGone, true, false},
		{[]error{gone, replaced}, kretry.ReasonOther, true, false},
		{[]error{gone, errFromMutate}, kretry.ReasonOther, false, false},
		{[]error{gone, errNotFound}, kretry.ReasonOther, false, false},
		{[]error{conflict, errConflict}, kretry.ReasonConflict, false, true},
		{[]error{conflict, errFromMutate}, kretry.ReasonOther, false, false},
		{[]error{idempotent, unknown}, kretry.ReasonOutcomeUnknown, false, false},
	} {
		for _, err := range []error{fmt.Errorf("wrapped: %w", errors.Join(tc.parts...)), utilerrors.NewAggregate(tc.parts)} {
			wantReason(t, err, tc.reason)
			if _, retryable := kretry.RetryAfter(err); kretry.IsGone(err) != tc.gone || retryable != tc.retryable {
				t.Errorf("IsGone = %v and RetryAfter = %v for: %v", kretry.IsGone(err), retryable, err)
			}
		}
	}
	if kretry.IsGone(nil) || kretry.IsGone(errNotFound) {
		t.Error("only a call's own error can say that its object is gone")
	}
}
