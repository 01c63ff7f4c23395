package radix

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// onesweep sorts the long segments by counting all the digits once, and then
// reading and writing each key once for each digit.
func (r *run) onesweep(fits int) {
	tile, pieces := r.shape.tile(r.data, r.shape.isLarge(r.data, r.N, r.Row)), r.pieces(fits)
	r.buffers[state] = r.zeros((stateRows+pieces+r.slots(fits)*r.passes())*digits, r.countSize())
	r.histogram(fits)
	// Whole integers that compare equal cannot be told apart.
	alike := r.valueSize == 0 && r.infinity == 0 && r.To-r.From == 8*r.keySize
	r.eachPass(func() { r.launch(sweeping(r.data, tile, fits, alike), pieces) })
}

// pass builds a block's work on its tile, in a pass of onesweep.
type pass struct {
	*env
	Tile
	ranker warpRanker
	index  ptx.Int // of the tile, among all
	piece  piece
	length ptx.Int
	digit  field

	keys    elem.Shared        // in their new order
	sources ptx.Shared[uint16] // where in the tile each was, if that is tracked
	values  elem.Shared        // in their old order
	targets elem.Shared        // by digit: a key's position, less its place in keys, plus the tile's size
	tracked bool
}

// batch is how many accesses to shared memory are started before any is used. The
// compiler cannot move a load above a store itself.
const batch = 8

func sweeping(d data, tile Tile, fits int, alike bool) *program {
	type key struct {
		data
		Tile
		fits  int
		alike bool
	}
	return kit.Cached(key{d, tile, fits, alike}, func() *program {
		return d.define(d.name(fmt.Sprintf("onesweep%dx%d", tile.Threads, tile.Items)), d.moving(use{state, updates, d.countSize()}, d.readsList()), func(e *env) {
			k := e.k
			p := &pass{env: e, Tile: tile, ranker: newWarpRanker(team.New(k, tile.Threads, 32), tile.Items)}
			k.SetMinBlocks(tile.MinBlocks)
			p.keys, p.values = elem.NewShared(k, tile.size(), words(d.keySize)), elem.NewShared(k, tile.size(), words(d.valueSize))
			p.targets = elem.NewShared(k, digits, words(d.countSize()))
			if p.tracked = d.valueSize > 0 || !alike && tile.Ranking != Ballots; p.tracked {
				p.sources = ptx.NewShared[uint16](k, tile.size())
			}
			p.begin(fits)
			p.sortTile()
		})
	})
}

// sortTile ranks by atomic additions where it can. NVIDIA's GPUs serve those in the
// order of the lanes, but do not promise to, so the order is checked as the keys
// leave. Any order fills the same positions, so a second attempt can write over the first.
func (p *pass) sortTile() {
	k := p.k
	if p.Ranking == Ballots {
		yes := ptx.Const(k, true)
		p.attempt(yes, yes)
		return
	}
	failed := ptx.NewShared[uint32](k, 1)
	k.If(p.ranker.Thread.EqC(0), func() { failed.Set(k.Int(0), ptx.Const[uint32](k, 0)) })
	first := ptx.NewVar(ptx.Const(k, true))
	for range k.While(func() ptx.Bool { return ptx.Const(k, true) }) {
		// The check could not tell padding from a key.
		disordered := p.attempt(first.Get(), first.Get().Not().Or(p.full().Not()))
		k.If(disordered, func() { failed.AtomicOr(k.Int(0), ptx.Const[uint32](k, 1)) })
		k.Barrier()
		k.If(failed.At(k.Int(0)).EqC(0).Or(first.Get().Not()), k.Break)
		first.Set(ptx.Const(k, false))
	}
}

// attempt sorts the tile and writes it out, and reports whether the thread saw disorder.
func (p *pass) attempt(first, careful ptx.Bool) ptx.Bool {
	r, items := p.ranker, p.load()
	r.clear()
	ranks := make([]ptx.Var[uint32], (p.Items+1)/2) // two to a register
	if p.CountFirst {
		for _, key := range items {
			r.byAtomic(p.digit.indexAgain(key))
		}
	} else {
		for i := range ranks {
			ranks[i] = ptx.NewVar(ptx.Const[uint32](p.k, 0))
		}
		p.rank(careful, items, func(i int, rank elem.Word) { ranks[i/2].Set(ranks[i/2].Get().Add(rank.ShlC(i % 2 * 16))) })
	}
	count, start := r.scan(func(count ptx.Int) { p.publish(first.And(p.piece.number.GtC(0)), counted, count) })
	exchange := func(i int, place elem.Word) {
		p.keys.Set(ptx.Convert[int](place), items[i])
		if p.tracked {
			p.sources.Set(ptx.Convert[int](place), ptx.Convert[uint16](r.place(i)))
		}
	}
	if p.CountFirst {
		p.rank(careful, items, exchange)
	} else {
		inBatches(p.order(), func(i int) elem.Word {
			return r.counters.At(r.counter(p.digit.indexAgain(items[i]))).Add(ranks[i/2].Get().ShrC(i % 2 * 16).AndC(0xFFFF))
		}, exchange)
	}
	p.k.If(first.And(r.Thread.LtC(digits)), func() {
		before := p.lookBack()
		p.publish(first, placed, before.Add(count))
		p.targets.Set(r.Thread, p.count(before.Sub(start).AddC(p.size())))
	})
	p.k.Barrier()
	return p.store()
}

