// Package inspect looks at how a client is put together, to learn which requests are
// safe to make through it. A patch must not slip past a decorator that guards Update, or
// past a test that watches for one.
package inspect

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// Traits describe a client, for the writes to one endpoint.
type Traits struct {
	// Fake says that no server stands behind it.
	Fake bool
	// Decorated says that a user's code sees its reads or its writes.
	Decorated bool
	// GuardsUpdate says that such code would see an update, but not a patch.
	GuardsUpdate bool
	// REST is what a typed client is built on, or nil. Namespace is that typed client's.
	REST      rest.Interface
	Namespace string
}

// maxLayers ends the walk through a client that holds itself.
const maxLayers = 12

// Client takes a typed, dynamic or controller-runtime client, a REST client, or a
// clientset that has a typed client of objectType.
func Client(client any, objectType reflect.Type, namespace, subresource string) (traits Traits) {
	if direct, ok := client.(rest.Interface); ok {
		return Traits{REST: direct}
	}
	v := reflect.ValueOf(client)
	if !v.IsValid() || isFake(v, maxLayers) {
		return Traits{Fake: true}
	}
	if _, isTyped := v.Type().MethodByName("Get"); !isTyped {
		if v = typedClientOf(v, objectType, namespace); isFake(v, maxLayers) {
			return Traits{Fake: true}
		}
	}
	// controller-runtime has a client of its own for status, which may be decorated by itself.
	if subresource == "status" && v.IsValid() {
		if status := v.MethodByName("Status"); status.IsValid() && status.Type().NumIn() == 0 && status.Type().NumOut() == 1 {
			traits.walk(status.Call(nil)[0], "")
		}
	}
	traits.walk(v, subresource)
	return traits
}

// walk goes from each layer of a client to the one that it passes patches on to.
func (t *Traits) walk(v reflect.Value, subresource string) {
	for range maxLayers {
		if v = structOf(v); !v.IsValid() {
			return
		}
		l := layerOf(v.Type())
		update := "update" + subresource
		if l.rest >= 0 && l.next < 0 && v.CanAddr() {
			// Clients from client-gen before 0.31 have no method that returns it.
			field := v.Field(l.rest)
			t.REST, _ = reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(rest.Interface)
			if namespace := v.FieldByNameFunc(func(name string) bool { return name == "namespace" || name == "ns" }); namespace.IsValid() {
				t.Namespace = namespace.String()
			}
			return
		}
		if funcs := v.FieldByName("funcs"); strings.HasSuffix(v.Type().PkgPath(), "/client/interceptor") && funcs.IsValid() {
			prefix := ""
			if subresource != "" {
				prefix = "SubResource"
			}
			t.Decorated = true
			t.GuardsUpdate = t.GuardsUpdate || !funcs.FieldByName(prefix+"Update").IsNil() && funcs.FieldByName(prefix+"Patch").IsNil()
		}
		t.Decorated = t.Decorated || l.declares["get"] || l.declares["patch"] || l.declares[update]
		t.GuardsUpdate = t.GuardsUpdate || l.declares[update] && !l.declares["patch"] && l.next >= 0
		if l.next < 0 {
			return
		}
		v = v.Field(l.next)
	}
}

func isFake(v reflect.Value, layers int) bool {
	if v = structOf(v); !v.IsValid() || layers == 0 {
		return false
	}
	l := layerOf(v.Type())
	return l.fake || slices.ContainsFunc(l.clients, func(i int) bool { return isFake(v.Field(i), layers-1) })
}

func structOf(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v
}

// A layer is what one struct type says of a client. Its numbers are those of fields, or -1.
type layer struct {
	fake bool
	// clients are the fields that may hold another layer, and next is the one that can patch.
	clients    []int
	next, rest int
	// declares holds, in lower case, the methods that a user wrote for this very type.
	declares map[string]bool
}

var layers sync.Map

var fakePackages = []string{
	"k8s.io/client-go/testing", "go.uber.org/mock/gomock", "github.com/golang/mock/gomock", "github.com/stretchr/testify/mock",
}

func layerOf(t reflect.Type) *layer {
	if known, ok := layers.Load(t); ok {
		return known.(*layer)
	}
	l := &layer{fake: slices.Contains(fakePackages, t.PkgPath()), next: -1, rest: -1, declares: map[string]bool{}}
	inherited := map[string]bool{}
	for i := range t.NumField() {
		field := t.Field(i)
		methods := methodsOf(field.Type)
		l.fake = l.fake || slices.Contains(fakePackages, Pointee(field.Type).PkgPath())
		if field.Anonymous || methods["Update"] || methods["Invokes"] {
			l.clients = append(l.clients, i)
		}
		switch {
		case field.Type == reflect.TypeFor[rest.Interface]():
			l.rest = i
		case methods["Patch"] && methods["Update"] && (l.next < 0 || field.Anonymous):
			l.next = i
		}
		for name := range methods {
			inherited[name] = inherited[name] || field.Anonymous
		}
	}
	if !strings.HasPrefix(t.PkgPath(), "k8s.io/client-go/") && !strings.HasPrefix(t.PkgPath(), "sigs.k8s.io/controller-runtime/") {
		for name := range methodsOf(t) {
			l.declares[strings.ToLower(name)] = !inherited[name] || hasSource(t, name) || hasSource(reflect.PointerTo(t), name)
		}
	}
	layers.Store(t, l)
	return l
}

// hasSource is false for the stub by which the compiler passes a call on to an embedded field.
func hasSource(t reflect.Type, name string) bool {
	method, ok := t.MethodByName(name)
	if !ok {
		return false
	}
	entry := method.Func.Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	return file != "<autogenerated>"
}

func methodsOf(t reflect.Type) map[string]bool {
	if t.Kind() == reflect.Struct {
		t = reflect.PointerTo(t)
	}
	names := map[string]bool{}
	for i := range t.NumMethod() {
		names[t.Method(i).Name] = true
	}
	return names
}

// Pointee returns what t points to, or t if it is no pointer.
func Pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
