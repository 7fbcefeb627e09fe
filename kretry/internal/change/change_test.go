package change_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
)

type part struct {
	ID    string `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Image string `json:"image,omitempty"`
}

type machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Parts  []part           `json:"parts,omitempty"`
		Tagged []part           `json:"tagged,omitempty" patchMergeKey:"id"`
		Spare  *part            `json:"spare,omitempty"`
		Args   []string         `json:"args,omitempty"`
		Sizes  map[string]int64 `json:"sizes,omitempty"`
		Values json.RawMessage  `json:"values,omitempty"`
	} `json:"spec"`
	Status struct {
		Min        int                `json:"min"`
		Max        int                `json:"max"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

func (m *machine) DeepCopyObject() runtime.Object { panic("the package must not rely on DeepCopy") }

func take(t testing.TB, obj runtime.Object) change.Snapshot {
	t.Helper()
	s, err := change.Take(obj)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func decode(t testing.TB, data string) change.Snapshot {
	t.Helper()
	var m machine
	if err := json.Unmarshal([]byte(data), &m); err != nil {
		t.Fatal(err)
	}
	return take(t, &m)
}

// patched applies the change's patch with the server's own library.
func patched(c change.Change, basis change.Basis, stored string) ([]byte, error) {
	kind, body, err := c.Patch(basis)
	if err != nil {
		return nil, err
	}
	if kind == types.MergePatchType {
		return jsonpatch.MergePatch([]byte(stored), body)
	}
	patch, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, err
	}
	return patch.Apply([]byte(stored))
}

func wantJSON(t *testing.T, how string, got []byte, err error, want string) {
	t.Helper()
	var a, b map[string]any
	if err := errors.Join(err, utiljson.Unmarshal(got, &a), utiljson.Unmarshal([]byte(want), &b)); err != nil {
		t.Fatalf("%s: %v", how, err)
	}
	if diff := cmp.Diff(b, a); diff != "" {
		t.Errorf("%s (-want +got):\n%s", how, diff)
	}
}

func TestUnknownFieldsStayWhereTheyBelong(t *testing.T) {
	// In these, a new element may be made from the removed one, which a transform may have stripped.
	replacements := []string{"a move and an edit", "another key", "no key, elsewhere", "no key, all shifted"}
	// The Go type lacks x, so the edit is from stored to want without it.
	for title, tc := range map[string][2]string{
		"an edit":             {`"parts":[{"name":"a","image":"1","x":1}]`, `"parts":[{"name":"a","image":"2","x":1}]`},
		"a move and an edit":  {`"parts":[{"name":"a","x":1},{"name":"b","x":2},{"name":"c","x":3}]`, `"parts":[{"name":"c","x":3},{"name":"n"},{"name":"a","image":"2","x":1}]`},
		"another key":         {`"parts":[{"name":"a","x":1}]`, `"parts":[{"name":"b"}]`},
		"a tagged key":        {`"tagged":[{"id":"1","name":"a","x":1},{"id":"2","x":2}]`, `"tagged":[{"id":"2","x":2},{"id":"1","name":"b","x":1}]`},
		"no key":              {`"parts":[{"image":"1","x":1},{"image":"2","x":2}]`, `"parts":[{"image":"1","x":1},{"image":"3","x":2}]`},
		"no key, elsewhere":   {`"parts":[{"image":"1","x":1},{"image":"2","x":2}]`, `"parts":[{"image":"2","x":2},{"image":"3"}]`},
		"no key, one dropped": {`"parts":[{"id":"a","x":1},{"id":"b","x":2}]`, `"parts":[{"id":"b","image":"1","x":2}]`},
		"no key, one added":   {`"parts":[{"id":"b","x":2}]`, `"parts":[{"id":"a"},{"id":"b","image":"1","x":2}]`},
		"no key, all shifted": {`"parts":[{"id":"a","image":"1","x":1},{"id":"b","image":"1","x":2}]`, `"parts":[{"id":"b","image":"2","x":2},{"id":"c","image":"2"}]`},
		"twins":               {`"parts":[{"image":"1","x":1},{"image":"1","x":2}]`, `"parts":[{"image":"2","x":1},{"image":"1","x":2}]`},
		"scalars":             {`"x":1,"args":["a","b","a"]`, `"x":1,"args":["b","c","a"]`},
		"the last element":    {`"x":1,"args":["a"]`, `"x":1`},
		"odd keys":            {`"args":["a"],"sizes":{"a/b":1,"~":2}`, `"args":["b"],"sizes":{"a/b":9007199254740993,"~1":2}`},
		"nulls":               {`"values":{"a":1,"b":null}`, `"values":{"a":null,"c":[null,{"d":null}]}`},
	} {
		t.Run(title, func(t *testing.T) {
			stored, want := `{"metadata":{"resourceVersion":"7"},"spec":{`+tc[0]+`}}`, `{"metadata":{"resourceVersion":"7"},"spec":{`+tc[1]+`}}`
			c := change.Diff(decode(t, stored), decode(t, want))
			for _, basis := range []change.Basis{{}, {BlanksStored: true}, {Held: true}} {
				got, err := patched(c, basis, stored)
				if !basis.Held || !slices.Contains(replacements, title) {
					wantJSON(t, fmt.Sprint("basis ", basis), got, err, want)
				} else if !errors.Is(err, change.ErrUnseen) {
					t.Errorf("from a held object: %v", err)
				}
			}
			got, err := c.ApplyTo([]byte(stored))
			wantJSON(t, "ApplyTo", got, err, want)
		})
	}
}

func TestAPatchFromAHeldObjectFailsRatherThanOverwrite(t *testing.T) {
	for title, tc := range map[string]struct{ stored, shown, edited string }{
		"a dropped list":    {`"spec":{"args":["a"],"values":1}`, `"spec":{"values":1}`, `"spec":{"args":["b"],"values":1}`},
		"a dropped map":     {`"spec":{"sizes":{"a":1},"values":1}`, `"spec":{"values":1}`, `"spec":{"sizes":{"a":2},"values":1}`},
		"a dropped element": {`"spec":{"parts":[{"image":"1"},{"image":"2"}]}`, `"spec":{"parts":[{"image":"2"}]}`, `"spec":{"parts":[{"image":"3"}]}`},
		"the last shown":    {`"spec":{"args":["a","b"]}`, `"spec":{"args":["a"]}`, `"spec":{}`},
		"another order":     {`"spec":{"args":["a","b"]}`, `"spec":{"args":["b","a"]}`, `"spec":{"args":["b"]}`},
		"a dropped status":  {`"status":{"min":1,"max":2}`, `"status":{}`, `"status":{"max":3}`},
		"a removed object":  {`"spec":{"sizes":{"a":1,"b":2}}`, `"spec":{"sizes":{"a":1}}`, `"spec":{}`},
	} {
		c := change.Diff(decode(t, "{"+tc.shown+"}"), decode(t, "{"+tc.edited+"}"))
		if got, err := patched(c, change.Basis{Held: true}, "{"+tc.stored+"}"); err == nil {
			t.Errorf("%s: stored %s", title, got)
		}
	}
}

func TestABlankParent(t *testing.T) {
	c := change.Diff(decode(t, `{}`), decode(t, `{"status":{"max":1}}`))
	for _, basis := range []change.Basis{{}, {Held: true}} {
		got, err := patched(c, basis, `{}`)
		wantJSON(t, "absent", got, err, `{"status":{"min":0,"max":1}}`)
	}
	got, err := patched(c, change.Basis{}, `{"status":{"x":1}}`)
	wantJSON(t, "with unknown fields", got, err, `{"status":{"min":0,"max":1,"x":1}}`)
}

func TestEditsNameFieldsAndNoValues(t *testing.T) {
	edits := change.Diff(
		decode(t, `{"spec":{"parts":[{"name":"a","image":"1"},{"name":"b"}],"args":["secret"],"sizes":{"a":1}}}`),
		decode(t, `{"spec":{"parts":[{"name":"b"},{"name":"a","image":"2"}],"spare":{}}}`)).Edits()
	got := map[string]change.Edit{}
	for field, edit := range edits {
		got[field.String()] = edit
	}
	want := map[string]change.Edit{
		"spec.parts": change.Replaced, "spec.parts[name=a].image": change.Replaced,
		"spec.args[]": change.Removed, "spec.sizes.a": change.Removed, "spec.spare": change.Added,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestStringsThatAreNotUTF8(t *testing.T) {
	holding := func(s string) change.Snapshot { return take(t, &corev1.ConfigMap{Data: map[string]string{"a": s}}) }
	if change.Diff(holding("\xfe"), holding("\xff")).IsEmpty() || holding("\xff").IsText() || !holding(`é\ufffd`).IsText() {
		t.Error("bytes that are not UTF-8 went unnoticed")
	}
}

func TestOnto(t *testing.T) {
	const before = `"metadata":{"labels":{"a":"1"},"finalizers":["f"]},"spec":{"values":1},"status":{"conditions":[{"type":"A"}]}`
	with := func(replacements ...string) change.Snapshot {
		return decode(t, "{"+strings.NewReplacer(replacements...).Replace(before)+"}")
	}
	for title, tc := range map[string]struct {
		ours, theirs, want []string
		conflict           string
	}{
		"other labels":           {ours: []string{`"a":"1"`, `"b":"1"`}, theirs: []string{`"a":"1"`, `"a":"1","c":"1"`}, want: []string{`"a":"1"`, `"b":"1","c":"1"`}},
		"one label":              {ours: []string{`"a":"1"`, `"a":"2"`}, theirs: []string{`"a":"1"`, `"a":"2"`}, conflict: "metadata.labels.a"},
		"one finalizer":          {ours: []string{`"f"`, `"g"`}, theirs: []string{`"f"`, `"h","g"`}, want: []string{`"f"`, `"h","g"`}},
		"other conditions":       {ours: []string{`"A"`, `"B"`}, theirs: []string{`"A"}]`, `"A"},{"type":"C"}]`}, want: []string{`"A"}]`, `"C"},{"type":"B"}]`}},
		"a condition's neighbor": {ours: []string{`"A"`, `"B"`}, theirs: []string{`}]`, `}],"min":1`}, conflict: "status.min"},
		"one condition":          {ours: []string{`"A"`, `"A","reason":"r"`}, theirs: []string{`"A"`, `"A","message":"m"`}, conflict: "status.conditions[type=A].message"},
		"other sections":         {ours: []string{`:1`, `:2`}, theirs: []string{`"A"`, `"B"`}, want: []string{`:1`, `:2`, `"A"`, `"B"`}},
		"two increments":         {ours: []string{`:1`, `:2`}, theirs: []string{`:1`, `:2`}, conflict: "spec.values"},
		"a field's neighbor":     {ours: []string{`}]`, `}],"min":1`}, theirs: []string{`}]`, `}],"max":1`}, conflict: "status.max"},
	} {
		merged, conflict := change.Diff(with(), with(tc.ours...)).Onto(with(tc.theirs...), false)
		if conflict.String() != tc.conflict {
			t.Errorf("%s: conflict at %q", title, conflict)
		} else if conflict == "" && !change.Diff(merged, with(tc.want...)).IsEmpty() {
			t.Errorf("%s: wrong at %s", title, slices.Sorted(maps.Keys(change.Diff(merged, with(tc.want...)).Edits())))
		}
	}
}

func TestRemovingAFinalizerThatIsGoneChangesNothing(t *testing.T) {
	c := change.Diff(decode(t, `{"metadata":{"finalizers":["a","b"]}}`), decode(t, `{"metadata":{"finalizers":["b"]}}`))
	later := decode(t, `{}`)
	if merged, conflict := c.Onto(later, false); conflict != "" || !change.Diff(later, merged).IsEmpty() {
		t.Errorf("conflict at %q, edits %v", conflict, change.Diff(later, merged).Edits())
	}
}

// BenchmarkDiff shows that the cost grows in step with a list: every tenth element is
// edited, the first is removed, and two change places.
func BenchmarkDiff(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var before, after machine
			for i := range size {
				before.Spec.Parts = append(before.Spec.Parts, part{Name: fmt.Sprint(i)})
			}
			parts := slices.Clone(before.Spec.Parts[1:])
			for i := 0; i < len(parts); i += 10 {
				parts[i].Image = "edited"
			}
			parts[1], parts[size/2] = parts[size/2], parts[1]
			after.Spec.Parts = parts
			for b.Loop() {
				c := change.Diff(take(b, &before), take(b, &after))
				if _, _, err := c.Patch(change.Basis{Held: true}); err != nil || len(c.Edits()) == 0 {
					b.Fatal(err)
				}
			}
		})
	}
}
