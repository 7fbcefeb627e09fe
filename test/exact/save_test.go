package exact_test

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

func TestSaveAndSaveStatusShareABefore(t *testing.T) {
	for title, tc := range map[string]struct{ rival, requests, conflict string }{
		"no rival":        {"", "PATCH PATCH", ""},
		"their label":     {`"metadata":{"labels":{"theirs":"1"}}`, "PATCH GET PATCH PATCH", ""},
		"their condition": {`"status":{"conditions":[{"type":"Theirs"}]}`, "PATCH GET PATCH PATCH", ""},
		"their increment": {`"spec":{"size":2}`, "PATCH GET", "spec.size"},
		"their neighbor":  {`"spec":{"mode":"manual"}`, "PATCH GET", "spec.mode"},
		"their restart":   {`"status":{"restarts":1,"conditions":[{"type":"Ours"}]}`, "PATCH GET PATCH GET", "status."},
		"their status":    {`"status":{"volume":"v"}`, "PATCH GET PATCH GET", "status.volume"},
	} {
		t.Run(title, func(t *testing.T) {
			r := newReconciler(t)
			r.create(`"spec":{"size":1,"x":1}`)
			obj := r.freeze()
			before := copyOf(obj)
			original := copyOf(before)
			r.must(retryutil.Save(t.Context(), r.client, before, obj))
			if tc.rival != "" {
				r.rival(tc.rival)
			}
			want := r.live()
			for _, m := range []*Machine{obj, want} {
				m.Spec.Size++
				m.Status.Restarts++
				metav1.SetMetaDataLabel(&m.ObjectMeta, "ours", "1")
				m.Status.Conditions = append(m.Status.Conditions, metav1.Condition{Type: "Ours"})
			}
			err := retryutil.Save(t.Context(), r.client, before, obj)
			if err == nil {
				err = retryutil.SaveStatus(t.Context(), r.client, before, obj)
			}
			if r.wantSent(tc.requests); !reflect.DeepEqual(before, original) {
				t.Error("before was modified")
			}
			if tc.conflict != "" {
				r.wantConflictAt(err, tc.conflict)
				return
			}
			r.must(err)
			r.wantStored("spec", `{"mode":"auto","size":2,"x":1}`)
			if got := r.live(); fmt.Sprint(got.Labels, got.Status) != fmt.Sprint(want.Labels, want.Status) || fmt.Sprint(obj.Status) != fmt.Sprint(got.Status) {
				t.Errorf("stored %v and %+v, and left %+v", got.Labels, got.Status, obj.Status)
			}
		})
	}
}

// An object that lacks a rival's status must not pass for the current version.
func TestAPendingStatusCannotHideARivals(t *testing.T) {
	r := newReconciler(t)
	before := r.create(`"spec":{}`)
	obj := copyOf(before)
	r.rival(`"status":{"restarts":1}`)
	obj.Spec.Size = 1
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	before = copyOf(obj)
	obj.Status.Restarts++
	r.wantConflictAt(retryutil.SaveStatus(t.Context(), r.client, before, obj), "status.restarts")
}

func TestARivalsValueThatTheObjectTookInIsNotSavedAsOurs(t *testing.T) {
	f := setUp(t)
	uncached, err := client.New(f.config, client.Options{Scheme: scheme})
	f.must(err)
	f.create(`"spec":{}`)
	f.rival(`"status":{"phase":"Ready"}`)
	// The process remembers the result of its own call, but not that of a plain read.
	for mentions, refresh := range map[string]func(*Machine) error{
		"status.phase": func(m *Machine) error {
			return retryutil.Update(t.Context(), uncached, m, func() error { return grow(m) })
		},
		"refreshed": func(m *Machine) error { return uncached.Get(t.Context(), client.ObjectKeyFromObject(m), m) },
	} {
		before, obj := f.live(), f.live()
		f.rival(`"status":{"phase":"Busy"}`)
		f.must(refresh(obj))
		f.rival(`"status":{"phase":"Ready"}`)
		obj.Status.Restarts++
		f.wantConflictAt(retryutil.SaveStatus(t.Context(), uncached, before, obj), mentions)
		f.wantStored("status", `{"phase":"Ready"}`)
	}
}

