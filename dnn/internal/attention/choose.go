package attention

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		p := Problem{Type: view.BFloat16, Queries: 1024, Keys: 1024, Size: 64, ValueSize: 64}
		return []*ptx.Kernel{kernel.Of(p.portable(output, p.Size)), kernel.Of(p.warped(output, leastShared))}
	})
}

// method is one way to solve a problem. It gets a copy, since a pointer would move the problem to the heap.
type method struct {
	name string
	fits func(s *driver.Stream, p Problem) bool
	run  func(s *driver.Stream, p Problem) error
}

// The methods, best first.
var (
	forwards = []method{
		{"hopper", flashFits, flashForward},
		{"warps", warpsFit, warpsForward},
		{"portable", always, portableForward},
	}
	backwards = []method{
		{"hopper", hopperBackwardFits, hopperBackward},
		{"warps", warpsFit, warpsBackward},
		{"portable", always, portableBackward},
	}
)

func always(*driver.Stream, Problem) bool { return true }

func (p *Problem) forward(s *driver.Stream) error {
	var stage layout.Stage
	defer stage.Close()
	p.align(s, &stage, view.In, &p.Q, &p.K, &p.V)
	p.align(s, &stage, view.Out, &p.Out)
	return stage.Finish(s, p.solve(s, &stage, forwards, portableForward))
}

func (p *Problem) backward(s *driver.Stream) error {
	var stage layout.Stage
	defer stage.Close()
	p.align(s, &stage, view.In, &p.Q, &p.K, &p.V, &p.Out, &p.DOut)
	p.align(s, &stage, view.Out, &p.DQ, &p.DK, &p.DV)
	switch {
	case p.DK.Absent() && !p.DV.Absent():
		p.DK = stage.Scratch(s, aligned(p.K))
	case p.DV.Absent() && !p.DK.Absent():
		p.DV = stage.Scratch(s, aligned(p.V))
	case p.DK.Absent() && p.DQ.Absent():
		return nil
	}
	return stage.Finish(s, p.solve(s, &stage, backwards, portableBackward))
}

// solve runs the first method that fits, or else the one for empty operands.
func (p *Problem) solve(s *driver.Stream, stage *layout.Stage, methods []method, empty func(*driver.Stream, Problem) error) error {
	if p.Ragged() {
		p.spans = stage.Scratch(s, view.Packed(view.Array{Type: view.Int32}, max(p.Sequences, 1), 4)).Data
	}
	if stage.Err() != nil {
		return stage.Err()
	}
	run := empty
	if min(p.Q.Len(), p.V.Len(), p.Sequences) > 0 {
		run = nil
		for i := 0; i < len(methods) && run == nil; i++ {
			if methods[i].fits(s, *p) {
				run = methods[i].run
			}
		}
	}
	switch {
	case run == nil:
		return fmt.Errorf("%w: no kernel takes these operands", driver.ErrUnsupported)
	case !p.Ragged():
		return run(s, *p)
	}
	if err := p.locate(s); err != nil {
		return err
	}
	if err := run(s, *p); err != nil {
		return err
	}
	return p.clearUnused(s)
}

// align stands copies in for operands that tensor cores could not be fed from.
// A copy costs far less than doing without them.
func (p *Problem) align(s *driver.Stream, stage *layout.Stage, role view.Role, tensors ...*view.Tensor) {
	if p.Type.Size() != 2 || !s.Context().Device().Features.Has(ptx.FeatureMMA) {
		return
	}
	for _, t := range tensors {
		switch {
		case t.Span() == 0 || t.Aligned(3, 16):
		case role == view.Out:
			*t = stage.Out(s, *t, aligned(*t))
		default:
			*t = stage.In(s, *t, aligned(*t))
		}
	}
}

// aligned returns t with row-major strides, and its rows a multiple of 16 bytes apart.
func aligned(t view.Tensor) view.Tensor {
	n := 16 / t.Data.Type.Size()
	t.Strides = view.Packed(t.Data, t.Shape[0], t.Shape[1], t.Shape[2], kit.CeilDiv(t.Shape[3], n)*n).Strides
	return t
}
