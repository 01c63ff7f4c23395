// Package intel_test gives modules of the Kernel flavour to Intel's compiler, and runs
// their matrix products on PoCL. It imports the libraries, which come after this module;
// lying in testdata keeps it out of go.mod. The suite "levelzero" of test-devices.sh runs it.
package intel_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// gpu is one generation of Intel's GPUs.
type gpu struct {
	spirv.KernelTarget
	name, isa string // for ocloc and for iga64
	maxShared int
}

var gpus = []*gpu{
	{spirv.KernelTarget{SubgroupSize: 8, XMX: true, Float16: true, Atomics64: true, IEEE: true}, "dg2", "12p71", 64 << 10},
	{spirv.KernelTarget{
		SubgroupSize: 16, XMX: true, Float16: true, Float64: true, Atomics64: true, AtomicAdd32: true, AtomicAdd64: true, IEEE: true,
	}, "pvc", "12p72", 128 << 10},
}

func onEachGPU(t *testing.T, test func(*testing.T, *gpu)) {
	t.Helper()
	for _, g := range gpus {
		t.Run(g.name, func(t *testing.T) { test(t, g) })
	}
}

func (g *gpu) shape() ptx.MatrixShape {
	s := g.Matrices()[0]
	return ptx.MatrixShape{M: s.M, N: s.N, K: s.K}
}

func trace(t *testing.T, k *ptx.Kernel) *ir.Kernel {
	t.Helper()
	traced, err := bridge.KernelIR(k)
	require.NoError(t, err)
	return traced
}

func (g *gpu) write(t *testing.T, k *ptx.Kernel, v ir.Variant) *spirv.Kernel {
	t.Helper()
	module, err := spirv.WriteKernel(trace(t, k), v, &g.KernelTarget)
	require.NoError(t, err)
	return module
}

func bytesOf(t *testing.T, data any) []byte {
	t.Helper()
	b, err := binary.Append(nil, binary.LittleEndian, data)
	require.NoError(t, err)
	return b
}
