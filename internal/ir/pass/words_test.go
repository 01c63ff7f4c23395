package pass_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
)

func TestOffsetBuffers(t *testing.T) {
	k := lower(t, func(k *kernel) {
		k.loop(func() {
			x := k.Emit(ir.Instr{Op: ir.OpLoad, Arrays: k.buffer, Args: []*ir.Value{k.n}}, ir.F32)[0]
			k.Emit(ir.Instr{Op: ir.OpStore, Arrays: k.buffer, Args: []*ir.Value{k.Imm(ir.OpAdd, k.n, 5), x}})
		})
	}, ir.Variant{}, pass.OffsetBuffers)
	k.Params = []*ir.Param{k.Params[0], k.Params[4]} // so that the offset is listed as m
	assert.Equal(t, "Loop Load(Add(m,n)) Store(Add(Add(m,n),5),Load(Add(m,n)))", listing(k))
}

func TestPackNarrow(t *testing.T) {
	for _, c := range []struct {
		elem            ir.Type
		n               int
		stores, atomics int
	}{{ir.I8, 1, 0, 2}, {ir.E4M3, 2, 0, 2}, {ir.U8, 4, 1, 0}, {ir.F16, 1, 0, 2}, {ir.BF16, 8, 1, 0}, {ir.F32, 1, 1, 0}} {
		k := lower(t, func(k *kernel) {
			k.buffer[0].Elem = c.elem
			types := make([]ir.Type, c.n)
			for i := range types {
				types[i] = c.elem
			}
			values := k.Emit(ir.Instr{Op: ir.OpLoad, Arrays: k.buffer, Args: []*ir.Value{k.n}}, types...)
			k.Emit(ir.Instr{Op: ir.OpStore, Arrays: k.buffer, Args: append([]*ir.Value{k.m}, values...)})
		}, ir.Variant{}, pass.PackNarrow)
		assert.Equal(t, 4, k.Params[3].Array.Elem.Size(), "%+v", c)
		assert.Equal(t, c.stores, count(k, ir.OpStore), "%+v", c)
		assert.Equal(t, c.atomics, count(k, ir.OpAtomic), "%+v", c)
		assert.Equal(t, c.atomics > 0, count(k, ir.OpUnpack) > 0, "whole words move as they are: %+v", c)
	}
}

func TestPackNarrowArrays(t *testing.T) {
	k := &ir.Kernel{Body: new(ir.Block), Index: ir.I32, Arrays: []*ir.Array{
		{Space: ir.Constant, Elem: ir.I16, Len: 3, Data: []uint64{ir.I16.Wrap(0xfffe), 1, 2}},
		{Space: ir.Shared, Elem: ir.U8},
		{Space: ir.Local, Elem: ir.U8, Len: 5},
	}}
	e := ir.Emitter{Block: k.Body}
	e.Emit(ir.Instr{Op: ir.OpAsm, Args: e.Emit(ir.Instr{Op: ir.OpLen, Attr: ir.Length{Array: k.Arrays[1]}}, ir.I32)})
	pass.FixShared(9)(k)
	pass.PackNarrow(k)
	assert.Equal(t, "use(9)", listing(k))
	assert.Equal(t, []*ir.Array{
		{Space: ir.Constant, Elem: ir.U32, Len: 2, Data: []uint64{0x0001fffe, 2}},
		{Space: ir.Shared, Elem: ir.U32, Len: 3},
		{Space: ir.Local, Elem: ir.U8, Len: 5},
	}, k.Arrays)
}
