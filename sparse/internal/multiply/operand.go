package multiply

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// operand is a dense factor in a kernel.
type operand[F field.Real] struct {
	data         field.Array[F]
	down, across ptx.Int
	conjugated   ptx.Bool
}

func newOperand[F field.Real](f field.Field[F]) operand[F] {
	return operand[F]{f.In(), kernel.Int(f.K), kernel.Int(f.K), kernel.Flag(f.K)}
}

func passOperand(call kernel.Call, d array.Dense) kernel.Call {
	return call.Arrays(d.Data).Ints(d.Steps()).Flags(conjugated(d))
}

func conjugated(d array.Dense) bool { return d.Conjugated && d.Data.Type.Complex() }

// load reads a run from a row. Its length is at most [longestRun].
func (o operand[F]) load(row, col ptx.Int, n int) []field.Num[F] {
	run := o.data.Load(row.Mul(o.down).Add(col.Mul(o.across)), n)
	for i, x := range run {
		run[i] = x.ConjIf(o.conjugated)
	}
	return run
}

// worthCopying reports whether [rowMajor] pays for so many reads of d's rows. In a
// column-major matrix each element of a row takes a whole sector.
func worthCopying(d array.Dense, reads int) bool {
	return d.ColMajor && d.Cols > 1 && 4*reads >= d.Rows
}

// A block turns several squares at once, one below another, to keep enough in flight.
const (
	side    = 16
	squares = 4
)

// rowMajor returns a packed copy of a column-major matrix, in scratch memory.
func rowMajor(s *driver.Stream, d array.Dense) (array.Dense, error) {
	data, err := array.Scratch(s, d.Data.Type, d.Rows*d.Cols)
	if err != nil {
		return d, err
	}
	across := kit.CeilDiv(d.Cols, side)
	steps := across * kit.CeilDiv(d.Rows, squares*side)
	err = kernel.With(data, d.Data).Ints(d.Rows, d.Cols, d.Stride, across, steps).Run(s, kernel.Of(turner{data.Type}), kit.Grid(s, steps))
	if err != nil {
		data.Close()
	}
	d.Data, d.Stride, d.ColMajor = data, d.Cols, false
	return d, err
}

type turner struct{ value array.Type }

func (v turner) Name() string { return "row_major_" + v.value.String() }

func (v turner) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, defineTurn[float32], defineTurn[float64])
}

func defineTurn[F field.Real](f field.Field[F]) {
	const pitch = squares*side + 1 // odd, to spread a column over the banks
	k := f.K
	k.SetBlock(side * side)
	dst, src, shared := f.InOut(), f.In(), f.Shared(side*pitch)
	rows, cols, stride, across, steps := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	fast, slow := k.ThreadIdx().X.RemC(side), k.ThreadIdx().X.DivC(side)
	k.EndPrologue()
	for step := range kit.Blocks(k, steps) {
		top, left := step.Div(across).MulC(squares*side), step.Rem(across).MulC(side)
		for i := range squares {
			row, col := top.Add(fast).AddC(i*side).Min(rows.SubC(1)), left.Add(slow).Min(cols.SubC(1))
			shared.Set(slow.MulC(pitch).Add(fast).AddC(i*side), src.At(col.Mul(stride).Add(row)))
		}
		k.Barrier()
		for i := range squares {
			row, col := top.Add(slow).AddC(i*side), left.Add(fast)
			k.If(row.Lt(rows).And(col.Lt(cols)), func() {
				dst.Set(row.Mul(cols).Add(col), shared.At(fast.MulC(pitch).Add(slow).AddC(i*side)))
			})
		}
		k.Barrier()
	}
}
