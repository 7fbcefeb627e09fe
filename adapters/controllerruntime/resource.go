package controllerruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/kretry"
)

// resource is a typed client of one kind in one namespace, made of a [Client].
type resource[T client.Object] struct {
	*Client
	kind         schema.GroupVersionKind
	namespace    string
	unstructured bool
}

// resolve finds T's kind. It refuses what the client would fail on without
// asking the server, which the engine would take for an outage and retry.
func resolve[T client.Object](c *Client, namespace string) (*resource[T], error) {
	if c == nil || c.connection == nil || c.writer == nil || c.reader == nil {
		return nil, errors.New("the Client is not set up; make it with New or NewUncached")
	}
	if reflect.TypeFor[T]().Kind() != reflect.Pointer {
		return nil, errors.New("mutate's parameter does not tell the kind; make it a pointer to an API type")
	}
	r := &resource[T]{Client: c, namespace: namespace}
	switch blank := client.Object(r.newObject()).(type) {
	case *metav1.PartialObjectMetadata:
		return nil, errors.New("metadata alone cannot be updated; use the kind's own type, or an unstructured object")
	case runtime.Unstructured:
		r.kind, r.unstructured = c.unstructuredKind, true
		if r.kind.Kind == "" || r.kind.Version == "" {
			return nil, errors.New("the kind or the version is not known; pass the Client from Unstructured(kind)")
		}
	default:
		var err error
		if r.kind, err = c.writer.GroupVersionKindFor(blank); err != nil {
			return nil, fmt.Errorf("%w; add the type to the client's scheme, under one kind", err)
		}
	}
	// A fake knows no scopes. A real client's failure recurs in the request.
	if namespaced, err := c.writer.IsObjectNamespaced(r.newObject()); err == nil {
		if !namespaced {
			r.namespace = "" // ignored, as controller-runtime ignores it
		} else if namespace == "" {
			return nil, errors.New("the kind is namespaced; set the key's Namespace")
		}
	}
	return r, nil
}

func (r *resource[T]) binding() kretry.Binding[T] {
	return kretry.Binding[T]{
		// The whole group, since its first label is not unique.
		Kind:         cmp.Or(r.kind.Group, "core") + "/" + r.kind.Version + "." + r.kind.Kind,
		Namespace:    r.namespace,
		Client:       r.identity(),
		Defaults:     r.defaults,
		New:          r.newObject,
		Get:          r.get,
		Create:       r.create,
		Update:       r.update,
		UpdateStatus: r.updateStatus,
		Patch:        r.patch,
	}
}

// guarded keeps an unstructured object's apiVersion and kind, from which
// the client takes the URL of the write. It also turns values that the client
// accepts but DeepCopy panics on, such as an int or a []string, into JSON's own.
func (r *resource[T]) guarded(mutate func(T) error) func(T) error {
	if !r.unstructured || mutate == nil {
		return mutate
	}
	return func(obj T) error {
		if err := mutate(obj); err != nil {
			return err
		}
		if kind := obj.GetObjectKind().GroupVersionKind(); kind != r.kind {
			return fmt.Errorf("%w: it is now of %q; leave apiVersion and kind as they are", kretry.ErrIdentityChanged, kind)
		}
		return normalize(client.Object(obj).(runtime.Unstructured))
	}
}

func normalize(obj runtime.Unstructured) error {
	data, err := json.Marshal(obj.UnstructuredContent())
	if err != nil {
		return fmt.Errorf("the object cannot be serialized: %w", err)
	}
	var content map[string]any
	if err := json.Unmarshal(data, &content); err != nil {
		return err
	}
	obj.SetUnstructuredContent(content)
	return nil
}

func (r *resource[T]) newObject() T {
	obj := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	if r.unstructured {
		obj.GetObjectKind().SetGroupVersionKind(r.kind)
	}
	return obj
}

func (r *resource[T]) get(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	obj := r.newObject()
	return obj, r.reader.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, obj)
}

// The client decodes each answer into the object that it was given. The engine
// resends that object and compares it with the answer, so writes take a copy.

func (r *resource[T]) create(ctx context.Context, obj T, opts metav1.CreateOptions) (T, error) {
	answer := obj.DeepCopyObject().(T)
	return answer, r.writer.Create(ctx, answer,
		&client.CreateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation})
}

func (r *resource[T]) update(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error) {
	answer := obj.DeepCopyObject().(T)
	return answer, r.writer.Update(ctx, answer, updateOptions(opts))
}

func (r *resource[T]) updateStatus(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error) {
	answer := obj.DeepCopyObject().(T)
	return answer, r.writer.Status().Update(ctx, answer, &client.SubResourceUpdateOptions{UpdateOptions: *updateOptions(opts)})
}

func updateOptions(opts metav1.UpdateOptions) *client.UpdateOptions {
	return &client.UpdateOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
}

func (r *resource[T]) patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error) {
	answer := r.newObject()
	answer.SetNamespace(r.namespace)
	answer.SetName(name)
	patch := client.RawPatch(patchType, data)
	options := client.PatchOptions{DryRun: opts.DryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
	if len(subresources) == 0 {
		return answer, r.writer.Patch(ctx, answer, patch, &options)
	}
	return answer, r.writer.SubResource(subresources[0]).Patch(ctx, answer, patch, &client.SubResourcePatchOptions{PatchOptions: options})
}
