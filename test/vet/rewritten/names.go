package loops

import (
	"context"
	"fmt"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	kretry2 "github.com/retry-gen/retry-gen/kretry"

	v1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

var _ v1.Widget

// shadowedNames hides the package of the Widget type, and has taken the name of the runtime.
func shadowedNames(ctx context.Context, e *env.Env) error {
	v1, kretry := int32(1), int32(2)
	_, err := kretry2.Update(ctx, e.Plain(), e.Key.Name, func(w *examplev1.Widget) error {
		w.Spec.Replicas += v1 + kretry
		if w.Spec.ClassName == env.Frozen {
			return kretry2.ErrSkip
		}
		return nil
	})
	return err
}

// errIsWatched has an err that must not receive the loop's result.
func errIsWatched(ctx context.Context, e *env.Env) error {
	_, err := env.Next(e.Held)
	defer func() { e.Seen = []string{fmt.Sprint(err)} }()
	_, updateErr := kretry2.Update(ctx, e.Plain(), e.Key.Name, func(w *v1.Widget) error {
		w.Spec.Replicas++
		return nil
	})
	return updateErr
}
