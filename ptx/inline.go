package ptx

import (
	"slices"
	"strconv"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Operand is a [Val] or a [Var].
type Operand interface {
	operand() (*ir.Value, *ir.Var)
}

func (x Val[T]) operand() (*ir.Value, *ir.Var) { return untyped(x).use(), nil }
func (x Var[T]) operand() (*ir.Value, *ir.Var) { return nil, variable(x).use() }

// InlinePTX puts text into the kernel, for instructions that the builder lacks.
// In it $0, $1, ... stand for the operands' registers. It may write a Var, and
// only read a Val. Registers and labels that it declares are its own. It is
// checked only when the device compiles it, and needs [FeatureInlinePTX]. An
// 8-bit operand is the low half of a 16-bit register, whose rest is undefined. An
// int, whose width is not fixed, cannot be an operand.
//
//	k.InlinePTX("prmt.b32 $0, $1, 0, 0x0123;", swapped, x)
func (k *Builder) InlinePTX(text string, operands ...Operand) {
	in := ir.Instr{Op: ir.OpAsm}
	for _, o := range operands {
		value, variable := o.operand()
		switch {
		case value != nil && value.Type != ir.Index:
			in.Args = append(in.Args, value)
		case variable != nil && variable.Type != ir.Index:
			in.Vars = append(in.Vars, variable)
		default:
			k.Fail("an int has no fixed width; convert InlinePTX's operand to int32 or int64")
		}
	}
	// The instruction numbers its variables first.
	highest := -1
	in.Attr = ir.Text(ir.Text(text).Expand(func(n int) string {
		if highest = max(highest, n); n >= len(operands) {
			return "" // a failure here would be blamed on package regexp
		}
		value, variable := operands[n].operand()
		if variable != nil {
			return "$" + strconv.Itoa(slices.Index(in.Vars, variable))
		}
		return "$" + strconv.Itoa(len(in.Vars)+slices.Index(in.Args, value))
	}))
	if highest >= len(operands) {
		k.Fail("InlinePTX names $%d, and has %d operands", highest, len(operands))
	}
	k.at().Emit(in)
}
