package host

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func (q *queue) Launch(prog hal.Program, l *hal.Launch) error {
	d, p := q.dev, prog.(*program)
	if err := d.faulted(); err != nil {
		return err
	}
	shared := p.SharedBytes(l)
	if shared > d.info.MaxShared {
		return &hal.Error{
			Kind: hal.ErrLimit, Cure: "use less",
			Cause: fmt.Sprintf("kernel %q takes %d bytes of shared memory once padded, and the device has %d", p.name, shared, d.info.MaxShared),
		}
	}
	pipeline, err := p.pipeline(threads(l.Block))
	if err != nil {
		return err
	}
	b := q.begin()
	defer q.end(b)
	dispatch := kernarg.Dispatch{Launch: l, Address: address, Empty: d.scratch.address}
	most := [3]uint32{d.maxSide / uint32(l.Block[0]), d.maxSide / uint32(l.Block[1]), d.maxSide / uint32(l.Block[2])}
	for base, grid := range limits.Boxes(l.Grid, most) {
		dispatch.Base = base
		at := len(b.args)
		b.args = slices.Grow(b.args, p.ArgBytes)[:at+p.ArgBytes]
		p.PutArgs(b.args[at:], dispatch)
		for i := range l.Args {
			if span := &l.Args[i].Span; span.Size > 0 {
				b.uses = append(b.uses, use{locate(*span).buffer, p.usages[i]})
			}
		}
		b.commands = append(b.commands, command{
			pipeline: pipeline, sizes: [2]mtl.Triple{grid, l.Block}, shared: shared, argsEnd: len(b.args), usesEnd: len(b.uses),
		})
	}
	return nil
}
