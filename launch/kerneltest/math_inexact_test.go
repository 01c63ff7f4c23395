package kerneltest_test

import (
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// The software devices happen to fuse FMA and to divide exactly. So that the
// functions do not come to rely on it, here the arithmetic is made about as bad as
// Vulkan and WGSL allow, in each direction.
func TestMathOnPoorArithmetic(t *testing.T) {
	for name, bias := range map[string]float32{"high": 1 + 0x1p-23, "low": 1 - 0x1p-23} {
		t.Run(name, func(t *testing.T) {
			for _, c := range mathCases[float32]() {
				t.Run(c.name, func(t *testing.T) {
					d := device{t, gputest.Stream(t), func(k *ir.Kernel) { degrade(k.Body, bias) }}
					if !d.promises().ieee {
						t.Skip("the device's own errors would add to those put in")
					}
					c.check(d, promises{}, d.size(2000, 100_000))
				})
			}
		})
	}
}

// degrade rounds FMA twice and flushes its product, scales quotients and roots by
// bias, and denies FeatureIEEE.
func degrade(b *ir.Block, bias float32) {
	instrs, e := b.Instrs, ir.Emitter{Block: b}
	b.Instrs = nil
	for _, in := range instrs {
		switch e.Pos = in.Pos; {
		case in.Op == ir.OpIEEE:
			in.Op, in.Attr = ir.OpConst, ir.Bits(0)
		case in.Op == ir.OpFMA:
			in.Op, in.Args = ir.OpAdd, []*ir.Value{flushed(&e, e.Arith(ir.OpMul, in.Args[0], in.Args[1])), in.Args[2]}
		case (in.Op == ir.OpDiv || in.Op == ir.OpSqrt) && in.Results[0].Type == ir.F32:
			in.Op, in.Args = ir.OpMul, []*ir.Value{e.Arith(in.Op, in.Args...), e.Float32(bias)}
		}
		for _, inner := range in.Blocks {
			degrade(inner, bias)
		}
		b.Instrs = append(b.Instrs, in)
	}
}

// flushed returns the float32 x, or zero if it is subnormal.
func flushed(e *ir.Emitter, x *ir.Value) *ir.Value {
	tiny := e.Op(ir.OpLt, ir.Bool, e.Arith(ir.OpAbs, x), e.Float32(0x1p-126))
	return e.Select(tiny, e.Float32(0), x)
}
