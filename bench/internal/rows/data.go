package rows

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

type bf16 = dtype.BFloat16

// normal returns n standard normal numbers. The distribution matters: a GPU
// draws less power on simpler data, and so runs faster.
func normal(seed uint64, n int) []bf16 {
	random := rand.New(rand.NewPCG(seed, 0))
	// Drawing from a table is many times quicker, and there are no more values than this.
	table := make([]bf16, 1<<16)
	for i := range table {
		table[i] = dtype.NewBFloat16(random.NormFloat64())
	}
	values := make([]bf16, n)
	for i := range values {
		values[i] = table[uint16(random.Uint32())]
	}
	return values
}

// poison returns NaNs, which fail any comparison if they are not overwritten.
func poison(n int) []bf16 { return slices.Repeat([]bf16{dtype.NewBFloat16(math.NaN())}, n) }

// check compares our product with the peer's, and a sample of it with exact sums.
func (g gemmShape) check(a, b, ours, theirs []bf16) error {
	const rounding = 1.0 / 256 // to bfloat16, relatively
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
		if err := differs(i, want, rounding*(math.Abs(want)+typical/4), "the exact sum"); err != nil {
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

func (g gemmShape) exact(a, b []bf16, row, col int) (sum float64) {
	first, step := col, g.n
	if g.transB {
		first, step = col*g.k, 1
	}
	for k, x := range a[row*g.k:][:g.k] {
		sum += x.Float64() * b[first+k*step].Float64()
	}
	return sum
}
