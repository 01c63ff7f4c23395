package cxx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/oxicuda-go/oxicuda/internal/emu/device"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const surveyThreads = 256

// survey is a kernel for one block that applies every operation to every type. Each thread
// reads the bits of two operands, and writes those of each result to a row of its own.
type survey struct {
	ir.Emitter
	kernel  *ir.Kernel
	in, out *ir.Array
	thread  *ir.Value
	rows    []string // what each holds; empty where devices may differ
}

func newSurvey(features ir.Feature) *survey {
	k := &ir.Kernel{Name: "survey", Body: &ir.Block{}, Block: [3]int{surveyThreads, 1, 1}}
	s := &survey{Emitter: ir.Emitter{Block: k.Body}, kernel: k}
	s.in, s.out, s.thread = s.buffer(ir.U64), s.buffer(ir.U64), s.Builtin(ir.Index, ir.ThreadIdx, 0)
	types := []ir.Type{ir.I8, ir.U16, ir.I32, ir.U32, ir.I64, ir.U64, ir.F16, ir.F32}
	if features.Has(ir.FeatFloat64) {
		types = append(types, ir.F64)
	}
	operands := s.access(ir.OpLoad, nil, s.in, 2, s.Imm(ir.OpMul, s.thread, 2))
	for _, t := range types {
		x, y := s.Bitcast(t, s.Convert(t.Unsigned(), operands[0])), s.Bitcast(t, s.Convert(t.Unsigned(), operands[1]))
		s.conversions(x, types)
		s.moves(x, y)
		if t.Size() >= 4 {
			s.arithmetic(x, y, s.Imm(ir.OpAnd, s.Convert(ir.U32, operands[1]), 127))
			s.exchanges(x)
		}
		if t.Size() == 4 || t.Size() == 8 && features.Has(ir.FeatAtomics64) {
			s.atomics(x, y)
		}
	}
	s.Emit(ir.Instr{Op: ir.OpFence})
	s.Emit(ir.Instr{Op: ir.OpSubgroupBarrier})
	ir.Analyze(k)
	return s
}

func (s *survey) buffer(t ir.Type) *ir.Array {
	p := &ir.Param{Kind: ir.BufferParam, Type: t, Access: ir.ReadWrite}
	p.Array = &ir.Array{Elem: t, Param: p}
	s.kernel.Params = append(s.kernel.Params, p)
	return p.Array
}

func (s *survey) array(space ir.Space, t ir.Type, n int) *ir.Array {
	a := &ir.Array{Space: space, Elem: t, Len: n, Align: ir.MaxVectorBytes}
	s.kernel.Arrays = append(s.kernel.Arrays, a)
	return a
}

func (s *survey) access(op ir.Op, attr ir.Attr, a *ir.Array, results int, args ...*ir.Value) []*ir.Value {
	return s.Emit(ir.Instr{Op: op, Attr: attr, Arrays: []*ir.Array{a}, Args: args}, slices.Repeat([]ir.Type{a.Elem}, results)...)
}

// orZero returns x, or zero if it is NaN.
func (s *survey) orZero(x *ir.Value) *ir.Value {
	return s.Select(s.Op(ir.OpEq, ir.Bool, x, x), x, s.Const(x.Type, 0))
}

// keep writes a row. Every NaN becomes the same number.
func (s *survey) keep(name string, v *ir.Value) {
	switch {
	case v.Type == ir.Bool:
		v = s.Select(v, s.Const(ir.U32, 1), s.Const(ir.U32, 0))
	case v.Type.IsFloat():
		v = s.Select(s.Op(ir.OpEq, ir.Bool, v, v), v, s.Const(v.Type, 0x55))
	}
	at := s.Imm(ir.OpAdd, s.thread, uint64(len(s.rows)*surveyThreads))
	s.access(ir.OpStore, nil, s.out, 0, at, s.Convert(ir.U64, s.Bitcast(v.Type.Unsigned(), v)))
	s.rows = append(s.rows, name)
}

