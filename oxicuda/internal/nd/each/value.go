package each

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Value is a [ptx.Val] whose type is settled as its kernel is built. Its methods are
// those of [Expr], with the same rules; [Expr.Of] gives it the rest.
type Value struct {
	typ nd.Type
	val interface{ Builder() *ptx.Builder } // a narrow integer is extended to 32 bits
}

// Word is 32 bits of a value.
type Word = ptx.Val[uint32]

// FromBool returns a condition as a Value.
func FromBool(x ptx.Bool) Value { return Value{nd.Bool, x} }

// FromFloat32 returns a float as a Value.
func FromFloat32(x ptx.Val[float32]) Value { return Value{nd.Float32, x} }

// FromInt returns an index as a Value of type t.
func FromInt(t nd.Type, x ptx.Int) Value {
	if t.Size() == 8 {
		return Value{nd.Int64, ptx.Convert[int64](x)}.Cast(t)
	}
	return Value{nd.Int32, ptx.Convert[int32](x)}.Cast(t)
}

// Number returns a constant of type t.
func Number(k *ptx.Builder, t nd.Type, c float64) Value {
	switch {
	case t == nd.Float64:
		return Value{t, ptx.Const(k, c)}
	case t.IsFloat():
		return FromFloat32(ptx.Const(k, float32(c))).Cast(t)
	case t == nd.Bool:
		return FromBool(ptx.Const(k, c != 0))
	case c >= 1<<63:
		return Integer(k, t, int64(uint64(c)))
	}
	return Integer(k, t, int64(c))
}

// Integer is Number for an integer, which wraps to t's width.
func Integer(k *ptx.Builder, t nd.Type, c int64) Value {
	switch {
	case !t.IsInteger():
		return Number(k, t, float64(c))
	case t.Size() == 8:
		return Value{nd.Int64, ptx.Const(k, c)}.Cast(t)
	}
	return Value{nd.Int32, ptx.Const(k, int32(c))}.Cast(t)
}

// Type is x's type, which is never a float of fewer than 32 bits.
func (x Value) Type() nd.Type { return x.typ }

// Builder returns the builder that x came from.
func (x Value) Builder() *ptx.Builder { return x.val.Builder() }

// Bool returns whether x is true, or not zero.
func (x Value) Bool() ptx.Bool {
	if x.typ != nd.Bool {
		x = x.Ne(Integer(x.Builder(), x.typ, 0))
	}
	return x.val.(ptx.Bool)
}

// Int returns x as an index. It wraps if it is too large for one.
func (x Value) Int() ptx.Int { return convert[int](x) }

// Float32 returns x as a float32.
func (x Value) Float32() ptx.Val[float32] { return convert[float32](x) }

func convert[T dtype.Number](x Value) ptx.Val[T] {
	switch v := x.val.(type) {
	case ptx.Val[T]:
		return v
	case ptx.Val[int32]:
		return ptx.Convert[T](v)
	case ptx.Val[uint32]:
		return ptx.Convert[T](v)
	case ptx.Val[int64]:
		return ptx.Convert[T](v)
	case ptx.Val[uint64]:
		return ptx.Convert[T](v)
	case ptx.Val[float32]:
		return ptx.Convert[T](v)
	case ptx.Val[float64]:
		return ptx.Convert[T](v)
	}
	k := x.Builder()
	return ptx.Convert[T](ptx.Select(x.Bool(), ptx.Const[int32](k, 1), ptx.Const[int32](k, 0)))
}

// Cast converts x as [ptx.Convert] does, but a float reaches a narrow integer through
// int32, and so wraps. A narrow float is rounded, and is then a float32 again.
func (x Value) Cast(t nd.Type) Value {
	switch t {
	case x.typ:
		return x
	case nd.Bool:
		return FromBool(x.Bool())
	case nd.Int8, nd.Int16, nd.Int32:
		return Value{t, convert[int32](x)}.wrapped()
	case nd.Uint8, nd.Uint16:
		return Value{t, ptx.Convert[uint32](convert[int32](x))}.wrapped()
	case nd.Uint32:
		return Value{t, convert[uint32](x)}
	case nd.Int64:
		return Value{t, convert[int64](x)}
	case nd.Uint64:
		return Value{t, convert[uint64](x)}
	case nd.Float32:
		return Value{t, convert[float32](x)}
	case nd.Float64:
		return Value{t, convert[float64](x)}
	case nd.Float16:
		return fromFloat(convert[dtype.Float16](x))
	case nd.BFloat16:
		return fromFloat(convert[dtype.BFloat16](x))
	}
	return fromByte(t, toByte(t, x))
}

