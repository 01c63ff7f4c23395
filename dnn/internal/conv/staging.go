package conv

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// staging copies the factors that tensor cores cannot gather to channels-last scratch,
// with each group's channels padded to whole pieces, and solves that problem.
type staging struct {
	least    float64 // products
	gradient bool
}

// worthStaging is about what the portable kernel does in the time of two more launches.
const worthStaging = 1 << 24

func padded(channels int) int { return kit.CeilDiv(channels, piece) * piece }

func (v staging) fits(s *driver.Stream, p Problem) bool {
	if !halves(s, &p) || p.gathers(v.gradient) || !v.gradient && (depthwise{}).fits(s, p) || float64(p.Y.Len())*float64(p.Depth()) < v.least {
		return false
	}
	// Scratch stays within twice the operands, of which a gradient's parts take some.
	copied := (p.X.Len() + p.W.Len()) / p.Channels() * padded(p.Channels())
	if v.gradient {
		copied += (p.X.Len()+p.Y.Len())/2 + p.Y.Len()/p.Filters()*padded(p.Filters())
	}
	return copied <= 2*(p.X.Len()+p.Y.Len()+p.W.Len())
}

func (v staging) run(s *driver.Stream, p Problem) error {
	var stage layout.Stage
	defer stage.Close()
	dw := p.W
	if err := v.factors(s, &stage, &p); err != nil {
		return err
	}
	if !v.gradient {
		return solve(s, forwardMethods, p)
	}
	if err := solve(s, weightMethods, p); err != nil || p.W.SameShape(dw) {
		return err
	}
	return copyShared(s, dw, p.W, outer, p.Groups)
}

// factors replaces p's operands with those that can be gathered.
func (v staging) factors(s *driver.Stream, stage *layout.Stage, p *Problem) error {
	w, channels, filters := p.W, p.Channels(), p.Filters()
	if err := gatherable(s, stage, &p.X, channels, p.Groups); err != nil {
		return err
	}
	if !v.gradient {
		return gatherable(s, stage, &p.W, channels, 1)
	}
	if w.Shape[outer], w.Shape[channel] = p.Groups*padded(filters), padded(channels); !w.SameShape(p.W) {
		p.W = stage.Scratch(s, view.ChannelsLast(w.Data, w.Dims()...))
	}
	return cmp.Or(stage.Err(), gatherable(s, stage, &p.Y, filters, p.Groups))
}

// gatherable replaces t with a copy, unless its groups of that many channels are in pieces.
func gatherable(s *driver.Stream, stage *layout.Stage, t *view.Tensor, channels, groups int) error {
	if inPieces(t, channels) {
		return nil
	}
	old := *t
	t.Shape[channel] = groups * padded(channels)
	*t = stage.Scratch(s, view.ChannelsLast(t.Data, t.Dims()...))
	err := stage.Err()
	if err == nil && channels%piece != 0 {
		err = t.Data.Bytes.Clear(s)
	}
	if err != nil {
		return err
	}
	return copyShared(s, *t, old, channel, groups)
}

// copyShared copies the elements that both tensors have, once a dimension of each is cut into groups.
func copyShared(s *driver.Stream, dst, src view.Tensor, dim, groups int) error {
	for _, t := range [...]*view.Tensor{&dst, &src} {
		t.Shape[dim] /= groups
		t.Rank, t.Shape[rank], t.Strides[rank] = rank+1, groups, t.Shape[dim]*t.Strides[dim]
	}
	for i := range rank {
		dst.Shape[i] = min(dst.Shape[i], src.Shape[i])
	}
	src.Shape = dst.Shape
	return layout.Copy(s, dst, src)
}
