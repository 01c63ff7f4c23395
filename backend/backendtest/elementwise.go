package backendtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
)

// specials are the values that only a device with NonFinite must get right, and some to pair them with.
var specials = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, 1, -2}

func testUnary(r *rig) {
	for _, c := range []struct {
		scope
		op     backend.UnaryOp
		lo, hi float64
		f      func(float64) float64
	}{
		{usual, backend.ReLU, -4, 4, func(x float64) float64 { return (x + math.Abs(x)) / 2 }},
		{sampled, backend.Sigmoid, -100, 100, func(x float64) float64 { return math.Exp(min(x, 0)) / (1 + math.Exp(-math.Abs(x))) }},
		{usual, backend.Tanh, -12, 12, math.Tanh},
		{usual, backend.Exp, -10, 10, math.Exp},
		{usual, backend.Log, 0.01, 20, math.Log},
		{usual, backend.Sqrt, 0.01, 100, math.Sqrt},
		{usual, backend.Abs, -4, 4, func(x float64) float64 { return math.Copysign(x, 1) }},
		{usual, backend.Neg, -4, 4, func(x float64) float64 { return 0 - x }},
	} {
		r.run(c.op.String(), c.scope, func(r *rig) {
			values := r.uniform(c.lo, c.hi, 2100)
			if r.nonFinite {
				copy(values, specials)
			}
			x, y := r.inputOf(values, 3, 700), r.output(3, 700)
			r.ok(r.Unary(c.op, y.Tensor, x.Tensor))
			r.check(y, func(index []int) (want, slack float64) {
				v := x.at(index...)
				switch want = c.f(v); c.op {
				case backend.ReLU:
					if math.IsInf(v, -1) {
						want = 0
					}
				case backend.Sigmoid, backend.Tanh, backend.Exp: // as loose as Vulkan's are
					slack = math.Abs(want) * (6 + 2*min(math.Abs(v), 100)) * 0x1p-23
				case backend.Log, backend.Sqrt:
					slack = (1 + math.Abs(want)) * 0x1p-21
				}
				return want, slack
			})
		})
	}
	for n, s := range map[int]scope{0: usual, 1025: usual, 200_003: large} {
		r.run(fmt.Sprint("misaligned and in place ", n), s, func(r *rig) {
			r.guard = 1
			x := r.inOut(n)
			r.ok(r.Unary(backend.Neg, x.Tensor, x.Tensor))
			r.check(x, func(index []int) (float64, float64) { return -x.at(index...), 0 })
		})
	}
}

// combined is the reference of a binary operation.
func combined(op backend.BinaryOp, a, b operand) func([]int) (float64, float64) {
	return func(index []int) (want, slack float64) {
		x, y := a.at(index...), b.at(index...)
		want = [...]float64{
			backend.Add: x + y, backend.Sub: x - y, backend.Mul: x * y, backend.Div: x / y,
			backend.Maximum: max(x, y), backend.Minimum: min(x, y),
		}[op]
		return want, math.Abs(want) * 0x1p-21
	}
}

