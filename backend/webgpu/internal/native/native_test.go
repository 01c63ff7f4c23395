//go:build (linux || darwin) && !nodynlib

package native

import (
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestSearchListsWhatWasTried(t *testing.T) {
	build := func(flags ...string) string {
		return testenv.CompileC(t, "testdata/version.c", append(flags, "-shared", "-fPIC")...)
	}
	cases := []struct{ place, reason string }{
		{filepath.Join(t.TempDir(), "absent.so"), "(?i)no such file"},
		{build(), "not wgpu-native"},
		{build("-DVERSION=0x19000202"), `wgpu-native 25\.0, whose ABI`},
		{build("-DVERSION=0"), "states no version"},
		{build("-DVERSION=0x1b000400"), "lacks wgpuCreateInstance"},
	}
	var all []string
	for _, c := range cases {
		all = append(all, c.place)
	}
	_, err := discover(all)
	require.ErrorIs(t, err, hal.ErrNoDevice)
	var failure *hal.UnavailableError
	require.ErrorAs(t, err, &failure)
	for i, c := range cases {
		assert.Contains(t, failure.Tried[i], c.place)
		assert.Regexp(t, c.reason, failure.Tried[i])
	}
	assert.Contains(t, failure.Cure, "OXICUDA_LIBWGPU")
}

func TestPlaces(t *testing.T) {
	assert.Equal(t, []string{"mine.so"}, places("linux", "mine.so"))
	for goos, suffix := range map[string]string{"linux": ".so", "darwin": ".dylib", "windows": ".dll"} {
		assert.Equal(t, suffix, filepath.Ext(places(goos, "")[0]))
	}
}

// The sizes are the C compiler's, for the headers that abi.go names.
func TestStructSizes(t *testing.T) {
	for name, sizes := range map[string][2]uintptr{
		"InstanceDescriptor":        {32, unsafe.Sizeof(instanceDescriptor{})},
		"InstanceExtras":            {88, unsafe.Sizeof(instanceExtras{})},
		"AdapterInfo":               {88, unsafe.Sizeof(adapterInfo{})},
		"Limits":                    {152, unsafe.Sizeof(limits{})},
		"DeviceDescriptor":          {144, unsafe.Sizeof(deviceDescriptor{})},
		"BufferMapCallbackInfo":     {40, unsafe.Sizeof(callbackInfo{})},
		"BufferDescriptor":          {48, unsafe.Sizeof(bufferDescriptor{})},
		"BindGroupLayoutEntry":      {112, unsafe.Sizeof(layoutEntry{})},
		"ComputePipelineDescriptor": {80, unsafe.Sizeof(pipelineDescriptor{})},
		"BindGroupEntry":            {56, unsafe.Sizeof(groupEntry{})},
	} {
		assert.Equal(t, sizes[0], sizes[1], name)
	}
}
