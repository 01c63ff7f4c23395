// Package pool is max and average pooling.
package pool

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/gather"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		x := view.ChannelsLast(view.Array{Type: view.BFloat16}, 1, 8, 8, 8)
		places := x
		places.Data.Type = view.Int32
		maximum := gather.Job{Dst: x, Src: x, Indices: places, Rule: rule(0), Fold: gather.Max, Taps: [3]int{3, 3}}
		mean := gather.Job{Dst: x, Src: x, Rule: adaptive, Taps: [3]int{8, 8}}
		return []*ptx.Kernel{maximum.Kernel(false), mean.Kernel(true)}
	})
}

// Forward enqueues pooling by [gather.Max], or by [gather.Sum] for the average.
func Forward(s *driver.Stream, fold gather.Fold, y, indices, x view.Tensor, c Config) error {
	err := view.Check(s, view.Operand{Name: "y", Tensor: &y, Role: view.Out},
		view.Operand{Name: "indices", Tensor: &indices, Role: view.Out | view.Optional}, view.Operand{Name: "x", Tensor: &x})
	if err != nil {
		return err
	}
	p, err := c.plan(fold, "y", "x", &y, &x)
	if err := cmp.Or(err, checkIndices(&indices, &y, &x)); err != nil || y.Len() == 0 {
		return err
	}
	p.flatten(&x, &y, &indices)
	if a := p.axes[0]; indices.Absent() && p.rank == 1 && a.global() && a.in >= 2*pieceSize && y.Len() < manyPlanes {
		return inPieces(s, fold, y, x, a)
	}
	return p.run(s, gather.Job{Dst: y, Src: x, Indices: indices, Fold: fold}, 0)
}

// Backward enqueues the gradient of the maximum by [gather.Route], or of the average by [gather.Sum].
func Backward(s *driver.Stream, fold gather.Fold, dx, dy, indices view.Tensor, c Config) error {
	role := view.In
	if fold == gather.Sum {
		role = view.Optional
	}
	err := view.Check(s, view.Operand{Name: "dx", Tensor: &dx, Role: view.Out},
		view.Operand{Name: "dy", Tensor: &dy}, view.Operand{Name: "indices", Tensor: &indices, Role: role})
	if err != nil {
		return err
	}
	p, err := c.plan(fold, "dy", "dx", &dy, &dx)
	if err := cmp.Or(err, checkIndices(&indices, &dy, &dx)); err != nil || dx.Len() == 0 {
		return err
	}
	p.flatten(&dx, &dy, &indices)
	return p.run(s, gather.Job{Dst: dx, Src: dy, Indices: indices, Fold: fold}, backward)
}

func checkIndices(indices, y, x *view.Tensor) error {
	if !indices.Absent() && gather.Plane(x) > math.MaxInt32 {
		return fmt.Errorf("%w: a channel of %s has more than 2^31-1 elements for indices to count; split it", driver.ErrLimit, x.Describe())
	}
	return indices.Shaped("indices", y.Dims()...)
}

// global reports whether the only window is just the elements.
func (a axis) global() bool {
	return a.out == 1 && a.window == a.in && a.before == 0 && a.dilation == 1
}

// flatten makes a window that is the whole of x one row, if the strides allow.
func (p *plan) flatten(x, y, indices *view.Tensor) {
	size, stride, ok := x.Merged(space, x.Rank)
	for _, a := range p.axes[:p.rank] {
		ok = ok && a.global()
	}
	if !ok || size > maxReach {
		return
	}
	p.rank, p.axes[0] = 1, whole(size, p.axes[0].divisor)
	for _, t := range [...]*view.Tensor{x, y, indices} {
		t.Rank = min(t.Rank, space+1)
		clear(t.Shape[space+1:])
		clear(t.Strides[space+1:])
	}
	x.Shape[space], x.Strides[space] = size, stride
}

func whole(size, divisor int) axis {
	return axis{in: size, out: 1, window: size, stride: size, dilation: 1, divisor: divisor}
}

// Few long rows cannot fill a device, as a block is the most that shares one.
const (
	pieceSize  = 1024
	manyPlanes = 4096
)

// inPieces pools whole rows in two steps.
func inPieces(s *driver.Stream, fold gather.Fold, y, x view.Tensor, a axis) error {
	pieces := kit.CeilDiv(a.in, pieceSize)
	data, err := view.Scratch(s, view.Float32, y.Len()*pieces)
	if err != nil {
		return err
	}
	defer data.Close()
	partial := view.ChannelsLast(data, y.Shape[0], y.Shape[1], pieces)
	first := plan{rank: 1, axes: [3]axis{{in: a.in, out: pieces, window: pieceSize, stride: pieceSize, dilation: 1, divisor: 1}}}
	if err := first.run(s, gather.Job{Dst: partial, Src: x, Fold: fold}, 0); err != nil {
		return err
	}
	second := plan{rank: 1, axes: [3]axis{whole(pieces, cmp.Or(a.divisor, a.in))}}
	return second.run(s, gather.Job{Dst: y, Src: partial, Fold: fold}, 0)
}
