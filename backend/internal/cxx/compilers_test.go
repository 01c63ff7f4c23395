package cxx_test

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc/hiprtctest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func source(t *testing.T, k *ir.Kernel, target cxx.Target) string {
	t.Helper()
	p, err := cxx.Print(k, ir.Variant{}, &target)
	require.NoError(t, err)
	return p.Source
}

func TestHIPRTCTakesEveryOperation(t *testing.T) {
	slow(t)
	compiler := hiprtctest.Compiler(t)
	for arch, lanes := range map[string]int{"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32} {
		target := cxx.AMD(arch, lanes)
		kernels := []*ir.Kernel{products[dtype.Float16](t, 16), products[dtype.BFloat16](t, 16)}
		if arch == "gfx942" {
			kernels = append(kernels, newSurvey(target.Features()).kernel)
		}
		for _, k := range kernels {
			_, err := compiler.Compile(k.Name, source(t, k, target), arch)
			assert.NoError(t, err, arch)
		}
	}
}

func TestHIPRTCFusesNothing(t *testing.T) {
	slow(t)
	k := build(t, "products", func(k *ptx.Builder, x ptx.InOut[float32], y ptx.Out[dtype.Float16]) {
		i := k.ThreadIdx().X
		v := x.Load(i.MulC(4), 4)
		x.Set(i, v[0].Mul(v[1]).Add(v[2]))
		y.Set(i, ptx.Convert[dtype.Float16](v[2].Mul(v[3])))
	})
	object, err := hiprtctest.Compiler(t).Compile(k.Name, source(t, k, targets["gfx90a"]), "gfx90a")
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(object))
	require.NoError(t, err)
	code, err := file.Section(".text").Data()
	require.NoError(t, err)
	const vMulF32 = 5 // its opcode in the VOP2 encoding, which is a word's top seven bits
	products := 0
	for word := range slices.Chunk(code, 4) {
		if word[3]>>1 == vMulF32 {
			products++
		}
	}
	assert.Equal(t, 2, products)
}

func TestNVCCTakesEveryOperation(t *testing.T) {
	slow(t)
	nvcc := filepath.Join(testenv.Root(t), ".tools", "nvcc", "bin", "nvcc") // the one beside ptxas has no headers
	if _, err := os.Stat(nvcc); err != nil {
		nvcc = testenv.Tool(t, "nvcc")
	}
	target := cxx.Target{Dialect: cxx.HIP, SubgroupSize: 32}
	file := filepath.Join(t.TempDir(), "survey")
	require.NoError(t, os.WriteFile(file+".cu", []byte(source(t, newSurvey(target.Features()).kernel, target)), 0o600))
	log, err := exec.CommandContext(t.Context(), nvcc, "-ptx", "-arch=sm_90", "-o", file+".ptx", file+".cu").CombinedOutput()
	require.NoError(t, err, "%s", log)
	text, err := os.ReadFile(file + ".ptx")
	require.NoError(t, err)
	for _, want := range []string{".entry " + cxx.Entry, "mul.rn.f32", "mul.rn.f64"} { // ptxas may fuse a product that names no rounding
		assert.True(t, bytes.Contains(text, []byte(want)), want)
	}
}
