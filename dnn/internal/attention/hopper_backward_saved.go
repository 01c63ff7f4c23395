package attention

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const maxSavedBytes = 1 << 30 // which keeps indices narrow

var (
	// savedTiling has steps whose gradients are two squares.
	savedTiling = gradientTiling{groups: 2, cols: groupRows, stages: 4}
	// savedShare is the most that is saved at once, as a multiple of the operands' size.
	savedShare = 1.0
	// savedRounds is the fewest jobs of keys for each processor, in a launch for only some heads. Fewer cannot be shared evenly.
	savedRounds = 1.5
)

// savedHeads returns how many heads of k to save the gradients for at a time, or zero not to.
func (p *Problem) savedHeads(processors int) int {
	if p.Ragged() || p.DQ.Absent() || p.DK.Absent() || max(p.Size, p.ValueSize) <= 64 {
		return 0
	}
	heads := p.Q.Shape[0] * p.KVHeads
	operands := 4 * float64(p.Q.Len()+p.K.Len()+p.V.Len()+p.Out.Len()) // two bytes each, and as many for their gradients
	each := 2 * float64(p.Group()*kit.CeilDiv(p.Queries, groupRows)*groupRows) * float64(p.Keys)
	most := int(min(savedShare*operands, maxSavedBytes) / each)
	switch {
	case most >= heads:
		return heads
	case most < 2 || p.Before+p.After < p.Keys/2: // a narrow window would leave each launch little to do
		return 0
	}
	most = kit.CeilDiv(heads, kit.CeilDiv(heads, most/2)) // one lot is read while the next is written
	if float64(most*kit.CeilDiv(p.Keys, savedTiling.rows())) < savedRounds*float64(processors) {
		return 0
	}
	return most
}

// backwardSaving makes all three gradients, for so many heads of k at a time.
func (p *Problem) backwardSaving(s *driver.Stream, lot int, pairs view.Tensor, tickets memory.Buffer[int32]) error {
	all := p.Q.Shape[0] * p.KVHeads
	lots, room := kit.CeilDiv(all, lot), view.Packed(view.Array{}, lot*p.Group(), kit.CeilDiv(p.Queries, groupRows), p.Keys, groupRows)
	data, err := view.Scratch(s, p.Type, min(lots, 2)*room.Len())
	if err != nil {
		return err
	}
	defer data.Close()
	saved := [2]view.Tensor{room, room}
	saved[0].Data, saved[1].Data = data.Slice(0, room.Len()), data.Slice(data.Len()-room.Len(), data.Len())
	var heads [2]headRange
	for next, launches := 0, 0; err == nil && (next < all || heads[keySide].count > 0); launches++ {
		heads, saved = [2]headRange{querySide: heads[keySide], keySide: {next, min(lot, all-next)}}, [2]view.Tensor{saved[1], saved[0]}
		next += heads[keySide].count
		err = p.runGradient(s, keySide, heads, tickets.Slice(launches, launches+1), pairs, &saved)
	}
	return err
}

// savedFeed lets the key side's kernel make dq too, from the scores' gradients. For wide
// heads, saving and reading those takes less time than the two products that would make them again.
//
// A launch saves them for a few heads, and makes dq for the heads of the launch before. Jobs
// that wait for memory so run beside jobs that wait for the tensor cores, and none for another.
// The layout is [heads, blocks of queries, keys, 64 queries]. A square of 64 with nothing in sight is not touched.
type savedFeed[T tile.Half] struct {
	*gradientBlock[T]
	out      ptx.TensorOut[T]
	in, keys ptx.TensorIn[T]
	dq       gradientResult[T]
	squares  tile.Ring[T] // each warpgroup's, on their way out
	warp     ptx.Int      // in its warpgroup
}

func newSavedFeed[T tile.Half](b *gradientBlock[T]) savedFeed[T] {
	k := b.k
	return savedFeed[T]{
		b, ptx.Param[ptx.TensorOut[T]](k), declareHeads[T](k), declareHeads[T](k), declareGradient[T](k, b.Size),
		tile.NewRing[T](k, b.v.groups, tile.Shape{Rows: groupRows, Cols: groupRows}), tile.Warp(k).RemC(groupWarps),
	}
}

