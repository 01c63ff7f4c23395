package vk

import (
	"sync"
	"time"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Point is a value of a timeline semaphore.
type Point struct {
	Semaphore Semaphore
	Value     uint64
}

// frame is memory for the parameters of the calls that must not allocate.
type frame struct {
	wait, signal Point
	stages       uint32
	commands     CommandBuffer
	waitInfo     semaphoreWaitInfo
	submit       submitInfo
	values       timelineSemaphoreSubmitInfo
	region       bufferCopy
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// CreateTimeline makes a timeline semaphore at zero.
func (d *Device) CreateTimeline() (Semaphore, Result) {
	info := &semaphoreCreateInfo{header: tag(structureTypeSemaphoreCreateInfo)}
	kind := &semaphoreTypeCreateInfo{semaphoreType: semaphoreTypeTimeline}
	info.extend(&kind.header, structureTypeSemaphoreTypeCreateInfo)
	return create[Semaphore](d.createSemaphore, d.handle, info)
}

// DestroySemaphore is vkDestroySemaphore.
func (d *Device) DestroySemaphore(s Semaphore) { destroy(d, d.destroySemaphore, s) }

// Counter is vkGetSemaphoreCounterValue.
func (d *Device) Counter(s Semaphore) (uint64, Result) {
	f := frames.Get().(*frame)
	defer frames.Put(f)
	r := result(d.getCounter, d.arg(), c.Int(s), c.Ptr(&f.wait.Value))
	return f.wait.Value, r
}

// Wait is vkWaitSemaphores, for one.
func (d *Device) Wait(p Point, timeout time.Duration) Result {
	f := frames.Get().(*frame)
	defer frames.Put(f)
	f.wait = p
	f.waitInfo = semaphoreWaitInfo{
		header: tag(structureTypeSemaphoreWaitInfo), semaphoreCount: 1, pSemaphores: &f.wait.Semaphore, pValues: &f.wait.Value,
	}
	return result(d.waitSemaphores, d.arg(), c.Ptr(&f.waitInfo), c.Int(timeout))
}

// Signal is vkSignalSemaphore.
func (d *Device) Signal(p Point) Result {
	return result(d.signal, d.arg(), c.Ptr(&semaphoreSignalInfo{tag(structureTypeSemaphoreSignalInfo), p.Semaphore, p.Value}))
}

// Submit is vkQueueSubmit, of one command buffer. It runs after wait, unless that is zero.
func (d *Device) Submit(q Queue, wait Point, commands CommandBuffer, signal Point) Result {
	f := frames.Get().(*frame)
	defer frames.Put(f)
	var waits uint32
	if wait.Semaphore != 0 {
		waits = 1
	}
	f.wait, f.stages, f.commands, f.signal = wait, pipelineStageAllCommands, commands, signal
	f.submit = submitInfo{
		header:             tag(structureTypeSubmitInfo),
		waitSemaphoreCount: waits, pWaitSemaphores: &f.wait.Semaphore, pWaitDstStageMask: &f.stages,
		commandBufferCount: 1, pCommandBuffers: &f.commands,
		signalSemaphoreCount: 1, pSignalSemaphores: &f.signal.Semaphore,
	}
	f.values = timelineSemaphoreSubmitInfo{
		waitSemaphoreValueCount: waits, pWaitSemaphoreValues: &f.wait.Value,
		signalSemaphoreValueCount: 1, pSignalSemaphoreValues: &f.signal.Value,
	}
	f.submit.extend(&f.values.header, structureTypeTimelineSemaphoreSubmitInfo)
	return result(d.queueSubmit, c.Int(q), c.Int(1), c.Ptr(&f.submit), null)
}

// QueueWaitIdle is vkQueueWaitIdle.
func (d *Device) QueueWaitIdle(q Queue) Result { return result(d.queueWaitIdle, c.Int(q)) }
