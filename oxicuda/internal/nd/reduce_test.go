package nd_test

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/reduce"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// coordinates yields each row-major place in a shape, with its coordinates.
func coordinates(shape []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		at := make([]int, len(shape))
		for i := range nd.Count(shape) {
			rest := i
			for dim, size := range slices.Backward(shape) {
				at[dim], rest = rest%size, rest/size
			}
			if !yield(i, at) {
				return
			}
		}
	}
}

func placeOf(at, shape []int) (i int) {
	for dim, size := range shape {
		i = i*size + at[dim]
	}
	return i
}

// groupsOf returns the places that a reduction along the axes combines into each result.
func groupsOf(shape []int, axes ...int) [][]int {
	kept := slices.Clone(shape)
	for _, dim := range axes {
		kept[dim] = 1
	}
	groups := make([][]int, nd.Count(kept))
	for i, at := range coordinates(shape) {
		for _, dim := range axes {
			at[dim] = 0
		}
		groups[placeOf(at, kept)] = append(groups[placeOf(at, kept)], i)
	}
	return groups
}

func picked(values []float64, places []int) (some []float64) {
	for _, i := range places {
		some = append(some, values[i])
	}
	return some
}

func reduced(op reduce.Op, xs []float64) float64 {
	sum, sizes, squares, product, most, least, set := 0.0, 0.0, 0.0, 1.0, math.Inf(-1), math.Inf(1), 0
	for _, x := range xs {
		sum, sizes, squares, product = sum+x, sizes+math.Abs(x), squares+x*x, product*x
		if most, least = max(most, x), min(least, x); x != 0 {
			set++
		}
	}
	find := func(best float64, last bool) (found float64) {
		for i, x := range xs {
			if x == best || math.IsNaN(x) {
				if found = float64(i); !last {
					break
				}
			}
		}
		return found
	}
	switch op {
	case reduce.ArgMax, reduce.LastArgMax:
		return find(most, op == reduce.LastArgMax)
	case reduce.ArgMin, reduce.LastArgMin:
		return find(least, op == reduce.LastArgMin)
	case reduce.LogSumExp:
		if sum = 0; math.IsInf(most, 0) {
			return most
		}
		for _, x := range xs {
			sum += math.Exp(x - most)
		}
		return most + math.Log(sum)
	}
	return [...]float64{
		reduce.Sum: sum, reduce.Mean: sum / float64(len(xs)), reduce.Product: product, reduce.Max: most, reduce.Min: least,
		reduce.Any: truth(set > 0), reduce.All: truth(set == len(xs)), reduce.L1: sizes, reduce.L2: math.Sqrt(squares), reduce.SumSquares: squares,
	}[op]
}

func checkReduction(t *testing.T, s *driver.Stream, op reduce.Op, result nd.Type, x nd.Array, tol gputest.Tolerance, axes ...int) {
	t.Helper()
	shape, err := reduce.Shape(x.Shape, false, axes...)
	require.NoError(t, err)
	slices.Reverse(shape)
	order := nd.RowMajor(len(shape))
	slices.Reverse(order)
	out, values, want := anyOutput(t, s, result, shape...).Permute(order...), ndtest.Read(t, s, x), []float64{}
	for _, group := range groupsOf(x.Shape, axes...) {
		want = append(want, reduced(op, picked(values, group)))
	}
	require.NoError(t, reduce.Over(s, out, op, x, axes...))
	require.NoError(t, gputest.Compare(ndtest.Read(t, s, out), want, tol), "%v of %v along %v", op, x, axes)
}

// anyInput is ndtest.InOut for a type that the device need not compute in.
func anyInput(t *testing.T, s *driver.Stream, h nd.Host) nd.Array {
	a, err := nd.Over(gputest.InOut(t, s, h.Data), h.Type, h.Shape...)
	require.NoError(t, err)
	return a
}

