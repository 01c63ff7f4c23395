package primitives

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/apply"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() { ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{sequenceKernel[int64](2)} }) }

// Sequence sets each dst[i] to start + i·step. Integers wrap. A float is one fused
// multiply-add in float64, or for the smaller ones in float32, so errors do not build up.
func Sequence[T Number](s *driver.Stream, dst memory.Buffer[T], start, step T) error {
	err := check.Usable(s, dst)
	if err == nil && dst.Len() > 0 {
		shape := apply.For(mapOperand(dst))
		startLow, startHigh := halves(elem.Bits(start))
		stepLow, stepHigh := halves(elem.Bits(step))
		err = launch.Run(s, sequenceKernel[T](shape), shape.Grid(s, dst.Len()), dst, startLow, startHigh, stepLow, stepHigh)
	}
	return check.Wrap("Sequence", err)
}

func sequenceKernel[T Number](shape apply.Shape) *ptx.Kernel {
	type key struct{ shape apply.Shape }
	type params struct {
		Dst         ptx.Out[T]
		Start, Step argument
	}
	return kit.Cached(key{shape}, func() *ptx.Kernel {
		term := func(i ptx.Int, start, step ptx.Val[T]) ptx.Val[T] { return ptx.Convert[T](i).Mul(step).Add(start) }
		if elem.IsFloat[T]() {
			if term = sequenceTerm[T, float32]; elem.Size[T]() == 8 {
				term = sequenceTerm[T, float64]
			}
		}
		return kernel.Define("primitives.sequence."+elem.Name[T](), func(_ *ptx.Builder, p *params) {
			start, step := elem.Unpack[T](p.Start[:]), elem.Unpack[T](p.Step[:])
			shape.Build(p.Dst.Len(), func(i ptx.Int, n int) func() {
				terms := make([]ptx.Val[T], n)
				for j := range terms {
					terms[j] = term(i.AddC(j), start, step)
				}
				return func() { p.Dst.Store(i, terms...) }
			})
		})
	})
}

// sequenceTerm computes a term of a sequence in F.
func sequenceTerm[T Number, F float32 | float64](i ptx.Int, start, step ptx.Val[T]) ptx.Val[T] {
	return ptx.Convert[T](ptx.FMA(ptx.Convert[F](i), ptx.Convert[F](step), ptx.Convert[F](start)))
}
