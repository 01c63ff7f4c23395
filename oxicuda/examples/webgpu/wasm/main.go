//go:build js

// Wasm is the example page's program: it multiplies matrices on the browser's
// GPU, checks the product, and draws it.
package main

import (
	"errors"
	"fmt"
	"syscall/js"

	_ "github.com/oxicuda-go/oxicuda/backend/webgpu"
	"github.com/oxicuda-go/oxicuda/driver"
)

func element(id string) js.Value { return js.Global().Get("document").Call("getElementById", id) }

func show(id, format string, args ...any) {
	element(id).Set("textContent", fmt.Sprintf(format, args...))
}

// setState tells the visitor, and the style sheet, how things stand.
func setState(state, message string) {
	js.Global().Get("document").Get("body").Get("dataset").Set("state", state)
	element("controls").Set("disabled", state == "busy" || state == "unavailable")
	show("status", "%s", message)
}

func main() {
	gpu, err := driver.Open("webgpu")
	if err != nil {
		setState("unavailable", "This browser does not offer WebGPU, so nothing was computed.\n"+err.Error())
		return
	}
	defer gpu.Close()
	show("device", "%s", gpu.Device().Model)
	show("device-note", "a GPU, through WebGPU")
	if gpu.Device().Software {
		show("device-note", "software: WebGPU on the CPU")
	}

	// A handler holds up the event loop, which the GPU's answers come through.
	// So it only wakes this goroutine.
	submitted := make(chan struct{}, 1)
	element("sizes").Call("addEventListener", "submit", js.FuncOf(func(js.Value, []js.Value) any {
		select {
		case submitted <- struct{}{}:
		default:
		}
		return nil
	}))
	for {
		setState("busy", "Multiplying…")
		if err := update(gpu); err != nil {
			setState("failed", err.Error())
		}
		<-submitted
	}
}

// update multiplies matrices of the sizes in the form, which the browser has validated.
func update(gpu *driver.Context) error {
	size := func(id string) int { return element(id).Get("valueAsNumber").Int() }
	m, k, n := size("m"), size("k"), size("n")
	a, b := inputs(m, k, n)
	c, elapsed, err := multiply(gpu, a, b)
	if err != nil {
		return err
	}
	draw("a", a)
	draw("b", b)
	draw("c", c)
	show("time", "%.3f ms", 1e3*elapsed.Seconds())
	show("time-note", "%.2f GFLOP/s, once compiled", 2*float64(m*k*n)/float64(elapsed.Nanoseconds()))

	v := check(a, b, c)
	show("error", "%.1e", v.worst)
	show("error-note", "worst of %d; the limit is %.1e", v.checked, v.bound)
	if !v.passed() {
		return errors.New("the product is wrong: it differs from float64 by more than rounding explains")
	}
	setState("done", "The product agrees with float64.")
	return nil
}
