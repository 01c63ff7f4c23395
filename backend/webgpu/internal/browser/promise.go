//go:build js

package browser

import (
	"errors"
	"syscall/js"
)

// What js.ValueOf turns into JavaScript's objects and arrays.
type (
	object = map[string]any
	list   = []any
)

// whenSettled calls f, which must not block, with a promise's value or its failure.
func whenSettled(promise js.Value, f func(js.Value, error)) {
	var fulfilled, rejected js.Func
	handler := func(settle func(js.Value)) js.Func {
		return js.FuncOf(func(_ js.Value, args []js.Value) any {
			fulfilled.Release()
			rejected.Release()
			settle(args[0])
			return nil
		})
	}
	fulfilled = handler(func(v js.Value) { f(v, nil) })
	rejected = handler(func(v js.Value) { f(js.Undefined(), errors.New(js.Global().Call("String", v).String())) })
	promise.Call("then", fulfilled, rejected)
}

// await blocks its goroutine until a promise settles.
func await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	whenSettled(promise, func(v js.Value, e error) {
		value, err = v, e
		close(settled)
	})
	<-settled
	return value, err
}

// try calls f, and returns the JavaScript exception that it throws, if any.
func try(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case js.Error:
			err = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}
