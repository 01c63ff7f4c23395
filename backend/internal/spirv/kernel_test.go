package spirv_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var (
	bare = &spirv.KernelTarget{}
	dg2  = &spirv.KernelTarget{SubgroupSize: 8, XMX: true, Float16: true, Atomics64: true, IEEE: true}
	pvc  = &spirv.KernelTarget{
		SubgroupSize: 16, XMX: true, Float16: true, Float64: true, Atomics64: true, AtomicAdd32: true, AtomicAdd64: true, IEEE: true,
	}
)

func writeKernel(t *testing.T, k *ir.Kernel, v ir.Variant, target *spirv.KernelTarget) *spirv.Kernel {
	t.Helper()
	p, err := spirv.WriteKernel(k, v, target)
	require.NoError(t, err, k.Name)
	return p
}

// everyKernel is everyOperation, with the target's products.
func everyKernel(target *spirv.KernelTarget) []*ir.Kernel {
	kernels := everyOperation(target.Features())
	for _, shape := range target.Matrices() {
		kernels = append(kernels, product(shape))
	}
	return kernels
}

func TestEveryKernelIsValid(t *testing.T) {
	for name, test := range map[string]struct {
		target  *spirv.KernelTarget
		variant ir.Variant
	}{
		"bare": {bare, ir.Variant{Unaligned: true}},
		"dg2":  {dg2, ir.Variant{}},
		"pvc":  {pvc, ir.Variant{Wide: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, k := range everyKernel(test.target) {
				p := writeKernel(t, k, test.variant, test.target)
				log, err := tool(t, p.Code, "spirv-val", "--target-env", "spv1.2")
				assert.NoError(t, err, "%s: %s", k.Name, log)
				assert.Equal(t, p, writeKernel(t, k, test.variant, test.target), "%s: a cache needs the same code each time", k.Name)
			}
		})
	}
}

func TestKernelArguments(t *testing.T) {
	k := build("größe 1", func(s *sketch) {
		s.scalar(ir.U32) // never read
		full, empty, tile := s.buffer(ir.F32, ir.Read), s.buffer(ir.U8, ir.Read), s.array(ir.Shared, ir.U32, 0)
		lane := s.Builtin(ir.Index, ir.Lane, 0)
		s.keep(s.scalar(ir.F64), s.scalar(ir.I8), s.load(full, lane, 1)[0], s.load(empty, lane, 1)[0], s.load(tile, lane, 1)[0])
		s.keep(s.Emit(ir.Instr{Op: ir.OpLen, Attr: ir.Length{Array: full}}, ir.Index)...)
	})
	p := writeKernel(t, k, ir.Variant{}, pvc)
	assert.Equal(t, "oxicuda_gr__e_1", p.Entry)
	l := &hal.Launch{Block: [3]int{8, 4, 2}, Args: []hal.Arg{{}, {Bits: 5, Span: hal.Span{Offset: 12, Size: 20}}, {}, {Bits: 1 << 40}, {Bits: 7}}}
	assert.Equal(t, [3]int{64, 1, 1}, p.Group(l.Block))

	type passed struct {
		value uint64
		size  int
		local bool
	}
	got := make([]passed, len(p.Args))
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for i, a := range p.Args {
			value, size := a.Of(l, func(s hal.Span) uint64 { return 1<<32 + uint64(s.Offset) })
			got[i] = passed{value, size, a.Local()}
		}
	}))
	assert.Equal(t, []passed{
		{8, 4, false}, {4, 4, false}, {2, 4, false}, // the block
		{1<<32 + 12, 8, false}, {5, 4, false}, {0, 8, false}, // the buffers
		{1 << 40, 8, false}, {7, 4, false}, // the scalars
		{0, 4, false}, {0, 16, true}, // the shared array
	}, got)
}

func TestKernelTargetsNameWhatTheyLack(t *testing.T) {
	for _, test := range []struct {
		kernel *ir.Kernel
		target *spirv.KernelTarget
		want   string
	}{
		{moves(ir.F64), dg2, "float64"},
		{exchanges(ir.F32), bare, "subgroups"},
		{atomics(ir.U64), bare, "atomics64"},
		{product(pvc.Matrices()[0]), dg2, "8×16×16"},
		{product(pvc.Matrices()[0]), &spirv.KernelTarget{SubgroupSize: 32, XMX: true}, "cooperative-matrix"},
	} {
		_, err := spirv.WriteKernel(test.kernel, ir.Variant{}, test.target)
		assert.ErrorIs(t, err, hal.ErrUnsupported)
		assert.ErrorContains(t, err, test.want)
	}
}
