package caller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/retry-gen/retry-gen/kretry"
)

// A Cache holds one object or none, and notes the key that it was last asked for.
type Cache struct {
	object kretry.Object
	asked  string
}

// A Lister reads a Cache, within one namespace or none.
type Lister[T any] struct {
	Cache     *Cache
	Namespace string
}

// Get implements a generated lister's method.
func (l Lister[T]) Get(name string) (T, error) {
	l.Cache.asked = l.Namespace + "/" + name
	object, ok := l.Cache.object.(T)
	if !ok {
		return object, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return object, nil
}

// ListerOf returns a Lister of the type that a client's Get returns.
func ListerOf[T any](_ func(context.Context, string, metav1.GetOptions) (T, error), cache *Cache) Lister[T] {
	return Lister[T]{Cache: cache}
}

// A Writer is a generated writer. New calls its constructor.
type Writer[Clientset any] struct {
	Name string
	New  func(Clientset, *Cache, ...kretry.CallOption) any
}

// A writerCall is one method of a writer.
type writerCall struct {
	script            *script
	newWriter         func(*Cache, ...kretry.CallOption) any
	method, namespace string
	// object is the kind's struct.
	object reflect.Type
}

// A scenario is what a writer's method meets, and what its caller asks.
type scenario struct {
	conflicts           int
	missing, noOp, noFn bool
}

func callWriter(s *script, writerName string, newWriter func(*Cache, ...kretry.CallOption) any) (lines []string, err error) {
	writer := reflect.TypeOf(newWriter(&Cache{}))
	get, _ := writer.MethodByName("Get")
	c := writerCall{script: s, newWriter: newWriter, object: get.Type.Out(0).Elem()}
	if get.Type.NumIn() == 3 { // The receiver counts.
		c.namespace = namespace
	}
	for method := range writer.NumMethod() {
		c.method = writer.Method(method).Name
		if c.method == "Get" {
			err = errors.Join(err, c.checkGet())
			continue
		}
		describe := c.describe
		if c.method == "Delete" {
			describe = c.describeDelete
		}
		did, callErr := describe()
		if callErr != nil {
			err = errors.Join(err, fmt.Errorf("%s.%s: %w", writerName, c.method, callErr))
		}
		lines = append(lines, fmt.Sprintf("%s.%s: %s", writerName, c.method, did))
	}
	return lines, err
}

func (c writerCall) newObject() kretry.Object {
	object := reflect.New(c.object).Interface().(kretry.Object)
	object.SetName(name)
	object.SetNamespace(c.namespace)
	return object
}

func (c writerCall) checkGet() error {
	cache := &Cache{object: c.newObject()}
	args := []reflect.Value{reflect.ValueOf(name)}
	if c.namespace != "" {
		args = slices.Insert(args, 0, reflect.ValueOf(c.namespace))
	}
	got := reflect.ValueOf(c.newWriter(cache)).MethodByName("Get").Call(args)[0].Interface()
	if got != cache.object || cache.asked != c.namespace+"/"+name {
		return fmt.Errorf("the writer of %s asked the lister for %s, and returned %v", c.object, cache.asked, got)
	}
	return nil
}

// run also returns what the caller wanted stored: the labels, or the status.
func (c writerCall) run(when scenario) (out outcome, wanted any) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	*c.script = script{object: c.object, namespace: c.namespace, conflicts: when.conflicts, missing: when.missing}
	obj, cache := c.newObject(), &Cache{}
	if !when.missing {
		cache.object = c.newObject()
		cache.object.SetUID("uid")
		cache.object.SetResourceVersion("1")
	}
	if c.method != "CreateOrUpdate" {
		obj = cache.object
	}
	before := marshal(cache.object)

	// The observer is given to the constructor and the interval to the call, so both must be passed on.
	method := reflect.ValueOf(c.newWriter(cache, kretry.WithObserver(kretry.Observer{
		End: func(_ context.Context, call kretry.Call, _ kretry.EndEvent) { out.observed = call },
	}))).MethodByName(c.method)
	var report kretry.Report
	opts := []kretry.CallOption{kretry.WithInterval(time.Nanosecond, time.Nanosecond), kretry.WithReport(&report)}
	c.script.onRequest = func() {
		if len(c.script.requests) > 2*patience {
			cancel()
		}
	}
	change := func(target reflect.Value) {
		if object, ok := target.Interface().(kretry.Object); ok && !when.noOp {
			object.SetLabels(map[string]string{"mutated": "true"})
			wanted = object.GetLabels()
		} else if !when.noOp && fill(target.Elem()) {
			wanted = target.Interface()
		}
	}
	arg := reflect.Zero(method.Type().In(2))
	switch {
	case when.noFn:
	case c.method == "SetStatus":
		arg = reflect.New(arg.Type().Elem())
		change(arg)
	default:
		arg = reflect.MakeFunc(arg.Type(), func(args []reflect.Value) []reflect.Value {
			if c.method == "Delete" && when.noOp {
				return []reflect.Value{reflect.ValueOf(&kretry.ErrSkip).Elem()}
			}
			change(args[0])
			return []reflect.Value{reflect.Zero(reflect.TypeFor[error]())}
		})
	}
	results := method.CallSlice([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(obj), arg, reflect.ValueOf(opts)})
	out.result, _ = results[0].Interface().(kretry.Object)
	out.deleted, _ = results[0].Interface().(bool)
	out.err, _ = results[1].Interface().(error)
	out.requests, out.attempts = c.script.requests, report.Attempts
	if marshal(cache.object) != before {
		out.err = errors.New("it changed the cached object")
	}
	return out, wanted
}

