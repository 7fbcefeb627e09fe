package loops

import (
	"context"
	"fmt"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"

	"github.com/retry-gen/retry-gen/test/vet/env"
)

func textbook(ctx context.Context, e *env.Env) error {
	widgets := e.Clientset.ExampleV1().Widgets(e.Key.Namespace)
	_, err := widgets.UpdateWithRetry(ctx, e.Key.Name, func(w *examplev1.Widget) error { // after the brace
		// before the edit
		w.Spec.Replicas++ // after the edit
		return nil
	})
	return err // after the loop
}

func earlyReturns(ctx context.Context, e *env.Env) error {
	_, err := e.Clientset.ExampleV1().Widgets(e.Key.Namespace).UpdateWithRetry(ctx, e.Key.Name, func(w *examplev1.Widget) error {
		w.Spec.Replicas++ // abandoned by the returns below
		if w.Spec.ClassName == env.Frozen {
			return kretry.ErrSkip
		}
		arg, err := env.Next(w)
		if err != nil {
			return fmt.Errorf("choosing an argument: %w", err)
		}
		w.Spec.Args = append(w.Spec.Args, arg)
		return nil
	})
	if err != nil {
		return fmt.Errorf("growing: %w", err)
	}
	return nil
}

func generatedStatusOfCopy(ctx context.Context, e *env.Env) error {
	widgets := e.Clientset.ExampleV1().Widgets(e.Key.Namespace)
	name := e.Key.Name
	_, err := widgets.UpdateStatusWithRetry(ctx, name, func(edited *examplev1.Widget) error {
		edited.Status.Replicas++
		return nil
	})
	return err
}

func conditionalWrite(ctx context.Context, e *env.Env) error {
	_, err := kretry.Update(ctx, e.Plain(), e.Key.Name, func(edited *examplev1.Widget) error {
		current := edited.DeepCopy()
		edited.Spec.Replicas += 10
		edited.Spec.Args = append(edited.Spec.Args, fmt.Sprint(current.Spec.Replicas))
		if current.Spec.ClassName != env.Frozen {
			return nil
		}
		return kretry.ErrSkip
	})
	return err
}

func namedResult(ctx context.Context, e *env.Env) error {
	plain := e.Plain()
	_, err := kretry.UpdateStatus(ctx, plain, e.Key.Name, func(w *examplev1.Widget) (err error) {
		if _, err = env.Next(w); err != nil {
			return err
		}
		w.Status.Replicas++
		return nil
	})
	return err
}
