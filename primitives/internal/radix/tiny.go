package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// A block sorts the segments of up to tinySize keys that start among its tinyStep
// positions. So it reads a little further, and no other block touches what it writes.
const (
	tinySize  = 256
	tinyItems = 4
	tinyStep  = tinyItems*blockThreads - tinySize
)

// tiny puts each key after as many as come before it in its segment. That is
// quadratic, but keeps every thread busy however short the segments are.
func tiny(d data, offsetSize int) *program {
	type key struct {
		data
		offsetSize int
	}
	d.wide = false
	return kit.Cached(key{d, offsetSize}, func() *program {
		return d.define(d.name("tiny"), d.moving(use{offsets, reads, offsetSize}), func(e *env) {
			e.k.SetBlock(blockThreads)
			for i := range kit.Blocks(e.k, e.N.AddC(tinyStep-1).DivC(tinyStep)) {
				e.sortTiny(i.MulC(tinyStep))
			}
		})
	})
}

func (e *env) sortTiny(start ptx.Int) {
	k, width, whole := e.k, words(e.keySize), e.whole()
	ordinals := elem.NewShared(k, tinyItems*blockThreads, width)
	positions := make([]ptx.Int, tinyItems)
	for i := range positions {
		positions[i] = start.Add(k.ThreadIdx().X).AddC(i * blockThreads)
	}
	segments := e.segmentsAt(positions)
	mine, items := make([]ptx.Bool, tinyItems), make([]elem.Words, tinyItems)
	for i, s := range segments {
		mine[i] = positions[i].Lt(e.N).And(s.len().LeC(tinySize)).And(s.from.Ge(start)).And(s.from.Sub(start).LtC(tinyStep))
		items[i] = e.readIf(mine[i], keys, positions[i], e.zero(width))
	}
	carried := e.readValues(elem.Map(segments, func(s segment) ptx.Int { return s.from }), positions, mine)
	for i, key := range items {
		ordinals.Set(positions[i].Sub(start), whole.of(key))
	}
	k.Barrier()
	for i, s := range segments {
		own, place, at := whole.of(items[i]), positions[i].Sub(start), ptx.NewVar(s.from)
		k.If(mine[i], func() {
			for j := range k.Stride(s.from.Sub(start), s.to.Sub(start), k.Int(1)) {
				// The place is the lowest word of the comparison, which makes it stable.
				before := elem.Less(append(elem.PackInt(j, false), ordinals.At(j)...), append(elem.PackInt(place, false), own...))
				at.Set(ptx.Select(before, at.Get().AddC(1), at.Get()))
			}
		})
		e.write(mine[i], entry{items[i], carried[i], at.Get()})
	}
	k.Barrier()
}

// segmentsAt returns the segment of each position that is before the end. Whatever
// the offsets are, it holds that position.
func (e *env) segmentsAt(positions []ptx.Int) []segment {
	if !e.listed {
		return elem.Map(positions, func(at ptx.Int) segment { return e.row(at.Div(e.Row)) })
	}
	// These binary searches go in step, so that their loads overlap.
	k, count := e.k, e.arrays[offsets].len().AddC(1)
	low := elem.Map(positions, func(ptx.Int) ptx.Var[int] { return ptx.NewVar(k.Int(0)) })
	step := ptx.NewVar(k.Int(1))
	for range k.While(func() ptx.Bool { return step.Get().MulC(2).Lt(count) }) {
		step.Set(step.Get().MulC(2))
	}
	for range k.While(func() ptx.Bool { return step.Get().GtC(0) }) {
		cuts := elem.Map(low, func(j ptx.Var[int]) ptx.Int { return e.cut(j.Get().Add(step.Get())) })
		for i, j := range low {
			j.Set(ptx.Select(cuts[i].Le(positions[i]), j.Get().Add(step.Get()), j.Get()))
		}
		step.Set(step.Get().ShrC(1))
	}
	return elem.Map(low, func(j ptx.Var[int]) segment { return segment{e.cut(j.Get()), e.cut(j.Get().AddC(1))} })
}
