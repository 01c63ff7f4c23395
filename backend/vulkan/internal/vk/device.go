package vk

import (
	"slices"
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Device is a VkDevice. Its entry points come straight from the driver, past
// the loader's dispatch.
type Device struct {
	handle uintptr

	destroyDevice, getQueue, queueSubmit, queueWaitIdle                   c.Func
	createBuffer, destroyBuffer, getRequirements, bindMemory, getAddress  c.Func
	allocateMemory, freeMemory, mapMemory                                 c.Func
	createSemaphore, destroySemaphore, getCounter, waitSemaphores, signal c.Func
	createCommandPool, destroyCommandPool, allocateCommands, begin, end   c.Func
	createQueryPool, destroyQueryPool, getQueryResults                    c.Func
	createShader, destroyShader, createLayout, destroyLayout              c.Func
	createCache, destroyCache, getCacheData                               c.Func
	createPipelines, destroyPipeline                                      c.Func
	cmdBarrier, cmdCopy, cmdFill, cmdResetQueries, cmdTimestamp           c.Func
	cmdBindPipeline, cmdPushConstants, cmdDispatch                        c.Func
}

func (d *Device) symbols() symbols {
	return symbols{
		"vkDestroyDevice":               &d.destroyDevice,
		"vkGetDeviceQueue":              &d.getQueue,
		"vkQueueSubmit":                 &d.queueSubmit,
		"vkQueueWaitIdle":               &d.queueWaitIdle,
		"vkCreateBuffer":                &d.createBuffer,
		"vkDestroyBuffer":               &d.destroyBuffer,
		"vkGetBufferMemoryRequirements": &d.getRequirements,
		"vkBindBufferMemory":            &d.bindMemory,
		"vkGetBufferDeviceAddress":      &d.getAddress,
		"vkAllocateMemory":              &d.allocateMemory,
		"vkFreeMemory":                  &d.freeMemory,
		"vkMapMemory":                   &d.mapMemory,
		"vkCreateSemaphore":             &d.createSemaphore,
		"vkDestroySemaphore":            &d.destroySemaphore,
		"vkGetSemaphoreCounterValue":    &d.getCounter,
		"vkWaitSemaphores":              &d.waitSemaphores,
		"vkSignalSemaphore":             &d.signal,
		"vkCreateCommandPool":           &d.createCommandPool,
		"vkDestroyCommandPool":          &d.destroyCommandPool,
		"vkAllocateCommandBuffers":      &d.allocateCommands,
		"vkBeginCommandBuffer":          &d.begin,
		"vkEndCommandBuffer":            &d.end,
		"vkCreateQueryPool":             &d.createQueryPool,
		"vkDestroyQueryPool":            &d.destroyQueryPool,
		"vkGetQueryPoolResults":         &d.getQueryResults,
		"vkCreateShaderModule":          &d.createShader,
		"vkDestroyShaderModule":         &d.destroyShader,
		"vkCreatePipelineLayout":        &d.createLayout,
		"vkDestroyPipelineLayout":       &d.destroyLayout,
		"vkCreatePipelineCache":         &d.createCache,
		"vkDestroyPipelineCache":        &d.destroyCache,
		"vkGetPipelineCacheData":        &d.getCacheData,
		"vkCreateComputePipelines":      &d.createPipelines,
		"vkDestroyPipeline":             &d.destroyPipeline,
		"vkCmdPipelineBarrier":          &d.cmdBarrier,
		"vkCmdCopyBuffer":               &d.cmdCopy,
		"vkCmdFillBuffer":               &d.cmdFill,
		"vkCmdResetQueryPool":           &d.cmdResetQueries,
		"vkCmdWriteTimestamp":           &d.cmdTimestamp,
		"vkCmdBindPipeline":             &d.cmdBindPipeline,
		"vkCmdPushConstants":            &d.cmdPushConstants,
		"vkCmdDispatch":                 &d.cmdDispatch,
	}
}

// NewDevice opens a device with n queues of one family, and with each feature
// that it has and that [Features] names.
func (in *Instance) NewDevice(desc *Description, family uint32, n int) (*Device, []Queue, Result) {
	info := &deviceCreateInfo{
		header:               tag(structureTypeDeviceCreateInfo),
		queueCreateInfoCount: 1,
		pQueueCreateInfos: &deviceQueueCreateInfo{
			header:           tag(structureTypeDeviceQueueCreateInfo),
			queueFamilyIndex: family, queueCount: uint32(n), pQueuePriorities: &slices.Repeat([]float32{1}, n)[0],
		},
	}
	features := desc.Features.named()
	info.pEnabledFeatures = &features.Core
	extensions := desc.chain(&info.header, features.links())
	if subset := "VK_KHR_portability_subset"; desc.Extensions[subset] { // must be enabled where it is offered
		extensions = append(extensions, subset)
	}
	info.enabledExtensionCount, info.ppEnabledExtensionNames = cStrings(extensions)

	handle, r := create[uintptr](in.createDevice, uintptr(desc.Handle), info)
	if r != Success {
		return nil, nil, r
	}
	d := &Device{handle: handle}
	if d.symbols().bind(in.getDeviceProcAddr, handle) != nil {
		if d.destroyDevice != 0 {
			d.Destroy()
		}
		return nil, nil, ErrorIncompatibleDriver
	}
	queues := make([]Queue, n)
	for i := range queues {
		d.getQueue.Call(d.arg(), c.Int(family), c.Int(i), c.Ptr(&queues[i]))
	}
	return d, queues, Success
}

func (d *Device) arg() c.Arg { return c.Int(d.handle) }

// destroy makes one of the calls that free a handle, which may be zero.
func destroy[H ~uint64](d *Device, f c.Func, handle H) { f.Call(d.arg(), c.Int(handle), null) }

// Destroy is vkDestroyDevice.
func (d *Device) Destroy() { d.destroyDevice.Call(d.arg(), null) }

// CreateBuffer makes a buffer that transfers can use and kernels can address.
func (d *Device) CreateBuffer(size int) (b Buffer, needs MemoryRequirements, r Result) {
	b, r = create[Buffer](d.createBuffer, d.handle, &bufferCreateInfo{
		header: tag(structureTypeBufferCreateInfo),
		size:   uint64(size),
		usage:  bufferUsageTransferSrc | bufferUsageTransferDst | bufferUsageStorageBuffer | bufferUsageShaderDeviceAddress,
	})
	if r == Success {
		d.getRequirements.Call(d.arg(), c.Int(b), c.Ptr(&needs))
	}
	return b, needs, r
}

// DestroyBuffer is vkDestroyBuffer.
func (d *Device) DestroyBuffer(b Buffer) { destroy(d, d.destroyBuffer, b) }

// AllocateMemory allocates memory that kernels can address.
func (d *Device) AllocateMemory(size uint64, memoryType int) (DeviceMemory, Result) {
	info := &memoryAllocateInfo{tag(structureTypeMemoryAllocateInfo), size, uint32(memoryType)}
	flags := &memoryAllocateFlagsInfo{flags: memoryAllocateDeviceAddress}
	info.extend(&flags.header, structureTypeMemoryAllocateFlagsInfo)
	return create[DeviceMemory](d.allocateMemory, d.handle, info)
}

// FreeMemory is vkFreeMemory.
func (d *Device) FreeMemory(m DeviceMemory) { destroy(d, d.freeMemory, m) }

// BindBufferMemory puts a buffer at the start of m, and returns its address.
func (d *Device) BindBufferMemory(b Buffer, m DeviceMemory) (address uint64, r Result) {
	if r = result(d.bindMemory, d.arg(), c.Int(b), c.Int(m), none); r != Success {
		return 0, r
	}
	return uint64(d.getAddress.Call(d.arg(), c.Ptr(&bufferDeviceAddressInfo{tag(structureTypeBufferDeviceAddressInfo), b}))), Success
}

// MapMemory maps the first size bytes of m until it is freed.
func (d *Device) MapMemory(m DeviceMemory, size int) ([]byte, Result) {
	var first *byte
	if r := result(d.mapMemory, d.arg(), c.Int(m), none, c.Int(size), none, c.Ptr(&first)); r != Success {
		return nil, r
	}
	return unsafe.Slice(first, size), Success
}
