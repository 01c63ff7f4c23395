package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// histogramShape is how a block counts. It has copies of each counter side by side,
// among which the lanes are shared: with 32, no two lanes ever want the same bank.
type histogramShape struct{ threads, copies int }

// listedRun is how many pieces from a list one block counts.
const listedRun = 8

// histogram enqueues the counting of all the digits of the long segments.
func (r *run) histogram(fits int) {
	shape := histogramShape{blockThreads, 4}
	if r.listed {
		r.launch(histogram(r.keysOnly(), shape, fits), r.pieces(fits))
		return
	}
	tile, blocks := r.Chunk, r.s.Context().Device().Processors
	// Many copies take long to clear and to add up, which only long pieces repay.
	if long := r.shape.longHistogram(r.keySize); min(r.Row, r.N/blocks) >= r.shape.LongPiece {
		shape = long
	} else {
		blocks *= 4
	}
	each := kit.CeilDiv(blocks, r.N/r.Row)
	r.Chunk = kit.CeilDiv(kit.CeilDiv(r.Row, each), tile) * tile
	r.launch(histogram(r.keysOnly(), shape, fits), r.pieces(fits))
	r.Chunk = tile
}

func (s Shape) longHistogram(keySize int) histogramShape {
	shape := histogramShape{1024, 32}
	for 4*keySize*digits*shape.copies >= s.Shared {
		shape.copies /= 2
	}
	return shape
}

func histogram(d data, shape histogramShape, fits int) *program {
	type key struct {
		data
		histogramShape
		fits int
	}
	return kit.Cached(key{d, shape, fits}, func() *program {
		return d.define(d.name("histogram"), []use{{keys, reads, d.keySize}, {state, updates, d.countSize()}, d.readsList()}, func(e *env) {
			b := team.New(e.k, shape.threads, 32)
			e.k.If(e.k.BlockIdx().X.Ge(e.pieces()), e.k.Return)
			p, size := e.piece(e.k.BlockIdx().X, fits), e.Chunk
			if d.listed {
				e.k.If(p.number.RemC(listedRun).NeC(0), e.k.Return)
				size = size.MulC(listedRun)
			}
			e.countDigits(b, shape.copies, p, p.end(size))
		})
	})
}

// countDigits adds the keys from p's start to end into its segment's histograms, and
// notes the digits in which any differs from the segment's first key.
func (e *env) countDigits(b team.Block, copies int, p piece, end ptx.Int) {
	k, whole, counters := e.k, e.whole(), e.keySize*digits
	counts := ptx.NewShared[uint32](k, counters*copies)
	for i := range k.Stride(b.Thread, counts.Len(), k.Int(b.Threads)) {
		counts.Set(i, ptx.Const[uint32](k, 0))
	}
	k.Barrier()

	byteOf := func(w elem.Words, i int) elem.Word { return w[i/4].ShrC(i % 4 * digitBits).AndC(digits - 1) }
	first, differs := whole.of(e.arrays[keys].at(p.from)), elem.NewVar(e.zero(words(e.keySize)))
	count := func(key elem.Words) {
		ordinal := whole.of(key)
		for i, v := range differs {
			v.Set(v.Get().Or(ordinal[i].Xor(first[i])))
		}
		for i := range e.keySize {
			counter := ptx.Convert[int](byteOf(ordinal, i)).MulC(copies).Add(b.Lane.RemC(copies))
			counts.AtomicAdd(counter.AddC(i*digits*copies), ptx.Const[uint32](k, 1))
		}
	}
	// The next batch is on its way while this one is counted.
	items := 16 / words(e.keySize)
	step := items * b.Threads
	rest := end.Sub(end.Sub(p.start).RemC(step))
	next := make([]elem.Var, items)
	for i := range next {
		next[i] = elem.NewVar(first)
	}
	fetch := func(at ptx.Int) {
		k.If(at.Lt(rest), func() {
			for i, v := range next {
				v.Set(e.arrays[keys].at(at.Add(b.Thread).AddC(i * b.Threads)))
			}
		})
	}
	fetch(p.start)
	for at := range k.Stride(p.start, rest, k.Int(step)) {
		batch := elem.Map(next, elem.Var.Get)
		fetch(at.AddC(step))
		for _, key := range batch {
			count(key)
		}
	}
	for at := range k.Stride(rest.Add(b.Thread), end, k.Int(b.Threads)) {
		count(e.arrays[keys].at(at))
	}

	varying := ptx.Const[uint32](k, 0)
	for i := range e.keySize {
		varying = varying.Or(byteOf(differs.Get(), i).MinC(1).ShlC(i))
	}
	all := b.Reduce(elem.Words{varying}, elem.MonoidOf(0, elem.Word.Or)) // which is also a barrier
	k.If(b.Thread.EqC(0), func() { e.arrays[state].setOnes(k.Int(stateVarying), e.count(elem.UnpackInt(all))) })
	for i := range k.Stride(b.Thread, e.passes().MulC(digits), k.Int(b.Threads)) {
		sum := ptx.Const[uint32](k, 0)
		for c := range copies { // each lane starts in a bank of its own
			sum = sum.Add(counts.At(i.MulC(copies).Add(b.Lane.AddC(c).RemC(copies))))
		}
		k.If(sum.NeC(0), func() { e.arrays[state].add(e.histogramCell(p, i), e.count(ptx.Convert[int](sum))) })
	}
}
