package host

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const (
	moveBlock = 64             // threads
	moveSpan  = 32 * moveBlock // the bytes that they move
)

// byteMover returns a function that compiles, once, a kernel that copies bytes or clears them.
func (d *device) byteMover(copies bool) func() (hal.Program, error) {
	return sync.OnceValues(func() (hal.Program, error) { return d.Compile(moveKernel(copies), ir.Variant{}) })
}

// moveKernel takes a destination and, if it copies, a source. It is written in IR so
// that a program which only copies need not link the kernel builder.
func moveKernel(copies bool) *ir.Kernel {
	k := &ir.Kernel{Name: "move_bytes", Body: new(ir.Block)}
	buffer := func(access ir.Access) []*ir.Array {
		p := &ir.Param{Kind: ir.BufferParam, Type: ir.U8, Access: access}
		p.Array = &ir.Array{Space: ir.Global, Elem: ir.U8, Param: p}
		k.Params = append(k.Params, p)
		return []*ir.Array{p.Array}
	}
	dst, src := buffer(ir.Write), []*ir.Array(nil)
	if copies {
		src = buffer(ir.Read)
	}
	body := ir.Emitter{Block: k.Body}
	n := body.Emit(ir.Instr{Op: ir.OpLen, Attr: ir.Length{Array: dst[0]}}, ir.Index)[0]
	first := body.Imm(ir.OpMul, body.Builtin(ir.Index, ir.BlockIdx, 0), moveSpan)
	first = body.Arith(ir.OpAdd, first, body.Builtin(ir.Index, ir.ThreadIdx, 0))
	for step := uint64(0); step < moveSpan; step += moveBlock {
		i, within := body.Imm(ir.OpAdd, first, step), ir.Emitter{Block: new(ir.Block)}
		body.Emit(ir.Instr{Op: ir.OpIf, Args: []*ir.Value{body.Op(ir.OpLt, ir.Bool, i, n)}, Blocks: []*ir.Block{within.Block, {}}})
		value := within.Const(ir.U8, 0)
		if copies {
			value = within.Emit(ir.Instr{Op: ir.OpLoad, Arrays: src, Args: []*ir.Value{i}}, ir.U8)[0]
		}
		within.Emit(ir.Instr{Op: ir.OpStore, Arrays: dst, Args: []*ir.Value{i, value}})
	}
	ir.Analyze(k)
	return k
}
