package contract_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// layout describes a matrix as it is stored, by rows, and how it is then seen.
type layout struct {
	storage              view.Storage
	rows, cols           int
	below, above         int       // of a band
	uplo                 blas.Uplo // zero for a general matrix
	unit                 bool
	pad, offset          int
	transposed, adjoined bool
}

func (l layout) stride() int {
	if l.storage == view.Banded {
		return l.below + 1 + l.above + l.pad
	}
	return l.cols + l.pad
}

// each visits the stored elements, with their indices, and returns the size of the buffer.
func (l layout) each(visit func(i, j, index int)) int {
	size := 0
	for i := range l.rows {
		from, to := 0, l.cols
		if l.storage == view.Banded {
			from, to = max(i-l.below, 0), min(i+l.above+1, to)
		}
		switch l.uplo {
		case blas.Upper:
			from = i
		case blas.Lower:
			to = i + 1
		}
		for j := from; j < to; j++ {
			index := size
			switch l.storage {
			case view.Full:
				index = i*l.stride() + j
			case view.Banded:
				index = i*l.stride() + l.below + j - i
			}
			visit(i, j, index)
			size = index + 1
		}
	}
	if l.storage == view.Full {
		return l.rows * l.stride()
	}
	return size
}

// seen returns the place and value that a stored element has in the view.
func (l layout) seen(i, j int, value complex128) (int, int, complex128) {
	switch {
	case l.adjoined:
		return j, i, cmplx.Conj(value)
	case l.transposed:
		return j, i, value
	}
	return i, j, value
}

// call is one use of a routine.
type call struct {
	routine     string
	alpha, beta complex128
	layout
	incX, incY int
}

// operands is a call's buffers.
type operands struct {
	a, x, y memory.Buffer[byte]
	nx, ny  int
}

// typed makes a call through the public API. It is all the generic code that the tests have.
func typed[T blas.Scalar](s *driver.Stream, c call, o operands, alpha, beta T) error {
	data := view.Typed[T](view.Array{Bytes: o.a})
	x := blas.NewStridedVector(o.nx, c.incX, view.Typed[T](view.Array{Bytes: o.x}))
	y := blas.NewStridedVector(o.ny, c.incY, view.Typed[T](view.Array{Bytes: o.y}))
	full, band := blas.NewStrided(c.rows, c.cols, c.stride(), data), blas.NewBand(c.rows, c.cols, c.below, c.above, c.stride(), data)
	packed, uplo, diag := blas.NewPacked(c.rows, c.uplo, data), c.uplo, blas.Diag(c.unit)
	tri := [...]blas.Triangular[T]{full.Triangular(uplo, diag), band.Triangular(uplo, diag), packed.Triangular(diag)}[c.storage]
	switch {
	case c.adjoined:
		full, band, tri, uplo = full.H(), band.H(), tri.H(), blas.Upper+blas.Lower-uplo
	case c.transposed:
		full, band, packed, tri, uplo = full.T(), band.T(), packed.T(), tri.T(), blas.Upper+blas.Lower-uplo
	}
	sym := [...]blas.Symmetric[T]{full.Symmetric(uplo), band.Symmetric(uplo), packed.Symmetric()}[c.storage]
	her := [...]blas.Hermitian[T]{full.Hermitian(uplo), band.Hermitian(uplo), packed.Hermitian()}[c.storage]
	switch c.routine {
	case "Gemv":
		return blas.Gemv(s, alpha, full, x, beta, y)
	case "Gbmv":
		return blas.Gbmv(s, alpha, band, x, beta, y)
	case "Symv":
		return blas.Symv(s, alpha, sym, x, beta, y)
	case "Hemv":
		return blas.Hemv(s, alpha, her, x, beta, y)
	case "Trmv":
		return blas.Trmv(s, tri, x)
	case "Trsv":
		return blas.Trsv(s, tri, x)
	case "Ger":
		return blas.Ger(s, alpha, x, y, full)
	case "Gerc":
		return blas.Gerc(s, alpha, x, y, full)
	case "Syr":
		return blas.Syr(s, alpha, x, sym)
	case "Syr2":
		return blas.Syr2(s, alpha, x, y, sym)
	case "Her":
		return blas.Her(s, real(c.alpha), x, her)
	}
	return blas.Her2(s, alpha, x, y, her)
}

