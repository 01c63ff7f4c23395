package spirv_test

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// sketch builds kernels for the validator. They compute nothing of use.
type sketch struct {
	ir.Emitter
	kernel *ir.Kernel
	sinks  map[ir.Type]*ir.Array
}

func build(name string, body func(*sketch)) *ir.Kernel {
	k := &ir.Kernel{Name: name, Body: &ir.Block{}}
	body(&sketch{ir.Emitter{Block: k.Body}, k, map[ir.Type]*ir.Array{}})
	if err := ir.Verify(k); err != nil {
		panic(err)
	}
	ir.Analyze(k)
	return k
}

func (s *sketch) scalar(t ir.Type) *ir.Value {
	p := &ir.Param{Type: t, Value: &ir.Value{Type: t}}
	s.kernel.Params = append(s.kernel.Params, p)
	return p.Value
}

func (s *sketch) buffer(t ir.Type, access ir.Access) *ir.Array {
	p := &ir.Param{Kind: ir.BufferParam, Type: t, Access: access}
	p.Array = &ir.Array{Elem: t, Param: p}
	s.kernel.Params = append(s.kernel.Params, p)
	return p.Array
}

func (s *sketch) array(space ir.Space, t ir.Type, n int) *ir.Array {
	a := &ir.Array{Space: space, Elem: t, Len: n, Align: 16}
	if space == ir.Constant {
		a.Data = slices.Repeat([]uint64{t.Wrap(1<<64 - 3)}, n)
	}
	s.kernel.Arrays = append(s.kernel.Arrays, a)
	return a
}

func (s *sketch) access(op ir.Op, attr ir.Attr, a *ir.Array, results int, args ...*ir.Value) []*ir.Value {
	return s.Emit(ir.Instr{Op: op, Attr: attr, Arrays: []*ir.Array{a}, Args: args}, slices.Repeat([]ir.Type{a.Elem}, results)...)
}

func (s *sketch) load(a *ir.Array, i *ir.Value, n int) []*ir.Value {
	return s.access(ir.OpLoad, nil, a, n, i)
}

func (s *sketch) store(a *ir.Array, i *ir.Value, values ...*ir.Value) {
	s.access(ir.OpStore, nil, a, 0, append([]*ir.Value{i}, values...)...)
}

// keep stores values, so that no pass drops them.
func (s *sketch) keep(values ...*ir.Value) {
	for _, v := range values {
		if v.Type == ir.Bool {
			v = s.Select(v, s.Const(ir.U32, 1), s.Const(ir.U32, 2))
		}
		if s.sinks[v.Type] == nil {
			s.sinks[v.Type] = s.array(ir.Shared, v.Type, 1)
		}
		s.store(s.sinks[v.Type], s.Const(ir.Index, 0), v)
	}
}

// nest appends an instruction with blocks, which bodies fill.
func (s *sketch) nest(op ir.Op, args []*ir.Value, bodies ...func()) {
	outer, in := s.Block, ir.Instr{Op: op, Args: args}
	for _, body := range bodies {
		s.Block = &ir.Block{}
		in.Blocks = append(in.Blocks, s.Block)
		body()
	}
	s.Block = outer
	s.Emit(in)
}

func (s *sketch) do(op ir.Op) func() { return func() { s.Emit(ir.Instr{Op: op}) } }

// fits reports whether the IR has op with these arguments and this result.
func fits(op ir.Op, result ir.Type, args ...*ir.Value) bool {
	k := &ir.Kernel{Body: &ir.Block{}}
	for _, v := range args {
		k.Params = append(k.Params, &ir.Param{Value: v})
	}
	(&ir.Emitter{Block: k.Body}).Op(op, result, args...)
	return ir.Verify(k) == nil
}

// arithmetic tries every operation up to Bitcast on t, with the result in each of types.
func arithmetic(t ir.Type, types []ir.Type) *ir.Kernel {
	return build("arithmetic on "+t.String(), func(s *sketch) {
		x, n, cond := s.scalar(t), s.scalar(ir.U32), s.scalar(ir.Bool)
		lists := [][]*ir.Value{{x}, {x, x}, {x, x, x}, {cond, x, x}, {x, n}, {x, s.Const(ir.U32, 3)}, {x, s.Const(ir.U32, 70)}, {x, s.Const(t, 0)}, {x, s.Const(t, 1)}}
		for op := ir.OpAdd; op <= ir.OpBitcast; op++ {
			for _, result := range types {
				for _, args := range lists {
					same := op == ir.OpConvert && result == t
					if fits(op, result, args...) && !same && (op < ir.OpConvert || result != ir.Bool) {
						s.keep(s.Op(op, result, args...))
					}
				}
			}
		}
		if t != ir.Bool && t.Size() <= 4 {
			word := s.Op(ir.OpPack, ir.U32, slices.Repeat([]*ir.Value{x}, 4/t.Size())...)
			s.keep(s.Emit(ir.Instr{Op: ir.OpUnpack, Args: []*ir.Value{s.Arith(ir.OpNot, word)}}, slices.Repeat([]ir.Type{t}, 4/t.Size())...)...)
		}
	})
}

