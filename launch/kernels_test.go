package launch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var saxpy = ptx.Define("saxpy", func(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
	for i := range k.GridStride(y.Len()) {
		y.Set(i, a.Mul(x.At(i)).Add(y.At(i)))
	}
})

var empty = ptx.Define("empty", func(*ptx.Builder) {})

// copy4 copies whole vectors of four elements.
var copy4 = ptx.Define("copy4", func(k *ptx.Builder, x ptx.In[float32], y ptx.Out[float32]) {
	for i := range k.GridStride(y.Len().DivC(4)) {
		y.Store(i.MulC(4), x.Load(i.MulC(4), 4)...)
	}
})

// copyBoxes copies a matrix through shared memory, one 8×16 box for each block.
var copyBoxes = ptx.Define("copyBoxes", func(k *ptx.Builder, x ptx.TensorIn[float32], y ptx.TensorOut[float32]) {
	k.SetBlock(1)
	box := ptx.Box{Dims: []int{8, 16}}
	tile, loaded := ptx.NewShared[float32](k, 8*16), k.NewMBarriers(1).At(k.Int(0))
	row, col := k.BlockIdx().Y.MulC(8), k.BlockIdx().X.MulC(16)
	loaded.Init(1)
	k.FenceAsync()
	k.Barrier()
	loaded.Expect(k.Int(8 * 16 * 4))
	x.Load(tile, k.Int(0), loaded, box, row, col)
	loaded.Wait(k.Int(0))
	k.FenceAsync()
	k.Barrier()
	y.Store(tile, k.Int(0), box, row, col)
	k.CommitStores()
	k.WaitStores(0)
})

// sharedEnds passes values through 16 fixed bytes of shared memory, and the last
// element of the dynamic array.
var sharedEnds = ptx.Define("sharedEnds", func(k *ptx.Builder, out ptx.Out[int32]) {
	k.SetBlock(4)
	fixed, dynamic := ptx.NewShared[int32](k, 4), ptx.DynamicShared[int32](k)
	i, last := k.ThreadIdx().X, dynamic.Len().SubC(1)
	fixed.Set(i, ptx.Convert[int32](i))
	dynamic.Set(last.Sub(i), ptx.Convert[int32](dynamic.Len()))
	k.Barrier()
	out.Set(i, fixed.At(i.XorC(3)).Add(dynamic.At(last.Sub(i.XorC(1)))))
})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onFake returns a stream on a device that runs nothing, but shows what it is given.
func onFake(t testing.TB, setUp ...func(*fake.Device)) (*driver.Stream, *fake.Device) {
	d := fake.New(t)
	for _, f := range setUp {
		f(d)
	}
	c := must(driver.Open(d.Name()))
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c.Stream(), d
}

func scratch[T any](s *driver.Stream, n int) memory.Buffer[T] { return must(memory.Scratch[T](s, n)) }

// assertRefused checks the kind of an error, and a piece of its text.
func assertRefused(t *testing.T, err, kind error, text string) {
	t.Helper()
	assert.ErrorIs(t, err, kind, text)
	assert.ErrorContains(t, err, text)
}
