package exact_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

// A model makes each random edit twice: to the Go type, and by hand to the stored JSON.
type model struct {
	*rand.Rand
	spec map[string]any
	ids  int
}

func (m *model) id() string { m.ids++; return fmt.Sprint("v", m.ids) }

func (m *model) start() {
	m.spec = map[string]any{"x": m.id(), "mode": "auto", "timeout": "4h", "notes": map[string]any{"a/b": "1"}, "args": []any{"a", "b", "a"}}
	for _, list := range []string{"parts", "rules"} {
		var elements []any
		for range 4 {
			element := map[string]any{"image": m.id(), "x": m.id()}
			if list == "parts" {
				element["name"] = m.id()
			}
			if limits := []map[string]any{nil, {}, {"x": m.id()}, {"x": m.id(), "cpu": 1}}[m.IntN(4)]; limits != nil {
				element["limits"] = limits
			}
			elements = append(elements, element)
		}
		m.spec[list] = elements
	}
}

func (m *model) editScalar() func(*Spec) {
	switch key, value := []string{"a/b", "~", "c"}[m.IntN(3)], m.id(); m.IntN(3) {
	case 0:
		size := 1<<62 + m.Int64N(1000)
		m.spec["size"] = size
		return func(s *Spec) { s.Size = size }
	case 1:
		m.spec["notes"].(map[string]any)[key] = value
		return func(s *Spec) { s.Notes[key] = value }
	default:
		i := m.IntN(3)
		m.spec["args"].([]any)[i] = value
		return func(s *Spec) { s.Args[i] = value }
	}
}

func (m *model) editList(list string) func(*Spec) {
	elements := m.spec[list].([]any)
	i, j, value := m.IntN(len(elements)), m.IntN(len(elements)), m.id()
	element := elements[i].(map[string]any)
	var edit func([]Part) []Part
	switch m.IntN(5) {
	case 0:
		added, part := map[string]any{"image": value, "limits": map[string]any{}}, Part{Image: value}
		if list == "parts" {
			added["name"], part.Name = value, value
		}
		elements, edit = slices.Insert(elements, i, any(added)), func(p []Part) []Part { return slices.Insert(p, i, part) }
	case 1:
		elements, edit = slices.Delete(elements, i, i+1), func(p []Part) []Part { return slices.Delete(p, i, i+1) }
	case 2:
		elements, edit = move(elements, i, j), func(p []Part) []Part { return move(p, i, j) }
	case 3:
		element["image"], edit = value, func(p []Part) []Part { p[i].Image = value; return p }
	default:
		if element["limits"] == nil {
			element["limits"] = map[string]any{}
		}
		element["limits"].(map[string]any)["cpu"], edit = 7, func(p []Part) []Part { p[i].Limits.CPU = 7; return p }
	}
	m.spec[list] = elements
	if list == "parts" {
		return func(s *Spec) { s.Parts = edit(s.Parts) }
	}
	return func(s *Spec) { s.Rules = edit(s.Rules) }
}

func move[T any](list []T, from, to int) []T {
	moved := list[from]
	return slices.Insert(slices.Delete(list, from, from+1), to, moved)
}

func (m *model) json() string {
	data, _ := json.Marshal(m.spec)
	return string(data)
}

// A list without keys gets one edit a call, since only its place tells what an edited element was.
func TestRandomEditsAreStoredExactly(t *testing.T) {
	const seeds = 60
	for _, how := range []string{"by name", "held", "no patch", "no patch or get"} {
		t.Run(how, func(t *testing.T) {
			f, requests := setUp(t), 0
			f.deny(strings.Fields(strings.NewReplacer("by name", "", "held", "", "no ", "", "or ", "").Replace(how))...)
			for seed := range uint64(seeds) {
				m := &model{Rand: rand.New(rand.NewPCG(seed, 0))}
				m.start()
				var opts []kretry.CallOption
				if held := f.create(`"spec":` + m.json()); how == "held" || how == "no patch or get" {
					opts = append(opts, kretry.From(held))
				}
				edits := []func(*Spec){m.editScalar(), m.editList("parts"), m.editList("parts"), m.editList("parts"), m.editList("rules")}
				f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(machine *Machine) {
					for _, edit := range edits {
						edit(&machine.Spec)
					}
				}), opts...))
				if f.wantStored("spec", m.json()); t.Failed() {
					t.Fatalf("seed %d sent %s", seed, f.sent())
				}
				requests += len(strings.Fields(f.sent()))
				f.remove()
			}
			t.Logf("%.2f requests a call", float64(requests)/seeds)
		})
	}
}