// Once the cache has moved on, nothing tells a pending edit from a rival's change.
func TestSaveRefusesAnObjectThatMayHaveLostItsEdits(t *testing.T) {
	type inPlace func(context.Context, client.Client, client.Object, func() error, ...kretry.CallOption) error
	type saving func(context.Context, client.Client, client.Object, client.Object, ...kretry.CallOption) error
	restart := func(m *Machine) error { m.Status.Restarts++; return nil }
	for title, tc := range map[string]struct {
		pending, mutate func(*Machine) error
		update          inPlace
		save            saving
	}{
		"a status": {restart, grow, retryutil.Update, retryutil.SaveStatus},
		"a spec":   {grow, restart, retryutil.UpdateStatus, retryutil.Save},
	} {
		t.Run(title, func(t *testing.T) {
			r := newReconciler(t)
			r.create(`"spec":{}`)
			reconcile := func(meanwhile func()) error {
				obj := r.freeze()
				before := copyOf(obj)
				r.must(tc.pending(obj))
				meanwhile()
				r.must(tc.update(t.Context(), r.client, obj, func() error { return tc.mutate(obj) }))
				return tc.save(t.Context(), r.client, before, obj)
			}
			r.wantConflictAt(reconcile(func() {
				r.rival(`"metadata":{"labels":{"theirs":"1"}}`)
				r.freeze()
			}), "refreshed")
			r.must(reconcile(func() {}))
			if m := r.live(); m.Spec.Size+m.Status.Restarts != 3 {
				t.Errorf("two calls and one Save stored %+v", m)
			}
		})
	}
}

func TestSaveNoticesAnEditThatAnyEarlierCallDropped(t *testing.T) {
	// A step that is none of these is a rival's status, which the next Update reads.
	const edit, store, storeAnother, storeBeside, newBefore = "edit", "store", "store another", "store beside a rival", "new before"
	var busy []string
	for n := range 20 {
		busy = append(busy, fmt.Sprintf(`"restarts":%d`, n+1))
	}
	for title, tc := range map[string]struct {
		steps    []string
		conflict bool
	}{
		"dropped by the first call":  {[]string{edit, `"restarts":1`, `"volume":"v"`, `"restarts":2`}, true},
		"dropped by the second":      {[]string{`"restarts":1`, edit, `"volume":"v"`, `"restarts":2`}, true},
		"a rival then set the field": {[]string{edit, `"restarts":1`, `"phase":"Theirs"`}, true},
		"after many other calls":     {append(busy, newBefore, edit, `"volume":"v"`, `"volume":"w"`), true},
		"back to a rival's value":    {[]string{`"phase":"Working"`, storeAnother, edit, `"volume":"v"`}, true},
		"a rival's value came in":    {[]string{edit, `"restarts":1`, storeBeside}, true},
		"made again and stored":      {[]string{edit, `"restarts":1`, store, `"volume":"v"`}, false},
		"made again at the end":      {[]string{edit, `"restarts":1`, `"volume":"v"`, edit}, false},
		"only a rival's changes":     {[]string{`"restarts":1`, `"restarts":2`, `"restarts":3`}, false},
	} {
		t.Run(title, func(t *testing.T) {
			r := newReconciler(t)
			r.create(`"spec":{}`)
			obj := r.freeze()
			before := copyOf(obj)
			setPhase := func() error { obj.Status.Phase = "Working"; return nil }
			for _, step := range tc.steps {
				switch step {
				case edit:
					r.must(setPhase())
				case store:
					r.must(retryutil.UpdateStatus(t.Context(), r.client, obj, setPhase))
				case storeAnother:
					r.must(retryutil.UpdateStatus(t.Context(), r.client, obj, func() error { obj.Status.Phase = "Done"; return nil }))
				case storeBeside:
					r.rival(`"status":{"phase":"Theirs"}`)
					r.must(retryutil.UpdateStatus(t.Context(), r.client, obj, func() error { obj.Status.Restarts++; return nil }))
				case newBefore:
					before = copyOf(obj)
				default:
					r.rival(`"status":{` + step + `}`)
					r.freeze()
					r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) }))
				}
			}
			err := retryutil.SaveStatus(t.Context(), r.client, before, obj)
			if tc.conflict {
				r.wantConflictAt(err, "status.phase")
				return
			}
			r.must(err)
			if stored := r.live().Status; !reflect.DeepEqual(stored, obj.Status) || (stored.Phase == "Working") != slices.Contains(tc.steps, edit) {
				t.Errorf("stored %+v, and the object holds %+v", stored, obj.Status)
			}
		})
	}
}

