package kerneltest_test

import (
	"math"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

type expr[T ptx.Scalar] struct {
	build func(*tracer) ptx.Val[T]
	eval  func(*machine) T
}

// operator is a function of two operands, on the device and in Go.
type operator[T, R ptx.Scalar] struct {
	device func(x, y ptx.Val[T]) ptx.Val[R]
	host   func(x, y T) R
}

func remOp[T dtype.Integer]() operator[T, T] {
	return operator[T, T]{ptx.Val[T].Rem, func(x, y T) T { return x % y }}
}

func andOp[T dtype.Integer]() operator[T, T] {
	return operator[T, T]{ptx.Val[T].And, func(x, y T) T { return x & y }}
}

func combine[T, R ptx.Scalar](x, y expr[T], op operator[T, R]) expr[R] {
	return expr[R]{
		func(b *tracer) ptx.Val[R] { return op.device(x.build(b), y.build(b)) },
		func(m *machine) R { return op.host(x.eval(m), y.eval(m)) },
	}
}

func mapExpr[T, R ptx.Scalar](x expr[T], device func(ptx.Val[T]) ptx.Val[R], host func(T) R) expr[R] {
	return expr[R]{func(b *tracer) ptx.Val[R] { return device(x.build(b)) }, func(m *machine) R { return host(x.eval(m)) }}
}

func constant[T ptx.Scalar](c T) expr[T] {
	return expr[T]{func(b *tracer) ptx.Val[T] { return ptx.Const(b.Builder, c) }, func(*machine) T { return c }}
}

func withConstant[T ptx.Scalar](x expr[T], c T, op operator[T, T]) expr[T] {
	return combine(x, constant(c), op)
}

func convertExpr[To, From dtype.Number](x expr[From]) expr[To] {
	return mapExpr(x, ptx.Convert[To, From], converted[To, From])
}

func choice[T ptx.Scalar](cond expr[bool], yes, no expr[T]) expr[T] {
	return expr[T]{
		func(b *tracer) ptx.Val[T] { return ptx.Select(cond.build(b), yes.build(b), no.build(b)) },
		func(m *machine) T { return either(cond.eval(m), yes, no).eval(m) },
	}
}

func named[T ptx.Scalar](n name) expr[T] {
	return expr[T]{
		func(b *tracer) ptx.Val[T] {
			if n.mutable {
				return lookUp[ptx.Var[T]](b.names, n.id).Get()
			}
			return lookUp[ptx.Val[T]](b.names, n.id)
		},
		func(m *machine) T { return lookUp[T](m.names, n.id) },
	}
}

func threadExpr() expr[int] {
	return expr[int]{func(b *tracer) ptx.Int { return b.GlobalIdx().X }, func(m *machine) int { return m.thread }}
}

// load reads the input at an index whose parts are far out of range.
func (g *generator) load(depth int) expr[int32] {
	x, y := withConstant(integer[int](g, depth), 15, andOp[int]()), withConstant(integer[int](g, depth), 16, remOp[int]())
	a, c, scale := g.IntN(2001)-1000, g.IntN(2001)-1000, pick(g, -4, 1, 2, 8)
	rest := inputLen/2 - a*scale + c
	index := combine(x, y, operator[int, int]{
		func(x, y ptx.Int) ptx.Int { return x.AddC(a).MulC(scale).Sub(y.AddC(c)).AddC(rest) },
		func(x, y int) int { return (x+a)*scale - (y + c) + rest },
	})
	return expr[int32]{
		func(b *tracer) ptx.Val[int32] { return b.in.At(index.build(b)) },
		func(m *machine) int32 { return m.in[index.eval(m)] },
	}
}

// integer returns an expression that wraps freely, unless it is an int. That
// must not overflow 32 bits, so whatever could grow quickly is cut down.
func integer[T dtype.Integer](g *generator, depth int) expr[T] {
	type val = ptx.Val[T]
	_, isIndex := any(T(0)).(int)
	tame := func(x expr[T]) expr[T] {
		if isIndex {
			return pick(g, withConstant(x, 127, remOp[T]()), withConstant(x, 64, remOp[T]()), withConstant(x, 127, andOp[T]()))
		}
		return x
	}
	some := T(pick(g, 0, 1, 1, 2, 3, 4, 8, 16, -1, -2, -8, 37, either(isIndex, -5, math.MinInt32), either(isIndex, 5, math.MaxInt32)))
	if depth == 0 {
		if n, ok := pickName[T](g, false); ok && g.IntN(4) > 0 {
			return either(isIndex && n.mutable, clamped(named[T](n)), named[T](n))
		}
		return pick(g, constant(some), convertExpr[T](threadExpr()))
	}
	x, y := integer[T](g, depth-1), pick(g, integer[T](g, depth-1), constant(some))
	switch g.IntN(16) {
	case 0:
		return tame(convertExpr[T](g.load(depth - 1)))
	case 1:
		return pick(g, convertExpr[T](integer[int8](g, depth-1)), convertExpr[T](integer[int](g, depth-1)))
	case 2:
		return choice(g.condition(depth-1), x, y)
	case 3, 4:
		return withConstant(x, pick[T](g, 1, 2, 3, 4, 8, 32), pick(g, remOp[T](), operator[T, T]{val.Div, func(x, y T) T { return x / y }}))
	case 5:
		n := pick(g, 0, 1, 3, 31, 32, 70)
		return mapExpr(x, func(x val) val { return x.ShrC(n) }, func(x T) T { return x >> n })
	case 6:
		n := pick(g, 0, 1, 2, either(isIndex, 3, 31))
		return mapExpr(tame(x), func(x val) val { return x.ShlC(n) }, func(x T) T { return x << n })
	case 7:
		return pick(g, mapExpr(x, val.Neg, func(x T) T { return -x }), mapExpr(x, val.Not, func(x T) T { return ^x }))
	case 8, 9:
		return combine(clamped(x), pick(g, constant(some), tame(y)), operator[T, T]{val.Mul, func(x, y T) T { return x * y }})
	}
	if g.IntN(3) == 0 {
		x, y = y, x
	}
	add, sub := operator[T, T]{val.Add, func(x, y T) T { return x + y }}, operator[T, T]{val.Sub, func(x, y T) T { return x - y }}
	return combine(x, y, pick(g, add, add, add, sub, sub, andOp[T](),
		operator[T, T]{val.Or, func(x, y T) T { return x | y }}, operator[T, T]{val.Xor, func(x, y T) T { return x ^ y }},
		operator[T, T]{val.Min, func(x, y T) T { return min(x, y) }}, operator[T, T]{val.Max, func(x, y T) T { return max(x, y) }}))
}

// clamped bounds an int, and keeps what is known of its sign.
func clamped[T dtype.Integer](x expr[T]) expr[T] {
	if _, isIndex := any(T(0)).(int); isIndex {
		return withConstant(x, number[T](4093), remOp[T]())
	}
	return x
}

// float returns an expression whose value is finite and not subnormal, as some devices promise no more.
//
// Floats decide branches and are hashed into the results, so no error can be allowed
// for. Without FeatureIEEE a device may fuse or reorder operations, so there the
// leaves are small enough that nothing rounds; TestRandomFloats covers rounding.
func (g *generator) float(depth int) expr[float32] {
	type val = ptx.Val[float32]
	if depth == 0 {
		leaf := func(x expr[int16]) expr[float32] {
			return convertExpr[float32](either(g.ieee, x, withConstant(x, 32, remOp[int16]())))
		}
		if n, ok := pickName[float32](g, false); ok && g.IntN(2) == 0 {
			return leaf(convertExpr[int16](named[float32](n)))
		}
		fixed := pick[float32](g, 0, 1, -1, either[float32](g.ieee, 0.1, 0.125), 2, either[float32](g.ieee, -3.3, -3.25))
		return pick(g, constant(fixed), leaf(convertExpr[int16](integer[int8](g, 1))))
	}
	x, y := g.float(depth-1), g.float(depth-1)
	if g.IntN(6) == 0 {
		return choice(g.condition(depth-1), x, mapExpr(y, val.Neg, func(x float32) float32 { return -x }))
	}
	return combine(x, y, pick(g,
		operator[float32, float32]{val.Add, func(x, y float32) float32 { return x + y }},
		operator[float32, float32]{val.Sub, func(x, y float32) float32 { return x - y }},
		operator[float32, float32]{val.Mul, func(x, y float32) float32 { return x * y }}))
}

func comparison[T int | int8 | uint32 | float32](g *generator, x, y expr[T]) expr[bool] {
	return combine(x, y, pick(g,
		operator[T, bool]{ptx.Val[T].Lt, func(x, y T) bool { return x < y }},
		operator[T, bool]{ptx.Val[T].Ge, func(x, y T) bool { return x >= y }},
		operator[T, bool]{ptx.Val[T].Ne, func(x, y T) bool { return x != y }}))
}

func (g *generator) condition(depth int) expr[bool] {
	if depth == 0 {
		if n, ok := pickName[bool](g, false); ok {
			return named[bool](n)
		}
		return pick(g, constant(g.IntN(2) == 0), comparison(g, threadExpr(), constant(g.IntN(32))))
	}
	switch depth--; g.IntN(8) {
	case 0:
		return mapExpr(g.condition(depth), ptx.Bool.Not, func(x bool) bool { return !x })
	case 1:
		return choice(g.condition(depth), g.condition(depth), g.condition(depth))
	case 2:
		return comparison(g, g.float(depth), g.float(depth))
	case 3:
		return comparison(g, integer[int8](g, depth), integer[int8](g, depth))
	case 4:
		return comparison(g, integer[uint32](g, depth), integer[uint32](g, depth))
	}
	return comparison(g, integer[int](g, depth), integer[int](g, depth))
}

func wordOf[T dtype.Integer](g *generator) expr[uint32] { return convertExpr[uint32](integer[T](g, 3)) }

func floatWord(g *generator) expr[uint32] {
	bits := mapExpr(g.float(2), ptx.Bitcast[uint32, float32], math.Float32bits)
	if g.nonFinite {
		return bits
	}
	const negativeZero = 1 << 31
	return mapExpr(bits, func(x ptx.Val[uint32]) ptx.Val[uint32] { return ptx.Select(x.EqC(negativeZero), x.AndC(0), x) },
		func(x uint32) uint32 { return either(x == negativeZero, 0, x) })
}
