package exact_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

func resize(size int64) func(*Machine) error { return do(func(m *Machine) { m.Spec.Size = size }) }

func (f *fixture) wantConflictAt(err error, field string) {
	f.Helper()
	if _, retryable := kretry.RetryAfter(err); !apierrors.IsConflict(err) || !retryable {
		f.Errorf("no conflict to requeue: %v", err)
	}
	f.wantReason(err, kretry.ReasonConflict, field)
}

// Each field is a counter. A rival raises some, and the call either raises a field too, or
// assigns it a value that it worked out from its view.
func TestNoCallReplacesAValueThatItHasNotSeen(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		fields := []string{"a", "b", "c", "d"}
		r.create(`"spec":{"notes":{"a":"","b":"","c":"","d":""}}`)
		for seed := range uint64(40) {
			random, view := rand.New(rand.NewPCG(seed, 0)), r.freeze()
			raised, assigned, blind := map[string]bool{}, map[string]string{}, false
			for _, field := range fields {
				rival := random.IntN(3) == 0
				if rival {
					r.rival(fmt.Sprintf(`"spec":{"notes":{%q:%q}}`, field, view.Spec.Notes[field]+"r"))
				}
				switch random.IntN(4) {
				case 0:
					assigned[field], blind = view.Spec.Notes[field]+"a", blind || rival
				case 1, 2:
					raised[field] = true
				}
			}
			mutate := do(func(m *Machine) {
				for field := range raised {
					m.Spec.Notes[field] += "+"
				}
				for field, value := range assigned {
					m.Spec.Notes[field] = value
				}
			})
			want, passed := r.live(), []*Machine{view, r.named()}[random.IntN(2)]
			_, err := r.update(r.Context(), passed, mutate)
			if blind {
				r.wantConflictAt(err, "spec.notes.")
			} else {
				r.must(err)
				r.must(mutate(want))
			}
			if got := r.live().Spec.Notes; fmt.Sprint(got) != fmt.Sprint(want.Spec.Notes) {
				r.Fatalf("seed %d stored %v, want %v", seed, got, want.Spec.Notes)
			}
		}
	})
}

// A rival may move an element that has no key, so its index says nothing.
func TestAKeylessElementIsFollowedToItsNewPlace(t *testing.T) {
	editWeb := func(edit func(cpu *int64)) func(*Machine) error {
		return do(func(m *Machine) {
			edit(&m.Spec.Rules[slices.IndexFunc(m.Spec.Rules, func(p Part) bool { return p.Image == "web" })].Limits.CPU)
		})
	}
	assign, raise := editWeb(func(cpu *int64) { *cpu = 2 }), editWeb(func(cpu *int64) { *cpu++ })
	allocate := do(func(m *Machine) { m.Spec.Rules = append(m.Spec.Rules, Part{Image: fmt.Sprint(len(m.Spec.Rules))}) })
	const dns, db = `{"image":"dns"}`, `{"image":"db","limits":{"cpu":4}}`
	const web, theirWeb = `{"image":"web","limits":{"cpu":1}}`, `{"image":"web","limits":{"cpu":9}}`
	throughBoth(t, func(r *reconciler) {
		r.create(`"spec":{}`)
		for title, tc := range map[string]struct {
			rival    []string
			mutate   func(*Machine) error
			conflict bool
		}{
			"an assignment, after an insertion and an edit": {[]string{db, dns, theirWeb}, assign, true},
			"an assignment, after a removal and an edit":    {[]string{theirWeb}, assign, true},
			"an assignment, after a swap and an edit":       {[]string{theirWeb, dns}, assign, true},
			"an assignment, after an insertion alone":       {[]string{db, dns, web}, assign, false},
			"a counter":     {[]string{db, dns, theirWeb}, raise, false},
			"an allocation": {[]string{db, dns, web}, allocate, false},
		} {
			r.rival(`"spec":{"rules":[` + dns + `,` + web + `]}`)
			view := r.freeze()
			r.rival(`"spec":{"rules":[` + strings.Join(tc.rival, ",") + `]}`)
			want := r.live()
			if !tc.conflict {
				r.must(tc.mutate(want))
			}
			_, err := r.update(r.Context(), view, tc.mutate)
			if got := r.live().Spec.Rules; apierrors.IsConflict(err) != tc.conflict || !slices.Equal(got, want.Spec.Rules) {
				r.Errorf("%s: stored %v, want %v: %v", title, got, want.Spec.Rules, err)
			}
		}
	})
}

