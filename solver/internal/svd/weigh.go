package svd

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

func init() {
	ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{kernel.Of(weigher{dense.Float32})} })
}

// weighing is what a row's weight does to it.
type weighing int

const (
	bySign     weighing = iota // a negative one negates it
	byDivision                 // it divides it
)

const threads = 256

// weighRows applies element i of a vector to row i of m.
func weighRows(s *driver.Stream, m dense.Matrix, by weighing, weights dense.Matrix) error {
	if m.Empty() {
		return nil
	}
	return kernel.With(m, weights).Ints(int(by)).Run(s, weigher{m.Type}, kit.Grid(s, kit.CeilDiv(m.Rows*m.Cols, 4*threads)))
}

type weigher struct{ t dense.Type }

func (v weigher) Name() (string, dense.Type)  { return "svd_weigh", v.t }
func (weigher) Single(f field.Field[float32]) { weigh(f) }
func (weigher) Double(f field.Field[float64]) { weigh(f) }

func weigh[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	m, weights, by := kernel.InOut(f), kernel.In(f), kernel.Int(k)
	colMajor := m.Down.Lt(m.Across)
	length := ptx.Select(colMajor, m.Rows, m.Cols)
	for n := range k.GridStride(m.Rows.Mul(m.Cols)) {
		line, along := n.Div(length), n.Rem(length)
		i, j := ptx.Select(colMajor, along, line), ptx.Select(colMajor, line, along)
		x, weight := m.At(i, j), weights.At(i, k.Int(0))
		k.If(by.EqC(int(bySign)), func() {
			m.Set(i, j, field.Select(weight.Re.LtC(0), x.Neg(), x))
		}).Else(func() {
			m.Set(i, j, x.Div(weight))
		})
	}
}
