package contract_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func TestBadOperands(t *testing.T) {
	s := gputest.Stream(t)
	buffer := func(n int) memory.Buffer[float32] { return gputest.Input(t, s, gputest.Random[float32](1, n)) } // so nothing may change
	data := buffer(9)
	a, x, y, short := blas.NewMatrix(3, 3, data), blas.NewVector(buffer(3)), blas.NewVector(buffer(3)), blas.NewVector(buffer(2))
	band, upper := blas.NewBand(3, 3, 0, 1, 2, data), a.Triangular(blas.Upper, blas.NonUnit)
	z, err := memory.Alloc[complex64](s, 3)
	require.NoError(t, err)
	one := func(i int) blas.Vector[complex64] { return blas.NewVector(z.Slice(i, i+1)) }

	for message, err := range map[string]error{
		"Gemv.*a is 3×3, so x needs 3 elements and y 3, and they have 2 and 3": blas.Gemv(s, 1, a, short, 0, y),
		"Gemv.*y overlaps x":            blas.Gemv(s, 1, a, x, 0, x),
		"Gemv.*y overlaps a":            blas.Gemv(s, 1, a, x, 0, a.Col(2)),
		"Gemv.*x has an increment of 0": blas.Gemv(s, 1, a, blas.NewStridedVector(3, 0, data), 0, y),
		"Gbmv.*a has a stride of 2":     blas.Gbmv(s, 1, blas.NewBand(3, 3, 1, 1, 2, data), x, 0, y),
		"Symv.*must be square":          blas.Symv(s, 1, a.Slice(0, 3, 0, 2).Symmetric(blas.Lower), short, 0, y),
		"Hemv.*names no triangle":       blas.Hemv(s, 1, a.Hermitian(0), x, 0, y),
		"Trmv.*x overlaps a":            blas.Trmv(s, upper, a.Row(0)),
		"Trsv.*x needs 3.*it has 2":     blas.Trsv(s, upper, short),
		"Trsv.*needs 10 elements":       blas.Trsv(s, blas.NewPacked(4, blas.Lower, data).Triangular(blas.Unit), x),
		"Ger:.*x needs 3.*it has 2":     blas.Ger(s, 1, short, y, a),
		"Ger:.*y needs 3.*it has 2":     blas.Ger(s, 1, x, short, a),
		"Gerc.*a is a conjugated":       blas.Gerc(s, 1, one(0), one(1), blas.NewMatrix(1, 1, z.Slice(2, 3)).H()),
		"Syr:.*a is a band":             blas.Syr(s, 1, x, band.Symmetric(blas.Upper)),
		"Her:.*a overlaps x":            blas.Her(s, 1, a.Diagonal(), a.Hermitian(blas.Upper)),
		"Syr2.*a overlaps y":            blas.Syr2(s, 1, x, a.Col(1), a.Symmetric(blas.Upper)),
	} {
		require.ErrorIs(t, err, driver.ErrInvalid, message)
		assert.Regexp(t, message, err.Error())
	}

	require.NoError(t, z.Close())
	assert.ErrorIs(t, blas.Gemv(s, 1, blas.NewMatrix(1, 1, z.Slice(2, 3)), one(0), 0, one(1)), driver.ErrClosed)
	assert.Error(t, blas.Trsv(nil, upper, x))
}

func TestZeroViews(t *testing.T) {
	s, none := gputest.Stream(t), blas.Vector[float32]{}
	assert.NoError(t, blas.Gemv(s, 1, blas.Matrix[float32]{}, none, 0, none))
	assert.NoError(t, blas.Symv(s, 1, blas.Symmetric[float32]{}, none, 0, none))
	assert.NoError(t, blas.Trsv(s, blas.Triangular[float32]{}, none))
	assert.NoError(t, blas.Her2(s, 1, none, none, blas.Hermitian[float32]{}))
}

// Factorisations work on rows, columns and blocks of one matrix, which interleave.
func TestPartsOfOneMatrix(t *testing.T) {
	s := gputest.Stream(t)
	data := gputest.InOut(t, s, []float32{
		1, 2, 1, 9,
		3, 4, 2, 9,
		5, 6, 0, 0,
	})
	m := blas.NewMatrix(3, 4, data)
	corner, x, y := m.Slice(0, 2, 0, 2), m.Col(2).Slice(0, 2), m.Col(3).Slice(0, 2)
	require.NoError(t, blas.Gemv(s, 1, corner, x, 0, y))
	require.NoError(t, blas.Trsv(s, corner.Triangular(blas.Lower, blas.Unit), y))
	require.NoError(t, blas.Ger(s, -1, x, m.Row(2).Slice(0, 2), corner))
	gputest.Check(t, s, data, []float64{
		-4, -4, 1, 5,
		-7, -8, 2, -4,
		5, 6, 0, 0,
	}, gputest.Tolerance{})
}

// The zeros of a band or a triangle are not multiplied, which would make NaN of an infinity.
func TestInfinityStaysInItsBand(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureNonFinite)
	const n, at = 130, 62
	band := blas.NewBand(n, n, 0, 0, 1, gputest.Input(t, s, slices.Repeat([]float32{1}, n)))
	host := slices.Repeat([]float32{1}, n)
	host[at] = float32(math.Inf(1))
	for _, a := range []blas.Band[float32]{band, band.T()} {
		x, y := gputest.InOut(t, s, host), gputest.Output[float32](t, s, n)
		require.NoError(t, blas.Trmv(s, a.Triangular(blas.Upper, blas.NonUnit), blas.NewVector(x)))
		require.NoError(t, blas.Trsv(s, a.Triangular(blas.Lower, blas.NonUnit), blas.NewVector(x)))
		require.NoError(t, blas.Symv(s, 1, a.Symmetric(blas.Lower), blas.NewVector(x), 0, blas.NewVector(y)))
		gputest.Check(t, s, y, gputest.Float64s(host), gputest.Tolerance{})
	}
}

// The reciprocal of this pivot overflows.
func TestTrsvDivides(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureIEEE)
	const tiny = 0x1p-140
	a, x := blas.NewMatrix(2, 2, gputest.Input(t, s, []float32{tiny, 0, 1, 0})), gputest.InOut(t, s, []float32{3 * tiny, 1})
	require.NoError(t, blas.Trsv(s, a.Triangular(blas.Lower, blas.NonUnit), blas.NewVector(x)))
	gputest.Check(t, s, x, []float64{3, math.Inf(-1)}, gputest.Tolerance{})
}

func TestWarmCallsAllocateNothing(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)                  // a device that computes on the CPU allocates as it does so
	gputest.Require(t, s, ptx.FeatureInlinePTX) // and so may the other back ends
	const n = 200
	a := blas.NewMatrix(n, n, gputest.InOut(t, s, make([]float32, n*n)))
	x, y := blas.NewVector(gputest.InOut(t, s, make([]float32, n))), blas.NewVector(gputest.InOut(t, s, make([]float32, n)))
	var errs [4]error
	assert.Zero(t, testing.AllocsPerRun(50, func() {
		errs = [...]error{
			blas.Gemv(s, 1, a, x, 0, y), blas.Symv(s, 1, a.Symmetric(blas.Upper), x, 0, y),
			blas.Trsv(s, a.Triangular(blas.Upper, blas.Unit), x), blas.Ger(s, 1, x, y, a),
		}
	}))
	assert.Zero(t, errs)
}
