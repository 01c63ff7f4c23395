package host

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// adapter is one physical device.
type adapter struct {
	instance *vk.Instance
	desc     *vk.Description
	family   int // of the queues to use, or -1
	target   spirv.Target
	info     hal.Info
}

func newAdapter(instance *vk.Instance, desc *vk.Description) *adapter {
	a := &adapter{instance: instance, desc: desc, family: computeFamily(desc.Families), target: targetOf(desc)}
	core := &desc.Core.Limits
	a.info = hal.Info{
		Model:    vk.String(desc.Core.DeviceName[:]),
		Driver:   driverName(desc),
		Arch:     "spirv1.5",
		Software: desc.Core.DeviceType == vk.PhysicalDeviceTypeCPU,

		Processors:   processors(desc),
		SubgroupSize: max(1, int(desc.V11.SubgroupSize)),
		MaxThreads:   int(core.MaxComputeWorkGroupInvocations),
		MaxGrid:      [3]int{math.MaxInt32, 65535, 65535}, // CUDA's; launches are split to fit the device's
		MaxShared:    int(core.MaxComputeSharedMemorySize),
	}
	if a.lacks() != "" {
		return a
	}
	if a.pinsSubgroups() {
		a.info.MaxThreads = min(a.info.MaxThreads, a.info.SubgroupSize*int(desc.SubgroupSize.MaxComputeWorkgroupSubgroups))
	}
	// The block of a kernel that uses subgroups is laid out along x.
	a.info.MaxThreads = min(a.info.MaxThreads, int(core.MaxComputeWorkGroupSize[0]))
	for i, n := range core.MaxComputeWorkGroupSize {
		a.info.MaxBlock[i] = min(int(n), a.info.MaxThreads)
	}
	if a.info.Features = a.target.Features(); a.info.Features.Has(ir.FeatCooperative) {
		a.info.Matrices = a.target.Matrices
	}
	local := desc.Memory.MemoryTypes[max(0, deviceLocal(&desc.Memory, math.MaxUint32))]
	memory := desc.Memory.MemoryHeaps[local.HeapIndex].Size
	a.info.Memory = int64(memory)
	largest := min(memory, desc.V11.MaxMemoryAllocationSize, cmp.Or(desc.Maintenance4.MaxBufferSize, memory))
	a.info.MaxBuffer = int64(largest)&^(hal.Alignment-1) - blockSlack
	return a
}

func (a *adapter) Info() hal.Info { return a.info }

// lacks names what the device is without and cannot be used without, if anything.
func (a *adapter) lacks() string {
	switch version := vk.Version(a.desc.Core.APIVersion); {
	case version < vk.Version12:
		return fmt.Sprintf("Vulkan %v (it has %v)", vk.Version12, version)
	case !a.desc.Features.V12.BufferDeviceAddress.Is():
		return "buffer device addresses"
	case !a.desc.Features.V12.TimelineSemaphore.Is():
		return "timeline semaphores"
	case a.family < 0:
		return "a compute queue"
	}
	return ""
}

// rank puts the devices that users would want first.
func (a *adapter) rank() int {
	switch kind := a.desc.Core.DeviceType; {
	case a.info.Software:
		return 4
	case a.lacks() != "":
		return 3
	case kind == vk.PhysicalDeviceTypeDiscreteGPU:
		return 0
	case kind == vk.PhysicalDeviceTypeIntegratedGPU:
		return 1
	}
	return 2
}

func (a *adapter) Open(limit string) (hal.Device, error) {
	info, err := limits.Cap(a.info, limit, "Vulkan")
	if err != nil {
		return nil, err
	}
	if missing := a.lacks(); missing != "" {
		return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: info.Model + " lacks " + missing, Cure: updateDriver}
	}
	d, err := openDevice(a, info)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// pinsSubgroups reports whether the device has several sizes of subgroup, and
// lets a pipeline choose one.
func (a *adapter) pinsSubgroups() bool {
	sizes := &a.desc.SubgroupSize
	return a.desc.Features.SubgroupSize.SubgroupSizeControl.Is() &&
		sizes.RequiredSubgroupSizeStages&vk.ShaderStageCompute != 0 && sizes.MinSubgroupSize < sizes.MaxSubgroupSize
}

// computeFamily chooses among the families that can compute: one that keeps
// time, and then one that the display does not compete for. It returns -1 if there is none.
func computeFamily(families []vk.QueueFamilyProperties) int {
	return best(len(families), func(i int) int64 {
		f, score := &families[i], int64(1)
		if f.QueueFlags&vk.QueueCompute == 0 || f.QueueCount == 0 {
			return 0
		}
		if f.TimestampValidBits > 0 {
			score += 2
		}
		if f.QueueFlags&vk.QueueGraphics == 0 {
			score++
		}
		return score
	})
}

// best returns the first of n indices with the highest score, or -1 if none is positive.
func best(n int, score func(i int) int64) int {
	found, highest := -1, int64(0)
	for i := range n {
		if s := score(i); s > highest {
			found, highest = i, s
		}
	}
	return found
}

func driverName(d *vk.Description) string {
	words := []string{"Vulkan", vk.Version(d.Core.APIVersion).String(), vk.String(d.V12.DriverName[:]), vk.String(d.V12.DriverInfo[:])}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}
