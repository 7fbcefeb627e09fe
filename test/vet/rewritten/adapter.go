package loops

import (
	"context"
	"fmt"

	ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
	"github.com/retry-gen/retry-gen/kretry"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

func embeddedClient(ctx context.Context, e *env.Env) error {
	_, err := ctrlretry.UpdateStatus(ctx, ctrlretry.For(e.Client), types.NamespacedName{
		Namespace: e.Held.Namespace, // in a key that moves
		Name:      e.Held.Name,
	}, func(w *examplev1.Widget) error {
		w.Status.Replicas++
		switch w.Spec.ClassName {
		case env.Frozen:
			return kretry.ErrSkip
		case env.Broken:
			return env.ErrBroken
		}
		return nil
	})
	return err
}

func structVariable(ctx context.Context, e *env.Env) error {
	count := func(w examplev1.Widget) string { return fmt.Sprint(len(w.Spec.Args)) }
	_, err := ctrlretry.Update(ctx, ctrlretry.For(e.Client), e.Key, func(w *examplev1.Widget) error {
		var err error
		_, err = env.Next(w)
		if err != nil {
			return err
		}
		w.Spec.Args = append(w.Spec.Args, count(*w))
		return nil
	})
	return err
}

func declaredForTheLoop(_ context.Context, e *env.Env) (err error) {
	_, err = ctrlretry.Update(context.TODO(), ctrlretry.For(e.Client), e.Key, func(w *examplev1.Widget) error {
		var err error
		if _, err = env.Next(w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return nil
	})
	if kretry.IsGone(err) {
		err = nil
	}
	return err
}

func managerReader(ctx context.Context, e *env.Env) error {
	_, err := ctrlretry.Update(ctx, ctrlretry.For(e.GetClient()), e.Key, func(w *examplev1.Widget) error {
		w.Spec.Replicas++
		return nil
	})
	return err
}

func readsInHelper(ctx context.Context, e *env.Env) error {
	_, err := ctrlretry.Update(ctx, ctrlretry.For(e.Client), e.Key, func(w *examplev1.Widget) error {
		others, err := countWidgets(ctx, e.Client, "elsewhere")
		if err != nil {
			return err
		}
		w.Spec.Replicas += others + 1
		return nil
	})
	return err
}

func countWidgets(ctx context.Context, c client.Client, namespace string) (int32, error) {
	var list examplev1.WidgetList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	return int32(len(list.Items)), err
}

func onlyReadMayFindNothing(ctx context.Context, e *env.Env) error {
	_, err := ctrlretry.Update(ctx, ctrlretry.For(e.Client), e.Key, func(w *examplev1.Widget) error {
		w.Spec.Replicas++
		return nil
	})
	if kretry.IsGone(err) {
		err = nil
	}
	return err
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
	_, err := ctrlretry.UpdateStatus(ctx, ctrlretry.For(r.Client), key, func(w *examplev1.Widget) error {
		w.Status.Replicas++
		return nil
	})
	if kretry.IsGone(err) {
		err = nil
	}
	return struct{}{}, err
}
