package primitives

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Op is an associative operator with an identity, which is what reductions and
// scans combine elements with.
type Op[T Number] struct{ impl *operator[T] }

// operator works on a form of T of its own, which may be more exact.
type operator[T Number] struct {
	name string
	elem.Monoid
	lift  func(ptx.Val[T]) elem.Words
	lower func(elem.Words) ptx.Val[T]
}

// NewOp makes an operator. Combining identity with any x, on either side, gives x.
// [Reduce] needs combine to be commutative as well; for all else, a is always the earlier.
func NewOp[T Number](identity T, combine func(a, b ptx.Val[T]) ptx.Val[T]) Op[T] {
	if combine == nil {
		return Op[T]{}
	}
	return Op[T]{newOperator("custom", identity, combine)}
}

func newOperator[T Number](name string, identity T, combine func(a, b ptx.Val[T]) ptx.Val[T]) *operator[T] {
	return &operator[T]{name, elem.MonoidOf(identity, combine), elem.Pack[T], elem.Unpack[T]}
}

func builtIn[T Number](name string, build func() *operator[T]) Op[T] {
	type key string
	return Op[T]{kit.Cached(key(name), build)}
}

// Sum adds. Integers wrap. The floats of package dtype are added in float32, and
// each result is rounded once.
func Sum[T Number]() Op[T] { return arithmetic("sum", 0, ptx.Val[T].Add, ptx.Val[float32].Add) }

// Product multiplies, as [Sum] adds.
func Product[T Number]() Op[T] { return arithmetic("product", 1, ptx.Val[T].Mul, ptx.Val[float32].Mul) }

func arithmetic[T Number](name string, identity float32, own func(a, b ptx.Val[T]) ptx.Val[T], wide func(a, b ptx.Val[float32]) ptx.Val[float32]) Op[T] {
	return builtIn(name, func() *operator[T] {
		if !elem.IsFloat[T]() || elem.Size[T]() >= 4 {
			return newOperator(name, dtype.From[T](float64(identity)), own)
		}
		return &operator[T]{
			name:   name,
			Monoid: elem.MonoidOf(identity, wide),
			lift:   func(x ptx.Val[T]) elem.Words { return elem.Pack(ptx.Convert[float32](x)) },
			lower:  func(w elem.Words) ptx.Val[T] { return ptx.Convert[T](elem.Unpack[float32](w)) },
		}
	})
}

// Min takes the least. As with Go's min, a NaN makes the result NaN. Of no elements
// it is the greatest T, or +Inf.
func Min[T Number]() Op[T] { return extremum[T]("min", false) }

// Max takes the greatest, as [Min] does the least.
func Max[T Number]() Op[T] { return extremum[T]("max", true) }

// extremum works on ranks, in which the one wanted is the least, so it needs
// no float arithmetic and is exact on every device.
func extremum[T Number](name string, greatest bool) Op[T] {
	return builtIn(name, func() *operator[T] {
		identity := elem.Highest[T]()
		if greatest {
			identity = elem.Lowest[T]()
		}
		return &operator[T]{
			name: name,
			Monoid: elem.Monoid{
				Width:    elem.Width[T](),
				Identity: func(k *ptx.Builder) elem.Words { return elem.Rank[T](elem.Const(k, identity), greatest) },
				Combine:  elem.Least,
			},
			lift:  func(x ptx.Val[T]) elem.Words { return elem.Rank[T](elem.Pack(x), greatest) },
			lower: func(w elem.Words) ptx.Val[T] { return elem.Unpack[T](elem.Unrank[T](w, greatest)) },
		}
	})
}

func (op Op[T]) check() error {
	if op.impl == nil {
		return check.Invalid("the operator is zero, or its function is nil; use Sum, Min, Max, Product or NewOp")
	}
	return nil
}

// liftAll converts items to A, and then to the operator's own form.
func liftAll[T, A Number](op *operator[A], items []ptx.Val[T]) []elem.Words {
	return elem.Map(items, func(x ptx.Val[T]) elem.Words { return op.lift(ptx.Convert[A](x)) })
}

// kernelName names the kernel of an operation from T to A, as in "scan.sum.uint8.int32".
func kernelName[T, A Number](operation string, op *operator[A]) string {
	name := "primitives." + operation + "." + op.name + "." + elem.Name[T]()
	if elem.Name[A]() != elem.Name[T]() {
		name += "." + elem.Name[A]()
	}
	return name
}
