package lu

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
	"github.com/oxicuda-go/oxicuda/solver/internal/solvertest"
)

type host = solvertest.Host

// Small tunings, which reach every path with a few dozen columns.
var (
	inPlace   = Tuning{Leaf: 8, Panel: 16}
	inCluster = Tuning{Leaf: 4, Threads: 64, Cluster: 2, Panel: 16}
	inGrid    = Tuning{Leaf: 4, Threads: 64, Panel: 16}
)

func eachLeaf(t *testing.T, s *driver.Stream, test func(*testing.T, Tuning)) {
	for _, c := range []struct {
		name   string
		tuning Tuning
		needs  ptx.Feature
	}{{"portable", inPlace, 0}, {"cluster", inCluster, kernel.Clusters}, {"grid", inGrid, kernel.Warps | ptx.FeatureGridBarrier}} {
		t.Run(c.name, func(t *testing.T) {
			gputest.Require(t, s, c.needs)
			test(t, c.tuning)
		})
	}
}

func factored(t testing.TB, s *driver.Stream, e dense.Type, tuning Tuning, a host, l solvertest.Layout) (host, []int32) {
	t.Helper()
	m, pivots := solvertest.Upload(t, s, e, a, l), gputest.Output[int32](t, s, min(a.Rows, a.Cols))
	require.NoError(t, tuning.Factor(s, m, pivots))
	return solvertest.Read(t, s, m), gputest.Read(t, s, pivots)
}

// withSwaps returns a after the swaps of [SwapRows].
func withSwaps(a host, pivots []int32, first int) host {
	order := make([]int, a.Rows)
	for i := range order {
		order[i] = i
	}
	for i, p := range pivots {
		order[first+i], order[p] = order[p], order[first+i]
	}
	return solvertest.Build(a.Rows, a.Cols, func(i, j int) complex128 { return a.At(order[i], j) })
}

// check requires P·A = L·U, and that each pivot was the largest in its column.
func check(t testing.TB, s *driver.Stream, e dense.Type, tuning Tuning, a host, layout solvertest.Layout) (host, []int32) {
	t.Helper()
	about := fmt.Sprintf("%d×%d, %+v, %+v", a.Rows, a.Cols, tuning, layout)
	f, pivots := factored(t, s, e, tuning, a, layout)
	for i, p := range pivots {
		require.True(t, i <= int(p) && int(p) < a.Rows, "pivot %d is %d: %s", i, p, about)
	}
	largest, bound := 0.0, 1.0
	if e.Complex() { // sizes are |re| + |im|
		bound = math.Sqrt2
	}
	l := solvertest.Build(a.Rows, len(pivots), func(i, j int) complex128 {
		switch {
		case i < j:
			return 0
		case i == j:
			return 1
		}
		largest = max(largest, cmplx.Abs(f.At(i, j)))
		return f.At(i, j)
	})
	u := solvertest.Build(len(pivots), a.Cols, func(i, j int) complex128 {
		if i > j {
			return 0
		}
		return f.At(i, j)
	})
	require.LessOrEqual(t, largest, bound*(1+8*e.Rounding()), about)
	x := solvertest.Identity(min(a.Cols, 64))
	if a.Cols > x.Rows {
		x = solvertest.Random(9, e, a.Cols, 2)
	}
	solvertest.Small(t, e, withSwaps(a, pivots, 0).Mul(x).Sub(l.Mul(u.Mul(x))), a.Cols, a.Norm()*x.Norm(), about)
	return f, pivots
}

var layouts = []solvertest.Layout{{ColMajor: true}, {Pad: 3, Offset: 1}, {ColMajor: true, Pad: 1, Offset: 1}}

func TestFactor(t *testing.T) {
	solvertest.EachType(t, solvertest.All, func(t *testing.T, s *driver.Stream, e dense.Type) {
		shapes := [][2]int{{19, 19}, {131, 6}}
		if e == dense.Float32 {
			shapes = append(shapes, [][2]int{{0, 3}, {3, 0}, {1, 1}, {1, 5}, {5, 1}, {9, 21}, {35, 34}, {259, 9}, {515, 5}}...)
		}
		eachLeaf(t, s, func(t *testing.T, tuning Tuning) {
			for n, shape := range shapes {
				check(t, s, e, tuning, solvertest.Random(uint64(n), e, shape[0], shape[1]), layouts[n/2%len(layouts)])
			}
		})
	})
}

func TestDefaults(t *testing.T) {
	solvertest.EachType(t, solvertest.All, func(t *testing.T, s *driver.Stream, e dense.Type) {
		shapes := [][2]int{{37, 37}}
		if e == dense.Float64 {
			shapes = append(shapes, [2]int{520, 3}) // more rows than a block holds
		}
		if !gputest.Small(s) {
			shapes = append(shapes, [][2]int{{600, 777}, {4100, 70}, {8200, 70}, {70000, 9}}...)
			if e == dense.Float64 {
				shapes = append(shapes, [2]int{2100, 2310})
			}
		}
		for _, shape := range shapes {
			a := solvertest.Random(1, e, shape[0], shape[1])
			check(t, s, e, TuningFor(s.Context().Device(), dense.Matrix{Type: e, Rows: a.Rows, Cols: a.Cols}), a, layouts[0])
		}
	})
}

