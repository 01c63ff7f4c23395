package level2

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// multiplyHalves enqueues a symmetric or Hermitian product as that of the stored
// triangle plus that of its mirror image. So it reads the triangle twice.
func multiplyHalves(s *driver.Stream, a view.Stored, x view.Vector, r result) error {
	stored, mirror := newProduct(a, x), newProduct(a.T(), x)
	if a.Structure == view.Hermitian {
		stored, mirror = stored.withDiagonal(realParts), newProduct(a.H(), x)
	}
	return r.addProducts(s, stored.planned(s), mirror.withDiagonal(nothing).planned(s))
}

// A block takes a square tile of a symmetric matrix. A thread has a patch of it at a time,
// whose lines are neighbours and whose positions are a warp apart.
const (
	patch    = 4
	tileSize = patch * warp
)

// multiplyTiles enqueues a symmetric or Hermitian product that reads the triangle once.
//
// The tile in row p and column q of tiles adds both along and across its lines, which
// gives part q of the outputs in piece p, and part p of those in piece q. On the
// diagonal these are the same, so the second goes to one more part.
func multiplyTiles(s *driver.Stream, a view.Stored, x view.Vector, r result) error {
	side := kit.CeilDiv(x.Len, tileSize)
	parts, err := view.Scratch(s, a.Data.Type, (side+1)*x.Len)
	if err != nil {
		return err
	}
	defer parts.Close()
	hermitian := a.Structure == view.Hermitian
	args := kit.Args()
	a.Data.Pass(args)
	kernel.PassLines(args, a.Lines())
	kernel.PassVector(args, x)
	parts.Pass(args)
	args.AddInts(side, flag(hermitian), flag(a.Conj != (hermitian && a.ColMajor)))
	if err := kit.Run(s, tileKernels.Get(flavourOf(s, a.Data.Type), defineTiles), kit.Grid(s, side*(side+1)/2), args); err != nil {
		return err
	}
	return r.addParts(s, parts)
}

var tileKernels kernel.Cache[flavour]

func defineTiles(v flavour) *ptx.Kernel { return define("symv", v, v, tilesBody, tilesBody) }

// tile is a thread's share of one tile.
type tile[F field.Real] struct {
	a               field.Array[F]
	lines           kernel.Lines
	x               kernel.Vector[F]
	hermitian, conj ptx.Bool

	positions  [patch]ptx.Int
	byPosition [patch]field.Num[F] // x at those
	across     []field.Var[F]      // the sums for those
}

func tilesBody[F field.Real](b block[F], v flavour) {
	a, prefetch := b.Prefetched()
	k, lines, x, parts := b.K, kernel.DeclareLines(b.K), kernel.DeclareVector(b.K, b.In()), b.InOut()
	side, hermitian, conj := b.int(), b.bool(), b.bool()
	k.SetMinBlocks(2 - v.Type.Size()/16)
	n, room := lines.Count, b.Shared(patch*threads)
	lane, group := b.split(k.Int(log2(warp)))
	output := func(writes ptx.Bool, part, i ptx.Int, sum field.Var[F]) {
		k.If(writes.And(i.Lt(n)), func() { parts.Set(part.Mul(n).Add(i), sum.Get()) })
	}

	for index := range kit.Blocks(k, side.Mul(side.AddC(1)).ShrC(1)) {
		// The diagonals of tiles, each continued round the edge, meet every pair of pieces once.
		one := index.Rem(side)
		other := one.Add(index.Div(side)).Rem(side)
		p := ptx.Select(lines.Before.EqC(0), one.Min(other), one.Max(other))
		q := one.Add(other).Sub(p)
		inside := p.Ne(q).And(p.Max(q).AddC(1).MulC(tileSize).Le(n))
		k.If(inside, func() { // registers could hold too little of it to keep memory busy
			const perLine, cacheLine = threads / tileSize, 128
			run := cacheLine / v.Type.Size()
			start := lines.Start(p.MulC(tileSize).Add(b.thread.DivC(perLine))).Add(q.MulC(tileSize)).Add(b.thread.RemC(perLine).MulC(run))
			for j := 0; j < tileSize; j += perLine * run {
				prefetch(start.AddC(j))
			}
		})

		t := tile[F]{a: a, lines: lines, x: x, hermitian: hermitian, conj: conj, across: b.Zeros(patch)}
		for c := range patch {
			t.positions[c] = q.MulC(tileSize).Add(lane).AddC(c * warp)
			t.byPosition[c] = x.At(t.positions[c].Min(n.SubC(1)))
		}
		for top := range k.Stride(p.MulC(tileSize), p.AddC(1).MulC(tileSize).Min(n), k.Int(patch*threads/warp)) {
			first, along := top.Add(group.MulC(patch)), b.Zeros(patch)
			k.If(inside, func() { t.add(along, first, true) }).Else(func() { t.add(along, first, false) })
			b.fold(along, k.Int(1), k.Int(warp), room)
			for r, sum := range along {
				output(lane.EqC(0), q, first.AddC(r), sum)
			}
		}
		b.fold(t.across, k.Int(warp), k.Int(threads), room)
		for c, sum := range t.across {
			output(group.EqC(0), ptx.Select(p.Eq(q), side, p), t.positions[c], sum)
		}
	}
}

// add adds the patch whose lines start at first to the sums along them and across them.
// If inside is set, its elements are known to be held, and to be off the diagonal.
func (t tile[F]) add(along []field.Var[F], first ptx.Int, inside bool) {
	var elements [patch][patch]field.Num[F]
	var byLine [patch]field.Num[F]
	for r := range patch {
		i := first.AddC(r)
		byLine[r] = t.x.At(orFirst(known(inside, i.Lt(t.lines.Count)), i))
		for c, j := range t.positions {
			elements[r][c] = t.a.At(orFirst(known(inside, t.lines.Holds(i, j)), t.lines.Start(i).Add(j)))
		}
	}
	afterLoads(first.Builder(), func() {
		for r := range patch {
			i := first.AddC(r)
			for c, j := range t.positions {
				e, held, off := elements[r][c].ConjIf(t.conj), known(inside, t.lines.Holds(i, j)), known(inside, i.Ne(j))
				addIf(held, along[r], field.Select(t.hermitian.And(off.Not()), e.RealPart(), e), t.byPosition[c])
				addIf(held.And(off), t.across[c], e.ConjIf(t.hermitian), byLine[r])
			}
		}
	})
}
