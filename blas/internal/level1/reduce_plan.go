package level1

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// plan is how a reduction runs. Each block folds its share of the tiles, and unless
// there is only one, a second kernel folds the blocks' states.
type plan struct {
	folder
	negate bool
	blocks int // at most
}

// alone is the most tiles for which a second launch costs more than other blocks would save.
const alone = 4

func (r Reduction) plan(d driver.Device, elem, result view.Type) plan {
	const waves = 8
	p := plan{negate: r.negate, blocks: waves * max(d.Processors, 1)}
	p.finisher = finisher{r.method, elem.Real(), result, d.Features.Has(warpFeatures)}
	p.tiling = tiling{shape{256, inFlight}, elem}
	if r.double {
		p.sum = view.Float64
	}
	if p.warps {
		p.threads = 512
	}
	if r.method == products {
		p.rows /= 2
	}
	return p
}

// finisher is the kernel that folds the blocks' states.
type finisher struct {
	method      method
	sum, result view.Type // the types of a state's values, and of dst
	warps       bool
}

// folder is the kernel that reads the vectors.
type folder struct {
	finisher
	tiling
}

var (
	folders   kernel.Cache[folder]
	finishers kernel.Cache[finisher]
)

// run enqueues the reduction of checked vectors that are not empty.
func (p plan) run(s *driver.Stream, dst view.Array, x, y view.Vector) (err error) {
	blocks, states := 1, view.Array{Type: p.sum}
	if tiles := p.tiles(x.Len); tiles > alone {
		blocks = min(tiles, p.blocks)
		if states, err = view.Scratch(s, p.sum, blocks*p.values()); err != nil {
			return err
		}
		defer states.Close()
	}
	sign := 1.0
	if p.negate {
		sign = -1
	}
	args := kit.Args()
	dst.Pass(args)
	states.Pass(args)
	args.AddFloats(sign)
	p.pass(args, x, y)
	if kernel.PassVector(args, x); p.method == products {
		kernel.PassVector(args, y)
	}
	if err := kit.Run(s, folders.Get(p.folder, folder.define), launch.Grid(blocks), args); err != nil || blocks == 1 {
		return err
	}
	args = kit.Args()
	dst.Pass(args)
	states.Pass(args)
	return kit.Run(s, finishers.Get(p.finisher, finisher.define), launch.Grid(1), args)
}

func (f folder) define() *ptx.Kernel {
	if f.sum != f.elem.Real() {
		return define("dsdot", f.elem, f, buildFolder[float32, float64], nil)
	}
	return define(string(f.method), f.elem, f, buildFolder[float32, float32], buildFolder[float64, float64])
}

func (f finisher) define() *ptx.Kernel {
	return define(string(f.method)+".finish", f.sum, f, buildFinisher[float32], buildFinisher[float64])
}
