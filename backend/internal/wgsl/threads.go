package wgsl

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// hasSubgroups reports whether the kernel uses subgroups. Its workgroup is then
// one row, the only shape in which subgroups are runs of consecutive threads.
func (p *printer) hasSubgroups() bool { return p.kernel.Needs.Has(ir.FeatSubgroups) }

// builtin returns a coordinate. Lowering has folded the block's size.
func (p *printer) builtin(b ir.Builtin) string {
	axis := "xyz"[b.Dim : b.Dim+1]
	switch b.Kind {
	case ir.BlockIdx:
		return fmt.Sprintf("args.first_block.%[1]s + i32(block.%[1]s)", axis)
	case ir.GridDim:
		return "args.grid." + axis
	case ir.Lane:
		return "i32(lane)"
	case ir.SubgroupIdx:
		return "i32(thread.x / lanes)"
	case ir.SubgroupSize:
		return "i32(lanes)"
	default:
	}
	size := p.kernel.Block
	if !p.hasSubgroups() || size[1]*size[2] == 1 {
		return "i32(thread." + axis + ")"
	}
	return fmt.Sprintf("i32(thread.x / %du %% %du)", [...]int{1, size[0], size[0] * size[1]}[b.Dim], size[b.Dim])
}

// barrier also serves for a subgroup's, which WGSL lacks: [convergeBarriers]
// has brought the whole block here. Ordering storage costs more, and is left out
// while there is nothing to order.
func (p *printer) barrier() {
	if p.touched {
		p.line("storageBarrier();")
	}
	p.line("workgroupBarrier();")
}

// sources gives the lane that each shuffle reads, from its second argument.
var sources = [...]string{
	ir.ShuffleIdx:  "%s & (lanes - 1u)",
	ir.ShuffleXor:  "lane ^ %s",
	ir.ShuffleUp:   "select(lane, lane - %[1]s, %[1]s <= lane)",
	ir.ShuffleDown: "select(lane, lane + %[1]s, lane + %[1]s < lanes)",
}

var reductions = map[ir.Op]string{ir.OpAdd: "subgroupAdd", ir.OpMin: "subgroupMin", ir.OpMax: "subgroupMax"}

// collective returns a value that several threads compute together.
func (p *printer) collective(in *ir.Instr) string {
	x := p.operand(in.Args[0])
	switch {
	case in.Op == ir.OpShuffle:
		return apply("subgroupShuffle", x, fmt.Sprintf(sources[ir.AttrOf[ir.Shuffle](in)], p.operand(in.Args[1])))
	case in.Op == ir.OpSubgroupReduce:
		return apply(reductions[ir.Op(ir.AttrOf[ir.Reduce](in))], x)
	case in.Op == ir.OpAll:
		return apply("subgroupAll", x)
	case in.Attr == wholeBlock:
		return p.call(blockAny, x, "thread")
	}
	return apply("subgroupAny", x)
}
