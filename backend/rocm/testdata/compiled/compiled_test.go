//go:build linux

// These tests give the stand-in for HIP's runtime the real hiprtc. They are under
// testdata because they import the libraries, which the back ends' module may not.
package compiled_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc/hiprtctest"
	_ "github.com/oxicuda-go/oxicuda/backend/rocm"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hiptest"
	_ "github.com/oxicuda-go/oxicuda/blas"
	_ "github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	_ "github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/launch"
	_ "github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	_ "github.com/oxicuda-go/oxicuda/rand"
	_ "github.com/oxicuda-go/oxicuda/solver"
	_ "github.com/oxicuda-go/oxicuda/sparse"
)

// TestRegisteredKernelsCompile takes a seeded sample, or all of them if OXICUDA_ALL_KERNELS is set.
func TestRegisteredKernelsCompile(t *testing.T) {
	t.Setenv("OXICUDA_LIBHIPRTC", filepath.Join(hiprtctest.Folder(t), "libhiprtc.so"))
	t.Setenv("OXICUDA_LIBHIP", hiptest.Build(t))
	for _, index := range []int{hiptest.GFX90A, hiptest.GFX942, hiptest.GFX1100, hiptest.GFX1201} {
		gpu, err := driver.Open(fmt.Sprint("rocm:", index))
		require.NoError(t, err)
		t.Run(gpu.Device().Arch, func(t *testing.T) {
			kernels, sample, compiled := ptx.Registered(), 2, 0
			if os.Getenv("OXICUDA_ALL_KERNELS") != "" {
				sample = len(kernels)
			}
			for _, i := range rand.New(rand.NewPCG(1, uint64(index))).Perm(len(kernels)) {
				if compiled < sample && compile(t, gpu, kernels[i]) {
					compiled++
				}
			}
			t.Logf("%d of %d kernels compiled", compiled, len(kernels))
			assert.GreaterOrEqual(t, compiled, sample/2)
		})
		require.NoError(t, gpu.Close())
	}

	_, err := driver.Open(fmt.Sprint("rocm:", hiptest.Unknown))
	assert.ErrorIs(t, err, driver.ErrUnsupported)
}

// compile reports whether the kernel suits the GPU. If so, it must compile for waves
// of the size that the device reports.
func compile(t *testing.T, gpu *driver.Context, k *ptx.Kernel) bool {
	t.Helper()
	dir := t.TempDir()
	t.Setenv(diskcache.Variable, dir)
	err := launch.Compile(gpu, k)
	if errors.Is(err, driver.ErrUnsupported) || errors.Is(err, driver.ErrLimit) {
		t.Log(err)
		return false
	}
	if !assert.NoError(t, err) {
		return true
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	content, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	const header = 64 // the label and the checksum
	object, err := elf.NewFile(bytes.NewReader(content[header:]))
	require.NoError(t, err)
	metadata, err := object.Section(".note").Data() // MessagePack, where a small number is one byte
	require.NoError(t, err)
	assert.True(t, bytes.Contains(metadata, append([]byte(".wavefront_size"), byte(gpu.Device().SubgroupSize))), k.Name())
	if !bytes.Contains(metadata, []byte(".vgpr_spill_count\x00")) {
		t.Log(k.Name(), "spills")
	}
	return true
}
