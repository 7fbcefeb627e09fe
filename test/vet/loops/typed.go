package loops

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/retry-gen/retry-gen/test/vet/env"
)

func textbook(ctx context.Context, e *env.Env) error {
	widgets := e.Clientset.ExampleV1().Widgets(e.Key.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // after the brace
		// goes: before the Get
		w, err := widgets.Get(ctx, e.Key.Name, metav1.GetOptions{}) // goes: after the Get
		if err != nil {
			// goes: in the Get's handler
			return err
		}

		// before the edit
		w.Spec.Replicas++ // after the edit
		// goes: above the write
		_, err = widgets.Update(ctx, w /* goes: in the write */, metav1.UpdateOptions{})
		// goes: between the write and its return
		return err // goes: after the return
	}) // after the loop
}

func earlyReturns(ctx context.Context, e *env.Env) error {
	err := retry.OnError(
		retry.DefaultBackoff, // goes: among the arguments
		apierrors.IsConflict,
		func() error {
			w, err := e.Clientset.ExampleV1().Widgets(e.Key.Namespace).Get(ctx, e.Key.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			w.Spec.Replicas++ // abandoned by the returns below
			if w.Spec.ClassName == env.Frozen {
				return nil
			}
			arg, err := env.Next(w)
			if err != nil {
				return fmt.Errorf("choosing an argument: %w", err)
			}
			w.Spec.Args = append(w.Spec.Args, arg)
			if _, err := e.Clientset.ExampleV1().Widgets(w.Namespace).Update(ctx, w, metav1.UpdateOptions{}); err != nil {
				return err
			}
			return nil
		}, // goes: after the literal
	)
	if err != nil {
		return fmt.Errorf("growing: %w", err)
	}
	return nil
}

func generatedStatusOfCopy(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		widgets := e.Clientset.ExampleV1().Widgets(e.Key.Namespace)
		name := e.Key.Name
		current, getErr := widgets.Get(ctx, name, metav1.GetOptions{})
		if getErr != nil {
			return getErr
		}
		edited := current.DeepCopy()
		edited.Status.Replicas++
		_, updateErr := widgets.UpdateStatus(ctx, edited, metav1.UpdateOptions{})
		return updateErr
	})
}

func conditionalWrite(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := e.Plain().Get(ctx, e.Key.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edited := current.DeepCopy()
		edited.Spec.Replicas += 10
		edited.Spec.Args = append(edited.Spec.Args, fmt.Sprint(current.Spec.Replicas))
		if current.Spec.ClassName != env.Frozen {
			_, err = e.Plain().Update(ctx, edited, metav1.UpdateOptions{})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func namedResult(ctx context.Context, e *env.Env) error {
	plain := e.Plain()
	return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		w, err := plain.Get(ctx, e.Key.Name, metav1.GetOptions{})
		if err != nil {
			return
		}
		w = w.DeepCopy()
		if _, err = env.Next(w); err != nil {
			return err
		}
		w.Status.Replicas++
		_, err = plain.UpdateStatus(ctx, w, metav1.UpdateOptions{})
		return
	})
}
