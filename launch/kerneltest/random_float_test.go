package kerneltest_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// estimate is a formula's result with IEEE rounding, its true value, and how far
// from that the operations' stated accuracies let a device be.
type estimate struct {
	ieee       float32
	exact, off float64
}

// formula is a function of a row of inputs.
type formula struct {
	build func(row []ptx.Val[float32]) ptx.Val[float32]
	eval  func(row []float32) estimate
}

const formulaInputs = 4

// randomFormula keeps divisors and radicands at 1 or more, so that every
// operation is within its stated range.
func randomFormula(r *rand.Rand, depth int) formula {
	type val = ptx.Val[float32]
	if depth == 0 {
		i := r.IntN(formulaInputs)
		return formula{func(row []val) val { return row[i] }, func(row []float32) estimate { return estimate{row[i], float64(row[i]), 0} }}
	}
	const ulp = 0x1p-23 // relative, at most
	// WGSL may reassociate, so a sum's rounding is relative to its terms and not to itself.
	sum := func(x, y estimate) estimate {
		return estimate{x.ieee + y.ieee, x.exact + y.exact, x.off + y.off + ulp*(math.Abs(x.exact)+math.Abs(y.exact))}
	}
	product := func(x, y estimate) estimate {
		exact := x.exact * y.exact
		return estimate{float32(x.ieee * y.ieee), exact, x.off*math.Abs(y.exact) + y.off*(math.Abs(x.exact)+x.off) + ulp*math.Abs(exact)}
	}
	fromOne := func(x estimate) estimate {
		return sum(estimate{max(x.ieee, -x.ieee), math.Abs(x.exact), x.off}, estimate{1, 1, 0})
	}
	ops := []struct {
		device func(x, y, z val) val
		host   func(x, y, z estimate) estimate
	}{
		{func(x, y, _ val) val { return x.Add(y) }, func(x, y, _ estimate) estimate { return sum(x, y) }},
		{func(x, y, _ val) val { return x.Sub(y) }, func(x, y, _ estimate) estimate { return sum(x, estimate{-y.ieee, -y.exact, y.off}) }},
		{func(x, y, _ val) val { return x.Mul(y) }, func(x, y, _ estimate) estimate { return product(x, y) }},
		{func(x, y, _ val) val { return x.Max(y) }, func(x, y, _ estimate) estimate {
			return estimate{max(x.ieee, y.ieee), max(x.exact, y.exact), max(x.off, y.off)}
		}},
		{ptx.FMA[float32], func(x, y, z estimate) estimate {
			e := sum(product(x, y), z)
			e.ieee = float32(fusedToOdd(float64(x.ieee), float64(y.ieee), float64(z.ieee)))
			return e
		}},
		{func(x, y, _ val) val { return x.Div(y.Abs().AddC(1)) }, func(x, y, _ estimate) estimate {
			y = fromOne(y)
			size := math.Abs(x.exact / y.exact)
			return estimate{x.ieee / y.ieee, x.exact / y.exact, (x.off+size*y.off)/(y.exact-y.off) + 2.5*ulp*size}
		}},
		{func(x, _, _ val) val { return ptx.Sqrt(x.Abs().AddC(1)) }, func(x, _, _ estimate) estimate {
			x = fromOne(x)
			root := math.Sqrt(x.exact)
			return estimate{float32(math.Sqrt(float64(x.ieee))), root, root - math.Sqrt(x.exact-x.off) + 4.5*ulp*root}
		}},
	}
	op := ops[r.IntN(len(ops))]
	x, y, z := randomFormula(r, depth-1), randomFormula(r, r.IntN(depth)), randomFormula(r, r.IntN(depth))
	return formula{
		func(row []val) val { return op.device(x.build(row), y.build(row), z.build(row)) },
		func(row []float32) estimate { return op.host(x.eval(row), y.eval(row), z.eval(row)) },
	}
}

// TestRandomFloats asks for the very bits with FeatureIEEE, and for a result
// within the accumulated allowances everywhere.
func TestRandomFloats(t *testing.T) {
	d := onDevice(t)
	const rows, count = 64, 25
	for seed := range uint64(d.size(4, 20)) {
		r := rand.New(rand.NewPCG(seed, 2))
		formulas := tabulate(count, func(int) formula { return randomFormula(r, 4) })
		data, results := gputest.Random[float32](seed, rows*formulaInputs), output[float32](d, rows*count)
		d.launch(func(k *ptx.Builder, in ptx.In[float32], out ptx.Out[float32]) {
			i := k.GlobalIdx().X
			row := in.Load(i.MulC(formulaInputs), formulaInputs)
			for j, f := range formulas {
				out.Set(i.MulC(count).AddC(j), f.build(row))
			}
		}, launch.For(rows).Block(rows), input(d, data), results)
		for i, got := range download(d, results) {
			want := formulas[i%count].eval(data[i/count*formulaInputs:])
			require.InDelta(t, want.exact, got, want.off, "seed %d, formula %d, row %d", seed, i%count, i/count)
			if d.promises().ieee {
				require.Equal(t, want.ieee, got, "seed %d, formula %d, row %d", seed, i%count, i/count)
			}
		}
	}
}
