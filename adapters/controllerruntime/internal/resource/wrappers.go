package resource

import (
	"reflect"
	"weak"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var clientType = reflect.TypeFor[client.Client]()

// innermost returns the client behind any wrappers, such as an interceptor or a field owner.
func innermost(c client.Client) reflect.Value {
	const maxWrappers = 12
	v := reflect.ValueOf(c)
	for range maxWrappers {
		wrapper, inner := reflect.Indirect(v), reflect.Value{}
		for i := 0; wrapper.Kind() == reflect.Struct && i < wrapper.NumField() && !inner.IsValid(); i++ {
			if field := wrapper.Field(i); field.Kind() == reflect.Interface && field.Type().Implements(clientType) {
				inner = field.Elem()
			}
		}
		if !inner.IsValid() {
			break
		}
		v = inner
	}
	return v
}

func isFake(c client.Client) bool {
	v := reflect.Indirect(innermost(c))
	return v.IsValid() && v.Type().PkgPath() == "sigs.k8s.io/controller-runtime/pkg/client/fake"
}

// connectionOf is equal for all wrappers of one client, and does not keep that client alive.
func connectionOf(c client.Client) any {
	if address := pointerIn(innermost(c)); address != nil {
		return weak.Make(address)
	}
	return nil
}

// pointerIn returns nil unless v points to something that has an address of its own.
func pointerIn(v reflect.Value) *byte {
	if v.Kind() != reflect.Pointer || v.Type().Elem().Size() == 0 {
		return nil
	}
	return (*byte)(v.UnsafePointer())
}