// result returns the type that op gives, if it takes these arguments.
func result(op ir.Op, args []*ir.Value) (ir.Type, bool) {
	for _, t := range []ir.Type{args[0].Type, ir.Bool, ir.U32} {
		k := &ir.Kernel{Body: &ir.Block{}}
		for _, v := range args {
			k.Params = append(k.Params, &ir.Param{Value: v})
		}
		if (&ir.Emitter{Block: k.Body}).Op(op, t, args...); ir.Verify(k) == nil {
			return t, true
		}
	}
	return ir.Invalid, false
}

func (s *survey) arithmetic(x, y, count *ir.Value) {
	for op := ir.OpAdd; op <= ir.OpLe; op++ {
		lists := [][]*ir.Value{{x}, {x, y}, {x, y, x}}
		switch {
		case op == ir.OpShl || op == ir.OpShr:
			lists = [][]*ir.Value{{x, count}}
		case x.Type.IsInt() && (op == ir.OpDiv || op == ir.OpRem):
			lists = [][]*ir.Value{{x, s.Select(s.Imm(ir.OpEq, y, 0), s.Const(y.Type, 7), y)}}
		}
		for _, args := range lists {
			if t, ok := result(op, args); ok && ir.OpFastExp2 <= op && op <= ir.OpFastRsqrt {
				s.keep("", s.Op(op, t, args...))
			} else if ok {
				s.keep(fmt.Sprint(op, " of ", x.Type), s.Op(op, t, args...))
			}
		}
	}
	s.keep("an unfused sum of "+x.Type.String(), s.Arith(ir.OpSub, s.Arith(ir.OpMul, x, x), y))
}

func (s *survey) conversions(x *ir.Value, types []ir.Type) {
	for _, to := range types {
		s.keep(fmt.Sprint(x.Type, " to ", to), s.Convert(to, s.orZero(x)))
	}
}

// moves passes vectors of each length through shared memory, a local array and a table.
func (s *survey) moves(x, y *ir.Value) {
	t, most := x.Type, ir.MaxVectorBytes/x.Type.Size()
	shared, local, table := s.array(ir.Shared, t, most*8), s.array(ir.Local, t, 2), s.array(ir.Constant, t, 4)
	table.Data = []uint64{1, t.Wrap(1<<64 - 3), 3, t.Wrap(1 << (t.Bits() - 1))}
	for n := 2; n <= most; n *= 2 {
		values := slices.Repeat([]*ir.Value{x}, n)
		values[n-1] = y
		store := ir.Emitter{Block: &ir.Block{}}
		store.Emit(ir.Instr{Op: ir.OpStore, Arrays: []*ir.Array{shared}, Args: append([]*ir.Value{store.Imm(ir.OpMul, s.thread, uint64(n))}, values...)})
		s.Emit(ir.Instr{Op: ir.OpIf, Args: []*ir.Value{s.Imm(ir.OpLt, s.thread, 8)}, Blocks: []*ir.Block{store.Block, {}}})
		s.Emit(ir.Instr{Op: ir.OpBarrier})
		got := s.access(ir.OpLoad, nil, shared, n, s.Imm(ir.OpMul, s.Imm(ir.OpAnd, s.Imm(ir.OpAdd, s.thread, 1), 7), uint64(n)))
		s.keep(fmt.Sprint("the last but one of ", n, " ", t), got[n-2])
		s.keep(fmt.Sprint("the last of ", n, " ", t), got[n-1])
		s.Emit(ir.Instr{Op: ir.OpBarrier})
	}
	s.access(ir.OpStore, nil, local, 0, s.Const(ir.Index, 0), x, y)
	s.keep("a local "+t.String(), s.access(ir.OpLoad, nil, local, 1, s.Imm(ir.OpAnd, s.thread, 1))[0])
	s.keep("a table of "+t.String(), s.access(ir.OpLoad, nil, table, 2, s.Imm(ir.OpAnd, s.thread, 2))[1])
}

