package ptx

import (
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Val is a value that each thread has its own copy of. As a kernel's parameter
// it is a scalar argument.
//
// A method whose name ends in C takes a Go constant in place of a Val. A method
// that makes no sense for T, such as And on floats, is a mistake in the kernel.
type Val[T Scalar] struct {
	k *Builder
	v *ir.Value
}

// Int is an index or a count.
type Int = Val[int]

// Bool is a condition.
type Bool = Val[bool]

// Const returns c as a device value.
func Const[T Scalar](k *Builder, c T) Val[T] { return Val[T]{k, k.at().Const(typeOf[T](), bitsOf(c))} }

// Int returns c as a device value.
func (k *Builder) Int(c int) Int { return Const(k, c) }

func (x *Val[T]) bind(k *Builder) {
	*x = Val[T]{k, &ir.Value{Type: typeOf[T]()}}
	k.kernel.Params = append(k.kernel.Params, &ir.Param{Kind: ir.ScalarParam, Type: x.v.Type, Value: x.v})
}

// use returns the value behind an operand.
func (x Val[T]) use() *ir.Value {
	x.k.check()
	return x.v
}

// word returns a count, a lane or a coordinate as the 32 bits that hardware takes.
func word(x Int) *ir.Value { return x.k.at().Convert(ir.U32, x.use()) }

func useAll[T Scalar](values []Val[T]) []*ir.Value {
	out := make([]*ir.Value, len(values))
	for i, x := range values {
		out[i] = x.use()
	}
	return out
}

// compute records an instruction with one result.
func compute[T Scalar](k *Builder, op ir.Op, attr ir.Attr, args ...*ir.Value) Val[T] {
	return computeAll[T](k, 1, ir.Instr{Op: op, Attr: attr, Args: args})[0]
}

// computeAll records an instruction with n results.
func computeAll[T Scalar](k *Builder, n int, in ir.Instr) []Val[T] {
	types, out := make([]ir.Type, n), make([]Val[T], n)
	for i := range types {
		types[i] = typeOf[T]()
	}
	for i, v := range k.at().Emit(in, types...) {
		out[i] = Val[T]{k, v}
	}
	return out
}

func (x Val[T]) unary(op ir.Op) Val[T]            { return compute[T](x.k, op, nil, x.use()) }
func (x Val[T]) binary(op ir.Op, y Val[T]) Val[T] { return compute[T](x.k, op, nil, x.use(), y.use()) }
func (x Val[T]) compare(op ir.Op, y Val[T]) Bool {
	return compute[bool](x.k, op, nil, x.use(), y.use())
}

// Add returns x + y.
func (x Val[T]) Add(y Val[T]) Val[T] { return x.binary(ir.OpAdd, y) }

// Sub returns x - y.
func (x Val[T]) Sub(y Val[T]) Val[T] { return x.binary(ir.OpSub, y) }

// Mul returns x * y.
func (x Val[T]) Mul(y Val[T]) Val[T] { return x.binary(ir.OpMul, y) }

// Div returns x / y.
func (x Val[T]) Div(y Val[T]) Val[T] { return x.binary(ir.OpDiv, y) }

// Rem returns x % y, of integers.
func (x Val[T]) Rem(y Val[T]) Val[T] { return x.binary(ir.OpRem, y) }

// Min returns the lesser of x and y. If only one is NaN, it returns the other.
func (x Val[T]) Min(y Val[T]) Val[T] { return x.binary(ir.OpMin, y) }

// Max returns the greater of x and y. If only one is NaN, it returns the other.
func (x Val[T]) Max(y Val[T]) Val[T] { return x.binary(ir.OpMax, y) }

// Neg returns -x.
func (x Val[T]) Neg() Val[T] { return x.unary(ir.OpNeg) }

// Abs returns x without its sign.
func (x Val[T]) Abs() Val[T] { return x.unary(ir.OpAbs) }

// And returns x & y. Both conditions have been computed: nothing short-circuits.
func (x Val[T]) And(y Val[T]) Val[T] { return x.binary(ir.OpAnd, y) }

// Or returns x | y.
func (x Val[T]) Or(y Val[T]) Val[T] { return x.binary(ir.OpOr, y) }

// Xor returns x ^ y.
func (x Val[T]) Xor(y Val[T]) Val[T] { return x.binary(ir.OpXor, y) }

// Not returns ^x of an integer, and !x of a condition.
func (x Val[T]) Not() Val[T] { return x.unary(ir.OpNot) }

// Shl returns x << n, for 0 <= n < 2³².
func (x Val[T]) Shl(n Int) Val[T] { return compute[T](x.k, ir.OpShl, nil, x.use(), word(n)) }

// Shr returns x >> n, for 0 <= n < 2³².
func (x Val[T]) Shr(n Int) Val[T] { return compute[T](x.k, ir.OpShr, nil, x.use(), word(n)) }

// Eq returns x == y, of numbers.
func (x Val[T]) Eq(y Val[T]) Bool { return x.compare(ir.OpEq, y) }

// Ne returns x != y, of numbers.
func (x Val[T]) Ne(y Val[T]) Bool { return x.compare(ir.OpNe, y) }

// Lt returns x < y.
func (x Val[T]) Lt(y Val[T]) Bool { return x.compare(ir.OpLt, y) }

// Le returns x <= y.
func (x Val[T]) Le(y Val[T]) Bool { return x.compare(ir.OpLe, y) }

// Gt returns x > y.
func (x Val[T]) Gt(y Val[T]) Bool { return y.Lt(x) }

// Ge returns x >= y.
func (x Val[T]) Ge(y Val[T]) Bool { return y.Le(x) }

// Select returns yes where cond holds, and no elsewhere.
func Select[T Scalar](cond Bool, yes, no Val[T]) Val[T] {
	return compute[T](cond.k, ir.OpSelect, nil, cond.use(), yes.use(), no.use())
}

// Convert returns x's value as a To. Integers wrap, as in Go. A float rounds to
// nearest even; the 8-bit floats saturate, and the others overflow to infinity.
// A float becomes an integer by dropping its fraction and saturating; what NaN
// becomes is unspecified.
func Convert[To, From dtype.Number](x Val[From]) Val[To] {
	return Val[To]{x.k, x.k.at().Convert(typeOf[To](), x.use())}
}

// Bitcast returns x's bits as a To, which has the same size. Neither may be int.
func Bitcast[To, From dtype.Number](x Val[From]) Val[To] {
	return Val[To]{x.k, x.k.at().Bitcast(typeOf[To](), x.use())}
}
