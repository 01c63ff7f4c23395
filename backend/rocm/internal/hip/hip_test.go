//go:build linux

package hip

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc/hiprtctest"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hiptest"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

func bind(t *testing.T, path string) *Runtime {
	t.Helper()
	lib, err := dynlib.Open(path)
	require.NoError(t, err)
	r, err := New(lib)
	require.NoError(t, err)
	return r
}

func TestAMDsRuntimeHasOurFunctionsAndResults(t *testing.T) {
	r := bind(t, filepath.Join(hiprtctest.Folder(t), "libamdhip64.so"))
	assert.NotZero(t, r.getProperties6.address)
	for name, value := range constants(t) {
		if strings.HasPrefix(name, "hipError") {
			code, err := strconv.Atoi(value)
			require.NoError(t, err)
			assert.Equal(t, name+" ("+value+")", r.Describe(Result(code)))
		}
	}
}

func TestPropertiesInEitherLayout(t *testing.T) {
	r := bind(t, hiptest.Build(t))
	want := Properties{"HIP stand-in", "gfx90a:sramecc+:xnack-", 4 << 30, 64 << 10, 1024, [3]int32{1024, 1024, 1024}, 2}
	for range 2 {
		got, result := r.Properties(hiptest.GFX90A)
		require.Equal(t, Success, result)
		assert.Equal(t, want, got)
		r.getProperties6.address = 0
	}
}

func TestAnotherLibraryIsRefused(t *testing.T) {
	lib, err := dynlib.Open("libm.so.6")
	if err != nil {
		t.Skip(err)
	}
	_, err = New(lib)
	assert.ErrorContains(t, err, "it has no hip")
}

func TestVersion(t *testing.T) {
	assert.Equal(t, "6.3.42134", Version(60342134).String())
}
