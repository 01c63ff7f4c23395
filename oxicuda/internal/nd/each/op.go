package each

import "github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"

// op is a kind of node. The order groups them by their rule for types.
type op uint8

const (
	opInput op = iota
	opIndex
	opConst
	opConstInt
	opScalar

	opCast
	opSelect

	opAnd
	opOr
	opXor
	opNot
	opShl
	opShr

	opEq
	opNe
	opLt
	opLe
	opIsNaN
	opIsInf

	opAdd
	opSub
	opMul
	opDiv
	opRem
	opPow
	opFMA
	opMin
	opMax
	opNeg
	opAbs

	opFloat
	opQuickExp // these three are approximate where the results have 16 bits
	opQuickDiv
	opQuickErfc

	opMaths
)

func (o op) leaf() bool     { return o < opCast }
func (o op) bitwise() bool  { return opAnd <= o && o <= opShr }
func (o op) compares() bool { return opEq <= o && o <= opIsInf }
func (o op) rounds() bool   { return opFloor <= o && o <= opRoundToEven }

func (n node) operands() []Expr {
	switch n.op {
	case opSelect, opFMA:
		return n.args[:]
	case opCast, opNot, opIsNaN, opIsInf, opNeg, opAbs, opFloat, opQuickExp, opQuickErfc:
		return n.args[:1]
	}
	switch {
	case n.op.leaf():
		return nil
	case opMaths <= n.op && n.op < opAtan2:
		return n.args[:1]
	}
	return n.args[:2]
}

// within returns the type in which o works on operands that have met in t.
func (o op) within(t nd.Type) nd.Type {
	switch {
	case o >= opFloat && !o.rounds() && !t.IsFloat():
		return nd.Float32
	case t == nd.Bool && o > opNot:
		return nd.Int32
	}
	return t
}

// Computed returns the type of the values that elements of type t are read as.
func Computed(t nd.Type) nd.Type {
	if t.IsFloat() && t != nd.Float64 {
		return nd.Float32
	}
	return t
}

// meet returns the type that two computed types are promoted to. Either may be zero.
func meet(a, b nd.Type) nd.Type {
	a, b = min(a, b), max(a, b)
	if a.IsInteger() && !a.IsUnsigned() && b.IsUnsigned() {
		return max(a, min(b-nd.Uint8+nd.Int16, nd.Int64)) // the signed type that holds both
	}
	return b
}

// String is the operation's part of a kernel's name.
func (o op) String() string {
	names := [...]string{
		opInput: "copy", opIndex: "index", opConst: "fill", opConstInt: "fill", opScalar: "fill", opCast: "cast", opSelect: "where",
		opAdd: "add", opSub: "sub", opMul: "mul", opDiv: "div", opFMA: "fma", opMin: "min", opMax: "max",
	}
	switch {
	case int(o) < len(names) && names[o] != "":
		return names[o]
	case o.bitwise():
		return "bits"
	case o.compares():
		return "compare"
	}
	return "maths"
}
