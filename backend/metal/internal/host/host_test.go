package host

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/standin"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// useStandIn fails the test if it leaves any of the stand-in's objects alive. Compiling
// with g++ is slow, so such tests run only if OXICUDA_DEVICE names Metal.
func useStandIn(t *testing.T) *standin.Library {
	t.Helper()
	chosen(t)
	lib := standin.Use(t)
	alive := lib.Get("alive")
	t.Cleanup(func() { assert.Equal(t, alive, lib.Get("alive"), "objects that were not released") })
	return lib
}

// chosen returns the index of the Metal device that OXICUDA_DEVICE names, or skips the test.
func chosen(t *testing.T) int {
	t.Helper()
	name, rest, _ := strings.Cut(os.Getenv("OXICUDA_DEVICE"), ":")
	if name != "metal" {
		t.Skip("OXICUDA_DEVICE does not name Metal")
	}
	number, _, _ := strings.Cut(rest, ":")
	index, _ := strconv.Atoi(number) // a cap alone means device 0
	return index
}

// testAdapter returns the chosen GPU: a real one on a Mac, and elsewhere the stand-in's.
func testAdapter(t *testing.T) hal.Adapter {
	t.Helper()
	index := chosen(t)
	if runtime.GOOS != "darwin" {
		useStandIn(t)
	}
	all := adapters(t)
	require.Less(t, index, len(all))
	return all[index]
}

func adapters(t *testing.T) []hal.Adapter {
	t.Helper()
	all, err := discover()
	require.NoError(t, err)
	return all
}

func open(t *testing.T) *haltest.Rig {
	t.Helper()
	return haltest.Open(t, testAdapter(t), "")
}

func TestConformance(t *testing.T) {
	a := testAdapter(t)
	t.Logf("%+v", a.Info())
	haltest.Run(t, a, "")
}

func TestOtherSystemsAreUnsupported(t *testing.T) {
	if runtime.GOOS == "darwin" && dynlib.Unavailable() == nil {
		t.Skip("Metal runs here")
	}
	err := load("")
	require.ErrorIs(t, err, backend.ErrUnsupportedPlatform)
	require.ErrorIs(t, err, hal.ErrNoDevice)
}

func TestWrongLibrary(t *testing.T) {
	if runtime.GOOS != "linux" || dynlib.Unavailable() != nil {
		t.Skip("the libraries are Linux's")
	}
	for path, cause := range map[string]string{t.TempDir() + "/none": "No such file", "libm.so.6": "lacks MTLCopyAllDevices"} {
		err := load(path)
		require.ErrorIs(t, err, hal.ErrNoDevice)
		require.NotErrorIs(t, err, backend.ErrUnsupportedPlatform)
		for _, part := range []string{path, cause, libraryVariable} {
			assert.ErrorContains(t, err, part)
		}
	}
}

func TestKindsOfGPU(t *testing.T) {
	useStandIn(t)
	all := adapters(t)
	require.Len(t, all, 3)
	apple, radeon := all[0].Info(), all[1].Info()
	assert.Contains(t, apple.Model, "Apple M2 Pro")
	assert.Equal(t, "macOS 15.0 (stand-in)", apple.Driver)
	assert.True(t, apple.Features.Has(ir.FeatSubgroups|ir.FeatCooperative))
	assert.Contains(t, radeon.Model, "Radeon")
	assert.Zero(t, radeon.Features&(ir.FeatSubgroups|ir.FeatCooperative))
	assert.Empty(t, radeon.Matrices)
	add(haltest.Open(t, all[1], ""), 64)

	_, err := all[2].Open("")
	require.ErrorIs(t, err, hal.ErrUnsupported)
	assert.ErrorContains(t, err, "lacks Metal 3")
}

// The stand-in aborts on a language or a selector that its version of macOS lacks.
func TestEachSystemGetsItsLanguage(t *testing.T) {
	lib := useStandIn(t)
	for system, arch := range map[int]string{13: "metal3.0", 14: "metal3.1", 15: "metal3.2", 26: "metal3.2"} {
		t.Run(strconv.Itoa(system), func(t *testing.T) {
			lib.Set(t, "system_version", system)
			r := haltest.Open(t, adapters(t)[0], "")
			assert.Equal(t, arch, r.Device.Info().Arch)
			add(r, 64)
		})
	}
}

func TestForeignCodeIsRefused(t *testing.T) {
	_, err := open(t).Device.Load([]byte(haltest.ForeignPTX))
	require.ErrorIs(t, err, hal.ErrUnsupported)
}