func testBinary(r *rig) {
	for op, s := range map[backend.BinaryOp]scope{
		backend.Add: usual, backend.Sub: usual, backend.Mul: usual, backend.Div: sampled, backend.Maximum: usual, backend.Minimum: usual,
	} {
		r.run(op.String(), s, func(r *rig) {
			left, right := r.uniform(-4, 4, 2100), r.uniform(0.25, 4, 2100)
			for i := 0; i < len(specials)*len(specials) && r.nonFinite; i++ {
				left[i], right[i] = specials[i/len(specials)], specials[i%len(specials)]
			}
			a, b, y := r.inputOf(left, 2100), r.inputOf(right, 2100), r.output(2100)
			r.ok(r.Binary(op, y.Tensor, a.Tensor, b.Tensor))
			r.check(y, combined(op, a, b))
		})
	}
	for _, c := range []struct {
		scope
		y, a, b []int
	}{
		{sampled, []int{5, 7, 33}, []int{5, 7, 33}, []int{33}},
		{usual, []int{35, 33}, []int{35, 1}, []int{1, 33}},
		{usual, []int{4, 9}, []int{}, []int{4, 9}},
		{usual, []int{2, 3, 4, 5}, []int{2, 3, 4, 5}, []int{3, 1, 1}},
		{usual, []int{6}, []int{1}, []int{}},
		{usual, []int{}, []int{}, []int{}},
		{usual, []int{0, 3}, []int{0, 1}, []int{3}},
		{large, []int{2, 3, 2, 3, 2, 3}, []int{2, 1, 2, 1, 2, 1}, []int{3, 1, 3, 1, 3}},
		{large, []int{70_000, 3}, []int{70_000, 3}, []int{70_000, 1}},
	} {
		r.run(fmt.Sprint("broadcast", c.a, c.b), c.scope, func(r *rig) {
			r.guard = 1
			a, b, y := r.input(c.a...), r.input(c.b...), r.output(c.y...)
			r.ok(r.Binary(backend.Sub, y.Tensor, a.Tensor, b.Tensor))
			r.check(y, combined(backend.Sub, a, b))
		})
	}
	r.run("in place", usual, func(r *rig) {
		a, b, row := r.inOut(35, 33), r.inOut(35, 33), r.input(33)
		r.ok(r.Binary(backend.Sub, b.Tensor, a.Tensor, b.Tensor))
		r.ok(r.Binary(backend.Sub, a.Tensor, a.Tensor, row.Tensor))
		r.check(b, combined(backend.Sub, a, b))
		r.check(a, combined(backend.Sub, a, row))
	})
}

func testReduce(r *rig) {
	for _, c := range []struct {
		scope
		shape []int
		axis  int
	}{
		{sampled, []int{3, 37, 5}, 1},
		{usual, []int{1}, 0},
		{usual, []int{300, 3}, 1},
		{usual, []int{3, 1100}, 1},
		{usual, []int{2, 1, 9}, 1},
		{usual, []int{2, 515, 33}, 1},
		{usual, []int{16_385}, 0},
		{usual, []int{0, 4}, 1},
		{large, []int{70_000, 2}, 1},
		{large, []int{1500, 70}, 0},
	} {
		for _, op := range []backend.ReduceOp{backend.Sum, backend.Mean, backend.Max, backend.Min} {
			if r.small && r.typ != backend.Float32 && op != backend.Mean {
				continue
			}
			r.run(fmt.Sprint(op, c.shape, c.axis), c.scope, func(r *rig) { checkReduce(r, op, c.shape, c.axis) })
		}
	}
	r.run("sum of none", usual, func(r *rig) { checkReduce(r, backend.Sum, []int{3, 0, 2}, 1) })
	r.run("long mean", large, func(r *rig) { checkReduce(r, backend.Mean, []int{1_100_000}, 0) })
}

func checkReduce(r *rig, op backend.ReduceOp, shape []int, axis int) {
	// Values of one sign show up a sum that is too narrow, and an extremum that starts from zero.
	values, n := r.uniform(0.25, 1, shape...), shape[axis]
	if op == backend.Max {
		values = r.uniform(-1, -0.25, shape...)
	}
	kept := slices.Clone(shape)
	kept[axis] = 1
	if r.nonFinite && count(kept) > 2 && n > 1 {
		values[0], values[len(values)-1] = math.Inf(1), math.NaN()
	}
	r.guard = 1
	x, y := r.inputOf(values, shape...), r.output(kept...)
	r.ok(r.Reduce(op, y.Tensor, x.Tensor, axis))
	r.check(y, func(index []int) (want, slack float64) {
		s, least, most := sum{}, math.Inf(1), math.Inf(-1)
		index = slices.Clone(index)
		for index[axis] = range n {
			v := x.at(index...)
			s.add(v)
			least, most = min(least, v), max(most, v)
		}
		switch want, slack = s.result(); op {
		case backend.Mean:
			return want / float64(n), slack / float64(n)
		case backend.Max:
			return most, 0
		case backend.Min:
			return least, 0
		}
		return want, slack
	})
	r.repeats(y, func() error {
		return r.Reduce(op, y.Reshape(slices.Concat(shape[:axis], shape[axis+1:])...), x.Tensor, axis)
	})
}
