// Package each computes expressions of the elements of arrays, each in one kernel.
//
//	var swiglu = each.X.Mul(each.X.Sigmoid()).Mul(each.Y)
//
//	err := each.Run(s, out, swiglu, gate, up)
//	err = each.RunWith(s, y, each.X.Mul(each.Scalar(0)).Add(each.Y), []float64{alpha}, x, y)
//
// An [Expr] names no types: it takes them from the arrays that it runs on. Floats of
// fewer than 32 bits are read as float32, and stay so until they are cast or stored.
// Operands of different types meet in the wider, and any float is wider than any
// integer. Integers wrap at their own width. Arithmetic takes a bool as an int32,
// and the maths functions take an integer as a float32. A result is cast to its output's type.
//
// Packages with kernels of their own build them from [Value] and [Buffer], and can
// put an expression inside with [Compile].
package each

import (
	"math"
	"unique"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Expr is a formula for one element. Those that were built alike are equal, and share
// their kernels; a part that appears twice is computed once.
type Expr struct{ node unique.Handle[node] }

type node struct {
	args [3]Expr
	bits uint64 // a leaf's number or value
	op   op
	typ  nd.Type // of a cast, or of a constant or a scalar once that is settled
}

func (n node) expr() Expr { return Expr{unique.Make(n)} }

func (o op) of(args ...Expr) Expr {
	n := node{op: o}
	copy(n.args[:], args)
	return n.expr()
}

// The first three inputs.
var (
	X = In(0)
	Y = In(1)
	Z = In(2)
)

// In is the element of input i.
func In(i int) Expr { return node{op: opInput, bits: uint64(i)}.expr() }

// Const is a number that is compiled into the kernel, so it should not vary from call
// to call. It takes the type of what it meets, but a fraction makes integers float32.
func Const(c float64) Expr { return node{op: opConst, bits: math.Float64bits(c)}.expr() }

// ConstInt is Const for integers that a float64 cannot hold.
func ConstInt(c int64) Expr { return node{op: opConstInt, bits: uint64(c)}.expr() }

// Scalar is number i of those that a call gives. It takes the type of what it meets.
// If that is an integer type, a call with a fraction is refused: cast the integers first.
func Scalar(i int) Expr { return node{op: opScalar, bits: uint64(i)}.expr() }

// Index is the element's index along a dimension of the output, as an int32. A
// negative dimension counts from the end.
func Index(dim int) Expr { return node{op: opIndex, bits: uint64(dim)}.expr() }

// Position is the element's row-major place in the output, as an int32.
var Position = Index(AllDims)

// AllDims stands for [Position] among [Program.Indices].
const AllDims = math.MaxInt32

// Where is yes if cond is true or not zero, and otherwise no.
func Where(cond, yes, no Expr) Expr { return opSelect.of(cond, yes, no) }

// Cast converts x as [Value.Cast] does.
func (x Expr) Cast(t nd.Type) Expr { return node{op: opCast, args: [3]Expr{x}, typ: t}.expr() }

// Add is x + y.
func (x Expr) Add(y Expr) Expr { return opAdd.of(x, y) }

// Sub is x - y.
func (x Expr) Sub(y Expr) Expr { return opSub.of(x, y) }

// Mul is x·y.
func (x Expr) Mul(y Expr) Expr { return opMul.of(x, y) }

// Div is x/y. That of integers drops its fraction, and is unspecified if y is zero.
func (x Expr) Div(y Expr) Expr { return opDiv.of(x, y) }

// FMA is x·y + z, rounded once.
func (x Expr) FMA(y, z Expr) Expr { return opFMA.of(x, y, z) }

// Rem is the remainder that has the sign of x, as C's fmod and % do.
func (x Expr) Rem(y Expr) Expr { return opRem.of(x, y) }

// Mod is the remainder that has the sign of y, as Python's % does.
func (x Expr) Mod(y Expr) Expr {
	r := x.Rem(y)
	return Where(x.roundedUp(y), r.Add(y), r)
}

// FloorDiv is x/y rounded down, as Python's // is.
func (x Expr) FloorDiv(y Expr) Expr {
	q := Where(y.EqC(0), x, x.Sub(x.Rem(y))).Div(y).RoundToEven()
	return Where(x.roundedUp(y), q.SubC(1), q)
}

// roundedUp is whether x/y grows when it drops its fraction.
func (x Expr) roundedUp(y Expr) Expr {
	r := x.Rem(y)
	return r.LtC(0).And(y.GtC(0)).Or(r.GtC(0).And(y.LtC(0)))
}

// Pow is x to the power y. That of integers is exact; for a negative y it drops its fraction.
func (x Expr) Pow(y Expr) Expr { return opPow.of(x, y) }

// PowC is Pow by a constant.
func (x Expr) PowC(c float64) Expr {
	switch c {
	case 1:
		return x
	case 2:
		return x.Square()
	case 3:
		return x.Square().Mul(x)
	case 0.5:
		return x.Sqrt()
	}
	return x.Pow(Const(c))
}

// Square is x·x.
func (x Expr) Square() Expr { return x.Mul(x) }

// Recip is 1/x, as a float.
func (x Expr) Recip() Expr { return Const(1).Div(x.Float()) }

// Min is the lesser, or NaN if either is.
func (x Expr) Min(y Expr) Expr { return opMin.of(x, y) }

// Max is the greater, or NaN if either is.
func (x Expr) Max(y Expr) Expr { return opMax.of(x, y) }

// Clamp keeps x from lo to hi. If they cross it is hi.
func (x Expr) Clamp(lo, hi Expr) Expr { return x.Max(lo).Min(hi) }

// Sign is -1 below zero, 1 above it, and otherwise x.
func (x Expr) Sign() Expr { return Where(x.GtC(0), Const(1), Where(x.LtC(0), Const(-1), x)) }

// IsNaN is whether x is not a number.
func (x Expr) IsNaN() Expr { return opIsNaN.of(x) }

// IsInf is whether x is either infinity.
func (x Expr) IsInf() Expr { return opIsInf.of(x) }

// IsFinite is whether x is neither NaN nor infinite.
func (x Expr) IsFinite() Expr { return x.IsNaN().Or(x.IsInf()).Not() }

// Gt is x > y.
func (x Expr) Gt(y Expr) Expr { return y.Lt(x) }

// Ge is x ≥ y.
func (x Expr) Ge(y Expr) Expr { return y.Le(x) }

// Eq is x == y.
func (x Expr) Eq(y Expr) Expr { return opEq.of(x, y) }

// Ne is x != y.
func (x Expr) Ne(y Expr) Expr { return opNe.of(x, y) }

// Lt is x < y.
func (x Expr) Lt(y Expr) Expr { return opLt.of(x, y) }

// Le is x ≤ y.
func (x Expr) Le(y Expr) Expr { return opLe.of(x, y) }

// And is x & y, of bools or integers.
func (x Expr) And(y Expr) Expr { return opAnd.of(x, y) }

// Or is x | y.
func (x Expr) Or(y Expr) Expr { return opOr.of(x, y) }

// Xor is x ^ y.
func (x Expr) Xor(y Expr) Expr { return opXor.of(x, y) }

// Shl is x << y.
func (x Expr) Shl(y Expr) Expr { return opShl.of(x, y) }

// Shr is x >> y.
func (x Expr) Shr(y Expr) Expr { return opShr.of(x, y) }

// Not is !x of a bool, and ^x of an integer.
func (x Expr) Not() Expr { return opNot.of(x) }

// Neg is -x.
func (x Expr) Neg() Expr { return opNeg.of(x) }

// Abs is x without its sign.
func (x Expr) Abs() Expr { return opAbs.of(x) }

// Float is x if that is a float, and otherwise x as a float32.
func (x Expr) Float() Expr { return opFloat.of(x) }

// AddC is Add with a [Const].
func (x Expr) AddC(c float64) Expr { return x.Add(Const(c)) }

// SubC is Sub with a [Const].
func (x Expr) SubC(c float64) Expr { return x.Sub(Const(c)) }

// MulC is Mul with a [Const].
func (x Expr) MulC(c float64) Expr { return x.Mul(Const(c)) }

// DivC is Div with a [Const].
func (x Expr) DivC(c float64) Expr { return x.Div(Const(c)) }

// MinC is Min with a [Const].
func (x Expr) MinC(c float64) Expr { return x.Min(Const(c)) }

// MaxC is Max with a [Const].
func (x Expr) MaxC(c float64) Expr { return x.Max(Const(c)) }

// EqC is Eq with a [Const].
func (x Expr) EqC(c float64) Expr { return x.Eq(Const(c)) }

// NeC is Ne with a [Const].
func (x Expr) NeC(c float64) Expr { return x.Ne(Const(c)) }

// LtC is Lt with a [Const].
func (x Expr) LtC(c float64) Expr { return x.Lt(Const(c)) }

// LeC is Le with a [Const].
func (x Expr) LeC(c float64) Expr { return x.Le(Const(c)) }

// GtC is Gt with a [Const].
func (x Expr) GtC(c float64) Expr { return x.Gt(Const(c)) }

// GeC is Ge with a [Const].
func (x Expr) GeC(c float64) Expr { return x.Ge(Const(c)) }
