package vk

// The structures in which a device describes itself. Blanks cover the fields
// that nothing here uses.

// PhysicalDeviceFeatures is VkPhysicalDeviceFeatures.
type PhysicalDeviceFeatures struct {
	_             [156]byte
	ShaderFloat64 Bool
	ShaderInt64   Bool
	ShaderInt16   Bool
	_             [52]byte
}

// PhysicalDeviceFeatures2 is VkPhysicalDeviceFeatures2.
type PhysicalDeviceFeatures2 struct {
	header
	Features PhysicalDeviceFeatures
}

// PhysicalDeviceVulkan11Features is VkPhysicalDeviceVulkan11Features.
type PhysicalDeviceVulkan11Features struct {
	header
	StorageBuffer16BitAccess Bool
	_                        [44]byte
}

// PhysicalDeviceVulkan12Features is VkPhysicalDeviceVulkan12Features.
type PhysicalDeviceVulkan12Features struct {
	header
	_                            [8]byte
	StorageBuffer8BitAccess      Bool
	_                            [8]byte
	ShaderBufferInt64Atomics     Bool
	ShaderSharedInt64Atomics     Bool
	ShaderFloat16                Bool
	ShaderInt8                   Bool
	_                            [100]byte
	ShaderSubgroupExtendedTypes  Bool
	_                            [8]byte
	TimelineSemaphore            Bool
	BufferDeviceAddress          Bool
	_                            [8]byte
	VulkanMemoryModel            Bool
	VulkanMemoryModelDeviceScope Bool
	_                            [12]byte
	SubgroupBroadcastDynamicId   Bool
}

// PhysicalDeviceSubgroupSizeControlFeatures is VkPhysicalDeviceSubgroupSizeControlFeatures.
type PhysicalDeviceSubgroupSizeControlFeatures struct {
	header
	SubgroupSizeControl  Bool
	ComputeFullSubgroups Bool
}

// PhysicalDeviceShaderAtomicFloatFeaturesEXT is VkPhysicalDeviceShaderAtomicFloatFeaturesEXT.
type PhysicalDeviceShaderAtomicFloatFeaturesEXT struct {
	header
	ShaderBufferFloat32Atomics   Bool
	ShaderBufferFloat32AtomicAdd Bool
	ShaderBufferFloat64Atomics   Bool
	ShaderBufferFloat64AtomicAdd Bool
	ShaderSharedFloat32Atomics   Bool
	ShaderSharedFloat32AtomicAdd Bool
	ShaderSharedFloat64Atomics   Bool
	ShaderSharedFloat64AtomicAdd Bool
	_                            [16]byte
}

// PhysicalDeviceShaderFmaFeaturesKHR is VkPhysicalDeviceShaderFmaFeaturesKHR.
type PhysicalDeviceShaderFmaFeaturesKHR struct {
	header
	_                [4]byte
	ShaderFmaFloat32 Bool
	ShaderFmaFloat64 Bool
}

// PhysicalDeviceCooperativeMatrixFeaturesKHR is VkPhysicalDeviceCooperativeMatrixFeaturesKHR.
type PhysicalDeviceCooperativeMatrixFeaturesKHR struct {
	header
	CooperativeMatrix Bool
	_                 [4]byte
}

// PhysicalDeviceShaderBfloat16FeaturesKHR is VkPhysicalDeviceShaderBfloat16FeaturesKHR.
type PhysicalDeviceShaderBfloat16FeaturesKHR struct {
	header
	ShaderBFloat16Type              Bool
	_                               [4]byte
	ShaderBFloat16CooperativeMatrix Bool
}

// PhysicalDeviceProperties is VkPhysicalDeviceProperties.
type PhysicalDeviceProperties struct {
	APIVersion        uint32
	DriverVersion     uint32
	VendorID          uint32
	DeviceID          uint32
	DeviceType        uint32
	DeviceName        [256]byte
	PipelineCacheUUID [16]byte
	Limits            PhysicalDeviceLimits
	_                 [24]byte
}

// PhysicalDeviceLimits is VkPhysicalDeviceLimits.
type PhysicalDeviceLimits struct {
	_                              [32]byte
	MaxPushConstantsSize           uint32
	_                              [180]byte
	MaxComputeSharedMemorySize     uint32
	MaxComputeWorkGroupCount       [3]uint32
	MaxComputeWorkGroupInvocations uint32
	MaxComputeWorkGroupSize        [3]uint32
	_                              [176]byte
	TimestampPeriod                float32
	_                              [68]byte
	NonCoherentAtomSize            uint64
}

