package kit_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

func TestCachedKeepsOneValueForEachKey(t *testing.T) {
	type key struct {
		name string
		n    int
	}
	type other key
	fresh := func() *int { return new(int) }
	var got [8]*int
	var racing sync.WaitGroup
	for i := range got {
		racing.Go(func() { got[i] = kit.Cached(key{"a", 1}, fresh) })
	}
	racing.Wait()
	for _, p := range got {
		assert.Same(t, got[0], p)
	}
	assert.NotSame(t, got[0], kit.Cached(key{"a", 2}, fresh))
	assert.NotSame(t, got[0], kit.Cached(other{"a", 1}, fresh))
	assert.Same(t, got[0], kit.Cached(key{"b", 1}, func() *int { return kit.Cached(key{"a", 1}, fresh) }))

	n := 1000
	assert.Zero(t, testing.AllocsPerRun(10, func() { kit.Cached(key{"a", n}, func() *int { return new(n) }) }))
}

func TestBlocksTakeEachStepOnce(t *testing.T) {
	s := gputest.Stream(t)
	const tiles = 5
	data, want := make([]int32, tiles*threads-3), make([]float64, tiles*threads-3)
	for i := range data {
		data[i], want[i] = int32(i), float64(i*i)
	}
	for _, blocks := range []int{1, 2, tiles, tiles + 1} {
		x, args := gputest.InOut(t, s, data), kit.Args()
		launch.AddBuffer(args, x)
		args.AddInts(tiles)
		require.NoError(t, kit.Run(s, kit.Cached(power(2), power(2).define), kit.Grid(s, blocks), args))
		gputest.Check(t, s, x, want, gputest.Tolerance{})
	}
}

func TestFailedRunLeavesNoArguments(t *testing.T) {
	s := gputest.Stream(t)
	args := kit.Args()
	args.AddInts(1)
	require.ErrorIs(t, kit.Run(s, kit.Cached(power(2), power(2).define), launch.Grid(1), args), driver.ErrInvalid)

	x := gputest.InOut(t, s, []int32{3})
	require.NoError(t, raise(s, x, 2))
	gputest.Check(t, s, x, []float64{9}, gputest.Tolerance{})
}

func TestGridsAreCapped(t *testing.T) {
	s := gputest.Stream(t)
	most := kit.MaxBlocks(s)
	assert.LessOrEqual(t, most, s.Context().Device().MaxGrid[0])
	assert.Less(t, most*512, 1<<30)
	assert.Equal(t, launch.Grid(most), kit.Grid(s, most+1))
	assert.Equal(t, launch.Grid(0), kit.Grid(s, 0))
	assert.Equal(t, launch.For(7), kit.For(7))
	assert.Equal(t, kit.For(1<<29), kit.For(1<<30))
}
