package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// The list starts with these counts. Then come the bounds of each segment that fits
// on chip, and then for each piece of a long segment its bounds and the piece's number.
// A segment's pieces are together and in order.
const (
	listDisorder = iota // of offsets that decrease, which empty the list
	listShort
	listPieces
	listHeader

	shortCells, pieceCells = 2, 3
)

// segment is a range of positions.
type segment struct{ from, to ptx.Int }

func (s segment) len() ptx.Int { return s.to.Sub(s.from) }

// piece is part of a long segment.
type piece struct {
	segment
	number ptx.Int // in its segment
	start  ptx.Int
	slot   ptx.Int // differs between segments, and is below run.slots
}

// end returns where the piece ends, if it is at most size long.
func (p piece) end(size ptx.Int) ptx.Int { return p.start.Add(p.to.Sub(p.start).Min(size)) }

// slots returns how many segments can be longer than fits.
func (r *run) slots(fits int) int { return r.N / max(r.Row, fits) }

// pieces returns how many pieces there can be.
func (r *run) pieces(fits int) int {
	switch {
	case r.Chunk == 0:
		return 0
	case r.listed:
		return r.N/r.Chunk + min(r.slots(fits), r.buffers[offsets].Len()+1)
	}
	return r.N / r.Row * kit.CeilDiv(r.Row, r.Chunk)
}

// list enqueues the listing of the segments that are not tiny.
func (r *run) list(fits int) {
	cuts := r.buffers[offsets]
	r.buffers[list] = r.zeros(listHeader+r.N/tinySize*shortCells+r.pieces(fits)*pieceCells, r.countSize())
	r.launch(listing(r.wide, cuts.Size, fits), kit.CeilDiv(cuts.Len()+1, blockThreads))
}

func listing(wide bool, offsetSize, fits int) *program {
	type key struct {
		wide             bool
		offsetSize, fits int
	}
	return kit.Cached(key{wide, offsetSize, fits}, func() *program {
		d := data{wide: wide}
		return d.define("primitives.sort.list", []use{{offsets, reads, offsetSize}, {list, updates, d.countSize()}}, func(e *env) {
			k, l := e.k, e.arrays[list]
			k.SetBlock(blockThreads)
			// reserve takes n entries, of the room that offsets in order never use up.
			reserve := func(counter int, n, room ptx.Int, fill func(entry, i ptx.Int)) {
				first := elem.UnpackInt(l.add(k.Int(counter), e.count(n)))
				k.If(first.GeC(0).And(first.Le(room.Sub(n))), func() {
					for i := range k.Range(n) {
						fill(first.Add(i), i)
					}
				})
			}
			enter := func(at ptx.Int, cells ...ptx.Int) {
				for i, cell := range cells {
					l.set(at.AddC(i), e.count(cell))
				}
			}
			for j := range k.GridStride(e.arrays[offsets].len().AddC(1)) {
				s := segment{e.cut(j), e.cut(j.AddC(1))}
				k.If(s.len().LtC(0), func() { l.setOnes(k.Int(listDisorder), e.count(k.Int(1))) })
				k.If(s.len().GtC(fits), func() {
					reserve(listPieces, ceilDivide(s.len(), e.Chunk), l.len().Sub(e.pieceCell(k.Int(0))).DivC(pieceCells), func(entry, i ptx.Int) {
						enter(e.pieceCell(entry), s.from, s.to, i)
					})
				})
				k.If(s.len().GtC(tinySize).And(s.len().LeC(fits)), func() {
					reserve(listShort, k.Int(1), e.N.DivC(tinySize), func(entry, _ ptx.Int) { enter(shortCell(entry), s.from, s.to) })
				})
			}
		})
	})
}

func ceilDivide(a, b ptx.Int) ptx.Int { return a.Add(b).SubC(1).Div(b) }

func shortCell(entry ptx.Int) ptx.Int { return entry.MulC(shortCells).AddC(listHeader) }

func (e *env) pieceCell(entry ptx.Int) ptx.Int {
	return shortCell(e.N.DivC(tinySize)).Add(entry.MulC(pieceCells))
}

// cut returns where segment j starts. What precedes the first offset is segment
// zero, and what follows the last is a segment too.
func (e *env) cut(j ptx.Int) ptx.Int {
	cuts, at := e.arrays[offsets], ptx.NewVar(ptx.Select(j.EqC(0), j, e.N))
	e.k.If(j.GtC(0).And(j.Le(cuts.len())), func() {
		if w := cuts.at(j.SubC(1)); len(w) == 2 {
			at.Set(elem.Clamp(elem.Unpack[uint64](w), e.N))
		} else {
			at.Set(elem.Clamp(w[0], e.N))
		}
	})
	return at.Get()
}

// readsList is the use of the list, by a kernel that may have none.
func (d data) readsList() use {
	if d.listed {
		return use{list, reads, d.countSize()}
	}
	return use{}
}

func (e *env) listAt(i ptx.Int) ptx.Int { return elem.UnpackInt(e.arrays[list].at(i)) }

func (e *env) listCount(counter int) ptx.Int {
	return ptx.Select(e.listAt(e.k.Int(listDisorder)).EqC(0), e.listAt(e.k.Int(counter)), e.k.Int(0))
}

// row returns one of the segments of equal length.
func (e *env) row(i ptx.Int) segment { return segment{i.Mul(e.Row), i.AddC(1).Mul(e.Row)} }

// eachShort shares the segments that fit on chip among the blocks.
func (e *env) eachShort(work func(segment)) {
	if !e.listed {
		for i := range kit.Blocks(e.k, e.N.Div(e.Row)) {
			work(e.row(i))
		}
		return
	}
	for i := range kit.Blocks(e.k, e.listCount(listShort)) {
		work(segment{e.listAt(shortCell(i)), e.listAt(shortCell(i).AddC(1))})
	}
}

// pieces returns the number of pieces.
func (e *env) pieces() ptx.Int {
	if e.listed {
		return e.listCount(listPieces)
	}
	return e.N.Div(e.Row).Mul(ceilDivide(e.Row, e.Chunk))
}

// piece returns piece i, of the segments that are longer than fits.
func (e *env) piece(i ptx.Int, fits int) (p piece) {
	if e.listed {
		at := e.pieceCell(i)
		p.segment, p.number = segment{e.listAt(at), e.listAt(at.AddC(1))}, e.listAt(at.AddC(2))
		p.slot = p.from.DivC(fits)
	} else {
		each := ceilDivide(e.Row, e.Chunk)
		p.slot = i.Div(each)
		p.segment, p.number = e.row(p.slot), i.Sub(p.slot.Mul(each))
	}
	p.start = p.from.Add(p.number.Mul(e.Chunk))
	return p
}