// makeRoom waits until a warp's rows of its square may be written.
func (f savedFeed[T]) makeRoom() {
	f.k.WaitStoresRead(0)
	f.k.SubgroupBarrier()
}

// send starts to store those rows.
func (f savedFeed[T]) send(s gradientStep, group ptx.Int) {
	const rows = groupRows / groupWarps
	k := f.k
	k.FenceAsync()
	k.SubgroupBarrier()
	k.If(k.Lane().EqC(0), func() {
		head := s.own.Item.Mul(f.Heads).Add(s.otherHead).Sub(f.jobs.lists[keySide].firstHead.Mul(f.Group))
		f.squares.At(group).Rows(f.warp, rows).Item(head, s.otherFirst.DivC(groupRows)).Store(f.out, s.first.Add(f.warp.MulC(rows)), k.Int(0))
		k.CommitStores()
	})
}

// stage returns what a slot holds in a job of queries: some keys, and a warpgroup's square for them.
func (f savedFeed[T]) stage(slot, group ptx.Int) (keys, square tile.Shared[T]) {
	return f.other.rings[0].At(slot), f.other.rings[1].At(slot).Cols(group, groupRows)
}

// stream is [gradientBlock.stream] for a job of queries. Lane i loads warpgroup i's squares.
func (f savedFeed[T]) stream(job gradientJob) {
	k, zero, lane := f.k, f.k.Int(0), f.k.Lane()
	head, kvHead := job.own.Item.Mul(f.Heads).Add(job.head).Sub(f.jobs.lists[querySide].firstHead), job.head.Div(f.Group)
	part := job.part(lane)
	all, seen := job.blocks(f.v.rows(), groupRows), part.blocks(groupRows, groupRows)
	for block := range k.Stride(all.First, all.End, k.Int(1)) {
		slot, done := f.pipe.Reserve()
		keys, square := f.stage(slot, lane)
		wanted, first := lane.LtC(f.v.groups).And(seen.has(block)), block.MulC(groupRows)
		bytes := ptx.OnesCount(ptx.Ballot(wanted)).MulC(f.squares.Bytes()).AddC(f.other.rings[0].Bytes())
		k.If(lane.EqC(0), func() {
			done.Expect(bytes)
			keys.Item(job.own.Item, kvHead).Load(f.keys, first, zero, done)
		})
		k.SubgroupBarrier()
		k.If(wanted, func() { square.Item(head, part.first.DivC(groupRows)).Load(f.in, first, zero, done) })
	}
}

// settle is [gradientBlock.settle] for a job of queries, which has nothing to load but must take its turn.
func (f savedFeed[T]) settle(job gradientJob) {
	f.resident.awaitFree(job.turn)
	f.k.SubgroupBarrier()
	f.k.If(f.k.Lane().EqC(0), f.resident.filled.Arrive)
}

// runSaved is [gradientGroup.run] for a job of queries.
func (g *gradientGroup[T]) runSaved(job gradientJob) {
	k, sums, mine := g.k, g.gradients[0], job.part(g.index)
	all, seen := job.blocks(g.v.rows(), groupRows), mine.blocks(groupRows, groupRows)
	sums.clear(k)
	g.resident.filled.Wait(job.turn)
	g.resident.release()
	for block := range k.Stride(all.First, all.End, k.Int(1)) {
		keys, square := g.saved.stage(g.pipe.Wait(), g.index)
		k.If(seen.has(block), func() {
			tile.MulAddAsync(sums.Accumulator, square.T(), keys, ptx.Const(k, true))
			k.WarpgroupWait(0)
		})
		k.SubgroupBarrier()
		g.pipe.Release()
	}
	dq := g.saved.dq
	dq.write(k, sums.out.Sibling(sums.Accumulator, dq.dst, dq.locate), mine, g.Scale)
}