func TestSaveNoticesALabelThatUpdateDropped(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	before := copyOf(obj)
	obj.Labels = map[string]string{"ours": "1"}
	r.rival(`"spec":{"mode":"manual"}`)
	r.freeze()
	r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) }))
	r.wantConflictAt(retryutil.Save(t.Context(), r.client, before, obj), "metadata.labels.ours")
}

func TestAnotherHoldersCallNeitherInventsNorHidesADroppedEdit(t *testing.T) {
	for title, phase := range map[string]string{"no edit": "", "an edit": "Working"} {
		t.Run(title, func(t *testing.T) {
			r := newReconciler(t)
			r.create(`"spec":{}`)
			before := r.freeze()
			first, second := copyOf(before), copyOf(before)
			first.Status.Phase = phase
			r.rival(`"status":{"volume":"v"}`)
			r.freeze()
			for _, obj := range []*Machine{first, second} {
				r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) }))
			}
			if phase == "" {
				r.must(retryutil.SaveStatus(t.Context(), r.client, before, second))
			} else {
				r.wantConflictAt(retryutil.SaveStatus(t.Context(), r.client, before, first), "status.phase")
			}
		})
	}
}

func TestARefreshedObjectThatLostNoEditIsSaved(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	before := copyOf(obj)
	r.rival(`"status":{"restarts":1}`)
	r.freeze()
	r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) }))
	r.must(retryutil.SaveStatus(t.Context(), r.client, before, obj))
	obj.Labels = map[string]string{"ours": "1"}
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	if r.wantSent("PATCH PATCH"); len(r.live().Labels) != 1 {
		t.Errorf("stored %+v", r.live())
	}
}

func TestSaveMissesNoEditThatWasStoredOrMadeAgain(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	before := copyOf(obj)
	update := func() { r.must(retryutil.Update(t.Context(), r.client, obj, func() error { return grow(obj) })) }
	update()
	obj.Status.Phase = "Working"
	r.rival(`"status":{"restarts":1}`)
	r.freeze()
	update()
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	r.wantConflictAt(retryutil.SaveStatus(t.Context(), r.client, before, obj), "status.phase")
	obj.Status.Phase = "Ready"
	r.must(retryutil.SaveStatus(t.Context(), r.client, before, obj))
	r.wantStored("status", `{"phase":"Ready","restarts":1}`)
}

func TestSaveNamesATransformThatStrippedAReplacedElement(t *testing.T) {
	f := setUp(t)
	before := f.create(`"spec":{"parts":[{"name":"a","image":"i","limits":{"cpu":4}}]}`)
	before.Spec.Parts[0].Limits.CPU = 0
	edited := copyOf(before)
	edited.Spec.Parts[0].Name = "b"
	_, err := kretry.Save(t.Context(), f.typed, before, edited)
	f.wantReason(err, kretry.ReasonInvalidOption, "transform")
	f.wantSent("GET")
}

// Beside a rival's status, Save leaves the object its old version, which the cache still shows without the edit.
func TestAnUpdateFollowsItsOwnSave(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	obj := r.freeze()
	before := copyOf(obj)
	r.rival(`"status":{"volume":"v"}`)
	obj.Labels = map[string]string{"tier": "basic"}
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	r.wantConflictAt(retryutil.UpdateStatus(t.Context(), r.client, obj, func() error { obj.Status.Volume = "w"; return nil }), "status.volume")
	r.must(retryutil.Update(t.Context(), r.client, obj, func() error { obj.Labels["tier"] = "gold"; return nil }))
	if m := r.live(); m.Labels["tier"] != "gold" || m.Status.Volume != "v" {
		t.Errorf("stored %+v", m)
	}
}

func TestSaveKnowsItsOwnWritesWithoutACache(t *testing.T) {
	f := setUp(t)
	uncached, err := client.New(f.config, client.Options{Scheme: scheme})
	f.must(err)
	obj := f.create(`"spec":{}`)
	before := copyOf(obj)
	f.must(retryutil.UpdateStatus(t.Context(), uncached, obj, func() error { obj.Status.Restarts++; return nil }))
	obj.Spec.Size, obj.Status.Phase = 1, "Ready"
	f.must(retryutil.Save(t.Context(), uncached, before, obj))
	f.must(retryutil.SaveStatus(t.Context(), uncached, before, obj))
	f.wantStored("status", `{"phase":"Ready","restarts":1}`)
}

