package pass

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// simplify does the integer algebra that a driver's compiler may not, because
// it cannot know that indices never overflow. Above all it moves constants to
// the outside of index expressions, where they become address offsets: an
// unrolled loop then computes one address instead of one for each access.
func simplify(k *ir.Kernel) {
	s := simplifier{k, findSigns(k)}
	rewrite(k, func(e *ir.Emitter, in *ir.Instr) []*ir.Value {
		if !in.Op.Pure() || len(in.Results) != 1 {
			return nil
		}
		return one(s.value(e, in))
	})
}

type simplifier struct {
	kernel *ir.Kernel
	signs  signs
}

func (s simplifier) value(e *ir.Emitter, in *ir.Instr) *ir.Value {
	t := in.Results[0].Type
	switch {
	case in.Op == ir.OpBuiltin:
		return s.builtin(e, t, ir.AttrOf[ir.Builtin](in))
	case in.Op == ir.OpSelect:
		if c, ok := in.Args[0].Const(); ok {
			return in.Args[2-c]
		}
	case in.Op == ir.OpConvert:
		if c, ok := in.Args[0].Const(); ok && t.IsInt() && in.Args[0].Type.IsInt() {
			return e.Const(t, c)
		}
	case len(in.Args) == 2 && t.IsInt() && in.Op != ir.OpPack:
		return s.binary(e, in.Op, in.Args[0], in.Args[1])
	}
	return nil
}

// builtin folds the coordinates that a fixed block size settles.
func (s simplifier) builtin(e *ir.Emitter, t ir.Type, b ir.Builtin) *ir.Value {
	switch size := s.kernel.Block[b.Dim]; {
	case b.Kind == ir.BlockDim && size > 0:
		return e.Const(t, uint64(size))
	case b.Kind == ir.ThreadIdx && size == 1:
		return e.Const(t, 0)
	}
	return nil
}

func (s simplifier) binary(e *ir.Emitter, op ir.Op, x, y *ir.Value) *ir.Value {
	a, constX := x.Const()
	c, constY := y.Const()
	switch {
	case constX && constY:
		if folded, ok := fold(op, x.Type, a, c); ok {
			return e.Const(x.Type, folded)
		}
	case constY:
		return s.withConstant(e, op, x, c)
	case constX && commutes(op):
		return e.Arith(op, y, x)
	case x.Type == ir.Index && (op == ir.OpAdd || op == ir.OpSub):
		return hoistOffsets(e, op, x, y)
	}
	return nil
}

func commutes(op ir.Op) bool {
	return op == ir.OpAdd || op == ir.OpMul || op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor
}

func fold(op ir.Op, t ir.Type, a, b uint64) (uint64, bool) {
	switch op {
	case ir.OpAdd:
		return a + b, true
	case ir.OpSub:
		return a - b, true
	case ir.OpMul:
		return a * b, true
	case ir.OpAnd:
		return a & b, true
	case ir.OpOr:
		return a | b, true
	case ir.OpXor:
		return a ^ b, true
	case ir.OpShl:
		return a << b, true
	case ir.OpShr:
		if t.IsSigned() {
			return uint64(int64(a) >> b), true
		}
		return a >> b, true
	case ir.OpDiv, ir.OpRem:
		if int64(a) < 0 || int64(b) <= 0 {
			return 0, false
		}
		if op == ir.OpDiv {
			return a / b, true
		}
		return a % b, true
	default:
		return 0, false
	}
}

func (s simplifier) withConstant(e *ir.Emitter, op ir.Op, x *ir.Value, c uint64) *ir.Value {
	switch {
	case c == 0 && (op == ir.OpMul || op == ir.OpAnd), c == 1 && op == ir.OpRem:
		return e.Const(x.Type, 0)
	case c == 0 && (op == ir.OpAdd || op == ir.OpOr || op == ir.OpXor || op == ir.OpShl || op == ir.OpShr),
		c == 1 && (op == ir.OpMul || op == ir.OpDiv):
		return x
	case op == ir.OpSub:
		return e.Imm(ir.OpAdd, x, -c)
	case (op == ir.OpDiv || op == ir.OpRem) && int64(c) > 0 && c&(c-1) == 0 && s.signs.nonNegative(x):
		if op == ir.OpDiv {
			return e.Imm(ir.OpShr, x, uint64(bits.TrailingZeros64(c)))
		}
		return e.Imm(ir.OpAnd, x, c-1)
	}
	// Wrapping arithmetic obeys these two laws as well.
	if base, offset := x.SplitOffset(); offset != 0 {
		if op == ir.OpAdd {
			return e.Imm(ir.OpAdd, base, uint64(offset)+c)
		}
		if op == ir.OpMul && x.Type == ir.Index && small(offset*int64(c)) {
			return e.Imm(ir.OpAdd, e.Imm(ir.OpMul, base, c), uint64(offset)*c)
		}
	}
	return nil
}

// hoistOffsets turns (x+a) ± (y+b) into (x±y) + (a±b).
func hoistOffsets(e *ir.Emitter, op ir.Op, x, y *ir.Value) *ir.Value {
	baseX, a := x.SplitOffset()
	baseY, b := y.SplitOffset()
	if baseX == nil || a == 0 && b == 0 || !small(a) || !small(b) {
		return nil
	}
	if op == ir.OpSub {
		b = -b
	}
	return e.Imm(ir.OpAdd, e.Arith(op, baseX, baseY), uint64(a+b))
}

// small reports whether moving an offset leaves the rest of a narrow index far from overflow.
func small(offset int64) bool { return -1<<24 < offset && offset < 1<<24 }
