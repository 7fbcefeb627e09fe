package e2e_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

func TestUpdate(t *testing.T) {
	onEveryBackend(t, map[string]func(*backend){
		"returns the server's answer": func(b *backend) {
			var report kretry.Report
			got, err := b.update(add("a"), kretry.WithReport(&report))
			b.wantEnd(err, "", "a", "get update")
			want(b, "resourceVersion", got.ResourceVersion, b.live().ResourceVersion)
			want(b, "generation", got.Generation, 2)
			want(b, "report", report, kretry.Report{Attempts: 1, Written: true})
		},
		"keeps a rival's write": func(b *backend) {
			b.rivalWrite()
			_, err := b.update(add("a"))
			b.wantEnd(err, "", "ra", "get update get update")
		},
		"gives up at the limit": func(b *backend) {
			b.conflicts(3)
			got, err := b.update(add("a"), kretry.WithMaxAttempts(3))
			b.wantEnd(err, kretry.ReasonConflict, "", "get update get update get update")
			want(b, "nil, exhausted and a conflict", got == nil && errors.Is(err, kretry.ErrExhausted) && apierrors.IsConflict(err), true)
		},
		"writes nothing that serializes the same": func(b *backend) {
			var report kretry.Report
			_, err := b.update(edit(func(w *examplev1.Widget) {
				w.Spec.Args, w.Labels, w.Kind = []string{}, map[string]string{}, "Widget"
				w.CreationTimestamp.Time = w.CreationTimestamp.Add(time.Millisecond)
			}), kretry.WithReport(&report))
			b.wantEnd(err, "", "", "get")
			want(b, "report", report, kretry.Report{Attempts: 1})
		},
		"AlwaysWrite": func(b *backend) {
			before := b.live()
			got, err := b.update(returning(nil), kretry.AlwaysWrite())
			b.wantEnd(err, "", "", "get update")
			want(b, "generation", got.Generation, before.Generation)
		},
		"ErrSkip returns the unmutated object": func(b *backend) {
			got, err := b.update(func(w *examplev1.Widget) error { return errors.Join(add("a")(w), kretry.ErrSkip) }, kretry.AlwaysWrite())
			b.wantEnd(err, "", "", "get")
			want(b, "result", tokens(got), "")
		},
		"never retries mutate's conflict": func(b *backend) {
			_, err := b.update(returning(apierrors.NewConflict(examplev1.Resource("others"), "o", errFromMutate)))
			b.wantEnd(err, kretry.ReasonMutateFailed, "", "get")
		},
		"refuses a changed identity": func(b *backend) {
			for _, change := range []func(*examplev1.Widget){
				func(w *examplev1.Widget) { w.Name = "other" },
				func(w *examplev1.Widget) { w.Namespace = "other" },
				func(w *examplev1.Widget) { w.UID = "" },
				func(w *examplev1.Widget) { w.ResourceVersion = "0" },
				func(w *examplev1.Widget) {
					*w = examplev1.Widget{ObjectMeta: metav1.ObjectMeta{Name: w.Name, Namespace: w.Namespace}}
				},
			} {
				_, err := b.update(edit(change))
				b.wantReason(err, kretry.ReasonIdentityChanged)
			}
			b.wantRequests("get get get get get")
		},
		"leaves a recreated object alone": func(b *backend) {
			original := b.live().UID
			_, err := b.update(once(b.recreate, func(w *examplev1.Widget) error {
				want(b, "the UID that mutate saw", w.UID, original)
				return add("a")(w)
			}))
			b.wantEnd(err, kretry.ReasonReplaced, "", "get update get")
		},
		"never creates": func(b *backend) {
			_, err := b.update(once(b.delete, add("a")))
			b.wantReason(err, kretry.ReasonGone)
			_, err = b.update(add("a"))
			b.wantReason(err, kretry.ReasonGone)
			b.wantRequests("get update get get")
		},
		"a lost reply is not stored twice": func(b *backend) {
			b.loseReply()
			_, err := b.update(add("a"))
			b.wantEnd(err, kretry.ReasonOutcomeUnknown, "a", "get update update")
		},
		"a lost reply is settled with Idempotent": func(b *backend) {
			b.loseReply()
			_, err := b.update(ensure("a"), kretry.Idempotent())
			b.wantEnd(err, "", "a", "get update update get")
		},
		"WithUID": func(b *backend) {
			old := b.live().UID
			b.recreate()
			_, err := b.update(add("x"), kretry.WithUID(old))
			b.wantReason(err, kretry.ReasonReplaced)
			_, err = b.update(add("a"), kretry.WithUID(b.live().UID))
			b.wantEnd(err, "", "a", "get get update")
		},
		"a dry run stores nothing and is no base": func(b *backend) {
			got, err := b.update(add("x"), dryRun)
			b.must(err)
			want(b, "result", tokens(got)+got.ResourceVersion, "x")
			_, err = b.update(add("a"), kretry.From(got))
			b.wantEnd(err, "", "a", "get update get update")
		},
		"the last finalizer goes by PUT": func(b *backend) {
			b.put(edit(func(w *examplev1.Widget) { w.Finalizers = []string{"example.com/a", "example.com/b"} }))
			b.delete()
			for range 2 {
				_, err := b.update(edit(func(w *examplev1.Widget) { w.Finalizers = w.Finalizers[1:] }))
				b.must(err)
			}
			_, err := b.update(add("a"))
			b.wantReason(err, kretry.ReasonGone)
			b.wantRequests("get update get put get")
		},
	})
}

