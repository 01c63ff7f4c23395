package cuapi

import "strconv"

// Result is CUresult.
type Result int32

// String returns the result's name in cuda.h.
func (r Result) String() string {
	if name, ok := resultNames[r]; ok {
		return name
	}
	return "CUDA error " + strconv.Itoa(int(r))
}

// Sticky reports whether the result leaves its context unusable for good.
func (r Result) Sticky() bool {
	switch r {
	case ErrorECCUncorrectable, ErrorNVLinkUncorrectable, ErrorContained, ErrorIllegalAddress,
		ErrorLaunchTimeout, ErrorAssert, ErrorHardwareStackError, ErrorIllegalInstruction,
		ErrorMisalignedAddress, ErrorInvalidAddressSpace, ErrorInvalidPC, ErrorLaunchFailed,
		ErrorTensorMemoryLeak, ErrorMPSClientTerminated, ErrorExternalDevice:
		return true
	default:
		return false
	}
}

// Device is CUdevice.
type Device int32

// DevicePtr is CUdeviceptr.
type DevicePtr uint64

// Context is CUcontext.
type Context uintptr

// Module is CUmodule.
type Module uintptr

// Function is CUfunction.
type Function uintptr

// Stream is CUstream.
type Stream uintptr

// Event is CUevent.
type Event uintptr

// DeviceAttribute is CUdevice_attribute.
type DeviceAttribute int32

// The device attributes.
const (
	DeviceMaxThreadsPerBlock           DeviceAttribute = 1
	DeviceMaxBlockDimX                 DeviceAttribute = 2
	DeviceMaxBlockDimY                 DeviceAttribute = 3
	DeviceMaxBlockDimZ                 DeviceAttribute = 4
	DeviceMaxGridDimX                  DeviceAttribute = 5
	DeviceMaxGridDimY                  DeviceAttribute = 6
	DeviceMaxGridDimZ                  DeviceAttribute = 7
	DeviceWarpSize                     DeviceAttribute = 10
	DeviceMultiprocessorCount          DeviceAttribute = 16
	DeviceComputeCapabilityMajor       DeviceAttribute = 75
	DeviceComputeCapabilityMinor       DeviceAttribute = 76
	DeviceMaxSharedMemoryPerBlockOptin DeviceAttribute = 97
)

// FuncAttribute is CUfunction_attribute.
type FuncAttribute int32

// The function attributes.
const (
	FuncSharedSizeBytes           FuncAttribute = 1
	FuncMaxDynamicSharedSizeBytes FuncAttribute = 8
)

// JITOption is CUjit_option.
type JITOption int32

// The compiler's options.
const (
	JITErrorLogBuffer          JITOption = 5
	JITErrorLogBufferSizeBytes JITOption = 6
)

// Flags of [Driver.StreamCreate] and [Driver.EventCreate].
const (
	StreamNonBlocking  uint32 = 1
	EventDefault       uint32 = 0
	EventDisableTiming uint32 = 2
)

// TensorMap is CUtensorMap. It must lie at a multiple of TensorMapAlign, which
// Go does not arrange by itself.
type TensorMap [16]uint64

// TensorMapAlign is the alignment of a tensor map, in bytes.
const TensorMapAlign = 128

// TensorDataType is CUtensorMapDataType.
type TensorDataType int32

// The types of a tensor's elements.
const (
	TensorUint8 TensorDataType = iota
	TensorUint16
	TensorUint32
	TensorInt32
	TensorUint64
	TensorInt64
	TensorFloat16
	TensorFloat32
	TensorFloat64
	TensorBFloat16
)

// TensorSwizzle is CUtensorMapSwizzle.
type TensorSwizzle int32

// The swizzles.
const (
	SwizzleNone TensorSwizzle = iota
	Swizzle32B
	Swizzle64B
	Swizzle128B
)

// TensorL2Promotion is CUtensorMapL2promotion.
type TensorL2Promotion int32

// The sizes in which the L2 cache fetches a box.
const (
	L2PromotionNone TensorL2Promotion = iota
	L2Promotion64B
	L2Promotion128B
	L2Promotion256B
)

// TensorInterleave is CUtensorMapInterleave.
type TensorInterleave int32

// InterleaveNone is the plain layout.
const InterleaveNone TensorInterleave = 0

// TensorOOBFill is CUtensorMapFloatOOBfill.
type TensorOOBFill int32

// OOBFillNone reads zeros outside a tensor.
const OOBFillNone TensorOOBFill = 0

// TiledTensor holds the arguments of [Driver.TensorMapEncodeTiled].
// Dimensions are innermost first.
type TiledTensor struct {
	Type           TensorDataType
	Rank           uint32
	Address        DevicePtr
	Dims           [5]uint64
	Strides        [4]uint64 // in bytes, of every dimension but the innermost
	Box            [5]uint32
	ElementStrides [5]uint32
	Interleave     TensorInterleave
	Swizzle        TensorSwizzle
	L2Promotion    TensorL2Promotion
	OOBFill        TensorOOBFill
}

// LaunchConfig is CUlaunchConfig.
type LaunchConfig struct {
	Grid, Block [3]uint32
	Shared      uint32
	Stream      Stream
	Attributes  *LaunchAttribute // not in Go's heap, since C follows it
	Count       uint32
}

// LaunchAttribute is CUlaunchAttribute.
type LaunchAttribute struct {
	ID    LaunchAttributeID
	_     [0]uint64 // the union holds pointers
	Value [16]uint32
}

// LaunchAttributeID is CUlaunchAttributeID.
type LaunchAttributeID int32

// LaunchProgrammaticStreamSerialization set to 1 lets a kernel start before
// the one before it has ended.
const LaunchProgrammaticStreamSerialization LaunchAttributeID = 6