func TestSavingTwiceFromOneBefore(t *testing.T) {
	r := newReconciler(t)
	before := r.create(`"spec":{"size":1}`)
	obj := copyOf(before)
	r.rival(`"metadata":{"labels":{"theirs":"1"}}`)
	obj.Spec.Size = 2
	r.must(retryutil.Save(t.Context(), r.client, before, obj))
	r.rival(`"metadata":{"labels":null}`)
	obj.Spec.Size = 3
	if r.must(retryutil.Save(t.Context(), r.client, before, obj)); len(r.live().Labels) > 0 {
		t.Error("their label is back")
	}
	obj.Spec.Size = 1
	r.wantReason(retryutil.Save(t.Context(), r.client, before, obj), kretry.ReasonInvalidOption, "new copy")
}

func TestSaveEndsADeletionInEitherOrder(t *testing.T) {
	type save func(context.Context, client.Client, client.Object, client.Object, ...kretry.CallOption) error
	r := newReconciler(t)
	for _, order := range [][]save{{retryutil.Save, retryutil.SaveStatus}, {retryutil.SaveStatus, retryutil.Save}} {
		r.create(`"metadata":{"finalizers":["example.com/f"]}`)
		r.remove()
		before := r.live()
		obj := copyOf(before)
		obj.Finalizers, obj.Status.Phase = nil, "Clean"
		for _, save := range order {
			r.must(save(t.Context(), r.client, before, obj))
		}
		if r.exists() {
			t.Fatal("the object is still there")
		}
	}
}

func TestADeleteIsRemembered(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		r.create(`"spec":{"size":1}`)
		r.wantDeleted(true, "DELETE")(r.delete(r.Context(), r.freeze(), nil))
		if r.mustStore(r.createOrUpdate(r.Context(), r.named(), resize(1))); !r.exists() {
			r.Error("the deleted object passed for the child")
		}

		r.rival(`"metadata":{"finalizers":["example.com/f"]}`)
		r.remove()
		r.freeze()
		r.rival(`"metadata":{"finalizers":null}`)
		r.create(`"spec":{}`)
		r.wantDeleted(true, "GET DELETE")(r.delete(r.Context(), r.named(), nil))
	})
}

func TestSaveOnATypedClient(t *testing.T) {
	f := setUp(t)
	before := f.create(`"metadata":{"finalizers":["example.com/a"]},"spec":{"x":1}`)
	edited, another, unversioned := copyOf(before), copyOf(before), copyOf(before)
	edited.Finalizers, another.UID, unversioned.ResourceVersion = []string{"example.com/b"}, "another", ""
	meta.SetStatusCondition(&edited.Status.Conditions, metav1.Condition{Type: "Ours"})
	for mentions, wrong := range map[string]*Machine{"DeepCopy": edited, "another": another, "nil": nil} {
		_, err := kretry.Save(t.Context(), f.typed, wrong, edited)
		f.wantReason(err, kretry.ReasonInvalidOption, mentions)
	}
	f.wantSent("")

	f.rival(`"metadata":{"finalizers":["example.com/c","example.com/a"]}`)
	stored, err := kretry.Save(t.Context(), f.typed, unversioned, edited)
	if f.must(err); fmt.Sprint(stored.Finalizers) != "[example.com/c example.com/b]" || len(stored.Status.Conditions) > 0 {
		t.Errorf("stored %+v", stored)
	}
	f.wantSent("GET PATCH")
}

func (f *fixture) wantDeleted(want bool, requests string) func(bool, error) {
	return func(deleted bool, err error) {
		f.Helper()
		if f.must(err); deleted != want {
			f.Errorf("deleted is %t", deleted)
		}
		f.wantSent(requests)
	}
}

func unlessInUse(m *Machine) error {
	if m.Status.Volume != "" {
		return kretry.ErrSkip
	}
	return nil
}

