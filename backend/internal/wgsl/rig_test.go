package wgsl_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/oxicuda-go/oxicuda/backend/webgpu"
	"github.com/oxicuda-go/oxicuda/internal/bridge"
	_ "github.com/oxicuda-go/oxicuda/internal/emu/device"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func build(t *testing.T, body any) *ir.Kernel {
	t.Helper()
	k, err := bridge.KernelIR(ptx.Define(t.Name(), body))
	require.NoError(t, err)
	return k
}

func open(t *testing.T, name string) *haltest.Rig {
	t.Helper()
	all := hal.Backends()
	adapters, err := all[slices.IndexFunc(all, func(b hal.Registration) bool { return b.Name() == name })].Adapters()
	require.NoError(t, err)
	return haltest.Open(t, adapters[0], "")
}

// pair is WebGPU, and the emulator that it must agree with.
type pair struct{ gpu, emu *haltest.Rig }

func openPair(t *testing.T) pair {
	t.Helper()
	testenv.WebGPU(t)
	return pair{open(t, "webgpu"), open(t, "emu")}
}

// view is an argument: size bytes of one of a run's allocations.
type view struct{ allocation, offset, size int }

// run is a launch of a kernel whose parameters are all buffers.
type run struct {
	body        any
	grid, block [3]int
	shared      int
	memory      [][]uint32
	views       []view // nil for the whole of each allocation
}

func row(n int) [3]int { return [3]int{n, 1, 1} }

// on returns the allocations as the launch leaves them.
func (r run) on(t *testing.T, rig *haltest.Rig) (after [][]uint32) {
	t.Helper()
	k := build(t, r.body)
	var spans []hal.Span
	for _, words := range r.memory {
		spans = append(spans, rig.From(words))
	}
	l, variant := hal.Launch{Grid: r.grid, Block: r.block, Shared: r.shared}, ir.Variant{}
	for i, p := range k.Params {
		var v view
		if r.views != nil {
			v = r.views[i]
		} else {
			v = view{i, 0, spans[i].Size}
		}
		span := hal.Span{Memory: spans[v.allocation].Memory, Offset: v.offset, Size: v.size}
		l.Args = append(l.Args, hal.Arg{Bits: uint64(v.size / p.Type.Size()), Span: span})
		variant.Unaligned = variant.Unaligned || v.offset%p.VectorAlign != 0
	}
	program, err := rig.Device.Compile(k, variant)
	require.NoError(t, err)
	require.NoError(t, rig.Queue.Launch(program, &l))
	for _, s := range spans {
		after = append(after, rig.Words(s))
	}
	return after
}

func (p pair) agree(t *testing.T, r run) {
	t.Helper()
	want := r.on(t, p.emu)
	assert.NotEqual(t, want, r.memory, "the kernel does nothing")
	assert.Equal(t, want, r.on(t, p.gpu))
}

// noise returns n words that differ in every byte.
func noise(n int) []uint32 {
	words := haltest.Count(1, n)
	for i := range words {
		words[i] *= 0x9e3779b1
	}
	return words
}
