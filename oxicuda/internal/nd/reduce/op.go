package reduce

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Op is a way to combine elements. Sums and products have at least 32 bits, and are
// floats or have 64 bits if the elements or the output do. A NaN makes the result NaN.
type Op uint8

// The operations. Those that find a position count it in row-major order over the
// reduced dimensions, prefer a NaN to any number, and refuse to choose among no elements.
const (
	Sum  Op = iota + 1
	Mean    // of integers into an integer, it drops its fraction
	Product
	Max // of no elements, -Inf, or the least number where there is none
	Min
	Any
	All
	L1 // the sum of magnitudes
	L2 // the root of SumSquares
	SumSquares
	LogSumExp
	ArgMax // the first of equals
	ArgMin
	LastArgMax
	LastArgMin
)

var names = [...]string{"", "sum", "mean", "product", "max", "min", "any", "all", "l1", "l2", "sumsquares", "logsumexp", "argmax", "argmin", "lastargmax", "lastargmin"}

func (op Op) String() string {
	if op < Sum || op > LastArgMin {
		return "unknown reduction"
	}
	return names[op]
}

func (op Op) finds() bool  { return op >= ArgMax }
func (op Op) rises() bool  { return op == Max || op == ArgMax || op == LastArgMax || op == LogSumExp }
func (op Op) falls() bool  { return op == Min || op == ArgMin || op == LastArgMin }
func (op Op) latest() bool { return op >= LastArgMax }

// state is what is known of some elements: one value, or with a second the best and
// its position, or the greatest and the sum of exponentials relative to it.
type state []each.Value

// fold is an operation with the types of its state.
type fold struct {
	op            Op
	first, second nd.Type
	finite        bool // the device has no infinities
}

func newFold(s *driver.Stream, op Op, in, out nd.Type) fold {
	f := fold{op: op, first: in, finite: !s.Context().Device().Features.Has(ptx.FeatureNonFinite)}
	switch real := op == L2 || op == LogSumExp; {
	case op == Any || op == All:
		f.first = nd.Uint32
	case op != LogSumExp && (op.rises() || op.falls()):
		if in == nd.Bool {
			f.first = nd.Uint8
		}
	case out == nd.Float64, real && in.Size() == 8:
		f.first = nd.Float64
	case in.IsFloat():
	case real || out.IsFloat():
		f.first = nd.Float32
	case out.Size() == 8 && in.Size() < 8:
		f.first = nd.Int64
	case in.Size() < 4:
		f.first = nd.Int32
	}
	if op.finds() {
		f.second = nd.Int32
	} else if op == LogSumExp {
		f.second = f.first
	}
	return f
}

func (f fold) types() []nd.Type {
	if f.second == 0 {
		return []nd.Type{f.first}
	}
	return []nd.Type{f.first, f.second}
}

func (f fold) needs() ptx.Feature { return f.first.Needs() | f.second.Needs() }

func supports(s *driver.Stream, needs ptx.Feature) error {
	if lacks := needs &^ s.Context().Device().Features; lacks != 0 {
		return nd.Unsupported("the device has no %v; use 32-bit types", lacks)
	}
	return nil
}

// result returns the type that finish gives.
func (f fold) result() nd.Type {
	if f.op.finds() {
		return f.second
	}
	return f.first
}

// identity returns the state of no elements.
func (f fold) identity(k *ptx.Builder) state {
	first := each.Integer(k, f.first, 0)
	switch {
	case f.op == Product || f.op == All:
		first = each.Integer(k, f.first, 1)
	case f.op.rises() || f.op.falls():
		first = f.extreme(k, f.first, f.op.falls())
	}
	switch {
	case f.op.finds():
		return state{first, f.extreme(k, f.second, !f.op.latest())}
	case f.op == LogSumExp:
		return state{first, each.Integer(k, f.second, 0)}
	}
	return state{first}
}

// extreme returns the greatest value of a type, or the least.
func (f fold) extreme(k *ptx.Builder, t nd.Type, greatest bool) each.Value {
	if t.IsFloat() {
		x := math.Inf(1)
		if f.finite {
			x = math.MaxFloat32
		}
		if !greatest {
			x = -x
		}
		return each.Number(k, t, x)
	}
	least := int64(-1) << (8*t.Size() - 1)
	if t.IsUnsigned() {
		least = 0
	}
	if greatest {
		return each.Integer(k, t, ^least)
	}
	return each.Integer(k, t, least)
}

