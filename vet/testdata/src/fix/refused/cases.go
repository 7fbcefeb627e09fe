package refused

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func forms(attempt func() error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, attempt)                // want `not a literal`
	_ = retry.OnError(retry.DefaultRetry, apierrors.IsForbidden, attempt) // want `its own test of which errors`
	_ = retry.RetryOnConflict(wait.Backoff{Steps: 9}, func() error {      // want `backoff of its own`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	for { // want `not a call of RetryOnConflict`
		w, _ := Widgets.Get(Ctx, "a", Get)
		if err := C.Update(Ctx, w); !apierrors.IsConflict(err) {
			break
		}
	}
}

func requests(held *Widget, reader client.Reader, other context.Context, next func() client.ObjectKey) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `noreread check finds a bug`
		return C.Update(Ctx, held)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more than one write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		_ = C.Status().Update(Ctx, w)
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `does not call a client's Update`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		return C.Patch(Ctx, w, "{}")
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `does not begin with a client's Get`
		w := &Widget{}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `subresource other than status`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		return C.SubResource("scale").Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `passes options`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w, "dry run")
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `passes options`
		w, err := Widgets.Get(Ctx, "a", metav1.GetOptions{ResourceVersion: "0"})
		if err != nil {
			return err
		}
		w.Spec.Size++
		_, err = Widgets.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `different contexts`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(other, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `different clients`
		w := &Widget{}
		if err := reader.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `may differ from one attempt`
		w := &Widget{}
		if err := C.Get(Ctx, next(), w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `may differ from one attempt`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		Key.Name = "b"
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `other work before the Get`
		Log("trying")
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func errorHandling() {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `Get is conditional, or its error is not kept`
		w := &Widget{}
		C.Get(Ctx, Key, w)
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more with the Get's error`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return fmt.Errorf("reading: %v", err)
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more after the write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		if err := C.Update(Ctx, w); err != nil {
			return err
		}
		Log(w.ResourceVersion)
		return nil
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `NotFound from the write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return client.IgnoreNotFound(C.Update(Ctx, w))
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `may be nil`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if w.Status.Ready {
			return Check(w)
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() (result error) { // want `may be nil`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if w.Status.Ready {
			return
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func objects(held, kept *Widget, blank func() client.Object, sync func(context.Context, *Widget) error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, Key, held); err != nil {
			return err
		}
		held.Spec.Size++
		return C.Update(Ctx, held)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		var err error
		if held, err = Widgets.Get(Ctx, "a", Get); err != nil {
			return err
		}
		held.Spec.Size++
		_, err = Widgets.Update(Ctx, held, Put)
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		w := blank()
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `writes another object`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		edited := w.DeepCopy()
		return C.Update(Ctx, edited)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `keeps the result`
		w, err := Widgets.Get(Ctx, "a", Get)
		if err != nil {
			return err
		}
		w.Spec.Size++
		kept, err = Widgets.Update(Ctx, w, Put)
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `edits nothing`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `assigns another object to w`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w = held
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `its identity`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.ResourceVersion = held.ResourceVersion
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `keeps a pointer`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		kept = w
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `edits Status, which this write may not store`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Status.Ready = true
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `has a defer`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		defer Log()
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `calls sync, which may write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if err := sync(Ctx, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `calls apierrors.NewConflict`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		if w.Status.Ready {
			return apierrors.NewConflict("busy")
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func compared() bool {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `compared or type-asserted`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
	return err == context.Canceled
}

func passedOn() {
	Log(retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `not simply assigned or returned`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	}))
}

func errorReadLater() (err error) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `stores a request's error in err`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		err = C.Update(Ctx, w)
		return err
	})
	return err
}

func errorLeftUnused() error {
	var err error
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `stores a request's error in err`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		err = C.Update(Ctx, w)
		return err
	})
}

func renamedCopy(held *Widget) error {
	other := held.DeepCopy()
	other.Name = "b"
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, client.ObjectKeyFromObject(held), other); err != nil {
			return err
		}
		other.Spec.Size++
		return C.Update(Ctx, other)
	})
}

func alias(held *Widget) error {
	w := held
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `object from elsewhere`
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func writeInHelper() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `calls outer, which may write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		outer(w)
		return C.Update(Ctx, w)
	})
}

func outer(w *Widget) { inner(w) }

func inner(w *Widget) {
	outer(w)
	Log(C.Status().Update(Ctx, w))
}

type manager interface {
	GetClient() client.Client
	GetAPIReader() client.Reader
}

func avoidsTheCache(m manager, w *Widget) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `different clients`
		if err := m.GetAPIReader().Get(Ctx, client.ObjectKeyFromObject(w), w); err != nil {
			return err
		}
		w.Spec.Size++
		return m.GetClient().Update(Ctx, w)
	})
}

func unknownKind() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `does not tell its kind`
		var w client.Object = &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.SetLabels(nil)
		return C.Update(Ctx, w)
	})
}

func silenced() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { //nolint:retryfix
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func writeInElse() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more after the write`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return err
		}
		err := Check(w)
		if err != nil {
			return err
		} else if err = C.Update(Ctx, w); err != nil {
			return err
		}
		return nil
	})
}

func addsASentinel() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more with the Get's error`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return fmt.Errorf("%w: %w", context.Canceled, err)
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func logsTheError() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more with the Get's error`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			Log(err)
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func goesOnIfMissing() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `more with the Get's error`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			if !apierrors.IsNotFound(err) {
				return err
			}
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func ownNotFound() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `an error of its own could be`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return client.IgnoreNotFound(err)
		}
		if err := Check(w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func keyLeftUnused() error {
	label := Check(nil)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `leave label unused`
		w := &Widget{}
		if err := C.Get(Ctx, Key, w); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func nameTaken(key string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `where that name is taken`
		key := client.ObjectKey{Name: key}
		w := &Widget{}
		if err := C.Get(Ctx, key, w); err != nil {
			return err
		}
		w.Spec.Size++
		return C.Update(Ctx, w)
	})
}

func typedIgnoresNotFound() error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { // want `NotFound from a typed client`
		w, err := Widgets.Get(Ctx, "a", metav1.GetOptions{})
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		w.Spec.Size++
		_, err = Widgets.Update(Ctx, w, metav1.UpdateOptions{})
		return err
	})
}