func TestAStatusThatWasWorkedOutBeforehand(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		r.create(`"spec":{}`)
		view := r.freeze()
		r.rival(`"status":{"restarts":1,"conditions":[{"type":"Theirs"}]}`)
		assign := do(func(m *Machine) { m.Status = Status{Volume: "v"} })
		_, err := r.updateStatus(r.Context(), view, assign)
		r.wantConflictAt(err, "status.")

		r.mustStore(r.updateStatus(r.Context(), view, do(func(m *Machine) { meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: "Ours"}) })))
		if status := r.live().Status; status.Restarts != 1 || len(status.Conditions) != 2 {
			r.Errorf("stored %+v", status)
		}
		r.mustStore(r.updateStatus(r.Context(), view, assign, kretry.Overwrite()))
		r.wantStored("status", `{"volume":"v"}`)
	})
}

func TestAWorkingCopyServesSeveralCalls(t *testing.T) {
	r := newReconciler(t)
	writer := r.useWriter()
	r.create(`"spec":{}`)
	working := r.freeze()
	store := do(func(m *Machine) { m.Status = working.Status })
	working.Status.Restarts++
	r.mustStore(writer.UpdateStatus(t.Context(), working, store))
	working.Status.Phase = "Ready"
	r.mustStore(writer.UpdateStatus(t.Context(), working, store))
	r.wantStored("status", `{"restarts":1,"phase":"Ready"}`)
}

func TestAViewThatIsOlderThanTheCache(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		view := r.create(`"spec":{"size":1}`)
		r.rival(`"spec":{"size":3}`)
		r.freeze()
		_, err := r.update(r.Context(), view, resize(1))
		r.wantConflictAt(err, "spec.size")
		_, err = r.update(r.Context(), view, func(m *Machine) error {
			if m.Spec.Size == 1 {
				return kretry.ErrSkip
			}
			return resize(1)(m)
		})
		r.wantConflictAt(err, "spec.size")
		var last int64
		r.mustStore(r.update(r.Context(), view, do(func(m *Machine) { m.Spec.Size++; last = m.Spec.Size })))
		if r.live().Spec.Size != 4 || last != 4 {
			r.Errorf("stored %d, and mutate last gave %d", r.live().Spec.Size, last)
		}
	})
}

func TestAFinalizerStaysIfThereIsMoreToCleanUp(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		r.create(`"metadata":{"finalizers":["example.com/f"]}`)
		view := r.freeze()
		r.remove()
		_, err := r.update(r.Context(), view, do(func(m *Machine) { m.Finalizers = append(m.Finalizers, "example.com/late") }))
		r.wantConflictAt(err, "deletion began")

		view, finalize := r.freeze(), do(func(m *Machine) { m.Finalizers = nil })
		r.rival(`"status":{"volume":"v"}`)
		_, err = r.update(r.Context(), view, finalize)
		r.wantConflictAt(err, "status")
		_, err = kretry.Update(r.Context(), r.typed, name, finalize, kretry.From(view))
		r.wantConflictAt(err, "status")

		// The result of a write shows the volume, but the caller has not cleaned that up.
		view, err = r.updateStatus(r.Context(), view, do(func(m *Machine) { m.Status.Phase = "Clean" }))
		r.must(err)
		_, err = r.update(r.Context(), view, finalize)
		r.wantConflictAt(err, "status")

		view = r.freeze()
		r.rival(`"metadata":{"labels":{"a":"b"}}`)
		if r.mustStore(r.update(r.Context(), view, finalize)); r.exists() {
			r.Fatal("the object is still there")
		}
		if r.mustStore(r.createOrUpdate(r.Context(), r.named(), resize(1))); !r.exists() {
			r.Error("the deleted object passed for the child")
		}
	})
}