func TestSubresources(t *testing.T) {
	both := func(w *examplev1.Widget) error {
		w.Status.Replicas++
		return add("a")(w)
	}
	setStatus := edit(func(w *examplev1.Widget) { w.Status.Replicas++ })
	onEveryBackend(t, map[string]func(*backend){
		"status": func(b *backend) {
			b.rivalWrite()
			got, err := b.updateStatus(setStatus)
			b.wantEnd(err, "", "r", "get update get update")
			want(b, "status and generation", [2]int64{int64(got.Status.Replicas), got.Generation}, [2]int64{1, 2})
		},
		"status of a deleted object": func(b *backend) {
			_, err := b.updateStatus(once(b.delete, setStatus))
			b.wantReason(err, kretry.ReasonGone)
		},
		"WithGeneration": func(b *backend) {
			b.rivalWrite()
			_, err := b.updateStatus(setStatus, kretry.WithGeneration(1))
			b.wantEnd(err, kretry.ReasonGenerationChanged, "r", "get update get")
			_, err = b.updateStatus(setStatus, kretry.WithGeneration(2))
			b.must(err)
		},
		"status through an update is a partial write": func(b *backend) {
			got, err := b.update(both)
			b.wantEnd(err, kretry.ReasonPartialWrite, "a", "get update")
			want(b, "result", tokens(got), "a")
			want(b, "names the section", strings.Contains(err.Error(), ": status came back unchanged"), true)
		},
		"spec and labels through status are a partial write": func(b *backend) {
			got, err := b.updateStatus(func(w *examplev1.Widget) error {
				w.Labels = map[string]string{"a": "b"}
				return both(w)
			})
			b.wantEnd(err, kretry.ReasonPartialWrite, "", "get update")
			want(b, "status", got.Status.Replicas, 1)
			want(b, "names the sections", strings.Contains(err.Error(), ": metadata.labels and spec came back unchanged"), true)
		},
		"scale": func(b *backend) {
			scale := b.methods().scale
			if scale == nil {
				b.Skip("only generated code has subresources")
			}
			increment := func(s *autoscalingv1.Scale) error { s.Spec.Replicas++; return nil }
			got, err := scale(b.Context(), name, func(s *autoscalingv1.Scale) error {
				if tokens(b.live()) == "" {
					b.rival()
				}
				return increment(s)
			})
			b.wantEnd(err, "", "r", "get put get put")
			_, err = scale(b.Context(), name, increment, kretry.From(got))
			b.wantEnd(err, "", "r", "get put get put put")
			want(b, "replicas", b.live().Spec.Replicas, 2)
			b.loseReplyTo(http.MethodPut)
			_, err = scale(b.Context(), name, increment)
			b.wantReason(err, kretry.ReasonOutcomeUnknown)
			want(b, "replicas", b.live().Spec.Replicas, 3)
			b.recreate()
			_, err = scale(b.Context(), name, increment, kretry.From(got))
			b.wantReason(err, kretry.ReasonReplaced)
			b.delete()
			_, err = scale(b.Context(), name, increment)
			b.wantReason(err, kretry.ReasonGone)
		},
	})
}
