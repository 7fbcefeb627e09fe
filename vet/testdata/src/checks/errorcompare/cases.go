package errorcompare

import (
	"context"
	"errors"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	. "example"
)

var errBusy = errors.New("busy")

func cases(held *Widget) {
	_, err := Widgets.UpdateWithRetry(Ctx, "a", Check)
	Log(err == errBusy)               // want `UpdateWithRetry wraps every error.*use errors.Is or errors.As`
	Log(err.(*apierrors.StatusError)) // want `wraps every error`
	switch err.(type) {               // want `wraps every error`
	}
	switch err {
	case nil:
	case context.Canceled: // want `wraps every error`
	}
	Log(err != nil, errors.Is(err, errBusy))

	err = Check(held)
	Log(err == errBusy)

	if _, err := Writer.SetStatus(Ctx, held, nil); kretry.ErrExhausted != err { // want `SetStatus wraps`
		Log(err)
	}
}

func eitherSource(held *Widget, local bool) bool {
	var err error
	if local {
		err = Check(held)
	} else {
		_, err = Widgets.UpdateWithRetry(Ctx, "a", Check)
	}
	return err == errBusy
}

func afterTheIf() (err error) {
	if _, err = Widgets.UpdateWithRetry(Ctx, "a", Check); err == nil {
		return nil
	}
	Log(err == errBusy) // want `wraps every error`
	return err
}

func saveAndDelete(before, w *Widget) bool {
	if err := retryutil.Save(Ctx, C, before, w); err == errBusy { // want `Save wraps every error`
		return true
	}
	_, err := retryutil.Delete(Ctx, C, w, nil)
	return err == errBusy // want `Delete wraps every error`
}
