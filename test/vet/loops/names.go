package loops

import (
	"context"
	"fmt"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	again "k8s.io/client-go/util/retry"

	v1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

var _ v1.Widget

// shadowedNames hides the package of the Widget type, and has taken the name of the runtime.
func shadowedNames(ctx context.Context, e *env.Env) error {
	v1, kretry := int32(1), int32(2)
	return again.RetryOnConflict(again.DefaultRetry, func() error {
		w, err := e.Plain().Get(ctx, e.Key.Name, meta.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Replicas += v1 + kretry
		if w.Spec.ClassName == env.Frozen {
			return nil
		}
		_, err = e.Plain().Update(ctx, w, meta.UpdateOptions{})
		return err
	})
}

// errIsWatched has an err that must not receive the loop's result.
func errIsWatched(ctx context.Context, e *env.Env) error {
	_, err := env.Next(e.Held)
	defer func() { e.Seen = []string{fmt.Sprint(err)} }()
	return again.RetryOnConflict(again.DefaultRetry, func() error {
		w, err := e.Plain().Get(ctx, e.Key.Name, meta.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Replicas++
		_, err = e.Plain().Update(ctx, w, meta.UpdateOptions{})
		return err
	})
}
