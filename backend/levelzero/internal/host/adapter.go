package host

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// adapter is a GPU, or one of its tiles.
type adapter struct {
	driver *driver
	desc   *ze.Description
	group  int // of the engines to use, or -1
	target spirv.KernelTarget
	info   hal.Info
	tiles  []string
}

func newAdapter(d *driver, desc *ze.Description) *adapter {
	a := &adapter{driver: d, desc: desc, target: targetOf(desc)}
	a.group = slices.IndexFunc(desc.Groups, func(g ze.CommandQueueGroupProperties) bool {
		return g.Flags&ze.CommandQueueGroupPropertyFlagCompute != 0 && g.NumQueues > 0
	})
	core, most := &desc.Core, &desc.Compute
	memory := cmp.Or(desc.Memory, core.MaxMemAllocSize) // an integrated GPU may list none
	a.info = hal.Info{
		Model:    desc.Name,
		Driver:   fmt.Sprintf("Level Zero %v, driver %d", d.API, d.Build),
		Arch:     "spirv1.2-kernel",
		Software: core.Type == ze.DeviceTypeCPU,
		Features: a.target.Features(),
		Matrices: a.target.Matrices(),

		Processors:   max(1, int(core.NumSlices*core.NumSubslicesPerSlice)),
		SubgroupSize: max(1, a.target.SubgroupSize),
		// The block of a kernel that uses subgroups is laid out along x.
		MaxThreads: int(min(most.MaxTotalGroupSize, most.MaxGroupSizeX)),
		MaxGrid: [3]int{
			int(min(most.MaxGroupCountX, math.MaxInt32)),
			int(min(most.MaxGroupCountY, math.MaxUint16)),
			int(min(most.MaxGroupCountZ, math.MaxUint16)),
		},
		MaxShared: int(most.MaxSharedLocalMemory),
		Memory:    int64(memory),
		MaxBuffer: int64(min(memory, core.MaxMemAllocSize)) &^ (hal.Alignment - 1),
	}
	for i, n := range [...]uint32{most.MaxGroupSizeX, most.MaxGroupSizeY, most.MaxGroupSizeZ} {
		a.info.MaxBlock[i] = min(int(n), a.info.MaxThreads)
	}
	return a
}

func has(flags, wanted uint32) bool { return flags&wanted == wanted }

func targetOf(d *ze.Description) spirv.KernelTarget {
	const (
		adds  = ze.DeviceFPAtomicExtFlagGlobalAdd | ze.DeviceFPAtomicExtFlagLocalAdd
		exact = ze.DeviceFPFlagDenorm | ze.DeviceFPFlagFMA | ze.DeviceFPFlagRoundedDivideSqrt
	)
	return spirv.KernelTarget{
		SubgroupSize: subgroupSize(d),
		XMX:          d.XMX,
		Float16:      has(d.Module.Flags, ze.DeviceModuleFlagFP16),
		Float64:      has(d.Module.Flags, ze.DeviceModuleFlagFP64),
		Atomics64:    has(d.Module.Flags, ze.DeviceModuleFlagInt64Atomics),
		AtomicAdd32:  has(d.Atomics.FP32Flags, adds),
		AtomicAdd64:  has(d.Atomics.FP64Flags, adds),
		IEEE:         has(d.Module.FP32Flags, exact),
	}
}

// subgroupSize chooses among a device's sizes. Matrix engines work only at the
// least. Without them, 16 lanes fill the vector units and leave each enough registers.
func subgroupSize(d *ze.Description) int {
	const usual = 16
	all := d.Compute.SubGroupSizes[:]
	switch sizes := all[:min(d.Compute.NumSubGroupSizes, uint32(len(all)))]; {
	case len(sizes) == 0:
		return 0
	case !d.XMX && slices.Contains(sizes, usual):
		return usual
	default:
		return int(slices.Min(sizes))
	}
}

func (a *adapter) Info() hal.Info { return a.info }

// lacks names what the device is without and cannot be used without, if anything.
func (a *adapter) lacks() string {
	switch least := ze.MakeVersion(1, 2); {
	case a.driver.API < least:
		return fmt.Sprintf("Level Zero %v (it has %v)", least, a.driver.API)
	case a.desc.Module.SPIRVVersionSupported < least:
		return fmt.Sprintf("SPIR-V %v (it has %v)", least, a.desc.Module.SPIRVVersionSupported)
	case a.group < 0:
		return "a compute engine"
	}
	return ""
}

// rank orders devices: discrete GPUs, integrated ones, those that cannot be used, and software.
func (a *adapter) rank() int {
	rank := 0
	if has(a.desc.Core.Flags, ze.DevicePropertyFlagIntegrated) {
		rank++
	}
	if a.lacks() != "" {
		rank += 2
	}
	if a.info.Software {
		rank += 4
	}
	return rank
}

func (a *adapter) Open(limit string) (hal.Device, error) {
	info, err := limits.Cap(a.info, limit, "Level Zero")
	if err != nil {
		return nil, err
	}
	if missing := a.lacks(); missing != "" {
		return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: info.Model + " lacks " + missing, Cure: updateDriver}
	}
	return a.open(info)
}
