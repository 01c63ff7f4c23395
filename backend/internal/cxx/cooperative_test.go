package cxx_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestCooperativeProducts(t *testing.T) {
	on(t, slices.Sorted(maps.Keys(targets)), func(d device) {
		d.Run("Float16", func(t *testing.T) { testProducts[dtype.Float16](device{t, d.name, d.target}) })
		d.Run("BFloat16", func(t *testing.T) { testProducts[dtype.BFloat16](device{t, d.name, d.target}) })
	})
	on(t, []string{"metal3.2"}, testProducts[float32])
}

const stride, tile, groups = 24, 16 * 24, 2

// products has each of two subgroups add two products, whose factors lie in opposite
// orders, and store the sum both ways. It also stores a factor, which transposes it.
func products[T dtype.Number](t *testing.T, n int) *ir.Kernel {
	t.Helper()
	shape := ptx.MatrixShape{M: n, N: n, K: n}
	return build(t, "products", func(k *ptx.Builder, in ptx.In[T], out ptx.Out[float32], transposed ptx.Out[T]) {
		factors, sums, copies := ptx.NewShared[T](k, 2*groups*tile), ptx.NewShared[float32](k, 2*groups*tile), ptx.NewShared[T](k, groups*tile)
		for i := range k.GridStride(in.Len()) {
			factors.Set(i, in.At(i))
		}
		k.Barrier()
		first := k.SubgroupIdx().Mul(k.Int(2 * tile))
		second := first.Add(k.Int(tile))
		sum := ptx.NewCooperativeSum[float32](k, shape)
		a := ptx.LoadCooperativeA(shape, factors, first, stride, false)
		ptx.CooperativeMulAdd(sum, a, ptx.LoadCooperativeB(shape, factors, second, stride, false))
		ptx.CooperativeMulAdd(sum, ptx.LoadCooperativeA(shape, factors, first, stride, true), ptx.LoadCooperativeB(shape, factors, second, stride, true))
		sum.Store(sums, first, stride, false)
		sum.Store(sums, second, stride, true)
		a.Store(copies, k.SubgroupIdx().Mul(k.Int(tile)), stride, true)
		k.Barrier()
		for i := range k.GridStride(out.Len()) {
			out.Set(i, sums.At(i))
		}
		for i := range k.GridStride(transposed.Len()) {
			transposed.Set(i, copies.At(i))
		}
	})
}

func testProducts[T dtype.Number](d device) {
	n := d.target.Matrices()[0].M
	random := rand.New(rand.NewPCG(1, 2))
	in := pinned(d.T, make([]T, 2*groups*tile))
	for i := range in {
		in[i] = dtype.From[T](float64(random.IntN(61) - 30))
	}
	out, transposed := pinned(d.T, make([]float32, len(in))), pinned(d.T, make([]T, groups*tile))
	d.run(products[T](d.T, n), oneBlock(groups*d.target.SubgroupSize, buffer(in), buffer(out), buffer(transposed)))

	at := func(matrix, i, j int) float64 { return dtype.ToFloat64(in[matrix*tile+i*stride+j]) }
	for e := range groups * n * n {
		g, i, j, want := e/n/n, e/n%n, e%n, 0.0
		for k := range n {
			want += at(2*g, i, k)*at(2*g+1, k, j) + at(2*g, k, i)*at(2*g+1, j, k)
		}
		got := []float64{float64(out[2*g*tile+i*stride+j]), float64(out[(2*g+1)*tile+j*stride+i]), dtype.ToFloat64(transposed[g*tile+j*stride+i])}
		if !assert.Equal(d, []float64{want, want, at(2*g, i, j)}, got, "subgroup %d, row %d, column %d", g, i, j) {
			return
		}
	}
}
