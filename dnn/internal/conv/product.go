package conv

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// tiling is the part of a product that a block takes in one step.
type tiling struct{ rows, cols, step int }

// product is what the general kernels have compiled in. They multiply the patches by
// the filters; or for the weights' gradient, the transposed patches by Y. Either way
// the result has a column for each filter.
type product struct {
	tiling
	operands view.Type
	gradient bool
	fusion   fusion
}

// extent returns the rows of the result, and the length of each sum.
func (v product) extent(p *Problem) (rows, length int) {
	if v.gradient {
		return p.Depth(), p.Pixels()
	}
	return p.Pixels(), p.Depth()
}

func (v product) tiles(p *Problem) int {
	rows, _ := v.extent(p)
	return p.Groups * kit.CeilDiv(rows, v.rows) * kit.CeilDiv(p.Filters(), v.cols)
}

func (v product) name(family string) string {
	if v.gradient {
		family = "weights_" + family
	}
	return fmt.Sprintf("conv_%s_%v_%dx%dx%d%v", family, v.operands, v.rows, v.cols, v.step, v.fusion)
}

// settled returns v for a problem. Unless it has a tiling, it gets the one that should
// finish first: a tile's time grows with its area and, for its loads, with its sides.
func (v product) settled(s *driver.Stream, p *Problem, tilings []tiling, loadCost int) product {
	if v.operands = p.X.Data.Type; !v.gradient {
		v.fusion = p.fusion()
	}
	if v.rows != 0 {
		return v
	}
	best, least := v, math.MaxInt
	for _, v.tiling = range tilings {
		turns := v.tiles(p) // a gradient's are cut up until they fill the device
		if !v.gradient {
			turns = kit.CeilDiv(turns, s.Context().Device().Processors)
		}
		if cost := turns * (v.rows*v.cols + loadCost*(2*v.rows+v.cols)); cost < least {
			best, least = v, cost
		}
	}
	return best
}

// multiply solves a problem with v's kernel, of which a processor holds that many blocks.
func (v product) multiply(s *driver.Stream, k *ptx.Kernel, p *Problem, resident int) error {
	if !v.gradient {
		return v.enqueue(s, k, p, p.Y.Data, 1)
	}
	// To start and end a part costs about as much as eight steps.
	parts := p.parts(s, v.tiles(p), resident, kit.CeilDiv(p.Pixels(), v.step), 8)
	return inParts(s, p, parts, func(partial view.Array) error { return v.enqueue(s, k, p, partial, parts) })
}

// enqueue launches a kernel that begins with [newFrame], and then declares X and its
// other factor. Each sum is cut into that many parts, which go to out one after another.
func (v product) enqueue(s *driver.Stream, k *ptx.Kernel, p *Problem, out view.Array, parts int) error {
	call, other := kernel.NewCall(), &p.W
	if v.gradient {
		other = &p.Y
	}
	rows, length := v.extent(p)
	p.passGeometry(call)
	call.AddDivisors(p.Groups, kit.CeilDiv(rows, v.rows), kit.CeilDiv(p.Filters(), v.cols))
	call.AddInts(v.tiles(p)*parts, kit.CeilDiv(kit.CeilDiv(length, v.step), parts)*v.step, flag(channelsInner(&p.Y)))
	out.Pass(call.Args)
	if !v.gradient {
		p.passFusion(call)
	}
	p.X.Data.Pass(call.Args)
	other.Data.Pass(call.Args)
	return call.Run(s, k, kit.Grid(s, v.tiles(p)*parts))
}