// full reports whether the tile has no padding, as all but a segment's last do.
func (p *pass) full() ptx.Bool { return p.length.EqC(p.size()) }

// load returns the thread's keys, and puts its values in shared memory.
func (p *pass) load() []elem.Words {
	r, padding := p.ranker, p.padding()
	start, left := p.piece.start.Add(r.place(0)), p.length.Sub(r.place(0))
	positions := elem.Map(p.order(), func(i int) ptx.Int { return start.AddC(i * r.Lanes) })
	items := elem.Map(p.order(), func(int) elem.Var { return elem.NewVar(padding) })
	read := func(valid []ptx.Bool) {
		for i, v := range items {
			v.Set(p.readIf(valid[i], keys, positions[i], padding))
		}
		for i, value := range p.readValues([]ptx.Int{p.piece.from}, positions, valid) {
			p.values.Set(r.place(i), value)
		}
	}
	p.k.If(p.full(), func() {
		read(slices.Repeat([]ptx.Bool{ptx.Const(p.k, true)}, p.Items))
	}).Else(func() {
		read(elem.Map(p.order(), func(i int) ptx.Bool { return left.GtC(i * r.Lanes) }))
	})
	p.prefetch(keys, p.keySize)
	p.prefetch(values, p.valueSize)
	return elem.Map(items, elem.Var.Get)
}

// prefetch asks for a later tile, as each waits for the slowest load before it.
func (p *pass) prefetch(r role, size int) {
	if size == 0 || p.Ahead == 0 {
		return
	}
	a, line := p.arrays[r], 128/size
	for i := 0; i < p.size(); i += line * p.Threads {
		place := p.ranker.Thread.MulC(line).AddC(i)
		at := p.piece.start.Add(place).AddC(p.Ahead * p.size())
		p.k.If(place.LtC(p.size()).And(at.Lt(a.len())), func() { a.prefetch(at) })
	}
}

// order lists the thread's items.
func (p *pass) order() []int {
	order := make([]int, p.Items)
	for i := range order {
		order[i] = i
	}
	return order
}

func inBatches[T any](order []int, get func(int) T, use func(int, T)) {
	for group := range slices.Chunk(order, batch) {
		for i, x := range elem.Map(group, get) {
			use(group[i], x)
		}
	}
}

// rank takes the next number for each key's digit. Lanes that add to one counter
// take turns, so a warp whose first keys are much alike uses ballots.
func (p *pass) rank(careful ptx.Bool, items []elem.Words, ranked func(int, elem.Word)) {
	byBallots := func() {
		for i, key := range items {
			ranked(i, p.ranker.byBallots(p.digit.index(key)))
		}
	}
	if p.Ranking == Ballots {
		byBallots()
		return
	}
	order := p.order()
	if p.Ranking == Backwards {
		slices.Reverse(order)
	}
	sample := p.digit.index(items[0])
	crowded := ptx.OnesCount(ptx.Ballot(sample.Eq(ptx.Shuffle(sample, p.k.Int(16))))).GeC(crowd)
	p.k.If(careful.Or(crowded), byBallots).Else(func() {
		inBatches(order, func(i int) elem.Word { return p.ranker.byAtomic(p.digit.index(items[i])) }, ranked)
	})
}

// crowd is how many lanes with one digit make atomic additions slower than ballots.
const crowd = 12

// entry returns what is offset places after first, in the sorted tile.
func (p *pass) entry(first ptx.Int, offset int) (e entry) {
	place := first.AddC(offset)
	e.key = p.keys.At(place)
	e.at = elem.UnpackInt(p.targets.At(p.digit.index(e.key))).Add(first).AddC(offset - p.size())
	if p.valueSize > 0 {
		e.value = p.values.At(ptx.Convert[int](p.sources.At(place)))
	}
	return e
}

// overtaken reports whether the key at a place belongs before the one at previous.
func (p *pass) overtaken(key elem.Words, place, previous ptx.Int) ptx.Bool {
	other := p.keys.At(previous)
	if p.tracked {
		return p.digit.index(other).Eq(p.digit.index(key)).And(p.sources.At(place).Lt(p.sources.At(previous)))
	}
	// The tile came sorted on the lower bits, and must still be.
	return elem.Less(p.digit.through(key), p.digit.through(other))
}

// store writes the tile out, and reports whether the thread saw disorder in a full one.
func (p *pass) store() ptx.Bool {
	k, thread, yes := p.k, p.ranker.Thread, ptx.Const(p.k, true)
	disordered := ptx.NewVar(yes.Not())
	k.If(p.full(), func() {
		for group := range slices.Chunk(p.order(), batch) {
			entries := elem.Map(group, func(i int) entry { return p.entry(thread, i*p.Threads) })
			for j, i := range group {
				previous := thread.AddC(i*p.Threads - 1)
				if i == 0 {
					previous = previous.MaxC(0)
				}
				if p.Ranking != Ballots {
					disordered.Set(disordered.Get().Or(p.overtaken(entries[j].key, thread.AddC(i*p.Threads), previous)))
				}
			}
			p.write(yes, entries...)
		}
	}).Else(func() {
		for place := range k.Stride(thread, p.length, k.Int(p.Threads)) {
			p.write(yes, p.entry(place, 0))
		}
	})
	return disordered.Get()
}
