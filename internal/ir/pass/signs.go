package pass

import "github.com/oxicuda-go/oxicuda/internal/ir"

// signs knows which integers cannot be negative, so that their division by a
// power of two can be a shift.
type signs struct {
	negativeVars map[*ir.Var]bool // may be negative
	known        map[*ir.Value]bool
}

// findSigns assumes that no variable is negative, and withdraws that for each
// one that is given a doubtful value, until nothing changes.
func findSigns(k *ir.Kernel) signs {
	s := signs{map[*ir.Var]bool{}, map[*ir.Value]bool{}}
	for changed := true; changed; {
		changed = false
		clear(s.known)
		for in := range k.Body.All() {
			for _, v := range in.Vars {
				assigns := in.Op == ir.OpDeclare || in.Op == ir.OpSet
				if in.Op == ir.OpGet || !v.Type.IsSigned() || s.negativeVars[v] || assigns && s.nonNegative(in.Args[0]) {
					continue
				}
				s.negativeVars[v], changed = true, true
			}
		}
	}
	return s
}

func (s signs) nonNegative(v *ir.Value) bool {
	if !v.Type.IsSigned() {
		return v.Type.IsInt()
	}
	if v.Def == nil {
		return false
	}
	result, ok := s.known[v]
	if !ok {
		result = s.derive(v.Def, v.Type)
		s.known[v] = result
	}
	return result
}

func (s signs) derive(in *ir.Instr, t ir.Type) bool {
	arg := func(i int) bool { return s.nonNegative(in.Args[i]) }
	switch in.Op {
	case ir.OpBuiltin, ir.OpLen:
		return true
	case ir.OpConst:
		return int64(ir.AttrOf[ir.Bits](in)) >= 0
	case ir.OpGet:
		return !s.negativeVars[in.Vars[0]]
	case ir.OpShr, ir.OpRem, ir.OpShuffle:
		return arg(0)
	case ir.OpAnd, ir.OpMax:
		return arg(0) || arg(1)
	case ir.OpOr, ir.OpXor, ir.OpMin, ir.OpDiv:
		return arg(0) && arg(1)
	case ir.OpAdd, ir.OpMul:
		return t == ir.Index && arg(0) && arg(1)
	case ir.OpSelect:
		return arg(1) && arg(2)
	default:
		return false
	}
}
