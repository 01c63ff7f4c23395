package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// KeepRoundTrips rounds to F16 with integer arithmetic wherever the result is
// widened again. NVIDIA's Vulkan compiler drops such a pair of conversions, and
// so fuses a product and a sum that should each have been rounded. It follows
// [WidenArithmetic].
func KeepRoundTrips(k *ir.Kernel) {
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpConvert || in.Args[0].Type != ir.F16 || !in.Args[0].Is(ir.OpConvert) {
			return nil
		}
		bits := formats[ir.F16].encode(e, in.Args[0].Def.Args[0])
		return one(e.Convert(ir.F32, e.Bitcast(ir.F16, e.Convert(ir.U16, bits))))
	})
}