func TestRequestsDoNotRise(t *testing.T) {
	f := setUp(t)
	held := f.create(`"spec":{"args":["a"]}`)
	ready := do(func(m *Machine) { m.Status.Conditions = append(m.Status.Conditions, metav1.Condition{Type: "Ready"}) })
	for range 2 { // the first status, and a later one
		var err error
		held, err = kretry.UpdateStatus(t.Context(), f.typed, name, ready, kretry.From(held))
		f.must(err)
		f.wantSent("PATCH")
	}
	f.mustStore(kretry.Update(t.Context(), f.typed, name, grow))
	f.wantSent("GET PATCH")

	f.deny("patch")
	for _, want := range []string{"GET PATCH GET PUT", "GET PUT"} {
		f.mustStore(kretry.Update(t.Context(), f.typed, name, grow))
		f.wantSent(want)
	}
	_, err := kretry.Update(t.Context(), f.typed, name, grow, kretry.WithPatch())
	f.wantReason(err, kretry.ReasonRejected, "cannot patch")
}

func TestAStoredBlankCostsNoMore(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	f.rival(`"status":{"restarts":0}`)
	f.mustStore(kretry.UpdateStatus(t.Context(), f.typed, name, do(func(m *Machine) {
		m.Status.Conditions = []metav1.Condition{{Type: "Ready"}}
	}), kretry.From(f.live())))
	f.wantSent("PATCH")
}

func TestAFinalizerLeavesTheSpecAlone(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{"x":1,"mode":"auto","timeout":"4h"}`)
	finalize := func(finalizer string, opts ...kretry.CallOption) {
		f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Finalizers = []string{finalizer} }), opts...))
	}
	finalize("example.com/a")
	if f.wantStored("spec", `{"x":1,"mode":"auto","timeout":"4h"}`); f.live().Generation != 1 {
		t.Error("the generation rose")
	}
	finalize("example.com/b", kretry.WithPut())
	f.wantStored("spec", `{"mode":"auto","timeout":"4h0m0s"}`)
}

// What is left of it could fail validation, or take on defaults.
func TestAStructThatIsOmittedIfZeroIsRemovedWhole(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	for _, denied := range []string{"nothing", "patch"} {
		f.deny(denied)
		f.rival(`"spec":{"spare":{"known":"a","x":1}}`)
		f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Spec.Spare = Older{} })))
		f.wantStored("spec", `{"mode":"auto"}`)
	}
}

func TestNullsAndHugeChangesStayExact(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{"x":1,"args":["a"],"values":{"a":1}}`)
	args := make([]string, 10_001) // more operations than a patch may have
	for i := range args {
		args[i] = fmt.Sprint(i)
	}
	const values = `{"a":null,"b":[null,{"c":null}],"d":9007199254740993}`
	f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Spec.Values = []byte(values) })))
	f.wantSent("GET PATCH")
	f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Spec.Args = args })))
	f.wantSent("GET PATCH GET PUT")
	f.wantStored("spec", `{"x":1,"mode":"auto","args":["`+strings.Join(args, `","`)+`"],"values":`+values+`}`)
}

func TestWhatATransformDroppedIsKept(t *testing.T) {
	for _, verbs := range [][]string{nil, {"patch"}, {"get"}} {
		t.Run(fmt.Sprint("without ", verbs), func(t *testing.T) {
			f := setUp(t)
			f.deny(verbs...)
			stripped := f.create(`"spec":{"notes":{"a":"1"},"args":["hidden","shown"],"older":{"known":"k"}}`)
			stripped.Spec.Notes, stripped.Spec.Args, stripped.Spec.Older = nil, stripped.Spec.Args[1:], nil
			f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) {
				m.Spec.Args[len(m.Spec.Args)-1] = "edited"
			}), kretry.From(stripped)))
			f.wantStored("spec", `{"mode":"auto","notes":{"a":"1"},"args":["hidden","edited"],"older":{"known":"k"}}`)
		})
	}
}

// To the patch, an element with a new key is a new element, so it must not be made from a stripped one.
func TestARenamedElementKeepsWhatATransformDropped(t *testing.T) {
	f := setUp(t)
	stripped := f.create(`"spec":{"parts":[{"name":"a","image":"i","limits":{"cpu":4}}]}`)
	stripped.Spec.Parts[0].Limits.CPU = 0
	f.mustStore(kretry.Update(t.Context(), f.typed, name, do(func(m *Machine) { m.Spec.Parts[0].Name = "b" }), kretry.From(stripped)))
	f.wantSent("GET PATCH")
	f.wantStored("spec", `{"mode":"auto","parts":[{"name":"b","image":"i","limits":{"cpu":4}}]}`)
}

