package estimate

import (
	"math"
	"math/cmplx"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// fold reduces each row of a matrix, or each column, to a number.
type fold struct {
	op      op
	scale   float64 // for each element, first
	columns bool
}

type op int

const (
	sumOfSizes op = iota
	sumOfSquares
	greatestSize
	greatestPart
)

func (f fold) join(x, y float64) float64 {
	if f.op >= greatestSize {
		return max(x, y)
	}
	return x + y
}

func (f fold) term(x complex128) float64 {
	switch size := cmplx.Abs(x) * f.scale; f.op {
	case sumOfSquares:
		return size * size
	case greatestPart:
		return max(math.Abs(real(x)), math.Abs(imag(x)))
	default:
		return size
	}
}

// over returns the numbers for a matrix that is not empty.
func (f fold) over(s *driver.Stream, m dense.Matrix, shape Shape) ([]float64, error) {
	// An element is read if its row, less its column, is between these.
	low, high := 1, m.Rows
	if shape == General {
		low = -m.Cols
	}
	if f.columns {
		m, low, high = m.T(), -high, -low
	}
	lines := make([]float64, m.Rows)
	if err := f.joinRows(s, lines, m, low, high); err != nil || shape == General {
		return lines, err
	}
	if shape == Hermitian {
		if err := f.joinRows(s, lines, m.T(), -high, -low); err != nil {
			return nil, err
		}
	}
	diagonal, err := Download(s, m.Diagonal())
	for i, x := range diagonal {
		if shape == UnitLower {
			x = 1
		}
		if shape == Hermitian {
			x = complex(real(x), 0)
		}
		lines[i] = f.join(lines[i], f.term(x))
	}
	return lines, err
}

const (
	threads      = 256
	enoughBlocks = 2048 // to fill any device
	leastSpan    = 512  // of the columns that are worth a block
)

// joinRows has each block fold a span of a few rows, and joins the spans to lines.
func (f fold) joinRows(s *driver.Stream, lines []float64, m dense.Matrix, low, high int) error {
	height := threads / kernel.WarpSize // so that neighbouring threads read neighbouring elements
	if m.ColMajor {
		height = kernel.WarpSize
	}
	bands := kit.CeilDiv(m.Rows, height)
	spans := min(kit.CeilDiv(m.Cols, leastSpan), kit.CeilDiv(enoughBlocks, bands))
	partial, err := dense.Scratch(s, m.Type.Real(), m.Rows*spans, 1)
	if err != nil {
		return err
	}
	defer partial.Close()
	err = kernel.With(m).Numbers(partial).Ints(int(f.op), low, high, height, spans, kit.CeilDiv(m.Cols, spans)).Reals(f.scale).
		Run(s, folder{m.Type}, kit.Grid(s, bands*spans))
	if err != nil {
		return err
	}
	results, err := Download(s, partial)
	for n, x := range results {
		lines[n/spans] = f.join(lines[n/spans], real(x))
	}
	return err
}

type folder struct{ t dense.Type }

func (v folder) Name() (string, dense.Type)  { return "fold_rows", v.t }
func (folder) Single(f field.Field[float32]) { foldRows(f) }
func (folder) Double(f field.Field[float64]) { foldRows(f) }

func foldRows[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	m, partial, operation := kernel.In(f), ptx.Param[ptx.Out[F]](k), kernel.Int(k)
	low, high, height, spans, span, scale := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Real(f)
	join := func(total ptx.Var[F], x ptx.Val[F]) {
		greater := ptx.Select(x.Gt(total.Get()).Or(ptx.IsNaN(x)), x, total.Get())
		total.Set(ptx.Select(operation.GeC(int(greatestSize)), greater, total.Get().Add(x)))
	}

	me, width, tall := k.ThreadIdx().X, k.Int(threads).Div(height), height.EqC(kernel.WarpSize)
	lane, warp := me.RemC(kernel.WarpSize), me.DivC(kernel.WarpSize)
	row, col, totals := ptx.Select(tall, lane, warp), ptx.Select(tall, warp, lane), ptx.NewShared[F](k, threads)
	for n := range kit.Blocks(k, m.Rows.Add(height).SubC(1).Div(height).Mul(spans)) {
		i, left, total := n.Div(spans).Mul(height).Add(row), n.Rem(spans).Mul(span), ptx.NewVar(ptx.Const[F](k, 0))
		k.If(i.Lt(m.Rows), func() {
			end := left.Add(span).Min(m.Cols).Min(i.Sub(low).AddC(1))
			for j := range k.Stride(left.Max(i.Sub(high)).Add(col), end, width) {
				x := size(m.At(i, j).Scale(scale), operation.EqC(int(greatestPart)))
				join(total, ptx.Select(operation.EqC(int(sumOfSquares)), x.Mul(x), x))
			}
		})
		totals.Set(col.Mul(height).Add(row), total.Get())
		k.Barrier()
		k.If(col.EqC(0).And(i.Lt(m.Rows)), func() {
			for other := range k.Stride(row.Add(height), k.Int(threads), height) {
				join(total, totals.At(other))
			}
			partial.Set(i.Mul(spans).Add(n.Rem(spans)), total.Get())
		})
		k.Barrier()
	}
}

// size returns |x| without squaring it, or else the size of its greater part.
func size[F field.Real](x field.Num[F], part ptx.Bool) ptx.Val[F] {
	if !x.Complex {
		return x.Re.Abs()
	}
	re, im, greater := x.Re.Abs(), x.Im.Abs(), x.MaxPart()
	ratio := re.Min(im).Div(greater)
	plain := part.Or(greater.EqC(0)).Or(ptx.IsInf(greater, 1))
	return ptx.Select(ptx.IsNaN(re.Add(im)), re.Add(im), ptx.Select(plain, greater, greater.Mul(ptx.Sqrt(ratio.Mul(ratio).AddC(1)))))
}