func TestDeleteFromACache(t *testing.T) {
	throughBoth(t, func(r *reconciler) {
		ctx := r.Context()
		r.create(`"metadata":{"finalizers":["example.com/f"]}`)
		view := r.freeze()
		r.rival(`"status":{"volume":"v"}`)
		r.wantDeleted(false, "DELETE GET")(r.delete(ctx, view, unlessInUse))
		r.wantDeleted(false, "")(r.delete(ctx, r.freeze(), unlessInUse))
		r.wantDeleted(true, "DELETE")(r.delete(ctx, view, nil))
		r.wantDeleted(false, "")(r.delete(ctx, r.freeze(), nil))

		r.rival(`"metadata":{"finalizers":null}`)
		r.create(`"spec":{}`)
		if _, err := r.delete(ctx, view, nil); err != nil || !r.exists() {
			r.Errorf("the successor is gone, or %v", err)
		}

		r.deny("get")
		r.wantDeleted(true, "DELETE")(r.delete(ctx, r.freeze(), unlessInUse))
	})
}

func TestDeleteByName(t *testing.T) {
	f := setUp(t)
	ctx := t.Context()
	f.wantDeleted(false, "GET")(kretry.Delete(ctx, f.typed, name, unlessInUse))
	first := f.create(`"spec":{}`)
	f.wantDeleted(true, "GET DELETE")(kretry.Delete(ctx, f.typed, name, nil, kretry.WithDeleteOptions(metav1.DeleteOptions{DryRun: dryRun})))
	f.deny("get")
	f.wantDeleted(true, "DELETE")(kretry.Delete(ctx, f.typed, name, nil, kretry.WithUID(first.UID)))
	f.wantDeleted(false, "DELETE")(kretry.Delete(ctx, f.typed, name, nil, kretry.WithUID(first.UID)))
	f.create(`"spec":{}`)
	f.wantDeleted(false, "DELETE GET")(kretry.Delete(ctx, f.typed, name, nil, kretry.WithUID(first.UID)))
	if !f.exists() {
		t.Error("the successor is gone")
	}
}

func TestDeleteAfterALostReply(t *testing.T) {
	for title, tc := range map[string]struct {
		stored    string
		recreates bool
	}{"gone": {`"spec":{}`, false}, "replaced": {`"spec":{}`, true}, "terminating": {`"metadata":{"finalizers":["example.com/f"]}`, false}} {
		t.Run(title, func(t *testing.T) {
			f := setUp(t)
			f.create(tc.stored)
			proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
			proxy.Script(http.MethodDelete, faultproxy.AfterCommit(faultproxy.Do(func() {
				if tc.recreates {
					f.create(tc.stored)
				}
			}, faultproxy.Drop)))
			f.wantDeleted(true, "")(kretry.Delete(t.Context(), f.newClient(proxy.Config()), name, unlessInUse))
			if f.exists() != (title != "gone") {
				t.Errorf("exists is %t", f.exists())
			}
		})
	}
}

func TestALostReplyDoesNotCostTheSuccessor(t *testing.T) {
	r := newReconciler(t)
	r.create(`"spec":{}`)
	r.freeze()
	proxy := faultproxy.Start(t, server.Config(), faultproxy.HTTP2)
	proxy.Script(http.MethodDelete, faultproxy.AfterCommit(faultproxy.Do(func() { r.create(`"spec":{}`) }, faultproxy.Drop)))
	r.typed = r.newClient(proxy.Config())
	if r.wantDeleted(true, "")(r.useWriter().Delete(t.Context(), r.named(), unlessInUse)); !r.exists() {
		t.Error("the successor is gone")
	}
}

type updateGuard struct{ client.Client }

func (updateGuard) Update(context.Context, client.Object, ...client.UpdateOption) error { return nil }

func TestControllerRuntimeWithoutAPatch(t *testing.T) {
	r := newReconciler(t)
	obj := r.create(`"spec":{"x":1}`)
	uncached, err := client.NewWithWatch(r.config, client.Options{Scheme: scheme})
	r.must(err)
	intercepted := interceptor.NewClient(uncached, interceptor.Funcs{
		Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error { return nil },
	})
	for _, guard := range []client.Client{updateGuard{uncached}, client.WithFieldOwner(intercepted, "owner")} {
		r.wantReason(retryutil.Update(t.Context(), guard, obj, func() error { return grow(obj) }), kretry.ReasonInvalidOption, "WithPut()")
	}
	r.deny("patch")
	r.must(retryutil.Update(t.Context(), uncached, obj, func() error { return grow(obj) }))
	r.deny("get")
	obj = r.freeze()
	r.must(retryutil.UpdateStatus(t.Context(), r.client, obj, func() error { obj.Status.Restarts++; return nil }))
	r.wantStored("spec", `{"mode":"auto","size":1,"x":1}`)
	r.wantStored("status", `{"restarts":1}`)
}
