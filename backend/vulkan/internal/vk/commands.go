package vk

import (
	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// CreateCommandPool makes a pool whose buffers can be begun again and again.
func (d *Device) CreateCommandPool(family uint32) (CommandPool, Result) {
	return create[CommandPool](d.createCommandPool, d.handle,
		&commandPoolCreateInfo{tag(structureTypeCommandPoolCreateInfo), commandPoolCreateResetCommandBuffer, family})
}

// DestroyCommandPool is vkDestroyCommandPool.
func (d *Device) DestroyCommandPool(p CommandPool) { destroy(d, d.destroyCommandPool, p) }

// AllocateCommandBuffer makes a primary command buffer, which lasts as long as its pool.
func (d *Device) AllocateCommandBuffer(p CommandPool) (b CommandBuffer, r Result) {
	info := &commandBufferAllocateInfo{header: tag(structureTypeCommandBufferAllocateInfo), commandPool: p, commandBufferCount: 1}
	r = result(d.allocateCommands, d.arg(), c.Ptr(info), c.Ptr(&b))
	return b, r
}

var beginOnce = commandBufferBeginInfo{header: tag(structureTypeCommandBufferBeginInfo), flags: commandBufferUsageOneTimeSubmit}

// Begin empties a command buffer, and starts recording it for one submission.
func (d *Device) Begin(b CommandBuffer) Result { return result(d.begin, c.Int(b), c.Ptr(&beginOnce)) }

// End is vkEndCommandBuffer.
func (d *Device) End(b CommandBuffer) Result { return result(d.end, c.Int(b)) }

const (
	workStages = pipelineStageComputeShader | pipelineStageTransfer
	workWrites = accessShaderWrite | accessTransferWrite
	workReads  = accessShaderRead | accessTransferRead
)

var (
	workToWork     = memoryBarrier{tag(structureTypeMemoryBarrier), workWrites, workWrites | workReads}
	transferToHost = memoryBarrier{tag(structureTypeMemoryBarrier), accessTransferWrite, accessHostRead}
)

// CmdBarrier puts later kernels and transfers after all earlier ones on the queue.
func (d *Device) CmdBarrier(b CommandBuffer) { d.barrier(b, workStages, workStages, &workToWork) }

// CmdHostBarrier lets the host read what earlier transfers wrote.
func (d *Device) CmdHostBarrier(b CommandBuffer) {
	d.barrier(b, pipelineStageTransfer, pipelineStageHost, &transferToHost)
}

func (d *Device) barrier(b CommandBuffer, from, to int, m *memoryBarrier) {
	d.cmdBarrier.Call(c.Int(b), c.Int(from), c.Int(to), none, c.Int(1), c.Ptr(m), none, null, none, null)
}

// CmdCopy is vkCmdCopyBuffer, of one region.
func (d *Device) CmdCopy(b CommandBuffer, dst Buffer, dstOffset int, src Buffer, srcOffset, size int) {
	f := frames.Get().(*frame)
	defer frames.Put(f)
	f.region = bufferCopy{srcOffset: uint64(srcOffset), dstOffset: uint64(dstOffset), size: uint64(size)}
	d.cmdCopy.Call(c.Int(b), c.Int(src), c.Int(dst), c.Int(1), c.Ptr(&f.region))
}

// CmdZero is vkCmdFillBuffer with zeros. The offset and the size are multiples of 4.
func (d *Device) CmdZero(b CommandBuffer, dst Buffer, offset, size int) {
	d.cmdFill.Call(c.Int(b), c.Int(dst), c.Int(offset), c.Int(size), c.Int(0))
}

// CmdBindPipeline is vkCmdBindPipeline.
func (d *Device) CmdBindPipeline(b CommandBuffer, p Pipeline) {
	d.cmdBindPipeline.Call(c.Int(b), c.Int(pipelineBindPointCompute), c.Int(p))
}

// CmdPushConstants sets the first push constants. The data is whole words, and not empty.
func (d *Device) CmdPushConstants(b CommandBuffer, l PipelineLayout, data []byte) {
	d.cmdPushConstants.Call(c.Int(b), c.Int(l), c.Int(ShaderStageCompute), none, c.Int(len(data)), c.Ptr(&data[0]))
}

// CmdDispatch is vkCmdDispatch.
func (d *Device) CmdDispatch(b CommandBuffer, groups [3]int) {
	d.cmdDispatch.Call(c.Int(b), c.Int(groups[0]), c.Int(groups[1]), c.Int(groups[2]))
}

// CreateTimestamp makes a pool of one timestamp.
func (d *Device) CreateTimestamp() (QueryPool, Result) {
	return create[QueryPool](d.createQueryPool, d.handle,
		&queryPoolCreateInfo{header: tag(structureTypeQueryPoolCreateInfo), queryType: queryTypeTimestamp, queryCount: 1})
}

// DestroyQueryPool is vkDestroyQueryPool.
func (d *Device) DestroyQueryPool(p QueryPool) { destroy(d, d.destroyQueryPool, p) }

// CmdTimestamp sets a timestamp to when all earlier commands had finished.
func (d *Device) CmdTimestamp(b CommandBuffer, p QueryPool) {
	d.cmdResetQueries.Call(c.Int(b), c.Int(p), none, c.Int(1))
	d.cmdTimestamp.Call(c.Int(b), c.Int(pipelineStageBottomOfPipe), c.Int(p), none)
}

// Timestamp reads a timestamp whose commands have finished.
func (d *Device) Timestamp(p QueryPool) (ticks uint64, r Result) {
	r = result(d.getQueryResults, d.arg(), c.Int(p), none, c.Int(1), c.Int(8), c.Ptr(&ticks), c.Int(8), c.Int(queryResult64|queryResultWait))
	return ticks, r
}
