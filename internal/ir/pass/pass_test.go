package pass_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
)

// These tests show that the passes act. That they keep a kernel's meaning is
// tested on a device, in package launch/kerneltest.

// kernel has the parameters n and m, which are ints, w, an int32, and a buffer of float32.
type kernel struct {
	ir.Emitter
	n, m, w *ir.Value
	buffer  []*ir.Array
}

func (k *kernel) thread() *ir.Value { return k.Builtin(ir.Index, ir.ThreadIdx, 0) }

// use keeps values alive, and shows them in the listing.
func (k *kernel) use(values ...*ir.Value) { k.Emit(ir.Instr{Op: ir.OpAsm, Args: values}) }

func (k *kernel) declare(x *ir.Value) []*ir.Var {
	v := []*ir.Var{{Type: x.Type}}
	k.Emit(ir.Instr{Op: ir.OpDeclare, Vars: v, Args: []*ir.Value{x}})
	return v
}

func (k *kernel) set(v []*ir.Var, x *ir.Value) {
	k.Emit(ir.Instr{Op: ir.OpSet, Vars: v, Args: []*ir.Value{x}})
}

func (k *kernel) get(v []*ir.Var) *ir.Value {
	return k.Emit(ir.Instr{Op: ir.OpGet, Vars: v}, v[0].Type)[0]
}

func (k *kernel) loop(body func()) {
	outer, inner := k.Block, new(ir.Block)
	k.Emit(ir.Instr{Op: ir.OpLoop, Blocks: []*ir.Block{inner}})
	k.Block = inner
	body()
	k.Block = outer
}

func lower(t *testing.T, build func(*kernel), v ir.Variant, passes ...pass.Pass) *ir.Kernel {
	t.Helper()
	source := &ir.Kernel{Body: new(ir.Block), Block: [3]int{64, 1, 1}}
	for _, typ := range []ir.Type{ir.Index, ir.Index, ir.I32} {
		source.Params = append(source.Params, &ir.Param{Type: typ, Value: &ir.Value{Type: typ}})
	}
	p := &ir.Param{Kind: ir.BufferParam, Type: ir.F32}
	p.Array = &ir.Array{Elem: ir.F32, Param: p}
	source.Params = append(source.Params, p)
	build(&kernel{ir.Emitter{Block: source.Body}, source.Params[0].Value, source.Params[1].Value, source.Params[2].Value, []*ir.Array{p.Array}})

	before := ir.Clone(source)
	lowered, err := pass.Lower(source, v, passes...)
	require.NoError(t, err)
	require.Equal(t, listing(before), listing(source), "the original was changed")
	return lowered
}

// listing prints the instructions that have effects, with the pure ones as their operands.
func listing(k *ir.Kernel) string {
	var call func(in *ir.Instr) string
	value := func(v *ir.Value) string {
		if c, ok := v.Const(); ok {
			return fmt.Sprint(int64(c))
		}
		for i, p := range k.Params {
			if p.Value == v {
				return "nmw"[i : i+1]
			}
		}
		return call(v.Def)
	}
	call = func(in *ir.Instr) string {
		args := make([]string, len(in.Args))
		for i, a := range in.Args {
			args[i] = value(a)
		}
		return strings.NewReplacer("InlinePTX", "use", "Builtin", "thread", "()", "").Replace(in.Op.String() + "(" + strings.Join(args, ",") + ")")
	}
	var lines []string
	for in := range k.Body.All() {
		if !in.Op.Pure() {
			lines = append(lines, call(in))
		}
	}
	return strings.Join(lines, " ")
}

func count(k *ir.Kernel, op ir.Op) (n int) {
	for in := range k.Body.All() {
		if in.Op == op {
			n++
		}
	}
	return n
}

func TestSimplify(t *testing.T) {
	const add, sub, mul, div, rem = ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpRem
	for want, build := range map[string]func(k *kernel) *ir.Value{
		"Add(n,4)":         func(k *kernel) *ir.Value { return k.Imm(sub, k.Arith(add, k.Const(ir.Index, 7), k.n), 3) },
		"Add(Mul(n,8),24)": func(k *kernel) *ir.Value { return k.Imm(mul, k.Imm(add, k.n, 3), 8) },
		"Add(Sub(n,m),-2)": func(k *kernel) *ir.Value { return k.Arith(sub, k.Imm(add, k.n, 3), k.Imm(add, k.m, 5)) },
		"n":                func(k *kernel) *ir.Value { return k.Arith(add, k.Imm(mul, k.n, 1), k.Imm(mul, k.m, 0)) },
		"Shr(thread,3)":    func(k *kernel) *ir.Value { return k.Imm(div, k.thread(), 8) },
		"And(thread,7)":    func(k *kernel) *ir.Value { return k.Imm(rem, k.thread(), 8) },
		"64":               func(k *kernel) *ir.Value { return k.Builtin(ir.Index, ir.BlockDim, 0) },
		"0":                func(k *kernel) *ir.Value { return k.Builtin(ir.Index, ir.ThreadIdx, 1) },
		"-128":             func(k *kernel) *ir.Value { return k.Imm(add, k.Const(ir.I8, 127), 1) },
		"m":                func(k *kernel) *ir.Value { return k.Select(k.Const(ir.Bool, 0), k.n, k.m) },
		"Div(n,8)":         func(k *kernel) *ir.Value { return k.Imm(div, k.n, 8) }, // n may be negative
		"Div(Add(And(w,2147483647),1),8)": func(k *kernel) *ir.Value { // a sized sum may wrap below zero
			return k.Imm(div, k.Imm(add, k.Imm(ir.OpAnd, k.w, 1<<31-1), 1), 8)
		},
		"Div(5,0)":          func(k *kernel) *ir.Value { return k.Imm(div, k.Const(ir.Index, 5), 0) },
		"Mul(Add(w,3),8)":   func(k *kernel) *ir.Value { return k.Imm(mul, k.Imm(add, k.w, 3), 8) },
		"Add(1065353216,0)": func(k *kernel) *ir.Value { return k.Arith(add, k.Float32(1), k.Float32(0)) },
	} {
		assert.Equal(t, "use("+want+")", listing(lower(t, func(k *kernel) { k.use(build(k)) }, ir.Variant{})))
	}
}

