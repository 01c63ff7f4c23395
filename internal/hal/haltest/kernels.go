package haltest

import (
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// The suite's kernels are written in IR, because the builder lies above hal.

// Compile builds a kernel's default variant.
func (r *Rig) Compile(k *ir.Kernel) hal.Program {
	r.T.Helper()
	r.Must(ir.Verify(k))
	ir.Analyze(k)
	p, err := r.Device.Compile(k, ir.Variant{})
	r.Must(err)
	return p
}

// kernel builds a kernel over uint32 arrays.
type kernel struct {
	*ir.Kernel
	ir.Emitter
}

func newKernel(name string) *kernel {
	body := new(ir.Block)
	return &kernel{&ir.Kernel{Name: name, Body: body}, ir.Emitter{Block: body}}
}

func (k *kernel) param(kind ir.ParamKind, access ir.Access) *ir.Param {
	p := &ir.Param{Kind: kind, Type: ir.U32, Access: access}
	p.Array = &ir.Array{Space: ir.Global, Elem: ir.U32, Param: p}
	k.Params = append(k.Params, p)
	return p
}

func (k *kernel) buffer(access ir.Access) *ir.Array { return k.param(ir.BufferParam, access).Array }

func (k *kernel) shared(elem ir.Type, n int) *ir.Array {
	a := &ir.Array{Space: ir.Shared, Elem: elem, Len: n, Align: 128}
	k.Arrays = append(k.Arrays, a)
	return a
}

func (k *kernel) load(a *ir.Array, i *ir.Value) *ir.Value {
	return k.Emit(ir.Instr{Op: ir.OpLoad, Arrays: []*ir.Array{a}, Args: []*ir.Value{i}}, a.Elem)[0]
}

func (k *kernel) store(a *ir.Array, i, v *ir.Value) {
	k.do(ir.OpStore, nil, []*ir.Array{a}, i, v)
}

func (k *kernel) do(op ir.Op, attr ir.Attr, arrays []*ir.Array, args ...*ir.Value) {
	k.Emit(ir.Instr{Op: op, Attr: attr, Arrays: arrays, Args: args})
}

func (k *kernel) coordinate(kind ir.BuiltinKind) *ir.Value { return k.Builtin(ir.Index, kind, 0) }

// Add returns a kernel that sets sum[i] = x[i] + y[i] + bias, a thread each.
func Add() *ir.Kernel {
	k := newKernel("add")
	bias := &ir.Value{Type: ir.U8}
	k.Params = append(k.Params, &ir.Param{Type: ir.U8, Value: bias})
	sum, x, y := k.buffer(ir.Write), k.buffer(ir.Read), k.buffer(ir.Read)
	first := k.Arith(ir.OpMul, k.coordinate(ir.BlockIdx), k.coordinate(ir.BlockDim))
	i := k.Arith(ir.OpAdd, first, k.coordinate(ir.ThreadIdx))
	k.store(sum, i, k.Arith(ir.OpAdd, k.Arith(ir.OpAdd, k.load(x, i), k.load(y, i)), k.Convert(ir.U32, bias)))
	return k.Kernel
}

// AddLaunch runs [Add] over sum, whose length is a multiple of 32.
func AddLaunch(sum, x, y hal.Span, bias uint8) *hal.Launch {
	return line(sum.Size/4/32, 32, hal.Arg{Bits: uint64(bias)}, buffer(sum), buffer(x), buffer(y))
}

// mirror reverses 32 words through the end of its dynamic shared array, which
// follows a fixed one.
func mirror(dynamic int) *ir.Kernel {
	k := newKernel("mirror")
	words := k.buffer(ir.ReadWrite)
	fixed, rest := k.shared(ir.U32, 32), k.shared(ir.U32, 0)
	i := k.coordinate(ir.ThreadIdx)
	k.store(fixed, i, k.load(words, i))
	k.store(rest, k.Arith(ir.OpSub, k.Const(ir.Index, uint64(dynamic-1)), i), k.load(fixed, i))
	k.do(ir.OpBarrier, nil, nil)
	k.store(words, i, k.load(rest, k.Imm(ir.OpAdd, i, uint64(dynamic-32))))
	return k.Kernel
}

// The box of [Corner].
const boxRows, boxCols = 2, 8

// Corner returns a kernel for one thread, which copies the 2×8 box at row 1 and
// column 4 of a tensor into a buffer.
func Corner() *ir.Kernel {
	k := newKernel("corner")
	out, tensor := k.buffer(ir.Write), k.param(ir.TensorParam, ir.Read)
	tensor.Box = []int{boxRows, boxCols}
	box, barrier := k.shared(ir.U32, boxRows*boxCols), []*ir.Array{k.shared(ir.U64, 1)}
	zero, u32 := k.Const(ir.Index, 0), func(n uint64) *ir.Value { return k.Const(ir.U32, n) }
	k.do(ir.OpMbarInit, ir.Count(1), barrier, zero)
	k.do(ir.OpFenceAsync, nil, nil)
	k.do(ir.OpMbarExpect, nil, barrier, zero, u32(4*boxRows*boxCols))
	k.do(ir.OpTensorLoad, ir.Tensor{Param: tensor}, []*ir.Array{box, barrier[0]}, zero, zero, u32(1), u32(4))
	k.do(ir.OpMbarWait, nil, barrier, zero, u32(0))
	for n := range uint64(boxRows * boxCols) {
		i := k.Const(ir.Index, n)
		k.store(out, i, k.load(box, i))
	}
	return k.Kernel
}

// CornerLaunch runs [Corner] on a matrix.
func CornerLaunch(out, matrix hal.Span, rows, cols, stride int) *hal.Launch {
	tensor := buffer(matrix)
	tensor.Shape = hal.Shape{Rank: 2, Dims: [hal.MaxRank]int{rows, cols}, Strides: [hal.MaxRank]int{stride, 1}}
	return line(1, 1, buffer(out), tensor)
}

func buffer(s hal.Span) hal.Arg { return hal.Arg{Span: s, Bits: uint64(s.Size / 4)} }

func line(blocks, threads int, args ...hal.Arg) *hal.Launch {
	return &hal.Launch{Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}, Args: args}
}
