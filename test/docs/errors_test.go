package docs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
)

const secret = "s3cr3t"

var (
	resource    = appsv1.Resource("deployments")
	errConflict = apierrors.NewConflict(resource, "web", errors.New("injected"))
	errNotFound = apierrors.NewNotFound(resource, "web")
	errInternal = apierrors.NewInternalError(errors.New("injected"))
)

// A scriptedCall is a call whose requests fail with the listed errors in turn. The
// last of each list repeats, and context.Canceled also cancels the context.
type scriptedCall struct {
	reads, writes []error
	// recreated gives the object another UID at each read.
	recreated         bool
	status, mayCreate bool
	mutate            func(*appsv1.Deployment) error
	option            kretry.CallOption

	cancel func()
	uid    int
}

func deployment(uid int) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: "web", UID: types.UID(fmt.Sprint("uid-", uid)), ResourceVersion: "1", Generation: 1,
	}}
}

func (s *scriptedCall) answer(script *[]error) (_ *appsv1.Deployment, err error) {
	if len(*script) > 0 {
		err, *script = (*script)[0], (*script)[min(1, len(*script)-1):]
	}
	if errors.Is(err, context.Canceled) {
		s.cancel()
	}
	return deployment(s.uid), err
}

func (s *scriptedCall) run(ctx context.Context) error {
	ctx, s.cancel = context.WithCancel(ctx)
	defer s.cancel()
	write := func(context.Context, *appsv1.Deployment, metav1.UpdateOptions) (*appsv1.Deployment, error) {
		return s.answer(&s.writes)
	}
	binding := kretry.Binding[*appsv1.Deployment]{
		Kind: "apps/v1.Deployment", Namespace: "ns", Update: write, UpdateStatus: write,
		Get: func(context.Context, string, metav1.GetOptions) (*appsv1.Deployment, error) {
			if s.recreated {
				s.uid++
			}
			return s.answer(&s.reads)
		},
		Create: func(context.Context, *appsv1.Deployment, metav1.CreateOptions) (*appsv1.Deployment, error) {
			return s.answer(&s.writes)
		},
	}
	method := binding.UpdateWithRetry
	if s.status {
		method = binding.UpdateStatusWithRetry
	} else if s.mayCreate {
		method = binding.CreateOrUpdateWithRetry
	}
	if s.mutate == nil {
		s.mutate = func(d *appsv1.Deployment) error { d.Spec.Template.Name = secret; return nil }
	}
	if s.option == nil {
		s.option = kretry.WithMaxAttempts(5)
	}
	_, err := method(ctx, "web", s.mutate, s.option)
	return err
}

// situations are keyed by the first column of the table in docs/promise.md.
func situations() map[string]*scriptedCall {
	with := func(errs ...error) []error { return errs }
	earlier := deployment(0)
	earlier.Status.Replicas = 1
	return map[string]*scriptedCall{
		"conflicts until a limit":                    {writes: with(errConflict)},
		"429 until a limit":                          {writes: with(apierrors.NewTooManyRequests("injected", 1))},
		"reads kept failing with 500":                {reads: with(errInternal)},
		"creates kept losing the race":               {mayCreate: true, reads: with(errNotFound), writes: with(apierrors.NewAlreadyExists(resource, "web"))},
		"deletions kept undoing a create-or-update":  {mayCreate: true, recreated: true, writes: with(errNotFound)},
		"a webhook stayed down":                      {writes: with(apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com"`)))},
		"IfUnchanged met a change":                   {option: kretry.IfUnchanged(earlier)},
		"the object is missing":                      {reads: with(errNotFound)},
		"the object was replaced":                    {recreated: true, writes: with(errConflict)},
		"a create found no namespace":                {mayCreate: true, reads: with(errNotFound), writes: with(apierrors.NewNotFound(corev1.Resource("namespaces"), "ns"))},
		"the path is not served":                     {reads: with(apierrors.NewGenericServerResponse(404, "get", resource, "web", "404 page not found", 0, true))},
		"a webhook answered 404":                     {writes: with(apierrors.NewNotFound(schema.GroupResource{Resource: "classes"}, "gold"))},
		"the server refused the write":               {writes: with(apierrors.NewInvalid(schema.GroupKind{Kind: "Deployment"}, "web", nil))},
		"the subresource is not served":              {status: true, writes: with(errNotFound)},
		"a reply was lost, then a 409":               {writes: with(io.ErrUnexpectedEOF, errConflict)},
		"a reply was lost, then a 404":               {writes: with(io.ErrUnexpectedEOF, errNotFound)},
		"every resend drew a 500":                    {writes: with(errInternal)},
		"every resend drew a 500, with Idempotent()": {writes: with(errInternal), option: kretry.Idempotent()},
		"the context ended during a write":           {writes: with(context.Canceled)},
		"the context ended at another time":          {reads: with(context.Canceled)},
		"part of the change was dropped": {mutate: func(d *appsv1.Deployment) error {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Message: secret}}
			return nil
		}},
		"the generation changed":      {option: kretry.WithGeneration(2)},
		"mutate changed the identity": {mutate: func(d *appsv1.Deployment) error { d.Name = secret; return nil }},
		"mutate returned a NotFound":  {mutate: func(*appsv1.Deployment) error { return errNotFound }},
		"mutate returned a Conflict":  {mutate: func(*appsv1.Deployment) error { return errConflict }},
		"an option cannot work":       {option: kretry.WithMaxAttempts(-1)},
	}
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

func TestErrorsMatchTheDocumentedTable(t *testing.T) {
	var rows [][]string
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, "docs/promise.md"), "`", "")) {
		if cells := regexp.MustCompile(`\s*\|\s*`).Split(line, -1); len(cells) == 8 {
			rows = append(rows, cells[1:7])
		}
	}
	calls := situations()
	if rows = rows[2:]; len(rows) != len(calls) {
		t.Errorf("the table has %d rows for %d situations", len(rows), len(calls))
	}
	for _, row := range rows {
		t.Run(row[0], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := calls[row[0]].run(t.Context())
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
	if got := kretry.ReasonFor(err); got != kretry.Reason(row[1]) {
		t.Errorf("ReasonFor = %q for: %v", got, err)
	}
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
