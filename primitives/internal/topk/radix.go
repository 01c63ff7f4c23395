package topk

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Radix selection finds each row's k-th entry a byte at a time, from the highest,
// and stops once what it knows parts the k best from the rest. So the bytes of the
// position are read only if there is a tie.
const (
	digits     = 256 // and threads in a block
	radixItems = 8
	radixTile  = digits * radixItems
)

// The words of a row's state, which starts as zeros.
const (
	atBound     = 0 // the bytes found so far; at the end, the last entry to take
	atBefore    = 4 // how many entries come before those that start with these bytes
	atDone      = 5
	atCollected = 6
	atTally     = 8 // two words for each digit
	stateWords  = atTally + 2*digits
)

func (p Problem) radix(s *driver.Stream, plan Plan) error {
	f := format{p.Kind, plan.Wide}
	l := f.layout()
	state, err := memory.Alloc[uint32](s, p.Rows*stateWords)
	if err != nil {
		return err
	}
	defer state.Close()
	best, err := memory.Scratch[uint32](s, p.Rows*p.K*l.width())
	if err != nil {
		return err
	}
	defer best.Close()
	// Blocks enough to fill the device, or for a long segment among many short ones.
	parts := max(min(kit.CeilDiv(p.longest(), radixTile), max(kit.CeilDiv(8*s.Context().Device().Processors, p.Rows), min(p.K/64, 256))), 1)
	config := kit.Grid(s, p.Rows*parts).Block(digits)
	positionBytes := kit.CeilDiv(bits.Len(uint(p.longest())), 8)
	for digit := 4*l.low + f.size - 1; digit >= 0 && p.K < p.longest(); digit-- {
		if digit >= positionBytes && digit < 4*l.low {
			continue
		}
		if err := launch.Run(s, tallying(f), config, p.args(best, state, parts, digit)...); err != nil {
			return err
		}
		if err := launch.Run(s, picking(l, plan.Lanes), kit.Grid(s, p.Rows), state, p.K, digit, p.longest()); err != nil {
			return err
		}
	}
	if err := launch.Run(s, collecting(f), config, p.args(best, state, parts, 0)...); err != nil {
		return err
	}
	return p.order(s, f, best, state)
}

// eachPart shares each row among A blocks. It gives step the row, its
// length, and a loop over the block's tiles of it.
func eachPart(t *table, l layout, step func(row, length ptx.Int, tiles func(func([]elem.Words, []ptx.Bool)))) {
	k := t.k
	for block := range kit.Blocks(k, t.Rows.Mul(t.A)) {
		row, first := block.Div(t.A), block.Rem(t.A).MulC(radixTile)
		start, length := t.span(row)
		k.If(first.Lt(length), func() {
			step(row, length, func(tile func([]elem.Words, []ptx.Bool)) {
				for from := range k.Stride(first, length, t.A.MulC(radixTile)) {
					items, valid := make([]elem.Words, radixItems), make([]ptx.Bool, radixItems)
					for i := range items {
						position := from.Add(k.ThreadIdx().X).AddC(i * digits)
						items[i], valid[i] = l.entry(t.rank(start.Add(position.Min(length.SubC(1)))), position), position.Lt(length)
					}
					tile(items, valid)
				}
			})
		})
	}
}

// lowBytes returns an entry in which the n lowest bytes are set.
func (l layout) lowBytes(n ptx.Int) elem.Words {
	mask := l.last(n.Builder())
	for i, all := range mask {
		half := n.SubC(4 * i).MaxC(0).MinC(4).MulC(4)
		mask[i] = all.Shl(half).Shl(half).Not()
	}
	return mask
}

func (l layout) bound(state ptx.InOut[uint32], row ptx.Int) elem.Words {
	return state.Load(row.MulC(stateWords).AddC(atBound), 4)[:l.width()]
}

