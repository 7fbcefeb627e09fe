package bench_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
)

type saveFunc func(ctx context.Context, c client.Client, before, obj client.Object) error

// A saver is one way to store the edits made since a copy was taken.
type saver struct {
	title        string
	save, status saveFunc
}

func mergeFrom(title string, opts ...client.MergeFromOption) saver {
	return saver{
		title: title,
		save: func(ctx context.Context, c client.Client, before, obj client.Object) error {
			return c.Patch(ctx, obj, client.MergeFromWithOptions(before, opts...))
		},
		status: func(ctx context.Context, c client.Client, before, obj client.Object) error {
			return c.Status().Patch(ctx, obj, client.MergeFromWithOptions(before, opts...))
		},
	}
}

var (
	lockedPatch   = mergeFrom("locked", client.MergeFromWithOptimisticLock{})
	unlockedPatch = mergeFrom("unlocked")
	oursSave      = saver{
		title: "Save",
		save: func(ctx context.Context, c client.Client, before, obj client.Object) error {
			return retryutil.Save(ctx, c, before, obj)
		},
		status: func(ctx context.Context, c client.Client, before, obj client.Object) error {
			return retryutil.SaveStatus(ctx, c, before, obj)
		},
	}
)

// BenchmarkSave stores one edit to a Widget that the caller holds.
func BenchmarkSave(b *testing.B) {
	comparison{load: load{writers: 1}, total: 10 * time.Second}.run(b, startServer(b), lockedPatch.oneEdit(), oursSave.oneEdit())
}

func (s saver) oneEdit() method {
	return method{title: s.title, newWriter: func(p *process, name string) func(context.Context) error {
		putInUse(p, name)
		w := p.widget(name)
		return func(ctx context.Context) error {
			before := w.DeepCopy()
			w.Spec.Replicas++
			return s.save(ctx, p.generic, before, w)
		}
	}}
}

// BenchmarkSaveBesideRival has two controllers each write a label and a condition of their own
// on one Widget. failed-% is the share of reconciles that fail, and lost-% that of the
// rival's stored writes that a reconcile undoes.
func BenchmarkSaveBesideRival(b *testing.B) {
	l := load{writers: 1, mayFail: true, newRival: func(p *process, name string) rival { return &carefulRival{process: p, name: name} }}
	comparison{load: l, slice: time.Second, total: 24 * time.Second}.run(b, startServer(b),
		lockedPatch.reconcile(), unlockedPatch.reconcile(), oursSave.reconcile())
}

// reconcile works for a while before each of its writes. The second one starts
// from the answer to the first, which is the best case for a patch.
func (s saver) reconcile() method {
	const work = 5 * time.Millisecond
	return method{title: s.title, newWriter: func(p *process, name string) func(context.Context) error {
		return func(ctx context.Context) error {
			w := new(examplev1.Widget)
			if err := p.generic.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, w); err != nil {
				return err
			}
			before := w.DeepCopy()
			time.Sleep(work)
			metav1.SetMetaDataLabel(&w.ObjectMeta, "reconciler", w.ResourceVersion)
			if err := s.save(ctx, p.generic, before, w); err != nil {
				return err
			}
			before = w.DeepCopy()
			time.Sleep(work)
			w.Status.Replicas++
			setCondition(w, "Ready", w.ResourceVersion)
			return s.status(ctx, p.generic, before, w)
		}
	}}
}

func setCondition(w *examplev1.Widget, conditionType, message string) {
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: "Seen", Message: message})
}

// carefulRival writes its label and its condition in turn, with a lock, so it
// undoes nothing itself. Each read shows whether its last writes are still there.
type carefulRival struct {
	*process
	name string
	// label and condition are what it last knew to be stored.
	label, condition string
	stored, lost     int
}

func (r *carefulRival) writeUntil(tb testing.TB, end time.Time) {
	for time.Now().Before(end) {
		time.Sleep(rand.N(80 * time.Millisecond))
		if err := retry.RetryOnConflict(wait.Backoff{Steps: 1000}, func() error { return r.write(tb.Context()) }); err != nil {
			tb.Error(err)
		}
	}
}

func (r *carefulRival) write(ctx context.Context) error {
	w, err := r.widgets.Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	r.countLosses(w)
	if value := strconv.Itoa(r.stored); r.stored%2 == 0 {
		metav1.SetMetaDataLabel(&w.ObjectMeta, "rival", value)
		w, err = r.widgets.Update(ctx, w, metav1.UpdateOptions{})
	} else {
		setCondition(w, "Rival", value)
		w, err = r.widgets.UpdateStatus(ctx, w, metav1.UpdateOptions{})
	}
	if err == nil {
		r.stored++
		r.label, r.condition = rivalEntries(w)
	}
	return err
}

func (r *carefulRival) countLosses(w *examplev1.Widget) {
	label, condition := rivalEntries(w)
	if label != r.label {
		r.lost++
	}
	if condition != r.condition {
		r.lost++
	}
	r.label, r.condition = label, condition
}

func rivalEntries(w *examplev1.Widget) (label, condition string) {
	if c := meta.FindStatusCondition(w.Status.Conditions, "Rival"); c != nil {
		condition = c.Message
	}
	return w.Labels["rival"], condition
}

func (r *carefulRival) report(b *testing.B) {
	r.countLosses(r.widget(r.name))
	b.ReportMetric(float64(r.stored), "rival-writes")
	b.ReportMetric(100*float64(r.lost)/float64(r.stored), "lost-%")
}
