package level2

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const golden = 0x9E3779B1

// pattern is an integer from -4 to 3 that looks random.
func pattern(i int) float64 {
	h := uint32(i) * golden
	return float64((h^h>>15)*golden>>29) - 4
}

// fillBody sets element i of a vector to scale·pattern(i) + shift.
func fillBody[F float32 | float64](b block[F], _ flavour) {
	x, n, scale, shift := kernel.DeclareVector(b.K, b.InOut()), b.int(), b.Scalar(), b.Scalar()
	for i := range b.K.GridStride(n) {
		h := ptx.Convert[uint32](i).MulC(golden)
		x.Set(i, scale.Scale(ptx.Convert[F](h.Xor(h.ShrC(15)).MulC(golden).ShrC(29)).SubC(4)).Add(shift))
	}
}

var fillKernels kernel.Cache[flavour]

// trial works on real operands that are made on the device, as they are too large to upload quickly.
type trial struct {
	testing.TB
	s    *driver.Stream
	elem view.Type
}

func (t trial) fill(x view.Vector, scale, shift float64) view.Vector {
	args := kit.Args()
	x.Data.Pass(args)
	args.AddInts(0, x.Inc, x.Len)
	args.AddFloats(scale, shift)
	fill := fillKernels.Get(flavour{Type: t.elem}, func(v flavour) *ptx.Kernel { return define("fill", v, v, fillBody, fillBody) })
	require.NoError(t, kit.Run(t.s, fill, kit.For(x.Len), args))
	return x
}

func (t trial) vector(n int, scale float64) view.Vector {
	data, err := view.Scratch(t.s, t.elem, n)
	require.NoError(t, err)
	t.Cleanup(data.Close)
	return t.fill(view.Vector{Data: data, Len: n, Inc: 1}, scale, 0)
}

func (t trial) read(x view.Vector) []float64 {
	if t.elem == view.Float64 {
		return gputest.Read(t, t.s, view.Typed[float64](x.Data))
	}
	return gputest.Float64s(gputest.Read(t, t.s, view.Typed[float32](x.Data)))
}

// checkSample checks some elements of y = a·x, where both hold the pattern.
func (t trial) checkSample(a view.Stored, y view.Vector) {
	down, across := a.Steps()
	for _, i := range []int{0, y.Len / 3, y.Len - 1} {
		want := 0.0
		for j := range a.Cols {
			if a.Structure == view.Symmetric { // and upper
				want += pattern(min(i, j)*down+max(i, j)*across) * pattern(j)
			} else {
				want += pattern(i*down+j*across) * pattern(j)
			}
		}
		require.Less(t, math.Abs(want), 0x1p24, "the sum is not exact")
		require.Equal(t, want, t.read(y.Slice(i, i+1))[0], "element %d of %d×%d", i, a.Rows, a.Cols)
	}
}

// dominant returns a triangular matrix whose diagonal outweighs the rest, and is no power of two.
func (t trial) dominant(n int) view.Stored {
	data := t.vector(n*n, 0.1/float64(n)).Data
	t.fill(view.Vector{Data: data, Len: n, Inc: n + 1}, 0.1, 1.7)
	return view.Stored{Matrix: view.Dense(data, n, n), Structure: view.Triangular, Triangle: view.Lower}
}

func (t trial) checkPattern(x []float64) {
	want := make([]float64, len(x))
	for i := range want {
		want[i] = pattern(i)
	}
	require.NoError(t, gputest.Compare(x, want, gputest.Tolerance{Abs: 1e-5}))
}

func TestLargeSolvesUndoProductsAndRepeat(t *testing.T) {
	s, n, repeats := gputest.Stream(t), 20001, 10 // more panels than a GPU has room for at once
	if gputest.Small(s) || s.Context().Device().MaxBuffer < 1<<31 {
		n, repeats = 200, 2
	}
	try := trial{t, s, view.Float32}
	a, x := try.dominant(n), try.vector(n, 1)
	for _, a := range []view.Stored{a, a.T()} {
		var first []float64
		for range repeats {
			require.NoError(t, Trmv(s, a, try.fill(x, 1, 0)))
			require.NoError(t, Trsv(s, a, x))
			got := try.read(x)
			if first == nil {
				first = got
				try.checkPattern(got)
			}
			require.Equal(t, first, got)
		}
	}
}

func TestLargeProducts(t *testing.T) {
	s, sizes := gputest.Stream(t), []int{8192, 8191, 46344} // the last has over 2³¹ elements
	gputest.RequireLarge(t, s)
	if d := s.Context().Device(); d.MaxBuffer < 9<<30 || d.Memory < 16<<30 {
		sizes = []int{4096, 4095}
	}
	try := trial{t, s, view.Float32}
	for _, n := range sizes {
		a := view.Stored{Matrix: view.Dense(try.vector(n*n, 1).Data, n, n)}
		x, y := try.vector(n, 1), try.vector(n, 1)
		for _, a := range []view.Stored{a, a.T(), {Matrix: a.Matrix, Structure: view.Symmetric, Triangle: view.Upper}} {
			require.NoError(t, Multiply(s, 1, a, x, 0, y))
			try.checkSample(a, y)
		}
	}
}

// Sizes decide how a product's work is shared out, and small ones reach few of the ways.
func TestEveryTeamAndCut(t *testing.T) {
	try := trial{t, gputest.Stream(t), view.Float32}
	data := try.vector(4200*9, 1).Data
	for _, m := range []view.Matrix{view.Dense(data, 3, 4200), view.Dense(data, 5, 2101), view.Dense(data, 4200, 4).T(), view.Dense(data, 4200, 3).T()} {
		a, x, y := view.Stored{Matrix: m}, try.vector(m.Cols, 1), try.vector(m.Rows, 1)
		for bits := range log2(threads) + 1 {
			p := newProduct(a, x).planned(try.s)
			p.teamBits = bits
			require.NoError(t, p.cut(1+bits%3).run(try.s, result{alpha: 1, y: try.fill(y, 0, 0.5)}))
			try.checkSample(a, y)
		}
	}
}
