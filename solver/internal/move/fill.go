package move

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Fill sets m's diagonal to a number, and the rest to zero.
func Fill(s *driver.Stream, m dense.Matrix, diagonal float64) error {
	if m.Empty() {
		return nil
	}
	if m.ColMajor {
		m = m.T()
	}
	return kernel.With(m).Reals(diagonal).Run(s, filler{m.Type}, kit.Grid(s, kit.CeilDiv(m.Rows*m.Cols, 4*threads)))
}

type filler struct{ t dense.Type }

func (v filler) Name() (string, dense.Type)  { return "fill", v.t }
func (filler) Single(f field.Field[float32]) { fill(f) }
func (filler) Double(f field.Field[float64]) { fill(f) }

func fill[F field.Real](f field.Field[F]) {
	f.K.SetBlock(threads)
	m, diagonal, x := kernel.InOut(f), kernel.Real(f), f.Const(0)
	for n := range f.K.GridStride(m.Rows.Mul(m.Cols)) {
		i, j, y := n.Div(m.Cols), n.Rem(m.Cols), x
		y.Re = ptx.Select(i.Eq(j), diagonal, x.Re)
		m.Set(i, j, y)
	}
}
