package lu

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// exchange is how the blocks of a resident leaf agree on a pivot. Each has a box for even
// steps and one for odd, so that none is written again until a barrier after it was read.
type exchange[F field.Real] interface {
	// Send fills this block's box. One warp calls it, with an element of the row in each lane.
	Send(step ptx.Int, c candidate[F], x field.Num[F])
	// Await is a barrier for the block, after which all the boxes of a step are full.
	Await(step ptx.Int)
	// Meet is a barrier for all the blocks.
	Meet()
	// Best gives every thread the best row that was sent, and its place.
	Best(step ptx.Int) (place ptx.Val[int32], row []field.Num[F])
}

// clusterExchange writes to every block's shared memory, so that all reads are local.
type clusterExchange[F field.Real] struct {
	f      field.Field[F]
	width  int
	claims board[F]
	rows   ptx.Shared[F]
	mail   kernel.Mail
}

func newClusterExchange[F field.Real](f field.Field[F], width int) exchange[F] {
	return clusterExchange[F]{f, width, newBoard[F](f.K, 2*largeCluster), ptx.NewShared[F](f.K, 2*largeCluster*width*f.Parts()), kernel.NewMail(f.K)}
}

func (clusterExchange[F]) box(step, block ptx.Int) ptx.Int {
	return step.AndC(1).MulC(largeCluster).Add(block)
}

func (e clusterExchange[F]) Meet() { e.f.K.ClusterBarrier() }

func (e clusterExchange[F]) Await(step ptx.Int) {
	const placeBytes = 4
	e.mail.Await(step, e.f.K.GridDim().X.MulC((e.width*e.f.Parts()+1)*dense.TypeOf[F]().Size()+placeBytes))
}

func (e clusterExchange[F]) Send(step ptx.Int, c candidate[F], x field.Num[F]) {
	k, done := e.f.K, e.mail.Count(step)
	box, lane, blocks := e.box(step, k.ClusterRank()), k.Lane(), k.GridDim().X
	k.If(lane.Lt(blocks), func() {
		e.claims.sizes.Send(lane, box, done, c.size)
		e.claims.places.Send(lane, box, done, c.place)
	})
	at, parts := box.MulC(e.width).Add(lane).MulC(e.f.Parts()), []ptx.Val[F]{x.Re, x.Im}[:e.f.Parts()]
	for block := range largeCluster {
		k.If(lane.LtC(e.width).And(blocks.GtC(block)), func() { e.rows.Send(k.Int(block), at, done, parts...) })
	}
}

func (e clusterExchange[F]) Best(step ptx.Int) (ptx.Val[int32], []field.Num[F]) {
	k := e.f.K
	block, last := k.Lane().RemC(largeCluster), k.GridDim().X.SubC(1)
	box := e.box(step, elect(e.claims.at(e.box(step, block.Min(last))).unless(block.Gt(last), noClaim[F](k)), largeCluster))
	return e.claims.places.At(box), readRow(e.f, e.rows.Load, box, e.width)
}

// gridExchange keeps the boxes in global memory, and declares parameters for them.
type gridExchange[F field.Real] struct {
	f           field.Field[F]
	width       int
	rows, sizes ptx.InOut[F]
	places      ptx.InOut[int32]
}

func newGridExchange[F field.Real](f field.Field[F], width int) exchange[F] {
	return gridExchange[F]{f, width, ptx.Param[ptx.InOut[F]](f.K), ptx.Param[ptx.InOut[F]](f.K), ptx.Param[ptx.InOut[int32]](f.K)}
}

func (e gridExchange[F]) box(step, block ptx.Int) ptx.Int {
	return step.AndC(1).Mul(e.f.K.GridDim().X).Add(block)
}

func (e gridExchange[F]) Meet() { e.f.K.GridBarrier() }

func (e gridExchange[F]) Await(ptx.Int) { e.Meet() }

func (e gridExchange[F]) Send(step ptx.Int, c candidate[F], x field.Num[F]) {
	k := e.f.K
	box, lane := e.box(step, k.BlockIdx().X), k.Lane()
	k.If(lane.EqC(0), func() {
		e.sizes.Set(box, c.size)
		e.places.Set(box, c.place)
	})
	k.If(lane.LtC(e.width), func() {
		e.rows.Store(box.MulC(e.width).Add(lane).MulC(e.f.Parts()), []ptx.Val[F]{x.Re, x.Im}[:e.f.Parts()]...)
	})
}

func (e gridExchange[F]) Best(step ptx.Int) (ptx.Val[int32], []field.Num[F]) {
	k := e.f.K
	mine, from := newLeader(noClaim[F](k)), ptx.NewVar(k.Int(0))
	for block := range k.Stride(k.Lane(), k.GridDim().X, k.Int(kernel.WarpSize)) {
		box := e.box(step, block)
		from.Set(ptx.Select(mine.offer(candidate[F]{e.sizes.At(box), e.places.At(box)}), box, from.Get()))
	}
	lane := elect(mine.get(), kernel.WarpSize)
	return ptx.Shuffle(mine.get().place, lane), readRow(e.f, e.rows.Load, ptx.Shuffle(from.Get(), lane), e.width)
}

// readRow reads the row in a box, by the widest loads.
func readRow[F field.Real](f field.Field[F], load func(ptx.Int, int) []ptx.Val[F], box ptx.Int, width int) []field.Num[F] {
	var parts []ptx.Val[F]
	for n := width * f.Parts(); len(parts) < n; {
		parts = append(parts, load(box.MulC(n).AddC(len(parts)), numbersPerAccess(f)*f.Parts())...)
	}
	row := make([]field.Num[F], width)
	for c := range row {
		if row[c] = (field.Num[F]{Re: parts[c*f.Parts()], Complex: f.Complex}); f.Complex {
			row[c].Im = parts[2*c+1]
		}
	}
	return row
}
