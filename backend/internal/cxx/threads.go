package cxx

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// threads prints what threads know of their place, and how they meet.
func (p *printer) threads(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBuiltin:
		p.define(in.Results[0], p.coordinate(ir.AttrOf[ir.Builtin](in)))
	case ir.OpBarrier:
		p.line("block_barrier();")
	case ir.OpSubgroupBarrier:
		p.line("subgroup_barrier();")
	case ir.OpAny:
		p.define(in.Results[0], call("any_lane", p.value(in.Args[0])))
	case ir.OpAll:
		p.define(in.Results[0], call("every_lane", p.value(in.Args[0])))
	case ir.OpShuffle:
		x, lane := in.Args[0], p.sourceLane(ir.AttrOf[ir.Shuffle](in), p.value(in.Args[1]))
		p.define(in.Results[0], fromBits(x.Type, call("from_lane", toBits(x.Type, p.value(x)), lane)))
	default:
		return false
	}
	return true
}

// coordinate leaves out the subgroup's size and index, which a pass has replaced.
func (p *printer) coordinate(b ir.Builtin) string {
	axis := "xyz"[b.Dim:][:1]
	switch b.Kind {
	case ir.ThreadIdx:
		if p.target.Dialect == Metal && p.kernel.Needs.Has(ir.FeatSubgroups) {
			return p.threadFromLane(b.Dim)
		}
		return "threadIdx." + axis
	case ir.BlockIdx:
		return "blockIdx." + axis + " + " + p.argument(kernarg.Base.Of(b.Dim), 4)
	case ir.BlockDim:
		return p.blockDim(b.Dim)
	case ir.GridDim:
		return p.argument(kernarg.Grid.Of(b.Dim), 4)
	default:
		return "lane"
	}
}

func (p *printer) blockDim(dim int) string {
	if n := p.kernel.Block[dim]; n > 0 {
		return literal(ir.U32, uint64(n))
	}
	return "blockDim." + "xyz"[dim:][:1]
}

// threadFromLane numbers threads by their simdgroup and lane, since Metal does
// not say which threads share a simdgroup.
func (p *printer) threadFromLane(dim int) string {
	terms := []string{fmt.Sprintf("(subgroup * %du + lane)", p.target.SubgroupSize), p.blockDim(0), p.blockDim(1)}
	return strings.Join(terms[:1+dim], " / ") + " % " + p.blockDim(dim)
}

// sourceLane returns the lane that a shuffle reads.
func (p *printer) sourceLane(kind ir.Shuffle, n string) string {
	switch kind {
	case ir.ShuffleXor:
		return "lane ^ " + n
	case ir.ShuffleUp:
		return fmt.Sprintf("lane >= %s ? lane - %[1]s : lane", n)
	case ir.ShuffleDown:
		return fmt.Sprintf("lane + %s < %du ? lane + %[1]s : lane", n, p.target.SubgroupSize)
	default:
		return n
	}
}
