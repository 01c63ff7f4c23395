package level3_test

import (
	"cmp"
	"math"
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/blas/internal/level3"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var h100 = driver.Device{Features: ptx.FeatureWarp32, Processors: 132, MaxThreads: 1024, MaxShared: 232448}

func TestLeafFor(t *testing.T) {
	for _, c := range []struct{ n, m, order, strip int }{
		{1, 1, 64, 8}, {64, 2, 64, 8}, {65, 2, 128, 8}, {128, 1056, 128, 8}, {129, 1057, 256, 16}, {4096, 2112, 256, 16}, {4096, 2113, 256, 32},
	} {
		leaf := level3.LeafFor(h100, view.Float64, c.n, c.m)
		require.Equal(t, [2]int{c.order, c.strip}, [2]int{leaf.Order, leaf.Strip}, "%+v", c)
	}
	require.Equal(t, level3.LeafFor(h100, view.Complex64, 64, 4096), level3.LeafFor(driver.Device{}, view.Complex64, 4096, 1))
}

// Every leaf that the device may get does several strips, with a ragged last one.
func TestEveryLeaf(t *testing.T) {
	eachType(t, func(f fixture) {
		d, seen := f.s.Context().Device(), map[level3.Leaf]bool{}
		for i, columns := range []int{32, 16, 8} {
			for j, n := range []int{256, 128, 64} {
				leaf := level3.LeafFor(d, f.typ, n, columns*max(d.Processors, 1))
				if seen[leaf] || gputest.Small(f.s) && j != i {
					continue
				}
				seen[leaf] = true
				for _, name := range []string{"Trmm", "Trsm"} {
					c := f.random(name, view.Full, leaf.Order+1+f.r.IntN(leaf.Panel), leaf.Strip+1, f.number(), 0)
					c.leaf = leaf
					f.try(c)
				}
			}
		}
	})
}

func TestFloat64WithoutTensorCores(t *testing.T) {
	f := newFixture(t, view.Float64)
	for _, name := range []string{"Trmm", "Trsm"} {
		c := f.random(name, view.Full, 61, 35, f.number(), 0)
		c.leaf = level3.LeafFor(driver.Device{}, f.typ, 61, 35)
		f.try(c)
	}
}

func TestEveryOrientation(t *testing.T) {
	eachType(t, func(f fixture) {
		n, m := 150, 2
		if !gputest.Small(f.s) {
			n, m = 1100, 45
		}
		for i := range 16 {
			a := f.conjugated(f.square(n, view.Triangular, view.Storage(i/8)*view.Packed))
			a.uplo, a.colMajor = blas.Uplo(1+i&1), i&2 != 0
			name := []string{"Trsm", "Trmm"}[i>>2&1]
			if gputest.Small(f.s) && a.storage == view.Packed && f.coin() {
				continue
			}
			c := f.triangular(name, blas.Side(1+f.r.IntN(2)), f.number(), a, m)
			if gputest.Small(f.s) && a.storage == view.Full { // a small leaf, for a deeper recursion
				c.leaf = level3.LeafFor(f.s.Context().Device(), f.typ, 1, 1)
			}
			f.try(c)
		}
	})
}

func TestMoreStripsThanAGridHolds(t *testing.T) {
	f := newFixture(t, view.Float32)
	gputest.RequireLarge(t, f.s)
	c := f.random("Trsm", view.Full, 1, kit.MaxBlocks(f.s)*level3.LeafFor(f.s.Context().Device(), f.typ, 1, 1).Strip+5, 1, 0)
	c.leaf = level3.LeafFor(f.s.Context().Device(), f.typ, 1, 1)
	require.NoError(t, f.run(c))
	got := f.result(c.b, c)
	c.b.eachStored(func(i, j, _ int) {
		if cmplx.Abs(c.a.at(0, 0)*got.at(i, j)-c.b.at(i, j)) > 1e-6 {
			t.Fatalf("element (%d, %d) is wrong", i, j)
		}
	})
}

// The inverse of this triangle grows as 1.5ⁿ, and the solution is small. Multiplying
// by inverted blocks would leave a residual that large, times the rounding unit.
func TestIllConditionedSolvesAreBackwardStable(t *testing.T) {
	eachType(t, func(f fixture) {
		orders := []int{32, 64}
		if f.typ.Real() == view.Float64 {
			orders = append(orders, 300)
		}
		for _, n := range orders {
			shape := f.square(n, view.Triangular, view.Full)
			c := call{name: "Trsm", side: blas.Left, alpha: 1, a: f.operand(shape, func(i, j int) complex128 {
				if i == j {
					return 1 + f.number()/8
				}
				return (f.number() - 1) / 2
			})}
			x := f.operand(f.general(n, 3), nil)
			c.b = f.operand(x.form, func(i, j int) complex128 {
				var s sum
				c.addProduct(&s, 1, &x, i, j)
				return s.value
			})
			f.try(c)
		}
	})
}

// Scaling an equation by a power of two leaves its solution alone. These scales put
// the reciprocal of its pivot past the largest number, or among the subnormal ones.
func TestTinyAndHugePivots(t *testing.T) {
	eachType(t, func(f fixture) {
		gputest.Require(f, f.s, ptx.FeatureIEEE)
		const n = 37
		tiny, huge := 0x1p-140+0i, 0x1p126+0i
		if f.typ.Real() == view.Float64 {
			tiny, huge = 0x1p-1060, 0x1p1022
		}
		scales := map[int]complex128{3: tiny, 5: huge, n - 1: tiny}
		small := func() complex128 { // so that every product and sum is exact
			x := f.number()
			return complex(math.Round(real(x)), math.Round(imag(x)))
		}
		for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
			shape := f.conjugated(f.square(n, view.Triangular, view.Full))
			shape.uplo, shape.unit = uplo, false
			c := call{name: "Trsm", side: blas.Left, alpha: 1, a: f.operand(shape, func(i, j int) complex128 {
				if i == j {
					return 2 * cmp.Or(scales[i], 1)
				}
				return small() / 64 * cmp.Or(scales[i], 1)
			})}
			x := f.operand(f.general(n, 3), func(int, int) complex128 { return small() })
			c.b = f.operand(x.form, func(i, j int) complex128 {
				var s sum
				c.addProduct(&s, 1, &x, i, j)
				return s.value
			})
			require.NoError(f, f.run(c))
			got := f.result(c.b, c)
			got.eachStored(func(i, j, _ int) { require.Equal(f, x.at(i, j), got.at(i, j), "element (%d, %d)", i, j) })
		}
	})
}

func TestAnInfinityDoesNotCrossTheZeroTriangle(t *testing.T) {
	eachType(t, func(f fixture) {
		gputest.Require(f, f.s, ptx.FeatureNonFinite)
		const n, row = 270, 261
		for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
			a := f.square(n, view.Triangular, view.Full)
			a.uplo = uplo
			c := f.triangular("Trmm", blas.Left, 1, a, 2)
			c.b = f.operand(c.b.form, func(i, j int) complex128 {
				if i == row && j == 0 {
					return complex(math.Inf(1), 0)
				}
				return f.number()
			})
			require.NoError(f, f.run(c))
			got := f.result(c.b, c)
			got.eachStored(func(i, j, _ int) {
				x := got.at(i, j)
				reached := j == 0 && (i == row || (i > row) == (uplo == blas.Lower))
				require.Equal(f, reached, cmplx.IsInf(x) || cmplx.IsNaN(x), "element (%d, %d) is %g", i, j, x)
				require.False(f, !f.typ.Complex() && math.IsNaN(real(x)), "element (%d, %d) is NaN", i, j)
			})
		}
	})
}