func TestAFieldThatTheSchemaPrunes(t *testing.T) {
	newer := do(func(m *Machine) {
		m.Spec.Older, m.Spec.Notes = &Older{Known: "k", Newer: "n"}, map[string]string{"a": "private"}
	})
	for title, opts := range map[string][]kretry.CallOption{"patch": nil, "put": {kretry.WithPut()}, "stored JSON": nil, "create": nil} {
		t.Run(title, func(t *testing.T) {
			f := setUp(t)
			if title != "create" {
				f.create(`"spec":{}`)
			}
			if title == "stored JSON" {
				f.deny("patch")
			}
			stored, err := kretry.CreateOrUpdate(t.Context(), f.typed, name, newer, opts...)
			if f.wantReason(err, kretry.ReasonPartialWrite, "spec.older.newer"); stored == nil || stored.Spec.Older.Known != "k" {
				t.Errorf("returned %+v", stored)
			}
			validation := func(v string) kretry.CallOption {
				return kretry.WithUpdateOptions(metav1.UpdateOptions{FieldValidation: v})
			}
			f.mustStore(kretry.Update(t.Context(), f.typed, name, newer, append(opts, validation("Ignore"))...))
			_, err = kretry.Update(t.Context(), f.typed, name, newer, append(opts, validation("Strict"))...)
			if f.wantReason(err, kretry.ReasonRejected, "spec.older.newer"); strings.Contains(fmt.Sprintf("%v %#v", err, errors.Unwrap(err)), "private") {
				t.Errorf("the error quotes the object: %v", err)
			}
		})
	}
}

type machines interface {
	kretry.Updater[*Machine]
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*Machine, error)
}

var dryRun = []string{metav1.DryRunAll}

type dryRunGuard struct{ machines }

func (g dryRunGuard) Update(ctx context.Context, m *Machine, _ metav1.UpdateOptions) (*Machine, error) {
	return g.machines.Update(ctx, m, metav1.UpdateOptions{DryRun: dryRun})
}

type genericGuard[T any] struct{ machines }

func (g *genericGuard[T]) Update(ctx context.Context, m *Machine, _ metav1.UpdateOptions) (*Machine, error) {
	return g.machines.Update(ctx, m, metav1.UpdateOptions{DryRun: dryRun})
}

type fullGuard struct{ machines }

func (g *fullGuard) Update(ctx context.Context, m *Machine, opts metav1.UpdateOptions) (*Machine, error) {
	return dryRunGuard{g.machines}.Update(ctx, m, opts)
}

func (g *fullGuard) Patch(ctx context.Context, name string, pt types.PatchType, data []byte, _ metav1.PatchOptions, sub ...string) (*Machine, error) {
	return g.machines.Patch(ctx, name, pt, data, metav1.PatchOptions{DryRun: dryRun}, sub...)
}

type genericPassThrough[T any] struct{ machines }

func TestNoWriteGoesBehindADecorator(t *testing.T) {
	f := setUp(t)
	f.create(`"spec":{}`)
	for _, guard := range []machines{dryRunGuard{f.typed}, &dryRunGuard{f.typed}, struct{ machines }{dryRunGuard{f.typed}}, &genericGuard[int]{f.typed}} {
		_, err := kretry.Update(t.Context(), guard, name, grow)
		if err == nil {
			t.Fatalf("%T was passed by", guard)
		}
		f.wantReason(err, kretry.ReasonInvalidOption, "WithPut()")
		f.mustStore(kretry.Update(t.Context(), guard, name, grow, kretry.WithPut()))
		f.wantSent("GET GET PUT")
	}
	full := &fullGuard{f.typed}
	f.mustStore(kretry.Update(t.Context(), full, name, grow))
	f.deny("patch")
	_, err := kretry.Update(t.Context(), full, name, grow)
	f.wantReason(err, kretry.ReasonRejected, "add the patch verb")
	f.wantStored("spec", `{"mode":"auto"}`)

	f.mustStore(kretry.Update(t.Context(), &genericPassThrough[int]{f.typed}, name, grow))
	_, err = kretry.Update(t.Context(), full, name, grow) // the denial is now remembered
	f.wantReason(err, kretry.ReasonRejected, "add the patch verb")
	f.wantStored("spec", `{"mode":"auto","size":1}`)
}

func TestResendsBelowTheCall(t *testing.T) {
	for _, protocol := range faultproxy.Protocols {
		t.Run(string(protocol), func(t *testing.T) {
			f := setUp(t)
			f.create(`"spec":{}`)
			proxy := faultproxy.Start(t, server.Config(), protocol)
			update := func(faults ...faultproxy.Fault) error {
				proxy.Script(http.MethodPatch, faults...)
				_, err := kretry.Update(t.Context(), f.newClient(proxy.Config()), name, grow)
				return err
			}
			f.wantReason(update(faultproxy.AfterCommit(faultproxy.AnswerRetryAfter(http.StatusGatewayTimeout, 0))), kretry.ReasonOutcomeUnknown, "")
			f.wantStored("spec", `{"mode":"auto","size":1}`)
			f.must(update(faultproxy.Do(func() { f.rival(`"spec":{"x":1}`) }, faultproxy.AnswerRetryAfter(http.StatusTooManyRequests, 0))))
			f.wantStored("spec", `{"mode":"auto","size":2,"x":1}`)
			f.wantReason(update(slices.Repeat([]faultproxy.Fault{faultproxy.Redirect(http.StatusFound)}, 4)...), kretry.ReasonOutcomeUnknown, "redirected")
		})
	}
}
