package kit_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var divide = ptx.Define("divide", func(k *ptx.Builder, x ptx.In[int32], pairs ptx.Out[int32]) {
	d := kit.NewDivisor(k)
	for i := range k.GridStride(x.Len()) {
		quotient, remainder := d.Split(ptx.Convert[int](x.At(i)))
		pairs.Set(i.MulC(2), ptx.Convert[int32](quotient))
		pairs.Set(i.MulC(2).AddC(1), ptx.Convert[int32](remainder))
	}
})

func runDivide(s *driver.Stream, x, pairs memory.Buffer[int32], by int) error {
	args := kit.Args()
	args.Add(x, pairs)
	kit.AddDivisors(args, by)
	return kit.Run(s, divide, kit.For(x.Len()), args)
}

func TestDivisorAgreesWithDivision(t *testing.T) {
	const most = math.MaxInt32
	s, random := gputest.Stream(t), rand.New(rand.NewPCG(1, 2))
	divisors := []int{641, 1<<30 - 1}
	for log := range 30 {
		divisors = append(divisors, 1<<log-1, 1<<log, 1<<log+1, 1<<log+random.IntN(1<<log))
	}
	if s.Context().Device().Features.Has(ptx.FeatureInt64) { // which an int of 2³⁰ or more needs
		divisors = append(divisors, 1<<30, 1<<30+1, most, most+1, most+2, 1<<32+1, math.MaxInt)
	}
	for _, given := range divisors {
		by := max(given, 1)
		last := most / by * by // a factor that is slightly wrong shows first beside the greatest multiple
		var x, want []int32
		for _, n := range []int{0, 1, by - 1, by, last - 1, last, most - 1, most, random.IntN(most)} {
			n = min(max(n, 0), most)
			x, want = append(x, int32(n)), append(want, int32(n/by), int32(n%by))
		}
		pairs := gputest.Output[int32](t, s, len(want))
		require.NoError(t, runDivide(s, gputest.Input(t, s, x), pairs, given))
		require.Equal(t, want, gputest.Read(t, s, pairs), "%v by %d", x, given)
	}
}

func TestNegativeDivisorIsRefused(t *testing.T) {
	s := gputest.Stream(t)
	pairs := gputest.InOut(t, s, []int32{8, 9})
	err := runDivide(s, gputest.Input(t, s, []int32{7}), pairs, -3)
	require.ErrorIs(t, err, driver.ErrInvalid)
	assert.ErrorContains(t, err, "-3")
	assert.Equal(t, []int32{8, 9}, gputest.Read(t, s, pairs))
}

func ExampleDivisor() {
	label := ptx.Define("label", func(k *ptx.Builder, matrix ptx.Out[int32]) {
		cols := kit.NewDivisor(k)
		for i := range k.GridStride(matrix.Len()) {
			row, col := cols.Split(i)
			matrix.Set(i, ptx.Convert[int32](row.MulC(10).Add(col)))
		}
	})

	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()
	matrix, err := memory.Alloc[int32](s, 2*3)
	if err == nil {
		args := kit.Args()
		launch.AddBuffer(args, matrix)
		kit.AddDivisors(args, 3)
		err = kit.Run(s, label, kit.For(matrix.Len()), args)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(matrix.ToHost(s))
	// Output: [0 1 2 10 11 12] <nil>
}