// PhysicalDeviceProperties2 is VkPhysicalDeviceProperties2.
type PhysicalDeviceProperties2 struct {
	header
	Properties PhysicalDeviceProperties
}

// PhysicalDeviceVulkan11Properties is VkPhysicalDeviceVulkan11Properties.
type PhysicalDeviceVulkan11Properties struct {
	header
	_                           [48]byte
	SubgroupSize                uint32
	SubgroupSupportedStages     uint32
	SubgroupSupportedOperations uint32
	_                           [28]byte
	MaxMemoryAllocationSize     uint64
}

// PhysicalDeviceVulkan12Properties is VkPhysicalDeviceVulkan12Properties.
type PhysicalDeviceVulkan12Properties struct {
	header
	_                                     [4]byte
	DriverName                            [256]byte
	DriverInfo                            [256]byte
	_                                     [4]byte
	DenormBehaviorIndependence            uint32
	RoundingModeIndependence              uint32
	ShaderSignedZeroInfNanPreserveFloat16 Bool
	ShaderSignedZeroInfNanPreserveFloat32 Bool
	ShaderSignedZeroInfNanPreserveFloat64 Bool
	ShaderDenormPreserveFloat16           Bool
	ShaderDenormPreserveFloat32           Bool
	ShaderDenormPreserveFloat64           Bool
	_                                     [12]byte
	ShaderRoundingModeRTEFloat16          Bool
	ShaderRoundingModeRTEFloat32          Bool
	ShaderRoundingModeRTEFloat64          Bool
	_                                     [144]byte
}

// PhysicalDeviceSubgroupSizeControlProperties is VkPhysicalDeviceSubgroupSizeControlProperties.
type PhysicalDeviceSubgroupSizeControlProperties struct {
	header
	MinSubgroupSize              uint32
	MaxSubgroupSize              uint32
	MaxComputeWorkgroupSubgroups uint32
	RequiredSubgroupSizeStages   uint32
}

// PhysicalDeviceMaintenance4Properties is VkPhysicalDeviceMaintenance4Properties.
type PhysicalDeviceMaintenance4Properties struct {
	header
	MaxBufferSize uint64
}

// PhysicalDeviceShaderSMBuiltinsPropertiesNV is VkPhysicalDeviceShaderSMBuiltinsPropertiesNV.
type PhysicalDeviceShaderSMBuiltinsPropertiesNV struct {
	header
	ShaderSMCount    uint32
	ShaderWarpsPerSM uint32
}

// PhysicalDeviceShaderCorePropertiesAMD is VkPhysicalDeviceShaderCorePropertiesAMD.
type PhysicalDeviceShaderCorePropertiesAMD struct {
	header
	ShaderEngineCount          uint32
	ShaderArraysPerEngineCount uint32
	ComputeUnitsPerShaderArray uint32
	_                          [44]byte
}

// PhysicalDeviceShaderCoreBuiltinsPropertiesARM is VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM.
type PhysicalDeviceShaderCoreBuiltinsPropertiesARM struct {
	header
	ShaderCoreMask     uint64
	ShaderCoreCount    uint32
	ShaderWarpsPerCore uint32
}

// CooperativeMatrixPropertiesKHR is VkCooperativeMatrixPropertiesKHR.
type CooperativeMatrixPropertiesKHR struct {
	header
	MSize                  uint32
	NSize                  uint32
	KSize                  uint32
	AType                  uint32
	BType                  uint32
	CType                  uint32
	ResultType             uint32
	SaturatingAccumulation Bool
	Scope                  uint32
}

// QueueFamilyProperties is VkQueueFamilyProperties.
type QueueFamilyProperties struct {
	QueueFlags         uint32
	QueueCount         uint32
	TimestampValidBits uint32
	_                  [12]byte
}

// MemoryType is VkMemoryType.
type MemoryType struct {
	PropertyFlags uint32
	HeapIndex     uint32
}

// MemoryHeap is VkMemoryHeap.
type MemoryHeap struct {
	Size  uint64
	Flags uint32
}

// PhysicalDeviceMemoryProperties is VkPhysicalDeviceMemoryProperties.
type PhysicalDeviceMemoryProperties struct {
	MemoryTypeCount uint32
	MemoryTypes     [32]MemoryType
	MemoryHeapCount uint32
	MemoryHeaps     [16]MemoryHeap
}

// MemoryRequirements is VkMemoryRequirements.
type MemoryRequirements struct {
	Size           uint64
	Alignment      uint64
	MemoryTypeBits uint32
}
