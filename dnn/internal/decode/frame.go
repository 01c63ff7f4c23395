package decode

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// frame is what the attending kernels and the combining one have in common.
type frame struct {
	paging
	k     *ptx.Builder
	out   strided
	parts ptx.InOut[float32] // [batch, heads, queries, splits] records

	batch, kvHeads, group, queries, size, window        ptx.Int
	blocks, rowTiles, splits, enough, shortest, longest ptx.Int // see plan
	scale                                               kernel.Float
}

func declareFrame(k *ptx.Builder, t view.Type) *frame {
	f := &frame{k: k, paging: declarePaging(k), out: declareStrided(k, kernel.InOut(k, t)), parts: ptx.Param[ptx.InOut[float32]](k)}
	for _, n := range []*ptx.Int{
		&f.batch, &f.kvHeads, &f.group, &f.queries, &f.size, &f.window,
		&f.blocks, &f.rowTiles, &f.splits, &f.enough, &f.shortest, &f.longest,
	} {
		*n = kernel.Int(k)
	}
	f.scale = kernel.Scalar(k)
	return f
}

// span is the keys that any query of a sequence sees.
type span struct {
	position     ptx.Int // of the first query
	from, to     ptx.Int
	tiles, split ptx.Int // how many tiles of keys cover them, and into how many runs those are split
}

func (f *frame) span(seq ptx.Int) (s span) {
	length := f.length(seq)
	s.position, s.to = length.Sub(f.queries), length.Min(f.capacity)
	s.from = f.firstSeen(s.position).Min(s.to)
	s.tiles = s.to.AddC(tileKeys - 1).DivC(tileKeys).Sub(s.from.DivC(tileKeys))
	s.split = s.tiles.Div(f.shortest).Min(f.enough).Max(ceilDiv(s.tiles, f.longest)).Min(f.splits).MaxC(1)
	return s
}

func (f *frame) firstSeen(position ptx.Int) ptx.Int {
	return ptx.Select(f.window.GtC(0), position.Sub(f.window).AddC(1).MaxC(0), f.k.Int(0))
}

func ceilDiv(n, size ptx.Int) ptx.Int { return n.Add(size).SubC(1).Div(size) }

// record returns where a split of a query is in parts.
func (f *frame) record(seq, head, query, split ptx.Int) ptx.Int {
	row := seq.Mul(f.kvHeads).Mul(f.group).Add(head).Mul(f.queries).Add(query)
	return row.Mul(f.splits).Add(split).Mul(f.size.AddC(header))
}

// job is a block's share: some rows of one head of the cache, and a run of its keys.
type job struct {
	*frame
	span
	seq, kvHead, run ptx.Int
	firstRow, rows   ptx.Int
	first, end       ptx.Int // positions; the first starts a tile, and may be before the span
}

// jobs has the block do each of its own, which have up to so many rows.
func (f *frame) jobs(rows int, do func(job)) {
	for n := range kit.Blocks(f.k, f.blocks) {
		// Blocks that read the same keys run together, and those that may have nothing to do come last.
		index := kernel.Unravel(n, f.batch, f.kvHeads, f.rowTiles)
		j := job{frame: f, span: f.span(index[1]), run: index[0], seq: index[1], kvHead: index[2], firstRow: index[3].MulC(rows)}
		j.rows = f.group.Mul(f.queries).Sub(j.firstRow).MinC(rows)
		keys := ceilDiv(j.tiles, j.split).MulC(tileKeys)
		j.first = j.from.AndC(-tileKeys).Add(j.run.Mul(keys))
		j.end = j.first.Add(keys).Min(j.to)
		f.k.If(j.run.Lt(j.split), func() { do(j) })
	}
}

// row returns which head and query one of the job's rows is. Those past its last repeat that.
func (j job) row(i ptx.Int) (head, query ptx.Int) {
	index := kernel.Unravel(j.firstRow.Add(i.Min(j.rows.SubC(1))), j.group)
	return j.kvHead.Mul(j.group).Add(index[1]), index[0]
}

// seen returns the first position that a query sees, and the one after its last.
func (j job) seen(query ptx.Int) [2]ptx.Int {
	position := j.position.Add(query)
	return [2]ptx.Int{j.firstSeen(position), position.AddC(1).Min(j.end)}
}

func within(position ptx.Int, limits [2]ptx.Int) ptx.Bool {
	return position.Ge(limits[0]).And(position.Lt(limits[1]))
}

// finish has the whole block merge the records that its threads have made, and write them
// out. Each row has count of them, side by side and pitch apart, which read gives.
func (j job) finish(count, pitch ptx.Int, unroll int, read func(ptx.Int) kernel.Float) {
	k := j.k
	k.Barrier()
	for n := range k.Stride(k.ThreadIdx().X, j.rows.Mul(j.size), k.BlockDim().X) {
		index := kernel.Unravel(n, j.size)
		head, query := j.row(index[0])
		all := merge(read, index[0].Mul(count).Mul(pitch), count, pitch, index[1], unroll)
		k.If(j.split.EqC(1), func() {
			j.out.Store(j.out.offset(j.seq, head, query, index[1]), all.mean())
		}).Else(func() {
			at := j.record(j.seq, head, query, j.run)
			j.parts.Set(at.Add(index[1]).AddC(header), all.sum)
			k.If(index[1].EqC(0), func() {
				j.parts.Set(at, all.most)
				j.parts.Set(at.AddC(1), all.total)
			})
		})
	}
	k.Barrier()
}
