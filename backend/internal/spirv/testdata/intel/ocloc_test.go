package intel_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	_ "github.com/oxicuda-go/oxicuda/blas"
	_ "github.com/oxicuda-go/oxicuda/dnn"
	_ "github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	_ "github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	_ "github.com/oxicuda-go/oxicuda/rand"
	_ "github.com/oxicuda-go/oxicuda/solver"
	_ "github.com/oxicuda-go/oxicuda/sparse"
)

// tool runs a program in a folder, and returns what it printed.
func tool(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, name), args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", name, out)
	return string(out)
}

// compile validates a module and compiles it to "module" in a new folder.
func (g *gpu) compile(t *testing.T, module *spirv.Kernel) (dir, log string) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.spv"), bytesOf(t, module.Code), 0o600))
	tool(t, dir, "spirv-val", "--target-env", "spv1.2", "in.spv")
	return dir, tool(t, dir, "ocloc", "compile", "-spirv_input", "-file", "in.spv", "-device", g.name,
		"-options", module.Flags, "-output", "module", "-output_no_suffix")
}

// assembly returns a kernel's machine code, which must not spill, as text.
func (g *gpu) assembly(t *testing.T, k *ptx.Kernel) string {
	t.Helper()
	module := g.write(t, k, ir.Variant{})
	dir, log := g.compile(t, module)
	assert.NotContains(t, log, "spill")
	tool(t, dir, "ocloc", "disasm", "-file", "module", "-device", g.name, "-dump", "parts")
	return tool(t, dir, "iga64", "-d", "-p="+g.isa, filepath.Join("parts", module.Entry+"_KernelHeap.dat"))
}

func TestProductsUseTheMatrixEngines(t *testing.T) {
	onEachGPU(t, func(t *testing.T, g *gpu) {
		for _, factor := range narrows {
			dpas := regexp.MustCompile(`dpas\.8x8 .*:f .*:` + factor.name + ` .*:` + factor.name)
			assert.Len(t, dpas.FindAllString(g.assembly(t, factor.products(g.shape())), -1), 2, factor.name)
		}
	})
}

const fused = `madm? .*:f `

func TestOnlyFMAIsFused(t *testing.T) {
	onEachGPU(t, func(t *testing.T, g *gpu) {
		of := func(f func(a, b, c ptx.Val[float32]) ptx.Val[float32]) string {
			return g.assembly(t, ptx.Define("sum", func(k *ptx.Builder, x ptx.InOut[float32]) {
				i := k.GlobalIdx().X
				x.Set(i, f(x.At(i), x.At(i.AddC(1)), x.At(i.AddC(2))))
			}))
		}
		assert.NotRegexp(t, fused, of(func(a, b, c ptx.Val[float32]) ptx.Val[float32] { return a.Mul(b).Add(c) }))
		assert.Regexp(t, fused, of(ptx.FMA))
	})
}

// Without the flag, a quotient is an approximate reciprocal times the dividend, and a
// root is one approximate instruction. With it, fused steps refine both.
func TestIEEETargetsRefineQuotientsAndRoots(t *testing.T) {
	onEachGPU(t, func(t *testing.T, g *gpu) {
		k := ptx.Define("root", func(k *ptx.Builder, x ptx.InOut[float32]) {
			i := k.GlobalIdx().X
			x.Set(i, ptx.Sqrt(x.At(i).Div(x.At(i.AddC(1)))))
		})
		exact := g.assembly(t, k)
		assert.Regexp(t, fused, exact)
		assert.NotContains(t, exact, "math.sqt")
		inexact := *g
		inexact.IEEE = false
		assert.Contains(t, inexact.assembly(t, k), "math.sqt")
	})
}

// TestRegisteredKernelsCompile takes a seeded sample, or all of them if OXICUDA_ALL_KERNELS is set.
func TestRegisteredKernelsCompile(t *testing.T) {
	const sample = 4
	onEachGPU(t, func(t *testing.T, g *gpu) {
		kernels, left := ptx.Registered(), sample
		if os.Getenv("OXICUDA_ALL_KERNELS") != "" {
			left = len(kernels)
		}
		rand.New(rand.NewPCG(1, uint64(g.SubgroupSize))).Shuffle(len(kernels), func(i, j int) { kernels[i], kernels[j] = kernels[j], kernels[i] })
		for ; left > 0 && len(kernels) > 0; kernels = kernels[1:] {
			if k := kernels[0]; g.suits(trace(t, k)) {
				left--
				// Each kernel is wide on one of the GPUs.
				v := ir.Variant{Wide: (len(k.Name())+g.SubgroupSize/8)%2 == 0}
				t.Run(k.Name(), func(t *testing.T) {
					t.Parallel()
					_, log := g.compile(t, g.write(t, k, v))
					t.Logf("%+v: %s", v, log)
				})
			}
		}
	})
}

func (g *gpu) suits(k *ir.Kernel) bool {
	for in := range k.Body.All() {
		if in.Op == ir.OpCoopMulAdd && !slices.Contains(g.Matrices(), in.Shape()) {
			return false
		}
	}
	return g.Features().Has(k.Needs) && k.SharedBytes() <= g.maxShared
}
