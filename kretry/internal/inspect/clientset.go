package inspect

import (
	"reflect"
	"sync"
)

// getters are the numbers of the two methods in a chain such as AppsV1().Deployments(namespace).
type getters struct {
	group, kind int
	found       bool
}

var gettersByTypes sync.Map

// typedClientOf returns the zero Value if the clientset has no client of objectType.
func typedClientOf(clientset reflect.Value, objectType reflect.Type, namespace string) reflect.Value {
	key := [2]reflect.Type{clientset.Type(), objectType}
	known, ok := gettersByTypes.Load(key)
	if !ok {
		known = findGetters(clientset, objectType)
		gettersByTypes.Store(key, known)
	}
	g := known.(getters)
	if !g.found {
		return reflect.Value{}
	}
	getter := clientset.Method(g.group).Call(nil)[0].Method(g.kind)
	return getter.Call([]reflect.Value{reflect.ValueOf(namespace)}[:getter.Type().NumIn()])[0].Elem()
}

func findGetters(clientset reflect.Value, objectType reflect.Type) getters {
	returnsInterface := func(method reflect.Type) bool {
		return method.NumOut() == 1 && method.Out(0).Kind() == reflect.Interface
	}
	for i := range clientset.NumMethod() {
		group := clientset.Method(i).Type()
		if group.NumIn() != 0 || !returnsInterface(group) {
			continue
		}
		for j := range group.Out(0).NumMethod() {
			kind := group.Out(0).Method(j).Type
			if !returnsInterface(kind) || kind.NumIn() > 1 || kind.NumIn() == 1 && kind.In(0) != reflect.TypeFor[string]() {
				continue
			}
			if get, ok := kind.Out(0).MethodByName("Get"); ok && get.Type.NumOut() > 0 && get.Type.Out(0) == objectType {
				return getters{i, j, true}
			}
		}
	}
	return getters{}
}