// moves copies vectors of t, of each length, between all the spaces.
func moves(t ir.Type) *ir.Kernel {
	return build("moves of "+t.String(), func(s *sketch) {
		i, local, table := s.scalar(ir.Index), s.array(ir.Local, t, 33), s.array(ir.Constant, t, 33)
		arrays := []*ir.Array{s.array(ir.Shared, t, 0), local}
		if t != ir.Index {
			arrays = append(arrays, s.buffer(t, ir.ReadWrite))
			s.keep(s.load(s.buffer(t, ir.Read), i, 1)...)
		}
		for n := 1; n*t.Size() <= ir.MaxVectorBytes; n *= 2 {
			for _, a := range append(slices.Clip(arrays), s.array(ir.Shared, t, 33)) {
				s.store(a, s.Imm(ir.OpSub, i, 16), s.load(table, i, n)...)
				s.store(local, i, s.load(a, s.Const(ir.Index, 16), n)...)
				s.keep(s.Emit(ir.Instr{Op: ir.OpLen, Attr: ir.Length{Array: a}}, ir.Index)...)
			}
		}
	})
}

func atomics(t ir.Type) *ir.Kernel {
	return build("atomics on "+t.String(), func(s *sketch) {
		i, x := s.scalar(ir.Index), s.scalar(t)
		s.access(ir.OpAtomic, ir.AtomicAdd, s.array(ir.Shared, t, 8), 1, i, x)
		arrays := []*ir.Array{s.array(ir.Shared, t, 8)}
		if t != ir.Index {
			arrays = append(arrays, s.buffer(t, ir.ReadWrite))
		}
		for _, a := range arrays {
			for op := ir.AtomicAdd; op <= ir.AtomicSwap; op++ {
				if t.IsInt() || op == ir.AtomicAdd || op == ir.AtomicSwap {
					s.keep(s.access(ir.OpAtomic, op, a, 1, i, x)...)
				}
			}
			old := s.access(ir.OpAtomic, ir.AtomicLoad, a, 1, i)[0]
			s.access(ir.OpAtomic, ir.AtomicStore, a, 0, i, s.access(ir.OpAtomic, ir.AtomicCompareSwap, a, 1, i, old, x)[0])
			s.store(a, i, s.load(a, i, 2)...)
		}
	})
}

func exchanges(t ir.Type) *ir.Kernel {
	return build("exchanges of "+t.String(), func(s *sketch) {
		x, n := s.scalar(t), s.scalar(ir.U32)
		for kind := ir.ShuffleIdx; kind <= ir.ShuffleDown; kind++ {
			s.keep(s.Emit(ir.Instr{Op: ir.OpShuffle, Attr: kind, Args: []*ir.Value{x, n}}, t)...)
		}
		for _, op := range []ir.Op{ir.OpAdd, ir.OpMin, ir.OpMax} {
			s.keep(s.Emit(ir.Instr{Op: ir.OpSubgroupReduce, Attr: ir.Reduce(op), Args: []*ir.Value{x}}, t)...)
		}
	})
}

// control reads the coordinates up to last, and leaves loops in every way.
func control(block [3]int, last ir.BuiltinKind) *ir.Kernel {
	return build("control", func(s *sketch) {
		s.kernel.Block = block
		for kind := ir.ThreadIdx; kind <= last; kind++ {
			s.keep(s.Builtin(ir.Index, kind, 0))
			if kind <= ir.GridDim {
				s.keep(s.Builtin(ir.Index, kind, 1), s.Builtin(ir.Index, kind, 2))
			}
		}
		cond, flag := []*ir.Value{s.scalar(ir.Bool)}, []*ir.Var{{Type: ir.Bool}}
		s.Emit(ir.Instr{Op: ir.OpDeclare, Vars: flag, Args: cond})
		s.do(ir.OpEndPrologue)()
		s.nest(ir.OpLoop, nil, func() {
			s.nest(ir.OpIf, s.Emit(ir.Instr{Op: ir.OpGet, Vars: flag}, ir.Bool), s.do(ir.OpBreak), s.do(ir.OpFence))
			s.Emit(ir.Instr{Op: ir.OpSet, Vars: flag, Args: []*ir.Value{s.Const(ir.Bool, 1)}})
			s.do(ir.OpBarrier)()
			s.nest(ir.OpLoop, nil, func() {
				s.nest(ir.OpIf, cond, s.do(ir.OpBreak), s.do(ir.OpReturn))
				s.keep(cond...)
			})
			s.nest(ir.OpLoop, nil, func() {
				s.do(ir.OpReturn)()
				s.keep(cond...)
			})
		})
		if last >= ir.Lane {
			s.keep(s.Op(ir.OpAny, ir.Bool, cond...), s.Op(ir.OpAll, ir.Bool, cond...))
			s.do(ir.OpSubgroupBarrier)()
		}
		s.do(ir.OpReturn)()
	})
}

