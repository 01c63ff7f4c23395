package ir

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTablesAreComplete(t *testing.T) {
	for op := range numOps {
		assert.NotEmpty(t, op.String(), "op %d", op)
		assert.Regexp(t, `^[Tevibud?]*\*?:[Tevibud?]*\*?$`, ops[op].signature, op.String())
	}
	assert.Equal(t, numOps-1, OpComment, "other packages' tests count operations up to OpComment")
	assert.Len(t, featureNames, bits.Len64(uint64(FeatSend)))
}

func TestWrap(t *testing.T) {
	const x = 0x8000_0001_8000_8080
	for typ, want := range map[Type]uint64{
		U8: 0x80, I8: 1<<64 - 0x80, F16: 0x8080, I32: 0xffff_ffff_8000_8080, U32: 0x8000_8080, F32: 0x8000_8080, Index: x, U64: x,
	} {
		assert.Equal(t, want, typ.Wrap(x), typ.String())
	}
}

func TestSharedLayout(t *testing.T) {
	dynamic, bytes := &Array{Space: Shared, Elem: F32, Align: 128}, &Array{Space: Shared, Elem: U8, Len: 3, Align: 16}
	local, swizzled := &Array{Space: Local, Elem: F64, Len: 99, Align: 16}, &Array{Space: Shared, Elem: F16, Len: 5, Align: 1024}
	k := Kernel{Arrays: []*Array{dynamic, bytes, local, swizzled}}
	offsets, size := k.SharedLayout()
	assert.Equal(t, map[*Array]int{bytes: 0, swizzled: 1024, dynamic: 1152}, offsets)
	assert.Equal(t, 1152, size)
}

// sample is a kernel with an index and a buffer of float32, and an emitter for its body.
type sample struct {
	*Kernel
	Emitter
	index  *Value
	buffer []*Array
}

func newSample() *sample {
	index, buffer := &Param{Type: Index, Value: &Value{Type: Index}}, &Param{Kind: BufferParam, Type: F32}
	buffer.Array = &Array{Elem: F32, Param: buffer}
	k := &Kernel{Params: []*Param{index, buffer}, Body: new(Block)}
	return &sample{k, Emitter{Block: k.Body}, index.Value, []*Array{buffer.Array}}
}

// The builder's types rule these out, so only a faulty pass could make them.
func TestVerifyCatchesFaultyPasses(t *testing.T) {
	for message, build := range map[string]func(s *sample){
		"Add cannot take [int uint32] and give [int]": func(s *sample) { s.Arith(OpAdd, s.index, s.Const(U32, 1)) },
		"Neg cannot take [int int]":                   func(s *sample) { s.Arith(OpNeg, s.index, s.index) },
		"Lt cannot take [int int] and give [int]":     func(s *sample) { s.Arith(OpLt, s.index, s.index) },
		"FastSin is not defined on float64":           func(s *sample) { s.Arith(OpFastSin, s.Const(F64, 0)) },
		"a parameter of another kernel":               func(s *sample) { s.Arith(OpNeg, newSample().index) },
		"a Var is used outside":                       func(s *sample) { s.Emit(Instr{Op: OpGet, Vars: []*Var{{Type: F32}}}, F32) },
		"Load cannot take [int] and give [int32]": func(s *sample) {
			s.Emit(Instr{Op: OpLoad, Arrays: s.buffer, Args: []*Value{s.index}}, I32)
		},
		"an array of another kernel": func(s *sample) {
			s.Emit(Instr{Op: OpLoad, Arrays: newSample().buffer, Args: []*Value{s.index}}, F32)
		},
	} {
		s := newSample()
		build(s)
		assert.ErrorContains(t, Verify(s.Kernel), message)
	}
}

func TestAnalyzeFindsAlignments(t *testing.T) {
	s := newSample()
	s.Emit(Instr{Op: OpLoad, Arrays: s.buffer, Args: []*Value{s.index}}, F32, F32, F32, F32)
	Analyze(s.Kernel)
	p := s.Params[1]
	assert.Equal(t, [2]int{4, 16}, [2]int{p.MinAlign, p.VectorAlign})

	shared := &Array{Space: Shared, Elem: F32, Len: 2}
	s.Emit(Instr{Op: OpCopyAsync, Attr: Count(8), Arrays: []*Array{shared, p.Array}})
	Analyze(s.Kernel)
	assert.Equal(t, [2]int{8, 16}, [2]int{p.MinAlign, p.VectorAlign})
}

func TestCloneSharesNothing(t *testing.T) {
	s := newSample()
	length := s.Emit(Instr{Op: OpLen, Attr: Length{s.buffer[0]}}, Index)[0]
	s.Emit(Instr{Op: OpLoop, Blocks: []*Block{{}}})
	s.Emitter.Block = s.Body.Instrs[1].Blocks[0]
	s.Emit(Instr{Op: OpLoad, Arrays: s.buffer, Args: []*Value{s.Arith(OpSub, length, s.index)}}, F32)
	s.Emit(Instr{Op: OpTensorPrefetch, Attr: Tensor{Param: s.Params[1]}})

	c := Clone(s.Kernel)
	require.Len(t, slices.Collect(c.Body.All()), 5)
	require.NoError(t, Verify(c)) // which refuses whatever belongs to another kernel
	assert.NotSame(t, s.Params[1], c.Params[1])
	assert.Same(t, c.Params[1].Array, AttrOf[Length](c.Body.Instrs[0]).Array)
	assert.Same(t, c.Params[1], AttrOf[Tensor](c.Body.Instrs[1].Blocks[0].Instrs[2]).Param)
	assert.Same(t, c.Body.Instrs[0], c.Body.Instrs[0].Results[0].Def)
}
