package wgsl

import (
	"fmt"
	"slices"
	"unique"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Layout is what a launch decides about a shader's text. It is comparable, so
// a host can keep its pipelines in a map. [Target.Layout] makes one.
type Layout struct {
	Block  [3]int
	Shared int // bytes in the dynamic shared array

	// bindings has a byte for each parameter: the number of its binding, or zero
	// for a scalar or an empty buffer. It is zero if each buffer has its own.
	bindings unique.Handle[string]
}

// maxBindings is the most that a Layout can number.
const maxBindings = 255

// Layout plans a launch of k. Views of one allocation share a binding if one of
// them is written, which WebGPU allows in no other way, or if the device has
// too few bindings otherwise. If it still has, the error matches hal.ErrLimit.
func (t Target) Layout(k *ir.Kernel, l *hal.Launch) (Layout, error) {
	layout := Layout{Block: l.Block}
	if k.DynamicShared() != nil {
		layout.Shared = l.Shared
	}
	limit := min(t.MaxBindings, maxBindings)
	var scratch [32]byte
	numbers, count := assign(scratch[:0], k, l.Args, false)
	if count > limit {
		numbers, count = assign(scratch[:0], k, l.Args, true)
	}
	if count > limit {
		return Layout{}, &hal.Error{
			Kind:  hal.ErrLimit,
			Cause: fmt.Sprintf("its buffers lie in %d allocations, and the device binds at most %d", count, limit),
			Cure:  "pass views of fewer allocations, or split the kernel",
		}
	}
	if count < countBuffers(k) {
		layout.bindings = unique.Make(string(numbers)) // which allocates only the first time
	}
	return layout, nil
}

// assign appends the number of each parameter's binding. Unless thrifty, views
// of an allocation that is only read stay apart, so that fewer shaders are printed.
func assign(numbers []byte, k *ir.Kernel, args []hal.Arg, thrifty bool) (_ []byte, count int) {
	for i, arg := range args {
		if k.Params[i].Kind == ir.ScalarParam || arg.Span.Size == 0 {
			numbers = append(numbers, 0)
			continue
		}
		first := slices.IndexFunc(args, func(a hal.Arg) bool { return sameAllocation(a, arg) })
		if first < i && (thrifty || written(k, args, arg)) {
			numbers = append(numbers, numbers[first])
		} else {
			count++
			numbers = append(numbers, byte(count))
		}
	}
	return numbers, count
}

func sameAllocation(a, b hal.Arg) bool { return a.Span.Size > 0 && a.Span.Memory == b.Span.Memory }

// written reports whether k may write any view of arg's allocation.
func written(k *ir.Kernel, args []hal.Arg, arg hal.Arg) bool {
	for i, a := range args {
		if k.Params[i].Access&ir.Write != 0 && sameAllocation(a, arg) {
			return true
		}
	}
	return false
}

func countBuffers(k *ir.Kernel) (n int) {
	for _, p := range k.Params {
		if p.Kind != ir.ScalarParam {
			n++
		}
	}
	return n
}

// plan returns a program that lacks only its text.
func (l Layout) plan(k *ir.Kernel) *Program {
	prog := &Program{ArgsSize: roundUp(headerBytes+paramBytes*len(k.Params), 16)}
	for i, p := range k.Params {
		b := -1
		if l.bindings != (unique.Handle[string]{}) {
			b = int(l.bindings.Value()[i]) - 1
		} else if p.Kind != ir.ScalarParam {
			b = len(prog.Bindings)
		}
		prog.params = append(prog.params, placement{b, p.Type.Size()})
		if b == len(prog.Bindings) {
			prog.Bindings = append(prog.Bindings, Binding{})
		}
		if b >= 0 {
			prog.Bindings[b].Params = append(prog.Bindings[b].Params, i)
			prog.Bindings[b].Writable = prog.Bindings[b].Writable || p.Access&ir.Write != 0
		}
	}
	return prog
}
