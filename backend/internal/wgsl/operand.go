package wgsl

import (
	"fmt"
	"math"
	"strconv"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// scalar is a WGSL type.
type scalar string

const (
	boolean scalar = "bool"
	i32     scalar = "i32"
	u32     scalar = "u32"
	f32     scalar = "f32"
)

// typeOf returns the type that holds a t. A narrow integer is extended by its
// own sign, and a small float is its bits, extended with zeros.
func typeOf(t ir.Type) scalar {
	switch {
	case t == ir.Bool:
		return boolean
	case t == ir.F32:
		return f32
	case t.IsSigned():
		return i32
	}
	return u32
}

// cast returns x's bits as another type.
func cast(to, from scalar, x string) string {
	switch {
	case to == from:
		return x
	case to == f32 || from == f32:
		return fmt.Sprintf("bitcast<%s>(%s)", to, x)
	}
	return apply(string(to), x)
}

// operand returns v's name, or its literal.
func (p *printer) operand(v *ir.Value) string {
	if bits, ok := v.Const(); ok {
		return p.literal(typeOf(v.Type), uint32(bits))
	}
	return p.names[v]
}

// atRuntime is operand, but never a constant expression. WGSL refuses a whole
// shader in which one overflows, divides by zero or indexes out of bounds, even
// on a path that is never taken.
func (p *printer) atRuntime(v *ir.Value) string {
	if v.Is(ir.OpConst) {
		return p.call(identity(typeOf(v.Type)), p.operand(v))
	}
	return p.names[v]
}

// operands returns in's arguments, not all of which are constant expressions.
func (p *printer) operands(in *ir.Instr) []string {
	args, constant := make([]string, len(in.Args)), true
	for i, a := range in.Args {
		args[i], constant = p.operand(a), constant && a.Is(ir.OpConst)
	}
	if constant && len(args) > 0 {
		args[0] = p.atRuntime(in.Args[0])
	}
	return args
}

// operandAs returns v's bits as type t.
func (p *printer) operandAs(t scalar, v *ir.Value) string {
	if bits, ok := v.Const(); ok {
		return p.literal(t, uint32(bits))
	}
	return cast(t, typeOf(v.Type), p.names[v])
}

func (p *printer) literal(t scalar, bits uint32) string {
	switch {
	case t == boolean:
		return strconv.FormatBool(bits != 0)
	case t == f32:
		return p.floatLiteral(bits)
	case t == u32 && bits < 1<<8:
		return fmt.Sprintf("%du", bits)
	case t == u32:
		return fmt.Sprintf("%#xu", bits)
	case int32(bits) == math.MinInt32: // a literal has no sign, and this magnitude is no i32
		return "i32(-2147483648)"
	}
	return fmt.Sprintf("%di", int32(bits))
}

func (p *printer) floatLiteral(bits uint32) string {
	// Infinities and NaNs have no literal, and a compiler may take -0 or a subnormal for 0.
	if exponent := bits >> 23 & 0xff; exponent == 0xff || exponent == 0 && bits != 0 {
		return cast(f32, u32, p.call(identity(u32), p.literal(u32, bits)))
	}
	// With float64's digits it does not matter how a parser rounds to float32.
	return strconv.FormatFloat(float64(math.Float32frombits(bits)), 'g', -1, 64) + "f"
}
