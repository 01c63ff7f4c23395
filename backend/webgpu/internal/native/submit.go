package native

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func bufferArg(b host.Buffer) dynlib.Arg { return dynlib.Int(b.(*buffer).handle) }

func (d *device) Write(dst host.Buffer, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.api.QueueWriteBuffer.Call(dynlib.Int(d.queue), bufferArg(dst), null, dynlib.Ptr(&data[0]), dynlib.Int(len(data)))
	return d.check(hal.ErrInvalid, "an upload")
}

func (d *device) Submit(commands []host.Command) (host.Submission, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := encoder{device: d, encoder: dynlib.Int(create(d, d.api.DeviceCreateCommandEncoder, &header{}))}
	defer d.api.CommandEncoderRelease.Call(e.encoder)
	for i := range commands {
		e.encode(&commands[i])
	}
	e.endPass()
	finished := d.api.CommandEncoderFinish.Call(e.encoder, null)
	defer release(d.api.CommandBufferRelease, finished)
	if err := d.check(hal.ErrInvalid, "a command"); err != nil {
		return nil, err
	}
	index := d.api.QueueSubmitForIndex.Call(dynlib.Int(d.queue), dynlib.Int(1), dynlib.Ptr(&finished))
	return &submission{d, uint64(index)}, nil
}

// encoder keeps one compute pass open across a run of dispatches.
type encoder struct {
	*device
	encoder  dynlib.Arg
	pass     handle
	pipeline *pipeline // the one set in the pass
}

func (e *encoder) encode(c *host.Command) {
	if c.Op != host.Dispatch {
		e.endPass()
	}
	switch c.Op {
	case host.Dispatch:
		e.dispatch(c)
	case host.Copy:
		e.copy(c.Dst, c.DstOffset, c.Src, c.SrcOffset, c.Size)
	case host.Clear:
		e.api.CommandEncoderClearBuffer.Call(e.encoder, bufferArg(c.Dst), dynlib.Int(c.DstOffset), dynlib.Int(c.Size))
	case host.Timestamp:
		e.beginPass(&timestampWrites{set: e.clock, begin: noQuery, end: 0})
		e.endPass()
		e.api.CommandEncoderResolveQuerySet.Call(e.encoder, dynlib.Int(e.clock), null, dynlib.Int(1), bufferArg(e.ticks), null)
		e.copy(c.Dst, c.DstOffset, e.ticks, 0, host.TimestampSize)
	}
}

func (e *encoder) copy(dst host.Buffer, to int, src host.Buffer, from, size int) {
	e.api.CommandEncoderCopyBufferToBuffer.Call(e.encoder, bufferArg(src), dynlib.Int(from), bufferArg(dst), dynlib.Int(to), dynlib.Int(size))
}

func (e *encoder) dispatch(c *host.Command) {
	if e.pass == 0 {
		e.beginPass(nil)
	}
	pass, g := dynlib.Int(e.pass), c.Group.(*group)
	if e.pipeline != g.pipeline {
		e.pipeline = g.pipeline
		e.api.ComputePassEncoderSetPipeline.Call(pass, dynlib.Int(g.pipeline.handle))
	}
	e.offset = uint32(c.SrcOffset)
	e.api.ComputePassEncoderSetBindGroup.Call(pass, null, dynlib.Int(g.handle), dynlib.Int(1), dynlib.Ptr(&e.offset))
	e.api.ComputePassEncoderDispatchWorkgroups.Call(pass, dynlib.Int(c.Grid[0]), dynlib.Int(c.Grid[1]), dynlib.Int(c.Grid[2]))
}

func (e *encoder) beginPass(timestamps *timestampWrites) {
	e.pass = e.api.CommandEncoderBeginComputePass.Call(e.encoder, dynlib.Ptr(&passDescriptor{timestamps: timestamps}))
}

func (e *encoder) endPass() {
	if e.pass != 0 {
		e.api.ComputePassEncoderEnd.Call(dynlib.Int(e.pass))
		release(e.api.ComputePassEncoderRelease, e.pass)
		e.pass, e.pipeline = 0, nil
	}
}

type submission struct {
	dev   *device
	index uint64
}

func (s *submission) Wait() error {
	d := s.dev
	if d.lost.Load() == nil {
		d.api.DevicePoll.Call(dynlib.Int(d.handle), dynlib.Int(1), dynlib.Ptr(&s.index))
	}
	if lost := d.lost.Load(); lost != nil {
		return host.Lost(lost.message)
	}
	return nil
}

func (d *device) Read(src host.Buffer, size int, parts []host.Part) error {
	if err := d.mapForReading(src, size); err != nil {
		return err
	}
	address := d.api.BufferGetConstMappedRange.Call(bufferArg(src), null, dynlib.Int(size))
	mapped := unsafe.Slice(dynlib.At[byte](address), size)
	for _, p := range parts {
		copy(p.Dst, mapped[p.Offset:])
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.api.BufferUnmap.Call(bufferArg(src))
	return d.check(hal.ErrInvalid, "a download")
}

func (d *device) mapForReading(b host.Buffer, size int) error {
	d.mu.Lock()
	replies := request(d.api.BufferMapAsync, onStatus(), bufferArg(b), dynlib.Int(mapModeRead), null, dynlib.Int(size))
	err := d.check(hal.ErrInvalid, "a download")
	d.mu.Unlock()
	if err != nil {
		return err
	}
	// The buffer is idle, so the first poll, which does not wait, should map it.
	for wait := 0; len(replies) == 0; wait = 1 {
		d.api.DevicePoll.Call(dynlib.Int(d.handle), dynlib.Int(wait), null)
	}
	if r := <-replies; r.code != statusSuccess {
		return host.Refused(hal.ErrInvalid, "a download", r.message)
	}
	return nil
}
