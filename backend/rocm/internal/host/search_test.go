//go:build linux

package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const rocm57, rocm63, rocm70 hip.Version = 50731921, 60342134, 70051831

func TestPlacesOnLinux(t *testing.T) {
	s := environment{"ROCM_PATH": "/r"}.on("linux")
	assert.Equal(t, []string{
		"/r/lib/libamdhip64.so.7", "/r/lib/libamdhip64.so.6", "/r/lib/libamdhip64.so.5", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
	}, s.runtimes())
	assert.Equal(t, []string{"/r/lib/libhiprtc.so.5", "/r/lib/hip.so"}, s.compilers("/r/lib/hip.so", rocm57))
	assert.Equal(t, []string{"libhiprtc.so.7", "hip.so"}, s.compilers("hip.so", rocm70))
	assert.Equal(t, []string{"/r/libamd_comgr.so.2", "/r/libamd_comgr.so.3", "/r/rtc.so"}, s.comgrs("/r/rtc.so", rocm63))
	assert.Equal(t, "libamd_comgr.so.3", s.comgrs("rtc.so", rocm70)[0])
}

func TestPlacesOnWindows(t *testing.T) {
	root := t.TempDir()
	bin := filepath.Join(root, "bin")
	require.NoError(t, os.Mkdir(bin, 0o700))
	for _, name := range []string{"hiprtc0602.dll", "hiprtc-builtins0602.dll"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), nil, 0o600))
	}
	s, sdk := environment{"HIP_PATH": root}.on("windows"), filepath.Join(bin, "hiprtc0602.dll")
	assert.Equal(t, []string{"hiprtc0603.dll", sdk, "amdhip64_6.dll"}, s.compilers("amdhip64_6.dll", rocm63))
	assert.Equal(t, filepath.Join(bin, "amd_comgr0602.dll"), s.comgrs(sdk, rocm63)[0])
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.so")
	_, err := discover(environment{runtimeVariable: absent}.on("linux"))
	require.ErrorIs(t, err, hal.ErrNoDevice)
	assert.Regexp(t, `absent\.so \(.*install ROCm.*OXICUDA_LIBHIP`, err)

	_, err = loadCompiler(environment{compilerVariable: absent}.on("linux"), "", rocm63)
	require.ErrorIs(t, err, hal.ErrNoDevice)
	assert.Regexp(t, `absent\.so \(.*install hiprtc.*OXICUDA_LIBHIPRTC`, err)
}
