package nvptx

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// async prints asynchronous copies, and the barriers that they complete on.
func (p *printer) async(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpCopyAsync:
		cache := "ca"
		if ir.AttrOf[ir.Count](in) == ir.MaxVectorBytes {
			cache = "cg" // past L1, which only the widest copies can do
		}
		p.emit("cp.async."+cache+".shared.global", p.element(in, 0), p.element(in, 1), count(in), p.operand(in.Args[2]))
	case ir.OpMbarInit:
		p.emit("mbarrier.init.shared::cta.b64", p.element(in, 0), count(in))
		p.emit("fence.mbarrier_init.release.cluster")
	case ir.OpMbarArrive:
		p.emit("mbarrier.arrive.shared::cta.b64", "_", p.element(in, 0))
	case ir.OpMbarExpect:
		p.emit("mbarrier.arrive.expect_tx.shared::cta.b64", "_", p.element(in, 0), p.operand(in.Args[1]))
	case ir.OpMbarArriveRemote:
		p.emit("mbarrier.arrive.shared::cluster.b64", "_", p.remote(in))
	case ir.OpSend:
		p.send(in)
	case ir.OpMbarWait:
		barrier, parity, retry := p.element(in, 0), p.operand(in.Args[1]), p.newLabel()
		p.place(retry)
		p.emit("@!"+p.def(pred, "mbarrier.try_wait.parity.shared::cta.b64", barrier, parity)+" bra", retry)
	case ir.OpTensorPrefetch:
		p.emit("prefetch.tensormap", "["+p.tensorMap(in)+"]")
	case ir.OpTensorLoad:
		opcode, box := p.tensorCopy(in)
		opcode += ".shared::cluster.global.mbarrier::complete_tx::bytes"
		operands := []string{p.element(in, 0), box, p.element(in, 1)}
		if mask := ir.AttrOf[ir.Tensor](in).Multicast; mask != 0 {
			opcode += ".multicast::cluster"
			operands = append(operands, p.def(b16, "mov.b16", itoa(int(mask))))
		}
		p.emit(opcode, operands...)
	case ir.OpTensorStore:
		opcode, box := p.tensorCopy(in)
		p.emit(opcode+".global.shared::cta.bulk_group", box, p.element(in, 0))
	default:
		return false
	}
	return true
}

func (p *printer) tensorMap(in *ir.Instr) string {
	return p.bases[ir.AttrOf[ir.Tensor](in).Param.Array]
}

// tensorCopy returns the start of a tensor copy's opcode, and the operand that names the box.
func (p *printer) tensorCopy(in *ir.Instr) (opcode, box string) {
	coords := each(in.Args[len(in.Arrays):], p.reg)
	slices.Reverse(coords) // PTX has the innermost first
	return "cp.async.bulk.tensor." + itoa(len(coords)) + "d", "[" + p.tensorMap(in) + ", " + list(coords) + "]"
}

// send maps only the variable part of each address, which many of them then share.
func (p *printer) send(in *ir.Instr) {
	var there [2]string
	for n := range there {
		base, bytes := splitIndex(in.Arrays[n], in.Args[n])
		there[n] = "[" + p.def(b32, "mapa.shared::cluster.u32", p.address(in.Arrays[n], base), p.operand(in.Args[2])) + "+" + itoa(bytes) + "]"
	}
	values, opcode := each(in.Args[3:], p.reg), "st.async.shared::cluster.mbarrier::complete_tx::bytes."
	src := values[0]
	if len(values) > 1 {
		opcode, src = opcode+"v"+itoa(len(values))+".", list(values)
	}
	p.emit(opcode+memoryType(in.Arrays[0].Elem), there[0], src, there[1])
}
