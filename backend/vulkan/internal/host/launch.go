package host

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func (q *queue) Launch(prog hal.Program, l *hal.Launch) error {
	d, p := q.dev, prog.(*program)
	pipeline, err := p.pipeline(l)
	if err != nil {
		return err
	}
	b, err := q.begin()
	if err != nil {
		return err
	}
	dispatch := kernarg.Dispatch{Launch: l, Address: address, Empty: d.emptyAddress}
	var spill []byte
	if p.SpillBytes > 0 {
		r, err := d.staging.alloc(p.SpillBytes)
		if err != nil {
			_ = q.end(b, false) // the first error says more
			return err
		}
		q.own(b, r)
		spill, dispatch.Spill = r.data(), r.start()
	}
	if b.pipeline != pipeline {
		d.api.CmdBindPipeline(b.commands, pipeline)
		b.pipeline = pipeline
	}
	for base, size := range limits.Boxes(l.Grid, d.desc.Core.Limits.MaxComputeWorkGroupCount) {
		dispatch.Base = base
		p.PutArgs(q.push[:], spill, dispatch)
		if p.PushBytes > 0 {
			d.api.CmdPushConstants(b.commands, d.layout, q.push[:p.PushBytes])
		}
		d.api.CmdDispatch(b.commands, size)
	}
	return q.end(b, false)
}
