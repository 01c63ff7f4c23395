package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// runComplex computes a complex product as one real product of four times the
// work, which is what it takes anyway. Row-major, A and C are already real
// matrices with twice the columns. Each element of B becomes the block
//
//	 re  im
//	-im  re
func (p Product) runComplex(s *driver.Stream) error {
	q := p
	q.C, q.Batch.C, q.paired = parts(p.C), 2*p.Batch.C, true
	if p.A.Empty() || p.Alpha == 0 {
		q.A, q.B, q.Alpha = view.Dense(q.C.Data, q.C.Rows, 0), view.Dense(q.C.Data, 0, q.C.Cols), 0
	} else {
		if p.A.ColMajor {
			copied, err := p.reshape(s, &q.A, &q.Batch.A, byRows, 1)
			if err != nil {
				return err
			}
			defer copied.Close()
		} else {
			q.A, q.Batch.A = parts(p.A), 2*p.Batch.A
		}
		scale := complex128(1)
		if imag(p.Alpha) != 0 {
			scale, q.Alpha = p.Alpha, 1
		}
		blocks, err := p.reshape(s, &q.B, &q.Batch.B, asBlocks, scale)
		if err != nil {
			return err
		}
		defer blocks.Close()
	}
	if imag(p.Beta) != 0 {
		if err := p.scaleComplex(s); err != nil {
			return err
		}
		q.Beta = 1
	}
	return q.Run(s)
}

// parts returns a row-major complex matrix as a real one.
func parts(m view.Matrix) view.Matrix {
	m.Data.Type = m.Data.Type.Real()
	return view.Matrix{Data: m.Data, Rows: m.Rows, Cols: 2 * m.Cols, Stride: 2 * m.Stride}
}

// complexStep is a kernel that visits each element of a batch of complex matrices.
type complexStep struct {
	job  complexJob
	real view.Type
}

type complexJob string

const (
	byRows   complexJob = "rows"   // copies them as they are stored, into row-major order
	asBlocks complexJob = "blocks" // scales them, and makes each a block
	inPlace  complexJob = "scale"  // scales those of a triangle where they are
)

// reshape points m and its step at a real matrix that a job makes of it.
func (p Product) reshape(s *driver.Stream, m *view.Matrix, step *int, job complexJob, scale complex128) (view.Array, error) {
	items, from := 1, *m
	if *step != 0 {
		items = p.items()
	}
	to := view.Matrix{Data: view.Array{Type: from.Data.Type.Real()}, Rows: from.Rows, Cols: 2 * from.Cols}
	if job == asBlocks {
		to.Rows, to.ColMajor = 2*from.Rows, from.ColMajor
	}
	to.Stride = to.PaddedLength()
	lines, _ := to.Lines()
	var err error
	if to.Data, err = view.Scratch(s, to.Data.Type, items*lines*to.Stride); err != nil {
		return view.Array{}, err
	}
	// The kernel goes along the lines that it writes.
	if to.ColMajor {
		from = from.T()
	}
	down, across := from.Steps()
	args := kit.Args()
	args.AddInts(items, from.Rows, from.Cols, *step, down, across)
	from.Data.Pass(args)
	to.Data.Pass(args)
	if args.AddInts(to.Stride / 2); job == asBlocks {
		kernel.PassScalar(args, from.Data.Type, scale)
		args.Add(from.Conj, p.A.Conj, to.ColMajor)
	}
	if err := kit.Run(s, complexStep{job, to.Data.Type}.kernel(), kit.For(items*from.Rows*from.Cols), args); err != nil {
		to.Data.Close()
		return view.Array{}, err
	}
	if *m = to; *step != 0 {
		*step = lines * to.Stride
	}
	return to.Data, nil
}

func (p Product) scaleComplex(s *driver.Stream) error {
	args := kit.Args()
	args.AddInts(p.items(), p.C.Rows, p.C.Cols, p.Batch.C, p.C.Stride, 1)
	p.C.Data.Pass(args)
	kernel.PassScalar(args, p.C.Data.Type, p.Beta)
	args.Add(p.Part != view.Upper, p.Part != view.Lower)
	return kit.Run(s, complexStep{inPlace, p.C.Data.Type.Real()}.kernel(), kit.For(p.items()*p.C.Rows*p.C.Cols), args)
}

var complexSteps kernel.Cache[complexStep]

func (c complexStep) kernel() *ptx.Kernel {
	return complexSteps.Get(c, func(c complexStep) *ptx.Kernel {
		body := visitComplex[float32]
		if c.real == view.Float64 {
			body = visitComplex[float64]
		}
		return ptx.Define("gemm_complex_"+string(c.job)+"_"+string(c.real), func(k *ptx.Builder) { body(k, c.job) })
	})
}

func visitComplex[F field.Real](k *ptx.Builder, job complexJob) {
	f := field.Field[F]{K: k, Complex: true}
	next, flag := func() ptx.Int { return ptx.Param[ptx.Int](k) }, func() ptx.Bool { return ptx.Param[ptx.Bool](k) }
	items, rows, cols, step, down, across := next(), next(), next(), next(), next(), next()

	// Line counts the rows of all the items.
	var visit func(at, line, row, col ptx.Int)
	switch job {
	case byRows:
		src, dst, stride := f.In(), f.InOut(), next()
		visit = func(at, line, _, col ptx.Int) { dst.Set(line.Mul(stride).Add(col), src.At(at)) }
	case asBlocks:
		src, dst, stride, scale, conjB, conjA, transposed := f.In(), f.InOut(), next(), f.Scalar(), flag(), flag(), flag()
		visit = func(at, line, _, col ptx.Int) {
			x := src.At(at).ConjIf(conjB)
			x = field.Select(scale.Im.EqC(0), x, scale.Mul(x))
			// The block's second row meets A's imaginary part, so its sign conjugates A.
			below, corner := ptx.Select(conjA, x.Im, x.Im.Neg()), ptx.Select(conjA, x.Re.Neg(), x.Re)
			first := line.MulC(2).Mul(stride).Add(col)
			dst.Set(first, field.Num[F]{Re: x.Re, Im: ptx.Select(transposed, below, x.Im), Complex: true})
			dst.Set(first.Add(stride), field.Num[F]{Re: ptx.Select(transposed, x.Im, below), Im: corner, Complex: true})
		}
	case inPlace:
		c, beta, lower, upper := f.InOut(), f.Scalar(), flag(), flag()
		visit = func(at, _, row, col ptx.Int) {
			k.If(lower.Or(col.Ge(row)).And(upper.Or(col.Le(row))), func() { c.Set(at, beta.Mul(c.At(at))) })
		}
	}
	k.EndPrologue()
	for n := range k.GridStride(items.Mul(rows).Mul(cols)) {
		line, col := n.Div(cols), n.Rem(cols)
		item, row := line.Div(rows), line.Rem(rows)
		visit(item.Mul(step).Add(row.Mul(down)).Add(col.Mul(across)), line, row, col)
	}
}
