package store

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// narrowest returns the smaller type of index that suits a matrix.
func narrowest(rows, cols, values int) array.Type {
	if max(rows, cols, values) < most(array.Int32) {
		return array.Int32
	}
	return array.Int64
}

// FromDense returns the elements of d that are not zero, as compressed rows.
func FromDense(s *driver.Stream, d array.Dense) (View, error) {
	if err := d.Check(s, "the dense matrix", d.Rows, d.Cols); err != nil {
		return View{}, err
	}
	j, n, value := newJob(s), d.Rows*d.Cols, d.Data.Type
	t := narrowest(d.Rows, d.Cols, n)
	j.fail(checkSize(t, d.Rows, d.Cols, n))
	before := j.Scratch(t, n+1) // how many entries come before each element
	run(j, denseKernel{marking, value, t}, n+1, arrays{d.Data, before}, shape(d)...)
	entries := j.total(before)
	m := csr.Matrix{Rows: d.Rows, Cols: d.Cols, Offsets: j.zeros(t, d.Rows+1), Columns: j.zeros(t, entries), Values: j.zeros(value, entries)}
	run(j, denseKernel{keeping, value, t}, n, arrays{d.Data, before, m.Offsets, m.Columns, m.Values}, shape(d)...)
	if d.Conjugated && value.Complex() {
		j.Do(func() error { return conjugate(s, m.Values) })
	}
	return j.matrix(Adopt(m).Matrix)
}

// ToDense writes every element of v into d.
func (v View) ToDense(s *driver.Stream, d array.Dense) error {
	if err := v.Check(s); err != nil {
		return err
	}
	rows, cols := v.Dims()
	if err := d.CheckOutput(s, "dst", rows, cols); err != nil {
		return err
	}
	f, err := v.Follow(s)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.read(func() error {
		return kernel.With(d.Data, f.Offsets, f.Columns, f.Values).Ints(shape(d)...).
			Run(s, kernel.Of(denseKernel{spreading, f.Values.Type, f.Columns.Type}), kit.For(rows*cols))
	})
}

func shape(d array.Dense) []int {
	down, across := d.Steps()
	return []int{d.Rows * d.Cols, d.Cols, down, across}
}

// elements declares a [shape], and visits each element by its number in row-major order.
func elements(k *ptx.Builder, visit func(number, row, col, place ptx.Int)) {
	n, cols, down, across := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	for i := range k.GridStride(n) {
		row, col := i.Div(cols), i.Rem(cols)
		visit(i, row, col, row.Mul(down).Add(col.Mul(across)))
	}
}

// denseStep is what a [denseKernel] does.
type denseStep string

const (
	marking   denseStep = "mark"   // gives a one to each element that is not zero
	keeping   denseStep = "keep"   // makes entries of those
	spreading denseStep = "spread" // writes a dense matrix
)

type denseKernel struct {
	step         denseStep
	value, index array.Type
}

func (v denseKernel) Name() string { return fmt.Sprintf("dense_%s_%s_%s", v.step, v.value, v.index) }

func (v denseKernel) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, denseBody[float32](v.step, v.index), denseBody[float64](v.step, v.index))
}

func denseBody[F field.Real](step denseStep, t array.Type) func(field.Field[F]) {
	bodies := map[denseStep]func(field.Field[F], array.Type){marking: markDense[F], keeping: keepDense[F], spreading: spreadDense[F]}
	return func(f field.Field[F]) { bodies[step](f, t) }
}

func markDense[F field.Real](f field.Field[F], t array.Type) {
	k := f.K
	dense, marks := f.In(), kernel.InOut(k, t)
	elements(k, func(i, _, _, place ptx.Int) { marks.Set(i, ptx.Select(dense.At(place).IsZero(), k.Int(0), k.Int(1))) })
	for i := range k.GridStride(k.Int(1)) {
		marks.Set(marks.Len.SubC(1), i)
	}
}

func keepDense[F field.Real](f field.Field[F], t array.Type) {
	k := f.K
	dense, before, offsets, columns, values := f.In(), kernel.In(k, t), kernel.InOut(k, t), kernel.InOut(k, t), f.InOut()
	elements(k, func(i, row, col, place ptx.Int) {
		entry := before.At(i)
		k.If(entry.Lt(before.At(i.AddC(1))), func() {
			columns.Set(entry, col)
			values.Set(entry, dense.At(place))
		})
		k.If(col.EqC(0), func() { offsets.Set(row, entry) })
		k.If(i.EqC(0), func() { offsets.Set(offsets.Len.SubC(1), columns.Len) })
	})
}

func spreadDense[F field.Real](f field.Field[F], t array.Type) {
	k := f.K
	dense, offsets, columns, values := f.InOut(), kernel.In(k, t), kernel.In(k, t), f.In()
	elements(k, func(_, row, col, place ptx.Int) {
		end, x := offsets.At(row.AddC(1)), field.NewVar(f.Const(0))
		entry := kernel.Search(offsets.At(row), end, func(at ptx.Int) ptx.Bool { return columns.At(at).Lt(col) })
		k.If(entry.Lt(end), func() { x.Set(field.Select(columns.At(entry).Eq(col), values.At(entry), x.Get())) })
		dense.Set(place, x.Get())
	})
}