func TestVariables(t *testing.T) {
	for want, build := range map[string]func(k *kernel){
		"NewVar(n) Set(Neg(m)) use(Neg(m))": func(k *kernel) {
			v := k.declare(k.n)
			k.set(v, k.m)
			k.set(v, k.Arith(ir.OpNeg, k.get(v)))
			k.use(k.get(v))
		},
		"NewVar(n) Set(m) Loop Get use(Get,Get) Set(n)": func(k *kernel) { // the loop sees the first Set
			v := k.declare(k.n)
			k.set(v, k.m)
			k.loop(func() { k.use(k.get(v), k.get(v)) })
			k.set(v, k.n)
		},
		"NewVar(0) Loop Get Set(Add(Get,1)) use(Shr(Get,2))":  func(k *kernel) { k.countBy(1) },
		"NewVar(0) Loop Get Set(Add(Get,-1)) use(Div(Get,4))": func(k *kernel) { k.countBy(-1) },
	} {
		assert.Equal(t, want, listing(lower(t, build, ir.Variant{})))
	}
}

func (k *kernel) countBy(step int64) {
	v := k.declare(k.Const(ir.Index, 0))
	k.loop(func() {
		i := k.get(v)
		k.set(v, k.Imm(ir.OpAdd, i, uint64(step)))
		k.use(k.Imm(ir.OpDiv, i, 4))
	})
}

func TestValuesAreSharedWithinTheirScope(t *testing.T) {
	k := lower(t, func(k *kernel) {
		both := func() { k.use(k.Arith(ir.OpMul, k.n, k.m), k.Arith(ir.OpXor, k.n, k.m)) }
		k.use(k.Arith(ir.OpMul, k.n, k.m))
		k.Arith(ir.OpOr, k.n, k.m)
		k.loop(both)
		both()
	}, ir.Variant{})
	assert.Equal(t, []int{1, 2, 0}, []int{count(k, ir.OpMul), count(k, ir.OpXor), count(k, ir.OpOr)})
}

func TestVariants(t *testing.T) {
	build := func(k *kernel) {
		pair := k.Emit(ir.Instr{Op: ir.OpLoad, Arrays: k.buffer, Args: []*ir.Value{k.Convert(ir.Index, k.w)}}, ir.F32, ir.F32)
		k.Emit(ir.Instr{Op: ir.OpStore, Arrays: k.buffer, Args: []*ir.Value{k.n, pair[1], pair[0]}})
	}
	assert.Equal(t, "Load(w) Store(n,Load(w),Load(w))", listing(lower(t, build, ir.Variant{})))
	assert.Equal(t, "Load(w) Load(Add(w,1)) Store(n,Load(Add(w,1))) Store(Add(n,1),Load(w))", listing(lower(t, build, ir.Variant{Unaligned: true})))
	wide := lower(t, build, ir.Variant{Wide: true})
	assert.Equal(t, 1, count(wide, ir.OpConvert))
	assert.Equal(t, ir.I64, wide.Params[0].Type)
}

func TestTargetPasses(t *testing.T) {
	k := lower(t, func(k *kernel) {
		x := k.Convert(ir.E4M3, k.w)
		k.use(k.Emit(ir.Instr{Op: ir.OpSubgroupReduce, Attr: ir.Reduce(ir.OpMax), Args: []*ir.Value{k.Arith(ir.OpSqrt, x)}}, x.Type)...)
	}, ir.Variant{}, pass.WidenArithmetic, pass.FixedSubgroups(8), pass.SoftConversions(ir.E4M3))
	assert.Equal(t, []int{0, 3}, []int{count(k, ir.OpSubgroupReduce), count(k, ir.OpShuffle)})
	for in := range k.Body.All() {
		for _, v := range slices.Concat(in.Args, in.Results) {
			if v.Type == ir.E4M3 {
				assert.Contains(t, []ir.Op{ir.OpBitcast, ir.OpAsm}, in.Op)
			}
		}
	}
}

func TestAFaultyPassIsCaught(t *testing.T) {
	_, err := pass.Lower(&ir.Kernel{Body: new(ir.Block)}, ir.Variant{}, func(k *ir.Kernel) {
		k.Body.Instrs = append(k.Body.Instrs, &ir.Instr{Op: ir.OpBreak})
	})
	assert.ErrorContains(t, err, "internal error after lowering")
}
