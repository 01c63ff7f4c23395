package mtl

import "github.com/oxicuda-go/oxicuda/internal/dynlib"

var (
	queueCommands   = declare("MTL::CommandQueue", "commandBuffer")
	commandsCompute = declare("MTL::CommandBuffer", "computeCommandEncoder")
	commandsBlit    = declare("MTL::CommandBuffer", "blitCommandEncoder")
	commandsCommit  = declare("MTL::CommandBuffer", "commit")
	commandsWait    = declare("MTL::CommandBuffer", "waitUntilCompleted")
	commandsStatus  = declare("MTL::CommandBuffer", "status")
	commandsError   = declare("MTL::CommandBuffer", "error")
	commandsEndTime = declare("MTL::CommandBuffer", "GPUEndTime")
	encoderEnd      = declare("MTL::CommandEncoder", "endEncoding")
	encoderWait     = declare("MTL::ComputeCommandEncoder", "waitForFence:") // a blit encoder has these two as well
	encoderUpdate   = declare("MTL::ComputeCommandEncoder", "updateFence:")
	computePipeline = declare("MTL::ComputeCommandEncoder", "setComputePipelineState:")
	computeBytes    = declare("MTL::ComputeCommandEncoder", "setBytes:length:atIndex:")
	computeShared   = declare("MTL::ComputeCommandEncoder", "setThreadgroupMemoryLength:atIndex:")
	computeUse      = declare("MTL::ComputeCommandEncoder", "useResource:usage:")
	computeDispatch = declare("MTL::ComputeCommandEncoder", "dispatchThreadgroups:threadsPerThreadgroup:")
	blitCopy        = declare("MTL::BlitCommandEncoder", "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:")
	blitFill        = declare("MTL::BlitCommandEncoder", "fillBuffer:range:value:")
)

// Queue is an MTLCommandQueue.
type Queue struct{ Object }

// Commands is an MTLCommandBuffer.
type Commands struct{ Object }

// NewCommands makes a command buffer. It blocks while 64 of the queue's are unfinished.
func (q Queue) NewCommands() Commands { return Commands{q.get(queueCommands).get(objectRetain)} }

// Commit hands the commands to the GPU.
func (c Commands) Commit() { c.send(commandsCommit) }

// Wait sleeps until the commands have finished or failed.
func (c Commands) Wait() *Failure {
	if c.send(commandsWait); c.send(commandsStatus) == commandBufferStatusCompleted {
		return nil
	}
	return failure(c.get(commandsError))
}

// EndTime returns when the commands finished, in seconds on the host's clock.
func (c Commands) EndTime() float64 { return lib.sendForFloat(c.id, commandsEndTime.selector) }

// Encoder is an MTLComputeCommandEncoder or an MTLBlitCommandEncoder. A command
// buffer has one at a time.
type Encoder struct{ Object }

// Compute begins an encoder of kernels, each of which follows the one before.
func (c Commands) Compute() Encoder { return Encoder{c.get(commandsCompute)} }

// Blit begins an encoder of copies and fills.
func (c Commands) Blit() Encoder { return Encoder{c.get(commandsBlit)} }

// Wait holds the encoder's work until the earlier encoders that update f have finished.
func (e Encoder) Wait(f Fence) { e.send(encoderWait, f.arg()) }

// Update has f stand for the encoder's work.
func (e Encoder) Update(f Fence) { e.send(encoderUpdate, f.arg()) }

// End ends the encoder.
func (e Encoder) End() { e.send(encoderEnd) }

// SetPipeline chooses the kernel.
func (e Encoder) SetPipeline(p *Pipeline) { e.send(computePipeline, p.arg()) }

// SetArguments copies 1 to 4,096 bytes to the kernel's buffer 0.
func (e Encoder) SetArguments(args []byte) {
	e.send(computeBytes, dynlib.Ptr(&args[0]), dynlib.Int(len(args)), dynlib.Int(0))
}

// SetShared sizes the kernel's threadgroup memory 0, to a multiple of 16 bytes.
func (e Encoder) SetShared(size int) { e.send(computeShared, dynlib.Int(size), dynlib.Int(0)) }

// Use makes a buffer resident for a kernel that reaches it by address.
func (e Encoder) Use(b Buffer, u Usage) { e.send(computeUse, b.arg(), dynlib.Int(u)) }

// Dispatch runs the kernel. It may overwrite its argument: a grid, and then a block.
func (e Encoder) Dispatch(sizes *[2]Triple) { e.sendTriples(computeDispatch, sizes[:]) }

// Copy copies between offsets. They and the size are multiples of four.
func (e Encoder) Copy(dst Buffer, to int, src Buffer, from, size int) {
	e.send(blitCopy, src.arg(), dynlib.Int(from), dst.arg(), dynlib.Int(to), dynlib.Int(size))
}

// Zero clears a range. Its offset and size are multiples of four.
func (e Encoder) Zero(b Buffer, offset, size int) {
	e.send(blitFill, b.arg(), dynlib.Int(offset), dynlib.Int(size), dynlib.Int(0)) // an NSRange takes two registers
}
