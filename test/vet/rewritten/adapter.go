package loops

import (
	"context"
	"fmt"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/vet/env"
)

func embeddedClient(ctx context.Context, e *env.Env) error {
	key := types.NamespacedName{
		Namespace: e.Held.Namespace, // in a key that moves
		Name:      e.Held.Name,
	}
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return retryutil.UpdateStatus(ctx, e.Client, w, func() error {
		w.Status.Replicas++
		switch w.Spec.ClassName {
		case env.Frozen:
			return kretry.ErrSkip
		case env.Broken:
			return env.ErrBroken
		}
		return nil
	}, kretry.Overwrite())
}

func structVariable(ctx context.Context, e *env.Env) error {
	count := func(w examplev1.Widget) string { return fmt.Sprint(len(w.Spec.Args)) }
	w := examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	return retryutil.Update(ctx, e.Client, &w, func() error {
		var err error
		_, err = env.Next(&w)
		if err != nil {
			return err
		}
		w.Spec.Args = append(w.Spec.Args, count(w))
		return nil
	}, kretry.Overwrite())
}

func declaredForTheLoop(_ context.Context, e *env.Env) (err error) {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	err = retryutil.Update(context.TODO(), e.Client, w, func() error {
		if _, err := env.Next(w); err != nil {
			return err
		}
		w.Spec.Replicas++
		return nil
	}, kretry.Overwrite())
	return err
}

func readsInHelper(ctx context.Context, e *env.Env) error {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	return retryutil.Update(ctx, e.Client, w, func() error {
		others, err := countWidgets(ctx, e.Client, "elsewhere")
		if err != nil {
			return err
		}
		w.Spec.Replicas += others + 1
		return nil
	}, kretry.Overwrite())
}

func countWidgets(ctx context.Context, c client.Client, namespace string) (int32, error) {
	var list examplev1.WidgetList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	return int32(len(list.Items)), err
}

func onlyReadMayFindNothing(ctx context.Context, e *env.Env) error {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	return client.IgnoreNotFound(retryutil.Update(ctx, e.Client, w, func() error {
		w.Spec.Replicas++
		return nil
	}, kretry.Overwrite()))
}

func goneIsFine(ctx context.Context, e *env.Env) error {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Held.GetNamespace(), Name: e.Held.GetName()}}
	if err := client.IgnoreNotFound(retryutil.Update(ctx, e.Client, w, func() error {
		w.Spec.Replicas++
		return nil
	}, kretry.Overwrite())); err != nil {
		return err
	}
	return nil
}

// lastWord sets the field that the rivals set, in two loops whose objects have one name.
func lastWord(ctx context.Context, e *env.Env) error {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: e.Key.Name, Namespace: e.Key.Namespace}}
	err := retryutil.Update(ctx, e.Client, w, func() error {
		current := w.DeepCopy()
		w.Spec.ClassName, w.Spec.Replicas = "mine", current.Spec.Replicas+1
		return nil
	}, kretry.Overwrite())
	if err != nil {
		return err
	}
	latest := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	return retryutil.UpdateStatus(ctx, e.Client, latest, func() error {
		latest.Status.Replicas = latest.Spec.Replicas
		return nil
	}, kretry.Overwrite())
}

// exitMaintenance returns, though its name starts like that of os.Exit.
func exitMaintenance(w *examplev1.Widget) { w.Spec.Replicas++ }

func keyFromAQueue(ctx context.Context, e *env.Env) error {
	var item any = e.Key
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: item.(types.NamespacedName).Namespace, Name: item.(types.NamespacedName).Name}}
	return retryutil.Update(ctx, e.Client, w, func() error {
		exitMaintenance(w)
		if w.Spec.ClassName == env.Frozen {
			return kretry.ErrSkip
		}
		return nil
	}, kretry.Overwrite())
}

func originalOnlyInAMessage(ctx context.Context, e *env.Env) error {
	w := &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.Key.Namespace, Name: e.Key.Name}}
	return retryutil.Update(ctx, e.Client, w, func() error {
		w.Spec.Replicas++
		return nil
	}, kretry.Overwrite())
}
