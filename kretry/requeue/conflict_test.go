package requeue_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

type object = metav1.PartialObjectMetadata

// failingClient answers the read with getErr, and its writes with writeErrs in turn.
func failingClient(getErr error, writeErrs ...error) kretry.Binding[*object] {
	nextErr := func() (err error) {
		err, writeErrs = writeErrs[0], writeErrs[1:]
		return err
	}
	return kretry.Binding[*object]{
		Defaults: []kretry.Option{kretry.WithMaxAttempts(1)},
		Get:      func(context.Context, string, metav1.GetOptions) (*object, error) { return &object{}, getErr },
		Create:   func(context.Context, *object, metav1.CreateOptions) (*object, error) { return nil, nextErr() },
		Update:   func(context.Context, *object, metav1.UpdateOptions) (*object, error) { return nil, nextErr() },
	}
}

func callError(ctx context.Context, client kretry.Binding[*object], mutateErr error) error {
	_, err := client.CreateOrUpdateWithRetry(ctx, "a", func(*object) error { return mutateErr }, kretry.AlwaysWrite())
	return err
}

func TestWhichErrorsAreQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		notFound := apierrors.NewNotFound(schema.GroupResource{}, "a")
		exists := apierrors.NewAlreadyExists(schema.GroupResource{}, "a")
		exhausted := callError(ctx, failingClient(nil, errConflict), nil)
		for name, tc := range map[string]struct {
			err   error
			quiet bool
		}{
			"wrapped":                  {fmt.Errorf("saving: %w", errConflict), true},
			"exhausted":                {fmt.Errorf("saving: %w", exhausted), true},
			"lost race to create":      {callError(ctx, failingClient(notFound, exists), nil), true},
			"joined conflicts":         {errors.Join(exhausted, errConflict), true},
			"aggregated conflicts":     {fmt.Errorf("saving: %w", utilerrors.NewAggregate([]error{exhausted, errConflict})), true},
			"joined with a failure":    {fmt.Errorf("saving: %w", errors.Join(exhausted, errBroken)), false},
			"aggregated with a fault":  {utilerrors.NewAggregate([]error{errConflict, errBroken}), false},
			"conflict from mutate":     {callError(ctx, failingClient(nil), errConflict), false},
			"conflict after an outage": {callError(ctx, failingClient(nil, io.EOF, errConflict), nil), false},
			"exhausted by an outage":   {callError(ctx, failingClient(io.EOF), nil), false},
			"plain AlreadyExists":      {exists, false},
		} {
			after, err := newPacer[string](t).Do(ctx, "a", returning[string](tc.err))
			if (err == nil) != tc.quiet || after != second {
				t.Errorf("%s: after %v, error %v; want 1s, quiet %t", name, after, err, tc.quiet)
			}
		}
	})
}

func TestQuietConflictHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := kretry.NewContext(t.Context(), kretry.WithInterval(time.Hour, time.Hour))
		err := callError(ctx, failingClient(nil, errConflict), nil)
		hint, _ := kretry.RetryAfter(err)
		play(t, newPacer[string](t), step{0, "a", err, quiet, max(hint, second)})
	})
}
