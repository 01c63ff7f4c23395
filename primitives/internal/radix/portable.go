package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// portable sorts the long segments with three kernels for each digit. The state
// has a cell for each piece and digit: first its count, and then where its keys go.
func (r *run) portable(fits int) {
	pieces := r.pieces(fits)
	r.buffers[state] = r.scratch(pieces*digits, r.countSize())
	r.eachPass(func() {
		r.launch(counting(r.keysOnly(), fits), pieces)
		r.launch(placing(data{listed: r.listed, wide: r.wide}, fits), pieces)
		r.launch(scattering(r.data, fits), pieces)
	})
}

// digitCell returns the thread's cell of a piece.
func (e *env) digitCell(piece ptx.Int) ptx.Int { return piece.MulC(digits).Add(e.k.ThreadIdx().X) }

func counting(d data, fits int) *program {
	type key struct {
		data
		fits int
	}
	return kit.Cached(key{d, fits}, func() *program {
		return d.define(d.name("count"), []use{{keys, reads, d.keySize}, {state, writes, d.countSize()}, d.readsList()}, func(e *env) {
			k, digit := e.k, e.digit(e.Pass)
			k.SetBlock(blockThreads)
			thread, counts := k.ThreadIdx().X, ptx.NewShared[uint32](k, digits)
			for i := range kit.Blocks(e.k, e.pieces()) {
				p := e.piece(i, fits)
				counts.Set(thread, ptx.Const[uint32](k, 0))
				k.Barrier()
				for at := range k.Stride(p.start.Add(thread), p.end(e.Chunk), k.Int(blockThreads)) {
					counts.AtomicAdd(digit.index(e.arrays[keys].at(at)), ptx.Const[uint32](k, 1))
				}
				k.Barrier()
				e.arrays[state].set(e.digitCell(i), e.count(ptx.Convert[int](counts.At(thread))))
			}
		})
	})
}

// placing has the block of each segment's first piece scan the segment's counts.
func placing(d data, fits int) *program {
	type key struct {
		data
		fits int
	}
	return kit.Cached(key{d, fits}, func() *program {
		return d.define("primitives.sort.place", []use{{state, updates, d.countSize()}, d.readsList()}, func(e *env) {
			k, cells, sum := e.k, e.arrays[state], elem.Count(d.wide)
			b := team.New(k, blockThreads, 1)
			for first := range kit.Blocks(e.k, e.pieces()) {
				p := e.piece(first, fits)
				k.If(p.number.EqC(0), func() {
					pieces, at := ceilDivide(p.len(), e.Chunk), elem.NewVar(sum.Identity(k))
					for i := range k.Range(pieces) {
						at.Set(sum.Combine(at.Get(), cells.at(e.digitCell(first.Add(i)))))
					}
					before, _ := b.Scan(at.Get(), sum)
					at.Set(sum.Combine(before, e.count(p.from)))
					for i := range k.Range(pieces) {
						cell := e.digitCell(first.Add(i))
						count := cells.at(cell)
						cells.set(cell, at.Get())
						at.Set(sum.Combine(at.Get(), count))
					}
					k.Barrier()
				})
			}
		})
	})
}

func scattering(d data, fits int) *program {
	type key struct {
		data
		fits int
	}
	return kit.Cached(key{d, fits}, func() *program {
		return d.define(d.name("scatter"), d.moving(use{state, reads, d.countSize()}, d.readsList()), func(e *env) {
			k, digit, r := e.k, e.digit(e.Pass), newRowRanker(e.k)
			starts := elem.NewShared(k, digits, words(d.countSize()))
			for i := range kit.Blocks(e.k, e.pieces()) {
				p := e.piece(i, fits)
				r.clear()
				starts.Set(r.Thread, e.arrays[state].at(e.digitCell(i)))
				k.Barrier()
				for row := range k.Stride(p.start, p.end(e.Chunk), k.Int(blockThreads)) {
					at := row.Add(r.Thread)
					valid := at.Lt(p.to)
					key := e.readIf(valid, keys, at, e.padding())
					value := e.readValues([]ptx.Int{p.from}, []ptx.Int{at}, []ptx.Bool{valid})[0]
					own := digit.index(key)
					e.write(valid, entry{key, value, elem.UnpackInt(starts.At(own)).Add(ptx.Convert[int](r.next(own)))})
				}
				k.Barrier()
			}
		})
	})
}
