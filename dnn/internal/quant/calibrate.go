package quant

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// chunk is the most columns that one block measures, of a matrix with one scale.
const chunk = 1 << 15

// calibrate writes the scales and zeros that cover x.
func (m *Matrix) calibrate(s *driver.Stream, x view.Tensor) error {
	if m.Scales.Len() != 1 || x.Len() <= chunk && m.rows() == 1 {
		return measure(s, m.format(), m.Scales, m.Zeros, x, m.group())
	}
	// The range of the whole is that of its pieces' ends.
	var stage layout.Stage
	defer stage.Close()
	ends := stage.Scratch(s, view.Packed(view.Array{Type: view.Float32}, 2, m.rows(), kit.CeilDiv(m.cols(), chunk)))
	if stage.Err() != nil {
		return stage.Err()
	}
	half := func(i int) view.Tensor {
		return view.Packed(ends.Data.Slice(i*ends.Len()/2, (i+1)*ends.Len()/2), ends.Shape[1], ends.Shape[2])
	}
	if err := measure(s, format{scales: view.Float32, zeros: true}, half(0), half(1), x, min(m.cols(), chunk)); err != nil {
		return err
	}
	return measure(s, m.format(), m.Scales, m.Zeros, view.Packed(ends.Data, 1, ends.Len()), ends.Len())
}

// measure launches a ranger on groups of x's columns. A row's last may be short.
func measure(s *driver.Stream, f format, scales, zeros, x view.Tensor, group int) error {
	if scales.Len() == 0 {
		return nil
	}
	v := ranger{f, x.Data.Type, 1}
	if (group|x.Shape[1]|x.Strides[0])%vector == 0 && x.Aligned(1, 16) {
		v.vector = vector
	}
	team := min(1<<bits.Len(uint(group/v.vector/8)), threads)
	call, blocks := kernel.NewCall(), kit.CeilDiv(scales.Len(), threads/team)
	call.AddStrided(scales, zeros, x)
	call.AddInts(blocks, team, scales.Len(), scales.Shape[1], group, x.Shape[1])
	return call.Run(s, kernel.Of(v), kit.Grid(s, blocks))
}

// ranger has a team of threads find each group's range, and write its scale and zero.
// With no type of code, it writes the range's two ends in their place.
type ranger struct {
	format
	x      view.Type
	vector int
}

func (v ranger) Name() string { return fmt.Sprintf("calibrate_%v_%v_v%d", v.format, v.x, v.vector) }

// extent is the least and the greatest of some values and zero, and a zero that turns NaN unless all are finite.
var extent = rows.Monoid{Empty: []float32{0, 0, 0}, Merge: func(a, b rows.Summary) rows.Summary {
	return rows.Summary{a[0].Min(b[0]), a[1].Max(b[1]), a[2].Add(b[2])}
}}

func (v ranger) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	scaleSlot, zeroSlot := v.slots()
	scales, zeros, in := scaleSlot.InOut(k), zeroSlot.InOut(k), declareLines(k, kernel.In(k, v.x), v.vector)
	blocks, team, count, groups, group, cols := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	place := kernel.Unravel(k.ThreadIdx().X, team)
	k.EndPrologue()
	for block := range kit.Blocks(k, blocks) {
		n := block.Mul(k.Int(threads).Div(team)).Add(place[0])
		index := kernel.Unravel(n.Min(count.SubC(1)), groups)
		first, mine := index[1].Mul(group), extent.Start(k)
		for col := range k.Stride(first.Add(place[1].MulC(v.vector)), first.Add(group).Min(cols), team.MulC(v.vector)) {
			for _, x := range in.load(index[0], col, v.vector) {
				mine.Add(rows.Summary{x, x, x.MulC(0)})
			}
		}
		all := extent.Tree(k, threads, mine.Get(), place[1], team, k.Int(1))
		k.If(place[1].EqC(0).And(n.Lt(count)), func() {
			scale, zero := v.cover(all[0], all[1])
			scales.Set(scale.Add(all[2]), index...)
			zeros.Set(zero, index...)
		})
		k.Barrier()
	}
}

// cover returns the scale and the zero whose codes reach from low to high.
func (f format) cover(low, high kernel.Float) (scale, zero kernel.Float) {
	if f.codes == 0 {
		return low, high
	}
	least, middle, most := f.limits()
	if !f.zeros {
		return roundUp(f.scales, high.Max(low.Abs()).DivC(most-middle)), ptx.Const(low.Builder(), middle)
	}
	scale = roundUp(f.scales, high.DivC(most-least).Add(low.Abs().DivC(most-least)))
	return scale, f.round(steps(low.Neg(), scale), ptx.Const(low.Builder(), least))
}

// roundUp returns the least value of a type that is not below x, which is not negative.
func roundUp(t view.Type, x kernel.Float) kernel.Float {
	if t == view.Float32 {
		return x
	}
	nearest := ptx.Packed[uint16]{Bits: kernel.Pair(t, x, x)}.Unpack()[0]
	return widen(t, ptx.Select(widen(t, nearest).Lt(x), nearest.AddC(1), nearest))
}

// widen returns the value of a 16-bit float's bits.
func widen(t view.Type, half ptx.Val[uint16]) kernel.Float {
	if t == view.Float16 {
		return ptx.Convert[float32](ptx.Bitcast[dtype.Float16](half))
	}
	return ptx.Convert[float32](ptx.Bitcast[dtype.BFloat16](half))
}
