//nolint:unused // the driver reads every field
package vk

import "unsafe"

// The structures that carry the parameters of calls.

type applicationInfo struct {
	header
	pApplicationName   *byte
	applicationVersion uint32
	pEngineName        *byte
	engineVersion      uint32
	apiVersion         uint32
}

type instanceCreateInfo struct {
	header
	flags                   uint32
	pApplicationInfo        *applicationInfo
	enabledLayerCount       uint32
	ppEnabledLayerNames     **byte
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
}

type extensionProperties struct {
	extensionName [256]byte
	specVersion   uint32
}

type validationFeaturesEXT struct {
	header
	enabledValidationFeatureCount  uint32
	pEnabledValidationFeatures     *uint32
	disabledValidationFeatureCount uint32
	pDisabledValidationFeatures    *uint32
}

type debugUtilsMessengerCreateInfoEXT struct {
	header
	flags           uint32
	messageSeverity uint32
	messageType     uint32
	pfnUserCallback uintptr
	pUserData       unsafe.Pointer
}

type debugUtilsMessengerCallbackDataEXT struct {
	header
	flags           uint32
	pMessageIdName  *byte
	messageIdNumber int32
	pMessage        *byte
	_               [48]byte
}

type deviceQueueCreateInfo struct {
	header
	flags            uint32
	queueFamilyIndex uint32
	queueCount       uint32
	pQueuePriorities *float32
}

type deviceCreateInfo struct {
	header
	flags                   uint32
	queueCreateInfoCount    uint32
	pQueueCreateInfos       *deviceQueueCreateInfo
	enabledLayerCount       uint32
	ppEnabledLayerNames     **byte
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
	pEnabledFeatures        *PhysicalDeviceFeatures
}

type bufferCreateInfo struct {
	header
	flags                 uint32
	size                  uint64
	usage                 uint32
	sharingMode           uint32
	queueFamilyIndexCount uint32
	pQueueFamilyIndices   *uint32
}

type bufferDeviceAddressInfo struct {
	header
	buffer Buffer
}

type memoryAllocateInfo struct {
	header
	allocationSize  uint64
	memoryTypeIndex uint32
}

type memoryAllocateFlagsInfo struct {
	header
	flags      uint32
	deviceMask uint32
}

type semaphoreCreateInfo struct {
	header
	flags uint32
}

type semaphoreTypeCreateInfo struct {
	header
	semaphoreType uint32
	initialValue  uint64
}

type semaphoreWaitInfo struct {
	header
	flags          uint32
	semaphoreCount uint32
	pSemaphores    *Semaphore
	pValues        *uint64
}

type semaphoreSignalInfo struct {
	header
	semaphore Semaphore
	value     uint64
}

type submitInfo struct {
	header
	waitSemaphoreCount   uint32
	pWaitSemaphores      *Semaphore
	pWaitDstStageMask    *uint32
	commandBufferCount   uint32
	pCommandBuffers      *CommandBuffer
	signalSemaphoreCount uint32
	pSignalSemaphores    *Semaphore
}

type timelineSemaphoreSubmitInfo struct {
	header
	waitSemaphoreValueCount   uint32
	pWaitSemaphoreValues      *uint64
	signalSemaphoreValueCount uint32
	pSignalSemaphoreValues    *uint64
}

type commandPoolCreateInfo struct {
	header
	flags            uint32
	queueFamilyIndex uint32
}

type commandBufferAllocateInfo struct {
	header
	commandPool        CommandPool
	level              uint32
	commandBufferCount uint32
}

type commandBufferBeginInfo struct {
	header
	flags uint32
	_     [12]byte
}

type memoryBarrier struct {
	header
	srcAccessMask uint32
	dstAccessMask uint32
}

type bufferCopy struct {
	srcOffset uint64
	dstOffset uint64
	size      uint64
}

type queryPoolCreateInfo struct {
	header
	flags              uint32
	queryType          uint32
	queryCount         uint32
	pipelineStatistics uint32
}

type shaderModuleCreateInfo struct {
	header
	flags    uint32
	codeSize uintptr
	pCode    *uint32
}

type pushConstantRange struct {
	stageFlags uint32
	offset     uint32
	size       uint32
}

type pipelineLayoutCreateInfo struct {
	header
	flags                  uint32
	setLayoutCount         uint32
	_                      [8]byte
	pushConstantRangeCount uint32
	pPushConstantRanges    *pushConstantRange
}

type pipelineCacheCreateInfo struct {
	header
	flags           uint32
	initialDataSize uintptr
	pInitialData    unsafe.Pointer
}

type specializationMapEntry struct {
	constantID uint32
	offset     uint32
	size       uintptr
}

type specializationInfo struct {
	mapEntryCount uint32
	pMapEntries   *specializationMapEntry
	dataSize      uintptr
	pData         unsafe.Pointer
}

type pipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
	header
	requiredSubgroupSize uint32
}

type pipelineShaderStageCreateInfo struct {
	header
	flags               uint32
	stage               uint32
	module              ShaderModule
	pName               *byte
	pSpecializationInfo *specializationInfo
}

type computePipelineCreateInfo struct {
	header
	flags              uint32
	stage              pipelineShaderStageCreateInfo
	layout             PipelineLayout
	basePipelineHandle Pipeline
	basePipelineIndex  int32
}
