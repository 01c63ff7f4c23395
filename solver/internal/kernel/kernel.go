// Package kernel has what the kernels of package solver share: their cache, their
// launches and their matrices.
package kernel

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
)

// Variant is everything that is compiled into a kernel. Equal ones share one.
type Variant interface {
	// Name returns the kernel's name and the type of its numbers.
	Name() (string, dense.Type)
	// Single and Double build the kernel, and declare its parameters in the order of its [Call].
	Single(f field.Field[float32])
	Double(f field.Field[float64])
}

// Of returns the kernel of a variant, which is comparable.
func Of(v Variant) *ptx.Kernel {
	return kit.Cached(v, func() *ptx.Kernel {
		name, t := v.Name()
		return ptx.Define("solver_"+name+"_"+t.String(), func(k *ptx.Builder) {
			if t.Real() == dense.Float32 {
				v.Single(field.Field[float32]{K: k, Complex: t.Complex()})
			} else {
				v.Double(field.Field[float64]{K: k, Complex: t.Complex()})
			}
		})
	})
}

// Call is a launch's arguments, as they are gathered.
type Call struct{ *launch.Args }

// With starts a call with some matrices. It is run once.
func With(matrices ...dense.Matrix) Call { return Call{kit.Args()}.Matrices(matrices...) }

// Matrices adds arguments for [In] and [InOut].
func (c Call) Matrices(matrices ...dense.Matrix) Call {
	for _, m := range matrices {
		down, across := m.Steps()
		c.Numbers(m).Ints(m.Rows, m.Cols, down, across)
	}
	return c
}

// Numbers adds only the memory of each matrix, for [field.Field.In] and [field.Field.InOut].
func (c Call) Numbers(matrices ...dense.Matrix) Call {
	for _, m := range matrices {
		if m.Type.Real() == dense.Float32 {
			launch.AddBuffer(c.Args, dense.Buffer[float32](m))
		} else {
			launch.AddBuffer(c.Args, dense.Buffer[float64](m))
		}
	}
	return c
}

// Words adds buffers of int32.
func (c Call) Words(buffers ...memory.Buffer[int32]) Call {
	for _, b := range buffers {
		launch.AddBuffer(c.Args, b)
	}
	return c
}

// Ints adds arguments for [Int].
func (c Call) Ints(values ...int) Call {
	c.AddInts(values...)
	return c
}

// Reals adds arguments for [Real].
func (c Call) Reals(values ...float64) Call {
	c.AddFloats(values...)
	return c
}

// Run enqueues a variant's kernel with the call's arguments.
func (c Call) Run(s *driver.Stream, v Variant, config launch.Config) error {
	return kit.Run(s, Of(v), config, c.Args)
}

// Int declares a parameter.
func Int(k *ptx.Builder) ptx.Int { return ptx.Param[ptx.Int](k) }

// Real declares a parameter.
func Real[F field.Real](f field.Field[F]) ptx.Val[F] { return ptx.Param[ptx.Val[F]](f.K) }

// A device with the features Warps has subgroups of WarpSize lanes.
const (
	Warps    = ptx.FeatureSubgroups | ptx.FeatureWarp32
	WarpSize = 32
)