// exchanges compares only those that do not depend on the size of a subgroup.
func (s *survey) exchanges(x *ir.Value) {
	for kind, name := range []string{ir.ShuffleXor: "ShuffleXor of " + x.Type.String(), ir.ShuffleDown: ""} {
		s.keep(name, s.Emit(ir.Instr{Op: ir.OpShuffle, Attr: ir.Shuffle(kind), Args: []*ir.Value{x, s.Const(ir.U32, 5)}}, x.Type)[0])
	}
	s.keep("", s.Op(ir.OpAny, ir.Bool, s.Imm(ir.OpEq, x, 0)))
	s.keep("", s.Op(ir.OpAll, ir.Bool, s.Imm(ir.OpEq, x, 0)))
}

// atomics gives each thread a cell, and keeps what each operation finds in it.
func (s *survey) atomics(x, y *ir.Value) {
	cells := s.array(ir.Shared, x.Type, surveyThreads)
	s.access(ir.OpAtomic, ir.AtomicStore, cells, 0, s.thread, x)
	for op := ir.AtomicAdd; op <= ir.AtomicLoad; op++ {
		args := []*ir.Value{s.thread, []*ir.Value{y, x}[op%2]}
		switch {
		case x.Type.IsFloat() && ir.AtomicMin <= op && op <= ir.AtomicXor:
			continue
		case op == ir.AtomicCompareSwap:
			args = []*ir.Value{s.thread, s.Select(s.Imm(ir.OpLt, s.thread, 128), x, y), x}
		case op == ir.AtomicLoad:
			args = args[:1]
		}
		s.keep(fmt.Sprint("atomic operation ", op, " on ", x.Type), s.access(ir.OpAtomic, op, cells, 1, args...)[0])
	}
}

// operands returns pairs of bit patterns: those of special values of any type, and then noise.
func operands() []uint64 {
	special := []uint64{
		0, 1, math.MaxUint64, 1 << 63, 1 << 31, 1<<63 - 1, 1<<31 - 1, 0x7ff<<52 | 0x7f800000,
		math.Float64bits(-2.5) | 0xc0200000, math.Float64bits(0x1p63) | 0x4f000000, math.Float64bits(0.3) | 0x7c00,
	}
	var all []uint64
	for _, x := range special {
		for _, y := range special {
			all = append(all, x, y)
		}
	}
	for random := rand.New(rand.NewPCG(3, 4)); len(all) < 2*surveyThreads; {
		high, low := math.Float64bits(random.NormFloat64()*1e3), math.Float32bits(float32(random.NormFloat64()*1e3))
		all = append(all, high>>32<<32|uint64(low))
	}
	return all
}

// emulated returns the rows that the emulator gives, from PTX.
func (s *survey) emulated(t *testing.T, in []uint64) []uint64 {
	t.Helper()
	backends := hal.Backends()
	adapters, err := backends[slices.IndexFunc(backends, func(b hal.Registration) bool { return b.Name() == "emu" })].Adapters()
	require.NoError(t, err)
	rig, n := haltest.Open(t, adapters[0], ""), len(s.rows)*surveyThreads
	program, err := rig.Device.Compile(s.kernel, ir.Variant{})
	require.NoError(t, err)
	from, to := rig.From(unsafe.Slice((*uint32)(unsafe.Pointer(&in[0])), 2*len(in))), rig.Alloc(8*n)
	rig.Must(rig.Queue.Launch(program, oneBlock(surveyThreads, hal.Arg{Span: from}, hal.Arg{Span: to}).Launch))
	return unsafe.Slice((*uint64)(unsafe.Pointer(&rig.Words(to)[0])), n)
}

func TestOperationsAgreeWithTheEmulator(t *testing.T) {
	slow(t)
	on(t, dialects, func(d device) {
		s, in := newSurvey(d.target.Features()), pinned(d.T, operands())
		require.NoError(d, ir.Verify(s.kernel))
		want, got := s.emulated(d.T, in), pinned(d.T, make([]uint64, len(s.rows)*surveyThreads))
		d.run(s.kernel, oneBlock(surveyThreads, buffer(in), buffer(got)))
		for row, name := range s.rows {
			for i := range surveyThreads {
				if at := row*surveyThreads + i; name != "" && !assert.Equal(d, want[at], got[at], "%s, given %#x", name, in[2*i:][:2]) {
					break
				}
			}
		}
	})
}