// start returns the state of one element. Only an operation that finds reads its position.
func (f fold) start(x each.Value, position ptx.Int) state {
	if f.op == Any || f.op == All {
		x = x.Cast(nd.Bool)
	}
	switch x = x.Cast(f.first); {
	case f.op == L1:
		return state{each.X.Abs().Of(x)}
	case f.op == L2 || f.op == SumSquares:
		return state{x.Mul(x)}
	case f.op == LogSumExp:
		return state{x, each.Integer(x.Builder(), f.second, 1)}
	case f.op.finds():
		return state{x, each.FromInt(f.second, position)}
	}
	return state{x}
}

// join returns the state of the elements of both, in either order.
func (f fold) join(a, b state) state {
	switch {
	case f.op.finds():
		return choose(f.prefers(a, b), a, b)
	case f.op == LogSumExp:
		return joinExponentials(a, b)
	case f.op == Max || f.op == Any:
		return state{a[0].Max(b[0])}
	case f.op == Min || f.op == All:
		return state{a[0].Min(b[0])}
	case f.op == Product:
		return state{a[0].Mul(b[0])}
	}
	return state{a[0].Add(b[0])}
}

func (f fold) prefers(a, b state) ptx.Bool {
	better, sooner := a[0].Lt(b[0]).Bool(), a[1].Lt(b[1]).Bool()
	if f.op.rises() {
		better = b[0].Lt(a[0]).Bool()
	}
	if f.op.latest() {
		sooner = sooner.Not()
	}
	wins := better.Or(a[0].Eq(b[0]).Bool().And(sooner))
	if f.first.IsFloat() && !f.finite {
		wins = wins.Or(a[0].IsNaN().Bool().And(sooner.Or(b[0].IsNaN().Bool().Not())))
	}
	return wins
}

// joinAll joins in pairs, which is more accurate than in turn.
func (f fold) joinAll(all []state) state {
	if len(all) == 1 {
		return all[0]
	} else if f.op == LogSumExp {
		return joinExponentials(all...)
	}
	return f.join(f.joinAll(all[:len(all)/2]), f.joinAll(all[len(all)/2:]))
}

// joinExponentials finds the greatest first, and so needs one exponential for each state.
func joinExponentials(all ...state) state {
	most := all[0][0]
	for _, a := range all[1:] {
		most = most.Max(a[0])
	}
	origin := each.Where(each.X.IsFinite(), each.X, each.Const(0)).Of(most) // infinities have no difference
	sum := each.Integer(most.Builder(), most.Type(), 0)
	for _, a := range all {
		sum = each.X.FMA(each.Y, each.Z).Of(exp(a[0].Sub(origin)), a[1], sum)
	}
	return state{most, sum}
}

// exp is for terms of a sum whose greatest is 1. The approximate instruction is within a few ulp of that.
func exp(x each.Value) each.Value {
	if x.Type() == nd.Float32 {
		return each.FromFloat32(ptx.FastExp2(x.Float32().MulC(math.Log2E)))
	}
	return each.X.Exp().Of(x)
}

// finish returns the result for that many elements.
func (f fold) finish(a state, count ptx.Int) each.Value {
	switch {
	case f.op == Mean && f.first == nd.Float32:
		return a[0].Div(each.FromFloat32(ptx.Convert[float32](count)))
	case f.op == Mean:
		return a[0].Div(each.FromInt(f.first, count))
	case f.op == L2:
		return each.X.Sqrt().Of(a[0])
	case f.op == LogSumExp:
		return each.X.Add(each.Y.Log()).Of(a...)
	}
	return a[len(a)-1]
}

func choose(cond ptx.Bool, yes, no state) state {
	chosen := make(state, len(yes))
	for i := range chosen {
		chosen[i] = each.Select(cond, yes[i], no[i])
	}
	return chosen
}

// running is a state in variables.
type running []each.Var

func newRunning(first state) (r running) {
	for _, x := range first {
		r = append(r, each.NewVar(x))
	}
	return r
}

func (r running) get() (a state) {
	for _, v := range r {
		a = append(a, v.Get())
	}
	return a
}

func (r running) set(a state) {
	for i, v := range r {
		v.Set(a[i])
	}
}

// stored is states in memory, with a buffer for each of their values.
type stored []each.Buffer

func (f fold) stored(declare func(nd.Type) each.Buffer) (m stored) {
	for _, t := range f.types() {
		m = append(m, declare(t))
	}
	return m
}

func (m stored) at(i ptx.Int) (a state) {
	for _, b := range m {
		a = append(a, b.At(i))
	}
	return a
}

func (m stored) set(i ptx.Int, a state) {
	for j, b := range m {
		b.Set(i, a[j])
	}
}
