package fakes_test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	clienttesting "k8s.io/client-go/testing"
)

// A backend answers requests that are written as a fake clientset's actions, with
// unstructured objects. So one test serves every kind.
type backend interface {
	do(clienttesting.Action) (runtime.Object, error)
	watch(clienttesting.WatchActionImpl) (watch.Interface, error)
}

type realBackend struct {
	ctx    context.Context
	client dynamic.Interface
}

func (b realBackend) do(action clienttesting.Action) (runtime.Object, error) {
	client := b.client.Resource(action.GetResource()).Namespace(action.GetNamespace())
	var subresources []string
	if action.GetSubresource() != "" {
		subresources = []string{action.GetSubresource()}
	}
	switch action := action.(type) {
	case clienttesting.GetActionImpl:
		return client.Get(b.ctx, action.Name, action.GetOptions, subresources...)
	case clienttesting.ListActionImpl:
		return client.List(b.ctx, action.ListOptions)
	case clienttesting.CreateActionImpl:
		return client.Create(b.ctx, action.Object.(*unstructured.Unstructured), action.CreateOptions)
	case clienttesting.UpdateActionImpl:
		return client.Update(b.ctx, action.Object.(*unstructured.Unstructured), action.UpdateOptions, subresources...)
	case clienttesting.PatchActionImpl:
		return client.Patch(b.ctx, action.Name, action.PatchType, action.Patch, action.PatchOptions, subresources...)
	case clienttesting.DeleteActionImpl:
		return nil, client.Delete(b.ctx, action.Name, action.DeleteOptions)
	case clienttesting.DeleteCollectionActionImpl:
		return nil, client.DeleteCollection(b.ctx, action.DeleteOptions, action.ListOptions)
	}
	return nil, fmt.Errorf("unknown action %T", action)
}

func (b realBackend) watch(action clienttesting.WatchActionImpl) (watch.Interface, error) {
	return b.client.Resource(action.Resource).Namespace(action.Namespace).Watch(b.ctx, action.ListOptions)
}

// fakeBackend sends what the clientset's typed clients would.
type fakeBackend struct {
	clientset clienttesting.FakeClient
	scheme    *runtime.Scheme
}

func (b fakeBackend) do(action clienttesting.Action) (_ runtime.Object, err error) {
	switch write := action.(type) {
	case clienttesting.CreateActionImpl:
		write.Object, err = b.typed(write.Object)
		action = write
	case clienttesting.UpdateActionImpl:
		write.Object, err = b.typed(write.Object)
		action = write
	}
	if err != nil {
		return nil, err
	}
	return b.clientset.Invokes(action, nil)
}

func (b fakeBackend) watch(action clienttesting.WatchActionImpl) (watch.Interface, error) {
	return b.clientset.InvokesWatch(action)
}

func (b fakeBackend) typed(obj runtime.Object) (runtime.Object, error) {
	typed, err := b.scheme.New(obj.GetObjectKind().GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.(*unstructured.Unstructured).Object, typed)
}
