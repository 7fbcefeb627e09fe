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
	// call, if not nil, makes the call in place of a generated method.
	call func(context.Context, *scriptedCall) error

	cancel func()
	uid    int
}

func deployment(uid int) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: "web", UID: types.UID(fmt.Sprint("uid-", uid)), ResourceVersion: "2", Generation: 1,
	}, Spec: appsv1.DeploymentSpec{MinReadySeconds: 2}}
}

// outdated returns an earlier version of the object that the server has.
func outdated() *appsv1.Deployment {
	d := deployment(0)
	d.ResourceVersion, d.Spec.MinReadySeconds = "1", 1
	return d
}

func setMinReady(d *appsv1.Deployment) error {
	d.Spec.MinReadySeconds = 3
	return nil
}

func overwriteUnseen(ctx context.Context, s *scriptedCall) error {
	_, err := s.writer(outdated()).Update(ctx, outdated(), setMinReady)
	return err
}

func saveBesideARival(ctx context.Context, s *scriptedCall) error {
	edited := outdated()
	edited.Spec.Template.Name = secret
	_, err := kretry.Save(ctx, s, outdated(), edited)
	return err
}

func adopt(ctx context.Context, s *scriptedCall) error {
	_, err := s.writer(nil).CreateOrUpdate(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web"}}, setMinReady)
	return err
}

func deleteByName(ctx context.Context, s *scriptedCall) error {
	_, err := kretry.Delete(ctx, s, "web", nil)
	return err
}

func editBeforeTheCall(ctx context.Context, s *scriptedCall) error {
	edited := deployment(0)
	edited.Labels = map[string]string{"tier": secret}
	_, err := kretry.InPlace[*appsv1.Deployment]{Binding: s.binding("ns"), Object: edited}.Update(ctx, setMinReady)
	return err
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

func (s *scriptedCall) Get(context.Context, string, metav1.GetOptions) (*appsv1.Deployment, error) {
	if s.recreated {
		s.uid++
	}
	return s.answer(&s.reads)
}

func (s *scriptedCall) Update(context.Context, *appsv1.Deployment, metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return s.answer(&s.writes)
}

func (s *scriptedCall) Create(context.Context, *appsv1.Deployment, metav1.CreateOptions) (*appsv1.Deployment, error) {
	return s.answer(&s.writes)
}

func (s *scriptedCall) Delete(context.Context, string, metav1.DeleteOptions) error {
	_, err := s.answer(&s.writes)
	return err
}

func (s *scriptedCall) Namespace() string { return "ns" }

func (s *scriptedCall) binding(namespace string) kretry.Binding[*appsv1.Deployment] {
	return kretry.Binding[*appsv1.Deployment]{
		Kind: "apps/v1.Deployment", Namespace: namespace, Get: s.Get, Create: s.Create, Update: s.Update, UpdateStatus: s.Update,
	}
}

// writer returns one whose cache holds cached, or nothing if that is nil.
func (s *scriptedCall) writer(cached *appsv1.Deployment) *kretry.Writer[*appsv1.Deployment] {
	return kretry.WriterBinding[*appsv1.Deployment]{Bind: s.binding, Lister: func(_, _ string) (*appsv1.Deployment, error) {
		if cached == nil {
			return nil, errNotFound
		}
		return cached, nil
	}}.NewWriter()
}

func (s *scriptedCall) run(ctx context.Context) error {
	ctx, s.cancel = context.WithCancel(ctx)
	defer s.cancel()
	if s.call != nil {
		return s.call(ctx, s)
	}
	binding := s.binding("ns")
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
func situations() map[string][]*scriptedCall {
	with := func(errs ...error) []error { return errs }
	errExists := apierrors.NewAlreadyExists(resource, "web")
	return map[string][]*scriptedCall{
		"conflicts until a limit":               {{writes: with(errConflict)}, {call: deleteByName, writes: with(errConflict)}},
		"creates kept losing":                   {{mayCreate: true, reads: with(errNotFound), writes: with(errExists)}},
		"deletions kept undoing CreateOrUpdate": {{mayCreate: true, recreated: true, writes: with(errNotFound)}},
		"429 until a limit":                     {{writes: with(apierrors.NewTooManyRequests("injected", 1))}},
		"reads or a webhook kept failing": {
			{reads: with(errInternal)},
			{writes: with(apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com"`)))},
		},
		"a stale decision, or Save or IfUnchanged met a change": {
			{call: overwriteUnseen, writes: with(errConflict, nil)},
			{call: saveBesideARival, writes: with(errConflict, nil)},
			{option: kretry.IfUnchanged(outdated())},
		},
		"the object is missing": {{reads: with(errNotFound)}},
		"it was replaced":       {{recreated: true, writes: with(errConflict)}},
		"any other 404": {
			{mayCreate: true, reads: with(errNotFound), writes: with(apierrors.NewNotFound(corev1.Resource("namespaces"), "ns"))},
			{reads: with(apierrors.NewGenericServerResponse(404, "get", resource, "web", "404 page not found", 0, true))},
			{writes: with(apierrors.NewNotFound(schema.GroupResource{Resource: "classes"}, "gold"))},
		},
		"an invalid object":            {{writes: with(apierrors.NewInvalid(schema.GroupKind{Kind: "Deployment"}, "web", nil))}},
		"a refused adoption":           {{call: adopt, writes: with(errExists, nil)}},
		"no such subresource":          {{status: true, writes: with(errNotFound)}},
		"a lost reply, then a refusal": {{writes: with(io.ErrUnexpectedEOF, errConflict)}, {writes: with(io.ErrUnexpectedEOF, errNotFound)}},
		"every resend failed":          {{writes: with(errInternal)}},
		"the same, with Idempotent() or Delete": {
			{writes: with(errInternal), option: kretry.Idempotent()},
			{call: deleteByName, writes: with(errInternal)},
		},
		"canceled during a write": {{writes: with(context.Canceled)}},
		"canceled otherwise":      {{reads: with(context.Canceled)}},
		"a change was dropped": {{mutate: func(d *appsv1.Deployment) error {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Message: secret}}
			return nil
		}}},
		"the generation changed":      {{option: kretry.WithGeneration(2)}},
		"mutate changed the identity": {{mutate: func(d *appsv1.Deployment) error { d.Name = secret; return nil }}},
		"mutate returned a NotFound":  {{mutate: func(*appsv1.Deployment) error { return errNotFound }}},
		"mutate returned a Conflict":  {{mutate: func(*appsv1.Deployment) error { return errConflict }}},
		"a call that cannot work":     {{option: kretry.WithMaxAttempts(-1)}, {call: editBeforeTheCall}},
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
		if cells := regexp.MustCompile(`\s*\|\s*`).Split(line, -1); len(cells) == 7 {
			rows = append(rows, cells[1:6])
		}
	}
	calls := situations()
	if rows = rows[2:]; len(rows) != len(calls) {
		t.Errorf("the table has %d rows for %d situations", len(rows), len(calls))
	}
	for _, row := range rows {
		if len(calls[row[0]]) == 0 {
			t.Errorf("no situation stands for the row %q", row[0])
		}
		for _, call := range calls[row[0]] {
			t.Run(row[0], func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					err := call.run(t.Context())
					if err == nil {
						t.Fatal("the call succeeded")
					}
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
	if got := kretry.IsGone(err); got != (row[1] == "gone" || row[1] == "replaced") {
		t.Errorf("IsGone = %v for: %v", got, err)
	}
	if _, got := kretry.RetryAfter(err); got != (row[4] == "yes") {
		t.Errorf("RetryAfter = %v for: %v", got, err)
	}
}
