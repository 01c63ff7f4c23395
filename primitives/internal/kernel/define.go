// Package kernel defines kernels whose parameters are put together from parts.
package kernel

import (
	"reflect"

	"github.com/oxicuda-go/oxicuda/ptx"
)

var builderType = reflect.TypeFor[*ptx.Builder]()

// Define makes a kernel whose parameters are the exported fields of the struct P,
// in order. A field may be a struct or an array of parameters itself.
func Define[P any](name string, body func(*ptx.Builder, *P)) *ptx.Kernel {
	types := []reflect.Type{builderType}
	for _, leaf := range leaves(reflect.ValueOf(new(P)).Elem(), nil) {
		types = append(types, leaf.Type())
	}
	return ptx.Define(name, reflect.MakeFunc(reflect.FuncOf(types, nil, false), func(args []reflect.Value) []reflect.Value {
		p := new(P)
		for i, leaf := range leaves(reflect.ValueOf(p).Elem(), nil) {
			leaf.Set(args[i+1])
		}
		k, _ := reflect.TypeAssert[*ptx.Builder](args[0])
		body(k, p)
		return nil
	}).Interface())
}

func leaves(v reflect.Value, list []reflect.Value) []reflect.Value {
	switch {
	case v.Type().PkgPath() == builderType.Elem().PkgPath():
		return append(list, v)
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			list = leaves(v.Index(i), list)
		}
	default:
		for _, field := range v.Fields() {
			list = leaves(field, list)
		}
	}
	return list
}
