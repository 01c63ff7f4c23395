// Package kernel has what the kernels of package sparse share: their cache, their
// launches, and arrays whose type is settled as a kernel is built.
package kernel

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
)

// Variant is everything that is compiled into a kernel. Equal ones share one.
type Variant interface {
	comparable
	Name() string
	// Define builds the kernel, and declares its parameters in the order of its [Call].
	Define(k *ptx.Builder)
}

// Of returns a variant's kernel.
func Of[V Variant](v V) *ptx.Kernel {
	return kit.Cached(v, func() *ptx.Kernel {
		kept := v // so that only a miss moves it to the heap
		return ptx.Define("sparse_"+kept.Name(), kept.Define)
	})
}

// InField runs the one of two bodies that suits values of type t.
func InField(k *ptx.Builder, t array.Type, single func(field.Field[float32]), double func(field.Field[float64])) {
	if t.Double() {
		double(field.Field[float64]{K: k, Complex: t.Complex()})
	} else {
		single(field.Field[float32]{K: k, Complex: t.Complex()})
	}
}

// Call is a launch's arguments, as they are gathered.
type Call struct{ *launch.Args }

// With starts a call with some arrays. It is run once.
func With(arrays ...array.Array) Call { return Call{kit.Args()}.Arrays(arrays...) }

// Arrays adds more.
func (c Call) Arrays(arrays ...array.Array) Call {
	for _, a := range arrays {
		a.Pass(c.Args)
	}
	return c
}

// Ints adds arguments for [Int].
func (c Call) Ints(values ...int) Call {
	c.AddInts(values...)
	return c
}

// Scalars adds arguments for [field.Field.Scalar], in a kernel on values of type t.
func (c Call) Scalars(t array.Type, values ...complex128) Call {
	for _, x := range values {
		if c.AddFloats(real(x)); t.Complex() {
			c.AddFloats(imag(x))
		}
	}
	return c
}

// Run enqueues a kernel with the call's arguments.
func (c Call) Run(s *driver.Stream, k *ptx.Kernel, config launch.Config) error {
	return kit.Run(s, k, config, c.Args)
}

// Int declares a parameter.
func Int(k *ptx.Builder) ptx.Int { return ptx.Param[ptx.Int](k) }
