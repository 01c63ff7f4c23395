package quant

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// floatParts is how many BFloat16 values add up to a float32, exactly.
const floatParts = 3

// splitFloats writes x's parts one below another.
func splitFloats(s *driver.Stream, parts, x view.Tensor) error {
	call := kernel.NewCall()
	parts.Data.Pass(call.Args)
	call.AddStrided(x)
	call.AddInts(x.Len(), x.Len(), x.Shape[1])
	return call.Run(s, kernel.Of(splitter{}), kit.Grid(s, kit.CeilDiv(x.Len(), threads)))
}

type splitter struct{}

func (splitter) Name() string { return "quantized_linear_split" }

func (splitter) Define(k *ptx.Builder) {
	parts, x, size := kernel.InOut(k, view.BFloat16), kernel.Slot{Type: view.Float32, Rank: 2}.In(k), kernel.Int(k)
	eachRun(k, 1, func(at, row, col ptx.Int) {
		rest := x.At(row, col)
		for i := range floatParts {
			top := ptx.Bitcast[float32](ptx.Bitcast[uint32](rest).AndC(0xFFFF0000))
			parts.Store(at.Add(size.MulC(i)), top)
			rest = ptx.Select(rest.Eq(top), ptx.Const[float32](k, 0), rest.Sub(top)) // an infinity leaves nothing
		}
	})
}

// combine adds so many packed matrices of Y's shape, in order, and then the bias.
func (p *Product) combine(s *driver.Stream, terms view.Tensor, n int) error {
	call, size := kernel.NewCall(), p.Y.Len()
	terms.Data.Pass(call.Args)
	call.AddStrided(p.Y, p.Bias)
	call.AddInts(n*size, size, size, p.Y.Shape[1])
	return call.Run(s, kernel.Of(combiner{p.Y.Data.Type, !p.Bias.Absent()}), kit.Grid(s, kit.CeilDiv(size, threads)))
}

type combiner struct {
	y    view.Type
	bias bool
}

func (v combiner) Name() string { return fmt.Sprintf("quantized_linear_combine_%v_%t", v.y, v.bias) }

func (v combiner) Define(k *ptx.Builder) {
	terms, y, bias := kernel.In(k, view.Float32), kernel.Slot{Type: v.y, Rank: 2}.InOut(k), biasSlot(v.y, v.bias).In(k)
	end, size := kernel.Int(k), kernel.Int(k)
	eachRun(k, 1, func(at, row, col ptx.Int) {
		sum := kernel.Vars(k, 1, 0)[0]
		for i := range k.Stride(at, end, size) {
			sum.Set(sum.Get().Add(terms.At(i)))
		}
		y.Set(sum.Get().Add(bias.At(col)), row, col)
	})
}
