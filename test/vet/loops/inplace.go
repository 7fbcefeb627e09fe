package loops

import (
	"context"
	"fmt"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

func outerObject(ctx context.Context, e *env.Env) error {
	w := e.Held
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, client.ObjectKeyFromObject(w), w); err != nil {
			return err
		}
		if w.Spec.ClassName == env.Frozen {
			return nil
		}
		arg, err := env.Next(w)
		if err != nil {
			return err
		}
		w.Spec.Args = append(w.Spec.Args, arg)
		return e.Update(ctx, w)
	}); err != nil {
		return err
	}
	e.Seen = []string{fmt.Sprint(w.Spec.Args, w.Generation)}
	return nil
}

func objectInField(ctx context.Context, e *env.Env) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, client.ObjectKeyFromObject(e.Held), e.Held); err != nil {
			return err
		}
		e.Held.Spec.ClassName, e.Held.Spec.Args = "mine", append(e.Held.Spec.Args, "field")
		return e.Update(ctx, e.Held)
	})
	if err == nil {
		e.Seen = e.Held.Spec.Args
	}
	return err
}

func outerCopy(ctx context.Context, e *env.Env) error {
	held := e.Held
	clone := held.DeepCopy()
	key := client.ObjectKey{Namespace: held.Namespace, Name: held.GetName()}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, key, clone); err != nil {
			return client.IgnoreNotFound(err)
		}
		clone.Status.Replicas = held.Spec.Replicas + 1
		return client.IgnoreNotFound(e.Status().Update(ctx, clone))
	})
}

func anyKind(ctx context.Context, e *env.Env) error {
	return addFinalizer(ctx, e.Client, e.Held)
}

func addFinalizer(ctx context.Context, c client.Client, object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Get(ctx, key, object); err != nil {
			return client.IgnoreNotFound(err)
		}
		object.SetFinalizers(append(object.GetFinalizers(), "example.com/cleanup"))
		return client.IgnoreNotFound(c.Update(ctx, object))
	})
}

func readAtTheTop(ctx context.Context, e *env.Env) error {
	key := e.Key
	var w examplev1.Widget
	if err := e.Get(ctx, key, &w); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, key, &w); err != nil {
			return err
		}
		w.Status.Replicas++
		return e.Status().Update(ctx, &w)
	})
	if err == nil {
		e.Seen = []string{fmt.Sprint(w.Status.Replicas)}
	}
	return err
}

func sharedKey(ctx context.Context, e *env.Env) error {
	w := e.Held
	key := client.ObjectKeyFromObject(w)
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, key, w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return e.Update(ctx, w)
	}); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := e.Get(ctx, key, w); err != nil {
			return err
		}
		w.Status.Replicas++
		return e.Status().Update(ctx, w)
	})
}