func TestNoAdoption(t *testing.T) {
	const owned = `"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"K","name":"parent","uid":"p","controller":true}]},`
	own := func(m *Machine) {
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "K", Name: "parent", UID: "p", Controller: ptr.To(true)}}
	}
	throughBoth(t, func(r *reconciler) {
		for title, tc := range map[string]struct {
			stored  string
			mutate  func(*Machine)
			refused bool
		}{
			"an overwrite":     {`"spec":{"size":1}`, func(m *Machine) { m.Spec.Size = 2 }, true},
			"an owner":         {`"spec":{"size":1}`, own, true},
			"their controller": {strings.ReplaceAll(owned, `"p"`, `"q"`) + `"spec":{"size":1}`, func(m *Machine) { m.Spec.Size = 2 }, true},
			"an addition":      {`"spec":{}`, func(m *Machine) { m.Spec.Size = 2 }, false},
			"our controller":   {owned + `"spec":{"size":1}`, func(m *Machine) { own(m); m.Spec.Size = 2 }, false},
		} {
			r.freeze()
			theirs := r.create(tc.stored)
			_, err := r.createOrUpdate(r.Context(), r.named(), do(tc.mutate))
			if apierrors.IsAlreadyExists(err) != tc.refused || (r.live().ResourceVersion == theirs.ResourceVersion) != tc.refused {
				r.Errorf("%s: %v", title, err)
			}
			r.remove()
			r.rivalsSettle()
		}
		r.freeze()
		for size := range int64(3) {
			r.mustStore(r.createOrUpdate(r.Context(), r.named(), resize(size+1)))
		}
		r.rival(`"spec":{"size":9}`)
		_, err := r.createOrUpdate(r.Context(), r.named(), resize(3))
		r.wantConflictAt(err, "spec.size")
	})
}

// rivalsSettle makes sure that no event of a deleted object is still on its way to the cache.
func (r *reconciler) rivalsSettle() {
	r.create(`"spec":{}`)
	r.freeze()
	r.remove()
	r.freeze()
}

func TestOwnWritesCountBeforeTheCacheShowsThem(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		r.create(`"spec":{"size":1}`)
		r.freeze()
		for _, size := range []int64{2, 1, 1} {
			r.mustStore(r.update(r.Context(), r.named(), resize(size)))
		}
		if r.wantSent("PATCH PATCH"); r.live().Spec.Size != 1 {
			r.Error("the last write was skipped")
		}
	})
}

func TestANameMeansTheObjectThatHasIt(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		r.create(`"spec":{}`)
		predecessor := r.freeze()
		r.remove()
		r.create(`"spec":{"size":5}`)
		if _, err := r.update(r.Context(), predecessor, grow); !kretry.IsGone(err) {
			r.Errorf("got %v", err)
		}
		r.mustStore(r.update(r.Context(), r.named(), grow))
		r.wantStored("spec", `{"mode":"auto","size":6}`)
	})
}

func TestChildrenSettle(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		ensure := func() {
			r.mustStore(r.createOrUpdate(r.Context(), r.named(), do(func(m *Machine) { m.Spec = Spec{Size: 1} })))
		}
		ensure()
		r.freeze()
		for range 21 { // the first finds out that the server puts the default back
			ensure()
		}
		r.wantSent("PATCH")
		r.rival(`"spec":{"mode":"manual"}`)
		r.freeze()
		ensure()
		r.wantStored("spec", `{"mode":"auto","size":1}`)
	})
}

func TestARefusedCreateIsSentOnce(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		_, err := r.createOrUpdate(r.Context(), r.named(), resize(-1))
		r.wantReason(err, kretry.ReasonRejected, "spec.size")
		r.wantSent("POST")
	})
}