// tallying counts, by their byte B, the entries that agree with the bound above it.
func tallying(f format) *ptx.Kernel {
	const copies = 8 // of each counter, since the high bytes of real data take few values
	return f.define("tally", 0, func(t *table, l layout) {
		k, digit := t.k, t.B
		thread, counters := k.ThreadIdx().X, ptx.NewShared[uint32](k, digits*copies)
		unknown := l.lowBytes(digit.AddC(1))
		eachPart(t, l, func(row, length ptx.Int, tiles func(func([]elem.Words, []ptx.Bool))) {
			state := row.MulC(stateWords)
			k.If(length.Gt(t.K).And(t.State.At(state.AddC(atDone)).EqC(0)), func() {
				for i := range copies {
					counters.Set(thread.AddC(i*digits), ptx.Const[uint32](k, 0))
				}
				bound := l.bound(t.State, row)
				k.Barrier()
				tiles(func(items []elem.Words, valid []ptx.Bool) {
					for i, entry := range items {
						agrees, word := valid[i], entry[0]
						for j, w := range entry {
							agrees = agrees.And(w.Xor(bound[j]).And(unknown[j].Not()).EqC(0))
							word = ptx.Select(digit.ShrC(2).EqC(j), w, word)
						}
						value := ptx.Convert[int](word.Shr(digit.AndC(3).MulC(8)).AndC(digits - 1))
						k.If(agrees, func() { counters.AtomicAdd(value.MulC(copies).Add(thread.AndC(copies-1)), ptx.Const[uint32](k, 1)) })
					}
				})
				k.Barrier()
				sum := ptx.Const[uint32](k, 0)
				for i := range copies {
					sum = sum.Add(counters.At(thread.MulC(copies).AddC(i)))
				}
				k.If(sum.NeC(0), func() {
					at := state.Add(thread.MulC(2)).AddC(atTally)
					carries := t.State.AtomicAdd(at, sum).Add(sum).Lt(sum)
					k.If(carries, func() { t.State.AtomicAdd(at.AddC(1), ptx.Const[uint32](k, 1)) })
				})
				k.Barrier()
			})
		})
	})
}

// picking finds the digit in whose tally the k-th entry lies, and clears the tallies.
// In a row that was not tallied it finds none. Its last argument is the longest row,
// which makes an int wide enough for any tally.
func picking(l layout, lanes int) *ptx.Kernel {
	type key struct {
		layout
		lanes int
	}
	return kit.Cached(key{l, lanes}, func() *ptx.Kernel {
		return ptx.Define("primitives.topk.pick."+l.name(), func(k *ptx.Builder, state ptx.InOut[uint32], keep, digit, _ ptx.Int) {
			b, zero := team.New(k, digits, lanes), ptx.Const[uint32](k, 0)
			k.EndPrologue()
			for row := range kit.Blocks(k, state.Len().DivC(stateWords)) {
				at := row.MulC(stateWords)
				mine := at.Add(b.Thread.MulC(2)).AddC(atTally)
				tally, taken := state.Load(mine, l.low), ptx.Convert[int](state.At(at.AddC(atBefore)))
				state.Store(mine, zero, zero)
				earlier, _ := b.Scan(tally, elem.Count(l.low == 2))
				before := taken.Add(elem.UnpackInt(earlier))
				through := before.Add(elem.UnpackInt(tally))
				k.If(before.Lt(keep).And(through.Ge(keep)), func() {
					done, below, upTo := through.Eq(keep), l.lowBytes(digit), l.lowBytes(digit.AddC(1))
					everyByte := ptx.Convert[uint32](b.Thread).MulC(0x01010101)
					for i, w := range l.bound(state, row) {
						state.Set(at.AddC(atBound+i), w.Or(everyByte.And(upTo[i].Xor(below[i]))).Or(ptx.Select(done, below[i], zero)))
					}
					state.Store(at.AddC(atBefore), ptx.Convert[uint32](before), elem.Flag(done))
				})
				k.Barrier()
			}
		})
	})
}

// collecting puts the entries up to each row's bound into Work, in no fixed order.
func collecting(f format) *ptx.Kernel {
	return f.define("collect", 0, func(t *table, l layout) {
		k := t.k
		first, zero, next := k.ThreadIdx().X.EqC(0), k.Int(0), ptx.NewShared[uint32](k, 1)
		eachPart(t, l, func(row, length ptx.Int, tiles func(func([]elem.Words, []ptx.Bool))) {
			at := row.MulC(stateWords)
			bound := elem.Select(length.Gt(t.K), l.bound(t.State, row), l.last(k))
			tiles(func(items []elem.Words, taken []ptx.Bool) {
				count := ptx.Const[uint32](k, 0)
				k.If(first, func() { next.Set(zero, count) })
				for i, entry := range items {
					taken[i] = taken[i].And(elem.Less(bound, entry).Not())
					count = count.Add(elem.Flag(taken[i]))
				}
				k.Barrier()
				place := ptx.NewVar(count)
				k.If(count.NeC(0), func() { place.Set(next.AtomicAdd(zero, count)) })
				k.Barrier()
				k.If(first, func() {
					all := next.At(zero)
					k.If(all.NeC(0), func() { next.Set(zero, t.State.AtomicAdd(at.AddC(atCollected), all)) })
				})
				k.Barrier()
				to := row.Mul(t.K).Add(ptx.Convert[int](place.Get().Add(next.At(zero))))
				for i, entry := range items {
					k.If(taken[i], func() { write(t.Work.Store, to, entry) })
					to = to.Add(ptx.Convert[int](elem.Flag(taken[i])))
				}
				k.Barrier()
			})
		})
	})
}
