package krylov

import (
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// combine adds factor·vectors·weights to dst, and leaves dst's squared norm. It takes no more
// vectors than are pending, so that the others may hold anything.
func (w *workspace) combine(dst dense.Matrix, factor float64, vectors, weights dense.Matrix) {
	w.Do(func() error {
		call := kernel.With(vectors).Numbers(weights, w.cells, dst, w.sums).Reals(factor)
		return call.Run(w.Stream, combiner{w.t}, launch.Grid(w.blocks))
	})
}

type combiner struct{ t dense.Type }

func (v combiner) Name() (string, dense.Type)    { return "krylov_combine", v.t }
func (v combiner) Single(f field.Field[float32]) { buildCombine(f, v.t) }
func (v combiner) Double(f field.Field[float64]) { buildCombine(f, v.t) }

func buildCombine[F field.Real](f field.Field[F], t dense.Type) {
	const depth = 4 // the loop has one vector in flight
	k := f.K
	declareBlocks(k, t)
	k.EndPrologue()
	vectors, weights, cells, dst, partial, factor := kernel.In(f), f.In(), f.In(), f.InOut(), f.InOut(), kernel.Real(f)
	count, norm := vectors.Cols.Min(ptx.Convert[int](cells.At(k.Int(int(pending))).Re)), f.Zeros(1)
	forward[F](t, depth, vectors.Rows).each(func(p piece[F]) {
		sums := f.Zeros(p.len())
		for j := range k.Range(count) {
			weight := weights.At(j)
			for i, x := range p.shifted(j.Mul(vectors.Across)).load(vectors.Data) {
				sums[i].Set(weight.MulAdd(x, sums[i].Get()))
			}
		}
		x := p.load(dst)
		for i := range x {
			x[i] = x[i].Add(sums[i].Get().Scale(factor))
		}
		p.store(dst, x)
		addProducts(norm[0], x, x)
	})
	scatter(f, partial, norm)
}

// group is how many vectors a block projects on at once.
const group = 4

// project sets dst to vectorsᴴ·x. Partial has room for each block's sum of each, in whole groups.
func (w *workspace) project(dst, vectors, x, partial dense.Matrix) {
	w.Do(func() error {
		// Groups vary fastest, so that the blocks that read the same part of x run together.
		grid := launch.Grid(kit.CeilDiv(vectors.Cols, group), w.blocks)
		return kernel.With(vectors).Numbers(x, partial).Run(w.Stream, projector{w.t}, grid)
	})
	w.Do(func() error {
		return kernel.With().Numbers(partial, dst).Ints(w.blocks).Run(w.Stream, gatherer{w.t}, launch.Grid(vectors.Cols))
	})
}

type projector struct{ t dense.Type }

func (v projector) Name() (string, dense.Type)    { return "krylov_project", v.t }
func (v projector) Single(f field.Field[float32]) { buildProject(f, v.t) }
func (v projector) Double(f field.Field[float64]) { buildProject(f, v.t) }

func buildProject[F field.Real](f field.Field[F], t dense.Type) {
	k := f.K
	declareBlocks(k, t)
	k.EndPrologue()
	vectors, x, partial := kernel.In(f), f.In(), f.InOut()
	w, first, sums := forward[F](t, 1, vectors.Rows), k.BlockIdx().X.MulC(group), f.Zeros(group)
	w.block, w.blocks = k.BlockIdx().Y, k.GridDim().Y
	w.each(func(p piece[F]) {
		mine := p.load(x)
		for i, sum := range sums {
			j := first.AddC(i).Min(vectors.Cols.SubC(1))
			addProducts(sum, p.shifted(j.Mul(vectors.Across)).load(vectors.Data), mine)
		}
	})
	total(f, sums, func(totals []field.Num[F]) {
		for i, sum := range totals {
			partial.Set(first.AddC(i).Mul(w.blocks).Add(w.block), sum)
		}
	})
}

type gatherer struct{ t dense.Type }

func (v gatherer) Name() (string, dense.Type)  { return "krylov_gather", v.t }
func (gatherer) Single(f field.Field[float32]) { buildGather(f) }
func (gatherer) Double(f field.Field[float64]) { buildGather(f) }

func buildGather[F field.Real](f field.Field[F]) {
	k := f.K
	k.SetBlock(threads)
	k.EndPrologue()
	partial, dst, blocks, row := f.In(), f.InOut(), kernel.Int(k), k.BlockIdx().X
	gather(f, partial, row, 1, blocks, func(totals []field.Num[F]) { dst.Set(row, totals[0]) })
}
