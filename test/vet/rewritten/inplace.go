package loops

import (
	"context"
	"fmt"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

func outerObject(ctx context.Context, e *env.Env) error {
	w := e.Held
	if err := retryutil.Update(ctx, e.Client, w, func() error {
		if w.Spec.ClassName == env.Frozen {
			return kretry.ErrSkip
		}
		arg, err := env.Next(w)
		if err != nil {
			return err
		}
		w.Spec.Args = append(w.Spec.Args, arg)
		return nil
	}, kretry.Overwrite()); err != nil {
		return err
	}
	e.Seen = []string{fmt.Sprint(w.Spec.Args, w.Generation)}
	return nil
}

func objectInField(ctx context.Context, e *env.Env) error {
	err := retryutil.Update(ctx, e.Client, e.Held, func() error {
		e.Held.Spec.ClassName, e.Held.Spec.Args = "mine", append(e.Held.Spec.Args, "field")
		return nil
	}, kretry.Overwrite())
	if err == nil {
		e.Seen = e.Held.Spec.Args
	}
	return err
}

func outerCopy(ctx context.Context, e *env.Env) error {
	held := e.Held
	key := client.ObjectKey{Namespace: held.Namespace, Name: held.GetName()}
	clone := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return client.IgnoreNotFound(retryutil.UpdateStatus(ctx, e.Client, clone, func() error {
		clone.Status.Replicas = held.Spec.Replicas + 1
		return nil
	}, kretry.Overwrite()))
}

func anyKind(ctx context.Context, e *env.Env) error {
	return addFinalizer(ctx, e.Client, e.Held)
}

func addFinalizer(ctx context.Context, c client.Client, object client.Object) error {
	return client.IgnoreNotFound(retryutil.Update(ctx, c, object, func() error {
		object.SetFinalizers(append(object.GetFinalizers(), "example.com/cleanup"))
		return nil
	}, kretry.Overwrite()))
}

func readAtTheTop(ctx context.Context, e *env.Env) error {
	key := e.Key
	var w examplev1.Widget
	if err := e.Get(ctx, key, &w); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := retryutil.UpdateStatus(ctx, e.Client, &w, func() error {
		w.Status.Replicas++
		return nil
	}, kretry.Overwrite())
	if err == nil {
		e.Seen = []string{fmt.Sprint(w.Status.Replicas)}
	}
	return err
}

func sharedKey(ctx context.Context, e *env.Env) error {
	w := e.Held
	if err := retryutil.Update(ctx, e.Client, w, func() error {
		w.Spec.Replicas++
		return nil
	}, kretry.Overwrite()); err != nil {
		return err
	}
	return retryutil.UpdateStatus(ctx, e.Client, w, func() error {
		w.Status.Replicas++
		return nil
	}, kretry.Overwrite())
}
