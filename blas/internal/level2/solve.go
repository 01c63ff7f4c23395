package level2

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// system is a triangular matrix, and the vector to solve it for in place.
//
// Unknowns are counted in the order that they are found, which makes every matrix
// lower triangular. A block finds a panel of them at a time: it subtracts what the
// earlier panels contribute, and then substitutes within its own.
type system struct {
	product
	unit, backward bool
	reach          int // how many earlier unknowns an equation has at most
}

func newSystem(a view.Stored, x view.Vector) system {
	p := newProduct(a, x)
	return system{p, a.Unit, a.Triangle == view.Upper, p.lines.Before + p.lines.After}
}

const (
	panel = warp

	fewUnknowns = 3 * panel // one block finds them in the time that it takes to set up a relay
	narrowReach = 256       // one block keeps up with such a band
	// The unknowns that a lone block finds in one launch, of a wide matrix and of a narrow band.
	wideStage, narrowStage = 256, 16384
)

// relayFeatures tells NVIDIA's GPUs from others. They let a block wait for one that has started.
const relayFeatures = ptx.FeatureInlinePTX | ptx.FeatureSubgroups | ptx.FeatureWarp32 | ptx.FeatureAtomics64

func (y system) solve(s *driver.Stream) error {
	if y.x.Len > fewUnknowns && s.Context().Device().Features.Has(relayFeatures) {
		return y.relay(s)
	}
	return y.stages(s)
}

// relay solves in one launch, with a block for each panel.
func (y system) relay(s *driver.Stream) error {
	cells, err := memory.Scratch[uint64](s, relayCells(y.x.Len, y.a.Type))
	if err != nil {
		return err
	}
	defer cells.Close()
	if err := cells.Clear(s); err != nil {
		return err
	}
	args := y.args(0, 0, y.x.Len)
	launch.AddBuffer(args, cells)
	return kit.Run(s, solveKernels.Get(solver{flavourOf(s, y.a.Type), true}, defineSolve), kit.Grid(s, kit.CeilDiv(y.x.Len, panel)), args)
}

// stages solves with no block waiting for another. One block finds some unknowns,
// and then, unless the band is narrow, all subtract them from the later equations.
func (y system) stages(s *driver.Stream) error {
	n, stage, narrow := y.x.Len, wideStage, y.reach <= narrowReach
	if narrow {
		stage = narrowStage
	}
	solve := solveKernels.Get(solver{flavourOf(s, y.a.Type), false}, defineSolve)
	for from := 0; from < n; from += stage {
		to, subtracted := min(from+stage, n), from
		if narrow {
			subtracted = 0
		}
		if err := kit.Run(s, solve, launch.Grid(1), y.args(subtracted, from, to)); err != nil {
			return err
		}
		if narrow || to == n {
			continue
		}
		i, k := y.span(to, min(to+y.reach, n))
		j, l := y.span(from, to)
		// In one part, it needs no scratch memory, and so cannot fail half way for lack of it.
		if err := y.window(i, k, j, l).planned(s).cut(1).launch(s, result{-1, 1, y.x.Slice(i, k)}); err != nil {
			return err
		}
	}
	return nil
}

// span returns the elements of x that a run of unknowns are.
func (y system) span(from, to int) (i, j int) {
	if y.backward {
		return y.x.Len - to, y.x.Len - from
	}
	return from, to
}

// args are for finding the unknowns from to below to, when those below subtracted have left the equations.
func (y system) args(subtracted, from, to int) *launch.Args {
	args := kit.Args()
	y.a.Pass(args)
	kernel.PassLines(args, y.lines)
	kernel.PassVector(args, y.x)
	args.AddInts(flag(y.across), flag(y.conj), flag(y.unit), flag(y.backward), y.reach, subtracted, from, to)
	return args
}
