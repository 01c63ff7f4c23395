//go:build js

package browser

import (
	"cmp"
	"syscall/js"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
)

func (d *device) Write(dst host.Buffer, data []byte) error {
	if d.bytes.Length() < len(data) {
		d.bytes = js.Global().Get("Uint8Array").New(len(data))
	}
	js.CopyBytesToJS(d.bytes, data)
	d.later("an upload", func() { d.queue.Call("writeBuffer", valueOf(dst), 0, d.bytes, 0, len(data)) })
	return d.lost
}

func (d *device) Submit(commands []host.Command) (host.Submission, error) {
	d.later("a command", func() {
		e := encoder{device: d, encoder: d.gpu.Call("createCommandEncoder"), offsets: js.ValueOf(list{0})}
		for i := range commands {
			e.encode(&commands[i])
		}
		e.endPass()
		d.queue.Call("submit", list{e.encoder.Call("finish")})
	})
	s := &submission{d, d.unheard, d.queue.Call("onSubmittedWorkDone")}
	d.unheard = nil
	return s, nil
}

// encoder keeps one compute pass open across a run of dispatches.
type encoder struct {
	*device
	encoder, pass js.Value
	offsets       js.Value
	pipeline      *pipeline // the one set in the pass; nil if no pass is open
}

func (e *encoder) encode(c *host.Command) {
	if c.Op != host.Dispatch {
		e.endPass()
	}
	switch c.Op {
	case host.Dispatch:
		e.dispatch(c)
	case host.Copy:
		e.encoder.Call("copyBufferToBuffer", valueOf(c.Src), c.SrcOffset, valueOf(c.Dst), c.DstOffset, c.Size)
	case host.Clear:
		e.encoder.Call("clearBuffer", valueOf(c.Dst), c.DstOffset, c.Size)
	case host.Timestamp:
		e.encoder.Call("beginComputePass", object{"timestampWrites": object{"querySet": e.clock, "endOfPassWriteIndex": 0}}).Call("end")
		e.encoder.Call("resolveQuerySet", e.clock, 0, 1, valueOf(e.ticks), 0)
		e.encoder.Call("copyBufferToBuffer", valueOf(e.ticks), 0, valueOf(c.Dst), c.DstOffset, host.TimestampSize)
	}
}

func (e *encoder) dispatch(c *host.Command) {
	if e.pipeline == nil {
		e.pass = e.encoder.Call("beginComputePass")
	}
	g := c.Group.(*group)
	if e.pipeline != g.pipeline {
		e.pipeline = g.pipeline
		e.pass.Call("setPipeline", g.pipeline.Value)
	}
	e.offsets.SetIndex(0, c.SrcOffset)
	e.pass.Call("setBindGroup", 0, g.Value, e.offsets)
	e.pass.Call("dispatchWorkgroups", c.Grid[0], c.Grid[1], c.Grid[2])
}

func (e *encoder) endPass() {
	if e.pipeline != nil {
		e.pass.Call("end")
		e.pipeline = nil
	}
}

type submission struct {
	dev      *device
	verdicts []verdict
	done     js.Value
}

func (s *submission) Wait() error {
	if _, err := await(s.done); err != nil {
		return cmp.Or(s.dev.lost, host.Lost(err.Error()))
	}
	for _, hear := range s.verdicts {
		if err := hear(); err != nil {
			return err
		}
	}
	return nil
}

// Read maps a buffer that is known to be sound, which only a lost device refuses.
func (d *device) Read(src host.Buffer, size int, parts []host.Part) error {
	b := valueOf(src)
	_, err := await(b.Call("mapAsync", mapModeRead, 0, size))
	if err == nil {
		err = try(func() {
			mapped := b.Call("getMappedRange", 0, size)
			for _, p := range parts {
				js.CopyBytesToGo(p.Dst, js.Global().Get("Uint8Array").New(mapped, p.Offset, len(p.Dst)))
			}
			b.Call("unmap")
		})
	}
	if err != nil {
		return cmp.Or(d.lost, host.Lost(err.Error()))
	}
	return nil
}