func fromFloat[T dtype.Float](x ptx.Val[T]) Value { return FromFloat32(ptx.Convert[float32](x)) }

// wrapped cuts a narrow integer to its width.
func (x Value) wrapped() Value {
	switch spare := 32 - 8*x.typ.Size(); x.typ {
	case nd.Int8, nd.Int16:
		x.val = convert[int32](x).ShlC(spare).ShrC(spare)
	case nd.Uint8, nd.Uint16:
		x.val = convert[uint32](x).AndC(1<<(32-spare) - 1)
	}
	return x
}

// Words returns the bits of x: one word, or the low and the high of a 64-bit type.
func (x Value) Words() []Word {
	switch x.typ {
	case nd.Float32:
		return []Word{ptx.Bitcast[uint32](x.Float32())}
	case nd.Int64, nd.Uint64, nd.Float64:
		bits := toLong(x.typ, x)
		return []Word{ptx.Convert[uint32](bits), ptx.Convert[uint32](bits.ShrC(32))}
	}
	return []Word{convert[uint32](x)}
}

// FromWords is the reverse of [Value.Words].
func FromWords(t nd.Type, words ...Word) Value {
	if len(words) == 2 {
		return fromLong(t, ptx.Convert[uint64](words[1]).ShlC(32).Or(ptx.Convert[uint64](words[0])))
	}
	return fromWord(Computed(t), words[0])
}

// Move returns x after f has moved each of its words, as a shuffle does.
func (x Value) Move(f func(Word) Word) Value {
	words := x.Words()
	for i, w := range words {
		words[i] = f(w)
	}
	return FromWords(x.typ, words...)
}

// Select returns yes where cond holds, and no elsewhere.
func Select(cond ptx.Bool, yes, no Value) Value { return apply(opSelect, FromBool(cond), yes, no) }

// Add returns x + y.
func (x Value) Add(y Value) Value { return apply(opAdd, x, y) }

// Sub returns x - y.
func (x Value) Sub(y Value) Value { return apply(opSub, x, y) }

// Mul returns x·y.
func (x Value) Mul(y Value) Value { return apply(opMul, x, y) }

// Div returns x/y.
func (x Value) Div(y Value) Value { return apply(opDiv, x, y) }

// Min returns the lesser, or NaN if either is.
func (x Value) Min(y Value) Value { return apply(opMin, x, y) }

// Max returns the greater, or NaN if either is.
func (x Value) Max(y Value) Value { return apply(opMax, x, y) }

// Eq returns x == y.
func (x Value) Eq(y Value) Value { return apply(opEq, x, y) }

// Ne returns x != y.
func (x Value) Ne(y Value) Value { return apply(opNe, x, y) }

// Lt returns x < y.
func (x Value) Lt(y Value) Value { return apply(opLt, x, y) }

// Le returns x ≤ y.
func (x Value) Le(y Value) Value { return apply(opLe, x, y) }

// IsNaN returns whether x is not a number.
func (x Value) IsNaN() Value { return apply(opIsNaN, x) }

// Var is a [ptx.Var] that holds a Value.
type Var struct {
	get func() Value
	set func(Value)
}

// NewVar makes a variable of first's type that holds it.
func NewVar(first Value) Var {
	switch v := first.val.(type) {
	case ptx.Val[int32]:
		return newVar(first.typ, v)
	case ptx.Val[uint32]:
		return newVar(first.typ, v)
	case ptx.Val[int64]:
		return newVar(first.typ, v)
	case ptx.Val[uint64]:
		return newVar(first.typ, v)
	case ptx.Val[float32]:
		return newVar(first.typ, v)
	case ptx.Val[float64]:
		return newVar(first.typ, v)
	}
	return newVar(nd.Bool, first.Bool())
}

func newVar[T ptx.Scalar](t nd.Type, first ptx.Val[T]) Var {
	v := ptx.NewVar(first)
	return Var{func() Value { return Value{t, v.Get()} }, func(x Value) { v.Set(x.Cast(t).val.(ptx.Val[T])) }}
}

// Get returns what the variable holds now.
func (v Var) Get() Value { return v.get() }

// Set casts x to the variable's type, and stores it.
func (v Var) Set(x Value) { v.set(x) }