func (c writerCall) describe() (string, error) {
	if out, _ := c.run(scenario{noFn: true}); !errors.Is(out.err, kretry.ErrInvalidOption) {
		return "", fmt.Errorf("given nil, it returned %w", out.err)
	}
	switch out, _ := c.run(scenario{noOp: true}); {
	case out.err != nil:
		return "", out.err
	case len(out.requests) > 0:
		return "", fmt.Errorf("with nothing to change, it sent %q", out.requests)
	}

	out, wanted := c.run(scenario{conflicts: 1})
	if wanted == nil && out.err == nil {
		return "the status has no field to change", nil
	}
	// A client without Patch reads first, since a PUT of the cached object could lose what the cache strips.
	if len(out.requests) == 4 && out.requests[0] == out.requests[2] && strings.HasPrefix(out.requests[1], "PUT ") {
		out.requests = out.requests[1:]
	}
	if out.err != nil || len(out.requests) != 3 || out.requests[0] != out.requests[2] {
		return "", errors.Join(fmt.Errorf("after a conflict, it sent %q", out.requests), out.err)
	}
	var stored any = out.result.GetLabels()
	if strings.HasSuffix(c.method, "Status") {
		stored = reflect.ValueOf(out.result).Elem().FieldByName("Status").Addr().Interface()
	}
	if marshal(stored) != marshal(wanted) {
		return "", fmt.Errorf("it stored %s, not %s", marshal(stored), marshal(wanted))
	}
	did := []string{out.observed.Kind, out.requests[0], "after a conflict " + out.requests[1]}

	if c.method == "CreateOrUpdate" {
		if out, _ = c.run(scenario{missing: true}); out.err != nil {
			return "", out.err
		}
		did = append(did, out.requests...)
	}
	if out, _ = c.run(scenario{conflicts: patience + 1}); errors.Is(out.err, kretry.ErrExhausted) {
		did = append(did, fmt.Sprintf("at most %d attempts", out.attempts))
	}
	return strings.Join(did, ", "), nil
}

func (c writerCall) describeDelete() (string, error) {
	if out, _ := c.run(scenario{noOp: true}); out.err != nil || out.deleted || len(out.requests) > 0 {
		return "", errors.Join(fmt.Errorf("after ErrSkip, it sent %q and returned %t", out.requests, out.deleted), out.err)
	}
	if out, _ := c.run(scenario{noFn: true}); out.err != nil || !out.deleted || len(out.requests) != 1 {
		return "", errors.Join(fmt.Errorf("without a check, it sent %q and returned %t", out.requests, out.deleted), out.err)
	}
	out, _ := c.run(scenario{conflicts: 1})
	if out.err != nil || !out.deleted || len(out.requests) != 3 || out.requests[0] != out.requests[2] {
		return "", errors.Join(fmt.Errorf("after a conflict, it sent %q and returned %t", out.requests, out.deleted), out.err)
	}
	return strings.Join([]string{out.observed.Kind, out.requests[0], "after a conflict " + out.requests[1]}, ", "), nil
}

func marshal(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// fill changes the first string, number or bool in v that JSON carries as it is.
func fill(v reflect.Value) bool {
	if _, custom := v.Addr().Interface().(json.Marshaler); custom {
		return false
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("changed")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(1)
	case reflect.Pointer:
		target := reflect.New(v.Type().Elem())
		if !fill(target.Elem()) {
			return false
		}
		v.Set(target)
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), 1, 1)
		if !fill(list.Index(0)) {
			return false
		}
		v.Set(list)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("json") != "-" && fill(v.Field(i)) {
				return true
			}
		}
		return false
	default:
		return false
	}
	return true
}