// fixture checks calls on one type.
type fixture struct {
	*testing.T
	*rand.Rand
	s    *driver.Stream
	elem view.Type
}

func eachType(t *testing.T, stream func(testing.TB) *driver.Stream, test func(f fixture)) {
	for seed, elem := range []view.Type{view.Float32, view.Float64, view.Complex64, view.Complex128} {
		t.Run(string(elem), func(t *testing.T) {
			s := stream(t)
			if elem.Real() == view.Float64 {
				gputest.Require(t, s, ptx.FeatureFloat64)
			}
			test(fixture{t, rand.New(rand.NewPCG(uint64(seed), 2)), s, elem})
		})
	}
}

func (f fixture) run(c call, o operands) error {
	switch f.elem {
	case view.Float32:
		return typed(f.s, c, o, float32(real(c.alpha)), float32(real(c.beta)))
	case view.Float64:
		return typed(f.s, c, o, real(c.alpha), real(c.beta))
	case view.Complex64:
		return typed(f.s, c, o, complex64(c.alpha), complex64(c.beta))
	}
	return typed(f.s, c, o, c.alpha, c.beta)
}

// number returns a small Gaussian integer. Sums of their products are exact in any
// order, so results are compared with no tolerance.
func (f fixture) number() complex128 {
	return f.narrow(complex(float64(f.IntN(7)-3), float64(f.IntN(7)-3)))
}

func (f fixture) narrow(x complex128) complex128 {
	if f.elem.Complex() {
		return x
	}
	return complex(real(x), 0)
}

func poisoned(n int) []complex128 {
	list := make([]complex128, n)
	for i := range list {
		list[i] = complex(math.NaN(), math.NaN())
	}
	return list
}

// spread lays a vector out, with NaN between its elements.
func spread(x []complex128, inc int) []complex128 {
	list := poisoned(len(x) * max(inc, -inc))
	for i, value := range x {
		list[max(i*inc, (i+1-len(x))*inc)] = value
	}
	return list
}

func (f fixture) parts(list []complex128) []float64 {
	parts := make([]float64, 0, 2*len(list))
	for _, x := range list {
		if parts = append(parts, real(x)); f.elem.Complex() {
			parts = append(parts, imag(x))
		}
	}
	return parts
}

func (f fixture) upload(list []complex128, offset int) memory.Buffer[byte] {
	parts, at := f.parts(list), gputest.Offset(offset*f.elem.Size()/f.elem.Real().Size())
	if f.elem.Real() == view.Float64 {
		return view.ArrayOf(gputest.InOut(f, f.s, parts, at)).Bytes
	}
	singles := make([]float32, len(parts))
	for i, x := range parts {
		singles[i] = float32(x)
	}
	return view.ArrayOf(gputest.InOut(f, f.s, singles, at)).Bytes
}

// expect compares a buffer exactly, or within a few roundings of a device that cannot divide exactly.
func (f fixture) expect(c call, name string, b memory.Buffer[byte], want []complex128) {
	var tolerance gputest.Tolerance
	if c.routine == "Trsv" && !f.s.Context().Device().Features.Has(ptx.FeatureIEEE) {
		tolerance.Abs = 1e-5
	}
	var err error
	if a := (view.Array{Bytes: b}); f.elem.Real() == view.Float64 {
		err = gputest.Compare(gputest.Read(f, f.s, view.Typed[float64](a)), f.parts(want), tolerance)
	} else {
		err = gputest.Compare(gputest.Read(f, f.s, view.Typed[float32](a)), f.parts(want), tolerance)
	}
	require.NoError(f, err, "%s after %+v", name, c)
}
