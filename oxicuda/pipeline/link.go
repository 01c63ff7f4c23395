package pipeline

import (
	"cmp"
	"errors"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// link carries tensors from one stage's engine to another's. A copy between contexts makes
// its two streams wait for each other, so the link has two of its own, and the stages' run on.
type link struct {
	from, to *tensor.Engine
	ends     []*tensor.Engine // on from's context and on to's, unless those are the same
}

func (l *link) open() error {
	from, to := l.from.Stream().Context(), l.to.Stream().Context()
	if from == to {
		return nil
	}
	for _, gpu := range []*driver.Context{from, to} {
		s, err := gpu.NewStream()
		if err != nil {
			return err
		}
		l.ends = append(l.ends, tensor.NewEngine(s))
	}
	if can, _ := to.CanAccessPeer(from); can {
		_ = to.EnablePeerAccess(from) // a GPU has only so many links, and copies work without one
	}
	return nil
}

func (l *link) close() (err error) {
	for _, e := range l.ends {
		err = errors.Join(err, e.Stream().Close(), e.Close())
	}
	return err
}

// parcel is a step's results, on their way to another step.
type parcel struct {
	tensors []*tensor.Tensor // in no scope, and without gradients; some may be nil
	tracked []bool           // which of them required gradients
	arrived *driver.Event    // nil if one stream runs both steps
}

// send starts the tensors on their way. Even after an error the parcel is to be closed.
func (l *link) send(tensors []*tensor.Tensor) (p parcel, err error) {
	for _, t := range tensors {
		p.tensors, p.tracked = append(p.tensors, l.carry(t)), append(p.tracked, t.RequiresGrad())
		if t != nil {
			err = cmp.Or(err, p.tensors[len(p.tensors)-1].Err())
		}
	}
	s := l.from.Stream()
	if l.ends != nil {
		s = l.ends[1].Stream()
	}
	if err != nil || s == l.to.Stream() {
		return p, err
	}
	// Without an event, the receiver would wait for all that s has been given by then.
	if p.arrived, err = s.Context().NewEvent(); err != nil {
		return p, err
	}
	return p, s.Record(p.arrived)
}

func (l *link) carry(t *tensor.Tensor) *tensor.Tensor {
	if t == nil {
		return nil
	}
	t = t.Detach()
	for _, e := range l.ends {
		defer t.Close()
		t = t.On(e)
	}
	defer t.Close()
	return t.On(l.to).Keep()
}

// await holds e's later work until the parcel has arrived.
func (p parcel) await(e *tensor.Engine) error {
	if p.arrived == nil {
		return nil
	}
	return e.Stream().Await(p.arrived)
}

func (p parcel) close() {
	closeAll(p.tensors)
	if p.arrived != nil {
		p.arrived.Close()
	}
}

func closeAll(tensors []*tensor.Tensor) {
	for _, t := range tensors {
		t.Close()
	}
}