func anyOutput(t *testing.T, s *driver.Stream, of nd.Type, shape ...int) nd.Array {
	return anyInput(t, s, nd.Host{Data: slices.Repeat([]byte{0x7B}, nd.Count(shape)*of.Size()), Type: of, Shape: shape})
}

// wholeNumbers returns small integers of any type, whose sums are exact in any order.
func wholeNumbers(t *testing.T, s *driver.Stream, of nd.Type, shape ...int) nd.Array {
	return anyInput(t, s, ndtest.Host(of, ndtest.Random(uint64(nd.Count(shape)), nd.Int32, shape...).Floats(), shape...))
}

var exactly gputest.Tolerance

func TestReduceLayouts(t *testing.T) {
	s := gputest.Stream(t)
	type layout struct {
		of          nd.Type
		shape, axes []int
		view        func(nd.Array) nd.Array
	}
	cases := []layout{
		{nd.Float32, []int{5, 37}, []int{1}, nil},
		{nd.Float32, []int{37, 5}, []int{0}, nil},
		{nd.BFloat16, []int{1400, 24}, []int{0}, nil},
		{nd.Float32, []int{2, 20000}, []int{1}, nil},
		// Devices that compile slowly stop here.
		{nd.Float32, []int{}, nil, nil},
		{nd.Float32, []int{3, 4}, nil, nil},
		{nd.Float32, []int{1 << 15}, []int{0}, nil},
		{nd.Float32, []int{1<<15 + 1}, []int{0}, nil},
		{nd.Float16, []int{35, 1000}, []int{1}, nil},
		{nd.Int8, []int{3, 11008}, []int{1}, nil},
		{nd.Float32, []int{70000, 2}, []int{1}, nil},
		{nd.Float32, []int{3, 700, 16}, []int{1}, nil},
		{nd.Float32, []int{60, 3, 200}, []int{0, 2}, nil},
		{nd.Float32, []int{3, 4, 5, 6}, []int{1, 3}, func(a nd.Array) nd.Array { return a.Swap(0, 3) }},
		{nd.Float32, []int{9, 4004}, []int{1}, func(a nd.Array) nd.Array { return a.Slice(1, 1, 4001, 1) }},
		{nd.Float32, []int{7, 9}, []int{0, 1}, func(a nd.Array) nd.Array { return a.Slice(1, 1, 9, 3).Swap(0, 1) }},
		{nd.Float32, []int{9, 1}, []int{1}, func(a nd.Array) nd.Array { a, _ = a.Expand(9, 4000); return a }},
	}
	if slowToCompile(s) {
		cases = cases[:4]
	} else if !gputest.Small(s) {
		cases = append(cases, layout{nd.BFloat16, []int{4096, 768}, []int{0}, nil}, layout{nd.Float32, []int{3_000_004}, []int{0}, nil},
			layout{nd.Float32, []int{20000, 300}, []int{1}, nil}, layout{nd.Float32, []int{9, 600_001}, []int{0}, nil})
	}
	for i, c := range cases {
		x := wholeNumbers(t, s, c.of, c.shape...)
		if c.view != nil {
			x = c.view(x)
		}
		checkReduction(t, s, reduce.Sum, nd.Float32, x, exactly, c.axes...)
		if !slowToCompile(s) || i == 2 {
			checkReduction(t, s, reduce.LastArgMax, nd.Int64, x, exactly, c.axes...)
		}
	}
}

