package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// fixIndexWidth replaces Index by I64 or I32 everywhere.
func fixIndexWidth(k *ir.Kernel, wide bool) {
	width := ir.I32
	if wide {
		width = ir.I64
	}
	fix := func(t *ir.Type) {
		if *t == ir.Index {
			*t = width
		}
	}
	k.Index = width
	for _, p := range k.Params {
		fix(&p.Type)
		if p.Value != nil {
			fix(&p.Value.Type)
		} else {
			fix(&p.Array.Elem)
		}
	}
	for _, a := range k.Arrays {
		fix(&a.Elem)
	}
	for in := range k.Body.All() {
		for _, r := range in.Results {
			fix(&r.Type)
		}
		for _, v := range in.Vars {
			fix(&v.Type)
		}
	}
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		switch {
		case in.Op == ir.OpConvert && in.Args[0].Type == in.Results[0].Type:
			return in.Args
		case in.Op == ir.OpConst && in.Results[0].Type == width:
			in.Attr = ir.Bits(width.Wrap(uint64(ir.AttrOf[ir.Bits](in))))
		}
		return nil
	})
}

// splitVectors turns vector accesses to buffers into scalar ones.
func splitVectors(k *ir.Kernel) {
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if in.Op != ir.OpLoad && in.Op != ir.OpStore || in.Arrays[0].Space != ir.Global || len(in.Elements()) == 1 {
			return nil
		}
		results := []*ir.Value{}
		for i, x := range in.Elements() {
			at := e.Imm(ir.OpAdd, in.Args[0], uint64(i))
			if in.Op == ir.OpLoad {
				results = append(results, e.Emit(ir.Instr{Op: in.Op, Arrays: in.Arrays, Args: []*ir.Value{at}}, x.Type)...)
			} else {
				e.Emit(ir.Instr{Op: in.Op, Arrays: in.Arrays, Args: []*ir.Value{at, x}})
			}
		}
		return results
	})
}
