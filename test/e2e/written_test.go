package e2e_test

import (
	"fmt"
	"maps"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/kretry"
)

func setValues(values string) func(*Gadget) {
	return func(g *Gadget) { g.Spec.Values = &runtime.RawExtension{Raw: []byte(values)} }
}

// likePUT makes one change to two equal Gadgets, by a plain PUT and by a call, and
// compares what is stored.
func likePUT(spec string, change func(*Gadget)) func(*gadgets) {
	return func(g *gadgets) {
		g.create(name, spec)
		g.create("twin", spec)
		before := g.stored(name, "spec")
		g.must(g.update(change))

		twin, err := g.typed.Get(g.Context(), "twin", metav1.GetOptions{})
		g.must(err)
		change(twin)
		_, err = g.typed.Update(g.Context(), twin, metav1.UpdateOptions{})
		g.must(err)
		want(g, "the PUT changed something", g.stored("twin", "spec") != before, true)
		want(g, "spec after the patch", g.stored(name, "spec"), g.stored("twin", "spec"))
	}
}

func firstStatus(change func(*Gadget), stored string) func(*gadgets) {
	return func(g *gadgets) {
		g.create(name, `{}`)
		_, err := kretry.UpdateStatus(g.Context(), g.typed, name, func(obj *Gadget) error {
			change(obj)
			return nil
		})
		g.must(err)
		want(g, "status", g.stored(name, "status"), stored)
	}
}

// finalizerComesOff uses a Gadget whose immutable field a typed PUT would rewrite.
func finalizerComesOff(frozen string) func(*gadgets) {
	return func(g *gadgets) {
		g.create(name, `{"frozen":`+frozen+`}`)
		g.must(g.update(func(obj *Gadget) { obj.Finalizers = []string{"example.com/f"} }))
		g.must(g.raw.Delete(g.Context(), name, metav1.DeleteOptions{}))
		release := func(obj *Gadget) { obj.Finalizers = nil }
		want(g, "a PUT is refused", apierrors.IsInvalid(g.update(release, kretry.WithPut())), true)

		var report kretry.Report
		g.must(g.update(release, kretry.WithReport(&report), kretry.NoWait()))
		want(g, "written", report.Written, true)
		want(g, "the object", g.stored(name, "spec"), "missing")
	}
}

// settles makes one change twice, and wants a write only the first time.
func settles(change func(*Gadget)) func(*gadgets) {
	return func(g *gadgets) {
		g.create(name, `{}`)
		for _, opts := range [][]kretry.CallOption{nil, nil, {kretry.WithPut()}, {kretry.WithCoalescer(kretry.NewCoalescer())}} {
			g.must(g.update(change, opts...))
			want(g, "writes", g.requests.Writes.Load(), 1)
		}
	}
}

// statusThroughUpdate sets a label and the status of an unstructured object, as
// it is created, updated and patched.
func statusThroughUpdate(status map[string]any, reason kretry.Reason) func(*gadgets) {
	return func(g *gadgets) {
		for label, opts := range map[string][]kretry.CallOption{"put": nil, "patched": {kretry.WithPatch()}} {
			for _, value := range []string{"created", "updated"} {
				_, err := g.untyped().CreateOrUpdateWithRetry(g.Context(), label, func(obj *unstructured.Unstructured) error {
					obj.SetLabels(map[string]string{label: value})
					obj.Object["status"] = maps.Clone(status)
					return nil
				}, opts...)
				if kretry.ReasonFor(err) != reason {
					g.Errorf("%s, %s: want the reason %q: %v", label, value, reason, err)
				}
			}
		}
	}
}

