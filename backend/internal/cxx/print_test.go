package cxx_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestArgumentsAndCoordinates(t *testing.T) {
	const text = "a */ name\n#error [[buffer(1)]] ??/ \\"
	k := build(t, text, func(k *ptx.Builder, small ptx.Val[int8], out ptx.Out[int64], flag ptx.Bool, large ptx.Val[int64], x ptx.Val[float32]) {
		k.Comment(text)
		fixed, dynamic := ptx.NewShared[int8](k, 3), ptx.DynamicShared[int32](k)
		last := dynamic.Len().SubC(1)
		k.If(k.ThreadIdx().X.EqC(5).And(k.ThreadIdx().Y.EqC(2)), func() {
			fixed.Set(k.Int(2), small)
			dynamic.Set(last, ptx.Convert[int32](k.Lane()))
		})
		k.Barrier()
		for i, v := range []ptx.Val[int64]{
			ptx.Convert[int64](fixed.At(k.Int(2))), ptx.Select(flag, large, large.Neg()), ptx.Convert[int64](x), ptx.Convert[int64](out.Len()),
			ptx.Convert[int64](last), ptx.Convert[int64](dynamic.At(last)), ptx.Convert[int64](k.BlockIdx().Y), ptx.Convert[int64](k.GridDim().Y),
		} {
			out.Set(k.Int(i), v)
		}
	})
	on(t, dialects, func(d device) {
		out := pinned(d.T, make([]int64, 8))
		args := []hal.Arg{{Bits: 1<<64 - 3}, buffer(out), {Bits: 1}, {Bits: 1 << 40}, {Bits: uint64(math.Float32bits(-6.5))}}
		d.run(k, kernarg.Dispatch{Launch: &hal.Launch{Grid: [3]int{1, 2, 1}, Block: [3]int{16, 4, 1}, Shared: 20, Args: args}, Base: [3]int{0, 70, 0}})
		assert.Equal(d, []int64{-3, 1 << 40, -6, 8, 4, int64(37 % d.target.SubgroupSize), 71, 2}, out)
	})
}

// Metal's validation stops a program that leaves a declared threadgroup memory without a length.
func TestAnEmptySharedArrayIsGivenMemory(t *testing.T) {
	k := build(t, "empty", func(k *ptx.Builder, out ptx.Out[int32]) {
		dynamic, i := ptx.DynamicShared[int32](k), k.ThreadIdx().X
		k.If(i.Lt(dynamic.Len()), func() { dynamic.Set(i, ptx.Convert[int32](i)) })
		out.Set(i, ptx.Convert[int32](dynamic.Len()))
	})
	on(t, []string{"metal3.2"}, func(d device) {
		out := pinned(d.T, []int32{7})
		d.run(k, oneBlock(1, buffer(out)))
		assert.Zero(d, out[0])
	})
}

func TestPutArgsAllocatesNothing(t *testing.T) {
	k := build(t, "fill", func(k *ptx.Builder, x ptx.Out[int32]) { x.Set(k.GlobalIdx().X, ptx.Convert[int32](x.Len())) })
	p, err := cxx.Print(k, ir.Variant{}, &cxx.Target{})
	require.NoError(t, err)
	d, args := oneBlock(1, hal.Arg{}), make([]byte, p.ArgBytes)
	d.Empty = 0x0807060504030201
	assert.Zero(t, testing.AllocsPerRun(10, func() { p.PutArgs(args, d) }))
	assert.Equal(t, []byte{1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0}, args)
}

func TestWhatATargetLacksIsRefused(t *testing.T) {
	old := cxx.Target{Dialect: cxx.Metal, SubgroupSize: 32, Unit: cxx.Simdgroup, Version: 30}
	lane := build(t, "lane", func(k *ptx.Builder, x ptx.Out[int32]) { x.Set(k.Lane(), ptx.Const[int32](k, 1)) })
	for want, test := range map[string]struct {
		k      *ir.Kernel
		target cxx.Target
	}{
		"lacks float64":            {build(t, "wide", func(*ptx.Builder, ptx.In[float64]) {}), old},
		"lacks memory-ordering":    {build(t, "fence", func(k *ptx.Builder) { k.Fence() }), old},
		"lacks subgroups":          {lane, cxx.AMD("gfx1100", 64)},
		"lacks cooperative-matrix": {products[dtype.Float16](t, 16), cxx.AMD("gfx1030", 32)},
		"A is 8×8 of BFloat16":     {products[dtype.BFloat16](t, 8), old},
		"sum is 8×8 of float32":    {products[dtype.Float16](t, 8), cxx.AMD("gfx942:xnack-", 64)},
	} {
		_, err := cxx.Print(test.k, ir.Variant{}, &test.target)
		require.ErrorIs(t, err, hal.ErrUnsupported, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestTooManyArguments(t *testing.T) {
	for buffers, want := range map[int]error{cxx.MaxArgBytes / 8: nil, cxx.MaxArgBytes/8 + 1: hal.ErrLimit} {
		s := &survey{kernel: &ir.Kernel{Body: &ir.Block{}}}
		s.Block = s.kernel.Body
		for range buffers {
			s.access(ir.OpStore, nil, s.buffer(ir.U32), 0, s.Const(ir.Index, 0), s.Const(ir.U32, 1))
		}
		_, err := cxx.Print(s.kernel, ir.Variant{}, &cxx.Target{})
		assert.ErrorIs(t, err, want, "%d buffers", buffers)
	}
}
