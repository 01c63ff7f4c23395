package launch_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var (
	declared  = ptx.Define("declared", func(k *ptx.Builder) { k.SetBlock(16, 4) })
	clustered = ptx.Define("clustered", func(k *ptx.Builder) { k.SetBlock(32); k.SetCluster(4) })
	subgroups = ptx.Define("subgroups", func(k *ptx.Builder) { k.SubgroupBarrier() })
	dynamic   = ptx.Define("dynamic", func(k *ptx.Builder) {
		ptx.NewShared[int32](k, 4).Set(k.Int(0), ptx.Const[int32](k, 1))
		ptx.DynamicShared[int32](k).Set(k.Int(0), ptx.Const[int32](k, 1))
	})
)

func TestGeometry(t *testing.T) {
	s, d := onFake(t)
	for i, c := range []struct {
		kernel      *ptx.Kernel
		config      launch.Config
		grid, block [3]int
	}{
		{empty, launch.For(1), [3]int{1, 1, 1}, [3]int{256, 1, 1}},
		{empty, launch.For(256), [3]int{1, 1, 1}, [3]int{256, 1, 1}},
		{empty, launch.For(257), [3]int{2, 1, 1}, [3]int{256, 1, 1}},
		{empty, launch.For(256 * math.MaxInt32), [3]int{math.MaxInt32, 1, 1}, [3]int{256, 1, 1}},
		{empty, launch.For(10).Block(3), [3]int{4, 1, 1}, [3]int{3, 1, 1}},
		{empty, launch.Grid(2, 65535, 3).Block(4, 5, 6), [3]int{2, 65535, 3}, [3]int{4, 5, 6}},
		{declared, launch.For(65), [3]int{2, 1, 1}, [3]int{16, 4, 1}},
		{declared, launch.Grid(3, 2).Block(16, 4, 1), [3]int{3, 2, 1}, [3]int{16, 4, 1}},
		{clustered, launch.For(129), [3]int{8, 1, 1}, [3]int{32, 1, 1}},
		{clustered, launch.Grid(4, 3), [3]int{4, 3, 1}, [3]int{32, 1, 1}},
		{subgroups, launch.Grid(1).Block(8, 8), [3]int{1, 1, 1}, [3]int{8, 8, 1}},
	} {
		require.NoError(t, launch.Run(s, c.kernel, c.config), i)
		assert.Equal(t, c.grid, d.LastLaunch().Grid, i)
		assert.Equal(t, c.block, d.LastLaunch().Block, i)
	}
	require.NoError(t, launch.Run(s, dynamic, launch.For(1).Shared(227<<10-16)))
	assert.Equal(t, 227<<10-16, d.LastLaunch().Shared)
}

func TestBadGeometry(t *testing.T) {
	s, d := onFake(t)
	for _, c := range []struct {
		kernel *ptx.Kernel
		config launch.Config
		kind   error
		text   string
	}{
		{empty, launch.Config{}, driver.ErrInvalid, "launch.For"},
		{empty, launch.For(-1), driver.ErrInvalid, "negative"},
		{empty, launch.Grid(0, -1), driver.ErrInvalid, "negative"},
		{empty, launch.Grid(1, 1, 1, 1), driver.ErrInvalid, "three dimensions"},
		{empty, launch.For(1).Block(1, 1, 1, 1), driver.ErrInvalid, "three dimensions"},
		{empty, launch.For(1).Block(0), driver.ErrInvalid, "at least one thread"},
		{empty, launch.For(1).Block(1025), driver.ErrLimit, "[1024 1024 64]"},
		{empty, launch.For(1).Block(1, 1, 65), driver.ErrLimit, "[1024 1024 64]"},
		{empty, launch.For(1).Block(33, 32), driver.ErrLimit, "1056 threads"},
		{empty, launch.Grid(1 << 31), driver.ErrLimit, "2147483647"},
		{empty, launch.Grid(1, 65536), driver.ErrLimit, "65535"},
		{empty, launch.Grid(1, 1, 70000), driver.ErrLimit, "65535"},
		{empty, launch.For(256*math.MaxInt32 + 1), driver.ErrLimit, "grid-stride"},
		{clustered, launch.For(math.MaxInt), driver.ErrLimit, "grid-stride"},
		{clustered, launch.Grid(6), driver.ErrInvalid, "clusters have 4"},
		{declared, launch.For(1).Block(64), driver.ErrInvalid, "declares [16 4 1]"},
		{subgroups, launch.For(1).Block(48), driver.ErrInvalid, "multiple of 32"},
		{empty, launch.For(1).Shared(4), driver.ErrInvalid, "no dynamic shared array"},
		{dynamic, launch.For(1).Shared(-4), driver.ErrInvalid, "negative"},
		{dynamic, launch.For(1).Shared(227<<10 - 15), driver.ErrLimit, "16 fixed"},
		{dynamic, launch.For(1).Shared(math.MaxInt), driver.ErrLimit, "shared memory"},
	} {
		assertRefused(t, launch.Run(s, c.kernel, c.config), c.kind, c.text)
	}
	assert.Zero(t, d.Counts().Compiles+d.Counts().Launches)
}

func TestNoThreadsDoNothing(t *testing.T) {
	s, d := onFake(t)
	for _, c := range []launch.Config{launch.For(0), launch.Grid(0), launch.Grid(5, 0), launch.Grid(5, 70000, 0)} {
		assert.NoError(t, launch.Run(s, empty, c))
		assert.ErrorIs(t, launch.Run(s, saxpy, c), driver.ErrInvalid, "the arguments are still checked")
	}
	assert.Zero(t, d.Counts().Compiles+d.Counts().Launches)
}

func TestDefaultBlockFitsTheDevice(t *testing.T) {
	s, d := onFake(t, func(d *fake.Device) { d.Hardware.MaxThreads = 128 })
	require.NoError(t, launch.Run(s, empty, launch.For(256)))
	assert.Equal(t, [3]int{128, 1, 1}, d.LastLaunch().Block)
}
