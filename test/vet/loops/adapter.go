package loops

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
			return err
		}
		if _, err := env.Next(w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return e.Update(context.Background(), w)
	})
	return err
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

func goneIsFine(ctx context.Context, e *env.Env) error {
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		err := e.Get(ctx, client.ObjectKeyFromObject(e.Held), w)
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", e.Key, err)
		}
		w.Spec.Replicas++
		if err := e.Update(ctx, w); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("growing: %w", err)
		}
		return nil
	}); err != nil {
		return err
	}
	return nil
}

// lastWord sets the field that the rivals set, in two loops whose objects have one name.
func lastWord(ctx context.Context, e *env.Env) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current := &examplev1.Widget{}
		if err := e.Get(ctx, client.ObjectKey{Name: e.Key.Name, Namespace: e.Key.Namespace}, current); err != nil {
			return err
		}
		w := current.DeepCopy()
		w.Spec.ClassName, w.Spec.Replicas = "mine", current.Spec.Replicas+1
		return e.Update(ctx, w)
	})
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		if err := e.Get(ctx, e.Key, w); err != nil {
			return err
		}
		w.Status.Replicas = w.Spec.Replicas
		return e.Status().Update(ctx, w)
	})
}

// exitMaintenance returns, though its name starts like that of os.Exit.
func exitMaintenance(w *examplev1.Widget) { w.Spec.Replicas++ }

func keyFromAQueue(ctx context.Context, e *env.Env) error {
	var item any = e.Key
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w := &examplev1.Widget{}
		if err := e.Get(ctx, item.(types.NamespacedName), w); err != nil {
			return err
		}
		exitMaintenance(w)
		if w.Spec.ClassName == env.Frozen {
			return nil
		}
		return e.Update(ctx, w)
	})
}

func originalOnlyInAMessage(ctx context.Context, e *env.Env) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current := &examplev1.Widget{}
		if err := e.Get(ctx, e.Key, current); err != nil {
			return err
		}
		w := current.DeepCopy()
		id := current.Namespace + "/" + current.Name
		w.Spec.Replicas++
		if err := e.Update(ctx, w); err != nil {
			return fmt.Errorf("updating %s: %w", id, err)
		}
		return nil
	})
}
