package kretry_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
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

func createOrUpdateWith(prepare func(*fixture)) func(*fixture) error {
	return func(f *fixture) error {
		prepare(f)
		_, err := kretry.CreateOrUpdate(f.t.Context(), f, name, add(secret))
		return err
	}
}

func mutateWith(mutate func(*appsv1.Deployment) error) func(*fixture) error {
	return func(f *fixture) error {
		_, err := f.update(mutate)
		return err
	}
}

func cancelDuring(requests func(*fixture) *hooks) func(*fixture) error {
	return func(f *fixture) error {
		ctx, cancel := context.WithCancel(f.t.Context())
		defer cancel()
		requests(f).always = after(cancel, fail(context.Canceled))
		_, err := kretry.Update(ctx, f, name, add(secret))
		return err
	}
}

// situations are keyed by the first column of the matrix in docs/promise.md.
var situations = map[string]func(*fixture) error{
	"conflicts until a limit":                   updateWith(func(f *fixture) { f.writes.always = fail(errConflict) }),
	"429 until a limit":                         updateWith(func(f *fixture) { f.writes.always = fail(apierrors.NewTooManyRequests("injected", 1)) }),
	"reads kept failing with 500":               updateWith(func(f *fixture) { f.reads.always = fail(errInternal) }),
	"creates kept losing the race":              createOrUpdateWith(func(f *fixture) { f.reads.always = fail(errNotFound) }),
	"deletions kept undoing a create-or-update": createOrUpdateWith(func(f *fixture) { f.writes.always = after(f.recreate, fail(errNotFound)) }),
	"a webhook stayed down": updateWith(func(f *fixture) {
		f.writes.always = fail(apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com": connection refused`)))
	}),
	"IfUnchanged met a change": func(f *fixture) error { return updateWith((*fixture).rival, kretry.IfUnchanged(f.live()))(f) },
	"the path is not served": updateWith(func(f *fixture) {
		f.reads.always = fail(apierrors.NewGenericServerResponse(404, "get", resource, name, "404 page not found", 0, true))
	}),
	"the object is missing":   updateWith((*fixture).delete),
	"the object was replaced": updateWith(func(f *fixture) { f.writes.next = []hook{after(f.recreate, pass)} }),
	"a create found no namespace": createOrUpdateWith(func(f *fixture) {
		f.delete()
		f.writes.always = fail(apierrors.NewNotFound(corev1.Resource("namespaces"), namespace))
	}),
	"a webhook answered 404":       updateWith(func(f *fixture) { f.writes.always = fail(errFromWebhook) }),
	"the server refused the write": updateWith(func(f *fixture) { f.writes.always = fail(errInvalid) }),
	"the subresource is not served": func(f *fixture) error {
		f.writes.always = fail(errNotFound)
		_, err := kretry.UpdateStatus(f.t.Context(), f, name, add(secret))
		return err
	},
	"a reply was lost, then a 409":               updateWith(func(f *fixture) { f.writes.next = []hook{loseReply} }),
	"a reply was lost, then a 404":               updateWith(func(f *fixture) { f.writes.next = []hook{loseReply, after(f.delete, pass)} }),
	"every resend drew a 500":                    updateWith(func(f *fixture) { f.writes.always = fail(errInternal) }),
	"every resend drew a 500, with Idempotent()": updateWith(func(f *fixture) { f.writes.always = fail(errInternal) }, kretry.Idempotent()),
	"the context ended during a write":           cancelDuring(func(f *fixture) *hooks { return &f.writes }),
	"the context ended at another time":          cancelDuring(func(f *fixture) *hooks { return &f.reads }),
	"part of the change was dropped": mutateWith(func(d *appsv1.Deployment) error {
		d.Status.Conditions = []appsv1.DeploymentCondition{{Message: secret}}
		return nil
	}),
	"the generation changed": updateWith((*fixture).rival, kretry.WithGeneration(1)),
	"mutate changed the identity": mutateWith(func(d *appsv1.Deployment) error {
		d.Name = secret
		return nil
	}),
	"mutate returned a NotFound": mutateWith(returning(errNotFound)),
	"mutate returned a Conflict": mutateWith(returning(errConflict)),
	"an option cannot work":      updateWith(func(*fixture) {}, kretry.WithMaxAttempts(-1)),
}

var sentinels = map[string]error{
	"ErrExhausted": kretry.ErrExhausted, "ErrOutcomeUnknown": kretry.ErrOutcomeUnknown, "ErrPartialWrite": kretry.ErrPartialWrite,
	"ErrReplaced": kretry.ErrReplaced, "ErrGenerationChanged": kretry.ErrGenerationChanged, "ErrIdentityChanged": kretry.ErrIdentityChanged,
	"ErrNoSubresource": kretry.ErrNoSubresource, "ErrInvalidOption": kretry.ErrInvalidOption, "ErrSkip": kretry.ErrSkip,
	"context.Canceled": context.Canceled,
}

var predicates = map[string]func(error) bool{
	"IsConflict": apierrors.IsConflict, "IsNotFound": apierrors.IsNotFound, "IsAlreadyExists": apierrors.IsAlreadyExists,
	"IsTooManyRequests": apierrors.IsTooManyRequests, "IsInvalid": apierrors.IsInvalid, "IsInternalError": apierrors.IsInternalError,
}

func documentedMatrix(t *testing.T) (rows [][]string) {
	page, err := os.ReadFile("../docs/promise.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(page), "`", "")) {
		if cells := regexp.MustCompile(`\s*\|\s*`).Split(line, -1); len(cells) == 8 {
			rows = append(rows, cells[1:7])
		}
	}
	return rows[2:]
}

func TestErrorsMatchTheDocumentedMatrix(t *testing.T) {
	rows := documentedMatrix(t)
	if len(rows) != len(situations) {
		t.Errorf("the docs have %d rows for %d situations", len(rows), len(situations))
	}
	for _, row := range rows {
		t.Run(row[0], func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				err := situations[row[0]](f)
				checkRow(t, err, row)
				checkRow(t, fmt.Errorf("wrapped: %w", err), row)
				if message := err.Error(); !strings.Contains(message, `apps/v1.Deployment`) || !strings.Contains(message, `"ns/web"`) ||
					strings.Contains(message, secret) || strings.Contains(message, "\n") {
					t.Errorf("the message should name the object on one line, without its content: %s", message)
				}
			})
		})
	}
}

func checkRow(t *testing.T, err error, row []string) {
	wantReason(t, err, kretry.Reason(row[1]))
	for label, sentinel := range sentinels {
		if got, want := errors.Is(err, sentinel), slices.Contains(strings.Fields(row[2]), label); got != want {
			t.Errorf("errors.Is(%s) = %v for: %v", label, got, err)
		}
	}
	for label, predicate := range predicates {
		if got := predicate(err); got != (row[3] == label) {
			t.Errorf("%s = %v for: %v", label, got, err)
		}
	}
	var status *apierrors.StatusError
	if got := errors.As(err, &status); got != (row[3] != "") {
		t.Errorf("errors.As(StatusError) = %v for: %v", got, err)
	}
	if got := kretry.IsGone(err); got != (row[4] == "yes") {
		t.Errorf("IsGone = %v for: %v", got, err)
	}
	if _, got := kretry.RetryAfter(err); got != (row[5] == "yes") {
		t.Errorf("RetryAfter = %v for: %v", got, err)
	}
}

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
		{fmt.Errorf("adapter: %w", kretry.ErrInvalidOption), kretry.ReasonInvalidOption, false, 0},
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
	failure := func(situation string) (err error) {
		withFixture(t, func(_ *testing.T, f *fixture) { err = situations[situation](f) })
		return err
	}
	gone, replaced, conflict := failure("the object is missing"), failure("the object was replaced"), failure("conflicts until a limit")
	unknown, idempotent := failure("a reply was lost, then a 409"), failure("every resend drew a 500, with Idempotent()")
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
