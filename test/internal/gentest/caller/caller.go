// Package caller finds every generated method of a clientset by reflection, and
// calls it through the real client and through the fake. Tests copy it into the
// projects that they generate.
package caller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

const (
	namespace = "ns"
	name      = "name"
	// patience is the number of attempts after which there is taken to be no limit.
	patience = 8
)

// A Fake is a fake clientset.
type Fake interface {
	PrependReactor(verb, resource string, reaction clienttesting.ReactionFunc)
}

// CallAll returns a line for each generated method, which says what it did, or
// an error if one misbehaved or the real client and the fake disagree. newFake
// may be nil. through returns the value that has the methods: the clientset
// itself, or a wrapper of it.
func CallAll[Clientset any](newReal func(*rest.Config) Clientset, newFake func() Fake, through func(Clientset) any, writers ...Writer[Clientset]) ([]string, error) {
	callOn := func(newClientset func(*script) Clientset) ([]string, error) {
		s := &script{}
		cs := newClientset(s)
		lines, err := callMethods(s, reflect.ValueOf(through(cs)), reflect.ValueOf(through(newClientset(s))))
		for _, w := range writers {
			more, writerErr := callWriter(s, w.Name, func(cache *Cache, opts ...kretry.CallOption) any { return w.New(cs, cache, opts...) })
			lines, err = append(lines, more...), errors.Join(err, writerErr)
		}
		return lines, err
	}
	lines, err := callOn(func(s *script) Clientset {
		return newReal(&rest.Config{Transport: s, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	})
	if err != nil || newFake == nil {
		return lines, err
	}
	fakeLines, err := callOn(func(s *script) Clientset {
		fake := newFake()
		fake.PrependReactor("*", "*", s.react)
		return fake.(Clientset)
	})
	// Where a real client patches, a fake is given the whole object.
	if err == nil && strings.ReplaceAll(strings.Join(lines, "\n"), "PATCH ", "PUT ") != strings.Join(fakeLines, "\n") {
		err = fmt.Errorf("the real client did:\n%s\nand the fake:\n%s", strings.Join(lines, "\n"), strings.Join(fakeLines, "\n"))
	}
	return lines, err
}

// callMethods calls those of clientset. other is a second clientset, which must have another identity.
func callMethods(s *script, clientset, other reflect.Value) ([]string, error) {
	var lines []string
	var errs []error
	for _, group := range getters(clientset) {
		for _, kind := range getters(get(clientset, group)) {
			clientOf := func(clientset reflect.Value) reflect.Value { return get(get(clientset, group), kind) }
			client := clientOf(clientset)
			// Only what the interface declares is there for users.
			for i := range client.NumMethod() {
				method := client.Type().Method(i).Name
				if !strings.HasSuffix(method, "WithRetry") || client.Method(i).Type().NumIn() != 4 {
					continue
				}
				c := call{script: s, method: client.Method(i), create: strings.HasPrefix(method, "CreateOr")}
				if get(clientset, group).MethodByName(kind).Type().NumIn() == 1 {
					c.namespace = namespace
				}
				did, err := c.describe()
				if err == nil && (identity(client) == nil || identity(client) != identity(clientOf(clientset)) || identity(client) == identity(clientOf(other))) {
					err = errors.New("the binding's Client does not identify the clientset")
				}
				if err != nil {
					errs = append(errs, fmt.Errorf("%s.%s.%s: %w", group, kind, method, err))
				}
				lines = append(lines, fmt.Sprintf("%s.%s.%s: %s", group, kind, method, did))
			}
		}
	}
	return lines, errors.Join(errs...)
}

// getters lists the methods of v that return the client of a group or a kind.
func getters(v reflect.Value) []string {
	var names []string
	for i := range v.NumMethod() {
		signature := v.Method(i).Type()
		if signature.NumOut() != 1 || signature.NumIn() > 1 || signature.NumIn() == 1 && signature.In(0).Kind() != reflect.String {
			continue
		}
		result := signature.Out(0)
		isClient := strings.HasSuffix(result.String(), "Interface") || strings.HasSuffix(result.String(), "Client")
		if method := v.Type().Method(i).Name; isClient && method != "RESTClient" && method != "Discovery" {
			names = append(names, method)
		}
	}
	return names
}

func get(v reflect.Value, getter string) reflect.Value {
	method := v.MethodByName(getter)
	if method.Type().NumIn() == 1 {
		return method.Call([]reflect.Value{reflect.ValueOf(namespace)})[0]
	}
	return method.Call(nil)[0]
}

// identity needs the method that gentest.CallAll gives to each client.
func identity(client reflect.Value) any {
	return client.Interface().(interface{ BoundClient() any }).BoundClient()
}

// A call is one generated method.
type call struct {
	script    *script
	method    reflect.Value
	namespace string
	create    bool
}

// An outcome is what one use of a method did.
type outcome struct {
	observed kretry.Call
	requests []string
	attempts int
	result   kretry.Object
	deleted  bool
	err      error
}

func (c call) run(conflicts int, missing bool, opts ...kretry.CallOption) outcome {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	mutateType := c.method.Type().In(2)
	*c.script = script{object: mutateType.In(0).Elem(), namespace: c.namespace, conflicts: conflicts, missing: missing}

	var out outcome
	mutate := reflect.MakeFunc(mutateType, func(args []reflect.Value) []reflect.Value {
		if out.attempts++; out.attempts > patience {
			cancel()
		}
		args[0].Interface().(kretry.Object).SetLabels(map[string]string{"mutated": "true"})
		return []reflect.Value{reflect.Zero(mutateType.Out(0))}
	})
	opts = append(opts, kretry.WithInterval(time.Nanosecond, time.Nanosecond), kretry.WithObserver(kretry.Observer{
		End: func(_ context.Context, call kretry.Call, _ kretry.EndEvent) { out.observed = call },
	}))
	results := c.method.CallSlice([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(name), mutate, reflect.ValueOf(opts)})
	out.result = results[0].Interface().(kretry.Object)
	out.err, _ = results[1].Interface().(error)
	out.requests = c.script.requests
	return out
}

func (c call) describe() (string, error) {
	out := c.run(1, false)
	if out.err != nil {
		return "", out.err
	}
	if len(out.requests) != 4 || !slices.Equal(out.requests[:2], out.requests[2:]) || out.attempts != 2 || out.result.GetLabels()["mutated"] == "" {
		return "", fmt.Errorf("after a conflict, it ran mutate %d times, sent %q and returned the labels %v", out.attempts, out.requests, out.result.GetLabels())
	}
	_, subresource, _ := strings.Cut(out.requests[1], "/"+name+"/")
	if out.observed.Namespace != c.namespace || out.observed.Subresource != subresource {
		return "", fmt.Errorf("it sent %s, but calls itself %s", out.requests[1], out.observed)
	}
	did := []string{out.observed.Kind, out.requests[0], out.requests[1]}

	if c.create {
		if out = c.run(0, true); out.err != nil {
			return "", out.err
		}
		if out.result.GetName() != name || out.result.GetNamespace() != c.namespace {
			return "", fmt.Errorf("it created %s/%s", out.result.GetNamespace(), out.result.GetName())
		}
		did = append(did, out.requests[len(out.requests)-1])
	}
	if out = c.run(0, false, kretry.WithPatch()); out.err == nil {
		did = append(did, "WithPatch sends "+strings.Fields(out.requests[1])[0])
	} else if !errors.Is(out.err, kretry.ErrInvalidOption) {
		return "", out.err
	}
	if out = c.run(patience+1, false); out.attempts <= patience {
		if !errors.Is(out.err, kretry.ErrExhausted) {
			return "", fmt.Errorf("after %d conflicts, it returned %w", out.attempts, out.err)
		}
		did = append(did, fmt.Sprintf("at most %d attempts", out.attempts))
	}
	return strings.Join(did, ", "), nil
}