func TestReduceOperations(t *testing.T) {
	s := gputest.Stream(t)
	h := ndtest.Random(1, nd.Float32, 7, 19)
	h.SetFloat(3, 0)
	h.SetFloat(25, 500)
	if s.Context().Device().Features.Has(ptx.FeatureNonFinite) {
		for i := range 19 {
			h.SetFloat(2*19+i, math.Inf(-1))
		}
		for i, x := range map[int]float64{60: math.NaN(), 70: math.NaN(), 80: math.Inf(1), 81: math.Inf(1), 100: math.Inf(-1)} {
			h.SetFloat(i, x)
		}
	}
	x, near := ndtest.Input(t, s, h), gputest.Tolerance{Abs: 2e-6, Rel: 2e-6}
	if slowToCompile(s) {
		checkReduction(t, s, reduce.LogSumExp, nd.Float32, x, near, 1)
		return
	}
	for op := reduce.Sum; op <= reduce.LastArgMin; op++ {
		checkReduction(t, s, op, nd.Float32, x, near, 1)
		if op < reduce.ArgMax {
			checkReduction(t, s, op, nd.Float32, x.Slice(1, 0, 0, 1), exactly, 1)
		}
	}
	checkReduction(t, s, reduce.Sum, nd.Float32, x.Slice(0, 0, 0, 1), exactly, 1)
	checkReduction(t, s, reduce.LogSumExp, nd.Float64, ndtest.Input(t, s, ndtest.Random(2, nd.Float64, 9000)), gputest.Tolerance{Rel: 1e-14}, 0)
	checkReduction(t, s, reduce.Sum, nd.Int64, arrayOf(t, s, nd.Int32, math.MaxInt32, math.MaxInt32, 5), exactly, 0)
	checkReduction(t, s, reduce.Sum, nd.Int64, wholeNumbers(t, s, nd.Bool, 999), exactly, 0)
	checkReduction(t, s, reduce.Min, nd.Bool, wholeNumbers(t, s, nd.Bool, 20, 9), exactly, 1)
	checkReduction(t, s, reduce.Max, nd.Int8, arrayOf(t, s, nd.Int8, -128, -100, -128), exactly, 0)
	checkReduction(t, s, reduce.ArgMin, nd.Int32, arrayOf(t, s, nd.Uint32, math.MaxUint32, math.MaxUint32), exactly, 0)
	checkReduction(t, s, reduce.Mean, nd.Int16, arrayOf(t, s, nd.Int16, 30000, 20000, 10000), exactly, 0)
}

func TestReduceFormula(t *testing.T) {
	s := gputest.Stream(t)
	const rows, cols = 10, 4000
	x, y, out := wholeNumbers(t, s, nd.Float32, rows, cols), wholeNumbers(t, s, nd.Float32, rows, 1), wholeNumbers(t, s, nd.Float32, rows, 1)
	xs, ys, want := ndtest.Read(t, s, x), ndtest.Read(t, s, y), ndtest.Read(t, s, out)
	for i, v := range xs {
		want[i/cols] += (v - ys[i/cols]) * (v - ys[i/cols]) * truth(i%cols < 3001) / 4
	}
	f := reduce.Formula{
		Op: reduce.SumSquares, Before: each.Where(each.Index(-1).Lt(each.Scalar(1)), each.X.Sub(each.Z), each.Const(0)),
		After: each.X.FMA(each.Scalar(0), each.Y), Scalars: []float64{0.25, 3001},
	}
	require.NoError(t, reduce.RunWith(s, out, f, x, nd.Array{}, y))
	ndtest.Check(t, s, out, want, exactly)
}

func TestReduceScan(t *testing.T) {
	s := gputest.Stream(t)
	cases := []struct {
		op    reduce.Op
		shape []int
		axis  int
		reduce.ScanOptions
	}{
		{reduce.Sum, []int{3, 77}, 1, reduce.ScanOptions{}},
		{reduce.Sum, []int{2500, 3}, 0, reduce.ScanOptions{Exclusive: true}},
		{reduce.Sum, []int{20001}, 0, reduce.ScanOptions{Reverse: true}},
		{reduce.Sum, []int{2, 600, 33}, 1, reduce.ScanOptions{Exclusive: true, Reverse: true}},
		{reduce.Product, []int{300, 5}, 1, reduce.ScanOptions{Exclusive: true}},
		{reduce.Min, []int{4, 50}, 1, reduce.ScanOptions{Reverse: true}},
		{reduce.Sum, []int{4, 0}, 1, reduce.ScanOptions{}},
		{reduce.Sum, []int{1_000_003, 2}, 0, reduce.ScanOptions{}},
		{reduce.Sum, []int{20000, 300}, 1, reduce.ScanOptions{}},
	}
	if slowToCompile(s) {
		cases = cases[:3]
	} else if gputest.Small(s) {
		cases = cases[:7]
	}
	for i, c := range cases {
		x, out := wholeNumbers(t, s, nd.Float32, c.shape...), ndtest.Output(t, s, nd.Float32, c.shape...)
		if i == 1 {
			out = x
		}
		want := ndtest.Read(t, s, x)
		for _, line := range groupsOf(c.shape, c.axis) {
			if c.Reverse {
				slices.Reverse(line)
			}
			total := reduced(c.op, nil)
			for _, at := range line {
				next := reduced(c.op, []float64{total, want[at]})
				if want[at] = next; c.Exclusive {
					want[at] = total
				}
				total = next
			}
		}
		require.NoError(t, reduce.Scan(s, out, c.op, x, c.axis, c.ScanOptions))
		require.NoError(t, gputest.Compare(ndtest.Read(t, s, out), want, exactly), c)
	}
}