func TestLargeCluster(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, kernel.Clusters)
	tuning := inCluster
	tuning.Cluster = largeCluster
	check(t, s, dense.Float32, tuning, solvertest.Random(1, dense.Float32, 8*128+3, 7), layouts[0])
}

func TestLookAhead(t *testing.T) {
	s, e := gputest.Stream(t), dense.Float32
	eachLeaf(t, s, func(t *testing.T, tuning Tuning) {
		tuning.Ahead, tuning.Piece = 8, 1
		for _, shape := range [][2]int{{150, 27}, {20, 150}} {
			a := solvertest.Random(2, e, shape[0], shape[1])
			first, _ := check(t, s, e, tuning, a, layouts[0])
			again, _ := factored(t, s, e, tuning, a, layouts[0])
			require.Equal(t, first, again)
		}
	})
}

// Rows have moved by the second step, so the first of its equal claims is not in the first thread.
func TestTiesGoToTheFirstRow(t *testing.T) {
	solvertest.EachType(t, solvertest.Reals, func(t *testing.T, s *driver.Stream, e dense.Type) {
		a := solvertest.Build(200, 3, func(i, j int) complex128 {
			switch {
			case j == 0 && i == 150, j == 1 && (i == 0 || i == 70 || i == 71 || i == 199), j == 2 && i > 2 && i != 70 && i != 150:
				return -1
			}
			return 0
		})
		a.Data[133*3+2] = complex(1+2*e.Rounding(), 0)
		eachLeaf(t, s, func(t *testing.T, tuning Tuning) {
			_, pivots := check(t, s, e, tuning, a, layouts[0])
			require.Equal(t, []int32{150, 70, 133}, pivots)
		})
	})
}

func TestAwkwardMatrices(t *testing.T) {
	s, e := gputest.Stream(t), dense.Float32
	random := solvertest.Random(3, e, 12, 12)
	changed := func(f func(i, j int, x complex128) complex128) host {
		return solvertest.Build(12, 12, func(i, j int) complex128 { return f(i, j, random.At(i, j)) }).Rounded(e)
	}
	eachLeaf(t, s, func(t *testing.T, tuning Tuning) {
		f, pivots := check(t, s, e, tuning, changed(func(_, j int, x complex128) complex128 { return x * complex(float64(min(j%5, 1)), 0) }), layouts[0])
		require.Zero(t, f.At(5, 5))
		require.EqualValues(t, 5, pivots[5])
		check(t, s, e, tuning, changed(func(_, _ int, x complex128) complex128 { return x * 1e36 }), layouts[0])
		check(t, s, e, tuning, changed(func(i, _ int, x complex128) complex128 { return x * complex(math.Pow(10, -2*float64(i)), 0) }), layouts[0])

		features := s.Context().Device().Features
		if features.Has(ptx.FeatureIEEE) { // the pivot has no reciprocal
			f, _ = factored(t, s, e, tuning, host{Rows: 2, Cols: 1, Data: []complex128{0x1p-141, 0x1p-140}}, layouts[0])
			require.Equal(t, []complex128{0x1p-140, 0.5}, f.Data)
		}
		if features.Has(ptx.FeatureNonFinite) {
			f, pivots = factored(t, s, e, tuning, solvertest.Poison(12, 12), layouts[0])
			require.True(t, cmplx.IsNaN(f.At(11, 11)))
			require.Equal(t, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, pivots)
		}
	})
}

// The sum of the pivot's parts overflows.
func TestHugeComplexPivot(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureInlinePTX) // elsewhere, complex kernels compile too slowly
	eachLeaf(t, s, func(t *testing.T, tuning Tuning) {
		const pivot = 0x1p127 + 0x1p127i
		f, _ := factored(t, s, dense.Complex64, tuning, host{Rows: 2, Cols: 1, Data: []complex128{0x1p126, pivot}}, layouts[0])
		require.Equal(t, []complex128{pivot, 0.25 - 0.25i}, f.Data)
	})
}

func TestSwapRows(t *testing.T) {
	s, e, random := gputest.Stream(t), dense.Float32, rand.New(rand.NewPCG(1, 2))
	for n, c := range []struct{ rows, cols, first, count int }{{300, 5, 7, 259}, {9, 1030, 2, 1}, {40, 37, 0, 23}} {
		pivots := make([]int32, c.count)
		for i := range pivots {
			pivots[i] = random.Int32N(int32(c.rows))
		}
		a := solvertest.Random(4, e, c.rows, c.cols)
		m, onDevice := solvertest.Upload(t, s, e, a, layouts[n]), gputest.Input(t, s, pivots)
		require.NoError(t, SwapRows(s, m, onDevice, c.first, false))
		require.True(t, slices.Equal(withSwaps(a, pivots, c.first).Data, solvertest.Read(t, s, m).Data), "%+v", c)
		require.NoError(t, SwapRows(s, m, onDevice, c.first, true))
		require.True(t, slices.Equal(a.Data, solvertest.Read(t, s, m).Data), "%+v, undone", c)
	}
}
