package vk

import (
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// CreateShaderModule is vkCreateShaderModule.
func (d *Device) CreateShaderModule(code []uint32) (ShaderModule, Result) {
	return create[ShaderModule](d.createShader, d.handle, &shaderModuleCreateInfo{
		header: tag(structureTypeShaderModuleCreateInfo), codeSize: uintptr(4 * len(code)), pCode: &code[0],
	})
}

// DestroyShaderModule is vkDestroyShaderModule.
func (d *Device) DestroyShaderModule(m ShaderModule) { destroy(d, d.destroyShader, m) }

// CreatePipelineLayout makes a layout of nothing but that many bytes of push constants.
func (d *Device) CreatePipelineLayout(pushBytes int) (PipelineLayout, Result) {
	return create[PipelineLayout](d.createLayout, d.handle, &pipelineLayoutCreateInfo{
		header:                 tag(structureTypePipelineLayoutCreateInfo),
		pushConstantRangeCount: 1,
		pPushConstantRanges:    &pushConstantRange{stageFlags: ShaderStageCompute, size: uint32(pushBytes)},
	})
}

// DestroyPipelineLayout is vkDestroyPipelineLayout.
func (d *Device) DestroyPipelineLayout(l PipelineLayout) { destroy(d, d.destroyLayout, l) }

// CreatePipelineCache makes a cache that starts with data, which may be empty.
func (d *Device) CreatePipelineCache(data []byte) (PipelineCache, Result) {
	return create[PipelineCache](d.createCache, d.handle, &pipelineCacheCreateInfo{
		header:          tag(structureTypePipelineCacheCreateInfo),
		initialDataSize: uintptr(len(data)), pInitialData: unsafe.Pointer(unsafe.SliceData(data)),
	})
}

// PipelineCacheData is vkGetPipelineCacheData.
func (d *Device) PipelineCacheData(cache PipelineCache) ([]byte, Result) {
	var size uintptr
	if r := result(d.getCacheData, d.arg(), c.Int(cache), c.Ptr(&size), null); r != Success || size == 0 {
		return nil, r
	}
	data := make([]byte, size)
	r := result(d.getCacheData, d.arg(), c.Int(cache), c.Ptr(&size), c.Ptr(&data[0]))
	return data[:size], r
}

// DestroyPipelineCache is vkDestroyPipelineCache.
func (d *Device) DestroyPipelineCache(cache PipelineCache) { destroy(d, d.destroyCache, cache) }

// Stage describes a compute pipeline.
type Stage struct {
	Module        ShaderModule
	Entry         string
	Layout        PipelineLayout
	Constants     []uint32 // the specialization constants, by id
	SubgroupSize  int      // zero leaves it to the device
	FullSubgroups bool
}

// CreatePipeline is vkCreateComputePipelines, for one.
func (d *Device) CreatePipeline(cache PipelineCache, s Stage) (p Pipeline, r Result) {
	entries := make([]specializationMapEntry, len(s.Constants))
	for i := range entries {
		entries[i] = specializationMapEntry{constantID: uint32(i), offset: uint32(4 * i), size: 4}
	}
	info := &computePipelineCreateInfo{
		header: tag(structureTypeComputePipelineCreateInfo), layout: s.Layout, basePipelineIndex: -1,
		stage: pipelineShaderStageCreateInfo{
			header: tag(structureTypePipelineShaderStageCreateInfo),
			stage:  ShaderStageCompute, module: s.Module, pName: cString(s.Entry),
			pSpecializationInfo: &specializationInfo{
				mapEntryCount: uint32(len(entries)), pMapEntries: unsafe.SliceData(entries),
				dataSize: uintptr(4 * len(entries)), pData: unsafe.Pointer(unsafe.SliceData(s.Constants)),
			},
		},
	}
	if s.SubgroupSize != 0 {
		size := &pipelineShaderStageRequiredSubgroupSizeCreateInfo{requiredSubgroupSize: uint32(s.SubgroupSize)}
		info.stage.extend(&size.header, structureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo)
	}
	if s.FullSubgroups {
		info.stage.flags = pipelineShaderStageCreateRequireFullSubgroups
	}
	r = result(d.createPipelines, d.arg(), c.Int(cache), c.Int(1), c.Ptr(info), null, c.Ptr(&p))
	return p, r
}

// DestroyPipeline is vkDestroyPipeline.
func (d *Device) DestroyPipeline(p Pipeline) { destroy(d, d.destroyPipeline, p) }
