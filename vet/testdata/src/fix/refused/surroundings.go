package refused

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func statusSavedBeforeTheGet(w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `uses the object before the Get`
		wanted := w.Status
		if err := C.Get(Ctx, client.ObjectKeyFromObject(w), w); err != nil {
			return err
		}
		w.Status = wanted
		return C.Status().Update(Ctx, w)
	})
}

func originalUsedBeforeTheGet() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `uses the object before the Get`
		w := &Widget{}
		spec := &w.Spec
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		edited := w.DeepCopy()
		edited.Spec.Size = spec.Size + 1
		return C.Update(Ctx, edited)
	})
}

func variableReused(first, second client.ObjectKey) error {
	w := &Widget{}
	if err := C.Get(Ctx, first, w); err != nil {
		return err
	}
	if err := C.Get(Ctx, second, w); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, first, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func reusedAfterItsKeyWasTaken(w *Widget) error {
	key := client.ObjectKeyFromObject(w)
	if err := C.Get(Ctx, Key, w); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func indexMoved(keys []client.ObjectKey, i int) error {
	w := &Widget{}
	if err := C.Get(Ctx, keys[i], w); err != nil {
		return err
	}
	i++
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, keys[i], w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func indexMoves(keys []client.ObjectKey, i int) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `may differ from one attempt`
		w := &Widget{}
		if err := C.Get(Ctx, keys[i], w); err != nil {
			return err
		}
		i++
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func readTwice() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `reads the object twice`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func pointsIntoTheObject() (version *string) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `keeps a pointer`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		version = &w.ResourceVersion
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	return version
}

func comparedAfterABranch(again bool) bool {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `compared or type-asserted`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	if again {
		err = Check(nil)
	}
	return err == context.Canceled
}

func comparedInADefer() (err error) {
	defer func() { Log(err == context.Canceled) }()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `compared or type-asserted`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func errorReadByAClosure() error {
	var err error
	report := func() { Log(err) }
	defer report()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `stores a request's error in err`
		w := &Widget{}
		if err = C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func deferred(w, next *Widget) {
	defer retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `not simply assigned or returned`
		if err := C.Get(Ctx, client.ObjectKeyFromObject(w), w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	w = next
}

func jumps(skip bool) error {
	if skip {
		goto done
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `has a goto`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
done:
	return nil
}

var global = &Widget{}

var _ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
	if err := C.Get(Ctx, Key, global); err != nil {
		return err
	}
	global.Spec.Size++
	return C.Update(Ctx, global)
})

type box[T any] struct {
	metav1.ObjectMeta
	Spec WidgetSpec
}

func genericKind() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `does not tell its kind`
		w := &box[int]{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

type store struct{}

func (*store) Get(context.Context, string, metav1.GetOptions) (*Widget, error) { return nil, nil }
func (*store) Update(context.Context, *Widget, metav1.UpdateOptions) (*Widget, error) {
	return nil, nil
}

func methodsNeedAPointer(s store) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `not a typed or controller-runtime client`
		w, err := s.Get(Ctx, "a", metav1.GetOptions{})
		if err != nil {
			return err
		}
		w.Spec.Size++
		_, err = s.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
}

func keyFromACall(next func() client.ObjectKey) error {
	w := &Widget{}
	if err := C.Get(Ctx, next(), w); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, next(), w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func firstReadMayFail(key client.ObjectKey) error {
	w := &Widget{}
	if err := C.Get(Ctx, key, w); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func movedDeclarationIsEdited() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `in front of the loop, but is edited`
		target := struct {
			key  client.ObjectKey
			size int
		}{key: Key}
		w := &Widget{}
		if err := C.Get(Ctx, target.key, w); err != nil {
			return err
		}
		target.size++
		w.Spec.Size = target.size
		return C.Update(Ctx, w)
	})
}

func returnsAfterAGoodRead() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more with the Get's error`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil || w.Status.Ready {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func editSharesAnOuterError() (err error) {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `stores a request's error in err`
		w := &Widget{}
		if err = C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err = Check(w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}
