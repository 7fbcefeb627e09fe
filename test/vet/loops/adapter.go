package loops

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

func embeddedClient(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		key := types.NamespacedName{
			Namespace: e.Held.Namespace, // in a key that moves
			Name:      e.Held.Name,
		}
		if err := e.Get(ctx, key, w); err != nil {
			return err
		}
		w.Status.Replicas++
		switch w.Spec.ClassName {
		case env.Frozen:
			return nil
		case env.Broken:
			return env.ErrBroken
		}
		return e.Client.Status().Update(ctx, w)
	})
}

func structVariable(ctx context.Context, e *env.Env) error {
	count := func(w examplev1.Widget) string { return fmt.Sprint(len(w.Spec.Args)) }
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var w examplev1.Widget
		err := e.Get(ctx, e.Key, &w)
		if err != nil {
			return err
		}
		_, err = env.Next(&w)
		if err != nil {
			return err
		}
		w.Spec.Args = append(w.Spec.Args, count(w))
		return e.Update(ctx, &w)
	})
}

func declaredForTheLoop(_ context.Context, e *env.Env) (err error) {
	w := new(examplev1.Widget)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err = e.Get(context.TODO(), e.Key, w); err != nil {
			return client.IgnoreNotFound(err)
		}
		if _, err = env.Next(w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return client.IgnoreNotFound(e.Update(context.Background(), w))
	})
	return err
}

func managerReader(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		if err := e.GetAPIReader().Get(ctx, e.Key, w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return e.GetClient().Update(ctx, w)
	})
}

func readsInHelper(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := e.Held.DeepCopy()
		if err := e.Get(ctx, e.Key, w); err != nil {
			return err
		}
		others, err := countWidgets(ctx, e.Client, "elsewhere")
		if err != nil {
			return err
		}
		w.Spec.Replicas += others + 1
		return e.Update(ctx, w)
	})
}

func countWidgets(ctx context.Context, c client.Client, namespace string) (int32, error) {
	var list examplev1.WidgetList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	return int32(len(list.Items)), err
}

func onlyReadMayFindNothing(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		if err := e.Get(ctx, e.Key, w); err != nil {
			return client.IgnoreNotFound(err)
		}
		w.Spec.Replicas++
		return e.Update(ctx, w)
	})
}

type reconciler struct {
	client.Client
	reader client.Reader
}

func managerReaderInField(ctx context.Context, e *env.Env) error {
	_, err := reconciler{Client: e.GetClient(), reader: e.GetAPIReader()}.reconcile(ctx, e.Key)
	return err
}

func (r reconciler) reconcile(ctx context.Context, key client.ObjectKey) (struct{}, error) {
	return struct{}{}, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		if err := r.reader.Get(ctx, key, w); err != nil {
			return client.IgnoreNotFound(err)
		}
		w.Status.Replicas++
		return client.IgnoreNotFound(r.Status().Update(ctx, w))
	})
}
