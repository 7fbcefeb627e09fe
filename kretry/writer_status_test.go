package kretry_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retry-gen/retry-gen/kretry"
)

func TestWriterSetStatus(t *testing.T) {
	for title, tc := range map[string]struct {
		change func(*appsv1.Deployment) error
		status bool
		want   kretry.Reason
	}{
		"metadata changed": {change: setFinalizers("example.com/rival")},
		"spec changed":     {change: add("r"), want: kretry.ReasonConflict},
		"status changed":   {change: setReadyReplicas(7), status: true, want: kretry.ReasonConflict},
	} {
		for _, cache := range []string{"behind", "caught up"} {
			t.Run(title+", cache "+cache, func(t *testing.T) {
				withWriter(t, func(t *testing.T, f *writerFixture) {
					read := f.current()
					var err error
					if tc.status {
						_, err = kretry.UpdateStatus(t.Context(), f.direct, name, tc.change)
					} else {
						_, err = kretry.Update(t.Context(), f.direct, name, tc.change)
					}
					if f.must(err); cache == "caught up" {
						f.catchUp()
					}
					_, err = f.writer.SetStatus(t.Context(), read, setReadyReplicas(1))
					wantReason(t, err, tc.want)
					if stored := f.live().Status.ReadyReplicas == 1; stored != (err == nil) || apierrors.IsConflict(err) == stored {
						t.Errorf("stored is %t, and the error %v", stored, err)
					}
				})
			})
		}
	}
}

func TestWriterSetStatusTakesAnEditedCopy(t *testing.T) {
	withWriter(t, func(t *testing.T, f *writerFixture) {
		edited := f.current().DeepCopy()
		edited.Spec.MinReadySeconds, edited.Status.ReadyReplicas = 5, 1
		stored, err := f.writer.SetStatus(t.Context(), edited, setReadyReplicas(1))
		if err != nil || stored.Status.ReadyReplicas != 1 || stored.Spec.MinReadySeconds != 0 {
			t.Errorf("got %v, %v; want the status alone stored", stored, err)
		}
		f.wantRequests("status")

		_, err = f.writer.SetStatus(t.Context(), edited, setReadyReplicas(2))
		wantReason(t, err, kretry.ReasonConflict)
	})
}
