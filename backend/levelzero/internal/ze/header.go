//nolint:unused // structures have fields that only the driver reads
package ze

// What ze_api.h has declared since version 1.4. Names differ from the header's in
// case, underscores and the prefix alone.

// The results that have a meaning of their own here.
const (
	ResultSuccess                        Result = 0
	ResultNotReady                       Result = 1
	ResultErrorDeviceLost                Result = 0x70000001
	ResultErrorOutOfHostMemory           Result = 0x70000002
	ResultErrorOutOfDeviceMemory         Result = 0x70000003
	ResultErrorModuleBuildFailure        Result = 0x70000004
	ResultErrorDeviceRequiresReset       Result = 0x70000006
	ResultErrorInsufficientPermissions   Result = 0x70010000
	ResultErrorDependencyUnavailable     Result = 0x70020000
	ResultErrorUninitialized             Result = 0x78000001
	ResultErrorUnsupportedVersion        Result = 0x78000002
	ResultErrorUnsupportedFeature        Result = 0x78000003
	ResultErrorInvalidArgument           Result = 0x78000004
	ResultErrorUnsupportedSize           Result = 0x78000009
	ResultErrorInvalidGroupSizeDimension Result = 0x78000013
	ResultErrorUnknown                   Result = 0x7ffffffe
)

// Kinds of device, and their flags.
const (
	DeviceTypeGPU = 1
	DeviceTypeCPU = 2

	DevicePropertyFlagIntegrated = 1 << 0

	DeviceModuleFlagFP16         = 1 << 0
	DeviceModuleFlagFP64         = 1 << 1
	DeviceModuleFlagInt64Atomics = 1 << 2

	DeviceFPFlagDenorm            = 1 << 0
	DeviceFPFlagFMA               = 1 << 5
	DeviceFPFlagRoundedDivideSqrt = 1 << 6

	DeviceFPAtomicExtFlagGlobalAdd = 1 << 1
	DeviceFPAtomicExtFlagLocalAdd  = 1 << 17

	MemoryAccessCapFlagConcurrent = 1 << 2

	CommandQueueGroupPropertyFlagCompute = 1 << 0
)

// Advice on shared memory.
const (
	MemoryAdviceSetReadMostly          Advice = 0
	MemoryAdviceClearReadMostly        Advice = 1
	MemoryAdviceSetPreferredLocation   Advice = 2
	MemoryAdviceClearPreferredLocation Advice = 3
)

const (
	initFlagGPUOnly                = 1 << 0
	commandQueueModeAsynchronous   = 2
	eventPoolFlagHostVisible       = 1 << 0
	eventScopeFlagHost             = 1 << 2
	moduleFormatILSPIRV            = 0
	memoryTypeUnknown              = 0
	memoryTypeDevice               = 2
	memoryAccessAttributeReadWrite = 1

	structureTypeDriverProperties             = 0x1
	structureTypeDeviceComputeProperties      = 0x4
	structureTypeDeviceModuleProperties       = 0x5
	structureTypeCommandQueueGroupProperties  = 0x6
	structureTypeDeviceMemoryProperties       = 0x7
	structureTypeDeviceMemoryAccessProperties = 0x8
	structureTypeContextDesc                  = 0xd
	structureTypeCommandQueueDesc             = 0xe
	structureTypeEventPoolDesc                = 0x10
	structureTypeEventDesc                    = 0x11
	structureTypeDeviceMemAllocDesc           = 0x15
	structureTypeHostMemAllocDesc             = 0x16
	structureTypeMemoryAllocationProperties   = 0x17
	structureTypeModuleDesc                   = 0x1b
	structureTypeKernelDesc                   = 0x1d
	structureTypePhysicalMemDesc              = 0x20
	structureTypeFloatAtomicExtProperties     = 0x10003
	structureTypeDeviceProperties12           = 0x20006
)

type driverProperties struct {
	base
	uuid          [16]byte
	driverVersion uint32
}

type driverExtensionProperties struct {
	name    [256]byte
	version uint32
}

// DeviceProperties says what a device is.
type DeviceProperties struct {
	base
	Type, VendorID, DeviceID, Flags uint32
	SubdeviceID, CoreClockRate      uint32
	MaxMemAllocSize                 uint64
	_                               [5]uint32
	NumSubslicesPerSlice, NumSlices uint32
	TimerResolution                 uint64 // ticks in a second
	TimestampValidBits              uint32
	KernelTimestampValidBits        uint32
	UUID                            [16]byte
	Name                            [256]byte
}

// DeviceComputeProperties holds the limits of a launch.
type DeviceComputeProperties struct {
	base
	MaxTotalGroupSize                              uint32
	MaxGroupSizeX, MaxGroupSizeY, MaxGroupSizeZ    uint32
	MaxGroupCountX, MaxGroupCountY, MaxGroupCountZ uint32
	MaxSharedLocalMemory                           uint32
	NumSubGroupSizes                               uint32
	SubGroupSizes                                  [8]uint32
}

// DeviceModuleProperties says what kernels may contain.
type DeviceModuleProperties struct {
	base
	SPIRVVersionSupported           Version
	Flags                           uint32
	FP16Flags, FP32Flags, FP64Flags uint32
	_                               [6]uint32
}

// FloatAtomicExtProperties lists the atomic operations on floats.
type FloatAtomicExtProperties struct {
	base
	FP16Flags, FP32Flags, FP64Flags uint32
}

// CommandQueueGroupProperties describes one kind of engine.
type CommandQueueGroupProperties struct {
	base
	Flags                    uint32
	MaxMemoryFillPatternSize uintptr
	NumQueues                uint32
}

type deviceMemoryProperties struct {
	base
	_         [3]uint32
	totalSize uint64
	name      [256]byte
}

// DeviceMemoryAccessProperties says how each kind of memory may be used.
type DeviceMemoryAccessProperties struct {
	base
	_                                   [2]uint32
	SharedSingleDeviceAllocCapabilities uint32
	_                                   [2]uint32
}

type contextDesc struct {
	base
	flags uint32
}

type commandQueueDesc struct {
	base
	ordinal, index, flags, mode, priority uint32
}

type eventPoolDesc struct {
	base
	flags, count uint32
}

type eventDesc struct {
	base
	index, signal, wait uint32
}

type deviceMemAllocDesc struct {
	base
	flags, ordinal uint32
}

type hostMemAllocDesc struct {
	base
	flags uint32
}

type memoryAllocationProperties struct {
	base
	Type uint32
	_    [2]uint64
}

type physicalMemDesc struct {
	base
	flags uint32
	size  uintptr
}

type moduleDesc struct {
	base
	format       uint32
	inputSize    uintptr
	pInputModule *uint32
	pBuildFlags  *byte
	pConstants   uintptr
}

type kernelDesc struct {
	base
	flags       uint32
	pKernelName *byte
}

type groupCount struct{ groupCountX, groupCountY, groupCountZ uint32 }

type copyRegion struct{ originX, originY, originZ, width, height, depth uint32 }