func TestAWritersOptions(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{"size":1}`)
	view := r.freeze()
	r.useWriter(kretry.WithUpdateOptions(metav1.UpdateOptions{DryRun: dryRun}))
	r.mustStore(r.update(t.Context(), view, grow, kretry.WithUpdateOptions(metav1.UpdateOptions{FieldManager: "m"})))
	_, err := r.delete(t.Context(), view, nil)
	r.must(err)
	r.wantStored("spec", `{"mode":"auto","size":1}`)

	proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
	r.typed = r.newClient(proxy.Config())
	w := r.useWriter(kretry.Idempotent())
	proxy.Script(http.MethodPatch, faultproxy.AfterCommit(faultproxy.Drop))
	_, err = r.update(t.Context(), view, grow)
	r.wantReason(err, kretry.ReasonOutcomeUnknown, "")
	r.wantStored("spec", `{"mode":"auto","size":2}`)
	_, err = r.update(t.Context(), view, resize(1)) // a no-op on the cache, which is in doubt now
	r.wantConflictAt(err, "spec.size")

	r.remove()
	r.freeze()
	if _, err := w.Get(r.namespace, name); !kretry.IsGone(err) || !apierrors.IsNotFound(err) {
		t.Errorf("Get returned %v", err)
	}
}

func TestAnEditFromBeforeTheCallIsNotLostInSilence(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	nothing := func() error { return nil }
	obj := r.freeze()
	obj.Finalizers = []string{"example.com/f"}
	r.wantReason(retryutil.Update(t.Context(), r.client, obj, nothing), kretry.ReasonInvalidOption, "Save")
	obj = r.freeze()
	obj.Status.Restarts, obj.Spec.Size = 1, 7
	r.wantReason(retryutil.UpdateStatus(t.Context(), r.client, obj, nothing), kretry.ReasonInvalidOption, "status.restarts")
	if r.must(retryutil.Update(t.Context(), r.client, obj, nothing)); obj.Status.Restarts != 1 || obj.Spec.Size != 7 {
		t.Errorf("a no-op left %+v", obj)
	}
	if sent := r.sent(); strings.Contains(sent, "P") {
		t.Errorf("sent %s", sent)
	}

	// The cache lags behind a write of our own.
	obj = r.freeze()
	earlier := copyOf(obj)
	r.must(retryutil.Update(t.Context(), r.client, earlier, func() error { return grow(earlier) }))
	obj.Finalizers = []string{"example.com/f"}
	r.wantReason(retryutil.Update(t.Context(), r.client, obj, nothing), kretry.ReasonInvalidOption, "Save")
}

func TestAnEditForTheOtherEndpointOutlastsACall(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	before := copyOf(obj)
	obj.Status.Phase = "Ready"
	r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) }))
	r.must(retryutil.SaveStatus(t.Context(), r.client, before, obj))
	r.wantStored("status", `{"phase":"Ready"}`)

	obj = r.freeze()
	before = copyOf(obj)
	obj.Finalizers = []string{"example.com/f"}
	r.must(retryutil.UpdateStatus(t.Context(), r.client, obj, func() error { obj.Status.Restarts++; return nil }))
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	if stored := r.live(); len(stored.Finalizers) != 1 || stored.Status.Restarts != 1 || stored.ResourceVersion != obj.ResourceVersion {
		t.Errorf("stored %+v, and the caller holds %+v", stored, obj)
	}
}

func TestAPendingEditOutlastsARivalAndATransform(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	r.rival(`"metadata":{"annotations":{"stripped":"yes"}}`)
	obj := r.freeze()
	stripping, err := client.New(r.config, client.Options{Scheme: scheme, Cache: &client.CacheOptions{Reader: withoutAnnotations{r.cache}}})
	r.must(err)
	obj.Annotations = nil
	before := copyOf(obj)
	obj.Finalizers = []string{"example.com/f"}
	restart := func() error { obj.Status.Restarts++; return nil }
	r.must(retryutil.UpdateStatus(t.Context(), stripping, obj, restart))
	r.rival(`"metadata":{"labels":{"rival":"yes"}}`)
	r.must(retryutil.UpdateStatus(t.Context(), stripping, obj, restart))
	r.must(retryutil.UpdateStatus(t.Context(), stripping, obj, restart))
	r.must(retryutil.Save(t.Context(), stripping, before, obj))
	if m := r.live(); len(m.Finalizers) != 1 || len(m.Annotations) != 1 || len(m.Labels) != 1 || m.Status.Restarts != 3 {
		t.Errorf("stored %+v", m)
	}
}

type withoutAnnotations struct{ client.Reader }

func (r withoutAnnotations) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	defer obj.SetAnnotations(nil)
	return r.Reader.Get(ctx, key, obj, opts...)
}

func TestADryRunCreateLeavesTheObjectFitToCreate(t *testing.T) {
	r := newReconciler(t)
	obj := r.named()
	for _, opts := range []metav1.UpdateOptions{{DryRun: dryRun}, {}} {
		_, err := retryutil.CreateOrUpdate(t.Context(), r.client, obj, nil, kretry.WithUpdateOptions(opts))
		if r.must(err); r.exists() != (opts.DryRun == nil) {
			t.Errorf("after %+v, exists is %t", opts, r.exists())
		}
	}
}

func TestADryRunClientTeachesTheMemoryNothing(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{"size":1}`)
	cached := r.freeze()
	r.rival(`"metadata":{"labels":{"theirs":"1"}}`)
	for _, c := range []client.Client{client.NewDryRunClient(r.client), r.client} {
		obj := copyOf(cached)
		r.must(retryutil.Update(t.Context(), c, obj, func() error { return grow(obj) }))
	}
	r.wantStored("spec", `{"mode":"auto","size":2}`)
}
