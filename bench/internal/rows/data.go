package rows

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

type (
	bf16 = dtype.BFloat16
	f16  = dtype.Float16
)

// half is the element of a matrix.
type half interface {
	bf16 | f16
	Float64() float64
	IsNaN() bool
}

func isFloat16[T half]() bool { return reflect.TypeFor[T]() == reflect.TypeFor[f16]() }

// normal returns n standard normal numbers. The distribution matters: a GPU
// draws less power on simpler data, and so runs faster.
func normal[T dtype.Float](seed uint64, n int) []T {
	random := rand.New(rand.NewPCG(seed, 0))
	// Drawing from a table is many times quicker, and a 16-bit type has no more values than this.
	table := make([]T, 1<<16)
	for i := range table {
		table[i] = dtype.From[T](random.NormFloat64())
	}
	values := make([]T, n)
	for i := range values {
		values[i] = table[uint16(random.Uint32())]
	}
	return values
}

// poison returns NaNs, which fail any comparison if they are not overwritten.
func poison[T half](n int) []T { return slices.Repeat([]T{dtype.From[T](math.NaN())}, n) }

// check compares our product with the peer's, and a sample of it with exact sums.
func (g gemmShape[T]) check(a, b, ours, theirs []T) error {
	rounding := 1.0 / 256 // to T, relatively
	if isFloat16[T]() {
		rounding = 1.0 / 2048
	}
	typical := math.Sqrt(float64(g.k))
	differs := func(i int, want, tolerance float64, source string) error {
		if got := ours[i].Float64(); !(math.Abs(got-want) <= tolerance) {
			return fmt.Errorf("our result at row %d, column %d is %g, but %s is %g", i/g.n, i%g.n, got, source, want)
		}
		return nil
	}
	random := rand.New(rand.NewPCG(3, 0))
	for range 256 {
		i := random.IntN(len(ours))
		want := g.exact(a, b, i/g.n, i%g.n)
		if err := differs(i, want, rounding*math.Abs(want)+typical/1024, "the exact sum"); err != nil {
			return err
		}
	}
	// Both sides round, and a peer that splits K may also round each partial sum.
	for i := range ours {
		if ours[i] == theirs[i] && !ours[i].IsNaN() {
			continue
		}
		want := theirs[i].Float64()
		if err := differs(i, want, rounding*(4*math.Abs(want)+12*typical), "the peer's"); err != nil {
			return err
		}
	}
	return nil
}

func (g gemmShape[T]) exact(a, b []T, row, col int) (sum float64) {
	first, step := col, g.n
	if g.transB {
		first, step = col*g.k, 1
	}
	for k, x := range a[row*g.k:][:g.k] {
		sum += x.Float64() * b[first+k*step].Float64()
	}
	return sum
}