func TestWhatIsWritten(t *testing.T) {
	withGadgets(t, map[string]func(*gadgets){
		"a patch adds a null":                likePUT(`{"values":{"a":1}}`, setValues(`{"a":1,"b":null}`)),
		"a patch sets a value to null":       likePUT(`{"values":{"a":1,"b":2}}`, setValues(`{"a":1,"b":null}`)),
		"a patch adds an object with a null": likePUT(`{}`, setValues(`{"a":{"b":null}}`)),
		"a patch adds a list with a null":    likePUT(`{}`, setValues(`{"a":[{"b":null}]}`)),
		"a patch extends a list with a null": likePUT(`{"values":{"a":[{"b":null}]}}`, setValues(`{"a":[{"b":null},1]}`)),
		"a patch keeps a null":               likePUT(`{"values":{"a":null}}`, setValues(`{"a":null,"b":1}`)),
		"a patch removes a null":             likePUT(`{"values":{"a":null,"b":1}}`, setValues(`{"b":1}`)),
		"a patch adds empty values":          likePUT(`{"values":{}}`, setValues(`{"a":{},"b":[],"c":"","d":0,"e":false}`)),
		"a patch changes a value's type":     likePUT(`{"values":{"a":{"b":1},"c":[1]}}`, setValues(`{"a":[1],"c":{"b":1}}`)),
		"a patch empties an object":          likePUT(`{"values":{"a":{"b":1}}}`, setValues(`{"a":{}}`)),
		"a patch removes an object":          likePUT(`{"values":{"a":{"b":1},"c":1}}`, setValues(`{"c":1}`)),
		"a patch keeps a large integer":      likePUT(`{"values":{"a":9007199254740992}}`, setValues(`{"a":9007199254740993}`)),
		"a patch adds an empty list":         likePUT(`{}`, func(g *Gadget) { g.Spec.Hosts = []string{} }),
		"a patch despite a stale DeepCopy":   likePUT(`{"tags":{"a":"1","b":"2"}}`, func(g *Gadget) { g.Spec.Tags["a"] = "3"; delete(g.Spec.Tags, "b") }),

		"a first status patch has the required zeros": firstStatus(func(g *Gadget) { g.Status.Phase = "New" },
			`{"phase":"New","ready":0,"usage":{"bytes":0,"full":false}}`),
		"a first status patch has a nested field's siblings": firstStatus(func(g *Gadget) { g.Status.Usage.Bytes = 1 },
			`{"ready":0,"usage":{"bytes":1,"full":false}}`),

		"a finalizer comes off beside a respelled duration": finalizerComesOff(`{"interval":"4h"}`),
		"a finalizer comes off beside an unknown field":     finalizerComesOff(`{"interval":"1s","newer":"x"}`),

		"JSON with unsorted keys settles":      settles(setValues(`{"b":1,"a":{"d":[{"f":1,"e":2}],"c":2}}`)),
		"JSON with spaces and escapes settles": settles(setValues("{ \"a\": \"\\u0041<\",\n \"b\": [ 1 ] }")),
		"an empty list is stored, and settles": settles(func(g *Gadget) { g.Spec.Hosts = []string{} }),

		"an empty status is no partial write": statusThroughUpdate(map[string]any{}, kretry.ReasonNone),
		"a null status is no partial write":   statusThroughUpdate(nil, kretry.ReasonNone),
		"any other status is":                 statusThroughUpdate(map[string]any{"phase": "New"}, kretry.ReasonPartialWrite),
	})
}

// An informer's transform may strip entries that the controller has no use for.
func TestAPatchKeepsWhatAStrippedCacheHides(t *testing.T) {
	for title, field := range map[string]func(*examplev1.Widget) *map[string]string{
		"annotations": func(w *examplev1.Widget) *map[string]string { return &w.Annotations },
		"labels":      func(w *examplev1.Widget) *map[string]string { return &w.Labels },
		"spec.config": func(w *examplev1.Widget) *map[string]string { return &w.Spec.Config },
	} {
		for _, nilIfEmpty := range []bool{false, true} {
			overEachProtocol(t, fmt.Sprint(title, ",nilIfEmpty=", nilIfEmpty), func(p *proxied) {
				cached := p.put(edit(func(w *examplev1.Widget) { *field(w) = map[string]string{"shown": "1", "hidden": "2"} }))
				delete(*field(cached), "hidden")
				_, err := p.client().UpdateWithRetry(p.Context(), name, edit(func(w *examplev1.Widget) {
					if delete(*field(w), "shown"); nilIfEmpty && len(*field(w)) == 0 {
						*field(w) = nil
					}
				}), kretry.From(cached))
				p.must(err)
				if got := *field(p.live()); !maps.Equal(got, map[string]string{"hidden": "2"}) {
					p.Errorf("%s = %v, want only the hidden key", title, got)
				}
			})
		}
	}
}
