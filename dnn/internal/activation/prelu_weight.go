package activation

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	foldThreads = 256
	fan         = 64 // the most terms that a thread adds
)

// weightGradient sums dy·min(x, 0) over each channel. It sees the terms as [outer, channels,
// inner], and folds outer and then inner over on themselves until one of each is left.
// Neighbouring threads so read neighbouring elements, wherever the channels lie.
func weightGradient(s *driver.Stream, dWeight, dy, x view.Tensor) error {
	var stage layout.Stage
	defer stage.Close()
	channels, like := dWeight.Shape[0], x.Like(x.Data)
	around := func(t view.Tensor) view.Tensor {
		if _, ok := aroundChannels(t, like, channels); !ok {
			t = stage.In(s, t, like)
		}
		t, _ = aroundChannels(t, like, channels)
		return t
	}
	x, dy = around(x), around(dy)
	for last := false; !last; {
		outer, inner := max(x.Shape[0], 1), max(x.Shape[2], 1)
		outer, inner = kit.CeilDiv(outer, fan), kit.CeilDiv(inner, fan/min(outer, fan))
		sums := view.Strided(dWeight.Data, []int{1, channels, 1}, []int{0, dWeight.Strides[0], 0})
		if last = outer*inner == 1; !last {
			sums = stage.Scratch(s, view.Packed(view.Array{Type: view.Float32}, outer, channels, inner))
		}
		if stage.Err() != nil {
			return stage.Err()
		}
		call, f := kernel.NewCall(), folder{kernel.SlotOf(sums), kernel.SlotOf(x), kernel.SlotOf(dy)}
		call.AddStrided(sums, x, dy)
		call.AddInts(sums.Len(), outer, channels, inner, x.Shape[0], x.Shape[2])
		if err := call.Run(s, kernel.Of(f), kit.Grid(s, kit.CeilDiv(sums.Len(), foldThreads))); err != nil {
			return err
		}
		x, dy = sums, view.Tensor{}
	}
	return nil
}

// aroundChannels returns t as [outer, channels, inner], with its dimensions in like's order, if they merge so.
func aroundChannels(t, like view.Tensor, channels int) (_ view.Tensor, ok bool) {
	order, before, after := like.Order(), t.Rank, t.Rank
	for i, dim := range order[:t.Rank] {
		if dim == 1 && channels > 1 {
			before, after = i, i+1
		}
	}
	t = t.Permute(order[:t.Rank]...)
	outer, outerStride, ok1 := t.Merged(0, before)
	_, stride, _ := t.Merged(before, after)
	inner, innerStride, ok2 := t.Merged(after, t.Rank)
	return view.Strided(t.Data, []int{outer, channels, inner}, []int{outerStride, stride, innerStride}), ok1 && ok2
}

// folder is one fold. Without dy, x is the sums of the fold before.
type folder struct{ sums, x, dy kernel.Slot }

func (f folder) Name() string { return fmt.Sprintf("prelu_fold_%v_%v", f.x.Type, f.sums.Type) }

func (f folder) Define(k *ptx.Builder) {
	k.SetBlock(foldThreads)
	sums, x, dy := f.sums.InOut(k), f.x.In(k), f.dy.In(k)
	count, shape, outer, inner := kernel.Int(k), kernel.Ints(k, 3), kernel.Int(k), kernel.Int(k)
	k.EndPrologue()
	for n := range k.GridStride(count) {
		at, sum := kernel.Unravel(n, shape[1:]...), ptx.NewVar(ptx.Const[float32](k, 0))
		for j := range k.Stride(at[2], inner, shape[2]) {
			for i := range k.Stride(at[0], outer, shape[0]) {
				term := x.At(i, at[1], j)
				if f.dy.Type != 0 {
					term = ptx.Select(term.GtC(0), constant(term, 0), term.Mul(dy.At(i, at[1], j)))
				}
				sum.Set(sum.Get().Add(term))
			}
		}
		sums.Set(sum.Get(), at...)
	}
}
