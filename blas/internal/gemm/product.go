// Package gemm holds the matrix-product kernels, and chooses among them.
//
// There are four: a portable one for every type and device, one on cooperative
// matrices, one on mma.sync for sm_80 and later, and one on wgmma and TMA for
// sm_90a. Types, tile sizes and transpositions are compiled in; sizes, strides
// and scalars are arguments.
package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/matrix"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Product is C = Alpha·A·B + Beta·C. Its views are valid and trimmed, their
// sizes agree, and C overlaps neither operand. Only [Product.Transposed] takes a
// column-major C.
type Product[A, B, C dtype.Float] struct {
	A           matrix.View[A]
	B           matrix.View[B]
	C           matrix.View[C]
	Alpha, Beta float64
}

// Transposed returns the same computation, written as Cᵀ = Bᵀ·Aᵀ.
func (p Product[A, B, C]) Transposed() Product[B, A, C] {
	return Product[B, A, C]{p.B.T(), p.A.T(), p.C.T(), p.Alpha, p.Beta}
}

// Run enqueues the product, with the tuned configuration if there is one.
func (p Product[A, B, C]) Run(s *driver.Stream) error {
	switch {
	case p.C.Empty():
		return nil
	case p.A.Empty() || p.Alpha == 0:
		return p.scale(s)
	}
	problem, device := p.problem(s.Context()), s.Context().Device()
	config, tuned := tuning.Lookup(s.Context(), problem.key())
	if !tuned || !problem.allows(&device, config) {
		config = problem.choose(&device)
	}
	return p.RunWith(s, config)
}

// RunWith enqueues a product that is not empty, with a configuration that it allows.
func (p Product[A, B, C]) RunWith(s *driver.Stream, config Config) error {
	if config.Family != Portable {
		copyA, err := align(s, &p.A)
		if err != nil {
			return err
		}
		defer copyA.Close()
		copyB, err := align(s, &p.B)
		if err != nil {
			return err
		}
		defer copyB.Close()
	}

	v := p.variant(config)
	if config.Family == Cooperative {
		v.engine = engineFor[A](s.Context())
	}
	kernel, device := kernelFor[A, B, C](v), s.Context().Device()
	m, n, depth := p.C.Rows, p.C.Cols, p.A.Cols
	grid := launch.Grid(config.blocks(&device, m, n))
	switch {
	case config.Family != Hopper:
		return launch.Run(s, kernel, grid, p.A.Data, p.B.Data, p.C.Data, m, n, depth, p.A.Stride, p.B.Stride, p.C.Stride, p.Alpha, p.Beta, config.Band)
	case v.output == byTMA:
		return launch.Run(s, kernel, grid, tensor(p.A), tensor(p.B), tensor(p.C), m, n, depth, p.Alpha, config.Band)
	}
	return launch.Run(s, kernel, grid, tensor(p.A), tensor(p.B), p.C.Data, m, n, depth, p.C.Stride, p.Alpha, p.Beta, config.Band)
}

func (p Product[A, B, C]) variant(config Config) variant {
	switch {
	case p.Beta != 0:
		return newVariant(config, p.form(), update)
	case config.Family == Hopper && p.C.Aligned() && p.C.PaddedLength() == p.C.Cols:
		return newVariant(config, p.form(), byTMA)
	}
	return newVariant(config, p.form(), overwrite)
}

func (p Product[A, B, C]) form() form {
	return form{typeName[A](), typeName[B](), typeName[C](), p.A.ColMajor, p.B.ColMajor}
}

func (p Product[A, B, C]) problem(gpu *driver.Context) problem {
	return problem{
		form: p.form(), engine: engineFor[A](gpu), m: p.C.Rows, n: p.C.Cols, k: p.A.Cols,
		copied:  alignedSize(p.A) + alignedSize(p.B),
		longest: max(p.A.Stride, p.B.Stride, p.C.Stride, p.C.Rows, p.C.Cols, p.A.Cols),
	}
}

func tensor[T any](v matrix.View[T]) launch.TensorArg {
	count, length := v.Lines()
	return launch.Tensor(v.Data, []int{count, length}, []int{v.Stride, 1})
}