func TestReduceRefusals(t *testing.T) {
	s := gputest.Stream(t)
	x, out := wholeNumbers(t, s, nd.Float32, 3, 4), ndtest.Output(t, s, nd.Float32, 3)
	was := ndtest.Read(t, s, out)
	for name, err := range map[string]error{
		"operation":  reduce.Over(s, out, 0, x, 1),
		"axis":       reduce.Over(s, out, reduce.Sum, x, 2),
		"shape":      reduce.Over(s, out, reduce.Sum, x, 0),
		"broadcast":  reduce.Run(s, out, reduce.Sum, x),
		"overlap":    reduce.Over(s, x.Pick(1, 0), reduce.Sum, x, 1),
		"no output":  reduce.Run(s, nd.Array{}, reduce.Sum, x),
		"no input":   reduce.Run(s, out, reduce.Sum, nd.Array{}),
		"no choice":  reduce.Over(s, out, reduce.ArgMax, x.Slice(1, 0, 0, 1), 1),
		"no scalar":  reduce.RunWith(s, out.Unsqueeze(1), reduce.Formula{Op: reduce.Sum, After: each.Scalar(0)}, x),
		"scan shape": reduce.Scan(s, out, reduce.Sum, x, 0, reduce.ScanOptions{}),
		"scan mean":  reduce.Scan(s, x, reduce.Mean, x, 0, reduce.ScanOptions{}),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, name)
	}
	ndtest.Check(t, s, out, was, exactly)
}

func TestReduceBeyond32Bits(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	n := int64(1)<<31 + 5
	x, err := nd.Zeros(s, nd.Uint8, int(n))
	require.NoError(t, err)
	defer x.Close()
	require.NoError(t, each.Fill(s, x.Pick(0, x.Len()-1), 9))
	out := ndtest.Output(t, s, nd.Int64)
	require.NoError(t, reduce.Run(s, out, reduce.ArgMax, x))
	ndtest.Check(t, s, out, []float64{float64(n - 1)}, exactly)
}

func BenchmarkReduce(b *testing.B) {
	s := gputest.Stream(b)
	gputest.RequireLarge(b, s)
	x, err := nd.Zeros(s, nd.BFloat16, 32768, 4096)
	require.NoError(b, err)
	defer x.Close()
	for _, op := range []reduce.Op{reduce.Sum, reduce.ArgMax, reduce.LogSumExp} {
		for _, shape := range [][]int{{32768, 1}, {1, 4096}, {1, 1}} {
			b.Run(fmt.Sprint(op, shape), func(b *testing.B) {
				out := ndtest.Output(b, s, nd.Float32, shape...)
				b.SetBytes(int64(x.Data.Len()))
				for i := range b.N + 1 {
					if err := reduce.Run(s, out, op, x); err != nil {
						b.Fatal(err)
					} else if i == 0 {
						b.ResetTimer() // the first compiles
					}
				}
				require.NoError(b, s.Wait(b.Context()))
			})
		}
	}
}
