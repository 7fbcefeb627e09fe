package inspect

import (
	"reflect"
	"sync"
)

// A Getter is a chain such as AppsV1().Deployments(namespace), which leads from a clientset to a typed client.
type Getter struct {
	// Name is that of the second method, and ObjectType what the client's Get returns.
	Name       string
	Namespaced bool
	ObjectType reflect.Type

	group, kind int
}

var gettersByType sync.Map

// Getters lists those of a clientset. A dynamic or metadata client has none.
func Getters(clientset reflect.Type) (found []Getter) {
	if known, ok := gettersByType.Load(clientset); ok {
		return known.([]Getter)
	}
	returnsInterface := func(method reflect.Type) bool {
		return method.NumOut() == 1 && method.Out(0).Kind() == reflect.Interface
	}
	for i := range clientset.NumMethod() {
		group := clientset.Method(i).Type
		if group.NumIn() != 1 || !returnsInterface(group) { // the receiver counts
			continue
		}
		for j := range group.Out(0).NumMethod() {
			kind := group.Out(0).Method(j)
			namespaced := kind.Type.NumIn() == 1 && kind.Type.In(0) == reflect.TypeFor[string]()
			if !returnsInterface(kind.Type) || kind.Type.NumIn() > 0 && !namespaced {
				continue
			}
			if get, ok := kind.Type.Out(0).MethodByName("Get"); ok && get.Type.NumOut() > 0 {
				found = append(found, Getter{kind.Name, namespaced, get.Type.Out(0), i, j})
			}
		}
	}
	gettersByType.Store(clientset, found)
	return found
}

// typedClientOf returns the zero Value if the clientset has no client of objectType.
func typedClientOf(clientset reflect.Value, objectType reflect.Type, namespace string) reflect.Value {
	for _, g := range Getters(clientset.Type()) {
		if g.ObjectType == objectType {
			getter := clientset.Method(g.group).Call(nil)[0].Method(g.kind)
			return getter.Call([]reflect.Value{reflect.ValueOf(namespace)}[:getter.Type().NumIn()])[0].Elem()
		}
	}
	return reflect.Value{}
}
