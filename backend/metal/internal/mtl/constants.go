package mtl

// Each constant has metal-cpp's name, but for the case of its first letters.

// Family is a set of GPUs with the same features.
type Family int

// The families.
const (
	GPUFamilyApple7 Family = 1007 // the M1 and all after it
	GPUFamilyMetal3 Family = 5001
)

// Storage is where a buffer lives.
type Storage int

// The places.
const (
	ResourceStorageModeShared  Storage = 0 // the host can address it too
	ResourceStorageModePrivate Storage = 32
)

// Usage is what a kernel does to a buffer.
type Usage int

// The usages, which combine.
const (
	ResourceUsageRead  Usage = 1
	ResourceUsageWrite Usage = 2
)

// Language is a version of the Metal Shading Language.
type Language int

// The versions.
const (
	LanguageVersion3_0 Language = 3<<16 + 0 // macOS 13
	LanguageVersion3_1 Language = 3<<16 + 1 // macOS 14
	LanguageVersion3_2 Language = 3<<16 + 2 // macOS 15
)

// The codes of a command buffer's failure.
const (
	CommandBufferErrorTimeout       = 2
	CommandBufferErrorPageFault     = 3
	CommandBufferErrorOutOfMemory   = 8
	CommandBufferErrorDeviceRemoved = 11
)

const (
	commandBufferStatusCompleted      = 4
	mathModeSafe                      = 0
	mathFloatingPointFunctionsPrecise = 1
	pipelineOptionNone                = 0
	utf8StringEncoding                = 4
)
