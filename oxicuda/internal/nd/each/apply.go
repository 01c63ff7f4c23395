package each

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// apply promotes an operation's arguments, and builds it.
func apply(o op, args ...Value) Value {
	var cond ptx.Bool
	if o == opSelect {
		cond, args = args[0].Bool(), args[1:]
	}
	var t nd.Type
	for _, x := range args {
		t = meet(t, x.typ)
	}
	t = o.within(t)
	var v [3]Value
	for i, x := range args {
		v[i] = x.Cast(t)
	}
	var result Value
	switch v[0].val.(type) {
	case ptx.Val[int32]:
		result = onIntegers(o, cond, unwrap[int32](v))
	case ptx.Val[uint32]:
		result = onIntegers(o, cond, unwrap[uint32](v))
	case ptx.Val[int64]:
		result = onIntegers(o, cond, unwrap[int64](v))
	case ptx.Val[uint64]:
		result = onIntegers(o, cond, unwrap[uint64](v))
	case ptx.Val[float32]:
		result = onFloats(o, cond, unwrap[float32](v))
	case ptx.Val[float64]:
		result = onFloats(o, cond, unwrap[float64](v))
	default:
		result = onAny(o, cond, unwrap[bool](v))
	}
	if result.typ == nd.Bool {
		return result
	}
	if result.typ = t; o == opSelect {
		return result
	}
	return result.wrapped()
}

func unwrap[T ptx.Scalar](values [3]Value) (v [3]ptx.Val[T]) {
	for i, x := range values {
		v[i], _ = x.val.(ptx.Val[T]) // one that is absent stays zero
	}
	return v
}

// onAny, like the two below, leaves it to apply to give a number its type.
func onAny[T ptx.Scalar](o op, cond ptx.Bool, v [3]ptx.Val[T]) Value {
	type val = ptx.Val[T]
	switch x, y := v[0], v[1]; {
	case o == opSelect:
		return Value{val: ptx.Select(cond, x, y)}
	case o.compares():
		return FromBool([...]func(val, val) ptx.Bool{opEq: val.Eq, opNe: val.Ne, opLt: val.Lt, opLe: val.Le}[o](x, y))
	case o == opNot || o == opNeg || o == opAbs:
		return Value{val: [...]func(val) val{opNot: val.Not, opNeg: val.Neg, opAbs: val.Abs}[o](x)}
	default:
		return Value{val: [...]func(val, val) val{
			opAnd: val.And, opOr: val.Or, opXor: val.Xor, opAdd: val.Add, opSub: val.Sub,
			opMul: val.Mul, opDiv: val.Div, opRem: val.Rem, opMin: val.Min, opMax: val.Max,
		}[o](x, y)}
	}
}

func onIntegers[T int32 | uint32 | int64 | uint64](o op, cond ptx.Bool, v [3]ptx.Val[T]) Value {
	x, y := v[0], v[1]
	count := func() ptx.Int {
		return ptx.Convert[int](ptx.Select(y.LtC(0), ptx.Const[T](x.Builder(), 64), y.MinC(64)))
	}
	switch {
	case o.rounds(), o == opAbs && ^T(0) > 0:
		return Value{val: x}
	case o == opIsNaN, o == opIsInf:
		return FromBool(ptx.Const(x.Builder(), false))
	case o == opShl:
		return Value{val: x.Shl(count())}
	case o == opShr:
		return Value{val: x.Shr(count())}
	case o == opFMA:
		return Value{val: x.Mul(y).Add(v[2])}
	case o == opPow:
		return Value{val: power(x, y)}
	}
	return onAny(o, cond, v)
}

// power raises by squaring.
func power[T int32 | uint32 | int64 | uint64](x, y ptx.Val[T]) ptx.Val[T] {
	k := x.Builder()
	zero, one := ptx.Const[T](k, 0), ptx.Const[T](k, 1)
	product, square, rest := ptx.NewVar(one), ptx.NewVar(x), ptx.NewVar(ptx.Select(y.LtC(0), y.AndC(1), y))
	for range k.While(func() ptx.Bool { return rest.Get().NeC(0) }) {
		product.Set(product.Get().Mul(ptx.Select(rest.Get().AndC(1).NeC(0), square.Get(), one)))
		square.Set(square.Get().Mul(square.Get()))
		rest.Set(rest.Get().ShrC(1))
	}
	return ptx.Select(y.LtC(0).And(x.NeC(1)).And(x.NeC(^T(0))), zero, product.Get())
}

func onFloats[T float32 | float64](o op, cond ptx.Bool, v [3]ptx.Val[T]) Value {
	x, y := v[0], v[1]
	switch o {
	case opFloat:
		return Value{val: x}
	case opIsNaN:
		return FromBool(ptx.IsNaN(x))
	case opIsInf:
		return FromBool(ptx.IsInf(x, 0))
	case opMin:
		return Value{val: ptx.Select(x.Le(y).Or(ptx.IsNaN(x)), x, y)}
	case opMax:
		return Value{val: ptx.Select(x.Ge(y).Or(ptx.IsNaN(x)), x, y)}
	case opFMA:
		return Value{val: ptx.FMA(x, y, v[2])}
	case opRem:
		return Value{val: ptx.Mod(x, y)}
	case opPow:
		return Value{val: ptx.Pow(x, y)}
	case opQuickExp:
		o = opExp
	case opQuickDiv:
		o = opDiv
	case opQuickErfc:
		o = opErfc
	}
	if o >= opMaths {
		return Value{val: maths(o, x, y)}
	}
	return onAny(o, cond, v)
}