// manyBuffers reads the address and the length of n buffers.
func manyBuffers(n int) *ir.Kernel {
	return build("many buffers", func(s *sketch) {
		for range n {
			a := s.buffer(ir.U32, ir.Write)
			length := s.Emit(ir.Instr{Op: ir.OpLen, Attr: ir.Length{Array: a}}, ir.Index)[0]
			s.store(a, s.Builtin(ir.Index, ir.BlockIdx, 1), s.Convert(ir.U32, length))
		}
	})
}

// product stages 16-byte pieces through variables and a shared tile, and multiplies them.
func product(shape ir.MatrixShape) *ir.Kernel {
	return build("product", func(s *sketch) {
		t, i := shape.Factor, s.scalar(ir.Index)
		tile, perWord := s.array(ir.Shared, t, 4096), 4/t.Size()
		var words []*ir.Var
		for part := range slices.Chunk(s.load(s.buffer(t, ir.Read), i, 4*perWord), perWord) {
			words = append(words, &ir.Var{Type: ir.U32})
			s.Emit(ir.Instr{Op: ir.OpDeclare, Vars: []*ir.Var{words[len(words)-1]}, Args: []*ir.Value{s.Op(ir.OpPack, ir.U32, part...)}})
		}
		s.nest(ir.OpIf, []*ir.Value{s.scalar(ir.Bool)}, func() {
			var values []*ir.Value
			for word := range slices.Chunk(words, 1) {
				unpack := ir.Instr{Op: ir.OpUnpack, Args: s.Emit(ir.Instr{Op: ir.OpGet, Vars: word}, ir.U32)}
				values = append(values, s.Emit(unpack, slices.Repeat([]ir.Type{t}, perWord)...)...)
			}
			s.store(tile, i, values...)
		}, func() {})

		vars := []*ir.Var{
			{Type: shape.Sum, Matrix: ir.Matrix{Rows: shape.M, Cols: shape.N, Role: ir.RoleSum}},
			{Type: t, Matrix: ir.Matrix{Rows: shape.M, Cols: shape.K, Role: ir.RoleA}},
			{Type: t, Matrix: ir.Matrix{Rows: shape.K, Cols: shape.N, Role: ir.RoleB}},
		}
		move := func(op ir.Op, n int, a *ir.Array) {
			s.Emit(ir.Instr{Op: op, Attr: ir.Strided{Stride: 48, ColMajor: n == 2}, Vars: vars[n : n+1], Arrays: []*ir.Array{a}, Args: []*ir.Value{i}})
		}
		for n, v := range vars {
			s.Emit(ir.Instr{Op: ir.OpDeclare, Vars: vars[n : n+1], Args: []*ir.Value{s.Const(v.Type, uint64(1-n%2))}})
		}
		move(ir.OpCoopLoad, 1, tile)
		move(ir.OpCoopLoad, 2, tile)
		s.Emit(ir.Instr{Op: ir.OpCoopMulAdd, Vars: vars})
		sums := s.array(ir.Shared, shape.Sum, 1024)
		move(ir.OpCoopStore, 0, sums)
		s.keep(s.load(sums, i, 1)...)
	})
}

// everyOperation returns kernels that between them use each portable operation
// on each type that the features allow.
func everyOperation(features ir.Feature) []*ir.Kernel {
	var types []ir.Type
	for t := ir.Bool; t <= ir.F64; t++ {
		if features.Has(build("", func(s *sketch) { s.scalar(t) }).Needs) {
			types = append(types, t)
		}
	}
	all := []*ir.Kernel{build("empty", func(*sketch) {}), manyBuffers(40)}
	for _, block := range [][3]int{{}, {8, 4, 2}} {
		all = append(all, control(block, ir.GridDim), control(block, ir.SubgroupSize))
	}
	for _, t := range types {
		all = append(all, arithmetic(t, types))
		if t != ir.Bool {
			all = append(all, moves(t), exchanges(t))
		}
		if t.Size() >= 4 {
			all = append(all, atomics(t))
		}
	}
	return slices.DeleteFunc(all, func(k *ir.Kernel) bool { return !features.Has(k.Needs) })
}
