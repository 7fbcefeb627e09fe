package history_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	. "github.com/retry-gen/retry-gen/test/internal/faultproxy" //nolint:revive,staticcheck // The table reads as sentences.
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

var plainHTTP2 = setup{transport: Transport{Protocol: HTTP2}}

// Each naive write passes while nothing disturbs it, and ours passes under the same fault.
func TestTheCheckerCatchesNaiveWrites(t *testing.T) {
	var (
		lostReply = func(*writer) Fault { return AfterCommit(Reset) }
		rival     = func(w *writer) Fault { return Do(w.rival, Pass) }
		update    = func(ctx context.Context, w *writer) { w.add(ctx, nil) }
		save      = func(ctx context.Context, w *writer) { w.save(ctx, &call{}, register{widget: w.widget}, w.live()) }
		remove    = func(ctx context.Context, w *writer) { w.delete(ctx, &call{}, w.byClient, nil) }
	)
	for title, tc := range map[string]struct {
		naive, ours script
		fault       func(*writer) Fault
	}{
		"a loop that retries any error doubles a write":                {byHand(retryAnyError, unknown), update, lostReply},
		"a loop that refreshes only the version loses a rival's write": {byHand(refreshVersion, unknown), update, rival},
		"RetryOnConflict reports a stored write as failed":             {byHand(retryOnConflict, failed), update, lostReply},
		"an unlocked patch loses a rival's write":                      {byHand(patchUnlocked, unknown), save, rival},
		"an unguarded delete takes a write that it never saw":          {deleteUnguarded, remove, rival},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			underFault := func(write script) error {
				return newCluster(t, plainHTTP2).play("w", func(ctx context.Context, w *writer) {
					for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
						w.proxy.Script(method, tc.fault(w))
					}
					write(ctx, w)
				})
			}
			if underFault(tc.naive) == nil {
				t.Error("the checker passed it")
			}
			if err := newCluster(t, plainHTTP2).play("w", tc.naive); err != nil {
				t.Errorf("with no fault: %v", err)
			}
			if err := underFault(tc.ours); err != nil {
				t.Errorf("ours: %v", err)
			}
		})
	}
}

func retryOnConflict(ctx context.Context, w *writer, mutate widgets.Mutate) error {
	return widgets.ByHand(ctx, w.client, retry.DefaultRetry, w.widget, mutate)
}

func retryAnyError(ctx context.Context, w *writer, mutate widgets.Mutate) error {
	return retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() error { return retryOnConflict(ctx, w, mutate) })
}

func refreshVersion(ctx context.Context, w *writer, mutate widgets.Mutate) error {
	var desired *examplev1.WidgetSpec
	return retryOnConflict(ctx, w, func(obj *examplev1.Widget) (err error) {
		if desired == nil {
			err, desired = mutate(obj), &obj.Spec
		}
		obj.Spec = *desired
		return err
	})
}

// patchUnlocked sends what client.MergeFrom would.
func patchUnlocked(ctx context.Context, w *writer, mutate widgets.Mutate) error {
	obj := w.live()
	if err := mutate(obj); err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]map[string][]string{"spec": {"args": obj.Spec.Args}})
	if err == nil {
		_, err = w.client.Patch(ctx, w.widget, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// deleteUnguarded looks at the Widget, and deletes it with no precondition.
func deleteUnguarded(ctx context.Context, w *writer) {
	op, checked := operation{deletes: true, began: w.now()}, w.live()
	if err := w.client.Delete(ctx, w.widget, metav1.DeleteOptions{}); err != nil {
		w.t.Error(err)
	}
	w.recordDelete(op, checked, deleted)
}

// byHand records a write of the token. onError is what its caller takes an error to mean.
func byHand(write func(context.Context, *writer, widgets.Mutate) error, onError result) script {
	return func(ctx context.Context, w *writer) {
		op := operation{register: register{widget: w.widget}, token: w.token, began: w.now(), result: onError}
		err := write(ctx, w, widgets.Add(w.token))
		if err == nil {
			op.result, op.saw = succeeded, op.register.in(w.live())
		}
		w.record(op, ending(err))
	}
}
