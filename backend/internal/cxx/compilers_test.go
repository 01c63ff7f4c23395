package cxx_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc/hiprtctest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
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
