package vk

// Each constant has its name in the header, less VK_ and _BIT.

// The results that callers tell apart.
const (
	Success                   Result = 0
	NotReady                  Result = 1
	Timeout                   Result = 2
	Incomplete                Result = 5
	ErrorOutOfHostMemory      Result = -1
	ErrorOutOfDeviceMemory    Result = -2
	ErrorInitializationFailed Result = -3
	ErrorDeviceLost           Result = -4
	ErrorMemoryMapFailed      Result = -5
	ErrorLayerNotPresent      Result = -6
	ErrorExtensionNotPresent  Result = -7
	ErrorFeatureNotPresent    Result = -8
	ErrorIncompatibleDriver   Result = -9
	ErrorTooManyObjects       Result = -10
	ErrorUnknown              Result = -13
)

// The kinds of device.
const (
	PhysicalDeviceTypeIntegratedGPU = 1
	PhysicalDeviceTypeDiscreteGPU   = 2
	PhysicalDeviceTypeVirtualGPU    = 3
	PhysicalDeviceTypeCPU           = 4
)

// The properties of queues and memory.
const (
	QueueGraphics              = 0x1
	QueueCompute               = 0x2
	MemoryPropertyDeviceLocal  = 0x1
	MemoryPropertyHostVisible  = 0x2
	MemoryPropertyHostCoherent = 0x4
	MemoryPropertyHostCached   = 0x8
)

// What subgroups can do, and where.
const (
	ShaderStageCompute        = 0x20
	SubgroupFeatureBasic      = 0x1
	SubgroupFeatureVote       = 0x2
	SubgroupFeatureArithmetic = 0x4
	SubgroupFeatureShuffle    = 0x10
)

// How freely float controls may differ between widths.
const (
	ShaderFloatControlsIndependence32Only = 0
	ShaderFloatControlsIndependenceAll    = 1
	ShaderFloatControlsIndependenceNone   = 2
)

// The scope and the elements of cooperative matrices.
const (
	ScopeSubgroupKHR         = 3
	ComponentTypeFloat16KHR  = 0
	ComponentTypeFloat32KHR  = 1
	ComponentTypeFloat64KHR  = 2
	ComponentTypeSint8KHR    = 3
	ComponentTypeSint32KHR   = 5
	ComponentTypeUint8KHR    = 7
	ComponentTypeUint32KHR   = 9
	ComponentTypeBFloat16KHR = 1000141000
)

// The flags that calls pass.
const (
	instanceCreateEnumeratePortabilityKHR               = 0x1
	validationFeatureEnableSynchronizationValidationEXT = 4
	debugUtilsMessageSeverityWarningEXT                 = 0x100
	debugUtilsMessageSeverityErrorEXT                   = 0x1000
	debugUtilsMessageTypeValidationEXT                  = 0x2
	debugUtilsMessageTypePerformanceEXT                 = 0x4
	bufferUsageTransferSrc                              = 0x1
	bufferUsageTransferDst                              = 0x2
	bufferUsageStorageBuffer                            = 0x20
	bufferUsageShaderDeviceAddress                      = 0x20000
	memoryAllocateDeviceAddress                         = 0x2
	semaphoreTypeTimeline                               = 1
	commandPoolCreateResetCommandBuffer                 = 0x2
	commandBufferUsageOneTimeSubmit                     = 0x1
	pipelineBindPointCompute                            = 1
	pipelineStageComputeShader                          = 0x800
	pipelineStageTransfer                               = 0x1000
	pipelineStageBottomOfPipe                           = 0x2000
	pipelineStageHost                                   = 0x4000
	pipelineStageAllCommands                            = 0x10000
	accessShaderRead                                    = 0x20
	accessShaderWrite                                   = 0x40
	accessTransferRead                                  = 0x800
	accessTransferWrite                                 = 0x1000
	accessHostRead                                      = 0x2000
	queryTypeTimestamp                                  = 2
	queryResult64                                       = 0x1
	queryResultWait                                     = 0x2
	pipelineShaderStageCreateRequireFullSubgroups       = 0x2
)

// The tags of structures.
const (
	structureTypePhysicalDeviceFeatures2                           = 1000059000
	structureTypePhysicalDeviceVulkan11Features                    = 49
	structureTypePhysicalDeviceVulkan12Features                    = 51
	structureTypePhysicalDeviceSubgroupSizeControlFeatures         = 1000225002
	structureTypePhysicalDeviceShaderAtomicFloatFeaturesEXT        = 1000260000
	structureTypePhysicalDeviceShaderFmaFeaturesKHR                = 1000579000
	structureTypePhysicalDeviceCooperativeMatrixFeaturesKHR        = 1000506000
	structureTypePhysicalDeviceShaderBfloat16FeaturesKHR           = 1000141000
	structureTypePhysicalDeviceProperties2                         = 1000059001
	structureTypePhysicalDeviceVulkan11Properties                  = 50
	structureTypePhysicalDeviceVulkan12Properties                  = 52
	structureTypePhysicalDeviceSubgroupSizeControlProperties       = 1000225000
	structureTypePhysicalDeviceMaintenance4Properties              = 1000413001
	structureTypePhysicalDeviceShaderSMBuiltinsPropertiesNV        = 1000154001
	structureTypePhysicalDeviceShaderCorePropertiesAMD             = 1000185000
	structureTypePhysicalDeviceShaderCoreBuiltinsPropertiesARM     = 1000497001
	structureTypeCooperativeMatrixPropertiesKHR                    = 1000506001
	structureTypeApplicationInfo                                   = 0
	structureTypeInstanceCreateInfo                                = 1
	structureTypeValidationFeaturesEXT                             = 1000247000
	structureTypeDebugUtilsMessengerCreateInfoEXT                  = 1000128004
	structureTypeDeviceQueueCreateInfo                             = 2
	structureTypeDeviceCreateInfo                                  = 3
	structureTypeBufferCreateInfo                                  = 12
	structureTypeBufferDeviceAddressInfo                           = 1000244001
	structureTypeMemoryAllocateInfo                                = 5
	structureTypeMemoryAllocateFlagsInfo                           = 1000060000
	structureTypeSemaphoreCreateInfo                               = 9
	structureTypeSemaphoreTypeCreateInfo                           = 1000207002
	structureTypeSemaphoreWaitInfo                                 = 1000207004
	structureTypeSemaphoreSignalInfo                               = 1000207005
	structureTypeSubmitInfo                                        = 4
	structureTypeTimelineSemaphoreSubmitInfo                       = 1000207003
	structureTypeCommandPoolCreateInfo                             = 39
	structureTypeCommandBufferAllocateInfo                         = 40
	structureTypeCommandBufferBeginInfo                            = 42
	structureTypeMemoryBarrier                                     = 46
	structureTypeQueryPoolCreateInfo                               = 11
	structureTypeShaderModuleCreateInfo                            = 16
	structureTypePipelineLayoutCreateInfo                          = 30
	structureTypePipelineCacheCreateInfo                           = 17
	structureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo = 1000225001
	structureTypePipelineShaderStageCreateInfo                     = 18
	structureTypeComputePipelineCreateInfo                         = 29
)
