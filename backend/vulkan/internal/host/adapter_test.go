package host

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func TestDiscoveryListsWhatItTried(t *testing.T) {
	assert.Contains(t, places("linux", ""), "libvulkan.so.1")
	assert.Contains(t, places("windows", ""), "vulkan-1.dll")
	assert.Contains(t, places("darwin", ""), "/usr/local/lib/libMoltenVK.dylib")
	for _, place := range places("darwin", "") {
		assert.Regexp(t, "^/", place, "macOS would look in the working directory")
	}

	missing := filepath.Join(t.TempDir(), "libvulkan.so.1")
	_, err := discover(places("linux", missing), false)
	require.ErrorIs(t, err, hal.ErrNoDevice)
	if dynlib.Unavailable() == nil {
		assert.ErrorContains(t, err, missing)
		assert.ErrorContains(t, err, libraryVariable)
	}
}

const (
	local    = vk.MemoryPropertyDeviceLocal
	coherent = vk.MemoryPropertyHostVisible | vk.MemoryPropertyHostCoherent
	cached   = vk.MemoryPropertyHostCached
)

// discrete describes a GPU with the least features, and a discrete card's memory and queues.
func discrete() *vk.Description {
	d := new(vk.Description)
	d.Core.APIVersion, d.Core.DeviceType = uint32(vk.Version12), vk.PhysicalDeviceTypeDiscreteGPU
	d.Core.Limits.MaxComputeWorkGroupInvocations, d.Core.Limits.MaxComputeWorkGroupSize = 1536, [3]uint32{1024, 1024, 64}
	d.Features.V12.BufferDeviceAddress, d.Features.V12.TimelineSemaphore = 1, 1
	d.V11.MaxMemoryAllocationSize = math.MaxUint64
	d.Families = []vk.QueueFamilyProperties{
		{QueueFlags: vk.QueueGraphics | vk.QueueCompute, QueueCount: 16, TimestampValidBits: 64},
		{QueueCount: 2, TimestampValidBits: 64},
		{QueueFlags: vk.QueueCompute, QueueCount: 8, TimestampValidBits: 64},
	}
	copy(d.Memory.MemoryHeaps[:], []vk.MemoryHeap{{Size: 80 << 30}, {Size: 96 << 30}, {Size: 256 << 20}})
	d.Memory.MemoryTypeCount = uint32(copy(d.Memory.MemoryTypes[:], []vk.MemoryType{
		{HeapIndex: 1},
		{HeapIndex: 2, PropertyFlags: local | coherent},
		{HeapIndex: 0, PropertyFlags: local | 0x40}, // needs a feature
		{HeapIndex: 0, PropertyFlags: local},
		{HeapIndex: 1, PropertyFlags: coherent},
		{HeapIndex: 1, PropertyFlags: vk.MemoryPropertyHostVisible | cached},
		{HeapIndex: 1, PropertyFlags: coherent | cached},
	}))
	return d
}

func TestChoicesOnADiscreteGPU(t *testing.T) {
	d := discrete()
	assert.Equal(t, 3, deviceLocal(&d.Memory, math.MaxUint32))
	assert.Equal(t, 6, hostVisible(&d.Memory, math.MaxUint32))
	assert.Equal(t, 4, hostVisible(&d.Memory, 0b111111))
	assert.Equal(t, -1, hostVisible(&d.Memory, 0b100001))

	a := newAdapter(nil, d)
	assert.Equal(t, 2, a.family)
	assert.Equal(t, new(spirv.Target).Features(), a.info.Features)
	assert.Equal(t, guessDiscrete, a.info.Processors)
	assert.Equal(t, 1024, a.info.MaxThreads)
	assert.EqualValues(t, 80<<30, a.info.Memory)
	assert.EqualValues(t, 80<<30-blockSlack, a.info.MaxBuffer)

	d.Families[2].TimestampValidBits, d.NVIDIA.ShaderSMCount, d.Maintenance4.MaxBufferSize = 0, 132, 1<<32-1
	a = newAdapter(nil, d)
	assert.Equal(t, 0, a.family)
	assert.Equal(t, 132, a.info.Processors)
	assert.EqualValues(t, 1<<32-hal.Alignment-blockSlack, a.info.MaxBuffer)
}

func TestUnusableDevicesSayWhy(t *testing.T) {
	for reason, spoil := range map[string]func(*vk.Description){
		"Vulkan 1.2 (it has 1.1)": func(d *vk.Description) { d.Core.APIVersion = 1<<22 | 1<<12 | 200 },
		"buffer device addresses": func(d *vk.Description) { d.Features.V12.BufferDeviceAddress = 0 },
		"timeline semaphores":     func(d *vk.Description) { d.Features.V12.TimelineSemaphore = 0 },
		"a compute queue":         func(d *vk.Description) { d.Families = d.Families[1:2] },
	} {
		d := discrete()
		spoil(d)
		_, err := newAdapter(nil, d).Open("")
		assert.ErrorIs(t, err, hal.ErrUnsupported)
		assert.ErrorContains(t, err, reason)
	}
}

func TestOrderOfDevices(t *testing.T) {
	var ranks []int
	for _, kind := range []uint32{
		vk.PhysicalDeviceTypeDiscreteGPU, vk.PhysicalDeviceTypeIntegratedGPU, vk.PhysicalDeviceTypeVirtualGPU, vk.PhysicalDeviceTypeCPU,
	} {
		d := discrete()
		d.Core.DeviceType = kind
		a := newAdapter(nil, d)
		assert.Equal(t, kind == vk.PhysicalDeviceTypeCPU, a.info.Software)
		ranks = append(ranks, a.rank())
	}
	assert.IsIncreasing(t, ranks)
}

func TestMatrixShapes(t *testing.T) {
	const f16, f32, i8 = vk.ComponentTypeFloat16KHR, vk.ComponentTypeFloat32KHR, vk.ComponentTypeSint8KHR
	d := discrete()
	d.Features.V12.ShaderFloat16, d.Features.V11.StorageBuffer16BitAccess = 1, 1
	good := vk.CooperativeMatrixPropertiesKHR{
		MSize: 16, NSize: 8, KSize: 16, AType: f16, BType: f16, CType: f32, ResultType: f32, Scope: vk.ScopeSubgroupKHR,
	}
	d.Matrices = slices.Repeat([]vk.CooperativeMatrixPropertiesKHR{good}, 6)
	for i := range 4 {
		d.Matrices[i].MSize = 8
	}
	d.Matrices[0].Scope--
	d.Matrices[1].ResultType = f16
	d.Matrices[2].SaturatingAccumulation = 1
	d.Matrices[3].AType, d.Matrices[3].BType = i8, i8
	assert.Equal(t, []ir.MatrixShape{{M: 16, N: 8, K: 16, Factor: ir.F16, Sum: ir.F32}}, targetOf(d).Matrices)
	assert.Empty(t, newAdapter(nil, d).info.Matrices, "they need subgroups and the memory model")
}

func TestFloatControlsThatAreTiedTogether(t *testing.T) {
	for independence, want := range map[uint32][3]bool{
		vk.ShaderFloatControlsIndependenceAll:    {true, true, false},
		vk.ShaderFloatControlsIndependence32Only: {false, true, false},
		vk.ShaderFloatControlsIndependenceNone:   {},
	} {
		f16, f32, f64 := settable(independence, 1, 1, 0)
		assert.Equal(t, want, [3]bool{f16, f32, f64})
	}
}
